//! ndarray's arrays, which are drawn in every kind of layout.

use crate::draw::Draw;
use ndarray::*;

/// The kind of an error as a float.
fn code(error: ShapeError) -> f64 {
    error.kind() as u8 as f64
}

differential! { [__unchecked] |draw| (x: &[f64] = &draw.list(), t: f64 = draw.float(), r: usize = draw.rows(), c: usize = draw.cols(), k: usize = draw.count()) {}
    filled: [Array2<f64>; 4] = [
        Array2::zeros((r, c)) + Array2::<f64>::ones((r, c)) * t,
        Array2::from_elem((r, c), t),
        Array2::from_shape_fn((r, c), |(i, j)| t * i as f64 + j as f64),
        Array2::eye(r) * t,
    ];
    huge: Array2<f64> = Array2::from_elem((k, c), t);
    from_lists: ([Array1<f64>; 4], Array2<f64>) = (
        [Array1::from_vec(x.to_vec()), Array1::from_iter(x.iter().map(|e| e * t)), Array1::linspace(t, 2.0, r), x.iter().copied().collect::<Array1<f64>>()],
        Array2::from_diag(&arr1(x)),
    );
    literals: (Array1<f64>, [Array2<f64>; 2]) = (array![t, 1.0], [array![[t, 1.0], [2.0, -t]], arr2(&[[t], [1.0]])]);
    from_shape_vec: Array2<f64> = Array2::from_shape_vec((k, c), x.to_vec()).unwrap_or_else(|error| array![[t * code(error)]]);
    from_shape: Array2<f64> = match ArrayView2::from_shape((k, c), x) {
        Ok(view) => view.to_owned(),
        Err(error) => array![[t * code(error)]],
    };
    mutable_views_of_a_slice: Vec<f64> = {
        let mut list = x.to_vec();
        ArrayViewMut2::from_shape((r, c), &mut list).unwrap().diag_mut().fill(t);
        ArrayViewMut1::from(&mut list[..]).mapv_inplace(|e| e * t);
        aview_mut1(&mut list).slice_mut(s![..;2]).fill(3.0);
        list
    };
}

differential! { [__unchecked] |draw| (a: &Array2<f64> = &draw.array2(), t: f64 = draw.float(), i: usize = draw.count(), j: usize = draw.count()) {}
    sizes: (f64, [usize; 8], bool) =
        (t, [a.len(), a.ndim(), a.len_of(Axis(i)), a.dim().0, Array2::<f64>::zeros(a.raw_dim()).len(), a.shape()[1], a.nrows(), a.ncols()], a.is_empty());
    indexing: f64 = a[[i, j]] - a[(j, i)];
    lines: [Array1<f64>; 3] = [a.row(i).to_owned(), a.column(j).to_owned(), a.diag().to_owned()];
    index_axis: Array1<f64> = a.index_axis(Axis(i), j).to_owned();
    equal_views: f64 = if a.row(i) == a.column(j) { t } else if a.t() != a.view() { 2.0 } else { 3.0 };
    iterators: [f64; 3] = [
        a.iter().fold(t, |sum, e| 0.5 * sum + e),
        a.indexed_iter().fold(t, |sum, ((i, j), e)| sum + e * (i + 2 * j) as f64),
        a.fold(t, |sum, e| 0.5 * sum + e),
    ];
    line_iterators: [f64; 4] = [
        a.rows().into_iter().fold(t, |sum, line| 0.5 * sum + line.sum()),
        a.columns().into_iter().fold(t, |sum, line| 0.5 * sum + line.sum()),
        a.outer_iter().fold(t, |sum, line| 0.5 * sum + line.sum()),
        a.axis_iter(Axis(i)).fold(t, |sum, line| 0.5 * sum + line.sum()),
    ];
    order_of_visits: [Array2<f64>; 3] = {
        let mut last = t;
        let own: Array2<f64> = a.clone();
        a.for_each(|e| last = 0.5 * last + e);
        [
            a.mapv(|e| std::mem::replace(&mut last, e)),
            a.map(|e| std::mem::replace(&mut last, *e)),
            own.mapv_into(|e| std::mem::replace(&mut last, e)),
        ]
    };
    views_that_write: Array2<f64> = {
        let mut w: Array2<f64> = a.clone();
        w.row_mut(i).mapv_into(|e| e * t);
        w.column_mut(j).mapv_into(|e| e + t);
        w.diag_mut().mapv_into(|e| -e);
        for line in w.rows_mut() {
            line.mapv_into(|e| e * e);
        }
        if let Ok(mut line) = w.row_mut(j).into_shape_with_order((1, a.ncols())) {
            line += 1.0;
        }
        w
    };
    as_slice: Option<Vec<f64>> = Some(a.as_slice()?.to_vec());
    as_slice_mut: Option<Array2<f64>> = { let mut own: Array2<f64> = a.to_owned(); own.as_slice_mut()?[i] = t; Some(own) };
    to_shape: Option<Array2<f64>> = Some(a.to_shape((i, a.len() / i.max(1))).ok()?.into_owned());
    into_shape_with_order: Array1<f64> = {
        let own: Array2<f64> = a.clone();
        own.into_shape_with_order(a.len() + i / 2).unwrap_or_else(|error| array![t * code(error)])
    };
    reshaped_copies: (Array1<f64>, [Array2<f64>; 2]) = {
        let view: ArrayView2<f64> = a.view();
        (a.flatten().to_owned(), [view.into_owned(), view.reversed_axes().to_owned()])
    };
    functions: [Array2<f64>; 7] = [a.abs(), a.exp(), a.sin(), a.cos(), a.recip(), a.pow2(), a.powi(-3)];
    functions_of_positives: [Array2<f64>; 3] = [a.sqrt(), a.ln(), a.powf(t)];
    with_floats: [Array2<f64>; 8] = [a + t, a - t, a * t, a / t, t + a, t - a, t / a, -a];
    sums: [f64; 3] = [a.sum(), a.product(), a.mean().unwrap_or(t)];
    spreads: [f64; 2] = [a.var(t), a.std(0.0)];
    along_an_axis: [Array1<f64>; 2] = [a.map_axis(Axis(i), |line| line.product()), a.sum_axis(Axis(i))];
    mean_axis: Option<Array1<f64>> = a.mean_axis(Axis(i));
}

differential! { [__unchecked] |draw| (a: &Array2<f64> = &draw.array2(), v: &Array1<f64> = &draw.array1(), i: isize = draw.signed(), j: isize = draw.signed(), k: isize = draw.signed(), n: usize = draw.count()) {}
    slice_of_a_vector: Array1<f64> = v.slice(s![i..j;k]).to_owned();
    slice_by_counts: Array1<f64> = v.slice(s![n..;n]).to_owned();
    slice_of_a_matrix: (Array2<f64>, Array1<f64>) = (a.slice(s![..;k, ..=j]).to_owned(), a.slice(s![i, ..]).to_owned());
    mutable_slices: (Array2<f64>, Array1<f64>) = {
        let mut b: Array2<f64> = a.clone();
        let mut w: Array1<f64> = v.clone();
        b.slice_mut(s![i.., ..;k]).mapv_into(|e| e * e);
        w.slice_mut(s![..j]).fill(0.5);
        (b, w)
    };
    new_axes: [Array2<f64>; 3] = [&v.slice(s![.., NewAxis]) - v, v.slice(s![NewAxis, ..]).to_owned(), a.slice(s![i, .., NewAxis]).to_owned()];
    insert_axis: Array2<f64> = { let own: Array1<f64> = v.clone(); own.insert_axis(Axis(n)) };
    into_shape: Option<Array2<f64>> = { let own: Array1<f64> = v.clone(); own.into_shape((n, v.len() / n.max(1))).ok() };
    reshaped_mutable_view: Array1<f64> = {
        let mut w: Array1<f64> = v.clone();
        if let Ok(mut folded) = w.view_mut().into_shape_with_order((n, v.len() / n.max(1))) {
            folded.column_mut(0).fill(0.5);
        }
        w.view_mut().insert_axis(Axis(1)).row_mut(n).fill(2.0);
        w
    };
    vector_in_order: (Vec<f64>, f64, bool) = (v.to_vec(), v.fold(1.0, |sum, e| 0.5 * sum + e), v.as_slice().is_some());
}

differential! { [__unchecked] |draw| (a: &Array2<f64> = &draw.array2(), b: &Array2<f64> = &draw.array2(), u: &Array1<f64> = &draw.array1(), v: &Array1<f64> = &draw.array1()) {}
    broadcasting: [Array2<f64>; 2] = [a + b, a.clone() / b];
    broadcasting_a_vector: ([Array2<f64>; 2], Array1<f64>) = ([a - v, v * a], u - v);
    vector_dot: f64 = u.dot(v);
    mixed_dot: [Array1<f64>; 2] = [a.dot(v), v.dot(&a.t())];
    matrix_dot: Array2<f64> = a.dot(&b.t());
    layouts_of_results: (f64, [bool; 6]) = (u.sum(), [
        a.t().to_owned().as_slice().is_some(),
        a.mapv(|e| e * e).as_slice().is_some(),
        (a + b).as_slice().is_some(),
        (a.clone() + b).as_slice().is_some(),
        a.dot(&b.t()).as_slice().is_some(),
        Zip::from(a).and(b).map_collect(|a, b| a * b).as_slice().is_some(),
    ]);
    zip: (Array2<f64>, f64) = {
        let mut last = 1.0;
        let first = Zip::from(a);
        let second = Zip::from(b);
        let third = Zip::from(a);
        first.and(b).for_each(|a, b| last = 0.5 * last + a * b);
        second.for_each(|b| last = 0.5 * last + b);
        (third.map_collect(|a| std::mem::replace(&mut last, *a)), last)
    };
}

// `a` is a mutable view.
differential! { [__unchecked] |draw| (m: &Array2<f64> = &draw.array2(), b: &Array2<f64> = &draw.array2(), t: f64 = draw.float(), i: usize = draw.count())
    { let mut w: Array2<f64> = m.clone(); let mut a: ArrayViewMut2<f64> = w.view_mut(); }
    assign: Array2<f64> = { a.assign(b); a.scaled_add(t, b); w };
    assigning_operators: Array2<f64> = { a += b; a *= t; a -= t; a /= b; w };
    fill: Array2<f64> = { a.fill(t); a.view_mut().diag_mut().fill(2.0); w };
    copies_leave_the_array_alone: [Array2<f64>; 2] = { let mut copy = a.into_owned(); copy.fill(t); [copy, w] };
    reversed_mutable_view: Array2<f64> = { a.reversed_axes().row_mut(i).fill(t); w };
    mutable_view_in_a_loop: Array2<f64> = { let mut last = t; for e in a { std::mem::swap(e, &mut last) } w };
    mutable_lines: Array2<f64> = {
        a.row_mut(i).fill(t);
        a.column_mut(i).fill(2.0);
        a.diag_mut().fill(3.0);
        a.index_axis_mut(Axis(i), 0).fill(4.0);
        w
    };
    mutable_iterators: Array2<f64> = {
        a.iter_mut().enumerate().for_each(|(k, e)| *e += k as f64);
        a.indexed_iter_mut().for_each(|((i, j), e)| *e *= t + (i + 2 * j) as f64);
        w
    };
    mutable_line_iterators: Array2<f64> = {
        a.rows_mut().into_iter().enumerate().for_each(|(k, mut line)| line += k as f64);
        a.columns_mut().into_iter().enumerate().for_each(|(k, mut line)| line *= t + k as f64);
        a.outer_iter_mut().enumerate().for_each(|(k, mut line)| line -= k as f64);
        a.axis_iter_mut(Axis(i)).enumerate().for_each(|(k, mut line)| line *= t + k as f64);
        w
    };
    order_of_changes: Array2<f64> = {
        let mut last = t;
        a.mapv_inplace(|e| std::mem::replace(&mut last, e));
        a.map_inplace(|e| std::mem::swap(&mut last, e));
        w
    };
    zip_mut_with: Array2<f64> = { let mut last = t; a.zip_mut_with(b, |e, other| { last += other; *e *= last }); w };
    mutable_zip: Array2<f64> = { let mut last = t; Zip::from(&mut a).and(b).for_each(|e, other| { last += other; *e *= last }); w };
}

differential! { [wrt(a, t), __unchecked] |draw| (a: &Array2<f64> = &draw.array2(), b: &Array2<f64> = &draw.passive(Draw::array2), t: f64 = draw.float(), i: usize = draw.count()) {}
    passive_layouts: (Array2<f64>, f64, [bool; 2]) =
        (a + b, b.fold(t, |sum, e| 0.5 * sum + e), [(b * t).as_slice().is_some(), (b.to_owned() + a).as_slice().is_some()]);
    views_of_passive_copies: [Array2<f64>; 2] = {
        let (mut first, mut second) = (b.clone(), b.clone());
        first.row_mut(i).mapv_into(|e| e * t);
        let mut line = second.column_mut(i);
        line *= t;
        [first, second]
    };
}
