//! `report`, `--report` and the exports. tests/report/ opens the pages in a browser.

use std::collections::HashMap;
use std::fmt::Write;

use serde_json::{Value, json};

use crate::folder::Folder;

const PEDAL: &str = include_str!("../../examples/pedal.toml");

/// The data that a page is drawn from.
fn page(folder: &Folder, name: &str) -> Value {
    let text = folder.read(name);
    let data = text.split_once("type=\"application/json\">").unwrap().1;
    serde_json::from_str(data.split_once("</script>").unwrap().0).unwrap()
}

fn events(folder: &Folder, name: &str, kind: &str) -> Vec<Value> {
    let text = folder.read(name);
    let all = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    all.filter(|event| event["type"] == kind).collect()
}

/// Eight tasks of distinct priorities on two cores, which share locks of both kinds and may wait for devices.
fn random_model(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut text = String::from("format = 1\ncores = 2\n");
    for (lock, mechanism) in ["msrp", "mpcp", "msrp", "mpcp"].iter().enumerate() {
        _ = writeln!(text, "[[resource]]\nname = 'r{lock}'\nsize = 8\nmechanism = '{mechanism}'");
    }
    for task in 0..8 {
        let (period, wcet, core) = (rng.u32(2000..5000), rng.u32(150..350), rng.usize(..2));
        _ = writeln!(
            text,
            "[[task]]\nname = 't{task}'\nperiod = '{period}us'\nwcet = '{wcet}us'\ndeadline = '1s'"
        );
        _ = writeln!(text, "core = {core}\npriority = {task}\npreemptive = {}", rng.u8(..5) > 0);
        if rng.u8(..4) == 0 {
            text += "suspends = '200us'\nsuspensions = 2\n";
        }
        _ = writeln!(text, "writes = [{{ resource = 'r{}', length = '70us' }}]", task % 4);
        _ = writeln!(text, "reads = [{{ resource = 'r{}', length = '30us', count = 2 }}]", rng.usize(..4));
    }
    text
}

#[test]
fn every_command_writes_what_it_prints_into_its_page() {
    let folder = Folder::with(PEDAL);
    for command in ["analyze", "plan", "simulate --duration 1s", "simulate --worst --effort 0.001"] {
        let printed = folder.json(&format!("{command} model.toml --report page.html"), 0);
        assert_eq!(printed, folder.json(&format!("{command} model.toml"), 0), "{command}");
        let page = page(&folder, "page.html");
        assert!(page["page"]["verdict"].as_str().unwrap().starts_with("Schedulable"), "{command}");
        assert_eq!(page["trace"].is_object(), command.starts_with("simulate"));
        for (at, task) in printed["tasks"].as_array().unwrap().iter().enumerate() {
            for (key, value) in task.as_object().unwrap() {
                assert_eq!(&page["system"]["tasks"][at][key], value, "{command}: {key}");
            }
            // The timeline's worst job is the one behind the figure.
            if let Some(worst) = page["trace"]["detail"]["worst"][at].as_u64() {
                assert_eq!(page["trace"]["detail"]["jobs"][at][3 * worst as usize + 1], task["observed_ns"]);
            }
        }
    }
}

#[test]
fn a_trace_gives_the_same_timeline_from_its_file_with_or_without_the_model() {
    let folder = Folder::with(PEDAL);
    folder.run("simulate model.toml --duration 503ms --trace t.jsonl --report direct.html", 0);
    assert!(folder.run("report model.toml t.jsonl", 0).out.contains("\nHeld"));
    assert!(folder.run("report t.jsonl -o alone.html", 0).out.starts_with("0 missed deadlines in "));
    folder.run("check model.toml t.jsonl --report checked.html", 0);
    for name in ["report.html", "alone.html", "checked.html"] {
        assert!(page(&folder, name)["trace"] == page(&folder, "direct.html")["trace"], "{name}");
    }
}

#[test]
fn a_model_that_may_be_late_gets_its_page_and_status_1() {
    let folder = Folder::with(PEDAL.replace("deadline = \"4ms\"", "deadline = \"1.3ms\""));
    assert!(folder.run("report model.toml", 1).out.starts_with("Not schedulable: `ignition` may be late."));
    assert_eq!(page(&folder, "report.html")["page"]["tone"], "bad");
}

#[test]
fn a_platform_is_told_from_a_model() {
    let folder = Folder::with(PEDAL);
    folder.write("board.toml", include_str!("../fixtures/platform-1.toml"));
    folder.run("report board.toml", 0);
    let page = page(&folder, "report.html");
    assert!(page["system"].is_null() && page["platform"]["costs"].is_array());
    folder.write("board.toml", "format = 1\n[costs]\njob = \"fast\"\n");
    assert!(folder.run("report board.toml", 2).err.contains("board.toml:3"));
}

/// The trace has no event for a preemption, but the simulator knows how long each job had its core.
#[test]
fn the_reconstructed_schedule_gives_each_job_the_cpu_time_that_the_simulator_did() {
    let mut states = HashMap::new();
    for seed in 0..16 {
        let folder = Folder::with(random_model(seed));
        folder.run(&format!("simulate model.toml --duration 100ms --seed {seed} --trace t.jsonl"), 0);
        folder.run("report model.toml t.jsonl --perfetto t.json", 0);
        let exported: Value = serde_json::from_str(&folder.read("t.json")).unwrap();
        let ns = |us: &Value| (us.as_f64().unwrap() * 1000.0).round() as u64;
        let mut on_core: HashMap<_, Vec<_>> = HashMap::new();
        for slice in exported["traceEvents"].as_array().unwrap() {
            let name = slice["name"].as_str().unwrap();
            match slice["cat"].as_str() {
                Some("task") => on_core.entry(name).or_default().push((ns(&slice["ts"]), ns(&slice["dur"]))),
                Some("state") => *states.entry(name.to_owned()).or_insert(0) += 1,
                _ => {}
            }
        }
        for job in events(&folder, "t.jsonl", "job") {
            let life = job["start_ns"].as_u64().unwrap()..job["finish_ns"].as_u64().unwrap();
            let own = on_core[&*format!("t{}", job["task"])].iter().filter(|(from, _)| life.contains(from));
            assert_eq!(
                json!(own.map(|(_, length)| length).sum::<u64>()),
                job["cpu_ns"],
                "seed {seed}: {job}"
            );
        }
    }
    for state in ["running", "holding", "spinning", "suspended", "preempted", "blocked", "waiting"] {
        assert!(states[state] > 20, "{states:?}");
    }
}

#[test]
fn btf_follows_the_formats_states_and_keeps_each_jobs_instants() {
    let folder = Folder::with(random_model(3).replace("'t0'", "'a, \"b\"'").replace("'t1'", "'Core_0'"));
    folder.run("simulate model.toml --duration 300ms --trace t.jsonl", 0);
    folder.run("report t.jsonl --btf t.btf", 0);
    let text = folder.read("t.btf");
    assert!(text.starts_with("#version 2.2.0\n#creator hemiola ") && text.contains("\n#timeScale ns\n"));
    assert!(text.contains(",T,a___b_,0,activate\n") && !text.contains(",T,Core_0,"));

    let (mut jobs, mut cores, mut holders) = (HashMap::new(), HashMap::new(), HashMap::new());
    let (mut lives, mut last) = (Vec::new(), 0);
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let [time, source, _, kind, target, instance, event] = line.split(',').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let time: u64 = time.parse().unwrap();
        assert!(time >= std::mem::replace(&mut last, time), "{line}");
        match (kind, event) {
            ("SEM", "assigned") => assert_eq!(holders.insert(target, source), None, "{line}"),
            ("SEM", "released") => assert_eq!(holders.remove(target), Some(source), "{line}"),
            _ => {}
        }
        if kind != "T" {
            continue;
        }
        let (state, arrival) = jobs.entry((target, instance)).or_insert(("new", time));
        *state = match (*state, event) {
            ("new", "activate") => "active",
            ("active", "start") | ("ready", "resume") | ("polling", "run") => "running",
            ("running", "preempt") | ("waiting", "release") | ("parking", "release_parking") => "ready",
            ("running", "poll") | ("parking", "poll_parking") => "polling",
            ("running", "wait") => "waiting",
            ("polling", "park") => "parking",
            ("running", "terminate") => "terminated",
            _ => panic!("{line} comes in the state {state}"),
        };
        match event {
            "start" | "resume" | "poll_parking" => assert_eq!(cores.insert(source, target), None, "{line}"),
            "preempt" | "wait" | "park" | "terminate" => {
                assert_eq!(cores.remove(source), Some(target), "{line}")
            }
            _ => {}
        }
        lives.extend((event == "terminate").then(|| (json!(arrival), json!(time))));
    }
    let traced = events(&folder, "t.jsonl", "job");
    assert_eq!(lives.len(), traced.len());
    assert!(traced.iter().all(|job| lives.contains(&(job["arrival_ns"].clone(), job["finish_ns"].clone()))));
}

#[test]
fn a_wrong_request_is_refused_before_anything_is_written() {
    let folder = Folder::with(PEDAL);
    folder.run("simulate model.toml --duration 1s --trace t.jsonl", 0);
    folder.write("other.toml", PEDAL.replace("calibrate", "tune"));
    folder.write("wide.jsonl", folder.read("t.jsonl").replacen("\"cores\":2", "\"cores\":4000000000", 1));
    folder.run("report model.toml", 0);
    let old = folder.read("report.html");
    for (line, cause) in [
        ("analyze model.toml other.toml --report report.html", "writes one file, but 2 models"),
        ("plan model.toml -o report.html --report report.html", "would overwrite report.html"),
        ("simulate model.toml --report model.toml", "would overwrite model.toml"),
        ("simulate model.toml --report no/page.html", "its folder does not exist"),
        ("report model.toml -o .", "it is a folder"),
        ("report model.toml t.jsonl --btf t.jsonl", "would overwrite t.jsonl"),
        ("report t.jsonl --btf report.html --perfetto report.html", "would overwrite report.html"),
        ("report t.jsonl model.toml", "give the model first"),
        ("report other.toml t.jsonl", "is not a trace of other.toml"),
        ("report model.toml --btf t.btf", "need a trace"),
        ("report t.jsonl --platform model.toml", "is for the bounds of a model"),
        ("report t.jsonl --around 2s", "the trace ends at 1s"),
        ("report wide.jsonl", "cores"),
        ("report missing.toml", "cannot read missing.toml"),
    ] {
        let printed = folder.run(line, 2);
        assert!(printed.err.contains(cause), "{line}: {}", printed.err);
        assert_eq!(folder.read("report.html"), old);
    }
}
