//! What became of the start-up steps.

use std::collections::BTreeMap;

use super::Step;
use crate::model::StepId;
use crate::time::Ns;

/// The steps that ran, by their number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Steps(BTreeMap<StepId, Step>);

impl Steps {
    pub fn add(&mut self, step: Step) {
        self.0.insert(step.step, step);
    }

    pub fn get(&self, step: StepId) -> Option<&Step> {
        self.0.get(&step)
    }

    /// When the last one ended, if any ran.
    pub fn length(&self) -> Option<Ns> {
        self.0.values().map(|step| step.finish).max()
    }

    pub fn failures(&self) -> u64 {
        self.0.values().filter(|step| !step.ok).count() as u64
    }
}

impl FromIterator<Step> for Steps {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().map(|step| (step.step, step)).collect())
    }
}
