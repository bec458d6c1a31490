//! A thread's endless sequence of events, cut into jobs at its timers.

use std::collections::{BTreeMap, BTreeSet};

use super::events::{Event, Phase};
use crate::formats::options::Obstacle;
use crate::time::Ns;

/// What a thread does between two timers. After [`Job::cover`], the worst of several.
#[derive(Clone, Default)]
pub struct Job<'a> {
    pub run: Ns,
    pub sleep: Ns,
    pub sleeps: u64,
    pub waits: u64,
    /// The lengths of its sections, for each mutex.
    pub sections: BTreeMap<&'a str, Vec<Ns>>,
    /// How often it resumes each thread, and whether it goes on after that.
    pub resumes: BTreeMap<&'a str, (u64, bool)>,
}

/// What ends a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Timer,
    Suspend,
    Sleep,
}

#[derive(Default)]
pub struct Jobs<'a> {
    pub worst: Job<'a>,
    /// The least and the largest gap that follows a job.
    pub gaps: Option<(Ns, Ns)>,
    /// Whether the jobs differ in their execution time or in whom they resume.
    pub vary: bool,
    pub obstacles: BTreeSet<(Obstacle, &'static str)>,
    count: usize,
    current: Job<'a>,
    /// The mutexes that it holds, with the job's execution time when it took each.
    held: Vec<(&'a str, Ns)>,
}

impl<'a> Job<'a> {
    fn cover(&mut self, other: Self) {
        (self.run, self.sleep) = (self.run.max(other.run), self.sleep.max(other.sleep));
        (self.sleeps, self.waits) = (self.sleeps.max(other.sleeps), self.waits.max(other.waits));
        for (mutex, mut theirs) in other.sections {
            theirs.sort_unstable_by(|one, other| other.cmp(one));
            let ours = self.sections.entry(mutex).or_default();
            ours.resize(ours.len().max(theirs.len()), 0);
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = theirs.max(*ours));
        }
        for (thread, (count, early)) in other.resumes {
            let ours = self.resumes.entry(thread).or_default();
            *ours = (ours.0.max(count), ours.1 || early);
        }
    }
}

impl Pace {
    pub fn of(phases: &[Phase<'_>]) -> Option<Self> {
        let has = |pace: &Self| phases.iter().flat_map(|phase| &phase.events).any(|event| pace.ends(event));
        [Self::Timer, Self::Suspend, Self::Sleep].into_iter().find(has)
    }

    fn ends(self, event: &Event<'_>) -> bool {
        matches!(
            (self, event),
            (Self::Timer, Event::Timer(1..))
                | (Self::Suspend, Event::Suspend(_))
                | (Self::Sleep, Event::Sleep(1..))
        )
    }
}

/// How many of a phase's rounds show every job in it.
pub fn rounds(phase: &Phase<'_>, pace: Pace) -> u64 {
    if phase.events.iter().any(|event| pace.ends(event)) { phase.loops.min(2) } else { phase.loops }
}

/// Goes through `phases` twice, since a job may run from the last phase into the first.
pub fn jobs<'a>(phases: &[Phase<'a>], pace: Pace) -> Jobs<'a> {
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
        if !self.held.is_empty() {
            self.obstacles.insert((Obstacle::Locks, "holds a mutex from one job to the next"));
            self.held.clear();
        }
        let job = std::mem::take(&mut self.current);
        if !is_whole {
            return;
        }
        let gap = match *event {
            Event::Timer(period) => period,
            Event::Sleep(time) => time.saturating_add(job.run),
            _ => 0,
        };
        self.gaps = Some(self.gaps.map_or((gap, gap), |(least, most)| (least.min(gap), most.max(gap))));
        self.vary |= self.count > 0 && (job.run != self.worst.run || job.resumes != self.worst.resumes);
        self.count += 1;
        self.worst.cover(job);
    }

    fn add(&mut self, event: &Event<'a>) {
        let job = &mut self.current;
        match *event {
            Event::Run(time) => job.run = job.run.saturating_add(time),
            Event::Sleep(0) | Event::Timer(_) => return,
            Event::Sleep(time) => (job.sleep, job.sleeps) = (job.sleep.saturating_add(time), job.sleeps + 1),
            Event::Wait | Event::Suspend(_) => job.waits += 1,
            Event::Resume(thread) => {
                job.resumes.entry(thread).or_default().0 += 1;
                return;
            }
            Event::Lock(mutex) => {
                if !self.held.is_empty() {
                    self.obstacles.insert((Obstacle::Locks, "nests one mutex in another"));
                }
                self.held.truncate(1);
                self.held.push((mutex, job.run));
            }
            Event::Unlock(mutex) => {
                let Some(at) = self.held.iter().position(|held| held.0 == mutex) else { return };
                let (_, since) = self.held.remove(at);
                if self.held.is_empty() {
                    job.sections.entry(mutex).or_default().push(job.run - since);
                }
                return;
            }
            Event::Unknown(reason) => _ = self.obstacles.insert((Obstacle::Unbounded, reason)),
        }
        // A wait for a condition gives up its mutex, and a sleep does not.
        if matches!(event, Event::Sleep(_) | Event::Suspend(_)) && !self.held.is_empty() {
            self.obstacles.insert((Obstacle::Locks, "sleeps while it holds a mutex"));
        }
        job.resumes.values_mut().for_each(|resume| resume.1 = true);
    }
}
