//! Readable names for a run's objects and their values.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use bagcheck_sync::engine::{Format, Kind, Value};

use super::binding::{bound_name, receiver};
use super::narrator::Narrator;
use super::objects::{Object, ObjectNo, Objects};
use super::sources::Sources;
use crate::schedule::Record;

struct Label {
    kind: Kind,
    /// What the source calls it, such as `word`.
    field: String,
    /// That, told apart from others of its name, such as `word[1]`.
    name: String,
}

pub(super) struct Names<'a, N> {
    narrator: &'a N,
    labels: HashMap<ObjectNo, Label>,
    /// Pointers are numbered as they first appear. Null is 0.
    pointers: HashMap<Value, usize>,
}

impl<'a, N: Narrator> Names<'a, N> {
    /// Names the `wanted` objects, and numbers namesakes among those alone.
    pub(super) fn new(
        narrator: &'a N,
        records: &[Record<N::Event>],
        objects: &Objects,
        wanted: impl Fn(ObjectNo) -> bool,
        sources: &mut Sources,
    ) -> Self {
        let wanted = objects.all.iter().enumerate().filter(|&(number, _)| wanted(number));
        let fields: Vec<(ObjectNo, &Object, String)> = wanted
            .map(|(number, object)| (number, object, field_of::<N>(object, records, sources)))
            .collect();
        // `let flag = Arc::new(AtomicBool::new(false))` makes two objects.
        let contents = fields.iter().filter(|(_, object, _)| !object.is_arc_count());
        let contents: HashSet<String> = contents.map(|(.., field)| field.clone()).collect();
        let mut namesakes: HashMap<String, Vec<(ObjectNo, Kind)>> = HashMap::new();
        for (number, object, field) in fields {
            let is_wrapper = object.is_arc_count() && contents.contains(&field);
            let field = if is_wrapper { format!("Arc({field})") } else { field };
            namesakes.entry(field).or_default().push((number, object.kind));
        }
        let mut labels = HashMap::new();
        for (field, all) in namesakes {
            for (nth, &(number, kind)) in all.iter().enumerate() {
                let name = if all.len() == 1 { field.clone() } else { format!("{field}[{nth}]") };
                labels.insert(number, Label { kind, field: field.clone(), name });
            }
        }

        let mut pointers = HashMap::from([(Value::default(), 0)]);
        for (record, object) in records.iter().zip(&objects.touched) {
            let kind = object.and_then(|object| labels.get(&object)).map(|label| label.kind);
            if let (Some(Kind::Word(Format::Pointer)), Some(pointer)) = (kind, record.latest) {
                let next = pointers.len();
                pointers.entry(pointer).or_insert(next);
            }
        }
        Self { narrator, labels, pointers }
    }

    fn label(&self, object: Option<ObjectNo>) -> Option<&Label> {
        self.labels.get(&object?)
    }

    pub(super) fn name(&self, object: Option<ObjectNo>) -> &str {
        self.label(object).map_or("an object", |label| &label.name)
    }

    pub(super) fn value(&self, object: Option<ObjectNo>, value: Value) -> String {
        let Some(Label { kind: Kind::Word(format), field, .. }) = self.label(object) else {
            return "?".into();
        };
        match *format {
            Format::Bool => (value.bits != 0).to_string(),
            Format::Unsigned(bits) => {
                let number = value.bits >> (64 - bits);
                self.narrator.describe(field, number).unwrap_or_else(|| number.to_string())
            }
            Format::Signed(bits) => (value.bits.cast_signed() >> (64 - bits)).to_string(),
            Format::Count | Format::Holders => value.bits.to_string(),
            Format::Once => ["unset", "being set", "set"][value.bits.min(2) as usize].into(),
            Format::Pointer => match self.pointers.get(&value) {
                Some(0) => "null".into(),
                Some(nth) => format!("pointer{nth}"),
                None => "a pointer".into(),
            },
        }
    }
}

/// What the source calls an object where it makes it, or else where it uses it.
fn field_of<N: Narrator>(
    object: &Object,
    records: &[Record<N::Event>],
    sources: &mut Sources,
) -> String {
    let making = &records[object.made];
    if object.kind == Kind::Payload
        && let Some(name) = N::name_payload(making.thread, &records[..object.made])
    {
        return name;
    }
    let sort = match object.kind {
        Kind::Word(Format::Count) | Kind::Owners => "Arc",
        Kind::Word(Format::Holders) => "lock",
        Kind::Word(_) => "atomic",
        Kind::Mutex | Kind::Latch => "lock",
        Kind::Cell | Kind::Payload => "cell",
    };
    let Some(place) = sources.place(making.step.site) else {
        let used_as = object.uses.iter().find_map(|&at| {
            let place = sources.place(records[at].step.site)?;
            receiver(sources.lines_to(&place)?, place.column)
        });
        return used_as.unwrap_or_else(|| sort.into());
    };
    let Some(lines) = sources.lines_to(&place) else { return format!("{sort}@{place}") };
    receiver(lines, place.column).or_else(|| bound_name(lines, place.column)).unwrap_or_else(|| {
        Path::new(&place.file).file_stem().unwrap_or_default().display().to_string()
    })
}
