//! Names that do not mean what they seem to.

mod shapes {
    pub fn area(a: f64, b: f64) -> f64 {
        a * b
    }

    pub fn side(a: f64) -> f64 {
        const SCALE: f64 = 3.0;
        SCALE * a.sqrt()
    }

    pub enum Sign {
        Plus,
        Minus,
    }
}

use shapes::{Sign::*, *};

const SCALE: f64 = 100.0;

fn area(a: f64, b: f64) -> f64 {
    a + b * b
}

fn signed(sign: Sign, x: f64) -> f64 {
    match sign {
        Plus => x,
        Minus => -x * x,
    }
}

mod lookalikes {
    mod f64 {
        pub fn abs(x: f64) -> f64 {
            2.0 * x
        }
    }

    #[allow(non_snake_case)]
    fn Some(x: f64) -> Option<f64> {
        Option::Some(3.0 * x)
    }

    macro_rules! vec {
        ($($item:expr),*) => { [$(f64::abs($item)),*] };
    }

    trait Saturating {
        fn add(self, other: f64) -> f64;
        fn sin(self) -> f64;
    }

    impl Saturating for f64 {
        fn add(self, other: f64) -> f64 {
            (self + other).tanh()
        }

        fn sin(self) -> f64 {
            self
        }
    }

    reached! { |x|
        fn a_module_named_like_a_float() -> f64 { f64::abs(x[0]) * x[1] }
        fn a_function_named_like_a_variant() -> f64 { Some(x[0]).unwrap() * x[1] }
        fn a_macro_named_like_std_s() -> f64 { vec![x[0], x[1]].iter().product() }
        fn a_trait_method_named_like_an_operator() -> f64 { x[0].add(x[1]) }
        fn an_inherent_method_comes_first() -> f64 { x[0].sin() * Saturating::sin(x[1]) }
    }
}

mod literals {
    const BIG: u64 = u64::MAX - 2;
    type Count = u8;

    fn wrapped(count: Count) -> Count {
        count.wrapping_add(200)
    }

    fn half(x: f32) -> f32 {
        x / 3.0
    }

    reached! { |x|
        fn an_unsigned_const_beside_a_literal() -> f64 { if BIG > 5 { x[0] * x[1] } else { x[2] } }
        fn a_literal_takes_the_type_of_a_parameter() -> f64 { f64::from(wrapped(100)) * x[0] }
        fn a_float_literal_takes_it_too() -> f64 {
            let step = 0.1;
            f64::from(half(step)) * x[0]
        }
    }
}

reached! { |x|
    fn an_item_hides_a_glob() -> f64 { area(x[0], x[1]) * shapes::area(x[2], x[3]) }
    fn each_function_has_its_own_consts() -> f64 { SCALE * side(x[0]) }
    fn variants_through_a_glob() -> f64 { signed(Plus, x[0]) * signed(Minus, x[1]) }
    fn a_local_hides_a_function() -> f64 {
        let before = side(x[1]);
        let side = |a: f64| a.exp();
        side(x[0]) * before
    }
    fn an_import_in_a_block() -> f64 {
        let inner = {
            use shapes::area;
            area(x[0], x[1])
        };
        area(inner, x[2])
    }
}

mod a_module_from_a_glob {
    mod inner {
        pub mod gain {
            pub struct Gain(pub f64);

            pub fn gain(value: f64) -> Gain {
                Gain(value * value)
            }
        }
    }

    use gain::{Gain, gain};
    use inner::*;

    reached! { |x|
        fn is_not_hidden_by_its_own_function() -> f64 { gain(x[0]).0 * Gain(x[1]).0 }
    }
}
