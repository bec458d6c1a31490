//! Deadlines and event chains.

use std::collections::HashMap;

use super::Index;
use super::body::Body;
use super::quantity::time;
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::draft::Chain;
use crate::formats::number::Round;
use crate::formats::xml::Node;
use crate::time::Ns;

/// Of the segments of one chain, with those of the chains that it refers to.
const MOST_SEGMENTS: usize = 1000;

/// The shortest limit on each process's response time.
pub fn deadlines<'a>(index: &Index<'a>, account: &mut Account) -> Result<HashMap<Node<'a>, Ns>> {
    let mut deadlines = HashMap::new();
    for requirement in index.within("constraintsModel", "requirements") {
        let is_deadline = |limit: &Node<'a>| {
            limit.get("metric") == Some("ResponseTime") && limit.get("limitType") != Some("LowerLimit")
        };
        let limit = requirement.child("limit").filter(is_deadline);
        let limit = limit.map(|limit| time(limit, "limitValue", Round::Down)).transpose()?.flatten();
        match index.find(requirement, "process", "process").zip(limit) {
            Some((process, limit)) => shorten(&mut deadlines, process, limit),
            None => {
                account.left_out.about("requirements other than a task's response time", requirement.name())
            }
        }
    }
    Ok(deadlines)
}

fn shorten<'a>(limits: &mut HashMap<Node<'a>, Ns>, node: Node<'a>, limit: Ns) {
    limits.entry(node).and_modify(|other| *other = limit.min(*other)).or_insert(limit);
}

/// Who does what. A process's id is its place in `bodies`.
struct Users<'a, 'b> {
    index: &'b Index<'a>,
    ids: &'b HashMap<Node<'a>, usize>,
    bodies: &'b [Body<'a>],
    /// The process that calls a runnable or has a stimulus, or that reads or writes a label, if only one does.
    only: HashMap<(Node<'a>, bool), Option<usize>>,
}

pub fn chains<'a>(
    index: &Index<'a>,
    ids: &HashMap<Node<'a>, usize>,
    bodies: &[Body<'a>],
    account: &mut Account,
) -> Result<Vec<Chain>> {
    let (mut reactions, mut ages) = (HashMap::new(), HashMap::new());
    for constraint in index.within("constraintsModel", "timingConstraints") {
        let scope = index.find(constraint, "scope", "event chain");
        match scope.zip(time(constraint, "maximum", Round::Down)?.filter(|&limit| limit > 0)) {
            Some((chain, limit)) => {
                let limits = if constraint.get("type") == Some("Age") { &mut ages } else { &mut reactions };
                shorten(limits, chain, limit);
            }
            None => {
                account.left_out.about("timing constraints other than a chain's latency", constraint.name())
            }
        }
    }
    if index.all("event chain").is_empty() {
        return Ok(Vec::new());
    }
    let mut users = Users { index, ids, bodies, only: HashMap::new() };
    for (&process, &id) in ids {
        let stimuli = index.each(process, "stimuli", "stimulus")?;
        let others = bodies[id].runnables.iter().chain(&stimuli).map(|&node| (node, false));
        for key in others.chain(bodies[id].accesses.keys().copied()) {
            users.only.entry(key).and_modify(|other| *other = None).or_insert(Some(id));
        }
    }
    let mut chains = Vec::new();
    for &chain in index.all("event chain") {
        match events(index, chain).and_then(|events| users.processes(&events)) {
            Some(processes) => {
                chains.push(Chain {
                    name: chain.name().into(),
                    processes,
                    deadline: reactions.get(&chain).copied(),
                    age: ages.get(&chain).copied(),
                });
            }
            None => account
                .left_out
                .about("chains that branch, or have an event that is not one task's", chain.name()),
        }
    }
    Ok(chains)
}

/// The events of `chain` in order, unless it branches.
fn events<'a>(index: &Index<'a>, chain: Node<'a>) -> Option<Vec<Node<'a>>> {
    let (mut events, mut rest) = (Vec::new(), vec![chain]);
    for _ in 0..MOST_SEGMENTS {
        let Some(chain) = rest.pop() else { return Some(events) };
        let items: Vec<_> = chain.all("segments").chain(chain.all("items")).take(MOST_SEGMENTS).collect();
        if chain.child("strands").is_some() || (chain.get("itemType") == Some("parallel") && items.len() > 1)
        {
            return None;
        }
        if items.is_empty() {
            events.extend([index.find(chain, "stimulus", "event")?, index.find(chain, "response", "event")?]);
            events.dedup();
        }
        for &item in items.iter().rev() {
            rest.push(index.find(item, "eventChain", "event chain").or(item.child("eventChain"))?);
        }
    }
    None
}

impl<'a> Users<'a, '_> {
    fn processes(&self, events: &[Node<'a>]) -> Option<Vec<usize>> {
        let (mut processes, mut last) = (Vec::new(), None);
        for &event in events {
            let (id, runnable) = self.locate(event)?;
            // Data that flows back to an earlier point of the same task waits for the next job.
            let is_backwards = |(earlier, its_runnable)| {
                let by_runnable = its_runnable != runnable;
                let from = self.place(id, earlier, its_runnable, by_runnable);
                let to = self.place(id, event, runnable, by_runnable);
                let is_one_call =
                    !by_runnable && [earlier, event].iter().all(|one| one.class() == "RunnableEvent");
                // Where a runnable is called several times, each call ends after its own start.
                from.zip(to).is_some_and(|(from, to)| to.0 < if is_one_call { from.0 } else { from.1 })
            };
            if processes.last() != Some(&id) || last.is_some_and(is_backwards) {
                processes.push(id);
            }
            last = Some((event, runnable));
        }
        Some(processes)
    }

    /// The first and the last point of a job at which `event` happens. With `by_runnable`, an access that
    /// names its runnable counts as that runnable's start if it reads, and as its end if it writes.
    fn place(
        &self,
        id: usize,
        event: Node<'a>,
        runnable: Option<Node<'a>>,
        by_runnable: bool,
    ) -> Option<(usize, usize)> {
        let is_late = matches!(event.get("eventType"), Some("write" | "send" | "terminate"));
        let node = match event.class() {
            "LabelEvent" | "ChannelEvent" if by_runnable && runnable.is_some() => runnable,
            "LabelEvent" => self.index.find(event, "entity", "label"),
            "ChannelEvent" => self.index.find(event, "entity", "channel"),
            "ProcessEvent" | "StimulusEvent" => {
                return Some(if is_late { (usize::MAX, usize::MAX) } else { (0, 0) });
            }
            _ => runnable,
        };
        self.bodies[id].places.get(&(node?, is_late)).copied()
    }

    /// The process of `event`, and its runnable if it names one.
    fn locate(&self, event: Node<'a>) -> Option<(usize, Option<Node<'a>>)> {
        let find = |feature, family| self.index.find(event, feature, family);
        let only = |node: Option<Node<'a>>, write| *self.only.get(&(node?, write))?;
        let runnable = find("runnable", "runnable")
            .or(find("entity", "runnable").filter(|_| event.class() == "RunnableEvent"));
        let kind = event.get("eventType");
        let by_entity = || match event.class() {
            "ProcessEvent" => self.ids.get(&find("entity", "process")?).copied(),
            "StimulusEvent" => only(find("entity", "stimulus"), false),
            "LabelEvent" => {
                only(find("entity", "label"), kind.filter(|&kind| kind != "_undefined_")? == "write")
            }
            "ChannelEvent" => only(find("entity", "channel"), kind? == "send"),
            _ => None,
        };
        let named = find("process", "process").and_then(|process| self.ids.get(&process).copied());
        Some((named.or_else(|| only(runnable, false)).or_else(by_entity)?, runnable))
    }
}
