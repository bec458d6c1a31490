//! The life of a job, from its release to its end.

use std::cmp::Reverse;

use super::Engine;
use super::state::{Current, Phase, Timer};
use crate::model::TaskId;
use crate::simulate::script::{Finished, Job, Made, Observer, Script};
use crate::simulate::setup::Guard;
use crate::time::{Ns, UNBOUNDED};

impl<S: Script, O: Observer> Engine<'_, S, O> {
    pub(super) fn fetch(&mut self, task: TaskId) {
        if let Some(job) = self.script.job(task) {
            self.state.offer(task, job);
        }
    }

    pub(super) fn release(&mut self, task: TaskId) {
        let job = self.state.upcoming[task];
        self.interrupt_for(task, &job);
        self.add_job(task, job, task);
        self.fetch(task);
    }

    /// Charges the core of `task` for making `job` ready.
    fn interrupt_for(&mut self, task: TaskId, job: &Job) {
        let (setup, core) = (self.state.setup, self.state.setup.tasks[task].core);
        let handler = &mut self.state.cores[core].handler;
        *handler = handler.saturating_add(job.pays(setup.release[core]));
    }

    /// `waker` is the task that it follows, or else `task`.
    fn add_job(&mut self, task: TaskId, job: Job, waker: TaskId) {
        let state = &mut self.state;
        state.steps += 1;
        if state.current[task].phase == Phase::Idle {
            self.admit(task, job, waker);
        } else {
            state.backlog[task].push_back(job);
            state.backlogged += 1;
        }
    }

    /// Makes `job` the oldest of its task.
    fn admit(&mut self, task: TaskId, job: Job, waker: TaskId) {
        let record = Finished { task, arrival: job.arrival, mode: job.mode, ..Finished::default() };
        let until_yield = self.state.setup.tasks[task].stretch.unwrap_or(UNBOUNDED);
        self.state.current[task] =
            Current { job, record, until_yield, phase: Phase::Starved, ..Current::default() };
        if self.is_fed(task) {
            self.state.current[task].phase = Phase::Fresh;
            self.wake(task, waker);
        }
    }

    /// A cooperative job has reached a yield point. It keeps its core unless a more urgent job is ready.
    pub(super) fn give_way(&mut self, task: TaskId) {
        let (stretch, state) = (self.state.setup.tasks[task].stretch, &mut self.state);
        let current = &mut state.current[task];
        (current.is_raised, current.until_yield) = (false, stretch.unwrap_or(UNBOUNDED));
        state.queue_first(task, state.level(task));
    }

    fn wait_for_device(&mut self, task: TaskId, time: Ns) {
        let state = &mut self.state;
        (state.current[task].phase, state.current[task].is_raised) = (Phase::Asleep, false);
        state.dequeue(task);
        state.timers.push(Reverse((state.now.saturating_add(time), Timer::Device(task))));
    }

    /// The device has answered.
    pub(super) fn resume(&mut self, task: TaskId) {
        let (setup, current) = (self.state.setup, &mut self.state.current[task]);
        let job = current.job;
        (current.phase, current.left) = (Phase::Opening, job.pays(setup.raising(task)));
        self.interrupt_for(task, &job);
        self.make_ready(task);
    }

    /// Rule 6: whether every value that the task's oldest job reads from a flow is written. The first part
    /// of a split task also needs the job before to have ended.
    pub(super) fn is_fed(&self, task: TaskId) -> bool {
        let state = &self.state;
        let last = state.setup.model.tasks[task].awaits();
        last.is_none_or(|last| state.tallies[last].jobs == state.tallies[task].jobs)
            && state.setup.tasks[task].flow_reads.iter().all(|&(flow, delay)| {
                let source =
                    state.setup.flow_source(&state.offsets, flow, delay, state.current[task].job.arrival);
                source.is_none_or(|job| job < state.written[flow])
            })
    }

    /// Ends the wait of `task` for `waker`.
    pub(super) fn wake(&mut self, task: TaskId, waker: TaskId) {
        let state = &mut self.state;
        let latency = state.current[task].job.wake;
        if latency == 0 || state.setup.tasks[task].core == state.setup.tasks[waker].core {
            self.make_ready(task);
        } else {
            state.timers.push(Reverse((state.now.saturating_add(latency), Timer::Wake(task))));
        }
    }

    pub(super) fn make_ready(&mut self, task: TaskId) {
        self.state.queue_last(task, self.state.level(task));
    }

    /// The job has its core for the first time.
    pub(super) fn open(&mut self, task: TaskId) {
        let (setup, now) = (self.state.setup, self.state.now);
        let current = &mut self.state.current[task];
        current.record.start = now;
        current.phase = Phase::Opening;
        current.left = current.job.pays(setup.costs(task).job + setup.raising(task));
        self.observer.start(task, &current.job, now);
    }

    /// Lets the job that its core has chosen do what takes no time.
    pub(super) fn go_on(&mut self, task: TaskId) {
        let (setup, state) = (self.state.setup, &mut self.state);
        let current = &state.current[task];
        if setup.tasks[task].raised.is_some()
            && !current.is_raised
            && current.phase != Phase::Opening
            && state.held(task).all(|access| access.level == 0)
        {
            state.current[task].is_raised = true;
            state.queue_first(task, state.level(task));
        }
        match state.current[task] {
            Current { phase: Phase::Request, .. } => self.request(task),
            Current { phase: Phase::Spin, .. } | Current { left: 1.., .. } => return,
            _ => self.end_phase(task),
        }
        self.state.cores[setup.tasks[task].core].stale = true;
    }

    pub(super) fn end_phase(&mut self, task: TaskId) {
        let Current { phase, span, .. } = self.state.current[task];
        match phase {
            Phase::Work => self.proceed(task, span),
            Phase::Closing => self.finish(task),
            Phase::Access if self.repeats_step(task) => {}
            phase => {
                if phase == Phase::Access {
                    self.end_access(task);
                }
                self.state.cores[self.state.setup.tasks[task].core].stale = true;
                if !self.begin_work(task) {
                    self.proceed(task, 0);
                }
            }
        }
    }

    /// Says whether there is any work before the job's next access or its end.
    fn begin_work(&mut self, task: TaskId) -> bool {
        let work = self.script.work(task);
        let current = &mut self.state.current[task];
        (current.phase, current.left, current.span, current.foretold) = (Phase::Work, work, work, false);
        work > 0
    }

    /// Goes from the job's work to what follows it.
    fn proceed(&mut self, task: TaskId, mut worked: Ns) {
        let setup = self.state.setup;
        loop {
            let next = self.script.access(task, worked);
            self.state.current[task].record.execution += worked;
            let Some(next) = next else {
                if !self.end_section(task) {
                    return self.close(task);
                } else if self.begin_work(task) {
                    return;
                }
                worked = 0;
                continue;
            };
            self.state.steps += 1;
            let (access, current) = (&setup.tasks[task].accesses[next.access], &mut self.state.current[task]);
            if access.guard == Guard::Device {
                if next.length > 0 {
                    let (from, leave) = (self.state.now, self.state.now.saturating_add(next.length));
                    self.observer.made(
                        task,
                        &Made { access: next.access, request: from, enter: from, leave, length: 0 },
                    );
                    return self.wait_for_device(task, next.length);
                } else if self.begin_work(task) {
                    return;
                }
                worked = 0;
                continue;
            }
            current.record.execution += next.length;
            current.made = Made { access: next.access, length: next.length, ..Made::default() };
            current.span = next.length.saturating_add(current.job.pays(access.cost));
            (current.phase, current.access) = (Phase::Request, next.access);
            // A job that has just left an MPCP section may have preempted the holder of a local lock.
            let may_be_held =
                self.state.locks[access.resource].holder.is_some() || (access.level > 0 && worked == 0);
            if current.span > 0 || may_be_held || access.holds_others() {
                // Rule 2: with no work in between, the core may first turn to another job.
                if worked > 0 {
                    self.request(task);
                } else {
                    self.state.cores[setup.tasks[task].core].stale = true;
                }
                return;
            }
            self.instant_access(task, next.access);
            if self.begin_work(task) {
                return;
            }
            worked = 0;
        }
    }

    /// The job has taken its last step.
    fn close(&mut self, task: TaskId) {
        let (setup, current) = (self.state.setup, &mut self.state.current[task]);
        current.phase = Phase::Closing;
        let (about, costs) = (&setup.tasks[task], setup.costs(task));
        let signals = costs
            .flow_wake
            .saturating_mul(about.followers.len() as u64 + u64::from(about.first_part.is_some()));
        current.left =
            current.job.pays(signals.saturating_add(about.raised.map_or(0, |_| costs.local_unlock)));
        if current.left == 0 {
            self.finish(task);
        }
    }

    fn finish(&mut self, task: TaskId) {
        self.finish_transfers(task);
        let state = &mut self.state;
        let (about, current) = (&state.setup.tasks[task], &mut state.current[task]);
        current.phase = Phase::Idle;
        current.record.finish = state.now;
        current.record.execution = current.record.execution.saturating_sub(about.in_pool);
        let (arrival, deadline) = (current.job.arrival, about.mode(&current.job).deadline);
        self.observer.finish(&current.record);
        let (response, tally) = (state.now - arrival, &mut state.tallies[task]);
        tally.jobs += 1;
        tally.missed += u64::from(response > deadline);
        tally.longest = tally.longest.max(Some(response));
        state.cores[about.core].running = None;
        state.dequeue(task);
        if let Some(next) = state.backlog[task].pop_front() {
            state.backlogged -= 1;
            self.admit(task, next, task);
        }
        if let Some(first) = about.first_part
            && self.state.current[first].phase == Phase::Starved
            && self.is_fed(first)
        {
            self.state.current[first].phase = Phase::Fresh;
            self.wake(first, task);
        }
        for &follower in &about.followers {
            let (tallies, joined) = (&self.state.tallies, self.state.setup.model.tasks[follower].after());
            if joined.iter().all(|&other| tallies[other].jobs >= tallies[task].jobs) {
                let job = self.script.follow(follower, arrival);
                self.add_job(follower, job, task);
            }
        }
    }
}
