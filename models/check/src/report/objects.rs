//! Readable names for a run's objects and their values.

use std::collections::HashMap;
use std::path::Path;

use bagcheck_sync::engine::{Format, Kind, Site, Value};
use itertools::Itertools;

use super::Place;
use crate::contract::{EntryNo, Event};
use crate::explore::{Name, Op, Record};
use crate::subject::Adapter;

struct Object {
    kind: Kind,
    /// What the source calls it, such as `word`.
    field: String,
    /// That, told apart from others of its name, such as `word[1]`.
    name: String,
}

pub(super) struct Objects {
    objects: HashMap<Name, Object>,
    pointers: Vec<Value>,
    describe: fn(&str, u64) -> Option<String>,
}

impl Objects {
    pub(super) fn new(subject: &Adapter, records: &[Record]) -> Self {
        let (mut made, mut newest_entry) = (Vec::new(), HashMap::new());
        let mut fields: HashMap<Site, String> = HashMap::new();
        for record in records {
            match (record.step.op, record.seen) {
                (Op::Report(Event::Create(_)), Some(seen)) => {
                    newest_entry.insert(record.thread, EntryNo(seen.value.bits as u32));
                }
                (Op::Create { object, kind, .. }, _) => {
                    let site = record.step.site;
                    let field = match newest_entry.get(&record.thread) {
                        Some(entry) if kind == Kind::Payload => entry.to_string(),
                        _ => fields.entry(site).or_insert_with(|| field_at(site, kind)).clone(),
                    };
                    made.push((object, kind, field));
                }
                _ => {}
            }
        }
        let (counts, mut so_far) =
            (made.iter().map(|made| made.2.clone()).counts(), HashMap::new());
        let object = |(object, kind, field): (Name, Kind, String)| {
            let nth = so_far.entry(field.clone()).and_modify(|nth| *nth += 1).or_insert(0);
            let name = if counts[&field] == 1 { field.clone() } else { format!("{field}[{nth}]") };
            (object, Object { kind, field, name })
        };
        let objects: HashMap<_, _> = made.into_iter().map(object).collect();
        let is_pointer = |record: &&Record| {
            let object = record.step.op.object().and_then(|name| objects.get(&name));
            object.is_some_and(|object| object.kind == Kind::Word(Format::Pointer))
        };
        let pointers = records.iter().filter(is_pointer).filter_map(|record| record.latest);
        let pointers = [Value::default()].into_iter().chain(pointers).unique().collect();
        Self { objects, pointers, describe: subject.describe }
    }

    pub(super) fn kind(&self, name: Name) -> Option<Kind> {
        self.objects.get(&name).map(|object| object.kind)
    }

    pub(super) fn name(&self, name: Name) -> &str {
        self.objects.get(&name).map_or("an object", |object| &object.name)
    }

    pub(super) fn value(&self, name: Name, value: Value) -> String {
        let Some(Object { kind: Kind::Word(format), field, .. }) = self.objects.get(&name) else {
            return "?".into();
        };
        match *format {
            Format::Bool => (value.bits != 0).to_string(),
            Format::Unsigned(bits) => {
                let number = value.bits >> (64 - bits);
                (self.describe)(field, number).unwrap_or_else(|| number.to_string())
            }
            Format::Signed(bits) => (value.bits.cast_signed() >> (64 - bits)).to_string(),
            Format::Count => value.bits.to_string(),
            Format::Once => ["unset", "being set", "set"][value.bits.min(2) as usize].into(),
            Format::Pointer => match self.pointers.iter().position(|&pointer| pointer == value) {
                Some(0) => "null".into(),
                Some(nth) => format!("pointer{nth}"),
                None => "a pointer".into(),
            },
        }
    }
}

/// The variable or field that an object was made for: the last `name:` or `name =` before it.
fn field_at(site: Site, kind: Kind) -> String {
    let Some(place) = Place::in_subject(site) else { return "join".into() };
    let Some(line) = place.text() else {
        let what = match kind {
            Kind::Word(_) => "atomic",
            Kind::Mutex | Kind::Latch => "lock",
            Kind::Cell | Kind::Payload => "cell",
        };
        return format!("{what}@{place}");
    };
    let before: String = line.chars().take(place.column.saturating_sub(1) as usize).collect();
    let before = before.replace("::", " ").replace("=>", " ");
    let is_part_of_name = |c: char| c.is_alphanumeric() || c == '_';
    let named = match before.trim_start().strip_prefix("let ") {
        Some(binding) if !binding.contains('{') => {
            binding.trim_start_matches("mut ").split([':', '=']).next()
        }
        _ => {
            before.rsplit_once([':', '=']).and_then(|(name, _)| name.trim_end().rsplit(' ').next())
        }
    };
    match named.map(str::trim).filter(|name| !name.is_empty() && name.chars().all(is_part_of_name))
    {
        Some(name) => name.into(),
        None => Path::new(&place.file).file_stem().unwrap_or_default().display().to_string(),
    }
}
