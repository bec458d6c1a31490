//! The sheets of an XLSX workbook. A formula gives the value that was saved with it.

use std::collections::HashMap;

use super::columns::Unit;
use super::grid::{Cell, Grid, Kind, MOST_CELLS, MOST_COLUMNS, MOST_ROWS, Row, too_large, trimmed};
use crate::error::{Error, Result};
use crate::formats::files::Input;
use crate::formats::xml::{Document, MOST_PARTS, Node};
use crate::formats::zip::Archive;
use crate::input::Source;

/// The most that the parts of one workbook may unpack to.
const LARGEST: usize = 64 << 20;
const MOST_SHEETS: usize = 256;
/// What the cells of one workbook may hold, in bytes. One shared text can fill any number of them.
const MOST_TEXT: usize = 32 << 20;

/// How a number is shown.
#[derive(Clone, Default)]
enum Style {
    #[default]
    Plain,
    Date,
    /// With a unit after it, as the format `0.0 "ms"` gives.
    Unit(String),
}

struct Workbook<'a> {
    name: &'a str,
    archive: Archive<'a>,
    xml_room: usize,
    texts: Vec<String>,
    styles: Vec<Style>,
    cells: usize,
    bytes: usize,
}

/// Each sheet's name and rows. A hidden one comes only if it is `wanted`.
pub fn sheets(input: &Input, wanted: Option<&str>) -> Result<Vec<(String, Grid)>> {
    let name = input.name.as_str();
    let unreadable =
        |what| Error::new(format!("{name} is {what}")).help("save it as .xlsx or .csv, with no password");
    if !input.bytes.starts_with(b"PK") {
        return Err(unreadable("an old .xls workbook, or is protected by a password"));
    }
    let archive = Archive::new(name, &input.bytes, LARGEST)?;
    let mut book = Workbook {
        name,
        archive,
        xml_room: MOST_PARTS,
        texts: Vec::new(),
        styles: Vec::new(),
        cells: 0,
        bytes: 0,
    };
    let (Some(contents), Some(links)) =
        (book.part("xl/workbook.xml")?, book.part("xl/_rels/workbook.xml.rels")?)
    else {
        return Err(unreadable("a ZIP archive, but not an XLSX workbook"));
    };
    let path = |link: Node<'_>| {
        let target = link.get("Target").unwrap_or("");
        target.strip_prefix('/').map_or(format!("xl/{target}"), str::to_owned)
    };
    let of_type = |end| {
        links
            .root()
            .children()
            .find(|link| link.get("Type").is_some_and(|kind| kind.ends_with(end)))
            .map(path)
    };
    if let Some(texts) = book.part(&of_type("/sharedStrings").unwrap_or("xl/sharedStrings.xml".into()))? {
        book.texts = texts.root().all("si").take(MOST_CELLS).map(text_of).collect();
    }
    if let Some(part) = book.part(&of_type("/styles").unwrap_or("xl/styles.xml".into()))? {
        book.styles = styles(part.root());
    }
    let mut sheets = Vec::new();
    for (nth, sheet) in contents.root().all("sheets").flat_map(Node::children).enumerate() {
        if nth == MOST_SHEETS {
            return Err(Error::new(format!("{name} has more than the limit of {MOST_SHEETS} sheets")));
        }
        let title = sheet.get("name").unwrap_or("");
        let is_shown = sheet.get("state").is_none_or(|state| state == "visible") || wanted == Some(title);
        let link = links.root().children().find(|link| link.get("Id") == sheet.get_prefixed("id"));
        if let Some(link) = link.filter(|_| is_shown)
            && let Some(part) = book.part(&path(link))?
        {
            let rows = book.rows(part.root())?;
            sheets.extend((!rows.is_empty()).then(|| {
                (title.to_owned(), Grid { name: format!("{name}[{title}]"), rows, separator: None })
            }));
        }
    }
    if sheets.is_empty() {
        return Err(Error::new(format!("{name} has only empty or hidden sheets")));
    }
    Ok(sheets)
}

impl Workbook<'_> {
    fn part(&mut self, path: &str) -> Result<Option<Document>> {
        let Some(bytes) = self.archive.file(path)? else { return Ok(None) };
        Document::parse(Source::decoded(&format!("{}/{path}", self.name), bytes)?, &mut self.xml_room)
            .map(Some)
    }

    fn rows(&mut self, sheet: Node<'_>) -> Result<Vec<Row>> {
        let (mut rows, mut line) = (Vec::new(), 0usize);
        for row in sheet.all("sheetData").flat_map(Node::children) {
            line = row
                .get("r")
                .and_then(|number| number.parse::<u32>().ok())
                .map_or(line + 1, |number| number as usize);
            let (mut cells, mut next) = (Vec::new(), 0);
            for cell in row.all("c") {
                let column = cell.get("r").and_then(column_of).unwrap_or(next).max(next);
                next = column + 1;
                let (text, kind) = self.value(cell);
                if !text.is_empty() {
                    (self.cells, self.bytes) = (self.cells + 1, self.bytes + text.len());
                    cells.push(Cell { column, text, kind });
                }
                if self.bytes > MOST_TEXT {
                    return Err(Error::new(format!(
                        "the cells of {} hold more than the limit of {} MiB",
                        self.name,
                        MOST_TEXT >> 20
                    )));
                } else if self.cells > MOST_CELLS || rows.len() == MOST_ROWS || column >= MOST_COLUMNS {
                    return Err(too_large(self.name));
                }
            }
            rows.extend((!cells.is_empty()).then_some(Row { line, cells }));
        }
        Ok(rows)
    }

    fn value(&self, cell: Node<'_>) -> (String, Kind) {
        let value = cell.child("v").map_or("", Node::text).trim();
        let text = |text: &str| (trimmed(text).to_owned(), Kind::Text);
        match (cell.get("t"), value.parse::<f64>()) {
            (Some("s"), _) => {
                text(value.parse().ok().and_then(|at: usize| self.texts.get(at)).map_or("", String::as_str))
            }
            (Some("inlineStr"), _) => text(&cell.child("is").map(text_of).unwrap_or_default()),
            (Some("b"), _) => text(if value == "1" { "true" } else { "false" }),
            (Some("d"), _) => (value.to_owned(), Kind::Date),
            (None | Some("n"), Ok(number)) => {
                // A spreadsheet shows 15 digits. The rest is the error of binary fractions.
                let shown = format!("{number:.14e}").parse().unwrap_or(number);
                match cell.get("s").and_then(|style| self.styles.get(style.parse::<usize>().ok()?)) {
                    Some(Style::Date) => (shown.to_string(), Kind::Date),
                    Some(Style::Unit(unit)) => (format!("{shown} {unit}"), Kind::Number),
                    _ => (shown.to_string(), Kind::Number),
                }
            }
            _ if value.is_empty() && cell.get("t") != Some("str") => text(
                &cell
                    .child("f")
                    .map_or(String::new(), |formula| format!("={} (with no saved value)", formula.text())),
            ),
            _ => text(value),
        }
    }
}

/// The column of a place such as `AB12`, from 0.
fn column_of(place: &str) -> Option<usize> {
    let letters = place.bytes().take_while(u8::is_ascii_uppercase).take(4);
    letters.fold(0usize, |column, letter| column * 26 + usize::from(letter - b'A') + 1).checked_sub(1)
}

/// A text, which may be in several runs of different fonts.
fn text_of(holder: Node<'_>) -> String {
    holder.all("t").chain(holder.all("r").filter_map(|run| run.child("t"))).map(Node::text).collect()
}

fn styles(root: Node<'_>) -> Vec<Style> {
    let formats = root.all("numFmts").flat_map(Node::children);
    let custom: HashMap<_, _> = formats
        .filter_map(|format| Some((format.get("numFmtId")?, style_of(format.get("formatCode")?))))
        .collect();
    let style = |cell_format: Node<'_>| {
        let id = cell_format.get("numFmtId").unwrap_or("0");
        let is_date = matches!(id.parse(), Ok(14..=22 | 45..=47));
        custom.get(id).cloned().unwrap_or(if is_date { Style::Date } else { Style::Plain })
    };
    root.all("cellXfs").flat_map(Node::children).map(style).collect()
}

fn style_of(code: &str) -> Style {
    let (mut literal, mut is_date) = (String::new(), false);
    let mut chars = code.split(';').next().unwrap_or(code).chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => literal.extend(chars.by_ref().take_while(|&c| c != '"')),
            '\\' => literal.extend(chars.next()),
            '_' | '*' => _ = chars.next(),
            '[' => _ = chars.find(|&c| c == ']'),
            _ => is_date |= "dmyhs".contains(c.to_ascii_lowercase()),
        }
    }
    match Unit::parse(&literal) {
        _ if is_date => Style::Date,
        Some(_) if literal.len() < 20 => Style::Unit(literal.trim().to_owned()),
        _ => Style::Plain,
    }
}
