//! Node constructors. They apply only identities that keep every bit of the result.

use super::thresholds::MAX_IMPLICATION_NODES;
use super::{BufferId, BufferKind, Graph, IntOp, IntTy, Node, NodeId, Op, Precision, Prim, Ty};
use indexmap::IndexMap;

impl Graph {
    /// The node for any `op` but a variable.
    pub fn apply(&mut self, op: Op, args: &[NodeId]) -> NodeId {
        match op {
            Op::Float(_) => self.intern(op, args, Ty::Float),
            Op::Int(value) => self.int(value),
            Op::Bool(value) => self.bool(value),
            Op::Var => unreachable!("variables are made by `Graph::var`"),
            Op::Read(buffer) => self.read(buffer, args[0]),
            Op::Math(prim) => self.math(prim, args),
            Op::Integer(op) => self.integer(op, args[0], args[1]),
            Op::Less | Op::LessEqual | Op::Equal | Op::LessUnsigned => {
                self.compare(op, args[0], args[1])
            }
            Op::Fits(op) => self.fits(op, [args[0], args[1], args[2]]),
            Op::Not => self.not(args[0]),
            Op::And => self.and(args[0], args[1]),
            Op::Or => self.or(args[0], args[1]),
            Op::Select => self.select(args[0], args[1], args[2]),
            Op::ToFloat(ty) => self.cast_to_float(ty, args[0]),
            Op::ToInt(ty) => self.cast_to_int(ty, args[0]),
        }
    }

    /// `id` again, on the operands that `replace` gives.
    pub fn rebuild(&mut self, id: NodeId, mut replace: impl FnMut(NodeId) -> NodeId) -> NodeId {
        let node = self[id];
        let mut args = node.args;
        let mut changed = false;
        for arg in &mut args[..node.operands().len()] {
            let old = std::mem::replace(arg, replace(*arg));
            changed |= old != *arg;
        }
        if !changed {
            return id;
        }
        let copy = self.apply(node.op, &args[..node.operands().len()]);
        self.name_after(copy, &[id]);
        copy
    }

    /// `root` with the nodes that `copies` maps replaced. Adds all that it visits to `copies`.
    pub fn substitute(&mut self, root: NodeId, copies: &mut IndexMap<NodeId, NodeId>) -> NodeId {
        for id in self.backward_slice(&[root], |id| copies.contains_key(&id)) {
            let copy = self.rebuild(id, |operand| copies[&operand]);
            copies.insert(id, copy);
        }
        copies[&root]
    }

    pub fn float(&mut self, value: f64) -> NodeId {
        self.intern(Op::Float(self.precision.round(value).to_bits()), &[], Ty::Float)
    }

    pub fn int(&mut self, value: i64) -> NodeId {
        self.intern(Op::Int(value), &[], Ty::Int)
    }

    pub fn bool(&mut self, value: bool) -> NodeId {
        self.intern(Op::Bool(value), &[], Ty::Bool)
    }

    pub fn zero(&mut self, ty: Ty) -> NodeId {
        match ty {
            Ty::Float => self.float(0.0),
            Ty::Int => self.int(0),
            Ty::Bool => self.bool(false),
        }
    }

    #[inline(always)]
    pub fn as_float(&self, id: NodeId) -> Option<f64> {
        if let Op::Float(bits) = self[id].op { Some(f64::from_bits(bits)) } else { None }
    }

    #[inline(always)]
    pub fn as_int(&self, id: NodeId) -> Option<i64> {
        if let Op::Int(value) = self[id].op { Some(value) } else { None }
    }

    #[inline(always)]
    pub fn as_bool(&self, id: NodeId) -> Option<bool> {
        if let Op::Bool(value) = self[id].op { Some(value) } else { None }
    }

    /// The `a` of `-a`.
    #[inline(always)]
    pub fn negated(&self, id: NodeId) -> Option<NodeId> {
        if let Node { op: Op::Math(Prim::Neg), args: [a, ..], .. } = self[id] {
            Some(a)
        } else {
            None
        }
    }

    pub fn read(&mut self, buffer: BufferId, index: NodeId) -> NodeId {
        let ty = self.buffer(buffer).ty;
        if let (BufferKind::Table(entries), Some(at)) =
            (&self.buffer(buffer).kind, self.as_int(index))
        {
            return entries.get(at as usize).copied().unwrap_or_else(|| self.zero(ty));
        }
        self.intern(Op::Read(buffer), &[index], ty)
    }

    pub fn read_at(&mut self, buffer: BufferId, index: usize) -> NodeId {
        let index = self.int(index as i64);
        self.read(buffer, index)
    }

    pub fn math(&mut self, prim: Prim, args: &[NodeId]) -> NodeId {
        if self[args[0]].is_constant()
            && args.iter().all(|&arg| self[arg].is_constant())
            && (self.precision != Precision::Generic || prim == Prim::Neg)
            && !prim.is_special()
        {
            let number = |&arg: &NodeId| self.as_float(arg).or(self.as_int(arg).map(|n| n as f64));
            let values: Vec<f64> = args.iter().filter_map(number).collect();
            let value = prim.evaluate(self.precision, &values);
            return self.float(if prim == Prim::ToSingle {
                Precision::Single.round(value)
            } else {
                value
            });
        }
        let simpler = match *args {
            [a] if matches!(prim, Prim::Neg) => self.negated(a),
            [a, b] => self.simplify(prim, a, b),
            _ => None,
        };
        match simpler {
            Some(id) => id,
            None => self.intern(Op::Math(prim), args, Ty::Float),
        }
    }

    /// Signs move outwards through products, where a sum can absorb them.
    fn simplify(&mut self, prim: Prim, a: NodeId, b: NodeId) -> Option<NodeId> {
        const MINUS_ZERO: u64 = 1 << 63;
        const ONE: u64 = 1f64.to_bits();
        const MINUS_ONE: u64 = (-1f64).to_bits();
        const NEG: Op = Op::Math(Prim::Neg);
        let left = &self[a];
        let right = &self[b];
        let inner_a = left.args[0];
        let inner_b = right.args[0];
        Some(match (prim, left.op, right.op) {
            (Prim::Add, _, Op::Float(MINUS_ZERO)) | (Prim::Sub, _, Op::Float(0)) => a,
            (Prim::Add, Op::Float(MINUS_ZERO), _) | (Prim::Mul, Op::Float(ONE), _) => b,
            (Prim::Mul | Prim::Div, _, Op::Float(ONE)) | (Prim::Powi, _, Op::Int(1)) => a,
            (Prim::Mul | Prim::Div, _, Op::Float(MINUS_ONE)) => self.neg(a),
            (Prim::Mul, Op::Float(MINUS_ONE), _) => self.neg(b),
            (Prim::Add, _, NEG) => self.math(Prim::Sub, &[a, inner_b]),
            (Prim::Add, NEG, _) => self.math(Prim::Sub, &[b, inner_a]),
            (Prim::Sub, _, NEG) => self.math(Prim::Add, &[a, inner_b]),
            (Prim::Mul | Prim::Div, NEG, _) => {
                let magnitude = self.math(prim, &[inner_a, b]);
                self.neg(magnitude)
            }
            (Prim::Mul | Prim::Div, _, NEG) => {
                let magnitude = self.math(prim, &[a, inner_b]);
                self.neg(magnitude)
            }
            (Prim::Powi, _, Op::Int(0)) => self.float(1.0),
            (Prim::Powi, _, Op::Int(2)) => self.math(Prim::Mul, &[a, a]),
            (Prim::Max | Prim::Min, ..) if a == b => a,
            _ => return None,
        })
    }

    pub fn neg(&mut self, a: NodeId) -> NodeId {
        self.math(Prim::Neg, &[a])
    }

    pub fn integer(&mut self, op: IntOp, a: NodeId, b: NodeId) -> NodeId {
        match (op, self.as_int(a), self.as_int(b)) {
            (_, Some(a), Some(b)) => self.int(op.apply(a, b)),
            (IntOp::Add | IntOp::Mul, Some(_), None) => self.integer(op, b, a),
            (IntOp::Add, _, Some(0))
            | (IntOp::Mul | IntOp::Div | IntOp::DivUnsigned, _, Some(1)) => a,
            (IntOp::Mul, _, Some(0)) => b,
            (IntOp::Sub, _, Some(constant)) => self.offset(a, constant.wrapping_neg()),
            (IntOp::Sub, ..) if a == b => self.int(0),
            (IntOp::Sub, ..) if self[a].op == Op::Integer(IntOp::Add) && self[a].args[0] == b => {
                self[a].args[1]
            }
            _ => self
                .lift_offsets(op, a, b)
                .unwrap_or_else(|| self.intern(Op::Integer(op), &[a, b], Ty::Int)),
        }
    }

    /// Keeps a constant term outermost, so that neighbouring indices share their base.
    fn lift_offsets(&mut self, op: IntOp, a: NodeId, b: NodeId) -> Option<NodeId> {
        let (left, shift) = self.split_offset(a);
        let (right, other) = self.split_offset(b);
        let (base, offset) = match (op, self.as_int(b)) {
            (IntOp::Add, Some(constant)) if shift != 0 => (left, shift.wrapping_add(constant)),
            (IntOp::Mul, Some(constant)) if shift != 0 => {
                (self.integer(op, left, b), shift.wrapping_mul(constant))
            }
            (IntOp::Add | IntOp::Sub, None) if shift != 0 || other != 0 => {
                (self.integer(op, left, right), op.apply(shift, other))
            }
            _ => return None,
        };
        Some(self.offset(base, offset))
    }

    /// `id` as a base and a constant added to it.
    pub fn split_offset(&self, id: NodeId) -> (NodeId, i64) {
        match self[id] {
            Node { op: Op::Integer(IntOp::Add), args: [base, offset, _], .. } => {
                self.as_int(offset).map_or((id, 0), |offset| (base, offset))
            }
            _ => (id, 0),
        }
    }

    /// Whether two indices differ by a constant other than zero.
    pub fn are_apart(&self, a: NodeId, b: NodeId) -> bool {
        a != b && self.base_and_offset(a).0 == self.base_and_offset(b).0
    }

    /// `a + constant`
    pub fn offset(&mut self, a: NodeId, constant: i64) -> NodeId {
        let constant = self.int(constant);
        self.integer(IntOp::Add, a, constant)
    }

    /// `a * constant`
    pub fn scale(&mut self, a: NodeId, constant: i64) -> NodeId {
        let constant = self.int(constant);
        self.integer(IntOp::Mul, a, constant)
    }

    pub fn compare(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        let order = match (self[a].op, self[b].op) {
            (Op::Int(a), Op::Int(b)) if op == Op::LessUnsigned => Some((a as u64).cmp(&(b as u64))),
            (Op::Int(a), Op::Int(b)) => Some(a.cmp(&b)),
            (Op::Float(a), Op::Float(b)) if self.precision != Precision::Generic => {
                f64::from_bits(a).partial_cmp(&f64::from_bits(b))
            }
            _ if a == b && self[a].ty == Ty::Int => Some(std::cmp::Ordering::Equal),
            _ => return self.intern(op, &[a, b], Ty::Bool),
        };
        self.bool(order.is_some_and(|order| match op {
            Op::LessEqual => order.is_le(),
            Op::Equal => order.is_eq(),
            _ => order.is_lt(),
        }))
    }

    pub fn fits(&mut self, op: IntOp, args: [NodeId; 3]) -> NodeId {
        match args.map(|arg| self.as_int(arg)) {
            [Some(a), Some(b), Some(code)] => self.bool(IntTy::with_code(code).fits(op, a, b)),
            _ => self.intern(Op::Fits(op), &args, Ty::Bool),
        }
    }

    pub fn int_min(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let less = self.compare(Op::Less, a, b);
        self.select(less, a, b)
    }

    /// The constant of `int_min(a, constant)`.
    pub fn as_capped(&self, id: NodeId) -> Option<i64> {
        let Node { op: Op::Select, args: [less, a, cap], .. } = self[id] else { return None };
        self.as_int(cap).filter(|_| self[less].op == Op::Less && self[less].operands() == [a, cap])
    }

    pub fn int_max(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let less = self.compare(Op::Less, a, b);
        self.select(less, b, a)
    }

    /// `0 < a`
    pub fn is_positive(&mut self, a: NodeId) -> NodeId {
        let zero = self.int(0);
        self.compare(Op::Less, zero, a)
    }

    /// How many times a loop of these `trips` runs, unless it stops early.
    pub fn count(&mut self, trips: NodeId) -> NodeId {
        let zero = self.int(0);
        self.int_max(trips, zero)
    }

    pub fn not(&mut self, a: NodeId) -> NodeId {
        match self[a].op {
            Op::Bool(value) => self.bool(!value),
            Op::Not => self[a].args[0],
            _ => self.intern(Op::Not, &[a], Ty::Bool),
        }
    }

    fn are_opposite(&self, a: NodeId, b: NodeId) -> bool {
        (self[a].op == Op::Not && self[a].args[0] == b)
            || (self[b].op == Op::Not && self[b].args[0] == a)
    }

    /// Whether `a` is visibly a conjunction that includes `b`.
    pub fn implies(&self, a: NodeId, b: NodeId) -> bool {
        let mut pending = vec![a];
        for _ in 0..MAX_IMPLICATION_NODES {
            match pending.pop() {
                Some(next) if next == b => return true,
                Some(next) if self[next].op == Op::And => {
                    pending.extend_from_slice(self[next].operands())
                }
                Some(_) => {}
                None => break,
            }
        }
        false
    }

    pub fn and(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (self.as_bool(a), self.as_bool(b)) {
            (Some(true), _) | (_, Some(false)) => b,
            (Some(false), _) | (_, Some(true)) => a,
            _ if self.implies(a, b) => a,
            _ if self.implies(b, a) => b,
            _ if self.are_opposite(a, b) => self.bool(false),
            _ => self.intern(Op::And, &[a, b], Ty::Bool),
        }
    }

    pub fn or(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let Node { op: left, args: [p, q, _], .. } = self[a];
        let Node { op: right, args: [r, s, _], .. } = self[b];
        match (left, right) {
            (Op::Bool(false), _) | (_, Op::Bool(true)) => b,
            (Op::Bool(true), _) | (_, Op::Bool(false)) => a,
            _ if self.implies(a, b) => b,
            _ if self.implies(b, a) => a,
            _ if self.are_opposite(a, b) => self.bool(true),
            (Op::And, Op::And) if p == r && self.are_opposite(q, s) => p,
            (Op::And, Op::And) if q == s && self.are_opposite(p, r) => q,
            _ => self.intern(Op::Or, &[a, b], Ty::Bool),
        }
    }

    pub fn select(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        match self[condition].op {
            Op::Bool(value) => return if value { then } else { otherwise },
            Op::Not => return self.select(self[condition].args[0], otherwise, then),
            _ => {}
        }
        let side = |id: NodeId, side: usize| match self[id] {
            Node { op: Op::Select, args, .. } if args[0] == condition => args[side],
            _ => id,
        };
        let then = side(then, 1);
        let otherwise = side(otherwise, 2);
        if then == otherwise {
            return then;
        }
        if self[then].ty == Ty::Bool {
            let opposite = self.not(condition);
            let first = self.and(condition, then);
            let second = self.and(opposite, otherwise);
            return self.or(first, second);
        }
        self.intern(Op::Select, &[condition, then, otherwise], self[then].ty)
    }

    pub fn cast_to_float(&mut self, from: IntTy, a: NodeId) -> NodeId {
        match self.as_int(a).map(|value| from.wrap(value.into())) {
            Some(value) if self.precision == Precision::Single => {
                self.float(f64::from(value as f32))
            }
            Some(value) => self.float(value as f64),
            None => self.intern(Op::ToFloat(from), &[a], Ty::Float),
        }
    }

    pub fn cast_to_int(&mut self, to: IntTy, a: NodeId) -> NodeId {
        match self[a].op {
            Op::Float(bits) => self.int(to.saturate(f64::from_bits(bits)) as i64),
            Op::Int(value) => self.int(to.wrap(value.into()) as i64),
            _ if self[a].ty == Ty::Int && to.bits() == 64 => a,
            _ => self.intern(Op::ToInt(to), &[a], Ty::Int),
        }
    }
}
