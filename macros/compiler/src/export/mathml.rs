//! MathML Core, as one XML document.

use super::equations::Notation;

pub struct MathMl;

fn token(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escaped(text))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Browsers ignore `columnalign`, and each has its own word for the left.
fn cell(content: &str) -> String {
    format!(
        "<mtd columnalign=\"left\" style=\"text-align: left; text-align: \
         -webkit-left\">{content}</mtd>"
    )
}

impl Notation for MathMl {
    fn word(word: &str) -> String {
        token("mi", word)
    }

    fn greek(_name: &str, letter: char) -> String {
        token("mi", &letter.to_string())
    }

    fn number(digits: &str) -> String {
        token("mn", digits)
    }

    fn sign(sign: char) -> String {
        token("mo", &sign.to_string())
    }

    /// Ordinary spaces at the ends would be dropped.
    fn text(text: &str) -> String {
        token("mtext", &text.replace(' ', "\u{a0}"))
    }

    fn row(parts: &[String]) -> String {
        format!("<mrow>{}</mrow>", parts.concat())
    }

    fn fenced([open, close]: [char; 2], inner: &str) -> String {
        Self::row(&[Self::sign(open), inner.to_owned(), Self::sign(close)])
    }

    fn fraction(above: &str, below: &str) -> String {
        format!("<mfrac>{above}{below}</mfrac>")
    }

    fn root(inner: &str, degree: Option<&str>) -> String {
        degree.map_or(format!("<msqrt>{inner}</msqrt>"), |degree| {
            format!("<mroot>{inner}{degree}</mroot>")
        })
    }

    fn subscript(base: &str, index: &str) -> String {
        format!("<msub>{base}{index}</msub>")
    }

    fn superscript(base: &str, exponent: &str) -> String {
        format!("<msup>{base}{exponent}</msup>")
    }

    fn cases(rows: &[[String; 2]]) -> String {
        let rows: String = rows
            .iter()
            .map(|[value, when]| format!("<mtr>{}{}</mtr>", cell(value), cell(when)))
            .collect();
        Self::row(&[Self::sign('{'), format!("<mtable>{rows}</mtable>")])
    }

    fn document(title: &str, lines: &[(usize, String)]) -> String {
        let row = |(depth, line): &(usize, String)| {
            format!("<mtr>{}</mtr>\n", cell(&format!("<mspace width=\"{depth}em\"/>{line}")))
        };
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <math xmlns=\"http://www.w3.org/1998/Math/MathML\" display=\"block\" alttext=\"{}\">\n\
             <mtable displaystyle=\"true\">\n{}</mtable>\n</math>\n",
            escaped(title),
            lines.iter().map(row).collect::<String>()
        )
    }
}
