//! Thread-locals that belong to a model's thread, not to the OS thread that it shares.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;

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
        $vis static $name: $crate::thread::LocalKey<$t> = $crate::thread::LocalKey::new(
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

type Printer = fn(&dyn Any, &mut Shape);

/// Stands in for `std::thread::LocalKey`.
pub struct LocalKey<T> {
    init: fn() -> T,
    print: Printer,
}

/// The thread-local has been destroyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessError;

struct Local {
    /// The address of the key.
    key: usize,
    /// `None` once destroyed.
    value: Option<Rc<dyn Any>>,
    print: Printer,
    has_destructor: bool,
}

/// One thread's values, sorted by key.
#[derive(Default)]
pub(crate) struct Locals(RefCell<Vec<Local>>);

impl Locals {
    pub(crate) fn print(&self, shape: &mut Shape, destructors_only: bool) {
        let locals = self.0.borrow();
        for local in locals.iter().filter(|local| local.has_destructor || !destructors_only) {
            local.key.hash(shape);
            local.value.iter().for_each(|value| (local.print)(&**value, shape));
        }
    }

    pub(crate) fn destroy(&self) {
        let next = || {
            let mut locals = self.0.borrow_mut();
            locals.iter_mut().filter(|local| local.has_destructor).find_map(|l| l.value.take())
        };
        std::iter::from_fn(next).for_each(drop);
    }
}

#[allow(missing_docs)]
impl<T: 'static> LocalKey<T> {
    #[doc(hidden)]
    pub const fn new(init: fn() -> T, print: Printer) -> Self {
        Self { init, print }
    }

    pub fn with<R>(&'static self, f: impl FnOnce(&T) -> R) -> R {
        self.try_with(f).expect("a thread-local was used after it was destroyed")
    }

    pub fn try_with<R>(&'static self, f: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        let has_destructor = std::mem::needs_drop::<T>();
        let Some(context) = engine::current().context() else {
            // In std, a value with no destructor can be used to the very end of its thread.
            return if has_destructor { Err(AccessError) } else { Ok(f(&(self.init)())) };
        };
        let (key, locals) = (std::ptr::from_ref(self).addr(), &context.locals.0);
        let find = || locals.borrow().binary_search_by_key(&key, |local| local.key);
        let position = find().unwrap_or_else(|_| {
            let value = Some(Rc::new((self.init)()) as Rc<dyn Any>);
            let position = find().unwrap_or_else(|position| position);
            let local = Local { key, value, print: self.print, has_destructor };
            locals.borrow_mut().insert(position, local);
            position
        });
        let value = locals.borrow()[position].value.clone().ok_or(AccessError)?;
        Ok(f(value.downcast_ref().expect("a thread-local keeps its type")))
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
        self.with(|cell| cell.set(value));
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
    pub fn with_borrow<R>(&'static self, f: impl FnOnce(&T) -> R) -> R {
        self.with(|cell| f(&cell.borrow()))
    }

    pub fn with_borrow_mut<R>(&'static self, f: impl FnOnce(&mut T) -> R) -> R {
        self.with(|cell| f(&mut cell.borrow_mut()))
    }
}
