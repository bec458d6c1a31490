//! A task's `pool`: workers on cores of their own, which share the stages of each job with it.

use super::{CoreId, Model, PerCore, TaskId, file, names, read_task};
use crate::input::{Problems, Span, quoted};
use crate::time::Ns;

#[derive(Clone, Debug)]
pub struct Pool {
    /// One worker runs on each, and nothing else. Ascending, and never empty.
    pub cores: Vec<CoreId>,
    /// Each job runs them in order. Never empty.
    pub stages: Vec<Stage>,
    pub span: Span,
}

/// Items that may run at the same time.
#[derive(Clone, Debug)]
pub struct Stage {
    pub name: String,
    pub items: u64,
    /// The longest that one item takes.
    pub time: Ns,
}

pub fn read(table: &file::Pool, cores: usize, problems: &mut Problems) -> Option<Pool> {
    if table.stages.value.as_ref()?.items.is_empty() {
        problems
            .add(&table.stages.span(), "this pool has 0 stages")
            .help(format_args!("give 1 to {}", file::MOST_STAGES));
        return None;
    }
    let mut stages: Vec<Stage> = Vec::new();
    for (at, (stage, span)) in table.stages.items().enumerate() {
        let name = names::usable(&stage.name, "stage", problems)
            .map_or_else(|| format!("stage_{at}"), str::to_owned);
        if stages.iter().any(|other| other.name == name) {
            let span = stage.name.span.as_ref().unwrap_or(&span);
            problems
                .add(span, format_args!("two stages are named {}", quoted(&name)))
                .help("rename one of them");
        }
        stages.push(Stage {
            name,
            items: stage.items.number().unwrap_or(1),
            time: stage.time.time().unwrap_or(1),
        });
    }
    let cores = read_task::cores(&table.cores, cores, problems);
    Some(Pool { cores, stages, span: table.cores.placed()?.1 })
}

/// Takes the workers' cores away from every task.
pub fn reserve_cores(model: &mut Model, problems: &mut Problems) {
    let mut owners: PerCore<Option<TaskId>> = vec![None; model.cores].into();
    for (at, pool) in model.tasks.iter_enumerated().filter_map(|(at, task)| Some((at, task.pool()?))) {
        for &core in &pool.cores {
            if let Some(other) = owners[core].replace(at) {
                let other = quoted(&model.tasks[other].name);
                problems
                    .add(&pool.span, format_args!("core {core} already belongs to the pool of {other}"))
                    .help("give each pool cores of its own");
            }
        }
    }
    for at in (0..model.tasks.len()).map(TaskId) {
        let task = &model.tasks[at];
        let free: Vec<CoreId> = task.cores.iter().copied().filter(|&core| owners[core].is_none()).collect();
        match owners[task.cores[0]].filter(|_| free.is_empty()) {
            Some(owner) => problems
                .add(&task.span, format_args!("no core is left for {}", quoted(&task.name)))
                .note(format_args!(
                    "core {} belongs to the workers of {}, which itself runs on a further core",
                    task.cores[0],
                    quoted(&model.tasks[owner].name)
                ))
                .help("change `core`, take a core from the pool, or raise `cores`"),
            None => model.tasks[at].cores = free,
        }
    }
}
