//! Steps that are taken from a table under contents, against steps that the real code takes.

use std::hint::black_box;
use std::ptr::with_exposed_provenance_mut;
use std::time::Duration;

use bagcheck::closure::Builder;
use bagcheck::explore::Reduction;
use bagcheck::sync::atomic::AtomicU64;
use bagcheck::sync::atomic::Ordering::SeqCst;
use bagcheck::sync::{Mutex, hint, thread};
use bagcheck::{Limits, Memory, Model, Report, Verdict};

use crate::program::{Parent, Program};
use crate::random::{ATOMICS, BLOCKING, CELLS, programs, twins};
use crate::{MEMORIES, by_contents_without, closures, limits, returns, threads, tuning};

/// The reports with the table and without it, which must be of the same search.
#[track_caller]
fn both_ways(model: &Model, memory: Memory, context: &str) -> [Report; 2] {
    let reports = [&[][..], &[Reduction::Memo]].map(|off| by_contents_without(model, memory, off));
    let [with, without] =
        reports.each_ref().map(|it| (it.verdict, it.property(), it.states, &it.outcomes));
    assert_eq!(with, without, "{memory}: {context}");
    reports
}

#[test]
fn the_table_changes_nothing_but_how_often_the_code_runs() {
    let all = [ATOMICS, CELLS, BLOCKING].into_iter().flat_map(|phrases| programs(phrases, 8, 10));
    let (mut few, mut many) = (0, 0);
    for text in all.chain(twins(ATOMICS, 3, 6, 4)) {
        for memory in MEMORIES {
            let [with, without] = both_ways(&Program::parse(&text).model(), memory, &text);
            (few, many) = (few + with.executions, many + without.executions);
        }
    }
    assert!(4 * few < 3 * many, "{few} runs against {many}");
}

/// A closure's threads also tell the engine of the `Arc`s that they make and the objects that they drop.
#[test]
fn nor_does_it_in_a_closure() {
    for text in programs(ATOMICS, 8, 8) {
        let [with, without] = [&[][..], &[Reduction::Memo]].map(|off| {
            let program = Program::parse(&text);
            let builder = Builder::new().limits(Limits { tuning: tuning(off), ..limits() });
            let (report, endings) =
                closures::check(&builder, move || program.run_as_twins(Parent::Joins));
            (report.verdict, report.states, endings)
        });
        assert_eq!(with, without, "{text}");
    }
}

/// Where a value is kept by the thread that lends it.
#[derive(Clone, Copy, Debug)]
enum Place {
    Stack,
    Heap,
    /// On its stack, and what it lends is a block that has the address of that.
    StackByWayOfHeap,
}

/// How the borrower comes by the address.
#[derive(Clone, Copy, Debug)]
enum Way {
    /// It uses it in the step that loads it.
    Atomic,
    /// It keeps it for a later step.
    AtomicAndPause,
    Mutex,
}

/// How an address is packed into a word, and unpacked.
type Packing = [fn(u64) -> u64; 2];

const PLAIN: Packing = [|address| address, |word| word];

#[derive(Default)]
struct Shared {
    coin: AtomicU64,
    address: AtomicU64,
    locked_address: Mutex<u64>,
    is_returned: AtomicU64,
}

/// The lender keeps what it saw of a coin in its own memory, where nothing else tells of it. The
/// borrower returns one more than that, and if it `writes` also clears it.
#[allow(unsafe_code)]
fn loan(place: Place, way: Way, [pack, unpack]: Packing, writes: bool) -> Model {
    let lend = move |shared: &Shared| {
        let (mut on_stack, mut on_heap) = (0, Box::new(0));
        let value =
            black_box(if let Place::Heap = place { &raw mut *on_heap } else { &raw mut on_stack });
        // SAFETY: nobody else has the address yet.
        unsafe { *value = 1 + shared.coin.load(SeqCst) };
        let address = value.expose_provenance() as u64;
        let outer = matches!(place, Place::StackByWayOfHeap).then(|| Box::new(address));
        let word =
            pack(outer.as_ref().map_or(address, |it| (&raw const **it).expose_provenance() as u64));
        match way {
            Way::Mutex => *shared.locked_address.lock().unwrap() = word,
            _ => shared.address.store(word, SeqCst),
        }
        while shared.is_returned.load(SeqCst) == 0 {
            hint::spin_loop();
        }
        black_box((&on_heap, &outer));
    };
    let borrow = move |shared: &Shared| {
        let word = match way {
            Way::Mutex => *shared.locked_address.lock().unwrap(),
            _ => shared.address.load(SeqCst),
        };
        if let Way::AtomicAndPause = way {
            shared.coin.swap(0, SeqCst);
        }
        let at = |address: u64| with_exposed_provenance_mut::<u64>(address as usize);
        // SAFETY: the lender keeps both alive, and leaves them alone, until they are returned.
        let seen = (word != 0).then(|| unsafe {
            let first = at(unpack(black_box(word)));
            let value = if let Place::StackByWayOfHeap = place { at(*first) } else { first };
            if writes { value.replace(0) } else { *value }
        });
        shared.is_returned.store(1, SeqCst);
        seen.unwrap_or(0)
    };
    threads(3, Shared::default, move |shared, me| {
        match me {
            0 => return borrow(shared),
            1 => lend(shared),
            _ => shared.coin.store(1, SeqCst),
        }
        0
    })
}

#[track_caller]
fn assert_sees_every_value(packing: Packing, writes: bool) {
    for place in [Place::Stack, Place::Heap, Place::StackByWayOfHeap] {
        for way in [Way::Atomic, Way::AtomicAndPause, Way::Mutex] {
            let (model, context) =
                (loan(place, way, packing, writes), format!("{place:?}, {way:?}"));
            let [report, _] = both_ways(&model, Memory::Sc, &context);
            assert_eq!(report.verdict, Verdict::Exhausted, "{context}");
            assert_eq!(returns(&report, 0), [0, 1, 2], "{context}");
        }
    }
}

#[test]
fn a_thread_reads_memory_of_another() {
    assert_sees_every_value(PLAIN, false);
}

#[test]
fn its_address_is_packed_beside_a_tag() {
    assert_sees_every_value([|address| address << 16 | 0xABCD, |word| word >> 16], false);
    assert_sees_every_value(
        [|address| address >> 3 | 0xABCD << 48, |word| word << 16 >> 13],
        false,
    );
}

#[test]
fn its_address_is_cut_in_two() {
    assert_sees_every_value([|address| address.rotate_left(32); 2], false);
}

#[test]
fn its_address_is_scrambled_and_the_thread_writes() {
    assert_sees_every_value([|address| !address, |word| !word], true);
}

/// The engine starts again when it meets a long loop of sleeps, and numbers its operations anew.
#[test]
fn a_timer_that_only_a_rare_path_comes_to() {
    let model = threads(3, <(AtomicU64, AtomicU64)>::default, |(turns, last), me| {
        let seen = [(); 3].map(|()| turns.fetch_add(1, SeqCst));
        if me == 2 && seen == [0, 3, 6] {
            (0..50).for_each(|_| thread::sleep(Duration::from_secs(1)));
        }
        // Each value makes another operation, so that the numbering depends on the order of the paths.
        last.store(seen.iter().fold(0, |all, one| all << 4 | one), SeqCst);
        0
    });
    let [with, without] = both_ways(&model, Memory::Sc, "a rare timer");
    assert_eq!(with.verdict, Verdict::Exhausted);
    assert!(2 * with.executions < without.executions, "{with:?} against {without:?}");
}
