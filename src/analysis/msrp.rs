//! Spinning on global MSRP locks.
//!
//! This is the optimum of Wieder and Brandenburg's linear program for non-preemptive FIFO spin
//! locks (RTSS 2013), with one more limit on each remote section. The program splits by lock and by
//! core, and each part takes the longest sections first.

use std::ops::Range;

use super::delays::{Cause, Delays};
use super::demand::Window;
use super::local::{Blocker, Blockers};
use super::system::{Section, System};
use super::{less, sum};
use crate::model::PerCore;
use crate::time::Ns;

#[derive(Default)]
pub struct Scratch {
    /// How many of each core's sections the window waits for.
    awaited: PerCore<u64>,
    /// For each more urgent task that takes the current lock more than once a job: its jobs in the
    /// window, its requests in each, and its response.
    requesters: Vec<(u64, u64, Ns)>,
}

impl Scratch {
    /// How many of the window's `requests` can meet the remote `section`. A more urgent job is over
    /// within its own response, so it meets only the instances of that short time.
    #[inline]
    fn reach(&self, window: &Window<'_>, section: &Section, requests: u64) -> u64 {
        let mut reach = requests;
        for &(jobs, count, response) in self.requesters.iter().filter(|&&(_, count, _)| count > section.count)
        {
            let each = window.pending_within(response, section.task).saturating_mul(section.count);
            reach = less(reach, jobs.saturating_mul(count.saturating_sub(each)));
        }
        reach
    }
}

/// The lock's sections on each other core than that of `own`, the longest first.
fn other_cores<'a>(system: &'a System<'_>, own: &Range<usize>) -> impl Iterator<Item = &'a [Section]> {
    let Range { mut start, end } = system.locks[system.sections[own.start].resource];
    let own = own.clone();
    std::iter::from_fn(move || {
        if start == own.start {
            start = own.end;
        }
        (start < end).then(|| {
            let group = &system.sections[start..system.sections[start].next_core];
            start += group.len();
            group
        })
    })
}

/// Sets the longest spin of each request: one section of every other core, by first-come order.
pub fn set_worst_spins(system: &mut System<'_>) {
    for core in system.cores.iter_mut().filter(|_| system.has_handlers) {
        let longest = core.msrp.iter().map(|own| system.sections[own.start].length).max();
        core.handlers.per_msrp_section = longest.map_or(0, |length| core.handlers.added_to_spin(length));
    }
    for core in system.cores.keys() {
        for at in 0..system.cores[core].msrp.len() {
            let own = system.cores[core].msrp[at].clone();
            let spin = sum(other_cores(system, &own).map(|group| {
                group[0].length.saturating_add(system.cores[group[0].core].handlers.per_msrp_section)
            }));
            for section in &mut system.sections[own] {
                section.worst = spin;
                let task = &mut system.tasks[section.task];
                task.spin = task.spin.saturating_add(spin.saturating_mul(section.count));
            }
        }
    }
}

/// Charges the spinning of the window's jobs, and offers less urgent jobs' sections to `blockers`.
pub fn spinning(window: &Window<'_>, scratch: &mut Scratch, blockers: &mut Blockers, delays: &mut Delays) {
    let system = window.system;
    let task = &system.tasks[window.task];
    if system.has_handlers {
        scratch.awaited.clear();
        scratch.awaited.resize(system.cores.len(), 0);
    }
    for own in &system.cores[task.core].msrp {
        let here = &system.sections[own.clone()];
        let (mut requests, mut longest_lower) = (0u64, None);
        scratch.requesters.clear();
        for section in here {
            if section.priority >= task.priority {
                let jobs = window.running(section.task);
                requests = requests.saturating_add(jobs.saturating_mul(section.count));
                if section.count > 1 && section.task != window.task {
                    scratch.requesters.push((jobs, section.count, window.state.responses[section.task]));
                }
            } else {
                longest_lower = longest_lower.max(Some(section.length.saturating_add(section.unawaited)));
            }
        }
        // What one more request would spin, after the window's own have met the longest sections.
        // Where there can be several blockers, a request that took one instance from
        // them all would lower the bound. They are charged the longest spin.
        let mut one_more = here[0].worst;
        if requests > 0 {
            let (mut spin, mut left_over): (Ns, Ns) = (0, 0);
            for group in other_cores(system, own) {
                let core = group[0].core;
                let (mut left, mut longest_spare) = (requests, None);
                for section in group {
                    let instances = window.instances(section);
                    let met = instances.min(left).min(scratch.reach(window, section, requests));
                    spin = spin.saturating_add(met.saturating_mul(section.length));
                    left -= met;
                    if met < instances && longest_spare.is_none() {
                        longest_spare = Some(section.length);
                    }
                    if left == 0 && longest_spare.is_some() {
                        break;
                    }
                }
                left_over = sum([
                    left_over,
                    longest_spare.unwrap_or(0),
                    system.cores[core].handlers.per_msrp_section,
                ]);
                if system.has_handlers {
                    scratch.awaited[core] = scratch.awaited[core].saturating_add(requests - left);
                }
            }
            delays.add(Cause::Spinning(here[0].resource), spin);
            if blockers.only_longest {
                one_more = left_over;
            }
        }
        if longest_lower.is_some_and(|length| blockers.wants(length.saturating_add(one_more))) {
            for section in here.iter().filter(|section| section.priority < task.priority) {
                blockers.offer(Blocker::spinning(section, one_more));
            }
        }
    }
    if system.has_handlers {
        // Handlers lengthen the sections waited for, but by no more than they run in the window.
        for (core, &awaited) in system.cores.iter().zip(&scratch.awaited).filter(|&(_, &awaited)| awaited > 0)
        {
            let each = awaited.saturating_mul(core.handlers.per_msrp_section);
            delays.add(Cause::Overheads, each.min(core.handlers.within(window.length)));
        }
    }
}
