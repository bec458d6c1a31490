//! Waiting for global MPCP locks.
//!
//! While the task is suspended, the lock's holder either runs its section, which delays the task
//! directly, or is held up by another section on its core, which delays it indirectly. Three bounds
//! on the total are computed, and the least is taken:
//!
//! - *by request*: each request waits as long as one can.
//! - *by hold*: Brandenburg's linear program (RTAS 2013) with tighter limits, solved by [`Packing`].
//! - *by sequence*: a hold sequence is a series of holds on one core within one wait. No job there
//!   can make a request during it, so each of its tasks delays the waiter at most once, in either way.

mod holds;
mod openings;
mod packing;
mod remote;
mod visits;

pub use holds::{request_wait, set_worst_holds};

use super::delays::{Cause, Delays};
use super::demand::Window;
use super::less;
use super::local::{Blockers, Opportunities};
use crate::model::{PerCore, PerTask, ResourceId};
use openings::Openings;
use packing::Packing;

/// How often a section is the holder that the task waits for. One of the two is zero.
#[derive(Clone, Copy, Default)]
struct Direct {
    /// If it is at least as urgent as the task.
    higher: u64,
    /// If it is less urgent. Each wait has room for one such holder, of whichever task.
    lower: u64,
}

impl Direct {
    fn and(self, other: Self) -> Self {
        Self {
            higher: self.higher.saturating_add(other.higher),
            lower: self.lower.saturating_add(other.lower),
        }
    }
}

/// What one lock does on one other core while the task waits for it.
#[derive(Clone, Copy)]
struct Visits {
    resource: ResourceId,
    ceiling: i64,
    /// The sum over the lock's sections on that core.
    direct: Direct,
    /// How often the task can wait for the lock.
    waits: u64,
    sequences: u64,
    /// The bin of the lock's less urgent holders.
    bin: usize,
}

impl Visits {
    /// The holds by all tasks but the one whose part is `own`.
    fn holds_without(&self, own: Direct) -> u64 {
        less(self.direct.higher, own.higher)
            .saturating_add(less(self.direct.lower, own.lower).min(self.waits))
    }
}

#[derive(Default)]
pub struct Scratch {
    visits: PerCore<Vec<Visits>>,
    /// For each task, its part in the `visits` of its core, by their place there.
    holders: PerTask<Vec<(usize, Direct)>>,
    /// For each section of one lock.
    direct: Vec<Direct>,
    /// The sequences in which one task can hold up a holder: their lock, its ceiling and their number.
    exposed: Vec<(ResourceId, i64, u64)>,
    /// For one core, by rising ceiling: how many sequences have at most that ceiling, and how many of
    /// those remain with no less urgent holder.
    ladder: Vec<(i64, u64, u64)>,
    /// How many hold sequences each core has.
    pub sequences: PerCore<u64>,
    packing: Packing,
    openings: Openings,
}

/// The three bounds, as they are added up.
struct Totals {
    by_request: Delays,
    by_hold: Delays,
    by_sequence: Delays,
    /// What both `by_hold` and `by_sequence` leave out.
    common: Delays,
    /// They also leave out the sections that outrank MPCP.
    outranking: Delays,
}

/// The waiting without the sections that outrank MPCP.
pub struct Waiting {
    pub delays: Delays,
    pub opportunities: Opportunities,
    /// Whether such sections can add to it.
    pub is_outranked: bool,
}

/// Charges the task's suspensions, and the local blocking that they give the opportunity for.
pub fn waiting_and_blocking(
    window: &Window<'_>,
    scratch: &mut Scratch,
    blockers: &mut Blockers,
    delays: &mut Delays,
) -> Waiting {
    let system = window.system;
    let empty = || delays.alternative();
    let mut bounds = Totals {
        by_request: empty(),
        by_hold: empty(),
        by_sequence: empty(),
        common: empty(),
        outranking: empty(),
    };
    let mut opportunities = Opportunities::without_mpcp(window);
    scratch.visits.resize_with(system.cores.len(), Vec::new);
    scratch.holders.resize_with(system.tasks.len(), Vec::new);
    scratch.sequences.resize(system.cores.len(), 0);
    scratch.packing.clear();
    scratch.openings.count = 0;
    for own in system.mpcp_of(window.task) {
        scratch.add_lock(window, &system.sections[own.section], &mut opportunities, &mut bounds);
    }
    for core in system.cores.keys() {
        if !scratch.visits[core].is_empty() {
            scratch.add_core(window, core, &mut bounds);
        }
    }
    let Totals { mut by_request, mut by_hold, mut by_sequence, common: mut by_section, outranking } = bounds;
    for (item, copies) in scratch.packing.solve() {
        by_hold.add_each(Cause::Waiting(item.label), copies, item.weight);
    }
    scratch.openings.charge(&mut by_sequence);
    by_section.add_lesser(by_hold, by_sequence);
    let waiting = Waiting { delays: by_section.clone(), opportunities, is_outranked: outranking.total > 0 };
    by_section.add_all(outranking);
    if opportunities.extra == 0 {
        blockers.charge(window, opportunities, delays);
    } else {
        // The wait of a request includes all that holds up a holder, on this core too.
        blockers.charge(window, Opportunities::only(opportunities.any), &mut by_request);
        blockers.charge(window, opportunities, &mut by_section);
    }
    delays.add_lesser(by_section, by_request);
    waiting
}
