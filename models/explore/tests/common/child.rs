//! Runs part of a test in a process of its own, which has its own variables, output and folder.

use std::path::Path;
use std::process::Command;

const IS_CHILD: &str = "TEST_IS_CHILD";

pub struct Child {
    test: &'static str,
    folder: tempfile::TempDir,
}

pub struct Run {
    pub passed: bool,
    /// Standard output, and then standard error.
    pub output: String,
}

impl Child {
    /// `body` must be a closure that is written in the test's own function. In the child, this runs
    /// it and returns `None`.
    pub fn of<F: FnOnce()>(body: F) -> Option<Self> {
        Self::named_after::<F>(body)
    }

    /// The same, where it is `F` that is written in the test's own function.
    pub fn named_after<F>(body: impl FnOnce()) -> Option<Self> {
        if std::env::var_os(IS_CHILD).is_some() {
            body();
            return None;
        }
        let (_binary, path) = std::any::type_name::<F>().split_once("::").unwrap();
        let test = path.strip_suffix("::{{closure}}").expect("the body is a closure");
        Some(Self { test, folder: tempfile::tempdir().unwrap() })
    }

    /// Where it saves failures.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn run(&self, variables: &[(&str, &str)]) -> Run {
        let mut command = Command::new(std::env::current_exe().unwrap());
        for (name, _) in std::env::vars_os() {
            if ["BAGCHECK_", "LOOM_", "RUST_"]
                .iter()
                .any(|ours| name.to_string_lossy().starts_with(ours))
            {
                command.env_remove(name);
            }
        }
        command.args(["--exact", self.test, "--test-threads=2"]).env(IS_CHILD, "1");
        command.env("BAGCHECK_OUT", self.folder()).envs(variables.iter().copied());
        let ended = command.output().unwrap();
        let output = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat()).into_owned();
        assert!(output.contains("running 1 test\n"), "{} did not run:\n{output}", self.test);
        Run { passed: ended.status.success(), output }
    }
}

impl Run {
    #[track_caller]
    pub fn passes(self) -> Self {
        assert!(self.passed, "it failed:\n{}", self.output);
        self
    }

    #[track_caller]
    pub fn fails(self) -> Self {
        assert!(!self.passed, "it passed:\n{}", self.output);
        self
    }

    /// The words may be wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let unwrapped = Vec::from_iter(self.output.split_whitespace()).join(" ");
        assert!(unwrapped.contains(words), "`{words}` is not in:\n{}", self.output);
        self
    }
}
