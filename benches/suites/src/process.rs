//! Runs a process under a limit on the CPU time of it and all its descendants.
//!
//! bagcheck searches in a forked child, so a limit on one process would not hold it.

use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::unistd::{SysconfVar, sysconf};

const CHECK_EXIT_EVERY: Duration = Duration::from_millis(5);
const CHECK_CPU_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success,
    Failure,
    /// It passed its limit, whether or not it then ended by itself.
    OverLimit,
}

/// How long by the clock a process may take. It only stops one that hangs without computing.
pub fn patience(limit: Duration) -> Duration {
    limit * 30 + Duration::from_secs(30)
}

/// Returns how it ended, and the CPU time that it used.
pub fn run(command: &mut Command, limit: Duration) -> Result<(Exit, Duration)> {
    let (start, before) = (Instant::now(), children_cpu()?);
    let mut child = command.spawn().context("cannot start a test")?;
    let mut checked = start;
    loop {
        if let Some(status) = child.try_wait()? {
            let cpu = children_cpu()? - before;
            let exit = if status.success() { Exit::Success } else { Exit::Failure };
            return Ok((if cpu > limit { Exit::OverLimit } else { exit }, cpu));
        }
        if checked.elapsed() >= CHECK_CPU_EVERY {
            checked = Instant::now();
            let cpu = running_cpu(&child)?;
            if cpu > limit || start.elapsed() > patience(limit) {
                // bagcheck's forked child has asked to die with its parent.
                child.kill()?;
                child.wait()?;
                return Ok((Exit::OverLimit, cpu));
            }
        }
        thread::sleep(CHECK_EXIT_EVERY);
    }
}

/// The CPU time of all the descendants that have been waited for.
pub fn children_cpu() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let micros = (usage.user_time() + usage.system_time()).num_microseconds();
    Ok(Duration::from_micros(micros.try_into()?))
}

/// Keeps from a command the caller's variables that start with one of these.
pub fn remove_variables(command: &mut Command, prefixes: &[&str]) {
    for (name, _) in env::vars_os() {
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
}

fn running_cpu(child: &Child) -> Result<Duration> {
    let entries = fs::read_dir("/proc").context("cannot read /proc")?.flatten();
    let lines = entries.filter_map(|entry| fs::read_to_string(entry.path().join("stat")).ok());
    let all: Vec<_> = lines.filter_map(|line| Stat::parse(&line)).collect();
    let per_second = sysconf(SysconfVar::CLK_TCK)?.context("the clock has no tick")?;
    Ok(Duration::from_secs(tree_ticks(&all, child.id())) / per_second.try_into()?)
}

fn tree_ticks(all: &[Stat], root: u32) -> u64 {
    let own = all.iter().filter(|it| it.id == root).map(|it| it.ticks);
    let children = all.iter().filter(|it| it.parent == root).map(|it| tree_ticks(all, it.id));
    own.chain(children).sum()
}

/// A process's `/proc/ID/stat`.
struct Stat {
    id: u32,
    parent: u32,
    /// User and system time: its own, and that of the children it has waited for.
    ticks: u64,
}

impl Stat {
    fn parse(line: &str) -> Option<Self> {
        // The name, in brackets, may itself hold spaces and brackets.
        let (id, rest) = line.split_once(" (")?;
        let fields: Vec<_> = rest.rsplit_once(") ")?.1.split(' ').collect();
        let times = fields.get(11..15)?.iter().map(|time| time.parse::<u64>().ok());
        let ticks = times.sum::<Option<_>>()?;
        Some(Self { id: id.parse().ok()?, parent: fields[1].parse().ok()?, ticks })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_s_time_has_its_descendants_and_no_strangers() {
        let all = [
            "7 (a) b) S 1 0 0 0 0 0 9 9 9 9 1 2 3 4 20",
            "8 (child) R 7 0 0 0 0 0 9 9 9 9 100 0 0 0 20",
            "9 (grandchild) R 8 0 0 0 0 0 9 9 9 9 0 1000 0 0 20",
            "10 (stranger) R 1 0 0 0 0 0 9 9 9 9 50000 0 0 0 20",
        ];
        assert_eq!(tree_ticks(&all.map(|line| Stat::parse(line).unwrap()), 7), 1110);
    }
}
