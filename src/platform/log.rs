//! Reads the lines that a target's `hm_profile_print()` prints, from amid its other output.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Platform, Profile, Samples};
use crate::error::{Error, Result};
use crate::input::Source;

const MARK: &str = "@hemiola|";
const FORMAT: &str = "1";
const MOST_CASES: usize = 10_000;

/// The last whole profile in a log.
pub struct Log {
    pub profile: Profile,
    /// What was lost or passed over.
    pub warnings: Vec<String>,
}

/// A line whose check holds.
struct Record<'a> {
    line: usize,
    format: &'a str,
    number: u64,
    kind: &'a str,
    fields: Vec<&'a str>,
}

/// A profile whose end has not come yet.
struct Open {
    log: Log,
    next_number: u64,
    /// How many samples the last case still lacks.
    owed: usize,
}

impl Log {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(Source::LARGEST + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::new(format!("cannot read {name}: {}", error.kind())))?;
        if bytes.len() as u64 > Source::LARGEST {
            let limit = Source::LARGEST >> 20;
            return Err(Error::new(format!("{name} is larger than the limit of {limit} MiB"))
                .help(format!("keep only the lines that contain `{MARK}`")));
        }
        // A serial line has noise, so no encoding is assumed. The records are ASCII, and without
        // its zeros so is their UTF-16.
        bytes.retain(|&byte| byte != 0);
        Self::parse(&name, &Source::new(&name, &String::from_utf8_lossy(&bytes)).text)
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        let (mut open, mut whole, mut begun) = (None::<Open>, None::<Self>, 0);
        let lines = text.lines().zip(1..);
        for record in
            lines.flat_map(|(text, line)| text.split(MARK).skip(1).filter_map(move |rest| record(rest, line)))
        {
            let place = format!("{name}:{}", record.line);
            if record.format != FORMAT {
                return Err(Error::new(format!("{place}: this log is not of format {FORMAT}"))
                    .help("read it with the version of hemiola that the target was built from"));
            }
            let understood = match (record.kind, &mut open) {
                ("begin", _) => {
                    begun += 1;
                    open = Open::begin(&record.fields);
                    open.as_ref().map(|_| ())
                }
                // The target has started again, and the new beginning is lost.
                (_, Some(earlier)) if record.number < earlier.next_number => open.take().map(|_| ()),
                (_, Some(open)) => open.add(&record, &place),
                (_, None) => Some(()),
            };
            if understood.is_none() {
                return Err(Error::new(format!(
                    "{place}: the profiler prints no such `{}` line",
                    record.kind
                )));
            }
            if record.kind == "end" {
                whole = open.take().map(|open| open.log).or(whole);
            }
        }
        match (whole, begun) {
            (Some(log), 1) => Ok(log),
            (Some(mut log), _) => {
                log.warnings.push(format!("{name} holds {begun} profiles, and the last whole one is used"));
                Ok(log)
            }
            (None, 0) if !text.contains(MARK) => Err(Error::new(format!("{name} holds no profile"))
                .help("give the serial output of a target that calls hm_profile_print()")),
            (None, 0) => {
                Err(Error::new(format!("the first line of the profile in {name} is missing or damaged"))
                    .help("start recording before the target starts, and let no terminal wrap the lines"))
            }
            (None, _) => Err(Error::new(format!("the profile in {name} has no end"))
                .help("record until the target prints its `end` line")),
        }
    }
}

/// From what follows the mark.
fn record(rest: &str, line: usize) -> Option<Record<'_>> {
    let (body, check) = rest.split_once('@')?.0.rsplit_once('|')?;
    if check.parse() != Ok(hash(MARK.bytes().chain(body.bytes()))) || body.contains(char::is_control) {
        return None;
    }
    let mut fields = body.split('|');
    let (format, number, kind) = (fields.next()?, fields.next()?.parse::<u32>().ok()?, fields.next()?);
    Some(Record { line, format, number: number.into(), kind, fields: fields.collect() })
}

/// FNV-1a.
fn hash(bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(2_166_136_261, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(16_777_619))
}

/// A whole number that a platform file can hold as a time.
fn number(field: &str) -> Option<u64> {
    field.parse().ok().filter(|&number| number <= crate::time::LONGEST)
}

fn count(field: &str) -> Option<usize> {
    field.parse().ok().filter(|count| (1..=1 << 20).contains(count))
}

impl Open {
    fn begin(fields: &[&str]) -> Option<Self> {
        let &[cpus, levels, tick, word, realtime, emulated, inject, description, ..] = fields else {
            return None;
        };
        let (realtime, emulated) = (realtime == "1", emulated == "1");
        let words = [
            (!description.is_empty(), description),
            (!realtime, "without real-time priorities"),
            (emulated, "emulated: these times are not those of real hardware"),
        ];
        let words: Vec<_> = words.iter().filter(|(applies, _)| *applies).map(|(_, words)| *words).collect();
        let limits = Platform {
            description: words.join(", "),
            cpus: Some(count(cpus)?),
            priority_levels: Some(count(levels)?),
            tick: number(tick).filter(|&tick| tick > 0)?,
            atomic_bytes: count(word)? as u64,
            ..Platform::default()
        };
        let profile = Profile { limits, realtime, emulated, inject: number(inject)?, cases: Vec::new() };
        Some(Self { log: Log { profile, warnings: Vec::new() }, next_number: 1, owed: 0 })
    }

    fn add(&mut self, record: &Record<'_>, place: &str) -> Option<()> {
        if record.number > self.next_number {
            self.lose(record.number - self.next_number, place);
        }
        self.next_number = record.number + 1;
        match (record.kind, &record.fields[..]) {
            ("data", samples) => self.add_samples(samples),
            _ if self.owed > 0 => None,
            ("skip", [head @ .., reason]) => self.add_case(head, Err((*reason).to_owned()), 1, None),
            ("case", [name, case, cross, cold, operations, samples, rest @ ..]) => {
                self.owed = count(samples)?;
                let misses = rest.first().and_then(|misses| misses.parse().ok());
                self.add_case(&[name, case, cross, cold], Ok(Vec::new()), count(operations)?, misses)
            }
            ("skip" | "case", _) => None,
            _ => Some(()),
        }
    }

    /// A case that lacks even one sample has no figures, since that one may have been its maximum.
    fn lose(&mut self, lines: u64, place: &str) {
        let verb = if lines == 1 { "line is" } else { "lines are" };
        let warning = format!("{lines} {verb} missing or damaged before {place}");
        if let Some(case) = self.log.profile.cases.last_mut().filter(|_| self.owed > 0) {
            case.raw = Err(warning.clone());
        }
        self.owed = 0;
        self.log.warnings.push(warning);
    }

    fn add_samples(&mut self, fields: &[&str]) -> Option<()> {
        // With nothing owed, they are the rest of a case that is lost.
        if self.owed > 0 {
            self.owed = self.owed.checked_sub(fields.len())?;
            let samples: Option<Vec<_>> = fields.iter().map(|field| number(field)).collect();
            self.log.profile.cases.last_mut()?.raw.as_mut().ok()?.extend(samples?);
        }
        Some(())
    }

    fn add_case(
        &mut self,
        head: &[&str],
        raw: std::result::Result<Vec<u64>, String>,
        operations: usize,
        cache_misses: Option<u64>,
    ) -> Option<()> {
        let &[name, case, cross, cold] = head else { return None };
        let cases = &mut self.log.profile.cases;
        (cases.len() < MOST_CASES && !name.is_empty()).then(|| {
            let (name, case, operations) = (name.into(), case.into(), operations as u64);
            cases.push(Samples {
                name,
                case,
                cross: cross == "1",
                cold: cold == "1",
                operations,
                cache_misses,
                raw,
                disturbed: Vec::new(),
            });
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODIES: [&str; 8] = [
        "begin|2|30|1000000|4|1|1|0|a board",
        "case|timer||0|0|1|2",
        "data|40|20",
        "case|dbp|write, 16 bytes|1|0|2|3|60",
        "data|220|420",
        "data|120",
        "skip|preemption||0|1|it has no caches",
        "end",
    ];

    fn lines(bodies: &[&str]) -> Vec<String> {
        let line = |(at, body)| {
            let checked = format!("{MARK}1|{at}|{body}");
            format!("{checked}|{}@", hash(checked.bytes()))
        };
        bodies.iter().enumerate().map(line).collect()
    }

    fn parse(lines: &[String]) -> Result<Log> {
        Log::parse("log", &lines.join("\n"))
    }

    #[test]
    fn records_are_found_amid_other_output() {
        let noisy = |line| format!("boot @hemiola|ok\r\n[12:00:01] \x1b[0m{line}sensor 7|\r");
        let Log { profile, warnings } =
            parse(&lines(&BODIES).into_iter().map(noisy).collect::<Vec<_>>()).unwrap();
        assert_eq!((warnings.len(), profile.limits.cpus, profile.limits.tick), (0, Some(2), 1_000_000));
        assert!(profile.emulated && profile.limits.description.starts_with("a board, emulated"));
        assert_eq!(profile.net(&profile.cases[1]), [100, 200, 50]);
        assert_eq!(profile.cases[1].cache_misses_each(), Some(10.0));
        assert_eq!(profile.cases[2].raw, Err("it has no caches".into()));
    }

    #[test]
    fn no_changed_byte_gives_a_wrong_figure_or_goes_unnoticed() {
        let text = lines(&BODIES).join("\n");
        let sound = Log::parse("log", &text).unwrap().profile;
        for at in (0..text.len()).filter(|&at| !["9", "\n"].contains(&&text[at..=at])) {
            let Ok(log) = Log::parse("log", &format!("{}9{}", &text[..at], &text[at + 1..])) else {
                continue;
            };
            assert!(log.warnings[0].contains("1 line is missing or damaged before log:"), "{at}");
            assert!(log.profile.cases.iter().all(|case| case.raw.is_err() || sound.cases.contains(case)));
        }
    }

    #[test]
    fn the_last_whole_profile_is_used() {
        let (whole, other) = (lines(&BODIES), lines(&["begin|1|30|1|4|1|0|0|other", "end"]));
        let log = parse(&[&other[..], &whole[..4], &whole, &other[..1]].concat()).unwrap();
        assert_eq!((log.profile.cases.len(), log.warnings.len()), (3, 1));
        assert!(parse(&[&whole[..4], &whole[1..]].concat()).is_err());
    }

    #[test]
    fn what_is_not_a_whole_profile_is_refused_with_the_cause() {
        let cause = |lines: &[String]| parse(lines).err().unwrap().to_string();
        assert!(cause(&["hello".into()]).contains("holds no profile"));
        assert!(cause(&lines(&BODIES)[1..]).contains("first line"));
        assert!(cause(&lines(&BODIES)[..7]).contains("has no end"));
        assert!(cause(&lines(&["begin|0|30|1|4|1|0|0|"])).contains("log:1"));
        assert!(cause(&lines(&[BODIES[0], "case|timer||0|0|0|1"])).contains("log:2"));
        assert!(cause(&lines(&[BODIES[0], BODIES[1], "end"])).contains("log:3"));
        let later = format!("{MARK}2|0|begin");
        assert!(cause(&[format!("{later}|{}@", hash(later.bytes()))]).contains("not of format 1"));
    }
}
