//! The kernel's records through `perf_event_open`: one ring for each CPU, which all events share.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::AsRawFd;

use perf_event::events::{self, Event, Software};
use perf_event::{Builder, Clock, Counter, SampleFlag, Sampler};
use perf_event_open_sys::{bindings as sys, ioctls};

use super::tracepoints::{Scope, Tracepoint, word};
use crate::time::Ns;
use crate::watch::{Leaving, Name, Tid, What};

/// What all rings take together, and the limits for one.
const BYTES: usize = 16 << 20;
const RING_BYTES: (usize, usize) = (256 << 10, 8 << 20);
/// No record is longer.
const LONGEST_RECORD: usize = 512;

/// Programs spin on these, and their records would only fill the rings.
const NEVER_BLOCK: [&str; 8] = [
    "clock_gettime",
    "clock_gettime64",
    "gettimeofday",
    "getrusage",
    "getcpu",
    "getpid",
    "getppid",
    "gettid",
];

/// Whose events are recorded. Those of the threads and processes that it starts are too.
#[derive(Clone, Copy)]
pub enum Whose {
    Thread(Tid),
    /// The calling thread's children, from when they execute a program.
    Children,
}

/// A record, with the numbers that this process knows its thread by.
pub struct Raw {
    pub at: Ns,
    pub cpu: u16,
    pub process: Tid,
    pub local: Tid,
    /// The kernel's own number for it, which only a tracepoint tells.
    pub global: Option<Tid>,
    /// Whether only the program's threads make such records.
    pub is_own: bool,
    pub what: What,
}

enum Meaning {
    Tracepoint(usize),
    Fixed(What),
}

pub struct Rings {
    /// Empty without the rights for them.
    tracepoints: Vec<Tracepoint>,
    cpus: Vec<u16>,
    rings: Vec<(Sampler, usize)>,
    counters: Vec<Counter>,
    meanings: HashMap<u64, Meaning>,
}

fn builder<'a>(event: impl Event, cpu: u16, whose: Option<Whose>) -> Builder<'a> {
    let mut builder = Builder::new(event);
    // Without the period, an event that counts nanoseconds would make a record for each.
    let sample =
        SampleFlag::IDENTIFIER | SampleFlag::TID | SampleFlag::TIME | SampleFlag::PERIOD | SampleFlag::RAW;
    builder.one_cpu(cpu.into()).sample(sample).sample_period(1).sample_id_all(true).clockid(Clock::MONOTONIC);
    match whose {
        None => builder.any_pid(),
        Some(Whose::Thread(tid)) => builder.observe_pid(tid as libc::pid_t).inherit(true),
        Some(Whose::Children) => builder.observe_self().inherit(true).enable_on_exec(true),
    };
    builder
}

fn of_tracepoint<'a>(tracepoint: &Tracepoint, cpu: u16, whose: Option<Whose>) -> Builder<'a> {
    let mut builder = builder(events::Tracepoint::with_id(tracepoint.id.into()), cpu, whose);
    builder.include_kernel();
    builder
}

impl Rings {
    /// With `tracepoints`, it records what happens on all `cpus`. Otherwise only what [`Self::follow`] adds.
    pub fn new(tracepoints: Vec<Tracepoint>, cpus: Vec<u16>, is_virtual: bool) -> io::Result<Self> {
        let mut all =
            Self { tracepoints, cpus, rings: Vec::new(), counters: Vec::new(), meanings: HashMap::new() };
        let most = 1 << (BYTES / all.cpus.len().max(1)).clamp(RING_BYTES.0, RING_BYTES.1).ilog2();
        // An ordinary user may lock only so much memory.
        let sizes = std::iter::successors(Some(most), |bytes| (*bytes > RING_BYTES.0).then_some(bytes / 2));
        let mut outcome = Ok(Vec::new());
        for bytes in sizes {
            let ring = |&cpu: &u16| {
                Ok((
                    builder(Software::DUMMY, cpu, Some(Whose::Thread(0)))
                        .inherit(false)
                        .build()?
                        .sampled(bytes)?,
                    bytes,
                ))
            };
            outcome = all.cpus.iter().map(ring).collect::<io::Result<_>>();
            if outcome.is_ok() {
                break;
            }
        }
        all.rings = outcome?;
        for at in 0..all.tracepoints.len() {
            if all.tracepoints[at].scope == Scope::Machine
                || all.tracepoints[at].scope == Scope::Guest && is_virtual
            {
                all.add(
                    |all, cpu| of_tracepoint(&all.tracepoints[at], cpu, None),
                    || Meaning::Tracepoint(at),
                    None,
                    true,
                )?;
            }
        }
        Ok(all)
    }

    pub fn has_tracepoints(&self) -> bool {
        !self.tracepoints.is_empty()
    }

    fn add<'a>(
        &mut self,
        event: impl Fn(&Self, u16) -> Builder<'a>,
        meaning: impl Fn() -> Meaning,
        filter: Option<&CStr>,
        enables: bool,
    ) -> io::Result<()> {
        for at in 0..self.cpus.len() {
            let mut counter = event(self, self.cpus[at]).build()?;
            // SAFETY: both descriptors are open.
            if unsafe { ioctls::SET_OUTPUT(counter.as_raw_fd(), self.rings[at].0.as_raw_fd() as _) } < 0 {
                return Err(io::Error::last_os_error());
            }
            // SAFETY: the descriptor is open, and the text ends in a zero.
            if filter.is_some_and(
                |filter| unsafe { ioctls::SET_FILTER(counter.as_raw_fd(), filter.as_ptr().cast_mut()) } < 0,
            ) {
                return Err(io::Error::last_os_error());
            }
            if enables {
                counter.enable()?;
            }
            self.meanings.insert(counter.id(), meaning());
            self.counters.push(counter);
        }
        Ok(())
    }

    pub fn follow(&mut self, whose: Whose) -> io::Result<()> {
        let (enables, sees_all) = (matches!(whose, Whose::Thread(_)), self.has_tracepoints());
        let others = NEVER_BLOCK
            .iter()
            .filter_map(|name| Some(format!("id != {}", name.parse::<syscalls::Sysno>().ok()?.id())));
        let filter = CString::new(Vec::from_iter(others).join(" && "))?;
        for at in 0..self.tracepoints.len() {
            if self.tracepoints[at].scope == Scope::Program {
                self.add(
                    |all, cpu| of_tracepoint(&all.tracepoints[at], cpu, Some(whose)),
                    || Meaning::Tracepoint(at),
                    Some(&filter),
                    enables,
                )?;
            }
        }
        // The end of a fault is recorded first, so that none is seen to begin and never to end.
        let faults = [
            (Software::PAGE_FAULTS_MIN, What::Faulted),
            (Software::PAGE_FAULTS_MAJ, What::Faulted),
            (Software::PAGE_FAULTS, What::Fault),
        ];
        for (event, what) in faults {
            let event = |_: &Self, cpu| {
                let (mut builder, tells_more) =
                    (builder(event, cpu, Some(whose)), !sees_all && matches!(what, What::Fault));
                builder
                    .exclude_kernel(!sees_all)
                    .context_switch(tells_more)
                    .comm(tells_more)
                    .task(tells_more);
                builder
            };
            self.add(event, || Meaning::Fixed(what), None, enables)?;
        }
        Ok(())
    }

    /// Each CPU's records come in order.
    pub fn drain(&mut self, mut take: impl FnMut(Raw)) {
        for ((ring, size), &cpu) in self.rings.iter_mut().zip(&self.cpus) {
            let (mut read, mut last) = (0, 0);
            // A ring that fills as fast as it is read must not keep the others waiting.
            while let Some(record) = ring.next_record() {
                read += record.len() + 8;
                let raw = decode(
                    record.ty(),
                    record.misc(),
                    &record.to_contiguous(),
                    cpu,
                    &self.meanings,
                    &self.tracepoints,
                );
                if let Some(raw) = raw {
                    last = raw.at;
                    take(raw);
                }
                if read + LONGEST_RECORD > *size {
                    // The kernel tells of a loss only with its next record, which may never come.
                    if self.tracepoints.is_empty() {
                        take(Raw {
                            at: last,
                            cpu,
                            process: 0,
                            local: 0,
                            global: Some(0),
                            is_own: false,
                            what: What::Lost(0),
                        });
                    }
                    break;
                }
            }
        }
    }
}

fn decode(
    kind: u32,
    misc: u16,
    body: &[u8],
    cpu: u16,
    meanings: &HashMap<u64, Meaning>,
    tracepoints: &[Tracepoint],
) -> Option<Raw> {
    let number = |from: usize, size: usize| word(body.get(from..from + size)?);
    // A sample begins with its event's number, its thread and its time. Any other record ends with them.
    let ids = if kind == sys::PERF_RECORD_SAMPLE { 8 } else { body.len().checked_sub(24)? };
    let (process, local, at) = (number(ids, 4)? as Tid, number(ids + 4, 4)? as Tid, number(ids + 8, 8)?);
    let raw = |what| Raw { at, cpu, process, local, global: None, is_own: true, what };
    let has = |flag: u32| u32::from(misc) & flag != 0;
    Some(match kind {
        sys::PERF_RECORD_SAMPLE => match *meanings.get(&number(0, 8)?)? {
            Meaning::Fixed(what) => raw(what),
            Meaning::Tracepoint(place) => {
                let (tracepoint, fields) = (&tracepoints[place], body.get(36..)?);
                let global = Some(word(fields.get(4..8)?)? as Tid);
                Raw { global, is_own: tracepoint.scope == Scope::Program, ..raw(tracepoint.decode(fields)?) }
            }
        },
        sys::PERF_RECORD_LOST => Raw { global: Some(0), is_own: false, ..raw(What::Lost(number(8, 8)?)) },
        sys::PERF_RECORD_SWITCH if !has(sys::PERF_RECORD_MISC_SWITCH_OUT) => raw(What::In),
        sys::PERF_RECORD_SWITCH if has(sys::PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) => {
            raw(What::Out(Leaving::Preempted))
        }
        sys::PERF_RECORD_SWITCH => raw(What::Out(Leaving::Blocked)),
        sys::PERF_RECORD_EXIT => raw(What::Out(Leaving::Dead)),
        sys::PERF_RECORD_COMM => {
            Raw { local: number(4, 4)? as Tid, ..raw(What::Named(Name::new(body.get(8..)?))) }
        }
        _ => return None,
    })
}
