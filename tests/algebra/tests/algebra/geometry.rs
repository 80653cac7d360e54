//! Points, rotations and isometries.

use crate::harness::{Flat, assert_close, differences};
use nalgebra::{self as na, *};

algebra! { |x: [f64; 6], p| [6], [jacobian]
    fn points() -> (Point3<f64>, Point2<f64>, [f64; 3]) {
        let (a, v) = (Point3::new(x[0], x[1], x[2]), Vector3::new(x[3], x[4], x[5]));
        let mut b = Point3::from(v) * 2.0 + (point![x[5], 1.0, x[0]] - Point3::origin());
        b += a.coords;
        b.z *= a[1];
        let c = (-a / x[0] - v).lerp(&Point3::from_slice(&x[1..4]), x[2]).map(|e| e * e);
        let d = Point3::from_homogeneous(na::center(&a, &b).to_homogeneous() * x[3]).unwrap();
        let numbers = [na::distance(&a, &b), na::distance_squared(&b, &c), d.iter().sum::<f64>() / d.len() as f64];
        (Matrix3::from_diagonal(&v) * c.xyz(), 0.5 * d.xy(), numbers)
    }
    fn unit_vectors() -> (Vector3<f64>, f64) {
        let v = Vector3::new(x[0], x[1], x[2]);
        let (axis, (other, length)) = (Unit::new_normalize(v), Unit::new_and_get(v.yzx()));
        let tried = UnitVector3::try_new(v.zyx(), 1.5).unwrap_or(Vector3::z_axis());
        let given = Unit::new_unchecked(v / v.norm());
        (*axis * length + (-other).into_inner() + v.cross(&tried) + given.as_ref(), axis.dot(&other) + axis.x * Vector3::<f64>::y_axis()[1])
    }
    fn quaternions() -> (Vector4<f64>, Vector3<f64>, f64) {
        let (a, v) = (Quaternion::new(x[0], x[1], x[2], x[3]), Vector3::new(x[3], x[4], x[5]));
        let b = Quaternion::from_parts(x[4], v) + Quaternion::from_imag(v) * 0.5 - Quaternion::from_real(x[0]) + Quaternion::identity();
        let c = (a * b.conjugate() / x[1]).lerp(&(2.0 * -a.try_inverse().unwrap()), x[2]).normalize() * Quaternion::from_vector(a.coords);
        let sizes = a.norm() + b.norm_squared() + c.magnitude() + c.magnitude_squared();
        (*c.as_vector(), c.imag() + b.vector(), c.scalar() * a.w + c.i - c.j * c.k + a.dot(&b) * sizes)
    }
    fn unit_quaternions() -> ([Vector3<f64>; 3], Vector4<f64>, [f64; 3]) {
        let (v, w) = (Vector3::new(x[0], x[1], x[2]), Vector3::new(x[3], -x[4], x[5]));
        let a = UnitQuaternion::from_scaled_axis(v) * UnitQuaternion::from_axis_angle(&Vector3::x_axis(), x[3]);
        let b = UnitQuaternion::from_euler_angles(x[0], x[4], x[2]) / UnitQuaternion::new(w) * UnitQuaternion::identity();
        let mut c = UnitQuaternion::from_quaternion(Quaternion::new(x[0], x[1], x[2], x[3]));
        c *= UnitQuaternion::new_unchecked(b.conjugate().into_inner() * 1.1);
        c.renormalize();
        let vectors = [
            a * w + b.transform_vector(&v) + c.inverse_transform_vector(&v) + *(a * Vector3::y_axis()),
            a.transform_point(&w.into()) - b.inverse_transform_point(&Point3::from(v)),
            a.scaled_axis() + b.axis().unwrap().into_inner() + a.rotation_to(&b).inverse().imag(),
        ];
        let (roll, pitch, yaw) = c.euler_angles();
        let mixed = a.slerp(&b, 0.3 * x[0]).coords + a.nlerp(&b, x[1]).quaternion().coords + c.powf(x[2]).as_ref().coords;
        (vectors, mixed, [a.angle() + a.angle_to(&b), roll + 2.0 * pitch + 3.0 * yaw, b.w * b.i])
    }
    fn rotations() -> (Matrix3<f64>, Vector3<f64>, Vector4<f64>) {
        let (v, w) = (Vector3::new(x[0], x[1], x[2]), Vector3::new(x[3], -x[4], x[5]));
        let a = Rotation3::from_scaled_axis(v) * Rotation3::from_axis_angle(&Unit::new_normalize(w), x[3]);
        let b = Rotation3::from_euler_angles(x[0], x[4], x[2]).transpose() / Rotation3::new(w) * Rotation3::identity();
        let q = UnitQuaternion::from_rotation_matrix(&a);
        let m = a.matrix() * b + b * q.to_rotation_matrix().into_inner() + q.to_homogeneous().fixed_view::<3, 3>(0, 0);
        let c = Rotation3::from_matrix_unchecked(*b.inverse().matrix());
        let turned = a * w + c.scaled_axis() * a.angle() + *b.axis().unwrap() * b.euler_angles().0 * a[(0, 1)];
        (m + Matrix3::from(q), turned, (q * b).coords + (b * q).coords + UnitQuaternion::from(c).coords)
    }
    fn half_turns() -> [Vector4<f64>; 3] {
        [Vector3::x(), Vector3::y(), Vector3::z()].map(|axis: Vector3<f64>| {
            UnitQuaternion::from_rotation_matrix(&Rotation3::new(axis * 2.8 + Vector3::new(x[0], x[1], x[2]) * 0.1)).coords
        })
    }
    fn in_the_plane() -> (Point2<f64>, Matrix3<f64>, [f64; 2]) {
        let v = Vector2::new(x[0], x[1]);
        let a = Isometry2::new(v, x[2]) * Isometry2::rotation(x[3]).inverse() * Isometry2::translation(x[4], 1.0) * Isometry2::identity();
        let turn = UnitComplex::new(x[3]) * UnitComplex::from_angle(x[4]).conjugate() * Rotation2::new(x[5]) * UnitComplex::identity();
        let given = UnitComplex::from_cos_sin_unchecked(turn.cos_angle(), turn.sin_angle());
        let b = IsometryMatrix2::new(v, x[5]) * IsometryMatrix2::identity() * given.to_rotation_matrix();
        let angles = [a.rotation.angle() + b.rotation.angle(), UnitComplex::from_rotation_matrix(&b.rotation).inverse().im * turn.re];
        (a * Point2::new(x[5], 1.0) + turn * v + b * v, a.to_homogeneous() + b.to_matrix() + turn.to_homogeneous(), angles)
    }
    fn isometries() -> (Isometry3<f64>, Point3<f64>, Matrix4<f64>) {
        let (v, w) = (Vector3::new(x[0], x[1], x[2]), Vector3::new(x[3], -x[4], x[5]));
        let shift = Translation3::new(x[0], x[4], 1.0) * Translation3::from(w).inverse() * Translation3::identity();
        let mut a = Isometry3::new(v, w) * shift * Isometry3::translation(x[1], 0.0, x[2]) / Isometry3::rotation(v);
        a.translation.vector.x += x[5];
        a *= UnitQuaternion::new(w) * shift * Isometry3::identity();
        let b = shift * Isometry3::from_parts(v.into(), a.rotation).inv_mul(&(shift * UnitQuaternion::new(v)));
        let c = IsometryMatrix3::new(w, v) * (Rotation3::new(w) * shift) * IsometryMatrix3::identity();
        let point = a.transform_point(&shift.transform_point(&v.into())) + a.transform_vector(&w) + b.inverse_transform_vector(&v);
        let moved = c.inverse_transform_point(&shift.inverse_transform_point(&(shift * point)));
        ((a.rotation * b).lerp_slerp(&a, 0.4), moved, c.to_homogeneous() + shift.to_homogeneous() + c.rotation.to_homogeneous())
    }
}

algebra! { |x: [f64], p| [3, 9], [jacobian, vjp]
    fn a_chain_of_poses() -> Vec<Isometry3<f64>> {
        let (mut pose, mut poses) = (Isometry3::identity(), Vec::new());
        for angle in x {
            pose *= Isometry3::new(Vector3::x(), Vector3::new(0.0, 0.1, *angle));
            poses.push(pose);
        }
        poses
    }
}

#[test]
fn derivatives_are_right_at_and_around_zero_rotation() {
    #[rolldiff::model(jacobian, vjp, weighted_hessian)]
    fn turned(v: Vector3<f64>) -> [Vector3<f64>; 5] {
        let (q, r, probe) =
            (UnitQuaternion::new(v), Rotation3::new(v), Vector3::new(1.0, 2.0, 3.0));
        let flipped = UnitQuaternion::new_unchecked(-q.into_inner());
        let between = UnitQuaternion::identity().slerp(&q, 0.3)
            * Rotation3::from_axis_angle(&Vector3::z_axis(), v.x);
        [
            q * probe,
            r * probe,
            q.scaled_axis() + flipped.scaled_axis(),
            r.scaled_axis(),
            between * probe,
        ]
    }
    // nalgebra's own `acos` loses the small angles, so the logarithms are written as what they must
    // give.
    let exact = |x: &[f64]| {
        let (v, probe) = (Vector3::from_column_slice(x), Vector3::new(1.0, 2.0, 3.0));
        let between = Rotation3::new(v * 0.3) * Rotation3::new(Vector3::z() * v.x);
        [turned(v)[0], turned(v)[1], v * 2.0, v, between * probe].flat()
    };

    let weights: Vec<f64> = (1..=15).map(|k| f64::from(k).sin()).collect();
    for angle in [0.0, 1e-200, 1e-9, 1e-3, 0.0499, 0.0501, 0.0995, 0.1002, 0.1999, 0.2001, 2.0] {
        let v = Vector3::new(0.6, -0.48, 0.64) * angle;
        let jacobian = differences(v.as_slice(), &exact);
        assert_close(
            turned::jacobian(v).as_slice(),
            &jacobian,
            1e-8,
            &format!("Jacobian at {angle}"),
        );
        let weighted = |v: Vector3<f64>| {
            exact(v.as_slice()).iter().zip(&weights).map(|(y, w)| y * w).sum::<f64>()
        };
        let hessian = Matrix3::from_fn(|i, j| {
            let (a, b) = (Vector3::ith(i, 2e-4), Vector3::ith(j, 2e-4));
            (weighted(v + a + b) - weighted(v + a - b) - weighted(v - a + b) + weighted(v - a - b))
                / 16e-8
        });
        assert_close(
            turned::weighted_hessian(v, &weights).as_slice(),
            &hessian.flat(),
            2e-7,
            &format!("Hessian at {angle}"),
        );
    }
}

#[test]
fn the_square_of_a_matrix_s_angle_is_smooth_at_zero() {
    #[rolldiff::model(hessian)]
    fn square(v: Vector3<f64>) -> f64 {
        Rotation3::new(v).angle().powi(2)
    }
    assert_close(
        square::hessian(Vector3::zeros()).as_slice(),
        &(2.0 * Matrix3::<f64>::identity()).flat(),
        1e-12,
        "Hessian",
    );
}
