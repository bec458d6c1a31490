//! The one rule by which `run`, `check`, `watch`, `report` and `compare` pass or fail.

use serde::Serialize;

use crate::cli::flags::Rule;
use crate::time::Ns;
use crate::trace::{Lack, Totals, Verdict};

/// All that the exit status depends on.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Facts {
    pub verdict: Verdict,
    /// Deadlines of jobs and of chains. In a `disturbed` run, outside time explains each.
    pub missed: u64,
    /// Whether real-time rights were granted.
    pub realtime: bool,
    /// True if there is no model.
    #[serde(skip)]
    pub schedulable: bool,
}

/// Why the exit status is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Violated,
    Inconclusive,
    Unschedulable,
    Missed,
    NoRights,
    /// Only under `--strict`.
    Disturbed,
}

/// The keys that every result about a run has.
#[derive(Clone, Serialize)]
pub struct Ruling {
    #[serde(flatten)]
    pub facts: Facts,
    pub passed: bool,
    pub failure: Option<Failure>,
    pub until_ns: Option<Ns>,
    /// Why the evidence cannot tell.
    pub lacking: Vec<Lack>,
}

impl Rule {
    /// The first reason that applies.
    pub fn failure(self, Facts { verdict, missed, realtime, schedulable }: Facts) -> Option<Failure> {
        let is_waived = self.allow_disturbed && verdict == Verdict::Disturbed;
        let reasons = [
            (verdict == Verdict::Violated, Failure::Violated),
            (verdict == Verdict::Inconclusive, Failure::Inconclusive),
            (!schedulable, Failure::Unschedulable),
            (!realtime && !is_waived, Failure::NoRights),
            (missed > 0 && !is_waived, Failure::Missed),
            (self.strict && verdict == Verdict::Disturbed, Failure::Disturbed),
        ];
        reasons.into_iter().find_map(|(applies, failure)| applies.then_some(failure))
    }

    pub fn apply(self, facts: Facts, lacking: Vec<Lack>) -> Ruling {
        let failure = self.failure(facts);
        Ruling { facts, passed: failure.is_none(), failure, until_ns: self.until, lacking }
    }

    /// For a trace with no model.
    pub fn apply_to(self, totals: &Totals) -> Ruling {
        let (verdict, missed) = (totals.verdict(), totals.summary.missed());
        self.apply(
            Facts { verdict, missed, realtime: totals.realtime, schedulable: true },
            totals.lacks.clone(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::*;

    #[test]
    fn each_flag_changes_only_what_it_names() {
        let rules = [(false, false), (true, false), (false, true)].map(|(allow_disturbed, strict)| Rule {
            allow_disturbed,
            strict,
            until: None,
        });
        for (verdict, missed, realtime, schedulable, passes) in [
            (Held, 0, true, true, [true, true, true]),
            (Held, 1, true, true, [false; 3]),
            (Held, 0, true, false, [false; 3]),
            (Disturbed, 0, true, true, [true, true, false]),
            (Disturbed, 1, true, true, [false, true, false]),
            (Disturbed, 0, false, true, [false, true, false]),
            (Disturbed, 0, false, false, [false; 3]),
            (Inconclusive, 0, true, true, [false; 3]),
            (Violated, 0, true, true, [false; 3]),
        ] {
            let facts = Facts { verdict, missed, realtime, schedulable };
            assert_eq!(rules.map(|rule| rule.failure(facts).is_none()), passes, "{facts:?}");
        }
    }
}
