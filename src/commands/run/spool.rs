//! Keeps a copy of a run's trace in a temporary file, so that no work on the page disturbs the run.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};

use crate::deployment::Deployment;
use crate::error::{Error, Result};
use crate::timeline::Schedule;
use crate::trace::Reader;

pub struct Spool(BufWriter<File>);

impl Spool {
    pub fn new() -> Result<Self> {
        tempfile::tempfile().map(|file| Self(BufWriter::new(file))).map_err(no_room)
    }

    /// Takes the trace, and passes it on to `output`.
    pub fn before(&mut self, output: Option<&mut dyn Write>) -> impl Write {
        Both(&mut self.0, output)
    }

    pub fn into_schedule(self, deployment: &Deployment<'_>) -> Result<Schedule> {
        let mut file = self.0.into_inner().map_err(|error| no_room(error.into_error()))?;
        file.rewind().map_err(no_room)?;
        let mut reader = Reader::new("the run's trace", BufReader::new(file))?;
        let mut schedule = Schedule::new(reader.header(), Some(deployment));
        reader.try_for_each(|event| event.map(|event| schedule.add(&event)))?;
        Ok(schedule)
    }
}

fn no_room(error: io::Error) -> Error {
    Error::new(format!("cannot keep the trace in {}: {}", std::env::temp_dir().display(), error.kind()))
        .help("set TMPDIR to a folder with room for it")
}

struct Both<A, B>(A, Option<B>);

impl<A: Write, B: Write> Write for Both<A, B> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        self.1.as_mut().map_or(Ok(()), |output| output.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.as_mut().map_or(Ok(()), |output| output.flush())
    }
}
