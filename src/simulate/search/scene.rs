//! The stretch of time that a schedule covers, and the jobs in it that are let start early.

use super::adversary::Adversary;
use crate::model::TaskId;
use crate::simulate::engine::{Phase, State};
use crate::simulate::setup::Setup;
use crate::time::{LONGEST, Ns, gcd};

/// The choices that belong to no one task.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    /// The moment that first releases are counted from, and that the others line up with.
    pub origin: Ns,
    /// Tasks with fixed arrivals have their jobs from here on. Earlier ones count as empty.
    pub begin: Ns,
    /// If it goes on through the whole cycle of fixed arrivals: for at most how many steps.
    pub survey: Option<u64>,
    /// The task and the arrival of each job for which the more urgent ones end early.
    pub early_starts: Vec<(TaskId, Ns)>,
}

/// How the fixed arrivals of a synchronized model repeat.
#[derive(Clone, Copy)]
pub struct Cycle {
    /// The largest offset.
    pub settled: Ns,
    /// The hyperperiod, or as much of it as a schedule can hold.
    pub length: Ns,
}

impl Cycle {
    pub fn of(setup: &Setup<'_>) -> Option<Self> {
        let settled = setup.tasks.iter().filter_map(|task| task.phase).max()?;
        let periods = setup.tasks.iter().filter(|task| task.phase.is_some()).map(|task| task.period);
        let length = periods
            .fold(1, |all: Ns, period| (all / gcd(all, period)).saturating_mul(period).min(LONGEST / 16));
        Some(Self { settled, length })
    }

    /// By then a schedule of wcets repeats.
    pub fn end(self) -> Ns {
        (self.settled + 2 * self.length).min(LONGEST / 4)
    }
}

impl Adversary<'_> {
    /// Clears the way for each job that is to start early, and waits or is released at `time`, the next event.
    /// Says whether that has brought an event forward.
    pub fn hurry(&mut self, state: &mut State<'_>, time: Ns) -> bool {
        if self.scene.early_starts.is_empty() {
            return false;
        }
        self.steps += 1;
        self.actors.iter_mut().for_each(|actor| actor.is_hurried = false);
        for &(task, arrival) in &self.scene.early_starts {
            let about = &self.setup.tasks[task];
            let is_behind = state.backlog[task].iter().any(|job| job.arrival == arrival);
            let is_next =
                state.current[task].phase == Phase::Fresh && state.current[task].job.arrival == arrival;
            let is_coming =
                self.actors[task].last().is_some_and(|job| (job.arrival, job.release) == (arrival, time))
                    && !is_next
                    && time > state.now;
            if !(is_behind || is_next || is_coming) {
                continue;
            }
            for &other in &self.setup.cores[about.core] {
                let current = state.current[other];
                let is_ahead = self.setup.tasks[other].level >= about.level || current.is_raised;
                if !is_ahead || (other == task && !is_behind && (is_next || current.phase == Phase::Idle)) {
                    continue;
                }
                self.actors[other].is_hurried = true;
                let runs_on = is_coming && state.progressing(about.core) == Some(other);
                if current.phase == Phase::Work {
                    state.cut_work(other, if runs_on { time } else { state.now + 1 });
                }
            }
        }
        state.next_event() < time
    }
}
