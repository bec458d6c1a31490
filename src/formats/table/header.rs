//! Finding a table's header among its titles, and what kind of table it heads.

use std::collections::HashMap;

use super::columns::{Column, Role, Unit, column};
use super::grid::{FIRST_ROWS, Grid, Row};
use crate::error::{Error, Result};
use crate::formats::options::Options;
use crate::input::{listed, quoted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Tasks,
    Cores,
    Budgets,
    Chains,
}

pub struct Table {
    /// Without the header and what is above it.
    pub grid: Grid,
    pub holds: Holds,
    pub columns: HashMap<Role, Column>,
    /// The headers of the other columns.
    pub unused: Vec<String>,
    /// One past the last column that has a header.
    pub width: usize,
}

/// The first row with the most known headers, and their columns. It has at least two.
pub fn find(rows: &[Row], options: &Options) -> Option<(usize, Vec<Column>)> {
    let columns = |row: &Row| -> Vec<_> {
        row.cells
            .iter()
            .take(FIRST_ROWS)
            .filter_map(|cell| column(cell.column, &cell.text, &options.column))
            .collect()
    };
    let has_numbers =
        |row: &Row| row.cells.iter().any(|cell| cell.text.parse::<f64>().is_ok_and(f64::is_finite));
    let candidates = rows.iter().take(FIRST_ROWS).enumerate().filter(|(_, row)| !has_numbers(row));
    let candidates = candidates.map(|(at, row)| (at, columns(row))).filter(|(_, columns)| columns.len() >= 2);
    candidates.rev().max_by_key(|(_, columns)| columns.len())
}

impl Table {
    pub fn new(mut grid: Grid, options: &Options) -> Result<Self> {
        let Some((at, mut found)) = find(&grid.rows, options) else {
            return Err(Error::new(format!("{} has no header row that names its columns", grid.name))
                .help("add one, such as name,period,wcet, or name yours with --column, as in --column wcet=\"Max load\""));
        };
        let header = grid.rows.drain(..=at).next_back().unwrap_or(Row { line: 0, cells: Vec::new() });
        let same_text = |row: &Row| {
            row.cells.iter().map(|cell| &cell.text).eq(header.cells.iter().map(|cell| &cell.text))
        };
        grid.rows.retain(|row| !same_text(row));
        take_units(&mut grid, &mut found);
        rename_by_context(&mut found);
        found.sort_by_key(|column| column.rank);
        let mut columns: HashMap<Role, Column> = HashMap::new();
        for column in found {
            let first = columns.entry(column.role).or_insert(column.clone());
            if first.at != column.at && first.rank == column.rank {
                let (one, other, key) = (quoted(&first.header), quoted(&column.header), column.role.key());
                return Err(Error::new(format!(
                    "{}:{}: both {one} and {other} could be the {key}",
                    grid.name, header.line
                ))
                .help(format_args!("remove one, or choose with --column {key}=HEADER")));
            }
        }
        let unused =
            header.cells.iter().filter(|cell| columns.values().all(|column| column.at != cell.column));
        let unused = unused.map(|cell| cell.text.clone()).collect();
        let width = header.cells.last().map_or(0, |cell| cell.column + 1);
        let holds = holds(&grid.name, &header, &columns)?;
        Ok(Self { grid, holds, columns, unused, width })
    }
}

/// Takes a row of units from under the header.
fn take_units(grid: &mut Grid, columns: &mut [Column]) {
    let Some(row) = grid.rows.first() else { return };
    let has_digits = row.cells.iter().any(|cell| cell.text.contains(|c: char| c.is_ascii_digit()));
    let unit =
        |column: &Column| Unit::parse(&row.cell(column.at).filter(|_| column.role != Role::Name)?.text);
    if !has_digits && columns.iter().any(|column| unit(column).is_some()) {
        columns.iter_mut().for_each(|column| column.unit = unit(column).or(column.unit));
        grid.rows.remove(0);
    }
}

/// Settles the headers that mean different things in different tables.
fn rename_by_context(columns: &mut [Column]) {
    let has = |columns: &[Column], roles: &[Role]| columns.iter().any(|column| roles.contains(&column.role));
    let mut rename = |when: &dyn Fn(&[Column]) -> bool, headers: &[&str], from: Role, to: Role| {
        let starts = |column: &Column| {
            let first = column.header.split(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
            headers.is_empty() || headers.iter().any(|header| first.eq_ignore_ascii_case(header))
        };
        if when(columns) {
            columns
                .iter_mut()
                .filter(|column| column.role == from && starts(column))
                .for_each(|column| column.role = to);
        }
    };
    let no_period = |columns: &[Column]| !has(columns, &[Role::Period, Role::Rate]);
    rename(&no_period, &["p", "pi"], Role::Priority, Role::Period);
    rename(
        &|columns| no_period(columns) && !has(columns, &[Role::Members, Role::Wcet]),
        &["tasks"],
        Role::Name,
        Role::Members,
    );
    rename(&|columns| !has(columns, &[Role::Wcet, Role::Component]), &[], Role::Budget, Role::Wcet);
}

fn holds(name: &str, header: &Row, columns: &HashMap<Role, Column>) -> Result<Holds> {
    let has = |role| columns.contains_key(&role);
    let (paced, costed) = (has(Role::Period) || has(Role::Rate), has(Role::Wcet) || has(Role::Utilization));
    let lacks = |what: &str, key: &str| {
        let headers = listed(header.cells.iter().map(|cell| cell.text.as_str()));
        Err(Error::new(format!(
            "{name}:{}: no column gives the {what}: the headers are {headers}",
            header.line
        ))
        .help(format_args!("add a column `{key}`, or name yours with --column {key}=HEADER")))
    };
    match (paced, costed) {
        (true, true) => Ok(Holds::Tasks),
        (true, false) if has(Role::Budget) => Ok(Holds::Budgets),
        (true, false) => lacks("execution time", "wcet"),
        (false, _) if has(Role::Job) => {
            Err(Error::new(format!("{name} lists single jobs, and not tasks with periods"))
                .help("give a row for each task, with its period and its wcet"))
        }
        (false, false) if has(Role::Members) => Ok(Holds::Chains),
        (false, false)
            if (has(Role::Core) || has(Role::Name)) && (has(Role::Scheduler) || has(Role::Speed)) =>
        {
            Ok(Holds::Cores)
        }
        (false, _) => lacks("period or the rate", "period"),
    }
}
