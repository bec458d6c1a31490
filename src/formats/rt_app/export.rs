//! A planned model as a workload that rt-app 1.0 and later run.

use std::collections::{BTreeSet, HashSet};

use serde::{Serialize, Serializer};

use crate::deployment::Deployment;
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::input::{counted, quoted};
use crate::model::{Arrival, CoreId, Model, PerTask, Preemption, Release, Task, TaskId};
use crate::time::{self, Ns};

/// SCHED_FIFO has 99 levels. The highest is left to the kernel's own threads.
const LEVELS: usize = 98;
/// What Linux keeps of a thread's name.
const LONGEST_NAME: usize = 15;
/// Sections beyond this many in a job are run without their locks.
const MOST_SECTIONS: u64 = 1000;
/// rt-app holds microseconds in an `int`, and turns them into nanoseconds there.
const LONGEST_RUN: u64 = i32::MAX as u64 / 1000;

pub struct Settings {
    pub duration: Ns,
    /// The nanoseconds of one round of rt-app's loop. Without it, rt-app measures them first.
    pub calibration: Option<u32>,
    pub realtime: bool,
}

#[derive(Serialize)]
struct Workload {
    tasks: Members<Thread>,
    global: Global,
}

#[derive(Serialize)]
struct Global {
    duration: u64,
    calibration: Value,
    default_policy: &'static str,
    pi_enabled: bool,
    lock_pages: bool,
    logdir: &'static str,
    log_basename: &'static str,
    log_size: u32,
}

#[derive(Serialize)]
struct Thread {
    cpus: [CoreId; 1],
    policy: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delay: Option<u64>,
    phases: Members<Members<Value>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Value {
    Number(u64),
    Name(String),
    Timer { r#ref: String, period: u64, mode: &'static str },
}

/// An object whose keys keep their order.
struct Members<T>(Vec<(String, T)>);

impl<T: Serialize> Serialize for Members<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

pub fn export(deployment: &Deployment<'_>, settings: &Settings, account: &mut Account) -> Result<String> {
    let model = deployment.model;
    let levels: BTreeSet<_> = model.tasks.keys().map(|task| deployment.urgency(task)).collect();
    if levels.len() > LEVELS {
        return Err(Error::new(format!(
            "{} has {} priorities, and rt-app can have {LEVELS}",
            model.source.name,
            levels.len()
        ))
        .help("give some tasks the same priority"));
    }
    let names = thread_names(model, account);
    let mut threads = Vec::new();
    for (id, task) in model.tasks.iter_enumerated() {
        if task.period < 1000
            || task.period.max(task.offset).max(task.wcet).max(task.suspends()) / 1000 > i32::MAX as u64
        {
            return Err(Error::new(format!(
                "rt-app counts in microseconds, up to {}, which does not fit the times of {}",
                time::exact(i32::MAX as u64 * 1000),
                quoted(&task.name)
            )));
        }
        let events = events(deployment, id, &names).into_iter().enumerate();
        let events = events.map(|(nth, (kind, value))| (format!("{kind}{nth}"), value));
        let job = Members([("loop".into(), Value::Number(1))].into_iter().chain(events).collect());
        let thread = Thread {
            cpus: [deployment.core(id)],
            policy: if settings.realtime { "SCHED_FIFO" } else { "SCHED_OTHER" },
            priority: settings.realtime.then(|| levels.range(..=deployment.urgency(id)).count()),
            delay: (task.after().is_empty() && task.offset > 0).then_some(task.offset / 1000),
            phases: Members(vec![("job".into(), job)]),
        };
        threads.push((names[id].clone(), thread));
        explain(task, account);
    }
    account.read.add(counted(model.tasks.len(), "task"));
    if !model.resources.is_empty() || !model.queues.is_empty() {
        account.assumed.add(
            "each lock is a mutex with priority inheritance, and all other accesses are part of the run",
        );
    }
    if !model.steps.is_empty() {
        account.left_out.add("the start-up steps");
    }
    let global = Global {
        duration: settings.duration.div_ceil(1_000_000_000),
        calibration: settings.calibration.map_or(Value::Name("CPU0".into()), |ns| Value::Number(ns.into())),
        default_policy: "SCHED_OTHER",
        pi_enabled: true,
        lock_pages: settings.realtime,
        logdir: "./",
        log_basename: "rt-app",
        log_size: 1,
    };
    Ok(serde_json::to_string_pretty(&Workload { tasks: Members(threads), global }).map_err(Error::new)?
        + "\n")
}

/// rt-app names its threads and log files after these.
fn thread_names(model: &Model, account: &mut Account) -> PerTask<String> {
    let mut taken = HashSet::new();
    let name = |task: &Task| {
        let plain: String = task
            .name
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' })
            .collect();
        let mut candidates = (1..).map(|nth| {
            let suffix = if nth == 1 { String::new() } else { format!("_{nth}") };
            format!("{}{suffix}", &plain[..plain.len().min(LONGEST_NAME - suffix.len())])
        });
        let name = candidates.find(|name| taken.insert(name.clone())).unwrap_or_default();
        if name != task.name {
            account.assumed.about(format!("renamed to {LONGEST_NAME} plain characters at most"), &name);
        }
        name
    };
    model.tasks.iter().map(name).collect()
}

fn events(deployment: &Deployment<'_>, id: TaskId, names: &PerTask<String>) -> Vec<(&'static str, Value)> {
    let (model, task) = (deployment.model, &deployment.model.tasks[id]);
    let mut events = Vec::new();
    let run = |events: &mut Vec<_>, mut time: u64| {
        while time > 0 {
            events.push(("run", Value::Number(time.min(LONGEST_RUN))));
            time = time.saturating_sub(LONGEST_RUN);
        }
    };
    if !task.after().is_empty() {
        events.push(("suspend", Value::Name(names[id].clone())));
    }
    let (mut left, mut sections) = (task.wcet_on(deployment.core(id)).div_ceil(1000), 0);
    for access in task.accesses.iter().filter(|access| deployment.mechanism(access.resource).is_lock()) {
        let mutex = || Value::Name(format!("lock of {}", model.resources[access.resource].name));
        let length = access.length.unwrap_or(0) / 1000;
        for _ in 0..access.count.min(MOST_SECTIONS - sections) {
            events.push(("lock", mutex()));
            run(&mut events, length.min(left));
            events.push(("unlock", mutex()));
            (left, sections) = (left.saturating_sub(length), sections + 1);
        }
    }
    if task.suspends() > 0 {
        events.push(("sleep", Value::Number(task.suspends().div_ceil(1000))));
    }
    run(&mut events, left);
    let followers = model.tasks.iter().zip(names).filter(|(other, _)| other.after().contains(&id));
    events.extend(followers.map(|(_, name)| ("resume", Value::Name(name.clone()))));
    if task.after().is_empty() {
        let (r#ref, period) = (format!("unique {}", names[id]), task.period / 1000);
        events.push(("timer", Value::Timer { r#ref, period, mode: "absolute" }));
    }
    events
}

/// Says what rt-app cannot do as the model has it.
fn explain(task: &Task, account: &mut Account) {
    let is_sporadic = match task.release {
        Release::Clock(Arrival::Sporadic { .. }) | Release::Event { .. } => true,
        Release::Clock(Arrival::Periodic) | Release::After { .. } => false,
    };
    let assumed = [
        (is_sporadic, "sporadic tasks arrive as often as they may"),
        (task.is_handler(), "handlers are threads above all tasks"),
        (task.preemption() != Preemption::Always, "every thread can be preempted at any time"),
        (
            !task.period.is_multiple_of(1000) || !task.wcet.is_multiple_of(1000),
            "times are rounded to microseconds, towards more load",
        ),
    ];
    let left_out = [
        (task.jitter > 0, "jitter"),
        (task.deadline != task.period, "deadlines, since rt-app's slack is counted to the next period"),
        (task.pool().is_some(), "the work of pools"),
    ];
    assumed.into_iter().filter(|note| note.0).for_each(|(_, text)| account.assumed.about(text, &task.name));
    left_out.into_iter().filter(|note| note.0).for_each(|(_, text)| account.left_out.about(text, &task.name));
}
