//! From the marks of an existing program to a model, and back to `check`.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::folder::Folder;

const US: u64 = 1000;

/// The events of a handler, a thread that waits and a sporadic thread, with a header.
fn marks() -> Vec<Value> {
    let mut events =
        vec![json!({"hemiola_trace": 1, "source": "marks", "realtime": true, "sampling_ns": 80_000,
        "resolution_ns": 100_000, "cores": 0, "tasks": [], "resources": [], "platform": ""})];
    let probes =
        [("pwm", true, 1, 400, 10, 0), ("bus", false, 80, 40, 100, 1), ("key\"s", false, 5, 5, 50, 0)];
    for (probe, (name, handler, priority, jobs, execution, waits)) in probes.into_iter().enumerate() {
        events.push(json!({"mark": "probe", "probe": probe, "name": name, "handler": handler, "realtime": true,
            "priority": priority, "uses": 0, "jobs": jobs, "execution_ns": execution * US, "waiting_ns": waits * 200 * US,
            "waits": waits}));
    }
    for (probe, place, kind, name, most, length) in [
        (0, 0, "write", "speed", 1, None),
        (1, 0, "read", "speed", 2, Some(4 * US)),
        (1, 1, "send", "log", 1, None),
    ] {
        events.push(json!({"mark": "use", "probe": probe, "use": place, "kind": kind, "name": name,
            "c_type": "struct sample", "bytes": 8, "most": most, "length_ns": length}));
    }
    let job = |probe, number: u64, cpu, from: u64, length: u64, waiting: u64| {
        json!({"mark": "job", "probe": probe, "number": number + 1, "cpu": cpu, "from_ns": from * US,
            "until_ns": (from + length + waiting) * US, "own_ns": length * US, "waiting_ns": waiting * US})
    };
    events.extend((0..400).map(|number| job(0, number, 2, 100 * number + number % 3, 10, 0)));
    for number in 0..40 {
        let from = 1000 * number * US;
        events.push(
            json!({"mark": "span", "probe": 1, "from_ns": from, "until_ns": from + 200 * US, "own_ns": 0}),
        );
        events.push(json!({"mark": "span", "probe": 1, "use": 0, "from_ns": from + 210 * US,
            "until_ns": from + 214 * US, "own_ns": 4 * US}));
        events.push(job(1, number, 5, 1000 * number, 100, 200));
    }
    let keys = [500, 5500, 18_600, 25_500, 37_700].into_iter().zip(0..);
    events.extend(keys.map(|(from, number)| job(2, number, 5, from, 50, 0)));
    events.push(json!({"type": "end", "at_ns": 40_000 * US, "ending": "completed"}));
    events
}

fn folder_of(events: &[Value]) -> Folder {
    let folder = Folder::with("");
    write(&folder, events);
    folder
}

fn write(folder: &Folder, events: &[Value]) {
    let mut text = format!("{}\n", events[0]);
    for (seq, event) in events[1..].iter().enumerate() {
        let kind = if event.get("mark").is_some() { r#""type":"mark","# } else { "" };
        writeln!(text, "{{\"seq\":{seq},{kind}{}", &event.to_string()[1..]).unwrap();
    }
    folder.write("marks.jsonl", text);
}

fn job_of(events: &mut [Value], probe: u64, number: u64) -> &mut Value {
    events.iter_mut().find(|event| event["probe"] == probe && event["number"] == number).unwrap()
}

#[test]
fn the_first_model_describes_the_program_and_holds_for_its_own_trace() {
    let folder = folder_of(&marks());
    folder.run("adopt model marks.jsonl --header signals.h -o model.toml", 0);
    insta::assert_snapshot!(folder.read("model.toml"));
    let result = folder.json("check model.toml marks.jsonl", 0);
    assert_eq!(result["verdict"], "held");
    assert_eq!(result["tasks"][0]["observed_ns"], 12 * US);
    assert_eq!(result["tasks"][1]["accesses"][0]["observed_count"], 2);

    folder.run("adopt model marks.jsonl --cores 1 --drop-mapping -o open.toml", 0);
    assert!(!folder.read("open.toml").contains("priority"));
    folder.run("plan open.toml", 0);
}

#[test]
fn a_stall_is_not_taken_for_the_programs_own_time() {
    let mut events = marks();
    let job = job_of(&mut events, 2, 3);
    (job["until_ns"], job["own_ns"]) = ((18_950 * US).into(), (350 * US).into());
    let folder = folder_of(&events);
    assert!(folder.run("adopt model marks.jsonl", 0).out.contains("longest of 5: 350us"));
    assert!(
        folder
            .run("adopt model marks.jsonl --percentile 80", 0)
            .out
            .contains("p80 of 5 (longest: 350us): 50us")
    );
    events.insert(1, json!({"mark": "stall", "cpu": 5, "from_ns": 18_620 * US, "until_ns": 18_920 * US}));
    write(&folder, &events);
    assert!(folder.run("adopt model marks.jsonl", 0).out.contains("longest of 5: 50us"));
}

#[test]
fn the_longest_job_counts_even_if_the_trace_lost_it() {
    let mut events = marks();
    let folder = folder_of(&events);
    folder.run("adopt model marks.jsonl -o model.toml", 0);
    events.retain(|event| event["probe"] != 2 || event["number"] != 3);
    events[3]["execution_ns"] = (400 * US).into();
    write(&folder, &events);
    assert!(folder.run("adopt model marks.jsonl", 0).out.contains("wcet = \"500us\" # longest of 5: 400us"));
    assert_eq!(folder.json("check model.toml marks.jsonl", 1)["verdict"], "violated");
}

#[test]
fn check_finds_each_way_in_which_the_program_departs_from_the_model() {
    let folder = folder_of(&marks());
    let model = folder.run("adopt model marks.jsonl", 0).out;
    for (old, new, status, message) in [
        ("count = 2", "count = 1", 1, "Violated"),
        ("wcet = \"125us\"", "wcet = \"50us\"", 1, "Violated"),
        ("period = \"1ms\"", "period = \"2ms\"", 1, "`bus` was released up to 1ms sooner"),
        ("period = \"4ms\"", "period = \"6ms\"", 1, "1 arrival too soon"),
        ("arrival = \"sporadic\"", "", 1, "keep to no period"),
        ("interrupt = true", "", 2, "`pwm` is a handler"),
        ("core = 0", "core = 1", 1, "`pwm` ran on core 0"),
        ("priority = 5\n", "priority = 99\n", 1, "in another order"),
        ("priority = 5\n", "priority = 6\n", 0, "Held"),
        ("\"speed\"", "\"rpm\"", 2, "the model has no resource `speed`"),
        ("\"bus\"", "\"can\"", 2, "the model has no task `bus`"),
    ] {
        assert!(model.contains(old), "{old}");
        folder.write("model.toml", model.replace(old, new));
        let printed = folder.run("check model.toml marks.jsonl", status);
        assert!(
            printed.out.contains(message) || printed.err.contains(message),
            "{}{}",
            printed.out,
            printed.err
        );
    }
}

#[test]
fn a_trace_that_cannot_give_a_safe_model_is_refused() {
    type Damage = fn(&mut Vec<Value>);
    let cases: [(Damage, &str); 7] = [
        (|events| events.truncate(1), "holds no job"),
        (|events| events.truncate(408), "fewer than two jobs of `bus`"),
        (|events| _ = events.remove(1), "lost the lines that describe one"),
        (|events| events[2]["uses"] = 3.into(), "lost the lines that describe one"),
        (|events| events.swap(10, 11), "the jobs of `pwm` are out of order"),
        (|events| events.insert(1, json!({"mark": "full", "tasks": true})), "raise `tasks`"),
        (|events| events[0]["source"] = "app".into(), "has a model already"),
    ];
    for (damage, message) in cases {
        let mut events = marks();
        damage(&mut events);
        let printed = folder_of(&events).run("adopt model marks.jsonl", 2);
        assert!(printed.err.contains(message), "{}", printed.err);
    }
}

#[test]
fn no_figure_in_a_trace_makes_a_command_panic() {
    let (mut random, whole) = (fastrand::Rng::with_seed(1), marks());
    let folder = folder_of(&whole);
    folder.run("adopt model marks.jsonl -o model.toml", 0);
    for _ in 0..40 {
        let mut events = whole.clone();
        for _ in 0..2 {
            let last = whole.len() - 2;
            let at = random.choice([
                random.clone().usize(1..7),
                406,
                last - 5,
                last,
                random.clone().usize(7..last),
            ]);
            let figures =
                events[at.unwrap()].as_object_mut().unwrap().values_mut().filter(|value| value.is_u64());
            let figure = random.choice(figures.collect::<Vec<_>>()).unwrap();
            *figure = random.choice([0, u64::MAX, 1 << 62]).unwrap().into();
        }
        write(&folder, &events);
        for line in ["adopt model marks.jsonl", "check model.toml marks.jsonl"] {
            let output = folder.command(line).output().unwrap();
            assert!(output.status.code() <= Some(2), "{}", String::from_utf8_lossy(&output.stderr));
        }
    }
}

#[test]
fn the_sources_replace_only_their_own_files() {
    let folder = Folder::with("");
    folder.run("adopt sources -o kit --target freertos", 0);
    folder.run("adopt sources -o kit", 0);
    assert!(!folder.read("kit/hemiola_measure.c").contains("#include <FreeRTOS.h>"));
    folder.write("kit/hemiola_measure.h", "mine");
    assert!(folder.run("adopt sources -o kit", 2).err.contains("is not marked as a source file"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_library_and_the_measuring_sources_link_into_a_program_that_has_its_own_build() {
    let folder = Folder::with(include_str!("../../examples/pedal.toml"));
    folder.run("generate model.toml --platform ideal.toml --library -o library", 0);
    folder.run("adopt sources", 0);
    folder.write("main.c", include_str!("program/host.c"));
    folder.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(host C)\nadd_subdirectory(library)\n\
         add_compile_options(-std=c11 -Wall -Wextra -Wpedantic -Wshadow -Wredundant-decls -Werror)\n\
         add_executable(host main.c hemiola_measure.c)\n\
         target_link_libraries(host PRIVATE hemiola_app pthread)\n",
    );
    let script = "cmake -B build && cmake --build build && build/host";
    let output =
        std::process::Command::new("sh").args(["-c", script]).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(folder.run("adopt model marks.jsonl", 0).out.contains("name = \"own\""));
    let result = folder.command("check model.toml run.jsonl --json").output().unwrap();
    let result: Value = serde_json::from_slice(&result.stdout).unwrap();
    assert!(result["tasks"].as_array().unwrap().iter().all(|task| task["jobs"].as_u64() > Some(0)));
}
