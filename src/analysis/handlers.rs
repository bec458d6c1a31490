//! Work that outranks the sections on a core: releases, foreign load, stolen time and interrupt handlers.

use super::{Spacing, less, sum};
use crate::time::{Ns, UNBOUNDED};

/// Beyond this many steps, the handlers are taken to fill their core.
const MOST_STEPS: usize = 10_000;

/// Work that recurs.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub cost: Ns,
    pub spacing: Spacing,
    pub jitter: Ns,
}

/// The cost of `sources` in a window that opens with none of them pending.
#[inline]
pub fn total<'a>(sources: impl IntoIterator<Item = &'a Source>, length: Ns) -> Ns {
    sum(sources.into_iter().map(|one| one.spacing.arrivals(length, one.jitter).saturating_mul(one.cost)))
}

#[derive(Clone, Debug, Default)]
pub struct Handlers {
    /// The arrivals of the core's tasks, if they cost anything.
    pub releases: Vec<Source>,
    pub foreign: Vec<Source>,
    pub stolen: Ns,
    /// What it costs to wake every task that can wait for a device. None wakes twice into one section.
    wakes: Ns,
    /// The longest that all those run without a break.
    burst: Ns,
    /// The model's handlers. MSRP sections mask them, but MPCP sections do not.
    interrupts: Vec<Source>,
    /// The longest from the release of one of those until it has ended.
    interrupt_burst: Ns,
    /// The most that they add to one MSRP section on this core.
    pub per_msrp_section: Ns,
    /// The most that they add to one hold of an MPCP lock on this core.
    pub per_mpcp_hold: Ns,
}

impl Handlers {
    pub fn new(releases: Vec<Source>, foreign: Vec<Source>, stolen: Ns, wakes: Ns) -> Self {
        let mut handlers = Self { releases, foreign, stolen, wakes, ..Self::default() };
        handlers.burst = handlers.added_to(1, |_| 0);
        handlers
    }

    /// Adds the model's handlers, with their spinning, which a section can mask for up to `masked`.
    pub fn add_interrupts(&mut self, interrupts: Vec<Source>, masked: Ns) {
        let added = self.added_to(masked, |end| total(&interrupts, end));
        (self.interrupt_burst, self.interrupts) = (added.saturating_add(masked), interrupts);
    }

    /// The releases and the foreign load.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.releases.iter().chain(&self.foreign)
    }

    /// The most that the releases, the foreign load and stolen time take in any interval of this length.
    pub fn during(&self, length: Ns) -> Ns {
        total(self.sources(), length.saturating_add(self.burst)).saturating_add(self.stolen)
    }

    /// The most that they take from MSRP sections in any window of this length.
    pub fn within(&self, length: Ns) -> Ns {
        if self.wakes > 0 { UNBOUNDED } else { self.during(length) }
    }

    /// The same for holds of MPCP locks.
    pub fn within_holds(&self, length: Ns) -> Ns {
        self.within(length).saturating_add(self.interrupts_within(length))
    }

    fn interrupts_within(&self, length: Ns) -> Ns {
        total(&self.interrupts, length.saturating_add(self.interrupt_burst))
    }

    /// The most that they delay an MSRP section of this `length`.
    pub fn added_to_spin(&self, length: Ns) -> Ns {
        self.added_to(length, |_| 0)
    }

    /// The most that they delay a hold of an MPCP lock.
    pub fn added_to_hold(&self, hold: Ns) -> Ns {
        self.added_to(hold, |end| self.interrupts_within(end))
    }

    /// The most that `work` is delayed by all that no lock masks, and by `more` for a window's length.
    fn added_to(&self, work: Ns, more: impl Fn(Ns) -> Ns) -> Ns {
        // Even a section of no length waits for the handlers that are running.
        let work = work.max(1);
        let mut end = work;
        for _ in 0..MOST_STEPS {
            let next = sum([work, total(self.sources(), end), self.stolen, self.wakes, more(end)]);
            if next == end {
                return less(end, work);
            }
            end = next;
        }
        UNBOUNDED
    }
}
