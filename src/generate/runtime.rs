//! The runtime's files, which the command carries, and joining them into one.
//!
//! Joining is concatenation. So no two files that are joined may declare the same private name, and
//! none may have an `#include "..."` within an `#if`.

use std::collections::BTreeSet;

use super::target::{Sources, Target};

/// build.rs lists them.
const RUNTIME: Sources = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));

/// The text of the file at `path`, which must exist.
pub fn text(path: &str) -> &'static str {
    let file = RUNTIME.iter().find(|(other, _)| *other == path);
    file.unwrap_or_else(|| panic!("the runtime has no {path}")).1
}

/// The paths and texts of those that `target` needs.
pub fn files(target: &Target) -> impl Iterator<Item = (&'static str, &'static str)> {
    RUNTIME.iter().copied().filter(|(path, _)| match path.split('/').collect::<Vec<_>>()[..] {
        ["port", port, _, ..] => port == target.name,
        ["boards" | "firmware", ..] => target.has_boards,
        _ => true,
    })
}

/// Files one after another, each once, and each after those that it includes.
#[derive(Default)]
pub struct Joined {
    /// Whether <hemiola/...> is joined too.
    takes_public: bool,
    done: BTreeSet<String>,
}

impl Joined {
    /// Also takes in the public headers.
    pub fn with_headers() -> Self {
        Self { takes_public: true, ..Self::default() }
    }

    /// The text of the files at `paths`, without any that an earlier call gave.
    pub fn of<'a>(&mut self, paths: impl IntoIterator<Item = &'a str>) -> String {
        let mut joined = String::new();
        for path in paths {
            if self.done.insert(path.into()) {
                let mut body = format!("\n/* ---- {path} ---- */\n\n");
                for line in text(path).lines() {
                    match self.included(path, line) {
                        Some(other) => joined += &self.of([other.as_str()]),
                        None => body.extend([line, "\n"]),
                    }
                }
                joined += &body.replace("\n\n\n", "\n\n");
            }
        }
        joined
    }

    /// The file to be joined that this `line` of `path` includes, if any.
    fn included(&self, path: &str, line: &str) -> Option<String> {
        let name = line.strip_prefix("#include ")?.trim();
        if let Some(public) = name.strip_prefix("<hemiola/") {
            return self.takes_public.then(|| format!("include/hemiola/{}", public.trim_end_matches('>')));
        }
        let name = name.strip_prefix('"')?.trim_end_matches('"');
        let mut parts: Vec<&str> = path.split('/').collect();
        parts.truncate(parts.len() - 1 - name.matches("../").count());
        parts.push(name.trim_start_matches("../"));
        Some(parts.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::TARGETS;

    #[test]
    fn every_file_is_joined_once_with_all_its_lines_but_the_local_includes() {
        for target in TARGETS {
            let paths = files(target).map(|(path, _)| path).filter(|path| path.ends_with(".c"));
            let paths: Vec<_> = paths.filter(|path| !path.starts_with("boards/")).collect();
            let joined = Joined::default().of(paths.iter().copied());
            let mut seen = BTreeSet::new();
            for part in joined.split("\n/* ---- ").skip(1) {
                let (path, body) = part.split_once(" ---- */").unwrap();
                let lines = text(path).lines().filter(|line| !line.starts_with("#include \""));
                let has_text = |line: &&str| !line.is_empty();
                assert!(lines.filter(has_text).eq(body.lines().filter(has_text)), "{path}");
                assert!(seen.insert(path), "{path}");
            }
            assert!(paths.iter().all(|path| seen.contains(path)));
        }
    }
}
