//! A model may use the rest of the program, and leaves it intact.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hint::black_box;
use std::io::Write;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use bagcheck_explore::Failure::Panic;
use bagcheck_explore::Verdict;
use bagcheck_explore::closure::Naming;
use bagcheck_explore::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use bagcheck_explore::sync::{self, thread};

use crate::child::Child;
use crate::{
    Builder, HAS_FAST_WAY, assert_failure, assert_verdict, both_ways, fails, has_outcomes,
    lost_update, passes, race, racy_sum,
};

#[test]
fn a_model_may_print() {
    let Some(child) = Child::of(|| {
        has_outcomes(&[1, 2], || racy_sum(|| println!("to stdout")));
        has_outcomes(&[1, 2], || racy_sum(|| eprintln!("to stderr")));
        passes(|| {
            let flag = AtomicUsize::new(0);
            let spin = || {
                while flag.load(SeqCst) == 0 {
                    eprint!("");
                }
            };
            race(|| flag.store(1, SeqCst), spin);
        });
    }) else {
        return;
    };
    child.run(&[]).passes();
    child.run(&[("RUST_TEST_NOCAPTURE", "1")]).passes().says("to stdout").says("to stderr");
}

#[test]
fn a_failing_run_s_prints_are_shown() {
    let Some(child) = Child::of(|| {
        bagcheck_explore::model(|| {
            let sum = racy_sum(|| {});
            println!("the sum is {sum}");
            assert_eq!(sum, 2);
        })
    }) else {
        return;
    };
    child.run(&[]).fails().says("the sum is 1");
}

#[test]
fn a_model_may_log_to_a_global_subscriber() {
    let Some(child) = Child::of(|| {
        tracing_subscriber::fmt().init();
        has_outcomes(&[1, 2], || {
            let _span = tracing::info_span!("run").entered();
            racy_sum(|| tracing::info!("halfway"))
        });
        fails(Panic, "lost", || assert!(racy_sum(|| tracing::warn!("halfway")) == 2, "lost"));
    }) else {
        return;
    };
    child.run(&[]).passes().says("halfway");
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_model_may_log_to_a_scoped_subscriber() {
    for builder in both_ways() {
        let log = Log::default();
        let theirs = log.clone();
        let subscriber =
            tracing_subscriber::fmt().with_ansi(false).with_writer(move || theirs.clone()).finish();
        let closure = || {
            let sum = racy_sum(|| tracing::info!("halfway"));
            tracing::info!(sum);
        };
        let report = tracing::subscriber::with_default(subscriber, || builder.run(closure));
        assert_verdict(&report.unwrap(), Verdict::Exhausted);
        let text = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
        assert!(text.contains("sum=1") && text.contains("sum=2"), "{text}");
        assert!(text.lines().all(|line| line.contains("INFO")), "{text}");
    }
}

#[test]
fn a_collection_outside_the_model_stays_intact() {
    static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());
    for builder in both_ways() {
        *LINES.lock().unwrap() = vec!["before".into()];
        let report = builder.run(|| {
            let line = racy_sum(|| {}).to_string().repeat(100);
            LINES.lock().unwrap().push(line);
        });
        assert_verdict(&report.unwrap(), Verdict::Exhausted);
        let mut lines = LINES.lock().unwrap().clone();
        lines.sort();
        lines.dedup();
        assert_eq!(lines, ["1".repeat(100), "2".repeat(100), "before".into()]);
    }
}

#[test]
fn an_outcome_that_another_thread_records_arrives() {
    for builder in both_ways() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let report = builder.run(move || {
            let value = AtomicUsize::new(0);
            let count = || (1..=3).for_each(|next| value.store(next, SeqCst));
            race(|| sender.send(value.load(SeqCst)).unwrap(), count);
        });
        assert_verdict(&report.unwrap(), Verdict::Exhausted);
        assert_eq!(std::collections::BTreeSet::from_iter(receiver.try_iter()), [0, 1, 2, 3].into());
    }
}

#[test]
fn a_model_may_count_in_a_std_static() {
    static CALLS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    has_outcomes(&[1, 2], || racy_sum(|| _ = CALLS.fetch_add(1, SeqCst)));
    assert!(CALLS.load(SeqCst) >= 4);
}

#[test]
fn a_model_may_be_the_first_to_use_a_lazy_static() {
    static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| vec!["word".into(); 50]);
    static NAME: OnceLock<String> = OnceLock::new();
    has_outcomes(&[1, 2], || {
        racy_sum(|| assert_eq!(&WORDS[49], NAME.get_or_init(|| "word".into())))
    });
    assert_eq!((WORDS.concat(), NAME.get().unwrap().as_str()), ("word".repeat(50), "word"));
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn the_sync_layer_s_statics_start_afresh_and_race() {
    static SUM: AtomicUsize = AtomicUsize::new(0);
    static LIST: sync::Mutex<Vec<usize>> = sync::Mutex::new(Vec::new());
    static FIRST: sync::OnceLock<usize> = sync::OnceLock::new();
    static LAZY: sync::LazyLock<usize> = sync::LazyLock::new(|| SUM.fetch_add(1, SeqCst));
    has_outcomes(&[1, 2], || {
        let add = || SUM.store(SUM.load(SeqCst) + 1, SeqCst);
        race(add, add);
        SUM.load(SeqCst)
    });
    has_outcomes(&[12, 21], || {
        race(|| LIST.lock().unwrap().push(1), || LIST.lock().unwrap().push(2));
        LIST.lock().unwrap().iter().fold(0, |number, digit| 10 * number + digit)
    });
    has_outcomes(&[2, 4], || {
        let (theirs, ours) = race(|| *FIRST.get_or_init(|| 1), || *FIRST.get_or_init(|| 2));
        theirs + ours
    });
    passes(|| assert_eq!((race(|| *LAZY, || *LAZY), SUM.load(SeqCst)), ((0, 0), 1)));
    assert_eq!((SUM.load(SeqCst), LIST.lock().unwrap().len(), FIRST.get()), (0, 0, None));
}

#[test]
fn a_model_sees_the_caller_s_std_thread_locals() {
    thread_local! {
        static SETTING: Cell<usize> = const { Cell::new(0) };
        static SCRATCH: RefCell<Vec<String>> = RefCell::new(vec!["first".into()]);
    }
    SETTING.set(10);
    has_outcomes(&[11, 12], || {
        SETTING.get() + racy_sum(|| SCRATCH.with_borrow_mut(|list| list.push("more".into())))
    });
    let scratch = SCRATCH.take();
    assert!(scratch[0] == "first" && scratch[1..].iter().all(|word| word == "more"));
}

#[test]
fn a_model_may_use_std_s_arc_and_hash_map() {
    has_outcomes(&[1, 2], || {
        let map = Arc::new(sync::Mutex::new(HashMap::new()));
        let theirs = Arc::clone(&map);
        let other = thread::spawn(move || theirs.lock().unwrap().insert(String::from("key"), 1));
        map.lock().unwrap().insert("key".into(), 2);
        other.join().unwrap();
        Arc::into_inner(map).unwrap().into_inner().unwrap()["key"]
    });
}

#[test]
fn a_model_may_allocate_many_blocks_or_huge_ones() {
    has_outcomes(&[1, 2], || {
        let blocks = Vec::from_iter((0..3000).map(|size| vec![size as u8; size % 300]));
        racy_sum(|| assert_eq!(black_box(&blocks)[2999], [2999_usize as u8; 299]))
    });
    has_outcomes(&[1, 2], || {
        let huge = black_box(vec![0u8; 64 << 20]);
        racy_sum(|| assert_eq!(huge[huge.len() - 1], 0))
    });
}

#[test]
fn a_model_may_allocate_with_any_alignment() {
    #[repr(align(8192))]
    struct Aligned(#[allow(dead_code)] u8);

    has_outcomes(&[1, 2], || {
        racy_sum(|| assert_eq!(black_box(&raw const *Box::new(Aligned(0))).addr() % 8192, 0))
    });
}

#[test]
fn a_thread_may_use_a_big_stack() {
    has_outcomes(&[1, 2], || {
        let mut frame = [1u8; 1 << 20];
        let frame = black_box(&mut frame);
        racy_sum(|| assert_eq!(black_box([frame[0]; 1 << 18])[1000], 1))
    });
}

#[test]
fn models_run_side_by_side() {
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                has_outcomes(&[1, 2], || racy_sum(|| println!("halfway")));
                fails(Panic, "an update is lost", lost_update);
            });
        }
    });
}

#[track_caller]
fn goes_the_slow_way(between: impl Fn() + Clone + Send + Sync + 'static) {
    let theirs = between.clone();
    let report = Builder::new().run(move || assert!(racy_sum(&theirs) > 0)).unwrap();
    assert_verdict(&report, Verdict::Exhausted);
    assert_eq!(report.naming, Naming::Histories);
    assert!(report.to_string().contains("slow way"), "{report}");
    assert!(!HAS_FAST_WAY || report.caveats[0].contains("system call"), "{report}");
    let report = Builder::new().run(move || assert!(racy_sum(&between) == 2, "lost"));
    assert_failure(&report.unwrap(), Panic, "lost");
}

#[test]
fn a_model_that_writes_a_file_goes_the_slow_way_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    goes_the_slow_way(move || std::fs::write(&file, "text").unwrap());
    assert_eq!(std::fs::read(folder.path().join("file")).unwrap(), b"text");
}

#[test]
fn a_model_that_spawns_a_real_thread_goes_the_slow_way_and_says_so() {
    goes_the_slow_way(|| assert_eq!(std::thread::spawn(|| 7).join().unwrap(), 7));
}

#[test]
fn a_model_may_wait_for_a_real_thread_that_was_there_before() {
    let (requests, inbox) = std::sync::mpsc::channel::<std::sync::mpsc::Sender<u8>>();
    let server = std::thread::spawn(move || inbox.iter().for_each(|reply| reply.send(7).unwrap()));
    let ask = move || {
        let (reply, answer) = std::sync::mpsc::channel();
        requests.send(reply).unwrap();
        assert_eq!(answer.recv(), Ok(7));
    };
    let report = Builder::new().run(move || assert!(racy_sum(&ask) > 0)).unwrap();
    assert_verdict(&report, Verdict::Exhausted);
    assert_eq!(report.naming, Naming::Histories);
    server.join().unwrap();
}
