//! The statements that narrow `__span` to the iterations that meet a wide loop's limits.

use super::printer::Printer;
use crate::graph::{LoopId, NodeId};
use crate::vectorise::{Bound, Limit};

impl Printer<'_> {
    /// The limits that peel the edges come first. Those on indices then nearly always hold, and get
    /// a quick test. Where that is made for a whole outer loop, LLVM moves it out of that loop.
    pub(super) fn limits(&mut self, limits: &[Limit]) -> String {
        let mut edges = String::new();
        let mut tests = String::new();
        let mut narrowings = String::new();
        for &limit in limits {
            match self.index_limit(limit) {
                Some((start, extremes, rest)) => {
                    for end in extremes.map_or(vec![start], Vec::from) {
                        tests += &format!(" & __span.fits({}, {rest})", self.expression(end));
                    }
                    narrowings += &format!(".fitted({}, {rest})", self.expression(start));
                }
                None => edges += &self.limit(limit),
            }
        }
        format!("__span = __span{edges}; if !(true{tests}) {{ __span = __span{narrowings}; }}")
    }

    /// Whether some iterations are expected to fall outside the limits.
    pub(super) fn has_edges(&mut self, limits: &[Limit]) -> bool {
        limits.iter().any(|&limit| {
            matches!(limit, Limit::Within { .. }) && self.index_limit(limit).is_none()
        })
    }

    /// The start, its extremes and the other arguments of `fits`, if the limit looks like that of a
    /// rising index.
    fn index_limit(&mut self, limit: Limit) -> Option<(NodeId, Option<[NodeId; 2]>, String)> {
        let Limit::Within { start, step, reach, low: Bound::At(low), high, extremes } = limit
        else {
            return None;
        };
        let is_index = matches!(high, Bound::Len(_) | Bound::AtMostLen(..))
            || self.graph[start].scope != LoopId::TOP;
        let rises = self.graph.as_int(step).is_some_and(|step| step >= 0);
        (is_index && rises && self.graph.as_int(low) == Some(0)).then(|| {
            let high = self.bound(high, "<i64>::MAX");
            (start, extremes, format!("{}, {reach}i64, {high}", self.expression(step)))
        })
    }

    fn limit(&mut self, limit: Limit) -> String {
        match limit {
            Limit::Within { start, step, reach, low, high, .. } => {
                let low = self.bound(low, "<i64>::MIN");
                let high = self.bound(high, "<i64>::MAX");
                format!(
                    ".within({}, {}, {reach}i64, {low}, {high})",
                    self.expression(start),
                    self.expression(step)
                )
            }
            Limit::Apart { distance, step, reach } => {
                format!(
                    ".apart({}, {}, {reach}i64, __width)",
                    self.expression(distance),
                    self.expression(step)
                )
            }
            Limit::Holds(condition) => format!(".only_if({})", self.expression(condition)),
        }
    }

    fn bound(&mut self, bound: Bound, open: &str) -> String {
        match bound {
            Bound::Open => open.into(),
            Bound::At(id) => self.expression(id),
            Bound::After(id) => format!("<i64>::saturating_add({}, 1i64)", self.expression(id)),
            Bound::Len(buffer) => format!("<[_]>::len({}) as i64", self.buffer(buffer)),
            Bound::AtMostLen(id, buffer) => {
                format!(
                    "::core::cmp::min({}, {})",
                    self.expression(id),
                    self.bound(Bound::Len(buffer), open)
                )
            }
        }
    }
}
