//! Tasks that follow each other: offsets and precedence, after Palencia and González Harbour (RTSS 1999).
//!
//! A job ends in a busy window at its own priority, and in one at each lower priority. The window at
//! the priority of a predecessor on its core, the *anchor*, spans both jobs, so what interferes counts
//! once. Times count from the line's arrival. For each time at which the window can open, it holds only
//! those jobs of the line that can be released from then on, and none that wait for the job itself.

use super::busy::{Found, MOST_TERMS, Worst};
use super::delays::{Cause, Delays};
use super::demand::Window;
use super::response::{Goal, Solver};
use super::{less, sum};
use crate::model::{PerTask, TaskId};
use crate::time::{Ns, UNBOUNDED};

/// Of more anchors than this, the nearest and the farthest are tried.
const MOST_ANCHORS: usize = 8;

/// What a task is to the one being bounded.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kin {
    Stranger,
    /// Of the same line.
    Relative,
    /// It follows that task, directly or through others.
    Descendant,
}

/// Which window of a line.
#[derive(Clone, Copy)]
pub struct Opening {
    pub anchor: TaskId,
    /// From the line's arrival. `None`: at any time, which gives the longest window.
    pub at: Option<i128>,
}

/// The tasks of one core, as a window at one priority sees them.
pub struct Line {
    /// The one being bounded.
    task: TaskId,
    kin: PerTask<Kin>,
    /// From a job's arrival, the latest that a window can open and still hold it.
    pub latest: PerTask<Ns>,
}

impl Window<'_> {
    /// The most jobs of `other`, which is at least as urgent as the anchor, that run in the window.
    pub(super) fn running_in(&self, line: &Line, other: TaskId) -> u64 {
        let task = &self.system.tasks[other];
        let latest = self.latest(line, other);
        let any = task.spacing.arrivals(self.length, latest);
        let Some(opening) = self.opening.filter(|_| line.kin[other] != Kin::Stranger) else { return any };
        // The jobs of this arrival of the line and of earlier ones, and then those of later ones.
        let so_far = task.spacing.arrivals(clamped(i128::from(latest) - opening + 1), 0);
        let later = task.spacing.arrivals(clamped(opening + i128::from(self.length)), 0).saturating_sub(1);
        match line.kin[other] {
            _ if other == line.task => so_far,
            Kin::Descendant => less(so_far, 1).min(any),
            Kin::Relative | Kin::Stranger => so_far.saturating_add(later).min(any),
        }
    }

    /// A job that suspends can be left over in a window that opens as late as its end.
    fn latest(&self, line: &Line, other: TaskId) -> Ns {
        let is_left_over = other != line.task && self.system.tasks[other].suspends();
        if is_left_over { self.state.responses[other] } else { line.latest[other] }
    }

    /// The jobs that run in the window.
    pub(super) fn work_in(&self, line: &Line, delays: &mut Delays) {
        for other in self.system.higher(self.task).chain([self.task]) {
            let (task, jobs) = (&self.system.tasks[other], self.running_in(line, other));
            if other != line.task {
                let jitter = task.carry_in(self.state.responses[other], line.latest[other]);
                let work = task.work_in(self.length, jitter).min(jobs.saturating_mul(task.cost));
                delays.add(Cause::Interference(other), work);
            } else if self.opening.is_none() {
                let waits = jobs.saturating_mul(task.device.time);
                delays.add(Cause::Backlog, sum([task.work_in(self.length, line.latest[other]), waits]));
            } else {
                self.own_work(task, jobs, delays);
            }
        }
    }
}

/// How far back the openings of a window matter.
#[derive(Clone, Copy)]
enum Earliest {
    /// No window is longer than this.
    Length(Ns),
    /// Less than a period before the latest.
    Period,
}

fn clamped(time: i128) -> Ns {
    time.clamp(0, UNBOUNDED.into()) as Ns
}

impl Solver<'_> {
    /// Lowers the bounds that were found for `task`, where the order of its line or of another allows.
    pub(super) fn tighten_by_line(&mut self, task: TaskId) {
        let system = self.system;
        self.terms_left = MOST_TERMS;
        for anchor in self.anchors(task) {
            let line = self.line(task, anchor);
            let differs = |other: TaskId| {
                line.kin[other] != Kin::Stranger || line.latest[other] < self.state.jitters[other]
            };
            if line.latest[task] == UNBOUNDED || !(anchor != task || system.higher(task).any(differs)) {
                continue;
            }
            let any = Worst { line: Some(Opening { anchor, at: None }), ..Worst::preemptive(1, 0) };
            let earliest = if self.repeats_within_period(&line, anchor) {
                Earliest::Period
            } else if let Ok(longest) = self.settle_line(&line, any, self.far(task)) {
                Earliest::Length(longest.length)
            } else {
                continue;
            };
            for mode in 0..self.found.len() {
                if let Some(better) = self.worst_opening(&line, anchor, mode, earliest) {
                    self.found[mode] = better;
                }
            }
        }
    }

    /// Whether the window of a part of a split task gains at most a period of work by opening a period earlier.
    /// It then ends no later, so only the openings of one period count, however full the core is.
    fn repeats_within_period(&self, line: &Line, anchor: TaskId) -> bool {
        let (system, info) = (self.system, &self.system.tasks[line.task]);
        let core = &system.cores[info.core];
        let jobs = system.higher(anchor).chain([anchor]).map(|other| {
            let other = &system.tasks[other];
            other.spacing.arrivals(info.period, 0).saturating_mul(other.cost)
        });
        let handlers =
            core.handlers.sources().map(|one| one.spacing.arrivals(info.period, 0).saturating_mul(one.cost));
        system.model.tasks[line.task].part.is_some()
            && !(core.is_coupled() || core.has_mutexes || system.has_modes)
            && sum(jobs.chain(handlers)) <= info.period
    }

    /// The latest end over the openings of a window, back to the `earliest`. `None` unless that is
    /// earlier than what was found before.
    fn worst_opening(
        &mut self,
        line: &Line,
        anchor: TaskId,
        mode: usize,
        earliest: Earliest,
    ) -> Option<Found> {
        let (system, info) = (self.system, &self.system.tasks[line.task]);
        let horizon = if self.goal == Goal::Bounds { self.far(line.task) } else { info.deadline };
        let limit = i128::from(horizon.min(self.found[mode].response - 1));
        let (mut opening, mut worst) = (i128::from(line.latest[line.task]), Found::unbounded(0));
        let period_before = opening - i128::from(info.period);
        while match earliest {
            Earliest::Length(longest) => opening + i128::from(longest) > i128::from(worst.response),
            Earliest::Period => opening > period_before,
        } {
            let window = Worst {
                line: Some(Opening { anchor, at: Some(opening) }),
                mode: info.modes.as_ref().map(|modes| modes.each[mode].into()),
                ..Worst::preemptive(1, 0)
            };
            let window = self.settle_line(line, window, clamped(limit - opening)).ok()?;
            let response = clamped(opening + i128::from(window.length));
            if response > worst.response {
                worst = Found { response, window: Some(window) };
            }
            // The next earlier opening at which the window holds one more job of the line.
            let view = window.window_in(system, &self.state, line.task, Some(line));
            let relatives =
                system.higher(anchor).chain([anchor]).filter(|&other| line.kin[other] != Kin::Stranger);
            let earlier = relatives.map(|other| {
                let (spacing, latest) = (system.tasks[other].spacing, i128::from(view.latest(line, other)));
                latest - i128::from(spacing.span(spacing.arrivals(clamped(latest - opening + 1), 0)))
            });
            opening = earlier.max()?;
        }
        worst.window.is_some().then_some(worst)
    }

    fn settle_line(&mut self, line: &Line, window: Worst, limit: Ns) -> Result<Worst, super::busy::Diverged> {
        let info = &self.system.tasks[line.task];
        let at = |length| Worst { length, preemptible_for: length, ..window };
        self.least_fixed_point(line.task, Some(line), 1, limit, 0, |length| at(length).reaching(info)).map(at)
    }

    /// The task, and each predecessor on its core that is less urgent than all nearer ones.
    fn anchors(&self, task: TaskId) -> Vec<TaskId> {
        let (system, mut anchors) = (self.system, vec![task]);
        let (mut layer, mut seen) = (vec![task], std::collections::BTreeSet::new());
        while !layer.is_empty() && !system.tasks[task].suspends() {
            let earlier = layer.iter().flat_map(|&one| system.model.tasks[one].after()).copied();
            layer = earlier
                .filter(|&one| system.tasks[one].core == system.tasks[task].core && seen.insert(one))
                .collect();
            layer.sort_by_key(|&one| std::cmp::Reverse(system.tasks[one].priority));
            for &one in &layer {
                if system.tasks[one].priority < system.tasks[anchors[anchors.len() - 1]].priority {
                    anchors.push(one);
                }
            }
        }
        if anchors.len() > MOST_ANCHORS {
            anchors.drain(MOST_ANCHORS / 2..anchors.len() - MOST_ANCHORS / 2);
        }
        anchors.retain(|&anchor| anchor == task || !system.tasks[anchor].suspends());
        anchors
    }

    pub(super) fn line(&self, task: TaskId, anchor: TaskId) -> Line {
        let (system, state) = (self.system, &self.state);
        let (lines, level) = (&system.workload.lines, &system.tasks[anchor]);
        let kin = |&first: &TaskId| if first == lines.first[task] { Kin::Relative } else { Kin::Stranger };
        let mut line =
            Line { task, kin: lines.first.iter().map(kin).collect(), latest: state.jitters.clone() };
        let is_inside = |one: TaskId| {
            system.tasks[one].core == level.core && system.tasks[one].priority >= level.priority
        };
        for &follower in &lines.followers {
            let earlier = system.model.tasks[follower].after();
            if earlier.iter().any(|&one| one == task || line.kin[one] == Kin::Descendant) {
                line.kin[follower] = Kin::Descendant;
            }
            if is_inside(follower) {
                // A window that holds a job also holds the predecessors that kept the core busy until then.
                let each = system.waits[follower].iter().map(|wait| match wait.cause {
                    Cause::Predecessor(one)
                        if wait.lead == 0 && is_inside(one) && !system.tasks[one].suspends() =>
                    {
                        line.latest[one]
                    }
                    _ => self.wait(follower, wait),
                });
                line.latest[follower] = each.fold(system.tasks[follower].jitter, Ns::max);
            }
        }
        line
    }
}

/// Which tasks follow which, before any choice is made.
#[derive(Clone, Debug)]
pub struct Lines {
    /// The tasks with `after`, each after those that it follows.
    pub followers: Vec<TaskId>,
    /// The first task of each one's line.
    pub first: PerTask<TaskId>,
}

impl Lines {
    pub fn of(model: &crate::model::Model, next: &PerTask<Vec<TaskId>>) -> Self {
        let mut lines = Self { followers: Vec::new(), first: model.tasks.keys().collect() };
        let mut awaited: PerTask<_> = model.tasks.iter().map(|task| task.after().len()).collect();
        let mut ready: Vec<_> =
            next.keys().filter(|&task| awaited[task] == 0 && !next[task].is_empty()).collect();
        while let Some(task) = ready.pop() {
            for &follower in &next[task] {
                (lines.first[follower], awaited[follower]) = (lines.first[task], awaited[follower] - 1);
                if awaited[follower] == 0 {
                    lines.followers.push(follower);
                    ready.push(follower);
                }
            }
        }
        lines
    }
}
