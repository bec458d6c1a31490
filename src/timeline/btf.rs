//! A schedule in the Best Trace Format, which APP4MC and Trace Compass open.

use std::collections::HashSet;
use std::io::{self, Write};

use super::{Change, Job, Schedule, State};
use crate::model::{CoreId, PerCore, PerResource, PerTask, ResourceId, TaskId};
use crate::time::Ns;

/// The states of a process in BTF.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Active,
    Running,
    Polling,
    Parking,
    Waiting,
    Ready,
}

impl Phase {
    /// The next event on the way to `goal`, and where it leads.
    fn step(self, goal: Self) -> (&'static str, Self) {
        match (self, goal) {
            (Self::Active, _) => ("start", Self::Running),
            (Self::Ready, _) => ("resume", Self::Running),
            (Self::Waiting, _) => ("release", Self::Ready),
            (Self::Running, Self::Polling) => ("poll", Self::Polling),
            (Self::Running, Self::Waiting) => ("wait", Self::Waiting),
            (Self::Running, _) => ("preempt", Self::Ready),
            (Self::Polling, Self::Parking) => ("park", Self::Parking),
            (Self::Polling, _) => ("run", Self::Running),
            (Self::Parking, Self::Polling) => ("poll_parking", Self::Polling),
            (Self::Parking, _) => ("release_parking", Self::Ready),
        }
    }
}

struct Process {
    name: String,
    stimulus: String,
    core: CoreId,
    /// `T` for a task, and `I` for an interrupt handler.
    kind: char,
    arrivals: u64,
    /// The number of its oldest job, and that job's phase.
    instance: u64,
    phase: Phase,
    /// The lock that the job has asked for, and whether it has it.
    claim: Option<(ResourceId, bool)>,
}

struct Events<'a> {
    output: &'a mut dyn Write,
    now: Ns,
    processes: PerTask<Process>,
    locks: PerResource<String>,
    /// The process that is running or polling on each core.
    occupants: PerCore<Option<TaskId>>,
}

impl Events<'_> {
    fn event(&mut self, task: TaskId, event: &str) -> io::Result<()> {
        let Process { name, core, kind, instance, .. } = &self.processes[task];
        writeln!(self.output, "{},Core_{core},0,{kind},{name},{instance},{event}", self.now)
    }

    fn activate(&mut self, task: TaskId) -> io::Result<()> {
        let (now, Process { name, stimulus, kind, arrivals, .. }) = (self.now, &mut self.processes[task]);
        writeln!(self.output, "{now},{stimulus},{arrivals},STI,{stimulus},{arrivals},trigger")?;
        writeln!(self.output, "{now},{stimulus},{arrivals},{kind},{name},{arrivals},activate")?;
        *arrivals += 1;
        Ok(())
    }

    fn go_to(&mut self, task: TaskId, goal: Phase) -> io::Result<()> {
        while self.processes[task].phase != goal {
            let (event, phase) = self.processes[task].phase.step(goal);
            self.set_phase(task, phase);
            self.event(task, event)?;
        }
        Ok(())
    }

    fn set_phase(&mut self, task: TaskId, phase: Phase) {
        self.processes[task].phase = phase;
        let occupant = &mut self.occupants[self.processes[task].core];
        let has_core = matches!(phase, Phase::Running | Phase::Polling);
        *occupant = has_core.then_some(task).or(occupant.filter(|&other| other != task));
    }

    /// A job may have its core for no time at all, and then the one that keeps it must make way for `act`.
    fn with_core(&mut self, task: TaskId, act: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        let core = self.processes[task].core;
        let Some(other) = self.occupants[core].filter(|&other| other != task) else { return act(self) };
        let phase = self.processes[other].phase;
        self.go_to(other, if phase == Phase::Polling { Phase::Parking } else { Phase::Ready })?;
        act(self)?;
        if self.occupants[core].is_none() { self.go_to(other, phase) } else { Ok(()) }
    }

    /// Writes the lock events that lead to `next`. A job must be running to ask for a lock or release it.
    fn claim(&mut self, task: TaskId, next: Option<(ResourceId, bool)>) -> io::Result<()> {
        while self.processes[task].claim != next {
            let (lock, event, claim) = match (self.processes[task].claim, next) {
                (None, Some((lock, _))) => (lock, "requestsemaphore", Some((lock, false))),
                (Some((lock, false)), _) => (lock, "assigned", Some((lock, true))),
                (Some((lock, true)), _) => (lock, "released", None),
                (None, None) => break,
            };
            self.go_to(task, Phase::Running)?;
            let Process { name, instance, .. } = &self.processes[task];
            writeln!(self.output, "{},{name},{instance},SEM,{},0,{event}", self.now, self.locks[lock])?;
            self.processes[task].claim = claim;
        }
        Ok(())
    }

    fn enter(&mut self, task: TaskId, state: State) -> io::Result<()> {
        let Process { phase, claim: held, .. } = self.processes[task];
        let (claim, goal) = match (state, phase) {
            (State::Running, _) => (None, Phase::Running),
            (State::Holding(lock), _) => (Some((lock, true)), Phase::Running),
            (State::Spinning(lock), _) => (Some((lock, false)), Phase::Polling),
            (State::Suspended(lock), _) => (Some((lock, false)), Phase::Waiting),
            (_, Phase::Active) => return Ok(()),
            (_, Phase::Polling | Phase::Parking) => return self.go_to(task, Phase::Parking),
            _ => return self.go_to(task, Phase::Ready),
        };
        if (claim, goal) == (held, phase) {
            return Ok(());
        }
        self.with_core(task, |events| events.claim(task, claim).and_then(|()| events.go_to(task, goal)))
    }

    fn end(&mut self, Job { task, execution, .. }: Job) -> io::Result<()> {
        if execution.is_some() {
            self.with_core(task, |events| {
                events.enter(task, State::Running)?;
                events.set_phase(task, Phase::Active);
                events.event(task, "terminate")
            })?;
        }
        self.set_phase(task, Phase::Active);
        let process = &mut self.processes[task];
        (process.instance, process.claim) = (process.instance + 1, None);
        Ok(())
    }
}

/// BTF has no quoting, and no two entities may share a name.
struct Names(HashSet<String>);

impl Names {
    fn take(&mut self, wanted: &str) -> String {
        let plain =
            wanted.replace(|c: char| c == ',' || c == '"' || c.is_whitespace() || c.is_control(), "_");
        let numbered = (self.0.len()..).map(|number| format!("{plain}_{number}"));
        let mut names = [plain.clone()].into_iter().chain(numbered);
        names.find(|name| !name.is_empty() && self.0.insert(name.clone())).unwrap_or_default()
    }
}

pub fn write(schedule: &mut Schedule, output: &mut dyn Write) -> io::Result<()> {
    writeln!(output, "#version 2.2.0\n#creator hemiola {}\n#timeScale ns", env!("CARGO_PKG_VERSION"))?;
    let rules = &schedule.rules;
    let mut names = Names((0..rules.cores).map(|core| format!("Core_{core}")).collect());
    let tasks: Vec<_> = rules.tasks.iter().map(|task| names.take(&task.info.name)).collect();
    let locks = rules.resources.iter().map(|resource| names.take(&resource.name)).collect();
    let processes = tasks.into_iter().zip(&rules.tasks).map(|(name, task)| Process {
        stimulus: names.take(&format!("Stimulus_{name}")),
        name,
        core: task.info.core,
        kind: if task.is_handler { 'I' } else { 'T' },
        arrivals: 0,
        instance: 0,
        phase: Phase::Active,
        claim: None,
    });
    let mut events = Events {
        output,
        now: 0,
        processes: processes.collect(),
        locks,
        occupants: vec![None; rules.cores].into(),
    };
    schedule.replay(|now, change| {
        events.now = now;
        match change {
            Change::Arrival(task) => events.activate(task),
            Change::Task(task, state) => events.enter(task, state),
            Change::End(job) => events.end(job),
            Change::Core(..) => Ok(()),
        }
    })
}
