//! When a search must stop, and whom it tells how far it is.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::Score;

/// The state of a search, for a progress display.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub best: Option<Score>,
    pub lower_bound: u64,
}

#[derive(Clone, Copy)]
pub struct Control<'a> {
    deadline: Instant,
    interrupted: &'a AtomicBool,
    on_progress: &'a (dyn Fn(Progress) + Sync),
}

impl Control<'static> {
    /// Lets a search finish.
    pub fn unlimited() -> Self {
        Self::within(Duration::from_nanos(crate::time::LONGEST))
    }

    /// Stops a search after `limit`, and tells nobody.
    pub fn within(limit: Duration) -> Self {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Self { deadline: Instant::now() + limit, interrupted: &NEVER, on_progress: &|_| () }
    }
}

impl<'a> Control<'a> {
    /// Stops a search after `limit`, or once `interrupted` is set.
    pub fn new(
        limit: Duration,
        interrupted: &'a AtomicBool,
        on_progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Self {
        Self { deadline: Instant::now() + limit, interrupted, on_progress }
    }

    pub fn must_stop(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed) || Instant::now() >= self.deadline
    }

    /// Control of a stage that may use one in `parts` of the time that is left.
    pub fn share(&self, parts: u32) -> Self {
        let now = Instant::now();
        Self { deadline: now + self.deadline.saturating_duration_since(now) / parts, ..*self }
    }

    /// Control of a stage that must leave one in `parts` of the time that is left.
    pub fn leaving(&self, parts: u32) -> Self {
        Self {
            deadline: self.deadline - self.deadline.saturating_duration_since(Instant::now()) / parts,
            ..*self
        }
    }

    /// Control of a stage that must leave this much `time`, though it keeps half of what is left.
    pub fn sooner(&self, time: Duration) -> Self {
        let left = self.deadline.saturating_duration_since(Instant::now());
        Self { deadline: self.deadline - time.min(left / 2), ..*self }
    }

    /// Control of a stage whose own progress would mislead.
    pub fn quiet(&self) -> Self {
        Self { on_progress: &|_| (), ..*self }
    }

    pub(super) fn report(&self, best: Option<Score>, lower_bound: u64) {
        (self.on_progress)(Progress { best, lower_bound });
    }
}
