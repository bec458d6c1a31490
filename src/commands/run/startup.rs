//! The parts of `hemiola run` that run the start-up steps alone: in every way, or with one failing.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::cli::run::Arguments;
use crate::commands::planning::interrupted;
use crate::commands::startup::Startup;
use crate::commands::steps::{Observed, Trial};
use crate::commands::{Listener, Outcome};
use crate::error::{Error, Result};
use crate::host::{Machine, Mode, Signal, SyntheticStartup};
use crate::input::{closest, quoted};
use crate::model::{Model, PerCore, PerStep};
use crate::tables::StartupRows;
use crate::time::Ns;
use crate::trace::Step;

const WAYS: [(Mode, Signal); 7] = [
    (Mode::Sequential, Signal::Semaphore),
    (Mode::Dynamic, Signal::Semaphore),
    (Mode::Dynamic, Signal::Queue),
    (Mode::Dynamic, Signal::Spin),
    (Mode::Planned, Signal::Semaphore),
    (Mode::Planned, Signal::Queue),
    (Mode::Planned, Signal::Spin),
];
const MOST_ROUNDS: usize = 15;
/// The runtime's queues take no more producers than this.
const MOST_CORES_WITH_QUEUES: usize = 255;

/// `model` has `startup` written into it. Each round tries every way once. Rounds begin until `duration` has passed.
pub fn trials(
    machine: &Machine,
    model: &Model,
    startup: &Startup,
    duration: Ns,
    listener: &dyn Listener,
) -> Result<Vec<Trial>> {
    let overall = &startup.overall;
    let Some(rows) = &StartupRows::new(model) else { return Ok(Vec::new()) };
    let order = |mode| match mode {
        Mode::Sequential => ("sequence", overall.sequential_ns),
        Mode::Dynamic => ("dynamic", overall.dynamic_ns),
        Mode::Planned => ("planned", overall.figures.makespan_ns),
    };
    let possible =
        WAYS.into_iter().filter(|way| way.1 != Signal::Queue || model.cores <= MOST_CORES_WITH_QUEUES);
    let mut ways: Vec<_> = possible.map(|way| (way, Vec::new(), Vec::new())).collect();
    let round: Ns = ways.iter().map(|&((mode, _), ..)| order(mode).1).sum();
    let bar = listener.bar("start-up").with_message("(Ctrl-C stops)");
    bar.set_length(round * duration.div_ceil(round.max(1)).min(MOST_ROUNDS as u64));
    let (began, cpus) = (Instant::now(), &machine.cpus[..model.cores]);
    for _ in 0..MOST_ROUNDS {
        for (way, lengths, delays) in &mut ways {
            let ran = SyntheticStartup::new(cpus, rows, *way, None, Some(interrupted())).run()?;
            if interrupted().load(Ordering::Relaxed) {
                return Err(Error::new("interrupted during the start-up"));
            }
            lengths.extend(ran.iter().map(|step| step.finish).max());
            delays.extend(handovers(model, &ran).filter(|_| way.0 != Mode::Sequential));
            bar.inc(order(way.0).1);
        }
        if began.elapsed() >= Duration::from_nanos(duration) {
            break;
        }
    }
    let trials = ways.into_iter().map(|((mode, signal), mut lengths, mut delays)| {
        lengths.sort_unstable();
        delays.sort_unstable();
        Trial {
            order: order(mode).0,
            signal: (mode != Mode::Sequential).then_some(match signal {
                Signal::Semaphore => "semaphore",
                Signal::Queue => "queue",
                Signal::Spin => "spin",
            }),
            ideal_ns: order(mode).1,
            rounds: lengths.len(),
            min_ns: lengths.first().copied(),
            median_ns: median(&lengths),
            max_ns: lengths.last().copied(),
            handovers: delays.len(),
            handover_ns: median(&delays),
        }
    });
    Ok(trials.collect())
}

fn median(ascending: &[Ns]) -> Option<Ns> {
    let sum = ascending.get(ascending.len() / 2)? + ascending[(ascending.len() - 1) / 2];
    Some(sum / 2)
}

/// For each step that a free core had to wait for: how long after it became ready it started.
fn handovers<'a>(model: &'a Model, ran: &'a [Step]) -> impl Iterator<Item = Ns> + 'a {
    let mut finishes = PerStep::from(vec![0; model.steps.len()]);
    let mut free_at = PerCore::from(vec![0; model.cores]);
    ran.iter().filter_map(move |step| {
        finishes[step.step] = step.finish;
        let free = std::mem::replace(&mut free_at[step.core], step.finish);
        let ready = model.steps[step.step].after.iter().map(|&earlier| finishes[earlier]).max()?;
        (ready > free).then(|| step.start.saturating_sub(ready))
    })
}

#[derive(Serialize)]
pub struct Rehearsed {
    file: String,
    pub startup: Observed,
}

impl Outcome for Rehearsed {
    fn passes(&self) -> bool {
        false
    }
}

/// Runs the planned start-up once with the step `name` failing.
pub fn rehearse_failure(arguments: &Arguments, name: &str, listener: &dyn Listener) -> Result<Rehearsed> {
    let (model, _, machine) = &super::admit(arguments, listener)?;
    let names = model.steps.iter().map(|step| step.name.as_str());
    let (Some(failing), Some(rows)) =
        (model.steps.position(|step| step.name == name), &StartupRows::new(model))
    else {
        let help = closest(name, names).map(|meant| format!("did you mean {}?", quoted(meant)));
        return Err(Error::new(format!("{} has no step {}", model.source.name, quoted(name)))
            .help(help.unwrap_or_else(|| "give --fail the name of a [[step]]".into())));
    };
    let (cpus, way) = (&machine.cpus[..model.cores], (Mode::Planned, Signal::Semaphore));
    let steps = SyntheticStartup::new(cpus, rows, way, Some(failing), None).run()?.into_iter().collect();
    Ok(Rehearsed { file: model.source.name.clone(), startup: Observed::new(model, &steps) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handover_counts_only_where_a_free_core_waited_for_another() {
        let text = r#"format = 1
            cores = 2
            step = [
                { name = "a", time = "1ms" },
                { name = "b", time = "1ms", after = ["a"] },
                { name = "c", time = "1ms", after = ["a"] },
                { name = "d", time = "1ms", after = ["b"] },
            ]"#;
        let ran = [(0, 0, 5, 100), (1, 0, 101, 200), (2, 1, 130, 300), (3, 1, 302, 400)].map(
            |(step, core, start, finish): (usize, usize, _, _)| Step {
                step: step.into(),
                core: core.into(),
                start,
                finish,
                ok: true,
            },
        );
        assert!(handovers(&Model::parse("m", text).unwrap(), &ran).eq([30]));
        assert_eq!([&[][..], &[4], &[2, 4], &[1, 2, 9]].map(median), [None, Some(4), Some(3), Some(2)]);
    }
}
