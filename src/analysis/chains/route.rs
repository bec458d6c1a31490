//! What carries a chain's data from each task to the next, whatever the choices.

use crate::input::quoted;
use crate::model::{Chain, Model, QueueId, ResourceId, TaskId};

/// Why a chain has no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unbounded {
    /// The model shows no way from the one task to the other.
    Unlinked {
        writer: TaskId,
        reader: TaskId,
    },
    Overwritten {
        resource: ResourceId,
        by: TaskId,
        reader: TaskId,
    },
    /// Another receiver may take the message.
    Taken {
        queue: QueueId,
        by: TaskId,
        reader: TaskId,
    },
    Overflow(QueueId),
    NoResponse(TaskId),
    DropsJobs(TaskId),
    TooLong,
}

impl Unbounded {
    /// The cause, and the way out where there is one.
    pub fn text(self, model: &Model) -> String {
        let task = |task: TaskId| quoted(&model.tasks[task].name);
        match self {
            Self::Unlinked { writer, reader } => format!(
                "{} reads nothing that {} writes, and receives nothing that it sends. Add the access that links them",
                task(reader),
                task(writer)
            ),
            Self::Overwritten { resource, by, reader } => format!(
                "{} also writes {}, and may overwrite each value before {} reads it. Give each writer its own resource",
                task(by),
                quoted(&model.resources[resource].name),
                task(reader)
            ),
            Self::Taken { queue, by, reader } => format!(
                "{} also receives from {}, and may take each message before {} does. Give each receiver its own queue",
                task(by),
                quoted(&model.queues[queue].name),
                task(reader)
            ),
            Self::Overflow(queue) => {
                format!("{} may overflow, and lose any message", quoted(&model.queues[queue].name))
            }
            Self::NoResponse(late) => format!("the response of {} has none", task(late)),
            Self::DropsJobs(late) => format!("an overrun may drop any number of jobs of {}", task(late)),
            Self::TooLong => "its latency is too long to count".into(),
        }
    }
}

/// One way in which a job's result is sure to reach the next task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carrier {
    /// A resource with no other writer.
    Latest,
    Flow {
        delay: u64,
    },
    /// A queue with no other receiver.
    Queue(QueueId),
    /// What a task keeps from one job to its next.
    Memory,
    /// The end of the job releases the next task's.
    Release,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub writer: TaskId,
    pub reader: TaskId,
    /// Never empty. The slowest decides, since the reader may need them all.
    pub carriers: Vec<Carrier>,
    /// Whether a job of the reader starts after the same job of the writer has ended.
    pub follows: bool,
    /// Whether the two also share data that may be lost on the way.
    pub has_lossy: bool,
}

/// A chain's links, or the first that is missing.
pub type Route = Result<Vec<Link>, Unbounded>;

pub fn route(model: &Model, chain: &Chain) -> Route {
    chain.tasks.windows(2).map(|pair| Link::between(model, pair[0], pair[1])).collect()
}

impl Link {
    pub fn between(model: &Model, writer: TaskId, reader: TaskId) -> Result<Self, Unbounded> {
        let (mut carriers, mut lost, mut dropping) = (Vec::new(), None, Vec::new());
        if model.tasks[writer].awaits() == Some(reader) {
            return Ok(Self {
                writer,
                reader,
                carriers: vec![Carrier::Release],
                follows: true,
                has_lossy: false,
            });
        }
        let whole = model.whole_of(writer);
        let is_own = whole == model.whole_of(reader);
        for read in model.links(writer, reader) {
            match model.resources[read.resource].writers.iter().find(|&&other| model.whole_of(other) != whole)
            {
                Some(&by) => {
                    lost = lost.or(Some(Unbounded::Overwritten { resource: read.resource, by, reader }))
                }
                None if is_own && writer != reader && read.delay.is_none() => {}
                None => carriers.push(read.delay.map_or(Carrier::Latest, |delay| Carrier::Flow { delay })),
            }
        }
        let received = model.tasks[reader].transfers.iter().filter(|one| !one.send).map(|one| one.queue);
        for queue in received.filter(|&at| model.queues[at].senders.iter().any(|one| one.task == writer)) {
            match model.queues[queue].receivers.iter().find(|other| other.task != reader) {
                Some(other) => lost = lost.or(Some(Unbounded::Taken { queue, by: other.task, reader })),
                None if model.queues[queue].when_full.is_some() => dropping.push(Carrier::Queue(queue)),
                None => carriers.push(Carrier::Queue(queue)),
            }
        }
        carriers.extend(is_own.then_some(Carrier::Memory));
        // A queue that is allowed to overflow will do if there is nothing else, and it turns out not to.
        if carriers.is_empty() {
            carriers.append(&mut dropping);
        }
        let follows = model.line_of(reader).skip(1).any(|earlier| earlier == writer);
        if carriers.is_empty() {
            match lost {
                Some(cause) => return Err(cause),
                None if follows => carriers.push(Carrier::Release),
                None => return Err(Unbounded::Unlinked { writer, reader }),
            }
        }
        carriers.sort_unstable();
        carriers.dedup();
        let has_lossy = !is_own && (lost.is_some() || !dropping.is_empty());
        Ok(Self { writer, reader, carriers, follows, has_lossy })
    }
}
