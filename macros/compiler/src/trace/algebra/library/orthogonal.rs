// The QR factorisation and the matrix exponential. The values are nalgebra's.

fn fixed(a: _) -> _ { typed(mapped(a, |entry| without_derivatives(entry)), a.dyn_rows, a.dyn_cols) }
fn thin_size(a: _) -> usize { if a.cols < a.rows { a.cols } else { a.rows } }

fn qr_of(a: _) -> _ {
    let (k, found) = (thin_size(a), by_nalgebra(a, ".qr().unpack()"));
    let is_dynamic = a.dyn_rows | a.dyn_cols;
    Qr {
        matrix: owned(a),
        orthogonal: typed(taken(&found, ".0", a.rows, k), a.dyn_rows, is_dynamic),
        triangle: typed(taken(&found, ".1", k, a.cols), is_dynamic, a.dyn_cols),
    }
}

// `x / u`, for an upper triangle.
fn over_triangle(x: _, u: _) -> _ {
    let mut transposed = owned(&flipped(x));
    substitute_down(&flipped(u), &mut transposed, false, false);
    owned(&flipped(&transposed))
}

// The matrix over its old triangle has nearly orthonormal columns, and their Cholesky factor mends them.
fn moved_orthogonal(qr: _) -> _ {
    if !has_derivatives(&qr.matrix) {
        return owned(&qr.orthogonal);
    }
    let (m, k) = (qr.orthogonal.rows, qr.orthogonal.cols);
    let step = over_triangle(&perturbed(&inside(&qr.matrix, 0, 0, m, k)), &inside(&qr.triangle, 0, 0, k, k));
    let nearly = &qr.orthogonal + perturbed(&step);
    let factor = lower_factor(&product(&flipped(&nearly), &nearly), |entry| entry).0;
    smoothed(&qr.orthogonal, &over_triangle(&nearly, &flipped(&factor)))
}

// Taylor's series of a fraction of `a`, squared often enough.
fn smooth_exponential(a: _) -> _ {
    let size = sum_of(0.0, a, |entry| without_derivatives(entry).abs());
    let halvings = (4.0 * size).log2().ceil().clamp(0.0, 1100.0);
    let small = a * (-halvings).exp2();
    let mut power = identity_like(a);
    for later in 0..14 {
        power = identity_like(a) + product(&small, &power) * (1.0 / (14 - later) as Real);
    }
    for _ in 0..halvings as usize {
        power = product(&power, &power);
    }
    power
}

impl Matrix {
    fn qr(&self) -> Qr { qr_of(self) }
    fn exp(&self) -> Self {
        let value = typed(taken(&by_nalgebra(self, ".exp()"), "", square(self), self.cols), self.dyn_rows, self.dyn_cols);
        smoothed(&value, &smooth_exponential(self))
    }
}

impl Qr {
    fn new(a: Matrix) -> Qr { qr_of(a) }
    fn q(&self) -> _ { moved_orthogonal(self) }
    #[also(unpack_r)]
    fn r(&self) -> _ {
        if !has_derivatives(&self.matrix) {
            return owned(&self.triangle);
        }
        smoothed(&self.triangle, &product(&flipped(&self.q()), &self.matrix).upper_triangle())
    }
    fn unpack(&self) -> _ { (self.q(), self.r()) }
    fn is_invertible(&self) -> bool { has_regular_diagonal(&self.triangle) }
    fn solve(&self, b: Matrix) -> _ {
        let solve = |b| {
            let mut x = product(&flipped(&self.orthogonal), &b);
            substitute_up(&self.triangle, &mut x, false);
            x
        };
        square(&self.orthogonal);
        can_solve(&self.triangle, b).then(|| solved(&self.matrix, b, solve))
    }
    fn try_inverse(&self) -> _ { self.solve(&identity_like(&self.matrix)) }
}
