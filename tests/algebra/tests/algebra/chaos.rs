//! The check in debug builds raises no alarm where the order of a sum decides every digit.

use nalgebra::DVector;
use rolldiff::model;

macro_rules! chaotic {
    ($($name:ident: |$sum:ident| $next:expr;)*) => {$(
        #[test]
        fn $name() {
            #[model(wrt(start), jvp)]
            fn orbit(start: f64, y: &mut [f64]) {
                let mut angle = start;
                for y in y.iter_mut() {
                    let terms = DVector::<f64>::from_fn(12, |i, _| angle + 0.1 * i as f64);
                    let $sum = terms.dot(&terms);
                    angle = $next;
                    *y = angle;
                }
            }
            let differs = |start: &f64| {
                let (mut written, mut derived) = ([0.0; 100], [0.0; 100]);
                orbit(*start, &mut written);
                orbit::jvp(*start, &mut derived, &[1.0]);
                (written[99] - derived[99]).abs() > 0.01
            };
            assert!((0..50).map(|i| 0.1 * f64::from(i)).filter(differs).count() > 10, "the orbits do not part");
        }
    )*};
}

chaotic! {
    through_a_cosine: |sum| 4.0 * sum.cos();
    through_a_tangent: |sum| sum.tan().atan();
    through_a_remainder: |sum| sum % 1.3;
}
