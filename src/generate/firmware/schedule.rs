//! What runs each task's jobs, what each section holds back, and the stacks that this takes.

use std::collections::BTreeMap;

use crate::generate::Design;
use crate::model::{CoreId, Pattern, PerCore, PerTask, Preemption, Release, TaskId};
use crate::tables::Tables;
use crate::time::Ns;

/// Beside a job's own use: the frame of an interrupt or a switch, and the executive's calls.
const RESERVE: u64 = 384;
const ALIGNMENT: u64 = 16;
/// For the alarm, and under a kernel also for its handlers and for the start of `main()`.
const BARE_CORE_STACK: u64 = 512;
const KERNEL_CORE_STACK: u64 = 1024;
/// A board's timer need not reach further ahead than this.
const LATEST_TIMER_START: Ns = 1_000_000_000;

/// In the order of a core's levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runner {
    Thread,
    Line,
    Timer,
    /// The user's interrupt, which is that of this task alone.
    Call(TaskId),
}

/// Tasks whose jobs never preempt each other.
pub struct Level {
    pub core: CoreId,
    pub runner: Runner,
    /// As in the general executive's tables.
    pub number: i32,
    /// Among its core's levels with such a runner.
    pub rank: usize,
    pub tasks: Vec<TaskId>,
    /// If it is a thread.
    pub stack_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Threads(usize),
    /// The lines up to this one, and so all threads.
    Line(usize),
    Timer,
    All,
}

pub struct Schedule {
    /// By their cores, and from the least urgent.
    pub levels: Vec<Level>,
    pub level_of: PerTask<usize>,
    pub timer: Option<TaskId>,
    /// What each core's interrupts need, which on bare metal is all but `main()`.
    pub core_stacks: PerCore<u64>,
}

impl Schedule {
    pub fn new(design: Design<'_>, tables: &Tables) -> Self {
        let (model, has_threads) = (design.deployment.model, design.target.has_threads);
        let timer = timer_task(design, tables);
        let mut groups: BTreeMap<_, Vec<TaskId>> = BTreeMap::new();
        for (at, task) in model.tasks.iter_enumerated() {
            let runner = match (task.is_handler(), task.is_event()) {
                _ if timer == Some(at) => Runner::Timer,
                (true, true) => Runner::Call(at),
                (false, _) if has_threads => Runner::Thread,
                _ => Runner::Line,
            };
            groups.entry((tables.tasks[at].core, runner, tables.tasks[at].level)).or_default().push(at);
        }
        let mut levels: Vec<Level> = Vec::new();
        let mut level_of: PerTask<_> = vec![0; model.tasks.len()].into();
        for ((core, runner, number), tasks) in groups {
            let below = levels.last().filter(|last| (last.core, last.runner) == (core, runner));
            let largest = tasks.iter().map(|&task| stack_of(design, task)).max().unwrap_or(0);
            let stack_bytes = if runner == Runner::Thread { largest + RESERVE } else { 0 };
            let rank = below.map_or(0, |last| last.rank + 1);
            tasks.iter().for_each(|&task| level_of[task] = levels.len());
            levels.push(Level { core, runner, number, rank, tasks, stack_bytes });
        }
        let mut this = Self { levels, level_of, timer, core_stacks: PerCore::new() };
        let least = if has_threads { KERNEL_CORE_STACK } else { BARE_CORE_STACK };
        this.core_stacks =
            (0..model.cores).map(|core| least + this.deepest_nest(design, tables, CoreId(core))).collect();
        this
    }

    pub fn on(&self, core: CoreId) -> &[Level] {
        let [first, end] =
            [0, 1].map(|more| self.levels.partition_point(|level| level.core.0 < core.0 + more));
        &self.levels[first..end]
    }

    /// The most levels of one core that have this runner.
    pub fn most(&self, runner: Runner) -> usize {
        let alike = self.levels.iter().filter(|level| level.runner == runner);
        alike.map(|level| level.rank + 1).max().unwrap_or(0)
    }

    /// What keeps the levels of `core` up to `number` from running.
    pub fn hold(&self, core: CoreId, number: i32) -> Hold {
        match self.on(core).iter().rfind(|level| level.number <= number) {
            None => Hold::Threads(0),
            Some(level) => match level.runner {
                Runner::Thread => Hold::Threads(level.rank + 1),
                Runner::Line => Hold::Line(level.rank),
                Runner::Timer => Hold::Timer,
                Runner::Call(_) => Hold::All,
            },
        }
    }

    /// The most stack that the jobs in a core's interrupts can use at once. Only a job that is more urgent
    /// than a non-preemptive one's running level can lie on top of that.
    fn deepest_nest(&self, design: Design<'_>, tables: &Tables, core: CoreId) -> u64 {
        let mut levels: Vec<_> =
            self.on(core).iter().filter(|level| level.runner != Runner::Thread).collect();
        levels.sort_by_key(|level| -level.number);
        // For each level's number, the deepest nest of that level and those above it.
        let mut from: BTreeMap<i32, u64> = BTreeMap::new();
        let above = |from: &BTreeMap<_, _>, number: i32| {
            from.range(number + 1..).next().map_or(0, |(_, &bytes)| bytes)
        };
        for level in &levels {
            let nests = level.tasks.iter().map(|&task| {
                let is_shielded = design.deployment.model.tasks[task].preemption() == Preemption::Never;
                let threshold = if is_shielded { tables.tasks[task].job_level } else { level.number };
                stack_of(design, task) + above(&from, threshold.max(level.number))
            });
            let deepest = nests.fold(above(&from, level.number - 1), u64::max);
            from.insert(level.number, deepest);
        }
        above(&from, -1) + RESERVE * from.len() as u64
    }
}

fn stack_of(design: Design<'_>, task: TaskId) -> u64 {
    design.deployment.model.tasks[task].stack.unwrap_or(design.target.stack_bytes).next_multiple_of(ALIGNMENT)
}

/// The fastest periodic handler that may have the board's timer, whose interrupt outranks every line.
fn timer_task(design: Design<'_>, tables: &Tables) -> Option<TaskId> {
    let model = design.deployment.model;
    let handlers: Vec<_> = model.handlers().into_iter().filter(|&at| !model.tasks[at].is_event()).collect();
    let suits = |&at: &TaskId| {
        let (task, row) = (&model.tasks[at], &tables.tasks[at]);
        let is_rival = |&other: &TaskId| {
            other != at && tables.tasks[other].core == row.core && tables.tasks[other].level >= row.level
        };
        matches!((&task.release, &task.pattern), (Release::Clock(_), Pattern::Even))
            && task.offset <= LATEST_TIMER_START
            && !task.accesses.iter().any(|access| model.resources[access.resource].flow)
            && !handlers.iter().any(is_rival)
    };
    handlers.iter().copied().filter(suits).min_by_key(|&at| model.tasks[at].period)
}
