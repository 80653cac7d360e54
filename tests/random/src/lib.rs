//! Random models, compared with their unannotated selves and with dual numbers. `docs/testing.md` describes it.

mod compiled;
mod generate;
mod interpreted;
mod oracle;
mod point;
mod program;
mod random;
mod shrink;
mod verdict;

pub use compiled::{Profile, Workshop};
pub use generate::generate;
pub use program::{Program, Route};
pub use verdict::{Fault, Tally};

use std::ops::Range;
use std::time::Duration;

const BATCH: usize = 25;
const SHRINKING: Duration = Duration::from_secs(120);

/// One route, and what it has done so far.
#[derive(Default)]
pub struct Campaign {
    /// Without one, programs are interpreted.
    pub workshop: Option<Workshop>,
    pub tally: Tally,
}

impl Campaign {
    pub fn program(&self, seed: u64) -> Program {
        generate(seed, if self.workshop.is_some() { Route::Rustc } else { Route::Interpreter })
    }

    /// The seeds that fail, with their faults, as they are found.
    pub fn faults(&mut self, seeds: Range<u64>) -> impl Iterator<Item = (u64, Fault)> {
        seeds.clone().step_by(BATCH).flat_map(move |first| {
            let programs: Vec<Program> = (first..seeds.end).take(BATCH).map(|seed| self.program(seed)).collect();
            self.tally.count("programs", programs.len());
            self.check(&programs.iter().collect::<Vec<_>>())
        })
    }

    fn check(&mut self, programs: &[&Program]) -> Vec<(u64, Fault)> {
        let Some(workshop) = &self.workshop else {
            let fault = |program: &&Program| Some((program.seed, interpreted::check(program, &mut self.tally).err()?));
            return programs.iter().filter_map(fault).collect();
        };
        compiled::check(workshop, programs, &mut self.tally)
    }

    /// The smallest program found that fails as this seed's does, with its fault.
    pub fn shrunk(&mut self, seed: u64) -> Option<(Program, Fault)> {
        let program = self.program(seed);
        let mut last = self.check(&[&program]).pop()?.1;
        let program = shrink::shrink(program, SHRINKING, |smaller| {
            let fault = self.check(&[smaller]).pop().map(|failure| failure.1).filter(|fault| fault.kind == last.kind);
            fault.map(|fault| last = fault).is_some()
        });
        Some((program, last))
    }
}
