//! For a build that exists already: a model's program with no `main`, or only the means to measure.

use std::fs;
use std::path::{Path, PathBuf};

use super::cmake::{self, RUNTIME};
use super::joining::Joined;
use super::{Project, Target, c, folder};
use crate::error::{Error, Result};

const MEASURING: [&str; 2] = ["hemiola_measure.h", "hemiola_measure.c"];
const MEASURING_NOTICE: &str = "Written by `hemiola adopt sources`, from the sources of Hemiola's runtime.";
/// What measuring shares with the rest of the runtime gets other names, so that one program can have both.
const SHARED: [&str; 3] = ["hm_text", "hm_tracer", "hm_decimal"];

fn is_for_measuring(path: &str) -> bool {
    path.starts_with("trace/probe") || path.ends_with("/measure.c") || path.ends_with("/measure.h")
}

/// The source files in `folder`, or without one in all that no port has, that are for measuring, or those that are not.
fn sources(folder: Option<&str>, for_measuring: bool) -> impl Iterator<Item = &'static str> {
    let paths = RUNTIME.iter().map(|(path, _)| *path);
    paths.filter(move |path| {
        let is_portable = !path.starts_with("port/") && !path.starts_with("boards/");
        folder.map_or(is_portable, |folder| path.starts_with(folder))
            && path.ends_with(".c")
            && is_for_measuring(path) == for_measuring
    })
}

/// Takes the place of [`cmake::add`].
pub fn add(project: &mut Project<'_>) {
    let target = project.design.target;
    let mut add = |name: &str, text: String| project.generated.insert(format!("generated/{name}"), text);
    let parts =
        [("hemiola.c", "The runtime", None), ("hemiola_port.c", "The runtime's port", Some(target.ports[0]))];
    for (name, about, folder) in parts {
        let mut joined = Joined::default();
        sources(folder, false).for_each(|path| _ = joined.add(path));
        add(name, format!("/*\n * {about}.\n * {}\n */\n{}{}", c::NOTICE, target.prelude, joined.text));
    }
    for (path, text) in RUNTIME.iter().filter(|(path, _)| !is_for_measuring(path)) {
        if let Some(name) = path.strip_prefix(target.ports[0]).unwrap_or(path).strip_prefix("include/") {
            add(name, (*text).into());
        }
    }
    for (path, text) in target.files {
        match *path {
            "main.c" => {
                add("run.c", format!("/* {} */\n{}{}", c::NOTICE, target.prelude, without_main(text)))
            }
            _ if path.starts_with("app/") || *path == "placement.h" => {
                add(path, format!("/* {} */\n{text}", c::NOTICE))
            }
            _ => None,
        };
    }
    let text = format!(
        "# {}
# Any build can compile generated/*.c and your own code, with both folders on the include path.
# With CMake, add_subdirectory() this folder and link your program to hemiola_app.
cmake_minimum_required(VERSION 3.21)

{}
add_library(hemiola_app INTERFACE)
file(GLOB user_sources CONFIGURE_DEPENDS \"${{user}}/*.c\")
target_sources(hemiola_app INTERFACE
    generated/hemiola.c generated/hemiola_port.c generated/run.c generated/tables.c ${{user_sources}}{})
target_include_directories(hemiola_app INTERFACE generated \"${{user}}\"{})
",
        c::NOTICE,
        cmake::user_folder(project),
        cmake::user_sources(project),
        cmake::header_folder(project),
    );
    project.generated.insert("CMakeLists.txt".into(), text);
}

/// Leaves out what lies between each `#ifndef APP_LIBRARY` and its `#endif`.
fn without_main(text: &str) -> String {
    let mut depth = 0;
    let lines = text.split_inclusive('\n').filter(|line| {
        depth += i32::from(line.starts_with(if depth > 0 { "#if" } else { "#ifndef APP_LIBRARY" }));
        let is_kept = depth == 0;
        depth -= i32::from(depth > 0 && line.starts_with("#endif"));
        is_kept
    });
    lines.collect()
}

/// Writes the header and the source file into `folder`, and gives their paths.
pub fn write_measuring(target: &Target, folder: &Path) -> Result<[PathBuf; 2]> {
    let paths = MEASURING.map(|name| folder.join(name));
    let is_ours = |path: &PathBuf| fs::read_to_string(path).is_ok_and(|text| text.contains(MEASURING_NOTICE));
    if let Some(path) = paths.iter().find(|path| path.exists() && !is_ours(path)) {
        return Err(Error::new(format!("{} was not written by `hemiola adopt sources`", path.display()))
            .help("give -o another folder"));
    }
    let mut joined = Joined::with_headers();
    joined.add("include/hemiola/measure.h");
    let header = format!("/* {MEASURING_NOTICE} */\n{}", joined.take());
    let own = sources(None, true).chain(sources(Some(target.ports[0]), true));
    ["trace/text.c", "trace/tracer_lines.c"].into_iter().chain(own).for_each(|path| _ = joined.add(path));
    let rename = |text: String, name: &&str| text.replace(name, &name.replace("hm_", "hm_measure_"));
    let source = format!(
        "/* {MEASURING_NOTICE} It is for {}. */\n{}#include \"{}\"\n{}",
        target.name,
        target.prelude,
        MEASURING[0],
        SHARED.iter().fold(joined.take(), rename)
    );
    folder::create(&paths[0], &header)?;
    folder::create(&paths[1], &source)?;
    Ok(paths)
}
