//! Stalls: time that the host, the kernel or another program took while the costs were measured.

use std::fmt::Write;

use serde::Serialize;

use crate::input::{Problems, Value, counted};
use crate::time::{self, Ns};

const KEYS: &[&str] = &["count", "longest", "total", "watched"];

/// All that was seen on the CPUs that were measured. No cost and no bound includes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stalls {
    pub count: u64,
    #[serde(rename = "longest_ns")]
    pub longest: Ns,
    #[serde(rename = "total_ns")]
    pub total: Ns,
    /// The sum over the CPUs.
    #[serde(rename = "watched_ns")]
    pub watched: Ns,
}

impl Stalls {
    pub fn add(&mut self, length: Ns) {
        (self.count, self.longest, self.total) =
            (self.count + 1, self.longest.max(length), self.total + length);
    }

    pub fn sentence(&self) -> String {
        let watched = time::rounded_down(self.watched);
        if self.count == 0 {
            return format!("No stall was seen in {watched} of CPU time.");
        }
        let (count, longest) = (counted(self.count, "stall"), time::rounded_up(self.longest));
        format!("The profiler saw {count} of up to {longest} in {watched} of CPU time.")
    }

    pub(super) fn read(table: Value<'_>, problems: &mut Problems) -> Option<Self> {
        let fields = table.table("table of stalls", KEYS, problems)?;
        let count = fields.require("count", "3", problems)?.integer(0..=i64::MAX, problems)?.unsigned_abs();
        let [longest, total, watched] = ["longest", "total", "watched"]
            .map(|key| fields.require(key, "\"1ms\"", problems).and_then(|value| value.duration(problems)));
        Some(Self { count, longest: longest?, total: total?, watched: watched? })
    }

    pub(super) fn write(&self, text: &mut String) {
        _ = writeln!(
            text,
            "\n# What the host and the kernel took meanwhile.\n[stalls]\ncount = {}",
            self.count
        );
        for (key, time) in [("longest", self.longest), ("total", self.total), ("watched", self.watched)] {
            _ = writeln!(text, "{key} = \"{}\"", time::exact(time));
        }
    }
}
