//! The stated numbers of buffers are enough, and one fewer is not.

use super::case::Case;
use crate::model::TaskId;
use crate::simulate::Faults;
use crate::time::Ns;

/// What goes wrong in a long schedule by chance if the first resource has this many `buffers`.
fn faults_with(case: &Case, buffers: u64) -> Faults {
    let mut simulator = case.simulator();
    simulator.storage.raw[0].buffers = Some(buffers);
    simulator.by_chance(1, Ns::MAX / 2, 100_000, |_, _, _| ()).faults
}

pub fn torn_with(case: &Case, buffers: u64) -> u64 {
    faults_with(case, buffers).torn
}

fn assert_least(case: &Case, buffers: u64) {
    let text = &case.model.source.text;
    assert_eq!(case.simulator().storage.raw[0].buffers, Some(buffers), "{text}");
    assert_eq!(faults_with(case, buffers), Faults::default(), "{text}");
    assert_ne!(faults_with(case, buffers - 1), Faults::default(), "{text}");
}

/// A task on its own core that spends all its time in one read of `data`.
fn reader(core: usize, period_us: u64, read_us: u64, more: &str) -> String {
    format!(
        r#"name = "reader{core}", core = {core}, priority = 1, period = "{}ns", wcet = "{read_us}us", reads = [{{ resource = "data", length = "{read_us}us"{more} }}]"#,
        period_us * 1000 + 137
    )
}

/// A task on core 0 with a period of 10us, which writes `data` at any moment of its response.
fn writer(writes: u64, response_us: u64) -> String {
    format!(
        r#"name = "writer", core = 0, priority = 1, period = "10us", wcet = "{writes}ns", jitter = "{}ns", writes = [{{ resource = "data", count = {writes} }}]"#,
        response_us * 1000 - writes
    )
}

#[test]
fn the_tccp_count_is_exact() {
    for writes in 1..=3 {
        for (writer_us, reader_us) in [(1, 4), (9, 4), (3, 7), (5, 18), (14, 6), (16, 9), (8, 36)] {
            let tasks = [&*writer(writes, writer_us), &reader(1, reader_us, reader_us, "")];
            let case = Case::of(2, &tasks, &[r#"name = "data", size = 1, mechanism = "tccp""#]);
            assert_least(&case, 1 + writes * (writer_us + reader_us).div_ceil(10));
        }
    }
}

#[test]
fn a_hybrid_needs_the_ring_of_its_fast_readers_and_a_buffer_for_its_slow_one() {
    let tasks = [&*writer(1, 9), &reader(1, 4, 4, ""), &reader(2, 5, 5, ""), &reader(3, 200, 200, "")];
    let case = Case::of(4, &tasks, &[r#"name = "data", size = 1, mechanism = "hybrid""#]);
    assert_eq!(case.simulator().storage.raw[0].fast_readers, [1, 2].map(TaskId));
    assert_least(&case, 3 + 1);
}

#[test]
fn a_flow_with_a_buffer_too_few_loses_values() {
    for (mechanism, delay, buffers) in [("tccp", 0, 4), ("tccp", 1, 5), ("dbp", 0, 2), ("dbp", 1, 3)] {
        let tasks = [&*writer(1, 1), &reader(1, 40, 25, &format!(", delay = {delay}"))];
        let resource = format!(r#"name = "data", size = 1, mechanism = "{mechanism}", flow = true"#);
        assert_least(&Case::of(2, &tasks, &[&resource]), buffers);
    }
}
