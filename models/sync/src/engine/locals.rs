//! Where a thread keeps the values of its thread-locals.

use std::any::Any;
use std::cell::RefCell;
use std::hash::Hash;
use std::panic::Location;
use std::rc::Rc;

use super::print::Shape;

pub(crate) type Printer = fn(&dyn Any, &mut Shape);

pub(crate) struct Local {
    /// The address of the key.
    pub(crate) key: usize,
    /// `None` once destroyed.
    pub(crate) value: Option<Rc<dyn Any>>,
    pub(crate) print: Printer,
    pub(crate) has_destructor: bool,
}

impl Local {
    fn awaits_destruction(&self) -> bool {
        self.has_destructor && self.value.is_some()
    }
}

/// One thread's values, sorted by key.
#[derive(Default)]
pub(crate) struct Locals(pub(crate) RefCell<Vec<Local>>);

impl Locals {
    pub(crate) fn print(&self, shape: &mut Shape, destructors_only: bool) {
        let locals = self.0.borrow();
        for local in locals.iter().filter(|local| local.has_destructor || !destructors_only) {
            local.key.hash(shape);
            local.value.iter().for_each(|value| (local.print)(&**value, shape));
        }
    }

    pub(crate) fn has_destructors(&self) -> bool {
        self.0.borrow().iter().any(Local::awaits_destruction)
    }

    /// std promises no order.
    pub(crate) fn destroy(&self) {
        let next = || {
            let left = self.0.borrow().iter().filter(|local| local.awaits_destruction()).count();
            let chosen = super::liberty(left, Location::caller());
            let mut locals = self.0.borrow_mut();
            locals.iter_mut().filter(|local| local.awaits_destruction()).nth(chosen)?.value.take()
        };
        std::iter::from_fn(next).for_each(drop);
    }
}
