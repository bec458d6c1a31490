//! What a column holds, and in which unit, from the words of its header.

use std::collections::HashMap;
use std::sync::LazyLock;

use clap::ValueEnum;

use crate::formats::number::{rate_unit, time_unit};
use crate::formats::options::Urgent;

/// A longer cell is not a header.
const LONGEST_HEADER: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Role {
    Name,
    Period,
    Rate,
    MaxGap,
    Wcet,
    Utilization,
    Deadline,
    Offset,
    Jitter,
    Suspends,
    Blocking,
    Priority,
    Core,
    Kind,
    Preemptive,
    Interrupt,
    After,
    Scheduler,
    Speed,
    Component,
    Budget,
    Chain,
    Members,
    Job,
}

/// The usual headers, without case, spaces or units. Of two columns, the one named first here counts.
const HEADERS: [(Role, &str); 24] = [
    (
        Role::Name,
        "name taskname task threadname thread process processname tasks taskid tid id label runnable function isrname nom tache aufgabe",
    ),
    (
        Role::Period,
        "period taskperiod periode periodtime cycletime cycle interval mininterarrival mininterarrivaltime minimuminterarrivaltime minimuminterarrival interarrivaltime interarrival mit mint recurrence sampletime t ti",
    ),
    (Role::Rate, "rate frequency freq taskrate updaterate looprate samplerate frequenz"),
    (Role::MaxGap, "maxgap maxinterarrival maxinterarrivaltime maximuminterarrivaltime maxperiod"),
    (
        Role::Wcet,
        "wcet worstcaseexecutiontime worstcaseexectime worstcaseexecution wcexecutiontime maxexecutiontime maximumexecutiontime executiontimemax maxexectime maxexec maxruntime maxtime costmax cmax executiontime exectime execution exec computationtime computation computetime cputime runtime expectedtime cost duration laufzeit c ci e et",
    ),
    (Role::Utilization, "utilization utilisation util load cpuload u ui"),
    (Role::Deadline, "relativedeadline reldeadline deadline e2edeadline endtoenddeadline maxlatency d di"),
    (
        Role::Offset,
        "offset phase initialoffset releaseoffset firstrelease releasetime arrivaltime activationdate starttime o oi",
    ),
    (Role::Jitter, "releasejitter activationjitter jitter j ji"),
    (
        Role::Suspends,
        "suspends suspension suspensiontime selfsuspension selfsuspensiontime suspensionlength sslength si",
    ),
    (Role::Blocking, "blocking blockingtime maxblocking b bi"),
    (Role::Priority, "priority prio taskpriority pri priorität prioritaet priorité nice p pi"),
    (
        Role::Core,
        "core coreid cpu cpuid corename cores cpus affinity cpuaffinity coreaffinity processor processorid pe resource kern",
    ),
    (Role::Kind, "arrival dispatch activation tasktype type kind"),
    (Role::Preemptive, "preemptive preemptible preemptable preemption"),
    (Role::Interrupt, "interrupt isr isinterrupt handler"),
    (Role::After, "after predecessor triggeredby activatedby"),
    (Role::Scheduler, "scheduler policy schedulingpolicy schedpolicy"),
    (Role::Speed, "speedfactor speed relativespeed"),
    (Role::Component, "componentid component partition server"),
    (Role::Budget, "budget"),
    (Role::Chain, "chainname chain chainid"),
    (Role::Members, "members path sequence"),
    (Role::Job, "jobid job arrivalmin releasemin"),
];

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
}

#[derive(Clone, Debug)]
pub struct Column {
    pub at: usize,
    pub header: String,
    pub role: Role,
    /// Its place among the role's usual headers.
    pub rank: usize,
    pub unit: Option<Unit>,
    pub urgent: Option<Urgent>,
}

impl Unit {
    pub fn parse(word: &str) -> Option<Self> {
        let word = word.trim().trim_matches(['(', ')', '[', ']', '.']).to_lowercase();
        match word.as_str() {
            "%" | "percent" | "pct" => Some(Self::Percent),
            "cycles" | "cyc" | "clocks" => Some(Self::Cycles),
            "ticks" | "tick" => Some(Self::Ticks),
            _ => time_unit(&word).map(Self::Time).or(rate_unit(&word).map(Self::Rate)),
        }
    }
}

/// The words of a header in lower case, also those of `periodMs`.
fn words(header: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for part in header.replace('%', " % ").split(|c: char| !c.is_alphanumeric() && c != '%') {
        let lower = part.to_lowercase();
        let last_capital = part
            .char_indices()
            .rfind(|&(at, c)| c.is_uppercase() && part[..at].ends_with(char::is_lowercase));
        match last_capital.map(|(at, _)| part.split_at(at)) {
            Some((stem, unit)) if Unit::parse(&lower).is_none() && Unit::parse(unit).is_some() => {
                words.extend([stem, unit].map(str::to_lowercase));
            }
            _ if lower.is_empty() => {}
            _ => words.push(lower),
        }
    }
    words
}

/// What a header such as "Priority (1 = highest)" says.
fn direction(words: &[String]) -> Option<Urgent> {
    let is = |word: &str, starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
    let side = |word: &String| match word.as_str() {
        word if is(word, &["low", "small", "less", "least", "min"]) || ["0", "1"].contains(&word) => {
            Some(false)
        }
        word if is(
            word,
            &["high", "larg", "big", "great", "more", "most", "max", "top", "first", "urgent"],
        ) =>
        {
            Some(true)
        }
        word => word.parse::<u32>().ok().map(|_| true),
    };
    let mut sides = words.iter().filter_map(side);
    Some(if sides.next()? == sides.next()? { Urgent::Largest } else { Urgent::Smallest })
}

fn usual(words: &[String]) -> Option<(Role, usize)> {
    static RANKED: LazyLock<HashMap<&str, (Role, usize)>> = LazyLock::new(|| {
        let ranked = |(role, headers): (Role, &'static str)| {
            headers.split(' ').enumerate().map(move |(rank, header)| (header, (role, rank)))
        };
        HEADERS.into_iter().flat_map(ranked).collect()
    });
    RANKED.get(words.concat().as_str()).copied()
}

/// The column under `header`, if that is one of the `chosen` or a usual one.
pub fn column(at: usize, header: &str, chosen: &[(Role, String)]) -> Option<Column> {
    if header.len() > LONGEST_HEADER || !header.contains(char::is_alphabetic) {
        return None;
    }
    let all = words(header);
    let unit = all.iter().skip(1).rev().find_map(|word| Unit::parse(word));
    let plain = |words: &[String]| -> Vec<String> {
        let is_kept =
            |(at, word): &(usize, &String)| *at == 0 || (Unit::parse(word).is_none() && *word != "in");
        words.iter().enumerate().filter(is_kept).map(|(_, word)| word.clone()).collect()
    };
    let outside_brackets = words(header.split(['(', '[']).next().unwrap_or(header));
    let without_symbol = |words: &[String]| match words {
        [rest @ .., symbol]
            if symbol.len() <= 2 && usual(rest)?.0 == usual(std::slice::from_ref(symbol))?.0 =>
        {
            usual(rest)
        }
        _ => None,
    };
    let urgent = all.first().filter(|first| first.starts_with("prio")).and_then(|_| direction(&all[1..]));
    let (role, rank) = match chosen
        .iter()
        .find(|(_, wanted)| words(wanted) == all || plain(&words(wanted)) == plain(&all))
    {
        Some(&(role, _)) => (role, 0),
        None => usual(&plain(&all))
            .or_else(|| without_symbol(&plain(&all)))
            .or(urgent.map(|_| (Role::Priority, 0)))
            .or_else(|| usual(&plain(&outside_brackets)))
            .map(|(role, rank)| (role, rank + 1))?,
    };
    let urgent = urgent.or((all == ["nice"]).then_some(Urgent::Smallest));
    Some(Column { at, header: header.to_owned(), role, rank, unit, urgent })
}

/// Reads the value of `--column`.
pub fn parse_column(text: &str) -> Result<(Role, String), String> {
    let (key, header) = text.split_once('=').ok_or("give a key and a header, as in wcet=\"Max load\"")?;
    let role = Role::from_str(key.trim(), true).map_err(|_| {
        let keys: Vec<_> = Role::value_variants().iter().map(|role| role.key()).collect();
        format!("the keys are {}", keys.join(", "))
    })?;
    Ok((role, header.trim().to_owned()))
}

impl Role {
    pub fn key(self) -> String {
        self.to_possible_value().map_or(String::new(), |value| value.get_name().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_the_usual_headers_and_their_units() {
        for (header, role, unit) in [
            ("Period (ms)", Role::Period, Some(Unit::Time(6))),
            ("WCET [µs]", Role::Wcet, Some(Unit::Time(3))),
            ("deadlineUs", Role::Deadline, Some(Unit::Time(3))),
            ("Execution time in seconds", Role::Wcet, Some(Unit::Time(9))),
            ("Period T / ms", Role::Period, Some(Unit::Time(6))),
            ("Rate kHz", Role::Rate, Some(Unit::Rate(3))),
            ("CPU load %", Role::Utilization, Some(Unit::Percent)),
            ("TaskID", Role::Name, None),
            ("C_i", Role::Wcet, None),
            ("Cores", Role::Core, None),
        ] {
            let found = column(0, header, &[]).unwrap();
            assert_eq!((found.role, found.unit), (role, unit), "{header}");
        }
        assert!(
            ["BCET", "wcrt", "Allowed Jitter", "Average execution time"].iter().all(|other| column(
                0,
                other,
                &[]
            )
            .is_none())
        );
    }

    #[test]
    fn a_header_may_say_which_priority_is_most_urgent() {
        let urgent = |header| column(0, header, &[]).unwrap().urgent;
        for header in ["priority_lower_is_higher", "Prio (1 = highest)", "Priority (highest = 0)"] {
            assert_eq!(urgent(header), Some(Urgent::Smallest), "{header}");
        }
        for header in ["Priority (0 = lowest)", "priority (99 highest)", "Priority: larger is more urgent"] {
            assert_eq!(urgent(header), Some(Urgent::Largest), "{header}");
        }
        assert_eq!(urgent("Priority"), None);
    }
}
