//! Chains in `analyze`, `plan` and `import`.

use serde_json::json;

use crate::folder::Folder;

const MODEL: &str = r#"format = 1
cores = 1
synchronized = true
task = [
    { name = "sense", priority = 2, period = "10ms", wcet = "1ms", deadline = "3ms", communication = "let", writes = "speed" },
    { name = "act", priority = 1, period = "10ms", wcet = "1ms", reads = "speed" },
]
resource = [{ name = "speed", size = 4 }]
chain = [{ name = "brake", tasks = ["sense", "act"], age = "5ms" }, { name = "back", tasks = ["act", "sense"] }]
"#;

#[test]
fn shows_age_limits_and_why_a_chain_has_no_bound() {
    let folder = Folder::with(MODEL);
    insta::assert_snapshot!(folder.run("analyze model.toml", 1).out);
    let chains = &folder.json("analyze model.toml", 1)["chains"];
    assert_eq!((&chains[0]["age_ns"], &chains[0]["age_limit_ns"]), (&json!(12_000_000), &json!(5_000_000)));
    assert!(chains[1]["reaction_ns"].is_null());
    assert!(
        chains[1]["why_no_bound"].as_str().unwrap().starts_with("`sense` reads nothing that `act` writes")
    );
}

#[test]
fn only_the_latency_objective_chooses_offsets() {
    let folder = Folder::with(MODEL);
    assert_eq!(folder.json("plan model.toml", 1)["search"], "none_exists");
    let plan = folder.json("plan model.toml --objective latency -o planned.toml", 0);
    assert_eq!(plan["offsets"], json!([{"name": "act", "offset_ns": 3_000_000}]));
    assert_eq!((&plan["chains"][0]["age_ns"], &plan["optimal"]), (&json!(4_000_000), &json!(false)));
    assert_eq!(folder.json("analyze planned.toml", 0)["chains"], plan["chains"]);
    let again = folder.json("plan model.toml --objective latency --from planned.toml", 0);
    assert_eq!((&again["offsets"], &again["chains"]), (&plan["offsets"], &plan["chains"]));
}

#[test]
fn an_import_takes_the_communication_that_is_asked_for() {
    let folder = Folder::with("");
    folder.write("brakes.amxmi", include_str!("../fixtures/import/brakes-0.7.amxmi"));
    let text = folder.run("import brakes.amxmi --communication implicit --synchronized", 0).out;
    assert!(
        text.contains("\nsynchronized = true\n") && text.contains("\ncommunication = \"implicit\"\n"),
        "{text}"
    );
    // Copies would take the blocking out of a task's locks.
    folder.write("workload.json", include_str!("../fixtures/import/workload.json"));
    let text = folder.run("import workload.json --communication let", 0).out;
    let with_locks: Vec<_> = text.split("[[task]]").filter(|task| task.contains("length =")).collect();
    assert!(
        !with_locks.is_empty() && with_locks.iter().all(|task| !task.contains("communication =")),
        "{text}"
    );
}
