//! Telling an output that nobody has touched from a file that must not be lost.
//!
//! An output carries a stamp: its kind and the checksum of its contents. That is its last line if the format
//! has comments, and so survives a copy or a checkout. Otherwise it is an extended attribute.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

const ATTRIBUTE: &str = "user.hemiola";
const OPENING: &str = "Written by hemiola: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plan,
    Import,
    FirstModel,
    Platform,
    Schedules,
    Source,
    Page,
    Chart,
    Amalthea,
    Trace,
    Results,
    Samples,
    Workload,
    Perfetto,
    Btf,
    Schema,
}

/// What is at the path of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Nothing, an empty file, a device or a pipe.
    Vacant,
    Untouched,
    Edited,
    Foreign,
}

impl Kind {
    /// Its name in a stamp, and what stands around a comment if the format has any.
    fn traits(self) -> (&'static str, Option<[&'static str; 2]>) {
        let (toml, markup) = (Some(["# ", ""]), Some(["<!-- ", " -->"]));
        match self {
            Self::Plan => ("a plan", toml),
            Self::Import => ("an import", toml),
            Self::FirstModel => ("a first model", toml),
            Self::Platform => ("a platform", toml),
            Self::Schedules => ("schedules", toml),
            Self::Source => ("a source file", Some(["/* ", " */"])),
            Self::Page => ("a page", markup),
            Self::Chart => ("a chart", markup),
            Self::Amalthea => ("an Amalthea mapping", markup),
            Self::Trace => ("a trace", None),
            Self::Results => ("results", None),
            Self::Samples => ("samples", None),
            Self::Workload => ("a workload", None),
            Self::Perfetto => ("a trace for Perfetto", None),
            Self::Btf => ("a trace in BTF", None),
            Self::Schema => ("a schema", None),
        }
    }

    pub fn name(self) -> &'static str {
        self.traits().0
    }

    /// A stamp up to its checksum.
    fn opening(self) -> String {
        format!("{}{OPENING}{}, with checksum ", self.traits().1.unwrap_or_default()[0], self.name())
    }

    fn stamp(self, sum: &Sum) -> String {
        format!(
            "{}{:08x}{}",
            self.opening(),
            sum.hasher.clone().finalize(),
            self.traits().1.unwrap_or_default()[1]
        )
    }

    /// Whole lines of `text` with their stamp, for an output that a shell may send to a file.
    pub fn on(self, text: &str) -> String {
        let mut sum = Sum::default();
        sum.add(text.as_bytes());
        format!("{text}{}\n", self.stamp(&sum))
    }

    pub fn standing(self, path: &Path) -> Standing {
        if !path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) {
            return Standing::Vacant;
        }
        self.examine(path).unwrap_or(Standing::Foreign)
    }

    fn examine(self, path: &Path) -> io::Result<Standing> {
        let (mut file, mut sum, opening) =
            (BufReader::new(File::open(path)?), Sum::default(), self.opening());
        if self == Self::Trace {
            // Programs write traces too, and nobody edits one.
            let is_trace = file.fill_buf()?.starts_with(b"{\"hemiola_trace\":");
            return Ok(if is_trace { Standing::Untouched } else { Standing::Foreign });
        }
        let mut stamp = None;
        if self.traits().1.is_some() {
            let mut line = Vec::new();
            while file.read_until(b'\n', &mut line)? > 0 {
                if line.starts_with(opening.as_bytes()) {
                    stamp = Some(line.trim_ascii_end().to_vec());
                } else {
                    sum.add(&line);
                }
                line.clear();
            }
        } else {
            stamp = xattr::get_deref(path, ATTRIBUTE)?.filter(|stamp| stamp.starts_with(opening.as_bytes()));
            if stamp.is_some() {
                io::copy(&mut file, &mut Stamping { inner: io::sink(), sum: &mut sum })?;
            }
        }
        Ok(match stamp {
            Some(stamp) if stamp == self.stamp(&sum).as_bytes() => Standing::Untouched,
            Some(_) => Standing::Edited,
            None => Standing::Foreign,
        })
    }

    /// Lets `fill` write to `output`, which leads to `file`, and then adds the stamp.
    pub(super) fn stamped<T>(
        self,
        file: &File,
        output: &mut dyn Write,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<T> {
        if self == Self::Trace {
            return fill(output);
        }
        let mut sum = Sum::default();
        let outcome = fill(&mut Stamping { inner: &mut *output, sum: &mut sum })?;
        if self.traits().1.is_some() {
            let newline = if sum.has_returns { "\r\n" } else { "\n" };
            let gap = if sum.is_in_line { newline } else { "" };
            sum.add(gap.as_bytes());
            write!(output, "{gap}{}{newline}", self.stamp(&sum))?;
        } else {
            // Where the file system keeps none, writing over the file takes --force.
            #[cfg(unix)]
            let _ = xattr::FileExt::set_xattr(file, ATTRIBUTE, self.stamp(&sum).as_bytes());
        }
        Ok(outcome)
    }
}

/// A model's text without the stamp of the file that it was read from.
pub(super) fn without_stamp(contents: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_stamp =
        |line: &[u8]| line.strip_prefix(b"# ").is_some_and(|rest| rest.starts_with(OPENING.as_bytes()));
    contents.split_inclusive(|&byte| byte == b'\n').filter(move |line| !is_stamp(line))
}

pub fn checksum(contents: &[u8]) -> u32 {
    let mut sum = Sum::default();
    sum.add(contents);
    sum.hasher.finalize()
}

/// A checksum that leaves out carriage returns, which a checkout on Windows adds.
#[derive(Default)]
struct Sum {
    hasher: crc32fast::Hasher,
    has_returns: bool,
    is_in_line: bool,
}

impl Sum {
    fn add(&mut self, bytes: &[u8]) {
        bytes.split(|&byte| byte == b'\r').for_each(|piece| self.hasher.update(piece));
        self.has_returns |= bytes.contains(&b'\r');
        self.is_in_line = bytes.last().map_or(self.is_in_line, |&last| last != b'\n');
    }
}

struct Stamping<'a, W> {
    inner: W,
    sum: &'a mut Sum,
}

impl<W: Write> Write for Stamping<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&count| self.sum.add(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
