//! Measures how long a schedule makes its goal.

use super::Goal;
use crate::model::{PerTask, QueueId, TaskId};
use crate::simulate::script::{Finished, Job, Observer};
use crate::simulate::setup::Setup;
use crate::simulate::watch::{ChainWatch, Hints, Latency};
use crate::time::Ns;

pub struct Gauge<'a> {
    goal: Goal,
    chain: Option<ChainWatch<'a>>,
    /// In a survey for a response: that of each job of the task, with its arrival.
    responses: Option<Vec<(Ns, Ns)>>,
    /// The arrival of its last job that has ended.
    ended: Option<Ns>,
}

impl<'a> Gauge<'a> {
    pub fn new(setup: &'a Setup<'a>, goal: Goal, is_survey: bool) -> Self {
        let mut chain = goal.chain().map(|chain| ChainWatch::new(setup, chain));
        chain.iter_mut().for_each(|chain| chain.hints = Some(Hints::default()));
        Self { goal, chain, responses: is_survey.then(Vec::new), ended: None }
    }

    fn aim(&self, latency: Latency) -> Option<Ns> {
        if matches!(self.goal, Goal::Age(_)) { latency.age } else { latency.reaction }
    }

    /// That of the chain, if the goal is one.
    pub fn latency(&self) -> Option<Ns> {
        self.aim(self.chain.as_ref()?.latency())
    }

    /// The latest arrival or sample that has come to an end.
    pub fn through(&self) -> Option<Ns> {
        self.chain.as_ref().map_or(self.ended, |chain| chain.delivered)
    }

    /// Each response or latency of a survey, with the arrival or the sample that it counts from.
    pub fn surveyed(&self) -> Vec<(Ns, Ns)> {
        let samples = self.hints().into_iter().flat_map(|hints| &hints.samples);
        let samples = samples.filter_map(|&(sample, latency)| Some((self.aim(latency)?, sample)));
        self.responses.iter().flatten().copied().chain(samples).collect()
    }

    pub fn hints(&self) -> Option<&Hints> {
        self.chain.as_ref()?.hints.as_ref()
    }

    fn tell(&mut self, event: impl FnOnce(&mut ChainWatch<'a>)) {
        if let Some(chain) = &mut self.chain {
            event(chain);
        }
    }
}

impl Observer for Gauge<'_> {
    fn prepare(&mut self, offsets: &PerTask<Ns>) {
        self.tell(|chain| chain.prepare(offsets));
    }

    fn start(&mut self, task: TaskId, job: &Job, now: Ns) {
        self.tell(|chain| chain.start(task, job, now));
    }

    fn begin_access(&mut self, task: TaskId, access: usize, now: Ns) {
        self.tell(|chain| chain.begin_access(task, access, now));
    }

    fn end_access(&mut self, task: TaskId, access: usize, job: &Job, now: Ns) {
        self.tell(|chain| chain.end_access(task, access, job, now));
    }

    fn sent(&mut self, task: TaskId, queue: QueueId) {
        self.tell(|chain| chain.sent(task, queue));
    }

    fn taken(&mut self, task: Option<TaskId>, queue: QueueId, count: u64) {
        self.tell(|chain| chain.taken(task, queue, count));
    }

    fn finish(&mut self, job: &Finished) {
        self.tell(|chain| chain.finish(job));
        if self.goal == Goal::Response(job.task) {
            self.ended = Some(job.arrival);
            self.responses.iter_mut().for_each(|all| all.push((job.finish - job.arrival, job.arrival)));
        }
    }
}
