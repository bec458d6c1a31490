//! Memory and time of `plan` beside Algorithm 6 and exhaustive search, on the paper's systems.

#[expect(dead_code, reason = "only one recipe is used here")]
#[path = "../../src/sweep/systems.rs"]
mod systems;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use systems::Recipe;

/// What one `hemiola plan` found, and the milliseconds from its start to its exit.
struct Planned {
    bytes: Option<f64>,
    proved: bool,
    milliseconds: f64,
}

fn plan(model: &Path, method: &str, limit: &str) -> Planned {
    let platform = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mpc5668g.toml");
    let mut command = Command::new(env!("CARGO_BIN_EXE_hemiola"));
    command
        .args(["plan", "--json", "--platform", platform, "--method", method, "--time-limit", limit])
        .args(["--objective", "memory"])
        .arg(model);
    let start = Instant::now();
    let output = command.output().expect("hemiola starts");
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    let result: Value = serde_json::from_slice(&output.stdout).expect("hemiola prints JSON");
    let bytes = result["memory_bytes"].as_f64().filter(|_| result["search"] == "found");
    Planned { bytes, proved: result["optimal"] == true, milliseconds }
}

/// The plans of each method for the first `count` systems that have one.
fn plans<const N: usize>(resources: usize, count: usize, methods: [(&str, &str); N]) -> Vec<[Planned; N]> {
    let recipe = Recipe { resources: Some(resources), ..Recipe::for_selection() };
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let model = folder.path().join("system.toml");
    let each = (0..).map(|seed| {
        std::fs::write(&model, recipe.system(seed)).expect("the folder is writable");
        methods.map(|(method, limit)| plan(&model, method, limit))
    });
    each.filter(|plans| plans.iter().any(|plan| plan.bytes.is_some())).take(count).collect()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// The value that this share of `values` does not exceed.
fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share).ceil() as usize).max(1) - 1]
}

fn compare(resources: usize, count: usize, peer: &str, peer_name: &str) {
    let both = plans(resources, count, [("exact", "60s"), (peer, "600s")]);
    let bytes: Vec<[f64; 2]> =
        both.iter().filter_map(|[ours, theirs]| Some([ours.bytes?, theirs.bytes?])).collect();
    assert!(both.iter().all(|[ours, _]| ours.bytes.is_some()), "{peer} found a plan where we found none");
    assert!(bytes.iter().all(|[ours, theirs]| ours <= theirs), "{peer} found less memory");
    let row = |what: &str, unit: &str, [ours, theirs]: [f64; 2]| {
        let name = format!("{what}_{resources}_vs_{peer}");
        json!({"name": name, "unit": unit, "ours": ours, "peer": theirs, "peer_name": peer_name, "speedup": theirs / ours})
    };
    let mut memory = row("memory", "bytes", [0, 1].map(|at| mean(bytes.iter().map(|bytes| bytes[at]))));
    memory["peer_optimal_percent"] =
        mean(bytes.iter().map(|[ours, theirs]| if ours == theirs { 100.0 } else { 0.0 })).into();
    memory["peer_largest_gap_percent"] =
        quantile(bytes.iter().map(|[ours, theirs]| 100.0 * (theirs / ours - 1.0)), 1.0).into();
    let time =
        row("time", "ms", [0, 1].map(|at| quantile(both.iter().map(|plans| plans[at].milliseconds), 0.5)));
    println!("{memory}\n{time}");
}

fn main() {
    compare(7, 20, "exhaustive", "every combination");
    compare(20, 100, "greedy", "Algorithm 6, depth 5");
    let all = plans(20, 1000, [("exact", "1s")]);
    let proved = mean(all.iter().map(|[plan]| if plan.proved { 100.0 } else { 0.0 }));
    let time = |share| quantile(all.iter().map(|[plan]| plan.milliseconds), share);
    let row = json!({
        "name": "proved_within_1s", "unit": "% of 1000", "ours": proved, "peer": null, "peer_name": null, "speedup": null,
        "median_ms": time(0.5), "p99_ms": time(0.99),
    });
    println!("{row}");
}
