//! A table with a row for each function, and a column for its task.

use std::collections::HashMap;

use super::cells::{Cells, items, text_in};
use super::columns::{Column, Role};
use super::grid::Row;
use super::roles::Table;
use super::rows::Rows;
use super::vocabulary::starts_with_one_of;
use super::words::parts;
use crate::error::Result;
use crate::formats::draft::{Function, Process};
use crate::formats::number::Round;
use crate::formats::options::Options;
use crate::time::Ns;

const TASKS: &str = "task thread process";
const FUNCTIONS: &str = "function func runnable routine";
/// The columns that are a function's own. A task's rows must agree in all others.
const OWN: [Role; 6] = [Role::Name, Role::Wcet, Role::Utilization, Role::Reads, Role::Writes, Role::After];

/// Gives `table` its column of functions, if it has one: if `--split` is given, or else if some task has several
/// rows, and those of each task agree.
pub fn find(table: &mut Table, columns: &[Column], options: &Options) {
    let names = || columns.iter().filter(|column| column.role == Role::Name);
    let says =
        |column: &Column, words| parts(&column.header).iter().any(|part| starts_with_one_of(words, part));
    let Some(task) = names().find(|column| says(column, TASKS) && !says(column, FUNCTIONS)) else { return };
    let others = || names().filter(|column| !says(column, TASKS) || says(column, FUNCTIONS));
    let Some(function) = others().find(|column| says(column, FUNCTIONS)).or(others().next()) else { return };
    let rows: Vec<_> = table.grid.rows.iter().filter(|row| text_in(row, function).is_some()).collect();
    let groups = by_task(&rows, task);
    let is_plain = [Role::Lock, Role::Mode].iter().all(|role| !table.columns.contains_key(role));
    let agree = groups.len() < rows.len() && groups.iter().all(|rows| disagreement(table, rows).is_none());
    if !options.split.is_empty() || (is_plain && agree && says(function, FUNCTIONS)) {
        table.unused.retain(|header| *header != task.header && *header != function.header);
        table.columns.insert(Role::Name, task.clone());
        table.functions = Some(function.clone());
    }
}

/// A row that names no task goes with the row above it.
fn by_task<'a>(rows: &[&'a Row], task: &Column) -> Vec<Rows<'a>> {
    let (mut groups, mut places, mut last) = (Vec::<Rows<'a>>::new(), HashMap::new(), None);
    for &row in rows {
        last = text_in(row, task).or(last);
        let place = *places.entry(last).or_insert(groups.len());
        groups.resize(groups.len().max(place + 1), Vec::new());
        groups[place].push(row);
    }
    groups
}

/// A cell of one task's `rows` that says something else of the task than its first row does.
fn disagreement<'a, 't>(table: &'t Table, rows: &[&'a Row]) -> Option<(&'a Row, &'t Column)> {
    let shared = || table.columns.values().filter(|column| !OWN.contains(&column.role));
    rows.iter().find_map(|&row| {
        let differs = |column: &&Column| {
            text_in(row, column).is_some_and(|text| Some(text) != text_in(rows[0], column))
        };
        Some((row, shared().filter(differs).min_by_key(|column| column.at)?))
    })
}

/// The rows of each task. `rows` has those of each function.
pub fn grouped<'a>(cells: &Cells<'a>, rows: Vec<Rows<'a>>) -> Result<Vec<Rows<'a>>> {
    if cells.table.functions.is_none() {
        return Ok(rows);
    }
    let groups = by_task(&rows.concat(), &cells.table.columns[&Role::Name]);
    if let Some((row, column)) = groups.iter().find_map(|rows| disagreement(cells.table, rows)) {
        return Err(cells
            .fault_in(row, column, "is not what the first row of this task has")
            .help("give what belongs to the task in its first row, and in the others the same or nothing"));
    }
    Ok(groups)
}

/// Gives `process`, which is made of the first of its `rows`, the functions in all of them.
/// `label` gives the number of each name that they read or write.
pub fn add<'a>(
    cells: &mut Cells<'a>,
    rows: &[&'a Row],
    mut label: impl FnMut(&'a str) -> usize,
    process: &mut Process,
) -> Result<()> {
    let Some(column) = &cells.table.functions else { return Ok(()) };
    if !process.sections.is_empty() || process.modes.len() > 1 || process.releases.is_empty() {
        let cause = "is a function, so its task needs one period, and can have no locks";
        return Err(cells.fault_in(rows[0], column, cause).help("give the task one row, and no --split"));
    }
    let names: HashMap<_, _> =
        rows.iter().enumerate().rev().map(|(at, row)| (text_in(row, column), at)).collect();
    let mut functions = Vec::new();
    for &row in rows {
        let wcet = cells.time(row, Role::Wcet, Round::Up)?.filter(|&wcet| wcet > 0);
        let wcet = wcet.ok_or_else(|| cells.fault_in(row, column, "has no execution time"))?;
        let mut function =
            Function { name: text_in(row, column).unwrap_or("").into(), wcet, ..Function::default() };
        for (role, write) in [(Role::Reads, false), (Role::Writes, true)] {
            let names = cells.text(row, role).map_or(Vec::new(), items);
            function.accesses.extend(names.into_iter().map(|name| ((label(name), write), 1)));
        }
        for name in cells.text(row, Role::After).map_or(Vec::new(), items) {
            let fault = || cells.fault(row, Role::After, "is not a function of the same task");
            function.after.push(*names.get(&Some(name)).ok_or_else(fault)?);
        }
        functions.push(function);
    }
    // The process has the first function's time on each core, by the cores' speeds.
    let (slowest, first) = (u128::from(process.longest_wcet()), u128::from(functions[0].wcet));
    for function in &mut functions {
        function.wcet = (u128::from(function.wcet) * slowest).div_ceil(first).try_into().unwrap_or(Ns::MAX);
    }
    let total = functions.iter().fold(0, |total: Ns, function| total.saturating_add(function.wcet));
    // With no stretch of its own, a cooperative task has got its first function's wcet as one.
    if process.cooperative == Some(process.longest_wcet()) {
        process.cooperative = Some(total);
    }
    (process.wcets, process.functions) = (vec![total].into(), functions);
    Ok(())
}
