//! The values in a table's cells. A wrong one is an error that names its line and its column.

use std::fmt::Display;

use super::columns::{Column, Role, Unit};
use super::grid::{Kind, Row};
use super::marks;
use super::numerals::{self, Misread};
use super::roles::Table;
use super::vocabulary::{ENDLESS, IMPLICIT, NO, NOT_KNOWN, YES, is_one_of};
use super::words::folded;
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::formats::number::{Decimal, Round, cycles_to_time};
use crate::formats::options::{Mark, Options};
use crate::input::quoted;
use crate::time::Ns;

#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub table: &'a Table,
    pub options: &'a Options,
    pub clock: Option<u64>,
    pub mark: Option<Mark>,
    /// Whether a cell has counted cycles, and whether one has needed `--unit`.
    pub clocked: bool,
    pub used_unit: bool,
}

/// Whether it is taken away, its size and its unit.
type Term = (bool, Decimal, Option<Unit>);

impl<'a> Cells<'a> {
    pub fn new(table: &'a Table, clock: Option<u64>, options: &'a Options, account: &mut Account) -> Self {
        let cells = Self { table, options, clock, mark: None, clocked: false, used_unit: false };
        Self { mark: marks::decide(&cells, options, account), ..cells }
    }

    /// None where the cell is empty or says that it has no value.
    pub fn text(&self, row: &'a Row, role: Role) -> Option<&'a str> {
        text_in(row, self.table.columns.get(&role)?)
    }

    /// None also where it says that the value is not known, which leaves a choice to `plan`.
    pub fn known(&self, row: &'a Row, role: Role) -> Option<&'a str> {
        self.text(row, role).filter(|text| !is_one_of(NOT_KNOWN, &folded(text)))
    }

    pub fn fault(&self, row: &'a Row, role: Role, cause: impl Display) -> Error {
        self.fault_in(row, &self.table.columns[&role], cause)
    }

    pub fn fault_in(&self, row: &'a Row, column: &Column, cause: impl Display) -> Error {
        let (value, header) = (quoted(text_in(row, column).unwrap_or("")), quoted(&column.header));
        let text = format!("{}:{}: {value} in the column {header} {cause}", self.table.grid.name, row.line);
        Error::new(text.replace(char::is_control, " "))
    }

    /// Fails if a cell that the row needs holds an error, or a formula that was never computed.
    pub fn check(&self, row: &'a Row) -> Result<()> {
        let is_spare =
            |column: &Column| column.role == Role::Utilization && self.text(row, Role::Wcet).is_some();
        let is_error = |column: &&Column| row.cell(column.at).is_some_and(|cell| cell.kind == Kind::Error);
        let columns = self.table.columns.values().chain(&self.table.units).filter(is_error);
        match columns.filter(|column| !is_spare(column)).min_by_key(|column| column.at) {
            None => Ok(()),
            Some(column) if text_in(row, column).is_some_and(|text| text.starts_with('=')) => Err(self
                .fault_in(row, column, "is a formula with no saved value")
                .help("open the file in a spreadsheet program, and save it again")),
            Some(column) => Err(self
                .fault_in(row, column, "is an error, and not a value")
                .help("mend or clear that cell")),
        }
    }

    /// Whether the cell holds words, such as the name of a constant, where a number should be.
    pub fn is_words(&self, row: &'a Row, role: Role) -> bool {
        self.text(row, role).is_some_and(|text| !text.contains(|c: char| c.is_ascii_digit()))
    }

    /// The unit of the numbers in `column` that carry none.
    fn unit(&self, row: &'a Row, column: &Column) -> Option<Unit> {
        let units = &self.table.units;
        let is_shared = |unit: &Column| {
            units.len() == 1 && column.unit.is_none() && column.role.is_time() && unit.unit_of.is_none()
        };
        let is_ours = |unit: &&Column| {
            unit.unit_of.map_or(unit.at == column.at + 1 || is_shared(unit), |role| role == column.role)
        };
        let of_row = units.iter().find(is_ours).and_then(|unit| Unit::parse(text_in(row, unit)?));
        column.unit.or(of_row).or(self.table.unit.filter(|_| column.role.is_time()))
    }

    /// The terms of the sum in `text`, which is all or a part of a cell.
    fn terms(&self, row: &'a Row, column: &Column, text: &str) -> Result<Vec<Term>> {
        let kind = row.cell(column.at).map_or(Kind::Text, |cell| cell.kind);
        if kind == Kind::Date {
            return Err(self
                .fault_in(row, column, "is a date or a time of day")
                .help("format the cell as a number, and type it again"));
        }
        let not_a_number =
            || self.fault_in(row, column, "is not a number").help("write it as in 1.5, 1.5ms or 200Hz");
        let terms = numerals::terms(text).ok_or_else(not_a_number)?;
        let last_unit = terms.last().and_then(|term| term.unit).or(self.unit(row, column));
        let mark = if kind == Kind::Number { Some(Mark::Point) } else { self.mark };
        let read = |term: &numerals::Term<'_>| match numerals::read(term.digits, mark) {
            Ok(number) => Ok((term.negative, number, term.unit.or(last_unit))),
            Err(Misread::NotANumber) => Err(not_a_number()),
            Err(Misread::Ambiguous) => Err(self
                .fault_in(row, column, "has a mark that could set apart decimals or thousands")
                .help(marks::ADVICE)),
        };
        terms.iter().map(read).collect()
    }

    /// The period, or that of the rate. None for 0 and -1.
    pub fn period(&mut self, row: &'a Row) -> Result<Option<Ns>> {
        let period = self.time(row, Role::Period, Round::Down)?.filter(|&period| period > 0);
        let of_rate = self.time(row, Role::Rate, Round::Down);
        let (Some(period), Ok(Some(of_rate @ 1..))) = (period, &of_rate) else {
            return if period.is_some() { Ok(period) } else { Ok(of_rate?.filter(|&period| period > 0)) };
        };
        // One of the two is often rounded from the other.
        if period.abs_diff(*of_rate) > period / 10 {
            return Err(self
                .fault(row, Role::Rate, "does not agree with the period")
                .help("mend one, or pass over it with --column ignore=HEADER"));
        }
        Ok(Some(period))
    }

    /// A time, which no other column of its role may outdo. Those stand in where its own cell is empty.
    pub fn time(&mut self, row: &'a Row, role: Role, round: Round) -> Result<Option<Ns>> {
        let table = self.table;
        let Some(column) = table.columns.get(&role) else { return Ok(None) };
        let mut read = |column: &Column| {
            text_in(row, column).map_or(Ok(None), |text| self.time_in(row, column, text, round))
        };
        let (mut time, mut outdone) = (read(column)?, None);
        let is_given = time.is_some();
        for rival in table.rivals.iter().filter(|rival| rival.role == role) {
            let other = read(rival)?.filter(|&other| other > 0);
            if other.is_some_and(|other| {
                time.is_none_or(|time| if round == Round::Up { other > time } else { other < time })
            }) {
                (time, outdone) = (other, Some(rival).filter(|_| is_given));
            }
        }
        let Some(rival) = outdone else { return Ok(time) };
        let (key, header) = (role.key(), quoted(&column.header));
        Err(self
            .fault_in(row, rival, format_args!("could be the {key} too, and is more demanding than {header}"))
            .help(format_args!("choose one with --column {key}=HEADER")))
    }

    /// The time in `text`, which is all or a part of a cell. A range gives its end in the direction of `round`,
    /// and in a period's place a rate gives its period.
    pub fn time_in(&mut self, row: &'a Row, column: &Column, text: &str, round: Round) -> Result<Option<Ns>> {
        let role = column.role;
        let may_be_endless = matches!(role, Role::MaxGap | Role::Deadline | Role::Age);
        if (role != Role::Wcet && whole(text) == Some(-1))
            || (may_be_endless && is_one_of(ENDLESS, &folded(text)))
        {
            return Ok(None);
        }
        if role == Role::Deadline && is_one_of(IMPLICIT, &folded(text).replace(' ', "")) {
            return Ok(None);
        }
        let terms = self.terms(row, column, text)?;
        let is_rate = matches!(role, Role::Period | Role::Rate) && terms.len() == 1;
        let mut times = Vec::new();
        for &(negative, number, unit) in &terms {
            let period = |shift| Decimal::from(1).shifted(9).over(number.shifted(shift), round);
            let fault = |cause, advice| Err(self.fault_in(row, column, cause).help(advice));
            let time = match (unit, self.options.unit, self.clock) {
                _ if number.is_zero() => 0,
                (Some(Unit::Rate(shift)), ..) if is_rate => period(shift),
                (Some(Unit::Time(shift)), ..) => number.shifted(shift).whole(round),
                (None, ..) if is_rate && role == Role::Rate => period(0),
                (Some(Unit::Cycles), _, Some(rate)) => {
                    self.clocked = true;
                    cycles_to_time(number, rate)
                }
                (Some(Unit::Cycles), ..) => {
                    return fault("counts cycles", "give the clock, as in --clock 200MHz");
                }
                (None | Some(Unit::Ticks), Some(shift), _) => {
                    self.used_unit = true;
                    number.shifted(shift).whole(round)
                }
                (None | Some(Unit::Ticks), None, _) => {
                    return fault("has no unit", "give the unit of such times with --unit, as in --unit us");
                }
                (Some(Unit::Odd), ..) => {
                    return fault("counts multiples of a time", "give the times in ns, us, ms or s");
                }
                (Some(Unit::Rate(_) | Unit::Percent), ..) => {
                    return fault("is not a time", "write it as in 1.5ms");
                }
            };
            times.push(i128::from(time) * if negative { -1 } else { 1 });
        }
        let time = match times[..] {
            [least, most] if (0..=-most).contains(&least) => {
                if round == Round::Up {
                    -most
                } else {
                    least
                }
            }
            _ => times.iter().sum(),
        };
        if time < 0 {
            return Err(self.fault_in(row, column, "is negative"));
        }
        Ok(Some(time.try_into().unwrap_or(Ns::MAX)))
    }

    /// A number with no dimension, such as 0.25 or 25%.
    pub fn ratio(&self, row: &'a Row, role: Role) -> Result<Option<Decimal>> {
        let Some(text) = self.text(row, role) else { return Ok(None) };
        match self.terms(row, &self.table.columns[&role], text)?[..] {
            [(false, number, None)] => Ok(Some(number)),
            [(false, number, Some(Unit::Percent))] => Ok(Some(number.shifted(-2))),
            _ => Err(self.fault(row, role, "is not a plain number or a percentage")),
        }
    }

    /// Yes or no, where it says either.
    pub fn flag(&self, row: &'a Row, role: Role) -> Option<bool> {
        let text = folded(self.text(row, role)?);
        let yes = is_one_of(YES, &text);
        (yes || is_one_of(NO, &text)).then_some(yes)
    }

    /// Yes or no, and an error for anything else.
    pub fn answer(&self, row: &'a Row, role: Role) -> Result<Option<bool>> {
        let read = |_| {
            self.flag(row, role).ok_or_else(|| {
                let advice = format!(
                    "pass over the column with --column ignore={:?}",
                    self.table.columns[&role].header
                );
                self.fault(row, role, "is neither yes nor no").help(advice)
            })
        };
        self.text(row, role).map(read).transpose()
    }
}

pub fn text_in<'a>(row: &'a Row, column: &Column) -> Option<&'a str> {
    let text =
        row.cell(column.at).filter(|cell| column.role == Role::Name || !cell.is_nothing())?.text.as_str();
    // An apostrophe keeps a spreadsheet from taking the rest as a formula.
    Some(text.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(text))
}

/// The items of a cell such as `a, b`, `a; b` or `[a, b]`. A comma between two digits is part of a number.
pub fn items(text: &str) -> Vec<&str> {
    let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    let is_digit =
        |at: Option<usize>| at.and_then(|at| text.as_bytes().get(at)).is_some_and(u8::is_ascii_digit);
    let cuts = text.match_indices([',', ';', '|', '\n', '、', '，']);
    let cuts =
        cuts.filter(|&(at, mark)| mark != "," || !is_digit(at.checked_sub(1)) || !is_digit(Some(at + 1)));
    let (mut items, mut start) = (Vec::new(), 0);
    for (at, mark) in cuts.chain([(text.len(), "")]) {
        items.push(text[start..at].trim().trim_matches(['\'', '"']));
        start = at + mark.len();
    }
    items.retain(|item| !item.is_empty());
    items
}

/// A whole number, which a spreadsheet may have given decimals.
pub fn whole(text: &str) -> Option<i64> {
    let (number, decimals) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let is_whole = decimals.len() != 3 && decimals.bytes().all(|digit| digit == b'0');
    number.trim_start_matches('\'').replace('−', "-").parse::<i32>().ok().filter(|_| is_whole).map(i64::from)
}
