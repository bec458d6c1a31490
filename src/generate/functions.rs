//! Each function's header and its user's file, and the bodies that call them.
//!
//! Only the headers and the bodies depend on the plan.

use std::fmt::Write;

use super::{Project, accessors, c};
use crate::model::function::Part;
use crate::model::{Body, Function};

const STAND_INS: &str = "\
/* Says whether a function has stood in for its own code. If not, its call is traced. */
static bool app_stood_in(hm_job *job, uint32_t function, uint32_t table) {
    if (app_stand_ins[table] == NULL) {
        hm_job_end_function(job, function);
    }
    return app_stand_ins[table] != NULL;
}

";

pub fn add(project: &mut Project<'_>) {
    let model = project.model;
    let count: usize = model.bodies.iter().map(|body| body.functions.len()).sum();
    if count == 0 {
        return;
    }
    let stand_ins = format!("void (*app_stand_ins[{count}])(hm_job *job, void *context);\n\n");
    let about = "What each function that is not yet written leaves its job to.";
    project.add_header("app/stand_ins.h", about, &["hemiola/synthetic.h"], &format!("extern {stand_ins}"));
    project.shared.definitions += &(stand_ins + STAND_INS);
    for body in &model.bodies {
        body.parts_or_whole().iter().for_each(|part| add_part(project, body, part));
    }
}

fn add_part(project: &mut Project<'_>, body: &Body, part: &Part) {
    let (task, places) =
        (project.names.tasks[body.task].stem.clone(), accessors::places(project.model, part.task));
    let mut calls = Vec::new();
    for &at in &part.functions {
        let function = &body.functions[at];
        let (call, table) = (add_files(project, &task, function, &places), function.table);
        calls.push(format!(
            "    hm_job_begin_function(job);
    {call}(({task}_job *)job);
    stand_ins += app_stood_in(job, {at}, {table});
"
        ));
    }
    let between =
        if project.model.tasks[part.task].stretch().is_some() { "    hm_job_yield(job);\n" } else { "" };
    let work = match part.functions.first() {
        Some(&first) => format!(
            "    uint32_t stand_ins = 0;
{}    if (stand_ins == {}) {{
        app_stand_ins[{}](job, context);
    }}
",
            calls.join(between),
            calls.len(),
            body.functions[first].table
        ),
        None => {
            // It runs none of the user's code, so it has no excess to tell of.
            project.tasks[part.task].wcet = Some(c::time(project.model.tasks[part.task].deadline));
            "    (void)job;\n    (void)context;\n".into()
        }
    };
    let stem = &project.names.tasks[part.task].stem;
    _ = writeln!(
        project.shared.definitions,
        "static void app_body_{stem}(hm_job *job, void *context) {{\n{work}}}\n"
    );
}

/// Gives the name of the user's function. `task` is the stem of its task.
fn add_files(
    project: &mut Project<'_>,
    task: &str,
    function: &Function,
    places: &accessors::Places,
) -> String {
    let name = project.names.declare("function", &function.name, &function.span);
    let stem = &name.stem;
    let [call, synthetic] = ["function", "function_synthetic"]
        .map(|suffix| project.names.claim(format!("{stem}_{suffix}"), &name));
    let declarations = format!(
        "/**
 * Yours. Called once in each job of {task}, on whichever core the plan gives it. It shares data with
 * the other functions only through what is declared here, and keeps its own state in static variables.
 */
void {call}({task}_job *job);

{}/** Stands in for it. If all that run with it do so, they burn their wcets and make their accesses. */
static inline void {synthetic}({task}_job *self) {{
    (void)self;
    app_stand_ins[{}] = hm_synthetic_job;
}}

",
        accessors::of_function(project, &name, task, function, places),
        function.table
    );
    let (path, about) =
        (format!("app/functions/{stem}.h"), format!("The function {stem}, and all that it can reach."));
    project.add_header(
        &path,
        &about,
        &["app/initial.h", "app/stand_ins.h", &format!("app/tasks/{task}.h")],
        &declarations,
    );
    let stub = format!(
        "void {call}({task}_job *job) {{\n    /* Replace this with the function's work. */\n    {synthetic}(job);\n}}\n"
    );
    project.add_stub(&format!("functions/{stem}.c"), &format!("The function {stem}."), &[&path], &stub);
    project.shared.includes.insert(path);
    call
}
