//! Numbers as people write them: with either decimal mark, with thousands set apart, and in sums.

use super::columns::Unit;
use crate::formats::number::Decimal;
use crate::formats::options::Mark;

const MOST_TERMS: usize = 64;

/// One part of a sum.
pub struct Term<'a> {
    pub negative: bool,
    /// With its marks.
    pub digits: &'a str,
    pub unit: Option<Unit>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Misread {
    NotANumber,
    /// Its mark could set apart decimals or thousands.
    Ambiguous,
}

fn is_spacer(c: char) -> bool {
    [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '_'].contains(&c)
}

/// Splits a cell such as `=1,5 ms + 20us`.
pub fn terms(text: &str) -> Option<Vec<Term<'_>>> {
    let mut rest = text.trim_start_matches(['=', '\'', '~', '≈', '≤', '<']).trim_matches('"').trim();
    let mut terms = Vec::new();
    while !rest.is_empty() && terms.len() < MOST_TERMS {
        let negative = rest.starts_with(['-', '−', '–']);
        rest = rest.strip_prefix(['+', '-', '−', '–']).unwrap_or(rest).trim_start();
        let mut end = rest
            .find(|c: char| !c.is_ascii_digit() && !".,".contains(c) && !is_spacer(c))
            .unwrap_or(rest.len());
        if let Some(exponent) = rest[end..].strip_prefix(['e', 'E']) {
            let after = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            end = rest.len() - after.trim_start_matches(|c: char| c.is_ascii_digit()).len();
        }
        let (digits, after) = rest.split_at(end);
        let (unit, after) = after.split_at(after.find(['+', '-', '−', '–']).unwrap_or(after.len()));
        let unit = if unit.trim().is_empty() { None } else { Some(Unit::parse(unit)?) };
        terms.push(Term { negative, digits: digits.trim_end_matches(is_spacer), unit });
        rest = after;
    }
    (rest.is_empty() && !terms.is_empty()).then_some(terms)
}

/// The number that `digits` is if `mark` sets apart its decimals.
fn read_with(digits: &str, mark: Mark) -> Option<Decimal> {
    let (decimal, thousands) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let (number, exponent) = digits.split_at(digits.find(['e', 'E']).unwrap_or(digits.len()));
    let (whole, fraction) = number.split_once(decimal).unwrap_or((number, ""));
    let groups: Vec<_> = whole.split(|c| c == thousands || is_spacer(c)).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
        && exponent.is_empty();
    (groups.len() == 1 || is_grouped)
        .then(|| Decimal::parse(&format!("{}.{fraction}{exponent}", groups.concat())))?
}

/// The decimal mark that `digits` must have, if only one would do.
pub fn evidence(digits: &str) -> Option<Mark> {
    match [Mark::Point, Mark::Comma].map(|mark| read_with(digits, mark).is_some()) {
        [true, false] => Some(Mark::Point),
        [false, true] => Some(Mark::Comma),
        _ => None,
    }
}

/// `mark` is the table's, if that is known.
pub fn read(digits: &str, mark: Option<Mark>) -> Result<Decimal, Misread> {
    let only = evidence(digits).or((!digits.contains(['.', ','])).then_some(Mark::Point));
    match only.or(mark) {
        Some(mark) => read_with(digits, mark).ok_or(Misread::NotANumber),
        None if read_with(digits, Mark::Point).is_some() => Err(Misread::Ambiguous),
        None => Err(Misread::NotANumber),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::number::Round;

    fn thousandths(digits: &str, mark: Option<Mark>) -> Result<u64, Misread> {
        read(digits, mark).map(|number| number.shifted(3).whole(Round::Up))
    }

    #[test]
    fn a_mark_is_read_only_where_it_is_certain() {
        for digits in ["1234,5", "1234.5", "1.234,5", "1,234.5", "1 234,50", "1'234.5", "1,2345E+03"] {
            assert_eq!(thousandths(digits, None), Ok(1_234_500), "{digits}");
        }
        assert_eq!(thousandths("0,250", None), Ok(250));
        assert_eq!(thousandths("1,250", None), Err(Misread::Ambiguous));
        assert_eq!(thousandths("1,250", Some(Mark::Comma)), Ok(1250));
        assert_eq!(thousandths("1,250", Some(Mark::Point)), Ok(1_250_000));
        for digits in ["1 2", "1.2.3", "1,23,4", ""] {
            assert_eq!(thousandths(digits, Some(Mark::Point)), Err(Misread::NotANumber), "{digits}");
        }
    }
}
