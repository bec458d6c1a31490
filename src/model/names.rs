//! The names of one kind of thing, and references to them.

use std::collections::HashMap;

use super::file::{Key, LONGEST_NAME, Name, Required};
use crate::input::{Problems, Span, closest, quoted};

pub struct Names<'a, Id> {
    what: &'static str,
    in_order: Vec<&'a str>,
    index: HashMap<&'a str, (Id, usize)>,
}

impl<'a, Id: Copy + From<usize> + Into<usize>> Names<'a, Id> {
    /// `keys` are the `name` of each table, and `text` is the file's.
    pub fn declare(
        what: &'static str,
        keys: impl Iterator<Item = &'a Required<Name>>,
        text: &str,
        problems: &mut Problems,
    ) -> Self {
        let mut names = Self { what, in_order: Vec::new(), index: HashMap::new() };
        for (position, key) in keys.enumerate() {
            let name = usable(key, what, problems);
            names.in_order.push(name.unwrap_or(""));
            let Some(name) = name else { continue };
            let (first, start) = *names.index.entry(name).or_insert((position.into(), key.span().start));
            if first.into() != position && !problems.is_full() {
                let line = text[..start].matches('\n').count() + 1;
                problems
                    .add(&key.span(), format_args!("two {what}s are named {}", quoted(name)))
                    .note(format_args!("the first is on line {line}"))
                    .help("rename or remove one of them");
            }
        }
        names
    }

    /// The thing that the reference at `span` names.
    pub fn find(&self, (Name(name), span): (&Name, Span), problems: &mut Problems) -> Option<Id> {
        let found = self.index.get(name.as_str()).map(|&(id, _)| id);
        if found.is_none() {
            let what = self.what;
            let meant = if problems.is_full() { None } else { closest(name, self.in_order.iter().copied()) };
            let problem = problems.add(&span, format_args!("no {what} is named {}", quoted(name)));
            match meant.filter(|meant| !meant.is_empty()) {
                Some(meant) => problem.help(format_args!("did you mean {}?", quoted(meant))),
                None => problem.help(format_args!("declare it in a [[{what}]] table")),
            }
        }
        found
    }
}

/// The text of a name. One that is not fit to be shown is reported.
pub fn usable<'a, const R: bool>(
    key: &'a Key<Name, R>,
    what: &str,
    problems: &mut Problems,
) -> Option<&'a str> {
    let Name(name) = key.value.as_ref()?;
    if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
        problems
            .add(&key.span(), format_args!("this is not a usable name for a {what}"))
            .help(format_args!("give 1 to {LONGEST_NAME} bytes of visible text on one line"));
    }
    Some(name)
}
