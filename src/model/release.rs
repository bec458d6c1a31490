//! What releases a task's jobs: the clock, an event, or the end of another task's job.

use super::file::{self, File};
use super::names::Names;
use super::{Arrival, Model, Overrun, Pattern, Release, TaskId};
use crate::input::{Problems, quoted};
use crate::time::{self, Ns};

pub fn read(table: &file::Task, tasks: &Names<'_, TaskId>, problems: &mut Problems) -> Release {
    let (event, max_gap) = (table.event.is_set(), table.max_gap.time());
    let is_uneven = table.burst.is_given() || table.modes.is_given();
    let usual = if event || is_uneven { file::Arrival::Sporadic } else { file::Arrival::Periodic };
    let kind = if table.arrival.is_given() { table.arrival.value } else { Some(usual) };
    let is_periodic = kind == Some(file::Arrival::Periodic);
    if is_periodic && event {
        problems
            .add(&table.arrival.span(), "a task that an event releases is sporadic")
            .help("remove this line, and give `max_gap` if the events never pause for longer");
    } else if is_periodic && is_uneven {
        problems
            .add(&table.arrival.span(), "a task with `burst` or `modes` is sporadic")
            .help("remove this line, and give `max_gap` if its arrivals never pause for longer");
    } else if is_periodic && max_gap.is_some() && !table.after.is_given() {
        problems
            .add(&table.max_gap.span(), "a periodic task has no `max_gap`")
            .help("add arrival = \"sporadic\", or remove the line");
    } else if let Some((_, (least, what))) =
        max_gap.zip(least_max_gap(table)).filter(|(gap, least)| *gap < least.0)
    {
        problems
            .add(&table.max_gap.span(), format_args!("`max_gap` is shorter than {what}"))
            .help(format_args!("give at least \"{}\"", time::exact(least)));
    }
    let is_sporadic = kind == Some(file::Arrival::Sporadic);
    let arrival = if is_sporadic { Arrival::Sporadic { max_gap } } else { Arrival::Periodic };
    if table.after.is_empty_list() {
        problems.add(&table.after.span(), "this list names no task").help("name one, or give a `period`");
    }
    let mut earlier: Vec<_> = table.after.items().filter_map(|name| tasks.find(name, problems)).collect();
    earlier.sort_unstable();
    earlier.dedup();
    match earlier[..] {
        [_, ..] => Release::After { tasks: earlier, arrival },
        [] if event && is_sporadic => Release::Event { max_gap },
        [] => Release::Clock(arrival),
    }
}

/// The least `max_gap` with which every arrival has a next one, and what sets it.
fn least_max_gap(table: &file::Task) -> Option<(Ns, &'static str)> {
    if let Some(slowest) = table.modes.values().filter_map(|mode| mode.period.time()).max() {
        return Some((slowest, "the period of the slowest mode"));
    }
    let period = table.period.time()?;
    let Some(burst) = &table.burst.value else { return Some((period, "the period, which is the least gap")) };
    let mean = period.div_ceil(burst.count.number().unwrap_or(1));
    Some((mean.max(burst.gap.time().unwrap_or(0)), "the least mean gap that `burst` allows"))
}

/// Gives each task with `after` the arrivals of the first task in its line.
pub fn inherit(model: &mut Model, file: &File, problems: &mut Problems) {
    let tables = (0..).map(TaskId).zip(file.task.values());
    for (at, table) in tables.filter(|(_, table)| table.after.is_given()) {
        let inherited = [
            ("arrival", &table.arrival.span),
            ("max_gap", &table.max_gap.span),
            ("offset", &table.offset.span),
            ("jitter", &table.jitter.span),
            ("event", &table.event.span),
            ("burst", &table.burst.span),
            ("modes", &table.modes.span),
        ];
        for (key, span) in inherited.into_iter().filter_map(|(key, span)| Some((key, span.as_ref()?))) {
            problems
                .add(span, format_args!("a task with `after` has no `{key}` of its own"))
                .help("remove the line: it arrives with the task that it follows");
        }
        // A line with no first task is a cycle, which is reported with those of the flows.
        let (task, first) = (&model.tasks[at], &model.tasks[model.first_of(at)]);
        if !first.after().is_empty() {
            continue;
        }
        if let Some(other) =
            task.after().iter().map(|&one| model.first_of(one)).find(|&one| one != model.first_of(at))
        {
            let [one, other] = [first, &model.tasks[other]].map(|task| quoted(&task.name));
            problems
                .add(
                    &table.after.span(),
                    format_args!("these tasks arrive with {one} and with {other}, so they have no same job"),
                )
                .help(format_args!(
                    "give {other} after = {:?}, or pass its result through a resource",
                    first.name
                ));
        }
        // Its own work is the same in every mode.
        let pattern = match first.pattern {
            Pattern::Modes(_) => Pattern::Even,
            Pattern::Even | Pattern::Burst { .. } => first.pattern.clone(),
        };
        let (period, offset, arrivals) = (first.period, first.offset, first.arrival());
        if table.period.time().is_some_and(|own| own != period) {
            problems
                .add(&table.period.span(), "a task with `after` has the period of the task that it follows")
                .help(format_args!("give \"{}\", or remove the line", time::exact(period)));
        }
        let task = &mut model.tasks[at];
        (task.period, task.offset, task.deadline) = (period, offset, table.deadline.time().unwrap_or(period));
        task.pattern = pattern;
        if let Release::After { arrival, .. } = &mut task.release {
            *arrival = arrivals;
        }
    }
    for (task, table) in model.tasks.iter().zip(file.task.values()) {
        if task.overrun != Overrun::CatchUp && task.pattern.most_in_period() > 1 {
            let cause =
                format!("the jobs of {} come in bursts, so they overrun by design", quoted(&task.name));
            problems
                .add(&table.overrun.span(), cause)
                .note("a job overruns if it is unfinished when the next one arrives")
                .help("remove this line, or `burst`");
        } else if task.overrun != Overrun::CatchUp && task.deadline > task.period {
            let cause = format!("{} may overrun and still meet its deadline", quoted(&task.name));
            problems
                .add(&table.overrun.span(), cause)
                .note("a job overruns if it is unfinished when the next one arrives")
                .help("give a deadline within the period, or overrun = \"catch_up\"");
        }
    }
}

impl Model {
    /// The task whose arrivals `task` shares: itself, unless it follows others.
    pub(crate) fn first_of(&self, task: TaskId) -> TaskId {
        let line = std::iter::successors(Some(task), |&task| self.tasks[task].after().first().copied());
        line.take(self.tasks.len()).last().unwrap_or(task)
    }

    /// `task`, and then once each task that it follows, directly or through others.
    pub(crate) fn line_of(&self, task: TaskId) -> impl Iterator<Item = TaskId> {
        let (mut next, mut open, mut seen) = (Some(task), Vec::new(), std::collections::BTreeSet::new());
        std::iter::from_fn(move || {
            let task = next.take().or_else(|| open.pop())?;
            open.extend(self.tasks[task].after().iter().filter(|&&earlier| seen.insert(earlier)));
            Some(task)
        })
    }
}
