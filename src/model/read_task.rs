//! One `[[task]]` table.

use super::names::Names;
use super::{
    Access, Arrival, CoreId, Overrun, Preemption, Release, Suspension, Task, TaskKind, pool, release,
};
use crate::input::{Fields, Problems, Value, quoted};
use crate::time::{self, LONGEST, Ns};

pub const KEYS: &[&str] = &[
    "name",
    "period",
    "arrival",
    "max_gap",
    "wcet",
    "deadline",
    "jitter",
    "offset",
    "preemptive",
    "core",
    "priority",
    "reads",
    "writes",
    "sends",
    "receives",
    "same_core_as",
    "apart_from",
    "own_core",
    "suspends",
    "suspensions",
    "interrupt",
    "cooperative",
    "event",
    "after",
    "overrun",
    "stack",
    "measured",
    "pool",
];
const ACCESS_KEYS: &[&str] = &["resource", "count", "length", "delay"];
const MOST_ACCESSES: i64 = 1_000_000;
const LARGEST_STACK: i64 = 1 << 30;

/// What a task can refer to.
pub struct Context<'a> {
    pub cores: usize,
    pub tasks: &'a Names<'a>,
    pub resources: &'a Names<'a>,
}

pub fn task(position: usize, fields: &Fields<'_>, context: &Context<'_>, problems: &mut Problems) -> Task {
    let name = context.tasks.name(position);
    let period = if fields.get("after").is_some() {
        fields.get("period")
    } else {
        fields.require("period", "\"5ms\"", problems)
    };
    let period = period.and_then(|value| value.positive_duration(problems));
    let cores = cores(fields, "core", context.cores, problems);
    let (wcet, wcets) = wcet(fields, context.cores, problems).unzip();
    let wcets = wcets.unwrap_or_default();
    let mut accesses = Vec::new();
    for (key, write) in [("reads", false), ("writes", true)] {
        accesses
            .extend(fields.items(key).into_iter().filter_map(|item| access(item, write, context, problems)));
    }
    if let Some(least) = cores.iter().filter_map(|&core| wcets.get(core.0).copied().or(wcet)).min() {
        check_lengths(name, least, &accesses, fields, problems);
    }
    let mut others =
        |key| fields.items(key).into_iter().filter_map(|item| context.tasks.find(item, problems)).collect();
    let (same_core_as, apart_from) = (others("same_core_as"), others("apart_from"));
    let deadline = fields.get("deadline").and_then(|value| value.positive_duration(problems));
    let event = fields.flag("event", problems).unwrap_or(false);
    let overrun =
        fields.get("overrun").and_then(|value| value.one_of(&["catch_up", "skip", "stop"], problems));
    let release = match release::arrival(fields, period, event, problems) {
        Arrival::Sporadic { max_gap } if event => Release::Event { max_gap },
        arrival => Release::Clock(arrival),
    };
    let kind = kind(fields, &accesses, context.cores, problems);
    Task {
        name: name.to_owned(),
        kind,
        release,
        period: period.unwrap_or(LONGEST),
        wcet: wcet.unwrap_or(1),
        wcets: wcets.into(),
        measured: fields.flag("measured", problems).unwrap_or(false),
        deadline: deadline.or(period).unwrap_or(LONGEST),
        jitter: fields.duration("jitter", problems).unwrap_or(0),
        offset: fields.duration("offset", problems).unwrap_or(0),
        overrun: [Overrun::CatchUp, Overrun::Skip, Overrun::Stop][overrun.unwrap_or(0)],
        stack: fields.integer("stack", 1..=LARGEST_STACK, problems).map(i64::unsigned_abs),
        cores,
        priority: fields.integer("priority", i32::MIN.into()..=i32::MAX.into(), problems),
        same_core_as,
        apart_from,
        own_core: fields.flag("own_core", problems).unwrap_or(false),
        accesses,
        transfers: Vec::new(),
        span: fields.span_of("name"),
    }
}

/// The longest wcet, and that of each core if there is a list.
fn wcet(fields: &Fields<'_>, cores: usize, problems: &mut Problems) -> Option<(Ns, Vec<Ns>)> {
    let value = fields.require("wcet", "\"1.2ms\"", problems)?;
    let times: Vec<_> = value.items().into_iter().map(|item| item.positive_duration(problems)).collect();
    if value.is_list() && times.len() != cores {
        problems
            .add(
                &value.span(),
                format_args!("this list has {} wcets, and the model has cores = {cores}", times.len()),
            )
            .help("give one for each core, or one for all with no brackets");
        return None;
    }
    let times: Vec<Ns> = times.into_iter().collect::<Option<_>>()?;
    Some((times.iter().copied().max()?, if value.is_list() { times } else { Vec::new() }))
}

/// Reports keys that contradict each other.
fn kind(fields: &Fields<'_>, accesses: &[Access], cores: usize, problems: &mut Problems) -> TaskKind {
    let suspends = fields.duration("suspends", problems).unwrap_or(0);
    let suspensions = fields.integer("suspensions", 1..=MOST_ACCESSES, problems).map(i64::unsigned_abs);
    let preemptive = fields.flag("preemptive", problems).unwrap_or(true);
    let cooperative = fields.get("cooperative").and_then(|value| value.positive_duration(problems));
    let interrupt = fields.flag("interrupt", problems).unwrap_or(false);
    let pool = fields.get("pool").and_then(|value| pool::read(value, cores, problems));
    let (waits, follows) = ("move this work to a task with `after`", fields.get("after").is_some());
    let nests = "remove the line: handlers of equal priority do not interrupt each other";
    let clashes = [
        (interrupt && suspends > 0, "suspends", "a handler never suspends", waits),
        (interrupt && pool.is_some(), "pool", "a handler cannot wait for a pool", waits),
        (interrupt && follows, "after", "no task can release a handler", "remove `interrupt` or `after`"),
        (
            interrupt && !preemptive,
            "preemptive",
            "a more urgent handler can always interrupt this one",
            nests,
        ),
        (interrupt && cooperative.is_some(), "cooperative", "a handler has no yield points", nests),
        (
            !preemptive && cooperative.is_some(),
            "cooperative",
            "a non-preemptive task has no yield points",
            "remove `preemptive` or `cooperative`",
        ),
        (
            pool.is_some() && cooperative.is_some(),
            "cooperative",
            "a task with a pool has no yield points",
            "remove `pool` or `cooperative`",
        ),
        (
            suspensions.is_some() && fields.get("suspends").is_none(),
            "suspensions",
            "this task does not say how long it waits",
            "add it, as in: suspends = \"200us\"",
        ),
    ];
    for (_, key, cause, help) in clashes.into_iter().filter(|clash| clash.0) {
        problems.add(&fields.span_of(key), cause).help(help);
    }
    let longest = accesses.iter().filter_map(|access| access.length).max().unwrap_or(0);
    if cooperative.is_some_and(|stretch| stretch < longest) {
        problems
            .add(
                &fields.span_of("cooperative"),
                "an access is longer than this, and a job cannot yield within one",
            )
            .help(format_args!("give at least \"{}\"", time::exact(longest)));
    }
    let preemption = match cooperative {
        Some(stretch) => Preemption::Cooperative { stretch },
        None if preemptive => Preemption::Always,
        None => Preemption::Never,
    };
    let suspension = (suspends > 0).then_some(Suspension { time: suspends, count: suspensions });
    if interrupt { TaskKind::Handler } else { TaskKind::Thread { preemption, suspension, pool } }
}

/// The cores that `key` allows, ascending. With no such key they are all `count`.
pub fn cores(fields: &Fields<'_>, key: &'static str, count: usize, problems: &mut Problems) -> Vec<CoreId> {
    let items = fields.items(key);
    if let Some(list) = fields.get(key).filter(|_| items.is_empty()) {
        problems
            .add(&list.span(), "this list allows no core")
            .help("name one, or remove the line to allow all");
    }
    let mut cores = Vec::new();
    for item in items {
        let Some(core) = item.integer(i64::MIN..=i64::MAX, problems) else { continue };
        match usize::try_from(core) {
            Ok(core) if core < count => cores.push(CoreId(core)),
            _ => problems
                .add(&item.span(), format_args!("there is no core {core}"))
                .note(format_args!("the model has cores = {count}, and they count from 0"))
                .help(format_args!("give a core from 0 to {}, or raise `cores`", count - 1)),
        }
    }
    cores.sort_unstable();
    cores.dedup();
    if cores.is_empty() { CoreId::all(count).collect() } else { cores }
}

fn access(item: Value<'_>, write: bool, context: &Context<'_>, problems: &mut Problems) -> Option<Access> {
    if !item.is_table() {
        let resource = context.resources.find(item, problems)?;
        return Some(Access { resource, write, count: 1, length: None, delay: None, span: item.span() });
    }
    let fields = item.table(if write { "write" } else { "read" }, ACCESS_KEYS, problems)?;
    let resource = fields
        .require("resource", "\"map\"", problems)
        .and_then(|name| context.resources.find(name, problems));
    let count = fields.integer("count", 1..=MOST_ACCESSES, problems).map_or(1, i64::unsigned_abs);
    let length = fields.duration("length", problems);
    let delay = fields.get("delay").map(|value| value.integer(0..=1, problems).map_or(1, i64::unsigned_abs));
    Some(Access { resource: resource?, write, count, length, delay, span: item.span() })
}

fn check_lengths(name: &str, wcet: Ns, accesses: &[Access], fields: &Fields<'_>, problems: &mut Problems) {
    let lengths = accesses.iter().map(|access| access.length.unwrap_or(0).saturating_mul(access.count));
    let total = lengths.fold(0, Ns::saturating_add);
    if total > wcet {
        let total =
            if total > LONGEST { format!("over {}", time::exact(LONGEST)) } else { time::exact(total) };
        problems
            .add(
                &fields.span_of("wcet"),
                format_args!("the accesses of {} take {total}, longer than its wcet", quoted(name)),
            )
            .note("the wcet includes count × length for every read and write")
            .help("raise the wcet, or shorten the accesses");
    }
}
