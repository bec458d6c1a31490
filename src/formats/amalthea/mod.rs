//! Amalthea, the model format of Eclipse APP4MC, in schemas 0.7 to 3 and in those of the ITEA project before them.
//!
//! The schemas rename much and redefine little, so each reader here takes every spelling and none
//! asks for the version.

mod allocation;
mod arrivals;
mod audit;
mod body;
mod constraints;
mod data;
mod export;
mod export_parts;
mod functions;
mod groups;
mod hardware;
mod index;
mod joins;
#[cfg(test)]
mod kinds;
mod memory;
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
use super::draft::{Direction, Draft, Label, Process};
use super::files::{Input, LARGEST_AMALTHEA};
use super::options::{Obstacle, Options, Urgent};
use super::xml::{Document, MOST_PARTS, Node};
use crate::error::{Error, Result};
use crate::input::{Source, counted, decode, quoted};
use crate::model::file::MOST_COUNTED;
use crate::model::{MOST_TASKS, Mechanism};
use allocation::Allocations;
use body::{Body, Context};
use data::Data;
use hardware::Hardware;
use memory::Memory;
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
        let is_part = root.tag().ends_with("Model") && is_itea(&document);
        if !root.tag().eq_ignore_ascii_case("Amalthea") && !is_part {
            let fault =
                root.fault(format_args!("this XML holds {}, and not an Amalthea model", quoted(root.tag())));
            return Err(fault.help("give an .amxmi file or a SimSo file, or write the tasks as a table"));
        }
        Ok(document)
    };
    sources.iter().map(read).collect()
}

/// Whether `input` may have tasks or interrupts, by a glance at its text.
pub fn has_processes(input: &Input) -> bool {
    let text = decode(&input.bytes).0;
    input.bytes.starts_with(b"PK") || ["<tasks", "<isrs"].iter().any(|tag| text.contains(tag))
}

fn is_itea(document: &Document<'_>) -> bool {
    document.namespaces().any(|(_, uri)| uri.contains("amalthea.itea2"))
}

/// The prefix of the Amalthea namespace, and the schema's version.
fn schema<'a>(document: &'a Document<'a>) -> (&'a str, &'a str) {
    let declared =
        document.namespaces().find_map(|(prefix, uri)| Some((prefix, uri.split_once("/amalthea/")?.1)));
    declared.unwrap_or(("am", if is_itea(document) { "of the ITEA project" } else { "of no stated version" }))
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
    audit::run(index, account);
    let (entries, deadlines) = (Allocations::read(index)?, constraints::deadlines(index, account)?);
    let mut allocations: Vec<_> = nodes.iter().map(|&node| entries.of(node)).collect::<Result<_>>()?;
    groups::settle(&nodes, &mut allocations);
    let data = Data::read(index, account)?;
    // `--without all` goes on without what is refused, and keeps what can be counted.
    let memory = if options.without.contains(&Obstacle::Memory) {
        Memory::default()
    } else {
        Memory::read(index, &hardware, &data, account)?
    };
    let uncounted = if memory.takes_time() { "" } else { "of memory accesses and " };
    account.left_out.add(format!("the time {uncounted}of the operating system: --platform gives such costs"));
    let context = Context { index, data: &data, memory: &memory };
    let ids: HashMap<_, _> = nodes.iter().copied().zip(0..).collect();
    let mut stimuli = Stimuli { index, ids: &ids, triggers: HashMap::new() };
    let mut draft = Draft {
        cores: hardware.cores.iter().filter_map(|core| Some(core.node?.name().to_owned())).collect(),
        direction: Direction::Stated(Urgent::Largest, "Amalthea defines it so".into()),
        clocked: true,
        has_one_clock: true,
        ..Draft::default()
    };
    let (mut bodies, mut kept, mut steps) = (Vec::new(), Vec::new(), 0);
    for (id, (&node, allocation)) in nodes.iter().zip(&allocations).enumerate() {
        let walks = hardware.types.iter().map(|core| body::walk(&context, node, core, &mut steps));
        let mut walks: Vec<_> = walks.collect::<Result<_>>()?;
        if allocation.is_custom {
            draft.direction = Direction::Customary;
        }
        if let Some(process) = process::read(node, &walks, allocation, &hardware, options, account) {
            let deadline = deadlines.get(&node).copied().into_iter().chain(allocation.deadline).min();
            kept.push(Process { id, deadline, ..process });
        }
        let body = walks.swap_remove(walks.iter().position(|body| body.unbounded.is_none()).unwrap_or(0));
        for (&stimulus, &triggers) in &body.worst.triggers {
            stimuli.triggers.entry(stimulus).or_default().push((id, triggers));
        }
        bodies.push(body);
    }
    draft.labels = labels(&data, &bodies);
    for mut process in kept {
        match stimuli.releases(nodes[process.id], account)? {
            Ok(releases) => process.releases = releases,
            Err(reason) => {
                account.refuse(Obstacle::Unbounded, reason, &process.name);
                continue;
            }
        }
        let accesses = bodies[process.id].accesses.iter();
        let accesses = accesses.filter_map(|(&(node, write), &count)| {
            Some(((*data.places.get(&node)?, write), count.min(MOST_COUNTED as u64)))
        });
        process.accesses = accesses.collect();
        if options.split.contains(&process.name) {
            process.functions =
                functions::read(&context, (nodes[process.id], &process), &hardware, &mut steps, account)?;
        }
        draft.processes.push(process);
    }
    let joins = joins::find(index, &nodes, &bodies, &mut draft.processes)?;
    for process in &mut draft.processes {
        process::add_waits(process, &bodies[process.id], joins.contains(&process.id), options, account);
    }
    groups::share_uninterruptible(&mut draft, options, account);
    for &semaphore in index.all("semaphore").iter().filter(|&&semaphore| body::has_ceiling(semaphore)) {
        let spins = bodies.iter().any(|body| body.spins_for.contains(&semaphore));
        draft
            .protocols
            .insert(semaphore.name().into(), if spins { Mechanism::Msrp } else { Mechanism::Mpcp });
    }
    draft.chains = constraints::chains(index, &ids, &bodies, account)?;
    let called: HashSet<_> = bodies.iter().flat_map(|body| &body.runnables).collect();
    for runnable in index.all("runnable").iter().filter(|runnable| !called.contains(runnable)) {
        account.left_out.about("runnables that no task calls", runnable.name());
    }
    Ok(draft)
}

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
}

/// The labels and channels. A channel is as large as the most that one access moves.
fn labels<'a>(data: &Data<'a>, bodies: &[Body<'a>]) -> Vec<Label> {
    let mut moved = HashMap::new();
    for (&channel, &elements) in bodies.iter().flat_map(|body| &body.elements) {
        let most = moved.entry(channel).or_insert(1);
        *most = elements.max(*most);
    }
    let label = |(node, bytes): (&Node<'a>, &Option<u64>)| Label {
        name: node.name().into(),
        bytes: bytes.map(|each| each.saturating_mul(moved.get(node).copied().unwrap_or(1))),
    };
    data.nodes.iter().zip(&data.bytes).map(label).collect()
}
