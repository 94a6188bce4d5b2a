//! What callers must get from a pool whose driver always connects in the end.

use proptest::option;
use proptest::prelude::*;
use proptest_state_machine::ReferenceStateMachine;

/// In ticks.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub bypass: u32,
    pub keepalive: Option<u32>,
    pub idle_timeout: Option<u32>,
    pub lifetime: Option<u32>,
    pub leak_threshold: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// A new caller asks, and waits for as long as it takes.
    Get,
    Return(usize),
    Discard(usize),
    /// One housekeeping period passes.
    Tick,
    Evict,
    Resize {
        max: usize,
        min_idle: usize,
    },
    Suspend,
    Resume,
    Close,
    /// The server drops every connection, so that each fails its next validation or reset.
    CutConnections,
    /// The next few connects fail.
    RefuseConnects(u8),
}

#[derive(Clone, Debug)]
pub struct Reference {
    pub settings: Settings,
    pub max: usize,
    pub min_idle: usize,
    pub suspended: bool,
    pub closed: bool,
    /// How long each loan has lasted, oldest first.
    pub held: Vec<u32>,
    pub waiting: usize,
    pub refused: usize,
    pub leaks: usize,
}

fn sizes() -> impl Strategy<Value = (usize, usize)> {
    (1..=5usize).prop_flat_map(|max| (Just(max), 0..=max))
}

impl ReferenceStateMachine for Reference {
    type State = Self;
    type Transition = Op;

    fn init_state() -> BoxedStrategy<Self> {
        let times = (0..=3u32, option::of(1..=3u32), option::of(1..=3u32), option::of(4..=7u32));
        (sizes(), times, 1..=4u32)
            .prop_map(|((max, min_idle), (bypass, keepalive, idle_timeout, lifetime), leak)| Self {
                settings: Settings {
                    bypass,
                    keepalive,
                    idle_timeout,
                    lifetime,
                    leak_threshold: leak,
                },
                max,
                min_idle,
                suspended: false,
                closed: false,
                held: Vec::new(),
                waiting: 0,
                refused: 0,
                leaks: 0,
            })
            .boxed()
    }

    fn transitions(state: &Self) -> BoxedStrategy<Op> {
        let loan = || 0..state.held.len().max(1);
        prop_oneof![
            30 => Just(Op::Get),
            30 => loan().prop_map(Op::Return),
            4 => loan().prop_map(Op::Discard),
            40 => Just(Op::Tick),
            3 => Just(Op::Evict),
            5 => sizes().prop_map(|(max, min_idle)| Op::Resize { max, min_idle }),
            2 => Just(Op::Suspend),
            6 => Just(Op::Resume),
            1 => Just(Op::Close),
            4 => Just(Op::CutConnections),
            3 => (1..=3u8).prop_map(Op::RefuseConnects),
        ]
        .boxed()
    }

    fn preconditions(state: &Self, op: &Op) -> bool {
        !matches!(*op, Op::Return(index) | Op::Discard(index) if index >= state.held.len())
    }

    fn apply(mut state: Self, op: &Op) -> Self {
        match *op {
            Op::Get => state.waiting += 1,
            Op::Return(index) | Op::Discard(index) => _ = state.held.remove(index),
            Op::Close => state.closed = true,
            _ if state.closed => {}
            Op::Tick => {
                state.held.iter_mut().for_each(|age| *age += 1);
                let threshold = state.settings.leak_threshold;
                state.leaks += state.held.iter().filter(|&&age| age == threshold).count();
            }
            Op::Resize { max, min_idle } => (state.max, state.min_idle) = (max, min_idle),
            Op::Suspend => state.suspended = true,
            Op::Resume => state.suspended = false,
            Op::Evict | Op::CutConnections | Op::RefuseConnects(_) => {}
        }
        if state.closed {
            state.refused += std::mem::take(&mut state.waiting);
        }
        while state.waiting > 0 && !state.suspended && state.held.len() < state.max {
            state.waiting -= 1;
            state.held.push(0);
        }
        state
    }
}
