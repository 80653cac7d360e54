// Eigenvalues of symmetric matrices, singular values, and their vectors. The values are nalgebra's.
//
// In the basis of the old vectors, the matrix is `diag(base) + e` for a perturbation `e`, and vector `j`
// is unit vector `j` plus column `j` of a perturbation `y`. Each round makes one more order of `y`
// right. Singular values are the roots of the eigenvalues of `aᵀa`. They are their own `gauge`, by which
// rounding is judged.

fn rounding_of(gauge: _) -> Real { 64.0 * epsilon() * gauge.amax() }

fn turned(e: _, y: _, reciprocals: _) -> _ {
    let moved = e + perturbed(&product(e, y));
    matrix(e.rows, e.cols, |i, j| mul_strong_zero(perturbation(moved[(i, j)] - y[(i, j)] * moved[(j, j)]), reciprocals[(i, j)]))
}

// The identity plus `y`. A vector has no derivative where its value coincides with another.
fn mixing(e: _, base: _, gauge: _) -> _ {
    let (n, rounding) = (e.rows, rounding_of(gauge));
    let reciprocal = |i, j| if (gauge[j] - gauge[i]).abs() <= rounding { 0.0 / 0.0 } else { 1.0 / (base[j] - base[i]) };
    let reciprocals = matrix(n, n, |i, j| if i == j { 0.0 } else { reciprocal(i, j) });
    eye(n) + refined(e, matrix(n, n, |_, _| 0.0), |y| turned(e, y, &reciprocals))
}

fn with_unit_columns(a: _) -> _ {
    let lengths = matrix(a.cols, 1, |j, _| total(0.0, a.rows, |i| a[(i, j)] * a[(i, j)]).sqrt());
    matrix(a.rows, a.cols, |i, j| a[(i, j)] / lengths[j])
}

// For each value, the first of those that are so near that dividing by their gap would lose too many digits.
fn leaders_of(gauge: _) -> _ {
    let (floor, share) = (epsilon().sqrt() * gauge.amax(), epsilon().cbrt());
    let mut leaders = matrix(gauge.rows, 1, |i, _| i as Real);
    for i in 0..gauge.rows {
        for j in 0..i {
            let is_near = (gauge[i] - gauge[j]).abs() <= floor + share * gauge[i].abs();
            leaders[i] = if is_near { leaders[j] } else { leaders[i] };
        }
    }
    leaders
}

// Perturbations that move the `members` apart, and together. A later stage finds from them what a
// symmetric function of these values gains from the entries of `e` between them.
fn coinciding(e: _, base: _, gauge: _, leaders: _, members: _) -> _ {
    let n = e.rows;
    let are_paired = |i, j| (members[i] > 0.0) & (leaders[i] == leaders[j]);
    let over_pairs = |term| total(0.0, n, |i| total(0.0, i, |j| if are_paired(i, j) { term(i, j) } else { 0.0 }));
    let squares = matrix(n, 1, |i, _| total(0.0, i, |j| indicator(are_paired(i, j))).powi(2));
    let mean = |i| total(0.0, n, |j| if are_paired(i, j) { squares[j] } else { 0.0 }) / total(0.0, n, |j| indicator(are_paired(i, j)));
    let weights = matrix(n, 1, |i, _| if members[i] > 0.0 { (squares[i] - mean(i)) * (1.0 + leaders[i]).sqrt() } else { 0.0 });
    let (count, length) = (members.sum(), (0.5 * weights.norm_squared()).sqrt());
    let scale = total(0.0, n, |i| members[i] * base[i].abs()) / count + epsilon().sqrt() * base.amax();
    let (apart, together) = coincidence(
        count > 0.0,
        over_pairs(|i, j| indicator((gauge[i] - gauge[j]).abs() <= rounding_of(gauge))) > 0.0,
        total(0.0, n, |i| members[i] * indicator(leaders[i] == i as Real)) < 2.0,
        over_pairs(|i, j| mul_strong_zero(e[(i, j)], e[(i, j)])),
        over_pairs(|i, j| e[(i, j)] + 0.7 * (e[(i, i)] - e[(j, j)]) * (1 + i) as Real),
        if scale > 0.0 { scale } else { 1.0 },
        over_pairs(|i, j| (base[i] - base[j]).abs()),
        epsilon(),
    );
    matrix(n, 1, |i, _| if members[i] > 0.0 { perturbation(apart * (weights[i] / length) + together) } else { 0.0 })
}

// The perturbations of the values.
fn shifts(e: _, base: _, gauge: _) -> _ {
    let (n, leaders) = (e.rows, leaders_of(gauge));
    let reciprocals = matrix(n, n, |i, j| if leaders[i] == leaders[j] { 0.0 } else { 1.0 / (base[j] - base[i]) });
    let mut all = matrix(n, 1, |j, _| e[(j, j)]);
    if (open_sweeps() > 0) | is_second_order() {
        let mut y = matrix(n, n, |i, j| mul_strong_zero(e[(i, j)], reciprocals[(i, j)]));
        for _ in 0..open_sweeps() {
            y = turned(e, &y, &reciprocals);
        }
        all = matrix(n, 1, |j, _| e[(j, j)] + perturbation(total(0.0, n, |i| e[(j, i)] * y[(i, j)])));
    }
    if is_constant(n) && n < 2 {
        return all;
    }
    let members = matrix(n, 1, |i, _| indicator(total(0.0, n, |j| indicator(leaders[j] == leaders[i])) > 1.0));
    if is_constant(n) && n < 4 {
        return all + coinciding(e, base, gauge, &leaders, &members);
    }
    let first = (0..n).fold(n as Real, |first, i| if members[i] > 0.0 { first.min(leaders[i]) } else { first });
    let early = matrix(n, 1, |i, _| members[i] * indicator(leaders[i] == first));
    all + coinciding(e, base, gauge, &leaders, &early) + coinciding(e, base, gauge, &leaders, &(&members - &early))
}

// Only the lower triangle is read.
fn mirrored(a: _) -> _ { typed(like(a, square(a), a.rows, |i, j| a[(i.max(j), i.min(j))]), a.dyn_rows, a.dyn_cols) }

fn eigen_of(a: _) -> _ {
    let (n, found) = (square(a), by_nalgebra(a, ".symmetric_eigen()"));
    let values = typed(taken(&found, ".eigenvalues", n, 1), a.dyn_rows, false);
    let vectors = typed(taken(&found, ".eigenvectors", n, n), a.dyn_rows, a.dyn_cols);
    let (mut eigenvalues, mut eigenvectors) = (owned(&values), owned(&vectors));
    if has_derivatives(a) {
        let e = perturbed(&product(&flipped(&vectors), &product(&perturbed(&mirrored(a)), &vectors)));
        eigenvalues = smoothed(&values, &shifts(&e, &values, &values));
        eigenvectors = smoothed(&vectors, &with_unit_columns(&product(&vectors, &mixing(&e, &values, &values))));
    }
    SymmetricEigen {
        eigenvalues: typed(eigenvalues, a.dyn_rows, false),
        eigenvectors: typed(eigenvectors, a.dyn_rows, a.dyn_cols),
    }
}

// `a`, or else its transpose.
fn upright(a: _, is_wide: _) -> _ {
    let (rows, cols) = if is_wide { (a.cols, a.rows) } else { (a.rows, a.cols) };
    matrix(rows, cols, |i, j| if is_wide { a[(j, i)] } else { a[(i, j)] })
}

fn either(is_first: _, first: _, second: _) -> _ {
    let (rows, cols) = if is_first { (first.rows, first.cols) } else { (second.rows, second.cols) };
    matrix(rows, cols, |i, j| if is_first { first[(i, j)] } else { second[(i, j)] })
}

// Of `a` set upright: its square basis, its image of that, and the perturbation of the Gram matrix there.
fn images(a: _, found: _) -> _ {
    let (is_wide, v) = (a.rows < a.cols, flipped(&found.2));
    let (long, basis) = (either(is_wide, &v, &found.0), either(is_wide, &found.0, &v));
    let step = product(&perturbed(&upright(a, is_wide)), &basis);
    let image = matrix(long.rows, long.cols, |i, j| long[(i, j)] * found.1[j] + perturbation(step[(i, j)]));
    let e = perturbed(&product(&flipped(&image), &image));
    (basis, image, e)
}

fn svd_of(a: _, whole: _, has_u: _, has_v: _) -> _ {
    let (k, is_dynamic, is_wide) = (thin_size(a), a.dyn_rows | a.dyn_cols, a.rows < a.cols);
    let found = (
        typed(taken(whole, ".u.as_ref().unwrap()", a.rows, k), a.dyn_rows, is_dynamic),
        typed(taken(whole, ".singular_values", k, 1), is_dynamic, false),
        typed(taken(whole, ".v_t.as_ref().unwrap()", k, a.cols), is_dynamic, a.dyn_cols),
    );
    let (mut u, mut values, mut v_t) = (owned(&found.0), owned(&found.1), owned(&found.2));
    if has_derivatives(a) {
        let ((basis, image, e), base) = (images(a, &found), found.1.component_mul(&found.1));
        values = smoothed(&found.1, &(&base + shifts(&e, &base, &found.1)).map(|square| square.sqrt()));
        let mixed = mixing(&e, &base, &found.1);
        let (short, long) = (with_unit_columns(&product(&basis, &mixed)), with_unit_columns(&product(&image, &mixed)));
        u = smoothed(&found.0, &either(is_wide, &short, &long));
        v_t = smoothed(&found.2, &flipped(&either(is_wide, &long, &short)));
    }
    Svd {
        singular_values: typed(values, is_dynamic, false),
        u: has_u.then(|| typed(u, a.dyn_rows, is_dynamic)),
        v_t: has_v.then(|| typed(v_t, is_dynamic, a.dyn_cols)),
        matrix: owned(a),
        found,
    }
}

fn reciprocal_above(value: Real, least: Real) -> Real { if value > least { 1.0 / value } else { 0.0 } }

fn weighted_product(a: _, weights: _, b: _) -> _ {
    product(&typed(matrix(a.rows, a.cols, |i, j| a[(i, j)] * weights[j]), a.dyn_rows, a.dyn_cols), b)
}

// It follows the space of the values that are kept, so those may coincide.
fn smooth_pseudo_inverse(a: _, found: _, least: Real) -> _ {
    let ((basis, image, e), values) = (images(a, found), &found.1);
    let (n, is_kept) = (e.rows, |i| values[i] > least);
    let gap = |i, j| values[j] * values[j] - values[i] * values[i];
    let reciprocals = matrix(n, n, |i, j| if is_kept(j) & !is_kept(i) { 1.0 / gap(i, j) } else { 0.0 });
    let kept = matrix(n, n, |i, j| indicator((i == j) & is_kept(i)));
    let round = |y| {
        let moved = perturbed(&product(&e, &(&kept + y)));
        zipped(&perturbed(&(&moved - product(y, &moved))), &reciprocals, |step, factor| mul_strong_zero(step, factor))
    };
    let space = &kept + refined(a, matrix(n, n, |_, _| 0.0), round);
    let columns = product(&image, &space);
    let start = matrix(n, n, |i, j| if i == j { reciprocal_above(values[i], least).powi(2) } else { 0.0 });
    let inverse = inverted(&product(&flipped(&columns), &columns), &start);
    upright(&product(&product(&product(&basis, &space), &inverse), &flipped(&columns)), a.rows < a.cols)
}

fn is_same_as(a: _, found: _) -> _ { equal(&fixed(a), found) }

fn pseudo_inverse_of(svd: _, least: Real) -> _ {
    require(least >= 0.0, "the threshold of a pseudo-inverse must not be negative");
    let (u, v_t) = (svd.u.as_ref().unwrap(), svd.v_t.as_ref().unwrap());
    let plain = weighted_product(&flipped(v_t), &svd.singular_values.map(|value| reciprocal_above(value, least)), &flipped(u));
    if has_derivatives(&svd.matrix) && is_as_found(svd) {
        smoothed(&plain, &smooth_pseudo_inverse(&svd.matrix, &svd.found, least))
    } else {
        plain
    }
}

// Its fields are public.
fn is_as_found(svd: _) -> _ {
    let (u, v_t) = (svd.u.as_ref().unwrap(), svd.v_t.as_ref().unwrap());
    is_same_as(u, &svd.found.0) & is_same_as(&svd.singular_values, &svd.found.1) & is_same_as(v_t, &svd.found.2)
}

impl Matrix {
    fn symmetric_eigen(&self) -> SymmetricEigen { eigen_of(self) }
    fn symmetric_eigenvalues(&self) -> Column { eigen_of(self).eigenvalues }
    fn svd(&self, has_u: bool, has_v: bool) -> Svd { svd_of(self, &by_nalgebra(self, ".svd(true, true)"), has_u, has_v) }
    fn svd_unordered(&self, has_u: bool, has_v: bool) -> Svd {
        svd_of(self, &by_nalgebra(self, ".svd_unordered(true, true)"), has_u, has_v)
    }
    fn singular_values(&self) -> _ { self.svd(false, false).singular_values }
    fn singular_values_unordered(&self) -> _ { self.svd_unordered(false, false).singular_values }
    fn rank(&self, least: Real) -> usize { fixed(self).svd(false, false).rank(least) }
    fn pseudo_inverse(&self, least: Real) -> Result<Transposed> { self.svd(true, true).pseudo_inverse(least) }
}

impl SymmetricEigen {
    fn new(a: Matrix) -> SymmetricEigen { eigen_of(a) }
    fn recompose(&self) -> _ { mirrored(&weighted_product(&self.eigenvectors, &self.eigenvalues, &flipped(&self.eigenvectors))) }
}

impl Svd {
    fn new(a: Matrix, has_u: bool, has_v: bool) -> Svd { a.svd(has_u, has_v) }
    fn rank(&self, least: Real) -> usize { self.singular_values.iter().filter(|value| **value > least).count() }
    fn recompose(&self) -> _ { Ok(weighted_product(self.u.as_ref().unwrap(), &self.singular_values, self.v_t.as_ref().unwrap())) }
    fn pseudo_inverse(&self, least: Real) -> _ { Ok(pseudo_inverse_of(self, least)) }
    fn solve(&self, b: Matrix, least: Real) -> _ { Ok(product(&pseudo_inverse_of(self, least), b)) }
}
