//! The decisions that complete a model.

use super::{CoreId, Mechanism, Model, PerResource, PerTask, ResourceId};
use crate::error::Result;
use crate::input::{Problems, listed};

/// A core and a priority for each task, and a mechanism for each resource, in the model's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choices {
    pub core: PerTask<CoreId>,
    pub priority: PerTask<i64>,
    pub mechanism: PerResource<Mechanism>,
}

impl Choices {
    /// Whether the users of `resource` are on more than one core.
    pub fn is_global(&self, model: &Model, resource: ResourceId) -> bool {
        let mut cores = model.resources[resource].users().map(|task| self.core[task]);
        cores.next().is_some_and(|first| cores.any(|core| core != first))
    }
}

impl Model {
    /// The choices of a model that leaves none open.
    pub(crate) fn choices(&self) -> Result<Choices> {
        let tasks = |open: fn(&super::Task) -> bool| -> Vec<_> {
            self.tasks.iter().filter(|task| open(task)).map(|task| (task.name.as_str(), &task.span)).collect()
        };
        let resources = self.resources.iter().filter(|resource| resource.mechanisms.len() > 1);
        let mut problems = Problems::default();
        for (key, open) in [
            ("core", tasks(|task| task.cores.len() > 1)),
            ("priority", tasks(|task| task.priority.is_none())),
            ("mechanism", resources.map(|resource| (resource.name.as_str(), &resource.span)).collect()),
        ] {
            if let Some((_, span)) = open.first() {
                let names = listed(open.iter().map(|&(name, _)| name));
                problems.add(span, format_args!("no {key} is chosen for {names}")).help(format_args!(
                    "give `{key}` one value, or run `hemiola plan {} -o planned.toml`",
                    self.source.name
                ));
            }
        }
        problems.finish(&self.source)?;
        Ok(Choices {
            core: self.tasks.iter().map(|task| task.cores[0]).collect(),
            priority: self.tasks.iter().filter_map(|task| task.priority).collect(),
            mechanism: self.resources.iter().map(|resource| resource.mechanisms[0]).collect(),
        })
    }
}
