//! C identifiers for the names in a model.
//!
//! An identifier follows from its own name alone, so that no edit elsewhere in the model changes the
//! user's code. Two names that would share one are therefore an error.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::input::{Problems, Source, Span, quoted};
use crate::model::{Model, PerQueue, PerResource, PerTask};

/// Leaves room for the rest of a file's name.
const LONGEST: usize = 240;
/// The first words of the runtime's identifiers, of the program's own, and of the C library's.
const RESERVED: &[&str] = &["hm", "app", "atomic", "pthread"];
/// No file on Windows can have these names, even with a digit after the last two.
const DEVICES: &[&str] = &["aux", "con", "nul", "prn", "com", "lpt"];

/// Something in the model, and the stem of its identifiers.
#[derive(Clone)]
pub struct Name {
    pub stem: String,
    /// Such as "the task `filter`".
    owner: String,
    span: Span,
}

pub struct Names {
    pub tasks: PerTask<Name>,
    pub resources: PerResource<Name>,
    pub queues: PerQueue<Name>,
    /// Who has each identifier.
    owners: HashMap<String, String>,
    /// Those who have been told of a clash.
    refused: HashSet<String>,
    problems: Problems,
}

impl Names {
    pub fn new(model: &Model) -> Self {
        let mut names = Self {
            tasks: PerTask::new(),
            resources: PerResource::new(),
            queues: PerQueue::new(),
            owners: HashMap::new(),
            refused: HashSet::new(),
            problems: Problems::default(),
        };
        names.tasks = model
            .tasks
            .iter()
            .take(model.own_tasks())
            .map(|one| names.declare("task", &one.name, &one.span))
            .collect();
        for part in model.tasks.keys().skip(model.own_tasks()) {
            // No task's stem begins with a digit.
            let whole = names.tasks[model.whole_of(part)].clone();
            names.tasks.push(Name { stem: format!("{part}_{}", whole.stem), ..whole });
        }
        names.resources =
            model.resources.iter().map(|one| names.declare("resource", &one.name, &one.span)).collect();
        names.queues = model.queues.iter().map(|one| names.declare("queue", &one.name, &one.span)).collect();
        names
    }

    /// Gives a stem that no other name of this `kind` has, in either case: some file systems ignore it.
    pub fn declare(&mut self, kind: &str, text: &str, span: &Span) -> Name {
        let name =
            Name { stem: stem(text), owner: format!("the {kind} {}", quoted(text)), span: span.clone() };
        if name.stem.len() > LONGEST {
            self.problems
                .add(span, format_args!("in C, this name would have more than {LONGEST} characters"))
                .help("shorten it");
        }
        let key = if kind == "resource" { name.stem.clone() } else { name.stem.to_ascii_lowercase() };
        self.take(format!("{kind} {key}"), &name.stem, &name);
        name
    }

    /// Reserves an identifier, which is made of stems, for `name`.
    pub fn claim(&mut self, identifier: String, name: &Name) -> String {
        self.take(identifier.clone(), &identifier, name);
        identifier
    }

    fn take(&mut self, key: String, shown: &str, name: &Name) {
        if let Some(other) = self.owners.insert(key, name.owner.clone())
            && self.refused.insert(name.owner.clone())
        {
            self.problems
                .add(
                    &name.span,
                    format_args!("{} and {other} would both give {} in C", name.owner, quoted(shown)),
                )
                .help("rename one of them, or of what they use, by more than case and punctuation");
        }
    }

    pub fn finish(self, source: &Source) -> Result<()> {
        self.problems.finish(source)
    }
}

fn stem(name: &str) -> String {
    let spell = |letter: char| match letter {
        _ if letter.is_ascii_alphanumeric() => letter.to_string(),
        _ if letter.is_ascii() => "_".into(),
        _ => format!("u{:04x}", u32::from(letter)),
    };
    let stem: String = name.chars().map(spell).collect();
    let lower = stem.to_ascii_lowercase();
    let is_free = lower.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && lower.split('_').next().is_none_or(|word| !RESERVED.contains(&word))
        && !DEVICES[..4].contains(&lower.as_str())
        && !lower
            .strip_suffix(|last: char| last.is_ascii_digit())
            .is_some_and(|rest| DEVICES[4..].contains(&rest));
    if is_free { stem } else { format!("x_{stem}") }
}
