use rolldiff::model;

#[model(gradient)]
fn widened(x: f32) -> f32 {
    let wide: f64 = x.into();
    wide.sin() as f32
}

fn main() {}
