//! The memory of an `Arc`: one block, with a header straight before the value.
//!
//! The header has real reference counts, which alone decide when the value is dropped, lent out
//! by `&mut` or freed. So nothing that an engine answers can make a pointer dangle.
//!
//! The value is alive while there is an [`Owner`], and the block while there is a [`Keeper`]. All
//! the owners together count as one keeper. Giving up either is a Release, and whoever then finds
//! itself alone acquires.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::counts::Counts;
use crate::pointer::{allocate, with_metadata_of};

/// Both counts share a word, so that one load shows both.
const OWNER: u64 = 1;
const KEEPER: u64 = 1 << 32;
const OVERFLOW: u64 = (OWNER | KEEPER) << 31;

fn owners(references: u64) -> u64 {
    references % KEEPER
}

struct Header {
    references: AtomicU64,
    layout: Layout,
    counts: Counts,
}

impl Header {
    /// How far into a block of this alignment the value is.
    fn value_offset(align: usize) -> usize {
        size_of::<Self>().next_multiple_of(align)
    }

    /// Relaxed, since the caller already holds a reference.
    fn add(&self, reference: u64) {
        if self.references.fetch_add(reference, Relaxed) & OVERFLOW != 0 {
            std::process::abort();
        }
    }
}

/// Keeps a block allocated. It points at the value, or has the address `usize::MAX` and no block.
pub(super) struct Keeper<T: ?Sized>(NonNull<T>);

/// Keeps a block's value alive.
pub(super) struct Owner<T: ?Sized>(ManuallyDrop<Keeper<T>>, PhantomData<T>);

// SAFETY: as for std's `Arc`: any thread with a reference may come to share the value or drop it.
unsafe impl<T: ?Sized + Send + Sync> Send for Keeper<T> {}
// SAFETY: likewise, since a shared reference can be cloned.
unsafe impl<T: ?Sized + Send + Sync> Sync for Keeper<T> {}

impl<T> Keeper<T> {
    pub(super) const fn dangling() -> Self {
        Self(NonNull::without_provenance(NonZero::<usize>::MAX))
    }
}

impl<T: ?Sized> Keeper<T> {
    /// A block with no value yet, for one with this layout and with the metadata of `like`.
    fn allocate(value: Layout, like: *const T, counts: Counts) -> Self {
        let align = value.align().max(align_of::<Header>());
        let offset = Header::value_offset(align);
        let layout = Layout::from_size_align(offset + value.size(), align).expect("too large");
        let block = allocate(layout);
        // For `from_raw`, whose pointer may have come from a reference to the value alone.
        block.expose_provenance();
        // SAFETY: the offset is within the block, aligned for both types, and leaves room for a header.
        unsafe {
            let value = block.add(offset);
            value.cast::<Header>().sub(1).write(Header {
                references: KEEPER.into(),
                layout,
                counts,
            });
            Self(NonNull::new_unchecked(with_metadata_of(value, like)))
        }
    }

    /// # Safety
    /// `value` has the address and metadata of a keeper that was forgotten, which this takes over.
    pub(super) unsafe fn from_raw(value: *const T) -> Self {
        let whole_block = std::ptr::with_exposed_provenance_mut(value.addr());
        // SAFETY: a keeper's address is not null.
        Self(unsafe { NonNull::new_unchecked(with_metadata_of(whole_block, value)) })
    }

    pub(super) fn as_ptr(&self) -> *const T {
        self.0.as_ptr()
    }

    pub(super) fn counts(&self) -> Option<&Counts> {
        Some(&self.header()?.counts)
    }

    pub(super) fn upgrade(&self) -> Option<Owner<T>> {
        let add = |old| (owners(old) != 0 && old & OVERFLOW == 0).then_some(old + OWNER);
        // Acquire pairs with the Release in `filled`.
        self.header()?.references.try_update(Acquire, Relaxed, add).ok()?;
        Some(Owner::counted(self.0))
    }

    /// # Safety
    /// The block has never had an owner, and its value has just been written.
    unsafe fn filled(self) -> Owner<T> {
        self.header().expect("it has a block").references.fetch_add(OWNER, Release);
        Owner(ManuallyDrop::new(self), PhantomData)
    }

    fn header(&self) -> Option<&Header> {
        // SAFETY: unless it dangles, this keeps a block alive, whose header is before the value.
        (self.0.addr() != NonZero::<usize>::MAX)
            .then(|| unsafe { self.0.cast::<Header>().sub(1).as_ref() })
    }
}

impl<T: ?Sized> Clone for Keeper<T> {
    fn clone(&self) -> Self {
        self.header().inspect(|header| header.add(KEEPER));
        Self(self.0)
    }
}

impl<T: ?Sized> Drop for Keeper<T> {
    fn drop(&mut self) {
        if self.header().is_some_and(|header| header.references.fetch_sub(KEEPER, AcqRel) == KEEPER)
        {
            // SAFETY: this was the last reference. The block is where `allocate` put it.
            unsafe {
                let Header { layout, .. } = self.0.cast::<Header>().sub(1).read();
                let block = self.0.cast::<u8>().sub(Header::value_offset(layout.align()));
                alloc::dealloc(block.as_ptr(), layout);
            }
        }
    }
}

impl<T> Owner<T> {
    /// `make` is given the block before the value is in it.
    pub(super) fn new(counts: Counts, make: impl FnOnce(&Keeper<T>) -> T) -> Self {
        let keeper = Keeper::allocate(Layout::new::<T>(), std::ptr::null(), counts);
        let value = make(&keeper);
        // SAFETY: the block has room for a `T`, which nobody can reach while it has no owner.
        unsafe {
            keeper.0.write(value);
            keeper.filled()
        }
    }

    /// Gives up this reference, and returns the value if it was the last.
    pub(super) fn into_inner(self) -> Option<T> {
        let keeper = ManuallyDrop::new(self).leave()?;
        // SAFETY: the last owner has left without dropping the value.
        Some(unsafe { keeper.0.read() })
    }
}

impl<T: ?Sized> Owner<T> {
    pub(super) fn from_box(value: Box<T>, counts: Counts) -> Self {
        let value = Box::into_raw(value);
        // SAFETY: the value moves to the block, and the box is freed without dropping it.
        unsafe {
            let owner = Self::moved_from(value, counts);
            drop(Box::from_raw(value as *mut ManuallyDrop<T>));
            owner
        }
    }

    /// `None` if `value` has other references.
    pub(super) fn from_std(mut value: std::sync::Arc<T>, counts: Counts) -> Option<Self> {
        std::sync::Arc::get_mut(&mut value)?;
        let value = std::sync::Arc::into_raw(value);
        // SAFETY: it is unique, so the rest is as in `from_box`.
        unsafe {
            let owner = Self::moved_from(value, counts);
            drop(std::sync::Arc::from_raw(value as *const ManuallyDrop<T>));
            Some(owner)
        }
    }

    /// # Safety
    /// `value` is valid, and is never used or dropped again.
    unsafe fn moved_from(value: *const T, counts: Counts) -> Self {
        // SAFETY: by the contract, and the new block has room for it.
        unsafe {
            let layout = Layout::for_value(&*value);
            let keeper = Keeper::allocate(layout, value, counts);
            keeper.0.cast::<u8>().as_ptr().copy_from_nonoverlapping(value.cast(), layout.size());
            keeper.filled()
        }
    }

    /// # Safety
    /// `value` has the address and metadata of an owner that was forgotten, which this takes over.
    /// The value must be valid as a `T`.
    pub(super) unsafe fn from_raw(value: *const T) -> Self {
        // SAFETY: by the contract. The keeper is the one that the owners share.
        Self(ManuallyDrop::new(unsafe { Keeper::from_raw(value) }), PhantomData)
    }

    /// For a reference that has just been added to the count.
    fn counted(value: NonNull<T>) -> Self {
        Self(ManuallyDrop::new(Keeper(value)), PhantomData)
    }

    pub(super) fn keeper(&self) -> &Keeper<T> {
        &self.0
    }

    pub(super) fn counts(&self) -> &Counts {
        &self.header().counts
    }

    pub(super) fn get(&self) -> &T {
        // SAFETY: this keeps the value alive, and `get_mut` needs the only owner.
        unsafe { self.0.0.as_ref() }
    }

    pub(super) fn is_only_owner(&self) -> bool {
        owners(self.header().references.load(Acquire)) == 1
    }

    pub(super) fn is_unique(&self) -> bool {
        self.header().references.load(Acquire) == OWNER + KEEPER
    }

    pub(super) fn get_mut(&mut self) -> Option<&mut T> {
        // SAFETY: there is no other reference, and none can be made while this one is borrowed.
        self.is_unique().then(|| unsafe { self.0.0.as_mut() })
    }

    /// Moves the value to a new block, away from its keepers. Panics if it has another owner.
    pub(super) fn relocate(&mut self, counts: Counts) {
        let leave = |old| (owners(old) == 1).then_some(old - OWNER);
        let left = self.header().references.try_update(Acquire, Relaxed, leave);
        left.expect("only a sole owner moves the value");
        // SAFETY: the old block has no owner now, so nobody can reach its value. `self` is no
        // longer counted, so it is overwritten without being dropped.
        unsafe {
            let old = Keeper(self.0.0);
            std::ptr::write(self, Self::moved_from(old.as_ptr(), counts));
        }
    }

    /// Uncounts this owner, which must not be used again. The last gets the owners' keeper.
    fn leave(&mut self) -> Option<Keeper<T>> {
        let was_last = owners(self.header().references.fetch_sub(OWNER, AcqRel)) == 1;
        was_last.then(|| Keeper(self.0.0))
    }

    fn header(&self) -> &Header {
        self.0.header().expect("an owner has a block")
    }
}

impl<T: ?Sized> Clone for Owner<T> {
    fn clone(&self) -> Self {
        self.header().add(OWNER);
        Self::counted(self.0.0)
    }
}

impl<T: ?Sized> Drop for Owner<T> {
    fn drop(&mut self) {
        if let Some(keeper) = self.leave() {
            // SAFETY: this was the last owner.
            unsafe { keeper.0.drop_in_place() };
        }
    }
}
