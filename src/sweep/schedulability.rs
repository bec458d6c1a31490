//! The share of systems that is schedulable, against load: the paper's figures 15 to 17.

use super::systems::{Recipe, SCHEMES};
use super::{Chart, Sweep, all_on, percent};
use crate::analysis::{Analyzer, Method};
use crate::error::Result;
use crate::model::{Choices, Mechanism, Model};
use crate::plan;
use crate::platform::Platform;

const LOADS: [u64; 12] = [40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 90, 95];
const CURVES: [(&str, Mechanism, Method); 6] = [
    ("dbp", Mechanism::Dbp, Method::Tight),
    ("tccp", Mechanism::Tccp, Method::Tight),
    ("msrp", Mechanism::Msrp, Method::Tight),
    ("msrp, classic", Mechanism::Msrp, Method::Classic),
    ("mpcp", Mechanism::Mpcp, Method::Tight),
    ("mpcp, classic", Mechanism::Mpcp, Method::Classic),
];

pub fn charts(sweep: &Sweep<'_>, platform: &Platform) -> Result<Vec<Chart>> {
    let at_each_load = |recipe: Recipe| LOADS.map(|load| Recipe { load: load..=load, ..recipe.clone() });
    let kinds = [("random", true), ("copy", false)]
        .into_iter()
        .flat_map(|lengths| SCHEMES.map(|scheme| (lengths, scheme)));
    let recipes = kinds.clone().flat_map(|((_, random_lengths), scheme)| {
        at_each_load(Recipe { scheme: Some(scheme), random_lengths, load: 0..=0, resources: None })
    });
    let verdicts = |model: &Model, placed: &Choices| {
        let holds = |mechanism, method| {
            let analyzer = &Analyzer::new(model, platform, method);
            analyzer.feasible(&all_on(analyzer, placed, mechanism)).is_some()
        };
        CURVES.map(|(_, mechanism, method)| holds(mechanism, method))
    };
    let measured =
        sweep.measure(&recipes.collect::<Vec<_>>(), |model, placed| Ok(verdicts(model, placed)))?;
    let mut charts = Vec::new();
    for (((lengths, random), scheme), points) in kinds.zip(measured.chunks(LOADS.len())) {
        let sections = if random { "sections of 1% to 10% of a wcet" } else { "sections as long as a copy" };
        let title = format!("Schedulable systems: {} sharing, {sections}", scheme.name);
        let y = |at: usize, point: usize| percent(points[point].iter().map(|holds| holds[at]));
        charts.push(
            empty(format!("schedulable-{lengths}-{}", scheme.name), title).with(&CURVES.map(|one| one.0), y),
        );
    }

    // As in the paper, only systems that are schedulable with wait-free mechanisms count.
    let measured = sweep.measure(&at_each_load(Recipe::for_selection()), |model, placed| {
        let [wait_free, _, msrp, _, mpcp, _] = verdicts(model, placed);
        Ok(wait_free.then(|| [msrp || mpcp || locks_can_do(model, platform, placed), msrp, mpcp]))
    })?;
    let title = "Schedulable with locks only: 20 global resources".into();
    let y = |at: usize, point: usize| percent(measured[point].iter().flatten().map(|holds| holds[at]));
    charts
        .push(empty("schedulable-locks-only".into(), title).with(&["best mix of locks", "msrp", "mpcp"], y));
    Ok(charts)
}

fn empty(name: String, title: String) -> Chart {
    Chart::new(name, title, ["load of each core (%)", "schedulable (%)"], &LOADS.map(|load| load as f64))
}

fn locks_can_do(model: &Model, platform: &Platform, placed: &Choices) -> bool {
    let mut model = model.clone();
    model.resources.iter_mut().for_each(|resource| resource.mechanisms.retain(|one| one.is_lock()));
    plan::least_memory(&model, platform, placed, true).is_some()
}
