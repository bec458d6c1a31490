//! A task's runnables as its functions.

use std::collections::{BTreeSet, HashMap};

use super::Index;
use super::body::{self, Context};
use super::hardware::Hardware;
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::draft::{Function, Process};
use crate::formats::number::cycles_to_time;
use crate::formats::xml::Node;
use crate::input::quoted;
use crate::model::file::MOST_COUNTED;

/// Items of a task that neither execute nor touch data. They belong to no function.
const SIGNALS: &str = "SchedulePoint SetEvent WaitEvent ClearEvent InterProcessTrigger InterProcessActivation \
                       TerminateProcess CustomEventTrigger";

/// What becomes one function: a call of a runnable, or all the task's own items between two such.
pub struct Piece<'a> {
    pub name: String,
    pub items: Vec<Node<'a>>,
}

/// The items of the task's graph in their order, from within the groups that only group them.
pub fn items(holder: Node<'_>) -> Vec<Node<'_>> {
    let (mut found, mut open) = (Vec::new(), vec![holder]);
    while let Some(node) = open.pop() {
        let is_group = match node.class() {
            "Group" => node.get("interruptible") != Some("false"),
            class => ["", "CallSequence"].contains(&class),
        };
        if node == holder || is_group {
            let tags = ["callGraph", "activityGraph", "items", "graphEntries", "calls"];
            let inner: Vec<_> = node.children().filter(|child| tags.contains(&child.tag())).collect();
            open.extend(inner.into_iter().rev());
        } else {
            found.push(node);
        }
    }
    found
}

pub fn is_call(item: Node<'_>) -> bool {
    item.class().ends_with("RunnableCall")
}

pub fn pieces<'a>(index: &Index<'a>, task: Node<'a>) -> Vec<Piece<'a>> {
    let mut pieces: Vec<Piece<'a>> = Vec::new();
    for item in
        items(task).into_iter().filter(|item| !SIGNALS.split_whitespace().any(|one| one == item.class()))
    {
        match pieces.last_mut().filter(|last| !is_call(item) && !is_call(last.items[0])) {
            Some(last) => last.items.push(item),
            None => {
                let runnable = index.find(item, "runnable", "runnable").filter(|_| is_call(item));
                let name = runnable
                    .map_or_else(|| format!("{}_own", task.name()), |runnable| runnable.name().into());
                pieces.push(Piece { name, items: vec![item] });
            }
        }
    }
    pieces
}

/// The functions of `process`, whose element is `task`. `steps` counts the items that the import has visited.
pub fn read<'a>(
    context: &Context<'a, '_>,
    (task, process): (Node<'a>, &Process),
    hardware: &Hardware<'a>,
    steps: &mut usize,
    account: &mut Account,
) -> Result<Vec<Function>> {
    let (mut functions, mut callers) = (Vec::new(), HashMap::<_, Vec<usize>>::new());
    for Piece { name, items } in pieces(context.index, task) {
        let mut function = Function { name, ..Function::default() };
        for kind in &hardware.types {
            let is_able = |core: &&_| process.able.is_empty() || process.able.contains(core);
            if !kind.cores.iter().any(|core| is_able(&core)) {
                continue;
            }
            let body = body::walk_items(context, &items, kind, steps)?;
            if body.worst.active_waits > 0 {
                let cause = format!("{} cannot be split, since it waits within a job", quoted(task.name()));
                return Err(items[0].fault(cause).help("leave it out of --split"));
            }
            for (at, &core) in kind.cores.iter().enumerate().filter(|(_, core)| is_able(core)) {
                let cycles = body.worst.times.get(at).unwrap_or(&body.worst.times[0]).cycles;
                function.wcet = function.wcet.max(cycles_to_time(cycles.into(), hardware.cores[core].hertz));
            }
            function.accesses.extend(body.accesses.iter().filter_map(|(&(node, write), &count)| {
                Some(((*context.data.places.get(&node)?, write), count.min(MOST_COUNTED as u64)))
            }));
            body.runnables
                .iter()
                .for_each(|&runnable| callers.entry(runnable).or_default().push(functions.len()));
        }
        functions.push(function);
    }
    if process.wcets.iter().min() != process.wcets.iter().max() {
        account.assumed.about("each function takes as long on every core as on the slowest", task.name());
    }
    add_sequences(context.index, &callers, &mut functions, account);
    Ok(functions)
}

/// Each group of a sequencing constraint comes after the groups before it. `callers` has the functions that
/// call each runnable.
fn add_sequences<'a>(
    index: &Index<'a>,
    callers: &HashMap<Node<'a>, Vec<usize>>,
    functions: &mut [Function],
    account: &mut Account,
) {
    for constraint in index.within("constraintsModel", "runnableSequencingConstraints") {
        let mut before = BTreeSet::new();
        for group in constraint.all("runnableGroups") {
            let entries = group.all("entries").filter_map(|entry| index.find(entry, "runnable", "runnable"));
            let runnables =
                index.each(group, "runnables", "runnable").unwrap_or_default().into_iter().chain(entries);
            let own: BTreeSet<usize> =
                runnables.filter_map(|one| callers.get(&one)).flatten().copied().collect();
            for &later in &own {
                functions[later].after.extend(before.range(..later));
                if before.range(later + 1..).next().is_some() {
                    let note = "sequencing constraints that the task's own order of calls breaks";
                    account.left_out.about(note, constraint.name());
                }
            }
            before.extend(own);
        }
    }
    for function in functions {
        function.after.sort_unstable();
        function.after.dedup();
    }
}
