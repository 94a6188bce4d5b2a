//! Finds the subject's source, where it is at hand.

use std::fmt;
use std::panic::Location;
use std::path::{Path, PathBuf};

use serde::Serialize;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The path, as the compiler gave it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1.
    pub column: u32,
}

impl From<&Location<'_>> for Place {
    fn from(site: &Location) -> Self {
        Self { file: site.file().into(), line: site.line(), column: site.column() }
    }
}

impl Place {
    /// The place, unless it is in bagcheck itself.
    pub(super) fn in_subject(site: &Location) -> Option<Self> {
        let own = Path::new(file!()).ancestors().nth(2)?;
        let mut folders = Path::new(site.file()).ancestors().skip(1);
        let is_sync_layer = |folder: &Path| {
            folder.ends_with("models/sync")
                || folder
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with("bagcheck-sync-"))
        };
        (!folders.any(|folder| folder == own || is_sync_layer(folder))).then(|| site.into())
    }

    /// The text of the line.
    pub fn text(&self) -> Option<String> {
        let source = std::fs::read_to_string(locate(&self.file)?).ok()?;
        source.lines().nth(self.line.checked_sub(1)? as usize).map(String::from)
    }

    /// The path from the root of the workspace, with links followed.
    pub fn real_path(&self) -> String {
        let relative = || {
            let real = locate(&self.file)?;
            let root = root_of(&self.file)?.canonicalize().ok()?;
            Some(real.strip_prefix(root).unwrap_or(&real).display().to_string())
        };
        relative().unwrap_or_else(|| self.file.clone())
    }
}

/// `file.rs:line`.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}",
            Path::new(&self.file).file_name().unwrap_or_default().display(),
            self.line
        )
    }
}

pub(crate) fn short_site(site: &Location) -> String {
    Place::from(site).to_string()
}

/// The compiler's paths start at the root of the workspace, which is here or above.
fn root_of(file: &str) -> Option<PathBuf> {
    std::env::current_dir()
        .ok()?
        .ancestors()
        .find(|root| root.join(file).is_file())
        .map(Path::to_owned)
}

pub(crate) fn locate(file: &str) -> Option<PathBuf> {
    root_of(file)?.join(file).canonicalize().ok()
}
