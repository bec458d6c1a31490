//! Positions in a model's lists, each of its own type, and the lists that they index.

use std::fmt;

use serde::{Deserialize, Serialize};
use typed_index_collections::TiVec;

macro_rules! ids {
    ($($id:ident, $list:ident: $what:literal;)*) => {$(
        #[doc = concat!("The position of a ", $what, ", from 0.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $id(pub usize);

        #[doc = concat!("A value for each ", $what, ".")]
        pub type $list<T> = TiVec<$id, T>;

        impl From<usize> for $id {
            #[inline]
            fn from(position: usize) -> Self {
                Self(position)
            }
        }

        impl From<$id> for usize {
            #[inline]
            fn from(id: $id) -> Self {
                id.0
            }
        }

        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    TaskId, PerTask: "task";
    CoreId, PerCore: "core";
    ResourceId, PerResource: "resource";
    QueueId, PerQueue: "queue";
    ChainId, PerChain: "chain";
    StepId, PerStep: "start-up step";
}

impl CoreId {
    /// The first `count` cores.
    pub fn all(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        (0..count).map(Self)
    }
}
