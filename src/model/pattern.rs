//! Arrivals that are not one job a period: bursts and modes.

use super::file;
use crate::input::Problems;
use crate::time::{self, Ns};

/// How closely a task's arrivals can follow each other. A task with `after` has the burst of its line's first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// At least a period apart.
    Even,
    /// At most `count` in any half-open window of one period, at least `gap` apart. `count` is above 1.
    Burst { count: u64, gap: Ns },
    /// Each job is of one mode, in any order. Never empty. The task's own `period`, `wcet` and `deadline`
    /// are the worst of any mode.
    Modes(Vec<Mode>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    /// The least gap from such a job's arrival to the next.
    pub period: Ns,
    pub wcet: Ns,
    pub deadline: Ns,
}

impl Pattern {
    pub(super) fn read(table: &file::Task, problems: &mut Problems) -> Self {
        if table.modes.is_given() {
            return modes(table, problems);
        }
        let Some(burst) = &table.burst.value else { return Self::Even };
        let (count, gap) = (burst.count.number().unwrap_or(1), burst.gap.time().unwrap_or(0));
        if let Some(period) = table.period.time().filter(|&period| gap.saturating_mul(count - 1) >= period) {
            problems
                .add(
                    &table.burst.span(),
                    format_args!("{count} arrivals this far apart do not fit in {}", time::exact(period)),
                )
                .help("lower `count` or `gap`, or remove `burst` and give the gap as the period");
        }
        if count > 1 { Self::Burst { count, gap } } else { Self::Even }
    }

    /// None unless it has modes.
    pub fn modes(&self) -> &[Mode] {
        match self {
            Self::Modes(modes) => modes,
            Self::Even | Self::Burst { .. } => &[],
        }
    }

    /// The most arrivals in a half-open window of one period.
    pub fn most_in_period(&self) -> u64 {
        match *self {
            Self::Burst { count, .. } => count,
            Self::Even | Self::Modes(_) => 1,
        }
    }
}

fn modes(table: &file::Task, problems: &mut Problems) -> Pattern {
    let replaced = [("period", &table.period.span), ("wcet", &table.wcet.span), ("burst", &table.burst.span)];
    for (key, span) in replaced.into_iter().filter_map(|(key, span)| Some((key, span.as_ref()?))) {
        problems
            .add(span, format_args!("a task with `modes` has no `{key}` of its own"))
            .help("remove the line: each mode gives its period and its wcet");
    }
    if table.modes.is_empty_list() {
        problems.add(&table.modes.span(), "this list has no mode").help("give one, or `period` and `wcet`");
    }
    let mode = |mode: &file::Mode| {
        let period = mode.period.time()?;
        Some(Mode { period, wcet: mode.wcet.time()?, deadline: table.deadline.time().unwrap_or(period) })
    };
    let modes: Vec<_> = table.modes.values().filter_map(mode).collect();
    if modes.is_empty() { Pattern::Even } else { Pattern::Modes(modes) }
}
