//! A safe wrapper of Ipopt's C interface, `IpStdCInterface.h`. It knows nothing of rolldiff.

use rolldiff_solvers::Outcome;
use std::ffi::{c_char, c_int, c_void};
use std::ptr::null_mut;

/// A panic in one of these aborts the program, because it cannot unwind through Ipopt.
pub trait Callbacks {
    fn objective(&mut self, x: &[f64]) -> f64;
    fn constraints(&mut self, x: &[f64], g: &mut [f64]);
    fn gradient(&mut self, x: &[f64], gradient: &mut [f64]);
    fn jacobian(&mut self, x: &[f64], values: &mut [f64]);
    /// Of `sigma` times the objective plus `lambda` times the constraints.
    fn hessian(&mut self, x: &[f64], sigma: f64, lambda: &[f64], values: &mut [f64]);
}

/// The `[row, column]` of each value, counted from 0.
pub struct Structure {
    pub jacobian: Vec<[usize; 2]>,
    pub hessian: Vec<[usize; 2]>,
}

struct Context<'a> {
    callbacks: &'a mut dyn Callbacks,
    structure: &'a Structure,
}

/// Moves `x` to a minimum, and returns the objective there.
pub fn solve(
    callbacks: &mut dyn Callbacks,
    structure: &Structure,
    x_bounds: &[[f64; 2]],
    g_bounds: &[[f64; 2]],
    x: &mut [f64],
    max_iterations: c_int,
) -> Outcome<f64> {
    let (n, m): (usize, usize) = (x.len(), g_bounds.len());
    assert_eq!(x_bounds.len(), n, "each variable needs its bounds");
    assert!(
        structure.jacobian.iter().all(|&[row, col]| row < m && col < n),
        "an entry is outside the Jacobian"
    );
    assert!(
        structure.hessian.iter().all(|&[row, col]| row < n && col <= row),
        "an entry is outside the triangle"
    );
    let sides = |bounds: &[[f64; 2]]| {
        [0, 1].map(|side| bounds.iter().map(|pair| pair[side]).collect::<Vec<f64>>())
    };
    let ([x_low, x_high], [g_low, g_high]) = (sides(x_bounds), sides(g_bounds));
    let (n, m): (c_int, c_int) = (n.try_into()?, m.try_into()?);
    let entries: [c_int; 2] =
        [structure.jacobian.len().try_into()?, structure.hessian.len().try_into()?];
    let (mut context, mut minimum): (Context, f64) = (Context { callbacks, structure }, f64::NAN);

    // SAFETY: each array has the length given with it, and the entries were checked above. Ipopt
    // copies the bounds and the option's name, and uses `x`, `minimum` and `context` only within
    // `IpoptSolve`. The problem is freed once.
    #[rustfmt::skip]
    let status: c_int = unsafe {
        let problem: *mut c_void = CreateIpoptProblem(
            n, x_low.as_ptr(), x_high.as_ptr(), m, g_low.as_ptr(), g_high.as_ptr(), entries[0], entries[1], 0,
            objective, constraints, gradient, jacobian, hessian,
        );
        if problem.is_null() {
            return Err("Ipopt refused the problem".into());
        }
        AddIpoptIntOption(problem, c"max_iter".as_ptr(), max_iterations);
        let (unused, context) = (null_mut(), (&raw mut context).cast());
        let status: c_int = IpoptSolve(problem, x.as_mut_ptr(), unused, &mut minimum, unused, unused, unused, context);
        FreeIpoptProblem(problem);
        status
    };
    if status == 0 {
        Ok(minimum)
    } else {
        Err(format!("Ipopt stopped with status {status}").into())
    }
}

type In = *const f64;
type Out = *mut f64;
type Indices = *mut c_int;
/// A `Context`.
type Data = *mut c_void;
type Bool = c_int;

#[link(name = "ipopt")]
#[rustfmt::skip]
unsafe extern "C" {
    fn CreateIpoptProblem(
        n: c_int, x_low: In, x_high: In, m: c_int, g_low: In, g_high: In,
        jacobian_entries: c_int, hessian_entries: c_int, first_index: c_int,
        objective: unsafe extern "C" fn(c_int, In, Bool, Out, Data) -> Bool,
        constraints: unsafe extern "C" fn(c_int, In, Bool, c_int, Out, Data) -> Bool,
        gradient: unsafe extern "C" fn(c_int, In, Bool, Out, Data) -> Bool,
        jacobian: unsafe extern "C" fn(c_int, In, Bool, c_int, c_int, Indices, Indices, Out, Data) -> Bool,
        hessian: unsafe extern "C" fn(c_int, In, Bool, f64, c_int, In, Bool, c_int, Indices, Indices, Out, Data) -> Bool,
    ) -> *mut c_void;
    fn AddIpoptIntOption(problem: *mut c_void, name: *const c_char, value: c_int) -> Bool;
    fn IpoptSolve(
        problem: *mut c_void, x: Out, g: Out, objective: Out, lambda: Out, z_low: Out, z_high: Out, data: Data,
    ) -> c_int;
    fn FreeIpoptProblem(problem: *mut c_void);
}

// Only Ipopt calls the five functions below: one at a time, with the `Context` that `solve` gave
// it, and with distinct arrays of the stated lengths. The SAFETY comments call this its contract.

unsafe extern "C" fn objective(n: c_int, x: In, _: Bool, value: Out, data: Data) -> Bool {
    // SAFETY: Ipopt's contract.
    unsafe { *value = (*data.cast::<Context>()).callbacks.objective(input(x, n)) };
    1
}

unsafe extern "C" fn constraints(n: c_int, x: In, _: Bool, m: c_int, g: Out, data: Data) -> Bool {
    // SAFETY: Ipopt's contract.
    unsafe { (*data.cast::<Context>()).callbacks.constraints(input(x, n), output(g, m)) };
    1
}

unsafe extern "C" fn gradient(n: c_int, x: In, _: Bool, values: Out, data: Data) -> Bool {
    // SAFETY: Ipopt's contract.
    unsafe { (*data.cast::<Context>()).callbacks.gradient(input(x, n), output(values, n)) };
    1
}

#[rustfmt::skip]
unsafe extern "C" fn jacobian(
    n: c_int, x: In, _: Bool, _: c_int, len: c_int, rows: Indices, cols: Indices, values: Out, data: Data,
) -> Bool {
    // SAFETY: Ipopt's contract. It passes either `rows` and `cols`, or `x` and `values`.
    unsafe {
        let context: &mut Context = &mut *data.cast();
        if values.is_null() {
            split(&context.structure.jacobian, output(rows, len), output(cols, len));
        } else {
            context.callbacks.jacobian(input(x, n), output(values, len));
        }
    }
    1
}

#[rustfmt::skip]
unsafe extern "C" fn hessian(
    n: c_int, x: In, _: Bool, sigma: f64, m: c_int, lambda: In, _: Bool,
    len: c_int, rows: Indices, cols: Indices, values: Out, data: Data,
) -> Bool {
    // SAFETY: Ipopt's contract. It passes either `rows` and `cols`, or `x`, `lambda` and `values`.
    unsafe {
        let context: &mut Context = &mut *data.cast();
        if values.is_null() {
            split(&context.structure.hessian, output(rows, len), output(cols, len));
        } else {
            context.callbacks.hessian(input(x, n), sigma, input(lambda, m), output(values, len));
        }
    }
    1
}

fn split(entries: &[[usize; 2]], rows: &mut [c_int], cols: &mut [c_int]) {
    for (k, &[row, col]) in entries.iter().enumerate() {
        (rows[k], cols[k]) = (row as c_int, col as c_int);
    }
}

/// Unless `len` is 0, `array` must have `len` elements that nothing changes while the slice lives.
unsafe fn input<'a>(array: In, len: c_int) -> &'a [f64] {
    // SAFETY: the caller's promise. An empty array may be null.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(array, len as usize) } }
}

/// Unless `len` is 0, `array` must have room for `len` numbers that nothing else uses while the
/// slice lives.
unsafe fn output<'a, T>(array: *mut T, len: c_int) -> &'a mut [T] {
    if len == 0 {
        return &mut [];
    }
    // SAFETY: the caller's promise. Ipopt does not initialise its arrays, and zero bytes make a
    // valid number.
    unsafe {
        array.write_bytes(0, len as usize);
        std::slice::from_raw_parts_mut(array, len as usize)
    }
}
