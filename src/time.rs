//! Durations: whole nanoseconds, and their written form.

/// A time in nanoseconds.
pub type Ns = u64;

/// Where saturating arithmetic ends up. A time that reaches it has no known bound.
pub const UNBOUNDED: Ns = Ns::MAX;

/// The longest duration that a file or a flag may give: a million seconds.
pub const LONGEST: Ns = 1_000_000_000_000_000;

/// Each unit with the number of decimal digits between it and a nanosecond, largest first.
const UNITS: [(&str, u32); 4] = [("s", 9), ("ms", 6), ("us", 3), ("ns", 0)];

/// Why a text is not a duration.
#[derive(Debug, PartialEq, Eq)]
pub struct BadDuration {
    pub cause: String,
    pub help: String,
}

fn bad<T>(cause: impl Into<String>, help: impl Into<String>) -> Result<T, BadDuration> {
    Err(BadDuration { cause: cause.into(), help: help.into() })
}

/// Reads a duration such as `1.2ms`, exactly.
pub fn parse(text: &str) -> Result<Ns, BadDuration> {
    let text = text.trim();
    let text = text.strip_prefix('+').unwrap_or(text);
    if text.starts_with(['-', '−']) {
        return bad("is negative", "a duration is zero or more");
    }
    let numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',' | '_');
    let (number, unit) = text.split_at(text.find(|c| !numeric(c)).unwrap_or(text.len()));
    if number.contains(',') {
        return bad(
            "has a comma, which could mark decimals or thousands",
            "write decimals with a point, and thousands with no mark",
        );
    }
    let digits = number.replace('_', "");
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return bad("is not a duration", "write a number and a unit, such as \"5ms\"");
    }
    let places = unit_places(unit.trim(), number)? as usize;
    let fraction = fraction.trim_end_matches('0');
    if fraction.len() > places {
        return bad("is finer than a nanosecond", "round it to whole nanoseconds");
    }
    match format!("0{whole}{fraction:0<places$}").parse::<Ns>() {
        Ok(time) if time <= LONGEST => Ok(time),
        _ => bad("is too long", format!("the limit is {}", exact(LONGEST))),
    }
}

fn unit_places(unit: &str, number: &str) -> Result<u32, BadDuration> {
    if unit.is_empty() {
        return bad("has no unit", format!("add one of ns, us, ms or s, as in \"{number}ms\""));
    }
    // The micro sign and the Greek letter look the same, and keyboards give either.
    let plain = unit.to_lowercase().replace(['\u{b5}', '\u{3bc}'], "u");
    let plain = plain.strip_suffix("ec").unwrap_or(&plain);
    match UNITS.iter().find(|(name, _)| *name == plain) {
        Some(&(_, places)) => Ok(places),
        None if plain.ends_with("hz") => {
            bad("is a rate", "give the time between two arrivals: 200Hz is \"5ms\"")
        }
        None => bad("has an unknown unit", "write a plain decimal number, then ns, us, µs, ms or s"),
    }
}

fn unit_of(time: Ns) -> (&'static str, u32) {
    UNITS.into_iter().find(|&(_, places)| time >= 10u64.pow(places)).unwrap_or(("ns", 0))
}

/// The shortest text in the largest fitting unit that [`parse`] reads back as `time`.
pub fn exact(time: Ns) -> String {
    let (unit, places) = unit_of(time);
    let scale = 10u64.pow(places);
    let text = format!("{}.{:0width$}", time / scale, time % scale, width = places as usize);
    format!("{}{unit}", text.trim_end_matches('0').trim_end_matches('.'))
}

/// `time` to four significant digits, rounded up so that a bound stays a bound.
pub fn rounded_up(time: Ns) -> String {
    let step = last_digit(time);
    exact(time.div_ceil(step).saturating_mul(step))
}

/// `time` to four significant digits, rounded down so that a margin is never overstated.
pub fn rounded_down(time: Ns) -> String {
    exact(time - time % last_digit(time))
}

fn last_digit(time: Ns) -> Ns {
    10u64.pow(time.max(1).ilog10().saturating_sub(3))
}

/// The longest time that divides both.
pub fn gcd(one: Ns, other: Ns) -> Ns {
    if other == 0 { one } else { gcd(other, one % other) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_durations_as_people_type_them() {
        for text in [
            "1.5ms",
            "1500us",
            "1500µs",
            "1500μs",
            " 1.50 MS ",
            "1_500_000ns",
            ".0015s",
            "1.5msec",
            "1.5\u{a0}ms",
        ] {
            assert_eq!(parse(text), Ok(1_500_000), "{text}");
        }
    }

    #[test]
    fn names_the_cause_of_a_bad_duration() {
        for (text, cause) in [
            ("5", "has no unit"),
            ("1,5ms", "has a comma"),
            ("-1ms", "is negative"),
            ("0.5ns", "is finer"),
            ("1.2.3ms", "is not a duration"),
            ("", "is not a duration"),
            ("200Hz", "is a rate"),
            ("1e3us", "has an unknown unit"),
            ("1000001s", "is too long"),
            ("99999999999999999999999s", "is too long"),
        ] {
            assert!(parse(text).unwrap_err().cause.starts_with(cause), "{text}");
        }
    }

    #[test]
    fn written_durations_read_back() {
        for time in [0, 1, 10, 999, 1_000, 1_001, 20_000_000, 1_234_567_891, LONGEST] {
            assert_eq!(parse(&exact(time)), Ok(time));
        }
    }

    #[test]
    fn rounding_goes_the_safe_way() {
        assert_eq!(rounded_up(1_234_001), "1.235ms");
        assert_eq!(rounded_down(1_234_999), "1.234ms");
        assert_eq!(rounded_up(999_999), "1ms");
    }
}
