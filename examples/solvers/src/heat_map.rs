//! A square field as a PNG picture.

use crate::Outcome;

const NEGATIVE: [f64; 3] = [20.0, 70.0, 160.0];
const POSITIVE: [f64; 3] = [190.0, 40.0, 30.0];

/// Writes one pixel for each value, with the first row at the bottom. Zero is white.
pub fn write_heat_map(path: &str, field: &[f64], side: usize) -> Outcome {
    let largest: f64 =
        field.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let colour = |&value: &f64| {
        let full: [f64; 3] = if value < 0.0 { NEGATIVE } else { POSITIVE };
        full.map(|channel| (255.0 + (channel - 255.0) * value.abs() / largest).round() as u8)
    };
    let pixels: Vec<u8> = field.chunks(side).rev().flatten().flat_map(colour).collect();

    let mut encoder =
        png::Encoder::new(std::fs::File::create(path)?, side.try_into()?, side.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    println!("\nwrote {path}");
    Ok(())
}
