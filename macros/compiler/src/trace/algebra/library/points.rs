// nalgebra's points, translations, unit vectors and isometries.

fn distance(a: Point, b: Point) -> Real { (a - b).norm() }
fn distance_squared(a: Point, b: Point) -> Real { (a - b).norm_squared() }
fn center(a: Point, b: Point) -> _ { Point { coords: (&a.coords + &b.coords) * 0.5 } }

fn origin(size: usize) -> _ { matrix(size, 1, |_, _| 0.0) }
fn shifted(rotation: _, vector: _) -> _ {
    Isometry { rotation: rotation.clone(), translation: Translation { vector: owned(vector) } }
}

fn homogeneous(linear: _, shift: _) -> _ {
    let n = shift.rows;
    matrix(n + 1, n + 1, |i, j| {
        if i == n {
            indicator(j == n)
        } else if j == n {
            shift[i]
        } else {
            linear[(i, j)]
        }
    })
}

impl Point {
    fn origin(size: usize) -> Self { Point { coords: origin(size) } }
    fn from_slice(size: usize, values: _) -> Self { Point { coords: shaped(0, size, 1, entries(values)) } }
    fn from_homogeneous(v: Matrix) -> Option<Self> {
        let size = v.rows - 1;
        (v[size] != 0.0).then(|| Point { coords: v.rows(0, size) / v[size] })
    }
    fn len(&self) -> usize { self.coords.rows }
    fn iter(&self) -> View { items(&self.coords) }
    fn xy(&self) -> Point2 { Point { coords: self.coords.xy() } }
    fn xyz(&self) -> Point3 { Point { coords: self.coords.xyz() } }
    fn map(&self, f: _) -> Self { Point { coords: mapped(&self.coords, f) } }
    fn lerp(&self, other: Self, t: Real) -> Self { Point { coords: self.coords.lerp(&other.coords, t) } }
    fn to_homogeneous(&self) -> Matrix { appended(&self.coords, 1.0) }
}

impl Operators for Point {
    fn eq(&self, other: _) -> _ { self.coords == other.coords }
    fn from_matrix(v: _, _: _) -> Self { Point { coords: owned(v) } }
    fn from_list(list: _, _: _) -> Self { Point { coords: shaped(0, list.len(), 1, entries(list)) } }
    fn neg(&self) -> Self { Point { coords: -&self.coords } }
    fn add_matrix(&self, v: Vector) -> Self { Point { coords: &self.coords + v } }
    fn sub_matrix(&self, v: Vector) -> Self { Point { coords: &self.coords - v } }
    fn sub_point(&self, other: Self) -> Vector { &self.coords - &other.coords }
    fn mul_real(&self, factor: Real) -> Self { Point { coords: &self.coords * factor } }
    fn div_real(&self, divisor: Real) -> Self { Point { coords: &self.coords / divisor } }
}

impl Translation {
    fn identity(size: usize) -> Self { Translation { vector: origin(size) } }
    fn inverse(&self) -> Self { Translation { vector: -&self.vector } }
    fn transform_point(&self, point: Point) -> Point { point + &self.vector }
    fn inverse_transform_point(&self, point: Point) -> Point { point - &self.vector }
    fn to_homogeneous(&self) -> Matrix { homogeneous(&eye(self.vector.rows), &self.vector) }
}

impl Operators for Translation {
    fn eq(&self, other: _) -> _ { self.vector == other.vector }
    fn from_matrix(v: _, _: _) -> Self { Translation { vector: owned(v) } }
    fn from_point(point: _, _: _) -> Self { Translation { vector: owned(&point.coords) } }
    fn from_list(list: _, _: _) -> Self { Translation { vector: shaped(0, list.len(), 1, entries(list)) } }
    fn mul_point(&self, point: Point) -> Point { point + &self.vector }
    fn mul_translation(&self, other: Self) -> Self { Translation { vector: &self.vector + &other.vector } }
    fn div_translation(&self, other: Self) -> Self { Translation { vector: &self.vector - &other.vector } }
    #[also(mul_unit_complex)]
    fn mul_unit_quaternion(&self, rotation: _) -> Isometry { shifted(rotation, &self.vector) }
    fn mul_rotation(&self, rotation: _) -> IsometryMatrix { shifted(rotation, &self.vector) }
    fn mul_isometry(&self, other: _) -> Other { shifted(&other.rotation, &(&self.vector + &other.translation.vector)) }
}

impl UnitVector {
    fn new_normalize(v: Normable) -> Unit { unit(v.normalize()) }
    fn new_unchecked(v: Normable) -> Unit { unit(v.clone()) }
    fn try_new(v: Normable, least: Real) -> Option<Unit> {
        (v.norm_squared() > least * least).then(|| unit(v.normalize()))
    }
    fn new_and_get(v: Normable) -> _ { (unit(v.normalize()), v.norm()) }
    fn into_inner(&self) -> Vector { owned(&self.value) }
    fn as_ref(&self) -> Vector { &self.value }
}

impl Operators for UnitVector {
    fn eq(&self, other: _) -> _ { self.value == other.value }
    fn neg(&self) -> Self { UnitVector { value: -&self.value } }
}

impl Isometry3 {
    fn identity() -> Self { shifted(&UnitQuaternion::identity(), &origin(3)) }
    fn new(shift: Vector, turn: Vector) -> Self { shifted(&UnitQuaternion::new(turn), shift) }
    fn rotation(turn: Vector) -> Self { shifted(&UnitQuaternion::new(turn), &origin(3)) }
    fn translation(x: Real, y: Real, z: Real) -> Self { shifted(&UnitQuaternion::identity(), &vector3(x, y, z)) }
    fn lerp_slerp(&self, other: Self, t: Real) -> Self {
        shifted(&self.rotation.slerp(&other.rotation, t), &self.translation.vector.lerp(&other.translation.vector, t))
    }
}

impl Isometry2 {
    fn identity() -> Self { shifted(&UnitComplex::identity(), &origin(2)) }
    fn new(shift: Vector, angle: Real) -> Self { shifted(&UnitComplex::new(angle), shift) }
    fn rotation(angle: Real) -> Self { shifted(&UnitComplex::new(angle), &origin(2)) }
    fn translation(x: Real, y: Real) -> Self { shifted(&UnitComplex::identity(), &vector2(x, y)) }
}

impl IsometryMatrix3 {
    fn identity() -> Self { shifted(&Rotation3::identity(), &origin(3)) }
    fn new(shift: Vector, turn: Vector) -> Self { shifted(&Rotation3::new(turn), shift) }
}

impl IsometryMatrix2 {
    fn identity() -> Self { shifted(&Rotation2::identity(), &origin(2)) }
    fn new(shift: Vector, angle: Real) -> Self { shifted(&Rotation2::new(angle), shift) }
}

impl Isometry {
    fn from_parts(translation: Translation, rotation: AnyRotation) -> Self { shifted(rotation, &translation.vector) }
    fn inverse(&self) -> Self {
        let back = self.rotation.inverse();
        shifted(&back, &(&back * -&self.translation.vector))
    }
    fn inv_mul(&self, other: Self) -> Self {
        let back = self.rotation.inverse();
        shifted(&(&back * &other.rotation), &(&back * (&other.translation.vector - &self.translation.vector)))
    }
    fn transform_point(&self, point: Point) -> Point { &self.rotation * point + &self.translation.vector }
    fn transform_vector(&self, v: Vector) -> Vector { &self.rotation * v }
    fn inverse_transform_point(&self, point: Point) -> Point {
        self.rotation.inverse() * (point - &self.translation.vector)
    }
    fn inverse_transform_vector(&self, v: Vector) -> Vector { self.rotation.inverse() * v }
    #[also(to_matrix)]
    fn to_homogeneous(&self) -> Matrix { homogeneous(&self.rotation.to_homogeneous(), &self.translation.vector) }
}

impl Operators for Isometry {
    fn eq(&self, other: _) -> _ { (self.translation == other.translation) & (self.rotation == other.rotation) }
    fn mul_point(&self, point: Point) -> Point { self.transform_point(point) }
    #[also(mul_unit_vector)]
    fn mul_matrix(&self, v: _) -> Other { &self.rotation * v }
    fn mul_translation(&self, other: _) -> Self {
        shifted(&self.rotation, &(&self.translation.vector + &self.rotation * &other.vector))
    }
    #[also(mul_unit_complex, mul_rotation)]
    fn mul_unit_quaternion(&self, other: _) -> Self { shifted(&(&self.rotation * other), &self.translation.vector) }
    fn mul_isometry(&self, other: Self) -> Self { self * &other.translation * &other.rotation }
    #[also(div_unit_quaternion, div_unit_complex, div_rotation)]
    fn div_isometry(&self, other: _) -> Self { self * other.inverse() }
}
