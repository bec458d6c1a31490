//! What a column holds, and in which unit, from the words of its header.

use clap::ValueEnum;

use super::vocabulary::{BOUNDS, LEAST_GAPS, Meaning, PAIRS, is_one_of};
use super::words::{Entry, Word, folded, squeezed, words};
use crate::formats::number::{Decimal, Round, rate_unit, time_unit};

/// A longer cell is not a header.
const LONGEST_HEADER: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Role {
    Name,
    Period,
    Rate,
    MaxGap,
    Burst,
    BurstGap,
    Mode,
    Wcet,
    Utilization,
    Deadline,
    Offset,
    Jitter,
    Suspends,
    Blocking,
    Lock,
    Section,
    Protocol,
    Priority,
    Core,
    /// A core or a lock, until the table shows which.
    #[value(hide = true)]
    Resource,
    Kind,
    Periodic,
    Sporadic,
    Preemptive,
    NonPreemptive,
    Cooperative,
    Interrupt,
    After,
    Communication,
    Let,
    Reads,
    Writes,
    Unit,
    Scheduler,
    Speed,
    Component,
    Budget,
    Chain,
    Members,
    Age,
    #[value(hide = true)]
    Job,
    Ignore,
}

/// How well a header gives its role, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// By `--column`.
    Chosen,
    /// By a noun and the bound that matters, as in "WCET max".
    Bound,
    Word,
    Symbol,
    /// By what its cells hold.
    Contents,
    /// By a noun among words that are not known.
    Vague,
    /// It is harmless beside another column of its role, and in doubt alone.
    Aside,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// With the power of ten to nanoseconds.
    Time(i32),
    /// With the power of ten to hertz.
    Rate(i32),
    Cycles,
    /// Of a clock that the table does not name.
    Ticks,
    Percent,
    /// A multiple of a unit, such as "x 2.5 ms".
    Odd,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub at: usize,
    pub header: String,
    pub role: Role,
    pub fit: Fit,
    /// The word of the vocabulary that gave its role.
    pub word: Option<Entry>,
    pub unit: Option<Unit>,
    /// For a column of units, the role of the one column that they are for.
    pub unit_of: Option<Role>,
    /// Whether it is a least gap or a highest rate, and no period.
    pub is_sporadic: bool,
}

impl Unit {
    pub fn parse(text: &str) -> Option<Self> {
        Self::of_word(folded(text).trim().trim_matches(['(', ')', '[', ']', '.']))
    }

    pub fn of_word(word: &str) -> Option<Self> {
        match word {
            "%" | "percent" | "pct" | "prozent" => Some(Self::Percent),
            "cycles" | "cyc" | "clocks" | "clockcycles" | "takte" | "zyklen" | "ciclos" | "cicli" => {
                Some(Self::Cycles)
            }
            "ticks" | "tick" => Some(Self::Ticks),
            _ => time_unit(word).map(Self::Time).or(rate_unit(word).map(Self::Rate)),
        }
    }
}

impl Role {
    pub fn key(self) -> String {
        self.to_possible_value().map_or(String::new(), |value| value.get_name().to_owned())
    }

    pub fn is_time(self) -> bool {
        use Role::*;
        [
            Period, MaxGap, BurstGap, Wcet, Deadline, Offset, Jitter, Suspends, Blocking, Section, Let,
            Budget, Age,
        ]
        .contains(&self)
    }
}

impl Column {
    pub fn is(&self, word: &str) -> bool {
        self.word.is_some_and(|entry| entry.text == word)
    }

    /// Whether its header says that it holds something that a model needs.
    pub fn is_known(&self) -> bool {
        self.role != Role::Ignore && self.fit < Fit::Aside
    }

    /// Whether `wanted`, from `--column`, is its header, with or without the unit, or its place counted from 1.
    pub fn is_named(&self, wanted: &str) -> bool {
        let (header, name) = (squeezed(&self.header), squeezed(wanted));
        let is_unit = |rest: &str| rest.is_empty() || Unit::of_word(rest.trim_start_matches("in")).is_some();
        wanted.parse() == Ok(self.at + 1)
            || wanted == self.header
            || (!name.is_empty() && header.strip_prefix(&name).is_some_and(is_unit))
    }
}

/// The unit among `words`. One after a number is a remark, as in "at 200 MHz", unless it is `is_scale`.
fn unit_among(words: &[Word], is_scale: bool) -> Option<Unit> {
    let unit = |(at, word): (usize, &Word)| match (word, at.checked_sub(1).map(|before| &words[before])) {
        (&Word::Unit(Unit::Time(shift)), Some(Word::Number(factor))) if is_scale => {
            let factor = Decimal::parse(factor)?.shifted(9).whole(Round::Up).max(1);
            let is_decimal = 10u64.pow(factor.ilog10()) == factor;
            Some(if is_decimal { Unit::Time(shift + factor.ilog10() as i32 - 9) } else { Unit::Odd })
        }
        (Word::Unit(Unit::Time(_) | Unit::Rate(_)), Some(Word::Number(_))) => None,
        (&Word::Unit(unit), _) => Some(unit),
        _ => None,
    };
    words.iter().enumerate().filter_map(unit).min_by_key(|&unit| unit == Unit::Ticks)
}

fn entries(words: &[Word]) -> impl Iterator<Item = Entry> + Clone {
    words.iter().filter_map(|word| if let Word::Known(entry) = word { Some(*entry) } else { None })
}

/// The role that `words` name, with the word that names it.
fn role_among(words: &[Word]) -> Option<(Role, Fit, Entry)> {
    let all = || entries(words);
    let of = |kind: fn(Meaning) -> Option<Role>| {
        all().filter_map(move |entry| Some((kind(entry.meaning)?, entry)))
    };
    let nouns: Vec<_> =
        of(|meaning| if let Meaning::Noun(role) = meaning { Some(role) } else { None }).collect();
    let wins = |role: Role| {
        role == Role::Unit || nouns.iter().all(|&(other, _)| other == role || PAIRS.contains(&(role, other)))
    };
    let is_time = all().any(|entry| entry.meaning == Meaning::Time);
    if let Some(entry) = all().find(|entry| entry.meaning == Meaning::Harmless) {
        // "WCET with margin" may be the one that counts, and "Lock comment" is none.
        let time = nouns.iter().find(|(role, _)| role.is_time());
        return Some(
            time.map_or((Role::Ignore, Fit::Word, entry), |&(role, entry)| (role, Fit::Aside, entry)),
        );
    } else if let Some((role, entry)) =
        of(|meaning| if let Meaning::Unsure(role) = meaning { Some(role) } else { None }).next()
        && nouns.is_empty()
    {
        return Some((role, Fit::Aside, entry));
    } else if let Some(&(role, entry)) =
        nouns.iter().filter(|noun| wins(noun.0)).min_by_key(|noun| noun.1.rank)
    {
        let is_section = is_time && matches!(role, Role::Lock | Role::Resource);
        return Some((if is_section { Role::Section } else { role }, Fit::Word, entry));
    } else if let Some(&(role, entry)) = nouns.first() {
        return Some((role, Fit::Vague, entry));
    }
    let weak = of(|meaning| if let Meaning::Weak(role) = meaning { Some(role) } else { None });
    let is_name = all().any(|entry| entry.text == "name");
    let order = |&(role, entry): &(Role, Entry)| {
        (role == Role::Name || (is_name && role == Role::Interrupt), role != Role::Kind, entry.rank)
    };
    let symbol = of(|meaning| if let Meaning::Symbol(role) = meaning { Some(role) } else { None }).next();
    match (symbol, weak.min_by_key(order)) {
        (Some((role, entry)), None | Some((Role::Name, _))) if words.len() < 4 => {
            Some((role, Fit::Symbol, entry))
        }
        (_, Some((role, entry))) if !is_time => Some((role, Fit::Word, entry)),
        _ => None,
    }
}

/// The column under `header`. `chosen` is from `--column`.
pub fn column(at: usize, header: &str, chosen: &[(Role, String)]) -> Column {
    let text = if header.len() > LONGEST_HEADER { "" } else { header };
    let (outside, inside) = text.split_at(text.find(['(', '[', '（', '【']).unwrap_or(text.len()));
    let (is_scale, outside, inside) = (!inside.contains(['=', '@', ':']), words(outside), words(inside));
    let is_scale = is_scale && inside.iter().filter(|word| !matches!(word, Word::Unit(_))).count() <= 3;
    let mut column = Column {
        at,
        header: header.split_whitespace().collect::<Vec<_>>().join(" "),
        role: Role::Ignore,
        fit: Fit::Unknown,
        word: None,
        unit: unit_among(&inside, is_scale).or(unit_among(&outside, false)),
        unit_of: None,
        is_sporadic: false,
    };
    let found = match (role_among(&outside), role_among(&inside)) {
        (None | Some((_, Fit::Symbol, _)), Some((role, Fit::Word, entry)))
            if !outside.contains(&Word::Unknown) =>
        {
            Some((role, Fit::Word, entry))
        }
        (found, _) => found,
    };
    if let Some((role, fit, entry)) = found {
        (column.role, column.fit, column.word) = (role, fit, Some(entry));
        column.qualify(&outside, &inside);
    } else if let ([Word::Unit(unit @ (Unit::Cycles | Unit::Rate(_)))], []) = (&outside[..], &inside[..]) {
        (column.role, column.fit) =
            (if *unit == Unit::Cycles { Role::Wcet } else { Role::Rate }, Fit::Symbol);
    }
    if let Some(&(role, _)) = chosen.iter().find(|(_, wanted)| column.is_named(wanted)) {
        (column.role, column.fit) = (role, Fit::Chosen);
    }
    column
}

impl Column {
    /// Takes in the words beside the one that gave its role.
    fn qualify(&mut self, outside: &[Word], inside: &[Word]) {
        let has = |meaning| entries(outside).chain(entries(inside)).any(|entry| entry.meaning == meaning);
        let (is_least, is_most) = (has(Meaning::Least), has(Meaning::Most));
        let bounds = BOUNDS.iter().find(|(role, _)| *role == self.role).map(|(_, bounds)| bounds);
        let noun = |entry: Entry| if let Meaning::Noun(role) = entry.meaning { Some(role) } else { None };
        self.unit_of =
            entries(outside).filter_map(noun).find(|&role| self.role == Role::Unit && role != Role::Unit);
        self.is_sporadic = self.word.is_some_and(|entry| is_one_of(LEAST_GAPS, entry.text));
        let says_direction =
            self.role == Role::Priority && super::priority::direction(&self.header).is_some();
        if self.role == Role::Ignore || self.fit >= Fit::Vague || says_direction {
            return;
        }
        if let Some(bounds) = bounds.filter(|_| is_least != is_most) {
            let role = bounds[usize::from(is_most)];
            self.is_sporadic |= matches!(role, Some(Role::Period | Role::Rate));
            (self.role, self.fit) = role.map_or((Role::Ignore, Fit::Word), |role| (role, Fit::Bound));
        } else if has(Meaning::Other) {
            self.fit = Fit::Aside;
        }
        let is_numbered = outside.iter().any(|word| matches!(word, Word::Number(_))) && !self.role.is_time();
        if (outside.contains(&Word::Unknown) || is_numbered) && self.fit < Fit::Vague {
            let is_noun = self.word.and_then(noun).is_some() || self.role == Role::Core;
            (self.role, self.fit) =
                if is_noun { (self.role, Fit::Vague) } else { (Role::Ignore, Fit::Unknown) };
        }
    }
}

/// Whether a setting with this key, in any format, could say something of a task's timing.
pub fn may_affect_timing(key: &str, is_number: bool) -> bool {
    let Column { role, fit, .. } = column(0, key, &[]);
    match role {
        Role::Ignore => is_number && fit == Fit::Unknown,
        Role::Name | Role::Component | Role::Chain => false,
        Role::Preemptive | Role::NonPreemptive | Role::Cooperative | Role::Scheduler | Role::Core => {
            is_number || fit < Fit::Vague
        }
        _ => is_number,
    }
}

/// Whether `text` has only words of the vocabulary, and so may be a part of a header.
pub fn is_plain(text: &str) -> bool {
    text.len() <= LONGEST_HEADER && !words(text).contains(&Word::Unknown)
}

/// The unit of all times, if a title or a remark such as "All times in ms" gives it.
pub fn stated_unit(text: &str) -> Option<Unit> {
    let words = words(text.get(..text.len().min(LONGEST_HEADER))?);
    let is_general = |entry: Entry| matches!(entry.meaning, Meaning::Time | Meaning::Noun(Role::Unit));
    let is_special = |entry: Entry| matches!(entry.meaning, Meaning::Noun(role) if role.is_time());
    let mut units = words.iter().filter(|word| matches!(word, Word::Unit(_)));
    let is_one = units.next().is_some() && units.next().is_none();
    let unit = unit_among(&words, false).filter(|unit| matches!(unit, Unit::Time(_)));
    unit.filter(|_| is_one && entries(&words).any(is_general) && !entries(&words).any(is_special))
}

/// Reads the value of `--column`.
pub fn parse_column(text: &str) -> Result<(Role, String), String> {
    let (key, header) = text.split_once('=').ok_or("give a key and a header, as in wcet=\"Max load\"")?;
    let shown = || Role::value_variants().iter().filter(|role| !matches!(role, Role::Resource | Role::Job));
    let role = shown().find(|role| role.key().eq_ignore_ascii_case(key.trim()));
    let keys = || shown().map(|role| role.key()).collect::<Vec<_>>().join(", ");
    Ok((*role.ok_or_else(|| format!("the keys are {}", keys()))?, header.trim().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_headers_in_each_language_and_spelling() {
        for (role, headers) in [
            (Role::Name, "TaskID|Task Name|Nom de la tâche|Nome da tarefa|任务名称|タスク名|ISR name"),
            (
                Role::Period,
                "Period T / ms|taskperiod|Zykluszeit|Période|Período (ms)|任务周期（毫秒）|T_i|Min. inter-arrival time|Control loop period",
            ),
            (Role::MaxGap, "Max gap|maximum interarrival time|Period max"),
            (
                Role::Wcet,
                "C_i|Worst-case execution time|maxexectime|WCET max|Ausführungszeit|Temps d'exécution|Tiempo de cómputo|Tempo di esecuzione|最坏执行时间|最悪実行時間|C (execution time)|CPU time",
            ),
            (
                Role::Deadline,
                "Task Deadline|rel_deadline|Échéance relative|Plazo|Prazo|Scadenza|Frist|相对截止时间|デッドライン|E2E deadline|Deadline (default: period)",
            ),
            (Role::Jitter, "Release jitter|Period jitter|Gigue"),
            (Role::Blocking, "Worst-case blocking (ms)|Blockierzeit|Tiempo de bloqueo|B_i"),
            (Role::Section, "Critical section (ms)|Lock time|mutex hold time|CS length"),
            (Role::Core, "Cores|CPU ID|core name|Prozessorkern|Núcleo"),
            (Role::Utilization, "CPU load %|Core utilization"),
            (Role::Priority, "priority_lower_is_higher|Priorité|RTOS priority level|優先度"),
            (Role::Ignore, "BCET|wcrt|Allowed Jitter|WCET min|Stack size (bytes)|Beschreibung"),
        ] {
            for header in headers.split('|') {
                let found = column(0, header, &[]);
                assert_eq!((found.role, found.fit <= Fit::Symbol), (role, true), "{header}");
            }
        }
        for header in [
            "Average execution time",
            "Deadline misses",
            "Watchdog period",
            "Task time",
            "Gain",
            "Response time",
        ] {
            assert!(column(0, header, &[]).fit >= Fit::Vague, "{header}");
        }
    }

    #[test]
    fn finds_the_unit_in_a_header() {
        for (header, unit) in [
            ("WCET [µs]", Some(Unit::Time(3))),
            ("deadlineUs", Some(Unit::Time(3))),
            ("WCETms", Some(Unit::Time(6))),
            ("Execution time in seconds", Some(Unit::Time(9))),
            ("Periode (Millisekunden)", Some(Unit::Time(6))),
            ("周期（ミリ秒）", Some(Unit::Time(6))),
            ("Rate kHz", Some(Unit::Rate(3))),
            ("Period (x10 ms)", Some(Unit::Time(7))),
            ("Period [0.1 ms ticks]", Some(Unit::Time(5))),
            ("Period (2.5 ms)", Some(Unit::Odd)),
            ("WCET @ 200 MHz (us)", Some(Unit::Time(3))),
            ("WCET at 200 MHz", None),
        ] {
            assert_eq!(column(0, header, &[]).unit, unit, "{header}");
        }
    }
}
