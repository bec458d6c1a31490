use super::{Settings, export};
use crate::deployment::Deployment;
use crate::formats::Account;
use crate::formats::testing::{WORKLOAD, model, refused, says, task};
use crate::model::{Arrival, CoreId, Mechanism, Model, ResourceId, TaskId};
use crate::platform::Platform;

fn with(thread: &str) -> [String; 1] {
    [format!(r#"{{"tasks": {{"t": {{{thread}}}, "fine": {{"run": 1, "timer": {{"period": 1000}}}}}}}}"#)]
}

#[test]
fn the_worst_job_between_two_timers_gives_the_task() {
    let model = model(&[WORKLOAD], "");
    let (camera, encode, poll) = (task(&model, "camera"), task(&model, "encode"), task(&model, "poll-1"));
    assert_eq!((camera.period, camera.max_gap(), camera.wcet), (10_000_000, Some(20_000_000), 350_000));
    assert_eq!(
        (camera.suspends(), camera.offset, camera.priority, &camera.cores[..]),
        (2_000_000, 500_000, Some(50), &[CoreId(1)][..])
    );
    assert_eq!((encode.after(), encode.wcet, encode.priority), (&[TaskId(0)][..], 920_000, Some(10)));
    assert_eq!([camera, encode].map(|task| task.accesses[0].length), [Some(50_000), Some(20_000)]);
    assert_eq!(
        (poll.period, poll.arrival(), poll.priority),
        (10_000_000, Arrival::Sporadic { max_gap: None }, None)
    );
}

#[test]
fn a_mutex_inherits_only_if_the_workload_says_so() {
    for (enabled, mechanism) in [(false, Mechanism::Plain), (true, Mechanism::Inherit)] {
        let text =
            WORKLOAD.replace("\"tasks\"", &format!(r#""global": {{"pi_enabled": {enabled}}}, "tasks""#));
        assert_eq!(model(&[text], "").resources.raw[0].mechanisms, [mechanism]);
    }
}

#[test]
fn a_job_runs_on_through_loops_and_around_the_end() {
    let phases = r#""phases": {"a": {"loop": 3, "run": 10}, "b": {"run0": 5, "timer0": {"period": 900}, "runtime1": 7}}"#;
    assert_eq!(model(&with(phases), "").tasks.raw[0].wcet, 42_000);
    let first_form =
        r#""exec": 500, "period": 4000, "lock_order": ["m"], "resources": {"m": {"duration": 100}}"#;
    let model = model(&with(first_form), "");
    assert_eq!(
        (model.tasks.raw[0].wcet, model.tasks.raw[0].period, model.tasks.raw[0].accesses[0].length),
        (500_000, 4_000_000, Some(100_000))
    );
}

#[test]
fn a_timer_that_is_never_ahead_ends_no_job() {
    let timers = |first: u32, second: u32| {
        let timer = |name, period| {
            format!(r#""run": 3, "timer": {{"ref": "{name}", "period": {period}, "mode": "absolute"}}"#)
        };
        with(&format!("{}, {}", timer("a", first), timer("b", second)))
    };
    for (first, second) in [(100, 100), (100, 40), (40, 100)] {
        let task = &model(&timers(first, second), "").tasks.raw[0];
        assert_eq!((task.period, task.wcet), (100_000, 6000));
    }
}

#[test]
fn a_thread_is_resumed_by_its_name_or_by_the_value_of_suspend() {
    for name in ["t", "value"] {
        let [text] = with(r#""suspend": "value", "run": 5"#);
        let model = model(&[text.replace(r#""run": 1,"#, &format!(r#""resume": "{name}","#))], "");
        assert_eq!((model.tasks.raw[0].after(), model.tasks.raw[1].wcet), (&[TaskId(1)][..], 1));
    }
}

#[test]
fn what_is_not_periodic_load_is_refused_by_name() {
    let timer = r#""run": 5, "timer": {"period": 100}"#;
    for (thread, cause, kind) in [
        (r#""run": 5"#.to_owned(), "no period", "unbounded"),
        (format!(r#""mem": 100, {timer}"#), "in bytes", "unbounded"),
        (r#""suspend": "t", "run": 5"#.into(), "resumes it", "unbounded"),
        (format!(r#""jitter": 7, {timer}"#), "`jitter`", "unknown"),
        (format!(r#"{timer}, "timer1": {{"ref": "b", "period": 50}}"#), "several timers", "unbounded"),
        (format!(r#""barrier": "b", {timer}"#), "waits for another thread", "waits"),
        (format!(r#""lock": "a", "lock": "a", "unlock": "a", {timer}"#), "already holds", "locks"),
        (
            r#""policy": "SCHED_DEADLINE", "dl-runtime": 5, "dl-period": 90, "run": 9"#.into(),
            "SCHED_DEADLINE",
            "schedulers",
        ),
        (
            format!(r#""phases": {{"a": {{"cpus": [0], {timer}}}, "b": {{"cpus": [1], {timer}}}}}"#),
            "from phase to phase",
            "schedulers",
        ),
    ] {
        refused(&with(&thread), "", &[cause, "`t`", &format!("--without {kind}")]);
        assert_eq!(
            model(&with(&thread), "--without all").tasks.len(),
            if kind == "unbounded" { 1 } else { 2 }
        );
    }
    refused(&with(r#""instance": 99999, "run": 1"#), "", &["limit of 10000 tasks"]);
    refused(
        &with(&format!(r#""phases": {{"a": {{"loop": -1, "run": 1}}, "b": {{{timer}}}}}"#)),
        "",
        &["limit of 1000000 events"],
    );
    refused(&[r#"{"name": "package"}"#], "", &["not an rt-app workload"]);
}

#[test]
fn an_exported_workload_is_strict_json_and_imports_with_the_same_load() {
    let text = r#"
        format = 1
        cores = 2
        resource = [{ name = "map", size = 8, mechanism = "inherit" }, { name = "log", size = 8, mechanism = "inherit" }]
        task = [
          { name = "../a very long name", period = "5ms", wcet = "1ms", offset = "1ms", core = 1, priority = 900, suspends = "30us", writes = { resource = "map", count = 2, length = "20us", writes = { resource = "log", length = "5us" } } },
          { name = "next", after = "../a very long name", wcet = "2ms", core = 0, priority = -4 },
          { name = "bus", period = "1ms", wcet = "10us", core = 0, priority = 0, interrupt = true },
          { name = "join", after = ["../a very long name", "next"], wcet = "1ms", core = 0, priority = -4 },
          { name = "burst", period = "9ms", burst = { count = 4, gap = "100us" }, wcet = "50us", core = 0, priority = -4 },
          { name = "modes", modes = [{ period = "2ms", wcet = "10us" }, { period = "8ms", wcet = "90us" }], core = 0, priority = -4 },
        ]"#;
    let (ours, mut account) = (Model::parse("m", text).unwrap(), Account::default());
    let settings = Settings { duration: 1, calibration: Some(20), realtime: true };
    let workload =
        export(&Deployment::of(&ours, &Platform::default()).unwrap(), &settings, &mut account).unwrap();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&workload).unwrap()["global"]["calibration"], 20);
    let back = model(&[workload], "");
    let load = |model: &Model| -> Vec<_> {
        let tasks = model.tasks.iter();
        tasks
            .map(|task| {
                (
                    task.period,
                    task.wcet,
                    task.offset,
                    task.suspends(),
                    task.after().to_vec(),
                    task.cores.clone(),
                    task.pattern.clone(),
                    task.accesses
                        .iter()
                        .map(|access| (access.count, access.length, access.within))
                        .collect::<Vec<_>>(),
                )
            })
            .collect()
    };
    assert_eq!(load(&back), load(&ours));
    assert_eq!(
        (back.choices().unwrap().priority.raw, back.tasks.raw[0].writes_of(ResourceId(0))),
        (vec![2, 1, 3, 1, 1, 1], 2)
    );
    says(account.text(), &["`.._a_very_long_`", "handlers are threads"]);
}
