//! What the readers of text files share: decoding, typed keys, and errors that point at their place.

mod fields;
mod problems;
mod source;
mod syntax;

pub use fields::{Fields, Value, positive, within};
pub use problems::{Problems, Span, closest, counted, listed, quoted};
pub use source::{Source, decode, read_bytes};
pub use syntax::parse_toml;
