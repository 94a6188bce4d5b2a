//! A program for the search to run many times.

use std::sync::Arc;

use crate::bounds::Bounds;
use crate::bridge::{self, Dialect, RunId, Setting, Stage};
use crate::monitor::{Monitor, NoContract};
use crate::op::Focus;
use crate::request::Body;

/// A program, and the rules that its monitor holds it to.
pub struct Model<M: Monitor> {
    pub(crate) rules: M::Rules,
    pub(crate) bounds: Bounds,
    /// `None` if it is phased.
    pub(crate) closure: Option<ClosureRules>,
    main: Arc<dyn Fn(Stage<M>) + Send + Sync>,
}

/// How a plain closure is searched.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ClosureRules {
    pub(crate) dialect: Dialect,
    pub(crate) bounds: Bounds,
    /// The most switches away from a thread that could have gone on.
    pub(crate) preemptions: Option<u8>,
    /// Whether a thread that yields may be made to wait for news, if nothing else ends its loop.
    pub(crate) fair_yields: bool,
    pub(crate) focus: Focus,
    pub(crate) most_states: Option<u64>,
    /// Whether every ordering that is used must be listed.
    pub(crate) lists_sites: bool,
}

impl<M: Monitor> Clone for Model<M> {
    fn clone(&self) -> Self {
        Self { main: Arc::clone(&self.main), ..*self }
    }
}

impl<M: Monitor> Model<M> {
    /// A model in three phases.
    ///
    /// `main` sets things up, calls [`Stage::begin_race`], spawns the racers and rests. From each
    /// state in which they can go no further, it goes on to the teardown. The set-up and the teardown
    /// run on one schedule, unless the model starts other threads too. Any panic is a failure.
    pub fn phased(rules: M::Rules, main: impl Fn(Stage<M>) + Send + Sync + 'static) -> Self {
        Self { rules, bounds: Bounds::DEFAULT, closure: None, main: Arc::new(main) }
    }

    /// The same model, with other bounds than the default.
    #[must_use]
    pub fn within(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    #[inline]
    pub(crate) fn dialect(&self) -> Option<Dialect> {
        self.closure.map(|rules| rules.dialect)
    }

    /// The code of a new run's first thread.
    pub(crate) fn main_thread(&self, setting: Setting) -> Body {
        let (main, id) = (Arc::clone(&self.main), setting.id);
        bridge::main_thread(setting, move || {
            main(Stage::default());
            // Its count is on a page that snapshots would then have to cover.
            if id == RunId::ROLLED_BACK {
                std::mem::forget(main);
            }
        })
    }
}

impl Model<NoContract> {
    /// A model that is explored from its first operation to its last.
    pub(crate) fn closure(rules: ClosureRules, main: impl Fn() + Send + Sync + 'static) -> Self {
        let bounds = if rules.dialect == Dialect::Loom { Bounds::LOOM } else { rules.bounds };
        Self { rules: (), bounds, closure: Some(rules), main: Arc::new(move |_| main()) }
    }

    pub(crate) fn with_rules(&self, change: impl FnOnce(ClosureRules) -> ClosureRules) -> Self {
        let mut model = self.clone();
        model.closure = self.closure.map(change);
        model
    }
}
