//! The real code in memory that can be rolled back, so that a state is named by what is in it.
//!
//! There are no histories and no replays. To take a step from a state, its snapshot is restored and
//! the thread goes on from where it was. Two states with the same bytes have the same future, however
//! they were reached. Bytes that no longer matter only keep states apart, which is slow but safe.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash, Hasher};
use std::panic::{catch_unwind, resume_unwind};

use bagcheck_sync::engine::{Action, Reading, Refs, Site, ThreadNo, heap};
use foldhash::quality::FixedState;

use crate::bridge::{RunId, Setting, StdLocals};
use crate::choice::Move;
use crate::desk::Desk;
use crate::digest::Lens;
use crate::execution::{Execution, Real};
use crate::facts::{Fact, Facts};
use crate::history::Acquaintance;
use crate::image::{self, Image, Obstacle, Reach, Snapshot};
use crate::limits::Reduction;
use crate::memo::Memo;
use crate::monitor::Monitor;
use crate::op::{Op, Seen, Step};
use crate::sharing::Sharing;
use crate::state::State;
use crate::step::{Halting, Threads};
use crate::world::{Task, World};
use crate::zone::{self, Zone};

pub(crate) type Run<'a, M> = Execution<'a, M, Imaged<'a, M>>;

/// The model's memory, and how it stands before a run's first operation.
pub(crate) struct Contents {
    pub(crate) image: Image,
    start: Snapshot,
    /// For a phased model that is not built on `bagcheck-std`. Histories can notice that its threads
    /// depend on std's thread-locals, where contents would let them share those in silence.
    locals: Option<StdLocals>,
    passages: Passages,
}

/// How often a step has gone from an operation at one place in the source to one at another.
type Passages = HashMap<[usize; 2], u64, FixedState>;

impl Contents {
    pub(crate) fn new<M: Monitor>(mut image: Image, Task { model, limits, .. }: Task<M>) -> Self {
        if limits.tuning.uses(Reduction::Tidy) {
            image.keep_tidy();
        }
        // The unwinder sets itself up on first use, which would tell a run that has unwound.
        drop(catch_unwind(|| resume_unwind(Box::new(()))));
        let (id, dialect) = (RunId::ROLLED_BACK, model.dialect());
        let setting = Setting { id, suspend: image::suspend, link: None, dialect };
        let locals =
            (dialect.is_none() && !heap::is_watched()).then(|| StdLocals::watch(&image)).flatten();
        image.start_main(|| model.main_thread(setting));
        Self { start: image.capture(), image, locals, passages: Passages::default() }
    }

    /// Has later runs see memory through this lens. Earlier snapshots are then of no use.
    pub(crate) fn set_lens(&mut self, lens: Lens) {
        self.image.set_lens(&self.start, lens);
    }

    /// The address of each word that is not as it was at the start, and the XOR of the two. A twin's
    /// zones were empty then.
    pub(crate) fn changes_in(&self, snapshot: &Snapshot) -> BTreeMap<u64, u64> {
        snapshot.changes_since(&self.start)
    }

    /// The threads as they are in `state`.
    #[inline]
    pub(crate) fn threads<'a, M: Monitor>(
        &'a mut self,
        world: &'a World<M>,
        state: &State<M>,
        memo: &'a mut Memo<M>,
        records: bool,
    ) -> Imaged<'a, M> {
        self.image.restore(state.snapshot.as_ref().unwrap_or(&self.start));
        let (mut desk, rules) =
            (Desk::new(world.task.model.dialect(), records), world.task.model.closure);
        (desk.twins, desk.keeps_pairs) = (world.facts.twins.all(), world.facts.pairs.is_none());
        let lists_sites = rules.is_none_or(|rules| rules.lists_sites);
        Imaged {
            image: &mut self.image,
            facts: &world.facts,
            locals: self.locals.as_ref(),
            memo,
            desk,
            moving: None,
            lists_sites,
            passages: &mut self.passages,
            peeks: false,
            last_site: None,
            glimpse: None,
        }
    }

    /// A run that goes on from `state`, or else one that has not begun.
    pub(crate) fn run<'a, M: Monitor>(
        &'a mut self,
        world: &'a World<'a, M>,
        state: Option<&State<M>>,
        (memo, sharing): (&'a mut Memo<M>, &'a mut Sharing),
        records: bool,
    ) -> Run<'a, M> {
        let state = state.cloned().unwrap_or_else(|| {
            let mut state = State::new(&world.task.model.rules);
            place(memo, &mut state, ThreadNo::MAIN, Step::unwritten(Op::Start));
            state.snapshot = Some(self.start.clone());
            state
        });
        let threads = self.threads(world, &state, memo, records);
        Execution::new(world, state, threads, sharing)
    }
}

pub(crate) struct Imaged<'a, M: Monitor> {
    image: &'a mut Image,
    facts: &'a Facts,
    locals: Option<&'a StdLocals>,
    memo: &'a mut Memo<M>,
    desk: Desk<M>,
    /// The thread that last ran, and its pending step, which the state does not have yet.
    moving: Option<(ThreadNo, Step<M::Event>)>,
    lists_sites: bool,
    passages: &'a mut Passages,
    /// Whether to look at memory in the middle of a step now and then. See `step::reorder`.
    pub(crate) peeks: bool,
    last_site: Option<Site>,
    /// What the step had changed when it was looked at. The next capture leaves that out.
    pub(crate) glimpse: Option<Reach>,
}

fn place<M: Monitor>(
    memo: &mut Memo<M>,
    state: &mut State<M>,
    thread: ThreadNo,
    step: Step<M::Event>,
) {
    let mut shape = Shape { hasher: FixedState::default().build_hasher(), met: Refs::default() };
    let op = match step.op {
        Op::Ring { thread, bell } if thread != ThreadNo::MAIN => {
            shape.met.position(thread);
            Op::Ring { thread: ThreadNo::MAIN, bell }
        }
        op => op,
    };
    (op, std::ptr::from_ref(step.site)).hash(&mut shape);
    let node = memo.intern(shape.finish() ^ shape.met.bits(), step, Acquaintance::ALL_FIXED);
    state.place(thread, node, shape.finish(), shape.met);
}

/// Hashes an operation, with the threads whose zones it points into kept apart in a list.
struct Shape<H> {
    hasher: H,
    met: Refs,
}

impl<H: Hasher> Hasher for Shape<H> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.hasher.write(bytes);
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.hasher.write_usize(word);
    }

    #[inline]
    fn write_u8(&mut self, byte: u8) {
        self.hasher.write_u8(byte);
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        let owner = Zone::of(word).filter(|&zone| zone != Zone::COMMON).map(Zone::owner);
        match owner.filter(|&owner| owner != ThreadNo::MAIN) {
            Some(owner) => self.hasher.write_u128(
                u128::from(1 + self.met.position(owner)) << 64 | u128::from(zone::anonymous(word)),
            ),
            None => self.hasher.write_u128(word.into()),
        }
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.hasher.finish()
    }
}

impl<M: Monitor> Imaged<'_, M> {
    #[inline]
    fn settle(&mut self, state: &mut State<M>) {
        if let Some((thread, step)) = self.moving.take() {
            place(self.memo, state, thread, step);
        }
    }

    /// Looks at memory just before `step`, on the first passage to it, the second, the fourth and so on.
    #[inline]
    fn peek(&mut self, thread: ThreadNo, step: &Step<M::Event>) {
        let Some(last) = self.last_site.replace(step.site) else { return };
        if !matches!(step.op, Op::Atomic { built_in: false, .. } | Op::Lock(_)) {
            return;
        }
        let passage = [last, step.site].map(|site| std::ptr::from_ref(site).addr());
        let count = self.passages.entry(passage).or_default();
        *count += 1;
        if count.is_power_of_two() && self.glimpse != Some(Reach::Data) {
            self.image.capture();
            self.glimpse = Some(self.image.reach_of(thread));
        }
    }

    /// Makes `state` whole, with the threads and their memory as they now are.
    #[inline]
    pub(crate) fn capture(&mut self, state: &mut State<M>) {
        if self.locals.is_some_and(StdLocals::have_changed) {
            self.image.give_up(Obstacle::ThreadLocal);
        }
        self.settle(state);
        state.snapshot = Some(self.image.capture());
    }
}

impl<M: Monitor> Threads<M> for Imaged<'_, M> {
    #[inline]
    fn pending(&self, state: &State<M>, thread: ThreadNo) -> Step<M::Event> {
        match &self.moving {
            Some((moving, step)) if *moving == thread => *step,
            _ => self.memo.node(state.thread(thread).node).step,
        }
    }

    #[inline]
    fn answer(&mut self, state: &mut State<M>, thread: ThreadNo, seen: Seen) -> Halting<bool, M> {
        if self.lists_sites || self.moving.as_ref().is_some_and(|moving| moving.0 != thread) {
            self.settle(state);
        }
        let served = self.desk.serve(self.image, state, thread, seen);
        // Whatever followed may have come of a reading that was left out.
        while let Some(reading) = self.desk.compared.pop() {
            let is_allowed_for = reading == Reading::START && state.core.clock.is_absolute;
            if reading.is_unread() {
                self.facts.require(Fact::Compared(reading))?;
            } else if !(is_allowed_for || self.image.knows(reading)) {
                self.facts.require(Fact::TimeIsAbsolute)?;
            }
        }
        self.desk.pair.take().map_or(Ok(()), |pair| self.facts.require(Fact::Paired(pair)))?;
        self.moving = Some((thread, served?));
        Ok(false)
    }

    fn spawn(&mut self, state: &mut State<M>, _: ThreadNo, child: ThreadNo) -> Halting<(), M> {
        place(self.memo, state, child, Step::unwritten(Op::Start));
        Ok(())
    }

    #[inline]
    fn note(&mut self, state: &State<M>, chosen: &Move, step: &Step<M::Event>, seen: Option<Seen>) {
        if self.peeks && !chosen.may_write {
            self.peek(chosen.thread, step);
        }
        match step.op {
            Op::Create { initial: word, .. } => self.image.publish(word.bits),
            Op::Now => {
                let reading =
                    seen.filter(|it| !it.failed).and_then(|it| Reading::at(it.value.bits));
                reading.into_iter().for_each(|reading| self.image.hand_out(reading));
            }
            Op::Atomic { op, .. } => match op.action {
                Action::Store(word)
                | Action::Swap(word)
                | Action::CompareExchange { new: word, .. } => {
                    self.image.publish(word.bits);
                }
                _ => {}
            },
            _ => {}
        }
        if let Some(recorder) = &mut self.desk.recorder {
            recorder.note(state, chosen, step, seen);
        }
    }
}

impl<M: Monitor> Real<M> for Imaged<'_, M> {
    fn desk(&mut self) -> &mut Desk<M> {
        &mut self.desk
    }

    fn take_snapshot(&mut self, state: &mut State<M>) -> bool {
        self.capture(state);
        true
    }
}
