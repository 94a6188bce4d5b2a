//! The ways to make an `Arc` from something else. Unsized values go by way of a `Box`.

use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::path::{Path, PathBuf};

use super::Arc;
use super::block::Owner;
use super::counts::Counts;

/// The values that [`Arc::make_mut`] can copy.
pub trait CloneToArc {
    #[track_caller]
    fn clone_to_arc(&self) -> Arc<Self>;
}

impl<T: Clone> CloneToArc for T {
    fn clone_to_arc(&self) -> Arc<T> {
        Arc::new(self.clone())
    }
}

impl<T> From<T> for Arc<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized> From<Box<T>> for Arc<T> {
    #[track_caller]
    fn from(value: Box<T>) -> Self {
        Self::first(Owner::from_box(value, Counts::new(1)))
    }
}

impl<T: Default> Default for Arc<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

macro_rules! through_box {
    ($([$($generics:tt)*] $source:ty => $value:ty;)*) => {$(
        impl<$($generics)*> From<$source> for Arc<$value> {
            #[track_caller]
            fn from(source: $source) -> Self {
                Self::from(Box::<$value>::from(source))
            }
        }
    )*};
}

macro_rules! borrowed {
    ($([$($generics:tt)*] $value:ty;)*) => {$(
        through_box! {
            [$($generics)*] &$value => $value;
            [$($generics)*] &mut $value => $value;
        }

        impl<$($generics)*> CloneToArc for $value {
            fn clone_to_arc(&self) -> Arc<Self> {
                Arc::from(self)
            }
        }
    )*};
}

macro_rules! empty_by_default {
    ($([$($generics:tt)*] $value:ty;)*) => {$(
        impl<$($generics)*> Default for Arc<$value> {
            #[track_caller]
            fn default() -> Self {
                Self::from(Box::<$value>::default())
            }
        }
    )*};
}

through_box! {
    [T] Vec<T> => [T];
    [T, const N: usize] [T; N] => [T];
    [] String => str;
    [] CString => CStr;
    [] OsString => OsStr;
    [] PathBuf => Path;
}

borrowed! {
    [T: Clone] [T];
    [] str;
    [] CStr;
    [] OsStr;
    [] Path;
}

empty_by_default! {
    [T] [T];
    [] str;
    [] CStr;
}

impl<'a, B: ToOwned + ?Sized> From<Cow<'a, B>> for Arc<B>
where
    Self: From<&'a B> + From<B::Owned>,
{
    #[track_caller]
    fn from(value: Cow<'a, B>) -> Self {
        match value {
            Cow::Borrowed(value) => Self::from(value),
            Cow::Owned(value) => Self::from(value),
        }
    }
}

impl<T> FromIterator<T> for Arc<[T]> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::from(Box::<[T]>::from_iter(items))
    }
}
