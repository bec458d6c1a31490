//! `hemiola plan`.

use crate::folder::Folder;

const ENGINE: &str = include_str!("../../examples/engine-800mhz.toml");

/// `image` is held too long for `control` to wait for it, wherever the tasks run.
const CAMERA: &str = r#"# A camera and a controller.
format = 1
cores = 2

[[task]] # the fast loop
name = "control"
core = [0, 1]   # either will do
period = "1ms"
wcet = "600us"
reads = [{ resource = "image", length = "20us" }, { resource = "gains", length = "5us" }]

[[resource]]
name = "image"
size = 1000

[[task]]
name = "camera"
period = "20ms"
wcet = "9ms"
priority = 0x1
writes = [{ resource = "image", length = "2ms" }, { resource = "gains", length = "100us" }]

# The small one.
[[resource]]
name = "gains"
size = 64
"#;

#[test]
fn says_what_it_chose_and_why() {
    insta::assert_snapshot!(
        Folder::with(CAMERA).run("plan model.toml --objective memory --trade-off", 0).out
    );
}

#[test]
fn the_written_model_keeps_its_text_and_analyses_as_planned() {
    for ending in ["\n", "\r\n"] {
        let folder = Folder::with(CAMERA.replace('\n', ending));
        let plan = folder.json("plan model.toml --objective memory -o planned.toml", 0);
        assert_eq!(
            (&plan["optimal"], &plan["memory_bytes"], &plan["lower_bound_bytes"]),
            (&true.into(), &2064.into(), &2064.into())
        );
        let written = folder.read("planned.toml");
        assert_eq!(written.matches(ending).count(), written.lines().count());
        insta::allow_duplicates!(insta::assert_snapshot!(written.replace(ending, "\n")));
        let analysis = folder.json("analyze planned.toml", 0);
        assert_eq!(analysis["tasks"][1]["response_ns"], plan["tasks"][1]["response_ns"]);
        folder.run("plan planned.toml -o planned.toml", 0);
        assert_eq!(folder.read("planned.toml"), written);
    }
}

#[test]
fn inline_tables_take_the_choices_too() {
    let folder = Folder::with(
        "format = 1\ncores = 2\ntask = [{ name = 'a', period = '1ms', wcet = '1us', reads = 'r' }]\n[resource]\nname = 'r'\nsize = 8\n",
    );
    folder.run("plan model.toml -o planned.toml", 0);
    folder.run("analyze planned.toml", 0);
}

#[test]
fn with_no_plan_it_says_what_must_change_and_leaves_the_model_alone() {
    let text = CAMERA.replace("cores = 2", "cores = 1").replace("[0, 1]", "0");
    let folder = Folder::with(&text);
    insta::assert_snapshot!(folder.run("plan model.toml -o model.toml", 1).out);
    assert_eq!(folder.read("model.toml"), text);
    let result = folder.json("plan model.toml", 1);
    assert_eq!((&result["search"], &result["optimal"]), (&"none_exists".into(), &false.into()));
}

#[test]
fn a_budget_buys_slack_or_rules_out_a_plan() {
    let folder = Folder::with(CAMERA);
    let memory = |budget| {
        folder.json(&format!("plan model.toml --objective slack --memory-budget {budget}"), 0)["memory_bytes"]
            .clone()
    };
    assert_eq!([memory("2100"), memory("4KiB")], [2064, 2128]);
    assert!(folder.run("plan model.toml --memory-budget 2000", 1).out.contains("raise --memory-budget"));
    folder.run("plan model.toml --memory-budget 2kg", 2);
}

#[test]
fn the_engine_controller_needs_two_cores_of_four() {
    let result = Folder::with(ENGINE.replace("cores = 2", "cores = 4"))
        .json("plan model.toml --objective cores --time-limit 600s", 0);
    assert_eq!((&result["cores_used"], &result["optimal"]), (&2.into(), &true.into()));
}

/// A lock on `setpoint` saves 16 bytes, and leaves `fast` no time to spare.
const TIGHT: &str = "format = 1
cores = 2
resource = [{ name = 'setpoint', size = 16 }]
task = [
    { name = 'fast', period = '1ms', wcet = '500us', reads = { resource = 'setpoint', length = '10us' } },
    { name = 'slow', period = '10ms', wcet = '2ms', writes = { resource = 'setpoint', length = '500us' } },
]
";

#[test]
fn the_default_keeps_its_slack_and_a_margin_rules_out_tight_plans() {
    let folder = Folder::with(TIGHT);
    let figures = |flags: &str| {
        let plan = folder.json(&format!("plan model.toml {flags}"), 0);
        (plan["memory_bytes"].as_u64().unwrap(), plan["least_slack"].as_f64().unwrap())
    };
    assert_eq!(figures("--objective memory"), (16, 0.0));
    assert_eq!(figures(""), (32, 0.5));
    assert_eq!(figures("--objective memory --margin 20"), (32, 0.5));
    assert_eq!(figures("--margin 100"), (32, 0.5));
    assert!(folder.run("plan model.toml --margin 101", 1).out.contains("with 101% longer execution times"));
}

#[test]
fn equal_plans_have_their_priorities_in_the_order_of_the_deadlines() {
    let task =
        |at: u64| format!("[[task]]\nname = 't{at}'\nperiod = '{}ms'\nwcet = '1ms'\n", 100 + at * 7 % 5);
    let tight = "[[task]]\nname = 'tight'\nperiod = '10ms'\nwcet = '8ms'\nown_core = true\n";
    let text = format!("format = 1\ncores = 3\n{}{tight}", String::from_iter((0..5).map(task)));
    for objective in ["balanced", "memory", "slack"] {
        let plan = Folder::with(&text).json(&format!("plan model.toml --objective {objective}"), 0);
        let mut tasks = plan["tasks"].as_array().unwrap().clone();
        tasks.sort_by_key(|task| -task["priority"].as_i64().unwrap());
        assert!(tasks.is_sorted_by_key(|task| task["deadline_ns"].as_u64()), "{tasks:?}");
    }
}

#[test]
fn from_an_earlier_plan_only_what_must_change_does() {
    let model = |wcets: &[u64]| {
        let task = |(at, wcet)| format!("[[task]]\nname = 't{at}'\nperiod = '10ms'\nwcet = '{wcet}us'\n");
        format!("format = 1\ncores = 2\n{}", String::from_iter(wcets.iter().enumerate().map(task)))
    };
    let folder = Folder::with(model(&[4000, 3900, 2000, 2100, 1000, 1050]));
    folder.run("plan model.toml -o old.toml", 0);
    let changes = |wcets: &[u64]| {
        folder.write("model.toml", model(wcets));
        let plan = folder.json("plan model.toml --from old.toml", 0);
        assert_eq!(plan["optimal"], true);
        plan["changes"].as_array().unwrap().len()
    };
    assert_eq!(changes(&[3900, 4000, 2100, 2000, 1050, 1000]), 0);
    assert_eq!(changes(&[4000, 3900, 2000, 2100, 1000, 1050, 2500]), 0);
    assert_eq!(changes(&[7500, 3900, 2000, 2100, 1000, 1050]), 1);
    assert!(folder.run("plan model.toml --from model.toml", 2).err.contains("holds no plan"));
}

#[test]
fn wrong_requests_are_refused() {
    let folder = Folder::with(CAMERA);
    assert!(folder.run("plan model.toml model.toml -o out.toml", 2).err.contains("one model at a time"));
    assert!(folder.run("plan model.toml -o nowhere/out.toml", 2).err.contains("its folder does not exist"));
    assert!(folder.run("plan model.toml --time-limit 10", 2).err.contains("has no unit"));
    assert!(
        folder
            .run("plan model.toml --platform board.toml -o ./board.toml", 2)
            .err
            .contains("would overwrite")
    );
    let crowded = CAMERA.replace("period =", "own_core = true\nperiod =")
        + "[[task]]\nname = 'third'\nperiod = '1s'\nwcet = '1ms'\n";
    assert!(Folder::with(crowded).run("plan model.toml", 2).err.contains("no way to keep the tasks apart"));
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_gives_the_best_plan_so_far() {
    use std::process::{Command, Stdio};

    // The most slack of so many tasks takes long to settle, and is never proved.
    let folder = Folder::with(ENGINE.replace("cores = 2", "cores = 3"));
    folder.write("board.toml", "format = 1\n[costs]\nmsrp_lock = '1us'\ndbp_read = '1us'");
    let mut command =
        folder.command("plan model.toml --objective slack --time-limit 1000s --json --platform board.toml");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let catches_sigint = |status: String| {
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap().trim().to_owned();
        u64::from_str_radix(&mask, 16).unwrap() & 2 != 0
    };
    while !catches_sigint(std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap()) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be interrupted");
        std::thread::yield_now();
    }
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let output = child.wait_with_output().unwrap();
    let result: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&result["cut_short"], &result["schedulable"]), (&true.into(), &true.into()));
    assert_eq!(output.status.code(), Some(0));
}
