//! Explains a stale read: the write that it missed, and the pair that should have passed that on.

use std::collections::{BTreeMap, HashMap};

use bagcheck_sync::engine::Action;

use super::detail::may_write;
use super::objects::Objects;
use super::race::Link;
use super::trace::Missed;
use crate::op::Op;
use crate::schedule::Record;

/// Each write that a read misses, with the last read that does. `rows` maps operations to rows.
pub(super) fn find<E: Copy>(
    records: &[Record<E>],
    objects: &Objects,
    rows: &HashMap<u32, usize>,
) -> Vec<Missed> {
    let (mut newest, mut last_to_miss) = (HashMap::new(), BTreeMap::new());
    for (at, (record, &object)) in records.iter().zip(&objects.touched).enumerate() {
        let (Some(object), Some(seen)) = (object, record.seen) else { continue };
        let is_store = matches!(record.step.op, Op::Atomic { op, .. } if matches!(op.action, Action::Store(_)));
        if record.is_stale && !is_store {
            last_to_miss.extend(newest.get(&object).map(|&write| (write, at)));
        } else if !record.is_stale && !seen.failed && may_write(record.step.op) {
            newest.insert(object, at);
        }
    }

    let row = |record: &Record<E>| rows.get(&record.operation).copied();
    let explain = |(write, read): (usize, usize)| {
        let (between, write, read) = (&records[write + 1..read], &records[write], &records[read]);
        let link = Link::last(between, write.thread, read.thread)
            .filter(|link| link.read.met == Some(link.write.operation));
        let pair = link.as_ref().and_then(|link| row(link.write).zip(row(link.read)));
        let reason = match link.filter(|_| pair.is_some()) {
            Some(link) => link.flaw(),
            None => "Nothing orders the write before the read, so it may see an older value.",
        };
        Some(Missed { write: row(write)?, read: row(read)?, pair, reason: reason.into() })
    };
    last_to_miss.into_iter().filter_map(explain).collect()
}
