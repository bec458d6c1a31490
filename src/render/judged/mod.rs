//! A trace held against a deployment, in words.

pub mod tables;
mod totals;
mod verdict;

pub use totals::totals;
pub use verdict::verdict;

use super::page::{Tone, Top};
use super::{steps, system};
use crate::commands::judged::Judged;
use crate::trace::Verdict;

/// The top of its page: the verdict on the run, the one on its model, the totals, and then the start-up.
pub fn top(judged: &Judged, about: String) -> Top {
    let tone = match judged.findings.verdict() {
        Verdict::Violated | Verdict::Inconclusive => Tone::Bad,
        Verdict::Held if judged.rows.system.schedulable => Tone::Good,
        Verdict::Held | Verdict::Disturbed => Tone::Doubtful,
    };
    let of_tasks =
        judged.ran_tasks().then(|| [verdict(judged), system::verdict(&judged.rows.system), totals(judged)]);
    let lines: Vec<_> = of_tasks.into_iter().flatten().chain(startup(judged).into_iter().flatten()).collect();
    Top { about, tone, verdict: lines.join("\n") }
}

/// What became of the steps, and which were slow.
pub fn startup(judged: &Judged) -> [Option<String>; 2] {
    let observed = judged.startup.as_ref().map(|startup| &startup.observed);
    [observed.map(steps::text), observed.and_then(steps::slow)]
}
