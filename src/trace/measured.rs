//! The times that a model should have, after a run of its program.

use super::{Findings, Shared};
use crate::deployment::Deployment;
use crate::model::{Access, Mechanism, Model, PerTask, TaskId, TaskTimes, Transfer};
use crate::time::{self, Ns};

/// How measured times replace a model's.
#[derive(Clone, Copy)]
pub struct Revision {
    /// In percent.
    pub margin: u64,
    /// Whether a time may get shorter.
    pub lowers: bool,
}

impl Revision {
    /// What `old` becomes, if the longest that was seen is `seen`.
    fn of(self, old: Ns, seen: Option<Ns>) -> Ns {
        seen.map_or(old, |seen| with_margin(seen, self.margin).max(if self.lowers { 0 } else { old }))
    }
}

/// For each task, unless none of its jobs ran the user's code.
pub fn measured_times(
    deployment: &Deployment<'_>,
    findings: &Findings,
    revision: Revision,
) -> PerTask<Option<TaskTimes>> {
    let tasks = findings.summary.tasks.iter_enumerated();
    tasks
        .map(|(at, totals)| {
            (totals.jobs > 0 && !totals.synthetic).then(|| times(deployment, at, findings, revision))
        })
        .collect()
}

fn times(deployment: &Deployment<'_>, at: TaskId, findings: &Findings, revision: Revision) -> TaskTimes {
    let (model, core) = (deployment.model, deployment.core(at));
    let (task, usage, seen) = (&model.tasks[at], &findings.usage[at], &findings.tasks[at]);
    let accesses = accesses(deployment, at, findings, revision);
    let transfers = task.transfers.iter().map(|&transfer| {
        let found = usage
            .uses
            .iter()
            .find(|one| (one.shared, one.write) == (Shared::Queue(transfer.queue), transfer.send));
        Transfer { count: transfer.count.max(found.map_or(0, |one| one.most)), ..transfer }
    });
    let in_accesses = time_within(&accesses, None);
    let wcet = |old, seen| {
        Some(revision.of(old, seen)).filter(|&wcet| wcet >= in_accesses).unwrap_or(three_digits(in_accesses))
    };
    let longest_access = accesses.iter().filter_map(|access| access.length).max().unwrap_or(0);
    let stretch = task
        .stretch()
        .map(|old| revision.of(old, usage.stretch.as_ref().and_then(|stretch| stretch.longest)));
    let modes = task.pattern.modes().iter().zip(&seen.longest_by_mode);
    let stages = task.pool().into_iter().flat_map(|pool| &pool.stages).zip(&findings.pools.stages[at]);
    let (jobs, longest) = (findings.summary.tasks[at].jobs, seen.longest_execution);
    TaskTimes {
        core,
        wcet: wcet(task.wcet_on(core), Some(longest)),
        modes: modes.map(|(mode, &longest)| wcet(mode.wcet, longest)).collect(),
        evidence: format!("longest of {jobs}: {}; margin {}%", time::rounded_up(longest), revision.margin),
        cooperative: stretch.map(|stretch| stretch.max(longest_access)),
        suspends: usage.waits.longest.map(|longest| revision.of(task.suspends(), Some(longest))),
        suspensions: task.suspension().and_then(|waits| Some(waits.count?.max(usage.waits.most))),
        items: stages.map(|(stage, seen)| Some(revision.of(stage.time, seen.longest_item))).collect(),
        transfers: transfers.collect(),
        functions: functions(deployment.model, at, findings, revision),
        accesses,
    }
}

/// For each of the functions of `at` that was seen: its number, its wcet, and what that rests on.
fn functions(model: &Model, at: TaskId, findings: &Findings, revision: Revision) -> Vec<(usize, Ns, String)> {
    let each = findings.usage[at].functions.iter().filter_map(|(&number, seen)| {
        let (function, longest) = (&model.body_of(at)?.functions[number], seen.longest?);
        let wcet = revision.of(function.wcet, Some(longest)).max(time_within(&function.accesses, None));
        Some((number, wcet, format!("longest of {}: {}", seen.samples, time::rounded_up(longest))))
    });
    each.collect()
}

/// The task's accesses. The `count` of a nested one is for each section around it, as in a model's file.
fn accesses(deployment: &Deployment<'_>, at: TaskId, findings: &Findings, revision: Revision) -> Vec<Access> {
    let (model, old) = (deployment.model, &deployment.model.tasks[at].accesses);
    let mut accesses = old.clone();
    for (place, access) in accesses.iter_mut().enumerate() {
        let around = access.within.map_or(1, |outer| old[outer].count);
        access.count /= around;
        let kind = (Shared::Resource(access.resource), access.write);
        let Some(one) = findings.usage[at].uses.iter().find(|one| (one.shared, one.write) == kind) else {
            continue;
        };
        // A bare name stays one while it only copies, since a length rules out `atomic`.
        let is_atomic = model.resources[access.resource].mechanisms == [Mechanism::Atomic];
        if access.length.is_some() || one.length.over() > 0 && !is_atomic {
            access.length = Some(revision.of(access.length.unwrap_or(0), one.length.longest));
        }
        if !old[..place].iter().any(|other| (other.resource, other.write) == (access.resource, access.write))
        {
            access.count += one.most.saturating_sub(one.count).div_ceil(around);
        }
    }
    // An access comes after the one that holds it.
    for place in (0..accesses.len()).rev() {
        let inner = time_within(&accesses, Some(place));
        accesses[place].length =
            accesses[place].length.map(|own| if own < inner { three_digits(inner) } else { own });
    }
    accesses
}

/// That of the accesses directly within a section, or else within the job.
fn time_within(accesses: &[Access], outer: Option<usize>) -> Ns {
    let inner = accesses.iter().filter(|access| access.within == outer);
    inner.map(|access| access.length.unwrap_or(0).saturating_mul(access.count)).fold(0, Ns::saturating_add)
}

/// `time` and `margin` percent more, in [`three_digits`].
pub fn with_margin(time: Ns, margin: u64) -> Ns {
    three_digits(time.saturating_mul(100 + margin).div_ceil(100))
}

/// Rounds up to three significant digits, and to a time that a model accepts.
pub fn three_digits(time: Ns) -> Ns {
    let step = 10u64.pow(time.max(1).ilog10().saturating_sub(2));
    time.max(1).div_ceil(step).saturating_mul(step)
}
