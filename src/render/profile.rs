//! The result of `hemiola profile`.

use super::Render;
use super::page::Top;
use super::table::table;
use crate::commands::profile::{Case, Figures, Measured, Profiled, Setting};
use crate::error::Result;
use crate::time;

impl Render for Profiled {
    fn text(&self) -> String {
        match self {
            Self::Procedures(names) => names.join("\n"),
            Self::Advice { settings } => advice(settings),
            Self::Measured(measured) => results(measured),
        }
    }

    fn write_page(&self) -> Result<()> {
        let Self::Measured(measured) = self else { return Ok(()) };
        let Some(content) = &measured.page else { return Ok(()) };
        let caveats = [
            (
                !measured.realtime,
                "These are the costs of normal threads, and do not hold for a real-time run.",
            ),
            (measured.emulated, "The machine was emulated, so these times say nothing of real hardware."),
            (measured.injected_ns > 0, "A delay was injected into the classic procedures."),
        ];
        let caveats = caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat));
        Top::of_platform(content, caveats).write_platform("hemiola profile", content)
    }
}

fn advice(settings: &[Setting]) -> String {
    let rows = settings.iter().map(|one| vec![one.name.into(), one.state.into(), one.found.clone()]);
    let changes: Vec<_> =
        settings.iter().filter_map(|one| Some(vec![one.name.into(), one.advice.clone()?])).collect();
    format!(
        "{}\n\n{}\n\nNothing was changed. `hemiola compare` on profiles from before and after shows what a change gains.",
        table(&["setting", "state", "found"], rows),
        if changes.is_empty() {
            "There is nothing to change.".into()
        } else {
            table(&["to change", "how"], changes)
        }
    )
}

fn results(Measured { description, injected_ns, stalls, results, written, .. }: &Measured) -> String {
    let counted = results.iter().any(|case| case.cache_misses.is_some());
    let headers = [
        "procedure",
        "cores",
        "cache",
        ">count",
        ">min",
        ">median",
        ">mean",
        ">stddev",
        ">p99",
        ">max",
        ">misses",
    ];
    let headers = &headers[..headers.len() - usize::from(!counted)];
    let (mut rows, mut disturbed, mut heading) = (Vec::new(), Vec::new(), "");
    for case in results {
        let Figures::Taken {
            samples,
            min_ns,
            median_ns,
            p99_ns,
            max_ns,
            mean_ns,
            stddev_ns,
            undisturbed_ns,
            ..
        } = case.figures
        else {
            continue;
        };
        // Side by side, a name and its case would leave no room for the figures.
        if std::mem::replace(&mut heading, &case.name) != case.name && !case.case.is_empty() {
            rows.push(vec![format!("{}:", case.name)]);
        }
        let title = if case.case.is_empty() { case.name.clone() } else { format!("- {}", case.case) };
        let mut row = vec![title, case.placement.into(), case.cache.into(), samples.to_string()];
        row.extend([min_ns, median_ns, mean_ns, stddev_ns, p99_ns, max_ns].map(time::rounded_up));
        row.extend(case.cache_misses.map(|misses| format!("{misses:.1}")));
        rows.push(row);
        if undisturbed_ns < max_ns {
            disturbed.push(vec![
                case.title.clone(),
                time::rounded_up(max_ns),
                time::rounded_up(undisturbed_ns),
            ]);
        }
    }
    let mut lines = vec![format!("{description}\n\n{}\n", table(headers, rows))];
    if !disturbed.is_empty() {
        lines.push(table(&["a stall made the maximum of", ">max", ">longest undisturbed"], disturbed) + "\n");
    }
    lines.extend(skipped(results));
    if *injected_ns > 0 {
        lines.push(format!("{} was injected into the classic procedures.", time::exact(*injected_ns)));
    }
    if !counted {
        lines.push("Cache misses were not counted: the machine offers no counter.".into());
    }
    lines.extend(stalls.map(|stalls| stalls.sentence()));
    lines.push("The timer's least time is taken off the other figures.".into());
    lines.push(match written {
        Some((path, statistic)) => {
            format!("{} has the {} of each cost.", path.display(), statistic.in_words())
        }
        None => "Add -o FILE to keep the costs as a platform.".into(),
    });
    lines.join("\n")
}

/// A line for each reason, which names its procedures.
fn skipped(cases: &[Case]) -> Vec<String> {
    let mut reasons: Vec<(&str, Vec<&str>)> = Vec::new();
    for Case { name, figures, .. } in cases {
        let Figures::Skipped { skipped: reason } = figures else { continue };
        match reasons.iter_mut().find(|(known, _)| known == reason) {
            Some((_, names)) if names.contains(&name.as_str()) => {}
            Some((_, names)) => names.push(name),
            None => reasons.push((reason, vec![name])),
        }
    }
    let line = |(reason, names): (_, Vec<_>)| {
        let lists: Vec<_> = names.chunks(5).map(|names: &[&str]| names.join(", ")).collect();
        format!("Cases were skipped ({reason}):\n  {}", lists.join(",\n  "))
    };
    reasons.into_iter().map(line).collect()
}
