//! Which rows of a table of tasks are tasks. None that has a task's times is passed over without a word.

use super::cells::Cells;
use super::columns::Role;
use super::grid::{Cell, Row};
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::formats::options::Commented;
use crate::input::quoted;

/// The rows of one task: its own, then those that add a lock or a mode.
pub type Rows<'a> = Vec<&'a Row>;

pub fn tasks<'a>(cells: &Cells<'a>, account: &mut Account) -> Result<Vec<Rows<'a>>> {
    let (all, mut tasks) = (&cells.table.grid.rows, Vec::<Rows<'a>>::new());
    let has = |row: &'a Row, role| {
        cells.text(row, role).is_some_and(|text| text.contains(|c: char| c.is_ascii_digit()))
    };
    let is_paced =
        |row| has(row, Role::Period) || has(row, Role::Rate) || cells.text(row, Role::After).is_some();
    let last = all.iter().rposition(|row| is_paced(row) && !row.is_total());
    for (nth, row) in all.iter().enumerate() {
        let first = &row.cells[0];
        let is_timed = is_paced(row) && (has(row, Role::Wcet) || has(row, Role::Utilization));
        let is_name = cells.table.columns.get(&Role::Name).is_some_and(|name| name.at == first.column);
        let is_numbered = first.text.trim_start_matches('#').starts_with(|c: char| c.is_ascii_digit());
        let is_remark = if !cells.table.grid.has_remarks {
            false
        } else if row.is_commented() && is_timed && !is_numbered && has_numbers(cells, row) {
            is_dropped(cells, row)?
        } else if row.is_commented() {
            !(is_timed && is_numbered)
        } else if row.is_total() && is_paced(row) {
            Some(nth) > last && sums_up(cells, row, &tasks)
        } else if row.is_total() {
            cells.text(row, Role::Priority).is_none()
        } else {
            let is_prose = first.text.contains([' ', ':', '=', '*']) || !(is_name || first.is_numeric());
            row.cells.len() == 1 && is_prose && !continues(cells, row, &tasks)
        };
        if is_remark {
            account.left_out.about("rows of titles, remarks or totals", &first.text);
            continue;
        }
        check_width(cells, row)?;
        cells.check(row)?;
        let is_more = continues(cells, row, &tasks);
        match tasks.last_mut().filter(|_| is_more) {
            Some(rows) => rows.push(row),
            None => tasks.push(vec![row]),
        }
    }
    Ok(tasks)
}

/// Whether the cell of its wcet is a number, and not a piece of a sentence.
fn has_numbers<'a>(cells: &Cells<'a>, row: &'a Row) -> bool {
    let columns =
        [Role::Wcet, Role::Utilization].into_iter().filter_map(|role| cells.table.columns.get(&role));
    columns.filter_map(|column| row.cell(column.at)).any(Cell::is_quantity)
}

fn is_dropped(cells: &Cells<'_>, row: &Row) -> Result<bool> {
    let (name, first) = (&cells.table.grid.name, quoted(&row.cells[0].text));
    let fault = || {
        Error::new(format!(
            "{name}:{}: the row {first} starts as a comment does, but has a task's times",
            row.line
        ))
        .help("say what to do with such rows: --commented keep or --commented drop")
    };
    Ok(cells.options.commented.ok_or_else(fault)? == Commented::Drop)
}

/// Whether the times in `row` are the sums, the means or the extremes of those of `tasks`.
fn sums_up<'a>(cells: &Cells<'a>, row: &'a Row, tasks: &[Rows<'a>]) -> bool {
    let columns =
        [Role::Period, Role::Rate, Role::Wcet].into_iter().filter_map(|role| cells.table.columns.get(&role));
    let is_summary = |at: usize| {
        let Some(size) = row.cell(at).and_then(Cell::size) else { return true };
        let sizes = || tasks.iter().filter_map(|rows| rows[0].cell(at)?.size());
        let (sum, least, most) =
            (sizes().sum::<f64>(), sizes().fold(f64::MAX, f64::min), sizes().fold(0.0, f64::max));
        [sum, sum / sizes().count() as f64, least, most]
            .iter()
            .any(|summary| (size - summary).abs() <= summary / 100.0)
    };
    tasks.len() > 1 && columns.map(|column| column.at).all(is_summary)
}

/// Whether `row` gives another lock or mode of the task before it.
fn continues<'a>(cells: &Cells<'a>, row: &'a Row, tasks: &[Rows<'a>]) -> bool {
    let Some(&first) = tasks.last().and_then(|rows| rows.first()) else { return false };
    let repeats =
        |role: &Role| cells.text(row, *role).is_none_or(|text| Some(text) == cells.text(first, *role));
    let differ: &[_] = if cells.text(row, Role::Mode).is_some() && cells.text(first, Role::Mode).is_some() {
        &[Role::Mode, Role::Period, Role::Rate, Role::Wcet, Role::Utilization, Role::Deadline]
    } else if cells.text(row, Role::Lock).is_some() {
        &[Role::Lock, Role::Section, Role::Protocol]
    } else {
        return false;
    };
    cells.text(first, Role::Name).is_some()
        && cells.table.columns.keys().filter(|role| !differ.contains(role)).all(repeats)
}

fn check_width(cells: &Cells<'_>, row: &Row) -> Result<()> {
    let table = cells.table;
    let fault =
        |cause, advice| Err(Error::new(format!("{}:{}: {cause}", table.grid.name, row.line)).help(advice));
    match table.grid.separator {
        Some(b',') if row.cells.last().is_some_and(|cell| cell.column >= table.width) => fault(
            "this row has more cells than the header",
            "put quotes around a cell that holds a comma, or give the column a header",
        ),
        Some(b' ') if row.cells.len() != table.width => fault(
            "spaces do not split this row as they split the header",
            "separate the cells with commas, semicolons or tabs",
        ),
        _ => Ok(()),
    }
}
