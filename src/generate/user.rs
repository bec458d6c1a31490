//! The folder of the user's own code: which files are new, and which would be left out of the build.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::error::{Error, Result};

/// The folders that have a file for each part of the model, with the end of that part's function's name.
const FOLDERS: [(&str, &str); 4] =
    [("tasks", "task"), ("functions", "function"), ("steps", "step"), ("queues", "consume")];
/// What sources.cmake compiles as C++.
const CXX: [&str; 5] = ["cpp", "cc", "cxx", "c++", "C"];
/// Files that may lie beside a task's, with its name, and are not its code.
pub const HARMLESS: [&str; 14] =
    ["h", "hh", "hpp", "hxx", "inc", "inl", "o", "obj", "d", "md", "txt", "bak", "orig", "old"];

/// By their paths in the user's folder.
pub struct Survey {
    /// The stubs that nothing stands for yet.
    pub missing: Vec<String>,
    /// The files of tasks and steps that the model does not have. They are not compiled.
    pub unused: Vec<String>,
}

/// Refuses a file that is meant for a part of the model, and would not be compiled.
pub fn survey(folder: &Path, stubs: &BTreeMap<String, String>) -> Result<Survey> {
    let mut found = BTreeSet::new();
    list(folder, "", false, &mut found);
    FOLDERS.iter().for_each(|(name, _)| list(folder, &format!("{name}/"), true, &mut found));
    let (mut missing, mut stand_ins) = (Vec::new(), BTreeMap::new());
    for (path, stub) in stubs {
        let part = path.strip_suffix(".c");
        let twins = part.into_iter().flat_map(|part| CXX.map(|extension| format!("{part}.{extension}")));
        let mut own: Vec<_> = twins.filter(|twin| found.remove(twin)).collect();
        let exists = found.remove(path) || (own.is_empty() && folder.join(path).symlink_metadata().is_ok());
        if exists && !fs::read(folder.join(path)).is_ok_and(|text| text == stub.as_bytes()) {
            own.push(path.clone());
        }
        match (&own[..], part) {
            ([one, other, ..], _) => {
                return Err(Error::new(format!("{} has both {one} and {other}", folder.display()))
                    .help("keep one of them"));
            }
            ([], Some(part)) => stand_ins.extend(names(part).map(|name| (name, path.as_str()))),
            ([_], _) | ([], None) => {}
        }
        if !exists && own.is_empty() {
            missing.push(path.clone());
        }
    }
    let mut unused = Vec::new();
    for path in found.into_iter().filter(|path| path.contains('/')) {
        let (part, extension) = path.rsplit_once('.').unwrap_or((&path, ""));
        let is_source = extension == "c" || CXX.contains(&extension);
        if HARMLESS.contains(&extension) || extension.ends_with('~') {
            continue;
        }
        let text = if is_source { fs::read(folder.join(&path)).unwrap_or_default() } else { Vec::new() };
        let text = String::from_utf8_lossy(&text);
        let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let meant =
            stand_ins.get(&part.to_lowercase()).or_else(|| words.find_map(|word| stand_ins.get(word)));
        if let Some(stub) = meant {
            let stray = folder.join(&path);
            return Err(Error::new(format!(
                "{} would not be compiled, and the stand-in in {stub} would run in its place",
                stray.display()
            ))
            .help(format!(
                "put the code in {stub} or {stub}pp, or call it from there and add its file in user.cmake"
            )));
        }
        if is_source {
            unused.push(path);
        }
    }
    Ok(Survey { missing, unused })
}

/// What shows that a file is meant for `part`, such as "tasks/pid": that path in any case, or its function.
fn names(part: &str) -> impl Iterator<Item = String> {
    let function = part.split_once('/').and_then(|(folder, stem)| {
        let (_, suffix) = FOLDERS.iter().find(|(name, _)| *name == folder)?;
        Some(format!("{stem}_{suffix}"))
    });
    function.into_iter().chain([part.to_lowercase()])
}

/// Adds the files whose paths from `root` begin with `folder`. Links to folders are not followed.
fn list(root: &Path, folder: &str, with_folders: bool, found: &mut BTreeSet<String>) {
    for entry in fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
        let path = format!("{folder}{}", entry.file_name().to_string_lossy());
        if entry.path().is_file() {
            found.insert(path);
        } else if with_folders && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            list(root, &format!("{path}/"), true, found);
        }
    }
}
