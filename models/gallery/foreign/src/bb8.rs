//! bb8, on tokio and on shuttle's wrappers. One adapter serves both.

use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

use bagcheck::sync::atomic::AtomicBool;
use tokio::runtime::{Builder, EnterGuard, Runtime};

/// Each pool has a runtime of its own, because a task that breaks the contract never returns.
struct Tokio(Runtime);

impl Tokio {
    fn new() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_time().build();
        Self(runtime.expect("tokio can start its threads"))
    }

    fn enter(&self) -> EnterGuard<'_> {
        self.0.enter()
    }
}

struct Shuttle;

impl Shuttle {
    /// The harness refuses a subject that makes nothing of the sync layer's. This one is visible
    /// through shuttle's own wrappers, so one word is made to say so.
    fn new() -> Self {
        AtomicBool::new(false);
        Self
    }

    fn enter(&self) -> &Self {
        self
    }
}

/// Runs a future that wakes nobody once it is cancelled.
///
/// shuttle-tokio's `Notified` wakes its own task as it is dropped, and holds a std mutex meanwhile.
/// The harness's waker lets another thread run, which would hang on that mutex.
async fn quiet_when_dropped<T>(future: impl Future<Output = T>) -> T {
    struct Relay(Weak<Waker>);

    impl Wake for Relay {
        fn wake(self: Arc<Self>) {
            if let Some(task) = self.0.upgrade().map(Arc::unwrap_or_clone) {
                task.wake();
            }
        }
    }

    let mut future = std::pin::pin!(future);
    // Declared after the future, so dropped before it.
    let task = Arc::new(poll_fn(|context| Poll::Ready(context.waker().clone())).await);
    let relay = Waker::from(Arc::new(Relay(Arc::downgrade(&task))));
    poll_fn(|_| future.as_mut().poll(&mut Context::from_waker(&relay))).await
}

macro_rules! adapter {
    ($module:ident, $bb8:ident, $runtime:ident) => {
        pub mod $module {
            use std::time::Duration;

            use bagcheck::{DriverError, Entry, Refusal, Setup, Subject, Supply, Word};

            use crate::{Connection, Manager, supply};

            impl $bb8::ManageConnection for Manager {
                type Connection = Connection;
                type Error = DriverError;

                async fn connect(&self) -> Result<Connection, DriverError> {
                    self.open()
                }

                async fn is_valid(&self, connection: &mut Connection) -> Result<(), DriverError> {
                    self.0.check(&connection.entry)
                }

                fn has_broken(&self, connection: &mut Connection) -> bool {
                    connection.is_broken
                }
            }

            pub struct Pool<const HAS_FAULTS: bool>($bb8::Pool<Manager>, super::$runtime);

            impl<const HAS_FAULTS: bool> Subject for Pool<HAS_FAULTS> {
                type Held<'a> = $bb8::PooledConnection<'a, Manager>;
                const WORDS: &'static [Word] = &[
                    Word::Borrow,
                    Word::BorrowAsync,
                    Word::BorrowCancel,
                    Word::Requite,
                    Word::Remove,
                ];
                const SUPPLY: Supply = supply(HAS_FAULTS);

                fn new(setup: Setup) -> Self {
                    let runtime = super::$runtime::new();
                    let builder = $bb8::Pool::builder()
                        .max_size(setup.size() as u32)
                        // A timeout must not excuse a lost wake-up, and the reaper never rests.
                        .connection_timeout(Duration::from_secs(3600))
                        .idle_timeout(None)
                        .max_lifetime(None);
                    let pool = {
                        let _context = runtime.enter();
                        builder.build_unchecked(Manager::new(&setup, HAS_FAULTS))
                    };
                    Self(pool, runtime)
                }

                fn entry<'h>(held: &'h Self::Held<'_>) -> &'h Entry {
                    &held.entry
                }

                fn borrow(&self) -> Result<Self::Held<'_>, Refusal> {
                    bb8_shuttle::block_on(self.borrow_async())
                }

                async fn borrow_async(&self) -> Result<Self::Held<'_>, Refusal> {
                    let _context = self.1.enter();
                    super::quiet_when_dropped(self.0.get()).await.map_err(|_| Refusal::Failed)
                }

                fn requite(&self, held: Self::Held<'_>) {
                    let _context = self.1.enter();
                    drop(held);
                }

                fn remove(&self, mut held: Self::Held<'_>) {
                    held.is_broken = true;
                    self.requite(held);
                }
            }
        }
    };
}

adapter!(on_tokio, bb8, Tokio);
adapter!(on_shuttle, bb8_shuttle, Shuttle);
