//! What a target's interrupts cannot do as the bounds assume.

use super::Design;
use crate::error::Result;
use crate::input::{Problems, quoted};
use crate::model::{Overrun, TaskId};

/// Refuses handlers that would not run as they were analysed.
pub fn admit(Design { deployment, target, .. }: Design<'_>) -> Result<()> {
    let model = deployment.model;
    let handlers = if target.has_interrupts() { model.handlers() } else { Vec::new() };
    let name = |task: TaskId| quoted(&model.tasks[task].name);
    let mut problems = Problems::default();
    let clocked: Vec<_> = handlers.iter().copied().filter(|&task| !model.tasks[task].is_event()).collect();
    if let [first, second, ..] = clocked[..] {
        problems
            .add(
                &model.tasks[second].span,
                format_args!("the board's one timer already releases {}", name(first)),
            )
            .help(format_args!(
                "give {} `event = true`, and call its app_release function from its interrupt",
                name(second)
            ));
    }
    for task in handlers
        .iter()
        .map(|&task| &model.tasks[task])
        .filter(|task| task.is_event() && task.overrun == Overrun::Skip)
    {
        problems
            .add(
                &task.span,
                format_args!("only its own interrupt knows which jobs of {} to skip", quoted(&task.name)),
            )
            .help("remove `overrun`, and clear the pending interrupt at the end of your handler");
    }
    for (at, resource) in model.resources.iter_enumerated().filter(|_| !handlers.is_empty()) {
        let masked = deployment.masked_by(at, &handlers);
        let is_beside =
            |&&task: &&TaskId| masked.iter().any(|&other| deployment.core(other) == deployment.core(task));
        if let Some(&above) = handlers.iter().filter(is_beside).find(|task| !masked.contains(task)) {
            problems
                .add(
                    &resource.span,
                    format_args!(
                        "here the lock of {} would also mask {}",
                        quoted(&resource.name),
                        name(above)
                    ),
                )
                .note("a board masks all of a core's interrupts or none, and the bounds do not count that")
                .help(format_args!(
                    "give it a wait-free `mechanism`, or add it to the `reads` of {}",
                    name(above)
                ));
        }
    }
    problems.finish(&model.source)
}
