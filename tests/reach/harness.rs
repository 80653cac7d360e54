//! Compares the derivatives of a body with finite differences of the same body, unannotated.

/// Each body becomes a test of a model of a slice and one of an array.
macro_rules! reached {
    (|$x:ident| $(fn $name:ident() -> f64 $body:block)*) => {$(
        #[test]
        fn $name() {
            fn plain($x: &[f64]) -> f64 $body

            #[rolldiff::model(gradient, sparse_hessian)]
            fn sliced($x: &[f64]) -> f64 $body

            #[rolldiff::model(gradient)]
            fn fixed($x: &[f64; 4]) -> f64 $body

            for point in [[0.7, 1.3, 0.4, 2.1], [1.9, 0.2, 1.1, 0.6]] {
                let (mut gradient, hessian) = ([0.0; 4], sliced::sparse_hessian(&point).to_dense());
                let value = sliced::gradient_into(&point, &mut gradient);
                assert!((value - plain(&point)).abs() < 1e-12 * (1.0 + value.abs()), "{value}");
                assert_eq!((sliced(&point), fixed(&point)), (plain(&point), plain(&point)));
                for gradient in [gradient, fixed::gradient(&point)] {
                    rolldiff::check_jacobian(|x| std::vec![plain(x)], &point, &gradient).unwrap();
                }
                rolldiff::check_jacobian(sliced::gradient, &point, hessian.as_slice()).unwrap();
            }
        }
    )*};
}
