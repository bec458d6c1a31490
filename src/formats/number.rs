//! Decimal numbers, kept exact until they are rounded in a stated direction.

use crate::time::{LONGEST, Ns};

/// More digits than this are dropped. The product of two such numbers fits 128 bits.
const MOST_DIGITS: u32 = 19;

/// How a unit of time ends, with each spelling before any that it ends with.
const SECONDS: &str =
    "seconds second secondes seconde secondi sekunden sekunde segundos segundo secs sec sek seg s 秒";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Round {
    Down,
    Up,
}

/// `digits` × 10^`exponent`. Equality is by spelling: 10 and 1e1 differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decimal {
    digits: u128,
    exponent: i32,
}

impl From<u64> for Decimal {
    fn from(whole: u64) -> Self {
        Self { digits: whole.into(), exponent: 0 }
    }
}

impl Decimal {
    /// Reads an unsigned number such as `12`, `.5` or `2.0E8`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if (whole.is_empty() && fraction.is_empty()) || text.len() > 400 {
            return None;
        }
        let exponent = i32::from(exponent.parse::<i16>().ok()?) - fraction.len() as i32;
        let mut value = Self { digits: 0, exponent };
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = u128::from(digit.to_digit(10)?);
            if value.digits < 10u128.pow(MOST_DIGITS - 1) {
                value.digits = value.digits * 10 + digit;
            } else {
                value.exponent += 1;
            }
        }
        Some(value)
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    /// Times 10^`places`.
    pub fn shifted(self, places: i32) -> Self {
        Self { exponent: self.exponent + places, ..self }
    }

    pub fn times(self, other: Self) -> Self {
        Self { digits: self.digits.saturating_mul(other.digits), exponent: self.exponent + other.exponent }
    }

    /// The quotient, as a whole number. It saturates, also if `divisor` is zero.
    pub fn over(self, divisor: Self, round: Round) -> u64 {
        if self.is_zero() {
            return 0;
        }
        let shift = self.exponent - divisor.exponent;
        let widened = |digits: u128, by: i32| digits.checked_mul(10u128.checked_pow(by.max(0) as u32)?);
        let quotient = match (widened(self.digits, shift), widened(divisor.digits, -shift)) {
            (None, _) | (_, Some(0)) => u128::MAX,
            (_, None) => (round == Round::Up).into(),
            (Some(above), Some(below)) if round == Round::Up => above.div_ceil(below),
            (Some(above), Some(below)) => above / below,
        };
        quotient.try_into().unwrap_or(u64::MAX)
    }

    pub fn roughly(self) -> f64 {
        self.digits as f64 * 10f64.powi(self.exponent)
    }

    pub fn whole(self, round: Round) -> u64 {
        self.over(1.into(), round)
    }
}

/// The power of ten that takes a time in `unit` to nanoseconds.
pub fn time_unit(unit: &str) -> Option<i32> {
    // The micro sign and the Greek letter look the same, and keyboards give either.
    let unit = unit.to_lowercase().replace(['\u{b5}', '\u{3bc}'], "u");
    let second = SECONDS.split(' ').find_map(|end| unit.strip_suffix(end));
    match second.unwrap_or(&unit) {
        "p" | "pico" if second.is_some() => Some(-3),
        "n" | "nano" | "纳" | "納" | "奈" | "ナノ" if second.is_some() => Some(0),
        "u" | "micro" | "mikro" | "micros" | "微" | "マイクロ" if second.is_some() => Some(3),
        "m" | "milli" | "mili" | "milis" | "毫" | "ミリ" if second.is_some() => Some(6),
        "" if second.is_some() => Some(9),
        _ => None,
    }
}

/// The power of ten that takes a rate in `unit` to hertz.
pub fn rate_unit(unit: &str) -> Option<i32> {
    let units = ["hz", "khz", "mhz", "ghz"];
    units.iter().position(|known| unit.eq_ignore_ascii_case(known)).map(|at| 3 * at as i32)
}

/// A clock rate in the largest unit that fits, such as "1.2GHz".
pub fn hertz(rate: u64) -> String {
    let group = (rate.max(1).ilog10() / 3).min(3);
    let scale = 1000u64.pow(group);
    let text = format!("{}.{:0width$}", rate / scale, rate % scale, width = 3 * group as usize);
    let unit = ["Hz", "kHz", "MHz", "GHz"][group as usize];
    format!("{}{unit}", text.trim_end_matches('0').trim_end_matches('.'))
}

/// Reads a clock rate such as `300MHz`.
pub fn parse_hertz(text: &str) -> Option<u64> {
    let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic)?);
    let rate = Decimal::parse(number)?.shifted(rate_unit(unit)?).whole(Round::Down);
    (1..=LONGEST).contains(&rate).then_some(rate)
}

/// How long `cycles` take at `rate` hertz, rounded up.
pub fn cycles_to_time(cycles: Decimal, rate: u64) -> Ns {
    cycles.shifted(9).over(rate.into(), Round::Up)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_exact_and_round_as_asked() {
        let number = |text| Decimal::parse(text).unwrap();
        assert_eq!(number("0.1").shifted(9).whole(Round::Up), 100_000_000);
        assert_eq!(number("2.034807E7").whole(Round::Down), 20_348_070);
        let third = |round| Decimal::from(1).shifted(9).over(number("3"), round);
        assert_eq!((third(Round::Down), third(Round::Up)), (333_333_333, 333_333_334));
        assert_eq!((number("1e-900").whole(Round::Up), number("1e900").whole(Round::Down)), (1, u64::MAX));
        for bad in ["", ".", "-1", "1.2.3", "1e", "NaN", "1e99999"] {
            assert!(Decimal::parse(bad).is_none(), "{bad}");
        }
    }

    #[test]
    fn written_clock_rates_read_back() {
        for rate in [1, 10, 999, 1000, 32_768, 200_000_000, 1_200_000_000] {
            assert_eq!(parse_hertz(&hertz(rate)), Some(rate));
        }
    }
}
