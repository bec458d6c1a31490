//! What `check --update` has made of a model.

use crate::model::{Model, Task};
use crate::time::{Ns, exact};

pub struct Update {
    pub margin: u64,
    pub lowers: bool,
    pub changes: Vec<Change>,
}

/// The values are as a model's file has them.
pub struct Change {
    /// Or a function.
    pub task: String,
    pub key: String,
    pub was: String,
    pub now: String,
}

impl Update {
    pub fn new(old: &Model, new: &Model, margin: u64, lowers: bool) -> Self {
        let functions = old
            .bodies
            .iter()
            .zip(&new.bodies)
            .flat_map(|(was, now)| was.functions.iter().zip(now.functions.iter()));
        let functions = functions.map(|(was, now)| Change {
            task: now.name.clone(),
            key: "wcet".into(),
            was: exact(was.wcet),
            now: exact(now.wcet),
        });
        let changes = old.tasks.iter().zip(&new.tasks).take(old.own_tasks()).flat_map(|(was, now)| {
            let pairs = values(old, was).into_iter().zip(values(new, now));
            pairs.map(|((key, was), (_, value))| Change { task: now.name.clone(), key, was, now: value })
        });
        // A split task's own wcet is that of its last part.
        let has_functions = |name: &str| old.bodies.iter().any(|body| old.tasks[body.task].name == name);
        let changes =
            changes.filter(|change| change.key != "wcet" || !has_functions(&change.task)).chain(functions);
        Self { margin, lowers, changes: changes.filter(|change| change.was != change.now).collect() }
    }
}

/// All that can be measured of `task`, by its key.
fn values(model: &Model, task: &Task) -> Vec<(String, String)> {
    let time = |time: Option<Ns>| time.map_or_else(|| "-".into(), exact);
    let modes = task.pattern.modes().iter().map(|mode| mode.wcet);
    let wcets: Vec<_> = task.wcets.iter().copied().chain(modes).map(exact).collect();
    let mut values = vec![
        ("wcet".into(), if wcets.is_empty() { exact(task.wcet) } else { wcets.join(", ") }),
        ("cooperative".into(), time(task.stretch())),
        ("suspends".into(), exact(task.suspends())),
        ("suspensions".into(), task.suspension().and_then(|waits| waits.count).unwrap_or(0).to_string()),
    ];
    for access in &task.accesses {
        let (verb, name) =
            (if access.write { "writes" } else { "reads" }, &model.resources[access.resource].name);
        values.push((format!("{verb} {name}: length"), time(access.length)));
        values.push((format!("{verb} {name}: count"), access.count.to_string()));
    }
    for transfer in &task.transfers {
        let (verb, name) =
            (if transfer.send { "sends" } else { "receives" }, &model.queues[transfer.queue].name);
        values.push((format!("{verb} {name}: count"), transfer.count.to_string()));
    }
    let stages = task.pool().into_iter().flat_map(|pool| &pool.stages);
    values.extend(stages.map(|stage| (format!("{}: time", stage.name), exact(stage.time))));
    values
}
