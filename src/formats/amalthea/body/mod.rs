//! A walk through a process's activity graph and the runnables that it calls, for one type of core.

mod cost;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Index;
use super::data::Data;
use super::groups::UNINTERRUPTIBLE;
use super::hardware::CoreType;
use super::memory::Memory;
use super::path::{Path, Times};
use super::quantity::{count, upper_bound};
use crate::error::Result;
use crate::formats::number::Round;
use crate::formats::options::Obstacle;
use crate::formats::xml::Node;
use crate::input::quoted;
use crate::model::Communication;

/// The items that one import may visit. Calls within calls multiply them.
const MOST_STEPS: usize = 20_000_000;
/// Of groups, switches and calls together.
const DEEPEST: usize = 200;

/// Items that take no time and make no job wait.
const HARMLESS: [&str; 5] = [
    "ModeLabelAssignment",
    "ModeLabelAccess",
    "LocalModeLabelAssignment",
    "CustomEventTrigger",
    "TerminateProcess",
];

/// What a job of one process does.
#[derive(Default)]
pub struct Body<'a> {
    pub worst: Path<'a>,
    /// Why the execution time on this type of core has no bound.
    pub unbounded: Option<String>,
    pub obstacles: BTreeSet<(Obstacle, String)>,
    pub assumed: BTreeSet<&'static str>,
    /// How often it reads (false) or writes (true) each label or channel, on all paths together.
    pub accesses: HashMap<(Node<'a>, bool), u64>,
    /// The most elements of each channel that one access moves.
    pub elements: HashMap<Node<'a>, u64>,
    pub runnables: HashSet<Node<'a>>,
    /// The first and the last place in the job of a label's or a channel's reads (false) and writes
    /// (true), and of a runnable's starts (false) and ends (true).
    pub places: HashMap<(Node<'a>, bool), (usize, usize)>,
    /// The semaphores that it waits for actively.
    pub spins_for: HashSet<Node<'a>>,
    pub has_schedule_points: bool,
    /// How its accesses are implemented.
    pub communication: BTreeSet<&'a str>,
    /// The events that it waits for, those that it clears, and those that it needs before it does anything.
    pub awaited: HashSet<Node<'a>>,
    pub cleared: HashSet<Node<'a>>,
    pub first_wait: Vec<Node<'a>>,
}

/// What all walks look things up in.
pub struct Context<'a, 'b> {
    pub index: &'b Index<'a>,
    pub data: &'b Data<'a>,
    pub memory: &'b Memory,
}

impl Body<'_> {
    /// A timed access makes the whole job's so. Direct accesses cover implicit ones.
    pub fn communication(&self) -> Option<Communication> {
        if self.communication.contains("timed") {
            Some(Communication::Let)
        } else {
            self.communication.iter().eq([&"implicit"]).then_some(Communication::Implicit)
        }
    }
}

struct Walk<'a, 'b> {
    index: &'b Index<'a>,
    context: &'b Context<'a, 'b>,
    core: &'b CoreType<'a>,
    body: Body<'a>,
    /// The runnables that are being called, outermost first.
    calls: Vec<Node<'a>>,
    depth: usize,
    /// How many switches, conditions and uninterruptible groups it is within.
    branches: usize,
    uninterruptible: usize,
    steps: &'b mut usize,
}

/// `steps` counts the items that the import has visited.
pub fn walk<'a>(
    context: &Context<'a, '_>,
    process: Node<'a>,
    core: &CoreType<'a>,
    steps: &mut usize,
) -> Result<Body<'a>> {
    walk_with(context, core, steps, |walk, path| walk.items(process, path))
}

/// The same for some of a process's own items.
pub fn walk_items<'a>(
    context: &Context<'a, '_>,
    items: &[Node<'a>],
    core: &CoreType<'a>,
    steps: &mut usize,
) -> Result<Body<'a>> {
    walk_with(context, core, steps, |walk, path| items.iter().try_for_each(|&item| walk.item(item, path)))
}

fn walk_with<'a>(
    context: &Context<'a, '_>,
    core: &CoreType<'a>,
    steps: &mut usize,
    visit: impl FnOnce(&mut Walk<'a, '_>, &mut Path<'a>) -> Result<()>,
) -> Result<Body<'a>> {
    let (index, body) = (context.index, Body::default());
    let mut walk = Walk {
        index,
        context,
        core,
        body,
        calls: Vec::new(),
        depth: 0,
        branches: 0,
        uninterruptible: 0,
        steps,
    };
    let lanes = if context.memory.takes_time() { core.cores.len() } else { 1 };
    let mut path = Path { times: vec![Times::default(); lanes], ..Path::default() };
    visit(&mut walk, &mut path)?;
    if path.holds_a_lock() {
        walk.refuse(Obstacle::Locks, "takes a semaphore and does not give it back");
    }
    Ok(Body { worst: path, ..walk.body })
}

impl<'a> Walk<'a, '_> {
    fn refuse(&mut self, kind: Obstacle, reason: impl Into<String>) {
        self.body.obstacles.insert((kind, reason.into()));
    }

    fn no_bound(&mut self, reason: impl Into<String>) {
        self.body.unbounded.get_or_insert_with(|| reason.into());
    }

    fn mark(&mut self, node: Node<'a>, side: bool) {
        self.body.places.entry((node, side)).or_insert((*self.steps, 0)).1 = *self.steps;
    }

    fn step(&mut self, at: Node<'a>, work: usize) -> Result<()> {
        *self.steps += work;
        if *self.steps > MOST_STEPS {
            return Err(
                at.fault(format_args!("the calls unfold to more than the limit of {MOST_STEPS} items"))
            );
        }
        Ok(())
    }

    /// Walks what `holder` holds, in order, under the tags of any schema.
    fn items(&mut self, holder: Node<'a>, path: &mut Path<'a>) -> Result<()> {
        if self.depth == DEEPEST {
            return Err(
                holder.fault(format_args!("calls and switches nest deeper than the limit of {DEEPEST}"))
            );
        }
        self.depth += 1;
        for child in holder.children() {
            self.step(child, 1 + path.triggers.len() + path.times.len() / 16)?;
            match child.tag() {
                "callGraph" | "activityGraph" => self.items(child, path)?,
                "items" | "graphEntries" | "calls" | "runnableItems" | "runnableItem" => {
                    self.item(child, path)?
                }
                _ => {}
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn item(&mut self, item: Node<'a>, path: &mut Path<'a>) -> Result<()> {
        let is_active = || item.get("waitingBehaviour") == Some("active");
        match item.class() {
            "LabelAccess" => self.access(item, "data", "label", item.get("access"), path)?,
            "SenderReceiverRead" => self.access(item, "label", "label", Some("read"), path)?,
            "SenderReceiverWrite" => self.access(item, "label", "label", Some("write"), path)?,
            "ChannelReceive" => self.access(item, "data", "channel", Some("read"), path)?,
            "ChannelSend" => self.access(item, "data", "channel", Some("write"), path)?,
            "Ticks" | "RunnableInstructions" | "InstructionsConstant" | "InstructionsDeviation" => {
                let cycles = self.cycles(item)?;
                path.execute(|_| cycles);
            }
            "ExecutionNeed" => {
                let cycles = self.needs(item)?;
                path.execute(|_| cycles);
            }
            "RunnableCall" | "TaskRunnableCall" => self.call(item, "runnable", path)?,
            "SynchronousServerCall" | "AsynchronousServerCall" => {
                self.body.assumed.insert("a server's runnable executes in the task that calls it");
                self.call(item, "serverRunnable", path)?;
                self.call(item, "resultRunnable", path)?;
            }
            "Group" if item.get("interruptible") == Some("false") => self.uninterruptible(item, path)?,
            "Group" | "CallSequence" | "DeviationRunnableItem" | "" => self.items(item, path)?,
            class if class.ends_with("Switch") || class == "ProbabilityGroup" => self.switch(item, path)?,
            "WhileLoop" => {
                self.no_bound("has a while loop, with no bound on its rounds");
                self.items(item, path)?;
            }
            "SemaphoreAccess" => self.semaphore(item, path)?,
            "WaitEvent" => {
                let events = self.events(item)?;
                let needs_all = events.len() == 1 || item.get("maskType") == Some("AND");
                if path.is_at_start()
                    && self.branches == 0
                    && needs_all
                    && !is_active()
                    && item.child("counter").is_none()
                {
                    self.body.first_wait.clone_from(&events);
                }
                self.body.awaited.extend(events);
                self.wait(is_active(), path);
            }
            "SetEvent" => self
                .events(item)?
                .into_iter()
                .for_each(|event| path.trigger(event, item.child("counter").is_none())),
            "ClearEvent" if self.branches == 0 && item.child("counter").is_none() => {
                self.body.cleared.extend(self.events(item)?)
            }
            "ClearEvent" => {}
            "GetResultServerCall" => match item.get("blockingType") {
                Some("non_blocking") => {}
                blocking => self.wait(blocking == Some("active_wait"), path),
            },
            "InterProcessTrigger" | "InterProcessActivation" => {
                if let Some(stimulus) = self.index.one(item, "stimulus", "stimulus")? {
                    path.trigger(stimulus, item.child("counter").is_none());
                }
            }
            "SchedulePoint" => {
                self.body.has_schedule_points = true;
                path.times.iter_mut().for_each(|times| times.by_points.end());
            }
            "EnforcedMigration" => {
                self.refuse(Obstacle::Schedulers, "moves to another scheduler within a job")
            }
            class if HARMLESS.contains(&class) => {}
            class => self.no_bound(format!("has an item of the unknown kind {}", quoted(class))),
        }
        Ok(())
    }

    fn events(&self, item: Node<'a>) -> Result<Vec<Node<'a>>> {
        item.child("eventMask").map_or(Ok(Vec::new()), |mask| self.index.each(mask, "events", "OS event"))
    }

    fn uninterruptible(&mut self, group: Node<'a>, path: &mut Path<'a>) -> Result<()> {
        self.step(group, path.size())?;
        let is_outermost = self.uninterruptible == 0;
        if is_outermost && let Err(reason) = path.lock(UNINTERRUPTIBLE) {
            self.refuse(Obstacle::Locks, reason);
        }
        self.uninterruptible += 1;
        self.items(group, path)?;
        self.uninterruptible -= 1;
        if is_outermost {
            path.unlock(UNINTERRUPTIBLE);
        }
        Ok(())
    }

    fn call(&mut self, item: Node<'a>, feature: &str, path: &mut Path<'a>) -> Result<()> {
        let Some(runnable) = self.index.one(item, feature, "runnable")? else { return Ok(()) };
        if self.calls.contains(&runnable) {
            self.no_bound(format!("calls {} recursively", quoted(runnable.name())));
            return Ok(());
        }
        if item.child("counter").is_some() {
            self.body.assumed.insert("a call that a counter makes in some jobs is made in all");
        }
        self.body.runnables.insert(runnable);
        self.mark(runnable, false);
        let skipped = (runnable.child("executionCondition").or(item.child("counter"))).map(|_| path.clone());
        let rounds = repeats(item)?;
        self.step(item, rounds.min(MOST_STEPS as u64) as usize + skipped.as_ref().map_or(0, Path::size))?;
        self.branches += usize::from(skipped.is_some());
        for _ in 0..rounds {
            self.calls.push(runnable);
            self.items(runnable, path)?;
            self.calls.pop();
            if self.calls.is_empty() {
                path.times.iter_mut().for_each(|times| times.by_runnables.end());
            }
        }
        self.mark(runnable, true);
        if let Some(mut skipped) = skipped {
            self.branches -= 1;
            skipped
                .times
                .iter_mut()
                .zip(&path.times)
                .for_each(|(skipped, made)| skipped.by_runnables = made.by_runnables);
            path.join(skipped);
        }
        Ok(())
    }

    fn switch(&mut self, item: Node<'a>, path: &mut Path<'a>) -> Result<()> {
        self.body.assumed.insert("each switch takes its longest branch, whatever the modes");
        let is_branch = |child: &Node<'a>| ["entries", "defaultEntry", "items"].contains(&child.tag());
        let may_pass = !item.class().contains("Probability") && item.child("defaultEntry").is_none();
        let mut worst = may_pass.then(|| path.clone());
        for branch in item.children().filter(is_branch) {
            self.step(branch, 2 * path.size())?;
            let mut taken = path.clone();
            self.branches += 1;
            self.items(branch, &mut taken)?;
            self.branches -= 1;
            match &mut worst {
                None => worst = Some(taken),
                Some(worst) => {
                    if !worst.join(taken) {
                        self.refuse(
                            Obstacle::Locks,
                            "holds a semaphore after only some branches of a switch",
                        );
                    }
                }
            }
        }
        if let Some(worst) = worst {
            *path = worst;
        }
        Ok(())
    }

    fn wait(&mut self, active: bool, path: &mut Path<'a>) {
        if path.holds_a_lock() {
            self.refuse(Obstacle::Locks, "waits for an event while it holds a semaphore");
        }
        path.wait(active);
    }

    fn semaphore(&mut self, item: Node<'a>, path: &mut Path<'a>) -> Result<()> {
        let Some(semaphore) = self.index.one(item, "semaphore", "semaphore")? else { return Ok(()) };
        self.step(item, path.size())?;
        if count(semaphore, "maxValue")? > 1 {
            self.body.assumed.insert("a counting semaphore admits one job at a time");
        }
        if item.get("access") != Some("release") {
            if item.get("waitingBehaviour") == Some("active")
                || semaphore.get("semaphoreType") == Some("Spinlock")
            {
                self.body.spins_for.insert(semaphore);
                if !has_ceiling(semaphore) {
                    self.refuse(Obstacle::Locks, "spins for a semaphore whose holder can be preempted");
                }
            }
            if let Err(reason) = path.lock(semaphore.name()) {
                self.refuse(Obstacle::Locks, reason);
            }
        } else if !path.unlock(semaphore.name()) {
            self.refuse(Obstacle::Locks, "gives a semaphore that it did not take, as a signal");
        }
        Ok(())
    }
}

pub fn has_ceiling(semaphore: Node<'_>) -> bool {
    semaphore.get("priorityCeilingProtocol") == Some("true")
}

/// How often an access or a call is made, by its statistic.
fn repeats(item: Node<'_>) -> Result<u64> {
    let value =
        item.child("statistic").and_then(|holder| holder.child("value").or(holder.child("statistic")));
    let most = value.map(upper_bound).transpose()?.flatten();
    Ok(most.map_or(1, |most| most.whole(Round::Up).max(1)))
}
