//! Start-up steps in a run, and in a generated program.

use super::*;

const STEPS: &str = r#"format = 1
cores = 2
step = [
    { name = "load", time = "2ms", after = ["mount"] },
    { name = "mount", time = "1ms", core = 0, after = ["clocks"] },
    { name = "clocks", time = "1ms", core = 1 },
    { name = "say \"hi\"", time = "2ms", after = ["clocks"] },
    { name = "ready", time = "0ms", after = ["load", "say \"hi\""] },
]
"#;
const TASK: &str = r#"
resource = [{ name = "gain", size = 4, type = "uint32_t", mechanism = "atomic" }]
task = [{ name = "control", period = "5ms", wcet = "1ms", core = 0, priority = 1, reads = ["gain"] }]
"#;

fn events(workspace: &Workspace) -> Vec<Value> {
    let trace = fs::read_to_string(workspace.path("t.jsonl")).unwrap();
    trace.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The trace begins with every step, each on its planned core and after those that it waits for.
#[track_caller]
fn assert_ran_by_the_plan(workspace: &Workspace, result: &Value) {
    let planned = result["startup"]["steps"].as_array().unwrap();
    let mut ran = events(workspace)[..planned.len()].to_vec();
    ran.sort_by_key(|event| event["step"].as_u64());
    for (at, (step, event)) in planned.iter().zip(&ran).enumerate() {
        assert_eq!(
            (&event["type"], &event["step"], &event["core"]),
            (&"step".into(), &at.into(), &step["core"])
        );
        assert_eq!(event["ok"], true);
        for earlier in step["after"].as_array().unwrap() {
            assert!(
                ran[earlier.as_u64().unwrap() as usize]["finish_ns"].as_u64() <= event["start_ns"].as_u64()
            );
        }
    }
}

fn outcomes(result: &Value) -> Vec<&str> {
    let steps = result["startup"]["steps"].as_array().unwrap();
    steps.iter().map(|step| step["outcome"].as_str().unwrap()).collect()
}

#[test]
fn a_run_compares_every_way_of_starting_and_then_runs_the_tasks() {
    let workspace = Workspace::new();
    if !need(allowed_cpus().len() >= 2, "two CPUs") {
        return;
    }
    let model = &format!("{STEPS}{TASK}");
    let output = run(&workspace, &[], model, BRIEFLY).args(["--trace", "t.jsonl"]).output().unwrap();
    let result = crate::unviolated(&output);
    assert_ran_by_the_plan(&workspace, &result);
    assert_eq!(outcomes(&result), ["done"; 5]);
    assert_eq!(result["tasks"][0]["jobs"], 40);
    let runs = result["startup"]["runs"].as_array().unwrap();
    let way =
        |way: &Value| format!("{} {} {}", way["order"], way["signal"], way["ideal_ns"]).replace('"', "");
    assert_eq!(
        runs.iter().map(way).collect::<Vec<_>>(),
        [
            "sequence null 6000000",
            "dynamic semaphore 4000000",
            "dynamic queue 4000000",
            "dynamic spin 4000000",
            "planned semaphore 4000000",
            "planned queue 4000000",
            "planned spin 4000000",
        ]
    );
    assert!(runs.iter().all(|way| way["median_ns"].is_u64() && way["rounds"] == runs[0]["rounds"]));
}

#[test]
fn a_model_of_only_steps_runs_and_a_failed_step_stops_only_its_followers() {
    let workspace = Workspace::new();
    if !need(allowed_cpus().len() >= 2, "two CPUs") {
        return;
    }
    let text = stdout(&run(&workspace, &[], STEPS, &["--duration", "1ms"]).output().unwrap());
    assert!(text.contains("The start-up ran 5 steps") && !text.contains("task"), "{text}");

    let result = json(&run(&workspace, &[], STEPS, &["--fail", "mount", "--json"]).output().unwrap(), 1);
    assert_eq!(outcomes(&result), ["not_run", "failed", "done", "done", "not_run"]);
    let text = stdout(&run(&workspace, &[], STEPS, &["--fail", "mount"]).output().unwrap());
    assert!(text.contains("failed at `mount`") && text.contains("2 steps: `load` and `ready`"), "{text}");
    let error = stderr(&run(&workspace, &[], STEPS, &["--fail", "muont"]).output().unwrap());
    assert!(error.contains("did you mean `mount`?"), "{error}");
}

const USER_CODE: [(&str, &str); 3] = [
    (
        "steps/mount.c",
        "#include <app/steps.h>\n#include <stdlib.h>\nbool mount_step(void) { return !getenv(\"FAIL\"); }",
    ),
    ("steps/load.c", "#include <app/steps.h>\nbool load_step(void) { *app_initial_gain = 42; return true; }"),
    (
        "tasks/control.c",
        r#"#include <app/control.h>
#include <app/tasks/control.h>
#include <stdio.h>
void control_task(control_job *job) {
    uint32_t gain = 0;
    control_read_gain(job, &gain);
    printf("gain %u\n", (unsigned)gain);
    app_stop();
}"#,
    ),
];

#[test]
fn a_generated_program_runs_the_users_steps_before_its_tasks() {
    let workspace = Workspace::new();
    if !need(allowed_cpus().len() >= 2, "two CPUs") {
        return;
    }
    let hemiola = |line: &str| workspace.hemiola(&[]).args(line.split(' ')).output().unwrap();
    fs::write(workspace.path("model.toml"), format!("{STEPS}{TASK}")).unwrap();
    json(&hemiola("generate model.toml -o project --json"), 0);
    for (path, text) in USER_CODE {
        fs::write(workspace.path("project/user").join(path), text).unwrap();
    }
    for line in ["-S project -B build -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-Werror", "--build build -j 2"]
    {
        let built =
            Command::new("cmake").args(line.split(' ')).current_dir(workspace.path("")).output().unwrap();
        assert!(built.status.success(), "{}{}", stdout(&built), stderr(&built));
    }
    let mut app = Command::new(workspace.path("build/app"));
    app.args(["--duration", "10s", "--trace", "t.jsonl"]).current_dir(workspace.path(""));

    let output = app.output().unwrap();
    assert!(output.status.success() && stdout(&output).starts_with("gain 42\n"), "{}", stderr(&output));
    assert_ran_by_the_plan(&workspace, &json(&hemiola("analyze model.toml --json"), 0));

    for flags in [&[][..], &["--serial"]] {
        let output = app.env("FAIL", "1").args(flags).output().unwrap();
        assert_eq!((output.status.code(), stdout(&output).as_str()), (Some(1), ""));
        assert!(stderr(&output).contains("a step failed: mount"), "{}", stderr(&output));
        let result = json(&hemiola("check model.toml t.jsonl --json"), 1);
        assert_eq!(outcomes(&result), ["not_run", "failed", "done", "done", "not_run"]);
        assert_eq!(result["verdict"], "violated");
    }
}
