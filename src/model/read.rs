//! The model's TOML format.
//!
//! A faulty value is reported and replaced by a harmless one, so that one pass finds every fault
//! and none causes another.

use std::sync::Arc;

use super::names::Names;
use super::{
    Chain, Mechanism, Model, PerTask, Resource, Task, TaskId, c_type, check, pool, read_queue, read_task,
    release, step,
};
use crate::error::Result;
use crate::input::{Fields, Problems, Source, parse_toml, quoted};

/// The version of the format that this reader knows.
const FORMAT: i64 = 1;

pub const MOST_CORES: usize = 256;
pub const MOST_TASKS: usize = 10_000;
const MOST_RESOURCES: usize = 200_000;
const MOST_CHAINS: usize = 10_000;
pub const LARGEST_RESOURCE: i64 = 1 << 40;

const MODEL_KEYS: &[&str] = &["format", "cores", "task", "resource", "queue", "chain", "step"];
const RESOURCE_KEYS: &[&str] = &["name", "size", "mechanism", "flow", "type", "header"];
const CHAIN_KEYS: &[&str] = &["name", "tasks", "deadline"];

pub fn model(source: Source) -> Result<Model> {
    let source = Arc::new(source);
    let tree = parse_toml(&source)?;
    let mut problems = Problems::default();
    let mut model = Model {
        cores: 1,
        tasks: Default::default(),
        resources: Default::default(),
        queues: Default::default(),
        chains: Default::default(),
        steps: Default::default(),
        source: source.clone(),
    };
    if let Some(root) = Fields::root(&tree, "model", MODEL_KEYS, FORMAT, &mut problems) {
        fill(&mut model, &root, &source.text, &mut problems);
    }
    problems.finish(&source)?;
    Ok(model)
}

fn fill(model: &mut Model, root: &Fields<'_>, text: &str, problems: &mut Problems) {
    let cores =
        root.require("cores", "2", problems).and_then(|value| value.integer(1..=MOST_CORES as i64, problems));
    model.cores = cores.map_or(MOST_CORES, |cores| cores as usize);

    let (Some(tasks), Some(resources), Some(queues), Some(chains), Some(steps)) = (
        tables(root, "task", read_task::KEYS, MOST_TASKS, problems),
        tables(root, "resource", RESOURCE_KEYS, MOST_RESOURCES, problems),
        tables(root, "queue", read_queue::KEYS, read_queue::MOST_QUEUES, problems),
        tables(root, "chain", CHAIN_KEYS, MOST_CHAINS, problems),
        tables(root, "step", step::KEYS, step::MOST_STEPS, problems),
    ) else {
        return;
    };
    model.steps = step::read(&steps, model.cores, text, problems);
    if tasks.is_empty() && steps.is_empty() {
        problems
            .add(&root.span, "this model has no tasks")
            .help("add a [[task]] with a name, a period and a wcet");
    }

    let task_names = Names::declare("task", &tasks, text, problems);
    let resource_names = Names::declare("resource", &resources, text, problems);
    let chain_names = Names::declare("chain", &chains, text, problems);
    for (at, fields) in resources.iter().enumerate() {
        model.resources.push(resource(resource_names.name(at), fields, problems));
    }
    let context = read_task::Context { cores: model.cores, tasks: &task_names, resources: &resource_names };
    for (at, fields) in tasks.iter().enumerate() {
        let task = read_task::task(at, fields, &context, problems);
        for access in &task.accesses {
            let resource = &mut model.resources[access.resource];
            let users = if access.write { &mut resource.writers } else { &mut resource.readers };
            if users.last() != Some(&TaskId(at)) {
                users.push(TaskId(at));
            }
        }
        model.tasks.push(task);
    }
    release::inherit(model, &tasks, &task_names, problems);
    pool::reserve_cores(model, problems);
    for (at, fields) in chains.iter().enumerate() {
        model.chains.push(chain(chain_names.name(at), fields, &model.tasks, &task_names, problems));
    }
    read_queue::fill(model, &queues, &tasks, text, problems);
    let narrowed: Vec<bool> = resources.iter().map(|fields| fields.get("mechanism").is_some()).collect();
    check::whole(model, &narrowed, problems);
}

/// The tables of one kind, or `None` if there are too many to go on.
fn tables<'a>(
    root: &Fields<'a>,
    what: &'static str,
    keys: &[&'static str],
    most: usize,
    problems: &mut Problems,
) -> Option<Vec<Fields<'a>>> {
    let items = root.items(what);
    if let Some(extra) = items.get(most) {
        problems
            .add(&extra.span(), format_args!("this model has {} {what}s", items.len()))
            .help(format_args!("the limit is {most}"));
        return None;
    }
    Some(items.into_iter().filter_map(|item| item.table(what, keys, problems)).collect())
}

fn resource(name: &str, fields: &Fields<'_>, problems: &mut Problems) -> Resource {
    let size = fields
        .require("size", "128", problems)
        .and_then(|value| value.integer(1..=LARGEST_RESOURCE, problems));
    let given = fields.get("mechanism");
    let words = Mechanism::ALL.map(Mechanism::name);
    let items = fields.items("mechanism");
    let mut mechanisms: Vec<_> =
        items.iter().filter_map(|item| item.one_of(&words, problems)).map(|at| Mechanism::ALL[at]).collect();
    mechanisms.sort_unstable();
    mechanisms.dedup();
    if let Some(value) = given.filter(|_| items.is_empty()) {
        problems
            .add(&value.span(), "this list allows no mechanism")
            .help("name one, or remove the line to allow all");
    }
    Resource {
        name: name.to_owned(),
        size: size.map_or(1, i64::unsigned_abs),
        mechanisms: if mechanisms.is_empty() { Mechanism::ALL.to_vec() } else { mechanisms },
        flow: fields.flag("flow", problems).unwrap_or(false),
        c_type: c_type::read(fields, problems),
        writers: Vec::new(),
        readers: Vec::new(),
        span: given.map_or_else(|| fields.span_of("name"), |value| value.span()),
    }
}

fn chain(
    name: &str,
    fields: &Fields<'_>,
    tasks: &PerTask<Task>,
    names: &Names<'_>,
    problems: &mut Problems,
) -> Chain {
    let items = fields.items("tasks");
    if let Some(list) =
        fields.require("tasks", "[\"pedal\", \"ignition\"]", problems).filter(|_| items.is_empty())
    {
        problems.add(&list.span(), "this chain has no tasks").help("list them from the cause to the effect");
    }
    let mut members = Vec::new();
    for item in items {
        let Some(task) = names.find::<TaskId>(item, problems) else { continue };
        if tasks[task].max_gap().is_none() {
            problems
                .add(
                    &item.span(),
                    format_args!(
                        "{} is sporadic with no largest gap, so this chain may never react",
                        quoted(&tasks[task].name)
                    ),
                )
                .help("give the task a `max_gap`");
        }
        members.push(task);
    }
    let deadline = fields.get("deadline").and_then(|value| value.positive_duration(problems));
    Chain { name: name.to_owned(), tasks: members, deadline }
}
