//! Typed-out repetition, with the near misses that must not become a part of the loop.

use super::grammar::Expander;

/// Stands for a constant that may differ from copy to copy.
pub const VARYING: &str = "§";
const COUNTER: &str = "¤";

const NEAR_MISSES: [(&str, &str); 10] = [
    (" + ‹", " - ‹"),
    (" - ‹", " + ‹"),
    (" * ‹", " + ‹"),
    (".sin()", ".cos()"),
    (".max(", ".min("),
    ("› < ", "› > "),
    ("x[", "p[0] * x["),
    ("‹x[", "‹p["),
    (COUNTER, "1usize"),
    (" += ", " -= "),
];

impl Expander {
    /// Copies of `template` for many values of a counter.
    pub(super) fn typed_out(&mut self, template: &str, separator: &str) -> Option<String> {
        let counters = format!("({COUNTER} + 1); ({COUNTER} - 1); {COUNTER}");
        let text = self.expand(&format!("[`-sweep``+counter {counters}`{template}]"))?;
        let text = &text[1..text.len() - 1];
        let mut values: Vec<usize> = (1..self.length - 1).collect();
        match self.random.below(8) {
            0 => values.reverse(),
            1 => values.retain(|value| value % 5 != 0),
            2 => (1..values.len()).for_each(|end| values.swap(end, self.random.below(end + 1))),
            3 => values.push(self.random.pick(&values)),
            _ => {}
        }
        let (is_uniform, rarity) = (self.random.one_in(2), self.random.pick(&[6, 15, 15, 1000]));
        let constants =
            ["0.0", "1.0", "0.5", "0.31", "0.47", "0.83", "0.59", "0.67", "0.23", "0.71"];
        let copy = |(rank, value): (usize, &usize)| {
            let is_odd = self.random.one_in(rarity);
            let (from, to) = if is_odd { self.random.pick(&NEAR_MISSES) } else { ("", "") };
            // Neither a pair nor a slice can be multiplied, and a product is no reference.
            let is_scalar = [".sin_cos", "x[..", "&x["].iter().all(|other| !text.contains(other));
            // An index must stay with the condition that keeps it in range.
            let breaks_a_guard = from == COUNTER && text.contains(" < n {");
            let to =
                if (to.starts_with("p[0]") && !is_scalar) || breaks_a_guard { from } else { to };
            let constant = if is_uniform && !is_odd { "0.5" } else { self.random.pick(&constants) };
            let copy = text
                .replacen(from, to, 1)
                .replace(VARYING, constant)
                .replace(COUNTER, &format!("{value}usize"));
            if rank == 0 { copy } else { format!("«{separator}{copy}»") }
        };
        Some(values.iter().enumerate().map(copy).collect())
    }
}
