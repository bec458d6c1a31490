//! The scheduling rules, event by event.
//!
//! At one instant, first the running jobs end their phases, in the order of their cores. A job whose
//! work ends at an access makes that access at once. Then jobs are woken and released, and last each
//! core chooses what to run.

mod access;
mod job;
mod queue;
mod state;

use std::cmp::Reverse;

pub use queue::Backlog;
pub use state::{Phase, State, Tally};

use super::script::{Observer, Script};
use super::setup::Setup;
use crate::model::{CoreId, TaskId};
use crate::time::{Ns, UNBOUNDED};
use state::Timer;

/// A simulation stops when this many released jobs wait for earlier ones of their tasks.
const LARGEST_BACKLOG: usize = 1_000_000;

pub struct Engine<'a, S, O> {
    pub state: State<'a>,
    pub script: S,
    pub observer: O,
}

impl<'a, S: Script, O: Observer> Engine<'a, S, O> {
    pub fn new(setup: &'a Setup<'a>, script: S, observer: O) -> Self {
        Self { state: State::new(setup), script, observer }
    }

    /// Begins at time zero, with each task's first job to come.
    pub fn restart(&mut self) {
        self.state.clear();
        let tasks = &self.state.setup.tasks;
        tasks.keys().filter(|&task| tasks[task].leader == task).for_each(|task| self.fetch(task));
        for (task, about) in tasks.iter_enumerated() {
            self.state.offsets[task] = self.state.offsets[about.leader];
        }
        for source in 0..self.state.setup.foreign.len() {
            let first = self.script.foreign(source);
            self.state.foreign[source] = (first.unwrap_or(0), 0);
            self.state.timers.extend(first.map(|first| Reverse((first, Timer::Foreign(source)))));
        }
        self.observer.prepare(&self.state.offsets);
    }

    /// Simulates from time zero to `end`, or until it has taken `most_steps` or the backlog is too large.
    pub fn run(&mut self, end: Ns, most_steps: u64) {
        self.restart();
        while self.state.steps < most_steps && self.state.backlogged < LARGEST_BACKLOG {
            let time = self.state.next_event().min(end);
            self.advance(time);
            if time == end {
                break;
            }
        }
    }

    /// Moves to `time`, which is no later than the next event, and does all that is due then.
    pub fn advance(&mut self, time: Ns) {
        let elapsed = time - self.state.now;
        self.state.now = time;
        self.state.steps += 1 + self.state.cores.len() as u64 / 8;
        self.observer.pass(time);
        for core in self.state.cores.keys() {
            self.spend(core, elapsed);
        }
        for core in self.state.cores.keys() {
            if let Some(task) = self.state.cores[core].running
                && std::mem::take(&mut self.state.current[task].due)
            {
                if self.state.current[task].left == 0 { self.end_phase(task) } else { self.give_way(task) }
            }
        }
        self.observer.pass(time.saturating_add(1));
        while let Some(&Reverse((due, timer))) = self.state.timers.peek()
            && due <= time
        {
            self.state.timers.pop();
            match timer {
                Timer::Wake(task) => self.make_ready(task),
                Timer::Device(task) => self.resume(task),
                Timer::Release(task) => self.release(task),
                Timer::Foreign(source) => self.run_foreign(source),
            }
        }
        while let Some(core) = self.state.cores.position(|core| core.stale) {
            self.dispatch(core);
        }
    }

    fn run_foreign(&mut self, source: usize) {
        let (about, state) = (&self.state.setup.foreign[source], &mut self.state);
        let core = &mut state.cores[about.core];
        core.handler = core.handler.saturating_add(about.time);
        state.foreign[source].1 += 1;
        let (first, runs) = state.foreign[source];
        let next = first.saturating_add(about.period.saturating_mul(runs).saturating_sub(about.jitter));
        state.timers.push(Reverse((next, Timer::Foreign(source))));
    }

    fn spend(&mut self, core: CoreId, elapsed: Ns) {
        let core = &mut self.state.cores[core];
        if core.handler > 0 {
            core.handler -= elapsed;
            core.stale |= core.handler == 0;
        } else if let Some(task) = core.running {
            let current = &mut self.state.current[task];
            current.record.cpu += elapsed;
            if core.switch > 0 {
                core.switch -= elapsed;
                core.stale |= core.switch == 0;
            } else if current.phase != Phase::Spin {
                current.left -= elapsed;
                let works = current.phase == Phase::Work && current.until_yield != UNBOUNDED;
                current.until_yield -= if works { elapsed } else { 0 };
                current.due = current.left == 0 || (works && current.until_yield == 0);
            }
        }
    }

    /// Rule 1: gives `core` to its most urgent ready job, which takes one step that needs no time.
    fn dispatch(&mut self, core: CoreId) {
        let (setup, state) = (self.state.setup, &mut self.state);
        state.cores[core].stale = false;
        if state.cores[core].handler > 0 {
            return;
        }
        state.steps += setup.cores[core].len() as u64 / 32;
        let (mut chosen, mut best) = (None, 0);
        for &task in &setup.cores[core] {
            if state.ranks[task] > best {
                (chosen, best) = (Some(task), state.ranks[task]);
            }
        }
        if chosen != state.cores[core].running {
            let cost = |task: TaskId| {
                let (costs, current) = (setup.costs(task), &state.current[task]);
                current.job.pays(
                    costs.context_switch + if current.phase == Phase::Fresh { 0 } else { costs.cache_refill },
                )
            };
            state.cores[core].switch = chosen.map_or(0, cost);
            state.cores[core].running = chosen;
        }
        let Some(task) = chosen else { return };
        if state.current[task].phase == Phase::Fresh {
            self.open(task);
        }
        if self.state.cores[core].switch == 0 {
            self.go_on(task);
        }
    }
}
