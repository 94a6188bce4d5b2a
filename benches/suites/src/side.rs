//! The two checkers, and where ours comes from.

use std::fmt;
use std::path::PathBuf;

use toml_edit::InlineTable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Loom,
    Bagcheck,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Loom => "loom",
            Self::Bagcheck => "bagcheck",
        })
    }
}

/// Where cargo finds bagcheck.
pub enum Location {
    Checkout(PathBuf),
    Git(String),
}

impl Location {
    /// A dependency on the drop-in.
    pub fn drop_in(&self) -> InlineTable {
        let mut dependency = self.source("models/loom");
        dependency.insert("package", "bagcheck-loom".into());
        dependency
    }

    /// The patch that stands in for this exact version of loom.
    pub fn patch(&self, loom: &str) -> InlineTable {
        let series = loom.rsplit_once('.').map_or(loom, |(series, _)| series);
        let mut dependency = self.source(&format!("models/loom/patch/{series}"));
        dependency.insert("version", series.into());
        dependency
    }

    fn source(&self, folder: &str) -> InlineTable {
        InlineTable::from_iter([match self {
            Self::Checkout(root) => ("path", root.join(folder).display().to_string()),
            Self::Git(url) => ("git", url.clone()),
        }])
    }
}
