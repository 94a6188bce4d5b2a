//! The `bagcheck` command.

use bagcheck::{Limits, Profile};

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let profile: Profile = args.get(1).map_or(Profile::Default, |p| p.parse().unwrap());
    let jobs: Vec<_> = bagcheck_suite::suites()
        .iter()
        .flat_map(|s| s.jobs(profile))
        .filter(|j| args.get(2).is_none_or(|f| j.to_string().contains(f)))
        .collect();
    bagcheck::gate::run_all(&jobs, &Limits::default(), |f| match &f.result {
        Ok(r) => println!(
            "{:.2} {} {} {} {} {} {:?}",
            r.seconds,
            f.job,
            r.verdict,
            r.states,
            r.executions,
            if r.verdict.is_green() { "" } else { &r.scope },
            r.violation
        ),
        Err(e) => println!("9999 {} {e}", f.job),
    });
}
