//! What a thread's time went to, in a form that is cheap to copy.

use std::collections::HashMap;

use super::record::Tid;
use crate::time::Ns;
use crate::trace::watched::Kind;

/// A machine may start programs with ever new names. Those beyond this many have none.
const MOST_NAMES: usize = 1 << 16;

/// 0 is no name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameId(u32);

#[derive(Default)]
pub struct Names {
    ids: HashMap<Box<[u8]>, NameId>,
    texts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct By {
    pub name: NameId,
    /// If it is a thread of the program. Otherwise 0.
    pub tid: Tid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    pub kind: Kind,
    pub by: By,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mutex {
    pub process: Tid,
    pub address: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason {
    pub cause: Cause,
    /// Of a lock: which, and what its holder was doing.
    pub mutex: Option<Mutex>,
    pub holder: Option<Cause>,
}

/// A stretch of one thread's time.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub from: Ns,
    pub until: Ns,
    pub reason: Reason,
    /// The CPU that the thread, or the holder of its lock, had or waited for.
    pub cpu: u16,
}

impl Names {
    pub fn id(&mut self, name: &[u8]) -> NameId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        } else if name.is_empty() || self.texts.len() == MOST_NAMES {
            return NameId::default();
        }
        self.texts.push(String::from_utf8_lossy(name).replace(char::is_control, " "));
        *self.ids.entry(name.into()).or_insert(NameId(self.texts.len() as u32))
    }

    pub fn text(&self, NameId(id): NameId) -> Option<&str> {
        Some(&self.texts[(id as usize).checked_sub(1)?])
    }
}

impl Cause {
    pub fn of(kind: Kind) -> Self {
        Self { kind, by: By::default() }
    }

    pub fn named(kind: Kind, name: NameId) -> Self {
        Self { kind, by: By { name, tid: 0 } }
    }

    /// Whether the time went to something other than the program.
    pub fn is_outside(self) -> bool {
        match self.kind {
            Kind::Preempted => self.by.tid == 0,
            Kind::Interrupt | Kind::Throttled | Kind::WakeUp | Kind::Host => true,
            Kind::OwnWork | Kind::Backlog | Kind::Lock | Kind::Sleep | Kind::PageFault | Kind::Unknown => {
                false
            }
        }
    }
}

impl Reason {
    pub fn is_outside(&self) -> bool {
        self.holder.unwrap_or(self.cause).is_outside()
    }
}

impl From<Cause> for Reason {
    fn from(cause: Cause) -> Self {
        Self { cause, mutex: None, holder: None }
    }
}

impl Piece {
    pub fn length(&self) -> Ns {
        self.until - self.from
    }

    pub fn kind(&self) -> Kind {
        self.reason.cause.kind
    }

    /// Whether the thread ran.
    pub fn is_execution(&self) -> bool {
        matches!(self.kind(), Kind::OwnWork | Kind::PageFault)
    }

    /// The part of it between two instants.
    pub fn within(self, from: Ns, until: Ns) -> Option<Self> {
        Some(Self { from: self.from.max(from), until: self.until.min(until), ..self })
            .filter(|part| part.from < part.until)
    }

    /// Takes in `next`, if that only continues it.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let continues = (self.until, self.cpu, self.reason) == (next.from, next.cpu, next.reason);
        if continues {
            self.until = next.until;
        }
        continues
    }
}
