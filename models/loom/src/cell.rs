//! Plain memory that is checked for data races.

mod checked;
mod safe;

pub use checked::{ConstPtr, MutPtr, UnsafeCell};
pub use safe::Cell;
