//! What the profiler measured: a compact distribution for each case of each procedure.

use crate::time::Ns;

/// The ranks that a distribution keeps, in thousandths. 0 is the least sample, and 1000 the largest.
pub const RANKS: [usize; 17] =
    [0, 10, 50, 100, 200, 300, 400, 500, 600, 700, 800, 900, 950, 980, 990, 999, 1000];

/// One case of one procedure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Measurement {
    pub name: String,
    /// What sets it apart from the procedure's other cases, such as "5000 bytes". Often empty.
    pub case: String,
    /// Whether several CPUs took part.
    pub cross: bool,
    /// Whether the caches were evicted before each sample.
    pub cold: bool,
    /// The figures, or why there are none.
    pub figures: Result<Distribution, String>,
}

/// Exact order statistics of all the samples.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Distribution {
    pub samples: usize,
    /// The sample at each of [`RANKS`].
    pub quantiles: [Ns; RANKS.len()],
    /// The mean and the standard deviation, unless a file leaves them out.
    pub moments: Option<(Ns, Ns)>,
    /// How many samples a measured stall disturbed.
    pub disturbed: usize,
    /// The longest of the others, but no less than the median. With no others, the longest of all.
    pub undisturbed: Ns,
}

impl Measurement {
    /// The words for `cross`, and for `cold`, when they are false and true.
    pub const PLACEMENTS: [&str; 2] = ["same", "cross"];
    pub const CACHES: [&str; 2] = ["warm", "cold"];

    /// The name, with the case if it has one.
    pub fn title(&self) -> String {
        if self.case.is_empty() { self.name.clone() } else { format!("{}: {}", self.name, self.case) }
    }

    pub fn placement(&self) -> &'static str {
        Self::PLACEMENTS[usize::from(self.cross)]
    }

    pub fn cache(&self) -> &'static str {
        Self::CACHES[usize::from(self.cold)]
    }
}

impl Distribution {
    /// None if there are no samples.
    pub fn new(samples: &[Ns]) -> Option<Self> {
        Self::without(samples, &[])
    }

    /// `disturbed` are the places of some samples, ascending.
    pub fn without(samples: &[Ns], disturbed: &[usize]) -> Option<Self> {
        let mut sorted = samples.to_vec();
        sorted.sort_unstable();
        let (&longest, count) = (sorted.last()?, sorted.len());
        let at = |rank: usize| sorted[(count * rank).div_ceil(1000).saturating_sub(1)];
        let others = (0..count).filter(|place| disturbed.binary_search(place).is_err());
        let mean = samples.iter().map(|&time| time as f64).sum::<f64>() / count as f64;
        let squares: f64 = samples.iter().map(|&time| (time as f64 - mean).powi(2)).sum();
        let deviation = (squares / (count - 1).max(1) as f64).sqrt();
        Some(Self {
            samples: count,
            quantiles: RANKS.map(at),
            moments: Some((mean.round() as Ns, deviation.round() as Ns)),
            disturbed: disturbed.len(),
            undisturbed: others.map(|place| samples[place]).max().unwrap_or(longest).max(at(500)),
        })
    }

    /// The sample at the first of [`RANKS`] that is not below `rank`.
    pub fn at(&self, rank: usize) -> Ns {
        self.quantiles[RANKS.partition_point(|&kept| kept < rank.min(1000))]
    }

    pub fn min(&self) -> Ns {
        self.at(0)
    }

    pub fn median(&self) -> Ns {
        self.at(500)
    }

    pub fn p99(&self) -> Ns {
        self.at(990)
    }

    pub fn max(&self) -> Ns {
        self.at(1000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_counts_and_the_maximum_is_exact() {
        let samples: Vec<Ns> = (1..=199).rev().chain([3_600_000_000_001]).collect();
        let found = Distribution::new(&samples).unwrap();
        assert_eq!(
            (found.samples, found.min(), found.median(), found.p99(), found.max()),
            (200, 1, 100, 198, 3_600_000_000_001)
        );
        assert_eq!(Distribution::new(&[]), None);
    }

    #[test]
    fn a_disturbed_sample_counts_for_all_but_the_longest_undisturbed() {
        let found = Distribution::without(&[20, 40, 40, 40, 90, 50, 50, 70], &[4]).unwrap();
        assert_eq!((found.undisturbed, found.max(), found.moments), (70, 90, Some((50, 21))));
        let undisturbed = |disturbed| Distribution::without(&[1, 5, 9], disturbed).unwrap().undisturbed;
        assert_eq!([undisturbed(&[]), undisturbed(&[1, 2]), undisturbed(&[0, 1, 2])], [9, 5, 9]);
    }
}
