//! The `[[queue]]` tables, and what tasks send and receive.

use super::file::{self, Entry, File};
use super::names::Names;
use super::{Model, Party, Queue, Task, TaskId, Transfer, c_type};
use crate::input::{Problems, Span, quoted};

/// The runtime's limit.
const MOST_PARTIES: usize = 256;

/// Adds the queues to a model that has its tasks.
pub fn fill(model: &mut Model, file: &File, text: &str, problems: &mut Problems) {
    let names = Names::declare("queue", file.queue.values().map(|queue| &queue.name), text, problems);
    model.queues = file.queue.values().map(|table| queue(table, problems)).collect();
    for (task, table) in file.task.values().enumerate() {
        for (list, send) in [(&table.sends, true), (&table.receives, false)] {
            for (entry, span) in list.items() {
                let (name, count) = match entry {
                    Entry::Name(name) => (Some((name, span.clone())), 1),
                    Entry::Table(table) => (table.queue.placed(), table.count.number().unwrap_or(1)),
                };
                if let Some(queue) = name.and_then(|name| names.find(name, problems)) {
                    connect(model, TaskId(task), Transfer { queue, send, count }, &span, problems);
                }
            }
        }
    }
    // An earlier fault may be why a queue lacks one of its ends.
    if problems.is_empty() {
        model.queues.iter().for_each(|queue| check(model, queue, problems));
    }
}

fn queue(table: &file::Queue, problems: &mut Problems) -> Queue {
    if table.when_full.value.is_some() && !table.capacity.is_given() {
        problems
            .add(&table.when_full.span(), "a queue that may drop messages needs a `capacity`")
            .help("add one, or remove this line to get a capacity that cannot overflow");
    }
    Queue {
        name: table.name.text(),
        size: table.size.number().unwrap_or(1),
        c_type: c_type::read(&table.r#type, &table.header, problems),
        capacity: table.capacity.number(),
        when_full: table.when_full.value,
        stall: table.stall.time(),
        senders: Vec::new(),
        receivers: Vec::new(),
        span: table.name.span(),
    }
}

fn connect(model: &mut Model, at: TaskId, transfer: Transfer, span: &Span, problems: &mut Problems) {
    let (task, queue) = (&mut model.tasks[at], &mut model.queues[transfer.queue]);
    let name = quoted(&queue.name);
    let parties = if transfer.send { &mut queue.senders } else { &mut queue.receivers };
    if parties.last().is_some_and(|last| last.task == at) {
        return problems
            .add(span, format_args!("{name} is in this list twice"))
            .help("name it once, with a `count`");
    }
    if !transfer.send && queue.stall.is_some() {
        problems
            .add(span, format_args!("{name} has a `stall`, so its consumer is outside the model"))
            .help("remove its `stall`, or do not receive from it");
    } else if !transfer.send && queue.when_full.is_none() && task.max_gap().is_none() {
        let cause = format!("{} is sporadic with no largest gap, so {name} may overflow", quoted(&task.name));
        problems.add(span, cause).help("give the task a `max_gap`, or the queue a `when_full`");
    }
    parties.push(Party { task: at, count: transfer.count });
    task.transfers.push(transfer);
}

fn check(model: &Model, queue: &Queue, problems: &mut Problems) {
    let name = quoted(&queue.name);
    let parties = queue.buffers(0);
    if queue.senders.is_empty() {
        problems
            .add(&queue.span, format_args!("no task sends to {name}"))
            .help("add it to a task's `sends`, or remove it");
    } else if queue.receivers.is_empty() && queue.stall.is_none() {
        problems.add(&queue.span, format_args!("nothing receives from {name}")).help(
            "add it to a task's `receives`, or give the longest `stall` of a consumer outside the model",
        );
    } else if parties > MOST_PARTIES as u64 {
        problems
            .add(&queue.span, format_args!("{name} has {parties} senders and receivers"))
            .help(format_args!("split it: the limit is {MOST_PARTIES}"));
    } else if queue.when_full.is_none() && !model.keeps_up(queue) {
        let rate = |parties: &[Party], jobs: &dyn Fn(&Task) -> Option<f64>| -> f64 {
            parties
                .iter()
                .filter_map(|one| Some(one.count as f64 * 1e9 * jobs(&model.tasks[one.task])?))
                .sum()
        };
        let sent =
            rate(&queue.senders, &|task| Some(task.pattern.most_in_period() as f64 / task.period as f64));
        let received = rate(&queue.receivers, &|task| Some(1.0 / task.max_gap()? as f64));
        problems
            .add(
                &queue.span,
                format_args!("{name} fills faster than it is emptied, so no capacity is enough"),
            )
            .note(format_args!("{sent:.3} messages a second may be sent, and only {received:.3} received"))
            .help("raise a `count` in `receives`, or give the queue a `capacity` and a `when_full`");
    }
}
