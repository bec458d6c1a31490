//! A model whose execution times are longer or shorter.

use crate::model::{Model, Pattern, Preemption, TaskKind};
use crate::platform::Platform;
use crate::time::{LONGEST, Ns};

/// A factor counts in parts of this.
pub const WHOLE: u64 = 1000;

fn scale(time: &mut Ns, factor: u64) {
    *time = (u128::from(*time) * u128::from(factor)).div_ceil(WHOLE.into()).min(LONGEST.into()) as Ns;
}

/// `model` as if each time of execution that it gives were multiplied by `factor`, and rounded up.
pub fn model(model: &Model, factor: u64) -> Model {
    let (mut model, scale) = (model.clone(), |time: &mut Ns| scale(time, factor));
    for task in &mut model.tasks {
        let lengths = task.accesses.iter_mut().filter_map(|access| access.length.as_mut());
        [&mut task.wcet].into_iter().chain(&mut task.wcets).chain(lengths).for_each(scale);
        if let Pattern::Modes(modes) = &mut task.pattern {
            modes.iter_mut().for_each(|mode| scale(&mut mode.wcet));
        }
        if let TaskKind::Thread { preemption, pool, .. } = &mut task.kind {
            pool.iter_mut().flat_map(|pool| &mut pool.stages).for_each(|stage| scale(&mut stage.time));
            if let Preemption::Cooperative { stretch } = preemption {
                scale(stretch);
            }
        }
    }
    model
}

/// `platform` with copying slowed by `factor`, for the accesses that give no length.
pub fn copying(platform: &Platform, factor: u64) -> Platform {
    let mut platform = platform.clone();
    let all = [&mut platform.costs].into_iter().chain(platform.core_costs.values_mut());
    all.for_each(|costs| scale(&mut costs.copy_per_kib, factor));
    platform
}
