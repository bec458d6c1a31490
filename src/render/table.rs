//! Plain tables, and the words and numbers in them.

use comfy_table::{CellAlignment, ContentArrangement, presets};

use crate::time::{self, Ns};

/// No line of a table is wider than this.
const WIDTH: u16 = 100;

/// Lays out `rows` under `headers`, with no final newline. A header that starts with `>` marks a
/// column of numbers, which is aligned to the right. Long names wrap.
pub fn table(headers: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH);
    table.set_header(headers.iter().map(|header| header.trim_start_matches('>'))).add_rows(rows);
    for (at, (column, header)) in table.column_iter_mut().zip(headers).enumerate() {
        column.set_padding((if at == 0 { 0 } else { 2 }, 0));
        if header.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
            column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
        }
    }
    table.trim_fmt()
}

/// A bound, rounded up.
pub fn bound(time: Option<Ns>) -> String {
    time.map_or_else(|| "none".into(), time::rounded_up)
}

/// What is left of `deadline`, never overstated.
pub fn slack(time: Option<Ns>, deadline: Ns) -> String {
    match time {
        Some(time) if time <= deadline => time::rounded_down(deadline - time),
        Some(time) => format!("-{}", time::rounded_up(time - deadline)),
        None => "-".into(),
    }
}

/// Rounded as a bound is, so that equal times look equal.
pub fn time_or_dash(time: Option<Ns>) -> String {
    time.map_or_else(|| "-".into(), time::rounded_up)
}

pub fn number(count: Option<u64>) -> String {
    count.map_or_else(|| "unknown".into(), |count| count.to_string())
}
