//! A user's text file, decoded.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::{Problems, Span};
use crate::error::{Error, Result};

/// A file's name and its text.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
    /// The file's bytes, if they are not plain UTF-8.
    original: Option<(&'static Encoding, Vec<u8>)>,
}

impl Source {
    /// The largest text file that is read, in bytes.
    pub const LARGEST: u64 = 32 << 20;

    pub fn new(name: &str, text: &str) -> Self {
        Self::tidied(name, text.to_owned())
    }

    fn tidied(name: &str, mut text: String) -> Self {
        text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
        text.truncate(text.trim_end_matches('\u{1a}').len());
        // TOML allows LF and CRLF. Old Macs wrote CR, and a double conversion leaves CRCRLF.
        if text.contains("\r\r\n") {
            text = text.replace("\r\r\n", "\r\n");
        } else if !text.trim_end().contains('\n') && text.trim_end().contains('\r') || text.ends_with('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Self { name: name.to_owned(), text, original: None }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::decoded(&path.display().to_string(), read_bytes(path, Self::LARGEST)?)
    }

    pub fn decoded(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let (text, encoding) = decode(&bytes);
        let source = match text {
            Cow::Owned(text) if encoding.is_ascii_compatible() => {
                Self { original: Some((encoding, bytes)), ..Self::tidied(name, text) }
            }
            Cow::Owned(text) => Self::tidied(name, text),
            // The bytes are the text, so a large file is not copied.
            Cow::Borrowed(_) => Self::tidied(name, String::from_utf8(bytes).unwrap_or_default()),
        };
        if source.text.contains('\0') {
            return Err(Error::new(format!("{name} is not a text file"))
                .help("save it as text, in UTF-8 or in UTF-16 with a byte-order mark"));
        }
        Ok(source)
    }

    /// The bytes to write for `text`, which is an edit of this file. They are in the file's encoding, or in
    /// UTF-8 if that is UTF-16.
    pub fn encode(&self, text: String) -> Vec<u8> {
        let Some((encoding, original)) = &self.original else { return text.into_bytes() };
        // Shift-JIS has two codes for some letters, so a comment is copied and not encoded again. No encoding
        // has these marks inside a letter.
        let is_mark = |byte: &u8| b"#\r\n".contains(byte);
        let pieces = original.split(is_mark).filter(|piece| !piece.is_ascii());
        let kept: HashMap<_, _> =
            pieces.map(|piece| (encoding.decode_without_bom_handling(piece).0, piece)).collect();
        let mut bytes = Vec::new();
        for piece in text.split_inclusive(['#', '\r', '\n']) {
            let (words, mark) = piece.split_at(piece.trim_end_matches(['#', '\r', '\n']).len());
            bytes.extend(kept.get(words).map_or_else(|| encoding.encode(words).0, |&old| old.into()).iter());
            bytes.extend(mark.as_bytes());
        }
        bytes
    }

    /// An error that points at `span`.
    pub fn fault(&self, span: Span, cause: impl Display) -> Error {
        let mut problems = Problems::default();
        problems.add(&span, cause);
        problems.error(self)
    }
}

/// Reads a file of at most `largest` bytes, which is a whole number of MiB.
pub fn read_bytes(path: &Path, largest: u64) -> Result<Vec<u8>> {
    let name = path.display();
    let too_large = || Error::new(format!("{name} is larger than the limit of {} MiB", largest >> 20));
    let unreadable = |error: std::io::Error| Error::new(format!("cannot read {name}: {}", error.kind()));
    let file = File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    if length > largest {
        return Err(too_large());
    }
    // A pipe has no length.
    let mut bytes = Vec::with_capacity(length as usize + 1);
    file.take(largest + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > largest { Err(too_large()) } else { Ok(bytes) }
}

/// The text in `bytes`, and their encoding. In doubt it is that of western Europe.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static Encoding) {
    /// The detector is slow, so it gets this much from the first byte outside ASCII.
    const SAMPLE: usize = 16 << 10;
    /// These bytes are invalid in Big5, GBK and ISO 8859, for which `µs` in Windows-1252 is else taken.
    const HINT: &str = "€ ";
    let sample = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(2)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&[HINT.as_bytes(), &sample[..sample.len().min(SAMPLE)]].concat(), false);
    let (text, encoding, _) = detector.guess(Some(b"fr"), Utf8Detection::Allow).decode(bytes);
    (text, encoding)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, UTF_8, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn a_few_letters_are_enough_to_be_read_rightly() {
        let western = ["x", "télémétrie", "Größe", "señal", "boîte", "høyre", "pressão", "90°C", "m³"];
        for (encoding, name) in western.map(|name| (WINDOWS_1252, name)).into_iter().chain([(UTF_8, "表示")])
        {
            for count in [0, 1, 5, 3000] {
                let text = format!("name = \"{name}\"\n{}", "wcet = \"5µs\"\n".repeat(count));
                let read = Source::decoded("f", encoding.encode(&text).0.into()).unwrap().text;
                assert!(read == text, "{name}, {count}");
            }
        }
        for (encoding, text) in [(SHIFT_JIS, "# 高速ループの表示"), (WINDOWS_1251, "# Быстрый контур")]
        {
            assert_eq!(decode(&encoding.encode(text).0).0, text);
        }
    }
}
