//! An Office Open XML workbook.

use std::collections::HashMap;
use std::io::Cursor;

use calamine::{Data, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError, XlsxFormulaMetadata};

use super::format::Format;
use super::{Book, check_sheets, shown, unsaved};
use crate::error::{Error, Result};
use crate::formats::archive::damaged;
use crate::formats::files::Input;
use crate::formats::xml::{Document, MOST_PARTS};
use crate::input::{Source, quoted};

/// Both are more than Excel allows.
const MOST_STYLES: usize = 1 << 17;
const LONGEST_FORMAT: usize = 1024;

/// `parts` are the files of its archive.
pub fn read(book: &mut Book<'_>, parts: Vec<(String, Vec<u8>)>) -> Result<()> {
    let input = book.input;
    let is_uncomputed = screen(input, parts)?;
    let mut reader = Xlsx::new(Cursor::new(&input.bytes[..])).map_err(|_| damaged(input))?;
    let listed = reader.sheets_metadata().to_vec();
    check_sheets(input, listed.len())?;
    let mut formats = None;
    for sheet in listed.into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let fault = |error| match error {
            XlsxError::CellError(text) => {
                let place = format!("{}[{}]", input.name, sheet.name).replace(char::is_control, " ");
                Error::new(format!("{place}: a cell holds the error {}", quoted(&text)))
                    .help("mend or clear that cell")
            }
            _ => damaged(input),
        };
        let mut styled = reader.worksheet_cells_reader(&sheet.name).map_err(fault)?;
        let formats: &Vec<_> = formats.get_or_insert_with(|| styled.styles().iter().map(format_of).collect());
        let (has_formats, mut format_at) = (formats.iter().any(Option::is_some), HashMap::new());
        while has_formats && let Some((row, column, style)) = styled.next_style_id().map_err(fault)? {
            format_at
                .extend(formats.get(style).and_then(Option::as_ref).map(|format| ((row, column), format)));
        }
        drop(styled);
        // Cell by cell, since a range would fill all the space up to a far-away cell.
        let mut cells = reader.worksheet_cells_reader(&sheet.name).map_err(fault)?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(fault)? {
            let value = Data::from(cell.value);
            let is_unsaved = value == Data::Empty || (is_uncomputed && value == Data::Float(0.0));
            let text = match cell.formula.filter(|_| is_unsaved) {
                None => shown(&value, format_at.get(&cell.pos).copied()),
                Some(
                    XlsxFormulaMetadata::Normal { formula } | XlsxFormulaMetadata::Shared { formula, .. },
                ) => unsaved(&formula),
                Some(_) => unsaved(""),
            };
            book.add(cell.pos, text)?;
        }
        drop(cells);
        let merged = reader.merge_cells_by_sheet_name(&sheet.name).map_err(fault)?;
        book.end(&sheet.name, sheet.visible != SheetVisible::Visible, &merged)?;
    }
    Ok(())
}

fn format_of(style: &Style) -> Option<Format> {
    let code = &style.number_format.as_ref()?.format_code;
    (code != "General").then(|| Format::parse(code))
}

/// Checks the limits that calamine does not. It keeps all styles, and as many texts as the file claims.
///
/// Whether a program that computes no formulas wrote the file. Such a program may save 0 as their value.
fn screen(input: &Input, parts: Vec<(String, Vec<u8>)>) -> Result<bool> {
    let (name, mut room, mut is_uncomputed) = (&input.name, MOST_PARTS, false);
    for (path, bytes) in parts {
        if path.eq_ignore_ascii_case("xl/workbook.xml") {
            is_uncomputed = String::from_utf8_lossy(&bytes).contains("fullCalcOnLoad=\"1\"");
        }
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
    Ok(is_uncomputed)
}
