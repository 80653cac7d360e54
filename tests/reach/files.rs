//! Modules in files, `#[path]`, `include!` and `cfg`.

use crate::plant::prelude::*;
use crate::plant::{self, tables::interpolated as table};

struct Sample {
    #[cfg(any())]
    absent: f64,
    level: f64,
    #[cfg(test)]
    rate: f64,
}

impl Sample {
    #[cfg(not(test))]
    fn power(&self) -> f64 {
        self.level
    }

    #[cfg(test)]
    fn power(&self) -> f64 {
        self.level * self.rate
    }
}

reached! { |x|
    fn a_path_attribute() -> f64 { plant::friction::loss(x[0] - x[1]) }
    fn a_conditional_path_through_a_glob() -> f64 { compressed(x[0] * x[1]) }
    fn an_included_file_with_a_private_static() -> f64 { x.iter().map(|&x| table(x)).product() }
    fn renamed_re_exports() -> f64 { Throttle::new(x[0]).flow(x[1]) * catalogue::head(x[2]) }
    fn conditional_fields_and_methods() -> f64 { Sample { level: x[0], rate: x[1] }.power() }
    fn conditions_in_the_body() -> f64 {
        let first = x[0];
        #[cfg(test)]
        let first = first * x[1];
        let listed: f64 = [x[2], #[cfg(any())] x[3], first].iter().product();
        match x.len() {
            #[cfg(any())]
            4 => 0.0,
            _ if cfg!(test) => listed,
            _ => first,
        }
    }
}
