//! Points, rotations and isometries. These models keep the check of debug builds, which must raise
//! no alarm.

use nalgebra::{self as na, *};

differential! { [] |draw| (p: Point3<f64> = Point3::from(draw.fixed::<3, 1>()), v: Vector3<f64> = draw.fixed(), t: f64 = draw.float())
    { let q: Point3<f64> = Point3::from(v); let shift: Translation3<f64> = Translation3::from(v); }
    points: ([Point3<f64>; 6], Point2<f64>, Vector4<f64>) =
        ([Point3::origin() + v, Point3::from_slice(v.as_slice()), p.xyz(), p.map(|e| e * t), p.lerp(&q, t), na::center(&p, &q)], p.xy(), p.to_homogeneous());
    point_operators: ([Point3<f64>; 4], Vector3<f64>, bool) = ([-p, p - v, t * p, point![t, p.x, v.y] / t], p - q, p == q);
    point_sums: [f64; 3] = [p.iter().sum::<f64>() / p.len() as f64, na::distance(&p, &q), na::distance_squared(&p, &q)];
    from_homogeneous: Option<Point3<f64>> = Point3::from_homogeneous(v.push(t));
    translations: ([Translation3<f64>; 3], [Point3<f64>; 3], Matrix4<f64>) = (
        [Translation3::identity() * shift, shift.inverse(), shift / Translation3::from(p)],
        [shift.transform_point(&p), shift.inverse_transform_point(&p), shift * p],
        shift.to_homogeneous(),
    );
    unit_vectors: ([Vector3<f64>; 2], (UnitVector3<f64>, f64)) = {
        let unit: UnitVector3<f64> = Unit::new_unchecked(v);
        ([*unit.as_ref(), (-Unit::new_normalize(v)).into_inner() + unit.into_inner()], Unit::new_and_get(v))
    };
    try_new: Option<UnitVector3<f64>> = Unit::try_new(v, t);
}

differential! { [] |draw| (p: Quaternion<f64> = draw.fixed::<4, 1>().into(), q: Quaternion<f64> = draw.fixed::<4, 1>().into(), t: f64 = draw.float()) {}
    quaternion_constructors: [Quaternion<f64>; 6] = [
        Quaternion::new(t, p.i, p.j, p.k), Quaternion::identity(), Quaternion::from_parts(p.scalar(), q.imag()),
        Quaternion::from_imag(p.vector().into_owned()), Quaternion::from_real(t), Quaternion::from(*p.as_vector()),
    ];
    quaternions: ([Quaternion<f64>; 7], [f64; 5]) = (
        [Quaternion::from_vector(p.coords), p.conjugate(), p.normalize(), p.lerp(&q, t), p * q, p + q * t, -p - q / t],
        [p.norm(), p.magnitude(), p.norm_squared(), p.magnitude_squared(), p.dot(&q)],
    );
    quaternion_inverse: Option<Quaternion<f64>> = p.try_inverse();
    made_unit: [UnitQuaternion<f64>; 4] =
        [UnitQuaternion::identity(), UnitQuaternion::from_quaternion(p), UnitQuaternion::new_normalize(q), UnitQuaternion::new_unchecked(p)];
}

differential! { [] |draw| (v: Vector3<f64> = draw.scaled_axis(), axis: UnitVector3<f64> = draw.axis(), t: f64 = draw.float()) {}
    quaternion_from_scaled_axis: [UnitQuaternion<f64>; 2] = [UnitQuaternion::from_scaled_axis(v), UnitQuaternion::new(v)];
    quaternion_from_angles: [UnitQuaternion<f64>; 2] = [UnitQuaternion::from_axis_angle(&axis, t), UnitQuaternion::from_euler_angles(v.x, v.y, v.z)];
    rotation_from_scaled_axis: [Rotation3<f64>; 2] = [Rotation3::from_scaled_axis(v), Rotation3::new(v)];
    rotation_from_axis_angle: Rotation3<f64> = Rotation3::from_axis_angle(&axis, t);
    rotation_from_euler_angles: Rotation3<f64> = Rotation3::from_euler_angles(v.x, v.y, v.z);
    planar_constructors: ([UnitComplex<f64>; 4], [Rotation2<f64>; 2]) = (
        [UnitComplex::identity(), UnitComplex::new(t), UnitComplex::from_angle(t), UnitComplex::from_cos_sin_unchecked(v.x, v.y)],
        [Rotation2::identity(), Rotation2::new(t)],
    );
    isometry_constructors: ([Isometry3<f64>; 4], [IsometryMatrix3<f64>; 2]) = (
        [Isometry3::identity(), Isometry3::new(*axis, v), Isometry3::rotation(v), Isometry3::translation(t, v.x, v.y)],
        [IsometryMatrix3::identity(), IsometryMatrix3::new(*axis, v)],
    );
    planar_isometry_constructors: ([Isometry2<f64>; 4], [IsometryMatrix2<f64>; 2]) = (
        [Isometry2::identity(), Isometry2::new(v.xy(), t), Isometry2::rotation(t), Isometry2::translation(t, v.x)],
        [IsometryMatrix2::identity(), IsometryMatrix2::new(v.xy(), t)],
    );
}

differential! { [] |draw| (p: UnitQuaternion<f64> = draw.unit_quaternion(), q: UnitQuaternion<f64> = draw.unit_quaternion(), v: Vector3<f64> = draw.fixed()) {}
    unit_quaternion_parts: ([Quaternion<f64>; 3], [UnitQuaternion<f64>; 5], bool) =
        ([*p.quaternion(), p.into_inner(), *p.as_ref()], [p.inverse(), p.conjugate(), p * q, p / q, p.rotation_to(&q)], p == q);
    renormalize: (f64, UnitQuaternion<f64>) = { let mut own: UnitQuaternion<f64> = p; (own.renormalize(), own) };
    quaternion_angles: [f64; 2] = [p.angle(), p.angle_to(&q)];
    quaternion_axis: Option<UnitVector3<f64>> = p.axis();
    quaternion_scaled_axis: Vector3<f64> = p.scaled_axis();
    quaternion_euler_angles: (f64, f64, f64) = p.euler_angles();
    powf: UnitQuaternion<f64> = p.powf(v.x);
    nlerp: UnitQuaternion<f64> = p.nlerp(&q, v.x);
    slerp: UnitQuaternion<f64> = p.slerp(&q, v.x);
    quaternion_as_matrix: (Rotation3<f64>, Matrix4<f64>) = (p.to_rotation_matrix(), p.to_homogeneous());
    quaternion_transforms: ([Vector3<f64>; 2], [Point3<f64>; 2]) =
        ([p.transform_vector(&v), p.inverse_transform_vector(&v)], [p.transform_point(&v.into()), p.inverse_transform_point(&v.into())]);
}

differential! { [] |draw| (r: Rotation3<f64> = draw.rotation3(), s: Rotation3<f64> = draw.rotation3(), q: UnitQuaternion<f64> = draw.unit_quaternion(), v: Vector3<f64> = draw.fixed()) {}
    rotation_parts: ([Matrix3<f64>; 2], [Rotation3<f64>; 6], Matrix4<f64>) = (
        [*r.matrix(), r.into_inner()],
        [Rotation3::from_matrix_unchecked(*s.matrix()), r.inverse(), r.transpose(), r * s, r / s, r.rotation_to(&s)],
        r.to_homogeneous(),
    );
    from_rotation_matrix: UnitQuaternion<f64> = UnitQuaternion::from_rotation_matrix(&r);
    mixed_rotations: [UnitQuaternion<f64>; 4] = [q * r, q / r, r * q, r / q];
    rotation_angles: [f64; 2] = [r.angle(), r.angle_to(&s)];
    rotation_axis: Option<UnitVector3<f64>> = r.axis();
    rotation_scaled_axis: Vector3<f64> = r.scaled_axis();
    rotation_euler_angles: (f64, f64, f64) = r.euler_angles();
    rotation_transforms: ([Vector3<f64>; 2], [Point3<f64>; 2]) =
        ([r.transform_vector(&v), r.inverse_transform_vector(&v)], [r.transform_point(&v.into()), r.inverse_transform_point(&v.into())]);
}

differential! { [] |draw| (y: UnitComplex<f64> = draw.unit_complex(), z: UnitComplex<f64> = draw.unit_complex(), r: Rotation2<f64> = draw.rotation2(), v: Vector2<f64> = draw.fixed()) {}
    planar_rotations: ([UnitComplex<f64>; 9], Rotation2<f64>, Matrix3<f64>) = (
        [UnitComplex::from_rotation_matrix(&r), z.inverse(), z.conjugate(), z.rotation_to(&y), z * y, z * r, z / r, r * z, r / z],
        z.to_rotation_matrix(),
        z.to_homogeneous(),
    );
    planar_angles: [f64; 6] = [z.angle(), z.cos_angle(), z.sin_angle(), z.angle_to(&y), r.angle(), r.angle_to(&z.to_rotation_matrix())];
    planar_transforms: ([Vector2<f64>; 2], [Point2<f64>; 2]) =
        ([z.transform_vector(&v), z.inverse_transform_vector(&v)], [z.transform_point(&v.into()), z.inverse_transform_point(&v.into())]);
}

differential! { [] |draw| (a: Isometry3<f64> = draw.isometry(|draw| draw.unit_quaternion()), b: Isometry3<f64> = draw.isometry(|draw| draw.unit_quaternion()), v: Vector3<f64> = draw.fixed()) {}
    isometries: ([Isometry3<f64>; 5], [Matrix4<f64>; 2]) =
        ([Isometry3::from_parts(b.translation, a.rotation), a.inverse(), a.inv_mul(&b), a * b, a / b], [a.to_homogeneous(), a.to_matrix()]);
    mixed_isometries: [Isometry3<f64>; 8] = {
        let (turn, shift) = (b.rotation, b.translation);
        [a * turn, a / turn, turn * a, turn / a, a * shift, shift * a, shift * turn, turn * shift]
    };
    isometry_transforms: ([Vector3<f64>; 2], [Point3<f64>; 2]) =
        ([a.transform_vector(&v), a.inverse_transform_vector(&v)], [a.transform_point(&v.into()), a.inverse_transform_point(&v.into())]);
    lerp_slerp: Isometry3<f64> = a.lerp_slerp(&b, v.x);
}

differential! { [] |draw| (a: IsometryMatrix3<f64> = draw.isometry(|draw| draw.rotation3()), b: Isometry2<f64> = draw.isometry(|draw| draw.unit_complex())) {}
    other_isometries: ([IsometryMatrix3<f64>; 2], [Isometry2<f64>; 2], Matrix3<f64>) = ([a.inverse(), a * a], [b.inverse(), b * b], b.to_homogeneous());
}
