//! The text of an imported model, laid out to be kept and edited.

use std::fmt::{Display, Write};

use super::sharing::{Access, Sharing};
use super::tasks::Task;
use super::{Chain, Draft, MOST_COUNTED};
use crate::formats::account::wrapped;
use crate::model::{PerTask, TaskId};
use crate::time::{self, Ns};

/// A list that is longer than this has a line for each item.
const LONGEST_LIST: usize = 88;

/// The model, under `heading` as a comment. Each chain lists places in `tasks`.
pub fn model(
    heading: &str,
    draft: &Draft,
    tasks: &PerTask<Task>,
    sharing: &Sharing,
    chains: &[Chain],
) -> String {
    let mut text = Text::default();
    heading.lines().for_each(|line| text.comment(line));
    text.0.push('\n');
    text.key("format", 1);
    let named = draft.cores.iter().enumerate().filter(|(_, name)| !name.is_empty());
    let named: Vec<_> = named.map(|(core, name)| format!("{core} is {name}")).collect();
    if !named.is_empty() {
        wrapped(&format!("Core {}.", named.join(", "))).iter().for_each(|line| text.comment(line));
    }
    text.key("cores", draft.cores.len());
    for at in tasks.keys() {
        text.task(at, draft, tasks);
        for (key, write) in [("reads", false), ("writes", true)] {
            let accesses = sharing.accesses[at].iter().filter(|access| access.write == write);
            text.list(key, accesses.map(|one| access(one, sharing)));
        }
    }
    for resource in &sharing.resources {
        text.table("resource", &resource.name);
        if !resource.labels.is_empty() {
            wrapped(&resource.labels.join(", ")).iter().for_each(|line| text.comment(line));
        }
        text.key("size", resource.bytes);
        text.choice("mechanism", resource.mechanisms.iter().map(|mechanism| string(mechanism.name())));
    }
    for chain in chains {
        text.table("chain", &chain.name);
        text.list("tasks", chain.processes.iter().map(|&task| string(&tasks.raw[task].name)));
        text.time("deadline", chain.deadline.unwrap_or(0));
    }
    text.0
}

#[derive(Default)]
struct Text(String);

impl Text {
    fn task(&mut self, at: TaskId, draft: &Draft, tasks: &PerTask<Task>) {
        let Task { name, arrivals, after, deadline, process: place } = &tasks[at];
        let process = &draft.processes[*place];
        self.table("task", name);
        if let Some(earlier) = after {
            self.key("after", string(&tasks[*earlier].name));
        } else {
            self.time("period", arrivals.period);
            if arrivals.max_gap != Some(arrivals.period) {
                self.key("arrival", "\"sporadic\"");
                self.time("max_gap", arrivals.max_gap.unwrap_or(0));
            }
            self.time("offset", arrivals.offset);
            self.time("jitter", arrivals.jitter);
        }
        self.choice("wcet", process.wcets.iter().map(|&wcet| string(&time::exact(wcet))));
        self.time("deadline", if *deadline == arrivals.period { 0 } else { *deadline });
        self.time("suspends", process.suspends);
        if let Some(count) =
            process.suspensions.filter(|&count| process.suspends > 0 && count <= MOST_COUNTED)
        {
            self.key("suspensions", count);
        }
        if process.interrupt {
            self.key("interrupt", true);
        } else if process.non_preemptive {
            self.key("preemptive", false);
        } else {
            self.time("cooperative", process.cooperative.unwrap_or(0));
        }
        self.choice("core", process.cores.iter().map(ToString::to_string));
        if process.cores.len() != 1 && at.0 > 0 && tasks.raw[at.0 - 1].process == *place {
            self.key("same_core_as", string(&tasks.raw[at.0 - 1].name));
        }
        if let Some(priority) = process.priority {
            self.key("priority", priority);
        }
    }

    fn comment(&mut self, line: &str) {
        _ = writeln!(self.0, "{}", format!("# {}", line.replace(char::is_control, " ")).trim_end());
    }

    fn table(&mut self, kind: &str, name: &str) {
        _ = writeln!(self.0, "\n[[{kind}]]\nname = {}", string(name));
    }

    fn key(&mut self, key: &str, value: impl Display) {
        _ = writeln!(self.0, "{key} = {value}");
    }

    /// Nothing for zero.
    fn time(&mut self, key: &str, time: Ns) {
        if time > 0 {
            self.key(key, string(&time::exact(time)));
        }
    }

    /// Nothing for no items.
    fn list(&mut self, key: &str, items: impl Iterator<Item = String>) {
        let items: Vec<_> = items.collect();
        match items.join(", ") {
            line if line.is_empty() => {}
            line if line.len() <= LONGEST_LIST => self.key(key, format_args!("[{line}]")),
            _ => self.key(key, format_args!("[\n  {},\n]", items.join(",\n  "))),
        }
    }

    /// A single item has no brackets.
    fn choice(&mut self, key: &str, items: impl ExactSizeIterator<Item = String>) {
        if items.len() == 1 { self.key(key, items.collect::<String>()) } else { self.list(key, items) }
    }
}

fn string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn access(access: &Access, sharing: &Sharing) -> String {
    let name = string(&sharing.resources[access.resource].name);
    let count = (access.count > 1).then(|| format!(", count = {}", access.count));
    let length = access.length.map(|length| format!(", length = \"{}\"", time::exact(length)));
    let more: String = count.into_iter().chain(length).collect();
    if more.is_empty() { name } else { format!("{{ resource = {name}{more} }}") }
}
