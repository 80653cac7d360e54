//! Curves over time as an SVG picture.

use crate::Outcome;
use std::fmt::Write;

const LEFT: f64 = 60.0;
const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 110.0;
/// The room above each panel and below the last.
const GAP: f64 = 40.0;

/// Writes one panel for each named curve. Its values are evenly spaced from time 0 to `duration`,
/// in seconds.
pub fn write_plot(path: &str, duration: f64, curves: &[(&str, Vec<f64>)]) -> Outcome {
    let bottom: f64 = curves.len() as f64 * (GAP + HEIGHT);
    let mut svg = String::new();
    write!(
        svg,
        "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' ",
        LEFT + WIDTH + GAP,
        bottom + GAP
    )?;
    writeln!(
        svg,
        "font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>"
    )?;
    for (panel, (name, values)) in curves.iter().enumerate() {
        draw_panel(&mut svg, GAP + panel as f64 * (GAP + HEIGHT), name, values)?;
    }
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let (x, y, time) = (LEFT + share * WIDTH, bottom + 22.0, share * duration);
        writeln!(svg, "<text x='{x}' y='{y}' text-anchor='middle'>{time} s</text>")?;
    }
    std::fs::write(path, svg + "</svg>\n")?;
    println!("\nwrote {path}");
    Ok(())
}

fn draw_panel(svg: &mut String, top: f64, name: &str, values: &[f64]) -> std::fmt::Result {
    let (low, high) =
        values.iter().fold((0.0, f64::MIN_POSITIVE), |(low, high), v| (v.min(low), v.max(high)));
    let y = |value: f64| top + HEIGHT * (high - value) / (high - low);
    writeln!(svg, "<text x='{LEFT}' y='{}' font-weight='bold'>{name}</text>", top - 10.0)?;
    writeln!(svg, "<path d='M{LEFT} {top}v{HEIGHT}M{LEFT} {:.1}h{WIDTH}' stroke='#aaa'/>", y(0.0))?;
    for value in [low, high] {
        writeln!(
            svg,
            "<text x='{}' y='{:.1}' text-anchor='end'>{value:.2}</text>",
            LEFT - 8.0,
            y(value) + 4.0
        )?;
    }
    write!(svg, "<polyline fill='none' stroke='#1446a0' stroke-width='2' points='")?;
    for (k, &value) in values.iter().enumerate() {
        write!(svg, "{:.1},{:.1} ", LEFT + WIDTH * k as f64 / (values.len() - 1) as f64, y(value))?;
    }
    writeln!(svg, "'/>")
}
