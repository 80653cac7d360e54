//! The factorisations that nalgebra finds by iterating, or by reflections. It may never finish on
//! entries that are not finite, and its results there are of no use. The solves do not keep its signs of zero.

use nalgebra::*;

differential! { [__unchecked] |draw| (m: &DMatrix<f64> = &draw.matrix(), b: &DMatrix<f64> = &draw.matrix())
    { assert!((m.sum() + b.sum()).is_finite() && m.amin() > 0.01 && m.nrows() == b.nrows()); let a: DMatrix<f64> = m.clone(); }
    qr: (DMatrix<f64>, DMatrix<f64>) = QR::unpack(a.qr());
    qr_parts: [DMatrix<f64>; 3] = { let qr = QR::new(a); [QR::q(&qr), QR::r(&qr), QR::unpack_r(qr)] };
    qr_solves: Option<[DMatrix<f64>; 2]> = {
        assert!(m.determinant().abs() > 0.01);
        let qr = a.qr();
        QR::is_invertible(&qr).then_some([QR::solve(&qr, b)?.add_scalar(1.0), QR::try_inverse(&qr)?])
    };
    exponential: DMatrix<f64> = { assert!(m.is_square()); m.exp() };
    eigenvalues: DVector<f64> = m.symmetric_eigenvalues();
    eigenvectors: DMatrix<f64> = a.symmetric_eigen().eigenvectors;
    recomposed_eigen: DMatrix<f64> = SymmetricEigen::recompose(&SymmetricEigen::new(a));
    singular_values: [DVector<f64>; 2] = [m.singular_values(), m.singular_values_unordered()];
    singular_vectors: [DMatrix<f64>; 2] = { let svd = a.svd(true, true); [svd.u.unwrap(), svd.v_t.unwrap()] };
    recomposed_svd: DMatrix<f64> = SVD::recompose(a.svd_unordered(true, true)).unwrap();
    ranks: (f64, [usize; 2]) = (m[0], [m.rank(0.3), SVD::rank(&SVD::new(a, false, false), 0.3)]);
    pseudo_inverse: DMatrix<f64> = a.pseudo_inverse(0.3).unwrap();
    least_squares: [DMatrix<f64>; 2] = { let svd = a.svd(true, true); [SVD::solve(&svd, b, 1e-6).unwrap().add_scalar(1.0), SVD::pseudo_inverse(svd, 1e-6).unwrap()] };
}
