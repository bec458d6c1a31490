//! The kinds of single value.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{FORMAT, Key, MOST_CORES};
use crate::input::{positive, within};
use crate::model::CoreId;
use crate::time::{self, Ns};

pub const LONGEST_NAME: usize = 255;

/// The version that is written. The reader has looked at the file's before it reads any other key.
#[derive(Deserialize, JsonSchema)]
#[schemars(inline, with = "i64", extend("const" = FORMAT))]
pub struct Format;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename = "name")]
pub struct Name(#[schemars(length(min = 1, max = LONGEST_NAME))] pub String);

/// A core's number, from 0.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename = "core")]
pub struct Core(#[schemars(range(min = 0, max = MOST_CORES - 1))] pub i64);

#[derive(Serialize, JsonSchema)]
#[schemars(inline, rename = "{LEAST} to {MOST}")]
pub struct Int<const LEAST: i64, const MOST: i64>(#[schemars(range(min = LEAST, max = MOST))] pub i64);

pub type Count<const MOST: i64> = Int<1, MOST>;

pub struct Time<const POSITIVE: bool = false>(pub Ns);

pub type Positive = Time<true>;

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FORMAT.serialize(serializer)
    }
}

impl<const POSITIVE: bool> Serialize for Time<POSITIVE> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        time::exact(self.0).serialize(serializer)
    }
}

impl<'de, const POSITIVE: bool> Deserialize<'de> for Time<POSITIVE> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = Ns::deserialize(deserializer)?;
        if POSITIVE { positive(time) } else { Ok(time) }.map(Self).map_err(Error::custom)
    }
}

impl<'de, const LEAST: i64, const MOST: i64> Deserialize<'de> for Int<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        within(i128::deserialize(deserializer)?, LEAST..=MOST).map(Self).map_err(Error::custom)
    }
}

impl<S: Into<String>> From<S> for Name {
    fn from(name: S) -> Self {
        Self(name.into())
    }
}

impl From<CoreId> for Core {
    fn from(core: CoreId) -> Self {
        Self(core.0 as i64)
    }
}

/// A number out of range is written all the same, so that reading the text reports it.
impl<N: TryInto<i64>, const LEAST: i64, const MOST: i64> From<N> for Int<LEAST, MOST> {
    fn from(number: N) -> Self {
        Self(number.try_into().unwrap_or(i64::MAX))
    }
}

impl<const POSITIVE: bool> From<Ns> for Time<POSITIVE> {
    fn from(time: Ns) -> Self {
        Self(time)
    }
}

impl<const LEAST: i64, const MOST: i64, const REQUIRED: bool> Key<Int<LEAST, MOST>, REQUIRED> {
    pub fn number(&self) -> Option<u64> {
        const { assert!(LEAST >= 0) };
        self.value.as_ref().map(|number| number.0.unsigned_abs())
    }
}

impl<const POSITIVE: bool, const REQUIRED: bool> Key<Time<POSITIVE>, REQUIRED> {
    pub fn time(&self) -> Option<Ns> {
        self.value.as_ref().map(|time| time.0)
    }
}

impl Key<Name, true> {
    /// Empty if it is faulty.
    pub fn text(&self) -> String {
        self.value.as_ref().map_or_else(String::new, |name| name.0.clone())
    }
}

impl Key<bool> {
    /// No key for `false`.
    pub fn flag(is_set: bool) -> Self {
        Self::maybe(is_set.then_some(true))
    }

    pub fn is_set(&self) -> bool {
        self.value == Some(true)
    }
}
