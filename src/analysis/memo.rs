//! Each task's last blocking, kept while nothing that it depends on has changed.
//!
//! Without handlers, blocking depends on a window only through counts of jobs, and on the waits of
//! the task's own MPCP requests. During one solution no response falls, so no count does as long as
//! the window does not. The counts are then all unchanged exactly if their sum is.

use super::delays::Delays;
use super::demand::{Scratch, Window};
use super::system::System;
use super::{Method, sum};
use crate::model::{PerTask, TaskId};
use crate::time::Ns;

#[derive(Clone, Default)]
struct Entry {
    length: Ns,
    jobs: u64,
    waits: Vec<Ns>,
    blocking: Ns,
    /// If the task takes an MSRP lock more than once a job, then what it can meet limits the
    /// spinning of less urgent tasks.
    met: Option<Met>,
}

/// The jobs on other cores that one job of a task can meet, and the responses that this is for.
#[derive(Clone, Default)]
struct Met {
    responses: u128,
    jobs: u64,
}

#[derive(Default)]
pub struct Memo {
    /// One for each task, or none if they would not pay.
    entries: PerTask<Entry>,
    /// The tasks that can block another: they have a section, or raise themselves.
    blockers: Vec<TaskId>,
}

impl Memo {
    pub fn new(system: &System<'_>) -> Self {
        // Spinning on a few locks is as quick to add up as the jobs are to count.
        let is_costly = !system.boosted.is_empty() || system.sections.len() > 8 * system.tasks.len();
        if !is_costly || system.has_handlers || system.has_mutexes || system.method != Method::Tight {
            return Self::default();
        }
        let mut entries: PerTask<_> = vec![Entry::default(); system.tasks.len()].into();
        for section in system.cores.keys().flat_map(|core| system.msrp_on(core)) {
            if section.count > 1 {
                entries[section.task].met = Some(Met::default());
            }
        }
        let mut can_block: PerTask<bool> = system.tasks.iter().map(|task| task.raises_itself()).collect();
        system.sections.iter().for_each(|section| can_block[section.task] = true);
        Self { entries, blockers: can_block.keys().filter(|&task| can_block[task]).collect() }
    }

    pub fn blocking(&mut self, window: &Window<'_>, scratch: &mut Scratch) -> Ns {
        let system = window.system;
        let mut compute = || {
            let mut delays = Delays::default();
            window.blocking(scratch, &mut delays);
            delays.total
        };
        let is_plain = window.jobs == 1 && window.preemptible_for == window.length && window.line.is_none();
        if self.entries.is_empty() || !is_plain {
            return compute();
        }
        let jobs = self.count_jobs(window);
        let entry = &mut self.entries[window.task];
        let mut same = jobs == entry.jobs && jobs != u64::MAX && window.length >= entry.length;
        let own = system.mpcp_of(window.task);
        entry.waits.resize(own.len(), 0);
        for (own, known) in own.iter().zip(&mut entry.waits) {
            let wait = window.request_wait(&system.sections[own.section]);
            same &= wait == std::mem::replace(known, wait);
        }
        if !same {
            (entry.length, entry.jobs, entry.blocking) = (window.length, jobs, compute());
        }
        entry.blocking
    }

    /// The sum of every count of jobs that the blocking can depend on.
    fn count_jobs(&mut self, window: &Window<'_>) -> u64 {
        let (system, responses) = (window.system, &window.state.responses);
        let core = system.tasks[window.task].core;
        let (mut jobs, mut elsewhere) = (0u64, 0u128);
        for &other in &self.blockers {
            jobs = jobs.saturating_add(window.pending(other));
            elsewhere += if system.tasks[other].core == core { 0 } else { u128::from(responses[other]) };
        }
        for higher in system.higher(window.task) {
            jobs = jobs.saturating_add(window.running(higher));
            let Some(met) = &mut self.entries[higher].met else { continue };
            if met.responses != elsewhere + u128::from(responses[higher]) {
                let remote = self.blockers.iter().filter(|&&other| system.tasks[other].core != core);
                met.jobs = sum(remote.map(|&other| window.pending_within(responses[higher], other)));
                met.responses = elsewhere + u128::from(responses[higher]);
            }
            jobs = jobs.saturating_add(met.jobs);
        }
        jobs
    }
}
