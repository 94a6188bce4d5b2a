//! Allocations that a model must free.

pub use std::alloc::Layout;
use std::panic::Location;

use bagcheck_sync::engine::{self, Debt, Site};

/// A debt, which is paid when this is dropped. Its byte is only there to have an address.
#[derive(Debug)]
pub(crate) struct Receipt(Box<Debt>);

impl Receipt {
    pub(crate) fn new(debt: Debt, site: Site) -> Self {
        let receipt = Self(Box::new(debt));
        engine::current().owe(debt, receipt.key(), site);
        receipt
    }

    fn key(&self) -> usize {
        std::ptr::from_ref(&*self.0).addr()
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        engine::current().repay(*self.0, self.key());
    }
}

#[track_caller]
fn owed(block: *mut u8) -> *mut u8 {
    engine::current().owe(Debt::Allocation, block.addr(), Location::caller());
    block
}

/// `std::alloc::alloc`, with a check that it is freed.
///
/// # Safety
/// As for std's.
#[track_caller]
pub unsafe fn alloc(layout: Layout) -> *mut u8 {
    // SAFETY: the caller's promise.
    owed(unsafe { std::alloc::alloc(layout) })
}

/// `std::alloc::alloc_zeroed`, with a check that it is freed.
///
/// # Safety
/// As for std's.
#[track_caller]
pub unsafe fn alloc_zeroed(layout: Layout) -> *mut u8 {
    // SAFETY: the caller's promise.
    owed(unsafe { std::alloc::alloc_zeroed(layout) })
}

/// `std::alloc::dealloc`, for a block from this module.
///
/// # Safety
/// As for std's.
pub unsafe fn dealloc(ptr: *mut u8, layout: Layout) {
    engine::current().repay(Debt::Allocation, ptr.addr());
    // SAFETY: the caller's promise.
    unsafe { std::alloc::dealloc(ptr, layout) }
}

/// A value that must be dropped or taken out before the run ends.
#[derive(Debug)]
pub struct Track<T> {
    value: T,
    _receipt: Receipt,
}

#[allow(missing_docs)]
impl<T> Track<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self { value, _receipt: Receipt::new(Debt::Allocation, Location::caller()) }
    }

    pub fn get_ref(&self) -> &T {
        &self.value
    }

    pub fn get_mut(&mut self) -> &mut T {
        &mut self.value
    }

    pub fn into_inner(self) -> T {
        self.value
    }
}
