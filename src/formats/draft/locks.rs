//! The uses of locks that a model cannot state. Each is refused, and left out for the case that the user goes on.

use std::collections::HashMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::{Draft, Sections};
use crate::formats::account::Account;
use crate::formats::options::{Choice, Obstacle, Options};
use crate::input::quoted;
use crate::model::{Communication, CoreId, Mechanism};

/// Call it once the cores are settled.
pub fn check(draft: &mut Draft, options: &Options, account: &mut Account) {
    for process in draft.processes.iter_mut().filter(|process| !process.sections.is_empty()) {
        match process.communication {
            Some(Communication::Let) => {
                account.refuse(Obstacle::Locks, "takes locks under logical execution time", &process.name);
                process.sections = Sections::default();
            }
            Some(Communication::Implicit) => {
                account.assumed.about("takes locks, so it accesses its data at any point", &process.name);
                process.communication = None;
            }
            Some(Communication::Direct) | None => {}
        }
    }
    // A handler cannot wait for a lock, so only one that masks it will do.
    for handler in draft.processes.iter().filter(|process| process.interrupt) {
        for (_, lock) in handler.sections.locks() {
            if is_mutex(draft.protocols.insert(lock.to_owned(), Mechanism::Msrp)) {
                let reason =
                    format!("is a handler, and takes {}, which has no priority ceiling", quoted(lock));
                account.refuse(Obstacle::Locks, reason, &handler.name);
            }
        }
    }
    for (at, reason) in bad_nests(draft, options) {
        account.refuse(Obstacle::Locks, reason, &draft.processes[at].name);
        draft.processes[at].sections.drop_inner();
    }
}

fn is_mutex(protocol: Option<Mechanism>) -> bool {
    matches!(protocol, None | Some(Mechanism::Inherit | Mechanism::Plain))
}

/// The place of each process whose sections nest as a model's may not, with the reason.
fn bad_nests(draft: &Draft, options: &Options) -> Vec<(usize, String)> {
    // The one core of all the users of each lock, if there is one.
    let mut homes = HashMap::<&str, Option<CoreId>>::new();
    let (mut nests, mut order) = (Vec::new(), DiGraphMap::<&str, ()>::new());
    for (at, process) in draft.processes.iter().enumerate() {
        let home = if let [core] = process.cores[..] { Some(core) } else { None };
        let home = home.or((draft.cores.len() == 1).then_some(CoreId(0)));
        for (outer, lock) in process.sections.locks() {
            homes.entry(lock).and_modify(|other| *other = home.filter(|_| *other == home)).or_insert(home);
            if let Some(outer) = outer {
                nests.push((at, outer, lock));
                order.add_edge(outer, lock, ());
            }
        }
    }
    let circles = kosaraju_scc(&order).into_iter().enumerate();
    let circles: HashMap<_, _> =
        circles.flat_map(|(nth, locks)| locks.into_iter().map(move |lock| (lock, nth))).collect();
    let protocol = |lock: &str| draft.protocols.get(lock).copied();
    let is_global_mpcp = |lock: &str| protocol(lock) == Some(Mechanism::Mpcp) && homes[lock].is_none();
    let fault = |(at, outer, inner): (usize, &str, &str)| {
        let why = if circles[outer] == circles[inner] {
            "which can deadlock with the order of other tasks"
        } else if options.drops(Choice::Mechanisms) {
            return None;
        } else if is_mutex(protocol(inner)) && !is_mutex(protocol(outer)) {
            "and so may sleep under a priority ceiling"
        } else if is_global_mpcp(outer) || is_global_mpcp(inner) {
            "and a ceiling lock that cores share cannot nest"
        } else {
            return None;
        };
        Some((at, format!("takes {} within {}, {why}", quoted(inner), quoted(outer))))
    };
    nests.into_iter().filter_map(fault).collect()
}
