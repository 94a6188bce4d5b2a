//! Reads and writes the files that users keep.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

/// A file that cannot be read or written, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", path.display())]
pub struct FileError {
    path: PathBuf,
    reason: String,
}

impl FileError {
    pub(crate) fn new(path: &Path, reason: impl ToString) -> Self {
        Self { path: path.into(), reason: reason.to_string() }
    }
}

/// Reads a JSON file whose `bagcheck` field is `kind`, and whose `format` is `format`.
pub(crate) fn read_versioned<T: DeserializeOwned>(
    path: &Path,
    kind: &str,
    format: u32,
) -> Result<T, FileError> {
    #[derive(Deserialize)]
    struct Header {
        bagcheck: String,
        format: u32,
    }

    let text = std::fs::read_to_string(path).map_err(|error| FileError::new(path, error))?;
    let text = text.trim_start_matches('\u{feff}');
    let wrong =
        |why: &dyn std::fmt::Display| FileError::new(path, format!("not a bagcheck {kind}: {why}"));
    let header: Header = serde_json::from_str(text).map_err(|error| wrong(&error))?;
    if header.bagcheck != kind {
        return Err(wrong(&format_args!("it is a {}", header.bagcheck.escape_debug())));
    }
    if header.format != format {
        let reason =
            format!("it has format {}, and this bagcheck reads format {format}", header.format);
        return Err(FileError::new(path, reason));
    }
    serde_json::from_str(text).map_err(|error| wrong(&error))
}

fn beside(path: &Path) -> std::io::Result<NamedTempFile> {
    if path.is_dir() {
        return Err(std::io::ErrorKind::IsADirectory.into());
    }
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // The mode that a new file would have anyway.
    tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))
}

fn cannot_write(path: &Path, error: std::io::Error) -> FileError {
    FileError::new(path, format!("cannot be written: {error}"))
}

/// A device or a pipe, such as /dev/stdout, must be written to and not replaced.
fn is_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| !old.is_file() && !old.is_dir())
}

/// Finds out before a long run that its result could not be written.
pub(crate) fn check_writable(path: &Path) -> Result<(), FileError> {
    if is_device(path) {
        return Ok(());
    }
    beside(path).map(drop).map_err(|error| cannot_write(path, error))
}

/// Replaces the file whole, so that an interrupted write loses nothing.
pub(crate) fn write(path: &Path, contents: &str) -> Result<(), FileError> {
    let written = || {
        if is_device(path) {
            return std::fs::write(path, contents);
        }
        let path = path.canonicalize().unwrap_or(path.into());
        let mut file = beside(&path)?;
        file.write_all(contents.as_bytes())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    written().map_err(|error| cannot_write(path, error))
}
