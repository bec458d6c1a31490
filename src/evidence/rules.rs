//! The simulator against schedules worked out on paper, one for each rule.

use super::case::Case;
use crate::input::Source;
use crate::platform::Platform;
use crate::simulate::{Latency, Report, schedule};
use crate::time::Ns;

/// Replays jobs, each given as its task, its arrival and its steps. A step is a time of work, or `access:time`.
/// The steps of a section that holds others stand between `access(` and `)`.
/// Gives the task and the finish of each job, in the order in which they end.
pub(super) fn replay(case: &Case, jobs: &[(&str, Ns, &str)], end: Ns) -> (String, Report) {
    let mut text =
        format!("format = 1\n[[schedule]]\ntask = \"{}\"\nend = \"{end}ns\"\njobs = [\n", jobs[0].0);
    for (task, arrival, steps) in jobs {
        let steps = steps.split(' ').map(|step| match step.split_once(':') {
            Some((access, length)) => format!("{{ access = {access}, length = \"{length}ns\" }},"),
            None if step == ")" => "] },".into(),
            None => match step.strip_suffix('(') {
                Some(access) => format!("{{ access = {access}, steps = ["),
                None => format!("\"{step}ns\","),
            },
        });
        let (wake, steps) = (case.platform.costs.wake_latency, steps.collect::<String>());
        text += &format!(
            "{{ task = \"{task}\", arrival = \"{arrival}ns\", wake = \"{wake}ns\", steps = [{steps}] }},\n"
        );
    }
    let simulator = case.simulator();
    let schedules = schedule::read(&Source::new("schedule", &(text + "]")), &simulator.setup).unwrap();
    let mut ends = Vec::new();
    let report = simulator.replay(&schedules[0], |job, _, _| {
        ends.push(format!("{} {}", case.model.tasks[job.task].name, job.finish))
    });
    (ends.join(", "), report.unwrap())
}

pub(super) fn ends(case: &Case, jobs: &[(&str, Ns, &str)]) -> String {
    let (ends, report) = replay(case, jobs, 99);
    assert_eq!(case.judge(&report), Ok(()));
    ends
}

/// Tasks given as name, core, priority and more keys. Each may take 30ns in every 100ns, and an access 10ns.
pub(super) fn system(tasks: &[(&str, usize, i64, &str)], resources: &[(&str, &str)]) -> Case {
    let tasks = tasks.iter().map(|(name, core, priority, more)| {
        let comma = if more.is_empty() { "" } else { "," };
        format!(r#"name = "{name}", core = {core}, priority = {priority}, period = "100ns", wcet = "30ns"{comma} {more}"#)
    });
    let resources =
        resources.iter().map(|(name, more)| format!(r#"name = "{name}", size = 10, mechanism = {more}"#));
    let (tasks, resources): (Vec<_>, Vec<_>) = (tasks.collect(), resources.collect());
    Case::of(
        3,
        &tasks.iter().map(String::as_str).collect::<Vec<_>>(),
        &resources.iter().map(String::as_str).collect::<Vec<_>>(),
    )
}

pub(super) const X: &str = r#"reads = ["x"]"#;
pub(super) const Y: &str = r#"reads = ["y"]"#;
pub(super) const MSRP: &str = r#""msrp""#;
pub(super) const MPCP: &str = r#""mpcp""#;

#[test]
fn a_job_that_cannot_be_preempted_blocks_only_once_it_has_started() {
    let case = system(&[("high", 0, 2, ""), ("low", 0, 1, "preemptive = false")], &[]);
    assert_eq!(ends(&case, &[("low", 0, "9"), ("high", 1, "2")]), "low 9, high 11");
    assert_eq!(ends(&case, &[("low", 0, "9"), ("high", 0, "2")]), "high 2, low 11");
}

#[test]
fn a_local_lock_holds_off_jobs_up_to_its_ceiling_and_for_one_section() {
    let twice = r#"reads = [{ resource = "x", count = 2 }]"#;
    let case = system(&[("top", 0, 3, ""), ("user", 0, 2, X), ("low", 0, 1, twice)], &[("x", MPCP)]);
    let jobs = [("low", 0, "1 0:10 0:10"), ("user", 1, "0:2"), ("top", 5, "3")];
    assert_eq!(ends(&case, &jobs), "top 8, user 16, low 26");
}

#[test]
fn spinners_are_served_in_order_and_keep_their_cores() {
    let case = system(&[("a", 0, 1, X), ("b", 1, 2, X), ("c", 2, 3, X), ("top", 1, 4, "")], &[("x", MSRP)]);
    let jobs = [("a", 0, "0:10"), ("b", 1, "0:5"), ("c", 2, "0:5"), ("top", 3, "1")];
    assert_eq!(ends(&case, &jobs), "a 10, b 15, top 16, c 20");
}

#[test]
fn suspended_waiters_are_served_by_priority_and_free_their_cores() {
    let case = system(&[("a", 0, 1, X), ("b", 1, 2, X), ("c", 2, 3, X), ("top", 1, 4, "")], &[("x", MPCP)]);
    let jobs = [("a", 0, "0:10"), ("b", 1, "0:5"), ("c", 2, "0:5"), ("top", 3, "20")];
    assert_eq!(ends(&case, &jobs), "a 10, c 15, b 20, top 28");
}

#[test]
fn a_granted_section_preempts_only_one_of_lower_ceiling() {
    let jobs = [("far_x", 0, "0:5"), ("x", 1, "0:3"), ("y", 2, "0:10")];
    for (far_y, y_lock, expected) in
        [(3, MPCP, "far_x 5, x 8, y 15"), (4, MPCP, "far_x 5, y 12, x 15"), (3, MSRP, "far_x 5, y 12, x 15")]
    {
        let tasks = [("x", 0, 1, X), ("y", 0, 2, Y), ("far_x", 1, 4, X), ("far_y", 2, far_y, Y)];
        assert_eq!(ends(&system(&tasks, &[("x", MPCP), ("y", y_lock)]), &jobs), expected);
    }
}

#[test]
fn a_job_that_cannot_be_preempted_gives_up_its_core_when_it_suspends() {
    let tasks = [("low", 0, 1, r#"preemptive = false, reads = ["x"]"#), ("high", 0, 2, ""), ("far", 1, 3, X)];
    let jobs = [("far", 0, "0:6"), ("low", 0, "1 0:2 5"), ("high", 1, "10")];
    assert_eq!(ends(&system(&tasks, &[("x", MPCP)]), &jobs), "far 6, high 13, low 18");
}

#[test]
fn every_overhead_is_paid_where_it_belongs() {
    let mut case = system(&[("far", 1, 3, X), ("waiter", 0, 2, X)], &[("x", MPCP)]);
    let costs = "release = '1ns', context_switch = '2ns', job = '3ns', mpcp_lock = '4ns', mpcp_unlock = '5ns', wake_latency = '7ns'";
    case.platform = Platform::parse("platform", &format!("format = 1\ncosts = {{ {costs} }}")).unwrap();
    // Each begins 6ns after it arrives. The waiter then needs its latency, a switch and its section.
    assert_eq!(ends(&case, &[("far", 0, "0:10"), ("waiter", 1, "0:1")]), "far 25, waiter 44");
}

#[test]
fn a_reader_of_a_flow_does_not_start_until_the_value_is_written() {
    let tasks = [
        ("writer", 0, 1, r#"writes = ["x"]"#),
        ("reader", 0, 2, r#"reads = [{ resource = "x", delay = 0 }]"#),
    ];
    let case = system(&tasks, &[("x", r#""dbp", flow = true"#)]);
    assert_eq!(ends(&case, &[("writer", 0, "5 0:2 9"), ("reader", 0, "3 0:1")]), "reader 11, writer 20");
}

#[test]
fn a_chain_counts_from_the_sample_that_was_just_missed() {
    let pair = system(&[("in", 0, 1, r#"writes = ["x"]"#), ("out", 1, 2, X)], &[("x", r#""dbp""#)]);
    let text = format!("{}chain = [{{ name = 'c', tasks = ['in', 'out'] }}]", pair.model.source.text);
    let case = Case::new(&text, Platform::default());
    let mut jobs = vec![("in", 0, "0:1"), ("in", 100, "20 0:1"), ("in", 200, "0:1")];
    jobs.extend([("out", 10, "0:1"), ("out", 110, "0:1 4"), ("out", 210, "0:1 7")]);
    // The sample of time 0 is used until 115, and a newer one first shows at 218.
    assert_eq!(replay(&case, &jobs, 250).1.chains.raw, [Latency { age: Some(115), reaction: Some(218) }]);
    assert_eq!(replay(&case, &jobs, 400).1.chains.raw, [Latency::default()], "the tasks stop coming");
}

#[test]
fn a_lock_that_fails_to_exclude_is_seen() {
    let case = system(&[("high", 0, 2, X), ("low", 0, 1, X)], &[("x", MSRP)]);
    let mut simulator = case.simulator();
    simulator.setup.tasks.raw[1].accesses[0].level = 1;
    simulator.setup.tasks.raw[1].jitter = 90;
    assert!(simulator.by_chance(0, 100_000, u64::MAX, |_, _, _| ()).faults.torn > 0);
}

#[test]
fn a_job_that_resumes_stays_out_of_a_held_local_lock_even_for_no_time() {
    let both = r#"reads = ["x", "y"]"#;
    let tasks = [("high", 0, 2, both), ("low", 0, 1, r#"reads = ["y"]"#), ("far", 1, 1, X)];
    let case = system(&tasks, &[("x", r#""mpcp""#), ("y", MSRP)]);
    let jobs = [("far", 0, "0:5"), ("high", 1, "0:1 1:0"), ("low", 2, "0:10")];
    assert_eq!(ends(&case, &jobs), "far 5, low 13, high 13");
}
