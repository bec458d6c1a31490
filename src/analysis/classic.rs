//! The blocking terms of Han, Zeng, Di Natale, Liu and Dou (IEEE Trans. Industrial Informatics, 2014),
//! corrected, for comparison. Each request is charged the longest sections that it could meet.

use super::delays::{Cause, Delays};
use super::demand::Window;
use super::local::{Blocker, Opportunities, charge_resumed_jobs};
use super::mpcp::request_wait;
use super::sum;
use crate::model::TaskId;

pub fn blocking(window: &Window<'_>, delays: &mut Delays) {
    let system = window.system;
    let task = &system.tasks[window.task];

    // Eq. 6, 7 and 11, where more urgent jobs interfere with their spinning too: C*, not C.
    for section in system.msrp_on(task.core).filter(|section| section.priority >= task.priority) {
        let requests = window.running(section.task).saturating_mul(section.count);
        delays.add_each(Cause::Spinning(section.resource), requests, section.worst);
    }

    // Eq. 3 and 4. The paper's ⌈B / T⌉ + 1 jobs holds only for responses within the period.
    let jobs = |length, other: TaskId| {
        let spacing = system.tasks[other].spacing;
        spacing.arrivals(length, spacing.period - 1).max(window.pending_within(length, other))
    };
    let limit = window.length.max(task.deadline).saturating_mul(2);
    for own in system.mpcp_of(window.task).iter().map(|own| &system.sections[own.section]) {
        let requests = own.count.saturating_mul(window.jobs);
        delays.add_each(Cause::Waiting(own.resource), requests, request_wait(system, own, limit, jobs));
    }

    // Eq. 2, for each normal segment.
    let segments = sum(system.mpcp_of(window.task).iter().map(|own| own.count))
        .saturating_mul(window.jobs)
        .saturating_add(Opportunities::without_mpcp(window).any);
    let lower = system.lower(window.task).iter().copied();
    for longest in
        lower.clone().filter(|_| !task.is_handler).filter_map(|other| system.mpcp_of(other).first())
    {
        delays.add_each(Cause::Blocking(longest.resource), segments, longest.length);
    }

    // Eq. 8 to 10, likewise.
    let local = system.cores[task.core].local.iter().map(|&at| &system.sections[at]);
    let sections = local.filter(|section| section.ceiling >= task.priority).chain(system.msrp_on(task.core));
    let sections = sections
        .filter(|section| section.priority < task.priority)
        .map(|section| (section.with_spin(), Cause::Blocking(section.resource)));
    let whole_jobs =
        lower.filter_map(|other| Blocker::raised(window, other)).map(|job| (job.length, job.cause));
    if let Some((length, cause)) = sections.chain(whole_jobs).max() {
        delays.add_each(cause, segments, length);
    }
    if !task.is_handler {
        charge_resumed_jobs(window, segments, delays);
    }
}
