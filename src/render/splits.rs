//! The parts of each split task, and what limits it.

use super::table::{bound, table};
use crate::commands::splits::Split;
use crate::commands::system::System;
use crate::input::{counted, quoted};
use crate::time::rounded_up;

/// A longer list of functions shows only its ends.
const MOST_NAMED: usize = 5;

/// A paragraph for each task that may be split, each after a blank line.
pub fn all(system: &System) -> String {
    system
        .splits
        .iter()
        .map(|split| format!("\n\n{}\n{}", parts(system, split), limit(system, split)))
        .collect()
}

/// The cores of a task that is on several.
pub fn cores(split: &Split) -> String {
    split.cores.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

fn parts(system: &System, split: &Split) -> String {
    let task = quoted(&split.task);
    if split.parts.len() == 1 {
        return format!("{task} is not split: all its functions run on core {}.", split.cores[0]);
    }
    let rows = split.parts.iter().map(|part| {
        vec![
            part.name.clone(),
            part.core.to_string(),
            part.phase.to_string(),
            rounded_up(part.wcet_ns),
            bound(system.tasks[part.at].response_ns),
            if part.after.is_empty() { "-".into() } else { part.after.join(", ") },
            if part.functions.is_empty() { "-".into() } else { abridged(&part.functions, ", ") },
        ]
    });
    format!(
        "{task} is split over {}, with {} between them in each job:\n{}",
        counted(split.cores.len(), "core"),
        counted(split.waits, "wait"),
        table(&["part", ">core", ">phase", ">wcet", ">ends by", "after", "functions"], rows)
    )
}

fn limit(system: &System, split: &Split) -> String {
    let (length, path) = (rounded_up(split.critical_path_ns), abridged(&split.critical_path, " → "));
    let is_too_long = split.critical_path_ns > system.tasks[split.at].deadline_ns;
    let verdict = if is_too_long { ", so no number of cores meets its deadline" } else { "" };
    let delay = split.delay.as_ref().map(|delay| {
        let (signal, length) = (quoted(&delay.resource), rounded_up(delay.critical_path_ns));
        format!(
            "\nWith {signal} delayed by one period (a flow, read with delay = 1), it would take {length}."
        )
    });
    format!("Its critical path takes {length}{verdict}: {path}.{}", delay.unwrap_or_default())
}

fn abridged(names: &[String], between: &str) -> String {
    match names {
        [first, second, rest @ .., last] if names.len() > MOST_NAMED => {
            [first.as_str(), second, &format!("{} more", rest.len()), last].join(between)
        }
        _ => names.join(between),
    }
}
