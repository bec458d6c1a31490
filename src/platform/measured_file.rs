//! The platform file's `[measured]` table, with one line for each measurement.

use std::fmt::Write;

use super::{Distribution, Measurement, RANKS};
use crate::input::{Fields, Problems, Value};
use crate::time::Ns;

const KEYS: &[&str] = &[
    "name",
    "case",
    "placement",
    "cache",
    "samples",
    "quantiles_ns",
    "mean_ns",
    "stddev_ns",
    "disturbed",
    "undisturbed_ns",
    "skipped",
];

pub fn read(table: Value<'_>, problems: &mut Problems) -> Vec<Measurement> {
    let Some(table) = table.table("table of measurements", &["results"], problems) else { return Vec::new() };
    let results = table.items("results").into_iter();
    results.filter_map(|item| measurement(&item.table("result", KEYS, problems)?, problems)).collect()
}

fn measurement(fields: &Fields<'_>, problems: &mut Problems) -> Option<Measurement> {
    let name = fields.require("name", "\"context_switch\"", problems)?.text(problems)?.to_owned();
    let case = fields.get("case").and_then(|value| value.text(problems)).unwrap_or("").to_owned();
    let mut is_second =
        |key, words: [_; 2]| fields.get(key).and_then(|value| value.one_of(&words, problems)) == Some(1);
    let (cross, cold) =
        (is_second("placement", Measurement::PLACEMENTS), is_second("cache", Measurement::CACHES));
    let figures = match fields.get("skipped") {
        Some(reason) => Err(reason.text(problems)?.to_owned()),
        None => Ok(distribution(fields, problems)?),
    };
    Some(Measurement { name, case, cross, cold, figures })
}

fn distribution(fields: &Fields<'_>, problems: &mut Problems) -> Option<Distribution> {
    let samples = fields.require("samples", "400", problems)?.integer(1..=u32::MAX.into(), problems)?;
    let list = fields.require("quantiles_ns", "[...]", problems)?;
    let times: Option<Vec<Ns>> =
        list.items().map(|item| Some(item.integer(0..=i64::MAX, problems)? as Ns)).collect();
    let quantiles = <[Ns; RANKS.len()]>::try_from(times?).ok().filter(|times| times.is_sorted());
    if quantiles.is_none() {
        problems
            .add(&list.span(), format_args!("`quantiles_ns` must be {} times in rising order", RANKS.len()))
            .help("run `hemiola profile` again, or remove this result: no bound depends on it");
    }
    let [mean, deviation, disturbed, undisturbed] = ["mean_ns", "stddev_ns", "disturbed", "undisturbed_ns"]
        .map(|key| fields.integer(key, 0..=i64::MAX, problems).map(i64::unsigned_abs));
    let quantiles = quantiles?;
    Some(Distribution {
        samples: samples as usize,
        quantiles,
        moments: mean.zip(deviation),
        disturbed: disturbed.unwrap_or(0) as usize,
        undisturbed: undisturbed.unwrap_or(quantiles[RANKS.len() - 1]),
    })
}

pub fn write(measurements: &[Measurement], text: &mut String) {
    if measurements.is_empty() {
        return;
    }
    let percents = RANKS.map(|rank| (rank as f64 / 10.0).to_string()).join(", ");
    _ = writeln!(text, "\n# For reports and `hemiola compare`. The quantiles are at these percentages:");
    _ = writeln!(text, "# {percents}\n[measured]\nresults = [");
    for measurement in measurements {
        let mut line = toml_edit::InlineTable::new();
        line.insert("name", measurement.name.as_str().into());
        if !measurement.case.is_empty() {
            line.insert("case", measurement.case.as_str().into());
        }
        line.insert("placement", measurement.placement().into());
        line.insert("cache", measurement.cache().into());
        match &measurement.figures {
            Ok(figures) => {
                let whole = |time: Ns| i64::try_from(time).unwrap_or(i64::MAX);
                let times = figures.quantiles.into_iter().map(whole);
                line.insert("samples", (figures.samples as i64).into());
                line.insert("quantiles_ns", times.collect());
                if let Some((mean, deviation)) = figures.moments {
                    line.insert("mean_ns", whole(mean).into());
                    line.insert("stddev_ns", whole(deviation).into());
                }
                if figures.disturbed > 0 {
                    line.insert("disturbed", (figures.disturbed as i64).into());
                    line.insert("undisturbed_ns", whole(figures.undisturbed).into());
                }
            }
            Err(reason) => _ = line.insert("skipped", reason.as_str().into()),
        }
        _ = writeln!(text, "  {line},");
    }
    text.push_str("]\n");
}
