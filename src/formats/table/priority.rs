//! Priorities as numbers or as words, and what a table says of their direction.

use super::cells::{Cells, whole};
use super::columns::{Column, Role, column};
use super::grid::Row;
use super::vocabulary::{AROUND_LEVELS, ENDS, LEVELS, is_one_of, starts_with_one_of};
use super::words::{folded, parts, squeezed};
use crate::error::Result;
use crate::formats::options::Urgent;
use crate::input::quoted;

/// Between two words, which leaves room for `tskIDLE_PRIORITY + 2` and `osPriorityLow3`.
const STEP: i64 = 100;

/// What a text such as "Priority (1 = highest)" or "lower is more urgent" says.
pub fn direction(text: &str) -> Option<Urgent> {
    let mut parts = parts(text);
    let is_number = |part: &str| part.parse::<u32>().is_ok();
    // A range, as in "1-99", names neither end.
    if let Some(at) = parts.windows(2).position(|pair| pair.iter().all(|part| is_number(part))) {
        parts.drain(at..at + 2);
    }
    let end = |part: &String| match part.parse::<u32>() {
        Ok(number) => Some((number > 1, true)),
        Err(_) => ENDS.iter().position(|words| starts_with_one_of(words, part)).map(|end| (end == 1, false)),
    };
    let mut ends = parts.iter().filter_map(end);
    let (one, other) = (ends.next()?, ends.next()?);
    // "High to low" is the order of the rows or of a range.
    let is_range = (one.1 && other.1) || (!one.1 && !other.1 && parts.iter().any(|part| part == "to"));
    (!is_range).then_some(if one.0 == other.0 { Urgent::Largest } else { Urgent::Smallest })
}

/// The direction that the header or a remark gives, with the reason.
pub fn stated_direction(priorities: &Column, remarks: &[String]) -> Option<(Urgent, String)> {
    let of_header = direction(&priorities.header).or(priorities.is("nice").then_some(Urgent::Smallest));
    let of_remark = |text: &String| {
        let is_about_them = |part: &String| column(0, part, &[]).role == Role::Priority && part.len() > 3;
        let is_about_them =
            text.len() < 200 && (parts(text).iter().any(is_about_them) || text.contains(['优', '優']));
        Some((direction(text).filter(|_| is_about_them)?, format!("the remark {} says so", quoted(text))))
    };
    let of_header =
        of_header.map(|urgent| (urgent, format!("the header {} says so", quoted(&priorities.header))));
    of_header.or_else(|| remarks.iter().find_map(of_remark))
}

/// The place of a word such as `High`, `osPriorityLow1` or `configMAX_PRIORITIES - 1`. Larger is more urgent.
fn level(text: &str) -> Option<i64> {
    let name = AROUND_LEVELS.split(' ').fold(squeezed(text), |name, word| name.replace(word, ""));
    let word = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let steps =
        if word == name { 0 } else { name[word.len()..].parse().ok().filter(|&steps| steps < STEP)? };
    let rank = LEVELS.iter().position(|words| is_one_of(words, word))? as i64;
    Some((rank + 1) * STEP + if text.contains(['-', '−']) { -steps } else { steps })
}

/// A number, also as in `P1` or `1 (highest)`.
fn number(text: &str) -> Option<i64> {
    let text = folded(text);
    whole(
        text.split(['(', '[']).next()?.trim().trim_start_matches("prio").trim_start_matches('p').trim_start(),
    )
}

/// Whether the table's priorities are words, which give their own order.
pub fn are_words(cells: &Cells<'_>) -> bool {
    let mut texts = cells.table.grid.rows.iter().filter_map(|row| cells.known(row, Role::Priority));
    texts.find_map(|text| number(text).map(|_| false).or(level(text).map(|_| true))).unwrap_or(false)
}

pub fn read<'a>(cells: &Cells<'a>, row: &'a Row, are_words: bool) -> Result<Option<i64>> {
    let Some(text) = cells.known(row, Role::Priority) else { return Ok(None) };
    let (found, other) = if are_words { (level(text), number(text)) } else { (number(text), level(text)) };
    let cause = if other.is_some() {
        "mixes words and numbers"
    } else {
        "is neither a whole number nor a word such as High"
    };
    found.map(Some).ok_or_else(|| cells.fault(row, Role::Priority, cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_may_say_which_priority_is_most_urgent() {
        for (urgent, texts) in [
            (
                Some(Urgent::Smallest),
                "priority_lower_is_higher|Prio (1 = highest)|Priority (highest = 0)|Priorität (1 = höchste)|\
                 Priorité (1 = la plus haute)|Prioridad (1 = máxima)|优先级（数字越小越高）|Priority (1-9, 9 = lowest)",
            ),
            (
                Some(Urgent::Largest),
                "Priority (0 = lowest)|priority (99 highest)|Priority: larger is more urgent",
            ),
            (None, "Priority|Priority (1-99)|Priority (high to low)"),
        ] {
            texts.split('|').for_each(|text| assert_eq!(direction(text), urgent, "{text}"));
        }
    }

    #[test]
    fn words_are_in_order() {
        let words = "tskIDLE_PRIORITY,tskIDLE_PRIORITY + 2,very low,niedrig,osPriorityLow1,Média,高,configMAX_PRIORITIES - 1";
        assert!(words.split(',').map(|word| level(word).unwrap()).is_sorted_by(|one, next| one < next));
    }
}
