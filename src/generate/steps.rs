//! The start-up: a function of the user's for each step, and the rows that run them by the plan.

use std::fmt::Write;

use super::Project;
use super::c::{self, Fields};
use crate::model::StepId;
use crate::tables::StepRow;

const HEADER: &str = "app/steps.h";

pub fn add(project: &mut Project<'_>) {
    let Some(rows) = &project.tables.startup else { return };
    let mut declarations = String::new();
    let each = rows.steps.iter_enumerated();
    let steps: Vec<_> = each.map(|(at, row)| add_step(project, at, row, &mut declarations)).collect();
    let about = "The start-up steps. Each is called once, at normal priority, and may block.";
    project.add_header(HEADER, about, &["app/initial.h", "hemiola/startup.h"], &declarations);

    let mut startup = Fields::default();
    startup
        .set("cpus", "app_cpus")
        .set("steps", "app_steps")
        .set("sequence", "app_step_sequence")
        .set("records", "app_step_records")
        .set("stack_bytes", project.design.target.stack_bytes)
        .set("core_count", project.tables.cores)
        .set("step_count", steps.len())
        .set("mode", "HM_STARTUP_PLANNED")
        .set("signal", "HM_STARTUP_SEMAPHORE");
    let shared = &mut project.shared;
    shared.definitions += &c::table("hm_step_spec", "app_steps", &steps);
    shared.definitions += &c::numbers("app_step_sequence", &rows.sequence);
    _ = writeln!(
        shared.definitions,
        "static hm_step_record app_step_records[{}];\n\nstatic const hm_startup app_startup = {};\n",
        steps.len(),
        startup.listed()
    );
    shared.system.set("startup", "&app_startup");
    shared.includes.insert(HEADER.into());
}

/// Gives the step's row.
fn add_step(project: &mut Project<'_>, at: StepId, row: &StepRow, declarations: &mut String) -> Fields {
    let step = &project.model.steps[at];
    let name = project.names.declare("step", &step.name, &step.span);
    let stem = &name.stem;
    let [function, synthetic] =
        ["step", "step_synthetic"].map(|suffix| project.names.claim(format!("{stem}_{suffix}"), &name));
    _ = writeln!(
        declarations,
        "/** Yours. False stops the steps that depend on it, and the tasks. */
bool {function}(void);

/** Stands in for the whole step: it burns its time. */
static inline bool {synthetic}(void) {{
    hm_synthetic_step(INT64_C({}));
    return true;
}}
",
        row.time
    );
    let body = format!(
        "bool {function}(void) {{\n    /* Replace this with the step's work. */\n    return {synthetic}();\n}}\n"
    );
    project.add_stub(&format!("steps/{stem}.c"), &format!("The start-up step {stem}."), &[HEADER], &body);

    let definitions = &mut project.shared.definitions;
    _ = writeln!(
        definitions,
        "static bool app_step_body_{stem}(void *context) {{\n    (void)context;\n    return {function}();\n}}\n"
    );
    let mut fields = Fields::default();
    fields
        .set("name", c::string(&step.name))
        .set("body", format_args!("app_step_body_{stem}"))
        .set("core", row.core);
    for (list, count, values) in [("after", "after_count", &row.after), ("cores", "core_count", &row.cores)] {
        if !values.is_empty() {
            let array = format!("app_step_{list}_{stem}");
            *definitions += &c::numbers(&array, values);
            fields.set(list, array).set(count, values.len());
        }
    }
    fields
}
