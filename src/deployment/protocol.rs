//! What a resource's mechanism comes to, once its users have cores and priorities.

use super::{Deployment, Urgency};
use crate::model::{CoreId, Mechanism, ResourceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// A lock whose users share a core. Its holder runs at the highest urgency among them.
    Local { ceiling: Urgency },
    /// A lock across cores whose waiters spin. Nothing preempts them or its holder.
    Msrp,
    /// A lock across cores whose waiters suspend.
    Mpcp(RemoteCeilings),
    /// Wait-free, with several buffers. The bounds say how many.
    Channel,
    /// A plain load or store.
    Atomic,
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

impl Protocol {
    pub(super) fn of(deployment: &Deployment<'_>, resource: ResourceId) -> Self {
        let lock = |global: fn(RemoteCeilings) -> Self| {
            let users = deployment.model.resources[resource].users();
            let users = users.map(|task| (deployment.urgency(task), deployment.core(task)));
            let (top, top_core) = users.clone().max().unwrap_or((Urgency::MIN, CoreId(0)));
            match users.filter(|&(_, core)| core != top_core).max() {
                Some((elsewhere, _)) => global(RemoteCeilings { top, top_core, elsewhere }),
                None => Self::Local { ceiling: top },
            }
        };
        match deployment.mechanism(resource) {
            Mechanism::Msrp => lock(|_| Self::Msrp),
            Mechanism::Mpcp => lock(Self::Mpcp),
            Mechanism::Dbp | Mechanism::Tccp | Mechanism::Hybrid => Self::Channel,
            Mechanism::Atomic => Self::Atomic,
        }
    }

    pub fn is_local_lock(self) -> bool {
        matches!(self, Self::Local { .. })
    }

    /// Whether a job can leave its core while it waits for this.
    pub fn suspends(self) -> bool {
        match self {
            Self::Mpcp(_) => true,
            Self::Local { .. } | Self::Msrp | Self::Channel | Self::Atomic => false,
        }
    }
}
