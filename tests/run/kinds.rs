//! Each kind of task and of sharing in a run, and the choice of its CPUs and priorities.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use crate::machine::{Workspace, allowed_cpus, has_rights, need, stderr};
use crate::{BRIEFLY, MODEL, run, unviolated};

#[test]
fn every_kind_of_task_runs_all_its_jobs_and_violates_nothing() {
    let model = r#"format = 1
cores = 1
resource = [{ name = "state", size = 64, mechanism = "msrp" }]
task = [
    { name = "irq", period = "5ms", wcet = "100us", interrupt = true, priority = 1, writes = ["state"] },
    { name = "bottom", after = "irq", wcet = "300us", priority = 5 },
    { name = "bus", period = "20ms", wcet = "1ms", suspends = "3ms", suspensions = 1, priority = 4, reads = ["state"] },
    { name = "log", period = "50ms", wcet = "4ms", priority = 2, reads = ["state"] },
]
"#;
    let workspace = Workspace::new();
    let result =
        unviolated(&run(&workspace, &[], model, BRIEFLY).args(["--trace", "t.jsonl"]).output().unwrap());
    assert_eq!([0, 1, 2, 3].map(|task| result["tasks"][task]["jobs"].as_u64()), [40, 40, 10, 4].map(Some));
    let trace = fs::read_to_string(workspace.path("t.jsonl")).unwrap();
    assert_eq!(trace.matches(r#""type":"wait","task":2"#).count(), 10);
}

#[test]
fn bursts_modes_joins_mutexes_nests_and_copies_run_and_violate_nothing() {
    if !need(allowed_cpus().len() > 1, "two CPUs") {
        return;
    }
    let (workspace, model) = (Workspace::new(), include_str!("../../runtime/tests/freertos/systems.toml"));
    let output = run(&workspace, &[], model, BRIEFLY).output().unwrap();
    let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(result["verdict"] != "violated" && result["torn_reads"] == 0, "{result}");
    let jobs = |task: usize| result["tasks"][task]["jobs"].as_u64().unwrap();
    assert!((7..10).contains(&jobs(0)), "the jobs of `crank` are of both modes");
    assert_eq!([1, 2, 3, 4, 5, 6].map(jobs), [jobs(0), jobs(0), jobs(0), 15, 8, 4]);
}

#[test]
fn a_run_keeps_to_the_chosen_cpu_and_priorities() {
    let (workspace, cpus) = (Workspace::new(), allowed_cpus());
    if !need(has_rights() && cpus.len() > 1, "real-time rights and two CPUs") {
        return;
    }
    // The chosen CPU lies outside the process's set, as an isolated one does.
    let [first, second] = [cpus[0], cpus[1]].map(|cpu| cpu.to_string());
    let flags = ["--json", "--duration", "1s", "--cpus", &second, "--priorities", "20-30"];
    let child =
        run(&workspace, &["taskset", "-c", &first], MODEL, &flags).stdout(Stdio::piped()).spawn().unwrap();
    // Fields 39 and 40 of a thread's status are its CPU and its real-time priority.
    let places = || -> Vec<(String, String)> {
        let threads = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
        let statuses = threads.filter_map(|thread| fs::read_to_string(thread.path().join("stat")).ok());
        let fields = statuses
            .map(|text| text.rsplit(") ").next().unwrap().split(' ').map(String::from).collect::<Vec<_>>());
        let mut places: Vec<_> =
            fields.filter(|all| all[37] != "0").map(|all| (all[37].clone(), all[36].clone())).collect();
        places.sort();
        places
    };
    let expected = [("20", &second), ("21", &second), ("22", &first)]
        .map(|(priority, cpu)| (priority.to_owned(), cpu.clone()));
    assert!((0..4000).any(|_| {
        std::thread::sleep(Duration::from_millis(5));
        places() == expected
    }));
    assert_eq!(unviolated(&child.wait_with_output().unwrap())["cores"][0]["cpu"], cpus[1]);
}

#[test]
fn cpus_and_priorities_that_cannot_be_had_are_named() {
    for (flags, cause) in [
        (["--cpus", "8000"], "may not use CPU 8000"),
        (["--cpus", "1,0-2"], "names CPU 1 twice"),
        (["--priorities", "0-5"], "cannot keep to the priorities 0-5"),
        (["--priorities", "7-8"], "needs 2 priority levels"),
        (["--watchdog", "60s"], "give 1ms to 10s"),
    ] {
        let workspace = Workspace::new();
        let output = run(&workspace, &[], MODEL, &flags).output().unwrap();
        assert!(output.status.code() == Some(2) && stderr(&output).contains(cause), "{}", stderr(&output));
    }
}
