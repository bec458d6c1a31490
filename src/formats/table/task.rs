//! One row of a table of tasks.

use super::cells::Cells;
use super::columns::Role;
use super::cores::{Cores, Policy, policy};
use super::grid::Row;
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::formats::draft::{Arrivals, Process, Release};
use crate::formats::number::{Decimal, Round};
use crate::formats::options::Obstacle;
use crate::input::quoted;

const TOTALS: [&str; 9] =
    ["total", "totals", "sum", "subtotal", "grand total", "summe", "gesamt", "average", "mean"];

/// Whether `row` is a title, a remark or a total, and not a task.
pub fn is_remark<'a>(cells: &Cells<'a>, row: &'a Row) -> bool {
    let first = &row.cells[0];
    let is_name = cells.table.columns.get(&Role::Name).is_some_and(|name| name.at == first.column);
    let is_comment = ["#", "//"].iter().any(|start| first.text.starts_with(start));
    let is_total = TOTALS.contains(&first.text.trim_end_matches(':').to_lowercase().as_str());
    let has_time =
        |role| cells.text(row, role).is_some_and(|text| text.contains(|c: char| c.is_ascii_digit()));
    let is_paced = has_time(Role::Period) || has_time(Role::Rate);
    let is_prose = first.text.contains([' ', ':', '=', '*'])
        || !(is_name || first.text.contains(|c: char| c.is_ascii_digit()));
    is_total
        || (is_comment && !(is_paced && first.text[1..].parse::<u32>().is_ok()))
        || (row.cells.len() == 1 && is_prose)
}

/// None if the task must be left out. `core` is the cell that names its cores, in any table.
pub fn read<'a>(
    cells: &mut Cells<'a>,
    row: &'a Row,
    name: &str,
    (cores, core): (&Cores<'a>, Option<&str>),
    account: &mut Account,
) -> Result<Option<Process>> {
    let table = cells.table;
    if table.grid.separator == Some(b',') && row.cells.last().is_some_and(|cell| cell.column >= table.width) {
        return Err(Error::new(format!(
            "{}:{}: this row has more cells than the header",
            table.grid.name, row.line
        ))
        .help("put quotes around a cell that holds a comma, or give the column a header"));
    }
    if table.grid.separator == Some(b' ') && row.cells.len() != table.width {
        return Err(Error::new(format!(
            "{}:{}: spaces do not split this row as they split the header",
            table.grid.name, row.line
        ))
        .help("separate the cells with commas, semicolons or tabs"));
    }
    if let Some(role) =
        [Role::Period, Role::Rate, Role::Wcet].into_iter().find(|&role| cells.is_words(row, role))
    {
        let text = quoted(cells.text(row, role).unwrap_or(""));
        account.refuse(
            Obstacle::Unbounded,
            format!("has the {} {text}, which is not a number", role.key()),
            name,
        );
        return Ok(None);
    }
    let period = cells.time(row, Role::Period, Round::Down)?;
    let period = if period.is_some() { period } else { cells.time(row, Role::Rate, Round::Down)? }
        .filter(|&period| period > 0);
    let mut wcet = cells.time(row, Role::Wcet, Round::Up)?;
    if let Some(period) = period.filter(|_| wcet.is_none())
        && let Some(share) = cells.ratio(row, Role::Utilization)?
    {
        account.assumed.about("the wcet is the utilization times the period", name);
        wcet = Some(share.times(period.into()).whole(Round::Up));
    }
    let follows = cells.text(row, Role::After).is_some();
    let Some(wcet) = wcet.filter(|&wcet| wcet > 0 && (follows || period.is_some())) else {
        let missing = match (follows || period.is_some(), wcet.is_some_and(|wcet| wcet > 0)) {
            (true, _) => "has no execution time",
            (false, true) => "has no period",
            (false, false) => "has no period and no execution time",
        };
        account.refuse(Obstacle::Unbounded, missing, name);
        return Ok(None);
    };
    let mut process = Process {
        name: name.into(),
        wcets: vec![wcet].into(),
        deadline: cells.time(row, Role::Deadline, Round::Down)?.filter(|&deadline| deadline > 0),
        suspends: cells.time(row, Role::Suspends, Round::Up)?.unwrap_or(0),
        priority: cells.priority(row)?,
        cores: core.map_or(Vec::new(), |text| cores.of(text)),
        ..Process::default()
    };
    if cores.all.iter().any(|core| core.speed.is_some()) {
        let on = |speed: Option<Decimal>| Decimal::from(wcet).over(speed.unwrap_or(1.into()), Round::Up);
        process.wcets = cores.all.iter().map(|core| on(core.speed)).collect();
        account.assumed.add("a wcet on a core is the table's, divided by the core's speed");
    }
    if cells.time(row, Role::Blocking, Round::Up)?.is_some_and(|blocking| blocking > 0) {
        account.refuse(
            Obstacle::Locks,
            "has a blocking time, where a model needs the accesses that cause it",
            name,
        );
    }
    let is_sporadic = kind(cells, row, cores, &mut process, account);
    if process.interrupt && process.suspends > 0 {
        account.assumed.about("a handler cannot suspend, so its waiting is added to its wcet", name);
        let waits = std::mem::take(&mut process.suspends);
        process.wcets.iter_mut().for_each(|wcet| *wcet = wcet.saturating_add(waits));
    }
    if let Some(period) = period.filter(|_| !follows) {
        let max_gap = cells.time(row, Role::MaxGap, Round::Up)?.or((!is_sporadic).then_some(period));
        let (offset, jitter) =
            (cells.time(row, Role::Offset, Round::Down)?, cells.time(row, Role::Jitter, Round::Up)?);
        let arrivals =
            Arrivals { period, max_gap, offset: offset.unwrap_or(0), jitter: jitter.unwrap_or(0), lag: 0 };
        process.releases.push(Release::Clock(arrivals));
    }
    Ok(Some(process))
}

/// Sets how `process` is scheduled. Whether it is sporadic.
fn kind<'a>(
    cells: &Cells<'a>,
    row: &'a Row,
    cores: &Cores<'a>,
    process: &mut Process,
    account: &mut Account,
) -> bool {
    let words = |role| cells.text(row, role).unwrap_or("").to_lowercase();
    let (kind, preemption) = (words(Role::Kind), words(Role::Preemptive));
    process.interrupt = cells.flag(row, Role::Interrupt).unwrap_or(false)
        || ["isr", "irq", "interrupt", "handler"].iter().any(|word| kind.starts_with(word));
    process.non_preemptive = cells.flag(row, Role::Preemptive) == Some(false)
        || preemption.starts_with("non")
        || preemption == "np";
    if preemption.starts_with("coop") {
        account
            .assumed
            .about("cooperative with no yield points, so a whole job is one stretch", &process.name);
        process.cooperative = Some(process.longest_wcet());
    } else if !preemption.is_empty()
        && !process.non_preemptive
        && cells.flag(row, Role::Preemptive).is_none()
        && !preemption.starts_with("pre")
    {
        account.assumed.about(
            "these kinds of preemption mean preemptive",
            cells.text(row, Role::Preemptive).unwrap_or(""),
        );
    }
    let of_cores = process.cores.iter().filter_map(|&core| cores.all[core].scheduler);
    for scheduler in of_cores.chain(cells.text(row, Role::Scheduler)) {
        match policy(scheduler) {
            Policy::Preemptive => {}
            Policy::NonPreemptive => process.non_preemptive = true,
            Policy::Other => account.refuse(
                Obstacle::Schedulers,
                format!("runs under {}", quoted(scheduler)),
                &process.name,
            ),
        }
    }
    ["sporadic", "aperiodic", "event"].iter().any(|word| kind.starts_with(word))
}
