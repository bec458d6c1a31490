//! cyclictest's JSON, histogram or summary, as a platform's release latency.

use super::account::Account;
use super::files::Input;
use super::json::Json;
use super::number::{Decimal, Round};
use super::options::Options;
use crate::error::{Error, Result};
use crate::input::{Source, counted};
use crate::platform::Platform;
use crate::time::{self, LONGEST, Ns};

const MOST_THREADS: usize = 4096;
const MOST_BUCKETS: usize = 4_000_000;
const MICROSECONDS: i32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Statistic {
    P99,
    #[default]
    Max,
}

/// The latencies of one measuring thread, in the file's unit.
#[derive(Clone, Default)]
struct Thread {
    /// Each latency that occurred, with its count.
    buckets: Vec<(u64, u64)>,
    /// Samples beyond the last bucket.
    overflows: u64,
    max: Option<u64>,
}

impl Thread {
    fn samples(&self) -> u64 {
        self.buckets.iter().fold(self.overflows, |sum, bucket| sum.saturating_add(bucket.1))
    }

    /// A sample that fell off the histogram counts as the maximum.
    fn latency(&self, statistic: Statistic) -> Option<u64> {
        let samples = self.samples();
        let rank = if statistic == Statistic::Max { samples } else { samples - samples / 100 };
        let mut seen = 0u64;
        let found = self.buckets.iter().find(|bucket| {
            seen = seen.saturating_add(bucket.1);
            seen >= rank
        });
        let found = found.map(|bucket| bucket.0);
        if statistic == Statistic::Max { found.max(self.max) } else { found.or(self.max) }
    }
}

/// `base`, with the release latency of the worst thread in `inputs`.
pub fn platform(
    inputs: Vec<Input>,
    base: Option<Platform>,
    statistic: Statistic,
    options: &Options,
) -> Result<(Platform, Account)> {
    let mut account = Account::default();
    let (mut chosen, mut longest, mut names) = (0, 0, Vec::new());
    for input in inputs {
        let source = input.into_source()?;
        let (mut threads, unit) =
            if source.text.trim_start().starts_with('{') || source.text.contains("\"thread\"") {
                json(&source)?
            } else {
                if options.unit.is_none() {
                    account.assumed.add("latencies are in us: give --unit ns if cyclictest had --nsecs");
                }
                (text(&source)?, options.unit.unwrap_or(MICROSECONDS))
            };
        threads.retain(|thread| thread.samples() > 0);
        threads.iter_mut().for_each(|thread| thread.buckets.sort_unstable());
        let worst = |statistic| -> Result<Ns> {
            let latencies: Option<Vec<_>> = threads.iter().map(|thread| thread.latency(statistic)).collect();
            let worst = latencies.and_then(|latencies| latencies.into_iter().max());
            worst
                .map(|worst| Decimal::from(worst).shifted(unit).whole(Round::Up))
                .filter(|&time| time <= LONGEST)
                .ok_or_else(|| {
                    Error::new(format!("{} holds no usable latencies", source.name))
                        .help("let cyclictest finish, and keep its --json file or all of its output")
                })
        };
        (chosen, longest) = (chosen.max(worst(statistic)?), longest.max(worst(Statistic::Max)?));
        let samples = threads.iter().map(Thread::samples).fold(0, u64::saturating_add);
        account.read.add(format!(
            "{}: {samples} samples of {}",
            source.name,
            counted(threads.len(), "thread")
        ));
        if threads.iter().any(|thread| thread.overflows > 0) {
            account.assumed.add("a sample that is in no bucket of a histogram is as long as the longest");
        }
        names.push(source.name);
    }
    let (name, time) = (if statistic == Statistic::Max { "max" } else { "p99" }, time::exact(chosen));
    account.assumed.add(match statistic {
        Statistic::Max => format!("the release latency is the longest of all, {time}"),
        Statistic::P99 => format!(
            "the release latency is the worst thread's 99th percentile, {time}. \
             One release in a hundred is later, and the latest took {}",
            time::exact(longest)
        ),
    });
    let origin = format!("release latency ({name}) from cyclictest, {}", names.join(", "));
    let mut platform = match base {
        Some(base) => Platform {
            description: format!("{}; {origin}", base.description).trim_start_matches("; ").into(),
            ..base
        },
        None => {
            account.left_out.add(
                "all other costs, which cyclictest does not measure: `import --platform` keeps a file's",
            );
            Platform { description: origin, statistic: name.into(), ..Platform::default() }
        }
    };
    platform.costs.release_latency = chosen;
    Ok((platform, account))
}

fn json(source: &Source) -> Result<(Vec<Thread>, i32)> {
    let root = Json::parse(source)?;
    let whole = |value: &Json<'_>| value.number().map(|number| number.whole(Round::Up));
    let mut threads = Vec::new();
    for entry in root.get("thread").map_or(&[][..], Json::members) {
        let mut thread = Thread { max: entry.get("max").map(whole).transpose()?, ..Thread::default() };
        for bucket in entry.get("histogram").map_or(&[][..], Json::members) {
            let latency =
                bucket.key.parse().map_err(|_| bucket.fault("the key of a bucket must be a latency"))?;
            thread.buckets.extend(Some((latency, whole(bucket)?)).filter(|bucket| bucket.1 > 0));
        }
        thread.overflows = entry.get("cycles").map_or(Ok(0), whole)?.saturating_sub(thread.samples());
        threads.push(thread);
    }
    let in_ns = root.get("resolution_in_ns").is_some_and(|flag| !["0", "false"].contains(&flag.text()));
    Ok((threads, if in_ns { 0 } else { MICROSECONDS }))
}

fn text(source: &Source) -> Result<Vec<Thread>> {
    let (mut threads, mut summaries) = (Vec::<Thread>::new(), Vec::new());
    let (mut real, mut buckets, mut start) = (None, 0, 0);
    for whole_line in source.text.split_inclusive('\n') {
        let line = whole_line.trim();
        let span = start..start + whole_line.trim_end().len();
        start += whole_line.len();
        let numbers = |text: &str| -> Result<Vec<u64>> {
            let numbers: Option<Vec<_>> =
                text.split_whitespace().take(MOST_THREADS + 2).map(|word| word.parse().ok()).collect();
            numbers.filter(|numbers| numbers.len() <= MOST_THREADS + 1).ok_or_else(|| {
                source.fault(
                    span.clone(),
                    format_args!("this line must hold whole numbers, for at most {MOST_THREADS} threads"),
                )
            })
        };
        let field = |name: &str| line.split_once(name)?.1.split_whitespace().next()?.parse::<u64>().ok();
        if line.starts_with(|c: char| c.is_ascii_digit()) {
            let row = numbers(line)?;
            if !threads.is_empty() && row.len() != threads.len() + 1 {
                return Err(source.fault(span, "this row of the histogram is not as wide as the one before"));
            }
            threads.resize(row.len() - 1, Thread::default());
            for (thread, &count) in threads.iter_mut().zip(&row[1..]).filter(|(_, count)| **count > 0) {
                thread.buckets.push((row[0], count));
                buckets += 1;
            }
            if buckets > MOST_BUCKETS {
                return Err(
                    source.fault(span, format_args!("this is past the limit of {MOST_BUCKETS} buckets"))
                );
            }
        } else if let Some(rest) = line.strip_prefix("# Min Latencies:") {
            // -H adds a column of totals to the histogram, but not to this line.
            real = Some(numbers(rest)?.len());
        } else if let Some(rest) = line.strip_prefix("# Max Latencies:") {
            let maxima = numbers(rest)?;
            threads.resize(threads.len().max(maxima.len()), Thread::default());
            threads.iter_mut().zip(maxima).for_each(|(thread, max)| thread.max = Some(max));
        } else if let Some(rest) = line.strip_prefix("# Histogram Overflows:") {
            threads.iter_mut().zip(numbers(rest)?).for_each(|(thread, count)| thread.overflows = count);
        } else if let (Some(nth @ ..4096), Some(overflows), max @ Some(_)) =
            (field("T:"), field(" C:"), field(" Max:"))
        {
            summaries.resize(summaries.len().max(nth as usize + 1), Thread::default());
            summaries[nth as usize] = Thread { buckets: Vec::new(), overflows, max };
        }
    }
    if threads.is_empty() {
        return Ok(summaries);
    }
    if threads.iter().all(|thread| thread.max.is_none()) {
        return Err(Error::new(format!("{} is cut short: it has no `# Max Latencies` line", source.name))
            .help("keep all of cyclictest's output, since the longest samples may not be in the histogram"));
    }
    threads.truncate(real.unwrap_or(usize::MAX));
    Ok(threads)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::testing::{HISTOGRAM, LATENCIES, inputs, says};

    fn latencies(text: &str) -> Result<[Ns; 2]> {
        let latency = |statistic| platform(inputs(&[text]), None, statistic, &Options::default());
        Ok([
            latency(Statistic::P99)?.0.costs.release_latency,
            latency(Statistic::Max)?.0.costs.release_latency,
        ])
    }

    #[test]
    fn the_worst_thread_counts_and_so_does_every_overflow() {
        assert_eq!(latencies(HISTOGRAM), Ok([9000, 140_000]));
        assert_eq!(latencies(&HISTOGRAM.replace("Overflows: 00002", "Overflows: 00020")), Ok([140_000; 2]));
        assert_eq!(latencies(LATENCIES), Ok([3400, 51_000]));
        assert_eq!(latencies(&LATENCIES.replacen("1000", "1010", 1)), Ok([51_000; 2]));
        assert_eq!(
            latencies("T: 0 ( 812) P:80 I:1000 C:  5000 Min: 2 Act: 3 Avg: 3 Max:   17\n"),
            Ok([17_000; 2])
        );
        says(latencies(HISTOGRAM.split("# Total").next().unwrap()).unwrap_err(), &["cut short"]);
    }

    #[test]
    fn the_longest_latency_is_the_default() {
        let (found, _) =
            platform(inputs(&[HISTOGRAM]), None, Statistic::default(), &Options::default()).unwrap();
        assert_eq!((found.costs.release_latency, found.statistic.as_str()), (140_000, "max"));
    }

    #[test]
    fn the_column_of_totals_is_no_thread_and_other_costs_are_kept() {
        let base = Platform::parse("p", "format = 1\n[costs]\njob = '3us'").unwrap();
        let (merged, account) =
            platform(inputs(&[HISTOGRAM]), Some(base), Statistic::P99, &Options::default()).unwrap();
        says(account.text(), &["2000 samples of 2 threads"]);
        assert_eq!((merged.costs.job, merged.costs.release_latency), (3000, 9000));
    }
}
