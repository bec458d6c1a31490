//! The C or C++ type of a resource or of a queue's messages.

use super::file::Key;
use crate::input::{Problems, quoted};

const LONGEST: usize = 255;
const CPP_HEADERS: [&str; 4] = [".hpp", ".hh", ".hxx", ".h++"];

/// Both parts are safe to print in C as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CType {
    /// Such as `struct sample` or `std::array<float, 3>`.
    pub name: String,
    /// The path that declares it, to go between the quotes of an `#include`.
    pub header: Option<String>,
}

impl CType {
    /// Whether only C++ can name it.
    pub fn is_cpp(&self) -> bool {
        let has_cpp_header = |path: &String| CPP_HEADERS.iter().any(|end| path.ends_with(end));
        self.name.contains([':', '<']) || self.header.as_ref().is_some_and(has_cpp_header)
    }

    /// Whether `text` has only names, namespaces, and the types and whole numbers of templates.
    pub fn is_name(text: &str) -> bool {
        let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        // `needs_word` after `::`, `<` and a comma, and at the start.
        let (mut rest, mut depth, mut needs_word) = (text.trim(), 0_usize, true);
        while let Some(first) = rest.chars().next() {
            let length = match first {
                ':' if rest.starts_with("::") => 2,
                '<' | ',' | '>' => 1,
                _ => rest.find(|letter| !is_letter(letter)).unwrap_or(rest.len()),
            };
            let fits = match first {
                ':' => length == 2 && !rest[2..].trim_start().starts_with(':'),
                '<' => !needs_word,
                ',' => depth > 0 && !needs_word,
                '>' => depth > 0,
                _ => length > 0 && (depth > 0 || !first.is_ascii_digit()),
            };
            if !fits {
                return false;
            }
            depth = depth + usize::from(first == '<') - usize::from(first == '>');
            needs_word = matches!(first, ':' | '<' | ',');
            rest = rest[length..].trim_start();
        }
        depth == 0 && !needs_word && text.len() <= LONGEST
    }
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
    if !CType::is_name(name) {
        problems
            .add(&c_type.span(), format_args!("{} is not the name of a C or C++ type", quoted(name)))
            .help("give a name such as \"float\", \"struct sample\" or \"robot::Pose\", and wrap an array in a struct");
    }
    Some(CType { name: words.join(" "), header: header.cloned() })
}

#[cfg(test)]
mod tests {
    use super::CType;

    #[test]
    fn names_are_told_from_other_code() {
        let names = ["unsigned  int", "::Pose", "a::b::C", "std::array<std::array<float,3>, 4>", "a<>::b"];
        for name in names {
            assert!(CType::is_name(name), "{name}");
        }
        let others =
            ["", "3d", "a::", "a:b", "a::::b", "a<b", "a>b", "<a>", "a,b", "int[3]", "int *", "a;b", "é"];
        for other in others {
            assert!(!CType::is_name(other), "{other}");
        }
    }
}
