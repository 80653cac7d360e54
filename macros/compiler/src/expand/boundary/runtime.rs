//! The name by which the user's crate knows `rolldiff`. Only its manifest tells a macro that.

use super::trees::{before, follows_colons, rewrite};
use crate::lean::{CollectVec, PushAll};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use std::path::{Path, PathBuf};

const OWN: &str = "rolldiff";

pub fn is_runtime(name: &str) -> bool {
    name == OWN || other_name().is_some_and(|other| other == name)
}

/// `tokens` with each `::rolldiff` under the name that it has here.
pub fn renamed(tokens: TokenStream) -> TokenStream {
    let Some(other) = other_name().and_then(|name| syn::parse_str::<Ident>(&name).ok()) else { return tokens };
    rewrite(tokens, &mut |trees, at| match &trees[at] {
        TokenTree::Ident(name) if name == OWN && follows_colons(trees, at) && !is_segment(before(trees, at, 3)) => {
            Some(Ident::new(&other.to_string(), name.span()).into_token_stream())
        }
        _ => None,
    })
}

fn is_segment(tree: Option<&TokenTree>) -> bool {
    let Some(TokenTree::Ident(word)) = tree else { return false };
    word == "crate" || word == "self" || word == "super" || syn::parse_str::<Ident>(&word.to_string()).is_ok()
}

/// Not kept between calls: an editor expands the macros of many crates in one process.
fn other_name() -> Option<String> {
    let folder: PathBuf = std::env::var_os("CARGO_MANIFEST_DIR")?.into();
    let read = |folder: &Path| std::fs::read_to_string(folder.join("Cargo.toml")).ok();
    name_in(&read(&folder)?, || folder.ancestors().filter_map(read).find(|text| text.contains("[workspace")))
}

/// The name that `manifest` gives this crate, if that is not its own.
fn name_in(manifest: &str, workspace: impl FnOnce() -> Option<String>) -> Option<String> {
    let own: Vec<Dependency> = dependencies(manifest).into_iter().filter(|found| !found.is_shared).collect_vec();
    if own.iter().any(|found| found.name == OWN) {
        return None;
    }
    let is_inherited = |shared: &Dependency| shared.is_shared && own.iter().any(|found| found.name == shared.name);
    let name: String = match own.iter().find(|found| found.is_this_package) {
        Some(found) => found.name.clone(),
        None => {
            dependencies(&workspace()?).into_iter().find(|found| found.is_this_package && is_inherited(found))?.name
        }
    };
    Some(name.replace('-', "_"))
}

/// What one line says about a dependency.
struct Dependency {
    name: String,
    /// Whether it is in `[workspace.dependencies]`.
    is_shared: bool,
    is_this_package: bool,
}

/// Reads just enough TOML to spare users the build of a parser.
fn dependencies(manifest: &str) -> Vec<Dependency> {
    let (mut table, mut key, mut open, mut found): (String, String, usize, Vec<Dependency>) = Default::default();
    for line in manifest.lines().map(|line| line.split('#').next().unwrap_or(line)) {
        let line: String = line.chars().filter(|letter| !letter.is_whitespace() && !"\"'".contains(*letter)).collect();
        if open == 0 && line.starts_with('[') {
            table = line.trim_matches(['[', ']']).to_owned();
            continue;
        }
        if open == 0 {
            key = line.split('=').next().unwrap_or_default().to_owned();
        }
        open = (open + line.matches(['{', '[']).count()).saturating_sub(line.matches(['}', ']']).count());
        let path: String = format!("{table}.{key}");
        let mut from_table = path.split('.').skip_while(|part| !["dependencies", "dev-dependencies"].contains(part));
        found.push_all(from_table.nth(1).map(|name| Dependency {
            name: name.to_owned(),
            is_shared: path.starts_with("workspace."),
            is_this_package: line.split([',', '{', '}', '.']).any(|entry| entry.strip_prefix("package=") == Some(OWN)),
        }));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::name_in;

    #[test]
    fn every_way_to_rename_is_found() {
        let workspace = || Some("[workspace.dependencies]\nmy-ad = { package = \"rolldiff\" }".to_owned());
        for manifest in [
            "[dependencies]\r\nlibm = \"0.2\"\r\nmy-ad = { version = \"0.1\", package = \"rolldiff\" } # why",
            "[dependencies.my-ad]\nfeatures = [\n\"std\",\n]\npackage='rolldiff'",
            "[dev-dependencies]\nmy_ad.version = \"0.1\"\nmy_ad.package = \"rolldiff\"",
            "[target.'cfg(unix)'.dependencies]\n\"my-ad\" = {\n  version = \"0.1\",\n  package = \"rolldiff\",\n}",
            "[dependencies]\nmy-ad.workspace = true",
        ] {
            assert_eq!(name_in(manifest, workspace).as_deref(), Some("my_ad"), "{manifest}");
        }
        for manifest in [
            "[dependencies]\nrolldiff = \"0.1\"\nold = { package = \"rolldiff\", version = \"0.0.1\" }",
            "[dependencies]\n# ad = { package = \"rolldiff\" }\nextra = { package = \"rolldiff-extra\" }",
            "[package.metadata]\nmy-ad = { package = \"rolldiff\" }",
        ] {
            assert_eq!(name_in(manifest, workspace), None, "{manifest}");
        }
    }
}
