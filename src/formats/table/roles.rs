//! The role of each column of a table. Every column is used, is known to be harmless, or stops the import.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::columns::{Column, Fit, Role, Unit, column, stated_unit};
use super::contents::{Contents, contents, is_data, is_within};
use super::grid::{Cell, Grid, Row};
use super::header::{Holds, Part, holds};
use super::priority::stated_direction;
use super::vocabulary::{
    CORES, HANDLERS, LOCKS, NO, PERIODIC, SPORADIC, YES, has_one_of, is_one_of, starts_with_one_of,
};
use super::words::{folded, squeezed};
use crate::error::{Error, Result};
use crate::formats::options::{Obstacle, Options, Urgent};
use crate::input::{listed, quoted};

pub struct Table {
    /// Without the header and what is above it.
    pub grid: Grid,
    pub holds: Holds,
    pub columns: HashMap<Role, Column>,
    /// Further columns of a role, such as a measured time beside the wcet. None may be the more demanding.
    pub rivals: Vec<Column>,
    /// If each row is a function: the column that names it. That of [`Role::Name`] then names its task.
    pub functions: Option<Column>,
    /// Those that give the units of others.
    pub units: Vec<Column>,
    /// The headers of the other columns.
    pub unused: Vec<String>,
    /// One past the last column that has a header.
    pub width: usize,
    /// What its titles and remarks say of all its times, and of its priorities.
    pub unit: Option<Unit>,
    pub urgent: Option<(Urgent, String)>,
}

/// Whether `part` could be meant as the tasks, even if it cannot be read as it is.
pub fn may_hold_tasks(part: &Part) -> bool {
    let has = |roles: [Role; 2]| {
        part.columns.iter().any(|column| roles.contains(&column.role) && column.is_known())
    };
    let contents = contents(&part.grid);
    let is_open = |column: &Column| {
        column.fit >= Fit::Vague && contents.get(&column.at).is_some_and(Contents::has_numbers)
    };
    let signs = [
        has([Role::Period, Role::Rate]),
        has([Role::Wcet, Role::Utilization]),
        part.columns.iter().any(is_open),
    ];
    holds(&part.columns)
        .map_or(signs.into_iter().filter(|&sign| sign).count() > 1, |holds| holds == Holds::Tasks)
}

struct Reader<'a> {
    grid: &'a Grid,
    /// The file and the header's line.
    place: String,
    columns: Vec<Column>,
    contents: BTreeMap<usize, Contents<'a>>,
}

impl Table {
    /// `has_cores` says whether a table of cores comes with it.
    pub fn new(part: Part, has_cores: bool, options: &Options) -> Result<Self> {
        let Part { grid, columns, line, titles } = part;
        let (is_bare, width) = (columns.is_empty(), columns.last().map(|column| column.at + 1));
        let mut reader = Reader {
            grid: &grid,
            place: format!("{}:{line}", grid.name),
            columns,
            contents: contents(&grid),
        };
        reader.add_unheaded(options);
        if is_bare {
            reader.guess_all()?;
        }
        reader.read_contents(has_cores)?;
        let holds = holds(&reader.columns).ok_or_else(|| reader.lacks())?;
        let mut table = Self {
            grid: Grid::default(),
            holds,
            columns: HashMap::new(),
            rivals: Vec::new(),
            functions: None,
            units: Vec::new(),
            unused: Vec::new(),
            width: width.or(reader.columns.last().map(|column| column.at + 1)).unwrap_or(0),
            unit: None,
            urgent: None,
        };
        reader.assign(&mut table, options)?;
        let has = |row: &Row, role| {
            table.columns.get(&role).and_then(|column| row.cell(column.at)).is_some_and(Cell::is_quantity)
        };
        if let Some(row) =
            titles.iter().find(|row| has(row, Role::Wcet) && (has(row, Role::Period) || has(row, Role::Rate)))
        {
            return Err(Error::new(format!(
                "{}:{}: this row looks like a task, but is above the header",
                grid.name, row.line
            ))
            .help("move it under the header, or remove it"));
        }
        let remarks =
            titles.iter().chain(grid.rows.iter().filter(|row| !is_data(row))).take(super::grid::FIRST_ROWS);
        let remarks: Vec<_> = remarks.map(Row::text).collect();
        let units: Vec<_> = remarks.iter().filter_map(|text| stated_unit(text)).collect();
        table.unit = units.first().copied().filter(|first| units.iter().all(|unit| unit == first));
        table.urgent =
            table.columns.get(&Role::Priority).and_then(|column| stated_direction(column, &remarks));
        let columns = reader.columns;
        let mut table = Self { grid, ..table };
        if holds == Holds::Tasks {
            super::functions::find(&mut table, &columns, options);
        }
        Ok(table)
    }
}

impl<'a> Reader<'a> {
    fn of(&self, column: &Column) -> &Contents<'a> {
        static EMPTY: Contents<'static> = Contents(Vec::new());
        self.contents.get(&column.at).unwrap_or(&EMPTY)
    }

    fn find(&self, role: Role) -> Option<usize> {
        self.columns.iter().position(|column| column.role == role && column.is_known())
    }

    fn set(&mut self, nth: usize, role: Role) {
        let fit = if role == Role::Ignore { Fit::Unknown } else { Fit::Contents };
        (self.columns[nth].role, self.columns[nth].fit) = (role, fit);
    }

    /// Adds the columns that have cells and no header. Past the last header, a comma may have split a cell.
    fn add_unheaded(&mut self, options: &Options) {
        let headed: HashSet<_> = self.columns.iter().map(|column| column.at).collect();
        let last = self.columns.last().map_or(usize::MAX, |column| column.at);
        let is_tail =
            matches!(self.grid.separator, Some(b',' | b' ')) || holds(&self.columns) == Some(Holds::Chains);
        for &at in self.contents.keys().filter(|at| !headed.contains(at) && (**at < last || !is_tail)) {
            self.columns.push(Column { header: (at + 1).to_string(), ..column(at, "", &options.column) });
        }
        self.columns.sort_by_key(|column| column.at);
    }

    /// With no header, only a name and two times can be told apart: the shorter is the wcet.
    fn guess_all(&mut self) -> Result<()> {
        let first = self.grid.rows.iter().find(is_data);
        let is_open =
            |&nth: &usize| self.columns[nth].fit == Fit::Unknown && self.of(&self.columns[nth]).has_numbers();
        let mut open: Vec<_> = (0..self.columns.len()).filter(is_open).collect();
        let wanted: Vec<_> =
            [Role::Wcet, Role::Period].into_iter().filter(|&role| self.find(role).is_none()).collect();
        if open.len() > wanted.len() && self.of(&self.columns[open[0]]).is_counter() {
            open.remove(0);
        }
        let at = |nth: usize| self.columns[nth].at;
        let is_rate =
            |nth: usize| self.of(&self.columns[nth]).all(|cell| matches!(cell.unit(), Some(Unit::Rate(_))));
        let has_data = first.is_some_and(|row| row.cells.iter().any(Cell::is_quantity));
        let found = match (&open[..], wanted.len()) {
            _ if !has_data => None,
            (_, 0) => Some(Vec::new()),
            (&[only], 1) => Some(vec![only]),
            (&[one, other], 2) if is_rate(one) != is_rate(other) => {
                Some(if is_rate(one) { vec![other, one] } else { vec![one, other] })
            }
            (&[one, other], 2) if is_within(self.grid, at(one), at(other)) => Some(vec![one, other]),
            (&[one, other], 2) if is_within(self.grid, at(other), at(one)) => Some(vec![other, one]),
            _ => None,
        };
        let Some(found) = found else {
            let advice = if has_data {
                "add one, such as name,period,wcet, or count the columns from 1, as in --column wcet=2 --column period=3"
            } else {
                "add one, such as name,period,wcet, or name yours, as in --column period=Takt --column wcet=\"Max load\""
            };
            return Err(Error::new(format!("{} has no header row that names its columns", self.grid.name))
                .help(advice));
        };
        found.into_iter().zip(wanted).for_each(|(nth, role)| self.set(nth, role));
        Ok(())
    }

    /// Settles what the headers leave open by what the cells hold.
    fn read_contents(&mut self, has_cores: bool) -> Result<()> {
        for nth in 0..self.columns.len() {
            if let Some(role) = self.role_by_contents(&self.columns[nth], has_cores)? {
                self.set(nth, role);
            }
        }
        self.tell_t_from_p()?;
        let rows = self.grid.rows.iter().filter(is_data).count();
        let is_open = |column: &Column| column.fit == Fit::Unknown;
        let names = self.columns.iter().position(|column| is_open(column) && self.of(column).is_names(rows));
        let counter = self.columns.iter().position(|column| is_open(column) && self.of(column).is_counter());
        if let Some(nth) = names
            .or(counter.filter(|&nth| {
                nth == 0 && (self.columns[0].header != "1" || self.of(&self.columns[0]).0[0].text == "1")
            }))
            .filter(|_| self.find(Role::Name).is_none())
        {
            self.set(nth, Role::Name);
        }
        Ok(())
    }

    /// None leaves its role as it is.
    fn role_by_contents(&self, column: &Column, has_cores: bool) -> Result<Option<Role>> {
        let (cells, has) = (self.of(column), |role| self.find(role).is_some());
        let is_kind = |cell: &Cell| {
            [HANDLERS, SPORADIC, PERIODIC]
                .iter()
                .any(|words| starts_with_one_of(words, &squeezed(&cell.text)))
        };
        let is_core = |cell: &Cell| {
            let name = squeezed(&cell.text);
            name.ends_with(|c: char| c.is_ascii_digit())
                && is_one_of(CORES, name.trim_end_matches(|c: char| c.is_ascii_digit()))
        };
        let is_flag = |cell: &Cell| [YES, NO].iter().any(|words| is_one_of(words, &folded(&cell.text)));
        let is_plain_kind =
            |cell: &Cell| is_kind(cell) && !cell.text.contains(|c: char| c.is_ascii_digit() || c == '_');
        Ok(match (column.role, column.fit) {
            (_, Fit::Chosen) => None,
            (Role::Resource, _) => Some(self.core_or_lock(column, has_cores)?),
            (Role::Period, Fit::Symbol) if cells.is_words() && !has(Role::Name) => Some(Role::Name),
            (role, Fit::Symbol | Fit::Vague)
                if role.is_time() && cells.is_words() && !cells.has_numbers() =>
            {
                Some(Role::Ignore)
            }
            // As in "Deadline type", beside the deadline.
            (role, _)
                if role.is_time()
                    && cells.is_words()
                    && !cells.has_numbers()
                    && self
                        .columns
                        .iter()
                        .any(|other| other.role == role && self.of(other).has_numbers()) =>
            {
                Some(Role::Ignore)
            }
            (Role::Section, _) if column.is("section") && cells.is_words() && !cells.has_numbers() => {
                Some(Role::Ignore)
            }
            (Role::Unit, _) if !cells.all(|cell| Unit::parse(&cell.text).is_some()) => Some(Role::Ignore),
            (Role::Kind, _) if cells.has_numbers() => Some(match cells.0[0].unit() {
                _ if column.is("arrival") && (has(Role::Period) || has(Role::Rate)) => Role::Offset,
                Some(Unit::Time(_) | Unit::Rate(_)) if !has(Role::Period) => Role::Period,
                _ if column.unit.is_some() && !has(Role::Period) => Role::Period,
                _ => Role::Ignore,
            }),
            (Role::Interrupt, _) if !cells.all(is_flag) && !has(Role::Name) && cells.is_words() => {
                Some(Role::Name)
            }
            (Role::Name, _) if column.unit.is_some_and(|unit| unit != Unit::Ticks) && cells.has_numbers() => {
                Some(Role::Ignore)
            }
            (Role::Ignore, Fit::Unknown) if cells.all(is_plain_kind) && has(Role::Name) => Some(Role::Kind),
            (Role::Ignore, Fit::Unknown) if cells.all(is_core) && !has(Role::Core) => Some(Role::Core),
            _ => None,
        })
    }

    fn core_or_lock(&self, column: &Column, has_cores: bool) -> Result<Role> {
        let (cells, has) = (self.of(column), |role| self.find(role).is_some());
        let is = |words| move |cell: &Cell| has_one_of(words, &folded(&cell.text));
        if holds(&self.columns) == Some(Holds::Cores) {
            Ok(Role::Core)
        } else if cells.0.is_empty()
            || has(Role::Section)
            || has(Role::Blocking)
            || has(Role::Core)
            || cells.0.iter().copied().any(is(LOCKS))
        {
            Ok(Role::Lock)
        } else if has_cores || cells.all(is(CORES)) {
            Ok(Role::Core)
        } else {
            let header = &column.header;
            Err(Error::new(format!(
                "{}: the column {} could name cores or locks",
                self.place,
                quoted(header)
            ))
            .help(format_args!("say which with --column core={header:?} or --column lock={header:?}")))
        }
    }

    /// Beside `p`, a column `t` that counts the rows may be the task, and `p` the period.
    fn tell_t_from_p(&mut self) -> Result<()> {
        let symbol = |role| self.find(role).filter(|&nth| self.columns[nth].fit == Fit::Symbol);
        let p = symbol(Role::Priority).filter(|_| self.find(Role::Rate).is_none());
        let (Some(p), t) = (p, self.find(Role::Period)) else { return Ok(()) };
        let fits = |nth: usize| {
            self.find(Role::Wcet)
                .is_none_or(|wcet| is_within(self.grid, self.columns[wcet].at, self.columns[nth].at))
        };
        let Some(t) = t else {
            self.set(p, Role::Period);
            return Ok(());
        };
        let (column, cells) = (&self.columns[t], self.of(&self.columns[t]));
        let are_numbers = cells.all(|cell| cell.text.parse::<u32>().is_ok()) && column.unit.is_none();
        if column.fit != Fit::Symbol || self.find(Role::Name).is_some() || !are_numbers || !fits(p) {
            return Ok(());
        } else if cells.is_counter() && !fits(t) {
            self.set(t, Role::Name);
            self.set(p, Role::Period);
        } else if cells.is_counter() || !fits(t) {
            let (t, p) = (&column.header, &self.columns[p].header);
            return Err(Error::new(format!(
                "{}: either {} or {} could be the period",
                self.place,
                quoted(t),
                quoted(p)
            ))
            .help(format_args!(
                "say which with --column period={t}, or --column name={t} --column period={p}"
            )));
        }
        Ok(())
    }

    fn lacks(&self) -> Error {
        let is_paced = self.find(Role::Period).or(self.find(Role::Rate)).is_some();
        if !is_paced && self.find(Role::Job).is_some() {
            return Error::new(format!("{} lists single jobs, and not tasks with periods", self.grid.name))
                .help("give a row for each task, with its period and its wcet");
        }
        let (what, key) =
            if is_paced { ("execution time", "wcet") } else { ("period or the rate", "period") };
        let headers = listed(self.columns.iter().map(|column| column.header.as_str()));
        Error::new(format!("{}: no column gives the {what}: the headers are {headers}", self.place))
            .help(format_args!("add a column `{key}`, or name yours with --column {key}=HEADER"))
    }

    /// Gives each role its best column, and accounts for all the others.
    fn assign(&self, table: &mut Table, options: &Options) -> Result<()> {
        let standing = |column: &Column| {
            let is_numbered = column.role == Role::Name && !self.of(column).is_words();
            (column.fit != Fit::Chosen && is_numbered, column.fit, column.word.map(|entry| entry.rank))
        };
        let mut ordered: Vec<_> = self.columns.iter().collect();
        ordered.sort_by_key(|column| standing(column));
        let mut unknown = Vec::new();
        for column in ordered {
            let (role, cells) = (column.role, self.of(column));
            let first = table.columns.get(&role);
            let is_needed = matches!(role, Role::Period | Role::Rate | Role::Wcet)
                && !(role == Role::Rate && self.find(Role::Period).is_some());
            if role == Role::Unit {
                table.units.push(column.clone());
            } else if role != Role::Ignore
                && first.is_none()
                && (column.fit < Fit::Vague || (column.fit == Fit::Vague && is_needed))
            {
                table.columns.insert(role, column.clone());
            } else if let Some(first) =
                first.filter(|first| role != Role::Name && standing(first) == standing(column))
            {
                let (one, other, key) = (quoted(&first.header), quoted(&column.header), role.key());
                return Err(Error::new(format!("{}: both {one} and {other} could be the {key}", self.place))
                    .help(format_args!(
                        "choose one by its header or its number, as in --column {key}={} --column ignore={}",
                        first.at + 1,
                        column.at + 1
                    )));
            } else if first.is_some_and(|first| first.fit != Fit::Chosen)
                && column.fit <= Fit::Word
                && (role.is_time() || role == Role::Kind)
            {
                table.rivals.push(column.clone());
            } else {
                let is_harmless = match column.fit {
                    Fit::Aside => first.is_some(),
                    Fit::Chosen | Fit::Bound | Fit::Word => {
                        matches!(role, Role::Ignore | Role::Name)
                            || first.is_some_and(|first| first.fit == Fit::Chosen)
                    }
                    Fit::Symbol | Fit::Contents | Fit::Vague | Fit::Unknown => false,
                };
                let is_counter = cells.is_counter()
                    && column.unit.is_none()
                    && role == Role::Ignore
                    && column.at == self.columns[0].at;
                let names_a_role = column.fit == Fit::Vague && !cells.0.is_empty() && first.is_none();
                if !is_harmless && !is_counter && (cells.has_numbers() || names_a_role) {
                    unknown.push(column);
                }
                table.unused.push(column.header.clone());
            }
        }
        unknown.sort_by_key(|column| column.at);
        let Some(first) = unknown.first().filter(|_| !options.allows(Obstacle::Unknown)) else {
            return Ok(());
        };
        let (header, key) =
            (&first.header, if first.role == Role::Ignore { "KEY".into() } else { first.role.key() });
        let headers = listed(unknown.iter().map(|column| column.header.as_str()));
        let what = if unknown.len() == 1 { "the column" } else { "the columns" };
        Err(Error::new(format!("{}: {what} {headers} could affect timing, and it is not known how", self.place)).help(format_args!(
            "say what a column holds with --column {key}={header:?}, or pass over it with --column ignore={header:?}. \
             --without unknown passes over all of them"
        )))
    }
}
