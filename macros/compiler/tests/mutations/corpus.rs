//! The items that the repository's tests, examples and manual give to the macros.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use std::path::{Path, PathBuf};

/// In bytes of source. Longer items would take most of the time.
const LONGEST: usize = 2500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Macro {
    Model,
    Rule,
    Flat,
}

#[derive(Clone)]
pub struct Sample {
    pub kind: Macro,
    pub options: TokenStream,
    pub item: TokenStream,
}

pub fn collect() -> Vec<Sample> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut samples = Vec::new();
    for file in
        ["tests", "docs", "examples/kinds"].iter().flat_map(|folder| files(&root.join(folder)))
    {
        let text = std::fs::read_to_string(&file).unwrap();
        let sources: Vec<&str> = match file.extension().is_some_and(|extension| extension == "md") {
            true => text.split("```").filter_map(|block| block.strip_prefix("rust")).collect(),
            false => vec![&text],
        };
        sources
            .iter()
            .filter_map(|source| source.parse().ok())
            .for_each(|tokens| find(tokens, &mut samples));
    }
    samples.retain(|sample| {
        Some(sample.item.to_string())
            .is_some_and(|text| text.len() < LONGEST && !text.contains('$'))
    });
    assert!(
        [Macro::Model, Macro::Rule, Macro::Flat]
            .iter()
            .all(|&kind| samples.iter().any(|found| found.kind == kind))
    );
    samples
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    // The models that pass the limits take seconds.
    paths.retain(|path| !path.ends_with("target") && !path.ends_with("limits.rs"));
    let is_source = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "rs" || extension == "md")
    };
    paths
        .into_iter()
        .flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] })
        .filter(is_source)
        .collect()
}

fn find(tokens: TokenStream, samples: &mut Vec<Sample>) {
    let trees: Vec<TokenTree> = tokens.into_iter().collect();
    for (at, tree) in trees.iter().enumerate() {
        let TokenTree::Group(group) = tree else { continue };
        let inside: Vec<TokenTree> = group.stream().into_iter().collect();
        let before =
            |count: usize| at.checked_sub(count).map_or(String::new(), |at| trees[at].to_string());
        if before(1) == "#" {
            samples.extend(attribute(&inside).map(|(kind, options)| Sample {
                kind,
                options,
                item: item(&trees[at + 1..]),
            }));
        } else if before(1) == "!" && before(2) == "models" {
            bodies(&inside, samples);
        } else {
            find(group.stream(), samples);
        }
    }
}

fn attribute(inside: &[TokenTree]) -> Option<(Macro, TokenStream)> {
    let (path, options) = match inside.split_last()? {
        (TokenTree::Group(list), path) => (path, list.stream()),
        _ => (inside, TokenStream::new()),
    };
    match path.last()?.to_string().as_str() {
        "model" => Some((Macro::Model, options)),
        "rule" => Some((Macro::Rule, options)),
        "derive" if options.to_string().contains("Flat") => Some((Macro::Flat, TokenStream::new())),
        _ => None,
    }
}

fn item(trees: &[TokenTree]) -> TokenStream {
    let is_end = |tree: &TokenTree| match tree {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => tree.to_string() == ";",
    };
    trees.iter().take(trees.iter().position(is_end).map_or(0, |end| end + 1)).cloned().collect()
}

/// The functions of the tests' `models!`, which leaves their parameters out.
fn bodies(inside: &[TokenTree], samples: &mut Vec<Sample>) {
    for at in (0..inside.len() - 3).filter(|&at| inside[at].to_string() == "fn") {
        let name = &inside[at + 1];
        let rest = item(&inside[at + 3..]);
        let input = if samples.len().is_multiple_of(2) { quote!([f64]) } else { quote!([f64; 6]) };
        let item = quote!(fn #name(x: &#input, p: &Data) #rest);
        samples.push(Sample { kind: Macro::Model, options: quote!(wrt(x), vjp), item });
    }
}
