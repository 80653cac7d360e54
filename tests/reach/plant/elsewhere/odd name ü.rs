pub fn loss(speed: f64) -> f64 {
    0.02 * speed * speed.abs()
}
