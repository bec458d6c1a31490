//! Delays that random models seldom isolate. In each, a schedule needs the term that the bound has for it.

use super::case::Case;
use crate::platform::Platform;

fn with_costs(mut case: Case, costs: &str) -> Case {
    case.platform = Platform::parse("platform", &format!("format = 1\ncosts = {{ {costs} }}")).unwrap();
    case
}

/// A task with a period of 1ms, that reads each of `locks` for `length_us`.
fn task(name: &str, core: usize, priority: u8, wcet_us: u64, locks: &[&str], length_us: u64) -> String {
    let reads = locks.iter().map(|lock| format!("{{ resource = '{lock}', length = '{length_us}us' }},"));
    let reads: String = reads.collect();
    format!(
        "name = '{name}', core = {core}, priority = {priority}, period = '1ms', wcet = '{wcet_us}us', reads = [{reads}]"
    )
}

const X: &str = "name = 'x', size = 1, mechanism = 'mpcp'";
const SPIN: &str = "name = 'spin', size = 1, mechanism = 'msrp'";

#[test]
fn a_reader_of_a_flow_waits_for_the_writer_and_to_be_woken() {
    let tasks = [
        "name = 'reader', core = 0, priority = 1, period = '1ms', wcet = '2us', reads = [{ resource = 'x', delay = 0 }]",
        "name = 'writer', core = 1, priority = 2, period = '1ms', wcet = '10us', writes = ['x']",
    ];
    let case = Case::of(2, &tasks, &["name = 'x', size = 1, mechanism = 'dbp', flow = true"]);
    assert_eq!(with_costs(case, "wake_latency = '5us'").longest(0), 17_000);
}

#[test]
fn releases_on_another_core_lengthen_the_section_that_is_spun_for() {
    let tasks = [
        &*task("victim", 0, 3, 2, &["spin"], 1),
        &task("holder", 1, 1, 11, &["spin"], 10),
        &task("other", 1, 2, 1, &[], 0),
    ];
    let case = with_costs(Case::of(2, &tasks, &[SPIN]), "release = '4us'");
    assert!(case.longest(0) > (4 + 2 + 10 + 4) * 1000 - 10);
}

#[test]
fn a_spin_section_holds_up_the_holder_of_a_suspending_lock() {
    let tasks = [
        &*task("victim", 0, 2, 2, &["x"], 1),
        &task("holder", 1, 3, 2, &["x"], 1),
        &task("spinner", 1, 1, 21, &["spin"], 20),
        &task("far", 2, 1, 6, &["x", "spin"], 2),
    ];
    assert!(Case::of(3, &tasks, &[X, SPIN]).longest(0) > 22_000);
}

#[test]
fn a_less_urgent_job_blocks_again_after_a_suspension() {
    let tasks = [
        &*task("victim", 0, 3, 3, &["x", "local"], 1),
        &task("low", 0, 1, 21, &["local", "local"], 10),
        &task("far", 1, 2, 2, &["x"], 1),
    ];
    let case = Case::of(2, &tasks, &[X, "name = 'local', size = 1, mechanism = 'mpcp'"]);
    assert!(case.longest(0) > 22_900);
}

#[test]
fn a_reader_overtakes_a_more_urgent_writer_that_suspends() {
    let writer = task("writer", 0, 3, 3, &["x"], 1) + ", writes = ['data']";
    let tasks = [&*writer, &task("reader", 0, 2, 2, &["data"], 1), &task("far", 1, 1, 51, &["x"], 50)];
    let case = Case::of(2, &tasks, &[X, "name = 'data', size = 1, mechanism = 'dbp'"]);
    let text = format!("{}chain = [{{ name = 'c', tasks = ['writer', 'reader'] }}]", case.model.source.text);
    let (report, _) = Case::new(&text, case.platform).attack(0, 1_000_000, false).unwrap();
    assert!(report.chains.raw[0].reaction > Some(2_020_000), "{:?}", report.chains);
}

#[test]
fn a_lock_that_visits_the_waiters_core_gives_a_further_chance_to_block() {
    let tasks = [
        &*task("victim", 0, 2, 2, &["x"], 1),
        &task("high", 0, 4, 2, &["x"], 1),
        &task("low", 0, 1, 61, &["spin"; 3], 20),
        &task("far", 1, 3, 60, &["x"; 2], 2),
        &task("other", 2, 5, 1, &["spin"], 1),
    ];
    // All three sections of `low` count, though the victim suspends only once.
    assert!(Case::of(3, &tasks, &[X, SPIN]).longest(0) > 60_000);
}
