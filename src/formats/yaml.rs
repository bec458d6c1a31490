//! YAML, as the tree that JSON gives.

use saphyr::{LoadableYamlNode, MarkedYaml, Scalar, YamlData};

use super::json::{DEEPEST, Json, Value};
use crate::error::{Error, Result};
use crate::input::Source;

/// The parser takes some hundred times the room of the text.
const LARGEST: usize = 4 << 20;

/// Several documents give a list.
pub fn parse(source: &Source) -> Result<Json<'_>> {
    if source.text.len() > LARGEST {
        return Err(Error::new(format!(
            "{} is larger than the limit of {} MiB for YAML",
            source.name,
            LARGEST >> 20
        )));
    }
    let starts = [0].into_iter().chain(source.text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let reader = Reader { source, starts };
    let documents = MarkedYaml::load_from_str(&source.text).map_err(|error| {
        let at = reader.start(error.marker().line());
        source.fault(
            at..at,
            format_args!("this is not valid YAML: {}", error.info().replace(char::is_control, " ")),
        )
    })?;
    let mut roots: Vec<_> =
        documents.iter().map(|document| reader.tree(document, 0)).collect::<Result<_>>()?;
    roots.retain(|root| !root.members().is_empty());
    Ok(if roots.len() == 1 { roots.remove(0) } else { Json::new(source, 0, Value::List(roots)) })
}

struct Reader<'a> {
    source: &'a Source,
    /// Where each line starts.
    starts: Vec<usize>,
}

impl<'a> Reader<'a> {
    fn start(&self, line: usize) -> usize {
        self.starts.get(line.saturating_sub(1)).copied().unwrap_or(self.source.text.len())
    }

    fn tree(&self, node: &MarkedYaml<'_>, depth: usize) -> Result<Json<'a>> {
        let at = self.start(node.span.start.line());
        if depth > DEEPEST {
            return Err(self
                .source
                .fault(at..at, format_args!("values are nested deeper than the limit of {DEEPEST}")));
        }
        let value = match &node.data {
            YamlData::Value(Scalar::Null) | YamlData::BadValue | YamlData::Alias(_) => Value::Word("null"),
            YamlData::Value(Scalar::Boolean(value)) => Value::Text(value.to_string()),
            YamlData::Value(Scalar::Integer(value)) => Value::Text(value.to_string()),
            YamlData::Value(Scalar::FloatingPoint(value)) => Value::Text(value.to_string()),
            YamlData::Value(Scalar::String(text)) | YamlData::Representation(text, ..) => {
                Value::Text(text.to_string())
            }
            YamlData::Tagged(_, inner) => return self.tree(inner, depth + 1),
            YamlData::Sequence(items) => {
                Value::List(items.iter().map(|item| self.tree(item, depth + 1)).collect::<Result<_>>()?)
            }
            YamlData::Mapping(entries) => {
                let (mut members, mut merged) = (Vec::new(), Vec::new());
                for (key, value) in entries {
                    let (key, mut value) = (self.tree(key, depth + 1)?, self.tree(value, depth + 1)?);
                    match (key.text(), value.value) {
                        ("<<", Value::Object(inner)) => merged.extend(inner),
                        ("<<", Value::List(all)) => merged.extend(all.into_iter().flat_map(|one| {
                            if let Value::Object(inner) = one.value { inner } else { Vec::new() }
                        })),
                        (key, own) => {
                            (value.key, value.value) = (key.to_owned(), own);
                            members.push(value);
                        }
                    }
                }
                // A mapping's own keys, and those that were merged first, win.
                let mut taken: std::collections::HashSet<_> =
                    members.iter().map(|member| member.key.clone()).collect();
                members.extend(merged.into_iter().filter(|member| taken.insert(member.key.clone())));
                Value::Object(members)
            }
        };
        Ok(Json::new(self.source, at, value))
    }
}
