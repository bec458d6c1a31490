//! Where bounds come from and what margins they leave, in words.

use super::table::{bound, table};
use crate::analysis::Cause;
use crate::commands::causes::{Causes, Factor, Subject, Term};
use crate::commands::system::System;
use crate::input::quoted;
use crate::model::TaskId;
use crate::time::{rounded_down, rounded_up};

/// How many misses get a line of their own.
const MOST_MISSES_SHOWN: usize = 10;

fn words(term: &Term) -> String {
    let start = match term.cause {
        Cause::Execution => "its own work",
        Cause::Backlog => "its earlier jobs",
        Cause::Jitter => "release jitter",
        Cause::Overheads => "overheads",
        Cause::Flow(_) => "waiting for the flow",
        Cause::Interference(_) => "interference by",
        Cause::Spinning(_) => "spinning on",
        Cause::Waiting(_) => "remote sections on",
        Cause::Blocking(_) => "blocking on",
        Cause::NonPreemptive(_) => "blocking by",
        Cause::Suspension => "waiting for devices",
        Cause::Predecessor(_) => "waiting for",
        Cause::Mutex(_) => "waiting for the mutex",
        Cause::Foreign => "the platform's foreign load",
    };
    match &term.subject {
        Some(Subject::Task(name) | Subject::Resource(name)) => format!("{start} {}", quoted(name)),
        None => start.into(),
    }
}

/// The verdict, and a line for each task that may be late with the largest of its `causes`.
pub fn verdict<'a>(system: &System, causes: impl IntoIterator<Item = &'a Causes>) -> Vec<String> {
    let late = system.tasks.iter().zip(causes).filter(|(task, _)| task.may_be_late());
    let misses = late.take(MOST_MISSES_SHOWN).filter_map(|(task, causes)| {
        let (name, term) = (quoted(&task.name), causes.largest_cause.as_ref()?);
        let within = if task.response_ns.is_some() { "" } else { " within its deadline" };
        Some(format!("  {name}: the largest cause is {}, {}{within}", words(term), rounded_up(term.ns)))
    });
    [super::system::verdict(system)].into_iter().chain(misses).collect()
}

/// A table of every task's causes.
pub fn all<'a>(system: &System, causes: impl Fn(TaskId) -> &'a Causes) -> String {
    let mut rows = Vec::new();
    for &at in &system.order {
        let (task, Causes { parts_ns, causes, .. }) = (&system.tasks[at], causes(at));
        let total = task.response_ns.map_or("no bound; the demand within its deadline is", |_| "its bound");
        rows.push(vec![task.name.clone(), bound(task.response_ns), total.into()]);
        let row = |time: String, cause: &str| vec![String::new(), time, format!("  {cause}")];
        rows.extend(causes.iter().flatten().map(|term| row(rounded_up(term.ns), &words(term))));
        if parts_ns.head_start > 0 {
            rows.push(row(format!("-{}", rounded_down(parts_ns.head_start)), "done before this job arrives"));
        }
    }
    table(&["task", ">time", "cause"], rows)
}

pub fn factor(Factor(thousandths): Factor) -> String {
    let factor = format!("{}.{:03}", thousandths / 1000, thousandths % 1000);
    match thousandths {
        0 => "Shorter execution times alone would not help.".into(),
        1..1000 => format!("All execution times must shrink to {factor} times their length."),
        _ => format!("All execution times may grow to {factor} times their length."),
    }
}
