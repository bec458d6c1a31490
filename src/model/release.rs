//! What releases a task's jobs: the clock, an event, or the end of another task's job.

use super::names::Names;
use super::{Arrival, Model, Overrun, Release, Task, TaskId};
use crate::input::{Fields, Problems, quoted};
use crate::time;

/// The keys whose values a task with `after` takes from the first task in its line.
const INHERITED: [&str; 5] = ["arrival", "max_gap", "offset", "jitter", "event"];

/// Gives each task with `after` the arrivals of the first task in its line. `tables` are the tasks'.
pub fn inherit(model: &mut Model, tables: &[Fields<'_>], names: &Names<'_>, problems: &mut Problems) {
    for (task, fields) in model.tasks.iter_mut().zip(tables) {
        if let Some(earlier) = fields.get("after").and_then(|name| names.find(name, problems)) {
            task.release = Release::After { task: earlier, arrival: task.arrival() };
        }
    }
    for (at, fields) in tables.iter().enumerate().filter(|(_, fields)| fields.get("after").is_some()) {
        let at = TaskId(at);
        for key in INHERITED.into_iter().filter(|key| fields.get(key).is_some()) {
            problems
                .add(&fields.span_of(key), format_args!("a task with `after` has no `{key}` of its own"))
                .help("remove the line: it arrives with the task that it follows");
        }
        // A line with no first task is a cycle, which is reported with those of the flows.
        let Some(first) = model.line_of(at).last().filter(|&first| model.tasks[first].after().is_none())
        else {
            continue;
        };
        let (Task { period, offset, .. }, inherited) = (&model.tasks[first], model.tasks[first].arrival());
        let (period, offset) = (*period, *offset);
        if fields.get("period").is_some() && model.tasks[at].period != period {
            problems
                .add(
                    &fields.span_of("period"),
                    "a task with `after` has the period of the task that it follows",
                )
                .help(format_args!("give \"{}\", or remove the line", time::exact(period)));
        }
        let task = &mut model.tasks[at];
        (task.period, task.offset) = (period, offset);
        if let Release::After { arrival, .. } = &mut task.release {
            *arrival = inherited;
        }
        if fields.get("deadline").is_none() {
            task.deadline = period;
        }
    }
    for (task, fields) in model.tasks.iter().zip(tables) {
        if task.overrun != Overrun::CatchUp && task.deadline > task.period {
            problems
                .add(
                    &fields.span_of("overrun"),
                    format_args!("{} may overrun and still meet its deadline", quoted(&task.name)),
                )
                .note("a job overruns if it is unfinished when the next one arrives")
                .help("give a deadline within the period, or overrun = \"catch_up\"");
        }
    }
}

pub fn arrival(
    fields: &Fields<'_>,
    period: Option<time::Ns>,
    event: bool,
    problems: &mut Problems,
) -> Arrival {
    let kind = fields
        .get("arrival")
        .map_or(Some(event.into()), |value| value.one_of(&["periodic", "sporadic"], problems));
    let max_gap = fields.duration("max_gap", problems);
    let span = fields.span_of("max_gap");
    if kind == Some(0) && event {
        problems
            .add(&fields.span_of("arrival"), "a task that an event releases is sporadic")
            .help("remove this line, and give `max_gap` if the events never pause for longer");
    } else if kind == Some(0) && max_gap.is_some() && fields.get("after").is_none() {
        problems
            .add(&span, "a periodic task has no `max_gap`")
            .help("add arrival = \"sporadic\", or remove the line");
    } else if let (Some(max_gap), Some(period)) = (max_gap, period)
        && max_gap < period
    {
        problems
            .add(&span, "`max_gap` is shorter than the period, which is the least gap")
            .help(format_args!("give at least \"{}\"", time::exact(period)));
    }
    if kind == Some(1) { Arrival::Sporadic { max_gap } } else { Arrival::Periodic }
}

impl Model {
    /// `task`, the task that it follows, and so on to the first, whose arrivals they all share.
    pub(crate) fn line_of(&self, task: TaskId) -> impl Iterator<Item = TaskId> {
        std::iter::successors(Some(task), |&task| self.tasks[task].after()).take(self.tasks.len())
    }
}
