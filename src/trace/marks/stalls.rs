//! Takes the host's stalls off the times of marked jobs.

use std::collections::BTreeMap;

use super::Marked;
use crate::model::CoreId;
use crate::time::Ns;
use crate::trace::history::Stretches;
use crate::trace::stolen::Claims;
use crate::trace::{Gap, Own};

/// How many of the jobs that ended within another are looked at. Fewer only makes that one longer.
const MOST_NESTED: usize = 256;
/// That of the thread that looks for stalls.
const HIGHEST_PRIORITY: i32 = 99;

/// The cores of these are CPUs.
#[derive(Default)]
pub struct Stalls {
    /// Each with how long of it the CPU was running something else, if that was measured.
    pub gaps: Vec<(Gap, Option<Ns>)>,
    pub own: Vec<Own>,
}

impl Stalls {
    /// Leaves out what went to the program's own threads.
    pub fn settle(&mut self, tasks: &[Marked]) {
        self.gaps.sort_unstable();
        // A runtime that measures the one also measures the program's threads of that priority.
        if !self.tell_whose() {
            let rivals =
                tasks.iter().filter(|task| !task.probe.handler && task.probe.priority >= HIGHEST_PRIORITY);
            self.own.extend(rivals.flat_map(|task| &task.jobs).map(|job| Own {
                core: CoreId(job.cpu.into()),
                from: job.from,
                until: job.until,
                length: job.own,
                task: None,
            }));
        }
        self.own.sort_by_key(|own| own.from);
    }

    fn tell_whose(&self) -> bool {
        self.gaps.iter().any(|(_, queued)| queued.is_some())
    }

    /// A stall may or may not have been charged to the thread that it hit. So a job's own time is the less of
    /// what was charged, and of what is left of its span once all else has been taken off.
    pub fn take_off(&self, tasks: &mut [Marked]) {
        let mut claims = BTreeMap::<CoreId, Claims>::new();
        self.own.iter().for_each(|&own| claims.entry(own.core).or_default().extend([own]));
        // For each CPU, all stalls and the parts of them in which it was running.
        let mut stalled = BTreeMap::<CoreId, [Stretches; 2]>::new();
        for &(gap, queued) in &self.gaps {
            let gap = Gap { from: gap.from + claims.entry(gap.core).or_default().take(gap), ..gap };
            let [all, running] = stalled.entry(gap.core).or_default();
            all.push(gap);
            running.push(Gap { from: gap.until - queued.unwrap_or(0).min(gap.length()), ..gap });
        }
        let within = |cpu: u16, from, until| {
            stalled
                .get(&CoreId(cpu.into()))
                .map_or([0; 2], |both| both.each_ref().map(|one| one.within(from, until)))
        };
        let mut order: Vec<_> = (tasks.iter().enumerate())
            .flat_map(|(task, one)| {
                one.jobs.iter().enumerate().map(move |(at, job)| (job.cpu, job.until, task, at))
            })
            .collect();
        order.sort_unstable();
        let tell_whose = self.tell_whose();
        for (place, &(cpu, _, task, at)) in order.iter().enumerate() {
            let mut job = tasks[task].jobs[at];
            let (charged, [stall, running]) = (job.own, within(cpu, job.from, job.until));
            if stall == 0 {
                continue;
            }
            let earlier =
                order[..place].iter().rev().take(MOST_NESTED).map(|&(_, _, task, at)| tasks[task].jobs[at]);
            let ended_within = earlier.take_while(|other| other.cpu == cpu && other.until > job.from);
            let nested = ended_within
                .filter(|other| other.from >= job.from)
                .fold(0, |sum: Ns, other| sum.saturating_add(other.own));
            let spans = tasks[task].spans_of(&job);
            for span in &mut tasks[task].spans[spans] {
                let [stall, running] = within(cpu, span.from, span.until);
                let away = (span.until - span.from).saturating_sub(span.own);
                if span.place.is_none() {
                    job.waiting = job.waiting.saturating_sub(stall.min(away));
                }
                span.own = span.own.min(span.until - span.from - stall + running);
            }
            job.own = job.own.min((job.until - job.from - stall).saturating_sub(nested.max(job.waiting)));
            (job.charged, job.in_kernel) =
                (Some(charged), tell_whose.then(|| (charged - job.own).min(running)));
            tasks[task].jobs[at] = job;
        }
    }
}
