//! The worst that a job can have done by some point of its activity graph.

use std::collections::HashMap;

use crate::formats::xml::Node;

/// Each figure is the worst over all ways to this point, which need not be the same way for all.
#[derive(Clone, Default)]
pub struct Path<'a> {
    pub cycles: u64,
    /// Between schedule points, and between the runnables that the process itself calls.
    pub by_points: Stretch,
    pub by_runnables: Stretch,
    /// Waits that suspend, and waits that spin.
    pub passive_waits: u64,
    pub active_waits: u64,
    /// The semaphores that it holds, outermost first, and its cycles since it took the first.
    pub held: Vec<Node<'a>>,
    pub held_for: u64,
    /// The cycles of each finished section, by the semaphore's name, longest first.
    pub sections: HashMap<&'a str, Vec<u64>>,
    /// For each stimulus.
    pub triggers: HashMap<Node<'a>, Triggers>,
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
    pub fn execute(&mut self, cycles: u64) {
        self.cycles = self.cycles.saturating_add(cycles);
        self.held_for = self.held_for.saturating_add(cycles);
        self.by_points.grow(cycles);
        self.by_runnables.grow(cycles);
        if cycles > 0 {
            self.go_on();
        }
    }

    pub fn wait(&mut self, active: bool) {
        *(if active { &mut self.active_waits } else { &mut self.passive_waits }) += 1;
        self.go_on();
    }

    fn go_on(&mut self) {
        self.triggers.values_mut().for_each(|triggers| triggers.early = true);
    }

    pub fn lock(&mut self, semaphore: Node<'a>) {
        if self.held.is_empty() {
            self.held_for = 0;
        }
        self.held.push(semaphore);
    }

    /// Whether it held `semaphore`. Nested sections count as one of the last to end.
    pub fn unlock(&mut self, semaphore: Node<'a>) -> bool {
        let Some(at) = self.held.iter().rposition(|&held| held == semaphore) else { return false };
        self.held.remove(at);
        if self.held.is_empty() {
            let lengths = self.sections.entry(semaphore.name()).or_default();
            lengths.insert(lengths.partition_point(|&length| length >= self.held_for), self.held_for);
        }
        true
    }

    /// How much work it is to copy or to change it.
    pub fn size(&self) -> usize {
        1 + self.held.len() + self.triggers.len() + self.sections.values().map(Vec::len).sum::<usize>()
    }

    /// Takes in another way to the same point. Whether both hold the same semaphores.
    pub fn join(&mut self, other: Self) -> bool {
        self.cycles = self.cycles.max(other.cycles);
        self.by_points.join(other.by_points);
        self.by_runnables.join(other.by_runnables);
        self.passive_waits = self.passive_waits.max(other.passive_waits);
        self.active_waits = self.active_waits.max(other.active_waits);
        self.held_for = self.held_for.max(other.held_for);
        for (semaphore, theirs) in other.sections {
            let ours = self.sections.entry(semaphore).or_default();
            ours.resize(ours.len().max(theirs.len()), 0);
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours = theirs.max(*ours));
        }
        for (stimulus, ours) in &mut self.triggers {
            ours.least = ours.least.min(other.triggers.get(stimulus).map_or(0, |theirs| theirs.least));
        }
        for (stimulus, theirs) in other.triggers {
            let ours = self.triggers.entry(stimulus).or_default();
            (ours.most, ours.early) = (ours.most.max(theirs.most), ours.early || theirs.early);
        }
        self.held == other.held
    }
}
