//! The names of one kind of thing, and references to them.

use std::collections::HashMap;

use crate::input::{Fields, Problems, Value, closest, quoted};

const LONGEST_NAME: usize = 255;

pub struct Names<'a> {
    what: &'static str,
    in_order: Vec<&'a str>,
    index: HashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    /// Reads the `name` of each table.
    pub fn declare(what: &'static str, tables: &[Fields<'a>], text: &str, problems: &mut Problems) -> Self {
        let mut names = Self { what, in_order: Vec::new(), index: HashMap::new() };
        for (position, table) in tables.iter().enumerate() {
            let name =
                table.require("name", "\"pedal\"", problems).and_then(|value| usable(value, what, problems));
            names.in_order.push(name.unwrap_or(""));
            let (Some(name), span) = (name, table.span_of("name")) else { continue };
            let first = *names.index.entry(name).or_insert(position);
            if first != position && !problems.is_full() {
                let line = text[..tables[first].span_of("name").start].matches('\n').count() + 1;
                problems
                    .add(&span, format_args!("two {what}s are named {}", quoted(name)))
                    .note(format_args!("the first is on line {line}"))
                    .help("rename or remove one of them");
            }
        }
        names
    }

    pub fn name(&self, position: usize) -> &'a str {
        self.in_order[position]
    }

    /// The position of the thing that `reference` names.
    pub fn find<Id: From<usize>>(&self, reference: Value<'_>, problems: &mut Problems) -> Option<Id> {
        let name = reference.text(problems)?;
        let found = self.index.get(name).copied();
        if found.is_none() {
            let what = self.what;
            let meant = if problems.is_full() { None } else { closest(name, self.in_order.iter().copied()) };
            let problem =
                problems.add(&reference.span(), format_args!("no {what} is named {}", quoted(name)));
            match meant.filter(|meant| !meant.is_empty()) {
                Some(meant) => problem.help(format_args!("did you mean {}?", quoted(meant))),
                None => problem.help(format_args!("declare it in a [[{what}]] table")),
            }
        }
        found.map(Id::from)
    }
}

/// The text of a name. One that is not fit to be shown is reported.
pub fn usable<'a>(value: Value<'a>, what: &str, problems: &mut Problems) -> Option<&'a str> {
    let name = value.text(problems)?;
    if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
        problems
            .add(&value.span(), format_args!("this is not a usable name for a {what}"))
            .help(format_args!("give 1 to {LONGEST_NAME} bytes of visible text on one line"));
    }
    Some(name)
}
