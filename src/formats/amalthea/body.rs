//! A walk through a process's activity graph and the runnables that it calls, for one type of core.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Index;
use super::hardware::CoreType;
use super::path::Path;
use super::quantity::{count, upper_bound};
use crate::error::Result;
use crate::formats::number::{Decimal, Round};
use crate::formats::options::Obstacle;
use crate::formats::xml::Node;
use crate::input::quoted;

/// The items that one import may visit. Calls within calls multiply them.
const MOST_STEPS: usize = 20_000_000;
/// Of groups, switches and calls together.
const DEEPEST: usize = 200;

/// Items that take no time and make no job wait.
const HARMLESS: [&str; 6] = [
    "SetEvent",
    "ClearEvent",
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
}

struct Walk<'a, 'b> {
    index: &'b Index<'a>,
    core: &'b CoreType<'a>,
    body: Body<'a>,
    /// The runnables that are being called, outermost first.
    calls: Vec<Node<'a>>,
    depth: usize,
    steps: &'b mut usize,
}

/// `steps` counts the items that the import has visited.
pub fn walk<'a>(
    index: &Index<'a>,
    process: Node<'a>,
    core: &CoreType<'a>,
    steps: &mut usize,
) -> Result<Body<'a>> {
    let mut walk = Walk { index, core, body: Body::default(), calls: Vec::new(), depth: 0, steps };
    let mut path = Path::default();
    walk.items(process, &mut path)?;
    if !path.held.is_empty() {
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
            self.step(child, 1 + path.triggers.len())?;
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
            "LabelAccess" => self.access(item, "data", "label", item.get("access"))?,
            "SenderReceiverRead" => self.access(item, "label", "label", Some("read"))?,
            "SenderReceiverWrite" => self.access(item, "label", "label", Some("write"))?,
            "ChannelReceive" => self.access(item, "data", "channel", Some("read"))?,
            "ChannelSend" => self.access(item, "data", "channel", Some("write"))?,
            "Ticks" | "RunnableInstructions" | "InstructionsConstant" | "InstructionsDeviation" => {
                path.execute(self.cycles(item)?);
            }
            "ExecutionNeed" => path.execute(self.needs(item)?),
            "RunnableCall" | "TaskRunnableCall" => self.call(item, "runnable", path)?,
            "SynchronousServerCall" | "AsynchronousServerCall" => {
                self.body.assumed.insert("a server's runnable executes in the task that calls it");
                self.call(item, "serverRunnable", path)?;
                self.call(item, "resultRunnable", path)?;
            }
            "Group" | "CallSequence" | "DeviationRunnableItem" | "" => {
                if item.get("interruptible") == Some("false") {
                    self.refuse(Obstacle::Locks, "has a group of items that cannot be interrupted");
                }
                self.items(item, path)?;
            }
            class if class.ends_with("Switch") || class == "ProbabilityGroup" => self.switch(item, path)?,
            "WhileLoop" => {
                self.no_bound("has a while loop, with no bound on its rounds");
                self.items(item, path)?;
            }
            "SemaphoreAccess" => self.semaphore(item, path)?,
            "WaitEvent" => self.wait(is_active(), path),
            "GetResultServerCall" => match item.get("blockingType") {
                Some("non_blocking") => {}
                blocking => self.wait(blocking == Some("active_wait"), path),
            },
            "InterProcessTrigger" | "InterProcessActivation" => {
                if let Some(stimulus) = self.index.one(item, "stimulus", "stimulus")? {
                    let triggers = path.triggers.entry(stimulus).or_default();
                    triggers.most += 1;
                    triggers.least += u64::from(item.child("counter").is_none());
                }
            }
            "SchedulePoint" => {
                self.body.has_schedule_points = true;
                path.by_points.end();
            }
            "EnforcedMigration" => {
                self.refuse(Obstacle::Schedulers, "moves to another scheduler within a job")
            }
            class if HARMLESS.contains(&class) => {}
            class => self.no_bound(format!("has an item of the unknown kind {}", quoted(class))),
        }
        Ok(())
    }

    /// The cycles of ticks or instructions: those for this type of core, or else the default.
    fn cycles(&mut self, item: Node<'a>) -> Result<u64> {
        let is_ours = |entry: &Node<'a>| {
            self.core.definition.is_some()
                && self.index.find(*entry, "key", "core type") == self.core.definition
        };
        let value = match item.all("extended").find(is_ours) {
            Some(entry) => entry.child("value"),
            None if item.class().starts_with("Instructions") => Some(item),
            None if item.children().next().is_none() => return Ok(0),
            None => item.child("default"),
        };
        let Some(value) = value else {
            self.no_bound("has no execution time for the type of its core");
            return Ok(0);
        };
        let per_cycle = self.core.instructions.filter(|_| item.class() != "Ticks");
        self.bounded(value, per_cycle.unwrap_or(1.into()))
    }

    fn needs(&mut self, item: Node<'a>) -> Result<u64> {
        // Schemas 0.9.0 to 0.9.2 have a default list of needs, and one for each type of core.
        let is_ours = |entry: &Node<'a>| self.index.find(*entry, "key", "core type") == self.core.definition;
        let needs: Vec<_> = match item.all("extended").find(is_ours) {
            Some(entry) => entry.all("value").collect(),
            None => item.all("needs").chain(item.all("default")).collect(),
        };
        if needs.is_empty() && item.child("extended").is_some() {
            self.no_bound("has no execution time for the type of its core");
        }
        let mut cycles = 0u64;
        for need in needs {
            let category = self.index.find(need, "key", "feature category").map(Node::name);
            let category = category.or(need.get("key")).unwrap_or("");
            match (need.child("value"), self.core.features.get(category)) {
                (Some(value), Some(&per_cycle)) => {
                    cycles = cycles.saturating_add(self.bounded(value, per_cycle)?)
                }
                (Some(_), None) => {
                    self.no_bound(format!("needs {}, which its core has no rate for", quoted(category)))
                }
                (None, _) => self.no_bound("has no upper bound on its execution time"),
            }
        }
        Ok(cycles)
    }

    fn bounded(&mut self, value: Node<'a>, per_cycle: Decimal) -> Result<u64> {
        let bound = upper_bound(value)?;
        if bound.is_none() {
            let place =
                self.calls.last().map_or(String::new(), |call| format!(" in {}", quoted(call.name())));
            self.no_bound(format!("has no upper bound on its execution time{place}"));
        }
        Ok(bound.map_or(0, |bound| bound.over(per_cycle, Round::Up)))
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
        for _ in 0..rounds {
            self.calls.push(runnable);
            self.items(runnable, path)?;
            self.calls.pop();
            if self.calls.is_empty() {
                path.by_runnables.end();
            }
        }
        self.mark(runnable, true);
        if let Some(mut skipped) = skipped {
            skipped.by_runnables = path.by_runnables;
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
            self.items(branch, &mut taken)?;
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

    fn access(&mut self, item: Node<'a>, feature: &str, family: &str, kind: Option<&str>) -> Result<()> {
        let Some(data) = self.index.one(item, feature, family)? else { return Ok(()) };
        if !matches!(kind, Some("read" | "write")) {
            self.body.assumed.insert("an access with no direction is a write");
        }
        self.mark(data, kind != Some("read"));
        let made = self.body.accesses.entry((data, kind != Some("read"))).or_insert(0);
        *made = made.saturating_add(repeats(item)?);
        if family == "channel" {
            self.body.assumed.insert("a channel is shared data, as large as the most that one access moves");
            let most = self.body.elements.entry(data).or_insert(1);
            *most = count(item, "elements")?.max(*most);
        }
        Ok(())
    }

    fn wait(&mut self, active: bool, path: &mut Path<'a>) {
        if !path.held.is_empty() {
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
            if !path.held.is_empty() {
                self.refuse(Obstacle::Locks, "nests one semaphore in another");
            }
            if item.get("waitingBehaviour") == Some("active") {
                self.body.spins_for.insert(semaphore);
                if !has_ceiling(semaphore) {
                    self.refuse(Obstacle::Locks, "spins for a semaphore whose holder can be preempted");
                }
            }
            path.lock(semaphore);
        } else if !path.unlock(semaphore) {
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
