//! Work that some or all other tasks of its core do not preempt: OSEK task groups, and uninterruptible items.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::allocation::Allocation;
use crate::formats::account::Account;
use crate::formats::draft::{Draft, Section, Sections};
use crate::formats::options::{Choice, Options};
use crate::formats::xml::Node;
use crate::model::{CoreId, Mechanism};

/// The lock that an uninterruptible group of items holds.
pub const UNINTERRUPTIBLE: &str = "uninterruptible items";

/// Keeps each task group that has members of several priorities on a core.
///
/// A model's cooperative tasks are such a group, but a core has only one. Where that will not do, it is an obstacle.
pub fn settle(nodes: &[Node<'_>], allocations: &mut [Allocation<'_>]) {
    let is_mapped = allocations.iter().all(|allocation| allocation.units.len() == 1);
    let mut cores = HashMap::<_, Vec<usize>>::new();
    for (at, allocation) in allocations.iter().enumerate().filter(|(at, _)| nodes[*at].tag() == "tasks") {
        cores.entry(allocation.units.first().copied().filter(|_| is_mapped)).or_default().push(at);
    }
    for tasks in cores.into_values() {
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for &at in &tasks {
            allocations[at]
                .group
                .take()
                .into_iter()
                .for_each(|group| groups.entry(group).or_default().push(at));
        }
        // Tasks of one priority may delay each other in any case.
        let rank = |at: &usize| allocations[*at].priority.filter(|_| allocations[*at].monotonic().is_none());
        groups.retain(|_, members| {
            members[1..].iter().any(|at| rank(at).is_none() || rank(at) != rank(&members[0]))
        });
        let members: BTreeSet<_> = groups.values().flatten().collect();
        let clashes = |at: &usize| {
            nodes[*at].get("preemption")
                == Some(if members.contains(at) { "non_preemptive" } else { "cooperative" })
        };
        let fits = groups.len() == 1 && !tasks.iter().any(clashes);
        for (group, at) in
            groups.iter().flat_map(|(group, members)| members.iter().map(move |&at| (group, at)))
        {
            if fits {
                allocations[at].group = Some(group);
            } else {
                let reason = "is in an OSEK task group, on a core with another group or with tasks that are not preemptive";
                allocations[at].obstacle.get_or_insert(reason.into());
            }
        }
    }
}

/// Makes every process of a core a user of its lock for uninterruptible items, whose holder then keeps them all out.
pub fn share_uninterruptible(draft: &mut Draft, options: &Options, account: &mut Account) {
    let is_mapped =
        draft.processes.iter().all(|process| process.cores.len() == 1) && !options.drops(Choice::Cores);
    let lock_of = |cores: &[CoreId]| match cores {
        [core] if is_mapped && draft.cores.len() > 1 => format!("{UNINTERRUPTIBLE} on core {core}"),
        _ => UNINTERRUPTIBLE.to_owned(),
    };
    let holds = |sections: &Sections| sections.locks().iter().any(|(_, lock)| *lock == UNINTERRUPTIBLE);
    let holders = draft.processes.iter().filter(|process| holds(&process.sections));
    let locks: BTreeSet<_> = holders.map(|process| lock_of(&process.cores)).collect();
    for process in &mut draft.processes {
        let lock = lock_of(&process.cores);
        if holds(&process.sections) {
            account
                .assumed
                .about("its uninterruptible items hold a lock that all tasks of the core use", &process.name);
            let name = |own: &str| if own == UNINTERRUPTIBLE { lock.clone() } else { own.to_owned() };
            process.sections = process.sections.map(&name, &|length| length);
        } else if locks.contains(&lock) {
            process.sections.add(&lock, Section::default());
        }
    }
    draft.protocols.extend(locks.into_iter().map(|lock| (lock, Mechanism::Msrp)));
}
