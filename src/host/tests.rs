//! Real runs whose tables are broken on purpose. None may pass as merely disturbed.

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use super::*;
use crate::analysis::Bounds;
use crate::deployment::Deployment;
use crate::model::{Model, QueueId, ResourceId, TaskId};
use crate::platform::Platform;
use crate::tables::{ResourceRow, Tables};
use crate::trace::{Cause, Findings, Verdict};

/// Two runs at once would take time from each other.
static CPUS: Mutex<()> = Mutex::new(());

const FIRST: TaskId = TaskId(0);
const SECOND: TaskId = TaskId(1);
const SHARED: ResourceId = ResourceId(0);

const PLATFORM: &str = include_str!("../../tests/fixtures/platform-1.toml");

/// `fast` always arrives while `slow` is in the middle of writing.
const MODEL: &str = r#"
    format = 1
    cores = 1
    resource = [{ name = "r", size = 64, mechanism = "msrp" }]

    [[task]]
    name = "fast"
    period = "20ms"
    offset = "1ms"
    wcet = "1ms"
    priority = 2
    reads = ["r"]

    [[task]]
    name = "slow"
    period = "20ms"
    wcet = "8ms"
    priority = 1
    writes = [{ resource = "r", count = 4, length = "1.5ms" }]"#;

/// Runs `text` for half a second after `sabotage`. `None`: the machine cannot run this test.
fn run(text: &str, realtime: bool, sabotage: impl FnOnce(&mut Tables)) -> Option<Findings> {
    let _alone = CPUS.lock().unwrap_or_else(PoisonError::into_inner);
    let (model, platform) = (Model::parse("m", text).unwrap(), Platform::parse("p", PLATFORM).unwrap());
    let machine = Machine::probe();
    if realtime && !machine.realtime || machine.cpus.len() < model.cores {
        assert!(
            std::env::var("CI").as_deref() != Ok("true"),
            "this test needs real-time rights or more CPUs"
        );
        // The test harness would hide what `eprintln!` prints.
        _ = std::io::Write::write_all(
            &mut std::io::stderr(),
            b"skipped: a test needs real-time rights or more CPUs\n",
        );
        return None;
    }
    let deployment = Deployment::new(&model, &platform, model.choices().unwrap());
    let bounds = Bounds::of(&deployment);
    let mut run = Run::new(&machine, &deployment, &bounds, 500_000_000).unwrap();
    sabotage(&mut run.tables);
    Some(run.start().unwrap().follow(None, |_| ControlFlow::Continue(())).unwrap().findings)
}

/// Gives the first task a lock of its own over the same data.
fn break_lock(tables: &mut Tables) {
    tables.resources.push(tables.resources[SHARED].clone());
    tables.tasks[FIRST].accesses[0].resource = 1;
    tables.tasks[SECOND].accesses[0].ceiling = 0;
}

fn on_two_cores(mechanism: &str) -> String {
    let model = MODEL.replace("cores = 1", "cores = 2").replace("msrp", mechanism);
    model.replace("priority = 2", "priority = 2\ncore = 0").replace("priority = 1", "priority = 1\ncore = 1")
}

#[test]
fn the_model_as_it_is_is_not_violated() {
    for text in [MODEL.to_owned(), on_two_cores("msrp"), on_two_cores("mpcp")] {
        let Some(findings) = run(&text, false, |_| ()) else { return };
        assert_ne!(findings.verdict(), Verdict::Violated, "{findings:#?}");
        assert!(findings.summary.tasks.iter().all(|task| task.jobs == 25));
    }
}

#[test]
fn an_understated_wcet_is_violated() {
    let findings = run(MODEL, false, |tables| tables.tasks[SECOND].wcet += 2_000_000).unwrap();
    assert_eq!(findings.verdict(), Verdict::Violated);
    assert!(findings.tasks[SECOND].over_wcet > 0 && findings.tasks[FIRST].over_wcet == 0);
    assert!(findings.count(Cause::OverWcet) > 0 || !findings.realtime);
}

#[test]
fn a_broken_lock_is_violated() {
    for text in [MODEL.to_owned(), on_two_cores("msrp"), on_two_cores("mpcp")] {
        let Some(findings) = run(&text, true, break_lock) else { return };
        assert!(findings.summary.torn_reads > 0);
        assert_eq!(findings.verdict(), Verdict::Violated);
    }
}

#[test]
fn wrong_priorities_are_violated() {
    let invert = |tables: &mut Tables| {
        for (task, level) in tables.tasks.iter_mut().zip([0, 1]) {
            (task.level, task.job_level) = (level, level);
        }
    };
    let Some(findings) = run(MODEL, true, invert) else { return };
    assert!(findings.tasks[FIRST].above_bound[Cause::Unexplained as usize] > 0);
    assert_eq!(findings.verdict(), Verdict::Violated);
}

#[test]
fn too_few_buffers_give_overwritten_reads_and_no_torn_value() {
    let text = r#"
        format = 1
        cores = 1
        resource = [{ name = "r", size = 64, mechanism = "tccp" }]
        task = [
            { name = "w", period = "1ms", wcet = "50us", priority = 2, writes = ["r"] },
            { name = "r", period = "20ms", wcet = "9ms", priority = 1, reads = [{ resource = "r", length = "8ms" }] },
        ]"#;
    let Some(findings) = run(text, true, |tables| tables.resources[SHARED].buffers = 2) else { return };
    assert!(findings.summary.overwritten_reads > 0);
    assert_eq!(findings.summary.torn_reads, 0);
}

#[test]
fn a_queue_that_is_smaller_than_stated_is_found_out() {
    let text = r#"
        format = 1
        cores = 1
        queue = [{ name = "q", size = 64 }]
        task = [
            { name = "s", period = "10ms", wcet = "1ms", priority = 2, sends = [{ queue = "q", count = 3 }] },
            { name = "r", period = "50ms", wcet = "1ms", priority = 1, receives = [{ queue = "q", count = 99 }] },
        ]"#;
    let findings = run(text, false, |tables| tables.queues[QueueId(0)].spec.capacity = 2).unwrap();
    // Each of the receiver's ten jobs takes at most two of the 150 messages, unless both tasks are held up.
    assert!(findings.overflows[0].dropped >= 50 && findings.summary.torn_reads == 0);
    let on_time = findings.realtime && findings.worst.iter().all(Option::is_none);
    assert!(findings.verdict() != Verdict::Held && (!on_time || findings.verdict() == Verdict::Violated));
}

#[test]
fn the_outside_consumer_of_a_queue_takes_every_message_whole() {
    let text = r#"
        format = 1
        cores = 1
        queue = [{ name = "q", size = 64, stall = "1s" }]
        task = [{ name = "s", period = "10ms", wcet = "1ms", priority = 1, sends = ["q"] }]"#;
    let totals = run(text, false, |_| ()).unwrap().summary.queues[0];
    assert_eq!((totals.dropped, totals.torn, totals.longest_stall.is_some()), (0, 0, true));
}

const FLOW: &str = r#"
    format = 1
    cores = 1
    resource = [{ name = "r", size = 64, mechanism = "tccp", flow = true }]
    task = [
        { name = "w", period = "2ms", wcet = "50us", priority = 2, writes = ["r"] },
        { name = "r", period = "20ms", wcet = "9ms", priority = 1, reads = [{ resource = "r", delay = 1 }] },
    ]"#;

#[test]
fn a_flow_with_too_few_buffers_gives_overwritten_reads_and_no_wrong_value() {
    let Some(findings) = run(FLOW, true, |tables| tables.resources[SHARED].buffers = 2) else { return };
    assert!(findings.summary.overwritten_reads > 0);
    assert_eq!(findings.summary.torn_reads, 0);
}

#[test]
fn a_whole_value_that_is_not_the_one_due_is_violated() {
    // Just before each read, the reader writes a flow of its own over the initial value.
    let findings = run(FLOW, false, |tables| {
        tables.resources.push(ResourceRow { buffers: 1, ..tables.resources[SHARED].clone() });
        let write = ffi::hm_access_spec { resource: 1, ..tables.tasks[FIRST].accesses[0] };
        tables.tasks[SECOND].accesses.insert(0, write);
        tables.resources[SHARED].buffers = 300;
        tables.blocks[0] = 300 * tables.resources[SHARED].words;
    });
    assert!(findings.unwrap().summary.torn_reads > 0);
}
