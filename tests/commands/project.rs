//! A generated project in an awkward folder, with C and C++ tasks: built once, and run under several plans.

use std::process::{Command, Output};

use crate::folder::Folder;

const MODEL: &str = include_str!("project/model.toml");
const PROJECT: &str = "[2026] ecu";
/// In milliseconds.
const DURATION: u64 = 450;
/// A stall of the machine may make a job late. A read then says so, and the run is repeated.
const ATTEMPTS: usize = 5;

fn planned(cores: usize, [sense, act]: [u8; 2]) -> String {
    let model = MODEL.replace("CORES", &cores.to_string()).replace("CORE_FILTER", &(cores - 1).to_string());
    model.replace("PRIORITY_SENSE", &sense.to_string()).replace("PRIORITY_ACT", &act.to_string())
}

fn generate(folder: &Folder, model: &str) -> Output {
    folder.write("model.toml", model);
    folder.command("generate model.toml --platform ideal.toml -o").arg(PROJECT).output().unwrap()
}

fn cmake(folder: &Folder, line: &str) -> Output {
    Command::new("cmake").args(line.split(' ')).current_dir(folder.path(PROJECT)).output().unwrap()
}

#[track_caller]
fn succeeded(output: Output) -> String {
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{out}{err}");
    out
}

#[track_caller]
fn assert_fails(output: Output, cause: &str) {
    // CMake breaks its messages into lines.
    let error = String::from_utf8(output.stderr).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(!output.status.success() && error.contains(cause), "{error}");
}

fn write_user(folder: &Folder, path: &str, text: &str) {
    folder.write(&format!("{PROJECT}/user/{path}"), text);
}

fn remove_user(folder: &Folder, path: &str) {
    std::fs::remove_file(folder.path(&format!("{PROJECT}/user/{path}"))).unwrap();
}

/// What `act` prints.
fn outputs(folder: &Folder) -> Vec<u64> {
    succeeded(cmake(folder, "--build build --parallel 2"));
    let mut app = Command::new(folder.path(&format!("{PROJECT}/build/app")));
    app.args(["--duration", &format!("{DURATION}ms"), "--trace", "run.jsonl"]).current_dir(folder.path(""));
    let mut runs = (0..ATTEMPTS).map(|_| succeeded(app.output().unwrap()));
    let text = runs.find(|text| !text.contains("refused")).expect("a run with no late job");
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// The same by the definition of logical execution time, one millisecond after another.
fn expected_outputs() -> Vec<u64> {
    let (mut values, mut pending, mut printed) = ([0u64; 3], Vec::<(u64, usize, u64)>::new(), Vec::new());
    for now in 0..DURATION {
        for &(_, resource, value) in pending.iter().filter(|(shows, ..)| *shows == now) {
            values[resource] = value;
        }
        let [input, state, output] = values;
        if now % 40 == 0 {
            pending.push((now + 40, 0, 3 * output + now * 1_000_000 + 1));
        }
        if now % 60 == 10 {
            pending.push((now + 90, 1, 5 * state + input));
        }
        if now % 100 == 0 {
            pending.push((now + 50, 2, 7 * state + input));
            printed.push(7 * state + input);
        }
    }
    printed
}

#[test]
fn a_let_program_computes_the_same_values_under_every_plan() {
    let folder = &Folder::with("");
    succeeded(generate(folder, &planned(1, [3, 1])));
    write_user(folder, "tasks/sense.c", include_str!("project/loop.c"));
    write_user(folder, "tasks/filter.c", "");
    // Its stand-in is still there, and `generate` has not seen this file.
    write_user(folder, "tasks/act.cpp", include_str!("project/act.cpp"));
    succeeded(cmake(folder, "-S . -B build -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS=-Werror"));
    let expected = expected_outputs();
    assert_eq!(outputs(folder), expected);

    remove_user(folder, "tasks/act.c");
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    for (cores, priorities) in [(1, [1, 3]), (cpus.min(2), [2, 2])] {
        succeeded(generate(folder, &planned(cores, priorities)));
        assert_eq!(outputs(folder), expected, "{cores} {priorities:?}");
    }
    assert_counts_its_memory(folder);

    succeeded(generate(folder, &planned(1, [3, 1]).replace("\"let\"", "\"implicit\"")));
    let implicit = outputs(folder);
    assert!(implicit.len() == expected.len() && implicit != expected);
    assert_counts_its_memory(folder);
    a_file_that_would_be_left_out_stops_the_build(folder);
}

fn assert_counts_its_memory(folder: &Folder) {
    // Whatever the verdict is, since other tests disturb the run.
    let output = folder.command("check model.toml run.jsonl --json").output().unwrap();
    let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let resources = result["resources"].as_array().unwrap();
    let planned: u64 = resources.iter().map(|resource| resource["bytes"].as_u64().unwrap()).sum();
    assert_eq!(result["ram_bytes"]["data"], planned);
}

fn a_file_that_would_be_left_out_stops_the_build(folder: &Folder) {
    write_user(folder, "tasks/act.c", "/* mine */");
    assert_fails(cmake(folder, "--build build"), "has tasks/act.c and tasks/act.cpp");
    ["tasks/act.c", "tasks/act.cpp"].iter().for_each(|path| remove_user(folder, path));
    assert_fails(cmake(folder, "-S . -B build"), "tasks/act.c is missing");
    succeeded(generate(folder, &planned(1, [3, 1])));
    write_user(folder, "tasks/act.rs", "");
    assert_fails(cmake(folder, "-S . -B build"), "tasks/act.rs is not C or C++");
}

#[test]
fn generate_refuses_a_file_in_whose_place_a_stand_in_would_run() {
    let (folder, model) = (&Folder::with(""), &planned(1, [3, 1]));
    succeeded(generate(folder, model));
    let code = "void act_task(act_job *job) {}";
    for (path, text) in
        [("tasks/act.rs", ""), ("tasks/Act.c", ""), ("tasks/actuator.cpp", code), ("tasks/act.S", "")]
    {
        write_user(folder, path, text);
        assert_fails(
            generate(folder, model),
            "would not be compiled, and the stand-in in tasks/act.c would run",
        );
        remove_user(folder, path);
    }
    for path in ["tasks/act.h", "tasks/act.c~", "tasks/act.c.orig", "tasks/act.cc"] {
        write_user(folder, path, code);
    }
    succeeded(generate(folder, model));
    write_user(folder, "tasks/act.c", code);
    assert_fails(generate(folder, model), "has both tasks/act.cc and tasks/act.c");
}
