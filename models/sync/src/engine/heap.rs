//! A global allocator that lets an engine read the first two words of the blocks that its threads
//! allocate. That is where std's `Arc` keeps its counts, and the only way to see them change.
//!
//! Each block that could be an `Arc`'s has a mark behind it, which is set while there is a [`Block`]
//! for it. Marked memory is never freed, so a `Block` cannot dangle, whoever frees what.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::INSTALLED;

type Head = [AtomicUsize; 2];

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Whether [`Watcher`] is the program's allocator.
#[inline]
pub fn is_watched() -> bool {
    // Relaxed is enough: a thread has allocated long before it asks.
    IS_IN_USE.load(Relaxed)
}

/// Keeps the engine from watching the block that `value` is in, which has just been allocated. The
/// checker's own `Arc`s must add no ordering to a model.
pub fn overlook<T: ?Sized>(value: &T) {
    if is_watched() {
        super::current().unwatch(std::ptr::from_ref(value).addr());
    }
}

/// An `Arc` that is [overlooked](overlook).
pub fn unwatched_arc<T>(value: T) -> Arc<T> {
    let arc = Arc::new(value);
    overlook(&*arc);
    arc
}

/// A block that is being watched.
pub struct Block {
    head: NonNull<Head>,
    mark: NonNull<AtomicBool>,
}

impl Block {
    /// Where it starts.
    pub fn address(&self) -> usize {
        self.head.addr().get()
    }

    /// Whether `address` is in it, or just past its end.
    pub fn contains(&self, address: usize) -> bool {
        (self.address()..=self.mark.addr().get()).contains(&address)
    }

    /// Its first two words. They are zero until they are written, and once it has been freed.
    pub fn head(&self) -> [usize; 2] {
        let words = self.head.cast::<usize>();
        // SAFETY: the block is marked, so it is allocated. The words may be borrowed, or be padding,
        // so they are read as a device's would be, and nothing but a guess rests on their values.
        unsafe { [words.read_volatile(), words.add(1).read_volatile()] }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block is marked until this store, whose Release pairs with `is_marked`.
        unsafe { self.mark.as_ref() }.store(false, Release);
    }
}

/// The system's allocator, with the installed engine told of each block that could be an `Arc`'s.
pub struct Watcher;

/// The layout with a mark behind it, if an `Arc`'s block can have this one.
#[inline]
fn with_mark(layout: Layout) -> Option<Layout> {
    let could_be = layout.size() >= size_of::<Head>() && layout.align() >= align_of::<Head>();
    Layout::from_size_align(layout.size() + 1, layout.align()).ok().filter(|_| could_be)
}

/// # Safety
/// `block` is live, and was allocated with a mark behind `size` bytes.
#[inline]
unsafe fn is_marked(block: *mut u8, size: usize) -> bool {
    // SAFETY: by the contract.
    unsafe { AtomicBool::from_ptr(block.add(size).cast()) }.load(Acquire)
}

/// Allocates with `allocate`, and offers the block to the engine.
///
/// # Safety
/// `allocate` returns null, or a new block with the layout that it is given.
#[inline]
unsafe fn watch(layout: Layout, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    if !is_watched() {
        IS_IN_USE.store(true, Relaxed);
    }
    let Some(marked) = with_mark(layout) else { return allocate(layout) };
    let Some(block) = NonNull::new(allocate(marked)) else { return std::ptr::null_mut() };
    let engine = INSTALLED.get();
    // SAFETY: the block is ours, and has room for a head, and for a mark at the end.
    unsafe {
        let (head, mark) = (block.cast::<Head>(), block.add(layout.size()).cast::<AtomicBool>());
        mark.write(engine.is_some().into());
        if let Some(engine) = engine {
            head.write(Head::default());
            engine.watch(Block { head, mark });
        }
    }
    block.as_ptr()
}

// SAFETY: each block is the system's, with the same alignment and at least the size that was asked
// for. It goes back with the layout that it was allocated with, or not at all.
unsafe impl GlobalAlloc for Watcher {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's layout is not empty, so neither is a larger one.
        unsafe { watch(layout, |layout| System.alloc(layout)) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: likewise.
        unsafe { watch(layout, |layout| System.alloc_zeroed(layout)) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's block is live, and came from `watch` with this layout.
        unsafe {
            let Some(marked) = with_mark(layout) else { return System.dealloc(block, layout) };
            if is_marked(block, layout.size()) {
                INSTALLED.get().inspect(|engine| engine.unwatch(block.addr()));
            }
            if is_marked(block, layout.size()) {
                // It is watched from elsewhere, so it is leaked.
                (*block.cast::<Head>()).iter().for_each(|word| word.store(0, Relaxed));
            } else {
                System.dealloc(block, marked);
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as for `dealloc`, and the caller's size makes a valid layout.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            if with_mark(layout).is_some() && is_marked(block, layout.size()) {
                INSTALLED.get().inspect(|engine| engine.unwatch(block.addr()));
            }
            let (old, new) = (with_mark(layout), with_mark(wanted));
            let whole = new.unwrap_or(wanted);
            let moved = if old.is_some() && is_marked(block, layout.size()) {
                let moved = System.alloc(whole);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            } else {
                System.realloc(block, old.unwrap_or(layout), whole.size())
            };
            // An `Arc` never grows, so this is none.
            if new.is_some() && !moved.is_null() {
                moved.add(size).write(0);
            }
            moved
        }
    }
}
