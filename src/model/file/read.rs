//! A deserializer that reports each fault at its place, and goes on.
//!
//! What a type asks for says how its value is read: a `u64` is a duration, a tuple is a [`List`](super::List)
//! of at most so many items, and a `Range` is the value's place. A table's struct gets all of its fields in
//! order, given or not. A fault ends at the nearest [`Key`](super::Key), which is left with no value.

use std::cell::{Cell, RefCell};

use serde::de::value::{Error, SeqDeserializer};
use serde::de::{self, DeserializeSeed, IntoDeserializer, SeqAccess, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{FORMAT, File, schema};
use crate::input::{Fields, Problems, Span, Value};

impl File {
    /// `None` if the file is of a later format, or has too many tables to go on.
    pub fn read(tree: DeTable<'_>, problems: &mut Problems) -> Option<Self> {
        if Fields::is_newer(&tree, "model", FORMAT, problems) {
            return None;
        }
        // The file is the one value of a table around it.
        let around =
            DeTable::from_iter([(Spanned::new(0..0, "".into()), Spanned::new(0..0, DeValue::Table(tree)))]);
        let table = &Fields::new(&around, 0..0, "", &[""], problems);
        let reader = &Reader { problems: problems.into(), is_too_long: false.into() };
        let file = Self::deserialize(Node { owner: "", table, key: "", value: table.get(""), reader });
        file.ok().filter(|_| !reader.is_too_long.get())
    }
}

struct Reader<'p> {
    problems: RefCell<&'p mut Problems>,
    /// Whether a list is past its limit. It is not read, so references to its items would all be faults.
    is_too_long: Cell<bool>,
}

/// A key of a table, or an item of its list.
#[derive(Clone, Copy)]
struct Node<'a, 'p> {
    /// The name of the table's type.
    owner: &'static str,
    table: &'a Fields<'a>,
    key: &'static str,
    value: Option<Value<'a>>,
    reader: &'a Reader<'p>,
}

struct Nodes<I>(I);

/// A fault that is already among the problems.
fn reported() -> Error {
    de::Error::custom("")
}

impl<'a> Node<'a, '_> {
    fn read<T>(self, read: impl FnOnce(Value<'a>, &mut Problems) -> Option<T>) -> Result<T, Error> {
        self.value.and_then(|value| read(value, &mut self.reader.problems.borrow_mut())).ok_or_else(reported)
    }

    fn span(self) -> Option<Span> {
        self.value.map(Value::span).or_else(|| self.table.misspelling_of(self.key))
    }
}

impl<'de, 'a, 'p: 'a, I: ExactSizeIterator<Item = Node<'a, 'p>>> SeqAccess<'de> for Nodes<I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some(node) = self.0.next() else { return Ok(None) };
        seed.deserialize(node).map(Some).or_else(|fault| {
            if let Some(value) = node.value.filter(|_| fault != reported()) {
                value.refuse(&fault.to_string(), &mut node.reader.problems.borrow_mut());
            }
            Ok(None)
        })
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

/// Methods that read one value and hand it to the visitor.
macro_rules! scalars {
    ($($method:ident: $read:expr => $visit:ident;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.read($read)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Node<'_, '_> {
    type Error = Error;

    scalars! {
        deserialize_bool: Value::flag => visit_bool;
        deserialize_i64: |value, problems| value.integer(i64::MIN..=i64::MAX, problems) => visit_i64;
        deserialize_i128: Value::whole => visit_i128;
        deserialize_u64: Value::duration => visit_u64;
        deserialize_string: Value::text => visit_str;
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_some_and(Value::is_table) {
            visitor.visit_some(self)
        } else {
            self.deserialize_string(visitor)
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.span().is_some() { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, most: usize, list: V) -> Result<V::Value, Error> {
        let value = self.value.ok_or_else(reported)?;
        let count = value.items().len();
        if let Some(extra) = (count > most).then(|| value.items().nth(most)).flatten() {
            let cause = format!("this {} has {count} {}s", self.table.what, self.key.trim_end_matches('s'));
            self.reader
                .problems
                .borrow_mut()
                .add(&extra.span(), cause)
                .help(format_args!("the limit is {most}"));
            self.reader.is_too_long.set(true);
            Err(reported())
        } else if value.is_list() {
            list.visit_seq(Nodes(value.items().map(|item| Node { value: Some(item), ..self })))
        } else {
            list.visit_some(self)
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == "Key" {
            return visitor.visit_seq(Nodes([self; 2].into_iter()));
        }
        if name == "Range" {
            let span = self.span().unwrap_or_else(|| {
                let example = schema::example(self.owner, self.key);
                self.table.require(self.key, example, &mut self.reader.problems.borrow_mut());
                self.table.span.clone()
            });
            return visitor.visit_seq(SeqDeserializer::new([span.start, span.end].into_iter()));
        }
        // An item of `reads` is a read.
        let what = self.key.strip_suffix('s').unwrap_or(name);
        let table = &self.read(|value, problems| value.table(what, keys, problems))?;
        let field = |&key| Node { owner: name, table, key, value: table.get(key), reader: self.reader };
        visitor.visit_seq(Nodes(keys.iter().map(field)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let at = self.read(|value, problems| value.one_of(words, problems))?;
        visitor.visit_enum(words[at].into_deserializer())
    }

    forward_to_deserialize_any! {
        i8 i16 i32 u8 u16 u32 f32 f64 char str bytes byte_buf unit seq tuple_struct map identifier ignored_any
    }
}
