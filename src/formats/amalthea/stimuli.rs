//! Stimuli to streams of arrivals that are at least as dense.

use std::collections::HashMap;

use super::Index;
use super::path::Triggers;
use super::quantity::{count, time, time_bounds, time_of, upper_bound};
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::draft::{Arrivals, Release};
use crate::formats::number::{Decimal, Round};
use crate::formats::xml::Node;
use crate::input::quoted;
use crate::time::Ns;

/// A stimulus that needs more streams than this is refused.
const MOST_STREAMS: u64 = 64;
/// The period that stands for "once".
const ONCE: Ns = 1_000_000_000_000;

pub struct Stimuli<'a, 'b> {
    pub index: &'b Index<'a>,
    /// The id of each process.
    pub ids: &'b HashMap<Node<'a>, usize>,
    /// For each stimulus, the processes that trigger it.
    pub triggers: HashMap<Node<'a>, Vec<(usize, Triggers)>>,
}

impl<'a> Stimuli<'a, '_> {
    /// The releases of `process`, or why they have no bound.
    pub fn releases(
        &self,
        process: Node<'a>,
        account: &mut Account,
    ) -> Result<std::result::Result<Vec<Release>, String>> {
        let mut all = Vec::new();
        for stimulus in self.index.each(process, "stimuli", "stimulus")? {
            let mut releases = self.of(stimulus, account)?;
            if releases.is_empty() || (all.len() + releases.len()) as u64 > MOST_STREAMS {
                let (class, name) = (stimulus.class(), quoted(stimulus.name()));
                return Ok(Err(match class {
                    _ if !releases.is_empty() => {
                        format!("may be activated over {MOST_STREAMS} times at once")
                    }
                    "InterProcess" | "InterProcessStimulus" => {
                        format!("no task triggers the stimulus {name}")
                    }
                    _ => format!("the {class} {name} has no least gap"),
                }));
            }
            let conditions =
                ["executionCondition", "enablingModeValueList", "disablingModeValueList", "counter"];
            if conditions.iter().any(|tag| stimulus.child(tag).is_some()) {
                account
                    .assumed
                    .about("a stimulus with a condition or a counter may fire every time", stimulus.name());
                releases.iter_mut().for_each(|release| match release {
                    Release::Clock(arrivals) => arrivals.max_gap = None,
                    Release::Trigger { always, .. } => *always = false,
                });
            }
            all.extend(releases);
        }
        Ok(if all.is_empty() { Err("has no stimulus".into()) } else { Ok(all) })
    }

    /// None if the stimulus has no least gap.
    fn of(&self, stimulus: Node<'a>, account: &mut Account) -> Result<Vec<Release>> {
        let mut releases = Vec::new();
        match stimulus.class().trim_end_matches("Stimulus") {
            "InterProcess" => {
                for &(by, Triggers { most, least, early }) in
                    self.triggers.get(&stimulus).into_iter().flatten()
                {
                    let trigger = |nth| Release::Trigger { by, at_end: !early, always: nth < least };
                    releases.extend((0..most.min(MOST_STREAMS + 1)).map(trigger));
                }
            }
            "Event" => {
                for event in self.index.each(stimulus, "triggeringEvents", "event")? {
                    let by = self
                        .index
                        .find(event, "entity", "process")
                        .and_then(|process| self.ids.get(&process));
                    let Some((&by, kind @ ("terminate" | "start" | "activate"))) =
                        by.zip(event.get("eventType"))
                    else {
                        return Ok(Vec::new());
                    };
                    releases.push(Release::Trigger { by, at_end: kind == "terminate", always: true });
                }
            }
            class => {
                let streams = clocked(stimulus, class, account)?;
                if streams.iter().all(|stream| stream.period > 0) {
                    releases.extend(streams.into_iter().map(Release::Clock));
                }
            }
        }
        Ok(releases)
    }
}

fn clocked(stimulus: Node<'_>, class: &str, account: &mut Account) -> Result<Vec<Arrivals>> {
    let least = |tag| time(stimulus, tag, Round::Down).map(|time| time.unwrap_or(0));
    let unsigned = |time: i128| time.clamp(0, Ns::MAX.into()) as Ns;
    let copies = |stream, count: u64| vec![stream; count.min(MOST_STREAMS + 1) as usize];
    let offset: Ns = least("offset")?;
    let periodic = Arrivals { offset, ..Arrivals::periodic(least("recurrence")?.max(least("period")?)) };
    let spread = ["jitter", "nextOccurrence", "stimulusDeviation"].iter().find_map(|tag| stimulus.child(tag));
    Ok(match (class, spread.map(time_bounds).transpose()?) {
        ("Periodic", None) => vec![periodic],
        ("Periodic", Some([Some(lower), Some(upper)])) => {
            let offset = unsigned(i128::from(offset) + lower.min(0));
            vec![Arrivals { offset, jitter: unsigned(upper - lower.min(0)), ..periodic }]
        }
        ("Periodic", Some(_)) => vec![Arrivals { offset, ..Arrivals::sporadic(least("minDistance")?) }],
        ("Sporadic" | "RelativePeriodic", Some([Some(lower), upper])) => {
            vec![Arrivals { offset, max_gap: upper.map(unsigned), ..Arrivals::sporadic(unsigned(lower)) }]
        }
        ("PeriodicBurst", _) => {
            let length = time(stimulus, "burstLength", Round::Up)?.unwrap_or(periodic.period);
            copies(Arrivals { jitter: length, lag: length, ..periodic }, count(stimulus, "occurrenceCount")?)
        }
        ("PeriodicSynthetic" | "Synthetic", _) => {
            let stamps = stimulus.all("triggerTimes").filter_map(|entry| entry.child("timestamp"));
            let at = |stamp| {
                Ok(Arrivals { offset: offset.saturating_add(time_of(stamp, Round::Down)?), ..periodic })
            };
            stimulus.all("occurrenceTimes").chain(stamps).map(at).collect::<Result<_>>()?
        }
        ("ArrivalCurve", _) => {
            // If n arrivals span at least t, then n - 1 streams with a least gap of t can take them in turn.
            let mut limits = Vec::new();
            for entry in stimulus.all("entries").chain(stimulus.all("arrivalCurveEntries")) {
                limits.push((
                    count(entry, "numberOfOccurrences")?,
                    time(entry, "lowerTimeBorder", Round::Down)?.unwrap_or(0),
                ));
            }
            let tightest = limits.into_iter().filter(|&(arrivals, span)| arrivals > 1 && span > 0).min();
            tightest.map_or(Vec::new(), |(arrivals, span)| copies(Arrivals::sporadic(span), arrivals - 1))
        }
        ("VariableRate", _) => {
            account.assumed.about("a variable rate stays at its highest, evenly spread", stimulus.name());
            let (step, most) =
                (least("step")?, stimulus.child("occurrencesPerStep").map(upper_bound).transpose()?);
            let most = most.flatten().filter(|most| !most.is_zero());
            most.map(|most| Arrivals::sporadic(Decimal::from(step).over(most, Round::Down)))
                .into_iter()
                .collect()
        }
        ("Single", _) => {
            account.assumed.about("a single stimulus may come again after 1000s", stimulus.name());
            vec![Arrivals {
                offset: least("occurrence")?.max(least("activation")?),
                ..Arrivals::sporadic(ONCE)
            }]
        }
        _ => Vec::new(),
    })
}
