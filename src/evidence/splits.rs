//! Split tasks with any cores and phases: their functions keep their order, and no schedule exceeds a bound.

use std::collections::HashMap;
use std::fmt::Write;

use super::case::Case;
use super::draw::{self, Draw};
use super::generate;
use crate::model::{Function, Model, TaskId};
use crate::platform::Platform;
use crate::time::Ns;

const RESOURCES: usize = 5;

/// Some of the resources from `first` on, for `reads` and `writes`. Each access takes up to `length`.
fn accesses(rng: &mut impl Draw, first: usize, length: Ns) -> String {
    let mut list = |key: &str| {
        let each = (first..RESOURCES).filter_map(|at| {
            let (is_used, length) = (rng.chance(16), rng.u64(1..=length));
            is_used.then(|| format!("{{ resource = \"r{at}\", length = \"{length}ns\" }}"))
        });
        format!("{key} = [{}]\n", each.take(2).collect::<Vec<_>>().join(", "))
    };
    list("reads") + &list("writes")
}

/// One or two split tasks among others. `load` is the most that a task asks of a core, in percent.
fn case(rng: &mut impl Draw, load: u64) -> Option<Case> {
    let (cores, unit, splits) = (rng.u64(2..=3), rng.pick(&[1, 100]), rng.u64(1..=2));
    let synchronized = rng.chance(20);
    let mut text = format!("format = 1\ncores = {cores}\nsynchronized = {synchronized}\n");
    let (tasks, mechanisms) =
        (splits + rng.u64(0..=3), rng.pick(&[&["tccp", "dbp"][..], &["msrp"], &["msrp", "mpcp", "inherit"]]));
    let (is_shared, mut periods) = (rng.chance(60), Vec::new());
    for task in 0..tasks {
        let follows = task > 0 && rng.chance(15);
        let period = if follows { periods[0] } else { unit * rng.pick(&[120, 240, 240, 300, 480]) };
        periods.push(period);
        _ = writeln!(
            text,
            "\n[[task]]\nname = \"t{task}\"\nperiod = \"{period}ns\"\npriority = {}",
            rng.u64(1..=5)
        );
        if follows {
            text += "after = \"t0\"\n";
        } else if rng.chance(25) {
            _ = writeln!(text, "arrival = \"sporadic\"\nmax_gap = \"{}ns\"", 2 * period);
        } else if rng.chance(30) {
            _ = writeln!(text, "{} = \"{}ns\"", rng.pick(&["jitter", "offset"]), rng.u64(..period / 4));
        }
        text += rng.pick(&["", "", "", "", "", "preemptive = false\n"]);
        let work = period * rng.u64(load / 2..=load) / 100;
        if task >= splits {
            _ = writeln!(text, "wcet = \"{}ns\"\ncore = {}", (work / 3).max(8 * unit), rng.u64(..cores));
            text += &accesses(rng, if is_shared { 2 } else { RESOURCES }, 2 * unit);
            continue;
        }
        text += "split = true\n";
        let count = rng.u64(2..=7);
        for at in 0..count {
            let (wcet, core) = (rng.u64(..=2 * work / count).max(4 * unit), rng.u64(..cores));
            _ = writeln!(
                text,
                "\n[[function]]\nname = \"f{task}.{at}\"\ntask = \"t{task}\"\nwcet = \"{wcet}ns\""
            );
            _ = writeln!(text, "core = {core}\nphase = {}", rng.u64(1..=3));
            text += &accesses(rng, if is_shared || task == 0 { 0 } else { RESOURCES }, unit);
            if at > 0 && rng.chance(25) {
                _ = writeln!(text, "after = \"f{task}.{}\"", rng.u64(..at));
            }
        }
    }
    for at in 0..RESOURCES {
        let has_writers = text
            .lines()
            .filter(|line| line.starts_with("writes") && line.contains(&format!("r{at}")))
            .count()
            > 1;
        let mechanism =
            if has_writers && mechanisms.contains(&"dbp") { "msrp" } else { rng.pick(mechanisms) };
        _ = writeln!(text, "\n[[resource]]\nname = \"r{at}\"\nsize = 1\nmechanism = \"{mechanism}\"");
    }
    let platform = if rng.chance(40) { generate::platform(rng, unit) } else { Platform::default() };
    Case::if_supported(&text, platform)
}

/// The rule as docs/splitting.md states it, for each pair.
fn follows(later: &Function, (number, earlier): (usize, &Function)) -> bool {
    let clash = |one: &crate::model::Access| {
        earlier.accesses.iter().any(|other| other.resource == one.resource && (other.write || one.write))
    };
    later.named.contains(&number) || later.accesses.iter().any(clash)
}

/// Plays random schedules, in which each function must start after those that it follows have ended, and each
/// job after the one before.
fn keeps_order(case: &Case, seed: u64) -> Result<(), String> {
    let model: &Model = &case.model;
    let mut jobs: HashMap<TaskId, Vec<(Ns, Ns)>> = HashMap::new();
    case.simulator().by_chance(seed, Ns::MAX / 2, 3_000, |job, _, _| {
        jobs.entry(job.task).or_default().push((job.start, job.finish));
    });
    let precedes = |earlier: TaskId, later: TaskId, lag: usize| {
        let [earlier, later] = [earlier, later].map(|task| jobs.get(&task).map_or(&[][..], Vec::as_slice));
        later
            .iter()
            .skip(lag)
            .enumerate()
            .all(|(job, own)| earlier.get(job).is_some_and(|other| other.1 <= own.0))
    };
    for body in &model.bodies {
        let part = |at: usize| body.parts.iter().find(|part| part.functions.contains(&at)).unwrap().task;
        for (at, later) in body.functions.iter().enumerate() {
            for (number, earlier) in body.functions.iter().enumerate() {
                let is_bound = number < at && part(number) != part(at) && follows(later, (number, earlier));
                if is_bound && !precedes(part(number), part(at), 0) || !precedes(part(number), part(at), 1) {
                    return Err(format!("{} starts before {} has ended", later.name, earlier.name));
                }
            }
        }
    }
    Ok(())
}

#[test]
fn functions_keep_their_order_even_in_overload() {
    let make = |rng: &mut _| Some((Draw::u64(rng, ..1000), case(rng, 250)?));
    draw::check(1, 60, make, |(seed, case)| keeps_order(case, *seed));
}

#[test]
fn bounds_hold_with_split_tasks() {
    let (mut bounded, mut reached) = (0, 0);
    let make = |rng: &mut _| {
        let load = Draw::pick(rng, &[30, 50, 80, 120]);
        Some((Draw::u64(rng, ..1000), case(rng, load)?))
    };
    draw::check(2, 80, make, |(seed, case)| {
        let (report, bounds) = case.attack(*seed, 4_000, false)?;
        for body in case.model.bodies.iter().filter(|body| body.is_spread()) {
            let Some((seen, bound)) = report.tasks[body.task].longest.zip(bounds.responses[body.task]) else {
                continue;
            };
            (bounded, reached) = (bounded + 1, reached + usize::from(seen >= bound - bound / 10));
        }
        Ok(())
    });
    // A search that got nowhere near the bounds would prove nothing.
    assert!(bounded >= 25 && reached > bounded / 5, "{reached} of {bounded}");
}

/// Two filters side by side between a source and a sink, with `more` tasks.
fn diamond(period: &str, more: &str) -> Case {
    let text = format!(
        r#"format = 1
        cores = 2
        task = [{{ name = "loop", period = "{period}", split = true, priority = 1 }}, {more}]
        function = [
            {{ name = "source", task = "loop", wcet = "1ms", core = 0 }},
            {{ name = "left", task = "loop", wcet = "98ms", core = 0, phase = 2, after = "source" }},
            {{ name = "right", task = "loop", wcet = "90ms", core = 1, after = "source" }},
            {{ name = "sink", task = "loop", wcet = "1ms", core = 0, after = ["left", "right"] }},
        ]"#
    );
    Case::new(&text, Platform::default())
}

#[test]
fn a_split_is_bounded_exactly_on_a_full_core_and_under_interference() {
    let bound = |case: &Case| case.analysis(crate::analysis::Method::Tight).responses.raw[0];
    assert_eq!(bound(&diamond("100ms", "")), Some(100_000_000));
    assert_eq!(bound(&diamond("99ms", "")), None);
    // `right` is delayed by 20 ms, and then ends after `left`.
    let case =
        diamond("200ms", r#"{ name = "other", period = "200ms", wcet = "20ms", core = 1, priority = 2 }"#);
    assert_eq!((bound(&case), case.longest(0)), (Some(112_000_000), 112_000_000));
}
