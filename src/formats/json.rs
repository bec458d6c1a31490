//! JSON as rt-app and cyclictest have it: with comments, stray commas, repeated keys and keys with no value.

use super::number::Decimal;
use crate::error::{Error, Result};
use crate::input::{Source, Span, quoted};

pub const DEEPEST: usize = 64;
const MOST_VALUES: usize = 1_000_000;

#[derive(Debug)]
pub struct Json<'a> {
    source: &'a Source,
    span: Span,
    /// Its key, if it is in an object.
    pub key: String,
    pub value: Value<'a>,
}

#[derive(Debug)]
pub enum Value<'a> {
    /// A number, `true`, `false` or `null`. Empty after a key with no value.
    Word(&'a str),
    Text(String),
    List(Vec<Json<'a>>),
    Object(Vec<Json<'a>>),
}

impl<'a> Json<'a> {
    pub fn parse(source: &'a Source) -> Result<Self> {
        let mut parser = Parser { source, at: 0, values: 0 };
        let root = parser.value(0)?;
        if parser.peek()?.is_some() {
            return Err(parser.expected("the end of the file"));
        }
        Ok(root)
    }

    /// As [`Self::parse`] does, but several values in a row give a list.
    pub fn parse_lines(source: &'a Source) -> Result<Self> {
        let mut parser = Parser { source, at: 0, values: 0 };
        let mut roots = vec![parser.value(0)?];
        while parser.peek()? == Some('{') && roots.len() < MOST_VALUES {
            roots.push(parser.value(0)?);
        }
        if parser.peek()?.is_some() {
            return Err(parser.expected("the end of the file"));
        }
        Ok(if roots.len() == 1 { roots.remove(0) } else { Self::new(source, 0, Value::List(roots)) })
    }

    /// A value that starts at the byte `at`.
    pub fn new(source: &'a Source, at: usize, value: Value<'a>) -> Self {
        Self { source, span: at..at, key: String::new(), value }
    }

    pub fn start(&self) -> usize {
        self.span.start
    }

    /// The members of an object, or the items of a list.
    pub fn members(&self) -> &[Self] {
        match &self.value {
            Value::List(members) | Value::Object(members) => members,
            _ => &[],
        }
    }

    /// The last member with this key, as in other readers of JSON.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().rfind(|member| member.key == key)
    }

    /// Nothing for a list or an object.
    pub fn text(&self) -> &str {
        match &self.value {
            Value::Word(word) => word,
            Value::Text(text) => text,
            _ => "",
        }
    }

    pub fn integer(&self) -> Result<i64> {
        let (whole, fraction) = self.text().trim().split_once('.').unwrap_or((self.text().trim(), ""));
        let number = whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'));
        number.ok_or_else(|| self.wanted("a whole number"))
    }

    pub fn number(&self) -> Result<Decimal> {
        Decimal::parse(self.text()).ok_or_else(|| self.wanted("a number of zero or more"))
    }

    pub fn wanted(&self, what: &str) -> Error {
        let name = if self.key.is_empty() { "this".into() } else { quoted(&self.key) };
        self.fault(format_args!("{name} must be {what}"))
    }

    pub fn fault(&self, cause: impl std::fmt::Display) -> Error {
        self.source.fault(self.span.clone(), cause)
    }
}

struct Parser<'a> {
    source: &'a Source,
    at: usize,
    values: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    fn fault(&self, cause: impl std::fmt::Display) -> Error {
        self.source.fault(self.at..self.at, cause)
    }

    fn expected(&self, what: &str) -> Error {
        let error = self.fault(format_args!("this is not valid JSON: expected {what}"));
        match self.rest().chars().next() {
            None => error.help("the file is cut short"),
            Some('“' | '”' | '„' | '‘' | '’' | '\'') => error.help("use plain double quotes: \""),
            Some('`') => error.help("remove the Markdown fence around the text"),
            Some(_) => error,
        }
    }

    /// Moves past spaces and comments to the next character.
    fn peek(&mut self) -> Result<Option<char>> {
        loop {
            let rest = self.rest().trim_start();
            self.at = self.source.text.len() - rest.len();
            self.at += if let Some(comment) = rest.strip_prefix("/*") {
                4 + comment.find("*/").ok_or_else(|| self.fault("this comment is not closed"))?
            } else if rest.starts_with("//") {
                rest.find('\n').unwrap_or(rest.len())
            } else {
                return Ok(rest.chars().next());
            };
        }
    }

    fn value(&mut self, depth: usize) -> Result<Json<'a>> {
        let first = self.peek()?;
        let start = self.at;
        if depth > DEEPEST {
            return Err(self.fault(format_args!("values are nested deeper than the limit of {DEEPEST}")));
        }
        let value = match first {
            Some('{') => Value::Object(self.members('}', depth)?),
            Some('[') => Value::List(self.members(']', depth)?),
            Some('"') => Value::Text(self.string()?),
            _ => {
                let rest = self.rest();
                let word = &rest[..rest
                    .find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c))
                    .unwrap_or(rest.len())];
                if word.is_empty() {
                    return Err(self.expected("a value"));
                }
                self.at += word.len();
                Value::Word(word)
            }
        };
        let end = if matches!(value, Value::Object(_) | Value::List(_)) { start + 1 } else { self.at };
        Ok(Json { source: self.source, span: start..end, key: String::new(), value })
    }

    fn members(&mut self, close: char, depth: usize) -> Result<Vec<Json<'a>>> {
        self.at += 1;
        let mut members = Vec::new();
        while self.peek()? != Some(close) {
            self.values += 1;
            if self.values > MOST_VALUES {
                return Err(self.fault(format_args!("this is past the limit of {MOST_VALUES} values")));
            }
            members.push(if close == '}' { self.member(depth)? } else { self.value(depth + 1)? });
            match self.peek()? {
                Some(',') => self.at += 1,
                next if next == Some(close) => {}
                _ => return Err(self.expected(&format!("`,` or `{close}`"))),
            }
        }
        self.at += 1;
        members.shrink_to_fit();
        Ok(members)
    }

    fn member(&mut self, depth: usize) -> Result<Json<'a>> {
        if !self.rest().starts_with('"') {
            return Err(self.expected("a key in quotes"));
        }
        let (start, key) = (self.at, self.string()?);
        let span = start..self.at;
        if self.peek()? != Some(':') {
            return Ok(Json { source: self.source, span, key, value: Value::Word("") });
        }
        self.at += 1;
        Ok(Json { key, ..self.value(depth + 1)? })
    }

    fn string(&mut self) -> Result<String> {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter::<String>();
        let text = values
            .next()
            .and_then(std::result::Result::ok)
            .ok_or_else(|| self.expected("text in quotes, on one line"))?;
        self.at += values.byte_offset();
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_repeated_keys_in_order_among_comments_and_commas() {
        let source = Source::new(
            "f",
            "/* a */ { \"run\": 1, // b\n \"suspend\", \"run\": \"\\u00b5//\", \"l\": [1,], }",
        );
        let root = Json::parse(&source).unwrap();
        let members: Vec<_> =
            root.members().iter().map(|member| (member.key.as_str(), member.text())).collect();
        assert_eq!(members, [("run", "1"), ("suspend", ""), ("run", "µ//"), ("l", "")]);
    }

    #[test]
    fn names_the_place_and_the_cause() {
        for (text, cause) in [
            ("{\n\"a\": 1", "f:2:7"),
            ("{“a”: 1}", "plain double quotes"),
            (&"[".repeat(99), "nested deeper"),
        ] {
            let error = Json::parse(&Source::new("f", text)).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
