//! One model's memory as its execution times grow: the curve of the paper's figure 19.

use std::time::Duration;

use super::{Chart, Sweep};
use crate::analysis::Bounds;
use crate::deployment::Deployment;
use crate::error::Result;
use crate::model::{Mechanism, Model, Preemption, TaskKind};
use crate::plan::{self, Control, Options};
use crate::platform::Platform;

const LOADS: [u32; 11] = [50, 60, 70, 75, 80, 85, 90, 92, 94, 96, 98];
const LIMIT: Duration = Duration::from_secs(10);

pub fn charts(sweep: &Sweep<'_>, platform: &Platform) -> Result<Vec<Chart>> {
    let engine = Model::parse("engine-800mhz.toml", include_str!("../../examples/engine-800mhz.toml"))?;
    let model = sweep.model.unwrap_or(&engine);
    let mut points = Vec::new();
    for (done, load) in (0..).zip(LOADS) {
        (sweep.on_progress)(done, LOADS.len() as u64);
        let model = &scaled(model, platform, load);
        let planned = |method| {
            plan::plan(
                model,
                platform,
                &Options { method, objective: plan::Objective::Memory, ..Options::default() },
                &Control::within(LIMIT),
            )
        };
        let exact = planned(plan::Method::Exact)?;
        let Some(score) = exact.score else {
            points.push([None; 5]);
            continue;
        };
        // What the planned cores and priorities would need with no lock that can be avoided.
        let wait_free = |wanted: Mechanism| {
            let mut choices = exact.choices.clone();
            for (at, _) in
                model.resources.iter_enumerated().filter(|(_, one)| one.mechanisms.contains(&wanted))
            {
                choices.mechanism[at] = wanted;
            }
            Bounds::of(&Deployment::new(model, platform, choices)).memory
        };
        let greedy = planned(plan::Method::Greedy)?.score.map(|score| score.memory);
        let [tccp, dbp] = [Mechanism::Tccp, Mechanism::Dbp].map(wait_free);
        points.push([tccp, dbp, greedy, Some(score.memory), Some(exact.lower_bound)]);
    }
    let title = format!("Memory against load: {}", model.source.name);
    let axes = ["mean load of a core (%)", "bytes"];
    let chart = Chart::new("memory-by-load".into(), title, axes, &LOADS.map(f64::from));
    let names = &["all tccp", "all dbp", "greedy", "plan", "plan, lower bound"];
    Ok(vec![chart.with(names, |at, point| points[point][at].map(|bytes| bytes as f64))])
}

/// `model` with all wcets and given lengths scaled, so that its cores carry `percent` on average.
fn scaled(model: &Model, platform: &Platform, percent: u32) -> Model {
    let load: f64 = model
        .tasks
        .iter()
        .map(|task| platform.execution(model, task, task.cores[0]) as f64 / task.period as f64)
        .sum();
    let factor = f64::from(percent) / 100.0 * model.cores as f64 / load;
    let mut model = model.clone();
    for task in &mut model.tasks {
        let stretch = match &mut task.kind {
            TaskKind::Thread { preemption: Preemption::Cooperative { stretch }, .. } => Some(stretch),
            TaskKind::Thread { .. } | TaskKind::Handler => None,
        };
        for wcet in task.wcets.iter_mut().chain([&mut task.wcet]).chain(stretch) {
            *wcet = ((*wcet as f64 * factor) as u64).max(1);
        }
        task.accesses
            .iter_mut()
            .flat_map(|access| &mut access.length)
            .for_each(|length| *length = (*length as f64 * factor) as u64);
    }
    model
}
