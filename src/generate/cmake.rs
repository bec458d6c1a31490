//! The project's CMakeLists.txt, the target's own files, and a copy of the runtime.

use super::{Project, c, runtime, user};

const SOURCES: &str = "generated/sources.cmake";

const USER_SETTINGS: &str = "\
# More sources, libraries and options for `app`. This file is yours: `hemiola generate` never changes it.
# The C and C++ files beside it are compiled anyway.
#
# target_sources(app PRIVATE ${CMAKE_CURRENT_LIST_DIR}/drivers/can.c)
";

pub fn add(project: &mut Project<'_>) {
    let target = project.design.target;
    add_user_files(project);
    let own = target.main.iter().chain(target.run).filter(|(path, _)| path.ends_with(".c"));
    let own: String = own.map(|(path, _)| format!(" generated/{path}")).collect();
    let timer = if project.needs_no_timer() { "add_compile_definitions(HM_NO_BOARD_TIMER)\n" } else { "" };
    let text = format!(
        "{}
set(HEMIOLA_PORT {})
{timer}add_subdirectory(hemiola EXCLUDE_FROM_ALL)
add_executable(app{own} generated/tables.c)
{}
target_link_libraries(app PRIVATE hemiola::hemiola)
{}",
        opening(project),
        target.name,
        target.libraries,
        closing(project),
    );
    project.generated.insert("CMakeLists.txt".into(), text);
    project.add_sources(target.run);
    project.add_sources(target.main);
    let files = runtime::files(target).filter(|(path, _)| !path.starts_with("firmware/"));
    project.generated.extend(files.map(|(path, text)| (format!("hemiola/{path}"), text.into())));
}

pub fn add_user_files(project: &mut Project<'_>) {
    add_user_sources(project);
    project.stubs.insert("user.cmake".into(), USER_SETTINGS.into());
}

/// A project's commands up to those that add its runtime.
pub fn opening(project: &Project<'_>) -> String {
    format!(
        "# {}
# Your own settings belong in user.cmake, beside your code.
cmake_minimum_required(VERSION 3.21)
project(app LANGUAGES C)

{}if(user_has_cxx)
    enable_language(CXX)
endif()

# Optimised, and with the assertions that catch a misuse of the accessors.
if(NOT CMAKE_BUILD_TYPE)
    add_compile_options(-O2 -g)
endif()
",
        c::NOTICE,
        user_folder(project),
    )
}

/// Those that add the user's code to the executable `app`.
pub fn closing(project: &Project<'_>) -> String {
    let smallest = "target_compile_definitions(app PRIVATE $<$<CONFIG:MinSizeRel>:APP_SMALLEST>)\n";
    format!(
        "target_sources(app PRIVATE ${{user_sources}})
target_include_directories(app PRIVATE generated \"${{user}}\"{})
target_compile_options(app PRIVATE -Wall -Wextra)
{}include(\"${{user}}/user.cmake\" OPTIONAL)
",
        header_folder(project),
        if project.design.form.is_static { smallest } else { "" },
    )
}

/// The commands that set the variable `user`, and those that sources.cmake sets.
pub fn user_folder(project: &Project<'_>) -> String {
    let path = escaped(&project.design.place.user_from_project());
    format!("set(user \"{path}\")\ncmake_path(ABSOLUTE_PATH user NORMALIZE)\ninclude({SOURCES})\n")
}

/// Adds the script that finds the user's files as the project is built, so that one can be renamed.
pub fn add_user_sources(project: &mut Project<'_>) {
    let mut text =
        format!("# {}\nset(harmless \"{}\")\nset(parts \"\")\n", c::NOTICE, user::HARMLESS.join("|"));
    for (part, stub) in project.stubs.iter().filter_map(|(path, stub)| Some((path.strip_suffix(".c")?, stub)))
    {
        text += &format!("\nlist(APPEND parts {part})\nset(stub_{part} [==[\n{stub}]==])\n");
    }
    project.generated.insert(SOURCES.into(), text + include_str!("sources.cmake"));
}

/// The model's folder as a further argument, if a header is only there.
pub fn header_folder(project: &Project<'_>) -> String {
    let folder = project.design.place.header_folder(super::headers(project.model));
    folder.map(|folder| format!(" \"{}\"", escaped(&folder))).unwrap_or_default()
}

/// For use between double quotes.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$")
}
