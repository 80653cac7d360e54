use super::*;
use crate::graph::{Block, BufferId, BufferKind, Carried, Dependence, Failure, IntOp, Precision};

/// A loop over `i` in `0..n`, from the slice `x` to the slice `y`.
struct Kernel {
    graph: Graph,
    x: BufferId,
    y: BufferId,
    n: NodeId,
    i: NodeId,
    looped: Loop,
}

impl Kernel {
    fn new() -> Self {
        let mut graph = Graph::new(Precision::Double);
        let x = graph.new_buffer(Ty::Float, BufferKind::Input, None, Dependence::Active);
        let y = graph.new_buffer(Ty::Float, BufferKind::Output, None, Dependence::Active);
        let n = graph.var(Ty::Int, LoopId::TOP, Dependence::Passive);
        let (id, i) = graph.new_loop(LoopId::TOP);
        Self { graph, x, y, n, i, looped: Loop::new(id, i, n, Block::new()) }
    }

    /// `step * i + offset`
    fn at(&mut self, step: i64, offset: i64) -> NodeId {
        let base = self.graph.scale(self.i, step);
        self.graph.offset(base, offset)
    }

    fn exp_of(&mut self, buffer: BufferId, index: NodeId) -> NodeId {
        let element = self.graph.read(buffer, index);
        self.graph.math(Prim::Exp, &[element])
    }

    fn store(&mut self, index: NodeId, value: NodeId) {
        self.looped.body.push(Stmt::Store { buffer: self.y, index, value });
    }

    fn carry(&mut self, prim: Prim, term: NodeId) -> NodeId {
        let [current, result] = [self.looped.id, LoopId::TOP]
            .map(|at| self.graph.var(Ty::Float, at, Dependence::Active));
        let initial = self.graph.float(1.0);
        let next = self.graph.math(prim, &[current, term]);
        self.looped.carried.push(Carried { current, initial, next, result });
        next
    }

    fn plan(&mut self, exact: bool) -> Option<WideLoop> {
        vectorise(&mut self.graph, &[Stmt::Loop(self.looped.clone())], exact)
            .0
            .swap_remove(&self.looped.id)
    }

    /// The wide body in one line.
    fn accesses(&mut self) -> Option<String> {
        let access = |verb: &str, count: usize, place: &Place| match place {
            Place::Contiguous { .. } => verb.to_string(),
            Place::Packed { .. } => format!("{verb}_packed{count}"),
            Place::Run { .. } => format!("{verb}_run{count}"),
            Place::Checked { .. } => format!("{verb}_checked"),
        };
        let word = |stmt: &LaneStmt| match stmt {
            LaneStmt::Require(_) => "require".into(),
            LaneStmt::Call(_) => "call".into(),
            LaneStmt::Delay { .. } => "delay".into(),
            LaneStmt::Load { vars, place, .. } => access("load", vars.len(), place),
            LaneStmt::Store { values, place, .. } => access("store", values.len(), place),
            LaneStmt::Add { values, place, .. } => access("add", values.len(), place),
        };
        Some(self.plan(false)?.body.iter().map(word).collect::<Vec<_>>().join(" "))
    }
}

#[test]
fn adjacent_stores_form_runs_and_every_slice_gets_a_limit() {
    let mut k = Kernel::new();
    let value = k.exp_of(k.x, k.i);
    for offset in 0..6 {
        let index = k.at(6, offset);
        k.store(index, value);
    }
    assert_eq!(k.accesses().unwrap(), "load store_run4 store_run2");
    let wide = k.plan(false).unwrap();
    let reaches = wide.limits.iter().map(|limit| match *limit {
        Limit::Within { reach, high: Bound::Len(buffer), .. } => (buffer, reach),
        other => panic!("{other:?}"),
    });
    assert_eq!(reaches.collect::<Vec<_>>(), [(k.x, 0), (k.y, 5)]);
    assert_ne!(wide.tail, Tail::Scalar);
}

#[test]
fn only_plain_sums_are_split() {
    for (prim, stores_partial_sum, expected) in
        [(Prim::Add, false, true), (Prim::Mul, false, false), (Prim::Add, true, false)]
    {
        let mut k = Kernel::new();
        let term = k.exp_of(k.x, k.i);
        let next = k.carry(prim, term);
        if stores_partial_sum {
            k.store(k.i, next);
        }
        assert_eq!(k.plan(false).is_some(), expected);
    }
}

#[test]
fn exact_code_has_no_vector_math_and_no_split_sums() {
    for (prim, sums, expected) in
        [(Prim::Sqrt, false, true), (Prim::Exp, false, false), (Prim::Sqrt, true, false)]
    {
        let mut k = Kernel::new();
        let element = k.graph.read(k.x, k.i);
        let value = k.graph.math(prim, &[element]);
        k.store(k.i, value);
        if sums {
            k.carry(Prim::Add, value);
        }
        assert_eq!(k.plan(true).is_some(), expected);
    }
}

#[test]
fn a_recurrence_through_memory_stays_scalar() {
    for (distance, expected) in [(0, true), (1, false), (-1, false), (100, true)] {
        let mut k = Kernel::new();
        let var = k.graph.var(Ty::Float, k.looped.id, Dependence::Active);
        k.looped.body.push(Stmt::Load { var, buffer: k.y, index: k.i });
        let index = k.at(1, distance);
        let value = k.graph.math(Prim::Exp, &[var]);
        k.store(index, value);
        assert_eq!(k.plan(false).is_some(), expected, "{distance}");
    }
}

#[test]
fn two_halves_of_a_slice_are_compared_at_run_time() {
    let mut k = Kernel::new();
    let value = k.exp_of(k.x, k.i);
    let upper = k.graph.integer(IntOp::Add, k.i, k.n);
    k.store(k.i, value);
    k.store(upper, value);
    assert!(k.plan(false).unwrap().limits.iter().any(|limit| matches!(limit, Limit::Apart { .. })));
}

#[test]
fn periodic_and_special_edges_are_peeled() {
    let mut k = Kernel::new();
    let before = k.at(1, -1);
    let after = k.at(1, 1);
    let zero = k.graph.int(0);
    let wrapped = k.graph.integer(IntOp::RemUnsigned, after, k.n);
    let holds = k.graph.compare(Op::LessUnsigned, wrapped, k.n);
    k.looped.body.push(Stmt::Check { holds, failure: Failure::Index { index: wrapped, len: k.n } });
    let left = k.exp_of(k.x, before);
    let right = k.exp_of(k.x, wrapped);
    let is_first = k.graph.compare(Op::Equal, k.i, zero);
    let value = k.graph.select(is_first, left, right);
    k.store(k.i, value);
    assert_eq!(k.accesses().unwrap(), "load store");
}

#[test]
fn overlapping_additions_become_one() {
    let mut k = Kernel::new();
    let value = k.exp_of(k.x, k.i);
    for offset in -1..=1 {
        let index = k.at(1, offset);
        k.looped.body.push(Stmt::Add { buffer: k.y, index, value });
    }
    assert_eq!(k.accesses().unwrap(), "load delay delay add");
}

#[test]
fn a_tabled_index_is_unchecked_only_if_every_entry_fits() {
    for (len, expected) in [(20, "load_run1 load_run1 store"), (19, "load_run1 load_checked store")]
    {
        let mut k = Kernel::new();
        k.graph.buffer_mut(k.x).len = Some(len);
        let entries: Vec<NodeId> = (0..20).map(|entry| k.graph.int(entry * 7 % 20)).collect();
        let table = k.graph.table(&entries);
        let index = k.graph.read(table, k.i);
        let value = k.exp_of(k.x, index);
        k.store(k.i, value);
        assert_eq!(k.accesses().unwrap(), expected);
    }
}

#[test]
fn short_loops_and_bare_gathers_stay_scalar() {
    let mut k = Kernel::new();
    let value = k.exp_of(k.x, k.i);
    k.store(k.i, value);
    k.looped.trips = k.graph.int(3);
    assert!(k.plan(false).is_none());

    let mut k = Kernel::new();
    let indices = k.graph.new_buffer(Ty::Int, BufferKind::Input, None, Dependence::Passive);
    let index = k.graph.read(indices, k.i);
    let value = k.graph.read(k.x, index);
    k.store(k.i, value);
    assert!(k.plan(false).is_none());
}

#[test]
fn runs_without_gaps_are_packed() {
    let mut k = Kernel::new();
    let value = k.exp_of(k.x, k.i);
    for offset in 0..3 {
        let index = k.at(3, offset);
        k.store(index, value);
    }
    assert_eq!(k.accesses().unwrap(), "load store_packed3");
}

#[test]
fn the_terms_of_a_sum_are_added_up_before_they_join_it() {
    let mut k = Kernel::new();
    let first = k.exp_of(k.x, k.i);
    let second = k.graph.read(k.x, k.i);
    let partial = k.carry(Prim::Add, first);
    k.looped.carried[0].next = k.graph.math(Prim::Sub, &[partial, second]);
    let Sum { current, next, .. } = k.plan(false).unwrap().sums[0];
    assert!(k.graph[next].operands().contains(&current));
}
