//! Unconstrained minimisation with `argmin`: the chained Rosenbrock function, which is 0 where
//! every variable is 1.

use argmin::core::observers::{Observe, ObserverMode};
use argmin::core::{
    CostFunction, Error, Executor, Gradient, Hessian, IterState, KV, Solver, State,
};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use argmin::solver::trustregion::{Steihaug, TrustRegion};
use argmin_math::ArgminDot;
use rolldiff::Sparse;
use rolldiff_solvers::{Outcome, compare};

const VARIABLES: usize = 100;

#[rolldiff::model(gradient, sparse_hessian)]
fn rosenbrock(x: &[f64]) -> f64 {
    x.windows(2).map(|w| 100.0 * (w[1] - w[0] * w[0]).powi(2) + (1.0 - w[0]).powi(2)).sum()
}

struct Rosenbrock;

impl CostFunction for Rosenbrock {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, x: &Vec<f64>) -> Result<f64, Error> {
        Ok(rosenbrock(x))
    }
}

impl Gradient for Rosenbrock {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, x: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(rosenbrock::gradient(x))
    }
}

impl Hessian for Rosenbrock {
    type Param = Vec<f64>;
    type Hessian = Curvature;

    fn hessian(&self, x: &Vec<f64>) -> Result<Curvature, Error> {
        Ok(Curvature(rosenbrock::sparse_hessian(x)))
    }
}

/// Steihaug's method only multiplies by the Hessian, so it can stay sparse.
#[derive(Clone)]
struct Curvature(Sparse<f64>);

impl ArgminDot<Vec<f64>, Vec<f64>> for Curvature {
    fn dot(&self, v: &Vec<f64>) -> Vec<f64> {
        self.0.mul_vec(v)
    }
}

struct Progress;

impl<I: State<Float = f64>> Observe<I> for Progress {
    fn observe_iter(&mut self, state: &I, _: &KV) -> Result<(), Error> {
        println!("iteration {:4}   cost {:.3e}", state.get_iter(), state.get_cost());
        Ok(())
    }
}

fn minimize<H>(
    solver: impl Solver<Rosenbrock, IterState<Vec<f64>, Vec<f64>, (), H, (), f64>>,
    limit: u64,
) -> Outcome {
    println!("\n{} in {VARIABLES} variables", solver.name());
    // From the other usual start, (-1.2, 1, ..), the trust region ends in a second minimum, with
    // x[0] near -1.
    let start: Vec<f64> = vec![0.0; VARIABLES];
    let executor = Executor::new(Rosenbrock, solver)
        .configure(|state| state.param(start).target_cost(1e-18).max_iters(limit))
        .add_observer(Progress, ObserverMode::Every(50));
    let end = executor.run()?.state;
    println!("iteration {:4}   {}", end.iter, end.termination_status);

    let mut x: Vec<f64> = end.best_param.ok_or("the solver gave no point")?;
    x.sort_by(f64::total_cmp);
    compare("Cost, against the known minimum", &[end.best_cost], &[0.0], 1e-12)?;
    compare("Smallest and largest variable", &[x[0], x[VARIABLES - 1]], &[1.0, 1.0], 1e-6)
}

fn main() -> Outcome {
    minimize(LBFGS::new(MoreThuenteLineSearch::new(), 10), 1000)?;
    minimize(TrustRegion::new(Steihaug::new().with_max_iters(VARIABLES as u64)), 1000)
}
