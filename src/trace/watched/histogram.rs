//! Any number of times in a few kilobytes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::time::Ns;

/// A bucket's times agree in this many leading bits, so they differ by under 1.6%.
const BITS: u32 = 7;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Histogram {
    pub max_ns: Ns,
    /// Pairs of a bucket's least time and its count.
    #[serde(with = "pairs")]
    buckets: BTreeMap<Ns, u64>,
}

impl Histogram {
    pub fn add(&mut self, time: Ns) {
        let dropped = (Ns::BITS - time.leading_zeros()).saturating_sub(BITS);
        *self.buckets.entry(time >> dropped << dropped).or_default() += 1;
        self.max_ns = self.max_ns.max(time);
    }

    pub fn median(&self) -> Option<Ns> {
        let mut left =
            self.buckets.values().fold(0, |sum: u64, &count| sum.saturating_add(count)).div_ceil(2);
        self.buckets.iter().find_map(|(&time, &count)| {
            left = left.saturating_sub(count);
            (left == 0).then_some(time)
        })
    }

    pub fn max(&self) -> Option<Ns> {
        (!self.buckets.is_empty()).then_some(self.max_ns)
    }
}

mod pairs {
    use serde::{Deserializer, Serializer};

    use super::{BTreeMap, Deserialize, Ns};

    pub fn serialize<S: Serializer>(buckets: &BTreeMap<Ns, u64>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(buckets)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Ns, u64>, D::Error> {
        Vec::<(Ns, u64)>::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_close_and_the_maximum_exact() {
        let mut histogram = Histogram::default();
        assert_eq!((histogram.median(), histogram.max()), (None, None));
        (1..=100_001).for_each(|step| histogram.add(step * 10));
        assert!((492_000..=500_010).contains(&histogram.median().unwrap()));
        assert_eq!(histogram.max(), Some(1_000_010));
        assert!(histogram.buckets.len() < 1000);
    }
}
