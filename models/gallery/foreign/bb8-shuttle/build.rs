//! Copies bb8's source from where cargo has unpacked it, so that none of it is kept here.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../Cargo.lock");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for file in fs::read_dir(bb8_source()?)? {
        let file = file?;
        let text = fs::read_to_string(file.path())?;
        // `include!` cannot take a crate's own docs and lint levels.
        let is_kept = |line: &&str| !line.starts_with("//!") && !line.starts_with("#![");
        let kept: Vec<_> = text.lines().filter(is_kept).collect();
        fs::write(out.join(file.file_name()), kept.join("\n"))?;
    }
    Ok(())
}

fn bb8_source() -> Result<PathBuf, Box<dyn Error>> {
    let output = Command::new(env::var("CARGO")?)
        .args(["metadata", "--format-version=1", "--offline", "--manifest-path=../Cargo.toml"])
        .args(["--filter-platform", &env::var("TARGET")?])
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let bb8 = packages.find(|package| package["name"] == "bb8");
    let manifest = bb8.and_then(|bb8| bb8["manifest_path"].as_str());
    Ok(Path::new(manifest.ok_or("the workspace does not depend on bb8")?).with_file_name("src"))
}
