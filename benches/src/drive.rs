//! The workloads' loops, written once for every pool. java/Driver.java mirrors them.
//!
//! There is one function for each ability in [`pool`](crate::pool). It returns `None` for a
//! workload that needs another.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use tokio::runtime::Runtime;

use crate::pool::{Awaiting, Blocking, Counting, Lease, Owning, Resizing, Trying, fill};
use crate::round::{Round, Tally, Whistle, in_passes, nanos, on_threads};
use crate::workload::{Hold, Op, Workload};

const PLENTY: &str = "the workload leaves an entry free";

/// One worker for each core.
pub static TOKIO: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("tokio starts"));

/// Plays the workloads in which nobody has to wait.
pub fn trying<P: Trying>(workload: &Workload) -> Option<Round> {
    let play: fn(&P, &Workload) -> Round = match workload.op {
        Op::Miss => miss,
        _ if workload.is_saturated() => return None,
        Op::Borrow if workload.hold.times_waits() => {
            |pool, workload| time_waits(workload, || take(pool))
        }
        Op::Borrow | Op::Try => |pool, workload| repeat(workload, || take(pool)),
        Op::Passed => |pool, workload| repeat(workload, || take_in_a_call(pool)),
        Op::TwoBags => two_bags,
        Op::Batch => batch,
        Op::Relay => relay,
        Op::Drain => return Some(in_passes(workload, || drain::<P>(workload.entries))),
        _ => return None,
    };
    let pool = CachePadded::new(P::filled(workload.entries));
    let _held = hold_all_but(&*pool, workload);
    Some(play(&pool, workload))
}

/// Plays blocking and timed borrows.
pub fn blocking<P: Blocking>(workload: &Workload) -> Option<Round> {
    if !matches!(workload.op, Op::Borrow | Op::Timed) {
        return None;
    }
    let pool = CachePadded::new(P::filled(workload.entries));
    let timed = || pool.borrow_timeout(Duration::from_secs(30)).expect("no borrow takes so long");
    Some(match workload.op {
        _ if workload.hold.times_waits() => time_waits(workload, || pool.borrow()),
        Op::Timed => repeat(workload, timed),
        _ => repeat(workload, || pool.borrow()),
    })
}

/// Plays tasks on tokio, and threads that each drive one task.
pub fn awaiting<P: Awaiting>(workload: &Workload) -> Option<Round> {
    if !matches!(workload.op, Op::Async | Op::Borrow) {
        return None;
    }
    let (pool, hold) = (Arc::new(P::filled(workload.entries)), workload.hold);
    if workload.op == Op::Borrow {
        return Some(on_threads(workload, |_, whistle| {
            TOKIO.block_on(task(&*pool, hold, whistle))
        }));
    }
    let whistle = Arc::new(Whistle::default());
    let spawn = |_| {
        let (pool, whistle) = (Arc::clone(&pool), Arc::clone(&whistle));
        TOKIO.spawn(async move {
            while !whistle.started() {
                tokio::task::yield_now().await;
            }
            task(&*pool, hold, &whistle).await
        })
    };
    let tasks: Vec<_> = (0..workload.threads).map(spawn).collect();
    let join = |task| TOKIO.block_on::<tokio::task::JoinHandle<_>>(task).expect("a task panicked");
    Some(whistle.time(workload.length(), || tasks.into_iter().map(join).collect()))
}

/// Plays `'static` leases.
pub fn owning<P: Owning>(workload: &Workload) -> Option<Round> {
    (workload.op == Op::Owned).then(|| {
        let pool = Arc::new(P::filled(workload.entries));
        repeat(workload, || P::try_borrow_owned(&pool).expect(PLENTY))
    })
}

/// Plays adds and removals.
pub fn resizing<P: Resizing>(workload: &Workload) -> Option<Round> {
    match workload.op {
        Op::Churn => {
            let pool = CachePadded::new(P::filled(workload.entries));
            let churn = || pool.add(pool.try_remove().expect(PLENTY));
            Some(on_threads(workload, |_, whistle| whistle.repeat(churn)))
        }
        Op::Fill => {
            // Keeping the pools makes each pay for new memory, as a program's one fill does.
            // Otherwise the allocator would spare the small ones their page faults.
            let mut kept = Vec::new();
            Some(in_passes(workload, || {
                let start = Instant::now();
                let pool = black_box(fill::<P>(workload.entries));
                let spent = start.elapsed();
                kept.push(pool);
                spent
            }))
        }
        _ => None,
    }
}

/// Plays the reading of counts.
pub fn counting<P: Counting>(workload: &Workload) -> Option<Round> {
    (workload.op == Op::Counts).then(|| {
        let pool = P::filled(workload.entries);
        on_threads(workload, |_, whistle| whistle.repeat(|| drop(black_box(pool.counts()))))
    })
}

/// Borrows and requites on each thread, with no hold.
pub fn repeat<L: Lease>(workload: &Workload, borrow: impl Fn() -> L + Sync) -> Round {
    on_threads(workload, |_, whistle| whistle.repeat(|| *borrow() += 1))
}

fn time_waits<L: Lease>(workload: &Workload, borrow: impl Fn() -> L + Sync) -> Round {
    on_threads(workload, |_, whistle| {
        let mut wait_nanos = Vec::new();
        let Tally { cycles, .. } = whistle.repeat(|| {
            let asked = Instant::now();
            let mut lease = borrow();
            *lease += 1;
            keep_busy(workload.hold, asked, &mut wait_nanos);
        });
        Tally { cycles, wait_nanos }
    })
}

async fn task(pool: &impl Awaiting, hold: Hold, whistle: &Whistle) -> Tally {
    let (mut cycles, mut wait_nanos) = (0, Vec::new());
    while whistle.playing() {
        let asked = hold.times_waits().then(Instant::now);
        let mut lease = pool.borrow_async().await;
        *lease += 1;
        cycles += 1;
        if let Some(asked) = asked {
            keep_busy(hold, asked, &mut wait_nanos);
        } else if hold == Hold::Yield {
            tokio::task::yield_now().await;
        }
    }
    Tally { cycles, wait_nanos }
}

/// Records the wait that has just ended, and lets the hold's time pass.
#[cold]
fn keep_busy(hold: Hold, asked: Instant, wait_nanos: &mut Vec<u64>) {
    let lent = Instant::now();
    wait_nanos.push(nanos(lent - asked));
    match hold {
        Hold::Sleep => thread::sleep(Hold::SLEEP),
        _ => while lent.elapsed() < Hold::WORK {},
    }
}

/// A scan is not atomic, so a pool may miss an entry that moves while it looks.
#[inline(always)]
fn take(pool: &impl Trying) -> impl Lease {
    loop {
        if let Some(lease) = pool.try_borrow() {
            return lease;
        }
    }
}

/// The lease comes back through memory, as it does from most programs' own helper functions.
#[inline(never)]
fn take_in_a_call(pool: &impl Trying) -> impl Lease {
    take(pool)
}

fn hold_all_but(pool: &impl Trying, workload: &Workload) -> Vec<impl Lease> {
    if workload.free == workload.entries {
        return Vec::new();
    }
    let mut held: Vec<_> = (0..workload.entries).map(|_| take(pool)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut held);
    held.truncate(workload.entries - workload.free);
    held
}

fn miss<P: Trying>(pool: &P, workload: &Workload) -> Round {
    on_threads(workload, |_, whistle| whistle.repeat(|| assert!(pool.try_borrow().is_none())))
}

fn two_bags<P: Trying>(pool: &P, workload: &Workload) -> Round {
    let other = CachePadded::new(P::filled(workload.entries));
    on_threads(workload, |_, whistle| {
        let both = whistle.repeat(|| {
            *take(pool) += 1;
            *take(&*other) += 1;
        });
        Tally::of(both.cycles * 2)
    })
}

#[inline(always)]
fn borrow_batch<L: Lease>(leases: &mut Vec<L>, size: usize, borrow: impl Fn() -> L) {
    leases.extend((0..size).map(|_| {
        let mut lease = borrow();
        *lease += 1;
        lease
    }));
}

fn batch<P: Trying>(pool: &P, workload: &Workload) -> Round {
    on_threads(workload, |_, whistle| {
        let mut leases = Vec::new();
        let batches = whistle.repeat(|| {
            borrow_batch(&mut leases, workload.batch, || take(pool));
            leases.clear();
        });
        Tally::of(batches.cycles * workload.batch as u64)
    })
}

/// Up to four batches are out at once: two in the channel, and one at each end.
fn relay<P: Trying>(pool: &P, workload: &Workload) -> Round {
    let (sender, receiver) = crossbeam_channel::bounded(2);
    on_threads(workload, |number, whistle| {
        if number > 0 {
            while let Ok(Some(leases)) = receiver.recv() {
                drop(leases);
            }
            return Tally::default();
        }
        let send = |leases| assert!(sender.send(leases).is_ok());
        let batches = whistle.repeat(|| {
            let mut leases = Vec::new();
            borrow_batch(&mut leases, workload.batch, || take(pool));
            send(Some(leases));
        });
        send(None);
        Tally::of(batches.cycles * workload.batch as u64)
    })
}

fn drain<P: Trying>(entries: usize) -> Duration {
    let pool = P::filled(entries);
    let mut leases = Vec::with_capacity(entries);
    // Page faults on the list of leases are not the pool's cost.
    black_box(leases.spare_capacity_mut()).fill_with(MaybeUninit::zeroed);
    let start = Instant::now();
    borrow_batch(&mut leases, entries, || take(&pool));
    start.elapsed()
}
