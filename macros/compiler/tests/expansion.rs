//! Properties of the generated text.

use proc_macro2::TokenStream;

fn expand(options: &str, item: &str) -> String {
    let text = rolldiff_compiler::model(
        options.parse::<TokenStream>().unwrap(),
        item.parse().unwrap(),
        rolldiff_compiler::Build::current(64),
    )
    .to_string();
    assert!(!text.contains("compile_error"), "{text}");
    text
}

/// The arithmetic in the text, which its tables have none of.
fn operations(text: &str) -> usize {
    text.matches(" * ").count() + text.matches(" + ").count() + text.matches(" - ").count()
}

#[test]
fn like_outputs_share_the_code_of_each_output() {
    let size = |n: usize| {
        let body =
            "std::array::from_fn(|i| (x[i] * x[(7 * i + 3) % x.len()]).sin() * (2.0 + i as f64))";
        operations(&expand(
            "each_output",
            &format!("fn f(x: &[f64; {n}]) -> [f64; {n}] {{ {body} }}"),
        ))
    };
    let small = size(100);
    let large = size(1000);
    assert!(small > 0 && large <= small + small / 4, "{small} operations become {large}");
}

#[test]
fn expansion_is_deterministic() {
    let item = "fn f(x: &[f64], y: &mut [f64]) { for i in 1..x.len() { y[i] = (y[i - 1] * \
        x[i]).exp(); } }";
    let options = "vjp, sparse_jacobian, weighted_hvp";
    assert_eq!(expand(options, item), expand(options, item));
}

#[test]
fn typed_out_calls_of_a_helper_become_a_loop() {
    let independent =
        |i: usize| format!("y[{i}] = x[{i}] * rates::arrhenius(x[{}], {i}.5);", i + 1);
    let chained = |i: usize| format!("y[0] += x[{i}] * rates::arrhenius(y[0], 2.0);");
    for line in [&independent as &dyn Fn(usize) -> String, &chained] {
        let body: String = (0..100).map(line).collect();
        let text = expand(
            "wrt(x), vjp",
            &format!("fn f(x: &[f64; 101], y: &mut [f64; 100]) {{ {body} }}"),
        );
        assert!(
            (1..=4).contains(&text.matches("DenseJet").count()),
            "{}",
            text.matches("DenseJet").count()
        );
    }
}

#[test]
fn the_name_of_a_model_does_not_hide_its_derivatives() {
    let shown = |name: &str| {
        expand("gradient", &format!("#[deprecated] fn {name}(x: f64) -> f64 {{ x * x }}"))
    };
    assert_eq!(shown("hidden_layer").replace("hidden_layer", "layer"), shown("layer"));
}

#[test]
fn a_matrix_product_and_its_two_adjoints_go_to_the_kernel() {
    let calls = |update: &str| {
        let nest = format!("for i in 0..n {{ for j in 0..n {{ for k in 0..n {{ {update}; }} }} }}");
        let item = format!("fn f(a: &[f64], b: &[f64], n: usize, c: &mut [f64]) {{ {nest} }}");
        expand("wrt(a, b), vjp, __batches", &item).matches("is_negated").count()
    };
    assert_eq!(calls("c[i * n + j] += a[i * n + k] * b[k * n + j]"), 3);
    assert_eq!(calls("c[i * n + k] -= a[i * n + j] * b[j * n + k]"), 3);
    assert_eq!(calls("c[i * n + j] += (a[i * n + k] * b[k * n + j]).sin()"), 0);
}
