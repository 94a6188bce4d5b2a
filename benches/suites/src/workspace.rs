//! The work folder: a copy of each suite for each side, and their builds.
//!
//! A file is written only if it would change, so a second run builds nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::args::Args;
use crate::cargo::{self, Profile};
use crate::manifest;
use crate::runner::Tests;
use crate::side::{Location, Side};
use crate::suite::{Suite, Target};

/// A crate's files, by their paths within it.
pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub struct Workspace {
    pub folder: PathBuf,
    pub bagcheck: Location,
    profile: Profile,
    optimised: Vec<String>,
    limit: Duration,
}

impl Workspace {
    pub fn open(args: &Args) -> Result<Self> {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let bagcheck = match &args.git {
            Some(url) => Location::Git(url.clone()),
            None => {
                let root = args.path.as_ref().unwrap_or(&checkout);
                let is_checkout = root.join("models/loom").is_dir();
                ensure!(is_checkout, "{} is not a checkout of bagcheck", root.display());
                Location::Checkout(root.canonicalize()?)
            }
        };
        let folder = args.work.clone().unwrap_or_else(|| checkout.join("target/suites"));
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self {
            folder: folder.canonicalize()?,
            bagcheck,
            profile: if args.debug { Profile::Debug } else { Profile::Release },
            optimised: args.optimise.clone(),
            limit: args.limit,
        })
    }

    /// The published crate, with its unrelated test modules emptied.
    pub fn fetch(&self, suite: &Suite) -> Result<Files> {
        let root = self.folder.join("fetch").join(suite.name);
        self.create_empty_crate(
            &root,
            &manifest::empty_crate(suite.name, format!("={}", suite.version)),
        )?;
        let published = cargo::download(cargo::command(&root, &root.join("target")), suite)?;

        let mut files = Files::new();
        for entry in WalkDir::new(&published) {
            let entry = entry?;
            if entry.file_type().is_file() {
                files
                    .insert(entry.path().strip_prefix(&published)?.into(), fs::read(entry.path())?);
            }
        }
        files.extend(suite.unrelated.iter().map(|path| (path.into(), Vec::new())));
        if let Target::LoomItself = suite.target {
            let tests = files.keys().filter(|path| path.starts_with("tests"));
            let modules = tests.filter_map(|path| path.file_stem()?.to_str());
            let all: String = modules.map(|name| format!("mod r#{name};\n")).collect();
            files.insert(manifest::ALL_TESTS.into(), all.into());
        }
        Ok(files)
    }

    /// Builds `files` as the copy called `name`. The copies of a side share their dependencies' builds.
    pub fn build(&self, suite: &Suite, name: &str, files: &Files, side: Side) -> Result<Tests> {
        eprintln!("building {name} on {side}");
        let side_folder = self.folder.join(side.to_string());
        let root = side_folder.join(name);
        // Cargo tells builds apart by the member's path within its workspace, so that has the name too.
        let member = root.join(name);
        for (path, bytes) in files {
            if path == Path::new("Cargo.toml") {
                write(&member.join(path), manifest::member(suite, side, str::from_utf8(bytes)?)?)?;
            } else {
                write(&member.join(path), bytes)?;
            }
        }
        let patch = (side == Side::Bagcheck).then(|| self.bagcheck.patch(suite.loom));
        self.write_root(&root, &manifest::root(name, patch, &self.optimised))?;

        let cargo = cargo::command(&member, &side_folder.join("target"));
        let executable = cargo::build_tests(cargo, suite, side, self.profile)
            .with_context(|| format!("cannot build {name} on {side}"))?;
        Ok(Tests { executable, results: root.join("results"), limit: self.limit })
    }

    pub fn create_empty_crate(&self, root: &Path, manifest: &str) -> Result<()> {
        write(&root.join("src/lib.rs"), "")?;
        self.write_root(root, manifest)
    }

    fn write_root(&self, root: &Path, manifest: &str) -> Result<()> {
        // A lock file would hold a repository at the commit of an earlier run.
        let lock = root.join("Cargo.lock");
        if matches!(self.bagcheck, Location::Git(_)) && lock.exists() {
            fs::remove_file(lock)?;
        }
        write(&root.join("Cargo.toml"), manifest)
    }
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes.as_ref()) {
        return Ok(());
    }
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = folder.and_then(|()| fs::write(path, bytes));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a folder, if it is there.
pub fn remove(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)
            .with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
}
