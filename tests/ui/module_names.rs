mod payment {
    #[rolldiff::model(gradient)]
    pub fn payment(rate: f64) -> f64 {
        rate * rate
    }
}

pub use payment::payment;

mod interest {
    #[rolldiff::model(gradient, name = slopes)]
    pub fn interest(rate: f64) -> f64 {
        rate * rate
    }
}

pub use interest::{interest, slopes};

fn main() {}
