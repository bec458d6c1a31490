//! Han et al.'s formulas as printed: a schedule exceeds each, and keeps within ours.

use super::buffers::torn_with;
use super::case::Case;
use super::enumerate::longest_responses;
use crate::analysis::Method;

/// The least solution of `time = next(time)`.
fn fixed_point(next: impl Fn(u64) -> u64) -> u64 {
    std::iter::successors(Some(1), |&time| Some(next(time))).find(|&time| next(time) == time).unwrap()
}

#[test]
fn equation_5_gives_a_suspending_task_too_little_jitter() {
    let case = Case::of(
        2,
        &[
            r#"name = "a", core = 0, priority = 4, period = "6ns", wcet = "1ns""#,
            r#"name = "b", core = 0, priority = 3, period = "7ns", wcet = "3ns", reads = ["lock"]"#,
            r#"name = "c", core = 0, priority = 2, period = "20ns", wcet = "2ns""#,
            r#"name = "holder", core = 1, priority = 1, period = "20ns", wcet = "1ns", writes = ["lock"]"#,
        ],
        &[r#"name = "lock", size = 1, mechanism = "mpcp""#],
    );
    let finer = Case::new(
        &case.model.source.text.replace("ns\"", "us\"").replace("size = 1", "size = 1000"),
        case.platform.clone(),
    );
    let remote_blocking = 1;
    let printed = fixed_point(|time| 2 + time.div_ceil(6) + (time + remote_blocking).div_ceil(7) * 3);
    assert_eq!(printed, 6);
    let (found, longest) = (finer.longest(2), longest_responses(&case, 2_000_000).unwrap()[2]);
    assert_eq!((found, longest), (9_000, 9));
    assert!(case.analysis(Method::Tight).responses.raw[2] >= Some(longest));
}

#[test]
fn equation_3_forgets_sections_of_equal_ceiling() {
    let case = Case::of(
        2,
        &[
            r#"name = "victim", core = 0, priority = 3, period = "1ms", wcet = "5us", reads = [{ resource = "x", count = 2, length = "1us" }, { resource = "y", length = "1us" }]"#,
            r#"name = "short", core = 1, priority = 2, period = "1ms", wcet = "2us", writes = [{ resource = "x", length = "1us" }]"#,
            r#"name = "long", core = 1, priority = 1, period = "1ms", wcet = "22us", writes = [{ resource = "y", count = 2, length = "10us" }]"#,
        ],
        &[r#"name = "x", size = 1, mechanism = "mpcp""#, r#"name = "y", size = 1, mechanism = "mpcp""#],
    );
    // Both ceilings are the victim's priority, so as printed each request waits for one bare section.
    let printed = 5_000 + 2 * 1_000 + 10_000;
    assert!(case.longest(0) > printed + 8_000);
}

#[test]
fn equation_11_forgets_the_spinning_of_more_urgent_tasks() {
    let case = Case::of(
        2,
        &[
            r#"name = "high", core = 0, priority = 3, period = "20us", wcet = "2us", reads = [{ resource = "lock", length = "1us" }]"#,
            r#"name = "low", core = 0, priority = 2, period = "40us", wcet = "2us""#,
            r#"name = "holder", core = 1, priority = 1, period = "40us", wcet = "6us", writes = [{ resource = "lock", length = "5us" }]"#,
        ],
        &[r#"name = "lock", size = 1, mechanism = "msrp""#],
    );
    let printed = fixed_point(|time| 2_000 + time.div_ceil(20_000) * 2_000);
    assert_eq!(printed, 4_000);
    assert!(case.longest(1) > printed + 4_990);
}

#[test]
fn dbp_needs_two_more_buffers_than_readers_even_below_the_writer() {
    for core in [0, 1] {
        let reader = |name: &str, priority: u8, period: u8| {
            format!(
                r#"name = "{name}", core = {core}, priority = {priority}, period = "{period}us", wcet = "20us", reads = [{{ resource = "data", length = "20us" }}]"#
            )
        };
        let writer =
            r#"name = "writer", core = 0, priority = 3, period = "10us", wcet = "1us", writes = ["data"]"#;
        let tasks = [writer, &reader("first", 2, 71), &reader("second", 1, 97)];
        let case = Case::of(2, &tasks, &[r#"name = "data", size = 500, mechanism = "dbp""#]);
        let readers = 2;
        assert_eq!(case.simulator().storage.raw[0].buffers, Some(readers + 2));
        assert_eq!(torn_with(&case, readers + 2), 0);
        assert!(torn_with(&case, readers + 1) > 0);
    }
}

#[test]
fn tccp_must_count_the_response_of_the_writer() {
    let case = Case::of(
        2,
        &[
            r#"name = "writer", core = 0, priority = 2, period = "10us", wcet = "9us", writes = ["data"]"#,
            r#"name = "reader", core = 1, priority = 1, period = "11us", arrival = "sporadic", wcet = "4us", reads = [{ resource = "data", length = "4us" }]"#,
        ],
        &[r#"name = "data", size = 1000, mechanism = "tccp""#],
    );
    let (response, offset, period) = (4u64, 10, 10);
    let printed = (response + offset).div_ceil(period);
    assert_eq!((printed, case.simulator().storage.raw[0].buffers), (2, Some(3)));
    assert!(torn_with(&case, printed) > 0);
    assert_eq!(torn_with(&case, 3), 0);
}
