//! All that a result rests on.

use crate::analysis::Bounds;
use crate::deployment::Deployment;
use crate::input::listed;
use crate::model::Assumption;

/// Those of the platform, of the model's times, of the model's file, and of the analysis.
pub fn of(deployment: &Deployment<'_>, bounds: &Bounds) -> Vec<Assumption> {
    let model = deployment.model;
    let names = listed(model.tasks.iter().filter(|task| task.measured).map(|task| task.name.as_str()));
    let measured = (!names.is_empty()).then(|| {
        let text =
            format!("The times of {names} are measured, not proved: a longer job would void the bounds.");
        Assumption::new("measured_times", text)
    });
    let synchronized = model.synchronized.then(|| {
        Assumption::new("synchronized", "Periodic tasks arrive exactly at their offsets, from one time zero.")
    });
    let own = model.assumptions.iter().chain(&bounds.assumptions).cloned();
    deployment.platform.assumptions().into_iter().chain(measured).chain(synchronized).chain(own).collect()
}
