//! Every sample of a profile, for other tools: as CSV, and as a level 5 MAT-file.

use std::collections::HashSet;
use std::io::{self, Write};

use super::{Measurement, Profile, Samples};

/// MATLAB's limit, less room for a number that sets equal names apart.
const LONGEST_VARIABLE: usize = 63 - 6;

// The MAT-file's codes for types of data, and for classes of array.
const INT8: u32 = 1;
const INT32: u32 = 5;
const UINT32: u32 = 6;
const DOUBLE: u32 = 9;
const MATRIX: u32 = 14;
const DOUBLE_CLASS: u32 = 6;

fn words(case: &Samples) -> [&str; 4] {
    let placement = Measurement::PLACEMENTS[usize::from(case.cross)];
    [&case.name, &case.case, placement, Measurement::CACHES[usize::from(case.cold)]]
}

impl Profile {
    pub fn write_csv(&self, output: &mut dyn Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(output);
        table.write_record([
            "name",
            "case",
            "placement",
            "cache",
            "sample",
            "time_ns",
            "raw_ns",
            "operations",
            "disturbed",
        ])?;
        for case in &self.cases {
            let words = words(case).map(crate::output::csv_text);
            for ((at, net), &raw) in (0u64..).zip(self.net(case)).zip(case.raw.iter().flatten()) {
                let disturbed = case.disturbed.binary_search(&(at as usize)).is_ok();
                let numbers =
                    [at, net, raw, case.operations, disturbed.into()].map(|number| number.to_string());
                table.write_record(words.iter().chain(&numbers))?;
            }
        }
        table.flush()
    }

    /// Each case that ran is a column of times in nanoseconds.
    pub fn write_mat(&self, output: &mut dyn Write) -> io::Result<()> {
        write!(output, "{:116}", "MATLAB 5.0 MAT-file, of times in nanoseconds from hemiola profile")?;
        output.write_all(b"\0\0\0\0\0\0\0\0\x00\x01IM")?;
        let mut names = HashSet::new();
        for (at, case) in self.cases.iter().enumerate().filter(|(_, case)| case.raw.is_ok()) {
            let mut name = variable(case);
            while !names.insert(name.clone()) {
                name += &format!("_{at}");
            }
            let times = self.net(case);
            let pair = |first: u32, second: u32| [first.to_le_bytes(), second.to_le_bytes()].concat();
            let values: Vec<u8> = times.iter().flat_map(|&time| (time as f64).to_le_bytes()).collect();
            let parts = [
                element(UINT32, &pair(DOUBLE_CLASS, 0)),
                element(INT32, &pair(times.len() as u32, 1)),
                element(INT8, name.as_bytes()),
                element(DOUBLE, &values),
            ];
            output.write_all(&element(MATRIX, &parts.concat()))?;
        }
        Ok(())
    }
}

fn variable(case: &Samples) -> String {
    let words = words(case);
    let pieces = words.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
    let mut name = pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("_").to_lowercase();
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert(0, 'x');
    }
    name.truncate(LONGEST_VARIABLE);
    name
}

fn element(kind: u32, data: &[u8]) -> Vec<u8> {
    let mut bytes = [&kind.to_le_bytes(), &(data.len() as u32).to_le_bytes(), data].concat();
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(cases: &[(&str, &str)]) -> Profile {
        let samples = |&(name, case): &(&str, &str)| Samples {
            name: name.into(),
            case: case.into(),
            cross: true,
            cold: false,
            operations: 2,
            cache_misses: None,
            raw: Ok(vec![3]),
            disturbed: vec![0],
        };
        Profile { cases: cases.iter().map(samples).collect(), ..Profile::default() }
    }

    #[test]
    fn text_stays_text_in_the_table() {
        let mut bytes = Vec::new();
        profile(&[("=1+1", "a, \"b\"")]).write_csv(&mut bytes).unwrap();
        let text = String::from_utf8(bytes).unwrap();
        assert_eq!(text.lines().nth(1), Some("'=1+1,\"a, \"\"b\"\"\",cross,warm,0,2,3,2,1"));
    }

    #[test]
    fn a_mat_file_has_one_valid_and_distinct_variable_for_each_case() {
        let mut bytes = Vec::new();
        profile(&[("1a", ""), ("1a", "?")]).write_mat(&mut bytes).unwrap();
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
        let matrix = |name: &[u8; 16], length| {
            let head = words(&[14, 72, 6, 8, 6, 0, 5, 8, 1, 1, 1, length]);
            [&head[..], name, &words(&[9, 8]), &2f64.to_le_bytes()].concat()
        };
        assert_eq!(&bytes[124..128], b"\x00\x01IM");
        assert_eq!(
            bytes[128..],
            [matrix(b"x1a_cross_warm\0\0", 14), matrix(b"x1a_cross_warm_1", 16)].concat()
        );
    }
}
