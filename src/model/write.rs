//! Writing choices into a model's own text.

use toml_edit::{DocumentMut, InlineTable, Item, TableLike, Value};

use super::{Choices, Model};
use crate::error::{Error, Result};
use crate::time;

impl Model {
    /// The model's text with every choice made. Comments, order and line endings stay as they are.
    pub(crate) fn text_with(&self, choices: &Choices) -> Result<String> {
        self.edited(|document| {
            for (at, table) in tables(document.get_mut("task")).into_iter().enumerate() {
                set(table, "core", (choices.core.raw[at].0 as i64).into());
                set(table, "priority", choices.priority.raw[at].into());
            }
            for (at, table) in tables(document.get_mut("resource")).into_iter().enumerate() {
                set(table, "mechanism", choices.mechanism.raw[at].name().into());
            }
            for (table, step) in tables(document.get_mut("step")).into_iter().zip(&self.steps) {
                let Some(place) = step.planned else { continue };
                let keys =
                    [("core", Value::from(place.core.0 as i64)), ("start", time::exact(place.start).into())];
                set(table, "planned", InlineTable::from_iter(keys).into());
            }
        })
    }

    pub(super) fn edited(&self, edit: impl FnOnce(&mut DocumentMut)) -> Result<String> {
        let text = &self.source.text;
        let mut document: DocumentMut =
            text.parse().map_err(|error| Error::new(format!("cannot edit {}: {error}", self.source.name)))?;
        edit(&mut document);
        let edited = document.to_string().replace("\r\n", "\n");
        Ok(if text.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited })
    }
}

/// The tables in `item`, whichever of TOML's ways they are written in.
pub(super) fn tables(item: Option<&mut Item>) -> Vec<&mut dyn TableLike> {
    match item {
        Some(Item::ArrayOfTables(tables)) => {
            tables.iter_mut().map(|table| table as &mut dyn TableLike).collect()
        }
        Some(Item::Value(Value::Array(list))) => list
            .iter_mut()
            .filter_map(Value::as_inline_table_mut)
            .map(|table| table as &mut dyn TableLike)
            .collect(),
        single => single.and_then(Item::as_table_like_mut).into_iter().collect(),
    }
}

pub(super) fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) else {
        table.insert(key, value.into());
        return;
    };
    if value.is_inline_table()
        || (old.as_integer(), old.as_str(), old.as_bool())
            != (value.as_integer(), value.as_str(), value.as_bool())
    {
        *value.decor_mut() = old.decor().clone();
        *old = value;
    }
}
