//! Reading both forms of a trace.

use super::read::Reader;
use super::serial;
use crate::error::Result;
use crate::model::{CoreId, TaskId};
use crate::platform::Platform;
use crate::trace::{Ending, Event, Summary, Writer};

const SAMPLE: &str = include_str!("../../tests/fixtures/trace-1.jsonl");

fn events(text: &str) -> Result<Vec<Event>> {
    Reader::new("t", text.as_bytes())?.collect()
}

#[test]
fn the_stored_sample_reads_and_is_written_back_unchanged() {
    let reader = Reader::new("t", SAMPLE.as_bytes()).unwrap();
    assert_eq!(Platform::parse("t", &reader.header().platform).unwrap().costs.job, 3000);
    let mut copy = Vec::new();
    let mut writer = Writer::new(&mut copy, reader.header()).unwrap();
    reader.for_each(|event| writer.write(&event.unwrap()).unwrap());
    assert_eq!(String::from_utf8(copy).unwrap(), SAMPLE);
}

#[test]
fn the_stored_sample_sums_up() {
    let reader = Reader::new("t", SAMPLE.as_bytes()).unwrap();
    let mut summary = Summary::new(reader.header());
    reader.for_each(|event| summary.add(&event.unwrap()));
    let figures = summary.tasks.iter().map(|task| (task.jobs, task.missed, task.backlogged, task.observed));
    assert!(figures.eq([(2, 1, 1, Some(1_200_000)), (0, 1, 0, Some(2_500_000))]));
    assert_eq!((summary.torn_reads, summary.overwritten_reads, summary.dropped), (1, 2, 3));
    assert_eq!((summary.stolen[CoreId(0)].total, summary.stolen[CoreId(0)].longest), (900_000, 900_000));
    assert_eq!(summary.end, Some((2_500_000, Ending::Stopped)));
}

#[test]
fn later_keys_and_events_are_skipped() {
    let later = SAMPLE.replace("\"idle\"", "\"weather\"").replace("\"task\":", "\"mood\":[1],\"task\":");
    assert_eq!(events(&later).unwrap().iter().filter(|&event| *event == Event::Unknown).count(), 1);
}

#[test]
fn a_cut_trace_is_read_up_to_the_cut() {
    let whole = events(SAMPLE).unwrap();
    assert_eq!(events(&SAMPLE[..SAMPLE.len() - 9]).unwrap(), whole[..whole.len() - 1]);
}

#[test]
fn damage_is_named() {
    for (from, to, cause) in [
        ("{", "", "t is not a trace"),
        ("\"hemiola_trace\":1", "\"hemiola_trace\":2", "has trace format 2"),
        ("\"cores\":2", "\"cores\":1", "t:1: the trace is damaged"),
        ("\"seq\":1,", "\"seq\":2,", "t:3: the trace is damaged: this is event 2, where 1"),
        ("{\"seq\":1,", "speed 200 {\"seq\":1,", "run it with --serial"),
        ("\"task\":0", "\"task\":7", "does not exist"),
        ("\"finish_ns\":1200000", "\"finish_ns\":1", "runs backwards"),
    ] {
        let error = events(&SAMPLE.replacen(from, to, 1)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

const SERIAL: &str = include_str!("../../tests/fixtures/trace-1.log");

fn marked(payload: &str) -> String {
    format!("@hm {payload} *{:04x}\n", serial::checksum(payload.as_bytes()))
}

#[test]
fn the_stored_log_holds_the_events_of_the_stored_sample() {
    assert_eq!(serial::checksum(b"123456789"), 0x31c3);
    assert_eq!(events(SERIAL).unwrap(), events(SAMPLE).unwrap());
}

#[test]
fn a_log_may_have_later_events_and_later_keys() {
    let header = SERIAL.lines().find(|line| line.contains("hemiola_trace")).unwrap();
    let later =
        ["0 [\"weather\",1,2]", "1 {\"type\":\"synthetic\",\"task\":1,\"mood\":2}"].map(marked).concat();
    assert_eq!(
        events(&format!("{header}\n{later}")).unwrap(),
        [Event::Unknown, Event::Synthetic { task: TaskId(1) }]
    );
}

#[test]
fn no_damage_to_a_log_gives_a_wrong_event() {
    let (whole, mut random) = (events(SERIAL).unwrap(), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let mut bytes = SERIAL.as_bytes().to_vec();
        let at = random.usize(..bytes.len());
        let noise: Vec<_> = (0..random.usize(..4)).map(|_| random.u8(..)).collect();
        bytes.splice(at..bytes.len().min(at + random.usize(..60)), noise);
        let Ok(reader) = Reader::new("t", bytes.as_slice()) else { continue };
        let mut seq = 0;
        for event in reader {
            match event.unwrap() {
                Event::Garbled { count } => seq += count as usize,
                event => {
                    assert_eq!(event, whole[seq]);
                    seq += 1;
                }
            }
        }
    }
}

#[test]
fn a_log_that_began_too_late_is_named() {
    let error = events(&SERIAL.replace("hemiola_trace", "")).unwrap_err().to_string();
    assert!(error.contains("its header is missing or damaged"), "{error}");
}
