//! The one writer: a description as a new file, or into the text of an old one.

use std::fmt::Write;

use toml::{Table, Value};
use toml_edit::{DocumentMut, Item};

use super::File;
use crate::error::{Error, Result};
use crate::input::Source;
use crate::time;

/// A list that is longer than this has a line for each item.
const LONGEST_LIST: usize = 88;

impl File {
    /// The text of a new file, laid out to be kept and edited.
    pub fn text(&self) -> Result<String> {
        let (mut text, root) = (String::new(), self.tree()?);
        let (lists, keys): (Vec<_>, Vec<_>) = root.iter().partition(|(_, value)| value.is_array());
        keys.into_iter().for_each(|(key, value)| line(&mut text, key, value));
        for (kind, list) in lists {
            for table in list.as_array().into_iter().flatten().filter_map(Value::as_table) {
                _ = writeln!(text, "\n[[{kind}]]");
                table.iter().for_each(|(key, value)| line(&mut text, key, value));
            }
        }
        Ok(text)
    }

    /// The text of `source`, with the keys that `changes` gives set to their values. Lists are matched item
    /// by item, and an empty table changes nothing. Comments, order and line endings stay as they are.
    pub fn edit(source: &Source, changes: impl FnOnce() -> Self) -> Result<String> {
        let failed = |error| Error::new(format!("cannot edit {}: {error}", source.name));
        let mut document: DocumentMut = source.text.parse().map_err(failed)?;
        // Parsing takes the most memory, so the changes are made after it.
        let changes = changes().tree()?;
        change(document.as_item_mut(), &changes.into()).map_err(failed)?;
        let edited = document.to_string().replace("\r\n", "\n");
        Ok(if source.text.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited })
    }

    fn tree(&self) -> Result<Table> {
        Table::try_from(self).map_err(|error| Error::new(format!("cannot write the model: {error}")))
    }
}

/// A key's value, and the comments above and beside it.
fn parts(key: &Value) -> (&Value, &str, &str) {
    let Some((value, comments)) = key.get("value").zip(key.get("#")) else { return (key, "", "") };
    (value, comments[0].as_str().unwrap_or(""), comments[1].as_str().unwrap_or(""))
}

fn line(text: &mut String, key: &str, value: &Value) {
    let (value, above, beside) = parts(value);
    let gap = if beside.is_empty() { "" } else { " " };
    _ = writeln!(text, "{above}{key} = {}{gap}{beside}", spelt(value));
}

pub fn spelt(value: &Value) -> String {
    match parts(value).0 {
        Value::String(text) => toml_edit::Value::from(text).to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Boolean(flag) => flag.to_string(),
        Value::Datetime(date) => date.to_string(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(spelt).collect();
            match items.join(", ") {
                line if line.len() <= LONGEST_LIST => format!("[{line}]"),
                _ => format!("[\n  {},\n]", items.join(",\n  ")),
            }
        }
        Value::Table(keys) => {
            let keys: Vec<_> = keys.iter().map(|(key, value)| format!("{key} = {}", spelt(value))).collect();
            format!("{{ {} }}", keys.join(", "))
        }
    }
}

fn change(old: &mut Item, new: &Value) -> std::result::Result<(), toml_edit::TomlError> {
    let length = old.as_array().map(|list| list.len()).or(old.as_array_of_tables().map(|list| list.len()));
    match new {
        Value::Array(items) if length == Some(items.len()) => {
            for (at, item) in items.iter().enumerate() {
                change(&mut old[at], item)?;
            }
        }
        Value::Array(items) if length.is_none() && items.len() == 1 && !old.is_none() => {
            change(old, &items[0])?
        }
        Value::Table(keys) if old.is_table_like() || keys.is_empty() => {
            for (key, new) in keys {
                let (new, _, beside) = parts(new);
                // The space before an inline table's brace moves behind a new last key.
                let last = old
                    .as_inline_table_mut()
                    .filter(|old| !old.contains_key(key))
                    .and_then(|old| old.iter_mut().last());
                if let Some((_, last)) = last.filter(|(_, last)| suffix(last) == " ") {
                    last.decor_mut().set_suffix("");
                }
                let has_lines = old.is_table();
                let old = &mut old[key];
                change(old, new)?;
                if let Some(value) = old.as_value_mut().filter(|_| has_lines && !beside.is_empty()) {
                    // An earlier comment of ours starts with the same words. The user's own stays.
                    let ours = beside.split_inclusive(';').next().unwrap_or(beside);
                    if suffix(value).trim().is_empty() || suffix(value).contains(ours) {
                        value.decor_mut().set_suffix(format!("  {beside}"));
                    }
                }
            }
        }
        _ if is_same(old, new) => {}
        _ => {
            let mut value: toml_edit::Value = match new {
                Value::String(text) => text.into(),
                Value::Integer(number) => (*number).into(),
                _ => spelt(new).parse()?,
            };
            *value.decor_mut() = old.as_value().map(|old| old.decor().clone()).unwrap_or_default();
            *old = value.into();
        }
    }
    Ok(())
}

fn suffix(value: &toml_edit::Value) -> &str {
    value.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or("")
}

/// Whether two single values mean the same, however they are spelt.
fn is_same(old: &Item, new: &Value) -> bool {
    match (new, old.as_str()) {
        (Value::String(new), Some(old)) => {
            new == old || time::parse(new).is_ok_and(|new| time::parse(old) == Ok(new))
        }
        (Value::Integer(new), _) => old.as_integer() == Some(*new),
        (Value::Boolean(new), _) => old.as_bool() == Some(*new),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::{Problems, parse_toml};
    use crate::model::file::{Access, Entry, Key, Task};

    #[test]
    fn a_file_that_is_read_and_written_keeps_every_value() {
        let text = include_str!("../../../tests/fixtures/every-key.toml");
        let (source, mut problems) = (Source::new("f", text), Problems::default());
        let file = File::read(parse_toml(&source).unwrap(), &mut problems).unwrap();
        problems.finish(&source).unwrap();
        assert_eq!(file.text().unwrap(), text);
        assert_eq!(File::edit(&source, || file).unwrap(), text);
    }

    #[test]
    fn an_edit_changes_only_what_it_gives_in_any_of_tomls_forms() {
        let task = || Task {
            wcet: Key::list([1_000_000, 5_000]),
            measured: Key::new(true).beside("ours; new"),
            reads: Key::list([Entry::access("x", 2, None)]),
            writes: Key::list([Entry::from(Access::default())]),
            ..Task::default()
        };
        let changes = || File { task: Key::list([task()]), ..File::default() };
        for (old, new) in [
            (
                "task = { wcet = ['1000 us', '2ms'], reads = 'x', writes = ['y'] }\n",
                "task = { wcet = ['1000 us', \"5us\"], reads = { resource = \"x\", count = 2 }, writes = ['y'], \
                 measured = true }\n",
            ),
            (
                "[task]\nwcet = [\n'1ms', # big\n'2ms', # small\n]\nmeasured = true # ours; old\n\
                 writes = 'y'\n[[task.reads]]\nresource = 'x'\n",
                "[task]\nwcet = [\n'1ms', # big\n\"5us\", # small\n]\nmeasured = true  # ours; new\n\
                 writes = 'y'\n[[task.reads]]\nresource = 'x'\ncount = 2\n",
            ),
            (
                "[[task]]\r\nwcet = ['1ms', '5us']\r\nmeasured = false # mine\r\nwrites = 'y'\r\n\
                 reads.resource = 'x'\r\n",
                "[[task]]\r\nwcet = ['1ms', '5us']\r\nmeasured = true # mine\r\nwrites = 'y'\r\n\
                 reads.resource = 'x'\r\nreads.count = 2\r\n",
            ),
        ] {
            assert_eq!(File::edit(&Source::new("f", old), changes).unwrap(), new);
        }
    }
}
