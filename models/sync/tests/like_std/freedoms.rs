// What std leaves open. Each sleep makes the less obvious result likely on real threads.

const A_WHILE: Duration = Duration::from_millis(5);

fn reads_again_beside(other: fn(&RwLock<()>)) -> u64 {
    let lock = RwLock::new(());
    let first = lock.read().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| other(&lock));
        thread::sleep(A_WHILE);
        let is_admitted = lock.try_read().is_ok();
        drop(first);
        is_admitted.into()
    })
}

pub fn a_waiting_writer_may_shut_out_a_reader() -> u64 {
    reads_again_beside(|lock| drop(lock.write()))
}

pub fn only_a_writer_shuts_out_a_reader() -> u64 {
    reads_again_beside(|lock| drop((lock.read(), lock.try_write())))
}

pub fn a_scope_may_end_before_a_destructor() -> u64 {
    let ours = Arc::new(Mutex::new(0));
    let theirs = Arc::clone(&ours);
    let slowly = move || {
        thread::sleep(A_WHILE);
        *theirs.lock().unwrap() = 1;
    };
    beside(|| at_end(&ONE_END, slowly), || ());
    *ours.lock().unwrap()
}

pub fn destructors_run_in_any_order() -> u64 {
    let (sender, receiver) = mpsc::channel();
    let leave = move || {
        for (key, digit) in [(&ONE_END, 1), (&OTHER_END, 2)] {
            let sender = sender.clone();
            at_end(key, move || sender.send(digit).unwrap());
        }
    };
    thread::spawn(leave).join().unwrap();
    receiver.iter().fold(0, |number, digit| 10 * number + digit)
}

/// How many of two waiters have woken after one notification, and before the next.
pub fn one_notification_may_wake_two() -> u64 {
    let (woken, changed, (sender, receiver)) = (Mutex::new(0), Condvar::new(), mpsc::channel());
    let wait = || {
        let woken = woken.lock().unwrap();
        sender.send(()).unwrap();
        *changed.wait(woken).unwrap() += 1;
    };
    thread::scope(|scope| {
        scope.spawn(wait);
        scope.spawn(wait);
        assert_eq!(receiver.iter().take(2).count(), 2);
        drop(woken.lock());
        changed.notify_one();
        thread::sleep(A_WHILE);
        let woken = *woken.lock().unwrap();
        changed.notify_all();
        woken
    })
}

pub fn an_update_may_be_tried_again() -> u64 {
    let mut calls = 0;
    let count = |old| {
        calls += 1;
        Some(old + 1)
    };
    AtomicU8::new(0).fetch_update(Relaxed, Relaxed, count).unwrap();
    (calls > 1).into()
}

pub fn either_thread_may_lead() -> u64 {
    let (barrier, mut leads) = (Barrier::new(2), false);
    beside(|| _ = barrier.wait(), || leads = barrier.wait().is_leader());
    leads.into()
}
