//! Checks the contract's monitor against todc-utils, which tries every order of a history.
//!
//! The monitor lets a call look at the entries, and at whether the bag is closed, at different
//! moments. So for todc-utils each call becomes several atomic operations over the same interval.

use std::cell::Cell;

use bagcheck::contract::{Answer, Call, EntryNo, EntrySet, Event, Monitor, Origin, Rules};
use bagcheck::sync::engine::ThreadNo;
use bagcheck::{Promises, Witnesses, Word};
use proptest::collection::vec;
use proptest::prelude::*;
use todc_utils::{Action, History, Specification, WGLChecker};

use crate::runner::{check, seeded};

const THREADS: usize = 3;
/// The first two start in the bag, and the third may be added.
const ENTRIES: [EntryNo; 3] = [EntryNo(0), EntryNo(1), EntryNo(2)];

/// One call, and the times at which it begins and ends.
#[derive(Clone, Copy, Debug)]
struct Span {
    thread: usize,
    call: Call,
    answer: Answer,
    times: [usize; 2],
}

/// A bag whose calls take effect at one moment, and which sometimes lies.
#[derive(Default)]
struct Simulation {
    state: State,
    added: bool,
    held: [Vec<EntryNo>; THREADS],
    /// Each thread's call and its start, and its answer once it has taken effect.
    running: [Option<(Call, usize, Option<Answer>)>; THREADS],
    spans: Vec<Span>,
}

impl Simulation {
    /// Each move takes a thread one stage on, with a die for any choice that it has.
    fn history(moves: &[(usize, u8)], borrows: [Word; 2]) -> Vec<Span> {
        let mut simulation = Self { state: Bag::init(), ..Self::default() };
        let finishing = (0..2 * THREADS).map(|turn| (turn % THREADS, u8::MAX));
        for (now, (thread, die)) in moves.iter().copied().chain(finishing).enumerate() {
            simulation.running[thread] = match simulation.running[thread] {
                None if now >= moves.len() => None,
                None => Some((simulation.choose(thread, die, borrows), now, None)),
                Some((call, start, None)) => {
                    Some((call, start, Some(simulation.answer(call, die))))
                }
                Some((call, start, Some(answer))) => {
                    if let Answer::Lent(entry) = answer {
                        simulation.held[thread].push(entry);
                    }
                    simulation.spans.push(Span { thread, call, answer, times: [start, now] });
                    None
                }
            };
        }
        simulation.spans
    }

    fn choose(&mut self, thread: usize, die: u8, borrows: [Word; 2]) -> Call {
        let give = |word, entry: Option<EntryNo>| Some(Call::with(word, entry?));
        let call = match die % 32 {
            0 => Some(Word::Close.into()),
            1..=3 if !std::mem::replace(&mut self.added, true) => give(Word::Add, Some(ENTRIES[2])),
            4 => give(Word::Remove, self.held[thread].pop()),
            5..=25 => give(Word::Requite, self.held[thread].pop()),
            _ => None,
        };
        call.unwrap_or(borrows[usize::from(die / 32 % 2)].into())
    }

    fn answer(&mut self, call: Call, die: u8) -> Answer {
        let State { free, closed } = &mut self.state;
        let nothing = if call.word.waits() { Answer::Timeout } else { Answer::Empty };
        let answer = match (die, call.word) {
            (0..=23, word) if word.takes() => nothing,
            (24..=31, word) if word.takes() => Answer::Lent(ENTRIES[usize::from(die % 2)]),
            (32..=35, word) if word.is_borrow() => Answer::Closed,
            (64.., word) if *closed && needs_open(word) => Answer::Closed,
            (_, word) if word.takes() => {
                let pick = usize::from(die).checked_rem(free.len() as usize);
                pick.and_then(|pick| free.iter().nth(pick)).map_or(nothing, Answer::Lent)
            }
            _ => Answer::Done,
        };
        for operation in operations(call, answer, EntrySet::EMPTY) {
            self.state = Bag::apply(&operation, &self.state).1;
        }
        answer
    }
}

fn needs_open(word: Word) -> bool {
    word.is_borrow() || word == Word::Add
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct State {
    free: EntrySet,
    closed: bool,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Take(EntryNo),
    Give(EntryNo),
    FindTaken(EntryNo),
    Close,
    FindClosed(bool),
}

/// Written apart from the contract's reference, since a cross-check must not share its mistakes.
struct Bag;

impl Specification for Bag {
    type State = State;
    type Operation = Operation;

    fn init() -> State {
        State { free: ENTRIES[..2].iter().copied().collect(), closed: false }
    }

    fn apply(operation: &Operation, &state: &State) -> (bool, State) {
        let State { free, closed } = state;
        match *operation {
            Operation::Take(e) => {
                (free.contains(e), State { free: free - EntrySet::of(e), closed })
            }
            Operation::Give(e) => (true, State { free: free | EntrySet::of(e), closed }),
            Operation::FindTaken(e) => (!free.contains(e), state),
            Operation::Close => (true, State { free, closed: true }),
            Operation::FindClosed(found) => (found == closed, state),
        }
    }
}

/// What a call amounts to. One that finds nothing need not have looked at the `excused` entries.
fn operations(call: Call, answer: Answer, excused: EntrySet) -> Vec<Operation> {
    let mut operations = match (answer, call.word) {
        (Answer::Lent(entry), _) => vec![Operation::Take(entry)],
        (Answer::Empty | Answer::Timeout, _) => ENTRIES
            .into_iter()
            .filter(|&e| !excused.contains(e))
            .map(Operation::FindTaken)
            .collect(),
        (Answer::Done, Word::Close) => vec![Operation::Close],
        (Answer::Done, Word::Requite | Word::Add) => vec![Operation::Give(call.entry.unwrap())],
        _ => vec![],
    };
    operations
        .extend(needs_open(call.word).then_some(Operation::FindClosed(answer == Answer::Closed)));
    operations
}

/// The entries that an unfinished call is still giving back when `span` begins.
fn being_given(history: &[Span], span: &Span) -> EntrySet {
    let is_giving = |other: &&Span| {
        other.call.word != Word::Remove && (other.times[0]..other.times[1]).contains(&span.times[0])
    };
    history.iter().filter(is_giving).filter_map(|other| other.call.entry).collect()
}

fn todc_accepts(history: &[Span], excused: impl Fn(&Span) -> EntrySet) -> bool {
    let timed = history.iter().flat_map(|span| {
        operations(span.call, span.answer, excused(span)).into_iter().map(|op| (span.times, op))
    });
    let mut actions: Vec<_> = (timed.enumerate())
        .flat_map(|(process, ([start, end], op))| {
            [(start, (process, Action::Call(op))), (end, (process, Action::Response(op)))]
        })
        .collect();
    actions.sort_by_key(|&(time, _)| time);
    let actions: Vec<_> = actions.into_iter().map(|(_, action)| action).collect();
    actions.is_empty() || WGLChecker::<Bag>::is_linearizable(History::from_actions(actions))
}

fn monitor_accepts(history: &[Span]) -> bool {
    let rules = Rules { promises: Promises::BASIC, real_time: true, ..Rules::default() };
    let mut calls: Vec<_> = (history.iter())
        .flat_map(|&Span { thread, call, answer, times: [start, end] }| {
            [(start, thread, Event::Invoke(call)), (end, thread, Event::Return(call, answer))]
        })
        .collect();
    calls.sort_by_key(|&(time, ..)| time);
    let made = [Origin::Initial, Origin::Initial, Origin::Added].map(Event::Create);
    let setup = made.into_iter().chain([Event::Race]).map(|event| (0, 0, event));
    let (mut monitor, mut seen) = (Monitor::new(&rules), Witnesses::NONE);
    setup.chain(calls).all(|(_, thread, event)| {
        monitor.observe(&rules, ThreadNo(thread as _), event, &mut seen).is_ok()
    })
}

/// Checks `agrees` on many histories, of which the monitor must accept some and refuse some.
fn check_histories(borrows: [Word; 2], agrees: impl Fn(&[Span], bool) -> bool) {
    let verdicts = [Cell::new(0), Cell::new(0)];
    let histories = vec((0..THREADS, any::<u8>()), 0..48)
        .prop_map(move |moves| Simulation::history(&moves, borrows));
    check(seeded(20_000), histories, |history| {
        let accepted = monitor_accepts(&history);
        verdicts[usize::from(accepted)].update(|count| count + 1);
        prop_assert!(agrees(&history, accepted), "the monitor accepts: {}", accepted);
        Ok(())
    })
    .unwrap();
    let [refused, accepted] = verdicts.map(Cell::into_inner);
    assert!(refused * 10 > accepted && accepted * 10 > refused, "{refused} against {accepted}");
}

/// The contract has one relaxation here: an entry counts as taken until its requite has returned.
#[test]
fn the_monitor_and_todc_agree_on_calls_that_do_not_wait() {
    check_histories([Word::TryBorrow, Word::Reserve], |history, accepted| {
        accepted == todc_accepts(history, |span| being_given(history, span))
    });
}

/// An entry may be on its way to a waiter, so with waiters the monitor accepts more.
#[test]
fn the_monitor_never_refuses_a_history_that_has_an_order() {
    check_histories([Word::TryBorrow, Word::BorrowTimeout], |history, accepted| {
        accepted || !todc_accepts(history, |_| EntrySet::EMPTY)
    });
}
