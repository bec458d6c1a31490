//! Who holds a lock while the task waits for it, on which cores, and how often.

use super::{Direct, Scratch, Totals, Visits};
use crate::analysis::delays::Cause;
use crate::analysis::demand::Window;
use crate::analysis::local::Opportunities;
use crate::analysis::system::Section;
use crate::analysis::{less, sum};

impl Scratch {
    /// Finds who can hold the lock of `own` while the task waits for it, and how often.
    pub(super) fn add_lock(
        &mut self,
        window: &Window<'_>,
        own: &Section,
        opportunities: &mut Opportunities,
        bounds: &mut Totals,
    ) {
        let system = window.system;
        let lock = system.lock(own.resource);
        let requests = own.count.saturating_mul(window.jobs);
        let wait = window.request_wait(own);

        // Only a holder on another core makes the task suspend, unless one here is still being woken.
        let remote = lock.iter().filter(|other| other.core != own.core).map(|other| window.instances(other));
        let waits = if system.instant_handover { requests.min(sum(remote)) } else { requests };
        bounds.by_request.add_each(Cause::Waiting(own.resource), waits, wait);
        self.direct.clear();
        self.direct.extend(lock.iter().map(|other| {
            if other.task == own.task {
                Direct::default()
            } else if other.priority < own.priority {
                Direct { higher: 0, lower: window.instances(other).min(waits) }
            } else {
                let each =
                    window.pending_within(wait.saturating_add(1), other.task).saturating_mul(other.count);
                Direct { higher: window.instances(other).min(each.saturating_mul(waits)), lower: 0 }
            }
        }));

        let bin = self.packing.add_bin(waits);
        let all_higher = sum(self.direct.iter().map(|direct| direct.higher));
        let (mut here, mut elsewhere) = (Direct::default(), Direct::default());
        let mut start = 0;
        for group in lock.chunk_by(|a, b| a.core == b.core) {
            let direct = &mut self.direct[start..start + group.len()];
            // Between two sequences on a core in one wait lies a more urgent holder on another.
            let sequences = less(all_higher, sum(direct.iter().map(|one| one.higher))).saturating_add(waits);
            direct.iter_mut().for_each(|one| one.higher = one.higher.min(sequences));
            let total = direct.iter().fold(Direct::default(), |total, &one| total.and(one));
            let Section { core, resource, ceiling, .. } = group[0];
            if core == own.core {
                here = total;
            } else {
                elsewhere = elsewhere.and(total);
                for (section, &direct) in group.iter().zip(&*direct) {
                    self.holders[section.task].push((self.visits[core].len(), direct));
                }
                let sequences = sequences.min(total.higher.saturating_add(total.lower.min(waits)));
                self.visits[core].push(Visits { resource, ceiling, direct: total, waits, sequences, bin });
            }
            start += group.len();
        }

        // Less urgent jobs get a further opportunity whenever the lock comes to a more urgent job on this
        // core and leaves again, and while a holder on this core is being woken.
        let extra = if system.instant_handover {
            // Every opportunity but the first needs a hold on another core.
            let remote_holds = elsewhere.higher.saturating_add(elsewhere.lower.min(waits));
            here.higher.min(less(remote_holds, waits))
        } else {
            let handovers = sum([elsewhere.higher, here.higher, waits, waits]);
            bounds.common.add_each(Cause::Overheads, handovers, system.wake_latency);
            here.higher.saturating_add(here.lower.min(waits))
        };
        opportunities.any = opportunities.any.saturating_add(waits);
        self.openings.count = self.openings.count.saturating_add(elsewhere.lower.min(waits));
        // This does not ask for `extra`, which can fall to zero as the window grows.
        if extra > 0 || here.higher.min(elsewhere.higher) > 0 {
            let is_first = opportunities.least_ceiling == i64::MAX;
            opportunities.except = (is_first && system.instant_handover).then_some(own.resource);
            opportunities.extra = opportunities.extra.saturating_add(extra);
            opportunities.least_ceiling = opportunities.least_ceiling.min(own.ceiling);
        }
    }
}
