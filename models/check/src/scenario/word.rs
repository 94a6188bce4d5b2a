//! The words of the notation, which are the API's own.

/// One call in a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Word {
    /// Borrows, and blocks until it can.
    Borrow,
    /// Borrows if an entry is free.
    TryBorrow,
    /// Borrows with a timeout, which may expire at any step or never.
    BorrowTimeout,
    /// Borrows through a future.
    BorrowAsync,
    /// Borrows through a future that may be dropped at any await.
    BorrowCancel,
    /// Gives a lease back.
    Requite,
    /// Lists the entries, and reserves the first that it can.
    Reserve,
    /// Gives a reservation back.
    Unreserve,
    /// Takes a leased or reserved entry out of the bag.
    Remove,
    /// Adds a new entry.
    Add,
    /// Closes the bag.
    Close,
    /// Asks that no entry that now exists be lent again.
    Evict,
    /// Borrows from a second bag of the same kind, and requites.
    Elsewhere,
    /// One of the subject's own words.
    #[strum(to_string = "{0}")]
    Extra(&'static Extra),
}

/// A word that one subject adds to the notation.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Extra {
    /// How it is written, in lower case with underscores.
    pub name: &'static str,
    /// What it does to the things that the thread holds.
    pub effect: Effect,
}

/// What a word does to the things that its thread holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Effect {
    /// Nothing.
    None,
    /// It may get an entry.
    Takes,
    /// It gives up the newest.
    GivesUp,
}

impl std::fmt::Display for Extra {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

impl Word {
    /// The words of the shipped bag.
    pub const BAG: [Self; 11] = [
        Self::Borrow,
        Self::TryBorrow,
        Self::BorrowTimeout,
        Self::BorrowAsync,
        Self::BorrowCancel,
        Self::Requite,
        Self::Reserve,
        Self::Unreserve,
        Self::Remove,
        Self::Add,
        Self::Close,
    ];

    /// Every word that is not a subject's own.
    pub fn stock() -> impl Iterator<Item = Self> {
        Self::BAG.into_iter().chain([Self::Evict, Self::Elsewhere])
    }

    /// What it does to the things that its thread holds.
    #[inline]
    pub fn effect(self) -> Effect {
        match self {
            Self::Requite | Self::Unreserve | Self::Remove => Effect::GivesUp,
            Self::Add | Self::Close | Self::Evict | Self::Elsewhere => Effect::None,
            Self::Extra(extra) => extra.effect,
            _ => Effect::Takes,
        }
    }

    /// Whether it may get an entry.
    #[inline]
    pub fn takes(self) -> bool {
        self.effect() == Effect::Takes
    }

    /// Whether it is one of the five borrows.
    #[inline]
    pub fn is_borrow(self) -> bool {
        self == Self::TryBorrow || self.waits()
    }

    /// Whether it is a borrow that may sleep.
    #[inline]
    pub fn waits(self) -> bool {
        matches!(self, Self::Borrow | Self::BorrowTimeout | Self::BorrowAsync | Self::BorrowCancel)
    }

    /// Whether it can end by saying that nothing was free.
    #[inline]
    pub(crate) fn may_find_nothing(self) -> bool {
        matches!(self, Self::TryBorrow | Self::BorrowTimeout | Self::Reserve)
    }

    /// Whether this word can give up what `taker` got.
    pub(crate) fn can_follow(self, taker: Self) -> bool {
        match self {
            Self::Requite => taker != Self::Reserve,
            Self::Unreserve => !taker.is_borrow(),
            _ => true,
        }
    }
}
