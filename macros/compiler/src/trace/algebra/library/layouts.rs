// What ndarray decides by strides: whether an array is a slice, the order of visits, and the
// strides of a result.
//
// An order is whether it goes column by column, whether it goes up the rows, and whether it goes
// back along them.

fn has_steps(a: _, down: _, across: _) -> _ { ((across == 1) | (a.cols == 1)) & ((down == a.cols) | (a.rows == 1)) }

fn is_row_major(a: _) -> _ { has_steps(a, a.down, a.across) | a.is_empty() }
fn is_column_major(a: _) -> _ { is_row_major(&flipped(a)) }

// Whether the entries leave no gaps, in whichever order they lie.
fn is_contiguous(a: _) -> _ {
    let (down, across) = spacing(a);
    has_steps(a, down, across) || has_steps(&flipped(a), across, down)
}

// That of `fold` and of changes in place: the nearest entries first, and by address if there are no
// gaps.
fn memory_order(a: _) -> _ {
    let ((down, across), has_no_gaps) = (spacing(a), is_contiguous(a));
    let by_columns = rank(a) == 2 && !has_steps(a, down, across) && down < across;
    (by_columns, has_no_gaps && !has_steps(a, a.down, a.across) && a.down < 0, has_no_gaps & (a.across < 0))
}

fn memory_order_if(a: _, condition: _) -> _ {
    let (by_columns, up, back) = memory_order(a);
    (by_columns & condition, up & condition, back & condition)
}

fn is_by_rows(order: _) -> _ { !(order.0 | order.1 | order.2) }

// The entry that comes `k`th.
fn visited(a: _, order: _, k: usize) -> _ {
    let (i, j) = match (rank(a), order.0) {
        (1, _) => (0, k),
        (_, true) => (k % a.rows, k / a.rows),
        _ => (k / a.cols, k % a.cols),
    };
    (if order.1 { a.rows - 1 - i } else { i }, if order.2 { a.cols - 1 - j } else { j })
}

// `visit` calls the user's `f`.
fn walk(a: _, order: _, f: _, visit: _) {
    let as_stored = || (0..a.len()).for_each(|k| visit(visited(a, order, k)));
    in_visiting_order(f, is_by_rows(order), || each(a, a.rows, a.cols, |i, j| visit((i, j))), as_stored)
}

fn collected(a: _, order: _, f: _, entry: _) -> _ {
    let as_stored = || {
        let mut result = like(a, a.rows, a.cols, |_, _| 0.0);
        for k in 0..a.len() {
            let at = visited(a, order, k);
            result[at] = entry(at);
        }
        result
    };
    in_visiting_order(f, is_by_rows(order), || like(a, a.rows, a.cols, |i, j| entry((i, j))), as_stored)
}

fn strided_if(result: _, condition: _, down: _, across: _) -> _ {
    let strides = if condition { (down, across) } else { (result.down, result.across) };
    strided(result, strides.0, strides.1)
}

fn by_columns_if(result: _, condition: _) -> _ {
    let rows = result.rows;
    strided_if(result, condition, 1, rows)
}

// `map` and `to_owned` keep the strides of an array without gaps.
fn laid_out_like(result: _, a: _) -> _ { strided_if(result, is_contiguous(a), a.down, a.across) }

// `result` in the memory of `a`, if that has its shape. A view is copied first.
fn in_place_of(result: _, a: _) -> _ {
    let fits = (rank(result) == rank(a)) & (result.rows == a.rows) & (result.cols == a.cols);
    let is_copied = (is_view(a) | stands_for_view(a)) && !is_contiguous(a);
    let (down, across) = if is_copied { (a.cols, 1) } else { (a.down, a.across) };
    strided_if(result, fits, down, across)
}

// What a `Zip` notes of an array: whether it is row-major, whether it is column-major, and which
// way it leans.
fn zip_layout(a: _) -> _ {
    let (by_rows, by_columns) = (is_row_major(a), is_column_major(a));
    let leaning = if by_rows & by_columns {
        0
    } else if by_rows | by_columns {
        if by_rows { 2 } else { -2 }
    } else if (a.rows > 1) & (a.down == 1) {
        -1
    } else if (a.cols > 1) & (a.across == 1) {
        1
    } else {
        0
    };
    (by_rows, by_columns, leaning as i32)
}

fn joint_layout(first: _, second: _) -> _ { (first.0 & second.0, first.1 & second.1, first.2 + second.2) }
fn prefers_columns(layout: _) -> _ { !layout.0 & (layout.1 | (layout.2 < 0)) }

// `to_shape` gives a view where one step leads through all entries, or where the shape stays.
fn viewed_as(result: _, a: _) -> _ {
    let step = if rank(a) == 2 && a.cols == 1 { a.down } else { a.across };
    let is_linear = (a.rows == 1) | (a.cols == 1) | (a.down == times(a.cols, step));
    let (stays, down) = ((result.rows == a.rows) & (result.cols == a.cols), times(result.cols, step));
    let is_plain = has_steps(a, a.down, a.across);
    let linear = strided_if(result, !is_plain & is_linear, down, step);
    standing_for_view(strided_if(linear, !is_plain & stays, a.down, a.across))
}
