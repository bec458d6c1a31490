//! `import`, `export`, `init`, `schema` and `completions`, and other commands on imported files.

use serde_json::Value;

use crate::folder::Folder;

const AMALTHEA: &str = include_str!("../fixtures/import/brakes-0.7.amxmi");
const TABLE: &str = include_str!("../fixtures/import/tasks.csv");

fn folder() -> Folder {
    let folder = Folder::with("");
    folder.write("brakes.amxmi", AMALTHEA);
    folder.write("tasks.csv", TABLE);
    folder.write("latency.log", include_str!("../fixtures/import/cyclictest.log"));
    folder
}

#[test]
fn says_what_it_read_assumed_and_left_out() {
    let folder = folder();
    insta::assert_snapshot!(folder.run("import brakes.amxmi -o model.toml", 0).out);
    assert_eq!(folder.run("import brakes.amxmi", 0).out, folder.read("model.toml"));
    assert_eq!(folder.json("import tasks.csv -o model.toml", 0)["read"][1], "3 tasks");
}

#[test]
fn other_commands_take_a_file_as_its_import() {
    let folder = folder();
    folder.run("import latency.log -o platform.toml", 0);
    for file in ["brakes.amxmi", "tasks.csv"] {
        folder.run(&format!("import {file} -o model.toml"), 0);
        let direct = folder.json(&format!("analyze {file} --platform latency.log"), 0);
        assert_eq!(direct["file"], file);
        assert_eq!(direct["tasks"], folder.json("analyze model.toml --platform platform.toml", 0)["tasks"]);
        assert!(
            folder.json(&format!("simulate {file} --trace run.jsonl"), 0)["tasks"][0]["jobs"].as_u64()
                > Some(0)
        );
    }
    assert!(folder.run("analyze tasks.csv --drop-mapping", 2).err.contains("run `hemiola plan tasks.csv"));
    assert!(folder.run("analyze model.toml --cores 4", 0).err.contains("is not imported"));
}

#[test]
fn a_table_of_cores_goes_with_the_tasks_in_any_command() {
    let folder = folder();
    folder.write("cores.csv", "core,speed\n0,1\n1,0.5\n");
    folder.run("import tasks.csv cores.csv -o model.toml", 0);
    let tasks = folder.json("analyze model.toml", 0)["tasks"].clone();
    assert_eq!(tasks[2]["response_ns"], 24_000_000);
    assert_eq!(folder.json("analyze cores.csv tasks.csv", 0)["tasks"], tasks);
    assert!(folder.run("export tasks.csv cores.csv --to csv", 0).out.contains(",24000000,"));
    folder.run("simulate tasks.csv cores.csv --duration 200ms --trace run.jsonl", 0);
    folder.run("report tasks.csv cores.csv run.jsonl -o run.html", 0);
    assert!(folder.run("plan tasks.csv cores.csv -o cores.csv", 2).err.contains("would overwrite"));
}

#[test]
fn results_in_csv_keep_uneven_arrivals_and_joins() {
    let folder = folder();
    let tasks = "name,T,C,priority,burst,burst gap,modes,after\na,9,1,5,2,1,,\nb,,,4,,,20:1; 80:3,\n\
                 c,90,1,3,,,,\nd,,1,2,,,,c\ne,,1,1,,,,c; d\n";
    folder.write("wide.csv", tasks);
    folder.run("export wide.csv --unit ms --most-urgent largest -o results.csv", 0);
    let original = folder.json("analyze wide.csv --unit ms --most-urgent largest", 0);
    assert_eq!(folder.json("analyze results.csv", 0)["tasks"], original["tasks"]);
}

#[test]
fn every_later_verdict_repeats_what_was_left_out() {
    let folder = folder();
    folder.write("tasks.csv", format!("{TABLE}vision,,900,,5,0\n"));
    folder.run("import tasks.csv --without unbounded -o model.toml", 0);
    folder.run("plan model.toml -o planned.toml", 0);
    for line in ["analyze planned.toml", "analyze tasks.csv --without unbounded"] {
        let result = folder.json(line, 0);
        let left_out = result["assumptions"].as_array().unwrap().iter().find(|one| one["kind"] == "left_out");
        assert!(left_out.unwrap()["text"].as_str().unwrap().contains("`vision`"), "{line}");
        assert!(folder.run(line, 0).out.contains("`vision`"), "{line}");
    }
}

#[test]
fn no_command_overwrites_what_it_imports() {
    let folder = folder();
    for line in [
        "import tasks.csv -o tasks.csv",
        "plan tasks.csv -o ./tasks.csv",
        "export tasks.csv -o tasks.csv",
        "import . -o brakes.amxmi",
        "export brakes.amxmi --onto . -o .",
    ] {
        assert!(folder.run(line, 2).err.contains("would overwrite"), "{line}");
    }
    assert_eq!([folder.read("tasks.csv"), folder.read("brakes.amxmi")], [TABLE, AMALTHEA]);
}

#[test]
fn a_plan_goes_back_into_the_amalthea_file() {
    let folder = folder();
    let planned = folder.json("plan brakes.amxmi --cores 1 -o model.toml", 0);
    folder.run("export model.toml --onto brakes.amxmi -o mapped.amxmi", 0);
    for key in ["core", "priority"] {
        let all = |result: &Value| [0, 1, 2].map(|task| result["tasks"][task][key].clone());
        assert_eq!(all(&folder.json("analyze mapped.amxmi", 0)), all(&planned));
    }
}

#[test]
fn results_in_csv_hold_no_formula_and_import_again() {
    let folder = folder();
    folder.write("tasks.csv", TABLE.replace("servo", "\"=SUM(1;2),\"\"x\"\"\""));
    folder.run("export tasks.csv -o results.csv", 0);
    let results = folder.read("results.csv");
    assert!(
        results.starts_with("\u{feff}name,") && results.contains("\n\"'=SUM(1;2),\"\"x\"\"\",0,30,"),
        "{results}"
    );
    assert!(results.contains(",1650500,8349500,\"yes\"\n"), "{results}");
    assert_eq!(folder.json("analyze results.csv", 0)["tasks"], folder.json("analyze tasks.csv", 0)["tasks"]);
    folder.run("simulate tasks.csv --duration 100ms --trace run.jsonl", 0);
    assert!(
        folder.run("export tasks.csv --trace run.jsonl --to csv", 0).out.contains("\"yes\",40,0,400000\n")
    );
}

#[test]
fn init_writes_a_model_that_plans_and_never_replaces_one() {
    let folder = folder();
    assert!(folder.run("init", 2).err.contains("already exists"));
    folder.run("init first.toml", 0);
    assert_eq!(folder.json("plan first.toml", 0)["schedulable"], true);
    assert_eq!(folder.read("hemiola.schema.json"), folder.run("schema", 0).out);
    assert!(folder.run("completions bash", 0).out.contains("--drop-mapping"));
}
