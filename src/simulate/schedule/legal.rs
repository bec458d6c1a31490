//! Whether a schedule stays within what the model and the platform allow.

use super::{Schedule, Step};
use crate::input::quoted;
use crate::model::{Party, Queue, TaskId};
use crate::simulate::script::Job;
use crate::simulate::setup::{Guard, Setup};
use crate::time::{Ns, exact};

/// Why a schedule is not legal.
#[derive(Debug, PartialEq, Eq)]
pub struct Breach {
    pub task: TaskId,
    /// The position among the task's jobs.
    pub job: usize,
    pub cause: String,
}

impl Schedule {
    /// The first job that breaks a limit. Any task outside a flow may be sporadic.
    pub fn breach(&self, setup: &Setup<'_>) -> Option<Breach> {
        for (task, jobs) in self.jobs.iter_enumerated() {
            let name = || quoted(&setup.model.tasks[task].name);
            for (at, (job, steps)) in jobs.iter().enumerate() {
                let before = at.checked_sub(1).map(|before| &jobs[before].0);
                if let Err(cause) = timing(setup, task, before, job)
                    .and_then(|()| self.follows(setup, task, at))
                    .and_then(|()| work(setup, task, steps))
                {
                    return Some(Breach { task, job: at, cause: format!("this job of {} {cause}", name()) });
                }
            }
            if setup.tasks[task].is_strict && !self.keeps_coming(setup, task) {
                let cause = format!("{} is in a flow, so its jobs must go on until the end", name());
                return Some(Breach { task, job: jobs.len() - 1, cause });
            }
        }
        None
    }

    /// Whether this job of `task` arrives with the one that it follows, if there is one.
    fn follows(&self, setup: &Setup<'_>, task: TaskId, job: usize) -> Result<(), String> {
        let leader = setup.tasks[task].leader;
        match self.jobs[leader].get(job) {
            Some((first, _)) if first.arrival == self.jobs[task][job].0.arrival => Ok(()),
            _ => Err(format!("does not arrive with a job of {}", quoted(&setup.model.tasks[leader].name))),
        }
    }

    /// Whether the receivers of `queue` start as soon as the model says, and keep coming.
    pub fn attends_to(&self, setup: &Setup<'_>, queue: &Queue) -> bool {
        let first = |party: &Party| {
            self.jobs[setup.tasks[party.task].leader].first().map_or(Ns::MAX, |(job, _)| job.arrival)
        };
        let first_sent = queue.senders.iter().map(first).min().unwrap_or(Ns::MAX);
        queue.receivers.iter().all(|receiver| {
            setup.model.next_visit(queue, receiver.task).is_none_or(|wait| {
                first(receiver) <= first_sent.saturating_add(wait) && self.keeps_coming(setup, receiver.task)
            })
        })
    }

    /// Whether `task`, once it has started, arrives within its largest gap until the end.
    pub fn keeps_coming(&self, setup: &Setup<'_>, task: TaskId) -> bool {
        let task = setup.tasks[task].leader;
        let (jobs, gap) = (&self.jobs[task], setup.model.tasks[task].max_gap().unwrap_or(0));
        let lasts = |last: &Job| last.release.max(last.arrival + gap + setup.tasks[task].jitter) > self.end;
        jobs.windows(2).all(|pair| pair[1].0.arrival <= pair[0].0.arrival + gap)
            && jobs.last().is_none_or(|(last, _)| lasts(last))
    }
}

fn timing(setup: &Setup<'_>, task: TaskId, before: Option<&Job>, job: &Job) -> Result<(), String> {
    let (about, latency) = (&setup.tasks[task], setup.costs(task).wake_latency);
    let (period, jitter) = (exact(about.period), exact(about.jitter));
    Err(match before {
        Some(before) if job.arrival < before.arrival + about.period => {
            format!("arrives less than its period of {period} after the one before")
        }
        Some(before) if about.is_strict && job.arrival != before.arrival + about.period => {
            format!("is in a flow, so it must arrive exactly {period} after the one before")
        }
        Some(before) if job.release < before.release => "is released before the one before".into(),
        _ if job.release < job.arrival => "is released before it arrives".into(),
        _ if job.release - job.arrival > about.jitter => {
            format!("is released more than {jitter} after it arrives")
        }
        _ if job.wake > latency => format!("takes longer to wake than the platform's {}", exact(latency)),
        _ => return Ok(()),
    })
}

fn work(setup: &Setup<'_>, task: TaskId, steps: &[Step]) -> Result<(), String> {
    let about = &setup.tasks[task];
    let mut made = vec![0; if steps.is_empty() { 0 } else { about.accesses.len() }];
    let (mut total, mut waited): (Ns, Ns) = (0, 0);
    for step in steps {
        total = total.saturating_add(step.work);
        let Some(used) = step.then else { continue };
        let Some(access) = about.accesses.get(used.access) else {
            return Err(format!("has no access {}", used.access));
        };
        made[used.access] += 1;
        if access.guard == Guard::Device {
            waited = waited.saturating_add(used.length);
            if made[used.access] > access.count || waited > access.length {
                return Err(format!(
                    "waits for a device for longer than {}, or more than {} times",
                    exact(access.length),
                    access.count
                ));
            }
            continue;
        }
        let name = || match access.queue {
            Some(queue) => quoted(&setup.model.queues[queue].name),
            None => quoted(&setup.model.resources[access.resource].name),
        };
        if made[used.access] > access.count {
            return Err(format!("accesses {} more often than its count of {}", name(), access.count));
        }
        if used.length > access.length {
            return Err(format!("accesses {} for longer than {}", name(), exact(access.length)));
        }
        total = total.saturating_add(used.length);
    }
    if total > about.execution {
        return Err(format!(
            "executes for {}, longer than its wcet of {}",
            exact(total),
            exact(about.execution)
        ));
    }
    Ok(())
}
