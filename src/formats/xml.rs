//! The elements and attributes of an XML file. Entities are neither expanded nor fetched.
//!
//! quick-xml reads the file, and this keeps places in its text. A general tree, such as roxmltree's,
//! takes twice the time and memory for a large Amalthea model.

use std::fmt::Display;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::error::{Error, Result};
use crate::input::{Source, Span, quoted};

const DEEPEST: usize = 128;
const MOST_ATTRIBUTES_EACH: usize = 256;
/// Elements and attributes together, in all the files of one import.
pub const MOST_PARTS: usize = 8_000_000;

/// A range of the file's text or, past its end, of [`Document::unescaped`].
type Piece = Range<u32>;

struct Element {
    /// With its prefix. The `<` is just before it.
    name: Piece,
    attributes: Piece,
    /// The first element that is not within it.
    next: u32,
    /// Where its end tag ends.
    end: u32,
}

pub struct Document {
    pub source: Source,
    /// In the order of their start tags.
    elements: Vec<Element>,
    attributes: Vec<(Piece, Piece)>,
    unescaped: String,
}

impl Document {
    /// `room` is how many more elements and attributes may be read.
    pub fn parse(source: Source, room: &mut usize) -> Result<Self> {
        let mut builder = Builder { text: &source.text, ..Builder::default() };
        if let Err((at, cause)) = builder.run(*room) {
            let at =
                (0..=at.min(source.text.len())).rfind(|&at| source.text.is_char_boundary(at)).unwrap_or(0);
            return Err(source.fault(at..at, cause));
        }
        let Builder { elements, attributes, unescaped, .. } = builder;
        *room -= elements.len() + attributes.len();
        Ok(Self { source, elements, attributes, unescaped })
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, at: 0 }
    }

    fn piece(&self, piece: &Piece) -> &str {
        let (start, end, length) = (piece.start as usize, piece.end as usize, self.source.text.len());
        if start < length {
            &self.source.text[start..end]
        } else {
            &self.unescaped[start - length..end - length]
        }
    }
}

#[derive(Default)]
struct Builder<'a> {
    text: &'a str,
    elements: Vec<Element>,
    attributes: Vec<(Piece, Piece)>,
    unescaped: String,
    open: Vec<usize>,
}

impl Builder<'_> {
    /// Fails with a place and a cause.
    fn run(&mut self, room: usize) -> std::result::Result<(), (usize, String)> {
        let mut reader = Reader::from_str(self.text);
        loop {
            let start = reader.buffer_position() as usize;
            let event =
                reader.read_event().map_err(|error| (reader.error_position() as usize, invalid(error)))?;
            let end = reader.buffer_position() as u32;
            match event {
                Event::Start(tag) => self.start(&tag).map_err(|cause| (start, cause))?,
                Event::Empty(tag) => {
                    self.start(&tag).map_err(|cause| (start, cause))?;
                    self.end(end);
                }
                Event::End(_) => self.end(end),
                Event::DocType(text) if text.xml10_content().contains("<!ENTITY") => {
                    return Err((start, "this file declares XML entities, which are never expanded".into()));
                }
                Event::Eof if self.elements.is_empty() => {
                    return Err((0, "this file holds no XML element".into()));
                }
                Event::Eof if self.open.is_empty() => return Ok(()),
                Event::Eof => return Err((start, "the file is cut short: an element is not closed".into())),
                _ => {}
            }
            if self.elements.len() + self.attributes.len() > room {
                return Err((
                    start,
                    format!("this is past the limit of {MOST_PARTS} XML elements and attributes"),
                ));
            }
        }
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> std::result::Result<(), String> {
        if self.open.len() == DEEPEST {
            return Err(format!("elements are nested deeper than the limit of {DEEPEST}"));
        }
        if self.open.is_empty() && !self.elements.is_empty() {
            return Err(invalid("it has a second root element"));
        }
        let first = self.attributes.len();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(invalid)?;
            if self.attributes.len() - first == MOST_ATTRIBUTES_EACH {
                return Err(format!(
                    "this element has more than the limit of {MOST_ATTRIBUTES_EACH} attributes"
                ));
            }
            let pair = (self.keep(attribute.key.0), self.keep(&unescape(&attribute.value).map_err(invalid)?));
            self.attributes.push(pair);
        }
        let (name, attributes) = (self.keep(tag.name().0), first as u32..self.attributes.len() as u32);
        self.open.push(self.elements.len());
        self.elements.push(Element { name, attributes, next: 0, end: 0 });
        Ok(())
    }

    fn end(&mut self, end: u32) {
        let Some(at) = self.open.pop() else { return };
        (self.elements[at].next, self.elements[at].end) = (self.elements.len() as u32, end);
    }

    /// Where `part` is in the file's text, or where a copy of it now is.
    fn keep(&mut self, part: &str) -> Piece {
        let mut start = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if start >= self.text.len() {
            start = self.text.len() + self.unescaped.len();
            self.unescaped += part;
        }
        start as u32..(start + part.len()) as u32
    }
}

fn invalid(cause: impl Display) -> String {
    format!("this is not valid XML: {}", cause.to_string().chars().take(200).collect::<String>())
}

/// An element of a [`Document`]. Two are equal if they are the same element.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub document: &'a Document,
    at: u32,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at && std::ptr::eq(self.document, other.document)
    }
}

impl Eq for Node<'_> {}

impl std::hash::Hash for Node<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.at, std::ptr::from_ref(self.document)).hash(state);
    }
}

/// `name` without its prefix.
pub fn local(name: &str) -> &str {
    // Names are short, so a plain loop beats a search.
    name.bytes().rposition(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

impl<'a> Node<'a> {
    fn element(self) -> &'a Element {
        &self.document.elements[self.at as usize]
    }

    pub fn tag(self) -> &'a str {
        local(self.document.piece(&self.element().name))
    }

    /// From its `<` to the end of its end tag.
    pub fn span(self) -> Span {
        self.element().name.start as usize - 1..self.element().end as usize
    }

    /// The place of its tag's name, with the prefix.
    pub fn tag_span(self) -> Span {
        self.element().name.start as usize..self.element().name.end as usize
    }

    /// Each attribute's name, with its prefix, and its value.
    pub fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let Range { start, end } = self.element().attributes;
        let pairs = self.document.attributes[start as usize..end as usize].iter();
        pairs.map(move |(key, value)| (self.document.piece(key), self.document.piece(value)))
    }

    pub fn get(self, name: &str) -> Option<&'a str> {
        self.attributes().find(|&(key, _)| key == name).map(|(_, value)| value)
    }

    /// The place of an attribute's value, between its quotes.
    pub fn value_span(self, name: &str) -> Option<Span> {
        let nth = self.attributes().position(|(key, _)| key == name)?;
        let key = &self.document.attributes[self.element().attributes.start as usize + nth].0;
        let text = &self.document.source.text;
        let quote = key.end as usize + text[key.end as usize..].find(['"', '\''])?;
        Some(quote + 1..quote + 1 + text[quote + 1..].find(&text[quote..=quote])?)
    }

    /// An attribute with any prefix, such as `xsi:type`.
    pub fn get_prefixed(self, name: &str) -> Option<&'a str> {
        let matches = |key: &str| key.strip_suffix(name).is_some_and(|prefix| prefix.ends_with(':'));
        self.attributes().find(|&(key, _)| matches(key)).map(|(_, value)| value)
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let within = move |at: u32| (at < self.element().next).then_some(Self { at, ..self });
        std::iter::successors(within(self.at + 1), move |child| within(child.element().next))
    }

    pub fn all(self, tag: &str) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(move |child| child.tag() == tag)
    }

    pub fn child(self, tag: &str) -> Option<Self> {
        self.all(tag).next()
    }

    /// Everything within it, in the file's order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.at + 1..self.element().next).map(move |at| Self { at, ..self })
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

    fn parse(text: &str) -> Result<Document> {
        Document::parse(Source::new("f.xml", text), &mut 1000)
    }

    #[test]
    fn builds_the_tree_with_escapes_resolved() {
        let document = parse("<a:r x='1 &lt; 2' e=''><b><c/></b><b>x&amp;<![CDATA[<y]]></b></a:r>").unwrap();
        let root = document.root();
        assert_eq!((root.tag(), root.get("x"), root.get("e")), ("r", Some("1 < 2"), Some("")));
        assert_eq!(root.descendants().map(Node::tag).collect::<Vec<_>>(), ["b", "c", "b"]);
        assert_eq!(&document.source.text[root.child("b").unwrap().span()], "<b><c/></b>");
    }

    #[test]
    fn refuses_entities_and_what_is_past_a_limit() {
        for (text, cause) in [
            ("<!DOCTYPE r [<!ENTITY a SYSTEM 'other.xml'>]><r>&a;</r>".to_owned(), "never expanded"),
            ("<r x='&a;'/>".into(), "not valid XML"),
            ("<r><b>".into(), "cut short"),
            ("<r/><r/>".into(), "second root"),
            ("<r>".repeat(DEEPEST + 1), "nested deeper"),
            (format!("<r>{}</r>", "<b/>".repeat(1000)), "past the limit"),
        ] {
            let error = parse(&text).err().unwrap().to_string();
            assert!(error.contains(cause) && error.contains("f.xml:1:"), "{error}");
        }
    }
}
