//! Whether a table's `1.250` and `1,250` have decimals or thousands.

use super::cells::Cells;
use super::columns::Role;
use super::grid::Kind;
use super::numerals::{self, Misread};
use crate::error::Error;
use crate::formats::account::Account;
use crate::formats::draft::Doubt;
use crate::formats::number::Round;
use crate::formats::options::{Mark, Options};
use crate::input::quoted;
use crate::time::Ns;

/// A period shorter than this is more likely to be misread than meant.
const SHORTEST_LIKELY_PERIOD: Ns = 100_000;

/// The decimal mark of the table. None leaves each number that needs it an error.
pub fn decide(cells: &Cells<'_>, options: &Options, account: &mut Account) -> Option<Mark> {
    let table = cells.table;
    let has_lists =
        table.grid.rows.iter().any(|row| cells.text(row, Role::Lock).is_some_and(|text| text.contains(',')));
    let is_number = |role: Role| {
        (role.is_time() && !(role == Role::Section && has_lists))
            || matches!(role, Role::Rate | Role::Utilization | Role::Speed)
    };
    let places: Vec<_> =
        table.columns.values().filter(|column| is_number(column.role)).map(|column| column.at).collect();
    let texts = table.grid.rows.iter().filter(|row| !row.is_total()).flat_map(|row| &row.cells);
    let texts = texts.filter(|cell| cell.kind == Kind::Text && places.contains(&cell.column));
    let numbers: Vec<_> =
        texts.filter_map(|cell| numerals::terms(&cell.text)).flatten().map(|term| term.digits).collect();
    let shown: Vec<_> = numbers.iter().filter_map(|digits| numerals::evidence(digits)).collect();
    if options.decimal.is_some() || !shown.is_empty() {
        return options
            .decimal
            .or(shown.first().copied().filter(|first| shown.iter().all(|mark| mark == first)));
    }
    let open = || numbers.iter().filter(|digits| numerals::read(digits, None) == Err(Misread::Ambiguous));
    let example = open().next()?;
    let (sign, decimal, thousands) =
        if example.contains('.') { ('.', Mark::Point, Mark::Comma) } else { (',', Mark::Comma, Mark::Point) };
    if !open().all(|digits| digits.contains(sign)) {
        return None;
    }
    let has_its_words =
        table.columns.values().any(|column| column.word.is_some_and(|entry| entry.is_continental));
    let is_continental = has_its_words || table.grid.separator == Some(b';');
    // A program that prints three decimals does so for every number.
    let is_typed = open().count() < numbers.len();
    let usual = if is_continental && table.grid.separator != Some(b',') { Mark::Comma } else { Mark::Point };
    // Whoever sets thousands apart does so in every number.
    let is_ungrouped =
        numbers.iter().any(|digits| digits.len() > 3 && digits.bytes().all(|byte| byte.is_ascii_digit()));
    let (as_decimal, as_thousands) =
        (shortest_period(cells, decimal), shortest_period(cells, thousands).filter(|_| !is_ungrouped));
    let mark = match (as_decimal, as_thousands) {
        _ if sign == '.' && table.grid.separator == Some(b',') && !is_continental => {
            return Some(Mark::Point);
        }
        (Some(_), None) => decimal,
        (None, Some(_)) if thousands == usual => thousands,
        (Some(period), Some(_))
            if (usual == Mark::Comma && has_its_words && is_typed)
                || (sign == '.' && usual == Mark::Point && period >= SHORTEST_LIKELY_PERIOD) =>
        {
            let cause = format!(
                "{}: the mark in {} could set apart decimals or thousands, and the verdict depends on it",
                table.grid.name,
                quoted(example)
            );
            account.doubts.push(Doubt {
                other: Options {
                    decimal: Some(if usual == decimal { thousands } else { decimal }),
                    ..options.clone()
                },
                is_likely: false,
                question: Error::new(cause).help(ADVICE),
            });
            usual
        }
        (None, None) if sign == '.' && usual == Mark::Point => decimal,
        _ => return None,
    };
    let what = if mark == decimal { "decimals" } else { "thousands" };
    account.assumed.add(format!("the mark in {} sets apart {what}: --decimal changes that", quoted(example)));
    Some(mark)
}

pub const ADVICE: &str = "give the decimal mark: --decimal point or --decimal comma";

/// The shortest period under `mark`. None if some job would then be longer than its period.
fn shortest_period(cells: &Cells<'_>, mark: Mark) -> Option<Ns> {
    let (mut cells, mut shortest) = (Cells { mark: Some(mark), ..*cells }, Ns::MAX);
    for row in cells.table.grid.rows.iter().filter(|row| !row.is_total()) {
        let Ok(Some(period)) = cells.period(row) else { continue };
        let wcet = cells.time(row, Role::Wcet, Round::Up).ok().flatten();
        if wcet > Some(period) {
            return None;
        }
        shortest = shortest.min(period);
    }
    Some(shortest)
}
