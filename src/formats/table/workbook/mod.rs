//! The sheets of a workbook, with each cell as a spreadsheet shows it. A formula gives its saved value.

mod format;
mod ods;
#[cfg(test)]
mod tests;
mod xls;
mod xlsx;

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use calamine::{Data, Dimensions};

use super::grid::{Cell, Grid, Kind, MOST_CELLS, MOST_COLUMNS, MOST_ROWS, Row, too_large};
use crate::error::{Error, Result};
use crate::formats::archive::{damaged, unpack};
use crate::formats::files::Input;
use crate::input::Source;
use format::Format;

/// The most that the parts of one workbook may unpack to.
const LARGEST: u64 = 64 << 20;
pub const MOST_SHEETS: usize = 256;
/// What the cells of one workbook may hold, in bytes. One shared text can fill any number of them.
const MOST_TEXT: usize = 32 << 20;

/// The sheets of one workbook, as a reader fills them.
struct Book<'a> {
    input: &'a Input,
    sheets: Vec<(String, bool, Grid)>,
    /// Of the sheet that is being read, by row and column.
    current: BTreeMap<(u32, u32), Cell>,
    cells: usize,
    bytes: usize,
}

/// The name of each sheet that is not empty, whether it is hidden, and its rows.
pub fn sheets(input: &Input) -> Result<Vec<(String, bool, Grid)>> {
    let read = || {
        let mut book = Book { input, sheets: Vec::new(), current: BTreeMap::new(), cells: 0, bytes: 0 };
        if input.bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            xls::read(&mut book)?;
        } else if !input.bytes.starts_with(b"PK") {
            ods::read(&mut book, &Source::decoded(&input.name, input.bytes.clone())?)?;
        } else {
            let mut parts = unpack(input, LARGEST)?;
            let find = |wanted: &str| parts.iter().position(|(path, _)| path.eq_ignore_ascii_case(wanted));
            match (find("xl/workbook.xml"), find("content.xml")) {
                (Some(_), _) => xlsx::read(&mut book, parts)?,
                (None, Some(at)) => {
                    let name = format!("{}/content.xml", input.name);
                    ods::read(&mut book, &Source::decoded(&name, parts.swap_remove(at).1)?)?;
                }
                (None, None) => {
                    return Err(unreadable(input, "a ZIP archive, but not an XLSX or ODS workbook"));
                }
            }
        }
        Ok(book.sheets)
    };
    // calamine does not check its arithmetic on the places of cells.
    catch_unwind(read).map_err(|_| damaged(input))?
}

fn unreadable(input: &Input, what: &str) -> Error {
    Error::new(format!("{} is {what}", input.name)).help("save it as .xlsx or .csv, with no password")
}

fn check_sheets(input: &Input, count: usize) -> Result<()> {
    if count > MOST_SHEETS {
        return Err(Error::new(format!("{} has more than the limit of {MOST_SHEETS} sheets", input.name)));
    }
    Ok(())
}

/// What a spreadsheet shows for `value`, with all its digits.
fn shown(value: &Data, format: Option<&Format>) -> (String, Kind) {
    let number =
        |number| format.map_or_else(|| (format::digits(number), Kind::Number), |format| format.show(number));
    match value {
        Data::Int(value) => number(*value as f64),
        Data::Float(value) => number(*value),
        Data::String(text) => (text.clone(), Kind::Text),
        Data::Bool(value) => (value.to_string(), Kind::Text),
        Data::Error(error) => (error.to_string(), Kind::Error),
        Data::DateTime(date) => (format::digits(date.as_f64()), Kind::Date),
        Data::DateTimeIso(date) | Data::DurationIso(date) => (date.clone(), Kind::Date),
        Data::Empty => (String::new(), Kind::Text),
    }
}

fn unsaved(formula: &str) -> (String, Kind) {
    (format!("={formula}"), Kind::Error)
}

impl Book<'_> {
    fn count(&mut self, cells: usize, bytes: usize) -> Result<()> {
        (self.cells, self.bytes) = (self.cells.saturating_add(cells), self.bytes + bytes);
        if self.bytes > MOST_TEXT {
            let (name, limit) = (&self.input.name, MOST_TEXT >> 20);
            return Err(Error::new(format!("the cells of {name} hold more than the limit of {limit} MiB")));
        }
        if self.cells > MOST_CELLS { Err(too_large(&self.input.name)) } else { Ok(()) }
    }

    fn add(&mut self, place: (u32, u32), (text, kind): (String, Kind)) -> Result<()> {
        let cell = Cell::new(place.1 as usize, &text, kind);
        if cell.text.is_empty() {
            return Ok(());
        } else if cell.column >= MOST_COLUMNS {
            return Err(too_large(&self.input.name));
        }
        self.count(1, cell.text.len())?;
        if self.current.insert(place, cell).is_some() { Err(damaged(self.input)) } else { Ok(()) }
    }

    /// Ends the sheet. A merged cell holds for each of its rows and, if it is a number, for each of its columns.
    fn end(&mut self, title: &str, is_hidden: bool, merged: &[Dimensions]) -> Result<()> {
        let last = self.current.last_key_value().map_or(0, |(place, _)| place.0);
        let lines: std::collections::BTreeSet<_> = self.current.keys().map(|place| place.0).collect();
        for &Dimensions { start, end } in merged.iter().filter(|area| area.start.0 <= area.end.0.min(last)) {
            let Some(Cell { text, kind, .. }) = self.current.get(&start).cloned() else { continue };
            let right =
                if self.current[&start].is_quantity() { end.1.min(MOST_COLUMNS as u32) } else { start.1 };
            for place in lines
                .range(start.0..=end.0)
                .flat_map(|&row| (start.1..=right).map(move |column| (row, column)))
            {
                self.current.remove(&place);
                self.add(place, (text.clone(), kind))?;
            }
        }
        let mut rows = Vec::<Row>::new();
        for ((row, _), cell) in std::mem::take(&mut self.current) {
            match rows.last_mut().filter(|last| last.line == row as usize + 1) {
                Some(last) => last.cells.push(cell),
                None => rows.push(Row { line: row as usize + 1, cells: vec![cell] }),
            }
        }
        if rows.len() > MOST_ROWS {
            return Err(too_large(&self.input.name));
        } else if !rows.is_empty() {
            let name = format!("{}[{title}]", self.input.name).replace(char::is_control, " ");
            self.sheets.push((
                title.into(),
                is_hidden,
                Grid { name, rows, separator: None, has_remarks: true },
            ));
        }
        Ok(())
    }
}
