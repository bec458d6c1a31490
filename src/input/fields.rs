//! Typed access to the keys of a TOML table. A wrong value adds a problem and reads as `None`.

use std::fmt::Display;
use std::ops::RangeInclusive;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Problems, Span, closest, quoted};
use crate::time::{self, Ns};

/// Words from other tools, and the key that does their job here.
const SYNONYMS: [(&str, &str); 14] = [
    ("cpu", "core"),
    ("affinity", "core"),
    ("cpus", "cores"),
    ("prio", "priority"),
    ("runtime", "wcet"),
    ("cost", "wcet"),
    ("execution_time", "wcet"),
    ("rate", "period"),
    ("frequency", "period"),
    ("phase", "offset"),
    ("bytes", "size"),
    ("protocol", "mechanism"),
    ("duration", "length"),
    ("version", "format"),
];

/// A table whose keys have been checked against those that it may have.
pub struct Fields<'a> {
    table: &'a DeTable<'a>,
    /// What the table describes, such as "task".
    pub what: &'static str,
    pub span: Span,
    /// Keys that an unknown key was probably meant to be, with its place: their absence is no second fault.
    misspelt: Vec<(&'static str, Span)>,
}

impl<'a> Fields<'a> {
    pub fn new(
        table: &'a DeTable<'a>,
        span: Span,
        what: &'static str,
        known: &[&'static str],
        problems: &mut Problems,
    ) -> Self {
        let mut misspelt = Vec::new();
        for key in table.keys().filter(|key| !known.contains(&key.get_ref().as_ref())) {
            let word = key.get_ref().as_ref();
            if problems.is_full() {
                problems.add(&key.span(), "");
                continue;
            }
            let synonym = SYNONYMS
                .iter()
                .find(|(other, ours)| word.eq_ignore_ascii_case(other) && known.contains(ours));
            let meant = synonym.map(|&(_, ours)| ours).or_else(|| closest(word, known.iter().copied()));
            let problem = problems.add(&key.span(), format_args!("a {what} has no key {}", quoted(word)));
            match meant {
                Some(meant) => problem.help(format_args!("did you mean `{meant}`?")),
                None => problem.help(format_args!("the keys are {}", known.join(", "))),
            }
            misspelt.extend(meant.map(|meant| (meant, key.span())));
        }
        Self { table, what, span, misspelt }
    }

    /// The top of a file, which must give `format`.
    pub fn root(
        table: &'a DeTable<'a>,
        what: &'static str,
        known: &[&'static str],
        format: i64,
        problems: &mut Problems,
    ) -> Option<Self> {
        if Self::is_newer(table, what, format, problems) {
            return None;
        }
        let fields = Self::new(table, 0..0, what, known, problems);
        fields.require("format", format, problems);
        Some(fields)
    }

    /// Reports a file of a later format. It may have any keys, so nothing else is worth reporting.
    pub fn is_newer(table: &DeTable<'_>, what: &str, format: i64, problems: &mut Problems) -> bool {
        let Some(value) = table.get("format").map(|node| Value { key: "format", node }) else { return false };
        let Some(version) = value.integer(1..=i64::MAX, problems).filter(|&version| version > format) else {
            return false;
        };
        let cause = format!("this {what} has format {version}, and this Hemiola reads up to {format}");
        problems.add(&value.span(), cause).help("install a newer Hemiola");
        true
    }

    /// The place of the unknown key that was probably meant to be `key`.
    pub fn misspelling_of(&self, key: &str) -> Option<Span> {
        self.misspelt.iter().find(|(meant, _)| *meant == key).map(|(_, span)| span.clone())
    }

    pub fn get(&self, key: &'static str) -> Option<Value<'a>> {
        // Most tables have so few keys that a search is quicker than a hash.
        let node = match self.table.len() {
            ..=16 => self.table.iter().find(|(own, _)| own.get_ref() == key).map(|(_, node)| node),
            _ => self.table.get(key),
        };
        node.map(|node| Value { key, node })
    }

    /// The place of a key's value, or of the table if the key is absent.
    pub fn span_of(&self, key: &'static str) -> Span {
        self.get(key).map_or(self.span.clone(), Value::span)
    }

    pub fn require(
        &self,
        key: &'static str,
        example: impl Display,
        problems: &mut Problems,
    ) -> Option<Value<'a>> {
        let value = self.get(key);
        if value.is_none() && self.misspelling_of(key).is_none() {
            problems.missing(&self.span, self.what, key, example);
        }
        value
    }

    pub fn duration(&self, key: &'static str, problems: &mut Problems) -> Option<Ns> {
        self.get(key)?.duration(problems)
    }

    pub fn integer(
        &self,
        key: &'static str,
        range: RangeInclusive<i64>,
        problems: &mut Problems,
    ) -> Option<i64> {
        self.get(key)?.integer(range, problems)
    }

    pub fn flag(&self, key: &'static str, problems: &mut Problems) -> Option<bool> {
        self.get(key)?.flag(problems)
    }

    /// The items of a list. A single value counts as a list of one, and no key as an empty list.
    pub fn items(&self, key: &'static str) -> Vec<Value<'a>> {
        self.get(key).map_or(Vec::new(), |value| value.items().collect())
    }
}

/// The value of one key, or one item of its list.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    key: &'static str,
    node: &'a Spanned<DeValue<'a>>,
}

impl<'a> Value<'a> {
    pub fn span(self) -> Span {
        self.node.span()
    }

    pub fn is_list(self) -> bool {
        self.node.get_ref().is_array()
    }

    pub fn is_table(self) -> bool {
        self.node.get_ref().is_table()
    }

    pub fn items(self) -> impl ExactSizeIterator<Item = Self> {
        let nodes = self.node.get_ref().as_array().map_or(std::slice::from_ref(self.node), |list| list);
        nodes.iter().map(move |node| Self { key: self.key, node })
    }

    fn expected<T>(self, wanted: &str, problems: &mut Problems) -> Option<T> {
        let found = match self.node.get_ref() {
            DeValue::String(_) => "text",
            DeValue::Integer(_) => "a whole number",
            DeValue::Float(_) => "a decimal number",
            DeValue::Boolean(_) => "true or false",
            DeValue::Datetime(_) => "a date",
            DeValue::Array(_) => "a list",
            DeValue::Table(_) => "a table",
        };
        problems
            .add(&self.span(), format_args!("`{}` cannot be {found}", self.key))
            .help(format_args!("give {wanted}"));
        None
    }

    pub fn table(
        self,
        what: &'static str,
        known: &[&'static str],
        problems: &mut Problems,
    ) -> Option<Fields<'a>> {
        match self.node.get_ref().as_table() {
            Some(table) => Some(Fields::new(table, self.span(), what, known, problems)),
            None => self.expected(&format!("a table for the {what}"), problems),
        }
    }

    pub fn text(self, problems: &mut Problems) -> Option<&'a str> {
        self.node.get_ref().as_str().or_else(|| self.expected("text in quotes", problems))
    }

    pub fn flag(self, problems: &mut Problems) -> Option<bool> {
        self.node.get_ref().as_bool().or_else(|| self.expected("true or false, with no quotes", problems))
    }

    /// A whole number. One that is too large for this type is out of every range.
    pub fn whole(self, problems: &mut Problems) -> Option<i128> {
        match self.node.get_ref().as_integer() {
            Some(digits) => Some(i128::from_str_radix(digits.as_str(), digits.radix()).unwrap_or(i128::MAX)),
            None => self.expected("a whole number, with no quotes", problems),
        }
    }

    pub fn integer(self, range: RangeInclusive<i64>, problems: &mut Problems) -> Option<i64> {
        within(self.whole(problems)?, range).map_err(|fault| self.refuse(&fault, problems)).ok()
    }

    /// Reports `fault`: what is wrong with this value, and on a second line the way out.
    pub fn refuse(self, fault: &str, problems: &mut Problems) {
        let (cause, help) = fault.split_once('\n').unwrap_or((fault, "correct it"));
        problems.add(&self.span(), format_args!("`{}` {cause}", self.key)).help(help);
    }

    pub fn duration(self, problems: &mut Problems) -> Option<Ns> {
        let text = match self.node.get_ref() {
            DeValue::String(text) => text.as_ref(),
            DeValue::Integer(number) => number.as_str(),
            DeValue::Float(number) => number.as_str(),
            _ => return self.expected("a duration in quotes, such as \"5ms\"", problems),
        };
        time::parse(text).map_err(|bad| self.refuse(&format!("{}\n{}", bad.cause, bad.help), problems)).ok()
    }

    pub fn positive_duration(self, problems: &mut Problems) -> Option<Ns> {
        positive(self.duration(problems)?).map_err(|fault| self.refuse(fault, problems)).ok()
    }

    /// The position in `words` of this value, in any case.
    pub fn one_of(self, words: &[&'static str], problems: &mut Problems) -> Option<usize> {
        let text = self.text(problems)?;
        let position = words.iter().position(|word| word.eq_ignore_ascii_case(text.trim()));
        if position.is_none() {
            let problem =
                problems.add(&self.span(), format_args!("`{}` cannot be {}", self.key, quoted(text)));
            match closest(text, words.iter().copied()) {
                Some(meant) => problem
                    .note(format_args!("it is one of {}", words.join(", ")))
                    .help(format_args!("did you mean `{meant}`?")),
                None => problem.help(format_args!("give one of {}", words.join(", "))),
            }
        }
        position
    }
}

/// `number`, or a fault for [`Value::refuse`].
pub fn within(number: i128, range: RangeInclusive<i64>) -> Result<i64, String> {
    let fault = || format!("is out of range\ngive a number from {} to {}", range.start(), range.end());
    i64::try_from(number).ok().filter(|number| range.contains(number)).ok_or_else(fault)
}

/// `time`, or a fault for [`Value::refuse`].
pub fn positive(time: Ns) -> Result<Ns, &'static str> {
    if time == 0 { Err("is zero\ngive at least 1ns") } else { Ok(time) }
}
