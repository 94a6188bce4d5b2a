//! Ties a primitive to its object in the engine, whether it was made at run time or by the compiler.
//!
//! A constructor that runs at run time *binds* at once: it asks the engine for a word, lock or
//! cell. So an object that is found unbound is a constant, and binds at its first use.
//!
//! A constant in the program's static data is a static. It must start afresh in each run, and be
//! separate in models that run side by side, so it is never bound or written. Each use goes to a
//! bitwise copy that belongs to the run. That is sound because:
//!
//! - The body can be reached only through methods that bind first. So the body of an unbound
//!   constant is still what the compiler made, and such a value can be duplicated freely.
//! - A copy is never dropped or freed, so a reference to it is good for as long as any other.
//! - A copy is reached only through its original, and borrowed as that is.
//! - Copies are found by address and by type, since a static that is wrapped in one of std's
//!   locks can be overwritten with a constant of another type.

use std::alloc::Layout;
use std::any::TypeId;
use std::marker::PhantomData;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};

use crate::engine::{
    self, Birth, Cell, Lock, Site, Value, Word, at_run_time, constructor, is_static_data,
};
use crate::late::Late;
use crate::pointer::{allocate, with_metadata_of};

/// An engine's word, lock or cell.
pub(crate) trait Handle {
    fn retire(&self);
}

macro_rules! handles {
    ($($sort:ident),*) => {$(
        impl Handle for dyn $sort {
            fn retire(&self) {
                $sort::retire(self);
            }
        }
    )*};
}

handles!(Word, Lock, Cell);

/// What a primitive keeps beside its handle of type `H`.
pub(crate) trait Body<H: ?Sized> {
    /// Asks the engine for the handle.
    fn register(&self, birth: Birth, site: Site) -> Box<H>;
}

/// A handle to an engine's object, and the data that goes with it.
pub(crate) struct Object<H: ?Sized + Handle, B: ?Sized> {
    tie: Tie<H>,
    body: B,
}

/// Tells the engine of the drop. If `Object` did that itself, what its body borrows would have to
/// outlive it, which std's types do not ask.
struct Tie<H: ?Sized + Handle> {
    binding: Binding<H>,
    class: &'static Class,
}

enum Binding<H: ?Sized + Handle> {
    Made(Box<H>),
    Constant(Site, Late<H>),
    /// Its body was lent out by `&mut`, so the engine must be told of it anew.
    Rebuilt(Box<Loan<H>>, Late<H>),
}

/// A loan of the body by `&mut`.
struct Loan<H: ?Sized + Handle> {
    seed: Value,
    site: Site,
    /// What the object was until then.
    before: Option<Tie<H>>,
}

impl<H: ?Sized + Handle> Binding<H> {
    fn handle(&self) -> Option<&H> {
        match self {
            Self::Made(handle) => Some(handle),
            Self::Constant(_, late) | Self::Rebuilt(_, late) => late.get(),
        }
    }
}

fn seed_of_constant(site: Site) -> Value {
    Value::from(std::ptr::from_ref(site).addr() as u64)
}

impl<H: ?Sized + Handle> Drop for Tie<H> {
    fn drop(&mut self) {
        match (self.binding.handle(), &self.binding) {
            _ if !self.class.retires => {}
            (Some(handle), _) => handle.retire(),
            (None, Binding::Rebuilt(loan, _)) => {
                engine::current().retire_unused(loan.seed, loan.site);
            }
            (None, &Binding::Constant(site, _)) => {
                engine::current().retire_unused(seed_of_constant(site), site);
            }
            (None, Binding::Made(_)) => unreachable!("it has its handle"),
        }
    }
}

impl<H: ?Sized + Handle> UnwindSafe for Binding<H> {}
impl<H: ?Sized + Handle> RefUnwindSafe for Binding<H> {}

/// What must be known of an object's type even after it has been coerced to an unsized one.
struct Class {
    id: fn() -> TypeId,
    has_destructor: bool,
    /// Whether its drop is checked for races.
    retires: bool,
}

impl<H: ?Sized + Handle, B: Body<H>> Object<H, B> {
    constructor! {
        /// `V` is the type that the user keeps in it.
        pub(crate) fn new<V>(body: B) -> Self {
            let class = const {
                let has_destructor = std::mem::needs_drop::<V>();
                &Class { id: type_id::<Self>, has_destructor, retires: true }
            };
            let binding = Binding::Constant(Location::caller(), Late::empty());
            let mut object = Self { tie: Tie { binding, class }, body };
            at_run_time(&mut object, |object| {
                if let Binding::Constant(site, _) = object.tie.binding {
                    object.tie.binding = Binding::Made(object.body.register(Birth::Now, site));
                }
            });
            object
        }
    }

    /// Leaves its drop unchecked. It must hold nothing of the user's, or not be a static.
    pub(crate) const fn never_retire(&mut self) {
        self.tie.class =
            const { &Class { id: type_id::<Self>, has_destructor: false, retires: false } };
    }

    pub(crate) fn into_body(self) -> B {
        self.body
    }
}

impl<H: ?Sized + Handle, B: Body<H> + ?Sized> Object<H, B> {
    /// The handle and the body.
    #[inline]
    pub(crate) fn get(&self) -> (&H, &B) {
        match &self.tie.binding {
            Binding::Made(handle) => (handle, &self.body),
            _ => self.get_unseen(),
        }
    }

    #[cold]
    fn get_unseen(&self) -> (&H, &B) {
        // SAFETY: the copy is borrowed as `self` is. See the module's argument.
        let home = self.run_s_copy().map_or(self, |copy| unsafe { &*copy });
        let (seed, site, late) = match &home.tie.binding {
            Binding::Made(handle) => return (handle, &home.body),
            Binding::Rebuilt(loan, late) => (loan.seed, loan.site, late),
            Binding::Constant(site, late) if std::ptr::addr_eq(home, self) => {
                (seed_of_constant(site), *site, late)
            }
            Binding::Constant(site, late) => (Value::from(self.address() as u64), *site, late),
        };
        (late.get_or_make(|| home.body.register(Birth::Unseen(seed), site)), &home.body)
    }

    /// The body, with the handle kept.
    pub(crate) fn body_mut(&mut self) -> &mut B {
        self.get();
        &mut self.home_mut().body
    }

    /// The body, with the handle set aside. The next use registers whatever the body then holds.
    #[track_caller]
    pub(crate) fn rebuild(&mut self) -> &mut B {
        let (seed, site, home) = (engine::recall(), Location::caller(), self.home_mut());
        let placeholder = Binding::Constant(site, Late::empty());
        let mut binding = std::mem::replace(&mut home.tie.binding, placeholder);
        if let Binding::Rebuilt(earlier, _) = &mut binding {
            earlier.before = None;
        }
        let before = Some(Tie { binding, class: home.tie.class });
        home.tie.binding = Binding::Rebuilt(Box::new(Loan { seed, site, before }), Late::empty());
        &mut home.body
    }

    /// The handle that [`rebuild`](Self::rebuild) last set aside.
    #[inline]
    pub(crate) fn earlier_handle(&self) -> Option<&H> {
        match &self.tie.binding {
            Binding::Made(_) => None,
            Binding::Rebuilt(loan, _) => loan.before.as_ref()?.binding.handle(),
            // SAFETY: the copy is borrowed as `self` is. See the module's argument.
            Binding::Constant(..) => unsafe { &*self.run_s_copy()? }.earlier_handle(),
        }
    }

    /// The handle, if the object has had it since it was made.
    pub(crate) fn first_handle(&self) -> Option<&H> {
        if let Binding::Made(handle) = &self.tie.binding { Some(handle) } else { None }
    }

    fn home_mut(&mut self) -> &mut Self {
        // SAFETY: the copy is borrowed as `self` is. See the module's argument.
        self.run_s_copy().map_or(self, |copy| unsafe { &mut *copy })
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The current run's copy, if this is a static.
    fn run_s_copy(&self) -> Option<*mut Self> {
        let is_unbound =
            matches!(&self.tie.binding, Binding::Constant(_, late) if late.get().is_none());
        if !is_unbound || !is_static_data(self.address()) {
            return None;
        }
        let make = || {
            assert!(engine::constructors_are_seen(), "an unbound object may not be a constant");
            let (layout, original) = (Layout::for_value(self), std::ptr::from_ref(self));
            let copy = allocate(layout);
            // SAFETY: the new memory has the original's layout, and nobody writes the original.
            unsafe { copy.copy_from_nonoverlapping(original.cast(), layout.size()) };
            copy
        };
        let Class { id, has_destructor, .. } = *self.tie.class;
        let copy =
            engine::current().statics().copy_of((self.address(), id()), has_destructor, make);
        Some(with_metadata_of(copy, self))
    }
}

/// The id that `T` would have if all its lifetimes were `'static`, as in a static they are.
fn type_id<T>() -> TypeId {
    trait Marker {
        fn id(&self) -> TypeId
        where
            Self: 'static;
    }

    impl<T> Marker for PhantomData<T> {
        fn id(&self) -> TypeId
        where
            Self: 'static,
        {
            TypeId::of::<T>()
        }
    }

    // SAFETY: only a lifetime changes, of a value that holds no data.
    unsafe { std::mem::transmute::<&dyn Marker, &(dyn Marker + 'static)>(&PhantomData::<T>) }.id()
}
