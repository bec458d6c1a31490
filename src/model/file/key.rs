//! What holds a table's values: keys, lists, and entries that may be bare names.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::Name;
use crate::input::Span;

/// A key of a table, or an item of a list. One that is faulty has been reported, and has no value.
#[derive(Deserialize)]
#[serde(bound = "T: Deserialize<'de>")]
pub struct Key<T, const REQUIRED: bool = false> {
    /// Where it was read. A misspelt or missing key has a place too: it is faulty, and not absent.
    #[serde(deserialize_with = "place::<_, REQUIRED>")]
    pub span: Option<Span>,
    #[serde(default)]
    pub value: Option<T>,
    /// The text above its line and beside it, with the marks.
    #[serde(skip)]
    comments: Option<Box<[String; 2]>>,
}

fn place<'de, D: Deserializer<'de>, const REQUIRED: bool>(key: D) -> Result<Option<Span>, D::Error> {
    if REQUIRED { Span::deserialize(key).map(Some) } else { Option::deserialize(key) }
}

pub type Required<T> = Key<T, true>;

/// At most `MOST` items. A single value with no brackets is a list of one.
pub struct List<T, const MOST: usize = { usize::MAX }> {
    pub items: Vec<Key<T>>,
    pub is_bare: bool,
}

/// A name, or a table that says more about it.
#[derive(Serialize, schemars::JsonSchema)]
#[serde(untagged)]
#[schemars(inline, rename = "{T} entry")]
pub enum Entry<T> {
    Name(Name),
    Table(Box<T>),
}

impl<T> From<T> for Entry<T> {
    fn from(table: T) -> Self {
        Self::Table(Box::new(table))
    }
}

impl<T, const REQUIRED: bool> Default for Key<T, REQUIRED> {
    fn default() -> Self {
        Self { value: None, span: None, comments: None }
    }
}

impl<T, const REQUIRED: bool> Key<T, REQUIRED> {
    pub fn new(value: impl Into<T>) -> Self {
        Self::maybe(Some(value))
    }

    pub fn maybe(value: Option<impl Into<T>>) -> Self {
        Self { value: value.map(Into::into), ..Self::default() }
    }

    /// With a comment on the lines above it. If `text` ends with a newline, a blank line follows.
    pub fn above(mut self, text: &str) -> Self {
        let lines = text.lines().map(|line| comment(line) + "\n");
        self.comments.get_or_insert_default()[0] =
            lines.chain(text.ends_with('\n').then(|| "\n".into())).collect();
        self
    }

    /// With a comment at the end of its line.
    pub fn beside(mut self, text: &str) -> Self {
        self.comments.get_or_insert_default()[1] = comment(text);
        self
    }

    /// Whether the file that was read has it, sound or not.
    pub fn is_given(&self) -> bool {
        self.span.is_some()
    }

    /// The value and its place.
    pub fn placed(&self) -> Option<(&T, Span)> {
        Some((self.value.as_ref()?, self.span()))
    }

    pub fn span(&self) -> Span {
        self.span.clone().unwrap_or(0..0)
    }
}

fn comment(line: &str) -> String {
    format!("# {}", line.replace(char::is_control, " ")).trim_end().to_owned()
}

impl<T, const MOST: usize, const REQUIRED: bool> Key<List<T, MOST>, REQUIRED> {
    /// No key, if there are no items.
    pub fn list(items: impl IntoIterator<Item = impl Into<T>>) -> Self {
        let items: Vec<_> = items.into_iter().map(Key::new).collect();
        Self::maybe((!items.is_empty()).then_some(List { items, is_bare: false }))
    }

    /// A list in which a single item has no brackets.
    pub fn choice(items: impl IntoIterator<Item = impl Into<T>>) -> Self {
        let mut key = Self::list(items);
        key.value.iter_mut().for_each(|list| list.is_bare = list.items.len() == 1);
        key
    }

    /// The items that are sound, each with its place.
    pub fn items(&self) -> impl Iterator<Item = (&T, Span)> {
        self.value.iter().flat_map(|list| &list.items).filter_map(Key::placed)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.items().map(|(value, _)| value)
    }

    /// Whether it is `[]`.
    pub fn is_empty_list(&self) -> bool {
        self.value.as_ref().is_some_and(|list| list.items.is_empty())
    }
}

/// A key with comments is a table of `value` and `#`, which the writer takes apart.
impl<T: Serialize, const REQUIRED: bool> Serialize for Key<T, REQUIRED> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Commented<'a, T> {
            value: &'a T,
            #[serde(rename = "#")]
            comments: &'a [String; 2],
        }
        match (&self.value, &self.comments) {
            (Some(value), Some(comments)) => Commented { value, comments }.serialize(serializer),
            (value, _) => value.serialize(serializer),
        }
    }
}

impl<T: Serialize, const MOST: usize> Serialize for List<T, MOST> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.items[..] {
            [item] if self.is_bare => item.serialize(serializer),
            items => items.serialize(serializer),
        }
    }
}

/// The visitor that makes a `T`.
struct Shape<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MOST: usize> Deserialize<'de> for List<T, MOST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple(MOST, Shape::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>, const MOST: usize> Visitor<'de> for Shape<List<T, MOST>> {
    type Value = List<T, MOST>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, or a single value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::with_capacity(list.size_hint().unwrap_or(0));
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(List { items, is_bare: false })
    }

    fn visit_some<D: Deserializer<'de>>(self, single: D) -> Result<Self::Value, D::Error> {
        Ok(List { items: vec![Key::deserialize(single)?], is_bare: true })
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entry<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Shape::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Shape<Entry<T>> {
    type Value = Entry<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name, or a table")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(Entry::Name(name.into()))
    }

    fn visit_some<D: Deserializer<'de>>(self, table: D) -> Result<Self::Value, D::Error> {
        T::deserialize(table).map(Entry::from)
    }
}
