//! The C type of a resource or of a queue's messages.

use super::file::Key;
use crate::input::{Problems, quoted};

const LONGEST: usize = 255;

/// Both parts are safe to print in C as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CType {
    /// Identifiers with one space between them, such as `struct sample`.
    pub name: String,
    /// The path that declares it, to go between the quotes of an `#include`.
    pub header: Option<String>,
}

pub fn read(c_type: &Key<String>, header: &Key<String>, problems: &mut Problems) -> Option<CType> {
    let (header_span, header) = (header.span(), header.value.as_ref());
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-+./".contains(letter);
    if let Some(path) = header
        && (path.is_empty() || path.len() > LONGEST || path.contains("//") || !path.chars().all(is_plain))
    {
        problems
            .add(&header_span, format_args!("{} is not a usable header", quoted(path)))
            .help("give a path of letters, digits and _ - + . /, such as \"signals.h\"");
    }
    if header.is_some() && !c_type.is_given() {
        problems
            .add(&header_span, "a `header` needs the `type` that it declares")
            .help("add it, as in: type = \"struct sample\"");
    }
    let name = c_type.value.as_ref()?;
    let words: Vec<&str> = name.split_whitespace().collect();
    let is_identifier = |word: &&str| {
        !word.starts_with(|letter: char| letter.is_ascii_digit())
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    if words.is_empty() || name.len() > LONGEST || !words.iter().all(is_identifier) {
        problems
            .add(&c_type.span(), format_args!("{} is not the name of a C type", quoted(name)))
            .help("give a name such as \"float\" or \"struct sample\", and wrap an array in a struct");
    }
    Some(CType { name: words.join(" "), header: header.cloned() })
}
