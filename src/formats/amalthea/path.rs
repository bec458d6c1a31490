//! The worst that a job can have done by some point of its activity graph.

use std::collections::HashMap;

use crate::formats::draft::Holding;
use crate::formats::xml::Node;

/// Each figure is the worst over all ways to this point, which need not be the same way for all.
#[derive(Clone, Default)]
pub struct Path<'a> {
    /// One for each core whose memory accesses may take another time, or one for all.
    pub times: Vec<Times<'a>>,
    /// Waits that suspend, and waits that spin.
    pub passive_waits: u64,
    pub active_waits: u64,
    /// For each stimulus, and each event that it sets.
    pub triggers: HashMap<Node<'a>, Triggers>,
}

/// In cycles.
#[derive(Clone, Default)]
pub struct Times<'a> {
    pub cycles: u64,
    /// Between schedule points, and between the runnables that the process itself calls.
    pub by_points: Stretch,
    pub by_runnables: Stretch,
    pub semaphores: Holding<'a>,
}

#[derive(Clone, Copy, Default)]
pub struct Stretch {
    current: u64,
    pub longest: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Triggers {
    pub most: u64,
    pub least: u64,
    /// Whether the job may execute or wait after one of them.
    pub early: bool,
}

impl Stretch {
    pub fn end(&mut self) {
        self.current = 0;
    }

    fn grow(&mut self, cycles: u64) {
        self.current = self.current.saturating_add(cycles);
        self.longest = self.longest.max(self.current);
    }

    fn join(&mut self, other: Self) {
        *self = Self { current: self.current.max(other.current), longest: self.longest.max(other.longest) };
    }
}

impl<'a> Path<'a> {
    /// `cycles` gives the time for each place in [`Self::times`].
    pub fn execute(&mut self, cycles: impl Fn(usize) -> u64) {
        let mut takes_time = false;
        for (at, times) in self.times.iter_mut().enumerate() {
            let cycles = cycles(at);
            times.cycles = times.cycles.saturating_add(cycles);
            times.semaphores.execute(cycles);
            times.by_points.grow(cycles);
            times.by_runnables.grow(cycles);
            takes_time |= cycles > 0;
        }
        if takes_time {
            self.go_on();
        }
    }

    /// Whether it has neither executed nor waited yet.
    pub fn is_at_start(&self) -> bool {
        self.passive_waits + self.active_waits == 0
            && self.triggers.is_empty()
            && self.times.iter().all(|times| times.cycles == 0)
    }

    pub fn holds_a_lock(&self) -> bool {
        !self.times[0].semaphores.is_free()
    }

    pub fn wait(&mut self, active: bool) {
        *(if active { &mut self.active_waits } else { &mut self.passive_waits }) += 1;
        self.go_on();
    }

    pub fn trigger(&mut self, what: Node<'a>, always: bool) {
        let triggers = self.triggers.entry(what).or_default();
        (triggers.most, triggers.least) = (triggers.most + 1, triggers.least + u64::from(always));
    }

    fn go_on(&mut self) {
        self.triggers.values_mut().for_each(|triggers| triggers.early = true);
    }

    pub fn lock(&mut self, lock: &'a str) -> Result<(), &'static str> {
        self.times.iter_mut().try_for_each(|times| times.semaphores.lock(lock))
    }

    /// Whether it held `lock`.
    pub fn unlock(&mut self, lock: &str) -> bool {
        self.times.iter_mut().map(|times| times.semaphores.unlock(lock)).filter(|&held| held).count() > 0
    }

    /// How much work it is to copy or to change it.
    pub fn size(&self) -> usize {
        1 + self.triggers.len() + self.times.len() * (1 + self.times[0].semaphores.size())
    }

    /// Takes in another way to the same point. Whether both hold the same semaphores.
    pub fn join(&mut self, other: Self) -> bool {
        self.passive_waits = self.passive_waits.max(other.passive_waits);
        self.active_waits = self.active_waits.max(other.active_waits);
        for (stimulus, ours) in &mut self.triggers {
            ours.least = ours.least.min(other.triggers.get(stimulus).map_or(0, |theirs| theirs.least));
        }
        for (stimulus, theirs) in other.triggers {
            let ours = self.triggers.entry(stimulus).or_default();
            (ours.most, ours.early) = (ours.most.max(theirs.most), ours.early || theirs.early);
        }
        let mut is_same = true;
        for (ours, theirs) in self.times.iter_mut().zip(other.times) {
            ours.cycles = ours.cycles.max(theirs.cycles);
            ours.by_points.join(theirs.by_points);
            ours.by_runnables.join(theirs.by_runnables);
            is_same &= ours.semaphores.join(theirs.semaphores);
        }
        is_same
    }
}
