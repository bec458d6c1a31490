//! A trace held against a deployment, in words.

pub mod tables;
mod totals;
mod verdict;

use self::totals::totals;
use super::page::Top;
use super::{paragraphs, ruling, steps, system};
use crate::commands::judged::Judged;

/// The end of its text: the totals, the assumptions, and then the [`outcome`].
pub fn ending(judged: &Judged, advice: Option<&str>) -> String {
    paragraphs([
        system::inversions(&judged.rows.system),
        Some(totals(judged)),
        system::assumptions(&judged.rows.system),
        Some(outcome(judged, advice)),
    ])
}

/// What happened, and then what the analysis predicts.
fn outcome(judged: &Judged, advice: Option<&str>) -> String {
    let misses = ruling::misses(&judged.ruling, judged.findings.summary.jobs());
    let advice = advice.map(|advice| format!("\n  {advice}")).unwrap_or_default();
    let prediction = match system::verdict(&judged.rows.system) {
        _ if judged.rows.system.schedulable => {
            "Schedulable, if the program keeps to its model and no time is stolen.".into()
        }
        late => late,
    };
    format!("{misses}\n{}{advice}\nThe analysis predicts: {prediction}", verdict::verdict(judged))
}

/// The top of its page: the [`outcome`], the totals, the assumptions, and then the start-up.
pub fn top(judged: &Judged, about: String) -> Top {
    let of_tasks =
        [Some(outcome(judged, None)), Some(totals(judged)), system::assumptions(&judged.rows.system)];
    let lines = of_tasks.into_iter().filter(|_| judged.ran_tasks()).chain(startup(judged)).flatten();
    Top { about, tone: ruling::tone(&judged.ruling), verdict: lines.collect::<Vec<_>>().join("\n") }
}

/// What became of the steps, and which were slow.
pub fn startup(judged: &Judged) -> [Option<String>; 2] {
    let observed = judged.startup.as_ref().map(|startup| &startup.observed);
    [observed.map(steps::text), observed.and_then(steps::slow)]
}
