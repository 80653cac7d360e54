//! LaTeX for a document that loads `amsmath`.

use super::equations::Notation;

pub struct Latex;

/// pdfLaTeX knows few characters beyond ASCII, so those are written as their code points.
fn escaped(text: &str) -> String {
    let each = |c: char| match c {
        '_' | '#' | '%' | '&' | '$' | '{' | '}' => format!("\\{c}"),
        '\\' | '^' | '~' | '\u{80}'.. => format!("u{:04X}", c as u32),
        _ => c.to_string(),
    };
    text.chars().map(each).collect()
}

impl Notation for Latex {
    fn word(word: &str) -> String {
        if word.len() == 1 { escaped(word) } else { format!("\\mathrm{{{}}}", escaped(word)) }
    }

    fn greek(name: &str, _letter: char) -> String {
        format!("\\{name}")
    }

    fn number(digits: &str) -> String {
        digits.to_owned()
    }

    fn sign(sign: char) -> String {
        let command = match sign {
            '−' => "-",
            '←' => "\\leftarrow",
            '…' => "\\dots",
            '⋅' => "\\cdot",
            '×' => "\\times",
            '≤' => "\\le",
            '∧' => "\\land",
            '∨' => "\\lor",
            '¬' => "\\lnot",
            '∞' => "\\infty",
            '⌊' => "\\lfloor",
            '⌋' => "\\rfloor",
            '⌈' => "\\lceil",
            '⌉' => "\\rceil",
            _ => return sign.to_string(),
        };
        command.to_owned()
    }

    fn text(text: &str) -> String {
        format!("\\text{{{}}}", escaped(text))
    }

    fn row(parts: &[String]) -> String {
        parts.join(" ")
    }

    fn fenced([open, close]: [char; 2], inner: &str) -> String {
        format!("\\left{} {inner} \\right{}", Self::sign(open), Self::sign(close))
    }

    fn fraction(above: &str, below: &str) -> String {
        format!("\\frac{{{above}}}{{{below}}}")
    }

    fn root(inner: &str, degree: Option<&str>) -> String {
        format!("\\sqrt{}{{{inner}}}", degree.map_or(String::new(), |degree| format!("[{degree}]")))
    }

    fn subscript(base: &str, index: &str) -> String {
        if base.contains(['_', '^']) {
            format!("{{{base}}}_{{{index}}}")
        } else {
            format!("{base}_{{{index}}}")
        }
    }

    fn superscript(base: &str, exponent: &str) -> String {
        if base.contains('^') {
            format!("{{{base}}}^{{{exponent}}}")
        } else {
            format!("{base}^{{{exponent}}}")
        }
    }

    fn cases(rows: &[[String; 2]]) -> String {
        let rows: Vec<String> = rows.iter().map(|row| row.join(" & ")).collect();
        format!("\\begin{{cases}} {} \\end{{cases}}", rows.join(" \\\\ "))
    }

    fn document(title: &str, lines: &[(usize, String)]) -> String {
        let lines: Vec<String> = lines
            .iter()
            .map(|(depth, line)| format!("& {}{line}", "\\quad ".repeat(*depth)))
            .collect();
        format!("% {title}\n\\begin{{align*}}\n{}\n\\end{{align*}}\n", lines.join(" \\\\\n"))
    }
}
