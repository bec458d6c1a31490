//! The elements and attributes of an XML file, within limits. Entities are neither expanded nor fetched.

use std::fmt::Display;
use std::hash::{Hash, Hasher};

use roxmltree::{Attribute, NodeId, ParsingOptions};

use crate::error::{Error, Result};
use crate::input::{Source, Span, quoted};

const DEEPEST: usize = 128;
const MOST_ATTRIBUTES_EACH: usize = 256;
/// Elements and attributes together, in all the files of one import.
pub const MOST_PARTS: usize = 8_000_000;

pub struct Document<'a> {
    pub source: &'a Source,
    tree: roxmltree::Document<'a>,
}

impl<'a> Document<'a> {
    /// `room` is how many more elements and attributes may be read.
    pub fn parse(source: &'a Source, room: &mut usize) -> Result<Self> {
        screen(source, room)?;
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let tree = roxmltree::Document::parse_with_options(&source.text, options)
            .map_err(|error| invalid(source, &error))?;
        let mut ends = Vec::new();
        for element in tree.descendants().filter(roxmltree::Node::is_element) {
            let Span { start, end } = element.range();
            ends.truncate(ends.partition_point(|&other| other > start));
            if ends.len() == DEEPEST {
                let cause = format_args!("elements are nested deeper than the limit of {DEEPEST}");
                return Err(source.fault(start..start, cause));
            }
            ends.push(end);
        }
        Ok(Self { source, tree })
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, id: self.tree.root_element().id() }
    }

    /// Each prefix that the root declares, with its namespace.
    pub fn namespaces(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tree.root_element().namespaces().filter_map(|space| Some((space.name()?, space.uri())))
    }
}

/// Counts marks before the tree is built, whose memory grows with them. It errs towards too many.
fn screen(source: &Source, room: &mut usize) -> Result<()> {
    let mut at = source.text.find('<').unwrap_or(0);
    for piece in source.text.split('<').skip(1) {
        let fault = |cause: String| source.fault(at..at, cause);
        let pairs = piece.bytes().zip(piece.bytes().skip(1));
        // A quote or a space follows an attribute's `=`, and both come before letters and digits.
        let attributes = if piece.starts_with('!') {
            0
        } else {
            pairs.filter(|&(one, next)| (one == b'=') & (next <= b'\'')).count()
        };
        if piece.starts_with("!ENTITY") {
            return Err(fault("this file declares XML entities, which are never expanded".into()));
        } else if attributes > MOST_ATTRIBUTES_EACH {
            return Err(fault(format!(
                "this element has more than the limit of {MOST_ATTRIBUTES_EACH} attributes"
            )));
        }
        *room = room.checked_sub(attributes + usize::from(!piece.starts_with('/'))).ok_or_else(|| {
            fault(format!("this is past the limit of {MOST_PARTS} XML elements and attributes"))
        })?;
        at += 1 + piece.len();
    }
    Ok(())
}

fn invalid(source: &Source, error: &roxmltree::Error) -> Error {
    let (text, place) = (&source.text, error.pos());
    match error {
        roxmltree::Error::NoRootNode => source.fault(0..0, "this file holds no XML element"),
        roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
            source.fault(text.len()..text.len(), "the file is cut short: an element is not closed")
        }
        _ => {
            let line: usize = text.split_inclusive('\n').take(place.row as usize - 1).map(str::len).sum();
            let at =
                line + text[line..].chars().take(place.col as usize - 1).map(char::len_utf8).sum::<usize>();
            let cause = error.to_string().replace(&format!(" at {place}"), "").replace(char::is_control, " ");
            source.fault(at..at, format_args!("this is not valid XML: {cause:.200}"))
        }
    }
}

/// An element of a [`Document`]. Two are equal if they are the same element.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub document: &'a Document<'a>,
    id: NodeId,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.document, other.document)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.document).addr() ^ self.id.get_usize()).hash(state);
    }
}

impl<'a> Node<'a> {
    fn element(self) -> roxmltree::Node<'a, 'a> {
        self.document.tree.get_node(self.id).expect("the id is from this tree")
    }

    fn wrap(self, node: roxmltree::Node<'_, '_>) -> Option<Self> {
        node.is_element().then_some(Self { id: node.id(), ..self })
    }

    fn attribute(self, name: &str, is_prefixed: bool) -> Option<Attribute<'a, 'a>> {
        self.element().attributes().find(|one| one.name() == name && one.namespace().is_some() == is_prefixed)
    }

    /// Without its prefix.
    pub fn tag(self) -> &'a str {
        self.element().tag_name().name()
    }

    /// From its `<` to the end of its end tag.
    pub fn span(self) -> Span {
        self.element().range()
    }

    /// The place of its tag's name, with the prefix.
    pub fn tag_span(self) -> Span {
        let start = self.span().start + 1;
        start..start + self.document.source.text[start..].find([' ', '\t', '\r', '\n', '/', '>']).unwrap_or(0)
    }

    pub fn get(self, name: &str) -> Option<&'a str> {
        self.attribute(name, false).map(|attribute| attribute.value())
    }

    /// An attribute with any prefix, such as `xsi:type`.
    pub fn get_prefixed(self, name: &str) -> Option<&'a str> {
        self.attribute(name, true).map(|attribute| attribute.value())
    }

    /// The place of an attribute's value, between its quotes.
    pub fn value_span(self, name: &str) -> Option<Span> {
        self.attribute(name, false).map(|attribute| attribute.range_value())
    }

    /// The same for an attribute with any prefix.
    pub fn prefixed_value_span(self, name: &str) -> Option<Span> {
        self.attribute(name, true).map(|attribute| attribute.range_value())
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        self.element().children().filter_map(move |child| self.wrap(child))
    }

    pub fn all(self, tag: &str) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(move |child| child.tag() == tag)
    }

    pub fn parent(self) -> Option<Self> {
        self.wrap(self.element().parent()?)
    }

    pub fn child(self, tag: &str) -> Option<Self> {
        self.all(tag).next()
    }

    /// Everything within it, in the file's order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.element().descendants().skip(1).filter_map(move |node| self.wrap(node))
    }

    /// Its text and that of everything within it, with `stand_in` for each element `tag`.
    pub fn text_with(self, tag: &str, stand_in: &'a str) -> String {
        let text = |node: roxmltree::Node<'a, 'a>| {
            if node.is_text() { node.text() } else { (node.tag_name().name() == tag).then_some(stand_in) }
        };
        self.element().descendants().filter_map(text).collect()
    }

    /// The names and the values of its attributes that have no prefix.
    pub fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let plain = self.element().attributes().filter(|one| one.namespace().is_none());
        plain.map(|one| (one.name(), one.value()))
    }

    /// Its file and its line. This takes a pass over the file.
    pub fn place(self) -> String {
        let Source { name, text, .. } = self.document.source;
        format!("{name}:{}", 1 + text[..self.span().start].bytes().filter(|&byte| byte == b'\n').count())
    }

    pub fn fault(self, cause: impl Display) -> Error {
        self.document.source.fault(self.tag_span(), cause)
    }

    /// The fault of an attribute that does not hold what it should.
    pub fn bad(self, attribute: &str, wanted: &str) -> Error {
        let value = quoted(self.get(attribute).unwrap_or(""));
        self.fault(format_args!("`{attribute}` is {value}, which is not {wanted}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_elements_and_attributes_with_their_places() {
        let text = "<!DOCTYPE r><a:r xmlns:a='n' a:x='3' x = '1 &lt; 2'> <b><c/></b><!-- b --><b>x</b></a:r>";
        let source = Source::new("f.xml", text);
        let document = Document::parse(&source, &mut 1000).unwrap();
        let root = document.root();
        assert_eq!((root.tag(), root.get("x"), root.get_prefixed("x")), ("r", Some("1 < 2"), Some("3")));
        assert!(root.descendants().map(Node::tag).eq(["b", "c", "b"]));
        let spans = [root.tag_span(), root.value_span("x").unwrap(), root.child("b").unwrap().span()];
        assert_eq!(spans.map(|span| &text[span]), ["a:r", "1 &lt; 2", "<b><c/></b>"]);
    }

    #[test]
    fn refuses_entities_and_what_is_past_a_limit() {
        for (text, cause, place) in [
            ("<!DOCTYPE r [<!ENTITY a SYSTEM 'other.xml'>]><r>&a;</r>".to_owned(), "never expanded", "1:14"),
            ("<r>\n<é x='&a;'/></r>".into(), "not valid XML", "2:7"),
            ("<r>\n<a:b/></r>".into(), "prefix 'a'", "2:2"),
            ("<r><b>".into(), "cut short", "1:7"),
            ("<r/><r/>".into(), "not valid XML", "1:5"),
            ("<r>".repeat(DEEPEST + 1) + &"</r>".repeat(DEEPEST + 1), "nested deeper", "1:385"),
            (format!("<r>{}</r>", "<b/>".repeat(1000)), "past the limit", "1:4000"),
            (format!("<r{}/>", " a=''".repeat(300)), "256 attributes", "1:1"),
        ] {
            let error = Document::parse(&Source::new("f.xml", &text), &mut 1000).err().unwrap().to_string();
            assert!(
                error.contains(cause) && error.lines().any(|line| line.ends_with(&format!("f.xml:{place}"))),
                "{error}"
            );
        }
    }
}
