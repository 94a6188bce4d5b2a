//! The bag's adapter. The bag is compiled three times, and one adapter serves each build.

use bagcheck::Adapter;

/// The bag's source, compiled against the sync layer.
pub const BAG: Adapter = Adapter::of::<modelled::Bag>("bag");
/// The same with `asymmetric-fence`.
pub const ASYMMETRIC_BAG: Adapter = Adapter::of::<asymmetric::Bag>("bag-asymmetric");
/// The modelled bag, grown so that its scans go by the roster and are made outside the lock.
pub(crate) const LARGE_BAG: Adapter = Adapter::of::<large::Bag>("bag-large");
/// The crate that users depend on, for real threads.
pub const NATIVE_BAG: Adapter = Adapter::of::<native::Bag>("bag");

/// How many slots a small bag has at most under a model, and how many its next segment adds.
const BLOCK: usize = 4;

macro_rules! adapter {
    ($module:ident, $build:ident, front: $front:expr) => {
        mod $module {
            use std::hash::Hash;
            use std::time::Duration;

            use bagcheck::{
                Effect, Entry, Extra, Probe, Progress, Promises, Property, Refusal, Setup, Shape,
                Subject, Witness, Witnesses, Word,
            };
            use $build::{BorrowError, ConcurrentBag, EntryId, Lease, Reservation, Tier};

            /// Reserves the first entry by the id that it had at the start, however stale that is.
            const RESERVE_FIRST: Extra = Extra { name: "reserve_first", effect: Effect::Takes };

            /// How many of the first slots are blocked, so that entries have to go behind them.
            const FRONT: usize = $front;

            /// `None` only blocks a slot, and is never free during a race.
            type Value = Option<Entry>;

            pub struct Bag {
                bag: ConcurrentBag<Value>,
                /// The id of each entry that the bag started with.
                ids: Vec<EntryId>,
                probe: Probe,
            }

            pub enum Held<'a> {
                Leased(Lease<'a, Value>),
                Reserved(Reservation<'a, Value>),
            }

            impl Bag {
                fn lent<'a>(
                    &self,
                    result: Result<Lease<'a, Value>, BorrowError>,
                ) -> Result<Held<'a>, Refusal> {
                    let lease = result.map_err(|error| match error {
                        BorrowError::Empty => Refusal::Empty,
                        BorrowError::Timeout => Refusal::Timeout,
                        BorrowError::Closed => Refusal::Closed,
                    })?;
                    match Lease::tier(&lease) {
                        Tier::Recent => self.probe.witness(Witness::Hinted),
                        Tier::Handoff => self.probe.witness(Witness::Handoff),
                        Tier::Scan => {}
                    }
                    Ok(Held::Leased(lease))
                }

                fn reserve_by(&self, id: EntryId) -> Option<Held<'_>> {
                    let held = Held::Reserved(self.bag.reserve(id)?);
                    let number = Self::entry(&held).number();
                    let named = self.ids.iter().position(|&initial| initial == id);
                    if named.is_some_and(|named| named != number.0 as usize) {
                        let message = format!("the id of a removed entry reserves {number}");
                        self.probe.fail(Property::UseAfterRemove, message);
                    }
                    Some(held)
                }
            }

            impl Subject for Bag {
                const HINTED: bool = true;
                type Held<'a> = Held<'a>;

                const WORDS: &'static [Word] = &{
                    let [a, b, c, d, e, f, g, h, i, j, k] = Word::BAG;
                    [a, b, c, d, e, f, g, h, i, j, k, Word::Extra(&RESERVE_FIRST)]
                };
                const PROMISES: Promises = Promises {
                    lost_races: Some(1),
                    taking: Progress::LockFree,
                    giving: Progress::LockFreeUnlessAwaited,
                    ..Promises::BASIC
                };
                const WITNESSES: Witnesses = Witnesses::ALL;

                fn new(setup: Setup) -> Self {
                    let bag = ConcurrentBag::new();
                    let block = || bag.reserve(bag.add(None).ok()?);
                    (0..FRONT).for_each(|_| std::mem::forget(block()));
                    let ids: Vec<_> = setup
                        .entries()
                        .into_iter()
                        .flat_map(|entry| bag.add(Some(entry)))
                        .collect();
                    // Filling and emptying the rest of the segment leaves some of it retired.
                    let rest: Vec<_> = (ids.len()..FRONT).flat_map(|_| block()).collect();
                    rest.into_iter().for_each(|blocked| drop(Reservation::remove(blocked)));
                    Self { bag, ids, probe: setup.probe() }
                }

                fn entry<'h>(held: &'h Held<'_>) -> &'h Entry {
                    let value: &Value = match held {
                        Held::Leased(lease) => lease,
                        Held::Reserved(reservation) => reservation,
                    };
                    value.as_ref().expect("a blocked slot is never lent")
                }

                fn identify(held: &Held<'_>, shape: &mut Shape) -> bool {
                    let id = match held {
                        Held::Leased(lease) => Lease::id(lease),
                        Held::Reserved(reservation) => Reservation::id(reservation),
                    };
                    (matches!(held, Held::Leased(_)), id.slot(), id.generation()).hash(shape);
                    true
                }

                fn borrow(&self) -> Result<Held<'_>, Refusal> {
                    self.lent(self.bag.borrow())
                }

                fn try_borrow(&self) -> Result<Held<'_>, Refusal> {
                    self.lent(self.bag.try_borrow())
                }

                fn borrow_timeout(&self, timeout: Duration) -> Result<Held<'_>, Refusal> {
                    self.lent(self.bag.borrow_timeout(timeout))
                }

                async fn borrow_async(&self) -> Result<Held<'_>, Refusal> {
                    self.lent(self.bag.borrow_async().await)
                }

                fn reserve(&self) -> Option<Held<'_>> {
                    self.bag.entries().find_map(|(id, _)| self.reserve_by(id))
                }

                fn remove(&self, held: Held<'_>) {
                    drop(match held {
                        Held::Leased(lease) => Lease::remove(lease),
                        Held::Reserved(reservation) => Reservation::remove(reservation),
                    });
                }

                fn add(&self, entry: Entry) -> Result<(), Entry> {
                    self.bag
                        .add(Some(entry))
                        .err()
                        .and_then(|refused| refused.0)
                        .map_or(Ok(()), Err)
                }

                fn close(&self) {
                    self.bag.close();
                }

                fn extra<'a>(&'a self, _: &str, _: Option<Held<'a>>) -> Option<Held<'a>> {
                    let first = *self.ids.first()?;
                    if self.bag.entries().any(|(id, _)| id.slot() == first.slot() && id != first) {
                        self.probe.witness(Witness::StaleId);
                    }
                    self.reserve_by(first)
                }

                fn describe(object: &str, value: u64) -> Option<String> {
                    let states = ["vacant", "free", "in-use", "reserved", "retired"];
                    let state = *states.get(value as usize % 8)?;
                    match (object, value / 8) {
                        ("word", 0) => Some(state.into()),
                        ("word", generation) => Some(format!("{state}.{generation}")),
                        ("flag", _) => {
                            ["lowered", "raised", "light"].get(value as usize).map(|&s| s.into())
                        }
                        _ => None,
                    }
                }

                fn invariant(&self, held: usize) -> Result<(), String> {
                    let counts = self.bag.counts();
                    if counts.in_use + counts.reserved == held + FRONT {
                        return Ok(());
                    }
                    Err(format!("{held} entries are held, but the bag counts {counts:?}"))
                }
            }
        }
    };
}

adapter!(modelled, bagcheck_modelled, front: 0);
adapter!(large, bagcheck_modelled, front: super::BLOCK);
adapter!(asymmetric, bagcheck_modelled_asymmetric, front: 0);
adapter!(native, concurrent_bag, front: 0);
