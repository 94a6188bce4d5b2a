//! The bag's adapter. The bag is compiled three times, and one adapter serves each build.

use bagcheck::Adapter;

/// The bag's source, compiled against the sync layer.
pub const BAG: Adapter = Adapter::of::<modelled::Bag>("bag");
/// The same with `asymmetric-fence`.
pub const ASYMMETRIC_BAG: Adapter = Adapter::of::<asymmetric::Bag>("bag-asymmetric");
/// The crate that users depend on, for real threads.
pub const NATIVE_BAG: Adapter = Adapter::of::<native::Bag>("bag");

macro_rules! adapter {
    ($module:ident, $build:ident) => {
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

            pub struct Bag {
                bag: ConcurrentBag<Entry>,
                /// The id of each entry that the bag started with.
                ids: Vec<EntryId>,
                probe: Probe,
            }

            pub enum Held<'a> {
                Leased(Lease<'a, Entry>),
                Reserved(Reservation<'a, Entry>),
            }

            impl Bag {
                fn lent<'a>(
                    &self,
                    result: Result<Lease<'a, Entry>, BorrowError>,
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
                    let reservation = self.bag.reserve(id)?;
                    let named = self.ids.iter().position(|&initial| initial == id);
                    if named.is_some_and(|named| named != reservation.number().0 as usize) {
                        let message =
                            format!("the id of a removed entry reserves {}", reservation.number());
                        self.probe.fail(Property::UseAfterRemove, message);
                    }
                    Some(Held::Reserved(reservation))
                }
            }

            impl Subject for Bag {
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
                    let ids =
                        setup.entries().into_iter().flat_map(|entry| bag.add(entry)).collect();
                    Self { bag, ids, probe: setup.probe() }
                }

                fn entry<'h>(held: &'h Held<'_>) -> &'h Entry {
                    match held {
                        Held::Leased(lease) => lease,
                        Held::Reserved(reservation) => reservation,
                    }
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
                    self.bag.add(entry).map(drop).map_err(|refused| refused.0)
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
                    let state = ["vacant", "free", "in-use", "reserved"][value as usize % 4];
                    match (object, value / 4) {
                        ("word", 0) => Some(state.into()),
                        ("word", generation) => Some(format!("{state}.{generation}")),
                        ("signal", _) => {
                            ["lowered", "raised", "calm"].get(value as usize).map(|&s| s.into())
                        }
                        _ => None,
                    }
                }

                fn invariant(&self, held: usize) -> Result<(), String> {
                    let counts = self.bag.counts();
                    if counts.in_use + counts.reserved == held {
                        return Ok(());
                    }
                    Err(format!("{held} entries are held, but the bag counts {counts:?}"))
                }
            }
        }
    };
}

adapter!(modelled, bagcheck_modelled);
adapter!(asymmetric, bagcheck_modelled_asymmetric);
adapter!(native, concurrent_bag);
