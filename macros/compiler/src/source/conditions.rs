//! Whether a `cfg` holds: yes, no, or unknown.

use super::lexer::Code;
use std::cell::OnceCell;
use std::rc::Rc;

/// Options are written as `name` or `name="value"`, as rustc prints them.
#[derive(Default)]
pub struct Configuration {
    /// Those that the command line sets, if there is one.
    given: Option<Vec<String>>,
    /// Asks for those that rustc sets itself. That takes a process, so it waits until one is met.
    ask: Option<fn() -> Option<Vec<String>>>,
    built_in: Rc<OnceCell<Option<Vec<String>>>>,
    is_of_dependency: bool,
}

impl Configuration {
    pub fn new(given: Vec<String>, ask: fn() -> Option<Vec<String>>) -> Self {
        let tidy = |option: String| {
            option
                .split_once('=')
                .map_or(option.clone(), |(name, value)| format!("{}={}", name.trim(), value.trim()))
        };
        Self {
            given: Some(given.into_iter().map(tidy).collect()),
            ask: Some(ask),
            ..Self::default()
        }
    }

    /// For a crate that is built for the same target, with the `given` options.
    pub fn of_dependency(&self, given: Vec<String>) -> Self {
        Self {
            ask: self.ask,
            built_in: self.built_in.clone(),
            is_of_dependency: true,
            ..Self::new(given, || None)
        }
    }

    pub fn holds(&self, predicate: &Code) -> Option<bool> {
        match &predicate.tokens().collect::<Vec<Code>>()[..] {
            [word] if word.is("true") || word.is("false") => Some(word.is("true")),
            [name] => self.is_set(name.name(), name.name()),
            [name, equals, value] if equals.is("=") => {
                self.is_set(name.name(), &format!("{}={:?}", name.name(), value.string_value()?))
            }
            [name, group] if group.opens_with('(') => {
                let parts: Vec<Option<bool>> =
                    group.inside().list().iter().map(|part| self.holds(part)).collect();
                let unless = |decisive: bool| match parts.contains(&Some(decisive)) {
                    true => Some(decisive),
                    false => (!parts.contains(&None)).then_some(!decisive),
                };
                match name.as_str() {
                    "all" => unless(false),
                    "any" => unless(true),
                    "not" => unless(false).map(|holds| !holds),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn is_set(&self, name: &str, option: &str) -> Option<bool> {
        // A dependency may have a profile of its own, which cargo does not record.
        if self.is_of_dependency && name == "debug_assertions" {
            return None;
        }
        let has = |options: &[String]| options.iter().any(|set| set == option);
        let is_given = has(self.given.as_ref()?);
        if is_given
            || matches!(
                name,
                "feature" | "debug_assertions" | "test" | "doc" | "doctest" | "clippy"
            )
        {
            return Some(is_given);
        }
        self.built_in.get_or_init(self.ask?).as_deref().map(has)
    }

    /// Whether what has these `attributes` exists, and the others among them, with each `cfg_attr`
    /// applied. One that may or may not apply stays as it is.
    pub fn apply(&self, attributes: &[Code]) -> (Option<bool>, Vec<Code>) {
        let mut exists = Some(true);
        let mut kept: Vec<Code> = Vec::new();
        let mut pending: Vec<Code> = attributes.iter().rev().cloned().collect();
        while let Some(attribute) = pending.pop() {
            let mut tokens = attribute.tokens();
            let (Some(name), Some(group)) =
                (tokens.next().filter(|name| name.is("cfg") || name.is("cfg_attr")), tokens.next())
            else {
                kept.push(attribute);
                continue;
            };
            let parts = group.inside().list();
            match (name.is("cfg"), parts.first().and_then(|predicate| self.holds(predicate))) {
                (true, Some(false)) => return (Some(false), kept),
                (true, None) => exists = None,
                (false, Some(true)) => pending.extend(parts.into_iter().skip(1).rev()),
                (false, None) if group.leaves().iter().any(|word| word.is("cfg")) => exists = None,
                (false, None) => kept.push(attribute),
                (_, Some(_)) => {}
            }
        }
        (exists, kept)
    }
}

#[cfg(test)]
mod tests {
    use super::{Code, Configuration};

    #[test]
    fn what_is_unknown_decides_nothing() {
        let configuration = Configuration::new(vec!["feature=\"a\"".into()], || None);
        for (predicate, expected) in [
            ("feature = r\"a\"", Some(true)),
            ("all(feature = \"a\", not(test),)", Some(true)),
            ("unix", None),
            ("any(unix, test)", None),
            ("all(unix, test)", Some(false)),
            ("any(unix, all())", Some(true)),
        ] {
            assert_eq!(configuration.holds(&Code::new(predicate.into())), expected, "{predicate}");
        }
    }
}
