//! Rows of cells, from a text file with any separator or from a sheet.

use std::collections::BTreeMap;

use super::columns::Unit;
use super::vocabulary::{NOTHING, SUMMARIES, TOTALS, is_one_of};
use super::words::{folded, parts};
use super::{header, numerals};
use crate::error::{Error, Result};
use crate::formats::options::{Mark, Options};
use crate::input::Source;

/// Rows and cells that are not empty, in one file.
pub const MOST_ROWS: usize = 100_000;
pub const MOST_CELLS: usize = 2_000_000;
/// As many as a spreadsheet has.
pub const MOST_COLUMNS: usize = 16_384;
/// The header is among this many rows.
pub const FIRST_ROWS: usize = 200;

const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];
/// What spreadsheets show for a formula that failed, in several languages.
const ERRORS: &str = "#n/a #ref! #div/0! #value! #name? #num! #null! #spill! #calc! #error! #nv #bezug! #wert! #zahl! \
                      #valeur! #nom? #nombre! #n/d #¡ref! #¡div/0! #¡valor! #¿nombre? #valor! #nome? #rif! #valore!";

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
    /// An error value, or a formula with no saved value.
    Error,
}

/// Never empty, and with no empty cell.
#[derive(Debug)]
pub struct Row {
    pub line: usize,
    pub cells: Vec<Cell>,
}

#[derive(Debug, Default)]
pub struct Grid {
    /// The file, and the sheet if there is one.
    pub name: String,
    pub rows: Vec<Row>,
    /// None for a sheet.
    pub separator: Option<u8>,
    /// Whether a row may be a title, a remark or a total.
    pub has_remarks: bool,
}

impl Cell {
    pub fn new(column: usize, text: &str, kind: Kind) -> Self {
        let text = trimmed(text);
        let is_wide = |c: char| ('０'..='９').contains(&c);
        if text.starts_with(is_wide) && numerals::terms(&folded(text)).is_some() {
            return Self { column, text: folded(text), kind };
        }
        let is_formula = text.strip_prefix('=').is_some_and(|rest| {
            let reference = rest.trim_start_matches('$').trim_start_matches(|c: char| c.is_ascii_uppercase());
            rest.len() - reference.len() <= 3
                && reference.len() < rest.len()
                && reference.starts_with(|c: char| c.is_ascii_digit() || c == '$')
        });
        let is_error = text.starts_with("###") && text.bytes().all(|byte| byte == b'#')
            || text.starts_with("Err:")
            || (text.starts_with('#') && is_one_of(ERRORS, &text.to_lowercase()));
        Self { column, text: text.to_owned(), kind: if is_formula || is_error { Kind::Error } else { kind } }
    }

    pub fn is_nothing(&self) -> bool {
        self.text.len() < 12
            && !self.text.starts_with(|c: char| c.is_ascii_digit())
            && is_one_of(NOTHING, &folded(&self.text))
    }

    /// Whether it is a number or a sum, with or without units.
    pub fn is_quantity(&self) -> bool {
        let is_number = |term: &numerals::Term<'_>| {
            term.digits.trim_start_matches(['.', ',']).starts_with(|c: char| c.is_ascii_digit())
        };
        self.text.contains(|c: char| c.is_ascii_digit())
            && numerals::terms(&self.text).is_some_and(|terms| terms.iter().all(is_number))
    }

    /// Whether it is a quantity or a list of them, and no date.
    pub fn is_numeric(&self) -> bool {
        let parts = parts(self.text.get(..self.text.len().min(200)).unwrap_or(""));
        let is_number = |part: &String| part.starts_with(|c: char| c.is_ascii_digit());
        let is_date = self.kind == Kind::Date
            || (parts.len() == 3
                && parts.iter().all(is_number)
                && self.text.matches(['-', '/']).count() == 2);
        let is_list = parts.first().is_some_and(is_number)
            && parts.iter().all(|part| is_number(part) || Unit::of_word(part).is_some());
        !is_date && (is_list || self.is_quantity())
    }

    /// The unit that its last number carries.
    pub fn unit(&self) -> Option<Unit> {
        numerals::terms(&self.text)?.last()?.unit
    }

    /// Its one number, roughly, to compare with others. A time with a unit is in nanoseconds.
    pub fn size(&self) -> Option<f64> {
        let [term] = &numerals::terms(&self.text)?[..] else { return None };
        let shift = if let Some(Unit::Time(shift)) = term.unit { shift } else { 0 };
        let number = numerals::read(term.digits, Some(Mark::Point)).ok()?;
        Some(number.shifted(shift).roughly())
    }
}

impl Grid {
    /// With its columns as rows, if it is small enough to be a table that lies on its side.
    pub fn turned(&self) -> Option<Self> {
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for (nth, row) in self.rows.iter().filter(|row| row.cells.len() > 1).enumerate().take(FIRST_ROWS) {
            row.cells.iter().for_each(|cell| {
                columns.entry(cell.column).or_default().push(Cell { column: nth, ..cell.clone() })
            });
        }
        let line = self.rows.first().filter(|_| self.rows.len() <= FIRST_ROWS)?.line;
        let rows = columns.into_values().map(|cells| Row { line, cells }).collect();
        Some(Self { name: self.name.clone(), rows, ..*self })
    }
}

impl Row {
    pub fn cell(&self, column: usize) -> Option<&Cell> {
        self.cells.binary_search_by_key(&column, |cell| cell.column).ok().map(|at| &self.cells[at])
    }

    pub fn text(&self) -> String {
        self.cells.iter().map(|cell| cell.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn is_commented(&self) -> bool {
        let first = &self.cells[0];
        first.kind != Kind::Error && (first.text.starts_with('#') || first.text.starts_with("//"))
    }

    /// Whether its first word is one such as "Total". It may still be a task of that name.
    pub fn is_total(&self) -> bool {
        let text = folded(self.cells[0].text.get(..self.cells[0].text.len().min(40)).unwrap_or(""));
        let mut words = text.split([' ', ':', '(']).filter(|word| !word.is_empty() && *word != "grand");
        let (first, is_alone) = (words.next().unwrap_or(""), words.next().is_none());
        is_one_of(TOTALS, first) || (is_alone && is_one_of(SUMMARIES, first))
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

/// Splits `source` at the separator that gives the best header or, with none, the most rows of numbers.
pub fn from_text(source: &Source, options: &Options) -> Result<Grid> {
    let worth = |source: &Source, separator| {
        let rows = split(source, separator, FIRST_ROWS).unwrap_or_default();
        let has_numbers = |row: &&Row| row.cells.iter().filter(|cell| cell.is_quantity()).count() > 1;
        let numbers = rows.iter().filter(has_numbers).count();
        let score = header::score(&rows, options);
        let turned =
            || Grid { rows, ..Grid::default() }.turned().map_or(0, |grid| header::score(&grid.rows, options));
        (if score == 0 && numbers > 0 { turned() } else { score }, numbers)
    };
    let mut best = ((0, 0), b',');
    for separator in SEPARATORS {
        let worth = worth(source, separator);
        if worth > best.0 && (separator != b' ' || best.0 == (0, 0)) {
            best = (worth, separator);
        }
    }
    let grid = |rows, separator| Grid {
        name: source.name.clone(),
        rows,
        separator: Some(separator),
        has_remarks: true,
    };
    if best.1 == b' ' {
        // In aligned columns, a single space is a part of a cell.
        let tabbed = |line: &str| {
            line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join("\t")
                + "\n"
        };
        let aligned = Source::new(&source.name, &source.text.lines().map(tabbed).collect::<String>());
        let (score, numbers) = worth(&aligned, b'\t');
        if score > 0 && numbers >= best.0.1 {
            return Ok(grid(split(&aligned, b'\t', usize::MAX)?, b' '));
        }
    }
    Ok(grid(split(source, best.1, usize::MAX)?, best.1))
}

/// Between spaces, a unit belongs to the header or the number before it, and a lone `#` to the header after it.
fn rejoined(cells: Vec<Cell>) -> Vec<Cell> {
    let mut joined: Vec<Cell> = Vec::new();
    for cell in cells {
        let is_unit = |last: &Cell| {
            cell.text.starts_with(['(', '[']) || (last.is_quantity() && Unit::parse(&cell.text).is_some())
        };
        match joined.last_mut().filter(|last| is_unit(last) || last.text == "#") {
            Some(last) => last.text = format!("{} {}", last.text, cell.text),
            None => joined.push(Cell { column: joined.len(), ..cell }),
        }
    }
    joined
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
            (!text.is_empty()).then(|| Cell::new(column, text, Kind::Text))
        };
        let cells: Vec<_> = fields.enumerate().take(MOST_CELLS + 1).filter_map(cell).collect();
        let cells = if separator == b' ' { rejoined(cells) } else { cells };
        total += cells.len();
        if total > MOST_CELLS || rows.len() == MOST_ROWS {
            return Err(too_large(&source.name));
        }
        let is_rule = cells.iter().all(|cell| cell.text.chars().all(|c| "-=:+`".contains(c)));
        rows.extend((!is_rule).then_some(Row { line: first_line, cells }));
    }
    Ok(rows)
}
