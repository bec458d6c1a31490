//! How long a message waits behind others in a queue with one receiver.

use crate::analysis::{Spacing, sum};
use crate::model::{Model, Party, PerTask, Queue, TaskId};
use crate::time::{Ns, UNBOUNDED};

/// A backlog is followed exactly for this many arrivals of the senders.
const ARRIVALS_FOLLOWED: usize = 256;

/// A sender's arrivals count from `reach` before the window.
struct Sender {
    spacing: Spacing,
    count: u64,
    reach: Ns,
}

/// The messages of one queue, as `writer`'s meet them.
pub struct Backlog<'a> {
    pub model: &'a Model,
    pub queue: &'a Queue,
    pub writer: TaskId,
    pub responses: &'a PerTask<Ns>,
}

impl Backlog<'_> {
    /// Once the receiver has started: how long the backlog adds to the time from which a job of the
    /// receiver takes a message.
    pub fn in_steady_state(&self) -> Ns {
        self.wait(|other| self.responses[other])
    }

    /// If the receiver starts late: the time from a job's arrival after which a job of the receiver has
    /// taken its messages, with all that piled up before.
    pub fn after_late_start(&self) -> Option<Ns> {
        let receiver = self.queue.receivers[0].task;
        let late = self.model.next_visit(self.queue, receiver)? - self.model.tasks[receiver].max_gap()?;
        (late > 0).then(|| late.saturating_add(self.wait(|_| self.responses[self.writer])))
    }

    /// The largest (k − 1) G − e. Within e, so many jobs of the writer arrive, and within e + `reach` so many of
    /// each other sender, that the receiver needs k jobs, which are up to G apart.
    fn wait(&self, reach: impl Fn(TaskId) -> Ns) -> Ns {
        let Party { task: receiver, count: taken } = self.queue.receivers[0];
        let gap = self.model.tasks[receiver].max_gap().unwrap_or(UNBOUNDED);
        let sender = |&Party { task, count }: &Party| Sender {
            spacing: Spacing::of(&self.model.tasks[task]),
            count,
            reach: if task == self.writer { 0 } else { reach(task) },
        };
        let senders: Vec<_> = self.queue.senders.iter().map(sender).collect();
        // Each staircase is replaced by a line above it. The receiver keeps up, so this falls with the length.
        let ceiling = |length: Ns| {
            let each = senders.iter().map(|one| {
                let span = u128::from(length) + u128::from(one.reach) + u128::from(one.spacing.period);
                let work =
                    span.checked_mul(u128::from(one.count * one.spacing.count))?.checked_mul(gap.into())?;
                Some(work.div_ceil(one.spacing.period.into()))
            });
            let work = each.into_iter().try_fold(0u128, |sum, work| sum.checked_add(work?))?;
            Ns::try_from(work.saturating_sub(gap.into()).div_ceil(taken.into()).saturating_sub(length.into()))
                .ok()
        };
        let (mut longest, mut length) = (0, 0);
        for _ in 0..ARRIVALS_FOLLOWED {
            let jobs = |one: &Sender| one.spacing.arrivals(length + 1, one.reach);
            let sent = sum(senders.iter().map(|one| jobs(one).saturating_mul(one.count)));
            longest = ((sent - 1) / taken).saturating_mul(gap).saturating_sub(length).max(longest);
            let next = senders.iter().map(|one| one.spacing.span(jobs(one)).saturating_sub(one.reach)).min();
            match next.filter(|&next| next > length && next < UNBOUNDED) {
                Some(next) => length = next,
                None => return UNBOUNDED,
            }
            if ceiling(length).is_some_and(|ceiling| ceiling <= longest) {
                return longest;
            }
        }
        ceiling(length).unwrap_or(UNBOUNDED)
    }
}
