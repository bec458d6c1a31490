//! The values in a table's cells. A wrong one is an error that names its line and its column.

use std::fmt::Display;

use super::columns::{Role, Unit};
use super::grid::{Kind, Row};
use super::header::Table;
use super::numerals::{self, Misread};
use crate::error::{Error, Result};
use crate::formats::number::{Decimal, Round, cycles_to_time};
use crate::formats::options::{Mark, Options};
use crate::input::quoted;
use crate::time::Ns;

const NOTHING: [&str; 14] =
    ["-", "--", "–", "—", "n/a", "na", "n.a.", "#n/a", "none", "null", "nan", "?", "tbd", "unknown"];
const NUMBERS: [Role; 11] = [
    Role::Period,
    Role::Rate,
    Role::MaxGap,
    Role::Wcet,
    Role::Utilization,
    Role::Deadline,
    Role::Offset,
    Role::Jitter,
    Role::Suspends,
    Role::Blocking,
    Role::Speed,
];

pub struct Cells<'a> {
    pub table: &'a Table,
    options: &'a Options,
    clock: Option<u64>,
    mark: Option<Mark>,
    /// Whether a cell has counted cycles, and whether one has needed `--unit`.
    pub clocked: bool,
    pub used_unit: bool,
}

impl<'a> Cells<'a> {
    pub fn new(table: &'a Table, clock: Option<u64>, options: &'a Options) -> Self {
        let cells = table
            .grid
            .rows
            .iter()
            .flat_map(|row| NUMBERS.iter().filter_map(|role| row.cell(table.columns.get(role)?.at)));
        let terms = cells
            .filter(|cell| cell.kind == Kind::Text)
            .filter_map(|cell| numerals::terms(&cell.text))
            .flatten();
        let marks: Vec<_> = terms.filter_map(|term| numerals::evidence(term.digits)).collect();
        let mark = marks.first().copied().filter(|first| marks.iter().all(|mark| mark == first));
        Self { table, options, clock, mark: options.decimal.or(mark), clocked: false, used_unit: false }
    }

    /// None where the cell is empty or says that it has no value.
    pub fn text(&self, row: &'a Row, role: Role) -> Option<&'a str> {
        let text = row.cell(self.table.columns.get(&role)?.at)?.text.as_str();
        let is_nothing = role != Role::Name && NOTHING.iter().any(|word| text.eq_ignore_ascii_case(word));
        // An apostrophe keeps a spreadsheet from taking the rest as a formula.
        (!is_nothing).then(|| {
            text.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(text)
        })
    }

    pub fn fault(&self, row: &'a Row, role: Role, cause: impl Display) -> Error {
        let header = self.table.columns.get(&role).map_or(String::new(), |column| quoted(&column.header));
        let value = quoted(self.text(row, role).unwrap_or(""));
        let text = format!("{}:{}: {value} in the column {header} {cause}", self.table.grid.name, row.line);
        Error::new(text.replace(char::is_control, " "))
    }

    /// Whether the cell holds words, such as the name of a constant, where a number should be.
    pub fn is_words(&self, row: &'a Row, role: Role) -> bool {
        self.text(row, role).is_some_and(|text| !text.contains(|c: char| c.is_ascii_digit()))
    }

    /// Each term of the cell's sum: whether it is taken away, its size and its unit.
    fn terms(&self, row: &'a Row, role: Role) -> Result<Vec<(bool, Decimal, Option<Unit>)>> {
        let Some(text) = self.text(row, role) else { return Ok(Vec::new()) };
        let column = &self.table.columns[&role];
        let kind = row.cell(column.at).map_or(Kind::Text, |cell| cell.kind);
        if kind == Kind::Date {
            return Err(self
                .fault(row, role, "is a date or a time of day")
                .help("format the cell as a number, and type it again"));
        }
        let not_a_number =
            || self.fault(row, role, "is not a number").help("write it as in 1.5, 1.5ms or 200Hz");
        let terms = numerals::terms(text).ok_or_else(not_a_number)?;
        let last_unit = terms.last().and_then(|term| term.unit).or(column.unit);
        let read = |term: &numerals::Term<'_>| {
            // Where commas separate the cells, decimals have points unless the table shows otherwise.
            let has_point = self.table.grid.separator != Some(b';') && !term.digits.contains(',');
            let mark = if kind == Kind::Number {
                Some(Mark::Point)
            } else {
                self.mark.or(has_point.then_some(Mark::Point))
            };
            match numerals::read(term.digits, mark) {
                Ok(number) => Ok((term.negative, number, term.unit.or(last_unit))),
                Err(Misread::NotANumber) => Err(not_a_number()),
                Err(Misread::Ambiguous) => Err(self
                    .fault(row, role, "has a mark that could set apart decimals or thousands")
                    .help("give the decimal mark: --decimal point or --decimal comma")),
            }
        };
        terms.iter().map(read).collect()
    }

    /// A time. In a period's place, a rate gives its period.
    pub fn time(&mut self, row: &'a Row, role: Role, round: Round) -> Result<Option<Ns>> {
        let terms = self.terms(row, role)?;
        let mut sum = 0i128;
        for &(negative, number, unit) in &terms {
            let is_rate = matches!(role, Role::Period | Role::Rate) && terms.len() == 1;
            let period = |shift| Decimal::from(1).shifted(9).over(number.shifted(shift), round);
            let time = match (unit, self.options.unit, self.clock) {
                _ if number.is_zero() => 0,
                (Some(Unit::Time(shift)), ..) => number.shifted(shift).whole(round),
                (Some(Unit::Rate(shift)), ..) if is_rate => period(shift),
                (None, ..) if is_rate && role == Role::Rate => period(0),
                (Some(Unit::Cycles), _, Some(rate)) => {
                    self.clocked = true;
                    cycles_to_time(number, rate)
                }
                (Some(Unit::Cycles), ..) => {
                    return Err(self
                        .fault(row, role, "counts cycles")
                        .help("give the clock, as in --clock 200MHz"));
                }
                (None | Some(Unit::Ticks), Some(shift), _) => {
                    self.used_unit = true;
                    number.shifted(shift).whole(round)
                }
                (None | Some(Unit::Ticks), None, _) => {
                    return Err(self
                        .fault(row, role, "has no unit")
                        .help("give the unit of such times with --unit, as in --unit us"));
                }
                (Some(_), ..) => return Err(self.fault(row, role, "is not a time")),
            };
            sum += i128::from(time) * if negative { -1 } else { 1 };
        }
        if sum < 0 {
            return Err(self.fault(row, role, "is negative"));
        }
        Ok((!terms.is_empty()).then(|| sum.try_into().unwrap_or(Ns::MAX)))
    }

    /// A number with no dimension, such as 0.25 or 25%.
    pub fn ratio(&self, row: &'a Row, role: Role) -> Result<Option<Decimal>> {
        match self.terms(row, role)?[..] {
            [] => Ok(None),
            [(false, number, None)] => Ok(Some(number)),
            [(false, number, Some(Unit::Percent))] => Ok(Some(number.shifted(-2))),
            _ => Err(self.fault(row, role, "is not a plain number or a percentage")),
        }
    }

    pub fn priority(&self, row: &'a Row) -> Result<Option<i64>> {
        let read =
            |text: &str| whole(text).ok_or_else(|| self.fault(row, Role::Priority, "is not a whole number"));
        self.text(row, Role::Priority).map(read).transpose()
    }

    /// Yes or no, where it says either.
    pub fn flag(&self, row: &'a Row, role: Role) -> Option<bool> {
        let text = self.text(row, role)?.to_lowercase();
        let yes =
            ["yes", "y", "true", "1", "x", "✓", "ja", "wahr", "oui", "vrai", "on"].contains(&text.as_str());
        (yes || ["no", "n", "false", "0", "nein", "falsch", "non", "faux", "off"].contains(&text.as_str()))
            .then_some(yes)
    }
}

/// A whole number, which a spreadsheet may have given decimals.
pub fn whole(text: &str) -> Option<i64> {
    let (number, decimals) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let is_whole = decimals.len() != 3 && decimals.bytes().all(|digit| digit == b'0');
    number.trim_start_matches('\'').replace('−', "-").parse::<i32>().ok().filter(|_| is_whole).map(i64::from)
}
