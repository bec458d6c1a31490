//! A deployment's levels as numbers that compare across cores.

use crate::deployment::{self, Deployment};

/// How urgent a job is at one moment. Larger runs first, and 0 is below all.
pub type Level = u64;

/// Each level has a number for jobs that yield to their equals, one for the others, and one for a ceiling.
const NUMBERS_FOR_A_LEVEL: Level = 3;

/// Those of all cores, ascending.
pub struct Levels(Vec<deployment::Level>);

impl Levels {
    pub fn new(deployment: &Deployment<'_>) -> Self {
        let mut all: Vec<_> =
            deployment.model.tasks.keys().flat_map(|task| deployment.levels_of(task)).collect();
        all.sort_unstable();
        all.dedup();
        Self(all)
    }

    /// The lowest of the numbers of `level`.
    pub fn normal(&self, level: deployment::Level) -> Level {
        1 + NUMBERS_FOR_A_LEVEL * self.0.partition_point(|&other| other < level) as Level
    }

    /// That of a job which has risen to `level`, and goes before all that were released there.
    pub fn raised(&self, level: deployment::Level) -> Level {
        self.normal(level) + 2
    }
}

/// The lowest of the numbers of the level that has this one.
pub fn lowest_of(number: Level) -> Level {
    number - number.saturating_sub(1) % NUMBERS_FOR_A_LEVEL
}
