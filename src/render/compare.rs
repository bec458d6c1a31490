//! The result of `hemiola compare`.

use super::Render;
use super::page::{Subject, Tone, Top};
use super::table::table;
use crate::commands::Outcome;
use crate::commands::compare::{Compared, Label, Row};
use crate::error::Result;
use crate::input::counted;
use crate::platform::compare::{Key, Unit};
use crate::time::rounded_up;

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
        parts.push(verdict(self).unwrap_or("Add --tolerance PERCENT to make a regression fail.".into()));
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
            tone: self.tolerance.map_or(Tone::Plain, |_| Tone::of(self.passes())),
            verdict: verdict(self)
                .unwrap_or(format!("{figures} side by side. With no --tolerance, none is judged.")),
        };
        top.write("hemiola compare", Some(Subject::Comparison(self)), content)
    }
}

fn verdict(Compared { regressions, rows, tolerance, .. }: &Compared) -> Option<String> {
    let figures = counted(rows.len(), "figure");
    tolerance.map(|percent| format!("{regressions} of {figures} regressed by more than {percent}%."))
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
