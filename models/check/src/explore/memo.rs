//! What threads have been seen to do: an automaton, learnt one edge at a time.
//!
//! A node is a history, and the operation that a thread with that history announces next. An edge
//! is an observation. Nodes name threads as their histories do, so all threads share them.

use std::collections::BTreeSet;

use bagcheck_sync::engine::{Refs, Site, ThreadNo};
use foldhash::{HashMap, HashSet};

use super::history::{self, Acquaintance};
use super::op::{Seen, Step};
use super::state::State;
use super::step::Threads;
use super::{Halt, OrderingSite};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct NodeId(u32);

#[derive(Clone)]
pub(super) struct Node {
    pub(super) history: u64,
    pub(super) step: Step,
    /// Whether the step mentions no thread that needs translating.
    is_plain: bool,
    /// Most nodes have just one edge, which is kept here to save a look-up.
    first: Option<(Seen, Edge)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Edge {
    pub(super) to: NodeId,
    /// Whom the thread still knows, by the names that it had for them.
    pub(super) keeps: Refs,
    /// Whether it goes back round a spin loop.
    pub(super) folds: bool,
}

#[derive(Clone, Default)]
pub(super) struct Memo {
    nodes: Vec<Node>,
    by_history: HashMap<u64, NodeId>,
    other_edges: HashMap<(NodeId, Seen), Edge>,
    /// Histories that looked like an endless loop, and turned out to be a counted one.
    pub(super) counted_loops: HashSet<u64>,
    /// Where loops have turned out to be endless.
    pub(super) endless_loops: HashSet<Site>,
}

impl Memo {
    #[inline]
    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// The node for a history. If there is one already, its step may differ from this one.
    pub(super) fn intern(&mut self, history: u64, step: Step, fixed: ThreadNo) -> NodeId {
        *self.by_history.entry(history).or_insert_with(|| {
            let is_plain = step.op == step.op.rename(|thread| thread.min(ThreadNo(fixed.0 - 1)));
            self.nodes.push(Node { history, step, is_plain, first: None });
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    #[inline]
    pub(super) fn edge(&self, from: NodeId, seen: Seen) -> Option<Edge> {
        match self.node(from).first? {
            (first, edge) if first == seen => Some(edge),
            _ => self.other_edges.get(&(from, seen)).copied(),
        }
    }

    pub(super) fn link(&mut self, from: NodeId, seen: Seen, edge: Edge) {
        match &mut self.nodes[from.0 as usize].first {
            first @ None => *first = Some((seen, edge)),
            Some(_) => _ = self.other_edges.insert((from, seen), edge),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.nodes.capacity() * (size_of::<Node>() + size_of::<(u64, NodeId)>())
            + self.other_edges.capacity() * size_of::<((NodeId, Seen), Edge)>()
    }

    /// Every ordering that a thread has been seen to use.
    pub(super) fn ordering_sites(&self) -> BTreeSet<OrderingSite> {
        let mut met = HashSet::default();
        let key = |node: &Node| (std::ptr::from_ref(node.step.site), node.step.op.orderings());
        let distinct = self.nodes.iter().filter(|node| met.insert(key(node)));
        distinct.flat_map(|node| OrderingSite::all_at(&node.step)).collect()
    }
}

/// Runs threads from memory alone.
impl Threads for &Memo {
    #[inline]
    fn pending(&self, state: &State, thread: ThreadNo) -> Step {
        let node = self.node(state.thread(thread).node);
        if node.is_plain {
            return node.step;
        }
        let known = state.acquaintance(thread);
        Step { op: node.step.op.rename(|name| known.number(name)), ..node.step }
    }

    #[inline]
    fn answer(&mut self, state: &mut State, thread: ThreadNo, seen: Seen) -> Result<bool, Halt> {
        let mut known = state.acquaintance(thread);
        let Some(edge) = self.edge(state.thread(thread).node, known.hear(seen)) else {
            return Err(Halt::Unknown);
        };
        self.follow(state, known, edge);
        Ok(edge.folds)
    }

    fn spawn(&mut self, state: &mut State, parent: ThreadNo, child: ThreadNo) -> Result<(), Halt> {
        let history = history::of_child(state.thread(parent).history);
        let node = *self.by_history.get(&history).ok_or(Halt::Unknown)?;
        state.place(child, node, history, state.acquaintance(parent).inherited());
        Ok(())
    }
}

impl Memo {
    /// Moves a thread along an edge. `known` includes whoever the observation mentioned.
    #[inline]
    pub(super) fn follow(&self, state: &mut State, known: Acquaintance, edge: Edge) {
        let met = edge.keeps.map(|name| known.number(name));
        state.place(known.me, edge.to, self.node(edge.to).history, met);
    }
}
