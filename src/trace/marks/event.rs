//! The events that `hemiola/measure.h` writes. A probe is one attached thread or handler.

use serde::{Deserialize, Serialize};

use crate::time::Ns;

/// So that a period times a number of jobs fits 128 bits.
const MOST_JOBS: u64 = 1 << 48;

/// As for every event, the order of the fields is part of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "mark", rename_all = "snake_case")]
pub enum Mark {
    /// These two come again from time to time, and the last one counts.
    Probe(Probe),
    Use(Use),
    Job(Job),
    /// It comes before its job.
    Span(Span),
    /// A thread of the highest priority could not run.
    Stall {
        cpu: u16,
        #[serde(rename = "from_ns")]
        from: Ns,
        #[serde(rename = "until_ns")]
        until: Ns,
        /// For how long of that it was ready, and its CPU ran something else.
        #[serde(rename = "queued_ns", default)]
        queued: Option<Ns>,
    },
    /// A thread of the program that has that priority too ran for `length` between two instants.
    Own {
        cpu: u16,
        #[serde(rename = "from_ns")]
        from: Ns,
        #[serde(rename = "until_ns")]
        until: Ns,
        #[serde(rename = "length_ns")]
        length: Ns,
    },
    /// Marks were ignored, since there was no room for another task, or else for another use.
    Full {
        tasks: bool,
    },
    /// From a later version.
    #[serde(other)]
    Unknown,
}

/// Its figures cover every job so far, also those that the trace has lost.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Probe {
    pub probe: u32,
    pub name: String,
    pub handler: bool,
    pub realtime: bool,
    pub priority: i32,
    pub uses: u32,
    pub jobs: u64,
    #[serde(rename = "execution_ns")]
    pub execution: Ns,
    #[serde(rename = "waiting_ns")]
    pub waiting: Ns,
    pub waits: u64,
    #[serde(rename = "gap_ns")]
    pub least_gap: Option<Ns>,
    /// The longest from a job's arrival, or else its start, to its end.
    #[serde(rename = "response_ns", default)]
    pub response: Option<Ns>,
    /// Where arrivals are not given, the longest from a job's start to the next one's end.
    #[serde(rename = "cycle_ns", default)]
    pub cycle: Option<Ns>,
    /// When these figures held, and since when a job had then been open, if one was.
    #[serde(rename = "at_ns", default)]
    pub at: Option<Ns>,
    #[serde(rename = "open_ns", default)]
    pub open: Option<Ns>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Use {
    pub probe: u32,
    #[serde(rename = "use")]
    pub place: u32,
    pub kind: Kind,
    pub name: String,
    pub c_type: Option<String>,
    pub bytes: u64,
    /// In one job.
    pub most: u64,
    /// The longest section, if its end was ever marked.
    #[serde(rename = "length_ns")]
    pub length: Option<Ns>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Write,
    Receive,
    Send,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub probe: u32,
    /// From 1.
    pub number: u64,
    pub cpu: u16,
    #[serde(rename = "arrival_ns")]
    pub arrival: Option<Ns>,
    #[serde(rename = "from_ns")]
    pub from: Ns,
    #[serde(rename = "until_ns")]
    pub until: Ns,
    /// How long it ran, and how long it did not run within its waits.
    #[serde(rename = "own_ns")]
    pub own: Ns,
    #[serde(rename = "waiting_ns")]
    pub waiting: Ns,
    /// If a stall hit it: how long it ran before that was taken off, and how much of that was its own work in
    /// the kernel, if that was measured.
    #[serde(skip)]
    pub charged: Option<Ns>,
    #[serde(skip)]
    pub in_kernel: Option<Ns>,
}

impl Job {
    pub fn execution(&self) -> Ns {
        self.own.saturating_add(self.in_kernel.unwrap_or(0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub probe: u32,
    /// A section's use. A wait has none.
    #[serde(rename = "use")]
    pub place: Option<u32>,
    #[serde(rename = "from_ns")]
    pub from: Ns,
    #[serde(rename = "until_ns")]
    pub until: Ns,
    #[serde(rename = "own_ns")]
    pub own: Ns,
}

impl Kind {
    pub fn is_queue(self) -> bool {
        matches!(self, Self::Receive | Self::Send)
    }

    pub fn is_write(self) -> bool {
        matches!(self, Self::Write | Self::Send)
    }
}

impl Mark {
    pub fn is_possible(&self) -> bool {
        match *self {
            Self::Job(job) => {
                job.number < MOST_JOBS && job.arrival <= Some(job.from) && job.from <= job.until
            }
            Self::Span(Span { from, until, .. })
            | Self::Stall { from, until, .. }
            | Self::Own { from, until, .. } => from <= until,
            _ => true,
        }
    }
}
