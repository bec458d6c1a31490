//! What the tasks ask for, before any choice is made.

use std::cmp::Reverse;

use super::by_core::ByCore;
use super::line::Lines;
use super::nesting::Nesting;
use super::{Cause, modes, sum};
use crate::model::{Communication, Model, PerResource, PerTask, TaskId};
use crate::platform::Platform;
use crate::time::Ns;

/// All that one job does with one resource.
#[derive(Clone, Debug, Default)]
pub struct Use {
    pub task: TaskId,
    pub reads: u64,
    pub writes: u64,
    /// The longest of these accesses.
    pub length: ByCore,
    /// Whether it reads a flow with a delay of 0, and of 1.
    pub delays: [bool; 2],
}

/// A job's wait for the writer of a flow, or for the task that it follows.
#[derive(Clone, Debug)]
pub struct Wait {
    pub cause: Cause,
    pub writer: TaskId,
    /// The writer's job arrives at least this long before the reader's.
    pub lead: Ns,
}

#[derive(Clone, Debug)]
pub struct Workload {
    /// With the stages of the task's pool.
    pub execution: PerTask<ByCore>,
    /// What queues without retries and waking its followers add to a job.
    pub signals: PerTask<ByCore>,
    /// If the task is cooperative.
    pub stretches: PerTask<Option<ByCore>>,
    pub waits: PerTask<Vec<Wait>>,
    /// By their least lengths, the longest first.
    pub uses: PerResource<Vec<Use>>,
    /// How many implicit tasks keep a private copy.
    pub copies: PerResource<u64>,
    pub modes: PerTask<Option<modes::Declared>>,
    pub lines: Lines,
    pub nesting: Nesting,
}

impl Workload {
    pub fn new(model: &Model, platform: &Platform) -> Self {
        let mut uses: PerResource<Vec<Use>> =
            model.resources.iter().map(|resource| Vec::with_capacity(resource.users().count())).collect();
        let mut waits: PerTask<_> = vec![Vec::new(); model.tasks.len()].into();
        let mut copies: PerResource<_> = vec![0; model.resources.len()].into();
        let unequal = !platform.core_costs.is_empty();
        for (at, task) in model.tasks.iter_enumerated() {
            let earlier = task.after().iter().map(|&writer| Wait {
                cause: Cause::Predecessor(writer),
                writer,
                lead: 0,
            });
            let job_before = task.awaits().map(|writer| Wait {
                cause: Cause::Predecessor(writer),
                writer,
                lead: task.period,
            });
            waits[at].extend(earlier.chain(job_before));
            for access in &task.accesses {
                let (list, resource) = (&mut uses[access.resource], &model.resources[access.resource]);
                let is_copied = task.communication == Communication::Implicit && !resource.flow;
                if list.last().is_none_or(|last| last.task != at) {
                    list.push(Use { task: at, ..Use::default() });
                    copies[access.resource] += u64::from(is_copied);
                }
                let last = list.len() - 1;
                let merged = &mut list[last];
                // An implicit job copies the whole resource in once and out once, however often it uses it.
                let count = if access.write { &mut merged.writes } else { &mut merged.reads };
                *count = if is_copied { 1 } else { *count + access.count };
                merged.length = ByCore::new(&task.cores, unequal, |core| {
                    let copy = if is_copied { platform.copying(model, resource.size, core) } else { 0 };
                    merged.length.on(core).max(platform.length(model, access, core)).max(copy)
                });
                if let Some(delay) = access.delay {
                    merged.delays[delay as usize] = true;
                    let writer = model.resources[access.resource].writers[0];
                    // A task's own earlier job has always finished.
                    if writer != at {
                        waits[at].push(Wait {
                            cause: Cause::Flow(access.resource),
                            writer,
                            lead: delay * model.tasks[writer].period,
                        });
                    }
                }
            }
        }
        uses.iter_mut().for_each(|list| list.sort_by_key(|one| Reverse(one.length.least)));
        let (mut execution, mut signals, mut stretches) = (PerTask::new(), PerTask::new(), PerTask::new());
        let followers = model.followers();
        for ((at, task), followers) in model.tasks.iter_enumerated().zip(&followers) {
            let woken = followers.len() as u64 + u64::from(task.part.is_some_and(|part| part.whole == at));
            execution.push(ByCore::new(&task.cores, unequal || !task.wcets.is_empty(), |core| {
                platform.execution(model, task, core).saturating_add(platform.pool_time(model, task, core))
            }));
            signals.push(ByCore::new(&task.cores, unequal, |core| {
                let costs = platform.costs_on(core);
                let transfers =
                    task.transfers.iter().map(|one| costs.transfer(one.send).saturating_mul(one.count));
                sum(transfers.chain([costs.flow_wake.saturating_mul(woken)]))
            }));
            let stretch = |core| platform.stretch(model, task, core).unwrap_or(0);
            stretches.push(task.stretch().map(|_| ByCore::new(&task.cores, unequal, stretch)));
        }
        let modes = model.tasks.iter().map(|task| modes::Declared::of(model, platform, task)).collect();
        let (lines, nesting) = (Lines::of(model, &followers), Nesting::of(model));
        Self { execution, signals, stretches, waits, uses, copies, modes, lines, nesting }
    }
}
