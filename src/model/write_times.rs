//! Writing measured times into a model's own text.

use toml_edit::{InlineTable, Item, TableLike, Value};

use super::write::{set, tables};
use super::{Access, CoreId, Model, PerTask, Task, Transfer};
use crate::error::Result;
use crate::time::{self, Ns};

/// Begins the comment beside `measured`.
const NOTE: &str = "# not proved; ";

/// What a run says of one task.
pub struct TaskTimes {
    /// The core that it ran on.
    pub core: CoreId,
    pub wcet: Ns,
    /// What the wcet rests on, for a comment.
    pub evidence: String,
    pub cooperative: Option<Ns>,
    pub suspends: Option<Ns>,
    pub suspensions: Option<u64>,
    /// These three are in the task's order.
    pub accesses: Vec<Access>,
    pub transfers: Vec<Transfer>,
    pub items: Vec<Option<Ns>>,
}

impl Model {
    /// The model's text with these times, of which each task has one or none. All else stays as it is.
    pub(crate) fn text_with_times(&self, times: &PerTask<Option<TaskTimes>>) -> Result<String> {
        self.edited(|document| {
            let has_lines = document.get("task").is_some_and(Item::is_array_of_tables);
            for ((table, task), times) in
                tables(document.get_mut("task")).into_iter().zip(&self.tasks).zip(times)
            {
                let Some(times) = times else { continue };
                write_task(table, task, times);
                if let Some(value) =
                    table.get_mut("measured").and_then(Item::as_value_mut).filter(|_| has_lines)
                {
                    let old = value.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or("");
                    if old.trim().is_empty() || old.contains(NOTE) {
                        value.decor_mut().set_suffix(format!("  {NOTE}{}", times.evidence));
                    }
                }
            }
        })
    }
}

fn duration(time: Ns) -> Value {
    time::exact(time).into()
}

fn write_task(table: &mut dyn TableLike, task: &Task, times: &TaskTimes) {
    let list = table.get_mut("wcet").and_then(Item::as_array_mut);
    match list.filter(|list| list.len() > times.core.0 && !task.wcets.is_empty()) {
        Some(list) => _ = list.replace(times.core.0, duration(times.wcet)),
        None => set(table, "wcet", duration(times.wcet)),
    }
    set(table, "measured", true.into());
    if let Some(stretch) = times.cooperative {
        set(table, "cooperative", duration(stretch));
    }
    if let Some(time) = times.suspends {
        set(table, "suspends", duration(time));
    }
    if let Some(count) =
        times.suspensions.filter(|_| times.suspensions != task.suspension().and_then(|waits| waits.count))
    {
        set(table, "suspensions", (count as i64).into());
    }
    for (key, write) in [("reads", false), ("writes", true)] {
        let pairs = task.accesses.iter().zip(&times.accesses).filter(|(old, _)| old.write == write);
        let changes = pairs.map(|(old, new)| {
            let length =
                new.length.filter(|_| new.length != old.length).map(|length| ("length", duration(length)));
            count(old.count, new.count).into_iter().chain(length).collect()
        });
        write_entries(table.get_mut(key), "resource", changes.collect());
    }
    for (key, send) in [("sends", true), ("receives", false)] {
        let pairs = task.transfers.iter().zip(&times.transfers).filter(|(old, _)| old.send == send);
        let changes = pairs.map(|(old, new)| count(old.count, new.count).into_iter().collect());
        write_entries(table.get_mut(key), "queue", changes.collect());
    }
    let stages =
        table.get_mut("pool").and_then(Item::as_table_like_mut).and_then(|pool| pool.get_mut("stages"));
    for (stage, time) in tables(stages).into_iter().zip(&times.items) {
        time.iter().for_each(|&time| set(stage, "time", duration(time)));
    }
}

fn count(old: u64, new: u64) -> Option<(&'static str, Value)> {
    (new != old).then(|| ("count", i64::try_from(new).unwrap_or(i64::MAX).into()))
}

/// Gives each entry of a list its `changes`. A bare name that needs one becomes a table, under `key`.
fn write_entries(list: Option<&mut Item>, key: &str, changes: Vec<Vec<(&str, Value)>>) {
    let Some(Item::Value(value)) = list else {
        for (table, changes) in tables(list).into_iter().zip(changes) {
            changes.into_iter().for_each(|(key, value)| set(table, key, value));
        }
        return;
    };
    let entries: Vec<&mut Value> = match value {
        Value::Array(list) => list.iter_mut().collect(),
        single => vec![single],
    };
    for (entry, changes) in entries.into_iter().zip(changes).filter(|(_, changes)| !changes.is_empty()) {
        if let Some(name) = entry.as_str() {
            let mut table = Value::from(InlineTable::from_iter([(key, name)]));
            *table.decor_mut() = entry.decor().clone();
            *entry = table;
        }
        if let Some(table) = entry.as_inline_table_mut() {
            changes.into_iter().for_each(|(key, value)| set(table, key, value));
            table.fmt();
        }
    }
}
