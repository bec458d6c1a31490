//! Messages between tasks, or from tasks to a consumer outside the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Model, QueueId, TaskId};
use crate::input::Span;
use crate::time::Ns;

/// A first-in, first-out queue. No job ever waits for one.
#[derive(Clone, Debug)]
pub struct Queue {
    pub name: String,
    /// Of one message.
    pub size: u64,
    pub c_type: Option<super::CType>,
    /// `None`: the least that cannot overflow. Always given with `when_full`.
    pub capacity: Option<u64>,
    /// `None`: it must never overflow, and its consumers keep up on average.
    pub when_full: Option<Discard>,
    /// The longest that an outside consumer leaves a message waiting. There are no receivers then.
    pub stall: Option<Ns>,
    /// Ascending and never empty.
    pub senders: Vec<Party>,
    /// Ascending. Unless `when_full` is given, each has a largest gap.
    pub receivers: Vec<Party>,
    /// The place of its name.
    pub span: Span,
}

/// Which message a full queue loses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub enum Discard {
    #[serde(rename = "drop_newest")]
    Newest,
    #[serde(rename = "drop_oldest")]
    Oldest,
}

/// A task at one end of a queue.
#[derive(Clone, Copy, Debug)]
pub struct Party {
    pub task: TaskId,
    pub count: u64,
}

/// What each job of a task does with a queue: it sends up to `count` messages, or it receives until it
/// has that many or finds the queue empty.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub queue: QueueId,
    pub send: bool,
    pub count: u64,
}

impl Queue {
    /// The messages that its storage holds: the capacity, and one in each participant's hand.
    pub fn buffers(&self, capacity: u64) -> u64 {
        capacity.saturating_add((self.senders.len() + self.receivers.len().max(1)) as u64)
    }

    /// Whether a sender can take a message from under a receiver.
    pub fn evicts(&self) -> bool {
        self.when_full == Some(Discard::Oldest)
    }
}

impl Model {
    /// The longest from any instant at which `queue` can hold a message to an arrival of `receiver`.
    pub(crate) fn next_visit(&self, queue: &Queue, receiver: TaskId) -> Option<Ns> {
        let first_sent = queue.senders.iter().map(|sender| self.tasks[sender.task].offset).min()?;
        let receiver = &self.tasks[receiver];
        Some(receiver.max_gap()?.max(receiver.offset.saturating_sub(first_sent)))
    }

    /// Whether the receivers of `queue` can take messages as fast as they come, in the long run.
    pub(crate) fn keeps_up(&self, queue: &Queue) -> bool {
        // So fine that what rounding hides would not add up to one message in all of time.
        const MESSAGE: u128 = 1 << 90;
        let scaled = |party: &Party| u128::from(party.count) * MESSAGE;
        let sent = queue.senders.iter().map(|one| {
            let sender = &self.tasks[one.task];
            (scaled(one) / u128::from(sender.period)).saturating_mul(sender.pattern.most_in_period().into())
        });
        let received = queue
            .receivers
            .iter()
            .filter_map(|one| Some(scaled(one).div_ceil(self.tasks[one.task].max_gap()?.into())));
        queue.stall.is_some() || sent.fold(0, u128::saturating_add) <= received.sum()
    }
}
