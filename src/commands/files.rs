//! Refusing, before any work is done, an output that would lose a file.

use std::path::{Path, PathBuf};

use crate::cli::{Command, adopt};
use crate::error::{Error, Result};
use crate::formats;
use crate::output::{Kind, Standing};

/// What a command reads, and what it writes, with the flag that names each.
#[derive(Default)]
pub struct Files {
    inputs: Vec<PathBuf>,
    outputs: Vec<(&'static str, PathBuf, Kind)>,
}

impl Files {
    /// Those that the arguments name. A command that makes up names admits those itself.
    pub fn of(command: &Command) -> Self {
        let files = Self::default();
        match command {
            Command::Analyze(given) => files.reads(given.inputs.files()).page(given.report.path()),
            Command::Plan(given) => {
                let in_place = |output: &&Path| super::plan::is_in_place(output, &given.inputs.models);
                let files = files.reads(given.inputs.files()).page(given.report.path());
                files.writes("-o", given.output.as_deref().filter(|output| !in_place(output)), Kind::Plan)
            }
            Command::Simulate(given) => (files.reads(given.inputs.files()).reads(&given.replay))
                .writes("--save", given.save.as_deref(), Kind::Schedules)
                .writes("--trace", given.trace.as_deref(), Kind::Trace)
                .page(given.report.path()),
            #[cfg(target_os = "linux")]
            Command::Run(given) => (files.reads([&given.model]).reads(&given.platform))
                .writes("--trace", given.trace.as_deref(), Kind::Trace)
                .page(given.report.path()),
            #[cfg(target_os = "linux")]
            Command::Watch(given) => (files.reads(&given.model).reads(&given.platform).reads(&given.from))
                .writes("-o", given.output.as_deref(), Kind::Trace)
                .page(given.report.path()),
            #[cfg(target_os = "linux")]
            Command::Apply(_) => files,
            Command::Check(given) => {
                files.reads([&given.model, &given.trace]).reads(&given.platform).page(given.report.path())
            }
            Command::Compare(given) => files.reads([&given.old, &given.new]).page(given.report.path()),
            Command::Report(given) => (files.reads([&given.file]).reads(&given.trace).reads(&given.platform))
                .writes("-o", given.page(), Kind::Page)
                .writes("--perfetto", given.perfetto.as_deref(), Kind::Perfetto)
                .writes("--btf", given.btf.as_deref(), Kind::Btf),
            Command::Profile(given) => (files.reads(&given.from))
                .writes("-o", given.output.as_deref(), Kind::Platform)
                .writes("--csv", given.csv.as_deref(), Kind::Samples)
                .writes("--mat", given.mat.as_deref(), Kind::Samples)
                .page(given.report.path()),
            Command::Import(given) => files.reads(&given.files).reads(&given.platform).writes(
                "-o",
                given.output.as_deref(),
                Kind::Import,
            ),
            Command::Adopt(given) => match &given.step {
                adopt::Step::Model(given) => {
                    files.reads([&given.trace]).writes("-o", given.output.as_deref(), Kind::FirstModel)
                }
                adopt::Step::Sources(_) => files,
            },
            Command::Schema(given) => files.writes("-o", given.output.as_deref(), Kind::Schema),
            Command::Generate(_)
            | Command::Sweep(_)
            | Command::Export(_)
            | Command::Init(_)
            | Command::Completions(_) => files,
        }
    }

    pub fn reads<'a>(mut self, paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let in_folder = |path: &PathBuf| formats::listed(std::slice::from_ref(path)).unwrap_or_default();
        self.inputs.extend(paths.into_iter().flat_map(in_folder));
        self
    }

    pub fn writes<P: Into<PathBuf>>(
        mut self,
        flag: &'static str,
        paths: impl IntoIterator<Item = P>,
        kind: Kind,
    ) -> Self {
        self.outputs.extend(paths.into_iter().map(|path| (flag, path.into(), kind)));
        self
    }

    fn page(self, path: Option<&Path>) -> Self {
        self.writes("--report", path, Kind::Page)
    }

    /// With `force`, it refuses only what cannot be written.
    pub fn admit(&self, force: bool) -> Result<()> {
        for (at, (flag, path, kind)) in self.outputs.iter().enumerate() {
            let name = path.display();
            if path.is_dir() {
                return Err(Error::new(format!("cannot write {name}: it is a folder")));
            }
            if path.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir()) {
                return Err(Error::new(format!("cannot write {name}: its folder does not exist")));
            }
            if self.outputs[..at].iter().any(|(_, other, _)| is_same_file(path, other)) {
                return Err(Error::new(format!(
                    "{flag} would overwrite {name}, which this command also writes"
                ))
                .help("give another file"));
            }
            if force {
                continue;
            }
            let cause = match kind.standing(path) {
                _ if self.inputs.iter().any(|input| is_same_file(path, input)) => {
                    "this command also uses".into()
                }
                Standing::Vacant | Standing::Untouched => continue,
                Standing::Edited => "has changed since hemiola wrote it".into(),
                Standing::Foreign => format!("is not marked as {} that hemiola wrote", kind.name()),
            };
            return Err(Error::new(format!("{flag} would overwrite {name}, which {cause}"))
                .help("give another file, or add --force"));
        }
        Ok(())
    }
}

/// Whether two paths name the same file, which need not exist. A device is never lost, so it does not count.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| {
        let whole = std::path::absolute(path).ok()?;
        Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?))
    };
    if one.exists() {
        one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
    } else {
        place(one).is_some_and(|one| Some(one) == place(other))
    }
}

/// Refuses a flag that names one output file when there are several models.
pub fn only_one(outputs: &[(&str, Option<&Path>)], models: &[PathBuf]) -> Result<()> {
    let Some((flag, _)) = outputs.iter().find(|(_, path)| path.is_some() && models.len() > 1) else {
        return Ok(());
    };
    let cause = format!("{flag} writes one file, but {} models are given", models.len());
    Err(Error::new(cause).help("give one model at a time"))
}
