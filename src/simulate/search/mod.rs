//! The search for a schedule with a long response or a long latency of a chain.
//!
//! It knows no bound. It counts its effort in steps of the engine and uses only whole numbers, so a
//! seed gives the same schedule on every machine.

mod adversary;
mod ambush;
mod gauge;
mod moves;
mod openings;
mod scene;
mod steps;
mod tactics;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::engine::{Engine, Phase};
use super::schedule::{Recorder, Schedule};
use super::setup::Setup;
use crate::model::{ChainId, Model, PerTask, TaskId};
use crate::time::{LONGEST, Ns, UNBOUNDED};
use adversary::Adversary;
use gauge::Gauge;
use moves::{Moves, below};
use openings::Prelude;
use scene::{Cycle, Scene};
use tactics::Tactics;

/// One schedule takes at most this many steps, which also limits its size when saved.
const LONGEST_SCHEDULE: u64 = 200_000;
/// A schedule ends this many times the longest period or deadline after its origin.
const HORIZON: u64 = 24;
/// A climb tries this many changes for each task before the search starts afresh.
const CHANGES_FOR_A_TASK: u64 = 400;
/// So many of the worst moments in a cycle of fixed arrivals get a closer look.
const MOST_SCENES: usize = 48;
const MOST_EARLY_STARTS: usize = 8;

/// What a schedule is meant to make long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// That of a task.
    Response(TaskId),
    /// Those of a chain.
    Reaction(ChainId),
    Age(ChainId),
}

impl Goal {
    /// Each task, then each chain.
    pub fn all(model: &Model) -> impl Iterator<Item = Self> + use<> {
        model
            .tasks
            .keys()
            .map(Self::Response)
            .chain(model.chains.keys().flat_map(|at| [Self::Reaction(at), Self::Age(at)]))
    }

    pub fn chain(self) -> Option<ChainId> {
        match self {
            Self::Response(_) => None,
            Self::Reaction(chain) | Self::Age(chain) => Some(chain),
        }
    }

    pub fn name(self, model: &Model) -> &str {
        match self {
            Self::Response(task) => &model.tasks[task].name,
            Self::Reaction(chain) | Self::Age(chain) => &model.chains[chain].name,
        }
    }
}

/// The worst schedule for `goal` that about this many `steps` find.
pub fn worst(setup: &Setup<'_>, goal: Goal, seed: u64, steps: u64) -> Schedule {
    Search::new(setup, goal, seed).run(steps)
}

/// How long a schedule goes on after its origin.
fn span(setup: &Setup<'_>, goal: Goal) -> Ns {
    let model = setup.model;
    let Some(chain) = goal.chain() else {
        let each = setup
            .tasks
            .iter()
            .flat_map(|task| task.modes.iter().map(|mode| mode.period.max(mode.deadline) + task.jitter));
        return each.max().unwrap_or(0).saturating_mul(HORIZON);
    };
    // Long enough for two samples to get through, if the tasks about meet their deadlines.
    let stages = model.chains[chain].tasks.iter().map(|&task| &model.tasks[task]);
    let stages = stages.map(|task| 3 * task.max_gap().unwrap_or(0) + task.deadline + task.jitter);
    let backlogs = setup.queues_of(chain).map(|queue| &model.queues[queue]).flat_map(|queue| {
        queue.receivers.iter().filter_map(|receiver| Some(3 * model.next_visit(queue, receiver.task)?))
    });
    stages.chain(backlogs).fold(0, Ns::saturating_add)
}

struct Search<'a> {
    setup: &'a Setup<'a>,
    goal: Goal,
    engine: Engine<'a, Adversary<'a>, Gauge<'a>>,
    moves: Moves<'a>,
    span: Ns,
    cycle: Option<Cycle>,
    /// The task whose arrival the goal counts from.
    first: TaskId,
    spent: u64,
    /// The longest time so far, and what gave it.
    best: (Ns, PerTask<Tactics>, Scene),
}

impl<'a> Search<'a> {
    fn new(setup: &'a Setup<'a>, goal: Goal, seed: u64) -> Self {
        let adversary = Adversary::new(setup, goal);
        let seed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ adversary.victim.0 as u64;
        Self {
            setup,
            goal,
            moves: Moves::new(&adversary, seed),
            span: span(setup, goal),
            cycle: Cycle::of(setup),
            first: goal.chain().map_or(adversary.victim, |chain| setup.model.chains[chain].tasks[0]),
            engine: Engine::new(setup, adversary, Gauge::new(setup, goal, false)),
            spent: 0,
            best: (0, PerTask::new(), Scene::default()),
        }
    }

    fn run(mut self, steps: u64) -> Schedule {
        let (preludes, usual) = (self.moves.preludes(), self.engine.script.scene.clone());
        let scenes = self.cycle.map_or(vec![usual], |cycle| self.survey(cycle, steps));
        for (scene, &prelude) in scenes.iter().flat_map(|scene| preludes.iter().map(move |one| (scene, one)))
        {
            self.open(scene.clone(), prelude);
            self.judge();
            if self.spent > steps / 3 {
                break;
            }
        }
        let mut climbs = 0;
        while self.spent < steps {
            // Fresh starts find other peaks. The last quarter goes to the highest one.
            let polish = climbs % 3 == 0 || self.spent > steps - steps / 4;
            if polish && self.best.2.survey.is_none() {
                (_, self.engine.script.tactics, self.engine.script.scene) = self.best.clone();
            } else {
                let prelude = preludes[below(&mut self.moves.rng, preludes.len())];
                let scene = match self.cycle {
                    Some(cycle) if self.moves.rng.u8(..4) == 0 => self.any_scene(cycle),
                    _ => scenes[below(&mut self.moves.rng, scenes.len()) >> self.moves.rng.u32(..4)].clone(),
                };
                self.open(scene, prelude);
            }
            self.climb(steps, climbs > 0);
            climbs += 1;
        }
        (_, self.engine.script.tactics, self.engine.script.scene) = std::mem::take(&mut self.best);
        self.engine.script.recorder = Some(Recorder::new(self.engine.script.actors.len()));
        self.play();
        let foreign = (0..self.engine.state.foreign.len())
            .map(|source| self.engine.script.foreign_start(source))
            .collect();
        let jobs = self.engine.script.recorder.map(|recorder| recorder.jobs).unwrap_or_default();
        Schedule { goal: self.goal, end: self.engine.state.now, jobs, foreign }
    }

    fn open(&mut self, scene: Scene, prelude: Prelude) {
        self.engine.script.scene = scene;
        self.engine.script.tactics = self.moves.opening(&self.engine.script, prelude);
    }

    /// Plays the whole cycle with every job at its wcet. Gives the scenes around the worst moments, the worst first.
    fn survey(&mut self, cycle: Cycle, steps: u64) -> Vec<Scene> {
        let survey = Some((steps / 2).clamp(LONGEST_SCHEDULE / 50, LONGEST_SCHEDULE));
        self.open(Scene { survey, ..Scene::default() }, Prelude::Nothing);
        self.judge();
        let first = &self.setup.tasks[self.first];
        let arrival = |time: Ns| first.due_from((time + 1).saturating_sub(first.period)).unwrap_or(time);
        let mut peaks = self.engine.observer.surveyed();
        peaks.sort_by_key(|&(time, from)| Reverse(time + from.saturating_sub(arrival(from))));
        let mut seen = BTreeSet::new();
        let arrivals = peaks.into_iter().map(|(_, from)| arrival(from));
        let distinct = arrivals.filter(|&time| seen.insert((time < cycle.settled, time % cycle.length)));
        let mut scenes: Vec<_> =
            distinct.take(MOST_SCENES).map(|time| self.scene(self.first, time)).collect();
        scenes.push(self.any_scene(cycle));
        scenes
    }

    /// That around a job of `task` with this arrival.
    fn scene(&self, task: TaskId, arrival: Ns) -> Scene {
        let (tasks, adversary) = (&self.setup.tasks, &self.engine.script);
        let is_sample = self.goal.chain().is_some() && task == self.first;
        let origin =
            (arrival + if is_sample { 0 } else { tasks[tasks[task].leader].jitter }).min(LONGEST / 4);
        // A queue's backlog may date from the start.
        let has_backlog = adversary.first_arrivals.iter().any(Option::is_some);
        let begin = if has_backlog { 0 } else { arrival.min(origin).saturating_sub(adversary.reach) };
        Scene {
            origin,
            begin,
            survey: None,
            early_starts: Vec::from_iter(is_sample.then_some((task, arrival))),
        }
    }

    fn any_scene(&mut self, cycle: Cycle) -> Scene {
        let is_own = self.setup.tasks[self.first].phase.is_some() && self.moves.rng.u8(..4) > 0;
        let task = if is_own { self.first } else { self.moves.suspect() };
        let time = self.moves.rng.u64(..cycle.end());
        self.scene(task, self.setup.tasks[task].due_from(time).unwrap_or(time))
    }

    /// Keeps each change that loses no more than a threshold. That is zero unless `bold`, and falls to zero.
    fn climb(&mut self, steps: u64, bold: bool) {
        let mut reached = self.judge();
        let (mut jobs, mut late_starts) = self.lessons();
        let for_a_task = if self.cycle.is_some() { CHANGES_FOR_A_TASK / 20 } else { CHANGES_FOR_A_TASK };
        let changes = for_a_task * jobs.len() as u64;
        let boldness = if bold { reached >> self.moves.rng.u32(4..9) } else { 0 };
        let mut undo = Vec::new();
        for left in (0..changes).rev() {
            if self.spent >= steps {
                return;
            }
            let early_starts = self.engine.script.scene.early_starts.clone();
            let mut is_changed = self.change_start(&late_starts);
            while !is_changed || self.moves.rng.u8(..5) < 2 {
                let task = self.moves.suspect();
                let tactics = &mut self.engine.script.tactics[task];
                undo.push((task, tactics.clone()));
                self.moves.change(task, tactics, jobs[task]);
                is_changed = true;
            }
            let threshold = (u128::from(boldness) * u128::from(left) / u128::from(changes)) as Ns;
            let time = self.judge();
            if time + self.moves.rng.u64(..=threshold) >= reached {
                reached = time;
                (jobs, late_starts) = self.lessons();
                undo.clear();
            } else {
                self.engine.script.scene.early_starts = early_starts;
            }
            for (task, tactics) in undo.drain(..).rev() {
                self.engine.script.tactics[task] = tactics;
            }
        }
    }

    /// By chance, lets one more of these jobs start early, or one fewer. Says whether it has.
    fn change_start(&mut self, late_starts: &[(TaskId, Ns)]) -> bool {
        let (rng, early_starts) = (&mut self.moves.rng, &mut self.engine.script.scene.early_starts);
        if late_starts.is_empty() || rng.u8(..6) >= if self.cycle.is_some() { 3 } else { 1 } {
            return false;
        }
        if early_starts.len() > below(rng, MOST_EARLY_STARTS) {
            early_starts.swap_remove(below(rng, early_starts.len()));
        }
        early_starts.push(late_starts[below(rng, late_starts.len())]);
        true
    }

    /// From the last schedule: how many rules of each task it used, and the jobs that an earlier start may help.
    fn lessons(&self) -> (PerTask<usize>, Vec<(TaskId, Ns)>) {
        let Adversary { actors, scene, .. } = &self.engine.script;
        let late_starts = self.engine.observer.hints().into_iter().flat_map(|hints| &hints.late_starts);
        let matters = |&&(task, arrival): &&(TaskId, Ns)| {
            self.cycle.is_none()
                || (task != self.first && arrival + self.setup.tasks[task].deadline > scene.origin)
        };
        (
            actors.iter().map(|actor| actor.rules_used()).collect(),
            late_starts.filter(matters).copied().collect(),
        )
    }

    /// What the present tactics reach.
    fn judge(&mut self) -> Ns {
        self.play();
        let Engine { state, script, observer } = &self.engine;
        // The constant stands for making a change and setting up.
        self.spent += 8 + state.steps + script.steps;
        let time = match self.goal {
            Goal::Response(task) => state.tally(task).longest,
            Goal::Reaction(_) | Goal::Age(_) => observer.latency(),
        };
        let time = time.unwrap_or(0);
        let is_shorter = time == self.best.0 && self.best.2.survey.is_some();
        if time > self.best.0 || is_shorter || self.best.1.is_empty() {
            self.best = (time, script.tactics.clone(), script.scene.clone());
        }
        time
    }

    fn play(&mut self) {
        let Scene { origin, survey, .. } = self.engine.script.scene;
        let from = self.cycle.filter(|_| survey.is_some()).map_or(origin, Cycle::end);
        let span =
            if survey.is_some() && self.goal.chain().is_none() { self.span / HORIZON } else { self.span };
        let horizon = from.saturating_add(span).min(LONGEST / 2);
        self.engine.observer = Gauge::new(self.setup, self.goal, survey.is_some());
        self.engine.script.reset();
        self.engine.restart();
        while self.engine.state.steps < survey.unwrap_or(LONGEST_SCHEDULE) && self.engine.state.now < horizon
        {
            let Engine { state, script, .. } = &mut self.engine;
            let mut time = state.next_event();
            let is_overdue = time > origin + script.reach + 4 * script.notice;
            if time == UNBOUNDED || (script.actors[script.leader].last().is_none() && is_overdue) {
                return;
            }
            while time < horizon && (script.hurry(state, time) || script.foresee(state, time)) {
                time = state.next_event();
            }
            script.now = time.min(horizon);
            self.engine.advance(time.min(horizon));
            if survey.is_none() && self.is_over() {
                return;
            }
        }
    }

    /// Whether the rest of the schedule is unlikely to hold anything worse.
    fn is_over(&self) -> bool {
        let Engine { state, script, observer } = &self.engine;
        let (first, origin) = (&self.setup.tasks[self.first], script.scene.origin);
        let Some(through) = observer.through() else { return false };
        match self.goal {
            Goal::Response(task) => {
                state.current[task].phase == Phase::Idle
                    && (first.phase.is_none() || through + self.setup.tasks[first.leader].jitter >= origin)
                    && !script.stays_busy(state)
            }
            Goal::Reaction(_) | Goal::Age(_) => first.phase.is_some() && through >= origin + first.period,
        }
    }
}
