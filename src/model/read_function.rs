//! The `[[function]]` tables, and what they make of their tasks.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use petgraph::graphmap::DiGraphMap;

use super::file::{self, File};
use super::function::{self, Body, Function};
use super::names::Names;
use super::read_task::{self, Context};
use super::{Communication, CoreId, Mechanism, Model, Overrun, PerResource, TaskId, check, read_access};
use crate::input::{Problems, Span, quoted};
use crate::time::{self, LONGEST};

/// Gives the model its bodies, and each of their tasks its wcet and its accesses.
pub fn fill(model: &mut Model, file: &File, context: &Context<'_>, problems: &mut Problems) {
    let tables: Vec<_> = file.function.values().collect();
    let text = &model.source.clone().text;
    let names = Names::<usize>::declare("function", tables.iter().map(|one| &one.name), text, problems);
    let mut by_task: BTreeMap<TaskId, Vec<Function>> = BTreeMap::new();
    // The task of each table, and its position among that task's functions.
    let mut places = Vec::new();
    for (at, table) in tables.iter().enumerate() {
        let function = read(table, at, context, problems);
        places.push(table.task.placed().and_then(|name| context.tasks.find(name, problems)).map(|task| {
            let own = by_task.entry(task).or_default();
            own.push(function);
            (task, own.len() - 1)
        }));
    }
    let task_tables: Vec<_> = file.task.items().collect();
    for (task, mut functions) in by_task {
        let mut waits = DiGraphMap::new();
        function::by_data(&functions, &model.resources, None, |at, earlier, span| {
            waits.add_edge(at, earlier, span.clone());
        });
        for (at, function) in functions.iter_mut().enumerate() {
            for (name, span) in tables[function.table].after.items() {
                match names.find((name, span.clone()), problems).and_then(|other| places[other]) {
                    Some((other, earlier)) if other == task => {
                        waits.add_edge(at, earlier, span);
                        function.named.push(earlier);
                    }
                    Some((other, _)) => problems
                        .add(
                            &span,
                            format_args!("this is a function of {}", quoted(&model.tasks[other].name)),
                        )
                        .help("name a function of the same task, or give the task itself `after`"),
                    None => {}
                }
            }
        }
        let table = task_tables[task.0].0;
        check_task(table, model, task, problems);
        check_places(&functions, &tables, table.split.is_set(), problems);
        let functions = in_order(functions, &waits, problems).into();
        model.bodies.push(Body { task, may_split: table.split.is_set(), functions, parts: Vec::new() });
    }
    let has_orphans = places.iter().any(Option::is_none);
    for (at, (table, span)) in task_tables.into_iter().enumerate() {
        if model.body_of(TaskId(at)).is_some() || has_orphans {
            continue;
        }
        if table.split.is_set() {
            problems
                .add(&table.split.span(), "this task has no functions to spread over cores")
                .help(format_args!("add [[function]] tables with task = {:?}", table.name.text()));
        } else if !table.wcet.is_given() && !table.modes.is_given() {
            problems.missing(&span, "task", "wcet", "\"1.2ms\"");
        }
    }
    mark_private(model);
    for body in &model.bodies {
        let task = &mut model.tasks[body.task];
        let total = body.functions.iter().fold(0u64, |total, one| total.saturating_add(one.wcet));
        if total > LONGEST {
            problems
                .add(&task.span, "the functions of this task take too long")
                .help(format_args!("the limit is {} in all", time::exact(LONGEST)));
        }
        (task.wcet, task.wcets) = (total.min(LONGEST), Default::default());
        task.accesses = function::accesses(body.functions.iter(), &model.resources);
        if let Some(stretch) = task.stretch()
            && let Some(long) = task.accesses.iter().find(|access| access.length > Some(stretch))
        {
            problems
                .add(
                    &long.span,
                    "this is longer than the task's `cooperative`, and a job cannot yield within it",
                )
                .help("raise `cooperative`");
        }
    }
}

fn read(table: &file::Function, at: usize, context: &Context<'_>, problems: &mut Problems) -> Function {
    let accesses = read_access::accesses([&table.reads, &table.writes], &context.resources, problems);
    if let Some(wcet) = table.wcet.time() {
        read_access::check_lengths(&table.name.text(), (wcet, table.wcet.span()), &accesses, problems);
    }
    Function {
        name: table.name.text(),
        table: at,
        wcet: table.wcet.time().unwrap_or(1),
        accesses,
        named: Vec::new(),
        after: Vec::new(),
        core: table.core.placed().and_then(|core| read_task::core(core, context.cores, problems)),
        phase: table.phase.number().unwrap_or(1) as u32,
        span: table.name.span(),
    }
}

/// Reports the keys that a task with functions, or a split one, cannot have.
fn check_task(table: &file::Task, model: &Model, at: TaskId, problems: &mut Problems) {
    let own = [
        ("wcet", &table.wcet.span, "remove the line: its wcet is the sum of theirs"),
        ("reads", &table.reads.span, "move each read to the function that makes it"),
        ("writes", &table.writes.span, "move each write to the function that makes it"),
        ("modes", &table.modes.span, "give the shortest `period`, or make it a task with no functions"),
        ("pool", &table.pool.span, "use split = true, or make it a task with no functions"),
    ];
    for (key, span, help) in own.into_iter().filter_map(|(key, span, help)| Some((key, span.as_ref()?, help)))
    {
        problems.add(span, format_args!("a task with functions has no `{key}` of its own")).help(help);
    }
    if !table.split.is_set() {
        return;
    }
    let task = &model.tasks[at];
    let moved = "move that work to a task of its own, with `after`";
    let clashes = [
        (task.is_handler(), table.split.span(), "a handler cannot be split, since it never waits", moved),
        (task.suspends() > 0, table.suspends.span(), "a split task cannot wait for a device", moved),
        (table.sends.values().count() > 0, table.sends.span(), "a split task cannot send to a queue", moved),
        (
            table.receives.values().count() > 0,
            table.receives.span(),
            "a split task cannot receive from a queue",
            "receive in a task of its own, and give this one `after`",
        ),
        (
            task.communication != Communication::Direct,
            table.communication.span(),
            "a split task's communication is direct",
            "remove the line, and read the inputs in one function and write the outputs in another",
        ),
        (
            task.overrun != Overrun::CatchUp,
            table.overrun.span(),
            "every job of a split task runs",
            "remove `overrun` or `split`",
        ),
    ];
    for (_, span, cause, help) in clashes.into_iter().filter(|clash| clash.0) {
        problems.add(&span, cause).help(help);
    }
}

/// The rules for split tasks that need their arrivals and the other tasks.
pub fn check_splits(model: &Model, problems: &mut Problems) {
    let is_split = |task: &TaskId| model.body_of(*task).is_some_and(|body| body.may_split);
    for (at, task) in model.tasks.iter_enumerated().filter(|(_, task)| !task.same_core_as.is_empty()) {
        if let Some(split) = task.same_core_as.iter().copied().chain([at]).find(is_split) {
            let name = quoted(&model.tasks[split].name);
            problems
                .add(&task.span, format_args!("{name} may be split, so it has no one core to share"))
                .help("remove `same_core_as` or `split`, or give the functions their `core`");
        }
    }
    for body in model.bodies.iter().filter(|body| body.may_split) {
        let (task, name) = (&model.tasks[body.task], quoted(&model.tasks[body.task].name));
        if task.pattern.most_in_period() > 1 || task.deadline > task.period {
            problems
                .add(
                    &task.span,
                    format_args!("{name} is split, so each job must end before the next arrives"),
                )
                .help("give it a deadline within its period, and no `burst`");
        }
        let is_barred = |core: &CoreId| !task.cores.contains(core);
        if let Some((function, core)) =
            body.functions.iter().find_map(|one| Some((one, one.core.filter(is_barred)?)))
        {
            problems
                .add(
                    &function.span,
                    format_args!("this function is on core {core}, which {name} may not use"),
                )
                .help("change its `core`, or add the core to the task's");
        }
    }
}

fn check_places(functions: &[Function], tables: &[&file::Function], is_split: bool, problems: &mut Problems) {
    let mut keys =
        functions.iter().flat_map(|one| [&tables[one.table].core.span, &tables[one.table].phase.span]);
    if let Some(span) = keys.find_map(Option::as_ref).filter(|_| !is_split) {
        problems
            .add(span, "only the function of a split task has a `core` or a `phase`")
            .help("give its task split = true, or remove these keys from its functions");
    }
}

/// In the file's order, except that none comes before one that it `waits` for.
fn in_order(
    functions: Vec<Function>,
    waits: &DiGraphMap<usize, Span>,
    problems: &mut Problems,
) -> Vec<Function> {
    let mut awaited: Vec<_> = (0..functions.len()).map(|at| waits.neighbors(at).count()).collect();
    let mut ready: BinaryHeap<_> = (0..functions.len()).filter(|&at| awaited[at] == 0).map(Reverse).collect();
    let (mut number, mut count) = (vec![0; functions.len()], 0);
    while let Some(Reverse(at)) = ready.pop() {
        (number[at], count) = (count, count + 1);
        for later in waits.neighbors_directed(at, petgraph::Incoming) {
            awaited[later] -= 1;
            ready.extend((awaited[later] == 0).then_some(Reverse(later)));
        }
    }
    if count < functions.len() {
        for (span, cycle) in check::cycles(waits) {
            let names: Vec<_> = cycle.iter().map(|&at| quoted(&functions[at].name)).collect();
            problems
                .add(&span, "these functions form a cycle, so each would wait for itself")
                .note(names.join(" after "))
                .help("remove one from an `after`. A function also follows the earlier ones that share its data");
        }
        return functions;
    }
    let mut numbered: Vec<_> = functions.into_iter().enumerate().collect();
    for (at, function) in &mut numbered {
        function.named.iter_mut().for_each(|earlier| *earlier = number[*earlier]);
        function.after = waits.neighbors(*at).map(|earlier| number[earlier]).collect();
        function.after.sort_unstable();
    }
    numbered.sort_by_key(|&(at, _)| number[at]);
    numbered.into_iter().map(|(_, function)| function).collect()
}

/// What only one task's functions use, outside any nest of sections, needs no mechanism.
fn mark_private(model: &mut Model) {
    let mut owners = PerResource::from(vec![None; model.resources.len()]);
    let mut is_shared: PerResource<_> = model.resources.iter().map(|resource| resource.flow).collect();
    model.tasks.iter().flat_map(|task| &task.accesses).for_each(|access| is_shared[access.resource] = true);
    for body in &model.bodies {
        for function in body.functions.iter() {
            for access in &function.accesses {
                is_shared[access.resource] |= *owners[access.resource].get_or_insert(body.task) != body.task;
                if let Some(outer) = access.within {
                    (is_shared[access.resource], is_shared[function.accesses[outer].resource]) = (true, true);
                }
            }
        }
    }
    for (at, resource) in model.resources.iter_mut_enumerated() {
        if owners[at].is_some() && !is_shared[at] {
            (resource.private, resource.mechanisms) = (true, vec![Mechanism::Msrp]);
        }
    }
}
