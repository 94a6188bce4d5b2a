//! Imports go one way, so that each module can be read after those that it uses.
//!
//! A path through a re-export counts as a path to where the item is defined. Only siblings are
//! compared, each with all that is inside it, so a child may use its parent's items.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The names from the root of a crate to a module, or to an item.
type Names = Vec<String>;

/// Which of a module's children use which.
type Uses = BTreeMap<String, BTreeSet<String>>;

#[derive(Default)]
struct Module {
    /// The `crate::` and `super::` paths in it, from the root.
    paths: Vec<Names>,
    /// What each name that it imports stands for, as its `use` has it.
    imports: BTreeMap<String, Names>,
}

#[derive(Default)]
struct Crate(BTreeMap<Names, Module>);

fn is_word(token: Option<&TokenTree>, word: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == word)
}

/// Each path of the tree that `tokens` begin with, such as `a::{b, c::d as e}`, and its local name.
fn leaves(tokens: &[TokenTree], prefix: &[String]) -> Vec<(Names, String)> {
    match tokens {
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            let branches = inner.split(|token| is_word(Some(token), ","));
            branches.filter(|b| !b.is_empty()).flat_map(|branch| leaves(branch, prefix)).collect()
        }
        [TokenTree::Ident(name), rest @ ..] => {
            let path = [prefix, &[name.to_string()]].concat();
            match rest {
                [a, b, more @ ..] if is_word(Some(a), ":") && is_word(Some(b), ":") => {
                    leaves(more, &path)
                }
                [a, alias, ..] if is_word(Some(a), "as") => vec![(path, alias.to_string())],
                _ => vec![(path, name.to_string())],
            }
        }
        _ => vec![(prefix.to_vec(), String::new())],
    }
}

/// A path that is written in `module`, from the root.
fn absolute(module: &[String], path: &[String]) -> Names {
    let mut names = module.to_vec();
    for name in path {
        match name.as_str() {
            "crate" => names.clear(),
            "super" => _ = names.pop(),
            "self" => {}
            _ => names.push(name.clone()),
        }
    }
    names
}

/// The file of a module that `parent` declares after these tokens.
fn file_of(name: &TokenTree, before: &[TokenTree], parent: &Path) -> PathBuf {
    let attributes = before.iter().rev().take_while(|token| !is_word(Some(token), ";"));
    let path = attributes.map(TokenTree::to_string).find(|text| text.starts_with("[path"));
    if let Some(path) = path.as_ref().and_then(|attribute| attribute.split('"').nth(1)) {
        return parent.with_file_name(path);
    }
    let is_root = parent.ends_with("lib.rs") || parent.ends_with("mod.rs");
    let folder = if is_root { parent.with_file_name("") } else { parent.with_extension("") };
    folder.join(format!("{name}.rs"))
}

impl Crate {
    fn read(folder: &Path) -> Self {
        let mut read = Self::default();
        read.add_file(&folder.join("lib.rs"), &Names::new());
        read
    }

    fn add_file(&mut self, file: &Path, module: &Names) {
        let text = std::fs::read_to_string(file)
            .unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        self.add(file, module, text.parse().unwrap());
    }

    fn add(&mut self, file: &Path, module: &Names, tokens: TokenStream) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let (own, rest) = (self.0.entry(module.clone()).or_default(), &tokens[at + 1..]);
            if let TokenTree::Group(group) = token {
                self.add(file, module, group.stream());
            } else if is_word(Some(token), "mod") && rest.len() >= 2 {
                let child = absolute(module, &[rest[0].to_string()]);
                match &rest[1] {
                    // A test may use whatever it likes.
                    _ if is_word(rest.first(), "tests") => {}
                    TokenTree::Group(body) => self.add(file, &child, body.stream()),
                    _ => self.add_file(&file_of(&rest[0], &tokens[..at], file), &child),
                }
                at += 2;
            } else if is_word(Some(token), "use") {
                let imports = leaves(rest, &[]).into_iter();
                own.imports.extend(imports.map(|(path, name)| (name, absolute(module, &path))));
            } else if (is_word(Some(token), "crate") || is_word(Some(token), "super"))
                && !is_word(tokens.get(at.wrapping_sub(1)), ":")
            {
                let paths = leaves(&tokens[at..], &[]).into_iter();
                own.paths.extend(paths.map(|(path, _)| absolute(module, &path)));
            }
            at += 1;
        }
    }

    /// The modules that `path` leads through: the one that it names, and so on through re-exports.
    fn homes(&self, path: &[String]) -> Vec<Names> {
        let depth = (0..=path.len()).rfind(|&depth| self.0.contains_key(&path[..depth])).unwrap();
        let (module, rest) = path.split_at(depth);
        let imported = rest.first().and_then(|name| self.0[module].imports.get(name));
        // An import from another crate reads as a path into this module, and so leads back here.
        let onward = imported.filter(|onward| {
            !onward.starts_with(module)
                || self.0.contains_key(&onward[..onward.len().min(depth + 1)])
        });
        [vec![module.to_vec()], onward.map_or(Vec::new(), |onward| self.homes(onward))].concat()
    }

    fn uses_among_children(&self, parent: &[String]) -> Uses {
        let child = |module: &Names| module.strip_prefix(parent)?.first().cloned();
        let mut uses = Uses::new();
        for (from, module) in self.0.iter().filter_map(|(at, module)| Some((child(at)?, module))) {
            let homes = module.paths.iter().flat_map(|path| self.homes(path));
            let others = homes.filter_map(|home| child(&home)).filter(|to| *to != from);
            uses.entry(from.clone()).or_default().extend(others);
        }
        uses
    }

    /// One circle among the children of each module that `is_checked` and that has any.
    fn circles(&self, is_checked: impl Fn(&Names) -> bool) -> Vec<String> {
        let parents = self.0.keys().filter(|parent| is_checked(parent));
        let circle = |parent: &Names| {
            let circle = circle_in(self.uses_among_children(parent))?;
            Some(format!("in /{}: {}", parent.join("/"), circle.join(" -> ")))
        };
        parents.filter_map(circle).collect()
    }
}

fn circle_in(mut uses: Uses) -> Option<Vec<String>> {
    // Once those that use none of the rest are gone, every way on leads into a circle.
    while let Some(leaf) = uses.iter().find(|(_, used)| used.is_empty()).map(|(at, _)| at.clone()) {
        uses.remove(&leaf);
        uses.values_mut().for_each(|used| _ = used.remove(&leaf));
    }
    let mut way = vec![uses.keys().next()?.clone()];
    loop {
        let next = uses[way.last()?].first()?.clone();
        let start = way.iter().position(|module| *module == next);
        way.push(next);
        if let Some(start) = start {
            return Some(way.split_off(start));
        }
    }
}

#[track_caller]
fn assert_no_circle(folder: &str, is_checked: impl Fn(&Names) -> bool) {
    let read = Crate::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    assert!(read.0.len() > 1, "{folder} has no modules");
    assert_eq!(read.circles(is_checked), [""; 0], "{folder}");
}

#[test]
fn the_sync_layer_has_no_circle() {
    assert_no_circle("../sync/src", Names::is_empty);
}

#[test]
fn the_search_has_no_circle() {
    assert_no_circle("../explore/src", |module| module.first().is_none_or(|top| top == "report"));
}

#[test]
fn the_drop_in_has_no_circle() {
    assert_no_circle("../loom/src", Names::is_empty);
}

#[test]
fn bagcheck_has_no_circle_at_any_depth() {
    assert_no_circle("src", |_| true);
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let circles = |a: &str| {
        let source = format!("pub use b::B; mod a {{ {a} }} mod b {{ use crate::a::A; }}");
        let mut read = Crate::default();
        read.add(Path::new(""), &Names::new(), source.parse().unwrap());
        read.circles(|_| true)
    };
    for a in [
        "use crate::b::B;",
        "use crate::{Other, b::{self, B as C}};",
        "use super::b::*;",
        "fn f() { crate::B::new(); }",
        "mod deep { use super::super::b::B; }",
    ] {
        assert_eq!(circles(a), ["in /: a -> b -> a"], "{a}");
    }
    for a in ["/// [`crate::b`]\npub(crate) struct A;", "mod tests { use crate::b::B; }"] {
        assert_eq!(circles(a), [""; 0], "{a}");
    }
}
