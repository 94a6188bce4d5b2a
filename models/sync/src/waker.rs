//! A waker that unparks a thread, with a vtable of its own so that it can be recognised.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::{RawWaker, RawWakerVTable, Waker};

use crate::engine::ThreadNo;
use crate::engine::handle::{Inner, Thread};

/// The data of each such waker is one strong reference to the thread, from `Arc::into_raw`.
static VTABLE: RawWakerVTable = RawWakerVTable::new(
    // SAFETY: the waker being cloned keeps its reference.
    |data| raw(Thread::clone(&ManuallyDrop::new(unsafe { adopt(data) }))),
    // SAFETY: `wake` consumes the waker.
    |data| unsafe { adopt(data) }.unpark(),
    // SAFETY: the waker keeps its reference.
    |data| ManuallyDrop::new(unsafe { adopt(data) }).unpark(),
    // SAFETY: `drop` consumes the waker.
    |data| drop(unsafe { adopt(data) }),
);

fn raw(thread: Thread) -> RawWaker {
    RawWaker::new(Arc::into_raw(thread.0).cast(), &VTABLE)
}

/// # Safety
/// `data` must be from a live waker with this vtable. Drop the result only if that waker is spent.
unsafe fn adopt(data: *const ()) -> Thread {
    // SAFETY: by the contract above, it came from `Arc::into_raw` in `raw`.
    Thread(unsafe { Arc::from_raw(data.cast::<Inner>()) })
}

impl Thread {
    /// A waker that unparks the thread.
    pub fn waker(&self) -> Waker {
        // SAFETY: the vtable's functions keep the reference count, and `Thread` is Send and Sync.
        unsafe { Waker::from_raw(raw(self.clone())) }
    }
}

pub(crate) fn thread_of(waker: &Waker) -> Option<ThreadNo> {
    // SAFETY: the waker has this vtable, and keeps its reference.
    let number = || ManuallyDrop::new(unsafe { adopt(waker.data()) }).number();
    std::ptr::eq(waker.vtable(), &VTABLE).then(number)
}
