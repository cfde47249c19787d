//! The two sides of a duel.

use std::fmt;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::crown::Pair;

/// One of the two entries in a duel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The entry that holds the crown.
    King,
    /// The entry that tries to take the crown.
    Challenger,
}

/// One value for each side.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sides<T> {
    /// The King's value.
    pub king: T,
    /// The challenger's value.
    pub challenger: T,
}

impl Side {
    /// Both sides, the King first.
    pub const BOTH: [Self; 2] = [Self::King, Self::Challenger];

    /// This side's opponent.
    pub fn other(self) -> Self {
        match self {
            Self::King => Self::Challenger,
            Self::Challenger => Self::King,
        }
    }

    /// The side's name in lower case, as records spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::King => "king",
            Self::Challenger => "challenger",
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl<T> Sides<T> {
    /// Calls `each` for the King and then for the challenger, and keeps both results.
    pub fn from_fn(mut each: impl FnMut(Side) -> T) -> Self {
        Self { king: each(Side::King), challenger: each(Side::Challenger) }
    }

    /// Converts both values, the King's first.
    pub fn map<U>(self, mut each: impl FnMut(T) -> U) -> Sides<U> {
        Sides { king: each(self.king), challenger: each(self.challenger) }
    }

    /// Pairs each side's value with the same side's value in `other`.
    pub fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides { king: (self.king, other.king), challenger: (self.challenger, other.challenger) }
    }

    /// Borrows both values.
    pub fn as_ref(&self) -> Sides<&T> {
        Sides { king: &self.king, challenger: &self.challenger }
    }
}

impl From<Pair> for Sides<f64> {
    fn from(Pair { king, challenger }: Pair) -> Self {
        Self { king, challenger }
    }
}

impl<T, E> Sides<Result<T, E>> {
    /// Both values, or the first error.
    pub fn transpose(self) -> Result<Sides<T>, E> {
        Ok(Sides { king: self.king?, challenger: self.challenger? })
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::King => &self.king,
            Side::Challenger => &self.challenger,
        }
    }
}

impl<T> IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::King => &mut self.king,
            Side::Challenger => &mut self.challenger,
        }
    }
}
