//! All waits for mutexes in a window together.
//!
//! Follow the holders from the task's request: the last is ready on its core. So that core runs its
//! section, or something that outranks it, and each instance of those counts once.

use std::collections::BTreeMap;

use crate::analysis::delays::{Cause, Delays};
use crate::analysis::demand::Window;
use crate::analysis::sum;
use crate::analysis::system::Section;
use crate::deployment::Urgency;
use crate::model::{CoreId, ResourceId, TaskId};
use crate::time::Ns;

/// The mutexes that the task can wait for, directly or through their holders. Each has the lowest level
/// of such a waiter.
fn awaited(window: &Window<'_>) -> BTreeMap<ResourceId, Urgency> {
    let system = window.system;
    let mut levels: BTreeMap<_, _> = window.requests().map(|own| (own.resource, own.priority)).collect();
    for &resource in system.workload.nesting.order.iter().rev() {
        let Some(&level) = levels.get(&resource) else { continue };
        for holder in holders(window, resource) {
            let level = system.holding_level(holder, level);
            for inner in
                system.within(holder).iter().flatten().filter(|inner| system.is_mutex(inner.resource))
            {
                levels.entry(inner.resource).and_modify(|known| *known = level.min(*known)).or_insert(level);
            }
        }
    }
    levels
}

fn holders<'a>(window: &'a Window<'_>, resource: ResourceId) -> impl Iterator<Item = &'a Section> {
    window.system.lock(resource).iter().filter(|section| section.task != window.task)
}

/// The sections on other cores that the task can wait for.
pub fn remote_sections(window: &Window<'_>) -> Ns {
    let core = window.system.tasks[window.task].core;
    let sections = awaited(window).into_keys().flat_map(|resource| holders(window, resource));
    sum(sections.filter(|one| one.core != core).map(|one| window.instances(one).saturating_mul(one.length)))
}

pub fn charge(window: &Window<'_>, delays: &mut Delays) {
    let (system, task) = (window.system, &window.system.tasks[window.task]);
    let awaited = awaited(window);
    let mut ready: BTreeMap<CoreId, Vec<(Urgency, TaskId, ResourceId)>> = BTreeMap::new();
    let mut handovers = task.mutex_waits.saturating_mul(window.jobs);
    for (&resource, &level) in &awaited {
        for holder in holders(window, resource) {
            ready.entry(holder.core).or_default().push((
                system.holding_level(holder, level),
                holder.task,
                resource,
            ));
            handovers = handovers.saturating_add(window.instances(holder));
        }
    }
    if ready.keys().any(|&core| core != task.core) {
        delays.add_each(Cause::Overheads, handovers, system.wake_latency);
    }
    for (core, mut ready) in ready {
        ready.sort_unstable();
        let is_remote = core != task.core;
        if is_remote {
            delays.add(Cause::Overheads, system.cores[core].handlers.during(window.length));
        }
        // The window already holds the more urgent jobs of its own core.
        for &other in if is_remote { &system.cores[core].tasks } else { system.lower(window.task) } {
            let lowest = ready.iter().find(|holder| holder.1 != other);
            let (level, _, resource) = *lowest.unwrap_or(&ready[0]);
            let is_rival = lowest.is_some();
            if is_rival && (system.tasks[other].priority >= level || system.raised(other, level) > 0) {
                delays.add(Cause::Mutex(resource), window.preempting(other, window.length));
                continue;
            }
            let mut runs = false;
            for section in system.sections_of(other) {
                let is_awaited = awaited.contains_key(&section.resource);
                if is_awaited || (is_rival && system.outranks(section, level)) {
                    let cause = Cause::Mutex(if is_awaited { section.resource } else { resource });
                    delays.add_each(cause, window.instances(section), system.kept(section));
                    runs = true;
                }
            }
            if runs && is_rival && !system.workload.nesting.order.is_empty() {
                delays.add_each(Cause::Mutex(resource), window.pending(other), window.state.polls[other]);
            }
            delays.add(Cause::Overheads, if is_remote { window.wakes(other, window.length) } else { 0 });
        }
    }
}
