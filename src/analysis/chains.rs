//! End-to-end latencies of cause-effect chains.

use super::demand::State;
use super::system::System;
use super::{known, may_drop_jobs, sum};
use crate::model::{Chain, TaskId};
use crate::time::{Ns, UNBOUNDED};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChainBound {
    /// From any moment until the last task finishes a job that reflects the input of that moment.
    pub reaction: Option<Ns>,
    /// From the first task's arrival until the end of any job of the last that builds on its input.
    pub age: Option<Ns>,
}

impl ChainBound {
    pub fn meets(&self, chain: &Chain) -> bool {
        chain.deadline.is_none_or(|deadline| self.reaction.is_some_and(|reaction| reaction <= deadline))
    }
}

pub fn bound(system: &System<'_>, state: &State, chain: &Chain) -> ChainBound {
    let gap = |task: TaskId| {
        let gap = system.model.tasks[task].max_gap();
        gap.filter(|_| !may_drop_jobs(system.model, task, &state.responses)).unwrap_or(UNBOUNDED)
    };
    let last = chain.tasks[chain.tasks.len() - 1];
    let links = chain.tasks.windows(2).map(|pair| {
        // A job that follows another reads what that one wrote or later, and they arrive together.
        let follows = system.model.line_of(pair[1]).skip(1).any(|earlier| earlier == pair[0]);
        let is_delayed = system.model.links(pair[0], pair[1]).any(|read| read.delay == Some(1));
        if follows && !is_delayed {
            0
        } else {
            visible_after(system, state, pair[0], pair[1]).saturating_add(gap(pair[0]))
        }
    });
    let age = sum(links).saturating_add(state.responses[last]);
    ChainBound { reaction: known(age.saturating_add(gap(last))), age: known(age) }
}

/// A job of `reader` that arrives this long after one of `writer` gets that job's value or a later one.
fn visible_after(system: &System<'_>, state: &State, writer: TaskId, reader: TaskId) -> Ns {
    let (from, to) = (&system.tasks[writer], &system.tasks[reader]);
    // The reader cannot start while a more urgent writer is ready on its core.
    let in_order = from.core == to.core && from.priority > to.priority && !from.suspends();
    let latest_value = if in_order { state.jitters[writer] } else { state.responses[writer] };
    let each = system
        .model
        .links(writer, reader)
        .map(|read| read.delay.map_or(latest_value, |delay| delay * from.period));
    each.max().unwrap_or(latest_value)
}
