//! Why a response was above its bound.
//!
//! Only time that was measured to be stolen can excuse it: on the job's own core during its busy
//! window, and on the cores that share locks or flows with that one if some job there had to wait.

use super::findings::{Cause, is_over};
use super::history::{Jobs, Stretches, busy_since, busy_time};
use super::pool::Workers;
use super::{Gap, Header, Job};
use crate::analysis::{Analyzer, Bounds};
use crate::deployment::Deployment;
use crate::model::{CoreId, PerCore, PerTask, Task, TaskId};
use crate::time::{Ns, UNBOUNDED};

/// A shorter gap is put down to interrupts, unless a normal thread was seen to run in it.
const SHORTEST_THROTTLING: Ns = 1_000_000;
/// A task with no bound has none to recompute, so stolen time excuses this many times as much
/// lateness. A core that is three quarters full takes that long to catch up.
const BACKLOG: Ns = 4;
/// Page faults excuse this many jobs of a task, and one more in a hundred. More are the program's own doing.
const EXCUSED_FAULTS: u64 = 10;

pub struct Explainer<'a> {
    header: &'a Header,
    analyzer: Analyzer<'a>,
    deployment: &'a Deployment<'a>,
    bounds: &'a PerTask<Option<Ns>>,
    wcets: PerTask<Ns>,
    /// Cores have the same number here if a chain of locks, flows and followers joins them.
    groups: PerCore<usize>,
    workers: Workers,
    jobs: PerTask<Jobs>,
    cores: PerCore<Core>,
    /// Gaps that may still have earlier ones to come, and whether the idle thread ran in them.
    unsettled: Vec<(Gap, bool)>,
    /// When tasks lost events: from the last job that each reported until its next.
    losses: Vec<(TaskId, Ns, Ns)>,
    /// The jobs that slept in a way that the model does not allow for, and why.
    sleepers: Vec<(Cause, Job)>,
    paging: PerTask<Paging>,
    last_finish: PerTask<Ns>,
}

/// One task's page faults.
#[derive(Clone, Default)]
struct Paging {
    in_next_job: bool,
    jobs: u64,
    jobs_with_faults: u64,
}

#[derive(Clone, Default)]
struct Core {
    tasks: Vec<TaskId>,
    stolen: Stretches,
    /// Those of them that were throttling.
    throttled: Stretches,
}

impl<'a> Explainer<'a> {
    pub fn new(header: &'a Header, deployment: &'a Deployment<'a>, bounds: &'a Bounds) -> Self {
        let Deployment { model, platform, .. } = deployment;
        let mut cores: PerCore<_> = vec![Core::default(); model.cores].into();
        model.tasks.keys().for_each(|task| cores[deployment.core(task)].tasks.push(task));
        let wcet = |(at, task)| platform.execution(model, task, deployment.core(at));
        Self {
            header,
            analyzer: Analyzer::of(deployment),
            deployment,
            bounds: &bounds.responses,
            wcets: model.tasks.iter_enumerated().map(wcet).collect(),
            groups: groups(deployment),
            workers: Workers::new(deployment),
            jobs: vec![Jobs::default(); model.tasks.len()].into(),
            cores,
            unsettled: Vec::new(),
            losses: Vec::new(),
            sleepers: Vec::new(),
            paging: vec![Paging::default(); model.tasks.len()].into(),
            last_finish: vec![0; model.tasks.len()].into(),
        }
    }

    /// The execution time that the bounds assume.
    pub fn wcet(&self, task: TaskId) -> Ns {
        self.wcets[task]
    }

    /// What the responses of `task` are held against: its bound, or its deadline if it has none.
    pub fn limit(&self, task: TaskId) -> Ns {
        self.bounds[task].unwrap_or(self.header.tasks[task].deadline)
    }

    pub fn add_job(&mut self, job: Job) {
        self.jobs[job.task].push(job);
        let paging = &mut self.paging[job.task];
        paging.jobs += 1;
        if std::mem::take(&mut paging.in_next_job) {
            paging.jobs_with_faults += 1;
            if paging.jobs_with_faults <= EXCUSED_FAULTS + paging.jobs / 100 {
                self.sleepers.push((Cause::PageFault, job));
            }
        }
        self.last_finish[job.task] = job.finish;
        for (_, _, until) in self.losses.iter_mut().filter(|loss| loss.0 == job.task) {
            *until = job.finish.min(*until);
        }
    }

    pub fn add_gap(&mut self, gap: Gap, idle: bool) {
        self.unsettled.push((gap, idle));
    }

    pub fn add_late_device(&mut self, job: Job) {
        self.sleepers.push((Cause::Device, job));
    }

    pub fn add_faults(&mut self, task: TaskId) {
        self.paging[task].in_next_job = true;
    }

    pub fn add_loss(&mut self, task: TaskId) {
        if !self.losses.iter().any(|&(other, _, until)| (other, until) == (task, UNBOUNDED)) {
            self.losses.push((task, self.last_finish[task], UNBOUNDED));
        }
    }

    /// Takes in the gaps that began before `known`. No more of those may come.
    pub fn settle(&mut self, known: Ns) {
        let mut ripe: Vec<_> = self.unsettled.extract_if(.., |(gap, _)| gap.from < known).collect();
        ripe.sort_unstable();
        for (gap, idle) in ripe {
            let throttling = self.is_throttling(gap, idle);
            let core = &mut self.cores[gap.core];
            if throttling {
                core.throttled.push(gap);
            }
            // Otherwise the core was free, and it was our own job that did not run.
            if throttling || !idle {
                core.stolen.push(gap);
            }
        }
    }

    /// Whether the core had all but used up its real-time budget when the gap began.
    fn is_throttling(&self, gap: Gap, idle: bool) -> bool {
        let suspect = idle || gap.length() >= SHORTEST_THROTTLING;
        let tasks = self.cores[self.workers.home(gap.core)].tasks.iter().map(|&task| &self.jobs[task]);
        self.header.throttle.filter(|_| suspect).is_some_and(|limit| {
            busy_time(tasks, gap.from.saturating_sub(limit.period), gap.from) >= limit.runtime / 10 * 9
        })
    }

    pub fn forget_before(&mut self, instant: Ns) {
        self.jobs.iter_mut().for_each(|jobs| jobs.forget_before(instant));
        self.sleepers.retain(|(_, job)| job.finish >= instant);
        self.losses.retain(|&(_, _, until)| until >= instant);
        for core in &mut self.cores {
            core.stolen.forget_before(instant);
            core.throttled.forget_before(instant);
        }
    }

    /// The cause of this job's being above its bound, and the stolen time that could delay it.
    pub fn explain(&self, job: &Job) -> (Cause, Ns) {
        let windows = self.windows(job);
        let lost = |stretches: fn(&Core) -> &Stretches| -> PerCore<Ns> {
            let mut lost: PerCore<Ns> = vec![0; self.cores.len()].into();
            for (core, home) in self.workers.felt_by(job, self.deployment) {
                let within = |from| stretches(&self.cores[core]).within(from, job.finish);
                lost[home] = lost[home].saturating_add(windows[home].map_or(0, within));
            }
            lost
        };
        let stolen = lost(|core| &core.stolen);
        let total: Ns = stolen.iter().sum();
        let window_of = |task: TaskId| windows[self.deployment.core(task)];
        let over_wcet = |task: TaskId| {
            let mut jobs =
                window_of(task).into_iter().flat_map(|from| self.jobs[task].pending(from, job.finish));
            jobs.any(|other| other.start < job.finish && is_over(other.execution, self.wcets[task]))
        };
        let hidden = |&(task, from, until): &(TaskId, Ns, Ns)| {
            window_of(task).is_some_and(|start| from < job.finish && until >= start)
        };
        let cause = if self.is_within_bound(job, stolen) {
            let throttled: Ns = lost(|core| &core.throttled).iter().sum();
            if throttled > total / 2 { Cause::Throttling } else { Cause::Stolen }
        } else if self.jobs.keys().any(over_wcet) {
            Cause::OverWcet
        } else if let Some(&(cause, _)) =
            self.sleepers.iter().find(|(_, other)| hidden(&(other.task, other.arrival, other.finish)))
        {
            cause
        } else if self.losses.iter().any(hidden) {
            Cause::Lost
        } else if self.bounds[job.task].is_none() {
            Cause::NoBound
        } else {
            Cause::Unexplained
        };
        (cause, total)
    }

    fn is_within_bound(&self, job: &Job, mut stolen: PerCore<Ns>) -> bool {
        if self.bounds[job.task].is_none() {
            let excused = stolen.iter().sum::<Ns>().saturating_mul(BACKLOG);
            return job.response() <= self.limit(job.task).saturating_add(excused);
        }
        let own = &mut stolen[self.deployment.core(job.task)];
        // One more interruption may have been too short to see.
        *own = own.saturating_add(self.header.resolution);
        // The recomputed bound is at least this, which spares most jobs an bounds.
        job.response() <= self.limit(job.task).saturating_add(*own)
            || self.analyzer.responses_with_stolen(self.deployment, &stolen)[job.task]
                .is_none_or(|bound| job.response() <= bound)
    }

    /// For each core that could delay `job`, the instant from which it could.
    fn windows(&self, job: &Job) -> PerCore<Option<Ns>> {
        let (own, start) = (self.deployment.core(job.task), self.window_start(job));
        let pending = |&task: &TaskId| self.jobs[task].pending(start, job.finish);
        let waited = self.cores[own].tasks.iter().flat_map(pending).any(|other| other.waits > 0);
        let earliest = if waited { self.upstream_start(job, start) } else { start };
        let window = |core: CoreId| {
            if !waited || self.groups[core] != self.groups[own] {
                return (core == own).then_some(start);
            }
            // Jobs that are late themselves bunch their requests more than the bounds allow for.
            let tasks = self.cores[core].tasks.iter();
            let late = tasks.filter_map(|task| pending(task).find(|other| self.is_late_lock_user(other)));
            Some(late.map(|other| self.window_start(other)).fold(earliest, Ns::min))
        };
        self.cores.keys().map(window).collect()
    }

    /// `start`, moved back over the windows of late tasks that others wait for, and of those that they awaited.
    fn upstream_start(&self, job: &Job, mut start: Ns) -> Ns {
        let group = |task: TaskId| self.groups[self.deployment.core(task)];
        let flows = self.deployment.model.resources.iter().filter(|resource| resource.flow);
        let followed = self.deployment.model.tasks.iter().flat_map(Task::after).copied();
        let writers = flows
            .flat_map(|flow| flow.writers.iter().copied())
            .chain(followed)
            .filter(|&task| group(task) == group(job.task));
        loop {
            let late = writers.clone().filter_map(|task| {
                self.jobs[task].pending(start, job.finish).find(|other| other.response() > self.limit(task))
            });
            match late.map(|other| self.window_start(other)).min() {
                Some(earlier) if earlier < start => start = earlier,
                _ => return start,
            }
        }
    }

    /// Since when the core has had work that is at least as urgent as `job`.
    fn window_start(&self, job: &Job) -> Ns {
        let urgency = |task| self.deployment.urgency(task);
        let tasks = self.cores[self.deployment.core(job.task)].tasks.iter();
        let urgent = tasks.filter(|&&task| urgency(task) >= urgency(job.task));
        busy_since(urgent.map(|&task| &self.jobs[task]), job.arrival)
    }

    fn is_late_lock_user(&self, job: &Job) -> bool {
        let accesses = &self.deployment.model.tasks[job.task].accesses;
        job.response() > self.limit(job.task)
            && accesses.iter().any(|access| self.deployment.mechanism(access.resource).is_lock())
    }

    #[cfg(test)]
    pub fn remembered(&self) -> usize {
        self.unsettled.len() + self.jobs.iter().map(Jobs::len).sum::<usize>()
    }
}

fn groups(deployment: &Deployment<'_>) -> PerCore<usize> {
    let (model, core) = (deployment.model, |task| deployment.core(task).0);
    let mut joined = petgraph::unionfind::UnionFind::new(model.cores);
    for (at, resource) in model.resources.iter_enumerated() {
        let cores =
            resource.users().filter(|_| deployment.mechanism(at).is_lock() || resource.flow).map(core);
        cores.clone().zip(cores.skip(1)).for_each(|(one, next)| _ = joined.union(one, next));
    }
    for (at, task) in model.tasks.iter_enumerated() {
        task.after().iter().for_each(|&earlier| _ = joined.union(core(at), core(earlier)));
    }
    joined.into_labeling().into()
}
