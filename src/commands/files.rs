//! Refusing an output file before any work is done.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// Whether two paths name the same file, which need not exist.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    place(one).is_some_and(|one| Some(one) == place(other))
}

/// Refuses an `output`, named by `flag`, that is one of the `others` that the command uses.
pub fn keep_files<'a>(
    flag: &str,
    output: Option<&Path>,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    match output.filter(|output| others.into_iter().any(|other| is_same_file(output, other))) {
        Some(output) => Err(Error::new(format!(
            "{flag} would overwrite {}, which this command also uses",
            output.display()
        ))
        .help("give another file")),
        None => Ok(()),
    }
}

/// Refuses, before any long work, an `output` that has no folder or is one of the command's `others`.
pub fn admit<'a>(
    flag: &str,
    output: Option<&Path>,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    keep_files(flag, output, others)?;
    let Some(path) = output else { return Ok(()) };
    let cause = match path.parent() {
        _ if path.is_dir() => "it is a folder",
        Some(folder) if folder != Path::new("") && !folder.is_dir() => "its folder does not exist",
        _ => return Ok(()),
    };
    Err(Error::new(format!("cannot write {}: {cause}", path.display())))
}

/// The same for several `outputs`, each with its flag, which must also differ from each other.
pub fn admit_all<'a>(
    outputs: impl IntoIterator<Item = (&'a str, Option<&'a Path>)>,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut used: Vec<_> = inputs.into_iter().cloned().collect();
    outputs
        .into_iter()
        .try_for_each(|(flag, path)| admit(flag, path, &used).map(|()| used.extend(path.map(Into::into))))
}

/// Refuses a flag that names one output file when there are several models.
pub fn only_one(outputs: &[(&str, Option<&Path>)], models: &[PathBuf]) -> Result<()> {
    let Some((flag, _)) = outputs.iter().find(|(_, path)| path.is_some() && models.len() > 1) else {
        return Ok(());
    };
    let cause = format!("{flag} writes one file, but {} models are given", models.len());
    Err(Error::new(cause).help("give one model at a time"))
}
