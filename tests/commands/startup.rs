//! Start-up steps in `plan` and `analyze`.

use serde_json::{Value, json};

use crate::folder::Folder;

/// Core 1 must stay idle at first, and so a dynamic start-up is slow.
const MODEL: &str = r#"format = 1
cores = 2

[[step]]
name = "clocks"  # comes first
time = "1ms"
core = 0

[[step]]
name = "bus"
time = "1ms"
core = 1
after = ["clocks"]

[[step]]
name = "mount"
time = "8ms"
core = 0
after = ["bus"]

[[step]]
name = "drives"
time = "8ms"
core = 1

[[step]]
name = "log"
time = "2ms"
after = ["clocks"]
"#;

fn places(result: &Value) -> Vec<(u64, u64)> {
    let place =
        |step: &Value| (step["core"].as_u64().unwrap(), step["start_ns"].as_u64().unwrap() / 1_000_000);
    result["startup"]["steps"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_plan_shows_the_schedule_the_critical_path_and_more_cores() {
    insta::assert_snapshot!(Folder::with(MODEL).run("plan model.toml", 0).out);
}

#[test]
fn the_json_has_every_step_in_the_order_of_the_model() {
    let result = Folder::with(MODEL).json("plan model.toml", 0);
    let startup = &result["startup"];
    assert_eq!(places(&result), [(0, 0), (1, 1), (0, 3), (1, 2), (0, 1)]);
    assert_eq!((&startup["makespan_ns"], &startup["optimal"]), (&json!(11_000_000), &json!(true)));
    assert_eq!(startup["critical_path"], json!(["clocks", "bus", "mount"]));
    assert_eq!(
        startup["more_cores"],
        json!([{"makespan_ns": 10_000_000, "optimal": true, "lower_bound_ns": 10_000_000, "cores": 3}])
    );
}

#[test]
fn with_no_time_a_plan_gives_its_gap() {
    let folder = Folder::with(MODEL);
    let result = folder.json("plan model.toml --time-limit 0s", 0);
    assert_eq!((&result["optimal"], &result["startup"]["optimal"]), (&json!(false), &json!(false)));
    let text = folder.run("plan model.toml --time-limit 0s", 0).out;
    assert!(text.contains("no schedule is shorter than 10ms, and this one is 70.00% above that"), "{text}");
}

#[test]
fn a_written_plan_keeps_the_text_and_is_what_analyze_uses() {
    let folder = Folder::with(MODEL);
    let planned = folder.json("plan model.toml -o planned.toml", 0);
    let text = folder.read("planned.toml");
    let kept: Vec<_> = text
        .lines()
        .filter(|line| !line.starts_with("planned = ") && !line.starts_with("# Written"))
        .collect();
    assert_eq!(kept, MODEL.lines().collect::<Vec<_>>());
    assert_eq!(places(&folder.json("analyze planned.toml", 0)), places(&planned));
    folder.run("plan planned.toml -o again.toml", 0);
    assert_eq!(folder.read("again.toml"), text);

    // The user's own order is kept, though it is slower.
    folder.write("own.toml", text.replace("{ core = 1, start = \"2ms\" }", "{ core = 1, start = \"0ms\" }"));
    assert_eq!(folder.json("analyze own.toml", 0)["startup"]["makespan_ns"], 17_000_000);
    folder.run("plan own.toml -o again.toml", 0);
    assert_eq!(folder.json("analyze again.toml", 0)["startup"]["makespan_ns"], 11_000_000);

    folder.write("stale.toml", text + "\n[[step]]\nname = \"new\"\ntime = \"1ms\"\n");
    assert!(folder.run("analyze stale.toml", 0).out.contains("The model's plan is out of date"));
}

#[test]
fn the_example_has_its_tasks_and_its_steps_planned() {
    let folder = Folder::with(include_str!("../../examples/controller.toml"));
    let result = folder.json("plan model.toml -o planned.toml --time-limit 1000s", 0);
    assert_eq!((&result["schedulable"], &result["optimal"]), (&json!(true), &json!(true)));
    assert_eq!(places(&result).len(), 60);
    assert_eq!(places(&folder.json("analyze planned.toml", 0)), places(&result));
}
