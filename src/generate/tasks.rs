//! Each task's header, its user's file, and its rows.

use std::fmt::Write;

use super::c::{self, Fields};
use super::{Project, Target, TaskCode};
use crate::model::{ResourceId, TaskId};
use crate::tables::TaskRow;
use crate::tables::c::hm_communication::{HM_DIRECT, HM_LET};
use crate::tables::c::hm_protection::{HM_FLOW, HM_TIMED};
use crate::tables::c::{hm_access_spec, hm_mode};

pub fn add(project: &mut Project<'_>) {
    let mut rows = Vec::new();
    for (at, code) in std::mem::take(&mut project.tasks).iter_enumerated() {
        if at.0 < project.model.own_tasks() {
            add_files(project, at, code);
        }
        if project.design.form.is_static {
            continue;
        }
        let mut fields = row(project, at, code);
        fields.extend(&code.fields);
        rows.push(fields);
    }
    if !rows.is_empty() {
        project.shared.definitions += &c::table("hm_task_spec", "app_tasks", &rows);
        project.shared.system.set("tasks", "app_tasks").set("task_count", rows.len());
    }
}

fn add_files(project: &mut Project<'_>, at: TaskId, code: &TaskCode) {
    let name = project.names.tasks[at].clone();
    let stem = &name.stem;
    let [job, task, arrival, synthetic, give_way] =
        ["job", "task", "job_arrival", "job_synthetic", "job_yield"]
            .map(|suffix| project.names.claim(format!("{stem}_{suffix}"), &name));
    let mut optional = String::new();
    if project.model.tasks[at].suspends() > 0 {
        let [wait, resume] =
            ["job_wait", "job_resume"].map(|suffix| project.names.claim(format!("{stem}_{suffix}"), &name));
        optional = format!(
            "/** These go right before and after each call that blocks for a device, outside any access. */
static inline void {wait}({job} *self) {{
    hm_job_wait((hm_job *)self);
}}

static inline void {resume}({job} *self) {{
    hm_job_resume((hm_job *)self);
}}

"
        );
    }
    if let Some(last) = project.model.tasks[at].pattern.modes().len().checked_sub(1) {
        let set_mode = project.names.claim(format!("{stem}_job_set_mode"), &name);
        optional += &format!(
            "/**
 * Says which of the model's `modes` this job is of, from 0 to {last}. That gives its wcet, its deadline
 * and the soonest next arrival. A job that does not say is of the last one's mode, which is 0 at first.
 */
static inline void {set_mode}({job} *self, uint32_t mode) {{
    hm_job_set_mode((hm_job *)self, mode);
}}

"
        );
    }
    let has_functions = project.model.body_of(at).is_some();
    let (mut own, mut stand_in) = (String::new(), String::new());
    if !has_functions {
        own = format!(
            "/** Yours. Called once for each job. It nests accesses only as declared, and blocks only in a marked wait. */
void {task}({job} *job);

"
        );
        stand_in = format!(
            "/** Stands in for the whole job: it makes the accesses, and burns the wcet. */
static inline void {synthetic}({job} *self) {{
    hm_synthetic_job((hm_job *)self, NULL);
}}

"
        );
    }
    let declarations = format!(
        "typedef struct {job} {job};

{own}{}/** When the job arrived, in nanoseconds from the program's time zero. */
static inline hm_time {arrival}({job} *self) {{
    return hm_job_arrival((hm_job *)self);
}}

/** A yield point, outside any access. It does nothing unless the task is cooperative. */
static inline void {give_way}({job} *self) {{
    hm_job_yield((hm_job *)self);
}}

{stand_in}",
        code.header.clone() + &optional
    );
    let path = format!("app/tasks/{stem}.h");
    let about = format!("The task {stem}, and all that it can reach.");
    project.add_header(&path, &about, &["app/types.h", "hemiola/synthetic.h", "string.h"], &declarations);
    if has_functions {
        return;
    }
    let body = format!(
        "{}void {task}({job} *job) {{\n    /* Replace this with the job's work. */\n    {synthetic}(job);\n}}\n",
        code.stub
    );
    project.add_stub(&format!("tasks/{stem}.c"), &format!("The task {stem}."), &[&path], &body);
    let opening = if project.design.form.is_static {
        format!("void app_body_{stem}(hm_job *job) {{")
    } else {
        format!("static void app_body_{stem}(hm_job *job, void *context) {{\n    (void)context;")
    };
    _ = writeln!(project.shared.definitions, "{opening}\n    {task}(({job} *)job);\n}}\n");
    project.shared.includes.insert(path);
}

fn row(project: &mut Project<'_>, at: TaskId, code: &TaskCode) -> Fields {
    let (task, row) = (&project.model.tasks[at], &project.tables.tasks[at]);
    let (stem, target) = (&project.names.tasks[at].stem, project.design.target);
    let mut fields = Fields::default();
    fields.set("body", format_args!("app_body_{stem}"));
    if !row.accesses.is_empty() {
        let name = format!("app_accesses_{stem}");
        let accesses: Vec<_> = row.accesses.iter().map(|access| access_row(project, row, access)).collect();
        project.shared.definitions += &c::table("hm_access_spec", &name, &accesses);
        fields.set("accesses", name).set("access_count", accesses.len());
    }
    fields
        .set("core", row.core)
        .set("priority", row.priority)
        .set("level", row.level)
        .set("job_level", row.job_level)
        .set("period", c::time(row.period))
        .unless_zero("offset", c::time(row.offset))
        // The clock would delay the user's jobs by it on purpose.
        .unless_zero("jitter", c::time(if task.is_event() { row.jitter } else { 0 }))
        .set("wcet", code.wcet.clone().unwrap_or_else(|| c::time(row.wcet)))
        .set("deadline", c::time(row.deadline))
        .unless_zero("stretch", c::time(row.stretch))
        .unless_zero("suspends", c::time(row.suspends))
        .unless_zero("backlog", row.backlog)
        .unless_zero("overrun", row.overrun)
        .unless_zero("interrupt", row.interrupt)
        .unless_zero("event", task.is_event())
        .set("stack_bytes", target.stack_of(task))
        .set(
            "trace_events",
            trace_events(target, row, project.model.functions_of(at).len(), row.trace_events),
        );
    if row.communication != HM_DIRECT {
        fields.set("communication", format_args!("{:?}", row.communication));
    }
    let gap = if task.is_event() { row.burst.gap } else { row.burst.clock_gap };
    fields.unless_zero("burst", row.burst.count).unless_zero("gap", c::time(gap));
    if !row.modes.is_empty() {
        let (name, modes) = (format!("app_modes_{stem}"), row.modes.iter().map(mode_row).collect::<Vec<_>>());
        project.shared.definitions += &c::table("hm_mode", &name, &modes);
        fields.set("modes", name).set("mode_count", modes.len());
    }
    if let Some(last) = row.last_part {
        fields.set("last_part", format_args!("&app_tasks[{last}]"));
    }
    if let Some((first, others)) = row.after.split_first() {
        fields.set("after", format_args!("&app_tasks[{first}]"));
        if !others.is_empty() {
            let name = format!("app_also_after_{stem}");
            project.shared.definitions += &c::numbers(&name, others);
            fields.set("also_after", name).set("also_after_count", others.len());
        }
    }
    fields
}

/// How many events the task's ring holds. `measured` is as for [`Target::ring`].
pub fn trace_events(target: &Target, row: &TaskRow, functions: usize, measured: u32) -> u64 {
    let accesses = row.accesses.iter().map(|access| u64::from(access.count)).sum::<u64>();
    let in_a_job = accesses + functions as u64 + if row.suspends > 0 { 4 } else { 2 };
    target.ring(row.period, in_a_job.saturating_mul(row.most_in_period), measured)
}

pub fn time(time: i64) -> String {
    c::time(time.unsigned_abs())
}

pub fn mode_row(mode: &hm_mode) -> Fields {
    let mut fields = Fields::default();
    fields.set("period", time(mode.period)).set("wcet", time(mode.wcet)).set("deadline", time(mode.deadline));
    fields
}

fn access_row(project: &Project<'_>, task: &TaskRow, access: &hm_access_spec) -> Fields {
    let protection =
        project.tables.resources.get(ResourceId(access.resource as usize)).map(|row| row.protection);
    let is_dictated =
        protection == Some(HM_FLOW) || (protection == Some(HM_TIMED) && task.communication == HM_LET);
    let is_pinned = is_dictated && !access.write && !access.fast;
    let mut fields = Fields::default();
    fields
        .set("resource", access.resource)
        .unless_zero("write", access.write)
        .set("count", access.count)
        .set("length", time(access.length))
        .unless_zero("ceiling", access.ceiling)
        .unless_zero("fast", access.fast)
        .unless_zero("delay", access.delay)
        .unless_zero("pins", if is_pinned { access.pins } else { 0 })
        .unless_zero("buffers", access.buffers)
        .unless_zero("within", access.within)
        .unless_zero("begin_cost", time(access.begin_cost))
        .unless_zero("end_cost", time(access.end_cost));
    fields
}
