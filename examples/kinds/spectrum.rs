//! The misfit of four Gaussian peaks to a measured spectrum, in `f32`.

use crate::scattered;
use crate::timing::{batch, print_row};
use rolldiff::model;

with_plain_twin! {
    #[model(wrt(peaks), gradient)]
    pub fn misfit(peaks: &[[f32; 3]; 4], wavelengths: &[f32], measured: &[f32]) -> f32 {
        let mut total: f32 = 0.0;
        for (wavelength, intensity) in wavelengths.iter().zip(measured) {
            let mut predicted: f32 = 0.0;
            for &[height, centre, width] in peaks {
                predicted += height * (-0.5 * ((wavelength - centre) / width).powi(2)).exp();
            }
            total += (predicted - intensity).powi(2);
        }
        total
    }
}

const CHANNELS: usize = 2048;

pub fn report() {
    let peaks: &[[f32; 3]; 4] =
        &[[1.0, 1.5, 0.8], [0.6, 3.0, 0.9], [1.4, 4.5, 0.7], [0.8, 6.5, 1.1]];
    let wavelengths: &[f32] =
        &(0..CHANNELS).map(|i| 8.0 * i as f32 / CHANNELS as f32).collect::<Vec<f32>>();
    let measured: &[f32] =
        &scattered(11, CHANNELS, 0.0, 1.0).iter().map(|&y| y as f32).collect::<Vec<f32>>();

    let mut gradient: [f32; 12] = [0.0; 12];
    misfit::gradient_into(peaks, wavelengths, measured, &mut gradient);
    let value_at =
        |x: &[f32]| vec![plain::misfit(x.as_chunks().0.try_into().unwrap(), wavelengths, measured)];
    if let Err(mismatch) = rolldiff::check_jacobian(value_at, peaks.as_flattened(), &gradient) {
        panic!("{mismatch}");
    }

    print_row(
        &format!("spectrum fit in `f32`, {CHANNELS} channels"),
        batch(|| plain::misfit(peaks, wavelengths, measured)),
        batch(|| misfit(peaks, wavelengths, measured)),
        vec![(
            "gradient",
            batch(|| misfit::gradient_into(peaks, wavelengths, measured, &mut gradient)),
        )],
    );
}
