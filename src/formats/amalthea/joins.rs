//! A task that starts by waiting for events which others set as they end is a join of those others.

use std::collections::{HashMap, HashSet};

use super::Index;
use super::body::Body;
use crate::error::Result;
use crate::formats::draft::{Process, Release, first_of};
use crate::formats::xml::Node;

/// A join of joins is found a round later.
const MOST_ROUNDS: usize = 16;

/// Makes each such process a join, and gives their ids. An id is a place in `nodes` and in `bodies`.
pub fn find<'a>(
    index: &Index<'a>,
    nodes: &[Node<'a>],
    bodies: &[Body<'a>],
    processes: &mut [Process],
) -> Result<HashSet<usize>> {
    // The only process that sets each event, if it does so once in each job and at its end, and the event's waiters.
    let (mut setters, mut waiters) = (HashMap::new(), HashMap::<_, usize>::new());
    for (id, body) in bodies.iter().enumerate() {
        for (&event, sets) in body.worst.triggers.iter().filter(|(event, _)| event.tag() == "events") {
            let is_sure = (sets.most, sets.least, sets.early) == (1, 1, false);
            setters.entry(event).and_modify(|other| *other = None).or_insert(is_sure.then_some(id));
        }
        body.awaited.iter().for_each(|&event| *waiters.entry(event).or_default() += 1);
    }
    let mut joined = HashSet::new();
    for _ in 0..MOST_ROUNDS {
        let by_id: HashMap<_, _> = processes.iter().map(|process| (process.id, process)).collect();
        let mut found = Vec::new();
        for (at, process) in processes
            .iter()
            .enumerate()
            .filter(|(_, process)| !process.interrupt && !joined.contains(&process.id))
        {
            let body = &bodies[process.id];
            let setter = |event| {
                *setters.get(event).filter(|_| waiters[event] == 1 && body.cleared.contains(event))?
            };
            let Some(mut all) =
                body.first_wait.iter().map(setter).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
            else {
                continue;
            };
            let stimuli = |id: usize| index.each(nodes[id], "stimuli", "stimulus");
            let is_in_step = match process.releases[..] {
                [Release::Trigger { by, at_end: true, always: true }] => {
                    all.push(by);
                    true
                }
                [Release::Clock(arrivals)]
                    if arrivals.max_gap == Some(arrivals.period) && arrivals.jitter == 0 =>
                {
                    first_of(&all, &by_id).map(stimuli).transpose()? == Some(stimuli(process.id)?)
                }
                _ => false,
            };
            if is_in_step
                && !all.contains(&process.id)
                && first_of(&all, &by_id).is_some_and(|first| first != process.id)
            {
                found.push((at, all));
            }
        }
        if found.is_empty() {
            break;
        }
        for (at, all) in found {
            joined.insert(processes[at].id);
            processes[at].releases = vec![Release::Join(all)];
        }
    }
    Ok(joined)
}
