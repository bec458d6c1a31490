//! A marked program's trace as that of a model, so that the one judge can hold it against the bounds.

use super::{Kind, Marked, Marks, SOURCE, Use};
use crate::deployment::Deployment;
use crate::input::quoted;
use crate::model::{Arrival, Model, PerTask, Release, Task, TaskId};
use crate::platform::Platform;
use crate::time::{self, Ns};
use crate::trace::findings::is_over;
use crate::trace::{Access, Event, Findings, Gap, Header, Job, ResourceInfo, TaskInfo, usage};

/// A timer may run this part faster or slower than the model says: it has a crystal of its own.
const DRIFT: Ns = 1000;
const MOST_COUNT: u64 = 1_000_000;

type Result<T> = std::result::Result<T, String>;

pub struct Replay {
    pub header: Header,
    pub events: Vec<Event>,
    peaks: PerTask<Peaks>,
}

/// What a task's probe knows beyond the events.
struct Peaks {
    /// The most that a job made.
    accesses: Vec<(Access, u64)>,
    /// The longest, if jobs were lost.
    execution: Option<Ns>,
}

impl Replay {
    /// Fails with the way in which the program differs from the model.
    pub fn new(marks: &Marks, model: &Model) -> Result<Self> {
        let is_known = |one: &&Marked| model.tasks.iter().any(|task| task.name == one.probe.name);
        if let Some(one) = marks.tasks.iter().find(|one| !is_known(one)) {
            return Err(format!("the model has no task {}", quoted(&one.probe.name)));
        }
        let found = model.tasks.iter().map(|task| {
            let marked = marks.tasks.iter().find(|one| one.probe.name == task.name);
            marked.ok_or_else(|| format!("it lacks the task {}", quoted(&task.name)))
        });
        let found: Vec<&Marked> = found.collect::<Result<_>>()?;
        let header = header(marks, model, &found)?;
        let (mut timed, mut peaks) = (Vec::new(), PerTask::new());
        for ((at, task), marked) in model.tasks.iter_enumerated().zip(found) {
            let mut accesses = Vec::new();
            for one in marked.uses.values() {
                let length = one.length.and_then(|length| marks.of_lost(marked, length));
                let access = access(marks, model, at, one)?;
                accesses.extend(access.map(|access| (one, Access { length, ..access })));
            }
            add_jobs(&mut timed, at, marked, &arrivals(task, marked)?, &accesses);
            let counts = accesses.iter().map(|(one, access)| (*access, one.most.min(MOST_COUNT)));
            peaks.push(Peaks {
                accesses: counts.collect(),
                execution: marks.of_lost(marked, marked.probe.execution),
            });
        }
        for gap in &marks.stalls {
            let core = u16::try_from(gap.core.0).ok().and_then(|cpu| marks.core_of(cpu, model.cores));
            timed.extend(core.map(|core| (gap.from, Event::Stolen(Gap { core, ..*gap }))));
        }
        timed.sort_by_key(|(instant, _)| *instant);
        let mut events: Vec<Event> = timed.into_iter().map(|(_, event)| event).collect();
        if marks.garbled > 0 && marks.tasks.iter().all(|task| task.lost() == 0) {
            events.push(Event::Garbled { count: marks.garbled });
        }
        events.extend(marks.end.map(|(at, ending)| Event::End { at, ending }));
        Ok(Self { header, events, peaks })
    }

    /// Adds what no event has shown.
    pub fn amend(&self, findings: &mut Findings, deployment: &Deployment<'_>) {
        let Deployment { model, platform, .. } = deployment;
        for (task, Peaks { accesses, execution }) in self.peaks.iter_enumerated() {
            let ends_job = Event::Dropped { task, count: 0 };
            usage::add(&mut findings.usage, &ends_job);
            for &(access, most) in accesses {
                for nth in 0..most {
                    let length = access.length.filter(|_| nth == 0);
                    usage::add(&mut findings.usage, &Event::Access(Access { length, ..access }));
                }
            }
            let found = &mut findings.tasks[task];
            if let Some(execution) = execution.filter(|&execution| execution > found.longest_execution) {
                let wcet = platform.execution(model, &model.tasks[task], deployment.core(task));
                found.longest_execution = execution;
                found.over_wcet += u64::from(is_over(execution.saturating_sub(findings.doubt), wcet));
            }
        }
    }
}

fn header(marks: &Marks, model: &Model, found: &[&Marked]) -> Result<Header> {
    let realtime = found.iter().all(|one| one.probe.realtime);
    let mut tasks: PerTask<TaskInfo> = PerTask::new();
    for (task, marked) in model.tasks.iter().zip(found) {
        let (name, probe) = (quoted(&task.name), &marked.probe);
        let &[cpu] = &Vec::from_iter(marked.cpus())[..] else {
            return Err(format!("{name} moves between CPUs, and the bounds need it pinned to one"));
        };
        let core = marks.core_of(cpu, model.cores);
        let core = core.ok_or_else(|| format!("it uses {} CPUs", marks.cpus.len()))?;
        if probe.handler != task.is_handler() {
            return Err(format!("{name} is {}", if probe.handler { "a handler" } else { "a thread" }));
        }
        let priority = task.priority.unwrap_or(probe.priority.into());
        // The system's numbers need not be the model's, so long as they give each core the same order.
        let rivals = tasks
            .iter()
            .zip(found)
            .filter(|(info, other)| info.core == core && other.probe.handler == probe.handler);
        for (info, other) in rivals.filter(|_| realtime) {
            let is_tie = priority == info.priority;
            if !is_tie && priority.cmp(&info.priority) != probe.priority.cmp(&other.probe.priority) {
                return Err(format!("its priorities put {name} and {} in another order", quoted(&info.name)));
            }
        }
        tasks.push(TaskInfo::new(task, core, priority));
    }
    let resources = model.resources.iter().map(|resource| {
        let stand_in = Some(marks.stand_in(&resource.name)).filter(|lock| resource.mechanisms.contains(lock));
        let mechanism = stand_in.unwrap_or(resource.mechanisms[0]).name().into();
        ResourceInfo { name: resource.name.clone(), mechanism, buffers: None }
    });
    Ok(Header {
        source: SOURCE.into(),
        realtime,
        cores: model.cores,
        tasks,
        resources: resources.collect(),
        platform: Platform::default().to_toml(),
        ..marks.header.clone()
    })
}

/// None for a queue that no model can have, since no task sends to it.
fn access(marks: &Marks, model: &Model, task: TaskId, one: &Use) -> Result<Option<Access>> {
    let mut access = Access { task, write: one.kind.is_write(), ..Access::default() };
    if one.kind.is_queue() {
        access.queue = model.queues.position(|queue| queue.name == one.name);
    } else {
        access.resource = model.resources.position(|resource| resource.name == one.name);
    }
    match (access.queue, access.resource) {
        (Some(_), _) | (_, Some(_)) => Ok(Some(access)),
        _ if one.kind.is_queue() && marks.users(&one.name, Kind::Send).next().is_none() => Ok(None),
        _ => {
            let kind = if one.kind.is_queue() { "queue" } else { "resource" };
            Err(format!("the model has no {kind} {}", quoted(&one.name)))
        }
    }
}

fn arrivals(task: &Task, marked: &Marked) -> Result<Vec<Ns>> {
    let (name, is_periodic) = (quoted(&task.name), task.release == Release::Clock(Arrival::Periodic));
    let (least, most) = (task.period - task.period / DRIFT, task.period + task.period / DRIFT);
    let given = |guess: Option<&[Ns]>| {
        let jobs = marked.jobs.iter().enumerate();
        jobs.map(|(at, job)| job.arrival.or(guess.map(|guess| guess[at])).unwrap_or(job.from).min(job.from))
            .collect()
    };
    match &marked.grid {
        Some(grid) if grid.period < least || (is_periodic && grid.period > most) => {
            Err(format!("it gives {name} a period of {}", time::exact(grid.period)))
        }
        Some(grid) => Ok(given(Some(&grid.arrivals))),
        None if is_periodic => Err(format!("the jobs of {name} keep to no period")),
        None if task.after().is_empty() && marked.least_gap().saturating_add(task.jitter) < least => {
            Err(format!("two jobs of {name} came only {} apart", time::rounded_down(marked.least_gap())))
        }
        None => Ok(given(None)),
    }
}

/// Each event comes with the end of its job.
fn add_jobs(
    timed: &mut Vec<(Ns, Event)>,
    task: TaskId,
    marked: &Marked,
    arrivals: &[Ns],
    accesses: &[(&Use, Access)],
) {
    // The marks do not say whether a lock was found held.
    let waits = accesses.iter().any(|(one, _)| !one.kind.is_queue()).into();
    let (mut last, mut finish) = (0, 0);
    for (job, &arrival) in marked.jobs.iter().zip(arrivals) {
        let count = job.number.saturating_sub(last + 1);
        let mut events = Vec::from_iter((count > 0).then_some(Event::Dropped { task, count }));
        for span in &marked.spans[marked.spans_of(job)] {
            let (from, until) = (span.from, span.until);
            let section =
                accesses.iter().find(|(one, _)| Some(one.place) == span.place).map(|&(_, access)| {
                    Event::Access(Access {
                        request: from,
                        enter: from,
                        leave: until,
                        length: Some(span.own),
                        ..access
                    })
                });
            events.extend(if span.place.is_some() {
                section
            } else {
                Some(Event::Wait { task, from, until })
            });
        }
        let (start, execution) = (job.from, job.own);
        (last, finish) = (job.number, job.until);
        events.push(Event::Job(Job { task, arrival, start, finish, execution, waits, ..Job::default() }));
        timed.extend(events.into_iter().map(|event| (finish, event)));
    }
    let count = marked.probe.jobs.saturating_sub(last);
    timed.extend((count > 0).then_some((finish, Event::Dropped { task, count })));
}
