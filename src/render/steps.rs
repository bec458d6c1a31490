//! What became of the start-up steps in a run.

use std::cmp::Reverse;

use crate::commands::steps::{Observed, Progress};
use crate::input::{counted, listed, quoted};
use crate::time::{Ns, rounded_up};

/// A step is called slow if it exceeds its time by a tenth, and by this.
const LEEWAY: Ns = 100_000;
const MOST_SLOW_LISTED: usize = 3;

pub fn text(observed: &Observed) -> String {
    let [done, failed, not_run] = [Progress::Done, Progress::Failed, Progress::NotRun].map(|wanted| {
        let those = observed.steps.iter().filter(|step| step.end.outcome == wanted);
        those.map(|step| step.name.as_str()).collect::<Vec<_>>()
    });
    let Some(length) = observed.observed_ns.map(rounded_up) else {
        return "The trace holds no start-up step.".into();
    };
    let (mut text, verb) = if failed.is_empty() {
        (format!("The start-up ran {} in {length}.", counted(done.len(), "step")), "The trace lacks")
    } else {
        let (failed, done) = (listed(failed), counted(done.len(), "other step"));
        let text = format!(
            "The start-up failed at {failed}, so no task was started.\nIt completed {done} in {length}."
        );
        (text, "The failure stopped")
    };
    if !not_run.is_empty() {
        text += &format!("\n{verb} {}: {}.", counted(not_run.len(), "step"), listed(not_run));
    }
    text
}

/// The steps that took clearly longer than the model says, if any did.
pub fn slow(observed: &Observed) -> Option<String> {
    let times =
        observed.steps.iter().filter_map(|step| Some((&step.name, step.time_ns, step.end.observed_ns?)));
    let mut slow: Vec<_> = times.filter(|&(_, time, took)| took > time + time / 10 + LEEWAY).collect();
    slow.sort_by_key(|&(_, time, took)| Reverse(took - time));
    let lines = slow.iter().take(MOST_SLOW_LISTED).map(|&(name, time, took)| {
        format!("\n  {} took {}, and its time is {}.", quoted(name), rounded_up(took), rounded_up(time))
    });
    let (count, lines) = (counted(slow.len(), "step"), lines.collect::<String>());
    (!slow.is_empty())
        .then(|| format!("{count} took longer by the clock than the model says. The most:{lines}"))
}
