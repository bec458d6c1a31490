//! The result of `hemiola compare`.

use super::page::{Subject, Tone, Top};
use super::table::table;
use super::{Render, ruling};
use crate::commands::compare::{Compared, Label, Row};
use crate::error::Result;
use crate::input::counted;
use crate::platform::compare::{Key, Unit};
use crate::time::rounded_up;
use crate::trace::Verdict;

impl Render for Compared {
    fn text(&self) -> String {
        let heading = |word, Label { file, description }: &Label| {
            plain(format!("{word}: {file}  {description}").trim_end())
        };
        let mut parts = vec![format!("{}\n{}", heading("old", &self.old), heading("new", &self.new))];
        for group in self.rows.chunk_by(|one, next| one.pair.key.group == next.pair.key.group) {
            let title = match group[0].pair.key.group {
                "measured" => &format!("measured ({})", self.statistic),
                other => other,
            };
            parts.push(table(&[title, ">old", ">new", ">change", ""], group.iter().map(row)));
        }
        parts.push(verdict(self, "Add --tolerance PERCENT to make a regression fail.".into()));
        parts.join("\n\n")
    }

    fn write_page(&self) -> Result<()> {
        let Some(content) = &self.page else { return Ok(()) };
        let side = |word, Label { file, description }: &Label| {
            let description = if description.is_empty() { "" } else { &format!(" ({description})") };
            format!("The {word} side is {file}{description}.\n")
        };
        let figures = counted(self.rows.len(), "figure");
        let top = Top {
            about: side("old", &self.old) + &side("new", &self.new),
            tone: if self.tolerance.is_none() && self.ruling.passed {
                Tone::Plain
            } else {
                ruling::tone(&self.ruling)
            },
            verdict: verdict(self, format!("{figures} side by side. With no --tolerance, none is judged.")),
        };
        top.write("hemiola compare", Some(Subject::Comparison(self)), content)
    }
}

/// `unjudged` stands for the regressions if there is no tolerance.
fn verdict(
    Compared { regressions, rows, tolerance, ruling, is_of_runs, .. }: &Compared,
    unjudged: String,
) -> String {
    let figures = counted(rows.len(), "figure");
    let headline = match (ruling.facts.verdict, tolerance) {
        (Verdict::Inconclusive, _) => ruling::INCONCLUSIVE.into(),
        (Verdict::Violated, _) if *regressions == 0 => {
            "Violated: the new run had a torn read, a failed step or a stopped task.".into()
        }
        (_, Some(percent)) => format!("{regressions} of {figures} regressed by more than {percent}%."),
        (_, None) => unjudged,
    };
    let misses =
        is_of_runs.then(|| format!("{} in the new run.\n", counted(ruling.facts.missed, "missed deadline")));
    misses.unwrap_or_default() + &ruling::verdict(ruling, headline, [])
}

/// A file's control characters must not reach the terminal.
fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn row(Row { pair, change_percent, regressed }: &Row) -> Vec<String> {
    let Key { name, detail, unit, .. } = &pair.key;
    let figure = |figure: Option<u64>| match (figure, unit) {
        (None, _) => "-".to_owned(),
        (Some(time), Unit::Time) => rounded_up(time),
        (Some(percent), Unit::Percent) => format!("{percent}%"),
        (Some(count), Unit::Count) => count.to_string(),
    };
    vec![
        plain(&if detail.is_empty() { name.clone() } else { format!("{name}: {detail}") }),
        figure(pair.old),
        figure(pair.new),
        change_percent.map_or(String::new(), |change| format!("{change:+.1}%")),
        if *regressed { "regressed" } else { "" }.to_owned(),
    ]
}
