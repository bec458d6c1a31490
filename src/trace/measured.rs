//! The times that a model should have, after a run of its program.

use super::{Findings, Shared};
use crate::deployment::Deployment;
use crate::model::{Mechanism, PerTask, TaskId, TaskTimes, Transfer};
use crate::time::{self, Ns};

/// For each task, unless none of its jobs ran the user's code. `margin` is in percent.
pub fn measured_times(
    deployment: &Deployment<'_>,
    findings: &Findings,
    margin: u64,
) -> PerTask<Option<TaskTimes>> {
    let tasks = findings.summary.tasks.iter_enumerated();
    tasks
        .map(|(at, totals)| {
            (totals.jobs > 0 && !totals.synthetic).then(|| times(deployment, at, findings, margin))
        })
        .collect()
}

fn times(deployment: &Deployment<'_>, at: TaskId, findings: &Findings, margin: u64) -> TaskTimes {
    let (model, core) = (deployment.model, deployment.core(at));
    let task = &model.tasks[at];
    let (usage, longest) = (&findings.usage[at], findings.tasks[at].longest_execution);
    let padded = |time: Ns| with_margin(time, margin);
    let found = |shared, write| usage.uses.iter().find(|one| (one.shared, one.write) == (shared, write));
    let mut accesses = task.accesses.clone();
    for (place, access) in accesses.iter_mut().enumerate() {
        let Some(one) = found(Shared::Resource(access.resource), access.write) else { continue };
        // A bare name stays one while it only copies, since a length rules out `atomic`.
        let is_atomic = model.resources[access.resource].mechanisms == [Mechanism::Atomic];
        if access.length.is_some() || one.length.over() > 0 && !is_atomic {
            access.length = one.length.longest.map(padded).or(access.length);
        }
        let earlier = &task.accesses[..place];
        if !earlier.iter().any(|other| (other.resource, other.write) == (access.resource, access.write)) {
            access.count += one.most.saturating_sub(one.count);
        }
    }
    let transfers = task.transfers.iter().map(|&transfer| {
        let most = found(Shared::Queue(transfer.queue), transfer.send).map_or(0, |one| one.most);
        Transfer { count: transfer.count.max(most), ..transfer }
    });
    let lengths = || accesses.iter().filter_map(|access| Some((access.length?, access.count)));
    let in_accesses =
        lengths().fold(0, |sum: Ns, (length, count)| sum.saturating_add(length.saturating_mul(count)));
    let stretch = usage.stretch.as_ref().and_then(|stretch| stretch.longest).map(padded).or(task.stretch());
    let jobs = findings.summary.tasks[at].jobs;
    TaskTimes {
        core,
        wcet: padded(longest).max(three_digits(in_accesses)),
        evidence: format!("longest of {jobs}: {}; margin {margin}%", time::rounded_up(longest)),
        cooperative: stretch
            .map(|stretch| lengths().fold(stretch, |longest, (length, _)| longest.max(length))),
        suspends: usage.waits.longest.map(padded),
        suspensions: task.suspension().and_then(|waits| Some(waits.count?.max(usage.waits.most))),
        items: findings.pools.stages[at].iter().map(|stage| stage.longest_item.map(padded)).collect(),
        transfers: transfers.collect(),
        accesses,
    }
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
