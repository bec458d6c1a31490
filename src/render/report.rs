//! The result of `hemiola report`.

use super::page::{self, Tone, Top};
use super::{Render, causes, judged, platform_line, ruling, startup, system};
use crate::commands::report::{Reported, Subject, Traced};
use crate::error::Result;
use crate::input::counted;
use crate::time::rounded_down;
use crate::trace::Verdict;

impl Render for Reported {
    /// An export may be going to standard output, so the verdict goes there only with a page alone.
    fn text(&self) -> String {
        if self.exports.is_empty() { verdict(self) } else { String::new() }
    }

    fn remarks(&self, _as_json: bool) -> Option<String> {
        let files = self.page.iter().map(|page| &page.path).chain(&self.exports);
        let lines = files.map(|path| format!("Wrote {}.", path.display()));
        Some(lines.chain((!self.exports.is_empty()).then(|| verdict(self))).collect::<Vec<_>>().join("\n"))
    }

    fn write_page(&self) -> Result<()> {
        let Some(content) = &self.page else { return Ok(()) };
        let (top, file) = (top(self), &self.file.display().to_string());
        match &self.subject {
            Subject::Platform => top.write_platform(file, content),
            Subject::Trace(traced) => top.write(file, Some(page::Subject::System(traced)), content),
            Subject::Model(_) | Subject::Run { .. } => top.write_system("report", self, content),
        }
    }
}

pub(super) fn verdict(reported: &Reported) -> String {
    let Top { about, verdict, .. } = top(reported);
    match &reported.subject {
        Subject::Platform => format!("{verdict}\n{about}"),
        Subject::Run { judged, .. } if judged.ran_tasks() => {
            super::paragraphs(judged::startup(judged).into_iter().chain([Some(judged::ending(judged, None))]))
        }
        Subject::Model(_) | Subject::Trace(_) | Subject::Run { .. } => verdict,
    }
}

fn top(Reported { subject, platform, page, .. }: &Reported) -> Top {
    match subject {
        Subject::Platform => Top::of_platform(page.as_ref().unwrap_or(&Default::default()), []),
        Subject::Model(rows) => {
            let mut lines = causes::verdict(&rows.system, &rows.tasks);
            lines.extend(system::assumptions(&rows.system));
            let steps = page.as_ref().and_then(|page| page.startup.as_ref());
            Top {
                about: platform_line(platform.as_deref()),
                tone: Tone::of(rows.system.schedulable),
                verdict: startup::verdict_after(&rows.system, lines.join("\n"), steps),
            }
        }
        Subject::Trace(traced) => of_trace(traced),
        Subject::Run { judged, trace, source } => {
            let costs = match platform {
                None => "Overheads are those that the trace gives.".into(),
                given => platform_line(given.as_deref()),
            };
            judged::top(judged, format!("The trace is {}, from `{source}`.\n{costs}", trace.display()))
        }
    }
}

fn of_trace(Traced { source, summary, end, ruling, assumptions, unexplained, .. }: &Traced) -> Top {
    let headline = match ruling.facts.verdict {
        Verdict::Violated if summary.crashes() > 0 => "Violated: the program crashed.".into(),
        Verdict::Violated if unexplained.is_some() => {
            format!(
                "Violated: nothing outside the program explains {}.",
                counted(unexplained.unwrap_or(0), "missed deadline")
            )
        }
        Verdict::Violated => {
            let (torn, steps) =
                (counted(summary.torn_reads, "torn read"), counted(summary.steps.failures(), "failed step"));
            format!(
                "Violated: {torn}, {steps}, and {} that an overrun stopped.",
                counted(summary.halted(), "task")
            )
        }
        Verdict::Inconclusive => ruling::INCONCLUSIVE.into(),
        Verdict::Disturbed if ruling.facts.realtime => {
            "Disturbed: time that went outside the program explains every miss.".into()
        }
        Verdict::Disturbed => ruling::NO_RIGHTS.into(),
        Verdict::Held if ruling.facts.missed > 0 => {
            "No verdict on the misses: only the model can explain them.".into()
        }
        Verdict::Held => "Held: every job met its deadline.".into(),
    };
    let lines = [ruling::misses(ruling, summary.jobs()), ruling::verdict(ruling, headline, [])];
    let lines: Vec<_> = lines.into_iter().chain(assumptions.iter().map(|one| one.text.clone())).collect();
    let about = format!(
        "The trace is from `{source}`, and reaches {}.\nEvery task is taken to be plain and preemptive.",
        rounded_down(*end)
    );
    Top { about, tone: ruling::tone(ruling), verdict: lines.join("\n") }
}
