//! The heaviest way to pack items into bins, where each item fits at most two of them.
//!
//! The sets of items that can be packed together form a matroid. So taking the heaviest first, and
//! moving packed items to their other bin to make room, reaches the optimum of the linear program.

use std::cmp::Reverse;

use crate::model::ResourceId;
use crate::time::Ns;

/// One of the two places where copies of an item can go.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub bin: usize,
    /// How many more copies may go there, if the bin has room.
    pub allowed: u64,
    packed: u64,
}

impl Slot {
    pub const fn new(bin: usize, allowed: u64) -> Self {
        Self { bin, allowed, packed: 0 }
    }
}

#[derive(Clone, Debug)]
pub struct Item {
    pub weight: Ns,
    pub copies: u64,
    pub slots: [Slot; 2],
    pub label: ResourceId,
}

#[derive(Default)]
pub struct Packing {
    room: Vec<u64>,
    items: Vec<Item>,
    /// For each bin, the items so far that fit it and another one, with the slot that leads to it.
    movable: Vec<Vec<(usize, usize)>>,
    /// Bins that the current search has seen, or that an earlier one showed can never take more.
    closed: Vec<bool>,
    seen: Vec<usize>,
}

impl Packing {
    pub fn clear(&mut self) {
        self.room.clear();
        self.items.clear();
    }

    pub fn add_bin(&mut self, room: u64) -> usize {
        self.room.push(room);
        self.room.len() - 1
    }

    pub fn add_item(&mut self, item: Item) {
        self.items.push(item);
    }

    /// Packs the items, and gives each with the number of its copies that were packed.
    pub fn solve(&mut self) -> impl Iterator<Item = (&Item, u64)> {
        self.items.sort_unstable_by_key(|item| Reverse(item.weight));
        self.closed.clear();
        self.closed.resize(self.room.len(), false);
        if self.movable.len() < self.room.len() {
            self.movable.resize_with(self.room.len(), Vec::new);
        }
        self.movable[..self.room.len()].iter_mut().for_each(Vec::clear);
        for at in 0..self.items.len() {
            let Item { mut copies, slots, .. } = self.items[at];
            for (side, slot) in slots.into_iter().enumerate() {
                while copies > 0 && self.items[at].slots[side].allowed > 0 {
                    let placed = self.make_room(slot.bin, copies.min(self.items[at].slots[side].allowed));
                    if placed == 0 {
                        self.seen.clear();
                        break;
                    }
                    self.seen.drain(..).for_each(|bin| self.closed[bin] = false);
                    self.items[at].slots[side].allowed -= placed;
                    self.items[at].slots[side].packed += placed;
                    copies -= placed;
                }
            }
            if slots.iter().all(|slot| slot.allowed > 0) {
                // Copies that filled the first bin may move on to the second, which opens a way out.
                let [first, second] = self.items[at].slots;
                if first.packed > 0
                    && second.allowed > 0
                    && self.closed[first.bin]
                    && !self.closed[second.bin]
                {
                    self.closed.fill(false);
                }
                slots.iter().enumerate().for_each(|(side, slot)| self.movable[slot.bin].push((at, side)));
            }
        }
        self.items.iter().map(|item| (item, item.slots[0].packed + item.slots[1].packed))
    }

    /// Claims room for up to `wanted` copies in `bin`, and says for how many.
    fn make_room(&mut self, bin: usize, wanted: u64) -> u64 {
        if self.room[bin] > 0 {
            let claimed = wanted.min(self.room[bin]);
            self.room[bin] -= claimed;
            return claimed;
        }
        if std::mem::replace(&mut self.closed[bin], true) {
            return 0;
        }
        self.seen.push(bin);
        for position in 0..self.movable[bin].len() {
            let (at, side) = self.movable[bin][position];
            let (from, to) = (self.items[at].slots[side], self.items[at].slots[1 - side]);
            let most = wanted.min(from.packed).min(to.allowed);
            let moved = if most > 0 { self.make_room(to.bin, most) } else { 0 };
            if moved > 0 {
                let slots = &mut self.items[at].slots;
                slots[side].packed -= moved;
                slots[side].allowed += moved;
                slots[1 - side].packed += moved;
                slots[1 - side].allowed -= moved;
                return moved;
            }
        }
        0
    }
}

#[cfg(test)]
mod tests {
    use microlp::{ComparisonOp, OptimizationDirection, Problem};

    use super::*;

    #[test]
    fn reaches_the_optimum_of_the_linear_program() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut packing = Packing::default();
        for _ in 0..2000 {
            packing.clear();
            let bins = random.usize(2..7);
            let rooms: Vec<u64> = (0..bins).map(|_| random.u64(0..6)).collect();
            rooms.iter().for_each(|&room| _ = packing.add_bin(room));
            let mut program = Problem::new(OptimizationDirection::Maximize);
            let mut contents = vec![Vec::new(); bins];
            for label in (0..random.usize(1..10)).map(ResourceId) {
                let first = random.usize(..bins);
                let second = (first + random.usize(1..bins)) % bins;
                let slots = [first, second].map(|bin| Slot::new(bin, random.u64(0..5)));
                let item = Item { weight: random.u64(1..100), copies: random.u64(1..5), slots, label };
                let shares =
                    slots.map(|slot| (program.add_var(item.weight as f64, (0.0, slot.allowed as f64)), 1.0));
                program.add_constraint(shares, ComparisonOp::Le, item.copies as f64);
                slots.iter().zip(shares).for_each(|(slot, share)| contents[slot.bin].push(share));
                packing.add_item(item);
            }
            for (shares, room) in contents.iter().zip(rooms).filter(|(shares, _)| !shares.is_empty()) {
                program.add_constraint(shares, ComparisonOp::Le, room as f64);
            }
            let optimum = program.solve().unwrap().into_solution().unwrap().objective();
            let packed: u64 = packing.solve().map(|(item, copies)| item.weight * copies).sum();
            assert_eq!(packed, optimum.round() as u64);
        }
    }
}
