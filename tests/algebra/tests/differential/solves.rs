//! Determinants, inverses and factorisations.

use nalgebra::*;

differential! { [__unchecked] |draw| (m: &DMatrix<f64> = &draw.matrix(), b: &DMatrix<f64> = &draw.matrix()) {}
    determinant: f64 = m.determinant();
    try_inverse: Option<DMatrix<f64>> = { let own: DMatrix<f64> = m.clone(); own.try_inverse() };
    lu_solve: Option<DMatrix<f64>> = { assert!(m.nrows() > 0); LU::solve(&m.clone().lu(), b) };
    lu_inverse: Option<DMatrix<f64>> = LU::try_inverse(&LU::new(m.clone()));
    lu_determinant: (f64, bool) = { let own: DMatrix<f64> = m.clone(); let lu = own.lu(); (LU::determinant(&lu), LU::is_invertible(&lu)) };
}

// nalgebra does not check these sizes, and may read out of bounds.
differential! { [__unchecked] |draw| (m: &DMatrix<f64> = &draw.matrix(), b: &DMatrix<f64> = &draw.matrix())
    { assert!(m.nrows() <= m.ncols() && m.nrows() == b.nrows()); }
    lower: Option<DMatrix<f64>> = m.solve_lower_triangular(b);
    upper: Option<DMatrix<f64>> = m.solve_upper_triangular(b);
    transposed_lower: Option<DMatrix<f64>> = m.tr_solve_lower_triangular(b);
    transposed_upper: Option<DMatrix<f64>> = m.tr_solve_upper_triangular(b);
    lower_in_place: Option<DMatrix<f64>> = { let mut x = b.clone(); m.solve_lower_triangular_mut(&mut x).then_some(x) };
    upper_in_place: Option<DMatrix<f64>> = { let mut x = b.clone(); m.solve_upper_triangular_mut(&mut x).then_some(x) };
    transposed_lower_in_place: Option<DMatrix<f64>> = { let mut x = b.clone(); m.tr_solve_lower_triangular_mut(&mut x).then_some(x) };
    transposed_upper_in_place: Option<DMatrix<f64>> = { let mut x = b.clone(); m.tr_solve_upper_triangular_mut(&mut x).then_some(x) };
}

differential! { [__unchecked] |draw| (m: &DMatrix<f64> = &draw.matrix(), b: &DMatrix<f64> = &draw.matrix())
    { assert!(m.nrows() == b.nrows()); let a: DMatrix<f64> = m + DMatrix::from_diagonal_element(m.nrows(), m.ncols(), 3.0); }
    cholesky_solve: Option<DMatrix<f64>> = Some(Cholesky::solve(&a.cholesky()?, b));
    cholesky_solve_mut: Option<DMatrix<f64>> = { let mut x = b.clone(); Cholesky::solve_mut(&Cholesky::new(a)?, &mut x); Some(x) };
    cholesky_dirty: Option<[DMatrix<f64>; 2]> = { let l = a.cholesky()?; Some([Cholesky::l_dirty(&l).clone(), Cholesky::unpack_dirty(l)]) };
    cholesky_inverse: Option<DMatrix<f64>> = Some(Cholesky::inverse(&a.cholesky()?));
    cholesky_factor: Option<([f64; 2], [DMatrix<f64>; 2])> = {
        let l = a.cholesky()?;
        Some(([Cholesky::determinant(&l), Cholesky::ln_determinant(&l)], [Cholesky::l(&l), Cholesky::unpack(l)]))
    };
}

differential! { [] |draw| (m: Matrix4<f64> = draw.fixed()) { let a: Matrix3<f64> = m.fixed_resize::<3, 3>(0.0); }
    fixed_determinants: [f64; 3] = [m.fixed_view::<2, 2>(0, 0).determinant(), a.determinant(), m.determinant()];
    inverse_of_3_by_3: Option<Matrix3<f64>> = a.try_inverse();
    inverse_of_4_by_4: Option<Matrix4<f64>> = m.try_inverse();
    fixed_lu: Option<Vector3<f64>> = a.lu().solve(&m.column(3).xyz());
}

differential! { [] |draw| (v: &DVector<f64> = &draw.vector()) {}
    positions: (f64, [usize; 4]) = (v[0], [v.imax(), v.imin(), v.iamax(), v.iamin()]);
    winners: [(usize, f64); 2] = [v.argmax(), v.argmin()];
    mapped_diagonal: DVector<f64> = { let m: DMatrix<f64> = v * v.transpose(); m.map_diagonal(|entry| entry.sin()) };
}
