//! Times clean builds of an empty crate that depends on loom, or on the drop-in.

use std::time::{Duration, Instant};

use anyhow::Result;
use toml_edit::Value;

use crate::cargo::{self, Profile};
use crate::process::children_cpu;
use crate::side::Side;
use crate::workspace::{self, Workspace};
use crate::{manifest, suite};

struct Times {
    cpu: Duration,
    wall: Duration,
}

pub fn run(workspace: &Workspace) -> Result<()> {
    println!("{:24}{:>8}{:>10}{:>7}", "clean build, seconds", Side::Loom, Side::Bagcheck, "ratio");
    for (profile, name) in [(Profile::Debug, "debug"), (Profile::Release, "release")] {
        let loom = build(workspace, Side::Loom, profile)?;
        let ours = build(workspace, Side::Bagcheck, profile)?;
        for (clock, loom, ours) in [("CPU", loom.cpu, ours.cpu), ("wall", loom.wall, ours.wall)] {
            let (loom, ours) = (loom.as_secs_f64(), ours.as_secs_f64());
            println!("{:24}{loom:8.1}{ours:10.1}{:7.2}", format!("{name}, {clock}"), ours / loom);
        }
    }
    Ok(())
}

fn build(workspace: &Workspace, side: Side, profile: Profile) -> Result<Times> {
    let dependency: Value = match side {
        Side::Loom => format!("={}", suite::LOOM).into(),
        Side::Bagcheck => workspace.bagcheck.drop_in().into(),
    };
    let root = workspace.folder.join("build-time").join(side.to_string());
    let target = root.join("target");
    workspace.create_empty_crate(&root, &manifest::empty_crate("loom", dependency))?;
    workspace::remove(&target)?;
    cargo::output(cargo::command(&root, &target).args(["fetch", "--target=host-tuple"]))?;

    let mut cargo = cargo::command(&root, &target);
    // A wrapper may be a cache, which would hide the work.
    cargo.args(["build", "--offline", profile.argument()]).env("RUSTC_WRAPPER", "");
    let (start, before) = (Instant::now(), children_cpu()?);
    cargo::output(&mut cargo)?;
    Ok(Times { cpu: children_cpu()? - before, wall: start.elapsed() })
}
