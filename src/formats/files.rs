//! Opening other tools' files, and telling their formats apart by what they hold.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::foreign::Foreign;
use crate::error::{Error, Result};
use crate::input::{Source, decode, read_bytes};

/// The most bytes that one import reads as Amalthea. Other formats have [`Source::LARGEST`].
pub const LARGEST_AMALTHEA: u64 = 128 << 20;
const MOST_FILES: usize = 1000;
/// A format shows within this many bytes.
const HEAD: u64 = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Hemiola's own, or anything that is not recognised and may be meant as that.
    Toml,
    Amalthea,
    Table,
    Workbook,
    /// An rt-app workload, or a list of tasks.
    Json,
    Yaml,
    Simso,
    Cyclictest,
    Trace,
    Foreign(&'static Foreign),
}

/// A file's name, format and contents.
pub struct Input {
    pub name: String,
    pub format: Format,
    pub bytes: Vec<u8>,
}

impl Format {
    /// Looks at the start of a file. Reading a pipe would use it up, so it counts as TOML.
    pub fn of_path(path: &Path) -> Self {
        if path.is_dir() {
            return if models_in(path).is_ok() { Self::Amalthea } else { Self::Toml };
        }
        let mut head = Vec::new();
        if path.is_file() {
            _ = File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut head));
        }
        Self::of(&path.to_string_lossy(), &head)
    }

    pub fn of(name: &str, bytes: &[u8]) -> Self {
        let extension = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let (text, _) = decode(&bytes[..bytes.len().min(HEAD as usize)]);
        let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let lines = || text.split(['\n', '\r']).map(str::trim);
        let is_toml = |line: &str| {
            let key = line.split_once('=').map(|(key, _)| key.trim());
            line.starts_with("[[") || key.is_some_and(|key| ["format", "cores"].contains(&key))
        };
        let is_cyclictest = |line: &str| {
            ["# Histogram", "# Max Latencies", "# /dev/cpu_dma_latency"]
                .iter()
                .any(|start| line.starts_with(start))
                || (line.contains("T:") && line.contains(" Max:") && line.contains(" Act:"))
                || line.contains("\"rt_test_version")
                || line.contains("\"resolution_in_ns\"")
        };
        let is_yaml = |line: &str| {
            let key = line
                .trim_start_matches("- ")
                .trim_start_matches('{')
                .split_once(':')
                .map_or("", |(key, _)| key);
            line.starts_with("- ") && !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        let is_list = text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'));
        let is_packed = bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0");
        let is_xml = |mark| text.starts_with('<') && text.contains(mark);
        if extension == "toml" || bytes.is_empty() {
            Self::Toml
        } else if extension.starts_with("amxmi") || is_xml("/amalthea/") || is_xml("amalthea.itea2") {
            Self::Amalthea
        } else if is_xml("<simulation") {
            Self::Simso
        } else if is_xml("opendocument.spreadsheet") {
            Self::Workbook
        } else if let Some(format) = Foreign::of(&extension, if is_packed { "" } else { text })
            && (text.starts_with('<') || !lines().any(|line| line.replace(' ', "").starts_with("format=1")))
        {
            Self::Foreign(format)
        } else if text.starts_with('<') {
            Self::Amalthea
        } else if is_packed {
            Self::Workbook
        } else if text.contains("{\"hemiola_trace\"") {
            Self::Trace
        } else if lines().any(is_cyclictest) {
            Self::Cyclictest
        } else if extension == "yaml" || extension == "yml" {
            Self::Yaml
        } else if text.starts_with('{')
            || is_list
            || text.starts_with("/*")
            || (text.starts_with("//") && text.contains("\"tasks\""))
            || extension == "json"
        {
            Self::Json
        } else if extension != "csv" && extension != "tsv" && lines().any(is_toml) {
            Self::Toml
        } else if extension != "csv" && extension != "tsv" && extension != "md" && lines().any(is_yaml) {
            Self::Yaml
        } else {
            Self::Table
        }
    }
}

impl Input {
    pub fn into_source(self) -> Result<Source> {
        Source::decoded(&self.name, self.bytes)
    }
}

/// The Amalthea files of a folder, by name.
fn models_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let name = folder.display();
    let entries =
        fs::read_dir(folder).map_err(|error| Error::new(format!("cannot read {name}: {}", error.kind())))?;
    let is_model = |path: &PathBuf| {
        let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !hidden
            && path
                .extension()
                .is_some_and(|extension| extension.to_string_lossy().to_lowercase().starts_with("amxmi"))
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_model).collect();
    paths.sort();
    if paths.is_empty() {
        return Err(
            Error::new(format!("the folder {name} holds no .amxmi file")).help("name each file to import")
        );
    }
    Ok(paths)
}

/// `paths`, with the Amalthea files of each folder in its place, and none twice.
pub fn listed(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (mut all, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for path in paths {
        let found = if path.is_dir() { models_in(path)? } else { vec![path.clone()] };
        all.extend(found.into_iter().filter(|path| seen.insert(path.canonicalize().unwrap_or(path.clone()))));
    }
    if all.len() > MOST_FILES {
        return Err(Error::new(format!("{} files are more than the limit of {MOST_FILES}", all.len())));
    }
    Ok(all)
}

pub fn open(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let (mut inputs, mut total) = (Vec::new(), 0);
    for path in listed(paths)? {
        let is_amalthea = Format::of_path(&path) == Format::Amalthea;
        let largest = if is_amalthea { LARGEST_AMALTHEA } else { Source::LARGEST };
        let (name, bytes) = (path.display().to_string(), read_bytes(&path, largest)?);
        total += bytes.len() as u64;
        if total > largest {
            return Err(Error::new(format!(
                "together the files are larger than the limit of {} MiB",
                largest >> 20
            )));
        }
        inputs.push(Input { format: Format::of(&name, &bytes), name, bytes });
    }
    Ok(inputs)
}
