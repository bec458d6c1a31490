//! The sequences that a less urgent holder opens.
//!
//! A wait has at most one such holder, on whichever core. So the cores compete for these sequences, and
//! each further one on a core brings the next longest section of each of its tasks.

use std::cmp::Reverse;

use crate::analysis::delays::{Cause, Delays};
use crate::analysis::system::Boosted;
use crate::model::{CoreId, ResourceId};
use crate::time::Ns;

/// With more openings than this, every core is charged as if it had them all.
const MOST_SHARED: u64 = 64;

/// A section that delays the task in the openings `first..first + count` of its core.
struct Entry {
    core: CoreId,
    first: u64,
    count: u64,
    length: Ns,
    resource: ResourceId,
}

#[derive(Default)]
pub struct Openings {
    /// How many there are on all cores together.
    pub count: u64,
    /// By core.
    entries: Vec<Entry>,
    /// What each opening of each core costs.
    costs: Vec<(Ns, CoreId)>,
}

impl Openings {
    #[inline]
    pub fn add(&mut self, core: CoreId, section: &Boosted, first: u64, count: u64) {
        if count > 0 {
            let Boosted { length, resource, .. } = *section;
            self.entries.push(Entry { core, first, count, length, resource });
        }
    }

    /// Charges the costliest openings, and forgets all.
    pub fn charge(&mut self, delays: &mut Delays) {
        let shared = self.count <= MOST_SHARED
            && self.entries.first().map(|one| one.core) != self.entries.last().map(|one| one.core);
        if shared {
            self.keep_costliest();
        }
        for entries in self.entries.chunk_by(|a, b| a.core == b.core) {
            let won = || self.costs.iter().filter(|&&(_, core)| core == entries[0].core).count() as u64;
            let won = if shared { won() } else { self.count };
            for entry in entries {
                let count = entry.count.min(won.saturating_sub(entry.first));
                delays.add_each(Cause::Waiting(entry.resource), count, entry.length);
            }
        }
        self.entries.clear();
    }

    fn keep_costliest(&mut self) {
        let count = self.count as usize;
        self.costs.clear();
        for entries in self.entries.chunk_by(|a, b| a.core == b.core) {
            let start = self.costs.len();
            self.costs.resize(start + count, (0, entries[0].core));
            for entry in entries {
                for (cost, _) in
                    self.costs[start..].iter_mut().skip(entry.first as usize).take(entry.count as usize)
                {
                    *cost = cost.saturating_add(entry.length);
                }
            }
        }
        self.costs.select_nth_unstable_by_key(count, |&(cost, _)| Reverse(cost));
        self.costs.truncate(count);
    }
}
