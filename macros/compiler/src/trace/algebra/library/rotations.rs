// nalgebra's quaternions and rotations.
//
// These are nalgebra's functions of the stored numbers, which need not be those of a rotation. Near
// zero rotation and near a half turn its formulas take shortcuts or lose their digits, so the
// derivatives there come by another route. The series are long enough for second derivatives to
// reach the precision of `f64`.

fn is_small(squared: Real) -> _ { squared < 0.01 }

fn series(x: Real, coefficients: _) -> Real {
    coefficients.into_iter().rev().reduce(|sum, next| sum * x + next).unwrap()
}

fn cos_and_sinc_series(squared: Real) -> _ {
    let cos = [1.0, -1.0 / 2.0, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40320.0, -1.0 / 3628800.0, 1.0 / 479001600.0];
    let sinc = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362880.0, -1.0 / 39916800.0, 1.0 / 6227020800.0];
    (series(squared, cos), series(squared, sinc))
}

// The cosine of an angle and its sine divided by it, from its square.
fn cos_and_sinc(squared: Real) -> _ {
    if is_small(squared) {
        cos_and_sinc_series(squared)
    } else {
        let angle = squared.sqrt();
        (angle.cos(), angle.sin() / angle)
    }
}

// `atan2(sine, cosine) / sine`, from the square of the sine.
fn angle_per_sine(squared: Real, cosine: Real) -> Real {
    if cosine > 0.0 && is_small(4.0 * squared / (cosine * cosine)) {
        let arctangent = [1.0, -1.0 / 3.0, 1.0 / 5.0, -1.0 / 7.0, 1.0 / 9.0, -1.0 / 11.0, 1.0 / 13.0, -1.0 / 15.0];
        series(squared / (cosine * cosine), arctangent) / cosine
    } else {
        let sine = squared.sqrt();
        sine.atan2(cosine) / sine
    }
}

// `sin(t * angle) / sin(angle)` as a series in `z`, which is `(1 - cos(angle)) / 2`.
fn sine_ratio(t: Real, z: Real) -> Real {
    let factor = |k: Real| (k * k - t * t) * (1.0 / (k * (k + 0.5)));
    t * [8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0].into_iter().fold(1.0, |sum, k| 1.0 + sum * z * factor(k))
}

fn smoothed(value: _, smooth: _) -> _ { zipped(value, smooth, |value, smooth| with_derivatives_of(value, smooth)) }

// `shortcut` where it is taken, and always with the derivatives of `general`.
fn or_shortcut(general: _, is_taken: _, shortcut: _) -> _ {
    zipped(general, shortcut, |general, shortcut| with_derivatives_of(if is_taken { shortcut } else { general }, general))
}

fn quaternion(w: Real, v: _) -> _ { Quaternion { coords: appended(v, w) } }
fn planar(cos: Real, sin: Real) -> _ { Rotation { matrix: shaped(0, 2, 2, [cos, sin, -sin, cos]) } }

// Twice the sine of a rotation's angle, along its axis.
fn twist(m: _) -> _ { vector3(m[(2, 1)] - m[(1, 2)], m[(0, 2)] - m[(2, 0)], m[(1, 0)] - m[(0, 1)]) }

fn cosine_of(m: _) -> Real { (m[(0, 0)] + m[(1, 1)] + m[(2, 2)] - 1.0) * 0.5 }

// Whether `m` is so close to zero rotation or a half turn that `acos` would spoil the second
// derivatives.
fn is_near_singular(m: _) -> _ {
    let cos = cosine_of(m);
    let limit = if cos > 0.0 { epsilon().cbrt() } else { epsilon().sqrt().sqrt() };
    (twist(m).norm_squared() < 4.0 * limit) & ((1.0 - cos * cos).abs() < 2.0 * limit)
}

fn exponential(half: _) -> _ {
    let (cos, sinc) = cos_and_sinc(half.norm_squared());
    appended(&(half * sinc), cos)
}

fn about_axis(u: _, angle: Real) -> _ {
    let (sin, cos) = angle.sin_cos();
    let twisted = (u * sin).cross_matrix();
    matrix(3, 3, |i, j| {
        let along = u[i.min(j)] * u[i.max(j)];
        if i == j { along + (1.0 - along) * cos } else { along * (1.0 - cos) + twisted[(i, j)] }
    })
}

// The same from a scaled axis, with no division by a small angle.
fn about_scaled_axis(v: _) -> _ {
    let squared = v.norm_squared();
    let (sinc, versine) = if is_small(squared) {
        let (cos, sinc) = cos_and_sinc_series(0.25 * squared);
        (sinc * cos, 0.5 * sinc * sinc)
    } else {
        let angle = squared.sqrt();
        (angle.sin() / angle, (1.0 - angle.cos()) / squared)
    };
    let (twisted, scaled) = ((v * sinc).cross_matrix(), v * versine);
    matrix(3, 3, |i, j| v[i.min(j)] * scaled[i.max(j)] + if i == j { 1.0 - versine * squared } else { twisted[(i, j)] })
}

// The quaternion of the rotation `m`, from its `i`th imaginary part, which is the largest.
fn quaternion_about(m: _, i: usize) -> _ {
    let (j, k) = ((i + 1) % 3, (i + 2) % 3);
    let scale = 2.0 * (1.0 + m[(i, i)] - m[(j.min(k), j.min(k))] - m[(j.max(k), j.max(k))]).sqrt();
    let v = matrix(3, 1, |part, _| if part == i { 0.25 * scale } else { (m[(i, part)] + m[(part, i)]) / scale });
    quaternion(twist(m)[i] / scale, &v)
}

impl Quaternion {
    fn new(w: Real, i: Real, j: Real, k: Real) -> Self { quaternion(w, &vector3(i, j, k)) }
    fn identity() -> Self { quaternion(1.0, &origin(3)) }
    fn from_parts(w: Real, v: Vector) -> Self { quaternion(w, v) }
    fn from_imag(v: Vector) -> Self { quaternion(0.0, v) }
    fn from_real(w: Real) -> Self { quaternion(w, &origin(3)) }
    fn from_vector(coords: Vector4) -> Self { Quaternion { coords: owned(coords) } }
    fn scalar(&self) -> Real { self.coords[3] }
    #[also(vector)]
    fn imag(&self) -> Vector { self.coords.xyz() }
    fn as_vector(&self) -> Vector4 { &self.coords }
    fn conjugate(&self) -> Self { quaternion(self.w, &-self.imag()) }
    #[also(magnitude)]
    fn norm(&self) -> Real { self.coords.norm() }
    #[also(magnitude_squared)]
    fn norm_squared(&self) -> Real { self.coords.norm_squared() }
    fn normalize(&self) -> Quaternion { Quaternion { coords: self.coords.normalize() } }
    fn dot(&self, other: Quaternion) -> Real { self.coords.dot(&other.coords) }
    fn lerp(&self, other: Quaternion, t: Real) -> Quaternion {
        Quaternion { coords: &self.coords * (1.0 - t) + &other.coords * t }
    }
    fn try_inverse(&self) -> Option<Quaternion> {
        let squared = self.norm_squared();
        (squared >= epsilon()).then(|| quaternion(self.w, &-self.imag()) / squared)
    }
}

impl Operators for Quaternion {
    fn eq(&self, other: _) -> _ { self.coords == other.coords }
    fn from_matrix(v: _, _: _) -> Self { Quaternion { coords: owned(v) } }
    fn from_list(list: _, _: _) -> Self { Quaternion { coords: shaped(0, 4, 1, entries(list)) } }
    fn neg(&self) -> Self { Quaternion { coords: -&self.coords } }
    fn add_quaternion(&self, other: Self) -> Self { Quaternion { coords: &self.coords + &other.coords } }
    fn sub_quaternion(&self, other: Self) -> Self { Quaternion { coords: &self.coords - &other.coords } }
    fn mul_real(&self, factor: Real) -> Self { Quaternion { coords: &self.coords * factor } }
    fn div_real(&self, divisor: Real) -> Self { Quaternion { coords: &self.coords / divisor } }
    fn mul_quaternion(&self, other: Self) -> Self {
        let (a, b) = (self, other);
        Quaternion::new(
            a.w * b.w - a.i * b.i - a.j * b.j - a.k * b.k,
            a.w * b.i + a.i * b.w + a.j * b.k - a.k * b.j,
            a.w * b.j - a.i * b.k + a.j * b.w + a.k * b.i,
            a.w * b.k + a.i * b.j - a.j * b.i + a.k * b.w,
        )
    }
}

impl UnitQuaternion {
    fn identity() -> Self { unit(Quaternion::identity()) }
    #[also(new)]
    fn from_scaled_axis(turn: Vector) -> Self {
        let half = turn * 0.5;
        let is_tiny = half.norm_squared() <= epsilon() * epsilon();
        unit(Quaternion { coords: or_shortcut(&exponential(&half), is_tiny, &Quaternion::identity().coords) })
    }
    fn from_axis_angle(axis: UnitVector, angle: Real) -> Self {
        let (sin, cos) = (angle * 0.5).sin_cos();
        unit(quaternion(cos, &(&axis.value * sin)))
    }
    fn from_euler_angles(roll: Real, pitch: Real, yaw: Real) -> Self {
        let [(sr, cr), (sp, cp), (sy, cy)] = [roll, pitch, yaw].map(|angle| (angle * 0.5).sin_cos());
        let v = vector3(sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy);
        unit(quaternion(cr * cp * cy + sr * sp * sy, &v))
    }
    #[also(new_normalize)]
    fn from_quaternion(q: Quaternion) -> Self { unit(q.normalize()) }
    fn new_unchecked(q: Quaternion) -> Self { unit(q.clone()) }
    fn from_rotation_matrix(rotation: Rotation) -> Self {
        let m = &rotation.matrix;
        unit(if m.trace() > 0.0 {
            let scale = 2.0 * (m.trace() + 1.0).sqrt();
            quaternion(0.25 * scale, &(twist(m) / scale))
        } else if m[(0, 0)] > m[(1, 1)] && m[(0, 0)] > m[(2, 2)] {
            quaternion_about(m, 0)
        } else if m[(1, 1)] > m[(2, 2)] {
            quaternion_about(m, 1)
        } else {
            quaternion_about(m, 2)
        })
    }
    #[also(into_inner)]
    fn quaternion(&self) -> Quaternion { Quaternion { coords: owned(&self.coords) } }
    fn as_ref(&self) -> Quaternion { &self.quaternion() }
    #[also(conjugate)]
    fn inverse(&self) -> Self { unit(self.quaternion().conjugate()) }
    fn renormalize(&mut self) -> Real { self.coords.normalize_mut() }
    fn angle(&self) -> Real { 2.0 * self.imag().norm().atan2(self.w.abs()) }
    fn axis(&self) -> Option<UnitVector> {
        UnitVector3::try_new(self.imag() * if self.w >= 0.0 { 1.0 } else { -1.0 }, 0.0)
    }
    fn scaled_axis(&self) -> Vector {
        let (v, sign) = (self.imag(), if self.w >= 0.0 { 1.0 } else { -1.0 });
        let value = self.axis().map_or(origin(3), |axis| &axis.value * self.angle());
        smoothed(&value, &(&v * (2.0 * sign * angle_per_sine(v.norm_squared(), sign * self.w))))
    }
    fn euler_angles(&self) -> _ { self.to_rotation_matrix().euler_angles() }
    fn powf(&self, exponent: Real) -> Self {
        let turned = |axis| UnitQuaternion::from_axis_angle(&axis, self.angle() * exponent);
        let value = self.axis().map_or(UnitQuaternion::identity(), turned);
        unit(Quaternion { coords: smoothed(&value.coords, &exponential(&(self.scaled_axis() * (0.5 * exponent)))) })
    }
    fn nlerp(&self, other: Self, t: Real) -> Self { unit(self.lerp(other, t).normalize()) }
    fn slerp(&self, other: Self, t: Real) -> Self {
        let along = self.dot(other);
        let sign = if along < 0.0 { -1.0 } else { 1.0 };
        let (cos, mixed) = (sign * along, |weights| &self.coords * weights.0 + &other.coords * (sign * weights.1));
        let (angle, sin, z) = (cos.acos(), (1.0 - cos * cos).sqrt(), 0.5 * (1.0 - cos));
        let weights = (((1.0 - t) * angle).sin() / sin, (t * angle).sin() / sin);
        let value = if cos >= 1.0 { owned(&self.coords) } else { mixed(weights) };
        // Between two rotations, only rounding takes the cosine beyond one.
        let smooth = if z < -epsilon().sqrt() {
            (1.0, 0.0)
        } else if is_small(z * (1.0 + t * t)) {
            (sine_ratio(1.0 - t, z), sine_ratio(t, z))
        } else {
            weights
        };
        unit(Quaternion { coords: smoothed(&value, &mixed(smooth)) })
    }
    fn to_rotation_matrix(&self) -> Rotation {
        let (v, w) = (self.imag(), self.w);
        let twisted = (&v * w * 2.0).cross_matrix();
        let diagonal = |i| (0..3).fold(w * w, |sum, k| if k == i { sum + v[k] * v[k] } else { sum - v[k] * v[k] });
        let entry = |i, j| if i == j { diagonal(i) } else { v[i.min(j)] * v[i.max(j)] * 2.0 + twisted[(i, j)] };
        Rotation { matrix: matrix(3, 3, entry) }
    }
    fn to_homogeneous(&self) -> Matrix4 { self.to_rotation_matrix().to_homogeneous() }
}

impl Operators for UnitQuaternion {
    fn eq(&self, other: _) -> _ { (self.coords == other.coords) | (self.coords == -&other.coords) }
    fn from_rotation(rotation: _, _: _) -> Self { UnitQuaternion::from_rotation_matrix(rotation) }
    fn mul_matrix(&self, v: Vector) -> Vector {
        let u = self.imag();
        let twice = u.cross(v) * 2.0;
        &twice * self.w + u.cross(&twice) + v
    }
    fn mul_unit_quaternion(&self, other: Self) -> Self { unit(self.quaternion() * other.quaternion()) }
    fn mul_rotation(&self, other: _) -> Self { self * UnitQuaternion::from_rotation_matrix(other) }
    fn div_rotation(&self, other: _) -> Self { self / UnitQuaternion::from_rotation_matrix(other) }
    fn mul_translation(&self, other: _) -> Isometry { shifted(self, &(self * &other.vector)) }
}

impl UnitComplex {
    fn identity() -> Self { UnitComplex { re: 1.0, im: 0.0 } }
    #[also(from_angle)]
    fn new(angle: Real) -> Self { UnitComplex { re: angle.cos(), im: angle.sin() } }
    fn from_cos_sin_unchecked(re: Real, im: Real) -> Self { UnitComplex { re, im } }
    fn from_rotation_matrix(rotation: Rotation) -> Self {
        UnitComplex { re: rotation.matrix[(0, 0)], im: rotation.matrix[(1, 0)] }
    }
    #[also(conjugate)]
    fn inverse(&self) -> Self { UnitComplex { re: self.re, im: -self.im } }
    fn angle(&self) -> Real { self.im.atan2(self.re) }
    fn cos_angle(&self) -> Real { self.re }
    fn sin_angle(&self) -> Real { self.im }
    fn to_rotation_matrix(&self) -> Rotation { planar(self.re, self.im) }
    fn to_homogeneous(&self) -> Matrix3 { self.to_rotation_matrix().to_homogeneous() }
}

impl Operators for UnitComplex {
    fn eq(&self, other: _) -> _ { (self.re == other.re) & (self.im == other.im) }
    fn from_rotation(rotation: _, _: _) -> Self { UnitComplex::from_rotation_matrix(rotation) }
    fn mul_matrix(&self, v: Vector) -> Vector { self.to_rotation_matrix() * v }
    fn mul_unit_complex(&self, other: Self) -> Self {
        UnitComplex { re: self.re * other.re - self.im * other.im, im: self.re * other.im + self.im * other.re }
    }
    fn mul_rotation(&self, other: _) -> Self { self * UnitComplex::from_rotation_matrix(other) }
    fn div_rotation(&self, other: _) -> Self { self / UnitComplex::from_rotation_matrix(other) }
    fn mul_translation(&self, other: _) -> Isometry { shifted(self, &(self * &other.vector)) }
}

impl Rotation2 {
    fn new(angle: Real) -> Self { planar(angle.cos(), angle.sin()) }
    fn angle(&self) -> Real { self.matrix[(1, 0)].atan2(self.matrix[(0, 0)]) }
}

impl Rotation3 {
    #[also(new)]
    fn from_scaled_axis(turn: Vector) -> Self {
        let angle = turn.norm();
        let value = if angle == 0.0 { eye(3) } else { about_axis(&(turn / angle), angle) };
        Rotation { matrix: smoothed(&value, &about_scaled_axis(turn)) }
    }
    // At zero the axis does not count, and may be a zero vector that was normalised.
    fn from_axis_angle(axis: UnitVector, angle: Real) -> Self {
        Rotation { matrix: or_shortcut(&about_axis(&axis.value, angle), angle == 0.0, &eye(3)) }
    }
    fn from_euler_angles(roll: Real, pitch: Real, yaw: Real) -> Self {
        let [(sr, cr), (sp, cp), (sy, cy)] = [roll, pitch, yaw].map(|angle| angle.sin_cos());
        let first = vector3(cy * cp, sy * cp, -sp);
        let second = vector3(cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr);
        let third = vector3(cy * sp * cr + sy * sr, sy * sp * cr - cy * sr, cp * cr);
        Rotation { matrix: Matrix3::from_columns(&[first, second, third]) }
    }
    fn angle(&self) -> Real {
        let angle = cosine_of(&self.matrix).acos();
        if is_near_singular(&self.matrix) {
            with_derivatives_of(angle, UnitQuaternion::from_rotation_matrix(self).angle())
        } else {
            angle
        }
    }
    fn axis(&self) -> Option<UnitVector> { UnitVector3::try_new(twist(&self.matrix), epsilon()) }
    fn scaled_axis(&self) -> Vector {
        let value = self.axis().map_or(origin(3), |axis| &axis.value * cosine_of(&self.matrix).acos());
        if is_near_singular(&self.matrix) {
            smoothed(&value, &UnitQuaternion::from_rotation_matrix(self).scaled_axis())
        } else {
            value
        }
    }
    fn euler_angles(&self) -> _ {
        let m = &self.matrix;
        if m[(2, 0)].abs() < 1.0 {
            (m[(2, 1)].atan2(m[(2, 2)]), -m[(2, 0)].asin(), m[(1, 0)].atan2(m[(0, 0)]))
        } else if m[(2, 0)] <= -1.0 {
            (m[(0, 1)].atan2(m[(0, 2)]), 1.5707963267948966, 0.0)
        } else {
            (-m[(0, 1)].atan2(-m[(0, 2)]), -1.5707963267948966, 0.0)
        }
    }
}

impl Rotation {
    fn identity(size: usize) -> Self { Rotation { matrix: eye(size) } }
    fn from_matrix_unchecked(m: Square) -> Self { Rotation { matrix: owned(m) } }
    fn matrix(&self) -> Square { &self.matrix }
    fn into_inner(&self) -> Square { owned(&self.matrix) }
    #[also(transpose)]
    fn inverse(&self) -> Self { Rotation { matrix: self.matrix.transpose() } }
    fn to_homogeneous(&self) -> Matrix { homogeneous(&self.matrix, &origin(self.matrix.rows)) }
}

impl Operators for Rotation {
    fn eq(&self, other: _) -> _ { self.matrix == other.matrix }
    #[also(from_unit_complex)]
    fn from_unit_quaternion(turn: _, _: _) -> Self { turn.to_rotation_matrix() }
    fn mul_matrix(&self, other: Matrix) -> Other { product(&self.matrix, other) }
    fn mul_rotation(&self, other: Self) -> Self { Rotation { matrix: product(&self.matrix, &other.matrix) } }
    fn div_rotation(&self, other: Self) -> Self { self * other.inverse() }
    fn mul_unit_quaternion(&self, other: _) -> Other { UnitQuaternion::from_rotation_matrix(self) * other }
    fn mul_unit_complex(&self, other: _) -> Other { UnitComplex::from_rotation_matrix(self) * other }
    fn mul_translation(&self, other: _) -> IsometryMatrix { shifted(self, &(self * &other.vector)) }
}

// What the three kinds of rotation share.
impl AnyRotation {
    fn transform_vector(&self, v: Vector) -> Vector { self * v }
    fn transform_point(&self, point: Point) -> Point { self * point }
    fn inverse_transform_vector(&self, v: Vector) -> Vector { self.inverse() * v }
    fn inverse_transform_point(&self, point: Point) -> Point { self.inverse() * point }
    fn rotation_to(&self, other: Self) -> Self { other * self.inverse() }
    fn angle_to(&self, other: Self) -> Real { self.rotation_to(other).angle() }
}

impl Operators for AnyRotation {
    fn mul_point(&self, point: Point) -> Point { Point { coords: self * &point.coords } }
    fn mul_unit_vector(&self, axis: _) -> Other { UnitVector { value: self * &axis.value } }
    fn mul_isometry(&self, other: _) -> Other {
        shifted(&(self * &other.rotation), &(self * &other.translation.vector))
    }
    #[also(div_unit_complex, div_isometry)]
    fn div_unit_quaternion(&self, other: _) -> Other { self * other.inverse() }
}
