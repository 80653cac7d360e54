//! Matrices as inputs and outputs, in generic code, in structs and in helpers.

use crate::harness::{Flat, assert_close, differences, panic_message, random};
use nalgebra::*;
use rolldiff::model;

#[track_caller]
fn check(
    n: usize,
    function: impl Fn(&[f64]) -> Vec<f64>,
    jacobian: impl Fn(&[f64]) -> rolldiff::Dense<f64>,
) {
    let x = random(n, 5);
    assert_close(jacobian(&x).as_slice(), &differences(&x, &function), 1e-7, "Jacobian");
}

#[test]
fn a_gradient_has_the_shape_of_its_input() {
    #[model(gradient)]
    fn form(m: &Matrix2x3<f64>, v: DVector<f64>, at: Point2<f64>, view: DVectorView<f64>) -> f64 {
        at.coords.dot(&(m * v)) + view[1]
    }

    let (m, v) = (Matrix2x3::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0), dvector![1.0, 0.0, 2.0]);
    let expected = (
        Matrix2x3::new(1.0, 0.0, 2.0, -1.0, 0.0, -2.0),
        dvector![-3.0, -3.0, -3.0],
        point![7.0, 16.0],
        vec![0.0, 1.0],
    );
    assert_eq!(form::gradient(&m, v.clone(), point![1.0, -1.0], v.rows(0, 2)), expected);
    let message =
        panic_message(|| form::gradient(&m, dvector![1.0], point![1.0, -1.0], v.rows(0, 2)));
    assert_eq!(message, "the dimensions do not match");
}

#[test]
fn views_and_mutable_parameters() {
    #[model(wrt(m), jacobian)]
    fn spread(
        m: DMatrixView<f64>,
        mut column: DVectorViewMut<f64>,
        resized: &mut DVector<f64>,
        total: &mut Vector2<f64>,
    ) {
        column.copy_from(&m.column(1));
        column *= m[(0, 0)];
        *resized = m.row_sum().transpose();
        *total += m.fixed_view::<2, 1>(0, 2);
    }

    let run = |x: &[f64], is_derivative: bool| {
        let mut backing = DMatrix::zeros(4, 4);
        backing.view_mut((1, 1), (2, 3)).copy_from_slice(x);
        let (m, mut out, mut resized, mut total) =
            (backing.view((1, 1), (2, 3)), DVector::zeros(3), dvector![], vector![1.0, 2.0]);
        let jacobian = is_derivative
            .then(|| spread::jacobian(m, out.rows_mut(1, 2), &mut resized, &mut total));
        if !is_derivative {
            spread(m, out.rows_mut(1, 2), &mut resized, &mut total);
        }
        ((out.rows(1, 2), resized, total).flat(), jacobian)
    };
    check(6, |x| run(x, false).0, |x| run(x, true).1.unwrap());
    assert_eq!(run(&random(6, 1), true).0, run(&random(6, 1), false).0);
}

#[test]
fn lists_of_vectors() {
    #[model(wrt(points), jacobian)]
    fn springs(
        points: &[Point2<f64>],
        edges: &[(usize, usize)],
        rest: &[Vector2<f64>],
        forces: &mut [Vector2<f64>],
    ) {
        forces.fill(Vector2::zeros());
        for (&(a, b), rest) in edges.iter().zip(rest) {
            let pull = (points[b] - points[a] - rest).normalize();
            forces[a] += pull;
            forces[b] -= pull;
        }
    }

    let points = |x: &[f64]| x.chunks(2).map(Point2::from_slice).collect::<Vec<_>>();
    let (edges, rest) = ([(0, 1), (2, 1)], [vector![3.0, 0.0], vector![0.0, 3.0]]);
    let plain = |x: &[f64]| {
        let mut forces = [Vector2::zeros(); 3];
        springs(&points(x), &edges, &rest, &mut forces);
        forces.flat()
    };
    check(6, plain, |x| springs::jacobian(&points(x), &edges, &rest, &mut [Vector2::zeros(); 3]));
}

#[test]
fn poses_count_as_their_fields() {
    #[model(jacobian)]
    fn moved(pose: &Isometry3<f64>, turn: Rotation2<f64>) -> (Isometry3<f64>, Vector2<f64>) {
        (pose * pose, turn * pose.translation.vector.xy())
    }

    let pose = |x: &[f64]| {
        let rotation = UnitQuaternion::new_unchecked(Quaternion::new(x[3], x[0], x[1], x[2]));
        Isometry3::from_parts(Translation3::new(x[4], x[5], x[6]), rotation)
    };
    let turn = |x: &[f64]| Rotation2::from_matrix_unchecked(Matrix2::from_column_slice(&x[7..]));
    check(11, |x| moved(&pose(x), turn(x)).flat(), |x| moved::jacobian(&pose(x), turn(x)));
}

#[test]
fn generic_floats_and_sizes() {
    #[model(wrt(v), jacobian)]
    fn reflected<T: RealField + Copy, const N: usize>(
        v: &SVector<T, N>,
        m: &SMatrix<T, N, N>,
    ) -> SVector<T, N> {
        let image = m * v;
        let mut copy = image;
        copy[0] *= v.norm();
        copy + image + SVector::<T, N>::repeat(T::one())
    }
    #[model(gradient)]
    fn length(v: OVector<f32, U2>, w: &OVector<f32, Dyn>) -> f32 {
        v.norm() + w.sum()
    }

    let m = Matrix4::from_fn(|i, j| (i + 2 * j) as f64);
    check(
        4,
        |x| reflected(&Vector4::from_column_slice(x), &m).flat(),
        |x| reflected::jacobian(&Vector4::from_column_slice(x), &m),
    );
    assert_eq!(
        length::gradient(vector![0.0, 2.0], &dvector![1.0]),
        (vector![0.0, 1.0], dvector![1.0])
    );
}

mod body {
    use nalgebra::{Isometry3, Matrix3, SVector, Unit, UnitQuaternion, Vector3};
    use rolldiff::model;

    const SIZE: usize = 6;
    type State = SVector<f64, SIZE>;

    pub struct Body {
        pub inertia: Matrix3<f64>,
        pub attitude: UnitQuaternion<f64>,
        pub torque: Vector3<f64>,
    }

    pub struct Joint {
        pub origin: Isometry3<f64>,
        pub axis: Unit<Vector3<f64>>,
    }

    #[model(wrt(angles), jacobian)]
    pub fn reach(joints: &[Joint], angles: &[f64]) -> Vector3<f64> {
        let mut pose = Isometry3::identity();
        for (k, joint) in joints.iter().enumerate() {
            pose = pose * joint.origin * UnitQuaternion::from_axis_angle(&joint.axis, angles[k]);
        }
        pose.translation.vector
    }

    trait Squared {
        fn squared(&self) -> f64;
    }

    impl Squared for Vector3<f64> {
        fn squared(&self) -> f64 {
            self.dot(self)
        }
    }

    fn damped<const N: usize>(v: &SVector<f64, N>) -> SVector<f64, N> {
        v - SVector::<f64, N>::repeat(N as f64)
    }

    impl Body {
        #[model(wrt(y), jacobian)]
        pub fn rates(&mut self, y: &State) -> State {
            let spin: Vector3<f64> = y.fixed_rows::<3>(3).into();
            self.torque = self.attitude * spin.cross(&(self.inertia * spin));
            let mut rates = State::zeros();
            rates.fixed_rows_mut::<3>(0).copy_from(&damped(&self.torque));
            rates[4] = spin.squared() * y[0];
            rates
        }
    }
}

#[test]
fn visible_structs_aliases_and_traits() {
    let body = || body::Body {
        inertia: Matrix3::from_diagonal(&vector![1.0, 2.0, 4.0]),
        attitude: UnitQuaternion::from_euler_angles(0.1, 0.2, 0.3),
        torque: Vector3::zeros(),
    };
    check(
        6,
        |x| body().rates(&Vector6::from_column_slice(x)).flat(),
        |x| body().rates_jacobian(&Vector6::from_column_slice(x)),
    );
    let (mut plain, mut traced) = (body(), body());
    plain.rates(&Vector6::repeat(1.0));
    traced.rates_jacobian(&Vector6::repeat(1.0));
    assert_close(traced.torque.as_slice(), plain.torque.as_slice(), 1e-14, "workspace");
}

#[test]
fn a_passive_list_of_visible_structs() {
    let joints = [Vector3::x_axis(), Vector3::y_axis(), Vector3::z_axis()]
        .map(|axis| body::Joint { origin: Isometry3::translation(0.3, 0.1, 0.2), axis });
    check(3, |x| body::reach(&joints, x).flat(), |x| body::reach::jacobian(&joints, x));
}

#[derive(Clone, Debug, PartialEq)]
struct Particle {
    position: Vector2<f64>,
    mass: f64,
}

#[test]
fn a_struct_with_a_vector() {
    #[model(wrt(particle), gradient)]
    fn moment(particle: &Particle) -> f64 {
        particle.mass * particle.position.norm_squared()
    }

    let particle = Particle { position: vector![1.0, 2.0], mass: 3.0 };
    assert_eq!(moment::gradient(&particle), Particle { position: vector![6.0, 12.0], mass: 5.0 });
}

#[model]
fn drag(v: &Vector3<f64>, all: &DVector<f64>) -> Vector3<f64> {
    v * v.norm() * all.sum()
}

#[model]
fn stir(v: &mut Vector3<f64>, by: Vector3<f64>) {
    *v = v.cross(&by);
}

#[test]
fn helpers_elsewhere() {
    type Velocity = Vector3<f64>;
    #[model(jacobian, __keep_calls)]
    fn slowed(v: &Vector3<f64>, all: &DVector<f64>) -> Velocity {
        let force: Vector3<f64> = drag(&(v * 2.0), &(all * v.x));
        let mut sum = force + drag(v, all);
        stir(&mut sum, v.zyx());
        sum
    }

    let parts =
        |x: &[f64]| (Vector3::from_column_slice(&x[..3]), DVector::from_column_slice(&x[3..]));
    check(
        5,
        |x| slowed(&parts(x).0, &parts(x).1).flat(),
        |x| slowed::jacobian(&parts(x).0, &parts(x).1),
    );
}

#[test]
fn writes_through_a_view_reach_the_output_slice() {
    #[rolldiff::model(wrt(y), jacobian)]
    fn decay(y: &[f64], dy: &mut [f64]) {
        let (first, second) = dy.split_at_mut(2);
        DVectorViewMut::from_slice(first, 2).copy_from(&(DVectorView::from_slice(y, 2) * -2.0));
        let mut rate = ndarray::ArrayViewMut1::from(second);
        rate.assign(&(&ndarray::ArrayView1::from(y) * 3.0));
    }

    let (mut dy, mut jacobian) = ([0.0; 4], [0.0; 8]);
    decay::jacobian_into(&[1.0, 2.0], &mut dy, &mut jacobian);
    assert_eq!(
        (dy, jacobian),
        ([-2.0, -4.0, 3.0, 6.0], [-2.0, 0.0, 0.0, -2.0, 3.0, 0.0, 0.0, 3.0])
    );
}
