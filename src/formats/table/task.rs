//! One task of a table.

use std::collections::BTreeMap;

use super::cells::{Cells, items, text_in, whole};
use super::columns::{Fit, Role, Unit};
use super::cores::{Cores, Policy, policy};
use super::grid::Row;
use super::vocabulary::{
    COOPERATIVE, HANDLERS, NON_PREEMPTIVE, PERIODIC, PREEMPTIVE, SPORADIC, starts_with_one_of,
};
use super::words::squeezed;
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::draft::{Arrivals, Process, Release, Section, Sections};
use crate::formats::number::{Decimal, Round};
use crate::formats::options::Obstacle;
use crate::input::quoted;
use crate::model::{Communication, Mechanism};
use crate::time::Ns;

const PROTOCOLS: [(Mechanism, &str); 4] = [
    (Mechanism::Inherit, "pi inherit priorityinherit prioinherit pthreadprioinherit"),
    (Mechanism::Msrp, "msrp spin"),
    (Mechanism::Mpcp, "mpcp pcp ipcp icpp hlp srp ceiling priorityceiling prioprotect pthreadprioprotect"),
    (Mechanism::Plain, "plain mutex no"),
];
const COMMUNICATION: [(Communication, &str); 3] = [
    (Communication::Direct, "direct explicit"),
    (Communication::Implicit, "implicit"),
    (Communication::Let, "let logical timed"),
];

pub struct Reader<'a, 'b> {
    pub cells: &'b mut Cells<'a>,
    pub cores: &'b Cores<'a>,
    pub protocols: &'b mut BTreeMap<String, Mechanism>,
    pub account: &'b mut Account,
}

impl<'a> Reader<'a, '_> {
    /// All but its priority, its data and what it follows. A follower keeps any period that it states.
    /// None if it must be left out.
    /// `core` is the cell that names its cores, in any table.
    pub fn read(&mut self, rows: &[&'a Row], name: &str, core: Option<&str>) -> Result<Option<Process>> {
        let (row, follows) = (rows[0], self.cells.text(rows[0], Role::After).is_some());
        let Some(modes) = self.modes(rows, name, follows)? else { return Ok(None) };
        let (period, wcet) =
            modes.iter().fold((Ns::MAX, 0), |all, mode| (all.0.min(mode.0), all.1.max(mode.1)));
        let mut process = Process {
            name: name.into(),
            wcets: vec![wcet].into(),
            suspends: self.cells.time(row, Role::Suspends, Round::Up)?.unwrap_or(0),
            cores: core.map_or(Vec::new(), |text| self.cores.of(text)),
            ..Process::default()
        };
        for &row in rows {
            let deadline =
                self.cells.time(row, Role::Deadline, Round::Down)?.filter(|&deadline| deadline > 0);
            // A mode's own period is its deadline in any case.
            let deadline =
                deadline.filter(|_| rows.len() == 1 || self.cells.period(row).ok() != Some(deadline));
            process.deadline = process.deadline.into_iter().chain(deadline).min();
            self.add_sections(row, &mut process)?;
        }
        if self.cores.all.iter().any(|core| core.speed.is_some()) {
            let on = |time: Ns, speed: Option<Decimal>| {
                Decimal::from(time).over(speed.unwrap_or(1.into()), Round::Up)
            };
            let slowest = |time| self.cores.all.iter().map(|core| on(time, core.speed)).max().unwrap_or(time);
            process.wcets = self.cores.all.iter().map(|core| on(wcet, core.speed)).collect();
            let own = |time| {
                process
                    .cores
                    .iter()
                    .map(|&core| on(time, self.cores.all[core].speed))
                    .max()
                    .unwrap_or(slowest(time))
            };
            process.sections = process.sections.map(&str::to_owned, &own);
            self.account.assumed.add("a wcet on a core is the table's, divided by the core's speed");
        }
        if self.cells.time(row, Role::Blocking, Round::Up)?.is_some_and(|blocking| blocking > 0) {
            let reason = "has a blocking time, where a model needs the accesses that cause it";
            self.account.refuse(Obstacle::Locks, reason, name);
        }
        let is_sporadic = self.kind(row, &mut process)?;
        self.preemption(row, &mut process)?;
        self.communication(row, &mut process)?;
        if process.interrupt && process.suspends > 0 {
            self.account.assumed.about("a handler cannot suspend, so its waiting is added to its wcet", name);
            let waits = std::mem::take(&mut process.suspends);
            process.wcets.iter_mut().for_each(|wcet| *wcet = wcet.saturating_add(waits));
        }
        if period < Ns::MAX || !follows {
            let slowest = self
                .cells
                .time(row, Role::Period, Round::Up)?
                .filter(|&slowest| slowest.saturating_sub(1) > period);
            let max_gap = self.cells.time(row, Role::MaxGap, Round::Up)?.filter(|&gap| gap > 0);
            let is_even = !is_sporadic && modes.len() == 1;
            let arrivals = Arrivals {
                max_gap: max_gap.or(is_even.then_some(slowest.unwrap_or(period))),
                offset: self.cells.time(row, Role::Offset, Round::Down)?.unwrap_or(0),
                jitter: self.cells.time(row, Role::Jitter, Round::Up)?.unwrap_or(0),
                ..Arrivals::sporadic(period)
            };
            let count =
                self.cells.text(row, Role::Burst).map(|text| whole(text).filter(|&count| count >= -1));
            let count = count
                .unwrap_or(Some(1))
                .ok_or_else(|| self.cells.fault(row, Role::Burst, "is not a count"))?;
            let gap = self.cells.time(row, Role::BurstGap, Round::Down)?.unwrap_or(0);
            process.releases.push(Release::Clock(arrivals.in_bursts(count.max(1) as u64, gap)));
            process.modes = modes;
        }
        Ok(Some(process))
    }

    /// The period and the wcet of each kind of job. None if one is missing.
    fn modes(&mut self, rows: &[&'a Row], name: &str, follows: bool) -> Result<Option<Vec<(Ns, Ns)>>> {
        let (mut modes, table) = (Vec::new(), self.cells.table);
        let has_modes = self.cells.text(rows[0], Role::Mode).is_some();
        for &row in rows.iter().take(if has_modes { rows.len() } else { 1 }) {
            let pairs = self.cells.text(row, Role::Mode).map_or(Vec::new(), items).into_iter();
            let pairs: Vec<_> = pairs
                .filter_map(|item| item.split_once(':'))
                .filter(|pair| pair.0.starts_with(|c: char| c.is_ascii_digit()))
                .collect();
            for (period, wcet) in &pairs {
                let mut time =
                    |text, round| self.cells.time_in(row, &table.columns[&Role::Mode], text, round);
                modes.push((time(period, Round::Down)?.unwrap_or(0), time(wcet, Round::Up)?.unwrap_or(0)));
            }
            if pairs.is_empty() {
                let Some(mode) = self.load(row, name, follows)? else { return Ok(None) };
                modes.push(mode);
            }
        }
        Ok(Some(modes))
    }

    fn load(&mut self, row: &'a Row, name: &str, follows: bool) -> Result<Option<(Ns, Ns)>> {
        let needed = if follows { &[Role::Wcet][..] } else { &[Role::Wcet, Role::Period, Role::Rate] };
        if let Some(&role) = needed.iter().rfind(|&&role| self.cells.is_words(row, role)) {
            let text = quoted(self.cells.text(row, role).unwrap_or(""));
            self.account.refuse(
                Obstacle::Unbounded,
                format!("has the {} {text}, which is not a number", role.key()),
                name,
            );
            return Ok(None);
        }
        let period = if self.cells.is_words(row, Role::Period) { None } else { self.cells.period(row)? };
        let mut wcet = self.cells.time(row, Role::Wcet, Round::Up)?;
        if let Some(period) = period.filter(|_| wcet.is_none())
            && let Some(share) = self.utilization(row)?
        {
            self.account.assumed.about("the wcet is the utilization times the period", name);
            wcet = Some(share.times(period.into()).whole(Round::Up));
        }
        let missing = match (period.or(follows.then_some(Ns::MAX)), wcet.filter(|&wcet| wcet > 0)) {
            (Some(period), Some(wcet)) => return Ok(Some((period, wcet))),
            (Some(_), None) => "has no execution time",
            (None, Some(_)) => "has no period",
            (None, None) => "has no period and no execution time",
        };
        self.account.refuse(Obstacle::Unbounded, missing, name);
        Ok(None)
    }

    /// A spreadsheet that saves 25% as text may write 0.25, under a header that still says %.
    fn utilization(&self, row: &'a Row) -> Result<Option<Decimal>> {
        let (cells, share) = (&*self.cells, self.cells.ratio(row, Role::Utilization)?);
        let Some(column) = cells.table.columns.get(&Role::Utilization) else { return Ok(None) };
        let is_small = |row: &Row| {
            row.cell(column.at).is_none_or(|cell| cell.unit().is_none() && cell.size() < Some(1.0))
        };
        if share.is_some()
            && column.unit == Some(Unit::Percent)
            && column.fit != Fit::Chosen
            && cells.table.grid.rows.iter().all(is_small)
        {
            return Err(cells.fault(row, Role::Utilization, "could be a percentage or a fraction").help(format_args!(
                "for fractions, take the % out of the header. For percentages, add --column utilization={:?}",
                column.header
            )));
        }
        Ok(share)
    }

    /// Each lock has its length beside its name, as in `spi: 20us`, or in a column of its own.
    fn add_sections(&mut self, row: &'a Row, process: &mut Process) -> Result<()> {
        let (cells, table) = (*self.cells, self.cells.table);
        let list = |role| cells.text(row, role).map_or(Vec::new(), items);
        let (locks, mut lengths, protocols) = (list(Role::Lock), list(Role::Section), list(Role::Protocol));
        // Beside `a,b`, the comma of `10,20` is no decimal mark.
        if lengths.len() < locks.len() && cells.text(row, Role::Lock).is_some_and(|text| text.contains(',')) {
            lengths = lengths.into_iter().flat_map(|text| text.split(',')).collect();
        }
        if locks.is_empty()
            && self.cells.time(row, Role::Section, Round::Up)?.is_some_and(|length| length > 0)
        {
            self.account.refuse(
                Obstacle::Locks,
                "has a critical section, and no column names its lock",
                &process.name,
            );
        } else if lengths.len() > 1 && lengths.len() != locks.len() {
            return Err(cells.fault(row, Role::Section, "does not have one length for each lock"));
        }
        let mut sections = Sections::default();
        for (nth, item) in locks.into_iter().enumerate() {
            let beside = item.trim_end_matches(')').rsplit_once([':', '=', '(']);
            let beside = beside.filter(|(_, length)| length.trim().starts_with(|c: char| c.is_ascii_digit()));
            let lock = beside.map_or(item, |(lock, _)| lock.trim());
            let length = match (beside, lengths.get(nth).or(lengths.first())) {
                (Some((_, text)), _) => {
                    self.cells.time_in(row, &table.columns[&Role::Lock], text, Round::Up)?
                }
                (None, Some(text)) => {
                    self.cells.time_in(row, &table.columns[&Role::Section], text, Round::Up)?
                }
                (None, None) => None,
            };
            match length {
                Some(length) => sections.add(lock, Section { length, ..Section::default() }),
                None => {
                    let reason = "takes a lock, and no column `section` says for how long";
                    self.account.refuse(Obstacle::Locks, reason, &process.name);
                }
            }
            if let Some(text) = protocols.get(nth).or(protocols.first()) {
                let found = PROTOCOLS.iter().find(|(_, words)| starts_with_one_of(words, &squeezed(text)));
                let fault = |cause| cells.fault(row, Role::Protocol, cause);
                let &(protocol, _) =
                    found.ok_or_else(|| fault("is not plain, inherit, ceiling, mpcp or msrp"))?;
                if self.protocols.insert(lock.into(), protocol).is_some_and(|other| other != protocol) {
                    return Err(fault("is not the protocol that an earlier row gives this lock"));
                }
            }
        }
        sections.iter().for_each(|(lock, section)| process.sections.add(lock, section.clone()));
        Ok(())
    }

    /// Sets whether `process` is a handler. Whether it is sporadic.
    fn kind(&mut self, row: &'a Row, process: &mut Process) -> Result<bool> {
        let (cells, table) = (&*self.cells, self.cells.table);
        process.interrupt = cells.answer(row, Role::Interrupt)?.unwrap_or(false);
        let mut is_sporadic =
            cells.answer(row, Role::Sporadic)?.or(cells.answer(row, Role::Periodic)?.map(|yes| !yes));
        let columns = table.columns.get(&Role::Kind).into_iter().chain(&table.rivals);
        for text in
            columns.filter(|column| column.role == Role::Kind).filter_map(|column| text_in(row, column))
        {
            let (whole, parts) = (squeezed(text), super::words::parts(text));
            let is = |words| {
                starts_with_one_of(words, &whole) || parts.iter().any(|part| starts_with_one_of(words, part))
            };
            process.interrupt |= is(HANDLERS);
            process.non_preemptive |= whole.contains("nonpreempt");
            if is(COOPERATIVE) {
                process.cooperative = Some(process.longest_wcet());
            }
            if is(SPORADIC) || is(PERIODIC) {
                is_sporadic = Some(is(SPORADIC) || is_sporadic == Some(true));
            } else if !is(HANDLERS) && !is(COOPERATIVE) && !whole.contains("preempt") {
                self.account.assumed.about("these kinds of task are periodic threads", text);
            }
        }
        let says_so = |role| {
            table.columns.get(&role).is_some_and(|column| column.is_sporadic)
                && cells.text(row, role).is_some()
        };
        Ok(is_sporadic.unwrap_or(says_so(Role::Period) || says_so(Role::Rate)))
    }

    fn preemption(&mut self, row: &'a Row, process: &mut Process) -> Result<()> {
        let (cells, name) = (*self.cells, process.name.clone());
        let text = cells.text(row, Role::Preemptive).unwrap_or("");
        let is = |words| starts_with_one_of(words, &squeezed(text));
        match cells.flag(row, Role::Preemptive) {
            Some(yes) => process.non_preemptive |= !yes,
            None if is(NON_PREEMPTIVE) => process.non_preemptive = true,
            None if is(COOPERATIVE) => process.cooperative = Some(process.longest_wcet()),
            None if text.is_empty() || is(PREEMPTIVE) => {}
            None => self.account.refuse(
                Obstacle::Unknown,
                format!("has the unknown kind of preemption {}", quoted(text)),
                &name,
            ),
        }
        process.non_preemptive |= cells.answer(row, Role::NonPreemptive)? == Some(true);
        let has_unit =
            cells.table.columns.get(&Role::Cooperative).is_some_and(|column| column.unit.is_some());
        match cells.flag(row, Role::Cooperative).filter(|_| !has_unit) {
            Some(true) => process.cooperative = Some(process.longest_wcet()),
            Some(false) => {}
            None => {
                process.cooperative =
                    self.cells.time(row, Role::Cooperative, Round::Up)?.or(process.cooperative)
            }
        }
        if process.cooperative >= Some(process.longest_wcet()) {
            self.account
                .assumed
                .about("cooperative with no yield points, so a whole job is one stretch", &name);
        }
        // A task that names no core may come to run under the scheduler of any.
        let is_its = |&(core, _): &(_, _)| process.cores.is_empty() || process.cores.contains(&core);
        let of_cores = self.cores.all.iter_enumerated().filter(is_its).filter_map(|(_, core)| core.scheduler);
        for scheduler in of_cores.chain(cells.text(row, Role::Scheduler)).collect::<Vec<_>>() {
            match policy(scheduler) {
                Policy::Preemptive(rule) => process.monotonic = rule,
                Policy::NonPreemptive => process.non_preemptive = true,
                Policy::Other => self.account.refuse(
                    Obstacle::Schedulers,
                    format!("runs under {}", quoted(scheduler)),
                    &name,
                ),
            }
        }
        Ok(())
    }

    fn communication(&mut self, row: &'a Row, process: &mut Process) -> Result<()> {
        if let Some(text) = self.cells.text(row, Role::Communication) {
            let found = COMMUNICATION.iter().find(|(_, words)| starts_with_one_of(words, &squeezed(text)));
            match found {
                Some(&(kind, _)) => process.communication = Some(kind),
                None => self.account.assumed.about("these kinds of communication are direct", text),
            }
        }
        let has_unit = self.cells.table.columns.get(&Role::Let).is_some_and(|column| column.unit.is_some());
        if let Some(yes) =
            self.cells.flag(row, Role::Let).filter(|_| !has_unit && self.cells.is_words(row, Role::Let))
        {
            process.communication = yes.then_some(Communication::Let).or(process.communication);
        } else if let Some(time @ 1..) = self.cells.time(row, Role::Let, Round::Down)? {
            if process.deadline.is_some_and(|deadline| deadline < time) {
                return Err(self.cells.fault(row, Role::Let, "is longer than the task's deadline"));
            }
            (process.communication, process.deadline) = (Some(Communication::Let), Some(time));
        }
        Ok(())
    }
}
