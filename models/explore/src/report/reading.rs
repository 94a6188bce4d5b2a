//! What a trace says that a shared object holds.

use serde_core::{Serialize, Serializer};
use serde_json::json;

use crate::json::serialize;

/// What is known of an object. The checker sees the value of an atomic, and of nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// An atomic's newest value, in the words that the rows use.
    Value(String),
    /// A lock that nobody holds.
    Unlocked,
    /// A lock that this thread holds.
    LockedBy(u32),
    /// Plain memory that this thread was the last to write.
    WrittenBy(u32),
}

impl Serialize for Contents {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value) => json!({ "words": value }),
            Self::Unlocked => json!({ "words": "unlocked" }),
            Self::LockedBy(thread) => json!({ "words": "locked by", "thread": thread }),
            Self::WrittenBy(thread) => json!({ "words": "written by", "thread": thread }),
        }
        .serialize(out)
    }
}

/// One shared object, at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// What the rows call it.
    pub name: String,
    /// What it holds.
    pub contents: Contents,
}

serialize!(Reading { name, contents });
