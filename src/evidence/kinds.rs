//! Handlers, devices, cooperative tasks, followers and unequal cores, against figures worked out on paper.

use super::case::Case;
use super::rules::{MPCP, MSRP, X, ends, replay, system};
use crate::analysis::Method;
use crate::model::{ResourceId, TaskId};
use crate::platform::Platform;
use crate::time::Ns;

const HANDLER: &str = "interrupt = true";

/// A model of tasks that are given as inline tables, on a platform given as the body of its file.
fn case(cores: usize, tasks: &[&str], resources: &[&str], platform: &str) -> Case {
    let platform = Platform::parse("platform.toml", &format!("format = 1\n{platform}")).unwrap();
    Case { platform, ..Case::of(cores, tasks, resources) }
}

/// The bound of `task`, and the longest response that a search finds.
fn bracket(case: &Case, task: usize) -> (Ns, Ns) {
    (case.analysis(Method::Tight).responses.raw[task].unwrap(), case.longest(task))
}

#[test]
fn a_handler_preempts_every_task_and_mpcp_but_not_msrp() {
    for (lock, expected) in [(MPCP, "irq 3, task 12"), (MSRP, "task 10, irq 12")] {
        let keeps_core = format!("{X}, preemptive = false");
        let tasks = [("irq", 0, 0, HANDLER), ("task", 0, 9, &keeps_core), ("far", 1, 5, X)];
        let case = system(&tasks, &[("x", lock)]);
        assert_eq!(ends(&case, &[("task", 0, "0:10"), ("irq", 1, "2")]), expected);
        assert_eq!(case.deployment().masked_by(ResourceId(0), &[TaskId(0)]).len(), usize::from(lock == MSRP));
    }
}

#[test]
fn a_local_lock_masks_the_handlers_up_to_its_user() {
    let user = format!("{X}, {HANDLER}");
    let tasks = [("top", 0, 3, HANDLER), ("user", 0, 2, &user), ("low", 0, 1, HANDLER), ("task", 0, 9, X)];
    let mut case = system(&tasks, &[("x", MSRP)]);
    case.model.tasks.iter_mut().for_each(|task| (task.period, task.deadline) = (1000, 1000));
    let jobs = [("task", 0, "0:10"), ("low", 1, "1"), ("top", 2, "2")];
    assert_eq!(ends(&case, &jobs), "top 4, task 12, low 13");
    assert_eq!(case.deployment().masked_by(ResourceId(0), &case.model.handlers()), [1, 2].map(TaskId));
    assert_eq!(case.analysis(Method::Tight).responses.raw, [30, 70, 100, 120].map(Some));
}

#[test]
fn a_job_that_waits_for_a_device_frees_its_core() {
    let waits = r#"suspends = "8ns", preemptive = false"#;
    let case = system(&[("high", 0, 2, waits), ("low", 0, 1, "")], &[]);
    assert_eq!(ends(&case, &[("high", 0, "2 0:8 3"), ("low", 0, "5")]), "low 7, high 13");
}

/// Taking the wait as the jitter, a mistake that Chen et al. describe, would give the last task 120.
#[test]
fn a_suspending_task_has_more_jitter_than_its_wait() {
    let tasks = [
        r#"name = "a", priority = 3, period = "20ns", wcet = "10ns""#,
        r#"name = "b", priority = 2, period = "201ns", wcet = "50ns", suspends = "50ns", suspensions = 5"#,
        r#"name = "c", priority = 1, period = "9us", wcet = "10ns""#,
    ];
    let case = case(1, &tasks, &[], "");
    let mut jobs = vec![("b", 0, "0:10 0:10 0:10 0:10 0:10 50"), ("b", 201, "50"), ("c", 100, "10")];
    jobs.extend((0..20).map(|job| ("a", 20 * job, "10")));
    let report = replay(&case, &jobs, 400).1;
    assert_eq!((report.tasks.raw[2].longest, case.judge(&report)), (Some(220), Ok(())));
}

#[test]
fn a_job_that_ends_with_a_wait_needs_its_core_again() {
    let tasks = [
        r#"name = "high", priority = 2, period = "20ns", wcet = "5ns""#,
        r#"name = "low", priority = 1, period = "1us", wcet = "7ns", suspends = "8ns""#,
    ];
    assert_eq!(bracket(&case(1, &tasks, &[], ""), 1), (25, 25));
}

#[test]
fn each_wait_lets_a_less_urgent_job_take_a_lock() {
    let low =
        r#"name = "low", priority = 1, period = "9us", wcet = "99ns", reads = { resource = "x", count = 5 }"#;
    let x = r#"name = "x", size = 10, mechanism = "msrp""#;
    for (count, sections) in [(", suspensions = 2", 3), ("", 5)] {
        let high = format!(
            r#"name = "high", priority = 2, period = "9us", wcet = "20ns", suspends = "8ns", {X}{count}"#
        );
        let (bound, found) = bracket(&case(1, &[&high, low], &[x], ""), 0);
        assert_eq!(bound, 28 + 10 * sections);
        assert!(found > 28 + 10, "{found}");
    }
}

#[test]
fn a_cooperative_job_keeps_out_its_like_until_it_yields() {
    let yields = r#"cooperative = "8ns""#;
    let case = system(&[("top", 0, 3, ""), ("high", 0, 2, yields), ("low", 0, 1, yields)], &[]);
    let jobs = [("low", 0, "20"), ("high", 1, "3"), ("top", 2, "2")];
    assert_eq!(ends(&case, &jobs), "top 4, high 13, low 25");
    assert_eq!([0, 1].map(|task| bracket(&case, task)), [(30, 30), (68, 67)]);
}

#[test]
fn a_follower_counts_from_the_arrival_that_it_follows() {
    let mut case = system(&[("first", 0, 1, ""), ("second", 1, 1, r#"after = "first""#)], &[]);
    case.platform.costs.wake_latency = 4;
    assert_eq!(ends(&case, &[("first", 5, "7"), ("second", 5, "3")]), "first 12, second 19");
    assert_eq!(bracket(&case, 1), (64, 64));
}

#[test]
fn each_core_has_its_own_times_costs_and_foreign_load() {
    let task = |core| {
        format!(r#"name = "t{core}", core = {core}, priority = 1, period = "1us", wcet = ["50ns", "90ns"]"#)
    };
    let platform = r#"
        costs = { job = "1ns" }
        core_costs = [{ core = 1, job = "5ns" }]
        foreign = [{ name = "driver", core = 0, time = "10ns", period = "60ns" }]
    "#;
    let case = case(2, &[&task(0), &task(1)], &[], platform);
    assert_eq!([0, 1].map(|task| bracket(&case, task)), [(71, 71), (95, 95)]);
}

#[test]
fn caches_cost_each_preemption_and_each_execution() {
    let tasks = [
        r#"name = "high", core = 0, priority = 2, period = "1us", wcet = "100ns""#,
        r#"name = "low", core = 0, priority = 1, period = "9us", wcet = "200ns""#,
    ];
    let platform = r#"costs = { cache_refill = "7ns", interference_percent = 10 }"#;
    assert_eq!(bracket(&case(2, &tasks, &[], platform), 1), (110 + 220 + 2 * 7, 110 + 220 + 7));
}

#[test]
fn a_pool_takes_its_rounds_on_the_slowest_core() {
    let task = r#"name = "t", priority = 1, period = "1us", wcet = "10ns", pool = { cores = [1, 2], stages = [{ items = 7, time = "20ns" }] }"#;
    let platform = r#"core_costs = [{ core = 2, pool_item = "2ns", pool_stage = "5ns" }]"#;
    assert_eq!(bracket(&case(3, &[task], &[], platform), 0).0, 10 + 3 * 22 + 5);
}
