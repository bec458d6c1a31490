//! Tables of tasks in text, in a workbook or in a YAML or JSON list, and the tables of cores, budgets and chains
//! that go with them.
//!
//! [`sheets`] finds the tables, [`header`] their headers, and [`roles`] what each column holds. The words that
//! they know are in [`vocabulary`].

mod cells;
mod chains;
mod columns;
mod contents;
mod cores;
mod export;
mod functions;
mod grid;
mod header;
#[cfg(test)]
mod kinds;
mod list;
mod marks;
mod numerals;
mod priority;
mod roles;
mod rows;
mod sheets;
mod task;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;
mod workbook;

use std::collections::{BTreeSet, HashMap};

pub use columns::{Role, may_affect_timing, parse_column};
pub use export::{Results, Rows};
pub use sheets::{is_companion, read};

use super::account::Account;
use super::draft::{Direction, Draft, Label, Process, Release, too_many};
use super::options::{Obstacle, Options};
use crate::error::Result;
use crate::input::{counted, quoted};
use crate::model::MOST_TASKS;
use cells::{Cells, items};
use columns::{Column, Fit};
use cores::Cores;
use grid::Row;
use header::Holds;
use sheets::Tables;

pub fn draft(tables: &Tables, clock: Option<u64>, options: &Options, account: &mut Account) -> Result<Draft> {
    describe(tables, account);
    let [mut tasks, budgets, mut chains, listed] =
        [Holds::Tasks, Holds::Budgets, Holds::Chains, Holds::Cores].map(|holds| {
            let own = tables.all.iter().filter(|table| table.holds == holds);
            own.map(|table| Cells::new(table, clock, options, account)).collect::<Vec<_>>()
        });
    let rows: Vec<_> = tasks
        .iter()
        .map(|cells| functions::grouped(cells, rows::tasks(cells, account)?))
        .collect::<Result<_>>()?;
    let (mut mentioned, mut components) = (BTreeSet::new(), HashMap::new());
    for (cells, rows) in tasks.iter().zip(&rows) {
        mentioned
            .extend(rows.iter().filter_map(|rows| cells.known(rows[0], Role::Core)).flat_map(cores::named));
    }
    for (cells, row) in
        budgets.iter().flat_map(|cells| cells.table.grid.rows.iter().map(move |row| (cells, row)))
    {
        let core = cells.known(row, Role::Core);
        mentioned.extend(core.into_iter().flat_map(cores::named));
        components.extend(cells.text(row, Role::Component).map(|name| (name, core)));
    }
    let cores = Cores::new(&listed, &mentioned, tables.cores, account)?;
    let named = cores
        .all
        .iter()
        .enumerate()
        .map(|(at, core)| if core.name == at.to_string() { "" } else { &core.name });
    let mut draft = Draft { cores: named.map(str::to_owned).collect(), ..Draft::default() };
    let (mut ids, mut followers, mut labels, mut count) = (HashMap::new(), Vec::new(), HashMap::new(), 0);
    for (cells, rows) in tasks.iter_mut().zip(&rows) {
        let are_words = priority::are_words(cells);
        if are_words {
            draft.direction = Direction::Fixed;
        } else if let Some((urgent, reason)) = cells.table.urgent.clone() {
            draft.direction = Direction::Stated(urgent, reason);
        }
        for rows in rows {
            let row = rows[0];
            count += 1;
            if count > MOST_TASKS {
                return Err(too_many(&cells.table.grid.name));
            }
            let name = cells.text(row, Role::Name).map_or_else(|| format!("task{count}"), str::to_owned);
            let component = cells.text(row, Role::Component).and_then(|name| components.get(name));
            if component.is_some() {
                account.refuse(Obstacle::Schedulers, "runs within the budget of a component", &name);
            } else if let Some(name) = cells.text(row, Role::Component) {
                let note = "components and any budgets of theirs, so their tasks share the cores freely";
                account.left_out.about(note, name);
            }
            let core = cells.known(row, Role::Core).or(component.copied().flatten());
            let has_functions = cells.table.functions.is_some();
            let mut reader = task::Reader { cells, cores: &cores, protocols: &mut draft.protocols, account };
            if let Some(mut process) =
                reader.read(if has_functions { &rows[..1] } else { rows }, &name, core)?
            {
                (process.id, process.priority) = (count, priority::read(cells, row, are_words)?);
                process.monotonic = process.monotonic.filter(|_| process.priority.is_none());
                let mut label = |name| {
                    *labels.entry(name).or_insert_with(|| {
                        draft.labels.push(Label { name: String::from(name), bytes: None });
                        draft.labels.len() - 1
                    })
                };
                for (role, write) in [(Role::Reads, false), (Role::Writes, true)] {
                    let names = cells.text(row, role).map_or(Vec::new(), items);
                    process.accesses.extend(names.into_iter().map(|name| ((label(name), write), 1)));
                }
                if has_functions {
                    functions::add(cells, rows, label, &mut process)?;
                } else {
                    followers
                        .extend(cells.text(row, Role::After).map(|_| (draft.processes.len(), *cells, row)));
                }
                draft.processes.push(process);
            }
            ids.entry(name).or_insert(count);
        }
    }
    let followers = followers.into_iter().map(|(at, cells, row)| Ok((at, follows(&cells, row, &ids)?)));
    set_followers(&mut draft.processes, followers.collect::<Result<_>>()?, account);
    for cells in &mut chains {
        chains::read(cells, &ids, &mut draft)?;
    }
    chains::link(&mut draft, account);
    draft.clocked = tasks.iter().any(|cells| cells.clocked);
    if let Some(shift) = options.unit.filter(|_| tasks.iter().chain(&chains).any(|cells| cells.used_unit)) {
        let unit = ["ps", "ns", "us", "ms", "s"][(shift / 3 + 1) as usize];
        account.assumed.add(format!("times with no unit are in {unit} (--unit)"));
    }
    account.read.add(counted(count, "task"));
    Ok(draft)
}

/// The release of a task that follows one other, or joins several.
fn follows<'a>(cells: &Cells<'a>, row: &'a Row, ids: &HashMap<String, usize>) -> Result<Release> {
    let text = cells.text(row, Role::After).unwrap_or("");
    let names = text
        .trim_matches(['[', ']'])
        .split([',', ';', '|', '+', '&'])
        .map(|name| name.trim().trim_matches(['\'', '"']));
    let all: Option<Vec<_>> =
        ids.get(text).map(|&id| vec![id]).or_else(|| names.map(|name| ids.get(name).copied()).collect());
    Ok(match all.ok_or_else(|| cells.fault(row, Role::After, "is not a task"))? {
        all if all.len() == 1 => Release::Trigger { by: all[0], at_end: true, always: true },
        all => Release::Join(all),
    })
}

/// Gives the process at each place its release, unless it states another period than the tasks that it follows.
fn set_followers(processes: &mut [Process], followers: Vec<(usize, Release)>, account: &mut Account) {
    let own = |process: &Process| {
        if let [Release::Clock(arrivals)] = process.releases[..] { Some(arrivals) } else { None }
    };
    let periods: HashMap<_, _> =
        processes.iter().filter_map(|process| Some((process.id, own(process)?.period))).collect();
    let leaders: HashMap<_, _> =
        followers.iter().map(|(at, release)| (processes[*at].id, release.causes()[0])).collect();
    let period_of = |id: usize| {
        let line = std::iter::successors(Some(id), |id| leaders.get(id).copied());
        line.take(leaders.len() + 1).find_map(|id| periods.get(&id).copied())
    };
    for (at, release) in followers {
        let process = &mut processes[at];
        if let Some(own) = own(process) {
            if release.causes().iter().any(|&id| period_of(id).is_some_and(|period| period != own.period)) {
                account.refuse(
                    Obstacle::Unknown,
                    "follows a task that has another period than its own",
                    &process.name,
                );
                continue;
            } else if own.jitter > 0 || own.offset > 0 {
                account
                    .left_out
                    .about("the offset and the jitter of a task that follows another", &process.name);
            }
        }
        process.releases = vec![release];
    }
}

fn describe(tables: &Tables, account: &mut Account) {
    for table in &tables.all {
        let mut columns: Vec<_> = table.columns.values().collect();
        columns.sort_by_key(|column| column.at);
        let as_what = |column: &&Column| match column.role.key() {
            key if key.eq_ignore_ascii_case(&column.header) => key,
            key => format!("{key} from {}", quoted(&column.header)),
        };
        account.read.add(format!(
            "{}: {}",
            table.grid.name,
            columns.iter().map(as_what).collect::<Vec<_>>().join(", ")
        ));
        for column in columns.iter().filter(|column| column.role != Role::Name && column.fit >= Fit::Contents)
        {
            let key = column.role.key();
            account
                .assumed
                .add(format!("the column {} holds the {key}: --column changes that", quoted(&column.header)));
        }
        table.unused.iter().for_each(|header| account.left_out.about("columns", header));
        for rival in table.rivals.iter().filter(|rival| rival.role.is_time()) {
            account
                .read
                .about(format!("the {}, where its first column is empty", rival.role.key()), &rival.header);
        }
        if let Some(column) = &table.functions {
            account.read.add(format!("functions from {}", quoted(&column.header)));
        }
        if table.columns.get(&Role::Rate).is_some_and(|column| column.unit.is_none()) {
            account.assumed.add("a rate with no unit is in Hz");
        }
    }
    tables.other_sheets.iter().for_each(|sheet| account.left_out.about("sheets", sheet));
    tables.other_keys.iter().for_each(|key| account.left_out.about("keys", key));
}
