//! A task's `pool`: workers on cores of their own, which share the stages of each job with it.

use super::{CoreId, Model, PerCore, TaskId, read_task};
use crate::input::{Fields, Problems, Span, Value, quoted};
use crate::time::Ns;

pub const KEYS: &[&str] = &["cores", "stages"];
pub const STAGE_KEYS: &[&str] = &["name", "items", "time"];
const MOST_STAGES: usize = 1000;
const MOST_ITEMS: i64 = 1_000_000;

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

pub fn read(value: Value<'_>, cores: usize, problems: &mut Problems) -> Option<Pool> {
    let fields = value.table("pool", KEYS, problems)?;
    let given = fields.require("cores", "[1]", problems);
    let list = fields.require("stages", "[{ items = 96, time = \"20us\" }]", problems)?;
    let items = list.items();
    if !(1..=MOST_STAGES).contains(&items.len()) {
        problems
            .add(&list.span(), format_args!("this pool has {} stages", items.len()))
            .help(format_args!("give 1 to {MOST_STAGES}"));
        return None;
    }
    let mut stages: Vec<Stage> = Vec::new();
    for (at, item) in items.into_iter().enumerate() {
        let Some(fields) = item.table("stage", STAGE_KEYS, problems) else { continue };
        let stage = stage(at, &fields, problems);
        if stages.iter().any(|other| other.name == stage.name) {
            problems
                .add(&fields.span_of("name"), format_args!("two stages are named {}", quoted(&stage.name)))
                .help("rename one of them");
        }
        stages.push(stage);
    }
    let cores = read_task::cores(&fields, "cores", cores, problems);
    Some(Pool { cores, stages, span: given?.span() })
}

fn stage(at: usize, fields: &Fields<'_>, problems: &mut Problems) -> Stage {
    let name = fields.get("name").and_then(|value| super::names::usable(value, "stage", problems));
    let items =
        fields.require("items", "96", problems).and_then(|value| value.integer(1..=MOST_ITEMS, problems));
    let time =
        fields.require("time", "\"20us\"", problems).and_then(|value| value.positive_duration(problems));
    Stage {
        name: name.map_or_else(|| format!("stage_{at}"), str::to_owned),
        items: items.map_or(1, i64::unsigned_abs),
        time: time.unwrap_or(1),
    }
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
