//! The simulator and its search against schedules worked out on paper, for uneven arrivals, offsets, joins,
//! mutexes, nested sections and the kinds of communication.

use super::case::Case;
use super::rules::{MSRP, X, Y, ends, replay, system};
use crate::input::Source;
use crate::model::ChainId;
use crate::platform::Platform;
use crate::simulate::{Faults, Goal, Latency, schedule, search};
use crate::time::Ns;

const INHERIT: &str = r#""inherit""#;
const PLAIN: &str = r#""plain""#;
const Y_IN_X: &str = r#"reads = [{ resource = "x", length = "20ns", reads = ["y"] }]"#;

fn model(text: &str) -> Case {
    Case::new(&format!("format = 1\n{text}"), Platform::default())
}

/// The reaction time and the data age that the search finds for the first chain.
fn worst_latency(case: &Case) -> [Ns; 2] {
    let (simulator, chain) = (case.simulator(), ChainId(0));
    let [reaction, age] = [Goal::Reaction(chain), Goal::Age(chain)].map(|goal| {
        let report =
            simulator.replay(&search::worst(&simulator.setup, goal, 0, 40_000), |_, _, _| ()).unwrap();
        assert_eq!(case.judge(&report), Ok(()));
        report.chains[chain]
    });
    [reaction.reaction.unwrap(), age.age.unwrap()]
}

#[test]
fn only_a_plain_mutex_lets_a_middle_task_run_between() {
    let tasks = [("high", 0, 3, X), ("middle", 0, 2, ""), ("low", 0, 1, X)];
    let jobs = [("low", 0, "0:10 1"), ("high", 1, "0:2"), ("middle", 2, "20")];
    assert_eq!(ends(&system(&tasks, &[("x", INHERIT)]), &jobs), "high 12, middle 32, low 33");
    assert_eq!(ends(&system(&tasks, &[("x", PLAIN)]), &jobs), "middle 22, high 32, low 33");
}

#[test]
fn a_holder_inherits_on_its_own_core_where_more_urgent_jobs_still_preempt_it() {
    let jobs = [("holder", 0, "0:10"), ("waiter", 1, "0:2"), ("other", 2, "20")];
    for (other, expected) in [(2, "holder 10, waiter 12, other 30"), (4, "other 22, holder 30, waiter 32")] {
        let tasks = [("waiter", 0, 3, X), ("holder", 1, 1, X), ("other", 1, other, "")];
        assert_eq!(ends(&system(&tasks, &[("x", INHERIT)]), &jobs), expected);
    }
}

#[test]
fn a_priority_passes_through_inherit_mutexes_and_stops_at_a_plain_one() {
    let tasks = [("high", 0, 4, X), ("middle", 0, 3, ""), ("both", 0, 2, Y_IN_X), ("low", 0, 1, Y)];
    let jobs = [("low", 0, "0:10"), ("both", 1, "0( 1 1:2 1 )"), ("high", 3, "0:1"), ("middle", 4, "20")];
    let with = |y| ends(&system(&tasks, &[("x", INHERIT), ("y", y)]), &jobs);
    assert_eq!(with(INHERIT), "low 11, both 14, high 15, middle 35");
    assert_eq!(with(PLAIN), "middle 24, low 31, both 34, high 35");
}

#[test]
fn a_nested_spin_lock_is_waited_for_within_the_outer_one() {
    let tasks = [("both", 0, 1, Y_IN_X), ("top", 0, 2, ""), ("x", 1, 1, X), ("y", 2, 1, Y)];
    let jobs = [("y", 0, "0:10"), ("both", 1, "0( 1 1:2 3 )"), ("x", 2, "0:1"), ("top", 2, "1")];
    assert_eq!(ends(&system(&tasks, &[("x", MSRP), ("y", MSRP)]), &jobs), "y 10, both 15, top 16, x 16");
}

#[test]
fn a_job_falls_back_to_the_outer_ceiling_when_it_leaves_the_inner_section() {
    let tasks = [("y", 0, 3, Y), ("x", 0, 2, X), ("both", 0, 1, Y_IN_X)];
    let jobs = [("both", 0, "0( 1 1:5 4 )"), ("y", 2, "1"), ("x", 2, "1")];
    assert_eq!(ends(&system(&tasks, &[("x", MSRP), ("y", MSRP)]), &jobs), "y 7, both 11, x 12");
}

#[test]
fn a_join_waits_for_the_same_job_of_each() {
    let tasks = [
        ("first", 0, 1, ""),
        ("left", 0, 1, "after = 'first'"),
        ("right", 1, 1, "after = 'first'"),
        ("join", 2, 1, "after = ['left', 'right']"),
    ];
    let jobs = [("first", 0, "1"), ("left", 0, "2"), ("right", 0, "9"), ("join", 0, "1")];
    assert_eq!(ends(&system(&tasks, &[]), &jobs), "first 1, left 3, right 10, join 11");
}

#[test]
fn a_schedule_that_breaks_a_key_is_refused() {
    let modes = "modes = [{ period = '10ns', wcet = '1ns' }, { period = '50ns', wcet = '9ns' }]";
    let even = |more: &str| format!("period = '50ns', wcet = '30ns', {more}");
    let burst = even("burst = { count = 2, gap = '5ns' }");
    let (implicit, nested) = (even("communication = 'implicit', reads = 'x', writes = 'y'"), even(Y_IN_X));
    let at = |times: &[Ns]| {
        times.iter().map(|time| format!("arrival = '{time}ns', steps = []")).collect::<Vec<_>>()
    };
    let steps = |steps: &str| vec![format!("arrival = '0ns', steps = [{steps}]")];
    let slow = "arrival = '0ns', mode = 1, steps = ['9ns']".to_owned();
    let [first, second] = [0, 1].map(|access| format!("{{ access = {access}, length = '1ns' }}"));
    for (task, jobs, cause) in [
        (&*burst, at(&[0, 5, 50, 55]), ""),
        (&burst, at(&[0, 4]), "before its `burst` allows, at 5ns"),
        (&burst, at(&[0, 30, 50, 79]), "before its `burst` allows, at 80ns"),
        (modes, [vec![slow.clone()], at(&[50, 60])].concat(), ""),
        (modes, [vec![slow.clone()], at(&[49])].concat(), "less than its period of 50ns"),
        (modes, vec![slow.replace("= 1", "= 2")], "has no mode 2"),
        (modes, steps("'2ns'"), "longer than its wcet of 1ns"),
        (&even("offset = '7ns'"), at(&[57, 107]), ""),
        (&even("offset = '7ns'"), at(&[7, 58]), "must arrive at 57ns"),
        (&even("offset = '7ns'"), at(&[]), "must go on until the end"),
        (&implicit, steps(&format!("{first}, '9ns', {second}")), ""),
        (&implicit, steps(&format!("'1ns', {first}")), "its reads must be its first steps"),
        (&implicit, steps(&format!("{second}, '1ns'")), "its writes its last"),
        (&nested, steps(&format!("{{ access = 0, steps = ['19ns', {second}] }}, '10ns'")), ""),
        (
            &nested,
            steps(&format!("{{ access = 0, steps = ['20ns', {second}] }}")),
            "`x` for longer than 20ns",
        ),
        (&nested, steps(&format!("{{ access = 0, steps = [{second}, {second}] }}")), "more often than"),
        (&nested, steps(&format!("{first}, {second}")), "in another section"),
    ] {
        let case = model(&format!(
            "cores = 1\nsynchronized = true\ntask = [{{ name = 'a', priority = 1, {task} }}]\n\
             resource = [{{ name = 'x', size = 1, mechanism = 'msrp' }}, {{ name = 'y', size = 1, mechanism = 'msrp' }}]"
        ));
        let jobs: String = jobs.iter().map(|job| format!("{{ task = 'a', {job} }},")).collect();
        let text = format!("format = 1\n[[schedule]]\ntask = 'a'\nend = '40ns'\njobs = [{jobs}]");
        let read = schedule::read(&Source::new("saved", &text), &case.simulator().setup);
        let error = read.err().map(|error| error.to_string()).unwrap_or_default();
        assert!(error.contains(cause) && error.is_empty() == cause.is_empty(), "{text}\n{error}");
    }
}

/// Chen, Nelissen and Huang's example. The second task ends with its wait, just as the first one arrives again.
#[test]
fn the_search_lets_a_job_end_with_a_wait() {
    let case = model(
        "cores = 1\ntask = [
            { name = 'a', priority = 3, period = '10ms', wcet = '4ms', suspends = '5ms' },
            { name = 'b', priority = 2, period = '19ms', wcet = '6ms', suspends = '1ms' },
            { name = 'c', priority = 1, period = '35ms', wcet = '4ms' },
        ]",
    );
    assert_eq!([0, 1, 2].map(|task| case.longest(task)), [9, 19, 32].map(|time| time * 1_000_000));
}

#[test]
fn the_search_keeps_to_offsets_and_uses_bursts_and_modes() {
    let longest = |head: &str, high: &str| {
        let low = "name = 'low', priority = 1, period = '100ns', wcet = '20ns'";
        model(&format!("cores = 1\n{head}\ntask = [{{ {low} }}, {{ name = 'high', priority = 2, {high} }}]"))
            .longest(0)
    };
    let apart = "period = '50ns', wcet = '10ns', offset = '25ns'";
    assert_eq!((longest("", apart), longest("synchronized = true", apart)), (30, 20));
    assert_eq!(longest("", "period = '50ns', wcet = '2ns', burst = { count = 4, gap = '5ns' }"), 28);
    // Two fast jobs fit in before a slow one: 20 + 4 + 4 + 9.
    assert_eq!(
        longest("", "modes = [{ period = '12ns', wcet = '4ns' }, { period = '40ns', wcet = '9ns' }]"),
        37
    );
}

fn pair(communication: &str, more: &str) -> Case {
    model(&format!(
        "cores = 2\nsynchronized = true\nchain = [{{ name = 'c', tasks = ['a', 'b'] }}]\n\
         resource = [{{ name = 'x', size = 1, mechanism = 'dbp' }}]\ntask = [
            {{ name = 'a', core = 0, priority = 1, period = '10us', wcet = '2us', writes = 'x', communication = '{communication}' }},
            {{ name = 'b', core = 1, priority = 1, period = '10us', wcet = '1us', reads = 'x', communication = '{communication}', {more} }},
        ]"
    ))
}

#[test]
fn a_chain_follows_the_kind_of_communication() {
    // With logical execution time, the reader of 10us gets the value that shows at that instant.
    assert_eq!(worst_latency(&pair("let", "offset = '0us'")), [30_000, 20_000]);
    assert_eq!(worst_latency(&pair("let", "offset = '9us'")), [39_000, 29_000]);
    assert_eq!(worst_latency(&pair("implicit", "offset = '3us'")), [14_000, 4_000]);
    assert_eq!(worst_latency(&pair("implicit", "offset = '1us'")), [22_000, 12_000]);
}

#[test]
fn a_late_reader_needs_its_logical_value_kept() {
    let case = pair("let", "offset = '9us', jitter = '25us', deadline = '30us'");
    let faults = |buffers| {
        let mut simulator = case.simulator();
        simulator.storage.raw[0].per_writer = vec![buffers];
        simulator.by_chance(0, 5_000_000, u64::MAX, |_, _, _| ()).faults
    };
    // The value of 0us is read at 44us at the latest, when those of 10us to 40us are written too.
    assert!(faults(5) == Faults::default() && faults(4).wrong > 0);
    assert_eq!(case.simulator().storage.raw[0].per_writer, [5]);
}

#[test]
fn a_chain_through_a_queue_waits_for_the_backlog() {
    let case = model(
        "cores = 1\nchain = [{ name = 'c', tasks = ['a', 'b'] }]\nqueue = [{ name = 'q', size = 1 }]\ntask = [
            { name = 'a', priority = 2, period = '10ms', wcet = '1ms', sends = 'q' },
            { name = 'b', priority = 1, period = '10ms', wcet = '1ms', receives = 'q', offset = '50ms' },
        ]",
    );
    assert_eq!(worst_latency(&case), [62_000_000, 52_000_000]);
}

#[test]
fn a_value_that_a_second_writer_overwrites_never_arrives() {
    let writes = r#"writes = ["x"]"#;
    let three = system(&[("in", 0, 1, writes), ("other", 1, 1, writes), ("out", 2, 1, X)], &[("x", MSRP)]);
    let text = format!("{}chain = [{{ name = 'c', tasks = ['in', 'out'] }}]", three.model.source.text);
    let mut jobs = vec![("other", 105, "0:1")];
    jobs.extend([0, 100, 200].into_iter().flat_map(|time| [("in", time, "0:1"), ("out", time + 10, "0:1")]));
    let (_, report) = replay(&Case::new(&text, Platform::default()), &jobs, 250);
    assert_eq!(report.chains.raw, [Latency { age: Some(11), reaction: Some(211) }]);
}
