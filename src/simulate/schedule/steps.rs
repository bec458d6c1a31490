//! Whether the steps of one job stay within what its task declares.

use super::Step;
use crate::input::quoted;
use crate::model::TaskId;
use crate::simulate::script::{Job, Use};
use crate::simulate::setup::{Access, Guard, Setup, Turn};
use crate::time::{Ns, exact};

struct Checker<'a> {
    setup: &'a Setup<'a>,
    task: TaskId,
    /// How often it has made each access, in the job or in the present section around that access.
    made: Vec<u64>,
    /// The sections that it is in, each with what the job had executed when it began.
    sections: Vec<(usize, Ns)>,
    executed: Ns,
    waited: Ns,
    turn: Turn,
}

/// The error ends a sentence about the job.
pub fn check(setup: &Setup<'_>, task: TaskId, job: &Job, steps: &[Step]) -> Result<(), String> {
    let about = &setup.tasks[task];
    let made = vec![0; if steps.is_empty() { 0 } else { about.accesses.len() }];
    let mut checker =
        Checker { setup, task, made, sections: Vec::new(), executed: 0, waited: 0, turn: Turn::CopyIn };
    for step in steps {
        checker.work(step.work)?;
        match step.then {
            Some(used) => checker.access(used)?,
            None => checker.leave()?,
        }
    }
    while !checker.sections.is_empty() {
        checker.leave()?;
    }
    let (executed, most) = (checker.executed, about.mode(job).execution);
    if executed > most {
        return Err(format!("executes for {}, longer than its wcet of {}", exact(executed), exact(most)));
    }
    Ok(())
}

impl Checker<'_> {
    fn name(&self, access: &Access) -> String {
        let model = self.setup.model;
        match access.queue {
            Some(queue) => quoted(&model.queues[queue].name).to_string(),
            None => model
                .resources
                .get(access.resource)
                .map_or("a device".into(), |one| quoted(&one.name).to_string()),
        }
    }

    fn take_turn(&mut self, turn: Turn) -> Result<(), String> {
        if turn < std::mem::replace(&mut self.turn, turn) {
            return Err(
                "communicates implicitly, so its reads must be its first steps and its writes its last"
                    .into(),
            );
        }
        Ok(())
    }

    fn work(&mut self, time: Ns) -> Result<(), String> {
        self.executed = self.executed.saturating_add(time);
        if time > 0 { self.take_turn(Turn::Any) } else { Ok(()) }
    }

    fn access(&mut self, used: Use) -> Result<(), String> {
        let about = &self.setup.tasks[self.task];
        let access =
            about.accesses.get(used.access).ok_or_else(|| format!("has no access {}", used.access))?;
        if access.within != self.sections.last().map(|&(outer, _)| outer) {
            return Err(format!(
                "accesses {} in another section than the model nests it in",
                self.name(access)
            ));
        }
        self.take_turn(access.turn)?;
        self.made[used.access] += 1;
        if access.guard == Guard::Device {
            self.waited = self.waited.saturating_add(used.length);
            return if self.made[used.access] > about.most_waits {
                Err(format!("waits for a device more than {} times", about.most_waits))
            } else if self.waited > access.length {
                Err(format!("waits for a device for longer than {}", exact(access.length)))
            } else {
                Ok(())
            };
        }
        if self.made[used.access] > access.count {
            return Err(format!(
                "accesses {} more often than its count of {}",
                self.name(access),
                access.count
            ));
        }
        if access.holds_others() {
            self.made[access.inner.clone()].fill(0);
            self.sections.push((used.access, self.executed));
        }
        self.executed = self.executed.saturating_add(used.length);
        self.lasts(access, used.length)
    }

    fn leave(&mut self) -> Result<(), String> {
        let Some((access, before)) = self.sections.pop() else { return Ok(()) };
        self.lasts(&self.setup.tasks[self.task].accesses[access], self.executed - before)
    }

    fn lasts(&self, access: &Access, length: Ns) -> Result<(), String> {
        if length > access.length {
            return Err(format!("accesses {} for longer than {}", self.name(access), exact(access.length)));
        }
        Ok(())
    }
}
