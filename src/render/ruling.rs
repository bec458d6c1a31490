//! The sentences that every result about a run has.

use super::page::Tone;
use crate::commands::passing::{Failure, Ruling};
use crate::input::counted;
use crate::time;
use crate::trace::Verdict;

/// What happened, in the plainest figure.
pub fn misses(ruling: &Ruling, jobs: u64) -> String {
    let span = ruling.until_ns.map(|until| format!(" of the first {}", time::exact(until)));
    format!(
        "{} in {}{}.",
        counted(ruling.facts.missed, "missed deadline"),
        counted(jobs, "job"),
        span.unwrap_or_default()
    )
}

/// `headline`, and below it the evidence, what that lacks, and why a run that broke nothing fails.
pub fn verdict(ruling: &Ruling, headline: String, evidence: impl IntoIterator<Item = String>) -> String {
    let is_waivable = ruling.facts.verdict == Verdict::Disturbed;
    let failure = ruling.failure.and_then(|failure| match failure {
        Failure::Violated | Failure::Inconclusive => None,
        Failure::Unschedulable => Some("It fails, since the model is not schedulable."),
        Failure::Missed if is_waivable => {
            Some("A missed deadline fails. To let a disturbed run pass, add --allow-disturbed.")
        }
        Failure::Missed => Some("A missed deadline fails."),
        Failure::NoRights => {
            Some("A run without real-time rights fails. To let it pass, add --allow-disturbed.")
        }
        Failure::Disturbed => Some("Under --strict, a disturbed run fails."),
    });
    let lacks = ruling.lacking.iter().map(|lack| lack.text.clone());
    let lines = [headline].into_iter().chain(evidence).chain(lacks).chain(failure.map(str::to_owned));
    lines.collect::<Vec<_>>().join("\n  ")
}

pub const INCONCLUSIVE: &str = "Inconclusive: the evidence cannot tell.";
pub const NO_RIGHTS: &str =
    "Disturbed: without real-time scheduling, this run proves nothing about the bounds.";

pub fn tone(ruling: &Ruling) -> Tone {
    if ruling.passed && ruling.facts.verdict != Verdict::Held {
        Tone::Doubtful
    } else {
        Tone::of(ruling.passed)
    }
}
