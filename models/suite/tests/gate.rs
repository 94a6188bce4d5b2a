//! Each scenario on each engine, as a named test. `--cfg loom` and `--cfg shuttle` add those
//! engines' longer runs, and `--ignored` runs the deep profile.

fn main() -> std::process::ExitCode {
    bagcheck::run_as_tests(&bagcheck_suite::suites())
}
