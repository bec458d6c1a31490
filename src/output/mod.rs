//! Writing a file: whole or not at all, and with a user's text kept as text.

mod stamp;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
pub use stamp::{Kind, Standing, checksum};

use crate::error::{Error, Result};

/// Replaces the file at `path` with `contents`, stamped as an output of this `kind`.
pub fn write(path: &Path, kind: Kind, contents: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, kind, |file| copy(contents.as_ref(), file))
}

/// The same for what `fill` writes. If that fails, the old file stays.
pub fn write_with<T>(
    path: &Path,
    kind: Kind,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> Result<T> {
    replace(path, Some(kind), fill).map_err(|error| unwritable(path, &error))
}

/// Replaces a file that is the user's, or that a manifest accounts for.
pub fn write_unstamped(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path, None, |file| copy(contents.as_ref(), file)).map_err(|error| unwritable(path, &error))
}

pub fn make_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)
        .map_err(|error| Error::new(format!("cannot make the folder {}: {}", folder.display(), error.kind())))
}

fn copy(contents: &[u8], file: &mut dyn Write) -> io::Result<()> {
    stamp::without_stamp(contents).try_for_each(|line| file.write_all(line))
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "its folder does not exist".to_owned(),
        kind => kind.to_string(),
    };
    Error::new(format!("cannot write {}: {cause}", path.display()))
}

/// A user's text as a cell of CSV, which a spreadsheet must not take for a formula.
pub fn csv_text(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

fn replace<T>(
    path: &Path,
    kind: Option<Kind>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> io::Result<T> {
    let fill = |file: &File, kind: Option<Kind>| {
        let mut buffered = BufWriter::new(file);
        let outcome = match kind {
            Some(kind) => kind.stamped(file, &mut buffered, fill),
            None => fill(&mut buffered),
        }?;
        buffered.flush().map(|()| outcome)
    };
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        // A device or a pipe must be written to, not renamed over.
        return fill(&File::options().write(true).open(path)?, None);
    }
    // Following a link keeps it a link. On Linux the draft has no name, so no signal can leave it behind.
    let draft = AtomicWriteFile::open(fs::canonicalize(path).or_else(|_| std::path::absolute(path))?)?;
    let outcome = fill(draft.as_file(), kind)?;
    draft.commit().map(|()| outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_a_spreadsheet_would_compute_is_guarded() {
        assert_eq!(["=1", " \t@x", "＋1", "a=1"].map(csv_text), ["'=1", "' \t@x", "'＋1", "a=1"]);
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.toml");
        write_unstamped(&path, "old").unwrap();
        let failed: Result<()> = write_with(&path, Kind::Plan, |file| {
            file.write_all(b"half")?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(failed.is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
