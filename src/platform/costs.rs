//! The named costs of a platform.

use crate::model::{Mechanism, Resource};
use crate::time::Ns;

macro_rules! costs {
    ($($name:ident: $meaning:literal,)*) => {
        /// The time that each operation takes.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Costs {
            $(#[doc = $meaning] pub $name: Ns,)*
            /// What each preemption adds to the preempted job: fetching its working set again.
            /// This and the next take seconds to measure, so `run`'s own measurement leaves them at zero.
            pub cache_refill: Ns,
            /// By how much execution times grow while other cores load the shared cache and the memory.
            pub interference_percent: u64,
        }

        impl Costs {
            /// The keys of a platform file's `[costs]` that are the time of one operation.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];
            /// What each of [`Self::NAMES`] stands for.
            pub const MEANINGS: &[&str] = &[$($meaning),*];

            /// The costs, in the order of [`Self::NAMES`].
            pub fn values(&self) -> impl Iterator<Item = Ns> + use<> {
                [$(self.$name),*].into_iter()
            }

            pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Ns> {
                [$(&mut self.$name),*].into_iter()
            }
        }
    };
}

costs! {
    release_latency: "from an arrival until its job is ready",
    release: "what each arrival costs its core, whichever job is running",
    lend: "waking into a section, boosting its holder's priority, and undoing that",
    context_switch: "from one thread to another on the same core",
    job: "the executive's own work for each job",
    wake_latency: "from an unlock or a write until a job that waits on another core is ready",
    local_lock: "taking a lock whose users share a core, or turning preemption off",
    local_unlock: "the way back",
    msrp_lock: "taking a global MSRP lock, without spinning",
    msrp_unlock: "releasing it",
    mpcp_lock: "taking a global MPCP lock, without waiting",
    mpcp_unlock: "releasing it, and waking a waiter",
    dbp_read: "beginning and ending a DBP read",
    dbp_write: "beginning and ending a DBP write",
    tccp_read: "beginning and ending a TCCP read",
    tccp_write: "beginning and ending a TCCP write",
    hybrid_read: "beginning and ending a hybrid read",
    hybrid_write: "beginning and ending a hybrid write",
    per_reader: "what each reader adds to a DBP or hybrid write",
    flow_read: "what being a flow adds to a read",
    flow_wake: "what each reader adds to a flow's write: waking it",
    atomic: "an atomic load or store",
    queue_send: "reserving and committing a message, after finding the end of its queue",
    queue_receive: "taking and releasing one",
    queue_retry: "repeating a step that a rival has forestalled",
    pool_stage: "starting a pool's stage, and waiting for its end",
    pool_item: "taking one of its items",
    copy: "copying a resource: the fixed part",
    copy_per_kib: "and the part for each 1024 bytes",
}

impl Costs {
    /// How long copying `size` bytes takes.
    pub fn copying(&self, size: u64) -> Ns {
        let by_size = (u128::from(size) * u128::from(self.copy_per_kib)).div_ceil(1024);
        Ns::try_from(by_size).unwrap_or(Ns::MAX).saturating_add(self.copy)
    }

    /// What each arrival costs a core. `sections`: some job there takes a lock, or is
    /// cooperative or not preemptive.
    pub fn arrival(&self, sections: bool) -> Ns {
        if sections { self.release.max(self.lend) } else { self.release }
    }

    /// What being a flow adds to one access of `resource`.
    pub fn flow(&self, resource: &Resource, write: bool) -> Ns {
        match (resource.flow, write) {
            (false, _) => 0,
            (true, false) => self.flow_read,
            (true, true) => self.flow_wake.saturating_mul(resource.readers.len() as u64),
        }
    }

    /// What a queue adds to one send or receive, without retries.
    pub fn transfer(&self, send: bool) -> Ns {
        if send { self.queue_send } else { self.queue_receive }
    }

    /// What `mechanism` adds to one access of a resource that has this many `readers`.
    pub fn access(&self, mechanism: Mechanism, global: bool, write: bool, readers: usize) -> Ns {
        let scan = self.per_reader.saturating_mul(readers as u64);
        match (mechanism, write) {
            (Mechanism::Msrp | Mechanism::Mpcp, _) if !global => self.local_lock + self.local_unlock,
            (Mechanism::Msrp, _) => self.msrp_lock + self.msrp_unlock,
            (Mechanism::Mpcp | Mechanism::Inherit | Mechanism::Plain, _) => self.mpcp_lock + self.mpcp_unlock,
            (Mechanism::Dbp, false) => self.dbp_read,
            (Mechanism::Dbp, true) => self.dbp_write.saturating_add(scan),
            (Mechanism::Tccp, false) => self.tccp_read,
            (Mechanism::Tccp, true) => self.tccp_write,
            (Mechanism::Hybrid, false) => self.hybrid_read,
            (Mechanism::Hybrid, true) => self.hybrid_write.saturating_add(scan),
            (Mechanism::Atomic, _) => self.atomic,
        }
    }
}
