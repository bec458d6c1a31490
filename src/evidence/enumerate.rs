//! Every schedule of a tiny model with no overheads and no flows, in steps of one nanosecond.
//!
//! This is a second reading of the scheduling rules, which shares no code with the simulator or the deployment.

use std::collections::HashSet;

use super::case::Case;
use crate::model::{CoreId, Mechanism, Preemption, ResourceId};

pub const MOST_TASKS: usize = 4;
pub const MOST_ACCESSES: usize = 2;
const MOST_PENDING: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Doing {
    #[default]
    Work,
    /// Spinning or suspended before this access.
    Waiting(u8),
    /// In this access, with this much of it left. At 0 it must end before time goes on.
    Holding(u8, u8),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Task {
    /// The time since its last arrival, up to where that stops mattering.
    since: u8,
    /// The age of each released job plus one, the oldest first, and then zeros.
    ages: [u8; MOST_PENDING],
    /// What the oldest job has used of its wcet, and how often it has made each access.
    worked: u8,
    made: [u8; MOST_ACCESSES],
    doing: Doing,
    /// How many others began to wait or got a lock before it, and still wait or hold.
    place: u8,
    unpreemptible: bool,
    /// It has just run, so it may end now.
    may_end: bool,
    /// It has just worked outside an access, so it may begin one before this instant's releases.
    may_lead: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct State {
    tasks: [Task; MOST_TASKS],
    stage: Stage,
}

/// The parts of one instant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stage {
    Endings,
    Releases,
    Requests,
}

struct Explorer<'a> {
    case: &'a Case,
    seen: HashSet<State>,
    open: Vec<State>,
    longest: Vec<u64>,
}

/// Each task's longest response over all schedules. `None` if there are more than `most_states`, or
/// jobs pile up.
pub fn longest_responses(case: &Case, most_states: usize) -> Option<Vec<u64>> {
    let count = case.model.tasks.len();
    let mut start = State { tasks: [Task::default(); MOST_TASKS], stage: Stage::Releases };
    for (task, about) in start.tasks.iter_mut().zip(&case.model.tasks) {
        task.since = u8::try_from(about.period + about.jitter).unwrap();
    }
    let mut explorer = Explorer { case, seen: HashSet::new(), open: vec![start], longest: vec![0; count] };
    while let Some(state) = explorer.open.pop().filter(|_| explorer.seen.len() <= most_states) {
        match state.stage {
            Stage::Endings => explorer.endings(state),
            Stage::Releases => explorer.releases(state)?,
            Stage::Requests => explorer.requests(state),
        }
    }
    (explorer.seen.len() <= most_states).then_some(explorer.longest)
}

impl Explorer<'_> {
    fn reach(&mut self, state: State) {
        if self.seen.insert(state) {
            self.open.push(state);
        }
    }

    fn tasks(&self) -> std::ops::Range<usize> {
        0..self.longest.len()
    }

    fn resource(&self, task: usize, access: u8) -> ResourceId {
        self.case.model.tasks.raw[task].accesses[usize::from(access)].resource
    }

    fn length(&self, task: usize, access: u8) -> u8 {
        let model = &self.case.model;
        self.case.platform.length(model, &model.tasks.raw[task].accesses[usize::from(access)], CoreId(0))
            as u8
    }

    /// The kind of a lock that has users on several cores.
    fn global(&self, resource: ResourceId) -> Option<Mechanism> {
        let mechanism = self.case.choices.mechanism[resource];
        (mechanism.is_lock() && self.case.choices.is_global(&self.case.model, resource)).then_some(mechanism)
    }

    /// Larger runs first, and `None` cannot run.
    fn urgency(&self, state: &State, at: usize) -> Option<(u8, i64, i64)> {
        let (task, Case { model, choices, .. }) = (&state.tasks[at], self.case);
        let own = if task.unpreemptible { (1, 0, 0) } else { (0, choices.priority.raw[at], 0) };
        let (Doing::Waiting(access) | Doing::Holding(access, _)) = task.doing else {
            return (task.ages[0] > 0).then_some(own);
        };
        let resource = self.resource(at, access);
        let ceiling = |away: bool| {
            let users = model.resources[resource].users();
            let counted = users.filter(|&user| !away || choices.core[user] != choices.core.raw[at]);
            counted.map(|user| choices.priority[user]).max()
        };
        match (self.global(resource), task.doing) {
            (Some(Mechanism::Msrp), _) => Some((3, 0, 0)),
            (Some(_), Doing::Waiting(_)) => None,
            (Some(_), _) => Some((2, ceiling(true)?, -i64::from(task.place))),
            (None, _) if choices.mechanism[resource].is_lock() => Some(own.max((0, ceiling(false)?, 1))),
            (None, _) => Some(own),
        }
    }

    /// The jobs that `core` may run: the most urgent one, or any of several equals.
    fn candidates(&self, state: &State, core: CoreId) -> Vec<usize> {
        let here = || self.tasks().filter(|&task| self.case.choices.core.raw[task] == core);
        let top = here().filter_map(|task| self.urgency(state, task)).max();
        here().filter(|&task| top.is_some() && self.urgency(state, task) == top).collect()
    }

    /// Sets what a job does, and puts it last among those that wait for or hold a global lock.
    fn change(&self, state: &mut State, task: usize, doing: Doing) {
        let queued = |state: &State, task: usize| match state.tasks[task].doing {
            Doing::Waiting(access) | Doing::Holding(access, _) => {
                self.global(self.resource(task, access)).is_some()
            }
            Doing::Work => false,
        };
        if queued(state, task) {
            let place = std::mem::take(&mut state.tasks[task].place);
            state.tasks.iter_mut().for_each(|other| other.place -= u8::from(other.place > place));
        }
        state.tasks[task].doing = doing;
        if queued(state, task) {
            state.tasks[task].place = self.tasks().filter(|&other| queued(state, other)).count() as u8 - 1;
        }
    }

    /// Each access that the job can begin.
    fn request(&mut self, before: State, task: usize) {
        let about = &self.case.model.tasks.raw[task];
        for (at, access) in about.accesses.iter().enumerate() {
            if u64::from(before.tasks[task].made[at]) == access.count {
                continue;
            }
            let holds = |other: usize| matches!(before.tasks[other].doing, Doing::Holding(held, _) if self.resource(other, held) == access.resource);
            let contended = self.tasks().any(holds);
            let kind = self.global(access.resource);
            assert!(!contended || kind.is_some() || !self.case.choices.mechanism[access.resource].is_lock());
            let waits = contended && kind.is_some();
            let mut state = before;
            let at = at as u8;
            self.change(
                &mut state,
                task,
                if waits { Doing::Waiting(at) } else { Doing::Holding(at, self.length(task, at)) },
            );
            let job = &mut state.tasks[task];
            job.made[usize::from(at)] += 1;
            job.unpreemptible =
                !(about.preemption() != Preemption::Never || (waits && kind == Some(Mechanism::Mpcp)));
            (job.may_end, job.may_lead) = (false, false);
            self.reach(state);
        }
    }

    fn unlock(&mut self, mut state: State, task: usize, resource: ResourceId) {
        self.change(&mut state, task, Doing::Work);
        let waiters = self.tasks().filter_map(|other| match state.tasks[other].doing {
            Doing::Waiting(access) if self.resource(other, access) == resource => Some((other, access)),
            _ => None,
        });
        let by_priority = self.global(resource) == Some(Mechanism::Mpcp);
        let urgency = |task: usize| if by_priority { self.case.choices.priority.raw[task] } else { 0 };
        if let Some((next, access)) =
            waiters.min_by_key(|&(other, _)| (-urgency(other), state.tasks[other].place))
        {
            self.change(&mut state, next, Doing::Holding(access, self.length(next, access)));
        }
        self.reach(state);
    }

    fn work_left(&self, state: &State, task: usize) -> bool {
        u64::from(state.tasks[task].worked) < self.case.model.tasks.raw[task].wcet
    }

    /// Jobs that have just run end a section, begin one or finish, in any order.
    fn endings(&mut self, state: State) {
        let mut may_go_on = true;
        for at in self.tasks().filter(|&at| state.tasks[at].may_end) {
            let task = state.tasks[at];
            if let Doing::Holding(access, left) = task.doing {
                self.unlock(state, at, self.resource(at, access));
                may_go_on &= left > 0 && self.work_left(&state, at);
                continue;
            }
            if task.may_lead && self.work_left(&state, at) {
                self.request(state, at);
            }
            may_go_on &= self.work_left(&state, at);
            self.longest[at] = self.longest[at].max(u64::from(task.ages[0] - 1));
            let mut after = state;
            after.tasks[at] = Task { since: task.since, ..Task::default() };
            after.tasks[at].ages[..MOST_PENDING - 1].copy_from_slice(&task.ages[1..]);
            self.reach(after);
        }
        if may_go_on {
            let tasks = state.tasks.map(|task| Task { may_end: false, may_lead: false, ..task });
            self.reach(State { tasks, stage: Stage::Releases });
        }
    }

    /// Any task may release a job that arrived up to its jitter ago.
    fn releases(&mut self, state: State) -> Option<()> {
        for (at, about) in self.case.model.tasks.iter().enumerate() {
            let Some(spare) = state.tasks[at].since.checked_sub(about.period as u8) else { continue };
            for age in 0..=spare {
                let mut after = state;
                *after.tasks[at].ages.iter_mut().find(|age| **age == 0)? = age + 1;
                after.tasks[at].since = age;
                self.reach(after);
            }
        }
        self.reach(State { stage: Stage::Requests, ..state });
        Some(())
    }

    /// The jobs that have their cores may begin accesses, and then a nanosecond passes.
    fn requests(&mut self, state: State) {
        let mut futures = vec![State { stage: Stage::Endings, ..state }];
        for core in CoreId::all(self.case.model.cores) {
            let candidates = self.candidates(&state, core);
            for &task in candidates.iter().filter(|&&task| state.tasks[task].doing == Doing::Work) {
                self.request(state, task);
            }
            if !candidates.is_empty() {
                let each =
                    futures.iter().flat_map(|future| candidates.iter().map(|&task| self.run(*future, task)));
                futures = each.collect();
            }
        }
        for mut future in futures {
            for (task, about) in future.tasks.iter_mut().zip(&self.case.model.tasks) {
                task.since = (task.since + 1).min((about.period + about.jitter) as u8);
                task.ages.iter_mut().filter(|age| **age > 0).for_each(|age| *age += 1);
            }
            self.reach(future);
        }
    }

    fn run(&self, mut state: State, at: usize) -> State {
        let task = &mut state.tasks[at];
        match task.doing {
            Doing::Work => {
                (task.may_lead, task.unpreemptible) =
                    (true, self.case.model.tasks.raw[at].preemption() == Preemption::Never)
            }
            Doing::Holding(access, left) => task.doing = Doing::Holding(access, left - 1),
            Doing::Waiting(_) => return state,
        }
        (task.worked, task.may_end) = (task.worked + 1, true);
        state
    }
}
