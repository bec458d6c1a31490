//! The `[[step]]` tables: work that is done once, before the tasks.

use petgraph::graphmap::DiGraphMap;

use super::file::{self, File};
use super::names::Names;
use super::{CoreId, PerStep, StepId, check, read_task};
use crate::input::{Problems, Span, quoted};
use crate::time::{self, Ns};

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub time: Ns,
    /// The steps that must finish first, ascending. They form no cycle.
    pub after: Vec<StepId>,
    /// The cores that it may run on, ascending and never empty.
    pub cores: Vec<CoreId>,
    /// Whether the model names its cores. If not, it could use any that were added.
    pub tied: bool,
    pub planned: Option<Place>,
    /// The place of its name.
    pub span: Span,
}

/// Where and when a plan has a step start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub core: CoreId,
    pub start: Ns,
}

pub fn read(file: &File, cores: usize, text: &str, problems: &mut Problems) -> PerStep<Step> {
    let names = Names::<StepId>::declare("step", file.step.values().map(|step| &step.name), text, problems);
    let mut steps = PerStep::new();
    let mut waits = DiGraphMap::new();
    for table in file.step.values() {
        let mut after = Vec::new();
        for (name, span) in table.after.items() {
            let Some(earlier) = names.find((name, span.clone()), problems) else { continue };
            waits.add_edge(steps.next_key(), earlier, span);
            after.push(earlier);
        }
        after.sort_unstable();
        after.dedup();
        steps.push(Step {
            name: table.name.text(),
            time: table.time.time().unwrap_or(0),
            after,
            cores: read_task::cores(&table.core, cores, problems),
            tied: table.core.is_given(),
            planned: table.planned.value.as_ref().and_then(place),
            span: table.name.span(),
        });
        if table.time.time() == Some(0) && table.core.is_given() {
            problems
                .add(&table.core.span(), "this step takes no time, so it has no use for a core")
                .help("give it a time, or remove `core`");
        }
    }
    let mut total = 0;
    let too_much = steps.iter().find(|step| {
        total += step.time;
        total > time::LONGEST
    });
    if let Some(step) = too_much {
        problems
            .add(&step.span, format_args!("with {}, the steps take too long", quoted(&step.name)))
            .help(format_args!("the limit is {} in all", time::exact(time::LONGEST)));
    }
    for (span, cycle) in check::cycles(&waits) {
        let names: Vec<_> = cycle.iter().map(|&step| quoted(&steps[step].name)).collect();
        problems
            .add(&span, "these steps form a cycle, so each would wait for itself")
            .note(names.join(" after "))
            .help("remove one of them from an `after`");
    }
    steps
}

/// A core that the model no longer has is no fault: the plan is then out of date, and is made anew.
fn place(table: &file::Place) -> Option<Place> {
    Some(Place { core: CoreId(table.core.number()? as usize), start: table.start.time()? })
}
