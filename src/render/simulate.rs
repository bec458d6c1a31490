//! The result of `hemiola simulate`.

use super::page::{Tone, Top};
use super::table::{bound, table, time_or_dash};
use super::{Render, paragraphs, platform_line, system};
use crate::commands::Outcome;
use crate::commands::simulate::{Origin, Simulated};
use crate::error::Result;
use crate::input::{counted, listed, quoted};
use crate::time::{rounded_down, rounded_up};

impl Render for Simulated {
    fn text(&self) -> String {
        let (all, queues) = (&self.rows.system, &self.rows.queues);
        paragraphs([
            Some(format!("{}\n{}", system::heading(all), about(self))),
            Some(tasks(self)),
            system::queues_with(all, &[">most waiting", ">dropped"], |at| {
                vec![queues[at].observed_backlog.to_string(), queues[at].dropped.to_string()]
            }),
            (!all.chains.is_empty()).then(|| chains(self)),
            Some(verdict(self).join("\n")),
        ])
    }

    fn write_page(&self) -> Result<()> {
        let Some(content) = &self.context.page else { return Ok(()) };
        // The gravest sentence is the headline.
        let mut lines = verdict(self);
        lines.rotate_left(self.is_sound().into());
        let top = Top { about: about(self), tone: Tone::of(self.passes()), verdict: lines.join("\n") };
        top.write_system("simulate", self, content)
    }
}

fn about(simulated: &Simulated) -> String {
    let costs = platform_line(simulated.context.platform.as_deref());
    match &simulated.origin {
        Origin::Random { end, seed } => {
            format!("{costs}\nSimulated {} with seed {seed}.", rounded_down(*end))
        }
        Origin::Schedules { count, file, seed, traced } => {
            let schedules = counted(*count, "schedule");
            let traced = traced
                .as_ref()
                .map_or(String::new(), |goal| format!(" The trace is of the one for {}.", quoted(goal)));
            match file {
                Some(path) => format!("{costs}\nReplayed {schedules} from {}.{traced}", path.display()),
                None => format!("{costs}\nSearched with seed {seed}, and kept {schedules}.{traced}"),
            }
        }
    }
}

fn tasks(Simulated { rows, .. }: &Simulated) -> String {
    let headers =
        ["task", ">core", ">prio", ">jobs", ">missed", ">observed", ">bound", ">reached", ">deadline"];
    let share =
        |(observed, bound): (u64, u64)| format!("{:.1}%", observed as f64 * 100.0 / bound.max(1) as f64);
    let rows =
        rows.system.order.iter().map(|&at| (&rows.system.tasks[at], &rows.tasks[at])).map(|(task, seen)| {
            vec![
                task.name.clone(),
                task.core.to_string(),
                system::priority(task),
                seen.jobs.to_string(),
                seen.missed.to_string(),
                format!("{}{}", if seen.is_unfinished { ">" } else { "" }, time_or_dash(seen.observed_ns)),
                bound(task.response_ns),
                seen.observed_ns.zip(task.response_ns).map_or("-".into(), share),
                rounded_up(task.deadline_ns),
            ]
        });
    table(&headers, rows)
}

fn chains(Simulated { rows, .. }: &Simulated) -> String {
    let rows = rows.system.chains.iter().zip(&rows.chains).map(|(chain, seen)| {
        let [age, limit, reaction, deadline] =
            [seen.observed_age_ns, chain.age_limit_ns, seen.observed_reaction_ns, chain.deadline_ns]
                .map(time_or_dash);
        vec![
            chain.name.clone(),
            age,
            bound(chain.age_ns),
            limit,
            reaction,
            bound(chain.reaction_ns),
            deadline,
        ]
    });
    table(&["chain", ">data age", ">bound", ">limit", ">reaction", ">bound", ">deadline"], rows)
}

fn verdict(simulated: &Simulated) -> Vec<String> {
    let (all, late, above) =
        (&simulated.rows.system, listed(simulated.late()), listed(simulated.above_bounds()));
    let (torn, wrong, is_sound) = (simulated.torn_reads, simulated.wrong_reads, simulated.is_sound());
    let lines = [
        (is_sound, "No bound was exceeded, and no value was torn or wrong.".into()),
        (!above.is_empty(), format!("A BOUND WAS EXCEEDED by {above}.")),
        (torn > 0 || wrong > 0, format!("DATA WAS LOST: {} torn and {wrong} wrong.", counted(torn, "value"))),
        (!is_sound, "This is a fault in Hemiola. Please report it with the model and this command.".into()),
        (!late.is_empty(), format!("Not schedulable: {late} missed a deadline.")),
        (
            late.is_empty() && !all.schedulable,
            "No deadline was missed here, but the bounds do not rule it out.".into(),
        ),
        (late.is_empty(), system::verdict(all)),
    ];
    lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Bounds;
    use crate::commands::Context;
    use crate::commands::system::System;
    use crate::deployment::Deployment;
    use crate::model::{Model, TaskId};
    use crate::platform::Platform;
    use crate::simulate::Report;

    /// No model is known to do either, so the report is made up.
    #[test]
    fn a_response_above_its_bound_or_a_torn_value_fails_and_is_called_a_fault() {
        let text =
            "format = 1\ncores = 1\ntask = [{ name = 'a', period = '5ms', wcet = '1ms', priority = 1 }]";
        let (model, platform) = (&Model::parse("m", text).unwrap(), &Platform::default());
        let deployment = &Deployment::of(model, platform).unwrap();
        for (longest, torn, headline, passes) in [
            (1_000_000, 0, "No bound was exceeded, and no value was torn or wrong.", true),
            (1_000_001, 0, "A BOUND WAS EXCEEDED by `a`.", false),
            (1_000_000, 1, "DATA WAS LOST: 1 value torn and 0 wrong.", false),
        ] {
            let mut report = Report::combined(model, &[]);
            (report.tasks[TaskId(0)].longest, report.faults.torn) = (Some(longest), torn);
            let system = System::new(deployment, &Bounds::of(deployment));
            let context = Context { platform: None, warnings: Vec::new(), page: None };
            let result = Simulated::new(system, &report, Origin::Random { end: 0, seed: 0 }, context);
            assert_eq!((verdict(&result)[0].as_str(), result.passes()), (headline, passes));
            assert_eq!(result.text().contains("a fault in Hemiola"), !passes);
        }
    }
}
