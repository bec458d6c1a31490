//! The `[[step]]` tables: work that is done once, before the tasks.

use petgraph::graphmap::DiGraphMap;

use super::names::Names;
use super::{CoreId, PerStep, StepId, check, read_task};
use crate::input::{Fields, Problems, Span, Value, quoted};
use crate::time::{self, Ns};

pub const KEYS: &[&str] = &["name", "time", "after", "core", "planned"];
pub const PLACE_KEYS: &[&str] = &["core", "start"];
pub const MOST_STEPS: usize = 100_000;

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

pub fn read(tables: &[Fields<'_>], cores: usize, text: &str, problems: &mut Problems) -> PerStep<Step> {
    let names = Names::declare("step", tables, text, problems);
    let mut steps = PerStep::new();
    let mut waits = DiGraphMap::new();
    for (at, fields) in tables.iter().enumerate() {
        let id = StepId(at);
        let time = fields.require("time", "\"40ms\"", problems).and_then(|value| value.duration(problems));
        let mut after = Vec::new();
        for item in fields.items("after") {
            let Some(earlier) = names.find(item, problems) else { continue };
            waits.add_edge(id, earlier, item.span());
            after.push(earlier);
        }
        after.sort_unstable();
        after.dedup();
        steps.push(Step {
            name: names.name(at).to_owned(),
            time: time.unwrap_or(0),
            after,
            cores: read_task::cores(fields, "core", cores, problems),
            tied: fields.get("core").is_some(),
            planned: fields.get("planned").and_then(|value| place(value, problems)),
            span: fields.span_of("name"),
        });
        if time == Some(0) && steps[id].tied {
            problems
                .add(&fields.span_of("core"), "this step takes no time, so it has no use for a core")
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
fn place(value: Value<'_>, problems: &mut Problems) -> Option<Place> {
    let fields = value.table("planned place", PLACE_KEYS, problems)?;
    let cores = 0..=super::MOST_CORES as i64 - 1;
    let core = fields.require("core", "0", problems).and_then(|value| value.integer(cores, problems));
    let start = fields.require("start", "\"0ms\"", problems).and_then(|value| value.duration(problems));
    Some(Place { core: CoreId(core? as usize), start: start? })
}
