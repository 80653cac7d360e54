//! Models as C, DOT, LaTeX and MathML. `harness` also runs the C of every other test model that
//! exports.

use crate::harness::c_compiler::{Call, run};
use crate::harness::{Flat, assert_close, random};
use rolldiff::model;

#[model(wrt(x), sparse_jacobian, weighted_hvp, export(c, dot, latex, mathml))]
fn chain(x: &[f64; 40], alpha: f64, rest_length: &[f64; 2], force: &mut [f64; 40]) -> f64 {
    for i in 0..39 {
        let stretch = (x[i + 1] - x[i] - rest_length[0]) / rest_length[1];
        let σ = if stretch < 0.0 { 0.0 } else { alpha * stretch.powi(3) };
        force[i] = σ.sin() + x[i].sqrt();
    }
    x[0] * x[0]
}

#[test]
fn c_takes_passive_floats_and_leaves_unwritten_outputs() {
    let (x, w, v): ([f64; 40], _, _) =
        (random(40, 1).try_into().unwrap(), random(41, 2), random(40, 3));
    let (mut force, p) = ([7.0; 40], [1.5, 0.1, 2.0]);
    let y = (chain(&x, 1.5, &[0.1, 2.0], &mut force), force).flat();
    let call = Call { function: "chain", x: &x, p: &p, y: &[7.0; 41], ..Call::default() };
    let found = run(
        chain::export_c(),
        &[
            call,
            Call { function: "chain_sparse_jacobian", out: Some((41, 40)), ..call },
            Call { function: "chain_weighted_hvp", seeds: &[&w, &v], out: Some((1, 40)), ..call },
        ],
    );
    found.iter().for_each(|found| assert_close(&found.0, &y, 1e-14, "y"));
    assert_close(
        &found[1].1,
        &chain::sparse_jacobian(&x, 1.5, &[0.1, 2.0], &mut force).flat(),
        1e-13,
        "Jacobian",
    );
    assert_close(
        &found[2].1,
        &chain::weighted_hvp(&x, 1.5, &[0.1, 2.0], &mut force, &w, &v),
        1e-13,
        "hvp",
    );
}

#[test]
fn c_has_loops_and_the_users_names() {
    let value = chain::export_c().split("\nvoid ").nth(1).unwrap();
    for part in [
        "for (i = 0; i < 39; i++) {",
        "stretch = (x[n0] - t0 - rest_length[0]) / rest_length[1];",
        "u03c3",
    ] {
        assert!(value.contains(part), "{part} is not in {value}");
    }
}

#[test]
fn c_avoids_its_own_words() {
    #[model(gradient, export(c))]
    fn exp(double: f32, out: [f32; 2]) -> f32 {
        let (sin, int64_t, y) = (double.sin(), out[0].rem_euclid(0.3), out[1].signum() * double);
        let (a_0, a) = (sin * y, [int64_t.exp() + sin, y.max(sin)]);
        a_0 * a[0] * a[1] + a[0].sin() + a[1] + int64_t + (10.0 * double) as u8 as f32
    }
    let call = Call {
        function: "exp_model_gradient",
        x: &[0.75, 0.5, 2.0],
        y: &[0.0],
        out: Some((1, 3)),
        ..Call::default()
    };
    let (found, mut gradient) = (run(exp::export_c(), &[call]), [0.0; 3]);
    assert_close(
        &found[0].0,
        &[exp::gradient_into(0.75, [0.5, 2.0], &mut gradient).into()],
        1e-6,
        "y",
    );
    assert_close(&found[0].1, &gradient.map(f64::from), 1e-6, "gradient");
}

struct Spring {
    stiffness: f64,
}

mod plant {
    use rolldiff::model;

    pub struct Plant {
        pub gains: [f64; 2],
        pub lag: f64,
    }

    impl Plant {
        #[model(wrt(self.gains), gradient, unroll = 10, export(c))]
        pub fn settle(&self, start: f64) -> f64 {
            let (mut a, mut b) = (start, 0.0);
            for _ in 0..500 {
                (a, b) = (a + self.lag * b, b - self.lag * (self.gains[0] * a + self.gains[1] * b));
            }
            a
        }
    }
}

#[test]
fn c_keeps_a_loop_with_its_tape() {
    let plant = plant::Plant { gains: [2.0, 0.3], lag: 0.01 };
    let call = Call {
        function: "settle_gradient",
        x: &plant.gains,
        p: &[0.01, 1.5],
        y: &[0.0],
        out: Some((1, 2)),
        seeds: &[],
    };
    let found = run(plant::Plant::settle_export_c(), &[call]);
    assert_close(&found[0].0, &[plant.settle(1.5)], 1e-14, "y");
    assert_close(&found[0].1, &plant.settle_gradient(1.5), 1e-12, "gradient");
}

#[test]
fn c_has_the_dense_matrices_of_a_loop_with_few_inputs() {
    #[model(jacobian, weighted_hessian, unroll = 2, export(c))]
    fn orbit(x: &[f64; 3], y: &mut [f64; 20]) {
        let mut state = x[0];
        for slot in y {
            state = (x[2] * state).sin();
            *slot = state;
        }
    }
    let (x, w, mut y) = ([0.4, 9.0, 1.3], random(20, 1), [0.0; 20]);
    let call = Call {
        function: "orbit_jacobian",
        x: &x,
        y: &[0.0; 20],
        out: Some((20, 3)),
        ..Call::default()
    };
    let second =
        Call { function: "orbit_weighted_hessian", seeds: &[&w], out: Some((3, 3)), ..call };
    let found = run(orbit::export_c(), &[call, second]);
    assert_close(&found[0].1, &orbit::jacobian(&x, &mut y).flat(), 1e-13, "Jacobian");
    assert_close(&found[1].1, &orbit::weighted_hessian(&x, &mut y, &w).flat(), 1e-13, "Hessian");
}

#[test]
fn latex_has_readable_equations() {
    let text = chain::export_latex();
    for part in [
        r"\text{for } i = 0 , \dots , 38",
        r"\mathrm{stretch} = \frac{x_{i + 1} - x_{i} - {\mathrm{rest}_{\mathrm{length}}}_{0}}",
        r"\sigma = \begin{cases} 0 & \text{if } \mathrm{stretch} < 0 \\ \alpha \cdot \mathrm{stretch}^{3} & \text{otherwise}",
        r"\sqrt{x_{i}}",
        r"\mathrm{chain} = x_{0}^{2}",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(text.is_ascii() && text.matches('{').count() == text.matches('}').count());
}

#[test]
fn mathml_is_one_well_formed_document() {
    let text = chain::export_mathml();
    let document = roxmltree::Document::parse(text).unwrap();
    assert!(document.root_element().has_tag_name(("http://www.w3.org/1998/Math/MathML", "math")));
    for tag in ["mfrac", "msub", "msup"] {
        let counts: Vec<_> = document
            .descendants()
            .filter(|node| node.has_tag_name(tag))
            .map(|node| node.children().count())
            .collect();
        assert!(!counts.is_empty() && counts.iter().all(|&count| count == 2), "{tag}: {counts:?}");
    }
    assert!(
        text.contains("<mi>α</mi>") && text.contains("<mo>&lt;</mo>") && text.contains("<msqrt>")
    );
}

#[test]
fn dot_has_clusters_and_arrows_between_declared_boxes() {
    let text = chain::export_dot();
    assert!(
        text.contains("label=\"for 0 ≤ i < 39\";") && text.contains("label=\"if stretch < 0.0\";"),
        "{text}"
    );
    let ends: Vec<&str> = text
        .lines()
        .filter_map(|line| line.trim().strip_suffix(';')?.split_once(" -> "))
        .flat_map(<[_; 2]>::from)
        .collect();
    assert!(
        ends.len() >= 16 && ends.iter().all(|end| text.contains(&format!(" {end} [label="))),
        "{text}"
    );
    assert_eq!(text.matches('{').count(), text.matches('}').count());
}

#[test]
fn equations_show_run_time_sizes_and_passive_data() {
    #[model(wrt(x), export(latex, dot))]
    fn energy(x: &[f64], spring: &Spring) -> f64 {
        let mut total = 0.0;
        for pair in x.windows(2) {
            total += spring.stiffness * (pair[1] - pair[0]).powi(2);
        }
        total
    }
    let text = energy::export_latex();
    for part in [
        r"\mathrm{total} \leftarrow \mathrm{total} + \mathrm{spring}_{\mathrm{stiffness}}",
        r"x_{\mathrm{len}}",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(
        energy::export_dot().contains("spring.stiffness")
            && energy(&[0.0, 2.0], &Spring { stiffness: 3.0 }) == 12.0
    );
}
