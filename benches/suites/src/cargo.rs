//! Runs cargo, and reads its answers.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::process;
use crate::side::Side;
use crate::suite::{Suite, Target};

#[derive(Clone, Copy, Debug)]
pub enum Profile {
    Debug,
    Release,
}

impl Profile {
    pub fn argument(self) -> &'static str {
        match self {
            Self::Debug => "--profile=dev",
            Self::Release => "--profile=release",
        }
    }
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    manifest_path: PathBuf,
}

/// A line of `--message-format json`.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    package_id: String,
    executable: Option<PathBuf>,
}

/// Cargo in `folder`, free of the caller's flags and profiles.
pub fn command(folder: &Path, target: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    process::remove_variables(&mut command, &["CARGO_PROFILE_", "CARGO_ENCODED_RUSTFLAGS"]);
    command
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", target)
        // So that bagcheck by path is compiled as a user's dependency is.
        .env("CARGO_INCREMENTAL", "0")
        .env("RUSTFLAGS", "--cfg loom --cfg st3_loom --cap-lints allow");
    command
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let name = Path::new(command.get_program()).display();
    let output = output.with_context(|| format!("cannot start {name}"))?;
    ensure!(output.status.success(), "{name} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Downloads a suite that cargo's package depends on, and returns the folder of its sources.
pub fn download(mut cargo: Command, suite: &Suite) -> Result<PathBuf> {
    let json =
        output(cargo.args(["metadata", "--format-version=1", "--filter-platform=host-tuple"]))?;
    let Metadata { packages } = serde_json::from_str(&json)?;
    let package = packages.iter().find(|it| it.name == suite.name && it.version == suite.version);
    let folder = package.and_then(|package| package.manifest_path.parent());
    Ok(folder.with_context(|| format!("cargo did not download {}", suite.name))?.into())
}

/// Builds a suite's tests, and returns their executable.
pub fn build_tests(
    mut cargo: Command,
    suite: &Suite,
    side: Side,
    profile: Profile,
) -> Result<PathBuf> {
    cargo.args(["test", "--no-run", "--message-format=json-render-diagnostics"]);
    cargo.args([profile.argument(), "--features", suite.features]);
    match suite.target {
        Target::Library => cargo.arg("--lib"),
        Target::Test(name) => cargo.args(["--test", name]),
        Target::LoomItself => cargo.args(["--test", "all"]),
    };
    let messages: Vec<Message> =
        output(&mut cargo)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;

    // Cargo only warns of a patch that it does not use.
    let is_stock = |id: &str| id.starts_with("registry+") && id.contains("#loom@");
    let has_stock = messages.iter().any(|message| is_stock(&message.package_id));
    ensure!(has_stock == (side == Side::Loom), "cargo built the wrong loom for {side}");

    messages.into_iter().find_map(|message| message.executable).context("cargo built no tests")
}
