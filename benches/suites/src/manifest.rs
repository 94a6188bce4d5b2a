//! The manifests that the suites are built with.

use anyhow::Result;
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value, table, value};

use crate::side::Side;
use crate::suite::{Suite, Target};

/// The file that gathers loom's own tests into one target.
pub const ALL_TESTS: &str = "tests/all.rs";

/// The manifest of the crate that loom's own tests are moved to.
const LOOM_TESTS: &str = r#"
[package]
name = "loom-tests"
edition = "2021"
autolib = false
autotests = false
build = false

[[test]]
name = "all"

[features]
futures = ["loom/futures"]

[dependencies]
futures-util = "0.3"
loom = { version = "0.7" }
"#;

/// A workspace of one empty library with one dependency.
pub fn empty_crate(name: &str, dependency: impl Into<Value>) -> String {
    let mut manifest = DocumentMut::new();
    for section in ["package", "dependencies", "workspace"] {
        manifest[section] = table();
    }
    manifest["package"]["name"] = value("empty");
    manifest["package"]["edition"] = value("2024");
    manifest["dependencies"][name] = value(dependency);
    manifest.to_string()
}

/// A workspace of one member. `optimised` names the packages to optimise in a debug build.
pub fn root(member: &str, loom_patch: Option<InlineTable>, optimised: &[String]) -> String {
    let mut manifest = DocumentMut::new();
    manifest["workspace"]["resolver"] = value("3");
    manifest["workspace"]["members"] = value(Array::from_iter([member]));
    if let Some(patch) = loom_patch {
        manifest["patch"]["crates-io"]["loom"] = value(patch);
    }
    for package in optimised {
        manifest["profile"]["dev"]["package"][package]["opt-level"] = value(3);
    }
    manifest.to_string()
}

/// The published manifest, less what the loom tests do not need, and with stock loom pinned.
pub fn member(suite: &Suite, side: Side, published: &str) -> Result<String> {
    let text = if matches!(suite.target, Target::LoomItself) { LOOM_TESTS } else { published };
    let mut manifest: DocumentMut = text.parse()?;
    trim(suite, side, manifest.as_table_mut());
    if let Some(platforms) = manifest.get_mut("target").and_then(Item::as_table_like_mut) {
        for section in platforms.iter_mut().filter_map(|(_, item)| item.as_table_like_mut()) {
            trim(suite, side, section);
        }
    }
    Ok(manifest.to_string())
}

fn trim(suite: &Suite, side: Side, section: &mut dyn TableLike) {
    if let Some(list) = section.get_mut("dev-dependencies").and_then(Item::as_table_mut) {
        list.retain(|name, _| suite.dev_dependencies.contains(&name));
    }
    if side == Side::Loom {
        for kind in ["dependencies", "dev-dependencies"] {
            let list = section.get_mut(kind).and_then(Item::as_table_like_mut);
            if let Some(loom) = list.and_then(|list| list.get_mut("loom")) {
                loom["version"] = value(format!("={}", suite.loom));
            }
        }
    }
}
