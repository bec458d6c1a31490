//! Amalthea, the model format of Eclipse APP4MC, in schemas 0.7 to 3.
//!
//! The schemas rename much and redefine little, so each reader here takes every spelling and none
//! asks for the version.

mod allocation;
mod body;
mod constraints;
mod export;
mod hardware;
mod index;
mod path;
mod process;
mod quantity;
mod stimuli;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap, HashSet};

pub use export::export;
pub use index::Index;

use super::account::Account;
use super::archive::unpack;
use super::draft::too_many;
use super::draft::{Direction, Draft, Label, Process, Release};
use super::files::{Input, LARGEST_AMALTHEA};
use super::options::{Obstacle, Options, Urgent};
use super::xml::{Document, MOST_PARTS, Node};
use crate::error::{Error, Result};
use crate::input::{Source, counted, quoted};
use crate::model::file::MOST_COUNTED;
use crate::model::{MOST_TASKS, Mechanism};
use allocation::Allocations;
use body::Body;
use hardware::Hardware;
use stimuli::Stimuli;

/// The text of each of `inputs`.
pub fn sources(inputs: Vec<Input>) -> Result<Vec<Source>> {
    let mut total = 0;
    let read = |mut input: Input| {
        // APP4MC can save a model compressed, under the same name.
        if input.bytes.starts_with(b"PK") {
            let [(_, bytes)] =
                unpack(&input, LARGEST_AMALTHEA.saturating_sub(total))?.try_into().map_err(|_| {
                    Error::new(format!("{} is an archive of several files", input.name))
                        .help("unpack it first")
                })?;
            input.bytes = bytes;
        }
        total += input.bytes.len() as u64;
        input.into_source()
    };
    inputs.into_iter().map(read).collect()
}

pub fn documents(sources: &[Source]) -> Result<Vec<Document<'_>>> {
    let mut room = MOST_PARTS;
    let read = |source| {
        let document = Document::parse(source, &mut room)?;
        let root = document.root();
        if !root.tag().eq_ignore_ascii_case("Amalthea") {
            let fault =
                root.fault(format_args!("this XML holds {}, and not an Amalthea model", quoted(root.tag())));
            return Err(
                fault.help("give an .amxmi file of APP4MC 0.7 or later, or save a table as CSV or XLSX")
            );
        }
        Ok(document)
    };
    sources.iter().map(read).collect()
}

/// The prefix of the Amalthea namespace, and the schema's version.
fn schema<'a>(document: &'a Document<'a>) -> (&'a str, &'a str) {
    let declared =
        document.namespaces().find_map(|(prefix, uri)| Some((prefix, uri.split_once("/amalthea/")?.1)));
    declared.unwrap_or(("am", "of no stated version"))
}

fn processes<'a>(index: &Index<'a>) -> Vec<Node<'a>> {
    [index.all("task"), index.all("interrupt")].concat()
}

pub fn draft(
    index: &Index<'_>,
    clock: Option<u64>,
    options: &Options,
    account: &mut Account,
) -> Result<Draft> {
    let nodes = processes(index);
    if nodes.len() > MOST_TASKS {
        return Err(too_many(&index.documents[0].source.name));
    }
    if nodes.is_empty() {
        let fault = index.documents[0].root().fault("this model has no tasks or interrupts");
        return Err(fault.help("if the model is split over several files, give them all, or their folder"));
    }
    describe(index, account);
    let hardware = Hardware::read(index, clock, account)?;
    let (allocations, deadlines) = (Allocations::read(index)?, constraints::deadlines(index, account)?);
    let ids: HashMap<_, _> = nodes.iter().copied().zip(0..).collect();
    let mut stimuli = Stimuli { index, ids: &ids, triggers: HashMap::new() };
    let mut draft = Draft {
        cores: hardware.cores.iter().filter_map(|core| Some(core.node?.name().to_owned())).collect(),
        direction: Direction::Stated(Urgent::Largest, "Amalthea defines it so".into()),
        clocked: true,
        ..Draft::default()
    };
    let (mut bodies, mut kept, mut steps) = (Vec::new(), Vec::new(), 0);
    for (id, &node) in nodes.iter().enumerate() {
        let walks = hardware.types.iter().map(|core| body::walk(index, node, core, &mut steps));
        let mut walks: Vec<_> = walks.collect::<Result<_>>()?;
        let allocation = allocations.of(node)?;
        if allocation.is_custom {
            draft.direction = Direction::Customary;
        }
        if let Some(process) = process::read(node, &walks, &allocation, &hardware, options, account) {
            kept.push((
                Process { id, deadline: deadlines.get(&node).copied(), ..process },
                allocation.algorithm,
            ));
        }
        let body = walks.swap_remove(walks.iter().position(|body| body.unbounded.is_none()).unwrap_or(0));
        for (&stimulus, &triggers) in &body.worst.triggers {
            stimuli.triggers.entry(stimulus).or_default().push((id, triggers));
        }
        bodies.push(body);
    }
    let labels = labels(index, &bodies, &mut draft)?;
    let mut algorithms = Vec::new();
    for (mut process, algorithm) in kept {
        match stimuli.releases(nodes[process.id], account)? {
            Ok(releases) => process.releases = releases,
            Err(reason) => {
                account.refuse(Obstacle::Unbounded, reason, &process.name);
                continue;
            }
        }
        let accesses = bodies[process.id].accesses.iter();
        let accesses = accesses.filter_map(|(&(data, write), &count)| {
            Some(((*labels.get(&data)?, write), count.min(MOST_COUNTED as u64)))
        });
        process.accesses = accesses.collect();
        draft.processes.push(process);
        algorithms.push(algorithm);
    }
    for &semaphore in index.all("semaphore").iter().filter(|&&semaphore| body::has_ceiling(semaphore)) {
        let spins = bodies.iter().any(|body| body.spins_for.contains(&semaphore));
        draft
            .protocols
            .insert(semaphore.name().into(), if spins { Mechanism::Msrp } else { Mechanism::Mpcp });
    }
    rank_monotonically(&mut draft.processes, &algorithms, account);
    draft.chains = constraints::chains(index, &ids, &bodies, account)?;
    let called: HashSet<_> = bodies.iter().flat_map(|body| &body.runnables).collect();
    for runnable in index.all("runnable").iter().filter(|runnable| !called.contains(runnable)) {
        account.left_out.about("runnables that no task calls", runnable.name());
    }
    Ok(draft)
}

/// Says what the files hold, and which of their parts have no place in a model.
fn describe(index: &Index<'_>, account: &mut Account) {
    let versions: BTreeSet<_> = index.documents.iter().map(|document| schema(document).1).collect();
    let counts =
        ["task", "interrupt", "runnable", "label"].map(|family| counted(index.all(family).len(), family));
    account.read.add(format!(
        "Amalthea {}, in {}: {}",
        versions.into_iter().collect::<Vec<_>>().join(" and "),
        counted(index.documents.len(), "file"),
        counts.join(", ")
    ));
    account.assumed.add("a wcet is the upper bound of the longest path, in cycles of the core");
    account
        .left_out
        .add("the time of memory accesses and of the operating system: --platform gives such costs");
    for constraint in index.within("constraintsModel", "affinityConstraints") {
        account
            .left_out
            .about("affinity constraints: `same_core_as` and `apart_from` can state them", constraint.name());
    }
    if index.within("mappingModel", "runnableAllocation").next().is_some() {
        account.left_out.add("the allocation of single runnables: each runs in the task that calls it");
    }
}

/// Adds the labels and channels to `draft`, and gives the place of each.
fn labels<'a>(index: &Index<'a>, bodies: &[Body<'a>], draft: &mut Draft) -> Result<HashMap<Node<'a>, usize>> {
    let mut moved = HashMap::new();
    for (&channel, &elements) in bodies.iter().flat_map(|body| &body.elements) {
        let most = moved.entry(channel).or_insert(1);
        *most = elements.max(*most);
    }
    let nodes = [index.all("label"), index.all("channel")].concat();
    for &node in &nodes {
        let bytes = match (quantity::size(node)?, moved.get(&node)) {
            (whole, Some(&elements)) => {
                let capacity = quantity::count(node, "maxElements")?.max(1);
                let each = quantity::size_of_type(index, node, "elementType")?;
                each.or(whole.map(|whole| whole.div_ceil(capacity))).map(|each| each.saturating_mul(elements))
            }
            (None, None) => quantity::size_of_type(index, node, "dataType")?,
            (bytes, None) => bytes,
        };
        draft.labels.push(Label { name: node.name().into(), bytes });
    }
    Ok(nodes.into_iter().zip(0..).collect())
}

/// Gives the priorities that a rate-monotonic or deadline-monotonic scheduler implies.
fn rank_monotonically(processes: &mut [Process], algorithms: &[&str], account: &mut Account) {
    let key = |process: &Process, algorithm| {
        let periods = process.releases.iter().map(|release| match release {
            Release::Clock(arrivals) => Some(arrivals.period),
            Release::Trigger { .. } => None,
        });
        match algorithm {
            "RateMonotonic" => periods.min()?,
            "DeadlineMonotonic" => process.deadline.or(periods.min()?),
            _ => None,
        }
    };
    let keys: Vec<_> =
        processes.iter().zip(algorithms).map(|(process, &algorithm)| key(process, algorithm)).collect();
    let distinct: Vec<_> = keys.iter().flatten().collect::<BTreeSet<_>>().into_iter().collect();
    for (process, key) in processes.iter_mut().zip(&keys) {
        if let Some(key) = key {
            account.assumed.about(
                "priorities follow from a rate-monotonic or deadline-monotonic scheduler",
                &process.name,
            );
            process.priority = Some((distinct.len() - distinct.partition_point(|&other| other < key)) as i64);
        }
    }
}
