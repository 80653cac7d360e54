//! Prints the report on a typed-out model, and writes its four exports to a folder.

use std::path::PathBuf;

/// Types out two equations for each tank of a cascade, as a program that generates models would.
macro_rules! cascade {
    ($($tank:literal)*) => {
        /// The rates of change of each tank's concentration and temperature. The first pair in `x`
        /// is the feed's.
        #[rolldiff::model(wrt(x), sparse_jacobian, explain, export(c, dot, latex, mathml))]
        fn cascade(x: &[f64; 202], tau: f64, beta: f64, dx: &mut [f64; 200]) {
            $(
                let rate: f64 = x[2 * $tank + 2] * (20.0 - 6000.0 / x[2 * $tank + 3]).exp();
                let cooling: f64 = if x[2 * $tank + 3] > 300.0 { 0.1 * (x[2 * $tank + 3] - 300.0).powi(2) } else { 0.0 };
                dx[2 * $tank] = (x[2 * $tank] - x[2 * $tank + 2]) / tau - rate;
                dx[2 * $tank + 1] = (x[2 * $tank + 1] - x[2 * $tank + 3]) / tau + beta * rate - cooling;
            )*
        }
    };
}

#[rustfmt::skip]
cascade!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40 41
    42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80
    81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 99
);

fn main() -> std::io::Result<()> {
    println!("{}", cascade::explain());

    let folder: PathBuf =
        std::env::args_os().nth(1).map_or_else(|| "target/inspect".into(), PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    let exports: [(&str, &str); 4] = [
        ("c", cascade::export_c()),
        ("dot", cascade::export_dot()),
        ("tex", cascade::export_latex()),
        ("mml", cascade::export_mathml()),
    ];
    for (extension, text) in exports {
        let path: PathBuf = folder.join("cascade").with_extension(extension);
        std::fs::write(&path, text)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
