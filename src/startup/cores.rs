//! Which steps may run where. Cores that every step treats alike form a class, and the searches
//! only count how many of a class are busy.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::model::{CoreId, PerCore, PerStep, Step};

/// The lower bounds look at no more sets of cores than this.
const MOST_GROUPS: usize = 12;

#[derive(Debug)]
pub struct Cores {
    /// The cores of each class.
    pub members: Vec<Vec<CoreId>>,
    pub class_of: PerCore<usize>,
    /// The classes that each kind of step may use, those that tied steps need least first.
    pub kinds: Vec<Vec<usize>>,
    pub groups: Vec<Group>,
}

/// A set of cores, and the steps that cannot leave it.
#[derive(Debug)]
pub struct Group {
    pub size: u64,
    pub has_class: Vec<bool>,
    pub confines_kind: Vec<bool>,
}

impl Cores {
    /// The classes of `count` cores, and the kind of each step.
    pub fn new(steps: &PerStep<Step>, count: usize) -> (Self, PerStep<usize>) {
        let all: Vec<_> = CoreId::all(count).collect();
        let (mut sets, mut work) = (vec![&all[..]], vec![0]);
        let mut known = HashMap::from([(&all[..], 0)]);
        let mut kind_of: PerStep<_> = vec![0; steps.len()].into();
        for (step, kind) in steps.iter().zip(&mut kind_of).filter(|(step, _)| step.tied) {
            *kind = *known.entry(&step.cores).or_insert_with(|| {
                sets.push(&step.cores);
                work.push(0);
                sets.len() - 1
            });
            work[*kind] += step.time;
        }
        let pressure = |kind: usize| work[kind] / sets[kind].len() as u64;

        let mut users: PerCore<_> = vec![Vec::new(); count].into();
        for (kind, set) in sets.iter().enumerate() {
            set.iter().for_each(|&core| users[core].push(kind));
        }
        let mut cores = all.clone();
        cores.sort_by_cached_key(|&core| {
            (users[core].iter().map(|&kind| pressure(kind)).sum::<u64>(), &users[core])
        });
        let members: Vec<_> =
            cores.chunk_by(|&one, &other| users[one] == users[other]).map(<[_]>::to_vec).collect();
        let (mut class_of, mut kinds) = (PerCore::from(vec![0; count]), vec![Vec::new(); sets.len()]);
        for (class, cores) in members.iter().enumerate() {
            cores.iter().for_each(|&core| class_of[core] = class);
            users[cores[0]].iter().for_each(|&kind| kinds[kind].push(class));
        }

        let mut tightest: Vec<usize> = (0..sets.len()).collect();
        tightest[1..].sort_by_key(|&kind| Reverse(pressure(kind)));
        let group = |&kind: &usize| {
            let has_class: Vec<_> = (0..members.len()).map(|class| kinds[kind].contains(&class)).collect();
            let confines_kind = kinds.iter().map(|own| own.iter().all(|&class| has_class[class])).collect();
            Group { size: sets[kind].len() as u64, has_class, confines_kind }
        };
        let groups = tightest.iter().take(MOST_GROUPS).map(group).collect();
        (Self { members, class_of, kinds, groups }, kind_of)
    }
}
