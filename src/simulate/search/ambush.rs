//! Sees requests and unlocks coming, and lets the jobs that wait for them act.
//!
//! Every answer lies in the future, so the recorded schedule replays exactly.

use super::adversary::Adversary;
use super::tactics::{Cue, Whose};
use crate::model::{CoreId, ResourceId, TaskId};
use crate::simulate::engine::{Phase, State};
use crate::simulate::setup::Guard;
use crate::time::Ns;

/// What a running job is about to do.
#[derive(Clone, Copy)]
struct Omen {
    time: Ns,
    task: TaskId,
    resource: ResourceId,
    unlock: bool,
}

/// A way in which one task can answer an omen.
#[derive(Clone, Copy)]
struct Answer {
    task: TaskId,
    /// By releasing a job. Otherwise its running job stops working.
    arrives: bool,
    access: Option<usize>,
    lead: i8,
}

impl Adversary<'_> {
    /// Answers what is about to happen at `time`, the next event. Says whether anybody did.
    pub fn foresee(&mut self, state: &mut State<'_>, time: Ns) -> bool {
        let mut answered = false;
        for core in state.cores.keys() {
            let Some(task) = state.progressing(core) else { continue };
            let current = &mut state.current[task];
            if current.foretold || current.left != time - state.now {
                continue;
            }
            current.foretold = true;
            let (accesses, actor) = (&self.setup.tasks[task].accesses, &self.actors[task]);
            let (access, unlock) = match (current.phase, actor.next, actor.job.agenda.section) {
                (Phase::Work, Some(next), _) => (next, false),
                (Phase::Work, None, Some(section)) => (section, true),
                (Phase::Access, ..) if !accesses[current.access].holds_others() => (current.access, true),
                _ => continue,
            };
            let access = &accesses[access];
            if access.guard != Guard::WaitFree {
                self.steps += self.actors.len() as u64 / 16;
                let omen = Omen { time, task, resource: access.resource, unlock };
                for core in state.cores.keys() {
                    answered |= self.answer_on(state, core, omen);
                }
            }
        }
        answered
    }

    fn answer_on(&mut self, state: &mut State<'_>, core: CoreId, omen: Omen) -> bool {
        let (mut keenest, mut answered) = (None, false);
        for &task in &self.setup.cores[core] {
            let actor = &self.actors[task];
            if (actor.arrives_on.is_none() && actor.acts_on.is_none()) || task == omen.task {
                continue;
            }
            let Some(answer) = self.offer(state, task, omen) else { continue };
            let Some(access) = answer.access else {
                self.act(state, answer, omen.time);
                answered = true;
                continue;
            };
            // A core has time for only one request before the event.
            let rule = if answer.arrives { self.next_rule(task) } else { self.oldest_rule(task) };
            let length = self.setup.tasks[task].accesses[access].length;
            let keenness = (rule.zeal, length);
            if keenest.is_none_or(|(most, _)| keenness > most) {
                keenest = Some((keenness, answer));
            }
        }
        keenest.iter().for_each(|&(_, answer)| self.act(state, answer, omen.time));
        answered || keenest.is_some()
    }

    fn concerns(&self, cue: Cue, omen: Omen) -> bool {
        cue.unlock == omen.unlock
            && match cue.whose {
                Whose::Home => self.setup.tasks[omen.task].core == self.setup.tasks[self.victim].core,
                Whose::Anybody => true,
                Whose::Task(task) => task == omen.task,
            }
    }

    /// How `task` would answer, if it can and this is the event that it waits for.
    fn offer(&mut self, state: &State<'_>, task: TaskId, omen: Omen) -> Option<Answer> {
        let (about, actor) = (&self.setup.tasks[task], &self.actors[task]);
        let running = state.progressing(about.core);
        let arrives = running != Some(task) || actor.acts_on.is_none();
        let cue =
            if arrives { actor.arrives_on } else { actor.acts_on }.filter(|&cue| self.concerns(cue, omen))?;
        if arrives && self.earliest(task) > omen.time {
            return None;
        }
        let mut access = None;
        if cue.same_lock {
            let outranks = |other: TaskId| {
                matches!(state.current[other].phase, Phase::Work) && about.level > state.level(other)
            };
            if arrives && (state.current[task].phase != Phase::Idle || !running.is_none_or(outranks)) {
                return None;
            }
            let fitting = (0..about.accesses.len()).filter(|&at| {
                about.accesses[at].resource == omen.resource && (arrives || self.may_make(task, at))
            });
            let longest = fitting.max_by_key(|&at| about.accesses[at].length)?;
            // A new job gets to a nested lock through the sections around it.
            access =
                std::iter::successors(Some(longest), |&at| about.accesses[at].within.filter(|_| arrives))
                    .last();
        }
        let actor = &mut self.actors[task];
        let waiting = if arrives { &mut actor.arrives_on } else { &mut actor.acts_on };
        if cue.skip > 0 {
            *waiting = Some(Cue { skip: cue.skip - 1, ..cue });
            return None;
        }
        Some(Answer { task, arrives, access, lead: cue.lead })
    }

    fn act(&mut self, state: &mut State<'_>, answer: Answer, time: Ns) {
        let Answer { task, access, .. } = answer;
        let (time, soonest) = (time.saturating_add_signed(-i64::from(answer.lead)), state.now + 1);
        if !answer.arrives {
            let actor = &mut self.actors[task];
            (actor.acts_on, actor.next) = (None, access.or(actor.next));
            state.current[task].foretold = false;
            return state.cut_work(task, time.max(soonest));
        }
        let head_start = if access.is_some() { self.setup.startup(task) } else { 0 };
        let job = self.job_at(task, time.saturating_sub(head_start).max(soonest));
        self.actors[task].released_for = access;
        state.offer(task, job);
        if task == self.leader {
            for other in self.actors.keys() {
                if self.actors[other].awaits_victim {
                    state.offer(other, self.job_at(other, job.release));
                }
            }
        }
    }
}
