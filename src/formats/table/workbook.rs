//! The sheets of an XLSX workbook. A formula gives the value that was saved with it.

use std::collections::HashMap;
use std::io::Cursor;
use std::panic::catch_unwind;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError, XlsxFormulaMetadata};

use super::columns::Unit;
use super::grid::{Cell, Grid, Kind, MOST_CELLS, MOST_COLUMNS, MOST_ROWS, Row, too_large, trimmed};
use crate::error::{Error, Result};
use crate::formats::archive::{damaged, unpack};
use crate::formats::files::Input;
use crate::formats::xml::{Document, MOST_PARTS};
use crate::input::{Source, quoted};

/// The most that the parts of one workbook may unpack to.
const LARGEST: u64 = 64 << 20;
const MOST_SHEETS: usize = 256;
/// What the cells of one workbook may hold, in bytes. One shared text can fill any number of them.
const MOST_TEXT: usize = 32 << 20;
/// Both are more than Excel allows.
const MOST_STYLES: usize = 1 << 17;
const LONGEST_FORMAT: usize = 1024;

struct Workbook<'a> {
    input: &'a Input,
    reader: Xlsx<Cursor<&'a [u8]>>,
    cells: usize,
    bytes: usize,
}

/// Each sheet's name and rows. A hidden one comes only if it is `wanted`.
pub fn sheets(input: &Input, wanted: Option<&str>) -> Result<Vec<(String, Grid)>> {
    screen(input)?;
    // calamine does not check its arithmetic on the places of cells.
    catch_unwind(|| read(input, wanted)).map_err(|_| damaged(input))?
}

/// Checks the limits that calamine does not. It keeps all styles, and as many texts as the file claims.
fn screen(input: &Input) -> Result<()> {
    let name = &input.name;
    let unreadable =
        |what| Error::new(format!("{name} is {what}")).help("save it as .xlsx or .csv, with no password");
    if !input.bytes.starts_with(b"PK") {
        return Err(unreadable("an old .xls workbook, or is protected by a password"));
    }
    let (parts, mut room) = (unpack(input, LARGEST)?, MOST_PARTS);
    if !parts.iter().any(|(path, _)| path.eq_ignore_ascii_case("xl/workbook.xml")) {
        return Err(unreadable("a ZIP archive, but not an XLSX workbook"));
    }
    for (path, bytes) in parts {
        if !["styles.xml", "sharedstrings.xml"].iter().any(|end| path.to_lowercase().ends_with(end)) {
            continue;
        }
        let source = Source::decoded(&format!("{name}/{path}"), bytes)?;
        let part = Document::parse(&source, &mut room)?;
        let root = part.root();
        if root.get("uniqueCount").and_then(|count| count.parse().ok()) > Some(MOST_PARTS) {
            return Err(damaged(input));
        }
        let mut formats = root.descendants().filter_map(|node| node.get("formatCode"));
        if root.descendants().filter(|node| node.tag() == "xf").count() > MOST_STYLES
            || formats.any(|code| code.len() > LONGEST_FORMAT)
        {
            return Err(Error::new(format!(
                "{name} is past the limit of {MOST_STYLES} styles, or of {LONGEST_FORMAT} bytes in a number format"
            )));
        }
    }
    Ok(())
}

fn read(input: &Input, wanted: Option<&str>) -> Result<Vec<(String, Grid)>> {
    let name = &input.name;
    let reader = Xlsx::new(Cursor::new(&input.bytes[..])).map_err(|_| damaged(input))?;
    let listed = reader.sheets_metadata().to_vec();
    if listed.len() > MOST_SHEETS {
        return Err(Error::new(format!("{name} has more than the limit of {MOST_SHEETS} sheets")));
    }
    let (mut book, mut sheets) = (Workbook { input, reader, cells: 0, bytes: 0 }, Vec::new());
    for sheet in listed.into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        if sheet.visible == SheetVisible::Visible || wanted == Some(&sheet.name) {
            let grid = book.grid(&sheet.name)?;
            sheets.extend((!grid.rows.is_empty()).then_some((sheet.name, grid)));
        }
    }
    if sheets.is_empty() {
        return Err(Error::new(format!("{name} has only empty or hidden sheets")));
    }
    Ok(sheets)
}

impl Workbook<'_> {
    /// Reads cell by cell, since a range would fill all the space up to a far-away cell.
    fn grid(&mut self, title: &str) -> Result<Grid> {
        let (input, mut rows) = (self.input, Vec::<Row>::new());
        let name = format!("{}[{title}]", input.name);
        let fault = |error| match error {
            XlsxError::CellError(text) => {
                Error::new(format!("{name}: a cell holds the error {}", quoted(&text)))
                    .help("mend or clear that cell")
            }
            _ => damaged(input),
        };
        let mut styled = self.reader.worksheet_cells_reader(title).map_err(fault)?;
        let units: Vec<_> = styled.styles().iter().map(unit_of).collect();
        let (has_units, mut unit_at) = (units.iter().any(Option::is_some), HashMap::new());
        while has_units && let Some((row, column, style)) = styled.next_style_id().map_err(fault)? {
            unit_at.extend(units[style].as_deref().map(|unit| ((row, column), unit)));
        }
        drop(styled);
        let mut cells = self.reader.worksheet_cells_reader(title).map_err(fault)?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(fault)? {
            let (text, kind) = shown(&cell.value, cell.formula, unit_at.get(&cell.pos).copied());
            if text.is_empty() {
                continue;
            }
            (self.cells, self.bytes) = (self.cells + 1, self.bytes + text.len());
            let (line, column) = (cell.pos.0 as usize + 1, cell.pos.1 as usize);
            match rows.last_mut().filter(|row| row.line == line) {
                Some(row) if row.cells.last().is_some_and(|last| last.column >= column) => {
                    return Err(damaged(input));
                }
                Some(row) => row.cells.push(Cell { column, text, kind }),
                None => rows.push(Row { line, cells: vec![Cell { column, text, kind }] }),
            }
            if self.bytes > MOST_TEXT {
                let (name, limit) = (&input.name, MOST_TEXT >> 20);
                return Err(Error::new(format!(
                    "the cells of {name} hold more than the limit of {limit} MiB"
                )));
            } else if self.cells > MOST_CELLS || rows.len() > MOST_ROWS || column >= MOST_COLUMNS {
                return Err(too_large(&input.name));
            }
        }
        Ok(Grid { name, rows, separator: None })
    }
}

/// What a spreadsheet shows in a cell whose number format adds `unit`.
fn shown(value: &DataRef<'_>, formula: Option<XlsxFormulaMetadata>, unit: Option<&str>) -> (String, Kind) {
    let text = |text: &str| (trimmed(text).to_owned(), Kind::Text);
    // A spreadsheet shows 15 digits. The rest is the error of binary fractions.
    let digits = |number: f64| format!("{number:.14e}").parse().unwrap_or(number).to_string();
    let number = |number| (digits(number) + unit.unwrap_or(""), Kind::Number);
    match value {
        DataRef::Int(value) => number(*value as f64),
        DataRef::Float(value) => number(*value),
        DataRef::String(value) => text(value),
        DataRef::SharedString(value) => text(value),
        DataRef::Bool(value) => text(&value.to_string()),
        DataRef::Error(error) => text(&error.to_string()),
        DataRef::DateTime(date) => (digits(date.as_f64()), Kind::Date),
        DataRef::DateTimeIso(date) | DataRef::DurationIso(date) => (date.clone(), Kind::Date),
        DataRef::Empty => match formula {
            None => text(""),
            Some(XlsxFormulaMetadata::Normal { formula } | XlsxFormulaMetadata::Shared { formula, .. }) => {
                text(&format!("={formula} (with no saved value)"))
            }
            Some(_) => text("= (with no saved value)"),
        },
    }
}

/// The unit that a number format such as `0.0 "ms"` puts after a number, with a space before it.
fn unit_of(style: &Style) -> Option<String> {
    let mut chars = style.number_format.as_ref()?.format_code.split(';').next()?.chars();
    let mut literal = String::new();
    while let Some(c) = chars.next() {
        match c {
            '"' => literal.extend(chars.by_ref().take_while(|&c| c != '"')),
            '\\' => literal.extend(chars.next()),
            '_' | '*' => _ = chars.next(),
            '[' => _ = chars.find(|&c| c == ']'),
            _ => {}
        }
    }
    Unit::parse(&literal).filter(|_| literal.len() < 20).map(|_| format!(" {}", literal.trim()))
}
