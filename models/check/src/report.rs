//! Results, for people.

use std::panic::Location;
use std::path::Path;

/// A place in the source as `file.rs:line`.
pub(crate) fn short_site(site: &Location) -> String {
    let file = Path::new(site.file()).file_name().unwrap_or_default().to_string_lossy();
    format!("{file}:{}", site.line())
}
