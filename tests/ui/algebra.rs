// The macro knows nalgebra and ndarray only by names, so stand-ins serve, and spare this test their build.
use rolldiff::model;

#[derive(Clone, Copy)]
struct Grid<T>(T);
type Vector3<T> = Grid<T>;
type SVector<T> = Grid<T>;
type DVector<T> = Grid<T>;
type Array<T> = Grid<T>;
type Array1<T> = Grid<T>;
type ArrayViewMut2<T> = Grid<T>;
type DVectorView<T> = Grid<T>;
type State = Vector3<f64>;

impl Grid<f64> {
    fn from_homogeneous(x: f64) -> Self { Grid(x) }
    fn repeat(x: f64) -> Self { Grid(x) }
    fn from_elem<S>(_: S, x: f64) -> Self { Grid(x) }
    fn singular_values(&self) -> f64 { self.0 }
    fn norm(&self) -> f64 { self.0 }
    fn rows(&self, _: usize, _: usize) -> Self { *self }
    fn column_mut(&self, _: usize) -> Self { *self }
    fn fill(&self, _: f64) {}
    fn as_slice_mut(&self) {}
    fn swap_axes(&self, _: usize, _: usize) {}
    fn slice(&self, _: ()) -> Self { *self }
    fn from<S>(_: S) -> Self { Grid(0.0) }
}

macro_rules! s {
    ($($cut:tt)*) => { () };
}

impl std::ops::Add<f64> for Grid<f64> {
    type Output = Self;
    fn add(self, _: f64) -> Self { self }
}

impl<'a> std::iter::Sum<&'a Self> for Grid<f64> {
    fn sum<I>(_: I) -> Self { Grid(0.0) }
}

#[model(gradient)]
fn method(v: &Vector3<f64>) -> f64 {
    v.singular_values()
}

#[model(gradient)]
fn constructor(x: f64) -> f64 {
    Vector3::from_homogeneous(x).norm()
}

#[model(gradient)]
fn field(v: Vector3<f64>) -> f64 {
    v.0
}

#[model(gradient)]
fn inferred_size(x: f64) -> f64 {
    SVector::repeat(x).norm()
}

#[model(gradient)]
fn sum_of_any_size(list: &[DVector<f64>]) -> f64 {
    let sum: DVector<f64> = list.iter().sum();
    sum.norm()
}

#[model(gradient)]
fn three_dimensions(x: f64) -> f64 {
    Array::from_elem((2, 2, 2), x).norm()
}

#[model(jacobian)]
fn returned_view(v: &DVector<f64>) -> DVectorView<f64> {
    v.rows(1, 2)
}

#[model(jacobian)]
fn lent_view(x: f64, out: ArrayViewMut2<f64>) -> f64 {
    out.swap_axes(0, 1);
    x
}

#[model(jacobian)]
fn column_as_a_slice(x: f64, out: ArrayViewMut2<f64>) -> f64 {
    out.fill(x);
    out.column_mut(0).as_slice_mut();
    x
}

#[model(gradient)]
fn no_dimensions(v: &Array1<f64>) -> f64 {
    v.slice(s![0]).norm()
}

#[model(gradient)]
fn renamed_axis(v: &Array1<f64>) -> f64 {
    v.slice(s![.., Fresh]).norm()
}

#[model(gradient)]
fn array_of_arrays(x: f64) -> f64 {
    Array1::from(vec![[x, x]]).norm()
}

#[model(gradient)]
fn out_of_bounds(v: Vector3<f64>) -> f64 {
    v.rows(2, 2).norm()
}

#[model(wrt(y), gradient)]
fn alias(y: &State) -> f64 {
    y.norm()
}

#[model(wrt(time), gradient)]
fn vector_or_float(start: Vector3<f64>, factors: (f64, f64), time: f64) -> f64 {
    (start + factors.0 * factors.1 * time).norm()
}

#[model(gradient)]
fn not_the_librarys(x: f64) -> f64 {
    Vector3::repeat(x).norm()
}

fn main() {}
