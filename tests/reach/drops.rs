//! Guards and temporaries of inlined functions end where Rust ends them.

use rolldiff::model;
use std::cell::RefCell;
use std::sync::{Mutex, RwLock};

struct Shared {
    gain: Mutex<f64>,
    table: RwLock<Vec<f64>>,
    log: RefCell<Vec<&'static str>>,
}

struct Span<'a>(&'a Shared, &'static str);

impl Drop for Span<'_> {
    fn drop(&mut self) {
        self.0.log.borrow_mut().push(self.1);
    }
}

// A lock that is still held is a panic here, and not a deadlock.
impl Shared {
    fn amplified(&self, x: f64) -> f64 {
        let _span = Span(self, "amplified");
        let mut gain = self.gain.try_lock().unwrap();
        *gain += 1.0;
        *gain * x
    }

    fn shifted(&self, x: f64) -> f64 {
        let _ = Span(self, "at once");
        let scaled = x * self.table.try_read().unwrap()[0];
        self.table.try_write().unwrap()[0] += 1.0;
        self.log.borrow_mut().push("shifted");
        scaled
    }
}

#[test]
fn each_call_takes_and_releases_its_locks() {
    #[model(wrt(x), gradient)]
    fn total(shared: &Shared, x: &[f64]) -> f64 {
        x.iter().map(|&x| shared.amplified(x) + shared.shifted(x)).sum()
    }
    let shared = Shared { gain: 1.0.into(), table: vec![10.0].into(), log: RefCell::default() };
    assert_eq!(total::gradient(&shared, &[1.0, 1.0]), [12.0, 14.0]);
    assert_eq!(shared.log.take(), ["amplified", "at once", "shifted"].repeat(2));
}
