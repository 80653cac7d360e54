static KNOTS: [(f64, f64); 4] = [(0.0, 1.0), (0.5, 1.5), (1.0, 3.0), (3.0, 2.0)];

pub fn interpolated(at: f64) -> f64 {
    let i = KNOTS.iter().rposition(|knot| knot.0 <= at).unwrap_or(0).min(KNOTS.len() - 2);
    let ((x0, y0), (x1, y1)) = (KNOTS[i], KNOTS[i + 1]);
    y0 + (y1 - y0) * (at - x0) / (x1 - x0)
}
