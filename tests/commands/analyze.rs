//! `hemiola analyze`.

use serde_json::{Value, json};

use crate::folder::Folder;

const PEDAL: &str = include_str!("../../examples/pedal.toml");

fn late() -> String {
    PEDAL.replace("deadline = \"4ms\"", "deadline = \"1.5ms\"")
}

#[test]
fn explains_every_bound() {
    insta::assert_snapshot!(Folder::with(PEDAL).run("analyze model.toml --explain", 0).out);
}

#[test]
fn names_the_largest_cause_of_a_miss() {
    insta::assert_snapshot!(Folder::with(late()).run("analyze model.toml", 1).out);
}

#[test]
fn json_has_the_bounds_their_parts_and_the_margins() {
    let result = Folder::with(PEDAL).json("analyze model.toml --explain --margins", 0);
    assert_eq!(
        (&result["file"], &result["schedulable"], &result["memory_bytes"]),
        (&json!("model.toml"), &json!(true), &json!(2124))
    );
    assert_eq!(
        result["resources"][1],
        json!({"name": "demand", "mechanism": "dbp", "buffers": 3, "bytes": 72, "masks": []})
    );
    assert_eq!(result["chains"][0]["reaction_ns"], 25_200_000);
    assert_eq!(result["execution_factor"], 1.792);
    let torque = &result["tasks"][1];
    for (key, value) in [
        ("core", 0),
        ("priority", 2),
        ("period_ns", 10_000_000),
        ("wcet_ns", 3_000_000),
        ("deadline_ns", 10_000_000),
        ("response_ns", 3_650_000),
        ("slack_ns", 6_350_000),
    ] {
        assert_eq!(torque[key], value, "{key}");
    }
    assert_eq!(torque["parts_ns"]["spinning"], 250_000);
    assert_eq!(torque["causes"][1], json!({"cause": "interference", "ns": 400_000, "task": "pedal"}));
}

#[test]
fn several_models_keep_their_order_and_give_the_worst_status() {
    let folder = Folder::with(PEDAL);
    folder.write("late.toml", late());
    folder.run("analyze late.toml model.toml", 1);
    let printed = folder.run("analyze --json model.toml missing.toml late.toml", 2);
    let files: Vec<Value> = printed
        .out
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["file"].clone())
        .collect();
    assert_eq!(files, ["model.toml", "late.toml"]);
    assert!(printed.err.contains("cannot read missing.toml") && printed.err.contains("overheads are zero"));
}

#[test]
fn a_platform_adds_its_costs_and_imposes_its_limits() {
    let folder = Folder::with(PEDAL);
    let with = |platform: &str, status| {
        folder.write("board.toml", format!("format = 1\n{platform}"));
        folder.run("analyze model.toml --platform board.toml --json", status)
    };
    // `pedal` gains two switches.
    assert!(with("[costs]\ncontext_switch = '10us'", 0).out.contains("\"response_ns\":670000"));
    assert!(with("cpus = 1", 2).err.contains("needs 2 cores"));
    assert!(with("priority_levels = 2", 2).err.contains("needs 3 priority levels"));
    assert!(with("atomic_bytes = 2", 2).err.contains("cannot use atomic"));
    assert!(with("[costs]\ncontext_swich = '1us'", 2).err.contains("did you mean `context_switch`"));
    assert!(with("[costs]\ncopy = '1ms'", 0).err.contains("copying takes longer than the wcet of `pedal`"));
}

#[test]
fn the_classic_method_charges_every_request_the_longest_section() {
    let folder = Folder::with(PEDAL.replace("count = 2", "count = 5"));
    let torque = |method| {
        folder.json(&format!("analyze model.toml --method {method}"), 0)["tasks"][1]["parts_ns"]["spinning"]
            .clone()
    };
    assert_eq!([torque("tight"), torque("classic")], [300_000, 1_000_000]);
}

#[test]
fn a_long_name_stays_within_the_table_and_stays_text() {
    let name = format!("</b>\"é\\{}", "x".repeat(200));
    let folder = Folder::with(PEDAL.replace("name = \"calibrate\"", &format!("name = '{name}'")));
    assert!(folder.run("analyze model.toml", 0).out.lines().all(|line| line.chars().count() <= 100));
    assert_eq!(folder.json("analyze model.toml", 0)["tasks"][3]["name"], name);
}

const ROBOT: &str = r#"format = 1
cores = 1
resource = [{ name = "map", size = 64, mechanism = "plain" }]
task = [
  { name = "wheel", priority = 4, modes = [{ period = "2ms", wcet = "100us" }, { period = "8ms", wcet = "300us" }] },
  { name = "control", priority = 3, period = "5ms", wcet = "1ms", reads = { resource = "map", length = "50us" } },
  { name = "planner", priority = 2, period = "100ms", wcet = "20ms" },
  { name = "logger", priority = 1, period = "200ms", wcet = "5ms", writes = { resource = "map", length = "1ms" } },
]
"#;

#[test]
fn names_an_inversion_and_bounds_each_mode() {
    insta::assert_snapshot!(Folder::with(ROBOT).run("analyze model.toml", 1).out);
}

#[test]
fn the_fix_for_an_inversion_ends_it() {
    let plain = Folder::with(ROBOT).json("analyze model.toml", 1);
    let inversion = &plain["inversions"][0];
    assert_eq!(
        ["resource", "waiter", "holder", "between"].map(|key| &inversion[key]),
        [&json!("map"), &json!("control"), &json!("logger"), &json!(["planner"])]
    );
    let fixed = Folder::with(ROBOT.replace("plain", "inherit")).json("analyze model.toml", 0);
    assert_eq!((&fixed["inversions"], &fixed["tasks"][1]["response_ns"]), (&json!([]), &json!(2_400_000)));
    assert_eq!(
        fixed["tasks"][0]["modes"][0],
        json!({"period_ns": 2_000_000, "wcet_ns": 100_000, "deadline_ns": 2_000_000, "response_ns": 100_000})
    );
}

#[test]
fn a_plan_takes_a_mutex_only_from_a_list_and_only_if_it_holds() {
    let chosen = |mechanism: &str| {
        let plan = Folder::with(ROBOT.replace(", mechanism = \"plain\"", mechanism))
            .json("plan model.toml --objective memory", 0);
        plan["resources"][0]["mechanism"].as_str().unwrap().to_owned()
    };
    assert_eq!(chosen(", mechanism = ['plain', 'inherit']"), "inherit");
    assert_eq!(chosen(""), "msrp");
}
