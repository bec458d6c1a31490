//! Finding the headers in a grid. Each starts a table, and may take several rows.

use std::collections::{BTreeMap, HashSet};

use super::columns::{Column, Fit, Role, column, is_plain};
use super::grid::{FIRST_ROWS, Grid, Row};
use crate::formats::options::Options;

/// How many rows with no numbers are tried as headers.
const MOST_TRIED: usize = 1000;
const TALLEST_HEADER: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Tasks,
    Cores,
    Budgets,
    Chains,
}

/// A header with the rows under it.
pub struct Part {
    pub grid: Grid,
    /// Empty if it has no header.
    pub columns: Vec<Column>,
    pub line: usize,
    /// The rows above the first header of the grid.
    pub titles: Vec<Row>,
}

struct Header {
    rows: std::ops::Range<usize>,
    columns: Vec<Column>,
}

/// What kind of table has these columns, if they are enough for any.
pub fn holds(columns: &[Column]) -> Option<Holds> {
    let has = |role| columns.iter().any(|column| column.role == role && column.is_known());
    match (has(Role::Period) || has(Role::Rate) || has(Role::Mode), has(Role::Wcet) || has(Role::Utilization))
    {
        (true, true) => Some(Holds::Tasks),
        (true, false) => has(Role::Budget).then_some(Holds::Budgets),
        (false, true) => None,
        (false, false) if has(Role::Members) => Some(Holds::Chains),
        (false, false) => {
            let is_named = has(Role::Core) || has(Role::Name) || has(Role::Resource);
            (is_named && (has(Role::Scheduler) || has(Role::Speed))).then_some(Holds::Cores)
        }
    }
}

/// How many roles these columns have.
fn roles(columns: &[Column]) -> usize {
    columns.iter().filter(|column| column.is_known()).map(|column| column.role).collect::<HashSet<_>>().len()
}

/// The columns under a row of headers.
pub fn read(row: &Row, options: &Options) -> Vec<Column> {
    in_context(row.cells.iter().map(|cell| column(cell.column, &cell.text, &options.column)).collect())
}

/// Settles the headers that mean different things in different tables.
fn in_context(mut columns: Vec<Column>) -> Vec<Column> {
    use Role::*;
    // A column of the first role, with this word, takes the second role if no column has any of the others.
    let rules: [(Role, &[&str], Role, &[Role]); 3] = [
        (Priority, &["p", "pi"], Period, &[Period, Rate]),
        (Name, &["task"], Members, &[Period, Rate, Members, Wcet, Scheduler, Speed]),
        (Budget, &["budget", "presupuesto", "orcamento", "预算"], Wcet, &[Wcet, Component]),
    ];
    for (from, words, to, absent) in rules {
        let has = |role: &Role| columns.iter().any(|column| column.role == *role && column.is_known());
        if !absent.iter().any(has) && (to != Members || has(&Chain)) {
            let fits = |column: &&mut Column| {
                column.role == from && column.fit != Fit::Chosen && words.iter().any(|word| column.is(word))
            };
            columns.iter_mut().filter(fits).for_each(|column| column.role = to);
        }
    }
    columns
}

/// The columns under two rows of headers. A cell of the upper row also heads the empty ones to its right.
fn stacked(upper: &[Column], lower: &[Column], options: &Options) -> Vec<Column> {
    let mut columns: BTreeMap<_, _> = upper.iter().map(|column| (column.at, column.clone())).collect();
    for below in lower {
        let above = upper[..upper.partition_point(|above| above.at <= below.at)].last();
        let joined =
            |above: &Column| column(below.at, &format!("{} {}", above.header, below.header), &options.column);
        let column = match above.filter(|above| above.header != below.header) {
            None => below.clone(),
            Some(above)
                if below.fit == Fit::Unknown
                    && below.unit.is_none()
                    && !is_plain(&below.header)
                    && above.at != below.at =>
            {
                below.clone()
            }
            Some(above)
                if below.fit == Fit::Unknown || (above.fit == Fit::Unknown && is_plain(&above.header)) =>
            {
                let joined = joined(above);
                if below.fit == Fit::Unknown || below.role.is_time() { joined } else { below.clone() }
            }
            Some(above)
                if below.role.is_time()
                    && (above.at == below.at || !above.role.is_time() || above.role == below.role) =>
            {
                Column { unit: below.unit.or(above.unit), ..below.clone() }
            }
            Some(_) => below.clone(),
        };
        columns.insert(below.at, column);
    }
    in_context(columns.into_values().collect())
}

/// The header that starts at the row `at`, with the rows above and below that belong to it.
fn header_at(rows: &[Row], at: usize, free: usize, options: &Options) -> Option<Header> {
    let is_text = |row: &&Row| row.cells.iter().take(FIRST_ROWS).all(|cell| !cell.is_quantity());
    let mut header = Header { rows: at..at + 1, columns: read(rows.get(at).filter(is_text)?, options) };
    if roles(&header.columns) == 0 {
        return None;
    }
    while let Some(row) =
        rows.get(header.rows.end).filter(is_text).filter(|_| header.rows.len() < TALLEST_HEADER)
    {
        let lower = read(row, options);
        let columns = stacked(&header.columns, &lower, options);
        let is_repeated =
            |below: &Column| header.columns.iter().take(FIRST_ROWS).any(|above| above.header == below.header);
        let is_under_a_time = |below: &Column| {
            let above = header.columns[..header.columns.partition_point(|above| above.at <= below.at)].last();
            above.is_some_and(|above| above.role.is_time() || above.role == Role::Rate)
        };
        let goes_on = lower.iter().all(|below| is_plain(&below.header) || is_repeated(below))
            && lower.iter().any(|below| is_under_a_time(below) && below.header.contains(char::is_alphabetic));
        // A legend above the header names roles too, but in a sentence.
        let adds = roles(&columns) > roles(&header.columns) && roles(&lower) > 1 && header.columns.len() > 1;
        if !(adds || goes_on && header.columns.len() > 1) {
            break;
        }
        (header.columns, header.rows.end) = (columns, header.rows.end + 1);
    }
    let is_title = |row: &&Row| row.cells.len() == 1 && row.cells[0].column <= header.columns[0].at;
    let above =
        rows[free..at].last().filter(is_text).filter(|row| row.line + 1 == rows[at].line && !is_title(row));
    if let Some(row) = above {
        let columns = stacked(&read(row, options), &header.columns, options);
        let worth = |columns: &[Column]| {
            (roles(columns), columns.iter().filter(|column| column.unit.is_some()).count())
        };
        if worth(&columns) > worth(&header.columns) {
            (header.columns, header.rows.start) = (columns, at - 1);
        }
    }
    Some(header)
}

/// Each header that is enough for a table. If there is none, the best that has two roles.
fn headers(rows: &[Row], options: &Options) -> Vec<Header> {
    let (mut found, mut best, mut tried) = (Vec::<Header>::new(), None::<Header>, 0);
    for (at, row) in rows.iter().enumerate() {
        let free = found.last().map_or(0, |header| header.rows.end);
        if (found.is_empty() && at == FIRST_ROWS) || tried >= MOST_TRIED * FIRST_ROWS {
            break;
        } else if at < free
            || row.cells.len() < 2
            || row.cells.iter().take(FIRST_ROWS).any(|cell| cell.is_quantity())
        {
            continue;
        }
        tried += row.cells.len().max(FIRST_ROWS);
        let Some(header) = header_at(rows, at, free, options) else { continue };
        let is_firm = header.columns.iter().any(|column| column.is_known() && column.fit < Fit::Vague);
        // The row of a task or a chain whose words are all in the vocabulary starts no table.
        let is_apart = found.is_empty()
            || header.columns.iter().filter(|column| column.is_known()).count() * 2 > header.columns.len();
        if holds(&header.columns).is_some() && is_firm && is_apart {
            found.push(header);
        } else if roles(&header.columns) > best.as_ref().map_or(1, |best| roles(&best.columns)) {
            best = Some(header);
        }
    }
    // A legend such as "T = period, C = wcet" has no numbers under it.
    let ends: Vec<_> = found.iter().skip(1).map(|next| next.rows.start).chain([usize::MAX]).collect();
    let has_numbers = |header: &Header, end: usize| {
        end == usize::MAX
            || holds(&header.columns) != Some(Holds::Tasks)
            || rows[header.rows.end..end].iter().any(|row| row.cells.iter().any(|cell| cell.is_quantity()))
    };
    let mut ends = ends.into_iter();
    found.retain(|header| has_numbers(header, ends.next().unwrap_or(0)));
    if found.is_empty() { best.into_iter().collect() } else { found }
}

/// How good the first header of `rows` is. Zero if there is none.
pub fn score(rows: &[Row], options: &Options) -> usize {
    let firm = |header: &Header| {
        header.columns.iter().filter(|column| column.is_known() && column.fit < Fit::Vague).count()
    };
    headers(rows, options).first().map_or(0, |header| roles(&header.columns) + firm(header))
}

/// The tables of `grid`, or all of it as one with no header.
pub fn split(mut grid: Grid, options: &Options) -> Vec<Part> {
    let is_complete = |found: &[Header]| found.first().is_some_and(|header| holds(&header.columns).is_some());
    let mut found = headers(&grid.rows, options);
    if !is_complete(&found)
        && let Some(turned) = grid.turned()
        && let others = headers(&turned.rows, options)
        && is_complete(&others)
    {
        (grid, found) = (turned, others);
    }
    let texts = |row: &Row| row.cells.iter().map(|cell| cell.text.clone()).collect::<Vec<_>>();
    // A header that is repeated on each page starts no new table.
    found.dedup_by(|later, earlier| {
        texts(&grid.rows[later.rows.start]) == texts(&grid.rows[earlier.rows.start])
    });
    let mut parts = Vec::new();
    for Header { rows: own, columns } in found.into_iter().rev() {
        let mut rows = grid.rows.split_off(own.end);
        let header = grid.rows.split_off(own.start);
        let repeats: Vec<_> = header.iter().map(texts).collect();
        let is_repeat = |row: &Row, header: &Vec<String>| row.cells.iter().map(|cell| &cell.text).eq(header);
        rows.retain(|row| !repeats.iter().any(|header| is_repeat(row, header)));
        let grid = Grid { name: grid.name.clone(), rows, ..grid };
        parts.push(Part { grid, columns, line: header[0].line, titles: Vec::new() });
    }
    parts.reverse();
    match parts.first_mut() {
        Some(first) => first.titles = grid.rows,
        None => parts.push(Part {
            line: grid.rows.first().map_or(1, |row| row.line),
            grid,
            columns: Vec::new(),
            titles: Vec::new(),
        }),
    }
    parts
}
