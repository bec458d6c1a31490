//! A model with queues, through each command.
#![cfg(target_os = "linux")]

#[allow(dead_code)]
mod machine;

use std::fs;

use machine::{Workspace, json, stdout};
use serde_json::{Value, json};

const EXAMPLE: &str = include_str!("../examples/events.toml");

fn hemiola(workspace: &Workspace, model: &str, words: &[&str]) -> std::process::Output {
    fs::write(workspace.path("model.toml"), model).unwrap();
    workspace.hemiola(&[]).args(words).arg("model.toml").output().unwrap()
}

#[test]
fn every_command_gives_the_capacities_and_their_memory() {
    let workspace = Workspace::new();
    for command in ["analyze", "plan", "simulate"] {
        let result = json(&hemiola(&workspace, EXAMPLE, &[command, "--json"]), 0);
        let figures = |at: usize| ["capacity", "bytes"].map(|key| result["queues"][at][key].clone());
        assert_eq!([figures(0), figures(1)], [[json!(29), json!(32 * 32)], [json!(52), json!(54 * 120)]]);
        assert_eq!(result["memory_bytes"], 32 * 32 + 54 * 120);
    }
}

#[test]
fn a_declared_capacity_that_is_too_small_fails_unless_messages_may_be_dropped() {
    let workspace = Workspace::new();
    let small = EXAMPLE.replace("size = 32", "size = 32\ncapacity = 10");
    let output = hemiola(&workspace, &small, &["analyze"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(stdout(&output).contains("Not schedulable: `events` may overflow without room for 29 messages."));

    let lossy = small.replace("capacity = 10", "capacity = 10\nwhen_full = \"drop_oldest\"");
    let queue = &json(&hemiola(&workspace, &lossy, &["simulate", "--json"]), 0)["queues"][0];
    assert!(queue["observed_backlog"] == 10 && queue["dropped"].as_u64().unwrap() > 0);
}

#[test]
fn a_run_sends_whole_messages_and_counts_what_it_drops() {
    let workspace = Workspace::new();
    let model = EXAMPLE
        .replace("cores = 2", "cores = 1")
        .replace("core = 1", "core = 0")
        .replace("count = 40", "count = 5")
        .replace("size = 32", "size = 32\ncapacity = 10\nwhen_full = \"drop_oldest\"");
    let platform = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/platform-1.toml");
    let words = ["run", "--json", "--duration", "200ms", "--trace", "t.jsonl", "--platform", platform];
    let output = hemiola(&workspace, &model, &words);
    let result = json(&output, i32::from(!stdout(&output).contains(r#""passed":true"#)));
    assert!(result["verdict"] != "violated", "{result}");
    let [events, log] = [&result["queues"][0], &result["queues"][1]];
    // Of 240 messages, up to 50 are received and up to 10 are left.
    assert!((180..=230).contains(&events["dropped"].as_u64().unwrap()), "{events}");
    assert!(log["dropped"] == 0 && log["longest_stall_ns"].is_u64() && result["torn_reads"] == 0);

    let trace = fs::read_to_string(workspace.path("t.jsonl")).unwrap();
    let mut lines = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(lines.find(|line| line["type"] == "queue").unwrap()["dropped"], events["dropped"]);
}
