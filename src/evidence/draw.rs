//! Where random models get their numbers: a seed, or a list that proptest can shrink.

use std::fmt::Debug;
use std::ops::{Bound, RangeBounds};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// More than the largest random model needs.
const DRAWS: usize = 1024;

pub trait Draw {
    /// A fraction of 2³². The generators make the simplest choice at 0.
    fn fraction(&mut self) -> u32;

    fn u64(&mut self, range: impl RangeBounds<u64>) -> u64 {
        let least = if let Bound::Included(&least) = range.start_bound() { least } else { 0 };
        let count = match range.end_bound() {
            Bound::Included(most) => most + 1 - least,
            Bound::Excluded(end) => end - least,
            Bound::Unbounded => u64::MAX - least,
        };
        least + ((u128::from(self.fraction()) * u128::from(count)) >> 32) as u64
    }

    /// An index below `count`.
    fn below(&mut self, count: usize) -> usize {
        self.u64(..count as u64) as usize
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.u64(..100) + u64::from(percent) >= 100
    }

    fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|at| items.swap(at, at - self.below(at + 1)));
    }
}

impl Draw for fastrand::Rng {
    fn fraction(&mut self) -> u32 {
        self.u32(..)
    }
}

pub struct Draws(std::vec::IntoIter<u32>);

impl Draw for Draws {
    fn fraction(&mut self) -> u32 {
        self.0.next().unwrap_or(0)
    }
}

/// `SCALE=20` in the environment tries so many times as many cases.
pub fn scale() -> u32 {
    std::env::var("SCALE").map_or(1, |scale| scale.parse().expect("SCALE must be a whole number"))
}

/// Checks `property` on so many `cases` from `make`, and panics with the simplest failing one that it finds.
pub fn check<T: Debug>(
    seed: u64,
    cases: u32,
    make: impl Fn(&mut Draws) -> Option<T>,
    property: impl FnMut(&T) -> Result<(), String>,
) {
    let values = prop::collection::vec(any::<u32>(), DRAWS)
        .prop_filter_map("not a valid model", |draws| make(&mut Draws(draws.into_iter())));
    let config = Config {
        cases: cases * scale(),
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 20_000,
        max_local_rejects: u32::MAX,
        ..Config::default()
    };
    let property = std::cell::RefCell::new(property);
    let test = |value| property.borrow_mut()(&value).map_err(TestCaseError::fail);
    TestRunner::new(config).run(&values, test).unwrap_or_else(|failure| panic!("{failure}"));
}
