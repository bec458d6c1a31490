//! What each core lost, and how much of that went to something outside the program.

use std::collections::VecDeque;

use super::history::Stretches;
use super::{Gap, Header, Own};
use crate::model::{CoreId, PerCore};
use crate::time::Ns;

#[derive(Clone, Default)]
pub(super) struct Lost {
    pub stolen: Stretches,
    /// Those of them that were more than the sampling thread's own waking.
    pub stalls: Stretches,
    /// Those that were throttling.
    pub throttled: Stretches,
    /// Apart from those: what looked stolen, and was measured to be the program's.
    pub own: Stretches,
}

/// The program's own time that looks like stalls, and has not yet been taken off any.
#[derive(Default)]
pub(super) struct Claims(VecDeque<Own>);

impl Claims {
    /// `claims` are of one core, and ordered by their starts.
    pub fn extend(&mut self, claims: impl IntoIterator<Item = Own>) {
        self.0.extend(claims);
    }

    /// How much of `gap` is the program's own. Gaps must come in order.
    pub fn take(&mut self, gap: Gap) -> Ns {
        self.forget_before(gap.from);
        let mut taken: Ns = 0;
        for claim in self.0.iter_mut().take_while(|claim| claim.from < gap.until) {
            let overlap = claim.until.min(gap.until).saturating_sub(claim.from.max(gap.from));
            let part = overlap.min(claim.length).min(gap.length() - taken);
            (claim.length, taken) = (claim.length - part, taken + part);
        }
        taken
    }

    fn forget_before(&mut self, instant: Ns) {
        while self.0.front().is_some_and(|claim| claim.until <= instant) {
            self.0.pop_front();
        }
    }
}

pub(super) struct Losses {
    /// A longer gap is a stall.
    waking: Ns,
    cores: PerCore<Lost>,
    claims: PerCore<Claims>,
    /// Gaps that may still have earlier ones to come, and whether the idle thread ran in them.
    unsettled: Vec<(Gap, bool)>,
    unsettled_claims: Vec<Own>,
}

impl Losses {
    pub fn new(header: &Header, cores: usize) -> Self {
        Self {
            waking: header.sampling.unwrap_or(0) / 2,
            cores: vec![Lost::default(); cores].into(),
            claims: (0..cores).map(|_| Claims::default()).collect(),
            unsettled: Vec::new(),
            unsettled_claims: Vec::new(),
        }
    }

    pub fn on(&self, core: CoreId) -> &Lost {
        &self.cores[core]
    }

    pub fn add_gap(&mut self, gap: Gap, idle: bool) {
        self.unsettled.push((gap, idle));
    }

    pub fn add_own(&mut self, own: Own) {
        self.unsettled_claims.extend((own.length > 0).then_some(own));
    }

    /// Takes in the gaps that began before `known`. No more of those may come.
    pub fn settle(&mut self, known: Ns, mut is_throttling: impl FnMut(Gap, bool) -> bool) {
        let mut ripe: Vec<_> = self.unsettled.extract_if(.., |(gap, _)| gap.from < known).collect();
        ripe.sort_unstable();
        let reach = ripe.iter().map(|(gap, _)| gap.until).fold(known, Ns::max);
        let mut claims: Vec<_> = self.unsettled_claims.extract_if(.., |own| own.from < reach).collect();
        claims.sort_by_key(|own| own.from);
        claims.into_iter().for_each(|own| self.claims[own.core].extend([own]));
        for (mut gap, idle) in ripe {
            let (core, is_stall) = (&mut self.cores[gap.core], gap.length() > self.waking);
            if is_stall && !idle {
                let until = gap.from + self.claims[gap.core].take(gap);
                core.own.push(Gap { until, ..gap });
                gap.from = until;
            }
            let throttling = is_throttling(gap, idle);
            if throttling {
                core.throttled.push(gap);
            }
            // Otherwise the core was free, and it was our own job that did not run.
            if throttling || !idle {
                core.stolen.push(gap);
                if gap.length() > self.waking {
                    core.stalls.push(gap);
                }
            }
        }
    }

    pub fn forget_before(&mut self, instant: Ns) {
        self.claims.iter_mut().for_each(|claims| claims.forget_before(instant));
        for Lost { stolen, stalls, throttled, own } in &mut self.cores {
            [stolen, stalls, throttled, own].into_iter().for_each(|one| one.forget_before(instant));
        }
    }

    #[cfg(test)]
    pub fn remembered(&self) -> usize {
        self.unsettled.len()
    }
}
