//! The result of `hemiola analyze`.

use super::page::{Tone, Top};
use super::{Render, causes, paragraphs, platform_line, startup, system};
use crate::commands::analyze::Analyzed;
use crate::error::Result;
use crate::model::TaskId;
use crate::time::rounded_down;

impl Render for Analyzed {
    fn text(&self) -> String {
        let (all, tasks) = (&self.rows.system, &self.rows.tasks);
        let more: &[&str] = if self.execution_factor.is_some() { &[">largest wcet"] } else { &[] };
        let largest = |at: TaskId| {
            Vec::from_iter(tasks[at].largest_wcet_ns.map(|wcet| wcet.map_or("-".into(), rounded_down)))
        };
        let text = paragraphs([
            Some(system::heading_with(all, &self.context)),
            Some(system::tasks_with(all, more, largest)),
            self.is_explained.then(|| causes::all(all, |at| &tasks[at].causes)),
            system::resources(all, self.is_explained),
            system::queues(all),
            system::chains(all),
            system::inversions(all),
            system::assumptions(all),
            Some(verdict(self)),
        ]);
        startup::text_after(all, text, self.startup.as_ref())
    }

    fn write_page(&self) -> Result<()> {
        let Some(content) = &self.context.page else { return Ok(()) };
        let all = &self.rows.system;
        Top {
            about: platform_line(self.context.platform.as_deref()),
            tone: Tone::of(all.schedulable),
            verdict: startup::verdict_after(all, verdict(self), self.startup.as_ref()),
        }
        .write_system("analyze", self, content)
    }
}

fn verdict(Analyzed { rows, execution_factor, .. }: &Analyzed) -> String {
    let mut lines = causes::verdict(&rows.system, rows.tasks.iter().map(|task| &task.causes));
    let unasked = || "Add --margins to see how far execution times may grow.".into();
    lines.push(execution_factor.map_or_else(unasked, causes::factor));
    lines.join("\n")
}
