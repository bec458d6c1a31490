//! Whether each writer of a resource with logical execution time has buffers for all its live values.
//!
//! A value lives from the start of its write until the writer's next one shows, and until its last read ends.
//! That a reader needs an old value may come out only later, so the counts are raised in hindsight.

use super::stamped::Stamped;
use crate::model::{ResourceId, TaskId};
use crate::simulate::setup::Setup;
use crate::time::Ns;

struct Value {
    /// When its write began, and how many of the writer's values were live then, with this one.
    begun: Ns,
    live: u64,
    /// Until when it is known to be read. The future, while a read lasts.
    needed: Ns,
    readers: u32,
    /// Its number among its writer's.
    number: u64,
}

#[derive(Clone, Copy, Default)]
struct Writer {
    buffers: Option<u64>,
    /// `begun` and `live` of the write that is under way.
    writing: Option<(Ns, u64)>,
    written: u64,
    /// How many of its values are being read.
    pinned: u64,
}

/// The writer and the number of a value that is being read.
#[derive(Clone, Copy)]
pub struct Held(usize, u64);

impl Held {
    /// A number that no other value of the resource has, and that is not the initial one's.
    pub fn value(self) -> u64 {
        (self.0 as u64) << 48 | (self.1 + 1)
    }
}

pub struct Lifetimes {
    values: Stamped<Value>,
    writers: Vec<Writer>,
}

impl Lifetimes {
    /// `buffers` has a count for each writer, or is empty if none is known.
    pub fn new(setup: &Setup<'_>, resource: ResourceId, buffers: &[u64]) -> Self {
        let writers = (0..setup.model.resources[resource].writers.len())
            .map(|at| Writer { buffers: buffers.get(at).copied(), ..Writer::default() });
        Self { values: Stamped::new(setup, resource), writers: writers.collect() }
    }

    /// Says whether there is a buffer to write to. Writes that are to show at one `deadline` share theirs.
    pub fn begin_write(&mut self, at: usize, deadline: Option<Ns>, now: Ns) -> bool {
        let (values, writer) = (&self.values.writers[at], &mut self.writers[at]);
        if values.back().is_some_and(|&(stamp, _)| Some(stamp) == deadline) {
            return true;
        }
        let shown = values.partition_point(|&(stamp, _)| stamp <= now).saturating_sub(1);
        let pinned = values.range(shown..).filter(|(_, value)| value.readers > 0).count() as u64;
        let live = 1 + (values.len() - shown) as u64 + writer.pinned - pinned;
        writer.writing = Some((now, live));
        writer.buffers.is_none_or(|buffers| live <= buffers)
    }

    pub fn end_write(&mut self, at: usize, stamp: Ns, now: Ns) {
        let writer = &mut self.writers[at];
        let Some((begun, live)) = writer.writing.take() else { return };
        let value = Value { begun, live, needed: 0, readers: 0, number: writer.written };
        writer.written += 1;
        self.values.push(at, stamp, value, now, |old| old.readers == 0);
    }

    /// Takes the value that shows at `time`, and says whether a buffer can have kept it until now.
    pub fn begin_read(&mut self, reader: TaskId, time: Ns) -> (Option<Held>, bool) {
        let Some((at, position)) = self.values.read(reader, time) else { return (None, true) };
        let (values, writer) = (&mut self.values.writers[at], &mut self.writers[at]);
        let replaced = values.get(position + 1).map_or(Ns::MAX, |&(stamp, _)| stamp);
        let value = &mut values[position].1;
        let (held, counted_until) = (Held(at, value.number), replaced.max(value.needed));
        writer.pinned += u64::from(value.readers == 0);
        (value.readers, value.needed) = (value.readers + 1, Ns::MAX);
        let later = values.range_mut(position + 1..).map(|(_, value)| (value.begun, &mut value.live));
        let later = later.chain(writer.writing.as_mut().map(|(begun, live)| (*begun, live)));
        let mut most = 0;
        for (_, live) in later.filter(|&(begun, _)| begun >= counted_until) {
            *live += 1;
            most = most.max(*live);
        }
        (Some(held), writer.buffers.is_none_or(|buffers| most <= buffers))
    }

    pub fn end_read(&mut self, Held(at, number): Held, now: Ns) {
        let values = &mut self.values.writers[at];
        let Some(position) = number.checked_sub(values[0].1.number) else { return };
        let value = &mut values[position as usize].1;
        value.readers -= 1;
        if value.readers == 0 {
            // A write that began in this instant may have counted it already.
            value.needed = now + 1;
            self.writers[at].pinned -= 1;
        }
    }
}
