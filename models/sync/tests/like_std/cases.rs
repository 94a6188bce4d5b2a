use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind};
use std::time::Duration;

use bagcheck_sync::cell::Plain;
use bagcheck_sync::engine::panic_on_purpose;
use sync::atomic::Ordering::Relaxed;
use sync::atomic::{AtomicPtr, AtomicU8};
use sync::mpsc::{self, RecvError, RecvTimeoutError, SendError, TryRecvError, TrySendError};
use sync::{Arc, Barrier, Condvar, LazyLock, Mutex, Once, OnceLock, RwLock, TryLockError, Weak};

/// Counts its drops.
struct Counted<'a>(&'a AtomicU8);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// Runs `theirs` on a new thread and `ours` on this one.
fn beside(theirs: impl FnOnce() + Send, ours: impl FnOnce()) {
    thread::scope(|scope| {
        scope.spawn(theirs);
        ours();
    });
}

/// Runs `body` on a new thread, which must panic.
fn panics(body: impl FnOnce() + Send) {
    thread::scope(|scope| assert!(scope.spawn(body).join().is_err()));
}

pub fn scope_waits_for_borrowers() {
    let (mut outer, inner) = (0, Plain::new(0));
    let joined = thread::scope(|scope| {
        let handle = scope.spawn(|| {
            scope.spawn(|| inner.replace(2));
            outer = 1;
            3
        });
        handle.join().unwrap()
    });
    assert_eq!((outer, inner.get(), joined), (1, 2, 3));
}

pub fn scope_drops_unjoined_results() {
    let drops = AtomicU8::new(0);
    thread::scope(|scope| drop(scope.spawn(|| Counted(&drops))));
    assert_eq!(drops.load(Relaxed), 1);
}

pub fn names() {
    let own_name = || thread::current().name().map(String::from);
    let named = thread::Builder::new().name("one".into()).spawn(own_name).unwrap();
    assert_eq!(named.thread().name(), Some("one"));
    assert_eq!(named.join().unwrap().as_deref(), Some("one"));
    thread::scope(|scope| {
        let unnamed = thread::Builder::new().spawn_scoped(scope, own_name).unwrap();
        assert_eq!(unnamed.join().unwrap(), None);
    });
}

pub fn join_waits_for_destructors() {
    struct Farewell(Arc<Plain<u8>>);

    impl Drop for Farewell {
        fn drop(&mut self) {
            assert!(LAST.try_with(|_| ()).is_err());
            self.0.replace(1);
        }
    }

    thread_local!(static LAST: RefCell<Option<Farewell>> = const { RefCell::new(None) });
    let said = Arc::new(Plain::new(0));
    let farewell = Farewell(Arc::clone(&said));
    thread::spawn(|| LAST.set(Some(farewell))).join().unwrap();
    assert_eq!(said.get(), 1);
}

/// Runs its closure when it is dropped.
struct OnDrop(Option<Box<dyn FnOnce()>>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|action| action());
    }
}

thread_local! {
    static ONE_END: Cell<Option<OnDrop>> = const { Cell::new(None) };
    static OTHER_END: Cell<Option<OnDrop>> = const { Cell::new(None) };
}

fn at_end(key: &'static thread::LocalKey<Cell<Option<OnDrop>>>, action: impl FnOnce() + 'static) {
    key.set(Some(OnDrop(Some(Box::new(action)))));
}

pub fn a_destructor_may_outlast_its_scope() {
    let ours = Arc::new(Barrier::new(2));
    let theirs = Arc::clone(&ours);
    beside(|| at_end(&ONE_END, move || _ = theirs.wait()), || ());
    ours.wait();
}

pub fn a_thread_is_finished_before_its_destructors_are() {
    let ours = Arc::new(Barrier::new(2));
    let theirs = Arc::clone(&ours);
    let handle = thread::spawn(|| at_end(&ONE_END, move || _ = (theirs.wait(), theirs.wait())));
    ours.wait();
    assert!(handle.is_finished());
    ours.wait();
    handle.join().unwrap();
}

pub fn local_keys() {
    fn refuse() -> Cell<u8> {
        panic!("`set` skips the initialiser")
    }

    thread_local! {
        static NUMBER: Cell<u8> = refuse();
        static LIST: RefCell<Vec<u8>> = RefCell::new(vec![1]);
    }
    let body = || {
        NUMBER.set(1);
        NUMBER.set(2);
        assert_eq!((NUMBER.get(), LIST.replace(vec![2]), LIST.take()), (2, vec![1], vec![2]));
    };
    thread::spawn(body).join().unwrap();
}

pub fn barrier() {
    let (barrier, leaders) = (Barrier::new(2), AtomicU8::new(0));
    let notes = [Plain::new(0), Plain::new(0)];
    let meet = |me: usize| {
        notes[me].replace(1);
        let is_leader = barrier.wait().is_leader();
        assert_eq!(notes[1 - me].get(), 1);
        barrier.wait();
        notes[me].replace(2);
        leaders.fetch_add(is_leader.into(), Relaxed);
    };
    beside(|| meet(0), || meet(1));
    assert_eq!(leaders.into_inner(), 1);
    assert!(Barrier::new(0).wait().is_leader());
}

pub fn channel() {
    let ((sender, receiver), note) = (mpsc::channel(), &Plain::new(0));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    let second = sender.clone();
    sender.send(1).unwrap();
    drop(sender);
    let send = move || {
        note.replace(7);
        second.send(2).unwrap();
    };
    beside(send, || {
        assert_eq!((receiver.recv(), receiver.recv(), note.get()), (Ok(1), Ok(2), 7));
        assert_eq!(receiver.recv(), Err(RecvError));
    });
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
}

pub fn bounded_channel() {
    let (sender, receiver) = mpsc::sync_channel(1);
    assert_eq!((sender.try_send(1), sender.try_send(2)), (Ok(()), Err(TrySendError::Full(2))));
    let send = move || [2, 3].into_iter().for_each(|number| sender.send(number).unwrap());
    beside(send, || assert_eq!(Vec::from_iter(receiver), [1, 2, 3]));
}

pub fn rendezvous() {
    let ((sender, receiver), note) = (mpsc::sync_channel(0), Plain::new(0));
    assert_eq!(sender.try_send(0), Err(TrySendError::Full(0)));
    let send = || {
        sender.send(1).unwrap();
        assert_eq!(note.get(), 7);
    };
    beside(send, || {
        note.replace(7);
        assert_eq!(receiver.recv(), Ok(1));
    });
    assert_eq!(receiver.try_iter().next(), None);
}

pub fn blocked_sender_is_refused() {
    let (sender, receiver) = mpsc::sync_channel(1);
    sender.send(1).unwrap();
    beside(|| assert_eq!(sender.send(2), Err(SendError(2))), || drop(receiver));
    assert_eq!(sender.try_send(3), Err(TrySendError::Disconnected(3)));
}

pub fn timeouts() {
    let (sender, receiver) = mpsc::channel();
    assert_eq!(receiver.recv_timeout(Duration::ZERO), Err(RecvTimeoutError::Timeout));
    let send = move || [1, 2].into_iter().for_each(|number| sender.send(number).unwrap());
    beside(send, || {
        let early = receiver.recv_timeout(Duration::from_millis(1));
        assert!(matches!(early, Ok(1) | Err(RecvTimeoutError::Timeout)));
        // A wake-up left over from the timed wait would end one of these too soon.
        assert_eq!(early.or_else(|_| receiver.recv()), Ok(1));
        assert_eq!(Vec::from_iter(&receiver), [2]);
    });
}

pub fn receiver_drops_unread_messages() {
    let drops = AtomicU8::new(0);
    let (sender, receiver) = mpsc::channel();
    assert!(sender.send(Counted(&drops)).is_ok());
    drop(receiver);
    assert_eq!(drops.load(Relaxed), 1);
}

pub fn a_timed_wait_for_a_condition_ends() {
    let (mutex, changed) = (Mutex::new(()), Condvar::new());
    for timeout in [Duration::ZERO, Duration::from_millis(1)] {
        let waited = changed.wait_timeout_while(mutex.lock().unwrap(), timeout, |()| false);
        assert!(!waited.unwrap().1.timed_out());
    }
    let waited = changed.wait_timeout_while(mutex.lock().unwrap(), Duration::ZERO, |()| true);
    assert!(waited.unwrap().1.timed_out());
}

pub fn once() {
    let (once, runs) = (Once::new(), Plain::new(0));
    let call = || {
        once.call_once(|| assert_eq!(runs.replace(1), 0));
        assert_eq!(runs.get(), 1);
    };
    assert!(!once.is_completed());
    beside(call, call);
    once.wait();
    once.wait_force();
}

pub fn once_lock() {
    let mut once = OnceLock::new();
    assert_eq!((once.take(), once.clone().into_inner()), (None, None));
    beside(|| once.set(1).unwrap(), || assert_eq!(*once.wait(), 1));
    *once.get_mut().unwrap() += 1;
    assert_eq!(once.clone(), OnceLock::from(2));
    assert_eq!((once.take(), once.get(), once.set(3)), (Some(2), None, Ok(())));
}

pub fn lazy_lock() {
    let runs = Plain::new(0);
    let mut lazy = LazyLock::new(|| runs.replace(1) + 7);
    assert_eq!(LazyLock::get(&lazy), None);
    beside(|| assert_eq!(*lazy, 7), || assert_eq!(*lazy, 7));
    *lazy += 1;
    assert_eq!(LazyLock::get_mut(&mut lazy), Some(&mut 8));
}

pub fn unsized_locks() {
    let mut mutex: Box<Mutex<[u8]>> = Box::new(Mutex::new([1, 2]));
    mutex.get_mut().unwrap()[0] = 3;
    assert_eq!((*mutex.lock().unwrap() == [3, 2], mutex.is_poisoned()), (true, false));
    let mut lock: Box<RwLock<dyn std::fmt::Write>> = Box::new(RwLock::new(String::new()));
    lock.get_mut().unwrap().write_str("one").unwrap();
    lock.write().unwrap().write_str("two").unwrap();
}

pub fn downgrade_a_write() {
    let lock = RwLock::new(0);
    let write_and_read = || {
        let mut writer = lock.write().unwrap();
        *writer = 1;
        let reader = sync::RwLockWriteGuard::downgrade(writer);
        assert!(lock.try_write().is_err());
        assert_eq!(*reader, 1);
    };
    beside(|| *lock.write().unwrap() = 2, write_and_read);
}

pub fn readers_share_and_a_writer_waits() {
    let (lock, both_in, note) = (RwLock::new(0), Barrier::new(2), Plain::new(0));
    let read = || {
        let _guard = lock.read().unwrap();
        both_in.wait();
        assert!(lock.try_write().is_err());
        note.get()
    };
    let read_then_write = || {
        read();
        let _guard = lock.write().unwrap();
        assert!(lock.try_read().is_err());
        note.replace(1);
    };
    beside(|| assert_eq!(read(), 0), read_then_write);
    assert!(lock.try_write().is_ok());
}

pub fn a_lock_may_outlive_what_it_borrows() {
    let (mutex, lock);
    let number = 1;
    (mutex, lock) = (Mutex::new(&number), RwLock::new(&number));
    assert_eq!(**mutex.lock().unwrap() + **lock.read().unwrap(), 2);
}

pub fn a_forgotten_guard_does_not_stop_the_owner() {
    let (mut mutex, mut lock) = (Mutex::new(1), RwLock::new(2));
    std::mem::forget((mutex.lock(), lock.write()));
    *mutex.get_mut().unwrap() += *lock.get_mut().unwrap();
    assert_eq!((mutex.into_inner().unwrap(), lock.into_inner().unwrap()), (3, 2));
}

pub fn atomic_get_mut() {
    let mut number = AtomicU8::new(1);
    number.store(2, Relaxed);
    *number.get_mut() += 1;
    let add = || assert!(number.fetch_add(1, Relaxed) >= 3);
    beside(add, add);
    assert_eq!(*number.get_mut(), 5);

    let mut pair = [1_u32, 2];
    let first = pair.as_mut_ptr();
    let mut pointer = AtomicPtr::<u32>::default();
    *pointer.get_mut() = first;
    assert_eq!(pointer.fetch_ptr_add(1, Relaxed), first);
    assert_eq!(pointer.into_inner(), first.wrapping_add(1));
}

pub fn arc_counts() {
    struct Node(Weak<Node>);

    let node = Arc::new_cyclic(|own| {
        assert!(own.upgrade().is_none());
        Node(own.clone())
    });
    assert!(Arc::ptr_eq(&node.0.upgrade().unwrap(), &node));
    let weak = Arc::downgrade(&node);
    assert_eq!((Arc::strong_count(&node), Arc::weak_count(&node), weak.weak_count()), (1, 2, 2));
    drop(node);
    assert_eq!((weak.strong_count(), weak.weak_count(), Weak::<u8>::new().weak_count()), (0, 0, 0));
}

pub fn arc_uniqueness() {
    let mut one = Arc::new(1);
    let two = Arc::clone(&one);
    assert_eq!(Arc::get_mut(&mut one), None);
    *Arc::make_mut(&mut one) += 1;
    assert_eq!((*one, Arc::unwrap_or_clone(two)), (2, 1));

    let address = Arc::as_ptr(&one);
    *Arc::make_mut(&mut one) += 1;
    assert_eq!(Arc::as_ptr(&one), address);

    let weak = Arc::downgrade(&one);
    assert_eq!(Arc::get_mut(&mut one), None);
    *Arc::make_mut(&mut one) += 1;
    assert_eq!((weak.upgrade(), Arc::get_mut(&mut one)), (None, Some(&mut 4)));

    let text = Arc::<str>::from("a");
    let mut copy = Arc::clone(&text);
    Arc::make_mut(&mut copy).make_ascii_uppercase();
    assert_eq!((&*text, &*copy), ("a", "A"));
}

pub fn arc_get_mut_against_a_weak() {
    let mut ours = Arc::new(Plain::new(1));
    let theirs = Arc::clone(&ours);
    let trade_and_read = move || {
        let weak = Arc::downgrade(&theirs);
        drop(theirs);
        let theirs = weak.upgrade().unwrap();
        drop(weak);
        assert_eq!(theirs.get(), 1);
    };
    beside(trade_and_read, || {
        if let Some(value) = Arc::get_mut(&mut ours) {
            value.replace(2);
        }
    });
    assert!(Arc::get_mut(&mut ours).is_some());
}

pub fn arc_raw() {
    #[repr(align(128))]
    struct Aligned<'a>(#[allow(dead_code)] Counted<'a>);

    trait Anything {}
    impl<T> Anything for T {}

    let drops = AtomicU8::new(0);
    let arc = Arc::<dyn Anything>::from(Box::new(Aligned(Counted(&drops))) as Box<dyn Anything>);
    let (weak, pointer) = (Arc::downgrade(&arc).into_raw(), Arc::into_raw(arc));
    assert_eq!((pointer.addr() % 128, weak.addr()), (0, pointer.addr()));
    // SAFETY: each reference that is taken over was given up or added just before.
    unsafe {
        Arc::increment_strong_count(pointer);
        let arc = Arc::from_raw(pointer);
        assert_eq!(Arc::strong_count(&arc), 2);
        Arc::decrement_strong_count(Arc::as_ptr(&arc));
        assert_eq!(drops.load(Relaxed), 0);
        drop(arc);
        assert_eq!(drops.load(Relaxed), 1);
        assert!(Weak::from_raw(weak).upgrade().is_none());
        assert!(Weak::from_raw(Weak::<u8>::new().into_raw()).upgrade().is_none());
        assert_eq!(*Arc::<[u8]>::new_zeroed_slice(2).assume_init(), [0, 0]);
    }
}

pub fn arc_conversions() {
    let words: Arc<[String]> = vec!["a".to_owned(), "b".to_owned()].into();
    assert_eq!(words, words.iter().cloned().collect());
    assert!(Arc::<[String; 2]>::try_from(words).is_ok());
    assert_eq!(*Arc::<[u8]>::from(Arc::<str>::from(String::from("a"))), *b"a");
    assert!(Arc::<str>::default().is_empty() && Arc::pin(1) < Arc::pin(2));
    let any = Box::new(()) as Box<dyn std::any::Any + Send + Sync>;
    let any = Arc::<dyn std::any::Any + Send + Sync>::from(any).downcast::<u8>().unwrap_err();
    assert!(any.downcast::<()>().is_ok());
}

pub fn formats() {
    let (mutex, lock, arc) = (Mutex::new(1), RwLock::new(2), Arc::new(3));
    let shown = format!("{} {} {arc}", mutex.lock().unwrap(), lock.read().unwrap());
    assert_eq!((&*shown, format!("{arc:p}")), ("1 2 3", format!("{:p}", &*arc)));
}

pub fn format_of_an_id() {
    let id = format!("{:?}", thread::current().id());
    assert!(id["ThreadId(".len()..id.len() - 1].parse::<u64>().is_ok(), "{id}");
}

pub fn auto_traits() {
    fn shareable<T: ?Sized + Send + Sync + UnwindSafe + RefUnwindSafe + Unpin>() {}
    fn is_sync<T: Sync + UnwindSafe + RefUnwindSafe>() {}
    fn is_send<T: Send + UnwindSafe + RefUnwindSafe>() {}
    fn is_error<T: std::error::Error>() {}

    shareable::<(AtomicU8, AtomicPtr<u8>, Condvar, Barrier, Once, thread::Thread)>();
    shareable::<(Mutex<Cell<u8>>, RwLock<u8>, OnceLock<u8>, LazyLock<u8>, Arc<str>, Weak<u8>)>();
    shareable::<(mpsc::Sender<Cell<u8>>, mpsc::SyncSender<u8>)>();
    is_sync::<(sync::MutexGuard<u8>, sync::RwLockReadGuard<u8>, sync::RwLockWriteGuard<u8>)>();
    is_send::<mpsc::Receiver<Cell<u8>>>();
    is_error::<thread::AccessError>();
    assert_eq!(size_of::<Option<Arc<u8>>>(), size_of::<usize>());
}

pub fn mutex_poison() {
    let mut mutex = Mutex::new(0);
    let spoil = || {
        panics(|| {
            let mut guard = mutex.lock().unwrap();
            *guard = 1;
            panic_on_purpose()
        });
    };
    beside(spoil, || match mutex.lock() {
        Ok(guard) => assert_eq!((*guard, mutex.is_poisoned()), (0, false)),
        Err(error) => assert_eq!((**error.get_ref(), mutex.is_poisoned()), (1, true)),
    });
    assert!(matches!(mutex.try_lock(), Err(TryLockError::Poisoned(_))));
    assert!(mutex.get_mut().is_err());
    mutex.clear_poison();
    assert_eq!(mutex.into_inner().ok(), Some(1));
}

pub fn rwlock_poison() {
    let mut lock = RwLock::new(0);
    panics(|| {
        let _guard = lock.read();
        panic_on_purpose()
    });
    assert!(!lock.is_poisoned());
    panics(|| {
        let _guard = lock.write();
        panic_on_purpose()
    });
    assert!(lock.is_poisoned() && lock.read().is_err() && lock.write().is_err());
    assert!(lock.get_mut().is_err());
    lock.clear_poison();
    assert!(lock.into_inner().is_ok());
}

pub fn condvar_poison() {
    let (ready, changed) = (Mutex::new(false), Condvar::new());
    let guard = ready.lock().unwrap();
    thread::scope(|scope| {
        let spoiler = scope.spawn(|| {
            let mut guard = ready.lock().unwrap();
            *guard = true;
            changed.notify_one();
            panic_on_purpose()
        });
        assert!(changed.wait_while(guard, |ready| !*ready).is_err());
        assert!(spoiler.join().is_err());
    });
}

pub fn a_lock_taken_in_a_panic_is_not_poisoned() {
    struct Tidy<'a>(&'a Mutex<bool>);

    impl Drop for Tidy<'_> {
        fn drop(&mut self) {
            *self.0.lock().unwrap() = thread::panicking();
        }
    }

    let mutex = Mutex::new(false);
    panics(|| {
        let _tidy = Tidy(&mutex);
        panic_on_purpose()
    });
    assert!(*mutex.lock().unwrap());
}

pub fn a_joined_panic_spares_the_scope() {
    panics(|| panic_on_purpose());
}

pub fn once_recovers() {
    let (once, lock) = (Once::new(), OnceLock::new());
    panics(|| once.call_once(|| panic_on_purpose()));
    once.call_once_force(|state| assert!(state.is_poisoned()));
    once.call_once(|| unreachable!());
    panics(|| assert_eq!(*lock.get_or_init(|| panic_on_purpose()), 0));
    assert_eq!(*lock.get_or_init(|| 1), 1);
}

pub fn panics_are_passed_on() {
    let message = |body: &dyn Fn()| {
        let panic = catch_unwind(AssertUnwindSafe(body)).unwrap_err();
        let text = panic.downcast_ref::<&str>().map(|&text| text.to_owned());
        text.or_else(|| panic.downcast_ref::<String>().cloned()).unwrap()
    };
    assert_eq!(message(&|| beside(|| panic!("theirs"), || ())), "a scoped thread panicked");
    let finished = AtomicU8::new(0);
    let slowly = || {
        thread::sleep(Duration::from_millis(20));
        finished.store(1, Relaxed);
    };
    assert_eq!(message(&|| beside(slowly, || panic!("ours"))), "ours");
    assert_eq!(finished.load(Relaxed), 1);

    let (once, lazy) = (Once::new(), LazyLock::<()>::new(|| panic!("first")));
    assert_eq!(message(&|| once.call_once(|| panic!("first"))), "first");
    assert!(message(&|| once.call_once(|| ())).contains("poisoned"));
    assert!(message(&|| once.wait()).contains("poisoned"));
    assert_eq!(message(&|| *lazy), "first");
    assert!(message(&|| *lazy).contains("poisoned"));
}
