//! The `[[queue]]` tables, and what tasks send and receive.

use super::names::Names;
use super::{Discard, Model, Party, Queue, TaskId, Transfer};
use crate::input::{Fields, Problems, Value, quoted};

pub const KEYS: &[&str] = &["name", "size", "capacity", "when_full", "stall", "type", "header"];
pub const MOST_QUEUES: usize = 10_000;

const TRANSFER_KEYS: &[&str] = &["queue", "count"];
const MOST_MESSAGES_A_JOB: i64 = 1_000_000;
/// The runtime's limits.
const LARGEST: i64 = i32::MAX as i64;
const MOST_PARTIES: usize = 256;

/// Adds the queues to a model that has its tasks, whose tables are `tasks`.
pub fn fill(
    model: &mut Model,
    queues: &[Fields<'_>],
    tasks: &[Fields<'_>],
    text: &str,
    problems: &mut Problems,
) {
    let names = Names::declare("queue", queues, text, problems);
    model.queues =
        queues.iter().enumerate().map(|(at, fields)| queue(names.name(at), fields, problems)).collect();
    for (task, fields) in tasks.iter().enumerate() {
        for (key, send) in [("sends", true), ("receives", false)] {
            for item in fields.items(key) {
                if let Some(transfer) = transfer(item, send, &names, problems) {
                    connect(model, TaskId(task), transfer, item, problems);
                }
            }
        }
    }
    // An earlier fault may be why a queue lacks one of its ends.
    if problems.is_empty() {
        for (queue, fields) in model.queues.iter().zip(queues) {
            check(model, queue, fields, problems);
        }
    }
}

fn queue(name: &str, fields: &Fields<'_>, problems: &mut Problems) -> Queue {
    let size = fields.require("size", "64", problems).and_then(|value| value.integer(1..=LARGEST, problems));
    let when_full =
        fields.get("when_full").and_then(|value| value.one_of(&["drop_newest", "drop_oldest"], problems));
    if when_full.is_some() && fields.get("capacity").is_none() {
        problems
            .add(&fields.span_of("when_full"), "a queue that may drop messages needs a `capacity`")
            .help("add one, or remove this line to get a capacity that cannot overflow");
    }
    Queue {
        name: name.to_owned(),
        size: size.map_or(1, i64::unsigned_abs),
        c_type: super::c_type::read(fields, problems),
        capacity: fields.integer("capacity", 1..=LARGEST, problems).map(i64::unsigned_abs),
        when_full: when_full.map(|at| [Discard::Newest, Discard::Oldest][at]),
        stall: fields.get("stall").and_then(|value| value.positive_duration(problems)),
        senders: Vec::new(),
        receivers: Vec::new(),
        span: fields.span_of("name"),
    }
}

fn transfer(item: Value<'_>, send: bool, names: &Names<'_>, problems: &mut Problems) -> Option<Transfer> {
    if !item.is_table() {
        return Some(Transfer { queue: names.find(item, problems)?, send, count: 1 });
    }
    let fields = item.table(if send { "send" } else { "receive" }, TRANSFER_KEYS, problems)?;
    let queue = fields.require("queue", "\"events\"", problems).and_then(|name| names.find(name, problems));
    let count = fields.integer("count", 1..=MOST_MESSAGES_A_JOB, problems).map_or(1, i64::unsigned_abs);
    Some(Transfer { queue: queue?, send, count })
}

fn connect(model: &mut Model, at: TaskId, transfer: Transfer, item: Value<'_>, problems: &mut Problems) {
    let (task, queue) = (&mut model.tasks[at], &mut model.queues[transfer.queue]);
    let name = quoted(&queue.name);
    let parties = if transfer.send { &mut queue.senders } else { &mut queue.receivers };
    if parties.last().is_some_and(|last| last.task == at) {
        return problems
            .add(&item.span(), format_args!("{name} is in this list twice"))
            .help("name it once, with a `count`");
    }
    if !transfer.send && queue.stall.is_some() {
        problems
            .add(&item.span(), format_args!("{name} has a `stall`, so its consumer is outside the model"))
            .help("remove its `stall`, or do not receive from it");
    } else if !transfer.send && queue.when_full.is_none() && task.max_gap().is_none() {
        let cause = format!("{} is sporadic with no largest gap, so {name} may overflow", quoted(&task.name));
        problems.add(&item.span(), cause).help("give the task a `max_gap`, or the queue a `when_full`");
    }
    parties.push(Party { task: at, count: transfer.count });
    task.transfers.push(transfer);
}

fn check(model: &Model, queue: &Queue, fields: &Fields<'_>, problems: &mut Problems) {
    let name = quoted(&queue.name);
    let parties = queue.buffers(0);
    if queue.senders.is_empty() {
        problems
            .add(&queue.span, format_args!("no task sends to {name}"))
            .help("add it to a task's `sends`, or remove it");
    } else if queue.receivers.is_empty() && fields.get("stall").is_none() {
        problems.add(&queue.span, format_args!("nothing receives from {name}")).help(
            "add it to a task's `receives`, or give the longest `stall` of a consumer outside the model",
        );
    } else if parties > MOST_PARTIES as u64 {
        problems
            .add(&queue.span, format_args!("{name} has {parties} senders and receivers"))
            .help(format_args!("split it: the limit is {MOST_PARTIES}"));
    } else if queue.when_full.is_none() && !model.keeps_up(queue) {
        let rate = |parties: &[Party], gap: &dyn Fn(TaskId) -> Option<u64>| -> f64 {
            parties.iter().filter_map(|one| Some(one.count as f64 * 1e9 / gap(one.task)? as f64)).sum()
        };
        let sent = rate(&queue.senders, &|task| Some(model.tasks[task].period));
        let received = rate(&queue.receivers, &|task| model.tasks[task].max_gap());
        problems
            .add(
                &queue.span,
                format_args!("{name} fills faster than it is emptied, so no capacity is enough"),
            )
            .note(format_args!("{sent:.3} messages a second may be sent, and only {received:.3} received"))
            .help("raise a `count` in `receives`, or give the queue a `capacity` and a `when_full`");
    }
}
