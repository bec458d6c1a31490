//! Whether a trace that was held against a deployment passes.

use super::judged::Judged;
use crate::trace::Verdict;

/// What a command asks of a trace, besides a schedulable model and no violation.
#[derive(Clone, Copy, Default)]
pub struct Rule {
    /// Whether any disturbed run fails.
    pub is_strict: bool,
    pub misses: Misses,
    /// Whether a run fails if the watchdog ended it.
    pub heeds_watchdog: bool,
    /// Whether the model may be unschedulable, since its costs say nothing against it.
    pub waives_bounds: bool,
}

/// When a run that missed a deadline may pass.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Misses {
    #[default]
    Allowed,
    IfDisturbed,
    Never,
}

impl Rule {
    pub fn passes(self, judged: &Judged) -> bool {
        let (is_accepted, may_miss) = match judged.findings.verdict() {
            Verdict::Violated => return false,
            Verdict::Disturbed => (!self.is_strict, self.misses != Misses::Never),
            Verdict::Held => (true, self.misses == Misses::Allowed),
        };
        is_accepted
            && (may_miss || !judged.has_missed)
            && (self.waives_bounds || judged.rows.system.schedulable)
            && !(self.heeds_watchdog && judged.was_ended_by_watchdog())
    }
}
