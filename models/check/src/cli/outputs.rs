//! Keeps the files that a command writes from destroying one of the user's.
//!
//! An output replaces only an empty file, or one of its own kind.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use bagcheck_explore::report::check_writable;

use crate::record::RunRecord;

fn has_contents(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0)
}

/// Whether both name one file, which need not exist yet.
pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    let [one, other] =
        [one, other].map(|path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok());
    one.is_some() && one == other
}

/// Refuses a place for a page that cannot be written, or has something else in it.
pub(super) fn admit_page(path: &Path) -> Result<()> {
    let is_page = |text: String| text.starts_with("<!doctype html>") && text.contains("bagcheck");
    ensure!(
        !has_contents(path) || std::fs::read_to_string(path).is_ok_and(is_page),
        "--html would overwrite {}, which is not one of bagcheck's pages",
        path.display()
    );
    Ok(check_writable(path)?)
}

/// The same for a record. Returns the one that is there now.
pub(super) fn admit_record(path: &Path) -> Result<Option<RunRecord>> {
    check_writable(path)?;
    let old = has_contents(path).then(|| RunRecord::read(path)).transpose();
    old.context("--record replaces only a record")
}

/// Refuses a folder for counterexamples that is a file.
pub(super) fn admit_folder(path: &Path) -> Result<()> {
    let existing = path.ancestors().find(|above| above.exists());
    ensure!(
        existing.is_none_or(Path::is_dir),
        "--out needs a folder, and {} is not one",
        path.display()
    );
    Ok(())
}
