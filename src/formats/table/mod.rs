//! Tables of tasks in CSV, TSV or XLSX, and the tables of cores, budgets and chains that go with them.

mod cells;
mod columns;
mod cores;
mod export;
mod grid;
mod header;
mod numerals;
mod task;
#[cfg(test)]
mod tests;
mod workbook;

use std::collections::{BTreeSet, HashMap};

pub use columns::{Role, parse_column};
pub use export::{Results, Rows};

use super::account::Account;
use super::draft::too_many;
use super::draft::{Chain, Direction, Draft, Release};
use super::files::{Format, Input};
use super::number::Round;
use super::options::{Obstacle, Options};
use crate::error::{Error, Result};
use crate::input::{counted, listed, quoted};
use crate::model::MOST_TASKS;
use cells::Cells;
use cores::Cores;
use header::{Holds, Table};

pub struct Tables {
    all: Vec<Table>,
    other_sheets: Vec<String>,
}

pub fn read(inputs: Vec<Input>, options: &Options) -> Result<Tables> {
    let mut tables = Tables { all: Vec::new(), other_sheets: Vec::new() };
    for input in inputs {
        if input.format == Format::Workbook {
            tables.add_workbook(&input, options)?;
        } else {
            tables.all.push(Table::new(grid::from_text(&input.into_source()?, options)?, options)?);
        }
        if tables.all.iter().map(|table| table.grid.rows.len()).sum::<usize>() > grid::MOST_ROWS {
            return Err(grid::too_large("the set of tables"));
        }
    }
    if let Some(first) =
        tables.all.first().filter(|_| tables.all.iter().all(|table| table.holds != Holds::Tasks))
    {
        let what = match first.holds {
            Holds::Budgets => "the budgets of components",
            Holds::Chains => "chains",
            _ => "cores",
        };
        return Err(Error::new(format!(
            "{} lists {what}, and no tasks with execution times",
            first.grid.name
        ))
        .help("give it together with the table of tasks: hemiola import TASKS OTHER... -o model.toml"));
    }
    let is_used = |header: &String, role| {
        tables.all.iter().any(|table| {
            table
                .columns
                .get(&role)
                .is_some_and(|column| column.rank == 0 || column.header.eq_ignore_ascii_case(header))
        })
    };
    match options.column.iter().find(|(role, header)| !is_used(header, *role)) {
        Some((_, header)) => {
            Err(Error::new(format!("--column names the header {}, which no table has", quoted(header))))
        }
        None => Ok(tables),
    }
}

impl Tables {
    fn add_workbook(&mut self, input: &Input, options: &Options) -> Result<()> {
        let sheets = workbook::sheets(input, options.sheet.as_deref())?;
        let is_chosen =
            |name: &str| options.sheet.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(name));
        let names = listed(sheets.iter().map(|(name, _)| name.as_str()));
        let (mut with_tasks, mut fault, before) = (Vec::new(), None, self.all.len());
        for (name, grid) in sheets {
            let has_header = header::find(&grid.rows, options).is_some();
            match Table::new(grid, options) {
                Ok(table) if table.holds != Holds::Tasks || is_chosen(&name) => {
                    with_tasks.extend((table.holds == Holds::Tasks).then_some(name));
                    self.all.push(table);
                }
                Err(error) if is_chosen(&name) && (fault.is_none() || has_header) => {
                    fault = Some(error);
                    self.other_sheets.push(name);
                }
                _ => self.other_sheets.push(name),
            }
        }
        match (with_tasks.len(), fault) {
            (0, Some(fault)) => Err(fault),
            (0, None) if options.sheet.is_some() || self.all.len() == before => {
                Err(Error::new(format!("{} has no such sheet of tasks", input.name))
                    .help(format_args!("its sheets are {names}")))
            }
            (2.., _) => Err(Error::new(format!(
                "{} has tasks in {}",
                input.name,
                listed(with_tasks.iter().map(String::as_str))
            ))
            .help("choose one sheet with --sheet NAME")),
            _ => Ok(()),
        }
    }
}

pub fn draft(tables: &Tables, clock: Option<u64>, options: &Options, account: &mut Account) -> Result<Draft> {
    let of = |holds| -> Vec<_> {
        tables
            .all
            .iter()
            .filter(|table| table.holds == holds)
            .map(|table| Cells::new(table, clock, options))
            .collect()
    };
    let (mut tasks, budgets, mut chains) = (of(Holds::Tasks), of(Holds::Budgets), of(Holds::Chains));
    describe(tables, account);
    let (mut mentioned, mut components) = (BTreeSet::new(), HashMap::new());
    for cells in tasks.iter().chain(&budgets) {
        for row in cells.table.grid.rows.iter().filter(|row| !task::is_remark(cells, row)) {
            let core = cells.text(row, Role::Core);
            mentioned.extend(core.into_iter().flat_map(cores::named));
            components.extend(
                cells
                    .text(row, Role::Component)
                    .filter(|_| cells.table.holds == Holds::Budgets)
                    .map(|name| (name, core)),
            );
        }
    }
    let cores = Cores::new(&of(Holds::Cores), &mentioned, account)?;
    let named = cores
        .all
        .iter()
        .enumerate()
        .map(|(at, core)| if core.name == at.to_string() { "" } else { &core.name });
    let mut draft = Draft { cores: named.map(str::to_owned).collect(), ..Draft::default() };
    let (mut ids, mut predecessors, mut count) = (HashMap::new(), Vec::new(), 0);
    for cells in &mut tasks {
        let table = cells.table;
        if let Some((urgent, column)) =
            table.columns.get(&Role::Priority).and_then(|column| Some((column.urgent?, column)))
        {
            draft.direction =
                Direction::Stated(urgent, format!("the header {} says so", quoted(&column.header)));
        }
        for row in &table.grid.rows {
            if task::is_remark(cells, row) {
                account.left_out.about("rows of titles, remarks or totals", &row.cells[0].text);
                continue;
            }
            count += 1;
            if count > MOST_TASKS {
                return Err(too_many(&table.grid.name));
            }
            let name = cells.text(row, Role::Name).map_or_else(|| format!("task{count}"), str::to_owned);
            let component = cells.text(row, Role::Component).and_then(|name| components.get(name));
            if component.is_some() {
                account.refuse(Obstacle::Schedulers, "runs within the budget of a component", &name);
            } else if let Some(name) = cells.text(row, Role::Component) {
                account.left_out.about(
                    "components and any budgets of theirs, so their tasks share the cores freely",
                    name,
                );
            }
            let core = cells.text(row, Role::Core).or(component.copied().flatten());
            if let Some(mut process) = task::read(cells, row, &name, (&cores, core), account)? {
                process.id = count;
                let after = cells.text(row, Role::After);
                predecessors.extend(after.map(|after| {
                    (draft.processes.len(), after, cells.fault(row, Role::After, "is not a task"))
                }));
                draft.processes.push(process);
            }
            ids.entry(name).or_insert(count);
        }
    }
    for (at, name, fault) in predecessors {
        let by = *ids.get(name).ok_or(fault)?;
        draft.processes[at].releases.push(Release::Trigger { by, at_end: true, always: true });
    }
    for cells in &mut chains {
        read_chains(cells, &ids, &mut draft)?;
    }
    draft.clocked = tasks.iter().any(|cells| cells.clocked);
    if let Some(shift) = options.unit.filter(|_| tasks.iter().chain(&chains).any(|cells| cells.used_unit)) {
        let unit = ["ps", "ns", "us", "ms", "s"][(shift / 3 + 1) as usize];
        account.assumed.add(format!("times with no unit are in {unit} (--unit)"));
    }
    account.read.add(counted(count, "task"));
    Ok(draft)
}

fn describe(tables: &Tables, account: &mut Account) {
    for table in &tables.all {
        let mut columns: Vec<_> = table.columns.values().collect();
        columns.sort_by_key(|column| column.at);
        let as_what = |column: &&columns::Column| match column.role.key() {
            key if key.eq_ignore_ascii_case(&column.header) => key,
            key => format!("{key} from {}", quoted(&column.header)),
        };
        account.read.add(format!(
            "{}: {}",
            table.grid.name,
            columns.iter().map(as_what).collect::<Vec<_>>().join(", ")
        ));
        table.unused.iter().for_each(|header| account.left_out.about("columns", header));
        if table.columns.get(&Role::Rate).is_some_and(|column| column.unit.is_none()) {
            account.assumed.add("a rate with no unit is in Hz");
        }
    }
    tables.other_sheets.iter().for_each(|sheet| account.left_out.about("sheets", sheet));
}

/// A chain's tasks are in one cell, or in all the cells from that one on.
fn read_chains(cells: &mut Cells<'_>, ids: &HashMap<String, usize>, draft: &mut Draft) -> Result<()> {
    let table = cells.table;
    let first = table.columns[&Role::Members].at;
    for row in table.grid.rows.iter().filter(|row| row.cell(first).is_some()) {
        let own = row
            .cells
            .iter()
            .filter(|cell| cell.column == first || (first + 1 == table.width && cell.column > first));
        let names = own.flat_map(|cell| -> Vec<_> {
            let parts =
                cell.text.split([',', ';', '>', '→']).map(|part| part.trim().trim_end_matches('-').trim());
            if ids.contains_key(&cell.text) {
                vec![cell.text.as_str()]
            } else {
                parts.filter(|part| !part.is_empty()).collect()
            }
        });
        let find = |name| {
            let missing =
                || Error::new(format!("{}:{}: there is no task {}", table.grid.name, row.line, quoted(name)));
            ids.get(name).copied().ok_or_else(missing)
        };
        let processes = names.map(find).collect::<Result<_>>()?;
        let name = cells.text(row, Role::Chain).or(cells.text(row, Role::Name)).unwrap_or("chain").to_owned();
        let deadline = cells.time(row, Role::Deadline, Round::Down)?;
        draft.chains.push(Chain { name, processes, deadline, age: None });
    }
    Ok(())
}
