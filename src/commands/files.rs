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

/// Refuses a flag that names one output file when there are several models.
pub fn only_one(flag: &str, output: Option<&Path>, models: &[PathBuf]) -> Result<()> {
    if output.is_some() && models.len() > 1 {
        let cause = format!("{flag} writes one file, but {} models are given", models.len());
        return Err(Error::new(cause).help("give one model at a time"));
    }
    Ok(())
}
