//! Runs a model on loom, making up for what loom leaves out.
//!
//! - Each model runs in both [`LoomPass`]es.
//! - loom has no choice operator and never lets a timeout fire. So each timed wait and each
//!   cancellation is read from a tape, and the model is run again for every tape.
//! - loom is not shown reads of a word that nobody writes, since in the first pass they would all
//!   conflict. If such a word turns out to be written, the search starts again.
//! - Every field of loom's builder is set here, so that no `LOOM_*` variable shrinks the search.
//!
//! The verdict is at best `bounded`, because loom's memory model is partial.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bagcheck_explore::{Error, Limits, Verdict};
use bagcheck_sync::engine::{self, Loom, LoomPass};
use corosensei::stack::DefaultStack;

use super::cooperative::{Choices, execute, supervise, with_search};
use super::panics;
use crate::model::Model;
use crate::verdict::Report;

/// loom has room for five threads, and the harness needs one.
const MOST_THREADS: usize = 4;

thread_local! {
    /// loom has no way to set the size of its first thread's stack, so that thread moves to this one.
    static MAIN_STACK: Cell<Option<DefaultStack>> = const { Cell::new(None) };
}

pub(super) fn run(model: &Model, bound: Option<u8>, limits: &Limits) -> Result<Report, Error> {
    if model.threads > MOST_THREADS {
        let message = format!("loom runs at most {MOST_THREADS} threads; use explore or shuttle");
        return Err(Error::Unsupported(message));
    }
    if panics::watched(|| catch_unwind(loom::model::Builder::new)).is_err() {
        panics::take();
        return Err(Error::Unsupported("loom cannot read a LOOM_* variable; unset it".into()));
    }
    let scope = match bound {
        Some(bound) => format!("loom bound {bound}, both passes"),
        None => "no preemption bound, both passes".into(),
    };
    let own = model.clone();
    supervise(model.rules, Report::new(Verdict::Bounded, scope), limits, move || {
        engine::install(&Loom);
        let both_passes = || {
            for pass in [LoomPass::Interleavings, LoomPass::StaleReads] {
                pass.select();
                for_each_tape(|| check(own.clone(), bound));
            }
        };
        loop {
            let ended = catch_unwind(AssertUnwindSafe(both_passes));
            if !with_search(|search| std::mem::take(&mut search.must_restart)) {
                return ended.unwrap_or_else(|panic| resume_unwind(panic));
            }
        }
    })
}

fn check(model: Model, bound: Option<u8>) {
    let mut builder = loom::model::Builder::new();
    builder.max_threads = MOST_THREADS + 1;
    builder.max_branches = 5_000;
    builder.max_permutations = None;
    builder.max_duration = None;
    builder.preemption_bound = bound.map(usize::from);
    builder.checkpoint_file = None;
    builder.checkpoint_interval = usize::MAX;
    builder.expect_explicit_explore = false;
    builder.location = false;
    builder.log = false;
    builder.check(move || {
        if with_search(|search| search.must_restart) {
            // The one moment at which loom can be unwound safely: it has no other thread yet.
            resume_unwind(Box::new(()));
        }
        let fresh = || DefaultStack::new(Loom::STACK_BYTES).expect("there is memory for a stack");
        let mut stack = MAIN_STACK.take().unwrap_or_else(fresh);
        corosensei::on_stack(&mut stack, || execute::<Loom>(&model, false));
        MAIN_STACK.set(Some(stack));
    });
}

/// Calls `run` once for each assignment of the choices that it turns out to make.
fn for_each_tape(run: impl Fn()) {
    let mut tapes = vec![BTreeMap::new()];
    while let Some(mut tape) = tapes.pop() {
        with_search(|search| {
            search.choices = Choices::Tape { fixed: tape.clone(), met: BTreeMap::new() }
        });
        run();
        let met = with_search(|search| match &search.choices {
            Choices::Tape { met, .. } => met.clone(),
            Choices::Random(_) => BTreeMap::new(),
        });
        // That run took 0 at each point that was open. Every other tape differs at some first one.
        for (point, options) in met {
            if !tape.contains_key(&point) {
                tapes.extend(
                    (1..options)
                        .map(|choice| tape.clone().into_iter().chain([(point, choice)]).collect()),
                );
                tape.insert(point, 0);
            }
        }
    }
}
