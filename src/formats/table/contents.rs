//! What the cells of a table's columns hold, whatever their headers say.

use std::collections::{BTreeMap, HashSet};

use super::grid::{Cell, Grid, Kind, Row};

/// The cells of one column that hold something, in the rows that have several.
#[derive(Default)]
pub struct Contents<'a>(pub Vec<&'a Cell>);

impl Contents<'_> {
    pub fn all(&self, test: impl Fn(&Cell) -> bool) -> bool {
        !self.0.is_empty() && self.0.iter().all(|cell| test(cell))
    }

    pub fn is_words(&self) -> bool {
        self.all(|cell| !cell.is_quantity())
    }

    /// Whether it could hold a time or a count that matters.
    pub fn has_numbers(&self) -> bool {
        self.0.iter().any(|cell| cell.kind == Kind::Error || (cell.is_numeric() && cell.size() != Some(0.0)))
    }

    /// Whether it counts the rows, from 0 or from 1.
    pub fn is_counter(&self) -> bool {
        (0..2).any(|first| self.0.iter().zip(first..).all(|(cell, nth)| cell.text.parse() == Ok(nth)))
            && self.0.len() > 1
    }

    pub fn is_names(&self, rows: usize) -> bool {
        self.is_words()
            && self.0.len() == rows
            && self.0.iter().map(|cell| &cell.text).collect::<HashSet<_>>().len() == rows
    }
}

pub fn is_data(row: &&Row) -> bool {
    row.cells.len() > 1 && !row.is_total() && (!row.is_commented() || row.cells.iter().any(Cell::is_quantity))
}

pub fn contents(grid: &Grid) -> BTreeMap<usize, Contents<'_>> {
    let mut all = BTreeMap::<_, Contents<'_>>::new();
    for cell in grid.rows.iter().filter(is_data).flat_map(|row| &row.cells).filter(|cell| !cell.is_nothing())
    {
        all.entry(cell.column).or_default().0.push(cell);
    }
    all
}

/// Whether no time in the column `short` is longer than the one beside it in `long`.
pub fn is_within(grid: &Grid, short: usize, long: usize) -> bool {
    let size = |row: &Row, at| row.cell(at).and_then(Cell::size);
    grid.rows
        .iter()
        .filter(is_data)
        .all(|row| size(row, short).zip(size(row, long)).is_none_or(|(short, long)| short <= long))
}
