//! All eleven derivatives of the shapes of loop that the compiler tells apart.

models! { |x, p| [gradient, jvp, vjp, jacobian, sparse_jacobian, hessian, hvp, sparse_hessian,
                  weighted_hessian, weighted_hvp, weighted_sparse_hessian]
    fn sum_of_local_terms() -> f64 {
        x.windows(2).map(|w| p.gain * (w[1] - w[0] * w[0]).exp() + if w[0] > 1.0 { w[0].ln() } else { w[1].cos() }).sum()
    }
    fn recurrence_with_an_exit() -> f64 {
        let mut state = 0.5;
        for v in x { state = (state * v).sin() + p.tick(0) * v; if state > 3.0 { break; } }
        state
    }
}

models! { |x, p| [jvp, vjp, jacobian, sparse_jacobian, weighted_hessian, weighted_hvp, weighted_sparse_hessian]
    fn fluxes_then_balances() -> Vec<f64> {
        let n = x.len();
        let flux: Vec<f64> = (0..n).map(|i| x[i] * (x[(i + 1) % n] - x[i]).tanh()).collect();
        (0..n).map(|i| flux[i] - flux[(i + n - 1) % n] * x[0]).collect()
    }
    fn scatter_with_a_shared_total() -> Vec<f64> {
        let total: f64 = x.iter().sum();
        let mut y = vec![0.0; x.len()];
        for spring in &p.springs { let (i, j) = spring.ends; y[i] += spring.stiffness * x[i] * x[j] / total; }
        y
    }
}
