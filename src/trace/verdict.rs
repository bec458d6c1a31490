//! What a trace says of its program, in a word.

use serde::Serialize;

/// A run has the first that applies, so the least of several is that of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The program broke its model.
    Violated,
    /// The evidence cannot tell.
    Inconclusive,
    /// Real-time rights were refused, or time that was measured to go outside the program explains each
    /// response above its bound.
    Disturbed,
    Held,
}

impl Verdict {
    pub fn of(is_violated: bool, is_inconclusive: bool, is_disturbed: bool) -> Self {
        match (is_violated, is_inconclusive, is_disturbed) {
            (true, ..) => Self::Violated,
            (_, true, _) => Self::Inconclusive,
            (.., true) => Self::Disturbed,
            _ => Self::Held,
        }
    }
}
