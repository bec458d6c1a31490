//! What an import read, what it assumed, what it left out and what it refuses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;

use super::draft::Doubt;
use super::options::{Obstacle, Options};
use crate::error::{Error, Result};
use crate::input::quoted;
use crate::model::file::{Assumption, Key};

/// How many names one line of an account gives.
const MOST_NAMED: usize = 40;
const WIDTH: usize = 100;

/// Statements in the order in which they were first made, each with the things that it is about.
#[derive(Debug, Default)]
pub struct Statements {
    in_order: Vec<(String, Vec<String>)>,
    places: HashMap<String, usize>,
}

impl Statements {
    pub fn add(&mut self, text: impl Into<String>) {
        self.names(text.into());
    }

    /// Adds `name` to those that `text` is about.
    pub fn about(&mut self, text: impl Into<String>, name: &str) {
        let (names, name) = (self.names(text.into()), quoted(name));
        if !names.iter().rev().take(MOST_NAMED).any(|other| *other == name) {
            names.push(name);
        }
    }

    fn names(&mut self, text: String) -> &mut Vec<String> {
        let at = *self.places.entry(text).or_insert_with_key(|text| {
            self.in_order.push((text.clone(), Vec::new()));
            self.in_order.len() - 1
        });
        &mut self.in_order[at].1
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |(text, names): &(String, Vec<String>)| {
            let mut line = text.clone();
            if !names.is_empty() {
                _ = write!(line, ": {}", names[..names.len().min(MOST_NAMED)].join(", "));
            }
            if names.len() > MOST_NAMED {
                _ = write!(line, " and {} more", names.len() - MOST_NAMED);
            }
            line.replace(char::is_control, " ")
        };
        self.in_order.iter().map(line).collect()
    }
}

#[derive(Debug, Default)]
pub struct Account {
    pub read: Statements,
    pub assumed: Statements,
    pub left_out: Statements,
    refused: BTreeMap<Obstacle, Statements>,
    pub(super) doubts: Vec<Doubt>,
}

impl Account {
    /// Records an obstacle. The caller goes on without it, so that one pass finds them all.
    pub fn refuse(&mut self, kind: Obstacle, reason: impl Into<String>, task: &str) {
        self.refused.entry(kind).or_default().about(reason, task);
    }

    /// Fails unless `options` allow every obstacle and some task is left.
    pub fn settle(&mut self, file: &str, options: &Options, tasks_left: usize) -> Result<()> {
        let kinds: BTreeSet<_> = self.refused.keys().copied().collect();
        if tasks_left > 0 && kinds.iter().all(|&kind| options.allows(kind)) {
            for (kind, statements) in std::mem::take(&mut self.refused) {
                let option = Obstacle::option(&[kind].into());
                for line in statements.lines() {
                    self.left_out.add(format!("{line} ({option} {})", kind.outcome()));
                }
            }
            return Ok(());
        }
        if kinds.is_empty() {
            return Err(Error::new(format!("{file} has no tasks")));
        }
        let what = if kinds.iter().all(|&kind| kind < Obstacle::Memory) { "tasks" } else { "parts" };
        let mut text = format!("{file}: these {what} cannot be analysed safely");
        for (&kind, statements) in &self.refused {
            text += &bullets(&statements.lines());
            if tasks_left > 0 {
                _ = write!(text, "\n    {} {}", Obstacle::option(&[kind].into()), kind.outcome());
            }
            if kind == Obstacle::Waits && options.longest_wait.is_none() {
                text += "\n    --longest-wait TIME bounds each wait";
            }
        }
        Err(Error::new(text).help(if tasks_left > 0 {
            format!("to go on, add {}. The bounds then hold only for what is kept", Obstacle::option(&kinds))
        } else {
            "no task would be left without these, so add what is missing to the file".into()
        }))
    }

    /// What was assumed and what was left out, for a model to keep. Every later result repeats them.
    pub fn assumptions(&self) -> Vec<Assumption> {
        self.assumptions_of("The import")
    }

    /// The same, in sentences that begin with `subject`.
    pub fn assumptions_of(&self, subject: &str) -> Vec<Assumption> {
        let parts = [("left_out", "left out", &self.left_out), ("imported", "assumed", &self.assumed)];
        let entries = parts.into_iter().flat_map(|(kind, start, part)| {
            let entry = move |line| Assumption {
                kind: Key::new(kind),
                text: Key::new(format!("{subject} {start}: {line}.")),
            };
            part.lines().into_iter().map(entry)
        });
        entries.collect()
    }

    /// What was read, with no final newline.
    pub fn heading(&self) -> String {
        format!("Read:{}", bullets(&self.read.lines()))
    }

    /// The whole account, with no final newline.
    pub fn text(&self) -> String {
        let parts = [("Read", &self.read), ("Assumed", &self.assumed), ("Left out", &self.left_out)];
        let parts = parts.map(|(title, part)| (title, part.lines()));
        let parts = parts.iter().filter(|(_, lines)| !lines.is_empty());
        parts.map(|(title, lines)| format!("{title}:{}", bullets(lines))).collect::<Vec<_>>().join("\n")
    }
}

/// Each of `lines` after a newline and a dash.
fn bullets(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n  - {}", wrapped(line).join("\n    "))).collect()
}

/// `text` broken at spaces into lines that leave room for a margin.
pub fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(|c: char| c == ' ' || c.is_control()) {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH - 6 => _ = write!(line, " {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
