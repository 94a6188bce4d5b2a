//! A driver that knows each connection's life, and judges what the pool does with it.
//!
//! The pool contains a driver's panics, so a broken rule is noted and raised once the pool rests.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use bagcheck_modelled::pool::Manager;

use crate::reference::{Op, Reference};

/// Times are in ticks.
#[derive(Clone, Copy, Debug, Default)]
struct Life {
    born: u32,
    used: u32,
    /// When it was opened or last validated, and in which operation.
    alive: u32,
    alive_in: u32,
    lent: bool,
    cut: bool,
    /// Evicted, discarded, or seen to fail.
    condemned: bool,
}

struct State {
    pool: Reference,
    now: u32,
    /// Counts the operations from 1.
    operation: u32,
    /// The latest operation in which a connection was found dead, and the latest that has ended.
    death_in: u32,
    settled_death_in: u32,
    /// How many more connections this operation may close for being idle.
    spare: usize,
    refusals: u8,
    made: u32,
    open: BTreeMap<u32, Life>,
    complaints: Vec<String>,
}

impl State {
    fn has_passed(&self, since: u32, limit: Option<u32>) -> bool {
        limit.is_some_and(|limit| self.now - since >= limit)
    }

    fn must_go(&self, life: &Life) -> bool {
        life.condemned || self.pool.closed
    }

    fn is_expired(&self, life: &Life) -> bool {
        self.has_passed(life.born, self.pool.settings.lifetime)
    }

    fn is_idle_too_long(&self, life: &Life) -> bool {
        self.has_passed(life.used, self.pool.settings.idle_timeout)
    }

    fn idle(&self) -> impl Iterator<Item = &Life> {
        self.open.values().filter(|life| !life.lent)
    }

    fn require(&mut self, holds: bool, rule: &str) {
        if !holds {
            self.complaints.push(format!("at tick {}, {rule}: {:?}", self.now, self.open));
        }
    }
}

#[derive(Clone)]
pub struct Server(Arc<Mutex<State>>);

pub struct Connection {
    id: u32,
    server: Server,
}

impl Server {
    pub fn new(pool: &Reference) -> Self {
        let state = State {
            pool: pool.clone(),
            now: 0,
            operation: 1,
            death_in: 0,
            settled_death_in: 0,
            spare: 0,
            refusals: 0,
            made: 0,
            open: BTreeMap::new(),
            complaints: Vec::new(),
        };
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn open(&self) -> usize {
        self.state().open.len()
    }

    pub fn is_alone(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub fn tick(&self) {
        self.state().now += 1;
    }

    pub fn shut_down(&self) {
        self.state().pool.closed = true;
    }

    /// Hears of an operation before the pool does.
    pub fn begin(&self, op: Op, after: &Reference) {
        let mut state = self.state();
        (state.operation, state.settled_death_in) = (state.operation + 1, state.death_in);
        let spare = state.idle().count().saturating_sub(after.min_idle);
        (state.pool, state.spare) = (after.clone(), if op == Op::Tick { spare } else { 0 });
        match op {
            Op::Evict => state.open.values_mut().for_each(|life| life.condemned = true),
            Op::CutConnections => state.open.values_mut().for_each(|life| life.cut = true),
            Op::RefuseConnects(count) => state.refusals = count,
            _ => {}
        }
    }

    pub fn at_rest(&self, op: Op, pool: &Reference) {
        let state = self.state();
        assert_eq!(state.complaints, [""; 0]);
        let (idle, held) = (state.idle().count(), pool.held.len());
        assert!(idle == 0 || idle + held <= pool.max, "a surplus connection is still open");
        for life in state.idle() {
            assert!(!state.must_go(life) && !state.is_expired(life), "still open: {life:?}");
            let is_unchecked = state.has_passed(life.alive, pool.settings.keepalive);
            assert!(op != Op::Tick || !is_unchecked, "no keepalive: {life:?}");
        }
        if op == Op::Tick && !pool.closed && !pool.suspended {
            let wanted = pool.min_idle.min(pool.max.saturating_sub(held));
            assert!(idle >= wanted, "{idle} are idle, and {wanted} should be");
        }
        if op == Op::Tick {
            let overdue = state.idle().filter(|life| state.is_idle_too_long(life)).count();
            assert!(overdue <= pool.min_idle, "{overdue} have been idle for too long");
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn check(&self, connection: &Connection, is_return: bool) -> Result<(), &'static str> {
        let mut state = self.state();
        let (now, life) = (state.now, state.open[&connection.id]);
        let limits = [Some(state.pool.settings.bypass), state.pool.settings.keepalive];
        let is_due = limits.iter().any(|&limit| state.has_passed(life.alive, limit));
        let may_be_doubted = state.death_in >= life.alive_in;
        state.require(is_return || is_due || may_be_doubted, "a connection is validated too soon");
        let life = match is_return {
            true => Life { used: now, lent: false, ..life },
            false => Life { alive: now, alive_in: state.operation, ..life },
        };
        state.open.insert(connection.id, Life { condemned: life.condemned || life.cut, ..life });
        if life.cut {
            state.death_in = state.operation;
        }
        if life.cut { Err("cut") } else { Ok(()) }
    }
}

impl Manager for Server {
    type Connection = Connection;
    type Error = &'static str;

    fn connect(&self) -> Result<Connection, &'static str> {
        let mut state = self.state();
        let has_room = state.open.len() < state.pool.max;
        let is_running = !state.pool.suspended && !state.pool.closed;
        state.require(has_room && is_running, "a connect begins that may not");
        if state.refusals > 0 {
            state.refusals -= 1;
            return Err("refused");
        }
        state.made += 1;
        let (id, now, alive_in) = (state.made, state.now, state.operation);
        state
            .open
            .insert(id, Life { born: now, used: now, alive: now, alive_in, ..Life::default() });
        Ok(Connection { id, server: self.clone() })
    }

    fn validate(&self, connection: &mut Connection) -> Result<(), &'static str> {
        self.check(connection, false)
    }

    fn reset(&self, connection: &mut Connection) -> Result<(), &'static str> {
        self.check(connection, true)
    }
}

impl Connection {
    /// A caller has got it.
    pub fn lend(&self) {
        let mut state = self.server.state();
        let life = state.open[&self.id];
        let bypass = state.pool.settings.bypass;
        let is_trusted = state.now - life.alive < bypass || life.alive == state.now && !life.cut;
        let is_fit = !life.lent && !state.must_go(&life) && !state.is_expired(&life);
        state.require(is_trusted, "a connection is lent without a validation");
        let is_doubted = state.settled_death_in > life.alive_in;
        state.require(!is_doubted, "a connection is lent unvalidated after another's death");
        state.require(is_fit, "a connection is lent that is busy, condemned or too old");
        state.open.insert(self.id, Life { lent: true, ..life });
    }

    pub fn condemn(&self) {
        self.server.state().open.entry(self.id).and_modify(|life| life.condemned = true);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut state = self.server.state();
        let life = state.open[&self.id];
        let is_spare = state.spare > 0 && state.is_idle_too_long(&life);
        let is_surplus = state.open.len() > state.pool.max;
        let has_cause = state.must_go(&life) || state.is_expired(&life) || is_surplus;
        state.spare -= usize::from(is_spare && !has_cause);
        state.require(has_cause || is_spare, "a connection is closed for no reason");
        state.open.remove(&self.id);
    }
}
