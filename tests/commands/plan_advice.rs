//! Following the advice of `hemiola plan` gives a plan.

use crate::folder::Folder;

/// Tasks with a period of 10 ms, each with its wcet in nanoseconds and further keys.
fn model(cores: u64, tasks: &[(u64, &str)]) -> String {
    let task = |(at, (wcet, keys)): (usize, &(u64, &str))| {
        format!("[[task]]\nname = 't{at}'\nperiod = '10ms'\nwcet = '{wcet}ns'\n{keys}\n")
    };
    format!("format = 1\ncores = {cores}\n{}", String::from_iter(tasks.iter().enumerate().map(task)))
}

#[test]
fn the_factor_and_the_cores_are_enough() {
    // Their load is under three cores, but no two fit on one.
    let tasks = [5_300_000, 5_900_000, 6_100_000, 5_500_000].map(|wcet| (wcet, ""));
    let advice = Folder::with(model(2, &tasks)).json("plan model.toml", 1);
    assert_eq!(advice["cores_needed"], 4);
    Folder::with(model(4, &tasks)).run("plan model.toml", 0);
    let factor = advice["execution_factor"].as_f64().unwrap();
    assert!((0.85..0.88).contains(&factor), "{factor}");
    Folder::with(model(2, &tasks.map(|(wcet, _)| ((wcet as f64 * factor) as u64, ""))))
        .run("plan model.toml", 0);
}

#[test]
fn a_fixed_choice_in_the_way_is_named() {
    let in_the_way = |text: String| {
        let advice = Folder::with(text).json("plan model.toml", 1);
        let each = advice["in_the_way"].as_array().unwrap().iter();
        (
            Vec::from_iter(each.map(|one| one["key"].as_str().unwrap().to_owned())),
            advice["cores_needed"].as_u64(),
        )
    };
    let one = |key: &str| vec![key.to_owned()];
    assert_eq!(
        in_the_way(model(2, &[(6_000_000, "core = 0"), (6_000_000, "core = 0")])),
        (one("core"), None)
    );
    assert_eq!(
        in_the_way(model(2, &[(6_000_000, "same_core_as = 't1'"), (6_000_000, "")])),
        (one("same_core_as"), None)
    );
    let inverted = model(1, &[(1_000_000, "priority = 1\ndeadline = '2ms'"), (5_000_000, "priority = 2")]);
    assert_eq!(in_the_way(inverted), (one("priority"), Some(2)));
    let shared = model(
        1,
        &[
            (1_000_000, "deadline = '2ms'\nreads = 'r'"),
            (5_000_000, "writes = { resource = 'r', length = '3ms' }"),
        ],
    );
    assert_eq!(
        in_the_way(shared + "[[resource]]\nname = 'r'\nsize = 8\nmechanism = 'msrp'"),
        (one("mechanism"), None)
    );
}
