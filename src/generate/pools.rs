//! A task's pool: a function of the user's for each stage's items, and the rows that call them.
//!
//! An item gets a worker and not a job, so an access from an item does not compile.

use std::fmt::Write;

use super::Project;
use super::c::{self, Fields};
use super::names::Name;
use crate::model::{Pool, TaskId};
use crate::tables::PoolRow;

pub fn add(project: &mut Project<'_>) {
    for (at, task) in project.model.tasks.iter_enumerated() {
        if let (Some(pool), Some(row)) = (task.pool(), &project.tables.tasks[at].pool) {
            let name = project.names.tasks[at].clone();
            add_worker(project, at, &name, pool);
            let stages: Vec<_> =
                (0..row.stages.len()).map(|stage| add_stage(project, at, pool, row, stage)).collect();
            add_rows(project, at, row, &stages);
        }
    }
}

fn add_worker(project: &mut Project<'_>, task: TaskId, name: &Name, pool: &Pool) {
    let [worker, threads, number, synthetic] = ["worker", "threads", "worker_number", "item_synthetic"]
        .map(|suffix| project.names.claim(format!("{}_{suffix}", name.stem), name));
    _ = writeln!(
        project.tasks[task].header,
        "/** The thread that runs an item. It can make no access: pass data in the task's own variables. */
typedef struct {worker} {worker};

enum {{ {threads} = {} }};

/** Below {threads}, and 0 for the task's own thread. It suits an index into scratch space. */
static inline uint32_t {number}(const {worker} *worker) {{
    return hm_worker_number((const hm_worker *)worker);
}}

/** Stands in for a whole item: it burns the stage's time. */
static inline void {synthetic}({worker} *worker, uint32_t item) {{
    hm_synthetic_item((hm_worker *)worker, item, NULL);
}}
",
        pool.cores.len() + 1
    );
}

/// Gives the stage's row.
fn add_stage(project: &mut Project<'_>, task: TaskId, pool: &Pool, row: &PoolRow, at: usize) -> Fields {
    let owner = project.names.tasks[task].stem.clone();
    let name = project.names.declare(&format!("{owner} stage"), &pool.stages[at].name, &pool.span);
    let [count, item, run] = [("", "_items"), ("", "_item"), ("run_", "")]
        .map(|(verb, noun)| project.names.claim(format!("{owner}_{verb}{}{noun}", name.stem), &name));
    let (items, time) = row.stages[at];
    let signature = format!("void {item}({owner}_worker *worker, uint32_t item)");
    let code = &mut project.tasks[task];
    _ = writeln!(
        code.header,
        "enum {{ {count} = {items} }};

/** Yours. Called once for each item below {count}, on several threads at once. It must not block. */
{signature};

/**
 * Runs those items, and returns when all have ended. They see all that was written before.
 * Call it at most once a job, after the stages ahead of it, and outside any access.
 */
static inline void {run}({owner}_job *job) {{
    hm_run_stage((hm_job *)job, {at});
}}
"
    );
    _ = writeln!(
        code.stub,
        "{signature} {{
    /* Replace this with the item's work, and have the job call {run}(). */
    {owner}_item_synthetic(worker, item);
}}
"
    );
    _ = writeln!(
        project.shared.definitions,
        "static void app_call_{item}(hm_worker *worker, uint32_t item, void *context) {{
    (void)context;
    {item}(({owner}_worker *)worker, item);
}}
"
    );
    let mut fields = Fields::default();
    fields.set("item", format_args!("app_call_{item}")).set("items", items).set("time", c::time(time));
    fields
}

fn add_rows(project: &mut Project<'_>, task: TaskId, row: &PoolRow, stages: &[Fields]) {
    let stem = &project.names.tasks[task].stem;
    let events_in_a_job = row.stages.iter().map(|&(items, _)| u64::from(items) + 1).sum();
    let mut costs = Fields::default();
    costs.set("stage", c::time(row.stage_cost)).set("item", c::time(row.item_cost));
    let mut fields = Fields::default();
    fields
        .set("cores", format_args!("app_workers_{stem}"))
        .set("worker_count", row.cores.len())
        .set("stages", format_args!("app_stages_{stem}"))
        .set("stage_count", stages.len())
        .set("costs", costs.wrapped(4))
        .set(
            "trace_events",
            project.design.target.ring(project.tables.tasks[task].period, events_in_a_job, 0),
        );
    _ = writeln!(
        project.shared.definitions,
        "{}static const uint32_t app_workers_{stem}[] = {};\n\nstatic const hm_task_pool app_pool_{stem} = {};\n",
        c::table("hm_stage", &format!("app_stages_{stem}"), stages),
        c::block(row.cores.iter()),
        fields.listed(),
    );
    project.tasks[task].fields.set("pool", format_args!("&app_pool_{stem}"));
}
