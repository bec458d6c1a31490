//! Every reader, on damaged copies of good files. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give it others.
//!
//! A reader must not panic, and its error must be fit for a terminal. An import must never write a
//! model that the model's own reader refuses.

use std::cell::Cell;
use std::io::Write;
use std::ops::Range;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::testing::{
    self, HISTOGRAM, LATENCIES, OLD, SOFTWARE, SYSTEM, TABLE, WORKLOAD, inputs, options, rows, workbook,
};
use super::{Statistic, platform};
use crate::error::Result;
use crate::input::Source;
use crate::model::Model;
use crate::platform::Platform;
use crate::trace::{Recording, checksum};

const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "2",
    "-1",
    "255",
    "0.0001",
    "1e30",
    "1,5",
    "4294967295",
    "4294967296",
    "999999999999999",
    "9223372036854775807",
    "18446744073709551615",
    "99999999999999999999999",
];
const MARKS: [&str; 16] =
    ["\"", "<", ">", "&", "&#0;", "{", "]", ",", ";", "\n", "\r", "\u{1b}[2J", "µ", "%", "\\", "\u{feff}"];
const OPTIONS: [&str; 5] = [
    "--unit us",
    "--unit ns --without all --separate-labels",
    "--without all --clock fit --cores 3",
    "--unit s --without all --drop-mapping --longest-wait 1ms --decimal comma",
    "--unit ms --without all --cores 1 --most-urgent smallest",
];

/// A change to a file. Most take a whole number, word or line, so that the file still parses.
#[derive(Clone, Debug)]
enum Damage {
    Number(&'static str),
    /// Another word or line takes its place.
    Word(Index),
    Line(Index),
    RepeatLine(usize),
    /// In place of so many bytes.
    Bytes(usize, Vec<u8>),
    Cut,
}

impl Damage {
    fn any() -> impl Strategy<Value = Self> {
        let bytes =
            prop_oneof![select(&MARKS[..]).prop_map(Vec::from), any::<u8>().prop_map(|byte| vec![byte])];
        prop_oneof![
            24 => select(&NUMBERS[..]).prop_map(Self::Number),
            12 => any::<Index>().prop_map(Self::Word),
            6 => any::<Index>().prop_map(Self::Line),
            6 => select(&[0, 2][..]).prop_map(Self::RepeatLine),
            12 => (0..3usize, bytes).prop_map(|(length, new)| Self::Bytes(length, new)),
            1 => Just(Self::Cut),
        ]
    }

    fn apply(&self, bytes: &mut Vec<u8>, place: Index) {
        let run = |place: Index, belongs: fn(&u8) -> bool| -> Range<usize> {
            let inside =
                (place.index(bytes.len() + 1)..bytes.len()).find(|&at| belongs(&bytes[at])).unwrap_or(0);
            let start = bytes[..inside].iter().rposition(|byte| !belongs(byte)).map_or(0, |at| at + 1);
            start..start + bytes[start..].iter().take_while(|byte| belongs(byte)).count()
        };
        let (word, line) = (|at| run(at, u8::is_ascii_alphanumeric), |at| run(at, |&byte| byte != b'\n'));
        let at = place.index(bytes.len() + 1);
        let (old, new) = match self {
            Self::Number(number) => (run(place, u8::is_ascii_digit), number.as_bytes().to_vec()),
            Self::Word(other) => (word(place), bytes[word(*other)].to_vec()),
            Self::Line(other) => (line(place), bytes[line(*other)].to_vec()),
            Self::RepeatLine(times) => (line(place), bytes[line(place)].repeat(*times)),
            Self::Bytes(length, new) => (at..bytes.len().min(at + length), new.clone()),
            Self::Cut => (at..bytes.len(), Vec::new()),
        };
        bytes.splice(old, new);
    }
}

/// Shows as text when a case fails.
struct Damaged(Vec<u8>);

impl std::fmt::Debug for Damaged {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&String::from_utf8_lossy(&self.0))
    }
}

fn fuzz(good: &[u8], read: impl Fn(&[u8], &str) -> Result<()>) {
    read(good, OPTIONS[0]).unwrap();
    let files = prop::collection::vec((Damage::any(), any::<Index>()), 1..=3).prop_map(|damages| {
        let mut bytes = good.to_vec();
        damages.iter().for_each(|(damage, place)| damage.apply(&mut bytes, *place));
        Damaged(bytes)
    });
    let config = ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    };
    let noticed = Cell::new(false);
    proptest!(config, |(file in files, words in select(&OPTIONS[..]))| {
        if let Err(error) = read(&file.0, words) {
            let text = error.to_string();
            let is_clean = !text.contains(|c: char| c.is_control() && c != '\n');
            prop_assert!(is_clean && text.starts_with("error") && !text.contains("model made from"), "{}", text);
            noticed.set(true);
        }
    });
    assert!(noticed.get(), "no damage was ever noticed");
}

fn import(files: &[&[u8]], words: &str) -> Result<()> {
    testing::import(files, words).map(drop)
}

#[test]
fn amalthea() {
    let plan = &testing::model(&[OLD], "");
    let both_ways = |files: &[&[u8]], words: &str| {
        let exported = testing::exported(files, plan, plan.choices()?);
        import(files, words).and(exported.map(drop))
    };
    fuzz(OLD.as_bytes(), |bytes, words| both_ways(&[bytes], words));
    fuzz(SOFTWARE.as_bytes(), |bytes, words| import(&[bytes, SYSTEM.as_bytes()], words));
    fuzz(SYSTEM.as_bytes(), |bytes, words| both_ways(&[bytes, SOFTWARE.as_bytes()], words));
}

#[test]
fn tables() {
    let tasks = "name;type;rate;wcet;suspension;after;core;preemptive;max gap\nirq;ISR;10;0,1;0;;a;yes;1s\n\
                 read;sporadic;1;1+2;2;;b;cooperative;\nact;;;1;;read;a,b;no;\n";
    let (cores, chains) =
        ("core,speed,scheduler\na,0.5,spnp\nb,1,RM\n", "chain,deadline,members\nc,9,irq,act\n");
    fuzz(TABLE.as_bytes(), |bytes, words| import(&[bytes], words));
    for damaged in [tasks, cores, chains] {
        fuzz(damaged.as_bytes(), |bytes, words| {
            import(
                &[tasks, cores, chains].map(|text| if text == damaged { bytes } else { text.as_bytes() }),
                words,
            )
        });
    }
}

#[test]
fn workbooks() {
    let sheet = rows(&[
        &["Task", "<c r='C1' t='s'><v>0</v></c>", "WCET"],
        &["a", "<c r='C2' s='2'><v>125</v></c>", "3"],
    ]);
    fuzz(&workbook(&[("A", &sheet)]), |bytes, words| import(&[bytes], words));
    fuzz(sheet.as_bytes(), |bytes, words| {
        import(&[&workbook(&[("A", &String::from_utf8_lossy(bytes))])], words)
    });
}

#[test]
fn lists_and_simso() {
    let yaml = "unit: ms\ncores: 2\ntasks:\n  - name: a\n    modes: [{period: 2, wcet: 1}, {period: 8, wcet: 3}]\n    \
                locks: {m: 1}\n    priority: 2\n  - name: b\n    period: 50\n    wcet: 2\n    burst: 3\n    priority: 1\n";
    let simso = "<simulation>\n<sched class='RM_mono'/>\n<processors><processor speed='1'/></processors><tasks>\n\
                 <task id='1' name='a' period='10' WCET='2' deadline='9' followed_by='2'/>\n\
                 <task id='2' name='b' task_type='Sporadic' WCET='1' list_activation_dates='0, 35'/>\n</tasks></simulation>";
    for good in [yaml, simso] {
        fuzz(good.as_bytes(), |bytes, words| import(&[bytes], words));
    }
}

#[test]
fn workloads_and_latencies() {
    fuzz(WORKLOAD.as_bytes(), |bytes, words| import(&[bytes], words));
    for good in [HISTOGRAM, LATENCIES] {
        fuzz(good.as_bytes(), |bytes, words| {
            let (imported, _) = platform(inputs(&[bytes]), None, Statistic::P99, &options(words))?;
            Platform::parse("the model made from f", &imported.to_toml()).map(drop)
        });
    }
}

#[test]
fn models_and_platforms() {
    let text = |bytes: &[u8]| Source::decoded("f", bytes.to_vec()).map(|source| source.text);
    for good in
        [include_str!("../../tests/fixtures/model-1.toml"), include_str!("../../examples/events.toml")]
    {
        fuzz(good.as_bytes(), |bytes, _| Model::parse("f", &text(bytes)?).map(drop));
    }
    fuzz(include_bytes!("../../tests/fixtures/platform-1.toml"), |bytes, _| {
        Platform::parse("f", &text(bytes)?).map(drop)
    });
}

#[test]
fn traces() {
    let text = r#"
        format = 1
        cores = 3
        task = [
          { name = "control", period = "1ms", wcet = "300us", writes = "state", sends = "events", pool = { cores = 2, stages = [{ items = 1, time = "1us" }, { items = 3, time = "90us" }] } },
          { name = "log", period = "2ms", wcet = "500us", reads = "state" },
        ]
        resource = { name = "state", size = 64 }
        queue = { name = "events", size = 8, stall = "1ms" }"#;
    let model = &Model::parse("m", text).unwrap();
    let judge = |bytes: &[u8]| {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(bytes).unwrap();
        Recording::open(file.path(), model, None)?.judge(|_| {}).map(|findings| _ = findings.verdict())
    };
    // The pool's helper needs a core of its own.
    let trace = include_str!("../../tests/fixtures/trace-1.jsonl").replace("\"cores\":2", "\"cores\":3");
    let trace =
        trace.replace("\"worker\":3", "\"worker\":1").replace("\"type\":\"step\"", "\"type\":\"later\"");
    fuzz(trace.as_bytes(), |bytes, _| judge(bytes));
    let serial = format!(
        "{}\n0 [\"taken\",0,0,900000]\n1 [\"dropped\",1,3]\n4 [\"bad_reads\",1,1,2]",
        trace.lines().next().unwrap()
    );
    let line = |text: &[u8]| [b"@hm ", text, format!(" *{:04x}\n", checksum(text)).as_bytes()].concat();
    fuzz(serial.as_bytes(), |bytes, _| {
        judge(&bytes.split(|&byte| byte == b'\n').flat_map(line).collect::<Vec<_>>())
    });
}
