//! A system on which there is never an image.

use bagcheck_sync::engine::{Reading, ThreadNo};

use super::{Mail, Obstacle, Reach};
use crate::digest::{Digest, Lens};
use crate::op::Seen;
use crate::request::{Body, Fibers, Request};

pub(crate) enum Image {}

#[derive(Clone)]
pub(crate) enum Snapshot {}

pub(crate) enum SharedWords {}

#[derive(Default)]
pub(crate) struct Helpers(());

pub(crate) enum Letterbox {}

impl SharedWords {
    pub(crate) fn new(copy: &Image, _: usize, _: bool) -> Option<Self> {
        match *copy {}
    }
}

impl std::ops::Deref for SharedWords {
    type Target = [std::sync::atomic::AtomicU64];

    fn deref(&self) -> &Self::Target {
        match *self {}
    }
}

impl Helpers {
    pub(crate) fn fork(&mut self, copy: &Image) -> Option<Letterbox> {
        match *copy {}
    }

    pub(crate) fn collect(self) -> Vec<Mail> {
        Vec::new()
    }
}

impl Letterbox {
    pub(crate) fn send(self, _: &Mail) -> ! {
        match self {}
    }
}

impl Snapshot {
    pub(crate) fn digest(&self) -> &Digest {
        match *self {}
    }

    pub(crate) fn hash(&self) -> u128 {
        match *self {}
    }

    pub(crate) fn changes_since(&self, _: &Self) -> std::collections::BTreeMap<u64, u64> {
        match *self {}
    }
}

impl Image {
    pub(crate) fn has_stalled(&self) -> bool {
        match *self {}
    }

    pub(crate) fn keep_tidy(&mut self) {}

    pub(crate) fn set_lens(&mut self, _: &Snapshot, _: Lens) {}

    pub(crate) fn has_lent_its_stack(&self, _: ThreadNo) -> bool {
        match *self {}
    }

    pub(crate) fn hand_out(&mut self, _: Reading) {}

    pub(crate) fn knows(&self, _: Reading) -> bool {
        match *self {}
    }

    pub(crate) fn reach_of(&self, _: ThreadNo) -> Reach {
        match *self {}
    }

    pub(crate) fn start_main(&mut self, _: impl FnOnce() -> Body) {}

    pub(crate) fn give_up(&self, _: Obstacle) {}

    pub(crate) fn publish(&mut self, _: u64) {}

    pub(crate) fn capture(&mut self) -> Snapshot {
        match *self {}
    }

    pub(crate) fn restore(&mut self, _: &Snapshot) {}
}

impl Fibers for Image {
    fn start(&mut self, _: ThreadNo, _: Body) {}

    fn resume(&mut self, _: ThreadNo, _: Seen) -> Option<Request> {
        match *self {}
    }
}

pub(crate) fn suspend(_: Request) -> Seen {
    unreachable!("there is no image to run in")
}

pub(crate) fn allocate_in(_: Option<crate::zone::Zone>) -> bool {
    false
}

pub(crate) fn count_lock(_: isize) {}

pub(crate) fn note_records(_: [std::ops::Range<usize>; 3]) {}

pub(crate) fn heap_in_use() -> Option<usize> {
    None
}

pub(crate) fn find_stall(
    _: &std::sync::atomic::AtomicU64,
    _: impl FnOnce(),
) -> Option<(u64, Vec<crate::call_stack::CallStack>)> {
    None
}

pub(crate) fn in_copy(
    _: impl FnMut(u64) -> bool,
    _: impl Fn() -> bool,
    _: impl FnOnce(Image, &(dyn Fn(u64) + Sync)) -> Mail,
) -> Result<Mail, Obstacle> {
    Err(Obstacle::Platform)
}
