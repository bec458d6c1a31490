//! Times the analysis against the same linear programs solved by GLPK, on one thread.

mod glpk;
#[path = "../../tests/programs/mod.rs"]
mod programs;

use std::hint::black_box;
use std::time::Instant;

use hemiola::{Model, Platform, analyze};
use programs::{Form, Protocol, Set};
use serde_json::json;

const SETS: usize = 75;
const IN_A_ROW: usize = 10;
const REPETITIONS: usize = 3;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The result of `work`, and the microseconds that it took.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let result = black_box(work());
    (result, start.elapsed().as_secs_f64() * 1e6)
}

/// Two rows: against the programs as published, and against their merged form.
fn rows(protocol: Protocol) {
    let mut random = fastrand::Rng::with_seed(1);
    let platform = Platform::default();
    // For each set: our time, and that of each form.
    let mut medians = [Vec::new(), Vec::new(), Vec::new()];
    let (mut bounds, mut equal) = (0, 0);
    for at in 0..SETS {
        // The programs stop at the first miss, so only on a set that they accept do both sides bound every task.
        let is_accepted = |set: &Set| programs::responses(set, protocol, Form::Merged, glpk::solve).is_some();
        let mut sets = std::iter::repeat_with(|| Set::random(&mut random, [2, 4, 8][at % 3]));
        let set = sets.find(is_accepted).expect("the sets never end");
        let model = Model::parse("set", &set.to_toml(protocol.name())).expect("the set is a valid model");
        let mut times = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..REPETITIONS {
            // A search calls the analysis many times in a row, as the programs call their solver.
            let analyses = || {
                (0..IN_A_ROW)
                    .map(|_| analyze(&model, &platform).expect("the model is complete"))
                    .collect::<Vec<_>>()
            };
            let (analyses, time) = timed(analyses);
            times[0].push(time / IN_A_ROW as f64);
            for (form, times) in [Form::Published, Form::Merged].into_iter().zip(&mut times[1..]) {
                let (optimum, time) = timed(|| programs::responses(&set, protocol, form, glpk::solve));
                times.push(time);
                let optimum = optimum.expect("both forms accept the set");
                let ours = analyses[0].responses_ns();
                assert_eq!(ours.len(), optimum.len());
                for (bound, micros) in ours.iter().zip(optimum) {
                    // With MPCP the analysis has further bounds, and takes the least.
                    let may_be_tighter = protocol == Protocol::Mpcp;
                    let is_equal = *bound == Some(micros * 1000);
                    let is_tighter = bound.is_some_and(|bound| bound < micros * 1000);
                    assert!(is_equal || (may_be_tighter && is_tighter), "set {at} differs from the program");
                    bounds += 1;
                    equal += u32::from(is_equal);
                }
            }
        }
        medians.iter_mut().zip(times).for_each(|(medians, times)| medians.push(median(times)));
    }
    let [ours, published, merged] = medians;
    for (suffix, peer, peer_name) in
        [("", published, "GLPK, a variable for each request"), ("_merged", merged, "GLPK, requests merged")]
    {
        let name = format!("{}{suffix}", protocol.name());
        let row = json!({
            "name": name, "unit": "us", "ours": ours, "peer": peer, "peer_name": peer_name, "same_guarantee": true,
            "equal_percent": 100.0 * f64::from(equal) / f64::from(bounds),
        });
        println!("{row}");
    }
}

fn main() {
    [Protocol::Msrp, Protocol::Mpcp].into_iter().for_each(rows);
}
