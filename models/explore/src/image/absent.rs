//! A system on which there is never an image.

use bagcheck_sync::engine::ThreadNo;

use super::{Mail, Obstacle};
use crate::op::Seen;
use crate::request::{Body, Fibers, Request};

pub(crate) enum Image {}

#[derive(Clone)]
pub(crate) enum Snapshot {}

impl Snapshot {
    pub(crate) fn hash(&self) -> u128 {
        match *self {}
    }

    pub(crate) fn heap_changes_since(&self, _: &Self) -> std::collections::BTreeMap<usize, u64> {
        match *self {}
    }
}

impl Image {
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

pub(crate) fn in_copy(
    _: u64,
    _: impl FnMut(u64) -> bool,
    _: impl FnOnce(Image, &(dyn Fn(u64) + Sync)) -> Mail,
) -> Result<Mail, Obstacle> {
    Err(Obstacle::Platform)
}
