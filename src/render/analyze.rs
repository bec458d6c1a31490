//! The result of `hemiola analyze`.

use super::{Render, causes, paragraphs, platform_line, startup, system};
use crate::commands::analyze::Analyzed;
use crate::error::Result;
use crate::report::Tone;
use crate::time::rounded_down;

impl Render for Analyzed {
    fn text(&self) -> String {
        let (all, tasks) = (&self.rows.system, &self.rows.tasks);
        let more: &[&str] = if self.execution_factor.is_some() { &[">largest wcet"] } else { &[] };
        let largest = |at: usize| {
            Vec::from_iter(tasks[at].largest_wcet_ns.map(|wcet| wcet.map_or("-".into(), rounded_down)))
        };
        let text = paragraphs([
            Some(format!("{}\n{}", system::heading(all), platform_line(self.platform.as_deref()))),
            Some(system::tasks_with(all, more, largest)),
            self.is_explained.then(|| causes::all(all, |at| &tasks[at].causes)),
            system::resources(all, self.is_explained),
            system::queues(all),
            system::chains(all),
            Some(verdict(self)),
        ]);
        startup::text_after(all, text, self.startup.as_ref())
    }

    fn write_page(&self) -> Result<()> {
        let Some((path, model, platform, choices, method)) = &self.page else { return Ok(()) };
        let all = &self.rows.system;
        crate::cli::page::System {
            command: "analyze",
            analyzer: &crate::analysis::Analyzer::new(model, platform, *method),
            choices,
            result: serde_json::to_value(self).map_err(crate::error::Error::new)?,
            about: platform_line(self.platform.as_deref()),
            tone: Tone::of(all.schedulable),
            verdict: startup::verdict_after(all, verdict(self), self.startup.as_ref()),
        }
        .write(path, None, &[])
    }
}

fn verdict(Analyzed { rows, execution_factor, .. }: &Analyzed) -> String {
    let mut lines = causes::verdict(&rows.system, rows.tasks.iter().map(|task| &task.causes));
    lines.extend(system::measured(&rows.system));
    let unasked = || "Add --margins to see how far execution times may grow.".into();
    lines.push(execution_factor.map_or_else(unasked, causes::factor));
    lines.join("\n")
}
