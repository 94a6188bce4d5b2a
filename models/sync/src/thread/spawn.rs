//! Starting and joining threads.

use std::fmt;
use std::io;
use std::panic::Location;
use std::thread::Result;

use super::packet::{Claim, Epilogue, packet};
use super::{Thread, own};
use crate::engine::{self, Role};

/// Starts a thread.
#[track_caller]
pub fn spawn<F, T>(body: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    Builder::new().spawn(body).expect("a model can always start a thread")
}

/// Stands in for `std::thread::Builder`. Stack sizes are ignored.
#[derive(Debug, Default)]
#[must_use = "a builder does nothing until it spawns"]
pub struct Builder {
    name: Option<String>,
}

#[allow(missing_docs)]
impl Builder {
    pub fn new() -> Self {
        Self::default()
    }

    #[track_caller]
    pub fn name(self, name: String) -> Self {
        assert!(!name.contains('\0'), "thread name may not contain interior null bytes");
        Self { name: Some(name) }
    }

    pub fn stack_size(self, _bytes: usize) -> Self {
        self
    }

    #[track_caller]
    pub fn spawn<F, T>(self, body: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let ((delivery, claim), site) = (packet(), Location::caller());
        let thread = self.start(move || delivery.run(body, Some, site));
        Ok(JoinHandle { thread, claim })
    }

    #[track_caller]
    pub(super) fn start(self, main: impl FnOnce() -> Epilogue + Send + 'static) -> Thread {
        let site = Location::caller();
        let main = move || main().run(site);
        let role = match own().role() {
            Role::Caller | Role::Helper => Role::Helper,
            inherited @ (Role::Plain | Role::Untimed) => inherited,
        };
        let Some(name) = self.name else { return engine::spawn(role, main) };
        // An engine may give the parent and the child separate handles, so each names its own.
        let own_name = name.clone();
        let thread = engine::spawn(role, move || {
            own().set_name(own_name);
            main();
        });
        thread.set_name(name);
        thread
    }
}

/// Stands in for `std::thread::JoinHandle`.
pub struct JoinHandle<T> {
    pub(super) thread: Thread,
    pub(super) claim: Claim<T>,
}

impl<T> JoinHandle<T> {
    /// The thread.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// Whether the thread's closure has ended. As in std, this orders nothing, and the thread's
    /// thread-locals may not yet have been destroyed.
    #[track_caller]
    pub fn is_finished(&self) -> bool {
        self.claim.is_ready()
    }

    /// Waits for the thread's closure to return, and for its thread-locals' destructors.
    #[track_caller]
    pub fn join(self) -> Result<T> {
        self.claim.take(&self.thread)
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JoinHandle").field(&self.thread).finish()
    }
}
