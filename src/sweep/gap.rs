//! How far the paper's heuristic is from the optimum, by search depth: its figure 18.

use super::systems::Recipe;
use super::{Chart, Sweep, mean, percent};
use crate::error::Result;
use crate::plan;
use crate::plan::greedy::{self, Improvement};
use crate::platform::Platform;

/// Each further level of the refinement takes three times as long.
const DEEPEST_REFINEMENT: usize = 6;
const DEEPEST_BACKTRACKING: usize = 10;

pub fn charts(sweep: &Sweep<'_>, platform: &Platform) -> Result<Vec<Chart>> {
    let measured = sweep.measure(&[Recipe::for_selection()], |model, placed| {
        let Some(optimum) = plan::least_memory(model, platform, placed, false) else { return Ok(None) };
        // The gap in percent at each depth. No deeper search is worse, so one that has closed it ends the series.
        let gaps = |improvement: fn(usize) -> Improvement, deepest| {
            let mut memory = None;
            let gap = |depth| {
                if memory != Some(optimum) {
                    memory = greedy::memory(model, platform, placed, improvement(depth));
                }
                memory.map(|memory| 100.0 * (memory as f64 / optimum as f64 - 1.0))
            };
            (0..=deepest).map(gap).collect::<Option<Vec<f64>>>()
        };
        Ok(gaps(Improvement::Refinement, DEEPEST_REFINEMENT)
            .zip(gaps(Improvement::Backtracking, DEEPEST_BACKTRACKING))
            .map(<[_; 2]>::from))
    })?;

    let systems: Vec<_> = measured[0].iter().flatten().collect();
    let chart = |name: &str, what: &str, quantity, statistic: &dyn Fn(Vec<f64>) -> Option<f64>| {
        let title = format!("{what}: {} systems with 20 resources", systems.len());
        let depths = Vec::from_iter((0..=DEEPEST_BACKTRACKING).map(|depth| depth as f64));
        let chart = Chart::new(name.into(), title, ["search depth", quantity], &depths);
        chart.with(&["refinement", "backtracking"], |at, depth| {
            statistic(systems.iter().filter_map(|gaps| gaps[at].get(depth).copied()).collect())
        })
    };
    let excess = "memory above the optimum (%)";
    Ok(vec![
        chart("gap-mean", "The heuristic's mean gap", excess, &|gaps| mean(gaps.into_iter())),
        chart("gap-largest", "The heuristic's largest gap", excess, &|gaps| {
            gaps.into_iter().reduce(f64::max)
        }),
        chart("gap-none", "How often the heuristic is optimal", "systems (%)", &|gaps| {
            percent(gaps.into_iter().map(|gap| gap == 0.0))
        }),
    ])
}
