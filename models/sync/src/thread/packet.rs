//! Carries a thread's result to whoever joins it.

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::Arc;
use std::thread::Result;

use super::{Thread, current, own};
use crate::Mutex;
use crate::engine::{self, Bell, Debt, Site, Wait};

/// A panic that nobody has been told of. Dropping this leaves the debt standing, and its key taken.
pub(super) struct Unreported(ManuallyDrop<Box<u8>>);

impl Unreported {
    fn owe(site: Site) -> Self {
        let debt = Self(ManuallyDrop::new(Box::new(0)));
        engine::current().owe(Debt::Panic, debt.key(), site);
        debt
    }

    pub(super) fn repay(self) {
        engine::current().repay(Debt::Panic, self.key());
        drop(ManuallyDrop::into_inner(self.0));
    }

    fn key(&self) -> usize {
        std::ptr::from_ref::<u8>(&self.0).addr()
    }
}

struct Packet<T> {
    result: Option<(Result<T>, Option<Unreported>)>,
    recipient: Recipient,
}

enum Recipient {
    Expected,
    Waiting(Thread),
    Gone,
}

/// The thread's end of a packet.
pub(super) struct Delivery<T>(Arc<Mutex<Packet<T>>>);

/// The handle's end. It is `None` once the result has been taken.
pub(super) struct Claim<T>(Option<Arc<Mutex<Packet<T>>>>);

#[track_caller]
pub(super) fn packet<T>() -> (Delivery<T>, Claim<T>) {
    let packet = Packet { result: None, recipient: Recipient::Expected };
    let packet = engine::heap::unwatched_arc(Mutex::new(packet).never_retired());
    (Delivery(Arc::clone(&packet)), Claim(Some(packet)))
}

impl<T> Delivery<T> {
    /// Runs the thread's closure and its thread-locals' destructors, and publishes the result.
    ///
    /// A panic's debt goes to `on_panic`, and with the result if that hands it back.
    pub(super) fn run(
        self,
        body: impl FnOnce() -> T,
        on_panic: impl FnOnce(Unreported) -> Option<Unreported>,
        site: Site,
    ) {
        let result = catch_unwind(AssertUnwindSafe(body));
        let debt = result.is_err().then(|| Unreported::owe(site));
        if let Some(context) = engine::current().context() {
            context.set_unwinding(false);
            context.destroy_locals();
        }
        let mut result = Some((result, debt.and_then(on_panic)));
        let mut packet = self.0.guard_at(site);
        let recipient = std::mem::replace(&mut packet.recipient, Recipient::Expected);
        if !matches!(recipient, Recipient::Gone) {
            packet.result = result.take();
        }
        drop(packet);
        if let Recipient::Waiting(joiner) = recipient {
            joiner.bells().ring(Bell::Notify, site);
        }
    }
}

impl<T> Claim<T> {
    #[track_caller]
    pub(super) fn is_ready(&self) -> bool {
        self.0.as_ref().expect("a claim is used once").guard().result.is_some()
    }

    /// Waits for the result of `thread`.
    #[track_caller]
    pub(super) fn take(mut self, thread: &Thread) -> Result<T> {
        let (packet, site) = (self.0.take().expect("a claim is used once"), Location::caller());
        engine::current().await_exit(thread.number(), site);
        loop {
            let mut packet = packet.guard();
            if let Some((result, debt)) = packet.result.take() {
                drop(packet);
                debt.into_iter().for_each(Unreported::repay);
                return result;
            }
            packet.recipient = Recipient::Waiting(current());
            drop(packet);
            own().bells().wait(Wait::only_for(Bell::Notify), site);
        }
    }
}

/// Whichever end lets go last drops the result. If that runs code, the engine must see which.
impl<T> Drop for Claim<T> {
    fn drop(&mut self) {
        if let Some(packet) = self.0.as_ref().filter(|_| std::mem::needs_drop::<T>()) {
            let mut packet = packet.guard();
            packet.recipient = Recipient::Gone;
            let result = packet.result.take();
            drop(packet);
            drop(result);
        }
    }
}
