//! Stands in for `std::sync::Arc`.
//!
//! Which thread drops the value last is shared state, so the engine has to see the [`counts`]. The
//! [`block`] of memory has real counts of its own, which move straight after the visible ones.

#[allow(unsafe_code)]
mod block;
mod convert;
mod counts;
mod forward;
#[allow(unsafe_code)]
mod raw;
mod weak;

use std::mem::MaybeUninit;
use std::ops::Deref;
use std::panic::Location;

use self::block::Owner;
use self::convert::CloneToArc;
use self::counts::Counts;
pub use self::weak::Weak;
use crate::engine;

/// Stands in for `std::sync::Arc`.
///
/// Stable Rust lets no type outside std coerce to `dyn`. Coerce a `Box` or a std `Arc` instead,
/// and convert that:
///
/// ```
/// use std::fmt::Display;
/// use bagcheck_sync::Arc;
///
/// let one: Arc<dyn Display> = Arc::from(Box::new(1) as Box<dyn Display>);
/// let two = Arc::<dyn Display>::from_std(std::sync::Arc::new(2));
/// assert_eq!(format!("{one} {two}"), "1 2");
/// ```
///
/// One that is already shared can be coerced as a pointer:
///
/// ```
/// # use std::fmt::Display;
/// # use bagcheck_sync::Arc;
/// let number = Arc::new(3);
/// let pointer = Arc::into_raw(Arc::clone(&number)) as *const dyn Display;
/// // SAFETY: the pointer is from `into_raw`, and to the same value.
/// let shown = unsafe { Arc::from_raw(pointer) };
/// assert_eq!((shown.to_string(), Arc::strong_count(&number)), ("3".into(), 2));
/// ```
///
/// Nor can it be the type of `self`. Take it as an ordinary argument, which suits std's too:
///
/// ```
/// # use bagcheck_sync::{Arc, Weak};
/// struct Pool;
///
/// impl Pool {
///     // In place of `fn handle(self: &Arc<Self>)`.
///     fn handle(this: &Arc<Self>) -> Weak<Self> {
///         Arc::downgrade(this)
///     }
/// }
///
/// let pool = Arc::new(Pool);
/// assert!(Pool::handle(&pool).upgrade().is_some());
/// ```
pub struct Arc<T: ?Sized>(Owner<T>);

#[allow(missing_docs)]
impl<T> Arc<T> {
    #[track_caller]
    pub fn new(value: T) -> Self {
        Self::first(Owner::new(Counts::new(1), |_| value))
    }

    #[track_caller]
    pub fn new_cyclic<F: FnOnce(&Weak<T>) -> T>(make: F) -> Self {
        let owner = Owner::new(Counts::new(0), |block| make(&Weak::beside(block)));
        owner.counts().open();
        Self::first(owner)
    }

    #[track_caller]
    pub fn new_uninit() -> Arc<MaybeUninit<T>> {
        Arc::new(MaybeUninit::uninit())
    }

    #[track_caller]
    pub fn new_zeroed() -> Arc<MaybeUninit<T>> {
        Arc::from(Box::new_zeroed())
    }

    #[track_caller]
    pub fn try_unwrap(this: Self) -> Result<T, Self> {
        if !this.0.counts().claim() {
            return Err(this);
        }
        let owner = this.into_owner();
        owner.counts().repay();
        catch_up(|| owner.is_only_owner());
        Ok(owner.into_inner().expect("it has no other owner"))
    }

    #[track_caller]
    pub fn into_inner(this: Self) -> Option<T> {
        let owner = this.into_owner();
        owner.counts().remove_strong();
        owner.into_inner()
    }

    #[track_caller]
    pub fn unwrap_or_clone(this: Self) -> T
    where
        T: Clone,
    {
        Self::try_unwrap(this).unwrap_or_else(|shared| T::clone(&shared))
    }
}

#[allow(missing_docs)]
impl<T> Arc<[T]> {
    #[track_caller]
    pub fn new_uninit_slice(len: usize) -> Arc<[MaybeUninit<T>]> {
        Arc::from(Box::new_uninit_slice(len))
    }

    #[track_caller]
    pub fn new_zeroed_slice(len: usize) -> Arc<[MaybeUninit<T>]> {
        Arc::from(Box::new_zeroed_slice(len))
    }
}

#[allow(missing_docs)]
impl<T: ?Sized> Arc<T> {
    /// Moves the value out of a std `Arc`, which is one way to make an `Arc<dyn _>`.
    ///
    /// # Panics
    /// If that has any other reference, strong or weak.
    #[track_caller]
    pub fn from_std(value: std::sync::Arc<T>) -> Self {
        let owner = Owner::from_std(value, Counts::new(1));
        Self::first(owner.expect("the engine cannot see other references"))
    }

    #[track_caller]
    pub fn downgrade(this: &Self) -> Weak<T> {
        this.0.counts().downgrade();
        Weak(this.0.keeper().clone())
    }

    #[track_caller]
    pub fn strong_count(this: &Self) -> usize {
        this.0.counts().strong()
    }

    #[track_caller]
    pub fn weak_count(this: &Self) -> usize {
        this.0.counts().weak()
    }

    #[track_caller]
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        if this.0.counts().is_unique() { Some(this.unique()) } else { None }
    }

    /// `T` is `Clone`, a slice of such a type, or one of std's kinds of string.
    #[track_caller]
    pub fn make_mut(this: &mut Self) -> &mut T
    where
        T: CloneToArc,
    {
        // While the strong count is zero, no `Weak` can be upgraded.
        if !this.0.counts().claim() {
            *this = T::clone_to_arc(this);
        } else if this.0.counts().weak() == 0 {
            this.0.counts().open();
        } else {
            this.0.counts().repay();
            catch_up(|| this.0.is_only_owner());
            this.0.relocate(Counts::new(1));
            this.0.counts().owe();
        }
        this.unique()
    }

    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        std::ptr::addr_eq(Self::as_ptr(this), Self::as_ptr(other))
    }

    pub fn as_ptr(this: &Self) -> *const T {
        this.0.keeper().as_ptr()
    }

    #[track_caller]
    fn first(owner: Owner<T>) -> Self {
        owner.counts().owe();
        Self(owner)
    }

    /// The value, once the visible counts have said that there is no other reference.
    #[track_caller]
    fn unique(&mut self) -> &mut T {
        catch_up(|| self.0.is_unique());
        self.0.get_mut().expect("a unique Arc stays so")
    }
}

/// On real threads, a holder that has left the visible count may not yet have left the real one.
#[track_caller]
fn catch_up(has_caught_up: impl Fn() -> bool) {
    while !has_caught_up() {
        engine::current().spin(Location::caller());
    }
}

impl<T: ?Sized> Clone for Arc<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.0.counts().add_strong();
        Self(self.0.clone())
    }
}

impl<T: ?Sized> Drop for Arc<T> {
    fn drop(&mut self) {
        self.0.counts().remove_strong();
    }
}

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get()
    }
}
