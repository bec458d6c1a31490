//! The wait of each request for a mutex: for one less urgent holder, and for all that go first.

use std::collections::BTreeMap;

use crate::analysis::delays::{Cause, Delays};
use crate::analysis::demand::Window;
use crate::analysis::nesting::Inner;
use crate::analysis::sum;
use crate::analysis::system::Section;
use crate::deployment::Urgency;
use crate::model::{ResourceId, TaskId};
use crate::time::{Ns, UNBOUNDED};

/// After this many terms, a request is taken to have no bound of its own.
const MOST_TERMS: usize = 100_000;
/// The same, for mutexes that are taken within each other to this depth.
const MOST_DEPTH: usize = 64;

pub fn charge(window: &Window<'_>, delays: &mut Delays) {
    let task = &window.system.tasks[window.task];
    let limit = window.length.max(task.deadline).saturating_mul(2);
    let mut waits = Waits { window, limit, holds: BTreeMap::new(), terms: 0, depth: 0 };
    for own in window.requests() {
        let wait = waits.wait(own.task, own.resource, None, task.priority);
        delays.add_each(Cause::Mutex(own.resource), own.count.saturating_mul(window.jobs), wait);
    }
}

struct Waits<'a> {
    window: &'a Window<'a>,
    limit: Ns,
    /// Those known, by the holder's level.
    holds: BTreeMap<(ResourceId, TaskId, Urgency), Ns>,
    terms: usize,
    depth: usize,
}

impl Waits<'_> {
    /// The longest that `waiter`, at `level` and perhaps `within` a mutex, waits for `resource`.
    fn wait(
        &mut self,
        waiter: TaskId,
        resource: ResourceId,
        within: Option<ResourceId>,
        level: Urgency,
    ) -> Ns {
        let (window, system) = (self.window, self.window.system);
        let (nesting, own) = (&system.workload.nesting, &system.tasks[waiter]);
        let lock = system.lock(resource);
        let wake = if lock[0].core == lock[lock.len() - 1].core { 0 } else { system.wake_latency };
        let (mut first, mut ahead) = (0, Vec::new());
        for other in
            lock.iter().filter(|other| other.task != window.task && nesting.can_meet(waiter, within, other))
        {
            let hold = self.hold(other, system.holding_level(other, level)).saturating_add(wake);
            // A job that holds an outer mutex may ask with the priority that it has inherited there.
            let outers =
                nesting.of_use(resource, other.task).outers.iter().filter(|&&outer| system.inherits(outer));
            if outers.map(|&outer| system.lock(outer)[0].ceiling).fold(other.priority, Urgency::max)
                >= own.priority
            {
                ahead.push((other.task, hold.saturating_mul(other.count)));
            } else {
                first = hold.max(first);
            }
        }
        self.settle(ahead.len(), |wait| {
            // A request at the very end of the wait still goes first.
            let each = |&(task, holds): &(TaskId, Ns)| {
                window.pending_within(wait.saturating_add(1), task).saturating_mul(holds)
            };
            sum([first, wake, sum(ahead.iter().map(each))])
        })
    }

    /// The longest until `section` ends, if its job runs at `level` or above.
    fn hold(&mut self, section: &Section, level: Urgency) -> Ns {
        let (window, system) = (self.window, self.window.system);
        if let Some(&known) = self.holds.get(&(section.resource, section.task, level)) {
            return known;
        }
        if self.terms > MOST_TERMS || self.depth == MOST_DEPTH {
            system.give_up();
            return UNBOUNDED;
        }
        self.depth += 1;
        let (mut waiting, mut waits) = (0, 0);
        for within in system.within(section) {
            let mutexes = || within.iter().filter(|inner| system.is_mutex(inner.resource));
            let each = |&Inner { resource, count, .. }| {
                self.wait(section.task, resource, Some(section.resource), level).saturating_mul(count)
            };
            waiting = sum(mutexes().map(each)).max(waiting);
            waits = sum(mutexes().map(|inner| inner.count)).max(waits);
        }
        self.depth -= 1;
        let core = &system.cores[section.core];
        let others =
            core.tasks.iter().copied().filter(|&other| other != section.task && other != window.task);
        let (higher, lower): (Vec<_>, Vec<_>) =
            others.partition(|&other| system.tasks[other].priority >= level);
        // Each less urgent job can be in one section that outranks the holder, and again after each wait.
        let blocking = sum(lower.iter().map(|&other| {
            let longest = system.sections_of(other).find(|one| system.outranks(one, level));
            let longest = longest.map_or(0, |one| system.kept(one)).max(system.raised(other, level));
            if longest == 0 { 0 } else { longest.saturating_add(window.state.polls[other]) }
        }));
        let alone = sum([section.length, waiting, blocking.saturating_mul(waits.saturating_add(1))]);
        let hold = self.settle(core.tasks.len(), |hold| {
            // The unlock needs the core, so a job that is released just then goes first.
            let length = hold.saturating_add(Ns::from(waits > 0)).max(1);
            let preempting = sum(higher.iter().map(|&other| window.preempting(other, length)));
            let wakes = sum(lower.iter().map(|&other| window.wakes(other, length)));
            sum([alone, preempting, wakes, core.handlers.during(length)])
        });
        self.holds.insert((section.resource, section.task, level), hold);
        hold
    }

    /// The least time that covers its `demand`, which has this many `terms`.
    fn settle(&mut self, terms: usize, demand: impl Fn(Ns) -> Ns) -> Ns {
        let mut time = 0;
        loop {
            let next = demand(time);
            if next <= time {
                return time;
            }
            if next > self.limit {
                return UNBOUNDED;
            }
            (time, self.terms) = (next, self.terms + terms + 1);
            if self.terms > MOST_TERMS {
                self.window.system.give_up();
                return UNBOUNDED;
            }
        }
    }
}
