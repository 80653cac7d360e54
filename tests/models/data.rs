//! Passive data whose types the attribute cannot see.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};

pub const SCALE: f64 = 1.75;
pub const WIDTH: usize = 3;
pub const STENCIL: [f64; WIDTH] = [0.25, -0.5, 1.25];

#[derive(Clone, Copy)]
pub enum Law {
    Linear(f64),
    Power { factor: f64, exponent: i32 },
    Off,
}

pub struct Spring {
    pub ends: (usize, usize),
    pub stiffness: f64,
}

pub struct Data {
    pub gain: f64,
    pub steps: usize,
    pub name: String,
    pub weights: Vec<f64>,
    pub order: Vec<usize>,
    pub rows: Vec<Vec<(usize, f64)>>,
    pub springs: Vec<Spring>,
    pub laws: Vec<Law>,
    pub rates: BTreeMap<usize, f64>,
    pub queue: VecDeque<f64>,
    pub limit: Option<f64>,
    pub missing: Option<f64>,
    pub level: Cell<f64>,
    /// The passive calls so far, which must be those of the plain function.
    pub log: RefCell<Vec<usize>>,
}

impl Data {
    pub fn new() -> Self {
        Self {
            gain: 0.7,
            steps: 3,
            name: "cubic".into(),
            weights: (0..20).map(|i| 0.3 + 0.11 * f64::from(i)).collect(),
            order: vec![2, 0, 5, 2, 1],
            rows: vec![vec![(0, 1.5), (3, -2.0)], vec![], vec![(1, 0.5), (1, 0.25), (4, 3.0)]],
            springs: [(0, 1), (4, 2), (3, 3)]
                .map(|ends| Spring { ends, stiffness: 2.0 + ends.0 as f64 })
                .into(),
            laws: vec![Law::Linear(2.0), Law::Off, Law::Power { factor: 0.5, exponent: 3 }],
            rates: BTreeMap::from([(0, 0.4), (2, 1.1), (5, -0.6)]),
            queue: VecDeque::from([0.9, -0.2, 1.3]),
            limit: Some(0.9),
            missing: None,
            level: Cell::new(1.0),
            log: RefCell::default(),
        }
    }

    /// Logs `tag`, and gives a new number each time.
    pub fn tick(&self, tag: usize) -> f64 {
        self.log.borrow_mut().push(tag);
        1.0 + 0.125 * self.log.borrow().len() as f64
    }

    /// Logs the call, and gives 0, 1, 2, 0, ...
    pub fn next_index(&self) -> usize {
        self.log.borrow_mut().push(usize::MAX);
        (self.log.borrow().len() - 1) % 3
    }
}

/// The receiver of models that change `self`.
pub struct State {
    pub cursor: usize,
    pub gain: f64,
    pub table: Vec<f64>,
    pub work: Vec<f64>,
    pub spare: Vec<f64>,
}

impl State {
    pub fn new() -> Self {
        Self {
            cursor: 0,
            gain: 0.7,
            table: Data::new().weights,
            work: vec![0.5; 20],
            spare: vec![0.25; 20],
        }
    }

    pub fn advance(&mut self) -> f64 {
        self.cursor += 1;
        self.gain += 0.25;
        self.gain
    }
}
