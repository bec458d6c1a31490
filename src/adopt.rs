//! A first model, from the trace of a program that marks its own jobs.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use crate::error::{Error, Result};
use crate::formats::Account;
use crate::model::Model;
use crate::time::{self, LONGEST, Ns};
use crate::trace::marks::{Kind, Marked, Marks, Use};
use crate::trace::{three_digits, with_margin};

/// For what a queue's marks do not tell.
const ASSUMED_STALL: &str = "100ms";
const ASSUMED_CAPACITY: u64 = 16;
/// The percentile that is the longest sample, in hundredths.
pub const ALL: u64 = 10_000;

pub struct Options {
    /// In percent.
    pub margin: u64,
    /// In hundredths.
    pub percentile: u64,
    pub cores: Option<usize>,
    /// Whether cores, priorities and mechanisms are left to the planner.
    pub is_open: bool,
    /// The C header that declares the types of the shared data.
    pub header: Option<String>,
}

struct Writer<'a> {
    marks: &'a Marks,
    options: &'a Options,
    cores: usize,
    text: String,
    account: Account,
}

/// `name` stands for the trace.
pub fn model(name: &str, marks: &Marks, options: &Options) -> Result<(Model, Account)> {
    let cores = options.cores.unwrap_or(marks.cpus.len());
    if cores < marks.cpus.len() && !options.is_open {
        return Err(Error::new(format!("the jobs in {name} use {} CPUs", marks.cpus.len()))
            .help("give --cores at least that, or add --drop-mapping"));
    }
    let mut writer = Writer { marks, options, cores, text: String::new(), account: Account::default() };
    _ = writeln!(
        writer.text,
        "# From the marks in {}. The times are measured, not proved, and hold for the machine that ran it.\n\
         format = 1\ncores = {cores}",
        name.replace(char::is_control, " ")
    );
    marks.tasks.iter().for_each(|task| writer.task(task));
    let mut shared = BTreeMap::<(bool, &str), &Use>::new();
    for one in marks.tasks.iter().flat_map(|task| task.uses.values()) {
        let largest = shared.entry((one.kind.is_queue(), &one.name)).or_insert(one);
        *largest = if one.bytes > largest.bytes { one } else { largest };
    }
    shared.values().for_each(|one| writer.shared(one));
    writer.account.assumed.add("each deadline is the task's period, and no release has jitter");
    if shared.is_empty() {
        writer.account.assumed.add("the tasks share no data, since no access was marked");
    }
    writer
        .account
        .left_out
        .add("threads and handlers with no marks: give them as a platform's [[foreign]] load");
    let model = Model::parse(&format!("the model of {name}"), &writer.text)?;
    Ok((model, writer.account))
}

impl Writer<'_> {
    fn task(&mut self, task: &Marked) {
        let probe = &task.probe;
        self.table("task", &probe.name);
        self.arrivals(task);
        let (execution, evidence) = self.measured(task, task.jobs.iter().map(|job| job.own), probe.execution);
        let lengths: Vec<_> = task.uses.values().map(|one| self.length(task, one)).collect();
        let in_accesses = task
            .uses
            .values()
            .zip(&lengths)
            .map(|(one, length)| length.unwrap_or(0).saturating_mul(one.most));
        let wcet = execution.max(three_digits(in_accesses.fold(0, Ns::saturating_add)));
        self.key("wcet", format_args!("{} # {evidence}", duration(wcet)));
        if probe.waits > 0 || task.jobs.iter().any(|job| job.waiting > 0) {
            let (waiting, evidence) =
                self.measured(task, task.jobs.iter().map(|job| job.waiting), probe.waiting);
            self.key("suspends", format_args!("{} # {evidence}", duration(waiting)));
            self.key("suspensions", probe.waits.max(1));
        }
        self.key("measured", true);
        if probe.handler {
            self.key("interrupt", true);
        }
        self.mapping(task);
        let keys = [
            ("reads", Kind::Read),
            ("writes", Kind::Write),
            ("receives", Kind::Receive),
            ("sends", Kind::Send),
        ];
        for (key, kind) in keys {
            let uses =
                task.uses.values().zip(&lengths).filter(|(one, _)| one.kind == kind && self.is_kept(one));
            let items: Vec<_> = uses.map(|(one, &length)| item(one, length)).collect();
            if !items.is_empty() {
                self.key(key, format_args!("[{}]", items.join(", ")));
            }
        }
        if task.lost() > 0 {
            let note =
                "the trace has only some of their jobs, so the program's own maxima stand in for the rest";
            let list =
                if self.options.percentile == ALL { note } else { "the trace has only some of their jobs" };
            self.account.read.about(list, &probe.name);
        }
    }

    fn arrivals(&mut self, task: &Marked) {
        if let Some(grid) = &task.grid {
            self.account.read.about("periodic", &task.probe.name);
            return self.key("period", duration(grid.period));
        }
        let (gap, margin) = (task.least_gap(), self.options.margin);
        let period = (gap.min(LONGEST) * 100 / (100 + margin)).max(1);
        let period = period - period % 10u64.pow(period.ilog10().saturating_sub(2));
        let evidence = format!("least gap: {}; margin {margin}%", time::rounded_down(gap));
        self.key("period", format_args!("{} # {evidence}", duration(period)));
        self.key("arrival", string("sporadic"));
        self.account.read.about("sporadic", &task.probe.name);
    }

    fn mapping(&mut self, task: &Marked) {
        let name = &task.probe.name;
        if self.options.is_open {
            return;
        }
        match Vec::from_iter(task.cpus())[..] {
            [cpu] => self.key("core", self.marks.core_of(cpu, self.cores).unwrap_or(0)),
            _ => self.account.left_out.about("the core of those that moved between CPUs", name),
        }
        if task.probe.realtime {
            self.key("priority", task.probe.priority);
        } else {
            self.account.left_out.about("the priority of those that were not real-time threads", name);
        }
    }

    /// A time with its margin, and where it comes from. `maximum` is the probe's own.
    fn measured(&self, task: &Marked, samples: impl Iterator<Item = Ns>, maximum: Ns) -> (Ns, String) {
        let Options { margin, percentile, .. } = *self.options;
        let mut samples: Vec<Ns> = samples.collect();
        samples.sort_unstable();
        let count = samples.len() as u64;
        let longest = samples.last().copied().max(self.marks.of_lost(task, maximum)).unwrap_or(maximum);
        let (time, which) = if percentile == ALL || count == 0 {
            (longest, format!("longest of {}", count.saturating_add(task.lost())))
        } else {
            let time = samples[((count * percentile).div_ceil(ALL) - 1) as usize];
            (
                time,
                format!("p{} of {count} (longest: {})", percentile as f64 / 100.0, time::rounded_up(longest)),
            )
        };
        (with_margin(time, margin), format!("{which}: {}; margin {margin}%", time::rounded_up(time)))
    }

    fn length(&self, task: &Marked, one: &Use) -> Option<Ns> {
        let sections = task.spans.iter().filter(|span| span.place == Some(one.place));
        Some(self.measured(task, sections.map(|span| span.own), one.length?).0)
    }

    fn is_kept(&self, one: &Use) -> bool {
        !one.kind.is_queue() || self.marks.users(&one.name, Kind::Send).next().is_some()
    }

    fn shared(&mut self, one: &Use) {
        if !self.is_kept(one) {
            return self.account.left_out.about("queues that no marked task sends to", &one.name);
        }
        self.table(if one.kind.is_queue() { "queue" } else { "resource" }, &one.name);
        self.key("size", one.bytes.max(1));
        let is_name = |c_type: &&String| {
            c_type.chars().all(|letter| letter.is_ascii_alphanumeric() || "_ ".contains(letter))
        };
        if let Some((header, c_type)) = self.options.header.as_ref().zip(one.c_type.as_ref().filter(is_name))
        {
            self.key("type", string(c_type));
            self.key("header", string(header));
        }
        if one.kind.is_queue() {
            self.queue(&one.name);
        } else if !self.options.is_open {
            let lock = self.marks.stand_in(&one.name).name();
            self.key("mechanism", string(lock));
            self.account.assumed.about(format!("the program's own protection is like {lock}"), &one.name);
        }
    }

    fn queue(&mut self, name: &str) {
        let rate = |kind| -> Option<u128> {
            let each = |(task, one): (&Marked, &Use)| {
                Some(
                    u128::from(one.most.min(u32::MAX.into())) * u128::from(LONGEST)
                        / u128::from(task.grid.as_ref()?.period),
                )
            };
            self.marks.users(name, kind).map(each).sum()
        };
        let (sent, received) = (rate(Kind::Send), rate(Kind::Receive));
        if received == Some(0) {
            self.key("stall", format_args!("{} # assumed", string(ASSUMED_STALL)));
            let note = format!("something with no marks takes each message within {ASSUMED_STALL}");
            self.account.assumed.about(note, name);
        } else if sent.is_none() || received < sent {
            self.key("capacity", format_args!("{ASSUMED_CAPACITY} # assumed"));
            self.key("when_full", string("drop_newest"));
            self.account.assumed.about("messages may be dropped, as the receivers may not keep up", name);
        }
    }

    fn table(&mut self, kind: &str, name: &str) {
        _ = writeln!(self.text, "\n[[{kind}]]\nname = {}", string(name));
    }

    fn key(&mut self, key: &str, value: impl Display) {
        _ = writeln!(self.text, "{key} = {value}");
    }
}

fn item(one: &Use, length: Option<Ns>) -> String {
    let count = (one.most > 1).then(|| format!(", count = {}", one.most));
    let more: String =
        count.into_iter().chain(length.map(|length| format!(", length = {}", duration(length)))).collect();
    let (key, name) = (if one.kind.is_queue() { "queue" } else { "resource" }, string(&one.name));
    if more.is_empty() { name } else { format!("{{ {key} = {name}{more} }}") }
}

fn string(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

fn duration(time: Ns) -> String {
    string(&time::exact(time))
}
