//! The labels and channels, with their sizes.

use std::collections::HashMap;

use super::Index;
use super::quantity::{count, size};
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::draft::WORD;
use crate::formats::xml::Node;

/// How deeply data types may refer to each other.
const DEEPEST_TYPE: usize = 64;
/// The larger of the usual sizes.
const POINTER: u64 = 8;

pub struct Data<'a> {
    pub nodes: Vec<Node<'a>>,
    pub places: HashMap<Node<'a>, usize>,
    /// Of each label, and of one element of each channel.
    pub bytes: Vec<Option<u64>>,
}

struct Types<'a, 'b> {
    index: &'b Index<'a>,
    /// The size of each definition so far.
    sizes: HashMap<Node<'a>, Option<u64>>,
    account: &'b mut Account,
}

impl<'a> Data<'a> {
    pub fn read(index: &Index<'a>, account: &mut Account) -> Result<Self> {
        let nodes = [index.all("label"), index.all("channel")].concat();
        let mut types = Types { index, sizes: HashMap::new(), account };
        let bytes = |&node: &Node<'a>| {
            let whole = size(node, "size")?;
            if node.tag() == "channels" {
                let capacity = count(node, "maxElements")?.max(1);
                Ok(types.of(node.child("elementType"), 0)?.or(whole.map(|whole| whole.div_ceil(capacity))))
            } else if whole.is_none() {
                types.of(node.child("dataType"), 0)
            } else {
                Ok(whole)
            }
        };
        let bytes = nodes.iter().map(bytes).collect::<Result<_>>()?;
        Ok(Self { places: nodes.iter().copied().zip(0..).collect(), nodes, bytes })
    }
}

impl<'a> Types<'a, '_> {
    /// The bytes of a data type, without padding.
    fn of(&mut self, kind: Option<Node<'a>>, depth: usize) -> Result<Option<u64>> {
        let Some(kind) = kind else { return Ok(None) };
        if depth > DEEPEST_TYPE {
            return Err(kind.fault(format_args!(
                "this data type holds itself, or nests deeper than the limit of {DEEPEST_TYPE}"
            )));
        }
        let bytes = match kind.class() {
            "Pointer" => {
                self.account.assumed.add(format!("a pointer has {POINTER} bytes"));
                POINTER
            }
            "Array" => self.part(kind, depth)?.saturating_mul(count(kind, "numberElements")?.max(1)),
            "Struct" => kind.all("entries").try_fold(0u64, |sum, entry| {
                self.part(entry, depth).map(|bytes| sum.saturating_add(bytes))
            })?,
            _ => {
                let Some(definition) = self.index.one(kind, "typeDef", "data type")? else { return Ok(None) };
                if let Some(&known) = self.sizes.get(&definition) {
                    return Ok(known);
                }
                let own = size(definition, "size")?;
                let bytes =
                    if own.is_some() { own } else { self.of(definition.child("dataType"), depth + 1)? };
                self.sizes.insert(definition, bytes);
                return Ok(bytes);
            }
        };
        Ok((bytes > 0).then_some(bytes))
    }

    /// The bytes of what an array or a struct holds.
    fn part(&mut self, holder: Node<'a>, depth: usize) -> Result<u64> {
        let bytes = self.of(holder.child("dataType"), depth + 1)?;
        if bytes.is_none() {
            self.account.assumed.add(format!("{WORD} bytes for each part of a data type that gives no size"));
        }
        Ok(bytes.unwrap_or(WORD))
    }
}
