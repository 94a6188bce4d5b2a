//! The pool's lifecycle as a state machine, with time as one of its operations.
//!
//! Each case runs the pool's real threads on a virtual clock, under one random schedule, and lets
//! them come to rest after every operation. [`reference`] predicts what callers get. Which
//! connection they get is the pool's choice, so [`server`] judges that, and every close.

mod clock;
mod reference;
mod server;

use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bagcheck_modelled::pool::{Pool, Pooled};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest};

use clock::{TICK, just_under};
use reference::{Op, Reference};
use server::Server;

#[derive(Default)]
struct Callers {
    /// In the order in which they were served.
    held: Vec<Pooled<Server>>,
    refused: usize,
    leaks: usize,
}

struct System {
    pool: Pool<Server>,
    server: Server,
    callers: Arc<Mutex<Callers>>,
}

impl System {
    fn get(&self) {
        let (pool, callers) = (self.pool.clone(), Arc::clone(&self.callers));
        bagcheck_sync::thread::spawn(move || match pool.get() {
            Ok(connection) => {
                connection.lend();
                callers.lock().unwrap().held.push(connection);
            }
            Err(_) => callers.lock().unwrap().refused += 1,
        });
    }

    fn take(&self, index: usize) -> Pooled<Server> {
        self.callers.lock().unwrap().held.remove(index)
    }

    fn tick(&self) {
        self.server.tick();
        clock::advance(TICK);
    }
}

impl StateMachineTest for System {
    /// A failed case must not run the pool's destructors, which would need its threads.
    type SystemUnderTest = ManuallyDrop<Self>;
    type Reference = Reference;

    fn init_test(reference: &Reference) -> ManuallyDrop<Self> {
        let (settings, callers) = (reference.settings, Arc::new(Mutex::new(Callers::default())));
        let (server, reports) = (Server::new(reference), Arc::clone(&callers));
        let pool = Pool::builder()
            .max_size(reference.max)
            .min_idle(0)
            .connection_timeout(Duration::MAX)
            .validation_timeout(Duration::MAX)
            .close_timeout(Duration::MAX)
            .housekeeping_period(TICK)
            .validation_bypass(just_under(settings.bypass))
            .keepalive(settings.keepalive.map(just_under))
            .idle_timeout(settings.idle_timeout.map(just_under))
            .max_lifetime(settings.lifetime.map(just_under))
            .leak_threshold(just_under(settings.leak_threshold))
            .on_leak(move |_| reports.lock().unwrap().leaks += 1)
            .build(server.clone())
            .unwrap();
        // Only now, since an idle timeout is refused for a pool that starts with no room to shrink.
        pool.resize(reference.max, reference.min_idle).unwrap();
        clock::rest();
        ManuallyDrop::new(Self { pool, server, callers })
    }

    fn apply(system: ManuallyDrop<Self>, after: &Reference, op: Op) -> ManuallyDrop<Self> {
        let Self { pool, server, .. } = &*system;
        server.begin(op, after);
        match op {
            Op::Get => system.get(),
            Op::Return(index) => drop(system.take(index)),
            Op::Discard(index) => {
                let connection = system.take(index);
                connection.condemn();
                Pooled::discard(connection);
            }
            Op::Tick => system.tick(),
            Op::Evict => pool.evict_all(),
            Op::Resize { max, min_idle } => pool.resize(max, min_idle).unwrap(),
            Op::Suspend => pool.suspend(),
            Op::Resume => pool.resume(),
            Op::Close => {
                pool.close();
                assert_eq!(server.open(), after.held.len(), "close has not waited");
            }
            Op::CutConnections | Op::RefuseConnects(_) => {}
        }
        clock::rest();
        server.at_rest(op, after);
        system
    }

    fn check_invariants(system: &ManuallyDrop<Self>, reference: &Reference) {
        let (stats, callers) = (system.pool.stats(), system.callers.lock().unwrap());
        let held = reference.held.len();
        assert_eq!((callers.held.len(), stats.active), (held, held), "held");
        assert_eq!(stats.pending, reference.waiting, "waiting");
        assert_eq!(callers.refused, reference.refused, "refused");
        assert_eq!(callers.leaks, reference.leaks, "leaks");
        assert_eq!((stats.open, stats.idle + held), (system.server.open(), stats.open), "open");
    }

    fn teardown(system: ManuallyDrop<Self>, _: Reference) {
        let Self { pool, server, callers } = ManuallyDrop::into_inner(system);
        server.shut_down();
        pool.close();
        drop(pool);
        clock::rest();
        let held = std::mem::take(&mut callers.lock().unwrap().held);
        drop(held);
        clock::rest();
        assert!(server.is_alone(), "a connection or a thread outlives the pool");
    }
}

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_pool_follows_its_reference(
        (start, ops, seen) in Reference::sequential_strategy(1..60),
        schedule in any::<u64>().no_shrink(),
    ) {
        let case = move || System::test_sequential(config(), start, ops, seen);
        clock::run(schedule, case).map_err(TestCaseError::fail)?;
    }
}
