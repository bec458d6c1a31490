//! A stimulus that follows a clock, as arrivals that are at least as dense.

use super::Index;
use super::quantity::{count, number, time, time_bounds, time_of, upper_bound};
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::draft::Arrivals;
use crate::formats::number::{Decimal, Round};
use crate::formats::xml::Node;
use crate::time::Ns;

/// Clocks' multipliers are counted in these parts of one.
const PARTS: u64 = 1_000_000;

/// None if it has no least gap. `class` is without its `Stimulus`.
pub fn arrivals<'a>(
    index: &Index<'a>,
    stimulus: Node<'a>,
    class: &str,
    account: &mut Account,
) -> Result<Option<Arrivals>> {
    let least = |tag| time(stimulus, tag, Round::Down).map(|time| time.unwrap_or(0));
    let unsigned = |time: i128| time.clamp(0, Ns::MAX.into()) as Ns;
    let offset: Ns = least("offset")?;
    let mut periodic = Arrivals { offset, ..Arrivals::periodic(least("recurrence")?.max(least("period")?)) };
    if let Some(clock) = index.one(stimulus, "clock", "time base")? {
        account.assumed.about("a stimulus on a clock of varying speed stays at its fastest", stimulus.name());
        let Some([slowest, fastest]) = multipliers(clock)? else { return Ok(None) };
        let gap = |multiplier: u64, round| {
            Decimal::from(periodic.period).times(PARTS.into()).over(multiplier.into(), round)
        };
        (periodic.max_gap, periodic.period) =
            ((slowest > 0).then(|| gap(slowest, Round::Up)), gap(fastest, Round::Down));
    }
    let spread = ["jitter", "nextOccurrence", "stimulusDeviation"].iter().find_map(|tag| stimulus.child(tag));
    Ok(match (class, spread.map(time_bounds).transpose()?) {
        ("Periodic", None) => Some(periodic),
        ("Periodic", Some([Some(lower), Some(upper)])) => {
            // An arrival before time zero counts as the one a whole period later, which keeps the phase.
            let first = i128::from(offset) + lower.min(0);
            let offset =
                unsigned(if first < 0 { first.rem_euclid(periodic.period.max(1).into()) } else { first });
            Some(Arrivals { offset, jitter: unsigned(upper - lower.min(0)), ..periodic })
        }
        ("Periodic", Some(_)) => Some(Arrivals { offset, ..Arrivals::sporadic(least("minDistance")?) }),
        ("Sporadic" | "RelativePeriodic", Some([Some(lower), upper])) => {
            Some(Arrivals { offset, max_gap: upper.map(unsigned), ..Arrivals::sporadic(unsigned(lower)) })
        }
        ("PeriodicBurst", _) => {
            let (gap, length) = (least("occurrenceMinDistance")?, time(stimulus, "burstLength", Round::Up)?);
            let length = length.filter(|&length| length > 0).unwrap_or(periodic.period);
            let count = count(stimulus, "occurrenceCount")?
                .min(length.checked_div(gap).map_or(u64::MAX, |gaps| gaps.saturating_add(1)));
            // Each arrival takes a gap of the burst's length, and the rest is how late it may be.
            let jitter = length.saturating_sub(count.saturating_mul(gap));
            (count > 0).then(|| Arrivals { jitter, ..periodic }.in_bursts(count, gap))
        }
        ("PeriodicSynthetic" | "Synthetic", _) => {
            let stamps = stimulus
                .all("triggerTimes")
                .flat_map(Node::children)
                .filter(|stamp| stamp.tag().starts_with("timestamp"));
            let times =
                stimulus.all("occurrenceTimes").chain(stamps).map(|stamp| time_of(stamp, Round::Down));
            pattern(periodic, times.collect::<Result<_>>()?)
        }
        ("ArrivalCurve", _) => curve(stimulus)?,
        ("VariableRate", _) => {
            account.assumed.about("a variable rate stays at its highest, evenly spread", stimulus.name());
            let (step, Some(rates)) = (least("step")?, stimulus.child("occurrencesPerStep")) else {
                return Ok(None);
            };
            let gap = |rate: Option<Decimal>, round| {
                rate.filter(|rate| !rate.is_zero()).map(|rate| Decimal::from(step).over(rate, round))
            };
            let slowest = rates
                .child("lowerBound")
                .map_or(number(rates, "lowerBound"), |bound| number(bound, "value"))?;
            let max_gap = gap(slowest, Round::Up);
            gap(upper_bound(rates)?, Round::Down)
                .map(|period| Arrivals { max_gap, ..Arrivals::sporadic(period) })
        }
        ("Single", _) => {
            account.assumed.about("a single stimulus may come again after 1000s", stimulus.name());
            Some(Arrivals { offset: least("occurrence")?.max(least("activation")?), ..Arrivals::ONCE })
        }
        _ => None,
    })
}

/// The least and the greatest speed of `clock`, in [`PARTS`]. None if it has no greatest above zero.
fn multipliers(clock: Node<'_>) -> Result<Option<[u64; 2]>> {
    let parts = |node, attribute| {
        Ok(number(node, attribute)?.map_or(0, |value| value.times(PARTS.into()).whole(Round::Up)))
    };
    let mut speeds = Vec::new();
    match clock.class() {
        "ClockMultiplierList" => {
            let mut has_start = false;
            for entry in clock.all("entries") {
                has_start |= time(entry, "time", Round::Up)?.unwrap_or(0) == 0;
                speeds.push(parts(entry, "multiplier")?);
            }
            speeds.extend((!has_start).then_some(PARTS));
        }
        "ClockTriangleFunction" => speeds.extend([parts(clock, "min")?, parts(clock, "max")?]),
        "ClockSinusFunction" => {
            let (middle, amplitude): (u64, u64) = (parts(clock, "yOffset")?, parts(clock, "amplitude")?);
            speeds.extend([middle.saturating_sub(amplitude), middle.saturating_add(amplitude)]);
        }
        _ => {}
    }
    speeds.sort_unstable();
    Ok(speeds.first().zip(speeds.last()).map(|(&least, &most)| [least, most]).filter(|speeds| speeds[1] > 0))
}

/// Arrivals at these `times` after the start of each period.
fn pattern(periodic: Arrivals, mut times: Vec<Ns>) -> Option<Arrivals> {
    let (period, first) = (periodic.period, *times.iter().min()?);
    for time in &mut times {
        *time = (*time - first).checked_rem(period)?;
    }
    times.sort_unstable();
    let gaps = || times.iter().zip(times[1..].iter().chain([&period])).map(|(time, next)| next - time);
    let (least, most, offset) = (gaps().min()?, gaps().max()?, periodic.offset.saturating_add(first));
    Some(if least == most {
        Arrivals { offset, ..Arrivals::periodic(least) }
    } else {
        Arrivals { offset, ..periodic }.in_bursts(times.len() as u64, least)
    })
}

/// If n arrivals span at least t, then at most n - 1 come in a half-open window of t. The entry that allows the
/// lowest rate gives the burst, and the entry for two gives its gap.
fn curve(stimulus: Node<'_>) -> Result<Option<Arrivals>> {
    let (mut limits, mut gap, mut max_gap) = (Vec::new(), 0, None);
    for entry in stimulus.all("entries").chain(stimulus.all("arrivalCurveEntries")) {
        let arrivals = count(entry, "numberOfOccurrences")?.max(count(entry, "numberOfEvents")?);
        let span = time(entry, "lowerTimeBorder", Round::Down)?.unwrap_or(0);
        limits.extend((arrivals > 1 && span > 0).then(|| (arrivals - 1, span)));
        if arrivals == 2 {
            (gap, max_gap) = (span, time(entry, "upperTimeBorder", Round::Up)?.filter(|&gap| gap > 0));
        }
    }
    let best = limits.into_iter().min_by_key(|&(count, span)| (std::cmp::Reverse(span / count), count));
    Ok(best.map(|(count, span)| {
        Arrivals { max_gap: max_gap.map(|gap| gap.max(span)), ..Arrivals::sporadic(span) }
            .in_bursts(count, gap)
    }))
}
