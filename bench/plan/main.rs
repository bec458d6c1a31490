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
    /// Whether it showed that there is no plan.
    impossible: bool,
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
    Planned {
        bytes,
        proved: result["optimal"] == true,
        impossible: result["search"] == "none_exists",
        milliseconds,
    }
}

/// The plans of each method for one system after another. Their cores and priorities are given.
fn plans<const N: usize>(resources: usize, methods: [(&str, &str); N]) -> impl Iterator<Item = [Planned; N]> {
    let recipe = Recipe { resources: Some(resources), ..Recipe::for_selection() };
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    (0..).map(move |seed| {
        let model = folder.path().join("system.toml");
        std::fs::write(&model, recipe.system(seed)).expect("the folder is writable");
        methods.map(|(method, limit)| plan(&model, method, limit))
    })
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

/// Compares on the first `count` systems for which both find a plan.
fn compare(resources: usize, count: usize, peer: &str, peer_name: &str) {
    let is_exact = peer == "exhaustive";
    let solved = plans(resources, [("exact", "60s"), (peer, "600s")]).filter_map(|[ours, theirs]| {
        if is_exact {
            assert_eq!(ours.bytes, theirs.bytes, "{peer} found another optimum");
        }
        let least = theirs.bytes?;
        let own = ours.bytes.filter(|own| *own <= least).expect("the peer finds no better plan");
        Some(([own, least], [ours.milliseconds, theirs.milliseconds]))
    });
    let (bytes, times): (Vec<[f64; 2]>, Vec<[f64; 2]>) = solved.take(count).unzip();
    let row = |what: &str, unit: &str, pairs: &[[f64; 2]]| {
        let [ours, theirs] = [0, 1].map(|at| pairs.iter().map(|pair| pair[at]).collect::<Vec<_>>());
        let name = format!("{what}_{resources}_vs_{peer}");
        json!({"name": name, "unit": unit, "ours": ours, "peer": theirs, "peer_name": peer_name, "same_guarantee": is_exact})
    };
    let mut memory = row("memory", "bytes", &bytes);
    memory["statistic"] = "mean".into();
    memory["peer_optimal_percent"] =
        mean(bytes.iter().map(|[ours, theirs]| if ours == theirs { 100.0 } else { 0.0 })).into();
    memory["peer_largest_gap_percent"] =
        quantile(bytes.iter().map(|[ours, theirs]| 100.0 * (theirs / ours - 1.0)), 1.0).into();
    println!("{memory}\n{}", row("time", "ms", &times));
}

fn main() {
    compare(7, 20, "exhaustive", "every combination");
    compare(20, 100, "greedy", "Algorithm 6, depth 5");
    // No system is left out: one that the second leaves open counts against the share.
    let all: Vec<_> = plans(20, [("exact", "1s")]).take(1000).map(|[plan]| plan).collect();
    let percent =
        |test: fn(&Planned) -> bool| mean(all.iter().map(|plan| if test(plan) { 100.0 } else { 0.0 }));
    let is_optimal = |plan: &Planned| plan.bytes.is_some() && plan.proved;
    let (optimal, impossible) = (percent(is_optimal), percent(|plan| plan.impossible));
    let time = |share| quantile(all.iter().map(|plan| plan.milliseconds), share);
    let row = json!({
        "name": "proved_within_1s", "unit": "% of 1000", "ours": optimal + impossible, "peer": null, "peer_name": null,
        "same_guarantee": false, "optimal_percent": optimal, "impossible_percent": impossible,
        "median_ms": time(0.5), "p99_ms": time(0.99),
    });
    println!("{row}");
}
