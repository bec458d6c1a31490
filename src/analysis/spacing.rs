//! How closely a task's arrivals can follow each other.

use super::arrivals;
use crate::model::{self, Pattern};
use crate::time::Ns;

/// At most `count` arrivals in any half-open window of one `period`, at least `gap` apart.
///
/// A task with modes has the period of its fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spacing {
    pub period: Ns,
    pub count: u64,
    gap: Ns,
}

impl Spacing {
    pub fn of(task: &model::Task) -> Self {
        match task.pattern {
            Pattern::Even | Pattern::Modes(_) => Self::every(task.period),
            // The gap alone keeps such arrivals within their count.
            Pattern::Burst { count, gap } if gap.saturating_mul(count) >= task.period => Self::every(gap),
            Pattern::Burst { count, gap } => Self { period: task.period, count, gap },
        }
    }

    pub fn every(period: Ns) -> Self {
        Self { period, count: 1, gap: period }
    }

    /// The most arrivals in a half-open window of `length` that is widened by `reach`.
    #[inline(always)]
    pub fn arrivals(&self, length: Ns, reach: Ns) -> u64 {
        let begun = arrivals(length, reach, self.period);
        if self.count == 1 { begun } else { self.in_bursts(begun, length.saturating_add(reach)) }
    }

    fn in_bursts(&self, begun: u64, length: Ns) -> u64 {
        if begun == 0 || begun == u64::MAX {
            return begun;
        }
        let rest = length - (begun - 1) * self.period;
        let last = if self.gap == 0 { self.count } else { rest.div_ceil(self.gap).min(self.count) };
        (begun - 1).saturating_mul(self.count).saturating_add(last)
    }

    /// The least time from an arrival to the one that comes `jobs` later.
    #[inline]
    pub fn span(&self, jobs: u64) -> Ns {
        if self.count == 1 {
            return jobs.saturating_mul(self.period);
        }
        (jobs / self.count).saturating_mul(self.period).saturating_add(jobs % self.count * self.gap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    #[test]
    fn a_burst_counts_as_its_earliest_legal_arrivals() {
        for (count, gap) in [(2, 0), (3, 1), (3, 4), (3, 5), (4, 3), (2, 11)] {
            let text = format!(
                "format = 1\ncores = 1\n[[task]]\nname = 'a'\nperiod = '12ns'\nwcet = '1ns'\n\
                 burst = {{ count = {count}, gap = '{gap}ns' }}"
            );
            let spacing = Spacing::of(&Model::parse("burst", &text).unwrap().tasks.raw[0]);
            let mut times: Vec<Ns> = vec![0];
            for next in 1..40usize {
                let by_count = next.checked_sub(count).map_or(0, |earlier| times[earlier] + 12);
                times.push(by_count.max(times[next - 1] + gap));
                assert_eq!(spacing.span(next as u64), times[next]);
            }
            for length in 0..100 {
                assert_eq!(spacing.arrivals(length, 0), times.partition_point(|&time| time < length) as u64);
            }
        }
    }
}
