//! Measured times against the time that the model allows.

use super::findings::is_over;
use crate::time::Ns;

/// Unseen stalls hit few samples. An excess is the program's own if more than one in this many have it.
const RARE: u64 = 10;
const FEWEST_THAT_COUNT: u64 = 3;

#[derive(Clone, Debug, Default)]
pub struct Limit {
    pub allowed: Ns,
    pub longest: Option<Ns>,
    pub samples: u64,
    /// A sample may hold a stall of this length that nobody saw.
    doubt: Ns,
    /// Samples beyond the tolerance, and those of them that no such stall accounts for.
    suspect: u64,
    certain: u64,
}

impl Limit {
    pub(super) fn new(allowed: Ns, doubt: Ns) -> Self {
        Self { allowed, doubt, ..Self::default() }
    }

    pub(super) fn add(&mut self, time: Ns) {
        self.longest = self.longest.max(Some(time));
        self.samples += 1;
        self.suspect += u64::from(is_over(time, self.allowed));
        self.certain += u64::from(is_over(time.saturating_sub(self.doubt), self.allowed));
    }

    /// How many samples count as too long.
    pub fn over(&self) -> u64 {
        let is_common = self.suspect >= FEWEST_THAT_COUNT && self.suspect > self.samples / RARE;
        if is_common { self.suspect } else { self.certain }
    }

    /// How many more would, if no stall could go unseen.
    pub fn doubtful(&self) -> u64 {
        self.suspect - self.over()
    }
}
