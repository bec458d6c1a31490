//! A first model, from the trace of a program that was watched, or that marks its own jobs.

pub mod bursts;
mod nesting;

use std::collections::{BTreeMap, BTreeSet};

use self::nesting::{Path, Sections};
use crate::error::{Error, Result};
use crate::formats::Account;
use crate::model::file::{self, Entry, File, Key};
use crate::model::{Discard, Mechanism, Model};
use crate::time::{self, LONGEST, Ns};
use crate::trace::marks::{Kind, Marked, Marks, Use};
use crate::trace::{three_digits, with_margin};

/// For what a queue's marks do not tell.
const ASSUMED_STALL: Ns = 100_000_000;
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
    /// The protocol of the program's locks between threads, if the user says.
    pub mutex: Option<Mechanism>,
    /// The C header that declares the types of the shared data.
    pub header: Option<String>,
}

struct Adopter<'a> {
    marks: &'a Marks,
    options: &'a Options,
    cores: usize,
    account: Account,
    /// Pairs of names, of which the second was used within a section of the first.
    nests: BTreeSet<(String, String)>,
}

/// An entry of `reads` or `writes`, and how long its accesses take in all.
struct Nested {
    kind: Kind,
    entry: Entry<file::Access>,
    time: Ns,
}

/// `name` stands for the trace.
pub fn model(name: &str, marks: &Marks, options: &Options) -> Result<(Model, Account)> {
    let cores = options.cores.unwrap_or(marks.cpus.len());
    if cores < marks.cpus.len() && !options.is_open {
        return Err(Error::new(format!("the jobs in {name} use {} CPUs", marks.cpus.len()))
            .help("give --cores at least that, or add --drop-mapping"));
    }
    let mut adopter = Adopter { marks, options, cores, account: Account::default(), nests: BTreeSet::new() };
    let task = Key::list(marks.tasks.iter().map(|task| adopter.task(task)));
    let mut shared = BTreeMap::<(bool, &str), &Use>::new();
    for one in marks.tasks.iter().flat_map(|task| task.uses.values()) {
        let largest = shared.entry((one.kind.is_queue(), &one.name)).or_insert(one);
        *largest = if one.bytes > largest.bytes { one } else { largest };
    }
    let of_kind = |is_queue| shared.values().filter(move |one| one.kind.is_queue() == is_queue);
    let masked = adopter.masked();
    let resource = Key::list(of_kind(false).map(|one| adopter.resource(one, masked.contains(&one.name))));
    let queue = Key::list(of_kind(true).filter_map(|one| adopter.queue(one)));
    adopter.account.assumed.add("each deadline is the task's period, and no release has jitter");
    adopter.note_what_is_unseen(shared.is_empty());
    let heading = format!(
        "From the {} in {}. The times are measured, not proved, and hold for the machine that ran it.",
        if marks.header.watched.is_some() { "threads" } else { "marks" },
        name.replace(char::is_control, " ")
    );
    let assumption = Key::list(adopter.account.assumptions_of("The first model"));
    let text = File { task, resource, queue, assumption, ..File::new(&heading, cores) }.text()?;
    Ok((Model::parse(&format!("the model of {name}"), &text)?, adopter.account))
}

type Entries = Key<file::List<Entry<file::Access>>>;

impl Nested {
    /// The reads, the writes, and a time that holds them all.
    fn lists(all: Vec<Self>) -> (Entries, Entries, Ns) {
        let time = three_digits(all.iter().map(|one| one.time).fold(0, Ns::saturating_add));
        let (writes, reads): (Vec<_>, Vec<_>) = all.into_iter().partition(|one| one.kind.is_write());
        let list = |those: Vec<Self>| Key::list(those.into_iter().map(|one| one.entry));
        (list(reads), list(writes), time)
    }
}

impl Adopter<'_> {
    fn note_what_is_unseen(&mut self, shares_nothing: bool) {
        let Account { assumed, left_out, .. } = &mut self.account;
        let Some(watched) = &self.marks.header.watched else {
            if shares_nothing {
                assumed.add("the tasks share no data, since no access was marked");
            }
            return left_out
                .add("threads and handlers with no marks: give them as a platform's [[foreign]] load");
        };
        assumed.add(if watched.has_sections {
            "the tasks share only what their pthread mutexes protect"
        } else {
            "the tasks share no mutex: to see those, let `hemiola watch` start the program"
        });
        left_out.add("threads with no jobs, and interrupts: give them as a platform's [[foreign]] load");
        for name in &self.marks.left_out {
            left_out.about(
                "normal threads that share no mutex with a real-time one, and those with one job",
                name,
            );
        }
    }

    fn task(&mut self, task: &Marked) -> file::Task {
        let probe = &task.probe;
        let (execution, evidence) =
            self.measured(task, task.jobs.iter().map(|job| job.execution()), probe.execution);
        let nests = nesting::find(task);
        let is_flat =
            |one: &&Use| !one.kind.is_queue() && !nests.keys().any(|path| path.contains(&one.place));
        let flat = task.uses.values().filter(is_flat).map(|one| {
            let length = self.length(task, one);
            let time = length.unwrap_or(0).saturating_mul(one.most);
            Nested { kind: one.kind, entry: Entry::access(&one.name, one.most, length), time }
        });
        let accesses: Vec<_> = flat.chain(self.within(task, &nests, &[])).collect();
        let pairs = nests.keys().flat_map(|path| path.windows(2));
        self.nests
            .extend(pairs.map(|pair| (task.uses[&pair[0]].name.clone(), task.uses[&pair[1]].name.clone())));
        let (reads, writes, in_accesses) = Nested::lists(accesses);
        let wcet = execution.max(in_accesses);
        let [receives, sends] = [Kind::Receive, Kind::Send].map(|kind| {
            let kept = task.uses.values().filter(|one| one.kind == kind && self.has_sender(one));
            Key::list(kept.map(|one| Entry::transfer(&one.name, one.most)))
        });
        let mut table = file::Task {
            name: Key::new(&probe.name),
            wcet: Key::choice([wcet]).beside(&evidence),
            measured: Key::flag(true),
            interrupt: Key::flag(probe.handler),
            reads,
            writes,
            receives,
            sends,
            ..self.arrivals(task)
        };
        if probe.waits > 0 || task.jobs.iter().any(|job| job.waiting > 0) {
            let (waiting, evidence) =
                self.measured(task, task.jobs.iter().map(|job| job.waiting), probe.waiting);
            table.suspends = Key::new(waiting).beside(&evidence);
            table.suspensions = Key::new(probe.waits.max(1));
        }
        if !self.options.is_open {
            self.mapping(task, &mut table);
        }
        if task.lost() > 0 {
            let note =
                "the trace has only some of their jobs, so the program's own maxima stand in for the rest";
            let list =
                if self.options.percentile == ALL { note } else { "the trace has only some of their jobs" };
            self.account.read.about(list, &probe.name);
        }
        table
    }

    /// The sections directly within the one at `around`.
    fn within(&self, task: &Marked, nests: &BTreeMap<Path, Sections>, around: &[u32]) -> Vec<Nested> {
        let inner =
            nests.iter().filter(|(path, _)| path.split_last().is_some_and(|(_, rest)| rest == around));
        let entries = inner.map(|(path, sections)| {
            let one = &task.uses[&path[around.len()]];
            let (reads, writes, inner) = Nested::lists(self.within(task, nests, path));
            let own = self.measured(task, sections.lengths.iter().copied(), one.length.unwrap_or(0)).0;
            let (resource, length) = (Key::new(&one.name), own.max(inner));
            let count = Key::maybe((sections.most > 1).then_some(sections.most));
            let access = file::Access {
                resource,
                count,
                length: Key::new(length),
                reads,
                writes,
                ..Default::default()
            };
            Nested { kind: one.kind, entry: access.into(), time: length.saturating_mul(sections.most) }
        });
        entries.collect()
    }

    fn arrivals(&mut self, task: &Marked) -> file::Task {
        let (name, margin) = (&task.probe.name, self.options.margin);
        let instants: Vec<_> = task.releases().into_iter().map(|(_, instant)| instant).collect();
        let burst = bursts::find(&instants)
            .filter(|burst| task.lost() == 0 && (burst.is_usual || task.grid.is_none()));
        let shortened = |time: Ns| {
            let time = (time.min(LONGEST) * 100 / (100 + margin)).max(1);
            time - time % 10u64.pow(time.ilog10().saturating_sub(2))
        };
        if let Some(bursts::Burst { count, window, gap, .. }) = burst {
            self.account.read.about("in bursts", name);
            // Jobs that start one after the other may have arrived at once.
            let period = shortened(window);
            let is_known = task.jobs.iter().all(|job| job.arrival.is_some()) && gap > 0;
            let gap = Some(shortened(gap)).filter(|&gap| is_known && gap.saturating_mul(count) < period);
            let evidence = format!(
                "least time for {} arrivals: {}; margin {margin}%",
                count + 1,
                time::rounded_down(window)
            );
            let burst = Key::new(file::Burst { count: Key::new(count), gap: Key::maybe(gap) });
            return file::Task { period: Key::new(period).beside(&evidence), burst, ..Default::default() };
        } else if let Some(grid) = &task.grid {
            self.account.read.about("periodic", name);
            return file::Task { period: Key::new(grid.period), ..Default::default() };
        }
        let evidence = format!("least gap: {}; margin {margin}%", time::rounded_down(task.least_gap()));
        self.account.read.about("sporadic", name);
        let (period, arrival) =
            (Key::new(shortened(task.least_gap())).beside(&evidence), Key::new(file::Arrival::Sporadic));
        file::Task { period, arrival, ..Default::default() }
    }

    fn mapping(&mut self, task: &Marked, table: &mut file::Task) {
        let name = &task.probe.name;
        match Vec::from_iter(task.cpus())[..] {
            [cpu] => table.core = Key::choice([self.marks.core_of(cpu, self.cores).unwrap_or_default()]),
            _ => self.account.left_out.about("the core of those that moved between CPUs", name),
        }
        if task.probe.realtime {
            table.priority = Key::new(task.probe.priority);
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

    fn has_sender(&self, queue: &Use) -> bool {
        self.marks.users(&queue.name, Kind::Send).next().is_some()
    }

    /// The keys `type` and `header`.
    fn c_type(&self, one: &Use) -> (Key<String>, Key<String>) {
        let is_name = |c_type: &&String| crate::model::CType::is_name(c_type);
        let (c_type, header) = one.c_type.as_ref().filter(is_name).zip(self.options.header.as_ref()).unzip();
        (Key::maybe(c_type), Key::maybe(header))
    }

    /// The data that a handler uses, which no mutex can protect, and all that is used within its sections.
    fn masked(&self) -> BTreeSet<String> {
        let uses =
            self.marks.tasks.iter().filter(|task| task.probe.handler).flat_map(|task| task.uses.values());
        let mut open: Vec<_> = uses.filter(|one| !one.kind.is_queue()).map(|one| &one.name).collect();
        let mut masked = BTreeSet::new();
        while let Some(name) = open.pop() {
            if masked.insert(name.clone()) {
                open.extend(self.nests.iter().filter(|(outer, _)| outer == name).map(|(_, inner)| inner));
            }
        }
        masked
    }

    fn resource(&mut self, one: &Use, is_masked: bool) -> file::Resource {
        // A watched program keeps its mutexes, whatever is planned.
        let seen = self.marks.header.resources.iter().find(|info| info.name == one.name);
        if let Some(seen) =
            seen.and_then(|info| Mechanism::ALL.into_iter().find(|one| one.name() == info.mechanism))
        {
            let (name, mechanism) = (Key::new(&one.name), Key::choice([self.options.mutex.unwrap_or(seen)]));
            return file::Resource { name, size: Key::new(1u64), mechanism, ..Default::default() };
        }
        let (lock, note) = match self.options.mutex {
            _ if is_masked => {
                (Mechanism::Msrp, "the program masks interrupts and spins, as msrp does".into())
            }
            Some(lock) => (lock, format!("the program's lock is {lock}, as --mutex says")),
            None => (
                Mechanism::Plain,
                "the program's lock is a plain mutex: if it has a protocol, give --mutex".into(),
            ),
        };
        let lock = (!self.options.is_open).then_some(lock);
        if lock.is_some() {
            self.account.assumed.about(note, &one.name);
        }
        let (name, size, (r#type, header)) =
            (Key::new(&one.name), Key::new(one.bytes.max(1)), self.c_type(one));
        file::Resource { name, size, r#type, header, mechanism: Key::choice(lock), ..Default::default() }
    }

    fn queue(&mut self, one: &Use) -> Option<file::Queue> {
        let name = &one.name;
        if !self.has_sender(one) {
            self.account.left_out.about("queues that no marked task sends to", name);
            return None;
        }
        let (size, (r#type, header)) = (Key::new(one.bytes.max(1)), self.c_type(one));
        let mut table = file::Queue { name: Key::new(name), size, r#type, header, ..Default::default() };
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
            table.stall = Key::new(ASSUMED_STALL).beside("assumed");
            let note =
                format!("something with no marks takes each message within {}", time::exact(ASSUMED_STALL));
            self.account.assumed.about(note, name);
        } else if sent.is_none() || received < sent {
            table.capacity = Key::new(ASSUMED_CAPACITY).beside("assumed");
            table.when_full = Key::new(Discard::Newest);
            self.account.assumed.about("messages may be dropped, as the receivers may not keep up", name);
        }
        Some(table)
    }
}
