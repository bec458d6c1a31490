//! A schedule as rules of behaviour, such as "ask for this lock just before the victim does".
//!
//! Unlike fixed times, such rules stay lined up when something earlier in the schedule changes.

use crate::model::TaskId;
use crate::time::Ns;

/// Whose doings a cue is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whose {
    /// Any task on the core of the victim, which is the task whose response is to be long.
    Home,
    Anybody,
    Task(TaskId),
}

/// A coming event that a job lies in wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cue {
    /// The end of a section. Otherwise the request for it.
    pub unlock: bool,
    pub whose: Whose,
    /// Only on a lock that the job can ask for, which it then does.
    pub same_lock: bool,
    /// How many such events it lets pass.
    pub skip: u32,
    /// It acts this many nanoseconds before the event. -1 is just after.
    pub lead: i8,
}

/// When a job is released.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Never,
    /// This long after the earliest moment. For a first job: after the origin, so it may be negative.
    /// A job whose arrival is fixed moves only within its jitter.
    After(i64),
    /// Together with the victim's first job, if that is still to come.
    WithVictim,
    On(Cue),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepRule {
    /// It works for up to this long first.
    pub work: Ns,
    /// What ends that work early.
    pub cue: Option<Cue>,
    /// If the cue does not come, it makes no more accesses.
    pub gives_up: bool,
    /// It makes this access, or the next that it has left.
    pub access: usize,
    /// And for no longer than this.
    pub length: Ns,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRule {
    pub when: When,
    pub mode: u8,
    /// The last rule also serves all later steps.
    pub steps: Vec<StepRule>,
    /// It works for up to this long after its accesses.
    pub tail: Ns,
    /// It ends with its waits for a device, and spreads them over the time in which its core would be its own.
    pub waits_last: bool,
    /// Of the jobs on a core that could answer a cue, the one with the most zeal does, and then the one
    /// with the longest section.
    pub zeal: i8,
    pub overheads: u8,
    pub slow_to_wake: bool,
    pub yields: bool,
    /// In the first rule of a core's first task: how long after the origin its foreign load begins.
    pub foreign: i64,
}

/// The rules for the jobs of one task. The last also serves all later jobs.
pub type Tactics = Vec<JobRule>;

/// The rule at position `at` of a list whose last rule repeats.
pub fn nth<T>(rules: &[T], at: usize) -> &T {
    &rules[at.min(rules.len() - 1)]
}
