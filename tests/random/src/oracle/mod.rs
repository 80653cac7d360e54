//! What a program must give, found with none of rolldiff's code: an interpreter of its source
//! records the operations, `num-dual` differentiates each, and every result carries a bound on what
//! rounding may do to it.

mod arithmetic;
mod ball;
mod evaluate;
mod grid;
mod integers;
mod lazy;
mod library;
mod primitives;
mod tape;
mod value;

pub use ball::{Ball, Precision};
pub use tape::Entries;

use crate::point::{PARAMETERS, Point};
use crate::program::Program;
use evaluate::Machine;
use tape::{Float, Tape};
use value::{Flow, Stop, Value};

/// As in `Env`, in `batch/driver.rs`.
const GAIN: f64 = 0.75;

fn lookup(index: i128) -> f64 {
    0.25 * (index % 5) as f64 - 0.5
}

pub struct Oracle<'a> {
    program: &'a Program,
    file: syn::File,
    receiver: syn::Ident,
    checks_overflow: bool,
}

pub enum Outcome {
    Returns(Box<Run>),
    /// The model gives `None` or `Err`, and leaves this in `self`.
    Fails(Entries),
    Panics,
    /// Nothing is promised at this point.
    Open,
}

pub struct Run {
    tape: Tape,
    inputs: Vec<Float>,
    outputs: Vec<Float>,
    is_moderate: bool,
    /// What the model leaves in `self`.
    pub state: Entries,
    pub weights: Vec<f64>,
    pub direction: Vec<f64>,
}

impl<'a> Oracle<'a> {
    pub fn new(program: &'a Program, checks_overflow: bool) -> Result<Self, String> {
        let source = with_calls_for_macros(&(program.formulas() + &program.subject()));
        let file = syn::parse_file(&source)
            .map_err(|error| format!("the source does not parse: {error}"))?;
        Ok(Self {
            program,
            file,
            checks_overflow,
            receiver: syn::Ident::new("self", proc_macro2::Span::call_site()),
        })
    }

    pub fn run(&self, point: &Point) -> Result<Outcome, String> {
        let program = self.program;
        let mut machine = Machine {
            tape: Tape::new(Precision::new(program.is_single)),
            functions: Default::default(),
            variables: Vec::new(),
            receiver: &self.receiver,
            iterations: 0,
            checks_overflow: self.checks_overflow,
        };
        self.file.items.iter().for_each(|item| machine.declare(item));
        let arguments = PARAMETERS.map(|name| {
            let is_input = program.inputs.contains(&name);
            let mut floats = point
                .floats(name)
                .into_iter()
                .map(|value| Value::Float(machine.tape.leaf(value, is_input)));
            match name {
                "a" | "c" => floats.next().expect("one float"),
                "table" => Value::list(point.table.iter().copied().map(Value::size)).borrowed(),
                "k" => Value::size(point.k),
                "env" => Value::Env,
                _ => Value::list(floats).borrowed(),
            }
        });
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for input in &program.inputs {
            arguments[PARAMETERS.iter().position(|name| name == input).expect("a parameter")]
                .flatten(&mut inputs);
        }
        let mut state = Vec::new();
        let result = match program.receiver {
            Some(_) => call_method(&mut machine, &arguments, &mut state),
            None => machine.function("model", arguments.to_vec()),
        };
        let state = state.into_iter().map(|float| Some(machine.tape.value(float))).collect();
        match result {
            Ok(Value::Option(None) | Value::Result(Err(_))) => return Ok(Outcome::Fails(state)),
            Ok(result) => result.flatten(&mut outputs),
            Err(Stop::Panic) => return Ok(Outcome::Panics),
            Err(Stop::Open) => return Ok(Outcome::Open),
            Err(Stop::Unknown(what)) => return Err(format!("the oracle cannot run {what}")),
            Err(_) => return Err("a jump leaves the function".into()),
        }
        if program.has_output {
            arguments[PARAMETERS.len() - 1].flatten(&mut outputs);
        }
        let (weights, direction) = (program.seeds(outputs.len()), program.seeds(inputs.len()));
        let is_moderate = machine.tape.is_moderate(&outputs) && !machine.tape.may_hide_a_slope();
        Ok(Outcome::Returns(Box::new(Run {
            tape: machine.tape,
            inputs,
            outputs,
            is_moderate,
            state,
            weights,
            direction,
        })))
    }
}

/// Calls the model on a new subject, and then lists that subject's `state`.
fn call_method<'a>(
    machine: &mut Machine<'a>,
    arguments: &[Value<'a>],
    state: &mut Vec<Float>,
) -> Flow<'a> {
    let [_, _, _, c, _, k, ..] = arguments else {
        unreachable!("the parameters are always the same")
    };
    let subject = machine.function("subject", vec![c.clone(), k.clone()])?.place();
    let result = machine.method("model", subject.clone(), arguments.to_vec())?;
    machine.function("state", vec![Value::Reference(subject)])?.flatten(state);
    Ok(result)
}

/// `vec![..]` as `vec([..])`, `s![..]` alike, and `assert!(..)` as `assert(..)`, so that their
/// arguments are parsed.
fn with_calls_for_macros(source: &str) -> String {
    let (mut text, mut open) = (String::new(), Vec::new());
    for next in source.replace("assert!", "assert").chars() {
        if next == '[' {
            let is_macro = text.ends_with("vec!") || text.ends_with("s!");
            open.push(is_macro);
            if is_macro {
                text.replace_range(text.len() - 1.., "(");
            }
        }
        text.push(next);
        text.extend((next == ']' && open.pop() == Some(true)).then_some(')'));
    }
    text
}

impl Outcome {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Returns(run) if !run.is_moderate => "points where only the value is promised",
            Self::Returns(_) => "points with derivatives",
            Self::Fails(_) => "points where the model gives None or Err",
            Self::Panics => "points where the model panics",
            Self::Open => "points where nothing is promised",
        }
    }
}

impl Run {
    pub fn seeds(&self) -> String {
        format!("with w = {:?}, v = {:?}", self.weights, self.direction)
    }

    pub fn values(&self) -> Entries {
        self.outputs.iter().map(|&output| Some(self.tape.value(output))).collect()
    }

    /// The gradient of the outputs times the weights, differentiated twice along the direction.
    /// `None` where any operation is singular or at a kink.
    pub fn third_derivative(&self) -> Option<Entries> {
        let tape = &self.tape;
        (self.is_moderate && tape.is_regular()).then_some(())?;
        let seeded = |floats: &[Float], seeds: &[f64]| {
            floats.iter().copied().zip(seeds.to_vec()).collect::<Vec<_>>()
        };
        let adjoints = tape.adjoints(&seeded(&self.outputs, &self.weights));
        let bends = tape
            .bends_of_adjoints(&adjoints, &tape.tangents(&seeded(&self.inputs, &self.direction)));
        Some(self.inputs.iter().map(|&input| bends[input]).collect())
    }

    /// The entries of the derivative with this option's name, by rows. `None` if the model's own
    /// numbers overflow, or if it has met a shortcut or a tie by chance.
    pub fn derivative(&self, name: &str) -> Option<Entries> {
        let tape = &self.tape;
        self.is_moderate.then_some(())?;
        let seeded = |floats: &[Float], seeds: &[f64], zero_wins: bool| {
            floats
                .iter()
                .copied()
                .zip(seeds.to_vec())
                .filter(|seed| seed.1 != 0.0 || !zero_wins)
                .collect::<Vec<_>>()
        };
        let at = |floats: &[Float], entries: &Entries| {
            floats.iter().map(|&float| entries[float]).collect::<Entries>()
        };
        let weights =
            if name == "vjp" || name.starts_with("weighted") { &self.weights[..] } else { &[1.0] };
        // In a second derivative a bad partial may meet the weights in forward mode, where their
        // zeros do not win.
        let adjoints = tape.adjoints(&seeded(&self.outputs, weights, name == "vjp"));
        let (gradient, direction) =
            (at(&self.inputs, &adjoints), seeded(&self.inputs, &self.direction, true));
        if (name.contains("hessian") || name.contains("hvp")) && tape.has_curved_tie(&adjoints) {
            return None;
        }
        let curvature = |direction: &[(Float, f64)]| {
            at(&self.inputs, &tape.tangents_of_adjoints(&adjoints, &tape.tangents(direction)))
        };
        // The slope of a spoilt entry of the gradient is spoilt too.
        let of_entry = |(slope, entry): (Option<Ball>, Option<Ball>)| {
            entry.filter(|entry| !entry.radius.is_finite()).or(slope)
        };
        Some(match name.rsplit('_').next()? {
            "jvp" => at(&self.outputs, &tape.tangents(&direction)),
            "hvp" => curvature(&direction).into_iter().zip(gradient).map(of_entry).collect(),
            "hessian" => self.inputs.iter().flat_map(|&input| curvature(&[(input, 1.0)])).collect(),
            "jacobian" => self
                .outputs
                .iter()
                .flat_map(|&row| at(&self.inputs, &tape.adjoints(&[(row, 1.0)])))
                .collect(),
            _ => gradient,
        })
    }
}
