//! The operations of one run with their partials, and the chain rule over them.
//!
//! A missing entry is an exact zero. So an entry that no bad partial leads to is known, as the
//! manual promises.

use super::ball::{Ball, Precision};
use super::primitives::{Primitive, Rule};

/// In epsilons: the error of vector math, or of one addition of a sum in another order.
const ROUNDING: f64 = 4.0;

/// A position on the tape.
pub type Float = usize;

pub struct Tape {
    pub precision: Precision,
    nodes: Vec<Node>,
    /// The kinks that have been hit, and the floats that were compared with their equals.
    ties: Vec<Float>,
    pub tied: Vec<Float>,
    pub has_equality: bool,
    has_shapes: bool,
}

#[derive(Default)]
struct Node {
    value: Ball,
    is_active: bool,
    operands: [Float; 2],
    first: [Option<Ball>; 2],
    /// Indexed by the sum of two operands' positions.
    second: [Option<Ball>; 3],
    third: [Option<Ball>; 4],
}

pub type Entries = Vec<Option<Ball>>;

impl Tape {
    pub fn new(precision: Precision) -> Self {
        Self {
            precision,
            nodes: Vec::new(),
            ties: Vec::new(),
            tied: Vec::new(),
            has_equality: false,
            has_shapes: false,
        }
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn leaf(&mut self, value: f64, is_active: bool) -> Float {
        let value = if self.precision.is_single { f64::from(value as f32) } else { value };
        self.nodes.push(Node { value: Ball::exact(value), is_active, ..Node::default() });
        self.nodes.len() - 1
    }

    /// A zero whose sign is left open.
    pub fn unsigned_zero(&mut self) -> Float {
        let float = self.leaf(0.0, false);
        self.nodes[float].value.include(self.precision.tiny);
        float
    }

    pub fn value(&self, float: Float) -> Ball {
        self.nodes[float].value
    }

    /// Applies a primitive, also to the extremes of its operands, which gives the radius of all
    /// that it computes.
    pub fn apply(&mut self, name: &str, a: Float, b: Option<Float>) -> Option<Float> {
        let is_active = [self.nodes[a].is_active, b.is_some_and(|b| self.nodes[b].is_active)];
        let primitive =
            Primitive::named(if name == "powf" && !is_active[1] { "passive power" } else { name })?;
        let (left, right) = (self.value(a), b.map_or(Ball::exact(0.0), |b| self.value(b)));
        let (centre, precision) = ([left.centre, right.centre], self.precision);
        let mut value = Ball::exact(primitive.value(precision.is_single, centre));
        let mut partials = primitive.partials(centre, b.is_some()).map(Ball::exact);
        let is_blurred = left.radius != 0.0 || right.radius != 0.0;
        for signs in &[[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]]
            [..usize::from(is_blurred) * if b.is_some() { 4 } else { 2 }]
        {
            let corner =
                [left.centre + signs[0] * left.radius, right.centre + signs[1] * right.radius];
            value.include(primitive.value(precision.is_single, corner));
            let moved = primitive.partials(corner, b.is_some());
            partials.iter_mut().zip(moved).for_each(|(partial, moved)| partial.include(moved));
        }
        let is_sum = matches!(name, "+" | "-");
        let is_certain = match is_sum {
            true => {
                value.centre == 0.0
                    || centre.contains(&0.0)
                    || centre.iter().all(|&operand| is_round(operand))
            }
            false => primitive.is_repeatable || (value.centre == 0.0 && is_round(centre[0])),
        };
        if value.centre.is_finite() && (is_blurred || !is_certain) {
            let size = if is_sum { centre[0].abs() + centre[1].abs() } else { value.centre.abs() };
            value.radius += ROUNDING * precision.epsilon * size;
        }
        let operands = [a, b.unwrap_or(a)];
        // The ends of a wide range say nothing of a periodic function between them.
        let is_periodic = matches!(name, "sin" | "cos" | "tan" | "fract" | "%" | "rem_euclid");
        if (is_periodic && left.radius > 0.05)
            || left.radius.is_infinite()
            || right.radius.is_infinite()
        {
            value.radius = f64::INFINITY;
        }
        let is_piecewise = matches!(primitive.rule, Rule::Pieces(_));
        if !is_piecewise && !matches!(name, "*" | "fused product") {
            // Two right formulas for one partial may cancel differently.
            let mut size = 1.0;
            let (low, third) = partials.split_at_mut(5);
            for orders in [low, third] {
                let sizes = orders.iter().map(|partial| partial.centre.abs());
                size = sizes.filter(|size| size.is_finite()).fold(size, f64::max);
                orders
                    .iter_mut()
                    .for_each(|partial| partial.radius += ROUNDING * precision.epsilon * size);
            }
        }
        // A remainder's slope by its divisor is an ordinary number, even where it is zero.
        let has_gates = is_piecewise && !matches!(name, "%" | "rem_euclid");
        let entry = |slot: usize, is_possible: bool| {
            let is_zero = partials[slot].centre == 0.0 && partials[slot].radius == 0.0;
            (is_possible && !(is_zero && (has_gates || slot >= 2))).then_some(partials[slot])
        };
        let first = [entry(0, is_active[0]), entry(1, is_active[1])];
        let second =
            [entry(2, is_active[0]), entry(3, is_active == [true; 2]), entry(4, is_active[1])];
        let second = second.map(|entry| entry.filter(|_| !is_piecewise));
        let third = [0, 1, 2, 3].map(|by_second| {
            let is_possible = (by_second == 3 || is_active[0]) && (by_second == 0 || is_active[1]);
            entry(5 + by_second, is_possible && !is_piecewise)
        });
        let is_active = first.iter().any(Option::is_some);
        let had_slope = operands.iter().any(|&operand| self.nodes[operand].is_active);
        match name {
            "abs" | "hypot" if had_slope && value.centre == 0.0 => self.ties.push(self.nodes.len()),
            "max" | "min" if had_slope && centre[0] == centre[1] => {
                self.ties.push(self.nodes.len())
            }
            "signum" | "copysign" if had_slope && centre[usize::from(b.is_some())] == 0.0 => {
                self.tied.push(operands[1]);
                self.ties.extend(b.map(|_| self.nodes.len()));
            }
            "shaped" => self.has_shapes = true,
            _ => {}
        }
        // A kink's slope may be that of one side, so what follows it stays active.
        let is_active = is_active || self.ties.last() == Some(&self.nodes.len());
        self.nodes.push(Node { value, is_active, operands, first, second, third });
        Some(self.nodes.len() - 1)
    }

    pub fn is_active(&self, float: Float) -> bool {
        self.nodes[float].is_active
    }

    /// Whether rolldiff may rightly differ from the chain rule: an equality has held, a kink may
    /// cancel against a side that was taken, or the general side of a smooth function is not
    /// finite.
    pub fn may_hide_a_slope(&self) -> bool {
        let is_sided = |&tie: &Float| {
            self.nodes[tie].operands.iter().any(|operand| self.tied.contains(operand))
        };
        let is_singular = |node: &Node| {
            node.first
                .iter()
                .chain(&node.second)
                .flatten()
                .chain([&node.value])
                .any(|ball| !ball.centre.is_finite())
        };
        self.has_equality
            || self.ties.iter().any(is_sided)
            || (self.has_shapes && self.nodes.iter().any(is_singular))
    }

    /// Whether no kink has been hit, and all values and partials are finite.
    pub fn is_regular(&self) -> bool {
        let is_finite = |node: &Node| {
            let partials = node.first.iter().chain(&node.second).chain(&node.third).flatten();
            partials.chain([&node.value]).all(|ball| ball.centre.abs() < self.precision.huge)
        };
        self.ties.is_empty() && self.nodes.iter().all(is_finite)
    }

    /// Whether a kink that has been hit goes into a curved function, in which it may cancel.
    pub fn has_curved_tie(&self, adjoints: &Entries) -> bool {
        let tangents = self.tangents(&self.ties.iter().map(|&tie| (tie, 1.0)).collect::<Vec<_>>());
        let curvatures = self.tangents_of_adjoints(adjoints, &tangents);
        self.ties.iter().any(|&tie| curvatures[tie].is_some())
    }

    /// Whether all that has a slope in `outputs` is computed from moderate numbers.
    pub fn is_moderate(&self, outputs: &[Float]) -> bool {
        let is_moderate = |float: Float| {
            self.value(float).centre.abs() + self.value(float).radius < self.precision.huge
        };
        let adjoints =
            self.adjoints(&outputs.iter().map(|&output| (output, 1.0)).collect::<Vec<_>>());
        let is_fine = |(float, node): (Float, &Node)| {
            let factors = node.operands.iter().filter(|_| node.second.iter().any(Option::is_some));
            adjoints[float].is_none()
                || !node.is_active
                || factors.copied().chain([float]).all(is_moderate)
        };
        // An output without a slope here may have one on another path, and then carries a zero
        // tangent.
        let is_spoilt = |&output: &Float| {
            !self.nodes[output].is_active && !self.value(output).centre.is_finite()
        };
        self.nodes.iter().enumerate().all(is_fine) && !outputs.iter().any(is_spoilt)
    }

    fn seeded(&self, seeds: &[(Float, f64)]) -> Entries {
        let mut entries = vec![None; self.nodes.len()];
        for &(float, seed) in seeds {
            self.precision.add(&mut entries[float], Ball::exact(seed));
        }
        entries
    }

    fn add_product(&self, sum: &mut Option<Ball>, a: Option<Ball>, b: Option<Ball>) {
        if let (Some(a), Some(b)) = (a, b) {
            self.precision.add(sum, self.precision.product(a, b));
        }
    }

    pub fn tangents(&self, direction: &[(Float, f64)]) -> Entries {
        let mut tangents = self.seeded(direction);
        for (float, node) in self.nodes.iter().enumerate() {
            for slot in 0..2 {
                let tangent = tangents[node.operands[slot]];
                self.add_product(&mut tangents[float], tangent, node.first[slot]);
            }
        }
        tangents
    }

    pub fn adjoints(&self, weights: &[(Float, f64)]) -> Entries {
        let mut adjoints = self.seeded(weights);
        for (float, node) in self.nodes.iter().enumerate().rev() {
            let adjoint = adjoints[float];
            (0..2).for_each(|slot| {
                self.add_product(&mut adjoints[node.operands[slot]], adjoint, node.first[slot])
            });
        }
        adjoints
    }

    /// The slopes of `adjoints` along the direction that gave `tangents`.
    pub fn tangents_of_adjoints(&self, adjoints: &Entries, tangents: &Entries) -> Entries {
        let mut slopes = vec![None; self.nodes.len()];
        for (float, node) in
            self.nodes.iter().enumerate().rev().filter(|(float, _)| adjoints[*float].is_some())
        {
            for slot in 0..2 {
                let (mut of_partial, slope) = (None, slopes[float]);
                for other in 0..2 {
                    self.add_product(
                        &mut of_partial,
                        tangents[node.operands[other]],
                        node.second[slot + other],
                    );
                }
                self.add_product(&mut slopes[node.operands[slot]], slope, node.first[slot]);
                self.add_product(&mut slopes[node.operands[slot]], adjoints[float], of_partial);
            }
        }
        slopes
    }

    /// The second derivatives of `adjoints` along the direction that gave `tangents`.
    pub fn bends_of_adjoints(&self, adjoints: &Entries, tangents: &Entries) -> Entries {
        let slopes = self.tangents_of_adjoints(adjoints, tangents);
        let along = |node: &Node, partials: &[Option<Ball>], moves: &Entries| {
            let mut sum = None;
            (0..2).for_each(|slot| {
                self.add_product(&mut sum, moves[node.operands[slot]], partials[slot])
            });
            sum
        };
        // The chain rule of the second order, for a function with these partials.
        let bend =
            |node: &Node, first: &[Option<Ball>], second: &[Option<Ball>], bends: &Entries| {
                let mut sum = along(node, first, bends);
                for slot in 0..2 {
                    self.add_product(
                        &mut sum,
                        tangents[node.operands[slot]],
                        along(node, &second[slot..], tangents),
                    );
                }
                sum
            };
        let mut of_values = vec![None; self.nodes.len()];
        for (float, node) in self.nodes.iter().enumerate() {
            of_values[float] = bend(node, &node.first, &node.second, &of_values);
        }
        let mut bends = vec![None; self.nodes.len()];
        for (float, node) in self.nodes.iter().enumerate().rev() {
            for slot in 0..2 {
                let (second, third) = (&node.second[slot..], &node.third[slot..]);
                let mixed = (slopes[float], along(node, second, tangents));
                let last = (adjoints[float], bend(node, second, third, &of_values));
                for (left, right) in [(bends[float], node.first[slot]), mixed, mixed, last] {
                    self.add_product(&mut bends[node.operands[slot]], left, right);
                }
            }
        }
        bends
    }
}

/// Sums of such numbers are exact in any order.
fn is_round(value: f64) -> bool {
    (value * 64.0).fract() == 0.0 && value.abs() < 1024.0
}
