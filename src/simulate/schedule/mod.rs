//! A schedule written out in full, so that it can be checked, saved and replayed.

mod file;
mod legal;
mod steps;

pub use file::{read, to_toml};

use typed_index_collections::ti_vec;

use super::script::{Job, Script, Use};
use super::search::Goal;
use super::setup::Setup;
use crate::model::{PerTask, TaskId};
use crate::time::Ns;

/// Work outside any access, and the access that follows it. The last step of a job has none.
///
/// The steps of a section that holds others follow its access, and the last of them has none either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub work: Ns,
    pub then: Option<Use>,
}

/// Every choice that the rules leave open, from time zero to `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// What it is meant to make long.
    pub goal: Goal,
    pub end: Ns,
    /// The jobs of each task, with their steps. A job ends when it has none left. A follower's job
    /// that is missing has no steps.
    pub jobs: PerTask<Vec<(Job, Vec<Step>)>>,
    /// When each source of foreign load first runs. One that is missing never does.
    pub foreign: Vec<Ns>,
}

/// How far a task has come in a schedule.
#[derive(Clone, Copy, Default)]
struct Cursor {
    fetched: usize,
    job: usize,
    step: usize,
    /// How many sections that hold others it is in.
    depth: usize,
}

/// Makes the choices of a schedule.
pub struct Player<'a> {
    setup: &'a Setup<'a>,
    schedule: &'a Schedule,
    cursors: PerTask<Cursor>,
}

impl<'a> Player<'a> {
    pub fn new(setup: &'a Setup<'a>, schedule: &'a Schedule) -> Self {
        Self { setup, schedule, cursors: ti_vec![Cursor::default(); schedule.jobs.len()] }
    }

    fn step(&self, task: TaskId) -> Option<&'a Step> {
        let cursor = self.cursors[task];
        self.schedule.jobs[task].get(cursor.job)?.1.get(cursor.step)
    }
}

impl Script for Player<'_> {
    fn job(&mut self, task: TaskId) -> Option<Job> {
        self.cursors[task].fetched += 1;
        self.schedule.jobs[task].get(self.cursors[task].fetched - 1).map(|(job, _)| *job)
    }

    fn follow(&mut self, task: TaskId, arrival: Ns) -> Job {
        self.job(task).unwrap_or(Job { arrival, release: arrival, ..Job::default() })
    }

    fn foreign(&mut self, source: usize) -> Option<Ns> {
        self.schedule.foreign.get(source).copied()
    }

    fn work(&mut self, task: TaskId) -> Ns {
        self.step(task).map_or(0, |step| step.work)
    }

    fn access(&mut self, task: TaskId, _worked: Ns) -> Option<Use> {
        let next = self.step(task).and_then(|step| step.then);
        let cursor = &mut self.cursors[task];
        cursor.step += 1;
        match next {
            Some(used) => {
                cursor.depth += usize::from(self.setup.tasks[task].accesses[used.access].holds_others())
            }
            None if cursor.depth > 0 => cursor.depth -= 1,
            None => (cursor.job, cursor.step) = (cursor.job + 1, 0),
        }
        next
    }
}

/// Writes down a script's choices as it makes them.
pub struct Recorder {
    pub jobs: PerTask<Vec<(Job, Vec<Step>)>>,
    /// The oldest unfinished job of each task.
    oldest: PerTask<usize>,
}

impl Recorder {
    pub fn new(tasks: usize) -> Self {
        Self { jobs: ti_vec![Vec::new(); tasks], oldest: ti_vec![0; tasks] }
    }

    pub fn job(&mut self, task: TaskId, job: Job) {
        self.jobs[task].push((job, Vec::new()));
    }

    pub fn work(&mut self, task: TaskId, work: Ns) {
        self.jobs[task][self.oldest[task]].1.push(Step { work, then: None });
    }

    pub fn access(&mut self, task: TaskId, worked: Ns, then: Option<Use>, ends_job: bool) {
        let steps = &mut self.jobs[task][self.oldest[task]].1;
        steps.pop();
        steps.extend((worked > 0 || !ends_job).then_some(Step { work: worked, then }));
        self.oldest[task] += usize::from(ends_job);
    }
}
