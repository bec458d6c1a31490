//! What is legal in a model but probably not meant.

use crate::analysis::{Link, Unbounded};
use crate::input::{listed, quoted};
use crate::model::{Model, Task};
use crate::platform::Platform;

pub fn warnings(model: &Model, platform: &Platform) -> Vec<String> {
    let mut warnings = Vec::new();
    let file = &model.source.name;
    let copies_longer = |task: &Task, core| {
        platform.access_time(model, task, core) > platform.slowed(model, task.wcet_on(core), core)
    };
    let longer: Vec<_> =
        model.tasks.iter().filter(|task| task.cores.iter().any(|&core| copies_longer(task, core))).collect();
    if !longer.is_empty() {
        let names = listed(longer.iter().map(|task| task.name.as_str()));
        warnings.push(format!(
            "{file}: copying takes longer than the wcet of {names}, so the bounds use the copying time"
        ));
    }
    let uncounted: Vec<_> = model
        .tasks
        .iter()
        .filter(|task| task.suspension().is_some_and(|waits| waits.count.is_none()))
        .collect();
    if !uncounted.is_empty() && platform.has_overheads() {
        let names = listed(uncounted.iter().map(|task| task.name.as_str()));
        warnings.push(format!("{file}: the overheads of one wait a job are counted for {names}: give `suspensions` if there are more"));
    }
    let is_unlinked =
        |pair: &&[_]| matches!(Link::between(model, pair[0], pair[1]), Err(Unbounded::Unlinked { .. }));
    for chain in &model.chains {
        for pair in chain.tasks.windows(2).filter(is_unlinked) {
            let [writer, reader] = [pair[0], pair[1]].map(|task| quoted(&model.tasks[task].name));
            warnings.push(format!(
                "{file}: in the chain {}, {reader} reads nothing that {writer} writes",
                quoted(&chain.name)
            ));
        }
    }
    warnings
}
