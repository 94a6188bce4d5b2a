//! Ctrl-C, a closed pipe and a folder that cannot be written.

use std::process::Stdio;

use crate::{Desk, Ran};

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_gives_no_verdict() {
    let desk = Desk::new();
    let mut command =
        desk.command(&["run", "--budget", "60", "--entries", "3", "8x borrow requite"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let catches_it = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() & 2 != 0
    };
    while !catches_it() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(130), &b""[..]));
    assert_eq!(output.stderr, b"interrupted, so there is no verdict\n");
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    for (subject, code) in [("bag", 0), ("no-cas", 1)] {
        let (desk, (reader, writer)) = (Desk::new(), std::io::pipe().unwrap());
        drop(reader);
        let ran =
            Ran::from(desk.command(&["run", "--subject", subject, "2x try_borrow"]).stdout(writer));
        assert_eq!((ran.code, &*ran.err), (code, ""));
    }
}

#[test]
fn an_unwritable_folder_loses_no_report() {
    let desk = Desk::new();
    let too_long = desk.path(&"x".repeat(300));
    let ran = desk.line(&format!("run --subject no-cas --out {too_long} '2x try_borrow'"));
    assert!(ran.ends(1, "It could not be saved").out.starts_with("double-lease: "));
    std::fs::write(desk.path("out"), "a file, not a folder").unwrap();
    for option in ["--record", "--html"] {
        let ran = desk
            .run(&["check", "--out", ".", option, &desk.path("out/file")])
            .ends(2, "cannot be written");
        assert_eq!(ran.out, "");
    }
}
