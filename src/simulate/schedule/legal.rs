//! Whether a schedule stays within what the model and the platform allow.

use super::{Schedule, steps};
use crate::input::quoted;
use crate::model::{Party, Queue, TaskId};
use crate::simulate::arrivals::Arrivals;
use crate::simulate::script::Job;
use crate::simulate::setup::Setup;
use crate::time::{Ns, exact};

/// Why a schedule is not legal.
#[derive(Debug, PartialEq, Eq)]
pub struct Breach {
    pub task: TaskId,
    /// The position among the task's jobs, unless it has none.
    pub job: Option<usize>,
    pub cause: String,
}

impl Schedule {
    /// The first job that breaks a limit. A task may be sporadic unless it is in a flow, or the model fixes
    /// its arrivals.
    pub fn breach(&self, setup: &Setup<'_>) -> Option<Breach> {
        let fixed = self.jobs.iter().zip(&setup.tasks).filter(|(_, about)| about.phase.is_some());
        let begin = fixed.filter_map(|(jobs, _)| Some(jobs.first()?.0.arrival)).min().unwrap_or(0);
        for (task, jobs) in self.jobs.iter_enumerated() {
            let (about, name) = (&setup.tasks[task], || quoted(&setup.model.tasks[task].name));
            let (mut before, mut due) = (Arrivals::default(), about.due_from(begin));
            for (at, (job, steps)) in jobs.iter().enumerate() {
                if let Err(cause) = timing(setup, task, &before, due, job)
                    .and_then(|()| self.follows(setup, task, at))
                    .and_then(|()| steps::check(setup, task, job, steps))
                {
                    let cause = format!("this job of {} {cause}", name());
                    return Some(Breach { task, job: Some(at), cause });
                }
                before.add(about, *job);
                due = due.map(|due| due + about.period);
            }
            let is_held_back = before.last.is_some_and(|last| last.release > self.end);
            let reason = if about.is_strict && !self.keeps_coming(setup, task) {
                "is in a flow"
            } else if about.leader == task
                && !is_held_back
                && due.is_some_and(|due| due + about.jitter < self.end)
            {
                "is periodic in a synchronized model"
            } else {
                continue;
            };
            let cause = format!("{} {reason}, so its jobs must go on until the end", name());
            return Some(Breach { task, job: jobs.len().checked_sub(1), cause });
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

/// `due` is the arrival that the model fixes, if it does.
fn timing(
    setup: &Setup<'_>,
    task: TaskId,
    earlier: &Arrivals,
    due: Option<Ns>,
    job: &Job,
) -> Result<(), String> {
    let (about, latency) = (&setup.tasks[task], setup.costs(task).wake_latency);
    let (period, jitter) = (exact(about.period), exact(about.jitter));
    if let Some(due) = due.filter(|&due| due != job.arrival) {
        return Err(format!("must arrive at {}, because the model is synchronized", exact(due)));
    }
    Err(match earlier.last {
        _ if usize::from(job.mode) >= about.modes.len() => format!("has no mode {}", job.mode),
        Some(before) if job.arrival < earlier.earliest(about, None) => match about.burst {
            Some(_) => {
                format!("arrives before its `burst` allows, at {}", exact(earlier.earliest(about, None)))
            }
            None => {
                format!(
                    "arrives less than its period of {} after the one before",
                    exact(about.mode(&before).period)
                )
            }
        },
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
