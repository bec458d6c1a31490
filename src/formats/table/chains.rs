//! A table of chains.

use std::collections::{HashMap, HashSet};

use super::cells::Cells;
use super::columns::Role;
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::formats::draft::{Chain, Draft, Label, Release, WORD};
use crate::formats::number::Round;
use crate::input::quoted;

/// A chain's tasks are in one cell, or in all the cells from that one on. `ids` has each task by its name.
pub fn read(cells: &mut Cells<'_>, ids: &HashMap<String, usize>, draft: &mut Draft) -> Result<()> {
    let table = cells.table;
    let first = table.columns[&Role::Members].at;
    for row in table.grid.rows.iter().filter(|row| row.cell(first).is_some()) {
        cells.check(row)?;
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
        let (deadline, age) =
            (cells.time(row, Role::Deadline, Round::Down)?, cells.time(row, Role::Age, Round::Down)?);
        draft.chains.push(Chain { name, processes, deadline, age });
    }
    Ok(())
}

/// Gives each step of a chain a variable to pass through, where the table of tasks names no data.
pub fn link(draft: &mut Draft, account: &mut Account) {
    if !draft.labels.is_empty() {
        return;
    }
    let places: HashMap<_, _> =
        draft.processes.iter().enumerate().map(|(at, process)| (process.id, at)).collect();
    let mut linked = HashSet::new();
    for pair in draft.chains.iter().flat_map(|chain| chain.processes.windows(2)) {
        let (Some(&from), Some(&to)) = (places.get(&pair[0]), places.get(&pair[1])) else { continue };
        let follows =
            matches!(draft.processes[to].releases[..], [Release::Trigger { by, .. }] if by == pair[0]);
        if from != to && !follows && linked.insert((from, to)) {
            account.assumed.add(format!("each step of a chain passes through a variable of {WORD} bytes"));
            draft.processes[from].accesses.insert((draft.labels.len(), true), 1);
            draft.processes[to].accesses.insert((draft.labels.len(), false), 1);
            let name = format!("{}_to_{}", draft.processes[from].name, draft.processes[to].name);
            draft.labels.push(Label { name, bytes: Some(WORD) });
        }
    }
}
