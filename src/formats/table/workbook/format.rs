//! Number formats, which can scale a cell's number and give it a unit (ECMA-376, part 1, 18.8.31).

use std::cmp::Ordering;

use super::Kind;

#[derive(Debug)]
pub struct Format(Vec<Section>);

#[derive(Debug, Default)]
struct Section {
    /// A number, and how the values that take this section compare with it.
    condition: Option<(f64, &'static [Ordering])>,
    /// The text before the digits and after them.
    text: [String; 2],
    /// The power of ten by which the number is shown larger.
    shift: i32,
    has_digits: bool,
    /// Whether text stands between its digits, as in `0\.0`, which shows another number.
    is_split: bool,
}

const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<>", &[Ordering::Less, Ordering::Greater]),
    ("<", &[Ordering::Less]),
    (">", &[Ordering::Greater]),
    ("=", &[Ordering::Equal]),
];

/// A spreadsheet has 15 digits. The rest is the error of binary fractions.
pub fn digits(number: f64) -> String {
    format!("{number:.14e}").parse().unwrap_or(number).to_string()
}

impl Section {
    fn add(&mut self, text: impl IntoIterator<Item = char>) {
        self.text[usize::from(self.has_digits)].extend(text);
    }
}

impl Format {
    pub fn parse(code: &str) -> Self {
        let code = code.replace("General", "0").replace("GENERAL", "0");
        let (mut sections, mut section, mut chars) =
            (Vec::new(), Section::default(), code.chars().peekable());
        // Commas divide by a thousand, unless digits follow them.
        let mut commas = 0;
        while let Some(c) = chars.next() {
            match c {
                ';' => {
                    section.shift -= 3 * std::mem::take(&mut commas);
                    sections.push(std::mem::take(&mut section));
                }
                '"' => section.add(chars.by_ref().take_while(|&c| c != '"')),
                '\\' => section.add(chars.next()),
                '_' | '*' => _ = chars.next(),
                '[' => {
                    let inside: String = chars.by_ref().take_while(|&c| c != ']').collect();
                    let compare = |&(sign, orders): &(&str, _)| {
                        Some((inside.strip_prefix(sign)?.trim().parse().ok()?, orders))
                    };
                    section.condition = COMPARISONS.iter().find_map(compare).or(section.condition);
                    section.add(inside.strip_prefix('$').unwrap_or("").chars().take_while(|&c| c != '-'));
                }
                '0' | '#' | '?' => {
                    section.is_split |= !section.text[1].trim().is_empty();
                    (section.has_digits, commas) = (true, 0);
                }
                ',' if section.has_digits && section.text[1].is_empty() => commas += 1,
                '.' => section.shift -= 3 * std::mem::take(&mut commas),
                'E' | 'e' if chars.next_if(|c| "+-".contains(*c)).is_some() => {}
                '/' if chars.peek().is_some_and(|c| c.is_ascii_digit() || "#?".contains(*c)) => {
                    while chars.next_if(char::is_ascii_digit).is_some() {}
                }
                '%' => {
                    section.shift += 2;
                    section.add([c]);
                }
                '@' => section.has_digits = true,
                _ => section.add([c]),
            }
        }
        section.shift -= 3 * commas;
        sections.push(section);
        Self(sections)
    }

    /// The section for `number`. With no conditions, they are for positive, negative and zero.
    fn section(&self, number: f64) -> Option<&Section> {
        let sections = &self.0[..self.0.len().min(3)];
        let takes = |&(nth, section): &(usize, &Section)| {
            let by_sign: &[_] = match (nth, sections.len()) {
                _ if nth + 1 == sections.len() => &[Ordering::Less, Ordering::Equal, Ordering::Greater],
                (0, 2) => &[Ordering::Greater, Ordering::Equal],
                (0, _) => &[Ordering::Greater],
                _ => &[Ordering::Less],
            };
            let (limit, orders) = section.condition.unwrap_or((0.0, by_sign));
            number.partial_cmp(&limit).is_some_and(|order| orders.contains(&order))
        };
        sections.iter().enumerate().find(takes).map(|(_, section)| section)
    }

    /// The number as it is shown, but with all its digits and only the text that says something.
    pub fn show(&self, number: f64) -> (String, Kind) {
        let Some(section) = self.section(number).filter(|section| section.has_digits) else {
            return (digits(number), Kind::Number);
        };
        let [before, after] = [0, 1].map(|side| {
            let text = section.text[side].trim().trim_matches(['(', ')']);
            if text.contains(|c: char| c.is_alphanumeric() || c == '%') { text } else { "" }
        });
        if section.is_split || after.starts_with(|c: char| c.is_ascii_digit()) {
            return (format!("{} (in a format that shows another number)", digits(number)), Kind::Error);
        } else if section.shift < 0 && ["k", "K", "M"].contains(&after) {
            return (digits(number), Kind::Number);
        }
        let shown = digits(number * 10f64.powi(section.shift));
        // Some languages put the unit first.
        let is_unit = after.is_empty() && super::super::columns::Unit::parse(before).is_some();
        (
            if is_unit { format!("{shown} {before}") } else { format!("{before}{shown} {after}") }
                .trim_end()
                .to_owned(),
            Kind::Number,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_as_it_is_shown() {
        let conditional = "[>=1000000]0.0,,\" s\";[>=1000]0.0,\" ms\";0\" us\"";
        for (code, number, shown) in [
            ("General", 0.1 + 0.2, "0.3"),
            ("0%", 0.257, "25.7 %"),
            ("0\"%\"", 25.0, "25 %"),
            ("#,##0.00", 1234.5, "1234.5"),
            ("#,##0,", 2500.0, "2.5"),
            ("0,.0\\ \\m\\s", 2500.0, "2.5 ms"),
            ("0.0,\"k\"", 2500.0, "2500"),
            ("0.00E+00", 2500.0, "2500"),
            ("# ?/?", 2.5, "2.5"),
            ("_(* #,##0_);_(* \\(#,##0\\);_(* \"-\"_);_(@_)", 0.0, "0"),
            ("[Red]0\\ [$µs-407];-0", 7.0, "7 µs"),
            ("\"Core \"0", 1.0, "Core1"),
            (conditional, 350.0, "350 us"),
            (conditional, 1000.0, "1 ms"),
            (conditional, 2e6, "2 s"),
            ("[<1]0.0\" ms\";0\" s\"", 4.0, "4 s"),
        ] {
            assert_eq!(Format::parse(code).show(number), (shown.into(), Kind::Number), "{code}");
        }
        assert_eq!(Format::parse("0\\.0").show(25.0).1, Kind::Error);
    }
}
