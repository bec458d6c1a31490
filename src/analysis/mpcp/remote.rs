//! The sections of one other core that delay the task, as holders or by holding one up.

use super::holds::holds_up;
use super::openings::Openings;
use super::packing::{Item, Slot};
use super::{Direct, Scratch, Totals, Visits};
use crate::analysis::delays::{Cause, Delays};
use crate::analysis::demand::Window;
use crate::analysis::system::Boosted;
use crate::analysis::{less, sum};
use crate::model::{CoreId, TaskId};

/// The sequences in which one task on another core can still delay the waiter.
#[derive(Default)]
struct Tally {
    sequences: u64,
    /// How many of them there are even with no less urgent holder.
    unopened: u64,
    /// How many of the others it has used.
    opened: u64,
}

impl Tally {
    /// Lets `section` delay the waiter in up to `most` of the sequences, and says in how many.
    #[inline]
    fn meet(
        &mut self,
        core: CoreId,
        section: &Boosted,
        most: u64,
        by_sequence: &mut Delays,
        openings: &mut Openings,
    ) -> u64 {
        let met = most.min(self.sequences);
        let free = met.min(self.unopened);
        by_sequence.add_each(Cause::Waiting(section.resource), free, section.length);
        openings.add(core, section, self.opened, met - free);
        self.sequences -= met;
        self.unopened -= free;
        self.opened = self.opened.saturating_add(met - free);
        met
    }
}

impl Scratch {
    /// Adds the holders on another core, and all that can hold them up.
    pub(super) fn add_core(&mut self, window: &Window<'_>, core: CoreId, bounds: &mut Totals) {
        let system = window.system;
        self.ladder.clear();
        let rung = |one: &Visits| (one.ceiling, one.sequences, one.direct.higher.min(one.sequences));
        self.ladder.extend(self.visits[core].iter().map(rung));
        self.ladder.sort_unstable();
        let (mut sequences, mut unopened) = (0u64, 0u64);
        for rung in &mut self.ladder {
            (sequences, unopened) = (sequences.saturating_add(rung.1), unopened.saturating_add(rung.2));
            (rung.1, rung.2) = (sequences, unopened);
        }
        for &task in &system.cores[core].tasks {
            if self.holders[task].is_empty() {
                self.add_bystander(window, task, bounds);
            } else {
                self.add_holder(window, task, bounds);
                self.holders[task].clear();
            }
        }
        self.sequences[core] = sequences;
        // Each sequence can find one section under way that outranks it.
        for section in system.cores[core].spinners.iter().map(|&at| &system.sections[at]) {
            if sequences == 0 {
                break;
            }
            let met = window.instances(section).min(sequences);
            bounds.outranking.add_each(Cause::Waiting(section.resource), met, section.with_spin());
            sequences -= met;
        }
        if system.has_handlers {
            let handlers = &system.cores[core].handlers;
            let holds = sum(self.visits[core].iter().map(|visits| visits.holds_without(Direct::default())));
            let each = holds.saturating_mul(handlers.per_mpcp_hold);
            bounds.common.add(Cause::Overheads, each.min(handlers.within_holds(window.length)));
        }
        self.visits[core].clear();
    }

    /// Adds the MPCP sections of a task on another core that uses none of the locks waited for.
    /// This is [`Self::add_holder`] for the common case.
    fn add_bystander(&mut self, window: &Window<'_>, task: TaskId, bounds: &mut Totals) {
        let info = &window.system.tasks[task];
        let up_to = |ceiling: i64| {
            self.ladder.iter().rfind(|rung| rung.0 <= ceiling).map_or((0, 0), |rung| (rung.1, rung.2))
        };
        let (sequences, unopened) = up_to(info.top_ceiling);
        if sequences == 0 {
            return;
        }
        let (jobs, mut tally) = (window.pending(task), Tally { sequences, unopened, opened: 0 });
        for section in window.system.mpcp_of(task) {
            let most = up_to(section.ceiling).0.min(jobs.saturating_mul(section.count));
            if most > 0 {
                let met = tally.meet(info.core, section, most, &mut bounds.by_sequence, &mut self.openings);
                bounds.by_hold.add_each(Cause::Waiting(section.resource), met, section.length);
                if tally.sequences == 0 {
                    break;
                }
            }
        }
    }

    /// Adds the MPCP sections of a task on another core that can hold a lock waited for.
    fn add_holder(&mut self, window: &Window<'_>, task: TaskId, bounds: &mut Totals) {
        let system = window.system;
        let core = system.tasks[task].core;
        let (holders, visits) = (&self.holders[task], &self.visits[core]);
        self.exposed.clear();
        let mut tally = Tally::default();
        for (at, visits) in visits.iter().enumerate() {
            let own =
                holders.iter().find(|holder| holder.0 == at).map_or(Direct::default(), |holder| holder.1);
            let mut exposed = visits.holds_without(own).min(visits.sequences);
            if exposed > 0
                && system.tasks[task].top_ceiling >= visits.ceiling
                && system
                    .mpcp_of(task)
                    .iter()
                    .any(|one| holds_up(system, one, visits.resource, visits.ceiling))
            {
                self.exposed.push((visits.resource, visits.ceiling, exposed));
            } else {
                exposed = 0;
            }
            tally.sequences =
                tally.sequences.saturating_add(sum([exposed, own.higher, own.lower]).min(visits.sequences));
            let by_higher = if exposed > 0 { visits.direct.higher } else { own.higher };
            tally.unopened = tally.unopened.saturating_add(by_higher.min(visits.sequences));
        }
        let mut room = sum(self.exposed.iter().map(|&(.., count)| count));
        // Only a task that can be the less urgent holder competes with other tasks for room.
        let bin = holders.iter().any(|holder| holder.1.lower > 0).then(|| self.packing.add_bin(room));
        let (jobs, mut holders_left) = (window.pending(task), holders.len());
        for section in system.mpcp_of(task) {
            let holder = holders.iter().find(|holder| visits[holder.0].resource == section.resource);
            if holder.is_none() && room == 0 && tally.sequences == 0 {
                if holders_left == 0 {
                    break;
                }
                continue;
            }
            holders_left -= usize::from(holder.is_some());
            let cause = Cause::Waiting(section.resource);
            let direct = holder.map_or(Direct::default(), |holder| holder.1);
            let instances = jobs.saturating_mul(section.count);
            let exposed = self
                .exposed
                .iter()
                .filter(|&&(resource, ceiling, _)| holds_up(system, section, resource, ceiling));
            let exposed = sum(exposed.map(|&(.., count)| count));

            let most = sum([exposed, direct.higher, direct.lower]).min(instances);
            tally.meet(core, section, most, &mut bounds.by_sequence, &mut self.openings);

            bounds.by_hold.add_each(cause, direct.higher, section.length);
            let copies = less(instances, direct.higher);
            // Once longer sections with no other place fill the task's room, a shorter one cannot use it.
            let indirect = if room == 0 { 0 } else { exposed.min(copies) };
            let sure = if direct.lower == 0 { indirect.min(room) } else { 0 };
            room -= sure;
            match bin {
                Some(bin) if indirect > 0 || direct.lower > 0 => {
                    let lower = Slot::new(holder.map_or(0, |holder| visits[holder.0].bin), direct.lower);
                    let slots = [lower, Slot::new(bin, indirect)];
                    let (weight, label) = (section.length, section.resource);
                    self.packing.add_item(Item { weight, copies, slots, label });
                }
                _ => bounds.by_hold.add_each(cause, sure, section.length),
            }
        }
    }
}
