//! The tasks and critical sections under one set of choices, laid out for the formulas.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::AtomicBool;

use super::handlers::{Handlers, Source};
use super::task::Task;
use super::workload::Wait;
use super::{Analyzer, Method, mpcp, msrp, sum};
use crate::model::{Choices, Mechanism, MechanismSet, Model};
use crate::platform::{Costs, Platform};
use crate::time::Ns;

/// One task's critical sections on one lock.
#[derive(Clone, Debug)]
pub struct Section {
    pub task: usize,
    pub resource: usize,
    pub core: usize,
    pub priority: i64,
    /// In each job.
    pub count: u64,
    /// With the lock's overheads.
    pub length: Ns,
    /// The lock's ceiling on this core, if it is local or MPCP.
    pub ceiling: i64,
    /// MSRP: the longest spin before it. MPCP: the longest time from its grant to the next one.
    pub worst: Ns,
    /// Where the lock's sections on the next core begin.
    pub next_core: usize,
}

/// What the innermost loops need of a global MPCP section, kept together with the rest of its task's.
#[derive(Clone, Copy, Debug)]
pub struct Boosted {
    pub length: Ns,
    pub count: u64,
    pub ceiling: i64,
    pub resource: usize,
    /// Its place in [`System::sections`].
    pub section: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Core {
    /// The most urgent first.
    pub tasks: Vec<usize>,
    /// The sections of its local locks.
    pub local: Vec<usize>,
    /// For each global MSRP lock that it uses, its own sections.
    pub msrp: Vec<Range<usize>>,
    /// If it has MPCP: the sections that outrank those, the longest with its spin first. They are
    /// those of global MSRP locks, and of local ones that mask a handler.
    pub spinners: Vec<usize>,
    /// Whether any of its tasks uses a global MPCP lock.
    pub has_mpcp: bool,
    /// Whether any of its tasks is cooperative or not preemptive.
    pub has_raised_jobs: bool,
    /// The highest priority of its cooperative tasks.
    pub cooperative_ceiling: Option<i64>,
    /// Whether any of its tasks waits for a device.
    pub has_devices: bool,
    /// The priority of its least urgent handler. A local ceiling from there up masks.
    pub lowest_handler: Option<i64>,
    pub handlers: Handlers,
    /// What each arrival costs it.
    pub release: Ns,
}

impl Core {
    pub fn has_global_locks(&self) -> bool {
        self.has_mpcp || !self.msrp.is_empty()
    }

    /// Whether the demand in a window here depends on the responses of other tasks.
    pub fn is_coupled(&self) -> bool {
        self.has_global_locks() || self.has_devices
    }

    /// Whether a `section` of one of its local locks masks a handler.
    pub fn masks(&self, section: &Section) -> bool {
        self.lowest_handler.is_some_and(|lowest| section.ceiling >= lowest)
    }
}

pub struct System<'a> {
    pub model: &'a Model,
    pub platform: &'a Platform,
    /// The longest on any core.
    pub wake_latency: Ns,
    pub method: Method,
    pub waits: &'a [Vec<Wait>],
    pub tasks: Vec<Task>,
    pub cores: Vec<Core>,
    /// By resource, then by core, then the longest first.
    pub sections: Vec<Section>,
    /// Each resource's range of `sections`. Empty if it is not a lock.
    pub locks: Vec<Range<usize>>,
    /// The global MPCP sections, by task.
    pub boosted: Vec<Boosted>,
    /// Whether an MPCP lock passes to its next holder in no time.
    pub instant_handover: bool,
    /// Whether any core has work that outranks its sections.
    pub has_handlers: bool,
    /// Whether any task waits for a flow, or follows another.
    pub has_waits: bool,
    pub gave_up: &'a AtomicBool,
}

impl<'a> System<'a> {
    /// `retrying` is the time that each task's job spends on retries, or is empty.
    pub fn new(
        analyzer: &'a Analyzer<'_>,
        choices: &Choices,
        open: &[MechanismSet],
        stolen: &[Ns],
        retrying: &[Ns],
    ) -> Self {
        let (model, platform) = (analyzer.model, analyzer.platform);
        let handover = |costs: &Costs| {
            sum([
                costs.wake_latency,
                costs.context_switch,
                costs.cache_refill,
                costs.mpcp_lock,
                costs.mpcp_unlock,
            ])
        };
        let mut system = Self {
            model,
            platform,
            wake_latency: platform.all_costs().map(|costs| costs.wake_latency).max().unwrap_or(0),
            method: analyzer.method,
            waits: &analyzer.workload.waits,
            tasks: (0..model.tasks.len()).map(|task| Task::new(analyzer, choices, task)).collect(),
            cores: vec![Core::default(); model.cores],
            sections: Vec::with_capacity(analyzer.workload.uses.iter().map(Vec::len).sum()),
            locks: Vec::with_capacity(model.resources.len()),
            boosted: Vec::new(),
            instant_handover: platform.all_costs().all(|costs| handover(costs) == 0),
            gave_up: &analyzer.gave_up,
            has_waits: analyzer.workload.waits.iter().any(|waits| !waits.is_empty()),
            has_handlers: platform.all_costs().any(|costs| costs.arrival(true) > 0)
                || !platform.foreign.is_empty()
                || stolen.iter().any(|&time| time > 0)
                || model.tasks.iter().any(|task| task.interrupt),
        };
        for (task, &time) in system.tasks.iter_mut().zip(retrying) {
            task.cost = task.cost.saturating_add(time);
        }
        system.rank_tasks();
        for (resource, &mechanism) in choices.mechanism.iter().enumerate() {
            let possible = open.get(resource).copied().unwrap_or(MechanismSet::of(mechanism));
            system.add_resource(analyzer, choices, resource, possible);
        }
        system.index_mpcp();
        if system.has_handlers {
            (0..model.cores)
                .for_each(|core| system.add_handlers(core, stolen.get(core).copied().unwrap_or(0)));
        }
        msrp::set_worst_spins(&mut system);
        mpcp::set_worst_holds(&mut system);
        system
    }

    fn add_handlers(&mut self, at: usize, stolen: Ns) {
        let core = &mut self.cores[at];
        let has_sections = core.has_global_locks() || !core.local.is_empty() || core.has_raised_jobs;
        let cost = self.platform.costs_on(at).arrival(has_sections);
        let (mut releases, mut wakes): (_, Ns) = (Vec::new(), 0);
        for &task in core.tasks.iter().filter(|_| cost > 0) {
            let task = &mut self.tasks[task];
            releases.push(Source { cost, period: task.period, jitter: task.jitter });
            // A device wakes a job as an arrival does.
            task.cost = task.cost.saturating_add(task.device.paid.saturating_mul(cost));
            wakes = wakes.saturating_add(task.device.paid.min(1) * cost);
        }
        let foreign = self.platform.foreign_on(at).map(|one| Source {
            cost: one.time,
            period: one.period,
            jitter: one.jitter,
        });
        let spinning = core.msrp.iter().map(|own| self.sections[own.start].length);
        core.release = cost;
        core.handlers = Handlers::new(releases, foreign.collect(), stolen, wakes, spinning.max());
    }

    fn rank_tasks(&mut self) {
        for (at, task) in self.tasks.iter().enumerate() {
            let core = &mut self.cores[task.core];
            core.tasks.push(at);
            core.has_raised_jobs |= task.raises_itself();
            core.has_devices |= task.device.time > 0;
            core.cooperative_ceiling = core.cooperative_ceiling.max(task.stretch.map(|_| task.priority));
            if task.is_handler && core.lowest_handler.is_none_or(|lowest| task.priority < lowest) {
                core.lowest_handler = Some(task.priority);
            }
        }
        for core in &mut self.cores {
            core.tasks.sort_by_key(|&task| Reverse(self.tasks[task].priority));
            for &task in &core.tasks {
                let priority = self.tasks[task].priority;
                self.tasks[task].rank =
                    core.tasks.partition_point(|&other| self.tasks[other].priority >= priority);
            }
        }
    }

    /// Adds a resource's overheads to its users and, if it is a lock, its sections.
    fn add_resource(
        &mut self,
        analyzer: &Analyzer<'_>,
        choices: &Choices,
        resource: usize,
        possible: MechanismSet,
    ) {
        let uses = &analyzer.workload.uses[resource];
        let global = uses.iter().any(|one| choices.core[one.task] != choices.core[uses[0].task]);
        let overheads = |costs| {
            [false, true].map(|write| {
                let each = possible
                    .iter()
                    .map(|mechanism| analyzer.overhead(costs, resource, mechanism, global, write));
                each.min().unwrap_or(0)
            })
        };
        let (platform, common) = (self.platform, overheads(&self.platform.costs));
        let overheads = |task: usize| platform.core_costs.get(&choices.core[task]).map_or(common, overheads);
        if common != [0, 0] || !platform.core_costs.is_empty() {
            for one in uses {
                let (task, [read, write]) = (&mut self.tasks[one.task], overheads(one.task));
                task.cost =
                    sum([task.cost, one.reads.saturating_mul(read), one.writes.saturating_mul(write)]);
            }
        }
        let first = self.sections.len();
        if let Some(mechanism) = possible.only().filter(|mechanism| mechanism.is_lock()) {
            self.sections.extend(uses.iter().map(|one| Section {
                task: one.task,
                resource,
                core: choices.core[one.task],
                priority: self.tasks[one.task].priority,
                count: one.reads + one.writes,
                length: one.length.on(choices.core[one.task]).saturating_add(overheads(one.task)[0]),
                ceiling: 0,
                worst: 0,
                next_core: 0,
            }));
            self.index_lock(first, global.then_some(mechanism));
        }
        self.locks.push(first..self.sections.len());
    }

    /// Tells the cores of the sections from `first` on. `protocol` is `None` for a local lock.
    fn index_lock(&mut self, first: usize, protocol: Option<Mechanism>) {
        let lock = &mut self.sections[first..];
        lock.sort_by_key(|section| (section.core, Reverse(section.length)));
        let Some((top, top_core)) = lock.iter().map(|section| (section.priority, section.core)).max() else {
            return;
        };
        let elsewhere =
            lock.iter().filter(|section| section.core != top_core).map(|section| section.priority).max();
        let mut start = first;
        for group in lock.chunk_by_mut(|a, b| a.core == b.core) {
            let own = start..start + group.len();
            for section in group.iter_mut() {
                section.next_core = own.end;
                section.ceiling = elsewhere.filter(|_| section.core == top_core).unwrap_or(top);
            }
            start = own.end;
            let core = &mut self.cores[group[0].core];
            match protocol {
                None => core.local.extend(own),
                Some(Mechanism::Msrp) => core.msrp.push(own),
                Some(_) => {
                    core.has_mpcp = true;
                    let boosted = |(one, section): (&Section, usize)| Boosted {
                        length: one.length,
                        count: one.count,
                        ceiling: one.ceiling,
                        resource: one.resource,
                        section,
                    };
                    self.boosted.extend(group.iter().zip(own).map(boosted));
                }
            }
        }
    }

    fn index_mpcp(&mut self) {
        let owner = |one: &Boosted| self.sections[one.section].task;
        self.boosted.sort_unstable_by_key(|one| (owner(one), Reverse(one.length), one.section));
        let mut start = 0;
        for group in self.boosted.chunk_by(|a, b| owner(a) == owner(b)) {
            let task = &mut self.tasks[owner(&group[0])];
            task.mpcp = start..start + group.len();
            if task.raises_itself() {
                // After each wait it must do so again.
                let again = sum(group.iter().map(|one| one.count))
                    .saturating_mul(self.platform.costs_on(task.core).local_lock);
                task.cost = task.cost.saturating_add(again);
            }
            task.top_ceiling = group.iter().fold(i64::MIN, |top, one| top.max(one.ceiling));
            start += group.len();
        }
    }

    /// The sections on `resource`, by core.
    pub fn lock(&self, resource: usize) -> &[Section] {
        &self.sections[self.locks[resource].clone()]
    }

    /// The global MPCP sections of `task`, the longest first.
    pub fn mpcp_of(&self, task: usize) -> &[Boosted] {
        &self.boosted[self.tasks[task].mpcp.clone()]
    }

    /// The global MSRP sections on `core`.
    pub fn msrp_on(&self, core: usize) -> impl Iterator<Item = &Section> {
        self.cores[core].msrp.iter().flat_map(|own| &self.sections[own.clone()])
    }

    /// The other tasks on the core of `task` that are at least as urgent.
    pub fn higher(&self, task: usize) -> impl Iterator<Item = usize> + Clone {
        let Task { core, rank, .. } = self.tasks[task];
        self.cores[core].tasks[..rank].iter().copied().filter(move |&other| other != task)
    }

    /// The less urgent tasks on the core of `task`.
    pub fn lower(&self, task: usize) -> &[usize] {
        let Task { core, rank, .. } = self.tasks[task];
        &self.cores[core].tasks[rank..]
    }

    /// What a non-preemptive job on `core` costs before preemption is off.
    pub fn prelude(&self, core: usize) -> Ns {
        let costs = self.platform.costs_on(core);
        costs.job + costs.context_switch + costs.local_lock
    }
}
