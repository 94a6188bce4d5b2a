//! The source files that a trace touches, each looked up and read once.

use std::collections::HashMap;

use bagcheck_sync::engine::Site;

use crate::place::{Place, in_subject};

#[derive(Default)]
pub(super) struct Sources {
    harness: Option<&'static str>,
    is_subject: HashMap<&'static str, bool>,
    lines: HashMap<String, Vec<String>>,
}

impl Sources {
    /// `harness` is a file of the client's own crate.
    pub(super) fn outside(harness: Option<&'static str>) -> Self {
        Self { harness, ..Self::default() }
    }

    /// The place, if it is in the code under test.
    pub(super) fn place(&mut self, site: Site) -> Option<Place> {
        let known = self.is_subject.entry(site.file());
        known.or_insert_with(|| in_subject(site.file(), self.harness)).then(|| site.into())
    }

    /// Every line of the file that `place` is in. One that is not at hand has none.
    pub(super) fn lines(&mut self, place: &Place) -> &[String] {
        self.lines.entry(place.file.clone()).or_insert_with(|| {
            let text = place.locate().and_then(|path| std::fs::read_to_string(path).ok());
            text.unwrap_or_default().lines().map(String::from).collect()
        })
    }

    /// The lines as far as that of `place`, which is the last.
    pub(super) fn lines_to(&mut self, place: &Place) -> Option<&[String]> {
        self.lines(place).get(..place.line as usize).filter(|lines| !lines.is_empty())
    }
}
