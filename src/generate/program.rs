//! The files that the parts share: tables.c, and the headers of the whole program.

use std::collections::BTreeSet;

use super::c::{self, Fields};
use super::{Design, Project};
use crate::deployment::Deployment;
use crate::model::CType;
use crate::platform::Platform;
use crate::trace::Header;

/// How many bytes of the trace's header go on one line of C.
const PIECE: usize = 64;

pub fn add(project: &mut Project<'_>) {
    let shared = std::mem::take(&mut project.shared);
    let (design, tables) = (project.design, project.tables);
    let mut includes = vec!["assert.h", "hemiola/base.h"];
    let (cpp, plain): (Vec<_>, Vec<_>) = super::types(project.model).partition(|c_type| c_type.is_cpp());
    includes.extend(headers_of(&plain));
    if !cpp.is_empty() {
        let text = c::includes(headers_of(&cpp).into_iter().chain(["type_traits"]));
        let text = format!(
            "/*\n * What declares the C++ types.\n * {}\n */\n#ifdef __cplusplus\n{text}#endif\n",
            c::NOTICE
        );
        project.generated.insert("generated/app/cpp_types.h".into(), text);
        includes.push("app/cpp_types.h");
    }
    project.add_header("app/types.h", "The types of the resources and messages.", &includes, &shared.types);
    let about = "Each resource's initial value: zeros, unless app_on_start() or a step sets it.";
    project.add_header("app/initial.h", about, &["app/types.h"], &shared.initial);
    project.add_header("app/control.h", "What steers the program.", &["hemiola/base.h"], &shared.control);
    if design.form.is_static {
        project.shared = shared;
        return;
    }
    let declaration = "extern const hm_program app_program;\n\n";
    project.add_header("app/program.h", "What main() runs.", &["hemiola/program.h"], declaration);

    let own = ["app/control.h", "app/initial.h", "app/program.h"];
    let includes: BTreeSet<&str> = shared.includes.iter().map(String::as_str).chain(own).collect();
    let [mut system, mut program] = <[Fields; 2]>::default();
    let mut resources = String::new();
    system.set("cpus", "app_cpus").set("core_count", tables.cores).extend(&shared.system);
    if !shared.resources.is_empty() {
        resources = c::table("hm_resource_spec", "app_resources", &shared.resources);
        system.set("resources", "app_resources").set("resource_count", shared.resources.len());
    }
    system
        .set("watchdog", c::time(tables.watchdog))
        .set("release_latency", c::time(tables.release_latency))
        .set("context_switch", c::time(tables.context_switch))
        .set("cooperative", true);
    program
        .set("system", "&app_system")
        .set("cpus", "app_cpus")
        .set("header", "app_trace_header")
        .set("executive", "&app_executive")
        .extend(&shared.program);
    let text = format!(
        "/*
 * The plan, as the executive's tables.
 * {}
 */
{}
#define APP_US INT64_C(1000)
#define APP_MS INT64_C(1000000)

static uint32_t app_cpus[{}];
static _Atomic(hm_executive *) app_executive;

{}{resources}static const hm_system app_system = {};

/* What the program was built with, for `hemiola check`. */
static const char *const app_trace_header[] = {};

const hm_program app_program = {};
",
        c::NOTICE,
        c::includes(includes),
        tables.cores,
        shared.definitions,
        system.listed(),
        header_pieces(design),
        program.listed(),
    );
    project.generated.insert("generated/tables.c".into(), text);
}

fn headers_of<'a>(types: &[&'a CType]) -> BTreeSet<&'a str> {
    types.iter().filter_map(|c_type| c_type.header.as_deref()).collect()
}

/// An initializer with the pieces of [`header`], and then NULL.
pub fn header_pieces(design: Design<'_>) -> String {
    c::block(header(design).as_bytes().chunks(PIECE).map(c::string).chain(["NULL".into()]))
}

/// The members of the trace's header that are known before the program runs.
fn header(Design { deployment, bounds, .. }: Design<'_>) -> String {
    let costs = Platform { measured: Vec::new(), ..deployment.platform.clone() };
    let deployment = &Deployment::borrowing(deployment.model, &costs, deployment.choices());
    let mut header = Header::new("app", deployment, bounds);
    // A small target has little room for text.
    let settings = header.platform.lines().map(|line| match line.split_once(" # ") {
        Some((setting, _)) if !line.starts_with("description") && !line.starts_with("statistic") => {
            setting.trim_end()
        }
        _ => line,
    });
    let shorter = settings.collect::<Vec<_>>().join("\n");
    if Platform::parse("", &shorter).is_ok_and(|read| read == costs) {
        header.platform = shorter;
    }
    header.members()
}
