//! The crates whose tests are run.

/// The version of stock loom, for every crate that accepts it.
pub const LOOM: &str = "0.7.3";

/// A published crate's loom tests.
pub struct Suite {
    /// Its name on crates.io.
    pub name: &'static str,
    pub version: &'static str,
    /// The exact version of stock loom that it runs on.
    pub loom: &'static str,
    pub target: Target,
    pub features: &'static str,
    /// What the names of its loom tests start with.
    pub prefix: &'static str,
    /// `LOOM_MAX_PREEMPTIONS` in the project's own CI.
    pub ci_bound: Option<u8>,
    /// The dev-dependencies that those tests use. The others are not built.
    pub dev_dependencies: &'static [&'static str],
    /// Modules of other tests, which are emptied since they need more than that.
    pub unrelated: &'static [&'static str],
    pub weakenable: &'static [Source],
    pub differences: &'static [Difference],
}

/// Where a crate keeps its loom tests.
pub enum Target {
    /// Among its unit tests.
    Library,
    /// In the test target of this name.
    Test(&'static str),
    /// In all of `tests/`, as tests of loom itself. They are moved to a crate that depends on loom.
    LoomItself,
}

/// A file whose orderings may be weakened.
pub struct Source {
    pub path: &'static str,
    /// The tests that exercise it have one of these in their names.
    pub tests: &'static [&'static str],
}

/// A test that passes on loom and need not pass on bagcheck.
pub struct Difference {
    pub test: &'static str,
    pub reason: &'static str,
}

impl Suite {
    /// Why this test need not pass on bagcheck, if so.
    pub fn difference(&self, test: &str) -> Option<&'static str> {
        self.differences.iter().find(|known| known.test == test).map(|known| known.reason)
    }
}

impl Source {
    pub fn is_tested_by(&self, test: &str) -> bool {
        self.tests.iter().any(|part| test.contains(part))
    }
}

const USUAL: Suite = Suite {
    name: "",
    version: "",
    loom: LOOM,
    target: Target::Test("loom"),
    features: "",
    prefix: "",
    ci_bound: None,
    dev_dependencies: &[],
    unrelated: &[],
    weakenable: &[],
    differences: &[],
};

pub static SUITES: [Suite; 5] = [
    Suite {
        name: "loom",
        version: LOOM,
        target: Target::LoomItself,
        features: "futures",
        differences: &[
            Difference {
                test: "arc::try_unwrap_multithreaded",
                reason: "Notify::wait may return spuriously, as loom documents. The test passes on \
                         loom only because loom then always switches thread.",
            },
            Difference {
                test: "atomic::lazy_static_arc_shutdown",
                reason: "It tests that loom drops lazy statics too early.",
            },
            Difference {
                test: "double_panic_in_drop::double_panic_at_branch_max",
                reason: "It tests loom's max_branches, a limit that bagcheck does not have.",
            },
        ],
        ..USUAL
    },
    Suite {
        name: "tokio",
        version: "1.55.1",
        target: Target::Library,
        features: "sync,rt",
        // Two of them are in `sync::watch::tests`, and the rest in `sync::tests`.
        prefix: "sync::",
        ci_bound: Some(2),
        dev_dependencies: &["futures", "loom", "tokio-test"],
        unrelated: &["src/runtime/tests/mod.rs"],
        weakenable: &[
            Source { path: "src/sync/oneshot.rs", tests: &["loom_oneshot"] },
            Source {
                path: "src/sync/task/atomic_waker.rs",
                tests: &["loom_atomic_waker", "loom_mpsc"],
            },
            Source { path: "src/sync/mpsc/block.rs", tests: &["loom_list", "loom_mpsc"] },
        ],
        ..USUAL
    },
    Suite {
        name: "st3",
        version: "0.4.1",
        loom: "0.5.6",
        target: Target::Test("integration"),
        ci_bound: Some(3),
        weakenable: &[
            Source { path: "src/fifo.rs", tests: &["loom_fifo"] },
            Source { path: "src/lifo.rs", tests: &["loom_lifo"] },
        ],
        ..USUAL
    },
    Suite {
        name: "concurrent-queue",
        version: "2.5.0",
        features: "loom",
        ci_bound: Some(4),
        weakenable: &[
            Source { path: "src/single.rs", tests: &["spsc"] },
            Source { path: "src/bounded.rs", tests: &["spsc"] },
            Source { path: "src/unbounded.rs", tests: &["spsc"] },
        ],
        ..USUAL
    },
    Suite {
        name: "event-listener",
        version: "5.4.2",
        features: "loom",
        dev_dependencies: &["waker-fn"],
        ..USUAL
    },
];
