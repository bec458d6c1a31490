//! How long one request keeps, or waits for, a global MPCP lock.

use std::cmp::Reverse;

use crate::analysis::handlers::Source;
use crate::analysis::system::{Boosted, Section, System};
use crate::analysis::{Method, sum};
use crate::deployment::is_above_threads;
use crate::model::{ResourceId, TaskId};
use crate::time::{Ns, UNBOUNDED};

/// Beyond this many steps, one request's wait is taken to have no bound of its own.
const MOST_STEPS: usize = 1000;

/// Whether `other` can run on a core while a holder of `resource`, at `ceiling`, is ready there.
#[inline]
pub fn holds_up(system: &System<'_>, other: &Boosted, resource: ResourceId, ceiling: i64) -> bool {
    // The lock has one holder, so another section of it only counts for its lock and unlock calls.
    let exclusive = system.instant_handover && system.method == Method::Tight;
    other.ceiling >= ceiling && !(exclusive && other.resource == resource)
}

/// Sets the longest hold of each section. No job on the holder's core can make a new request before
/// the holder is done, so each other task holds it up at most once, and only one with a section
/// that outranks MPCP.
pub fn set_worst_holds(system: &mut System<'_>) {
    for core in system.cores.keys() {
        if !system.cores[core].has_mpcp {
            continue;
        }
        let with_spin = |at: usize| system.sections[at].with_spin();
        let about = &system.cores[core];
        let masking = about.local.iter().copied().filter(|&at| is_above_threads(system.sections[at].ceiling));
        let mut spinners: Vec<usize> = about.msrp.iter().cloned().flatten().chain(masking).collect();
        spinners.sort_unstable_by_key(|&at| (Reverse(with_spin(at)), at));
        if system.tasks[about.tasks[0]].is_handler {
            let handlers = about.tasks.iter().map(|&task| &system.tasks[task]).filter(|task| task.is_handler);
            let sources = handlers.map(|task| Source {
                cost: task.whole_job(),
                spacing: task.spacing,
                jitter: task.jitter,
            });
            let (sources, masked) = (sources.collect(), spinners.first().map_or(0, |&at| with_spin(at)));
            system.cores[core].handlers.add_interrupts(sources, masked);
        }
        let mut most_added = 0;
        for position in 0..system.cores[core].tasks.len() {
            let holder = system.cores[core].tasks[position];
            let spinner =
                spinners.iter().map(|&at| &system.sections[at]).find(|section| section.task != holder);
            let spinner = spinner.map_or(0, Section::with_spin);
            for slot in system.tasks[holder].mpcp.clone() {
                let Boosted { resource, ceiling, length, section: at, .. } = system.boosted[slot];
                let others = system.cores[core]
                    .tasks
                    .iter()
                    .filter(|&&task| task != holder && system.tasks[task].top_ceiling >= ceiling);
                let longest = |&task| {
                    system.mpcp_of(task).iter().find(|other| holds_up(system, other, resource, ceiling))
                };
                let hold = sum([length, spinner, sum(others.filter_map(longest).map(|other| other.length))]);
                let added =
                    if system.has_handlers { system.cores[core].handlers.added_to_hold(hold) } else { 0 };
                most_added = added.max(most_added);
                system.sections[at].worst = sum([hold, added, system.wake_latency]);
            }
        }
        system.cores[core].handlers.per_mpcp_hold = most_added;
        system.cores[core].spinners = spinners;
    }
}

/// The longest that one request of `own` waits: for one less urgent holder, and for every request
/// that is at least as urgent and comes in that time. `jobs` counts those of a task in an interval.
///
/// Gives up once the wait exceeds `limit`.
pub fn request_wait(system: &System<'_>, own: &Section, limit: Ns, jobs: impl Fn(Ns, TaskId) -> u64) -> Ns {
    let others = system.lock(own.resource).iter().filter(|other| other.task != own.task);
    // A less urgent holder on the same core would be running, unless it is still being woken.
    let may_hold = |other: &&Section| {
        other.core != own.core || !system.instant_handover || system.method == Method::Classic
    };
    let lower = others.clone().filter(|other| other.priority < own.priority).filter(may_hold);
    let first = lower.map(|other| other.worst).max().unwrap_or(0).saturating_add(system.wake_latency);
    let higher = others.filter(|other| other.priority >= own.priority);
    let mut wait = first;
    for _ in 0..MOST_STEPS {
        // A request at the very end of the wait still goes first.
        let interval = wait.saturating_add(1);
        let holds = higher
            .clone()
            .map(|other| jobs(interval, other.task).saturating_mul(other.count).saturating_mul(other.worst));
        let next = first.saturating_add(sum(holds));
        if next == wait {
            return wait;
        }
        if next > limit {
            break;
        }
        wait = next;
    }
    UNBOUNDED
}
