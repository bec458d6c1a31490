//! Rows of cells, from a text file with any separator or from a sheet.

use super::header;
use crate::error::{Error, Result};
use crate::formats::options::Options;
use crate::input::Source;

/// Rows and cells that are not empty, in one file.
pub const MOST_ROWS: usize = 100_000;
pub const MOST_CELLS: usize = 2_000_000;
/// As many as a spreadsheet has.
pub const MOST_COLUMNS: usize = 16_384;
/// The header is among this many rows.
pub const FIRST_ROWS: usize = 200;

const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];

#[derive(Clone, Debug)]
pub struct Cell {
    pub column: usize,
    pub text: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// A workbook's own number, which has a decimal point and no other marks.
    Number,
    Date,
}

/// Never empty, and with no empty cell.
#[derive(Debug)]
pub struct Row {
    pub line: usize,
    pub cells: Vec<Cell>,
}

#[derive(Debug)]
pub struct Grid {
    /// The file, and the sheet if there is one.
    pub name: String,
    pub rows: Vec<Row>,
    /// None for a sheet.
    pub separator: Option<u8>,
}

impl Row {
    pub fn cell(&self, column: usize) -> Option<&Cell> {
        self.cells.binary_search_by_key(&column, |cell| cell.column).ok().map(|at| &self.cells[at])
    }
}

/// A cell's text without the invisible characters around it.
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| {
        c.is_whitespace() || ['\u{feff}', '\u{200b}', '\u{200e}', '\u{200f}'].contains(&c)
    })
}

pub fn too_large(name: &str) -> Error {
    Error::new(format!(
        "{name} is past the limit of {MOST_ROWS} rows, {MOST_COLUMNS} columns or {MOST_CELLS} cells"
    ))
}

/// Splits `source` at the separator that gives the best header.
pub fn from_text(source: &Source, options: &Options) -> Result<Grid> {
    let mut best = (0, b',');
    for separator in SEPARATORS {
        let rows = split(source, separator, FIRST_ROWS).unwrap_or_default();
        let score = header::find(&rows, options).map_or(0, |(_, columns)| columns.len());
        if score > best.0 && (separator != b' ' || best.0 == 0) {
            best = (score, separator);
        }
    }
    Ok(Grid { name: source.name.clone(), rows: split(source, best.1, usize::MAX)?, separator: Some(best.1) })
}

fn split(source: &Source, separator: u8, wanted: usize) -> Result<Vec<Row>> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(source.text.as_bytes());
    let (mut rows, mut record, mut total) = (Vec::new(), csv::StringRecord::new(), 0);
    let is_too_wide = |line: &str| {
        line.len() > MOST_COLUMNS && line.bytes().filter(|&byte| byte == separator).count() > MOST_COLUMNS
    };
    if source.text.lines().take(wanted).any(is_too_wide) {
        return Err(too_large(&source.name));
    }
    let (mut line, mut counted) = (1, 0);
    while rows.len() < wanted
        && reader.read_record(&mut record).map_err(|error| Error::new(format!("{}: {error}", source.name)))?
    {
        let raw = &source.text.as_bytes()[counted..reader.position().byte() as usize];
        let newlines = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'\n').count();
        let first_line = line + newlines(&raw[..raw.len() - raw.trim_ascii_start().len()]);
        (line, counted) = (line + newlines(raw), counted + raw.len());
        if counted == source.text.len()
            && newlines(raw.trim_ascii()) > 0
            && raw.iter().filter(|&&byte| byte == b'"').count() % 2 == 1
        {
            return Err(Error::new(format!(
                "{}:{first_line}: a quote opens in this row and is never closed",
                source.name
            )));
        }
        let fields = record.iter().map(trimmed).filter(|text| separator != b' ' || !text.is_empty());
        let cell = |(column, text): (usize, &str)| {
            // A quote after padding is not one to the CSV reader.
            let text =
                trimmed(text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text));
            (!text.is_empty()).then(|| Cell { column, text: text.to_owned(), kind: Kind::Text })
        };
        let cells: Vec<_> = fields.enumerate().take(MOST_CELLS + 1).filter_map(cell).collect();
        total += cells.len();
        if total > MOST_CELLS || rows.len() == MOST_ROWS {
            return Err(too_large(&source.name));
        }
        let is_rule = cells.iter().all(|cell| cell.text.chars().all(|c| "-=:+`".contains(c)));
        rows.extend((!is_rule).then_some(Row { line: first_line, cells }));
    }
    Ok(rows)
}
