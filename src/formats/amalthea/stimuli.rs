//! Stimuli to streams of arrivals that are at least as dense.

use std::collections::HashMap;

use super::Index;
use super::arrivals::arrivals;
use super::path::Triggers;
use super::quantity::count;
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::draft::Release;
use crate::formats::xml::Node;
use crate::input::quoted;

/// A stimulus that needs more streams than this is refused.
const MOST_STREAMS: u64 = 64;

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
                    "PeriodicBurstStimulus" if count(stimulus, "occurrenceCount")? == 0 => {
                        format!("the burst {name} has no occurrenceCount, which is its count of arrivals")
                    }
                    _ if stimulus.references("clock").next().is_some() => {
                        format!("the stimulus {name} follows a clock with no highest multiplier")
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
                    Release::Join(_) => {}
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
                let found = arrivals(self.index, stimulus, class, account)?;
                releases.extend(found.filter(|arrivals| arrivals.period > 0).map(Release::Clock));
            }
        }
        Ok(releases)
    }
}
