//! A time that may depend on the core.

use crate::model::CoreId;
use crate::time::Ns;

#[derive(Clone, Debug, Default)]
pub struct ByCore {
    /// On any core that its task may use.
    pub least: Ns,
    /// Empty if it is the same on all of those.
    each: Box<[Ns]>,
}

impl ByCore {
    /// The `time` on each of `cores`, which are ascending. Unless it `may_differ`, only one is asked for.
    pub fn new(cores: &[CoreId], may_differ: bool, time: impl Fn(CoreId) -> Ns) -> Self {
        let first = time(cores[0]);
        if !may_differ || cores.iter().all(|&core| time(core) == first) {
            return Self::same(first);
        }
        let each: Box<[Ns]> = CoreId::all(cores[cores.len() - 1].0 + 1).map(time).collect();
        Self { least: cores.iter().map(|&core| each[core.0]).fold(first, Ns::min), each }
    }

    pub fn same(time: Ns) -> Self {
        Self { least: time, each: Box::default() }
    }

    #[inline]
    pub fn on(&self, core: CoreId) -> Ns {
        self.each.get(core.0).copied().unwrap_or(self.least)
    }

    /// Applies a `change` that keeps the order of times.
    pub fn change(&mut self, change: impl Fn(&mut Ns)) {
        self.each.iter_mut().chain([&mut self.least]).for_each(change);
    }
}
