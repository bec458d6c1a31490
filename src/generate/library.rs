//! For a build that exists already: a model's program with no `main`, or only the means to measure.

use super::runtime::{self, Joined};
use super::{Project, Target, c, cmake};

const MEASURING: [&str; 2] = ["hemiola_measure.h", "hemiola_measure.c"];
const MEASURING_NOTICE: &str = "Written by `hemiola adopt sources`, from the sources of Hemiola's runtime.";
/// What measuring shares with the rest of the runtime gets other names, so that one program can have both.
const SHARED: [&str; 3] = ["hm_text", "hm_tracer", "hm_decimal"];
/// A variable may have the name of a function that was private to another file.
pub const SHADOWING: &str = "#pragma GCC diagnostic ignored \"-Wshadow\"\n";

fn is_for_measuring(path: &str) -> bool {
    path.starts_with("trace/probe") || path.ends_with("/measure.c") || path.ends_with("/measure.h")
}

/// The runtime's source files for `target`, but for its boards'.
fn sources(target: &Target) -> impl Iterator<Item = &'static str> {
    runtime::files(target)
        .map(|(path, _)| path)
        .filter(|path| path.ends_with(".c") && !path.starts_with("boards/") && !path.starts_with("firmware/"))
}

/// Takes the place of [`cmake::add`].
pub fn add(project: &mut Project<'_>) {
    let target = project.design.target;
    let (port, portable): (Vec<_>, _) =
        sources(target).filter(|path| !is_for_measuring(path)).partition(|path| path.starts_with("port/"));
    let timer = if project.needs_no_timer() { "#define HM_NO_BOARD_TIMER\n" } else { "" };
    for (name, about, paths) in
        [("hemiola.c", "The runtime", portable), ("hemiola_port.c", "The runtime's port", port)]
    {
        let text = Joined::default().of(paths);
        let text =
            format!("/*\n * {about}.\n * {}\n */\n{SHADOWING}{timer}{}{text}", c::NOTICE, target.prelude);
        project.generated.insert(format!("generated/{name}"), text);
    }
    project.add_sources(target.run);
    add_around(project, "generated/hemiola.c generated/hemiola_port.c generated/run.c generated/tables.c");
}

/// Adds the runtime's headers, and a CMakeLists.txt for these `sources`.
pub fn add_around(project: &mut Project<'_>, sources: &str) {
    let target = project.design.target;
    for (path, text) in runtime::files(target).filter(|(path, _)| !is_for_measuring(path)) {
        if let Some((_, name)) = path.split_once("include/") {
            project.generated.insert(format!("generated/{name}"), text.into());
        }
    }
    cmake::add_user_sources(project);
    let text = format!(
        "# {}
# Any build can compile generated/*.c and your own code, with both folders on the include path.
# With CMake, add_subdirectory() this folder and link your program to hemiola_app.
cmake_minimum_required(VERSION 3.21)

{}get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(user_has_cxx AND NOT CXX IN_LIST languages)
    message(FATAL_ERROR \"${{user}} has C++ files. Add CXX to the languages of your project().\")
endif()

add_library(hemiola_app INTERFACE)
target_sources(hemiola_app INTERFACE
    {sources} ${{user_sources}})
target_include_directories(hemiola_app INTERFACE generated \"${{user}}\"{})
",
        c::NOTICE,
        cmake::user_folder(project),
        cmake::header_folder(project),
    );
    project.generated.insert("CMakeLists.txt".into(), text);
}

/// Writes the header and the source file into `folder`, and gives their paths.
pub fn measuring(target: &Target) -> [(&'static str, String); 2] {
    let mut joined = Joined::with_headers();
    let header = format!("/* {MEASURING_NOTICE} */\n{}", joined.of(["include/hemiola/measure.h"]));
    let own = sources(target).filter(|path| is_for_measuring(path));
    let text = joined.of(["trace/text.c", "trace/tracer_lines.c"].into_iter().chain(own));
    let rename = |text: String, name: &&str| text.replace(name, &name.replace("hm_", "hm_measure_"));
    let source = format!(
        "/* {MEASURING_NOTICE} It is for {}. */\n{SHADOWING}{}#include \"{}\"\n{}",
        target.name,
        target.prelude,
        MEASURING[0],
        SHARED.iter().fold(text, rename)
    );
    [(MEASURING[0], header), (MEASURING[1], source)]
}
