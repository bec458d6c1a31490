//! The files of a ZIP archive, with a limit on what they unpack to.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use super::files::Input;
use crate::error::{Error, Result};

/// Each file's name and contents, which together may have `largest` bytes.
pub fn unpack(input: &Input, largest: u64) -> Result<Vec<(String, Vec<u8>)>> {
    let mut archive = ZipArchive::new(Cursor::new(&input.bytes)).map_err(|_| damaged(input))?;
    let (count, mut room) = (archive.len(), largest);
    let read = |at| {
        let file = archive.by_index(at).map_err(|_| damaged(input))?;
        let (name, mut bytes) = (String::from_utf8_lossy(file.name_raw()).into_owned(), Vec::new());
        // The size that the archive states may be untrue.
        file.take(room + 1).read_to_end(&mut bytes).map_err(|_| damaged(input))?;
        room = room.checked_sub(bytes.len() as u64).ok_or_else(|| {
            Error::new(format!("{} unpacks to more than the limit of {} MiB", input.name, largest >> 20))
        })?;
        Ok((name, bytes))
    };
    (0..count).map(read).collect()
}

pub fn damaged(input: &Input) -> Error {
    Error::new(format!("{} is damaged or cut short", input.name))
        .help("open it in the program that made it, and save it again")
}
