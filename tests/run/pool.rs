//! A task with a pool.

use super::*;

const MODEL: &str = r#"format = 1
cores = 2
[[task]]
name = "solve"
period = "10ms"
wcet = "100us"
pool = { cores = [0], stages = [{ name = "rows", items = 24, time = "100us" }, { items = 1, time = "50us" }] }
"#;

#[test]
fn every_item_runs_once_in_its_stage_and_is_in_the_trace() {
    let workspace = Workspace::new();
    if !need(allowed_cpus().len() >= 2, "two CPUs") {
        return;
    }
    let output = run(&workspace, &[], MODEL, BRIEFLY).args(["--trace", "t.jsonl"]).output().unwrap();
    let result = unviolated(&output);
    let rows = &result["tasks"][0]["stages"][0];
    let workers = |key| [0, 1].map(|worker| rows["workers"][worker][key].as_u64().unwrap());
    assert_eq!((&rows["name"], &rows["over_time"], workers("core")), (&"rows".into(), &0.into(), [1, 0]));
    assert_eq!(workers("items").iter().sum::<u64>(), 20 * 24);
    assert!(workers("items")[1] > 0 || !has_rights());

    let trace = fs::read_to_string(workspace.path("t.jsonl")).unwrap();
    let lines: Vec<Value> = trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let number = |line: &Value, key| line[key].as_u64().unwrap();
    let stages: Vec<_> = lines.iter().filter(|line| line["type"] == "stage").collect();
    assert!(stages.iter().map(|stage| number(stage, "stage")).eq([0, 1].repeat(20)));
    for stage in stages {
        let inside = lines.iter().filter(|line| {
            line["type"] == "item"
                && line["stage"] == stage["stage"]
                && number(line, "from_ns") >= number(stage, "from_ns")
                && number(line, "until_ns") <= number(stage, "until_ns")
        });
        let mut items: Vec<_> = inside.map(|item| number(item, "item")).collect();
        items.sort_unstable();
        assert!(items.into_iter().eq(0..if stage["stage"] == 0 { 24 } else { 1 }));
    }
}

#[test]
fn stages_that_would_keep_a_cpu_for_too_long_are_refused() {
    let workspace = Workspace::new();
    if need(allowed_cpus().len() >= 2, "two CPUs") {
        let output = run(&workspace, &[], &MODEL.replace("24", "1000000"), BRIEFLY).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(stderr(&output).contains("a job of `solve` takes 50"), "{}", stderr(&output));
    }
}
