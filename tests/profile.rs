//! `hemiola profile`, as a user sees it.
#![cfg(target_os = "linux")]

mod machine;

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use machine::{Workspace, allowed_cpus, has_rights, json, stderr, stdout};
use serde_json::Value;

fn results(profile: &Value) -> &[Value] {
    profile["results"].as_array().unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn the_platform_file_and_the_samples_agree_with_the_results() {
    let workspace = Workspace::new();
    let line = words("profile classic --samples 30 --json -o p.toml --csv s.csv");
    let profile = json(&workspace.hemiola(&[]).args(line).output().unwrap(), 0);
    assert_eq!(profile["realtime"], has_rights());
    let file = fs::read_to_string(workspace.path("p.toml")).unwrap();
    assert!(
        file.contains("statistic = \"undisturbed\"")
            && file.contains(&format!("cpus = {}\n", allowed_cpus().len()))
    );
    let parse = |text: &str| hemiola::Platform::parse("p.toml", text).unwrap();
    parse(&file);
    assert!(file.contains("\n[stalls]\n") && profile["stalls"]["watched_ns"].as_u64() > Some(0));
    let rows: Vec<_> =
        csv::Reader::from_path(workspace.path("s.csv")).unwrap().into_records().flatten().collect();
    for result in results(&profile).iter().filter(|result| result.get("skipped").is_none()) {
        let key = ["name", "case", "placement", "cache"].map(|key| result[key].as_str().unwrap());
        let own = rows.iter().filter(|row| row.iter().take(4).eq(key));
        let mut times: Vec<u64> = own.map(|row| row[5].parse().unwrap()).collect();
        times.sort_unstable();
        let figures = ["samples", "min_ns", "median_ns", "max_ns"].map(|key| result[key].as_u64().unwrap());
        assert_eq!(
            figures,
            [times.len() as u64, times[0], times[(times.len() - 1) / 2], times[times.len() - 1]]
        );
        assert!(result["mean_ns"].as_u64().unwrap().abs_diff(times.iter().sum::<u64>() / figures[0]) <= 1);
    }
    for (procedure, cost) in [("job", "job"), ("wake_switch", "context_switch"), ("copy", "copy")] {
        let undisturbed = rows.iter().filter(|row| &row[0] == procedure && &row[8] == "0");
        let longest = undisturbed.map(|row| row[5].parse::<u64>().unwrap()).max();
        let result = results(&profile).iter().find(|result| result["name"] == procedure).unwrap();
        let longest = longest.or(result["max_ns"].as_u64()).max(result["median_ns"].as_u64()).unwrap();
        let written = file.lines().find(|line| line.starts_with(&format!("{cost} ="))).unwrap();
        let only = |line: &str| parse(&format!("format = 1\n[costs]\n{line}"));
        assert_eq!(only(written), only(&format!("{cost} = \"{longest}ns\"")));
    }
    let classic = results(&profile).iter().filter(|result| result["name"] == "deadlock_break");
    let kinds: Vec<_> = classic.map(|result| [&result["placement"], &result["cache"]]).collect();
    assert_eq!(kinds, [["same", "warm"], ["same", "cold"], ["cross", "warm"], ["cross", "cold"]]);
}

#[test]
fn a_stall_is_recorded_and_is_no_cost() {
    const STALL: Duration = Duration::from_millis(60);
    let workspace = Workspace::new();
    let line = words("profile release_latency --samples 2000 --json");
    let mut child =
        workspace.hemiola(&[]).args(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        for signal in ["STOP", "CONT"] {
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
            std::thread::sleep(STALL);
        }
    }
    let profile = json(&child.wait_with_output().unwrap(), 0);
    let latency = results(&profile).last().unwrap();
    let is_stall = |time: &Value| Duration::from_nanos(time.as_u64().unwrap()) > STALL / 2;
    assert!(is_stall(&profile["stalls"]["longest_ns"]) && !is_stall(&latency["undisturbed_ns"]), "{profile}");
}

#[test]
fn generate_never_sizes_buffers_for_no_overheads() {
    let workspace = Workspace::new();
    let model = "format = 1\ncores = 1\ntask = [{ name = 'a', period = '10s', wcet = '1ms', priority = 1 }]";
    fs::write(workspace.path("m.toml"), model).unwrap();
    for (target, kind) in [("linux", "measured_costs"), ("freertos", "stated_costs")] {
        let line = format!("generate m.toml --target {target} -o {target} --json");
        let result = json(&workspace.hemiola(&[]).args(words(&line)).output().unwrap(), 0);
        assert_eq!(result["assumptions"][0]["kind"], kind);
        assert!(result["tasks"][0]["response_ns"].as_u64() > Some(1_000_000));
    }
}

#[test]
fn only_the_chosen_procedures_run_also_under_load() {
    let workspace = Workspace::new();
    let line = words("profile yield --load --samples 10 --json");
    let profile = json(&workspace.hemiola(&[]).args(line).output().unwrap(), 0);
    let names: Vec<_> = results(&profile).iter().map(|result| &result["name"]).collect();
    assert_eq!(names, ["timer", "clock_offset", "yield"]);
    assert!(profile["description"].as_str().unwrap().ends_with("under load"));
}

#[test]
fn a_wrong_request_is_refused_before_any_measuring() {
    let workspace = Workspace::new();
    for (line, cause) in [
        ("profile premption", "did you mean `preemption`?"),
        ("profile -o missing/p.toml", "its folder does not exist"),
        ("profile -o same --csv same", "would overwrite"),
        ("profile --inject 1us -o p.toml", "cannot be used with"),
        ("profile --inject 1s", "the limit is 5ms"),
    ] {
        let output = workspace.hemiola(&[]).args(words(line)).output().unwrap();
        assert_eq!((output.status.code(), stdout(&output)), (Some(2), String::new()));
        assert!(stderr(&output).contains(cause), "{}", stderr(&output));
    }
}

#[test]
fn on_one_cpu_the_costs_between_cores_are_skipped_and_have_no_figure() {
    let workspace = Workspace::new();
    let wrapper = ["taskset", "-c", &allowed_cpus()[0].to_string()];
    let profile = json(
        &workspace
            .hemiola(&wrapper)
            .args(words("profile costs --samples 30 --json -o p.toml"))
            .output()
            .unwrap(),
        0,
    );
    let lock = results(&profile).iter().find(|result| result["name"] == "msrp_lock").unwrap();
    assert_eq!((&lock["skipped"], lock.get("p99_ns")), (&"it needs two CPUs".into(), None));
    let file = fs::read_to_string(workspace.path("p.toml")).unwrap();
    assert!(file.contains("# msrp_lock was not measured") && !file.contains("msrp_lock ="), "{file}");
}

#[test]
fn without_rights_the_table_says_what_its_figures_are_not() {
    let workspace = Workspace::new();
    let Some(wrapper) = machine::without_rights() else { return };
    let output = workspace
        .hemiola(wrapper)
        .args(words("profile release_latency preemption --samples 30"))
        .output()
        .unwrap();
    assert!(output.status.success());
    assert!(
        stdout(&output).contains("without real-time rights") && stdout(&output).contains("release_latency")
    );
    assert!(stdout(&output).contains("it needs real-time priorities):\n  preemption"));
    assert!(stderr(&output).contains("do not hold for a real-time run"));
}
