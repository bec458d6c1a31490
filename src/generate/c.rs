//! Pieces of C text.

use std::fmt::Display;

use crate::time::Ns;

/// The second line of every file that is not the user's.
pub const NOTICE: &str = "Written by `hemiola generate`, which will overwrite any edit.";
const WIDTH: usize = 100;

/// The members of a designated initializer.
#[derive(Clone, Default)]
pub struct Fields(Vec<String>);

impl Fields {
    pub fn set(&mut self, name: &str, value: impl Display) -> &mut Self {
        self.0.push(format!(".{name} = {value}"));
        self
    }

    /// Leaves out a value that the member has anyway.
    pub fn unless_zero(&mut self, name: &str, value: impl Display) -> &mut Self {
        let value = value.to_string();
        if matches!(value.as_str(), "0" | "false") { self } else { self.set(name, value) }
    }

    pub fn extend(&mut self, more: &Self) -> &mut Self {
        self.0.extend(more.0.iter().cloned());
        self
    }

    /// In braces, over as few lines as fit when each is indented by `indent`.
    pub fn wrapped(&self, indent: usize) -> String {
        let (mut text, mut column) = (String::from("{"), indent + 1);
        for (at, field) in self.0.iter().enumerate() {
            if at > 0 && column + field.len() + 4 > WIDTH {
                text += &format!(",\n{:1$}", "", indent + 1);
                column = indent + 1;
            } else if at > 0 {
                text += ", ";
                column += 2;
            }
            text += field;
            column += field.len();
        }
        text + "}"
    }

    /// In braces, one to a line.
    pub fn listed(&self) -> String {
        block(self.0.iter())
    }
}

/// An initializer with a line for each item.
pub fn block(items: impl Iterator<Item = impl Display>) -> String {
    format!("{{\n{}}}", items.map(|item| format!("    {item},\n")).collect::<String>())
}

/// The definition of a constant array, which must not be empty.
pub fn table<'a>(row_type: &str, name: &str, rows: impl IntoIterator<Item = &'a Fields>) -> String {
    format!("static const {row_type} {name}[] = {};\n\n", block(rows.into_iter().map(|row| row.wrapped(4))))
}

/// The same for numbers.
pub fn numbers(name: &str, values: &[u32]) -> String {
    let lines = values.chunks(12).map(|line| line.iter().map(u32::to_string).collect::<Vec<_>>().join(", "));
    format!("static const uint32_t {name}[] = {};\n\n", block(lines))
}

/// A time, in the units that tables.c defines.
pub fn time(time: Ns) -> String {
    let units = [(1_000_000, "APP_MS"), (1000, "APP_US")];
    match units.into_iter().find(|&(length, _)| time > 0 && time.is_multiple_of(length)) {
        Some((length, unit)) => format!("{} * {unit}", time / length),
        None => time.to_string(),
    }
}

/// A string literal, in ASCII and free of trigraphs.
pub fn string(text: impl AsRef<[u8]>) -> String {
    let mut literal = String::from("\"");
    for &byte in text.as_ref() {
        match byte {
            b'"' | b'\\' | b'?' => literal.extend(['\\', byte.into()]),
            b' '..=b'~' => literal.push(byte.into()),
            _ => literal += &format!("\\{byte:03o}"),
        }
    }
    literal + "\""
}

pub fn includes<'a>(paths: impl IntoIterator<Item = &'a str>) -> String {
    paths.into_iter().map(|path| format!("#include <{path}>\n")).collect()
}

pub fn header(path: &str, about: &str, included: &[&str], declarations: &str) -> String {
    let guard = path.to_ascii_uppercase().replace(['/', '.'], "_");
    format!(
        "/*\n * {about}\n * {NOTICE}\n */\n#ifndef {guard}\n#define {guard}\n\n{}\n\
         HM_BEGIN_DECLS\n\n{declarations}HM_END_DECLS\n\n#endif\n",
        includes(included.iter().copied())
    )
}

pub fn stub(about: &str, included: &[&str], definitions: &str) -> String {
    format!(
        "/* {about} This file is yours: `hemiola generate` never changes it. */\n{}\n{definitions}",
        includes(included.iter().copied())
    )
}
