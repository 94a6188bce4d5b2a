//! Thread-locals that belong to a model's thread, not to the OS thread that it shares.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::hash::Hash;
use std::rc::Rc;

use crate::engine::locals::{Local, Printer};
pub use crate::engine::print::Shape;
use crate::engine::{self, print};

/// Stands in for `std::thread_local!`.
///
/// `explore` can forget a thread's past between calls only if it can see into its thread-locals.
/// It sees into a `Cell` of a `Copy + Hash` type, and into an array of those.
#[macro_export]
macro_rules! thread_local {
    () => {};
    ($(#[$meta:meta])* $vis:vis static $name:ident: $t:ty = $init:expr $(; $($rest:tt)*)?) => {
        $(#[$meta])*
        $vis static $name: $crate::local::LocalKey<$t> = $crate::local::LocalKey::new(
            || $init,
            |value, shape| {
                #[allow(unused_imports)]
                use $crate::local::{Opaque as _, Visible as _};
                let value = value.downcast_ref::<$t>().expect("a thread-local keeps its type");
                (&$crate::local::Probe(value)).print(shape)
            },
        );
        $crate::thread_local!($($($rest)*)?);
    };
}

/// Method lookup on a `&Probe` finds [`Visible`] if that applies, and [`Opaque`] otherwise.
pub struct Probe<'a, T>(pub &'a T);

pub trait Visible {
    fn print(&self, shape: &mut Shape);
}

pub trait Opaque {
    fn print(&self, _: &mut Shape) {
        print::opaque();
    }
}

impl<T> Opaque for &Probe<'_, T> {}

impl<T: Copy + Hash> Visible for Probe<'_, Cell<T>> {
    fn print(&self, shape: &mut Shape) {
        self.0.get().hash(shape);
    }
}

impl<T: Copy + Hash, const N: usize> Visible for Probe<'_, [Cell<T>; N]> {
    fn print(&self, shape: &mut Shape) {
        self.0.iter().for_each(|cell| cell.get().hash(shape));
    }
}

/// Stands in for `std::thread::LocalKey`.
pub struct LocalKey<T> {
    init: fn() -> T,
    print: Printer,
}

/// The thread-local has been destroyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessError;

impl fmt::Display for AccessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("already destroyed")
    }
}

impl std::error::Error for AccessError {}

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

const DESTROYED: &str = "a thread-local was used after it was destroyed";

#[allow(missing_docs)]
impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn new(init: fn() -> T, print: Printer) -> Self {
        Self { init, print }
    }

    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        self.try_with(f).expect(DESTROYED)
    }

    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> Result<R, AccessError> {
        let value = self.get_or(self.init)?;
        Ok(f(value.downcast_ref().expect("a thread-local keeps its type")))
    }

    /// Starts it at `value` without running its initialiser, or else passes that to `assign`.
    #[track_caller]
    fn start_or(&'static self, value: T, assign: fn(&T, T)) {
        let mut value = Some(value);
        let own = self.get_or(|| value.take().expect("the closure runs once")).expect(DESTROYED);
        if let Some(value) = value {
            assign(own.downcast_ref().expect("a thread-local keeps its type"), value);
        }
    }

    fn get_or(&'static self, init: impl FnOnce() -> T) -> Result<Rc<dyn Any>, AccessError> {
        let has_destructor = std::mem::needs_drop::<T>();
        let Some(context) = engine::current().context() else {
            // In std, a value with no destructor can be used to the very end of its thread.
            return if has_destructor { Err(AccessError) } else { Ok(Rc::new(init())) };
        };
        let (key, locals) = (std::ptr::from_ref(self).addr(), &context.locals.0);
        let find = || locals.borrow().binary_search_by_key(&key, |local| local.key);
        if let Ok(position) = find() {
            return locals.borrow()[position].value.clone().ok_or(AccessError);
        }
        let value: Rc<dyn Any> = Rc::new(init());
        engine::heap::overlook(&*value);
        let local =
            Local { key, value: Some(Rc::clone(&value)), print: self.print, has_destructor };
        match find() {
            // The initialiser used the key itself. As in std, the outer value wins.
            Ok(position) => {
                let inner = std::mem::replace(&mut locals.borrow_mut()[position], local);
                drop(inner);
            }
            Err(position) => locals.borrow_mut().insert(position, local),
        }
        Ok(value)
    }
}

#[allow(missing_docs)]
impl<T: 'static> LocalKey<Cell<T>> {
    pub fn get(&'static self) -> T
    where
        T: Copy,
    {
        self.with(Cell::get)
    }

    pub fn set(&'static self, value: T) {
        self.start_or(Cell::new(value), |cell, new| cell.set(new.into_inner()));
    }

    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }

    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(Cell::take)
    }
}

#[allow(missing_docs)]
impl<T: 'static> LocalKey<RefCell<T>> {
    pub fn with_borrow<F: FnOnce(&T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&cell.borrow()))
    }

    pub fn with_borrow_mut<F: FnOnce(&mut T) -> R, R>(&'static self, f: F) -> R {
        self.with(|cell| f(&mut cell.borrow_mut()))
    }

    pub fn set(&'static self, value: T) {
        self.start_or(RefCell::new(value), |cell, new| drop(cell.replace(new.into_inner())));
    }

    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }

    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(RefCell::take)
    }
}
