//! A planned model as a workload that rt-app 1.0 and later run.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::input::{counted, quoted};
use crate::model::{Arrival, Choices, Model, Task};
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

pub fn export(
    model: &Model,
    choices: &Choices,
    settings: &Settings,
    account: &mut Account,
) -> Result<String> {
    let urgency = |task| choices.urgency(model, task);
    let levels: Vec<_> = (0..model.tasks.len()).map(urgency).collect::<BTreeSet<_>>().into_iter().collect();
    if levels.len() > LEVELS {
        return Err(Error::new(format!(
            "{} has {} priorities, and rt-app can have {LEVELS}",
            model.source.name,
            levels.len()
        ))
        .help("give some tasks the same priority"));
    }
    let names = thread_names(model, account);
    let mut threads = Map::new();
    for (at, task) in model.tasks.iter().enumerate() {
        if task.period < 1000
            || task.period.max(task.offset).max(task.wcet).max(task.suspends) / 1000 > i32::MAX as u64
        {
            return Err(Error::new(format!(
                "rt-app counts in microseconds, up to {}, which does not fit the times of {}",
                time::exact(i32::MAX as u64 * 1000),
                quoted(&task.name)
            )));
        }
        let mut thread = json!({"cpus": [choices.core[at]], "policy": if settings.realtime { "SCHED_FIFO" } else { "SCHED_OTHER" }});
        if settings.realtime {
            thread["priority"] = (1 + levels.partition_point(|&level| level < urgency(at))).into();
        }
        if task.after.is_none() && task.offset > 0 {
            thread["delay"] = (task.offset / 1000).into();
        }
        let events = events(model, choices, at, &names).into_iter().enumerate();
        let mut job: Map<_, _> = events.map(|(nth, (kind, value))| (format!("{kind}{nth}"), value)).collect();
        job.shift_insert(0, "loop".into(), 1.into());
        thread["phases"] = json!({"job": job});
        threads.insert(names[at].clone(), thread);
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
    let global = json!({
        "duration": settings.duration.div_ceil(1_000_000_000),
        "calibration": settings.calibration.map_or(json!("CPU0"), Value::from),
        "default_policy": "SCHED_OTHER",
        "pi_enabled": true,
        "lock_pages": settings.realtime,
        "logdir": "./",
        "log_basename": "rt-app",
        "log_size": 1,
    });
    Ok(format!("{:#}\n", json!({"tasks": threads, "global": global})))
}

/// rt-app names its threads and log files after these.
fn thread_names(model: &Model, account: &mut Account) -> Vec<String> {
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

fn events(model: &Model, choices: &Choices, at: usize, names: &[String]) -> Vec<(&'static str, Value)> {
    let task = &model.tasks[at];
    let mut events = Vec::new();
    let run = |events: &mut Vec<_>, mut time: u64| {
        while time > 0 {
            events.push(("run", time.min(LONGEST_RUN).into()));
            time = time.saturating_sub(LONGEST_RUN);
        }
    };
    if task.after.is_some() {
        events.push(("suspend", names[at].as_str().into()));
    }
    let (mut left, mut sections) = (task.wcet_on(choices.core[at]).div_ceil(1000), 0);
    for access in task.accesses.iter().filter(|access| choices.mechanism[access.resource].is_lock()) {
        let mutex = || Value::from(format!("lock of {}", model.resources[access.resource].name));
        let length = access.length.unwrap_or(0) / 1000;
        for _ in 0..access.count.min(MOST_SECTIONS - sections) {
            events.push(("lock", mutex()));
            run(&mut events, length.min(left));
            events.push(("unlock", mutex()));
            (left, sections) = (left.saturating_sub(length), sections + 1);
        }
    }
    if task.suspends > 0 {
        events.push(("sleep", task.suspends.div_ceil(1000).into()));
    }
    run(&mut events, left);
    let followers = model.tasks.iter().zip(names).filter(|(other, _)| other.after == Some(at));
    events.extend(followers.map(|(_, name)| ("resume", name.as_str().into())));
    if task.after.is_none() {
        events.push((
            "timer",
            json!({"ref": format!("unique {}", names[at]), "period": task.period / 1000, "mode": "absolute"}),
        ));
    }
    events
}

/// Says what rt-app cannot do as the model has it.
fn explain(task: &Task, account: &mut Account) {
    let assumed = [
        (
            task.arrival != Arrival::Periodic && task.after.is_none(),
            "sporadic tasks arrive as often as they may",
        ),
        (task.interrupt, "handlers are threads above all tasks"),
        (!task.preemptive || task.cooperative.is_some(), "every thread can be preempted at any time"),
        (
            !task.period.is_multiple_of(1000) || !task.wcet.is_multiple_of(1000),
            "times are rounded to microseconds, towards more load",
        ),
    ];
    let left_out = [
        (task.jitter > 0, "jitter"),
        (task.deadline != task.period, "deadlines, since rt-app's slack is counted to the next period"),
        (task.pool.is_some(), "the work of pools"),
    ];
    assumed.into_iter().filter(|note| note.0).for_each(|(_, text)| account.assumed.about(text, &task.name));
    left_out.into_iter().filter(|note| note.0).for_each(|(_, text)| account.left_out.about(text, &task.name));
}
