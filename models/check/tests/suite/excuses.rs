//! What a waiting borrower may be left to, and what it may not.

use std::sync::Arc;
use std::time::Duration;

use bagcheck::sync::time::Instant;
use bagcheck::sync::{Condvar, Mutex, mpsc, thread};
use bagcheck::{Entry, Property, Refusal, Setup, Subject, Word};

use crate::{broken, lends_entries};

const SOUND: u8 = 0;
/// A requite wakes nobody, but a thread that it starts does so after a moment.
const WAKES_SOON: u8 = 1;
/// That thread takes ten minutes, as a reaper would.
const WAKES_LATE: u8 = 2;
/// A timed borrow has no timeout once it has been woken.
const TIMES_OUT_ONCE: u8 = 3;
/// A timed borrow polls until its deadline.
const POLLS: u8 = 4;
/// It polls for a change, and can miss the one that it needs.
const POLLS_TOO_LATE: u8 = 5;
/// An entry that was out for between one and thirty minutes sets a mark, and while that is set a
/// requite wakes nobody.
const MARKS_LONG_LOANS: u8 = 6;

#[derive(Default)]
struct Shelf {
    idle: Vec<Entry>,
    returns: u32,
    lent_at: Option<Instant>,
    is_marked: bool,
}

struct Pool<const WAY: u8>(Arc<(Mutex<Shelf>, Condvar)>);

impl<const WAY: u8> Pool<WAY> {
    fn poll(&self, timeout: Duration) -> Result<Entry, Refusal> {
        let (shelf, start) = (&self.0.0, Instant::now());
        loop {
            let before = shelf.lock().unwrap().returns;
            if let Some(entry) = shelf.lock().unwrap().idle.pop() {
                return Ok(entry);
            }
            let seen = if WAY == POLLS { before } else { shelf.lock().unwrap().returns };
            while shelf.lock().unwrap().returns == seen {
                if start.elapsed() > timeout {
                    return Err(Refusal::Timeout);
                }
                thread::sleep(Duration::from_millis(10));
            }
        }
    }
}

impl<const WAY: u8> Subject for Pool<WAY> {
    lends_entries!();
    const WORDS: &'static [Word] = &[Word::Borrow, Word::BorrowTimeout, Word::Requite];

    fn new(setup: Setup) -> Self {
        let shelf = Shelf { idle: setup.entries(), ..Shelf::default() };
        Self(Arc::new((shelf.into(), Condvar::new())))
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        let (shelf, returned) = &*self.0;
        let mut shelf =
            returned.wait_while(shelf.lock().unwrap(), |it| it.idle.is_empty()).unwrap();
        shelf.lent_at = (WAY == MARKS_LONG_LOANS).then(Instant::now);
        shelf.idle.pop().ok_or(Refusal::Empty)
    }

    fn borrow_timeout(&self, timeout: Duration) -> Result<Entry, Refusal> {
        if WAY == POLLS || WAY == POLLS_TOO_LATE {
            return self.poll(timeout);
        }
        let (shelf, returned) = &*self.0;
        let mut shelf = shelf.lock().unwrap();
        while shelf.idle.is_empty() {
            let result;
            (shelf, result) = returned.wait_timeout(shelf, timeout).unwrap();
            if result.timed_out() {
                break;
            } else if WAY == TIMES_OUT_ONCE {
                shelf = returned.wait_while(shelf, |it| it.idle.is_empty()).unwrap();
            }
        }
        shelf.idle.pop().ok_or(Refusal::Timeout)
    }

    fn requite(&self, entry: Entry) {
        let mut shelf = self.0.0.lock().unwrap();
        let minutes = shelf.lent_at.take().map_or(0, |since| since.elapsed().as_secs() / 60);
        let was_marked = std::mem::replace(&mut shelf.is_marked, (1..30).contains(&minutes));
        shelf.idle.push(entry);
        shelf.returns += 1;
        drop(shelf);
        if WAY == WAKES_SOON || WAY == WAKES_LATE {
            let delay = Duration::from_millis(if WAY == WAKES_SOON { 5 } else { 600_000 });
            let shared = Arc::clone(&self.0);
            thread::spawn(move || (thread::sleep(delay), shared.1.notify_all()));
        } else if !(was_marked && self.0.0.lock().unwrap().returns == 2) {
            self.0.1.notify_all();
        }
    }
}

const LOST: [Option<Property>; 2] = [Some(Property::LostHandoff); 2];

#[test]
fn a_long_timer_excuses_no_lost_wake_up_though_it_fires_only_once() {
    assert_eq!(broken::<Pool<WAKES_SOON>>(1, "borrow requite | borrow"), [None; 2]);
    assert_eq!(broken::<Pool<WAKES_LATE>>(1, "borrow requite | borrow"), LOST);
}

#[test]
fn a_poller_is_not_excused_by_its_deadline() {
    assert_eq!(broken::<Pool<POLLS>>(1, "borrow requite | borrow_timeout"), [None; 2]);
    assert_eq!(broken::<Pool<POLLS_TOO_LATE>>(1, "borrow requite | borrow_timeout"), LOST);
}

#[test]
fn a_timed_borrow_must_be_able_to_time_out() {
    let scenario = "borrow | borrow_timeout";
    assert_eq!(broken::<Pool<SOUND>>(1, scenario), [None; 2]);
    assert_eq!(broken::<Pool<TIMES_OUT_ONCE>>(1, scenario), [Some(Property::Deadlock); 2]);
}

#[test]
fn a_window_of_time_that_only_leaves_a_mark_is_tried() {
    assert_eq!(broken::<Pool<MARKS_LONG_LOANS>>(1, "borrow requite borrow requite | borrow"), LOST);
}

/// Borrowers take turns to wait on a channel.
struct Channel(mpsc::Sender<Entry>, Mutex<mpsc::Receiver<Entry>>);

impl Subject for Channel {
    lends_entries!();
    const WORDS: &'static [Word] = &[Word::Borrow, Word::Requite];

    fn new(setup: Setup) -> Self {
        let (sender, receiver) = mpsc::channel();
        setup.entries().into_iter().for_each(|entry| sender.send(entry).unwrap());
        Self(sender, receiver.into())
    }

    fn borrow(&self) -> Result<Entry, Refusal> {
        self.1.lock().unwrap().recv().or(Err(Refusal::Closed))
    }

    fn requite(&self, entry: Entry) {
        self.0.send(entry).unwrap();
    }
}

#[test]
fn borrowers_may_queue_at_a_lock_while_every_entry_is_held() {
    assert_eq!(broken::<Channel>(1, "3x borrow"), [None; 2]);
}
