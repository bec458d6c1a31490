//! The list of the files that `generate` wrote in a project, which are all that it may remove.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path};

use crate::output;

pub const PATH: &str = "generated/manifest.txt";

const HEADING: &str = "# The files that `hemiola generate` wrote, each with its CRC-32.\n";

/// Paths in the project, each with the checksum of what was written there.
#[derive(Clone, Default)]
pub struct Manifest(BTreeSet<(String, u32)>);

impl Manifest {
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        Self(
            files.into_iter().map(|(path, text)| (path.clone(), output::checksum(text.as_bytes()))).collect(),
        )
    }

    /// That of `project`, if it has one. A line that leads out of the project counts for nothing.
    pub fn read(project: &Path) -> Option<Self> {
        let entry = |line: &str| {
            let (checksum, path) = line.split_once(' ')?;
            let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
            Some((is_inside.then(|| path.to_owned())?, u32::from_str_radix(checksum, 16).ok()?))
        };
        Some(Self(fs::read_to_string(project.join(PATH)).ok()?.lines().filter_map(entry).collect()))
    }

    pub fn paths(&self) -> BTreeSet<&str> {
        self.0.iter().map(|(path, _)| path.as_str()).collect()
    }

    /// Whether `contents` are what was written at `path`.
    pub fn wrote(&self, path: &str, contents: &[u8]) -> bool {
        self.0.contains(&(path.to_owned(), output::checksum(contents)))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }

    pub fn text(&self) -> String {
        let lines = self.0.iter().map(|(path, checksum)| format!("{checksum:08x} {path}\n"));
        std::iter::once(HEADING.to_owned()).chain(lines).collect()
    }
}
