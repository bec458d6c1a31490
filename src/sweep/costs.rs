//! Memory and overhead against the number of resources: the paper's figures 14 and 6 to 9.

use super::systems::{Recipe, SCHEMES};
use super::{Chart, Sweep, all_on, mean};
use crate::analysis::{Analyzer, Method};
use crate::error::Result;
use crate::model::{Mechanism, Model};
use crate::platform::{Costs, Platform};

const RESOURCES: [usize; 7] = [1, 5, 10, 15, 20, 25, 30];
/// The greatest common divisor of the periods.
const TIMER_PERIOD_NS: f64 = 5e6;

fn recipes() -> Vec<Recipe> {
    let recipe = |scheme, count| Recipe {
        scheme: Some(scheme),
        random_lengths: false,
        load: 40..=95,
        resources: Some(count),
    };
    SCHEMES.into_iter().flat_map(|scheme| RESOURCES.map(|count| recipe(scheme, count))).collect()
}

fn empty(name: String, title: String, quantity: &'static str) -> Chart {
    Chart::new(name, title, ["shared resources", quantity], &RESOURCES.map(|count| count as f64))
}

pub fn memory(sweep: &Sweep<'_>, platform: &Platform) -> Result<Vec<Chart>> {
    const CURVES: [(&str, Mechanism); 4] = [
        ("tccp", Mechanism::Tccp),
        ("dbp", Mechanism::Dbp),
        ("hybrid", Mechanism::Hybrid),
        ("locks", Mechanism::Msrp),
    ];
    let measured = sweep.measure(&recipes(), |model, placed| {
        let analyzer = &Analyzer::new(model, platform, Method::Tight);
        // Buffer counts mean little where deadlines are missed.
        let fits = analyzer.feasible(&all_on(analyzer, placed, Mechanism::Dbp)).is_some();
        let memory = |&(_, one): &_| analyzer.analyze(&all_on(analyzer, placed, one)).memory.filter(|_| fits);
        Ok(CURVES.iter().map(memory).collect::<Option<Vec<_>>>())
    })?;
    let charts = SCHEMES.iter().zip(measured.chunks(RESOURCES.len())).map(|(scheme, points)| {
        let (name, title) =
            (format!("memory-{}", scheme.name), format!("Mean memory: {} sharing", scheme.name));
        let y = |at: usize, point: usize| mean(points[point].iter().flatten().map(|bytes| bytes[at] as f64));
        empty(name, title, "bytes").with(&CURVES.map(|curve| curve.0), y)
    });
    Ok(charts.collect())
}

pub fn overhead(sweep: &Sweep<'_>, platform: &Platform) -> Result<Vec<Chart>> {
    let costs = &platform.costs;
    // The last two rows of the paper's table II, which only its own platform has.
    let flows = &Costs { dbp_write: 3184, dbp_read: 1059, tccp_write: 317, tccp_read: 434, ..costs.clone() };
    let mut curves = vec![
        ("mpcp", Mechanism::Mpcp, costs),
        ("msrp", Mechanism::Msrp, costs),
        ("dbp", Mechanism::Dbp, costs),
        ("tccp", Mechanism::Tccp, costs),
    ];
    if sweep.platform.is_none() {
        curves.extend([("dbp, flow", Mechanism::Dbp, flows), ("tccp, flow", Mechanism::Tccp, flows)]);
    }
    let measured = sweep.measure(&recipes(), |model, _| {
        Ok(Vec::from_iter(
            curves.iter().map(|&(_, mechanism, costs)| per_timer_period(model, mechanism, costs)),
        ))
    })?;
    let (mut charts, names) = (Vec::new(), Vec::from_iter(curves.iter().map(|curve| curve.0)));
    for (scheme, points) in SCHEMES.iter().zip(measured.chunks(RESOURCES.len())) {
        for (which, kind) in ["average", "largest"].into_iter().enumerate() {
            let title = format!("The {kind} overhead of a core in 5 ms: {} sharing", scheme.name);
            let chart = empty(format!("overhead-{kind}-{}", scheme.name), title, "microseconds");
            charts.push(
                chart.with(&names, |at, point| mean(points[point].iter().map(|curves| curves[at][which]))),
            );
        }
    }
    Ok(charts)
}

/// The overhead of a core in one period of the timer, in microseconds: on average, and if one job
/// of every task falls in it.
fn per_timer_period(model: &Model, mechanism: Mechanism, costs: &Costs) -> [f64; 2] {
    model.tasks.iter().fold([0.0; 2], |[average, largest], task| {
        let each = task.accesses.iter().map(|access| {
            costs.access(mechanism, true, access.write, model.resources[access.resource].readers.len())
        });
        let job = each.map(|cost| cost as f64).sum::<f64>() / 1000.0 / model.cores as f64;
        [average + job * TIMER_PERIOD_NS / task.period as f64, largest + job]
    })
}
