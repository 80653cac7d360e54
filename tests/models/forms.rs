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

// Loops that read a few inputs have their dense matrices from columns, and arrays filled first fold
// into a stencil.
models! { |x, p| [vjp, jacobian, sparse_jacobian, weighted_hessian]
    fn residuals_of_a_fit() -> Vec<f64> {
        p.weights.iter().map(|t| x[0] * (-x[2] * t).exp() + x.get(4).map_or(0.0, |offset| offset * offset)).collect()
    }

    fn parameters_of_a_recurrence() -> (f64, f64) {
        let (mut state, mut misfit) = (x[3], 0.0);
        for target in &p.weights {
            state += 0.1 * (x[0] - x[1] * state * state);
            misfit += (state - target).powi(2);
        }
        (misfit, state * x[0])
    }

    fn rows_amended_at_the_edges() -> Vec<f64> {
        let mut y = vec![0.0; x.len()];
        for i in 0..x.len() {
            y[i] = x[i].exp();
            if i > 0 {
                y[i] *= x[i - 1];
            }
            if i + 1 < x.len() && x[i] > 0.9 {
                y[i] -= x[i + 1].sin();
            }
        }
        y
    }

    fn faces_with_fixed_ends() -> Vec<f64> {
        let (mut flux, mut y) = (vec![0.0; x.len() + 1], vec![0.0; x.len()]);
        for i in 1..x.len() {
            flux[i] = x[i] * (x[i] - x[i - 1]);
        }
        flux[0] = p.gain * x[0];
        for i in 0..x.len() {
            y[i] = flux[i + 1] * x[i] - flux[i];
        }
        y
    }
}
