//! The result of `hemiola report`.

use super::page::{self, Tone, Top};
use super::{Render, causes, judged, platform_line, startup, system};
use crate::commands::report::{Reported, Subject, Traced};
use crate::error::Result;
use crate::input::counted;
use crate::time::rounded_down;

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

fn verdict(reported: &Reported) -> String {
    let Top { about, verdict, .. } = top(reported);
    if matches!(reported.subject, Subject::Platform) { format!("{verdict}\n{about}") } else { verdict }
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

fn of_trace(traced: &Traced) -> Top {
    let (Traced { source, summary, end, .. }, missed) = (traced, traced.missed());
    let mut lines = vec![format!("{} in {}.", counted(missed, "missed deadline"), rounded_down(*end))];
    lines.extend(summary.end.is_none().then(|| "The trace was cut short.".into()));
    lines.extend((summary.dropped > 0).then(|| format!("It lost {}.", counted(summary.dropped, "event"))));
    lines.push(
        "Without the model there are no bounds, and every task is taken to be plain and preemptive.".into(),
    );
    let tone = if missed > 0 { Tone::Bad } else { Tone::Plain };
    Top { about: format!("The trace is from `{source}`."), tone, verdict: lines.join("\n") }
}
