//! A workbook of Excel 5 to 2003. calamine gives its values, and not their number formats, so those are read
//! from the records here ([MS-XLS] 2.4).

use std::collections::HashMap;
use std::io::{Cursor, Read};

use calamine::{Data, Reader, SheetType, SheetVisible, Xls, XlsError};

use super::format::Format;
use super::{Book, LARGEST, check_sheets, shown, unreadable, unsaved};
use crate::error::Result;
use crate::formats::archive::damaged;
use crate::formats::table::grid::{MOST_CELLS, too_large};

const BOF: u16 = 0x0809;
const EOF: u16 = 0x000a;
const PASSWORD: u16 = 0x002f;
const SHEET: u16 = 0x0085;
const STYLE: u16 = 0x00e0;
const FORMAT: u16 = 0x041e;
const DIMENSIONS: u16 = 0x0200;
/// Several numbers in a row, each after its style.
const NUMBERS: u16 = 0x00bd;
/// The records of one cell, which start with its row, its column and its style.
const CELLS: [u16; 7] = [0x0006, 0x00d6, 0x00fd, 0x0203, 0x0204, 0x0205, 0x027e];
/// The built-in formats that change what a number means.
const PERCENTAGES: [u16; 2] = [9, 10];
const PROTECTED: &str = "protected by a password";

/// What calamine leaves out.
#[derive(Default)]
struct Styles {
    formats: HashMap<u16, Format>,
    /// The format of each style.
    styles: Vec<u16>,
    /// For each sheet, the style of each cell.
    cells: Vec<HashMap<(u32, u32), u16>>,
    /// How many cells calamine would make room for.
    room: usize,
}

pub fn read(book: &mut Book<'_>) -> Result<()> {
    let input = book.input;
    let mut file = cfb::CompoundFile::open(Cursor::new(&input.bytes)).map_err(|_| damaged(input))?;
    let Some(name) = ["Workbook", "Book"].into_iter().find(|name| file.is_stream(name)) else {
        let what =
            if file.is_stream("EncryptedPackage") { PROTECTED } else { "an Office file, but not a workbook" };
        return Err(unreadable(input, what));
    };
    let mut stream = Vec::new();
    file.open_stream(name)
        .and_then(|all| all.take(LARGEST).read_to_end(&mut stream))
        .map_err(|_| damaged(input))?;
    if records(&stream).any(|(kind, _)| kind == PASSWORD) {
        return Err(unreadable(input, PROTECTED));
    }
    check_sheets(input, records(&stream).filter(|record| record.0 == SHEET).count())?;
    let styles = Styles::read(&stream).ok_or_else(|| damaged(input))?;
    if styles.room > 2 * MOST_CELLS {
        return Err(too_large(&input.name));
    }
    let fault = |_: XlsError| damaged(input);
    let mut reader = Xls::new(Cursor::new(&input.bytes[..])).map_err(fault)?;
    let listed = reader.sheets_metadata().to_vec();
    for (sheet, cells) in
        listed.iter().zip(&styles.cells).filter(|(sheet, _)| sheet.typ == SheetType::WorkSheet)
    {
        let (values, formulas) = (
            reader.worksheet_range(&sheet.name).map_err(fault)?,
            reader.worksheet_formula(&sheet.name).map_err(fault)?,
        );
        for (&place, &style) in cells {
            let value = values.get_value(place).unwrap_or(&Data::Empty);
            let format = styles.styles.get(usize::from(style)).and_then(|id| styles.formats.get(id));
            // A formula with no text in it cannot have given an empty text.
            let formula =
                formulas.get_value(place).filter(|formula| !formula.is_empty() && !formula.contains('"'));
            let (text, kind) = shown(value, format);
            book.add(
                place,
                formula.filter(|_| text.is_empty()).map_or((text, kind), |formula| unsaved(formula)),
            )?;
        }
        let merged = reader.merge_cells_by_sheet_name(&sheet.name).map_err(fault)?;
        book.end(&sheet.name, sheet.visible != SheetVisible::Visible, &merged)?;
    }
    Ok(())
}

fn word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn long(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// The kind and the data of each record, up to the end of the part that `stream` starts with.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let mut depth = 0;
    let next = move || {
        let kind = word(stream, 0)?;
        let (data, rest) = stream.get(4..)?.split_at_checked(word(stream, 2)?.into())?;
        (stream, depth) = (rest, depth + i32::from(kind == BOF) - i32::from(kind == EOF));
        (depth > 0).then_some((kind, data, depth))
    };
    // A chart has records of its own within its sheet's.
    std::iter::from_fn(next).filter(|record| record.2 == 1).map(|(kind, data, _)| (kind, data))
}

impl Styles {
    fn read(stream: &[u8]) -> Option<Self> {
        let mut found =
            Self { formats: PERCENTAGES.map(|id| (id, Format::parse("0%"))).into(), ..Self::default() };
        let is_unicode =
            records(stream).next().filter(|first| first.0 == BOF).and_then(|first| word(first.1, 0))?
                >= 0x0600;
        for (kind, data) in records(stream) {
            match kind {
                FORMAT => {
                    let text = data.get(if is_unicode { 5 } else { 3 }..)?;
                    let encoding = if is_unicode && data[4] & 1 == 1 {
                        encoding_rs::UTF_16LE
                    } else {
                        encoding_rs::WINDOWS_1252
                    };
                    found
                        .formats
                        .insert(word(data, 0)?, Format::parse(&encoding.decode_without_bom_handling(text).0));
                }
                STYLE => found.styles.push(word(data, 2)?),
                SHEET if found.room <= 2 * MOST_CELLS => found.add_sheet(stream.get(long(data, 0)?..)?)?,
                _ => {}
            }
        }
        Some(found)
    }

    fn add_sheet(&mut self, stream: &[u8]) -> Option<()> {
        let (mut cells, mut claimed) = (HashMap::new(), 0);
        records(stream).next().filter(|first| first.0 == BOF)?;
        for (kind, data) in records(stream) {
            let place = |nth: u32| Some((word(data, 0)?.into(), u32::from(word(data, 2)?) + nth));
            if CELLS.contains(&kind) {
                cells.insert(place(0)?, word(data, 4)?);
            } else if kind == NUMBERS {
                for (number, nth) in data.get(4..)?.chunks_exact(6).zip(0..) {
                    cells.insert(place(nth)?, word(number, 0)?);
                }
            } else if kind == DIMENSIONS {
                let (rows, columns) = if data.len() >= 14 {
                    (long(data, 4)?, word(data, 10)?)
                } else {
                    (word(data, 2)?.into(), word(data, 6)?)
                };
                claimed = rows.saturating_mul(columns.into()).saturating_add(claimed);
            }
        }
        let extent = |side: fn(&(u32, u32)) -> u32| cells.keys().map(side).max().unwrap_or(0) as usize + 1;
        // Claimed room is only reserved, and formatting can make a sheet claim all its rows.
        self.room =
            self.room.saturating_add((extent(|place| place.0) * extent(|place| place.1)).max(claimed / 8));
        self.cells.push(cells);
        Some(())
    }
}
