//! The ways to protect a resource.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "mechanism", rename_all = "snake_case")]
pub enum Mechanism {
    /// A lock whose waiters spin, first come first served.
    Msrp,
    /// A lock whose waiters suspend, the most urgent served first.
    Mpcp,
    /// Wait-free, with a buffer for each reader.
    Dbp,
    /// Wait-free, with a ring of buffers that outlasts every read.
    Tccp,
    /// Wait-free: a ring for the fast readers, and a buffer for each slow one.
    Hybrid,
    /// A plain load or store.
    Atomic,
    /// A mutex with priority inheritance. A plan picks it only if it is listed.
    Inherit,
    /// A mutex with no protocol. A plan picks it only if it is listed.
    Plain,
}

impl Mechanism {
    pub const ALL: [Self; 8] = [
        Self::Msrp,
        Self::Mpcp,
        Self::Dbp,
        Self::Tccp,
        Self::Hybrid,
        Self::Atomic,
        Self::Inherit,
        Self::Plain,
    ];
    /// Those that a resource allows if it names none.
    pub const USUAL: [Self; 6] = [Self::Msrp, Self::Mpcp, Self::Dbp, Self::Tccp, Self::Hybrid, Self::Atomic];

    pub fn name(self) -> &'static str {
        match self {
            Self::Msrp => "msrp",
            Self::Mpcp => "mpcp",
            Self::Dbp => "dbp",
            Self::Tccp => "tccp",
            Self::Hybrid => "hybrid",
            Self::Atomic => "atomic",
            Self::Inherit => "inherit",
            Self::Plain => "plain",
        }
    }

    pub fn is_lock(self) -> bool {
        self == Self::Msrp || self.suspends()
    }

    /// Whether it is a lock whose waiters can leave their cores.
    pub fn suspends(self) -> bool {
        match self {
            Self::Mpcp | Self::Inherit | Self::Plain => true,
            Self::Msrp | Self::Dbp | Self::Tccp | Self::Hybrid | Self::Atomic => false,
        }
    }

    /// Whether it keeps several copies of the data.
    pub fn is_buffered(self) -> bool {
        match self {
            Self::Dbp | Self::Tccp | Self::Hybrid => true,
            Self::Msrp | Self::Mpcp | Self::Inherit | Self::Plain | Self::Atomic => false,
        }
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The mechanisms that are still possible for a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MechanismSet(u8);

impl MechanismSet {
    pub fn of(mechanism: Mechanism) -> Self {
        Self(1 << mechanism as u8)
    }

    pub fn iter(self) -> impl Iterator<Item = Mechanism> + Clone {
        Mechanism::ALL.into_iter().filter(move |&mechanism| self.contains(mechanism))
    }

    pub fn contains(self, mechanism: Mechanism) -> bool {
        self.0 & Self::of(mechanism).0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The one mechanism that is left, if the choice is made.
    pub fn only(self) -> Option<Mechanism> {
        self.0.is_power_of_two().then(|| Mechanism::ALL[self.0.trailing_zeros() as usize])
    }

    pub fn filter(self, mut keep: impl FnMut(Mechanism) -> bool) -> Self {
        self.iter().filter(|&mechanism| keep(mechanism)).collect()
    }

    pub fn locks(self) -> Self {
        self.filter(Mechanism::is_lock)
    }

    pub fn wait_free(self) -> Self {
        self.filter(|mechanism| !mechanism.is_lock())
    }
}

impl FromIterator<Mechanism> for MechanismSet {
    fn from_iter<I: IntoIterator<Item = Mechanism>>(mechanisms: I) -> Self {
        Self(mechanisms.into_iter().fold(0, |bits, mechanism| bits | Self::of(mechanism).0))
    }
}
