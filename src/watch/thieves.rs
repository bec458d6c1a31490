//! Who took time from a program's real-time threads, for a program that finds its own jobs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::cause::Cause;
use super::system::System;
use super::thread::{State, Step};
use super::{LAG, Record, STRIDE, Source};
use crate::time::Ns;
use crate::trace::watched::{Kind, Share};

const MOST_THIEVES: usize = 256;

#[derive(Serialize)]
pub struct Thief {
    #[serde(flatten)]
    pub share: Share,
    pub longest_ns: Ns,
}

pub struct Thieves {
    system: System,
    explained: Ns,
    /// The time of each, and its longest stretch.
    totals: BTreeMap<Cause, (Ns, Ns)>,
}

impl Thieves {
    pub fn new(source: Source) -> Self {
        Self { system: System::new(source), explained: 0, totals: BTreeMap::new() }
    }

    pub fn add(&mut self, record: &Record) {
        self.system.add(record);
        if self.system.now > self.explained + STRIDE.0 {
            self.explained = self.system.now;
            self.advance(self.system.now.saturating_sub(LAG));
        }
    }

    fn advance(&mut self, until: Ns) {
        // Several threads may have waited through the same stretch.
        let mut stretches = BTreeMap::<_, Ns>::new();
        for (tid, steps) in self.system.explain(until) {
            for step in steps.iter().filter(|_| self.system.threads[&tid].rank.is_realtime()) {
                if let Step::Piece(piece) = step
                    && piece.reason.is_outside()
                    && piece.kind() != Kind::WakeUp
                {
                    let length = stretches.entry((piece.cpu, piece.until, piece.reason.cause)).or_default();
                    *length = piece.length().max(*length);
                }
            }
        }
        for ((.., cause), length) in stretches {
            let has_room = self.totals.len() < MOST_THIEVES || self.totals.contains_key(&cause);
            let (total, longest) =
                self.totals.entry(if has_room { cause } else { Cause::of(cause.kind) }).or_default();
            (*total, *longest) = (*total + length, length.max(*longest));
        }
        self.system.threads.retain(|_, thread| thread.state != State::Dead || !thread.entries.is_empty());
    }

    /// The largest first. None if records were lost.
    pub fn finish(mut self) -> Option<Vec<Thief>> {
        self.advance(Ns::MAX);
        let each = self.totals.iter().map(|(cause, &(ns, longest_ns))| {
            let by = self.system.names.text(cause.by.name).map(str::to_owned);
            Thief { share: Share { kind: cause.kind, by, ns, mutex: None, holder: Vec::new() }, longest_ns }
        });
        let mut all: Vec<_> = each.collect();
        all.sort_by_key(|thief| Reverse(thief.share.ns));
        self.system.lost.is_none().then_some(all)
    }
}
