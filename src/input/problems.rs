//! Faults found in a file, and how they are shown.

use std::fmt::Display;
use std::ops::Range;

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::{Files, SimpleFile};
use codespan_reporting::term;

use super::Source;
use crate::error::{Error, Result};

/// A range of bytes in a [`Source`].
pub type Span = Range<usize>;

/// How many problems of one file are shown.
const MOST_SHOWN: usize = 20;
/// A line longer than this is named but not printed.
const LONGEST_LINE: usize = 300;

/// One fault: its place, its cause, and notes that end with the way out.
#[derive(Debug)]
pub struct Problem {
    span: Span,
    cause: String,
    notes: Vec<String>,
}

impl Problem {
    pub fn note(&mut self, text: impl Display) -> &mut Self {
        self.notes.push(text.to_string());
        self
    }

    pub fn help(&mut self, advice: impl Display) {
        self.note(format_args!("help: {advice}"));
    }

    fn render(&self, file: &SimpleFile<&str, &str>) -> String {
        let line_length = |at| {
            let line = file.line_index((), at).and_then(|line| file.line_range((), line));
            line.map_or(0, |line| line.len())
        };
        let diagnostic = Diagnostic::error().with_message(&self.cause);
        let diagnostic = if line_length(self.span.start).max(self.span.len()) > LONGEST_LINE {
            let place = file.location((), self.span.start).map(|at| (at.line_number, at.column_number));
            let (line, column) = place.unwrap_or((1, 1));
            diagnostic.with_note(format!("at {}:{line}:{column}", file.name()))
        } else {
            diagnostic.with_label(Label::primary((), self.span.clone()))
        };
        let diagnostic = diagnostic.with_notes(self.notes.clone());
        let text = term::emit_into_string(&term::Config::default(), file, &diagnostic);
        let text = text.unwrap_or_else(|_| format!("error: {}: {}", file.name(), self.cause));
        // The file's own control characters must not reach the terminal.
        text.trim_end().replace(|c: char| c.is_control() && c != '\n', " ")
    }
}

/// The faults found so far in one file.
#[derive(Debug, Default)]
pub struct Problems {
    /// Those that are shown, and the latest of the others.
    found: Vec<Problem>,
    count: usize,
}

impl Problems {
    pub fn add(&mut self, span: &Span, cause: impl Display) -> &mut Problem {
        self.count += 1;
        self.found.truncate(MOST_SHOWN);
        self.found.push(Problem { span: span.clone(), cause: cause.to_string(), notes: Vec::new() });
        let last = self.found.len() - 1;
        &mut self.found[last]
    }

    /// Reports that the table at `span` lacks a key.
    pub fn missing(&mut self, span: &Span, what: &str, key: &str, example: impl Display) {
        self.add(span, format_args!("this {what} has no `{key}`"))
            .help(format_args!("add it, as in: {key} = {example}"));
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Whether more have been found than are shown, so that costly advice is no longer worth it.
    pub fn is_full(&self) -> bool {
        self.count > MOST_SHOWN
    }

    /// An error that shows the problems in the file's order, if there are any.
    pub fn finish(self, source: &Source) -> Result<()> {
        if self.found.is_empty() { Ok(()) } else { Err(self.error(source)) }
    }

    pub fn error(mut self, source: &Source) -> Error {
        let hidden = self.count.saturating_sub(MOST_SHOWN);
        self.found.truncate(MOST_SHOWN);
        self.found.sort_by_key(|problem| problem.span.start);
        let file = SimpleFile::new(source.name.as_str(), source.text.as_str());
        let mut parts: Vec<String> = self.found.iter().map(|problem| problem.render(&file)).collect();
        if hidden > 0 {
            parts.push(format!("error: {hidden} more in {} are not shown", source.name));
        }
        Error::rendered(parts.join("\n\n"))
    }
}

/// A user's text in backticks, cut short if it is long.
pub fn quoted(text: &str) -> String {
    let shown = match text.char_indices().nth(60) {
        Some((cut, _)) => format!("`{}…`", &text[..cut]),
        None => format!("`{text}`"),
    };
    shown.replace(char::is_control, " ")
}

/// "`a`, `b` and `c`", with a count in place of the end of a long list.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const MOST: usize = 5;
    let mut names: Vec<String> = names.into_iter().map(quoted).collect();
    if names.len() > MOST {
        let more = names.split_off(MOST - 1).len();
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// "1 task" or "2 tasks".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.trim().to_lowercase();
    let allowed = word.chars().count().div_ceil(3).min(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 2 * allowed)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}
