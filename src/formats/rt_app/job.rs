//! A thread's endless sequence of events, cut into jobs at its timers.

use std::collections::{BTreeMap, BTreeSet};

use super::events::{Event, Phase};
use crate::formats::draft::{Holding, Sections};
use crate::formats::options::Obstacle;
use crate::time::Ns;

/// What a thread does between two timers. After [`Job::cover`], the worst of several.
#[derive(Clone, Default)]
pub struct Job<'a> {
    pub run: Ns,
    pub sleep: Ns,
    pub sleeps: u64,
    pub waits: u64,
    pub sections: Sections,
    /// How often it resumes each thread, and whether it goes on after that.
    pub resumes: BTreeMap<&'a str, (u64, bool)>,
    /// The same for each barrier that it comes to.
    pub barriers: BTreeMap<&'a str, (u64, bool)>,
}

/// What ends a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace<'a> {
    Timer,
    Suspend,
    Sleep,
    Barrier(&'a str),
}

#[derive(Default)]
pub struct Jobs<'a> {
    pub worst: Job<'a>,
    /// The gap that follows each kind of job, and its execution time.
    pub modes: BTreeSet<(Ns, Ns)>,
    /// Whether the jobs differ in whom they wake.
    pub resumes_vary: bool,
    pub obstacles: BTreeSet<(Obstacle, &'static str)>,
    count: usize,
    current: Job<'a>,
    mutexes: Holding<'a>,
}

impl<'a> Job<'a> {
    fn cover(&mut self, other: Self) {
        (self.run, self.sleep) = (self.run.max(other.run), self.sleep.max(other.sleep));
        (self.sleeps, self.waits) = (self.sleeps.max(other.sleeps), self.waits.max(other.waits));
        self.sections.cover(other.sections);
        for (ours, theirs) in [(&mut self.resumes, other.resumes), (&mut self.barriers, other.barriers)] {
            for (name, (count, early)) in theirs {
                let ours = ours.entry(name).or_default();
                *ours = (ours.0.max(count), ours.1 || early);
            }
        }
    }
}

impl<'a> Pace<'a> {
    pub fn of(phases: &[Phase<'a>]) -> Option<Self> {
        let events = || phases.iter().flat_map(|phase| &phase.events);
        let barrier =
            if let Some(&Event::Barrier(name)) = events().next() { Some(Self::Barrier(name)) } else { None };
        [Self::Timer, Self::Suspend, Self::Sleep]
            .into_iter()
            .chain(barrier)
            .find(|pace| events().any(|event| pace.ends(event)))
    }

    fn ends(self, event: &Event<'_>) -> bool {
        match (self, *event) {
            (Self::Barrier(ours), Event::Barrier(name)) => ours == name,
            (Self::Timer, Event::Timer { period: 1.., .. })
            | (Self::Suspend, Event::Suspend(_))
            | (Self::Sleep, Event::Sleep(1..)) => true,
            _ => false,
        }
    }
}

/// How many of a phase's rounds show every job in it.
pub fn rounds(phase: &Phase<'_>, pace: Pace<'_>) -> u64 {
    if phase.events.iter().any(|event| pace.ends(event)) { phase.loops.min(2) } else { phase.loops }
}

/// Goes through `phases` twice, since a job may run from the last phase into the first.
pub fn jobs<'a>(phases: &[Phase<'a>], pace: Pace<'_>) -> Jobs<'a> {
    let mut jobs = Jobs::default();
    let mut is_first = true;
    for phase in phases.iter().chain(phases).filter(|phase| !phase.events.is_empty()) {
        for event in (0..rounds(phase, pace)).flat_map(|_| &phase.events) {
            if pace.ends(event) {
                // What comes before the first timer comes again, as the end of a whole job.
                jobs.end(event, !std::mem::take(&mut is_first));
            } else {
                jobs.add(event);
            }
        }
    }
    jobs
}

impl<'a> Jobs<'a> {
    fn end(&mut self, event: &Event<'a>, is_whole: bool) {
        let mutexes = std::mem::take(&mut self.mutexes);
        if !mutexes.is_free() {
            self.obstacles.insert((Obstacle::Locks, "holds a mutex from one job to the next"));
        }
        let job = Job { sections: mutexes.done, ..std::mem::take(&mut self.current) };
        if !is_whole {
            return;
        }
        let gap = match *event {
            Event::Timer { period, .. } => period,
            Event::Sleep(time) => time.saturating_add(job.run),
            _ => 0,
        };
        self.modes.insert((gap, job.run));
        self.resumes_vary |=
            self.count > 0 && (job.resumes != self.worst.resumes || job.barriers != self.worst.barriers);
        self.count += 1;
        self.worst.cover(job);
    }

    fn add(&mut self, event: &Event<'a>) {
        let job = &mut self.current;
        match *event {
            Event::Run(0) | Event::Sleep(0) | Event::Timer { .. } => return,
            Event::Run(time) => {
                job.run = job.run.saturating_add(time);
                self.mutexes.execute(time);
            }
            Event::Sleep(time) => (job.sleep, job.sleeps) = (job.sleep.saturating_add(time), job.sleeps + 1),
            Event::Wait | Event::Suspend(_) => job.waits += 1,
            Event::Resume(thread) => {
                job.resumes.entry(thread).or_default().0 += 1;
                return;
            }
            Event::Barrier(name) => job.barriers.entry(name).or_default().0 += 1,
            Event::Lock(mutex) => {
                self.obstacles.extend(self.mutexes.lock(mutex).err().map(|reason| (Obstacle::Locks, reason)))
            }
            Event::Unlock(mutex) => {
                self.mutexes.unlock(mutex);
                return;
            }
            Event::Unknown(reason) => _ = self.obstacles.insert((Obstacle::Unbounded, reason)),
        }
        // A wait for a condition gives up its mutex, and a sleep does not.
        if matches!(event, Event::Sleep(_) | Event::Suspend(_) | Event::Barrier(_)) && !self.mutexes.is_free()
        {
            self.obstacles.insert((Obstacle::Locks, "sleeps while it holds a mutex"));
        }
        // A job that comes to a barrier has ended, unless it goes on after that.
        if !matches!(event, Event::Barrier(_)) {
            job.resumes.values_mut().chain(job.barriers.values_mut()).for_each(|wake| wake.1 = true);
        }
    }
}
