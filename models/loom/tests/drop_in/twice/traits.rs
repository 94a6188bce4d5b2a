//! Which traits each type has, asked of the compiler.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::marker::{PhantomData, PhantomPinned};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

use super::loom::sync::{atomic, mpsc};
use super::loom::{alloc, cell, future, lazy_static, model, sync, thread};

/// An inherent constant is preferred to this one, where its bounds hold.
trait Otherwise {
    const HOLDS: bool = false;
}

impl<T> Otherwise for T {}

macro_rules! table {
    ($($trait:ident)*; $types:tt) => {
        [$(table!(@column $trait $types)),*]
    };
    (@column $trait:ident [$($type:ty,)*]) => {{
        struct Probe<T: ?Sized>(PhantomData<T>);

        #[allow(dead_code)]
        impl<T: ?Sized + $trait> Probe<T> {
            const HOLDS: bool = true;
        }

        [$((Probe::<$type>::HOLDS, concat!(stringify!($type), ": ", stringify!($trait)))),*]
    }};
}

pub fn implemented() -> BTreeSet<&'static str> {
    let table = table!(
        Send Sync Unpin UnwindSafe RefUnwindSafe Debug Display Error Default Clone Copy Eq Ord Hash;
        [
            alloc::Track<u8>, cell::Cell<u8>, cell::UnsafeCell<u8>, cell::UnsafeCell<[u8]>,
            cell::ConstPtr<u8>, cell::MutPtr<u8>, future::AtomicWaker, lazy_static::Lazy<u8>,
            lazy_static::Lazy<Rc<u8>>, model::Builder, sync::Barrier, sync::Condvar, sync::Notify,
            sync::WaitTimeoutResult,
            sync::Arc<u8>, sync::Arc<str>, sync::Arc<dyn Debug + Send + Sync>, sync::Arc<Cell<u8>>,
            sync::Arc<PhantomPinned>, sync::Arc<sync::Mutex<u8>>,
            sync::Mutex<u8>, sync::Mutex<[u8]>, sync::Mutex<Cell<u8>>, sync::Mutex<&'static mut u8>,
            sync::MutexGuard<'static, u8>, sync::MutexGuard<'static, [u8]>,
            sync::RwLock<u8>, sync::RwLock<[u8]>, sync::RwLock<Cell<u8>>,
            sync::RwLockReadGuard<'static, u8>, sync::RwLockWriteGuard<'static, u8>,
            atomic::AtomicBool, atomic::AtomicPtr<u8>, atomic::AtomicPtr<Rc<Cell<u8>>>,
            atomic::AtomicPtr<PhantomPinned>, atomic::AtomicI8, atomic::AtomicU64,
            atomic::AtomicUsize, mpsc::Sender<u8>, mpsc::Sender<Cell<u8>>, mpsc::Receiver<u8>,
            mpsc::Receiver<Cell<u8>>, thread::AccessError, thread::Builder, thread::JoinHandle<u8>,
            thread::JoinHandle<Cell<u8>>, thread::JoinHandle<PhantomPinned>, thread::LocalKey<u8>,
            thread::LocalKey<Rc<Cell<u8>>>, thread::Thread, thread::ThreadId,
        ]
    );
    table.into_iter().flatten().filter_map(|(holds, name)| holds.then_some(name)).collect()
}
