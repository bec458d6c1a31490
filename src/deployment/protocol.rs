//! What a resource's mechanism comes to, once its users have cores and priorities.

use super::Urgency;
use crate::model::{CoreId, Mechanism};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// A lock whose users share a core. Its holder runs at the highest urgency among them.
    Local { ceiling: Urgency },
    /// A lock across cores whose waiters spin. Nothing preempts them or its holder.
    Msrp,
    /// A lock across cores whose waiters suspend.
    Mpcp(RemoteCeilings),
    /// A mutex whose waiters suspend. If it `inherits`, its holder runs at their highest priority.
    Mutex { inherits: bool },
    /// Wait-free, with several buffers. The bounds say how many.
    Channel,
    /// A plain load or store.
    Atomic,
}

/// Where a resource's users are, whatever its mechanism, with the ceilings that a lock would have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Local { ceiling: Urgency },
    Global(RemoteCeilings),
}

/// Which readers of a channel pin the buffer that they read. Its ring must outlast the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pinning {
    All,
    Nobody,
    /// Those for whom it saves buffers.
    Slowest,
}

/// For each core, the highest priority of a lock's users on the other cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RemoteCeilings {
    top: Urgency,
    top_core: CoreId,
    /// The highest outside `top_core`.
    elsewhere: Urgency,
}

impl RemoteCeilings {
    #[inline]
    pub fn on(&self, core: CoreId) -> Urgency {
        if core == self.top_core { self.elsewhere } else { self.top }
    }
}

impl Scope {
    /// Stand-ins for a resource whose users have no cores yet.
    pub const LOCAL: Self = Self::Local { ceiling: 0 };
    pub const GLOBAL: Self = Self::Global(RemoteCeilings { top: 0, top_core: CoreId(0), elsewhere: 0 });

    pub fn of(mut users: impl Iterator<Item = (Urgency, CoreId)>) -> Self {
        let Some((mut top, mut top_core)) = users.next() else {
            return Self::Local { ceiling: Urgency::MIN };
        };
        let mut elsewhere = None;
        users.for_each(|(urgency, core)| {
            if core != top_core {
                elsewhere = elsewhere.max(Some(urgency.min(top)));
            }
            if urgency > top {
                (top, top_core) = (urgency, core);
            }
        });
        match elsewhere {
            Some(elsewhere) => Self::Global(RemoteCeilings { top, top_core, elsewhere }),
            None => Self::Local { ceiling: top },
        }
    }

    /// The highest urgency of any user.
    pub fn top(self) -> Urgency {
        match self {
            Self::Local { ceiling } => ceiling,
            Self::Global(ceilings) => ceilings.top,
        }
    }

    /// The same, if a user can have `inherited` this urgency.
    #[inline]
    pub fn raised(self, inherited: Option<&Urgency>) -> Self {
        match (self, inherited) {
            (Self::Local { ceiling }, Some(&inherited)) => Self::Local { ceiling: ceiling.max(inherited) },
            _ => self,
        }
    }

    pub fn is_global(self) -> bool {
        matches!(self, Self::Global(_))
    }
}

impl Mechanism {
    #[inline]
    pub fn protocol(self, scope: Scope) -> Protocol {
        match (self, scope) {
            (Self::Msrp | Self::Mpcp, Scope::Local { ceiling }) => Protocol::Local { ceiling },
            (Self::Msrp, Scope::Global(_)) => Protocol::Msrp,
            (Self::Mpcp, Scope::Global(ceilings)) => Protocol::Mpcp(ceilings),
            (Self::Dbp | Self::Tccp | Self::Hybrid, _) => Protocol::Channel,
            (Self::Atomic, _) => Protocol::Atomic,
            (Self::Inherit | Self::Plain, _) => Protocol::Mutex { inherits: self == Self::Inherit },
        }
    }

    /// `None` unless it is a channel.
    pub fn pinning(self) -> Option<Pinning> {
        match self {
            Self::Dbp => Some(Pinning::All),
            Self::Tccp => Some(Pinning::Nobody),
            Self::Hybrid => Some(Pinning::Slowest),
            Self::Msrp | Self::Mpcp | Self::Atomic | Self::Inherit | Self::Plain => None,
        }
    }
}

impl Protocol {
    pub fn is_local_lock(self) -> bool {
        matches!(self, Self::Local { .. })
    }

    /// Whether a job can leave its core while it waits for this.
    pub fn suspends(self) -> bool {
        match self {
            Self::Mpcp(_) | Self::Mutex { .. } => true,
            Self::Local { .. } | Self::Msrp | Self::Channel | Self::Atomic => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ceiling_is_the_highest_urgency_elsewhere_or_else_of_all() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let users: Vec<_> =
                (0..random.usize(1..6)).map(|_| (random.i64(-2..3), CoreId(random.usize(..3)))).collect();
            for &(_, core) in &users {
                let elsewhere = users.iter().filter(|user| user.1 != core).map(|user| user.0).max();
                match Scope::of(users.iter().copied()) {
                    Scope::Local { ceiling } => {
                        assert_eq!((elsewhere, ceiling), (None, users.iter().max().unwrap().0))
                    }
                    Scope::Global(ceilings) => assert_eq!(Some(ceilings.on(core)), elsewhere),
                }
            }
        }
    }
}
