//! Single files out of a ZIP archive, with a limit on what they unpack to.

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};

use crate::error::{Error, Result};

const DIRECTORY_END: &[u8] = b"PK\x05\x06";
const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
const STORED: usize = 0;

pub struct Archive<'a> {
    name: &'a str,
    bytes: &'a [u8],
    /// Each file's name, and where its entry in the directory starts.
    entries: Vec<(&'a [u8], usize)>,
    /// How many bytes may be unpacked, in all and from now on.
    largest: usize,
    room: usize,
}

impl<'a> Archive<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8], largest: usize) -> Result<Self> {
        let mut archive = Self { name, bytes, entries: Vec::new(), largest, room: largest };
        archive.read_directory().ok_or_else(|| archive.damaged())?;
        Ok(archive)
    }

    fn damaged(&self) -> Error {
        Error::new(format!("{} is damaged or cut short", self.name))
            .help("open it in the program that made it, and save it again")
    }

    /// The little-endian number of `length` bytes at `at`.
    fn number(&self, at: usize, length: usize) -> Option<usize> {
        Some(
            self.bytes
                .get(at..at + length)?
                .iter()
                .rev()
                .fold(0, |number, &byte| number << 8 | usize::from(byte)),
        )
    }

    fn read_directory(&mut self) -> Option<()> {
        let end = self.bytes.windows(4).rposition(|window| window == DIRECTORY_END)?;
        let mut at = self.number(end + 16, 4)?;
        if at == u32::MAX as usize {
            // ZIP64: a locator just before the end points to a record with the real place.
            at = self.number(self.number(end.checked_sub(12)?, 4)? + 48, 4)?;
        }
        while self.bytes.get(at..)?.starts_with(DIRECTORY_ENTRY) {
            let name = self.bytes.get(at + 46..at + 46 + self.number(at + 28, 2)?)?;
            self.entries.push((name, at));
            at += 46 + name.len() + self.number(at + 30, 2)? + self.number(at + 32, 2)?;
        }
        Some(())
    }

    /// The packed bytes of the file whose entry is at `entry`.
    fn packed(&self, entry: usize) -> Option<&'a [u8]> {
        // ZIP64 moves each of these that is all ones to the extra field, in this order.
        let mut extra = entry + 46 + self.number(entry + 28, 2)? + 4;
        let mut field = |at| match self.number(entry + at, 4)? {
            0xffff_ffff => {
                extra += 8;
                self.number(extra - 8, 4)
            }
            number => Some(number),
        };
        let (_, length, header) = (field(24)?, field(20)?, field(42)?);
        let start = header + 30 + self.number(header + 26, 2)? + self.number(header + 28, 2)?;
        self.bytes.get(start..start + length)
    }

    pub fn file(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        let found = self.entries.iter().find(|entry| entry.0.eq_ignore_ascii_case(path.as_bytes())).copied();
        found.map(|(_, entry)| self.unpack(entry)).transpose()
    }

    pub fn only_file(&mut self) -> Result<Vec<u8>> {
        match self.entries[..] {
            [(_, entry)] => self.unpack(entry),
            _ => {
                Err(Error::new(format!("{} is an archive of several files", self.name))
                    .help("unpack it first"))
            }
        }
    }

    fn unpack(&mut self, entry: usize) -> Result<Vec<u8>> {
        let packed = self.packed(entry).ok_or_else(|| self.damaged())?;
        let (name, limit) = (self.name, self.largest >> 20);
        let too_large = || Error::new(format!("{name} unpacks to more than the limit of {limit} MiB"));
        let bytes = if self.number(entry + 10, 2) == Some(STORED) {
            packed.to_vec()
        } else {
            let fault =
                |status| if status == TINFLStatus::HasMoreOutput { too_large() } else { self.damaged() };
            decompress_to_vec_with_limit(packed, self.room).map_err(|error| fault(error.status))?
        };
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(too_large)?;
        if self.number(entry + 16, 4) != Some(crc32fast::hash(&bytes) as usize) {
            return Err(self.damaged());
        }
        Ok(bytes)
    }
}
