//! `hemiola check`, on traces that are constructed so that the right answer is known.

use serde_json::{Value, json};

use crate::folder::Folder;

const MS: u64 = 1_000_000;

const MODEL: &str = r#"format = 1
cores = 1

[[task]]
name = "sense"   # the sensor
period = "10ms"
wcet = "1ms"     # a guess
priority = 2
writes = ["level"]

[[task]]
name = "act"
period = "10ms"
wcet = "2ms"
priority = 1
reads = [{ resource = "level", length = "100us" }]

[[resource]]
name = "level"
size = 8
mechanism = "msrp"

[[chain]]
name = "loop"
tasks = ["sense", "act"]
"#;

/// The header, and ten jobs of each task that keep to the model.
fn lines() -> Vec<Value> {
    let task = |name, priority, wcet| json!({"name": name, "core": 0, "priority": priority, "period_ns": 10 * MS, "wcet_ns": wcet, "deadline_ns": 10 * MS});
    let mut lines = vec![json!({
        "hemiola_trace": 1, "source": "app", "realtime": true, "resolution_ns": 300_000, "sampling_ns": 240_000,
        "cores": 1, "tasks": [task("sense", 2, MS), task("act", 1, 2 * MS)],
        "resources": [{"name": "level", "mechanism": "msrp", "buffers": 1}], "platform": "format = 1",
    })];
    for (arrival, task) in (0..10).flat_map(|job| [(job * 10 * MS, 0), (job * 10 * MS, 1)]) {
        let start = arrival + task * MS / 2;
        lines.push(json!({"type": "access", "task": task, "resource": 0, "write": task == 0, "request_ns": start, "enter_ns": start, "leave_ns": start + 2000, "length_ns": 2000}));
        lines.push(json!({"type": "job", "task": task, "arrival_ns": arrival, "start_ns": start, "finish_ns": start + MS / 2, "execution_ns": MS / 2}));
    }
    lines.push(json!({"type": "end", "at_ns": 100 * MS, "ending": "completed"}));
    lines
}

/// The place among the lines of a job's access. The job's own event follows it.
fn access_of(task: usize, job: usize) -> usize {
    1 + 4 * job + 2 * task
}

fn folder(change: impl FnOnce(&mut Vec<Value>)) -> Folder {
    let (folder, mut lines) = (Folder::with(MODEL), lines());
    change(&mut lines);
    lines[1..].iter_mut().enumerate().for_each(|(seq, line)| line["seq"] = seq.into());
    folder.write("run.jsonl", lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    folder
}

const CHECK: &str = "check model.toml run.jsonl";

#[test]
fn a_run_that_keeps_to_its_model_holds() {
    insta::assert_snapshot!(folder(|_| ()).run(CHECK, 0).out);
}

#[test]
fn a_job_over_its_wcet_is_a_violation_or_in_doubt_if_a_rare_unseen_stall_could_be_the_cause() {
    for (jobs, execution, over, verdict) in [
        (1, 1_400_000, 1, "violated"),
        (1, 1_200_000, 0, "inconclusive"),
        (4, 1_200_000, 4, "violated"),
        (10, 1_020_000, 0, "held"),
    ] {
        let lengthen = |lines: &mut Vec<Value>| {
            (0..jobs).for_each(|job| lines[access_of(0, job) + 1]["execution_ns"] = execution.into());
        };
        let result = folder(lengthen).json(&format!("{CHECK} --allow-disturbed"), (verdict != "held").into());
        assert_eq!(result["tasks"][0]["over_wcet"], over);
        assert_eq!(result["verdict"], verdict);
    }
}

fn break_the_model(lines: &mut Vec<Value>) {
    lines[access_of(0, 1)]["length_ns"] = 400_000.into();
    lines[access_of(1, 2)]["length_ns"] = 450_000.into();
    lines[access_of(0, 3) + 1]["execution_ns"] = (2 * MS).into();
    lines.insert(access_of(1, 5), lines[access_of(1, 5)].clone());
}

#[test]
fn long_sections_and_further_accesses_are_named() {
    insta::assert_snapshot!(folder(break_the_model).run(CHECK, 1).out);
}

#[test]
fn update_writes_what_was_measured_and_keeps_the_rest() {
    let folder = folder(break_the_model);
    let printed = folder.run(&format!("{CHECK} --update --reset --margin 10%"), 0).out;
    assert!(printed.contains("plus 10%. They are measured, not proved"), "{printed}");
    let updated = folder.read("model.toml");
    insta::assert_snapshot!(updated);
    folder.run(&format!("{CHECK} --update --margin 10"), 0);
    assert_eq!(folder.read("model.toml"), updated);
}

#[test]
fn update_leaves_a_synthetic_task_alone() {
    let synthetic = |task| json!({"type": "synthetic", "task": task});
    let one = folder(|lines| lines.insert(1, synthetic(0)));
    let result = one.json(&format!("{CHECK} --update --reset"), 0);
    assert_eq!([0, 1].map(|task| result["tasks"][task]["wcet_ns"].as_u64().unwrap()), [MS, 625_000]);
    let both = folder(|lines| _ = lines.splice(1..1, [synthetic(0), synthetic(1)]));
    assert!(both.run(&format!("{CHECK} --update"), 2).err.contains("nothing to write"));
    assert_eq!(both.read("model.toml"), MODEL);
}

#[test]
fn a_missed_deadline_fails_unless_it_is_explained_and_that_is_allowed() {
    for (taken, status) in [(12 * MS, 0), (MS, 1)] {
        let folder = folder(|lines| {
            lines[access_of(1, 9) + 1]["finish_ns"] = (103 * MS).into();
            lines.insert(
                1,
                json!({"type": "taken", "core": 0, "from_ns": 90 * MS, "until_ns": 90 * MS + taken}),
            );
        });
        assert_eq!(folder.json(CHECK, 1)["tasks"][1]["missed"], 1);
        folder.run(&format!("{CHECK} --allow-disturbed"), status);
    }
}

#[test]
fn a_writer_that_skips_its_writes_breaks_its_chain() {
    let folder = folder(|lines| [6, 5, 4].into_iter().for_each(|job| _ = lines.remove(access_of(0, job))));
    let result = folder.json(CHECK, 1);
    assert_eq!(result["chains"][0]["observed_reaction_ns"], 41 * MS);
    assert_eq!(result["chains"][0]["observed_age_ns"], 31 * MS);
}

#[test]
fn lost_events_are_counted_and_break_nothing() {
    let lose = |lines: &mut Vec<Value>| {
        let of_sense = |line: &Value| line["task"] == 0;
        let kept: Vec<_> =
            lines.drain(access_of(0, 3) + 1..access_of(0, 7)).filter(|line| !of_sense(line)).collect();
        let dropped = json!({"type": "dropped", "task": 0, "count": 7});
        let at = access_of(0, 3) + 1;
        lines.splice(at..at, kept.into_iter().chain([dropped]));
    };
    let result = folder(lose).json(CHECK, 1);
    assert_eq!(result["verdict"], "inconclusive");
    assert_eq!((&result["dropped_events"], &result["tasks"][0]["jobs"]), (&json!(7), &json!(6)));
}

#[test]
fn a_cut_trace_is_read_up_to_the_cut() {
    let folder = folder(|_| ());
    let text = folder.read("run.jsonl");
    folder.write("run.jsonl", &text[..text.find("\"arrival_ns\":50000000").unwrap()]);
    assert!(folder.run(CHECK, 1).out.contains("The trace has no end"));
    assert_eq!(folder.json(CHECK, 1)["tasks"][1]["jobs"], 5);
    folder.write("run.jsonl", text.lines().next().unwrap());
    assert!(folder.run(CHECK, 1).out.contains("No job of `sense` and `act` finished"));
}

#[test]
fn a_trace_of_other_tasks_is_refused() {
    let error = folder(|lines| lines[0]["tasks"][1]["name"] = "react".into()).run(CHECK, 2).err;
    assert!(error.contains("it has the task `react` where the model has `act`"), "{error}");
    assert!(folder(|_| ()).run("check model.toml model.toml", 2).err.contains("is not a trace"));
}

/// The simulator follows values as they move, and `check` works them out from the times.
#[test]
fn chains_have_the_latencies_that_the_simulator_saw() {
    let pedal = include_str!("../../examples/pedal.toml");
    for model in
        [pedal, &include_str!("../../examples/tutorial/model.toml").replace("cores = 1", "cores = 2")]
    {
        let folder = Folder::with(model);
        for seed in 0..3 {
            let simulated =
                folder.json(&format!("simulate model.toml --trace run.jsonl --duration 1s --seed {seed}"), 0);
            assert!(simulated["chains"][0]["observed_reaction_ns"].is_u64());
            assert_eq!(folder.json(CHECK, 0)["chains"], simulated["chains"]);
        }
    }
}
