//! From a model's file to a checked [`Model`].
//!
//! A faulty value is reported and replaced by a harmless one, so that one pass finds every fault
//! and none causes another.

use std::sync::Arc;

use super::file::{self, File, MOST_CORES};
use super::names::Names;
use super::{
    Assumption, Chain, ChainId, Mechanism, Model, PerTask, Resource, Task, TaskId, c_type, check, pool,
    read_function, read_queue, read_task, release, step,
};
use crate::error::Result;
use crate::input::{Problems, Source, parse_toml, quoted};

pub fn model(source: Source) -> Result<Model> {
    let source = Arc::new(source);
    let mut problems = Problems::default();
    let Some(file) = File::read(parse_toml(&source)?, &mut problems) else {
        return Err(problems.error(&source));
    };
    let mut model = checked(&file, &source, &mut problems);
    std::mem::take(&mut problems).finish(&source)?;
    model.split_as_written(&mut problems);
    problems.finish(&source).map(|()| model)
}

fn checked(file: &File, source: &Arc<Source>, problems: &mut Problems) -> Model {
    let File { cores, task, resource, chain, step, .. } = file;
    let (cores, text) = (cores.number().map_or(MOST_CORES, |cores| cores as usize), &source.text);
    if task.values().next().is_none() && step.values().next().is_none() {
        problems
            .add(&(0..0), "this model has no tasks")
            .help("add a [[task]] with a name, a period and a wcet");
    }
    let context = read_task::Context {
        cores,
        tasks: Names::declare("task", task.values().map(|one| &one.name), text, problems),
        resources: Names::declare("resource", resource.values().map(|one| &one.name), text, problems),
    };
    Names::<ChainId>::declare("chain", chain.values().map(|one| &one.name), text, problems);
    let mut model = Model {
        cores,
        synchronized: file.synchronized.is_set(),
        assumptions: file.assumption.values().map(assumption).collect(),
        tasks: task.items().map(|table| read_task::task(table, &context, problems)).collect(),
        resources: resource.values().map(|table| self::resource(table, problems)).collect(),
        bodies: Vec::new(),
        queues: Default::default(),
        chains: Default::default(),
        steps: step::read(file, cores, text, problems),
        source: source.clone(),
    };
    read_function::fill(&mut model, file, &context, problems);
    model.find_users();
    release::inherit(&mut model, file, problems);
    pool::reserve_cores(&mut model, problems);
    model.chains =
        chain.values().map(|table| self::chain(table, &model.tasks, &context.tasks, problems)).collect();
    read_queue::fill(&mut model, file, text, problems);
    read_function::check_splits(&model, problems);
    check::whole(&mut model, &resource.values().map(|table| table.mechanism.is_given()).collect(), problems);
    model
}

fn assumption(table: &file::Assumption) -> Assumption {
    Assumption { kind: table.kind.text(), text: table.text.value.clone().unwrap_or_default() }
}

fn resource(table: &file::Resource, problems: &mut Problems) -> Resource {
    let mut mechanisms: Vec<_> = table.mechanism.values().copied().collect();
    mechanisms.sort_unstable();
    mechanisms.dedup();
    if table.mechanism.is_empty_list() {
        problems
            .add(&table.mechanism.span(), "this list allows no mechanism")
            .help("name one, or remove the line to allow all");
    }
    Resource {
        name: table.name.text(),
        size: table.size.number().unwrap_or(1),
        mechanisms: if mechanisms.is_empty() { Mechanism::USUAL.to_vec() } else { mechanisms },
        flow: table.flow.is_set(),
        timed: false,
        private: false,
        c_type: c_type::read(&table.r#type, &table.header, problems),
        writers: Vec::new(),
        readers: Vec::new(),
        span: if table.mechanism.is_given() { table.mechanism.span() } else { table.name.span() },
    }
}

fn chain(
    table: &file::Chain,
    tasks: &PerTask<Task>,
    names: &Names<'_, TaskId>,
    problems: &mut Problems,
) -> Chain {
    if table.tasks.is_empty_list() {
        problems
            .add(&table.tasks.span(), "this chain has no tasks")
            .help("list them from the cause to the effect");
    }
    let members = table.tasks.items().filter_map(|(name, span)| {
        let task = names.find((name, span.clone()), problems)?;
        if tasks[task].max_gap().is_none() {
            let name = quoted(&name.0);
            let cause = format!("{name} is sporadic with no largest gap, so this chain may never react");
            problems.add(&span, cause).help("give the task a `max_gap`");
        }
        Some(task)
    });
    Chain {
        name: table.name.text(),
        tasks: members.collect(),
        deadline: table.deadline.time(),
        age: table.age.time(),
    }
}
