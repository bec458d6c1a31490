//! The description as a JSON Schema.

use std::borrow::Cow;
use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::{File, Key, List, Time, write};

/// Marks a key's schema until its table lists those that are required.
const MARK: &str = "is_required";

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let list_required = RecursiveTransform(|table: &mut Schema| {
        let Some(Value::Object(keys)) = table.get_mut("properties") else { return };
        let required = keys.iter_mut().filter_map(|(key, schema)| {
            (schema.as_object_mut()?.shift_remove(MARK)? == true).then(|| key.clone())
        });
        let required: Value = required.collect();
        table.insert("required".into(), required);
    });
    let settings = SchemaSettings::draft2019_09().with_transform(list_required);
    settings.into_generator().into_root_schema_for::<File>().to_value()
});

/// The JSON Schema of models, as the text of a file.
pub fn schema() -> String {
    format!("{:#}\n", *SCHEMA)
}

/// A value for `key` in the table of the type named `table`, in TOML.
pub fn example(table: &str, key: &str) -> String {
    let table = SCHEMA["$defs"].get(table).unwrap_or(&SCHEMA);
    let example = toml::Value::try_from(&table["properties"][key]["examples"][0]);
    example.map_or_else(|_| "...".into(), |example| write::spelt(&example))
}

impl<const POSITIVE: bool> JsonSchema for Time<POSITIVE> {
    fn schema_name() -> Cow<'static, str> {
        "duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let pattern = r"^\s*\+?([0-9_]+\.?[0-9_]*|\.[0-9_]+)\s*[nuµμmNUM]?[sS]([eE][cC])?\s*$";
        json_schema!({ "type": "string", "pattern": pattern, "examples": ["5ms", "1.5us"] })
    }
}

impl<T: JsonSchema, const REQUIRED: bool> JsonSchema for Key<T, REQUIRED> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = generator.subschema_for::<T>();
        schema.insert(MARK.into(), REQUIRED.into());
        schema
    }
}

impl<T: JsonSchema, const MOST: usize> JsonSchema for List<T, MOST> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [item, { "type": "array", "items": item }] })
    }
}
