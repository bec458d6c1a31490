//! An OpenDocument spreadsheet. calamine would drop its units, percentages and merged cells, so it is read here.

use std::collections::HashSet;

use calamine::Dimensions;

use super::format::digits;
use super::{Book, Kind, check_sheets, unreadable, unsaved};
use crate::error::Result;
use crate::formats::options::Mark;
use crate::formats::table::numerals;
use crate::formats::xml::{Document, MOST_PARTS, Node};
use crate::input::Source;

pub fn read(book: &mut Book<'_>, source: &Source) -> Result<()> {
    let document = Document::parse(source, &mut { MOST_PARTS })?;
    let root = document.root();
    let body = root.child("body").and_then(|body| body.child("spreadsheet"));
    let body = body.ok_or_else(|| unreadable(book.input, "an OpenDocument file, but not a spreadsheet"))?;
    let styles = root.all("automatic-styles").flat_map(Node::children);
    let hides = |style: &Node<'_>| {
        style.child("table-properties").is_some_and(|table| table.get_prefixed("display") == Some("false"))
    };
    let hidden: HashSet<_> = styles.filter(hides).filter_map(|style| style.get_prefixed("name")).collect();
    check_sheets(book.input, body.all("table").count())?;
    let times = |node: Node<'_>, attribute| {
        node.get_prefixed(attribute).and_then(|count| count.parse().ok()).unwrap_or(1u32).max(1)
    };
    for table in body.all("table") {
        let (mut top, mut merged) = (0u32, Vec::new());
        for row in table.descendants().filter(|node| node.tag() == "table-row") {
            let (bottom, mut left) = (top.saturating_add(times(row, "number-rows-repeated")), 0u32);
            for cell in row.children() {
                let (right, value) =
                    (left.saturating_add(times(cell, "number-columns-repeated")), shown(cell));
                if cell.tag() == "table-cell" && !value.0.trim().is_empty() {
                    for place in (top..bottom).flat_map(|row| (left..right).map(move |column| (row, column)))
                    {
                        book.count(usize::from(place != (top, left)), 0)?;
                        book.add(place, value.clone())?;
                        let spans = ["number-rows-spanned", "number-columns-spanned"]
                            .map(|side| times(cell, side) - 1);
                        let end = (place.0.saturating_add(spans[0]), place.1.saturating_add(spans[1]));
                        merged.extend((end != place).then_some(Dimensions { start: place, end }));
                    }
                }
                left = right;
            }
            top = bottom;
        }
        let is_hidden = table.get_prefixed("style-name").is_some_and(|style| hidden.contains(style));
        book.end(table.get_prefixed("name").unwrap_or(""), is_hidden, &merged)?;
    }
    Ok(())
}

/// A cell has both its value and the text that was shown for it.
fn shown(cell: Node<'_>) -> (String, Kind) {
    let paragraph = |paragraph: Node<'_>| paragraph.text_with("s", " ");
    let text = cell.all("p").map(paragraph).collect::<Vec<_>>().join(" ");
    let value = cell.get_prefixed("value").and_then(|value| value.parse::<f64>().ok());
    match (cell.get_prefixed("value-type"), value, cell.get_prefixed("formula")) {
        (None, _, Some(formula)) if text.is_empty() => {
            unsaved(formula.trim_start_matches("of:").trim_start_matches('='))
        }
        (Some("date" | "time"), ..) => (if text.is_empty() { "a date".into() } else { text }, Kind::Date),
        (Some("boolean"), ..) => (cell.get_prefixed("boolean-value").unwrap_or("").into(), Kind::Text),
        (Some("percentage"), Some(value), _) => (format!("{} %", digits(value * 100.0)), Kind::Number),
        (Some("float" | "currency"), Some(value), _) => number(value, &text),
        _ if text.is_empty() => (cell.get_prefixed("string-value").unwrap_or("").into(), Kind::Text),
        _ => (text, Kind::Text),
    }
}

/// `value` with the words around the digits of `text`, and divided by the thousands by which that shows it smaller.
fn number(value: f64, text: &str) -> (String, Kind) {
    let is_digit = |c: char| c.is_ascii_digit();
    let (Some(first), Some(last)) = (text.find(is_digit), text.rfind(is_digit)) else {
        return if text.starts_with('#') && !text.starts_with("##") {
            (text.into(), Kind::Error)
        } else {
            (digits(value), Kind::Number)
        };
    };
    let words = |text: &'_ str| {
        if text.contains(|c: char| c.is_alphabetic() || c == '%') {
            text.trim().to_owned()
        } else {
            String::new()
        }
    };
    let (before, after) = (words(&text[..first]), words(&text[last + 1..]));
    let shows = |thousands: &i32| {
        let size = |mark| Some(numerals::read(&text[first..=last], Some(mark)).ok()?.roughly());
        let scaled = value.abs() / 1000f64.powi(*thousands);
        [Mark::Point, Mark::Comma]
            .into_iter()
            .filter_map(size)
            .any(|size| (size - scaled).abs() <= 0.5_f64.max(scaled / 200.0))
    };
    let thousands = (0..4).find(shows).filter(|_| !["k", "K", "M"].contains(&after.as_str()));
    let after = if thousands.is_none() && after.len() == 1 && after != "s" { "" } else { &after };
    (format!("{before}{} {after}", digits(value / 1000f64.powi(thousands.unwrap_or(0)))), Kind::Number)
}
