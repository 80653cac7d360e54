//! Inputs, outputs, and where the attribute goes.

use rolldiff::model;

#[test]
fn inputs_flatten_in_the_order_of_wrt() {
    #[model(wrt(pair, grid, k), gradient, jacobian)]
    fn mixed(
        k: f64,
        _label: &str,
        grid: &[[f64; 2]; 2],
        pair: (f64, [f64; 1]),
        passive: f64,
    ) -> f64 {
        k * grid[1][0] + passive * pair.1[0] + pair.0 * grid[0][1]
    }
    let (grid, pair) = ([[1.0, 2.0], [3.0, 4.0]], (5.0, [6.0]));
    assert_eq!(
        mixed::jacobian(7.0, "", &grid, pair, 8.0).as_slice(),
        [2.0, 8.0, 0.0, 5.0, 7.0, 0.0, 3.0]
    );
    assert_eq!(
        mixed::gradient(7.0, "", &grid, pair, 8.0),
        ((2.0, [8.0]), [[0.0, 5.0], [7.0, 0.0]], 3.0)
    );
}

#[test]
fn owned_and_nested_lists_as_inputs() {
    #[model(jacobian)]
    fn lists(
        mut own: Vec<f64>,
        rows: &Vec<Vec<f64>>,
        pairs: &[(usize, f64)],
        boxed: Box<[f64]>,
    ) -> f64 {
        own.push(boxed[0]);
        pairs.iter().map(|&(row, weight)| weight * own[row] * rows[row].iter().sum::<f64>()).sum()
    }
    #[model(wrt(own, rows, pairs), jacobian)]
    fn named(mut own: Vec<f64>, rows: &[Vec<f64>], pairs: &[(usize, f64)]) -> f64 {
        own[0] *= own[0];
        pairs.iter().map(|&(row, weight)| weight * own[0] * rows[row].iter().sum::<f64>()).sum()
    }
    let rows = vec![vec![1.0], vec![2.0, 3.0]];
    assert_eq!(lists(vec![2.0], &rows, &[(1, 4.0)], Box::new([7.0])), 140.0);
    assert_eq!(
        named::jacobian(vec![2.0], &rows, &[(1, 4.0)]).as_slice(),
        [80.0, 0.0, 16.0, 16.0, 20.0]
    );
}

#[test]
fn mutable_parameters_are_outputs() {
    #[model(jacobian)]
    fn accumulate(x: &[f64], y: &mut [f64], last: &mut f64, calls: &mut usize) -> f64 {
        *calls += 1;
        for (y, x) in y.iter_mut().zip(x) {
            *y *= x;
            *last = *y + x;
        }
        x[0]
    }
    let (mut y, mut last, mut calls, mut jacobian) = ([2.0, 3.0, 4.0], 0.0, 0, [f64::NAN; 10]);
    assert_eq!(
        accumulate::jacobian_into(&[5.0, 6.0], &mut y, &mut last, &mut calls, &mut jacobian),
        5.0
    );
    assert_eq!((y, last, calls), ([10.0, 18.0, 4.0], 24.0, 1));
    assert_eq!(jacobian, [1.0, 0.0, 2.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0, 4.0]);
}

#[test]
fn updates_in_place_with_workspace() {
    #[model(wrt(state), outputs(state), jacobian)]
    fn step(state: &mut [f64; 2], work: &mut Vec<f64>) {
        work.clear();
        work.push(state[0] * state[1]);
        *state = [work[0], state[0]];
    }
    let (mut state, mut work) = ([2.0, 3.0], vec![9.0; 4]);
    assert_eq!(step::jacobian(&mut state, &mut work).as_slice(), [3.0, 2.0, 1.0, 0.0]);
    assert_eq!((state, work), ([6.0, 2.0], vec![6.0]));
}

#[test]
fn failures_keep_their_wrapper_and_what_was_written() {
    #[model(jacobian)]
    fn roots(x: &[f64], y: &mut [f64; 2]) -> Result<(), String> {
        for (i, &v) in x.iter().enumerate() {
            if v < 0.0 {
                return Err(format!("input {i} is {v}"));
            }
            *y.get_mut(i).ok_or("too many")? = v.sqrt();
        }
        Ok(())
    }
    let mut y = [0.0; 2];
    assert_eq!(roots(&[9.0, -1.0], &mut y), Err("input 1 is -1".into()));
    assert_eq!(y, [3.0, 0.0]);
    assert_eq!(roots::jacobian(&[4.0], &mut y).unwrap().as_slice(), [0.25, 0.0]);
    assert_eq!(roots::jacobian(&[1.0; 3], &mut y).err(), Some("too many".into()));
}

#[test]
fn const_generic_lengths() {
    #[model(gradient)]
    fn trace_of_square<const N: usize>(a: &[[f64; N]; N]) -> f64 {
        let diagonal: [f64; N] = std::array::from_fn(|i| (0..N).map(|j| a[i][j] * a[j][i]).sum());
        diagonal.iter().sum()
    }
    assert_eq!(trace_of_square::gradient(&[[1.0, 2.0], [3.0, 4.0]]), [[2.0, 6.0], [4.0, 8.0]]);
    assert_eq!(trace_of_square::gradient(&[[1.5]]), [[3.0]]);
}

mod pendulum {
    use rolldiff::model;

    pub type State = [f64; SIZE];
    const SIZE: usize = 2;
    const GRAVITY: f64 = 10.0;

    fn torque(angle: f64) -> f64 {
        -GRAVITY * angle.sin()
    }

    #[model(jacobian)]
    pub fn rates(state: &State) -> State {
        [state[1], torque(state[0])]
    }
}

#[test]
fn items_of_a_marked_module() {
    assert_eq!(pendulum::rates::jacobian(&[0.0, 1.0]).as_slice(), [0.0, 1.0, -10.0, 0.0]);
}

#[test]
fn fields_of_self_as_inputs() {
    struct Line {
        params: [f64; 2],
        samples: Vec<(f64, f64)>,
    }
    impl Line {
        #[model(wrt(self.params), jacobian)]
        fn misfit(&self) -> f64 {
            self.samples
                .iter()
                .map(|(t, y)| (self.params[0] * t + self.params[1] - y).powi(2))
                .sum()
        }
    }
    let line = Line { params: [1.0, 0.0], samples: vec![(1.0, 0.0), (3.0, 1.0)] };
    assert_eq!((line.misfit(), line.misfit_jacobian().as_slice()), (5.0, &[14.0, 6.0][..]));
}
