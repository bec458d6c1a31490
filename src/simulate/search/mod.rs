//! The search for a schedule with a long response or a long reaction.
//!
//! It knows no bound. It counts its effort in steps of the engine and uses only whole numbers, so a
//! seed gives the same schedule on every machine.

mod adversary;
mod ambush;
mod moves;
mod tactics;

use super::engine::{Engine, Phase};
use super::schedule::{Recorder, Schedule};
use super::script::Observer;
use super::setup::Setup;
use super::watch::ChainWatch;
use crate::model::{ChainId, Model, PerTask, TaskId};
use crate::time::{LONGEST, Ns, UNBOUNDED};
use adversary::Adversary;
use moves::Moves;
use tactics::Tactics;

/// One schedule takes at most this many steps, which also limits its size when saved.
const LONGEST_SCHEDULE: u64 = 200_000;
/// A schedule ends this many times the longest period or deadline after its origin.
const HORIZON: u64 = 24;
/// A climb tries this many changes for each task before the search starts afresh.
const CHANGES_FOR_A_TASK: u64 = 400;

/// What a schedule is meant to make long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// That of a task.
    Response(TaskId),
    /// That of a chain.
    Reaction(ChainId),
}

impl Goal {
    /// Each task, then each chain.
    pub fn all(model: &Model) -> impl Iterator<Item = Self> + use<> {
        model.tasks.keys().map(Self::Response).chain(model.chains.keys().map(Self::Reaction))
    }

    pub fn name(self, model: &Model) -> &str {
        match self {
            Self::Response(task) => &model.tasks[task].name,
            Self::Reaction(chain) => &model.chains[chain].name,
        }
    }
}

/// The worst schedule for `goal` that about this many `steps` find.
pub fn worst(setup: &Setup<'_>, goal: Goal, seed: u64, steps: u64) -> Schedule {
    match goal {
        Goal::Response(task) => {
            let longest = setup.tasks.iter().map(|task| task.period.max(task.deadline) + task.jitter).max();
            let span = longest.unwrap_or(0).saturating_mul(HORIZON);
            Search::new(setup, goal, seed, span, || (), |engine| engine.state.tally(task).longest).run(steps)
        }
        Goal::Reaction(chain) => {
            // Long enough for two samples to get through, if the tasks about meet their deadlines.
            let stages = setup.model.chains[chain].tasks.iter().map(|&task| &setup.model.tasks[task]);
            let stages = stages.map(|task| 3 * task.max_gap().unwrap_or(0) + task.deadline + task.jitter);
            let span = stages.fold(0, Ns::saturating_add);
            let watch = || ChainWatch::new(setup, chain);
            Search::new(setup, goal, seed, span, watch, |engine| engine.observer.latency().reaction)
                .run(steps)
        }
    }
}

struct Search<'a, O, W, M> {
    goal: Goal,
    engine: Engine<'a, Adversary<'a>, O>,
    moves: Moves<'a>,
    horizon: Ns,
    fresh_observer: W,
    measure: M,
    spent: u64,
    /// The longest time so far, and its tactics.
    best: (Ns, PerTask<Tactics>),
}

impl<'a, O, W, M> Search<'a, O, W, M>
where
    O: Observer,
    W: Fn() -> O,
    M: Fn(&Engine<'a, Adversary<'a>, O>) -> Option<Ns>,
{
    fn new(setup: &'a Setup<'a>, goal: Goal, seed: u64, span: Ns, fresh_observer: W, measure: M) -> Self {
        let adversary = Adversary::new(setup, goal);
        Self {
            goal,
            moves: Moves::new(
                &adversary,
                seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ adversary.victim.0 as u64,
            ),
            horizon: adversary.origin.saturating_add(span).min(LONGEST / 2),
            engine: Engine::new(setup, adversary, fresh_observer()),
            fresh_observer,
            measure,
            spent: 0,
            best: (0, PerTask::new()),
        }
    }

    fn run(mut self, steps: u64) -> Schedule {
        let preludes = self.moves.preludes();
        for &prelude in &preludes {
            self.engine.script.tactics = self.moves.opening(&self.engine.script, prelude);
            self.judge();
            if self.spent > steps / 3 {
                break;
            }
        }
        let mut climbs = 0;
        while self.spent < steps {
            // Fresh starts find other peaks. The last quarter goes to the highest one.
            let polish = climbs % 3 == 0 || self.spent > steps - steps / 4;
            self.engine.script.tactics = if polish {
                self.best.1.clone()
            } else {
                let prelude = preludes[self.moves.rng.u64(..preludes.len() as u64) as usize];
                self.moves.opening(&self.engine.script, prelude)
            };
            self.climb(steps, climbs > 0);
            climbs += 1;
        }
        self.engine.script.tactics = std::mem::take(&mut self.best.1);
        self.engine.script.recorder = Some(Recorder::new(self.engine.script.actors.len()));
        self.play();
        let foreign = (0..self.engine.state.foreign.len())
            .map(|source| self.engine.script.foreign_start(source))
            .collect();
        let jobs = self.engine.script.recorder.map(|recorder| recorder.jobs).unwrap_or_default();
        Schedule { goal: self.goal, end: self.engine.state.now, jobs, foreign }
    }

    /// Keeps each change that loses no more than a threshold. That is zero unless `bold`, and falls to zero.
    fn climb(&mut self, steps: u64, bold: bool) {
        let mut reached = self.judge();
        let mut jobs = self.job_counts();
        let changes = CHANGES_FOR_A_TASK * jobs.len() as u64;
        let boldness = if bold { reached >> self.moves.rng.u32(4..9) } else { 0 };
        let mut undo = Vec::new();
        for left in (0..changes).rev() {
            if self.spent >= steps {
                return;
            }
            while undo.is_empty() || self.moves.rng.u8(..5) < 2 {
                let task = self.moves.suspect();
                let tactics = &mut self.engine.script.tactics[task];
                undo.push((task, tactics.clone()));
                self.moves.change(task, tactics, jobs[task]);
            }
            let threshold = (u128::from(boldness) * u128::from(left) / u128::from(changes)) as Ns;
            let time = self.judge();
            if time + self.moves.rng.u64(..=threshold) >= reached {
                reached = time;
                jobs.iter_mut()
                    .zip(&self.engine.script.actors)
                    .for_each(|(jobs, actor)| *jobs = actor.rules_used());
                undo.clear();
            }
            for (task, tactics) in undo.drain(..).rev() {
                self.engine.script.tactics[task] = tactics;
            }
        }
    }

    fn job_counts(&self) -> PerTask<usize> {
        self.engine.script.actors.iter().map(|actor| actor.rules_used()).collect()
    }

    /// What the present tactics reach.
    fn judge(&mut self) -> Ns {
        self.play();
        // The constant stands for making a change and setting up.
        self.spent += 8 + self.engine.state.steps + self.engine.script.steps;
        let time = (self.measure)(&self.engine).unwrap_or(0);
        if time > self.best.0 || self.best.1.is_empty() {
            self.best = (time, self.engine.script.tactics.clone());
        }
        time
    }

    fn play(&mut self) {
        let engine = &mut self.engine;
        engine.observer = (self.fresh_observer)();
        engine.script.reset();
        engine.restart();
        let (victim, leader) = (engine.script.victim, engine.script.leader);
        while engine.state.steps < LONGEST_SCHEDULE && engine.state.now < self.horizon {
            let mut time = engine.state.next_event();
            if time == UNBOUNDED
                || (engine.script.actors[leader].last.is_none() && time > 2 * engine.script.origin)
            {
                return;
            }
            while time < self.horizon && engine.script.foresee(&mut engine.state, time) {
                time = engine.state.next_event();
            }
            engine.advance(time.min(self.horizon));
            let caught_up =
                engine.state.tallies[victim].jobs > 0 && engine.state.current[victim].phase == Phase::Idle;
            if caught_up && matches!(self.goal, Goal::Response(_)) && !engine.script.stays_busy(&engine.state)
            {
                return;
            }
        }
    }
}
