//! A thread's timers. Each `ref` keeps a time of its own, which every use moves on by that use's period.

use std::collections::BTreeMap;

use super::events::{Event, Phase};
use crate::time::Ns;

/// How many timers of one thread are tried as the one that gives its period.
const MOST_TIMERS: usize = 64;

/// Each use of a timer in one round through the phases: its `ref`, its period, and how often its phase runs.
fn uses<'a>(phases: &[Phase<'a>]) -> impl Iterator<Item = (&'a str, Ns, u64)> {
    phases.iter().flat_map(|phase| {
        phase.events.iter().filter_map(|event| match *event {
            Event::Timer { name, period: period @ 1.., .. } => Some((name, period, phase.loops)),
            _ => None,
        })
    })
}

pub fn names<'a>(phases: &[Phase<'a>]) -> Vec<&'a str> {
    let mut names: Vec<_> = uses(phases).map(|(name, ..)| name).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Leaves one timer, if all others have always expired when the thread comes to them. The error is a reason.
pub fn keep_one(phases: &mut [Phase<'_>]) -> Result<(), &'static str> {
    let names = names(phases);
    let is_relative =
        |event: &Event<'_>| matches!(event, Event::Timer { is_absolute: false, period: 1.., .. });
    if names.len() < 2 {
        return Ok(());
    } else if phases.iter().flat_map(|phase| &phase.events).any(is_relative) {
        return Err("has several timers in relative mode, whose gaps depend on how late it runs");
    }
    let leader = names.into_iter().take(MOST_TIMERS).find(|name| leads(phases, name));
    let leader =
        leader.ok_or("waits for several timers with different refs in turn, so it has no one period")?;
    let is_kept = |event: &Event<'_>| !matches!(event, Event::Timer { name, .. } if *name != leader);
    phases.iter_mut().for_each(|phase| phase.events.retain(is_kept));
    Ok(())
}

/// Whether no other timer is ever ahead of `leader`, once the thread has waited for that.
fn leads(phases: &[Phase<'_>], leader: &str) -> bool {
    let mut times = BTreeMap::<&str, u128>::new();
    // The times move on steadily, so the first two and the last run of a phase show all.
    for phase in phases.iter().chain(phases) {
        for (runs, is_seen) in [(1, true), (1, true), (phase.loops.saturating_sub(3), false), (1, true)]
            .into_iter()
            .take(if phase.loops < 3 { phase.loops as usize } else { 4 })
        {
            for (name, period, _) in uses(std::slice::from_ref(phase)) {
                let time = times.entry(name).or_default();
                *time = time.saturating_add(u128::from(period) * u128::from(runs));
                if is_seen && times.get(leader).is_some_and(|&lead| times[name] > lead) {
                    return false;
                }
            }
        }
    }
    times.values().max() == times.get(leader)
}

/// The count, the gap and the period of a burst, if the gaps are many short ones and one long one.
pub fn burst(phases: &[Phase<'_>]) -> Option<(u64, Ns, Ns)> {
    let mut counts = BTreeMap::<Ns, u64>::new();
    for (_, period, loops) in uses(phases) {
        let count = counts.entry(period).or_default();
        *count = count.saturating_add(loops);
    }
    let [(gap, short @ 2..=1000), (rest, 1)] = Vec::from_iter(counts)[..] else { return None };
    Some((short + 1, gap, gap.saturating_mul(short).saturating_add(rest)))
}
