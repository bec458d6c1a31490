//! A start-up's schedule in words.

use super::paragraphs;
use super::table::table;
use crate::commands::startup::{Figures, Overall, Search, Startup, Wider, Written};
use crate::commands::system::System;
use crate::input::counted;
use crate::time::{rounded_down, rounded_up};

/// Text lists no more steps than this. JSON has them all.
const MOST_LISTED: usize = 100;
const MOST_ON_PATH: usize = 20;
const WIDTH: usize = 100;

/// What a command says of the `tasks`, if there are any, and then of the start-up.
pub fn text_after(system: &System, tasks: String, startup: Option<&Startup>) -> String {
    let Some(startup @ Startup { overall, .. }) = startup else { return tasks };
    paragraphs([
        (!system.tasks.is_empty()).then_some(tasks),
        Some(heading(startup)),
        overall.search.as_ref().map(|_| steps(startup)),
        Some(path(overall)),
        overall.search.as_ref().and_then(|search| more_cores(&overall.figures, search)),
        Some(verdict(overall)),
    ])
}

/// The verdict on the `tasks`, if there are any, and then that on the start-up.
pub fn verdict_after(system: &System, tasks: String, startup: Option<&Startup>) -> String {
    match startup.map(|startup| verdict(&startup.overall)) {
        Some(steps) if system.tasks.is_empty() => steps,
        Some(steps) => format!("{tasks}\n{steps}"),
        None => tasks,
    }
}

pub fn heading<S>(Startup { overall, steps }: &Startup<S>) -> String {
    let cores = counted(overall.figures.cores, "core");
    format!("{}: {} on {cores}", overall.file, counted(steps.len(), "start-up step"))
}

fn steps(Startup { overall, steps }: &Startup) -> String {
    if steps.len() > MOST_LISTED {
        return "Add --json or -o to get each step's core and start.".into();
    }
    let rows = overall.schedule.sequence.iter().map(|&at| &steps[at].first).map(|step| {
        let remarks = [
            overall.critical_path.contains(&step.name).then_some("critical"),
            step.is_tied.then_some("tied"),
        ];
        let [start, end] = [step.start_ns, step.start_ns + step.time_ns].map(rounded_up);
        let remarks: Vec<_> = remarks.into_iter().flatten().collect();
        vec![step.name.clone(), step.core.to_string(), start, end, remarks.join(", ")]
    });
    table(&["step", ">core", ">start", ">end", ""], rows)
}

fn path(overall: &Overall) -> String {
    let mut names = overall.critical_path.clone();
    if names.len() > MOST_ON_PATH {
        let middle = MOST_ON_PATH / 2..names.len() + 1 - MOST_ON_PATH / 2;
        names.splice(middle.clone(), [format!("({} more)", middle.len())]);
    }
    let length = rounded_up(overall.critical_path_ns);
    let mut text = format!("The critical path takes {length}, and no number of cores is faster:");
    let mut column = WIDTH;
    for (at, name) in names.iter().enumerate() {
        let word = format!(" {}{name}", if at == 0 { "" } else { "-> " });
        if column + word.chars().count() > WIDTH {
            text += "\n ";
            column = 1;
        }
        text += &word;
        column += word.chars().count();
    }
    text
}

fn more_cores(now: &Figures, search: &Search) -> Option<String> {
    let rows = search.more_cores.iter().map(|Wider { figures, cores }| {
        let makespan = rounded_up(figures.makespan_ns);
        let floor = if figures.optimal { makespan.clone() } else { rounded_down(figures.lower_bound_ns) };
        vec![cores.to_string(), makespan, rounded_down(now.makespan_ns - figures.makespan_ns), floor]
    });
    let headers = [">cores", ">start-up", ">saved", ">at least"];
    (!search.more_cores.is_empty()).then(|| format!("What more cores would buy:\n{}", table(&headers, rows)))
}

pub fn verdict(overall: &Overall) -> String {
    let Figures { makespan_ns: makespan, lower_bound_ns: floor, optimal, .. } = overall.figures;
    let which = match (&overall.search, overall.written) {
        (Some(_), _) => "this plan",
        (None, Written::Valid) => "the model's plan",
        (None, Written::None | Written::OutOfDate) => "a quick plan",
    };
    let [planned, dynamic, sequential] =
        [makespan, overall.dynamic_ns, overall.sequential_ns].map(rounded_up);
    let mut lines = vec![format!(
        "Start-up takes {planned} by {which}, {dynamic} dynamically, and {sequential} in sequence, without overheads."
    )];
    if optimal {
        lines.push("Optimal: no schedule of the steps is shorter.".into());
    } else {
        let hundredths = (10_000 * u128::from(makespan - floor)).div_ceil(floor.into());
        lines.push(format!(
            "Not proved optimal: no schedule is shorter than {}, and this one is {}.{:02}% above that.",
            rounded_down(floor),
            hundredths / 100,
            hundredths % 100,
        ));
        lines.extend(match &overall.search {
            None => Some("`hemiola plan -o` searches for longer, and writes its plan into the model.".into()),
            Some(search) => search.cut_short.then(|| super::CUT_SHORT.into()),
        });
    }
    if overall.search.is_none() && overall.written == Written::OutOfDate {
        lines.push("The model's plan is out of date, and was not used: run `hemiola plan -o` again.".into());
    }
    lines.join("\n")
}
