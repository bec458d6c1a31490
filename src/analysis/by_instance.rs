//! All delay by MSRP sections together, for a task that they can delay in several ways.
//!
//! Such a section can block the task, hold up an MPCP holder that it waits for, or keep any of those
//! spinning. The other bounds charge each way apart. But an instance runs only once, so it delays the
//! task for its length at most, whichever way.

use super::delays::{Cause, Delays};
use super::demand::Window;
use super::sum;
use super::system::Section;
use crate::model::PerCore;
use crate::time::Ns;

/// `opportunities` are those for blocking, and `sequences` the hold sequences on each core, if any.
/// It stops once `delays` have reached `useless`.
pub fn charge(
    window: &Window<'_>,
    opportunities: u64,
    sequences: &PerCore<u64>,
    useless: Ns,
    delays: &mut Delays,
) {
    let (system, task) = (window.system, &window.system.tasks[window.task]);
    // The window's work holds the sections of its own jobs.
    let is_work = |section: &&Section| section.core == task.core && section.priority >= task.priority;
    // The requests on one core that can delay the task, but for those of the window's own jobs.
    let delaying = |group: &[Section]| {
        let core = group[0].core;
        let most = if core == task.core { opportunities } else { sequences.get(core).copied().unwrap_or(0) };
        let instances = group.iter().filter(|one| most > 0 && !is_work(one)).map(|one| window.instances(one));
        sum(instances).min(most)
    };
    let mut here = system.cores[task.core].msrp.iter().map(|own| system.sections[own.start].resource);
    let mut anywhere = system.spin_locks.iter().copied();
    let locks: &mut dyn Iterator<Item = _> = if sequences.is_empty() { &mut here } else { &mut anywhere };
    for resource in locks {
        if delays.total >= useless {
            return;
        }
        let lock = system.lock(resource);
        let groups = || lock.chunk_by(|a, b| a.core == b.core);
        let own =
            sum(lock.iter().filter(is_work).map(|one| window.running(one.task).saturating_mul(one.count)));
        let others = sum(groups().map(delaying));
        if own == 0 && others == 0 {
            continue;
        }
        // Each request brings at most one section of each core: its own, or one that it spins for.
        for group in groups() {
            let is_local = group[0].core == task.core;
            let mut left = if is_local { others } else { others.saturating_add(own) };
            if !is_local {
                delays.add_each(
                    Cause::Overheads,
                    left,
                    system.cores[group[0].core].handlers.per_msrp_section,
                );
            }
            let cause = match (is_local, own) {
                (true, _) => Cause::Blocking(resource),
                (false, 0) => Cause::Waiting(resource),
                (false, _) => Cause::Spinning(resource),
            };
            for section in group.iter().filter(|one| !is_work(one)) {
                let met = window.instances(section).min(left);
                delays.add_each(cause, met, section.length);
                left -= met;
                if left == 0 {
                    break;
                }
            }
        }
    }
}
