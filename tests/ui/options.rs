use rolldiff::model;

#[model(gradiant)]
fn misspelt(speed: f64) -> f64 {
    speed
}

#[model(wrt(sped), gradient)]
fn unknown_input(speed: f64) -> f64 {
    speed
}

#[model(gradient, gradient)]
fn twice(speed: f64) -> f64 {
    speed
}

#[model(wrt(speed, speed), gradient)]
fn input_twice(speed: f64) -> f64 {
    speed
}

#[model(wrt = speed)]
fn no_list(speed: f64) -> f64 {
    speed
}

#[model(math = exact)]
fn unknown_math(speed: f64) -> f64 {
    speed
}

#[model(outputs(speed), gradient)]
fn immutable_output(speed: f64) -> f64 {
    speed
}

fn main() {}
