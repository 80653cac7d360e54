//! What the files in `workloads/` are written against: their inputs, and where a derivative goes.
use std::cell::Cell;

use crate::{subject, worker};

/// SplitMix64.
pub struct Rng(u64);

impl Rng {
    pub fn float(&mut self, low: f64, high: f64) -> f64 {
        self.0 = self.0.wrapping_add(0x9e3779b97f4a7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58476d1ce4e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d049bb133111eb);
        low + (high - low) * ((z ^ (z >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn floats(&mut self, len: usize, low: f64, high: f64) -> Vec<f64> {
        (0..len).map(|_| self.float(low, high)).collect()
    }

    pub fn index(&mut self, bound: usize) -> usize {
        self.float(0.0, bound as f64) as usize
    }

    pub fn indices(&mut self, len: usize, bound: usize) -> Vec<usize> {
        (0..len).map(|_| self.index(bound)).collect()
    }
}

type Named<T> = Vec<(&'static str, T)>;

/// A workload's arguments, by the names under which the twins get them. `wrt` is in the order of the model's `wrt(..)`.
#[derive(Clone, Default)]
pub struct Inputs {
    pub outputs: usize,
    pub wrt: Named<Vec<f64>>,
    pub data: Named<Vec<f64>>,
    pub tables: Named<Vec<usize>>,
    pub sizes: Named<usize>,
}

fn find<'a, T>(list: &'a Named<T>, name: &str) -> Option<&'a T> {
    list.iter().find(|entry| entry.0 == name).map(|entry| &entry.1)
}

impl Inputs {
    pub fn floats(&self, name: &str) -> &[f64] {
        find(&self.wrt, name).or_else(|| find(&self.data, name)).expect(name)
    }

    pub fn rows<const N: usize>(&self, name: &str) -> &[[f64; N]] {
        self.floats(name).as_chunks().0
    }

    pub fn table(&self, name: &str) -> &[usize] {
        find(&self.tables, name).expect(name)
    }

    pub fn size(&self, name: &str) -> usize {
        *find(&self.sizes, name).expect(name)
    }

    /// A copy in which each differentiated input `x` has become `change(x)`.
    fn moved(&self, mut change: impl FnMut(f64) -> f64) -> Self {
        let mut moved = self.clone();
        moved.wrt.iter_mut().flat_map(|entry| &mut entry.1).for_each(|x| *x = change(*x));
        moved
    }

    fn json(&self) -> String {
        fn object<T: std::fmt::Debug>(list: &Named<T>) -> String {
            let fields: Vec<_> = list.iter().map(|(name, value)| format!("{name:?}: {value:?}")).collect();
            format!("{{{}}}", fields.join(", "))
        }
        let (wrt, data) = (object(&self.wrt), object(&self.data));
        let (tables, sizes, outputs) = (object(&self.tables), object(&self.sizes), self.outputs);
        format!(r#"{{"outputs": {outputs}, "wrt": {wrt}, "data": {data}, "tables": {tables}, "sizes": {sizes}}}"#)
    }
}

#[cfg(derivative)]
pub struct Out {
    pub dense: Vec<f64>,
    pub sparse: rolldiff::Sparse<f64>,
}

/// The first argument names the derivative. With a second, the two points go to that file, for the twins.
pub fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let mut rng = Rng(1);
    let first = subject::inputs(&mut rng);
    let points = [first.moved(|x| x * rng.float(0.99, 1.01)), first];
    if let Some(path) = arguments.get(2) {
        return std::fs::write(path, format!("[{}, {}]", points[0].json(), points[1].json())).unwrap();
    }

    // Calls alternate between the points, so that no contender can keep a result.
    let turn = Cell::new(0);
    let next = || &points[turn.replace(1 - turn.get())];
    let outputs = points[0].outputs;
    #[cfg(not(derivative))]
    worker::serve(outputs, (), |_| vec![], |_, y, _| subject::value(next(), y));
    #[cfg(derivative)]
    {
        let cols: usize = points[0].wrt.iter().map(|entry| entry.1.len()).sum();
        let rows = if arguments[1].starts_with("sparse") { 0 } else { outputs };
        let out = Out { dense: vec![f64::NAN; rows * cols], sparse: rolldiff::Sparse::new() };
        let triplets = |out: &Out| worker::dense(&out.dense, cols).into_iter().chain(out.sparse.triplets()).collect();
        worker::serve(outputs, out, triplets, |_, y, out| subject::derivative(next(), y, out));
    }
}
