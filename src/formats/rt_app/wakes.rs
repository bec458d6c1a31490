//! Threads that others wake: by `resume`, or at a barrier that they reach as their jobs end.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Thread;
use super::job::Pace;
use crate::formats::draft::{Process, Release, first_of};
use crate::model::MOST_TASKS;

/// A release of `thread` for each time that a job of another resumes it.
pub fn resumptions(thread: &Thread<'_>, all: &[Thread<'_>]) -> Vec<Release> {
    let by_one = |other: &Thread<'_>| {
        let resumes = other.jobs.worst.resumes.iter().filter(|(name, _)| thread.woken_by.contains(*name));
        let (count, early) =
            resumes.fold((0, false), |(sum, any), (_, &(count, early))| (sum + count, any || early));
        let (first, always) = (other.process.id, !other.jobs.resumes_vary);
        let ids = (first..first + other.instances).flat_map(move |by| (0..count).map(move |_| by));
        ids.map(move |by| Release::Trigger { by, at_end: !early, always })
    };
    all.iter().flat_map(by_one).take(MOST_TASKS + 1).collect()
}

/// Releases each thread whose jobs start at a barrier by all the other users of that barrier, where every job of
/// theirs ends at it and they are of one line. Gives those barriers.
pub fn joins<'a>(threads: &mut [Thread<'a>]) -> BTreeSet<&'a str> {
    // The ids of the threads that end at each barrier, unless one uses it otherwise, and the places of its joins.
    let (mut users, mut starters) = (BTreeMap::<_, Option<Vec<_>>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (at, thread) in threads.iter().enumerate() {
        for (&barrier, &(count, early)) in &thread.jobs.worst.barriers {
            let is_last = count == 1 && !early && !thread.jobs.resumes_vary;
            let ids = users.entry(barrier).or_insert(Some(Vec::new()));
            ids.iter_mut()
                .for_each(|ids| ids.extend(thread.process.id..thread.process.id + thread.instances));
            *ids = ids.take().filter(|_| is_last);
        }
        if let Some(Pace::Barrier(barrier)) = thread.pace {
            starters.entry(barrier).or_default().push(at);
        }
    }
    let found: Vec<_> = starters
        .into_iter()
        .filter_map(|(barrier, places)| Some((barrier, places, users.remove(barrier)??)))
        .collect();
    for (_, places, ids) in &found {
        places.iter().for_each(|&at| threads[at].process.releases = vec![Release::Join(ids.clone())]);
    }
    let by_id: HashMap<_, &Process> = threads
        .iter()
        .filter(|thread| thread.instances == 1)
        .map(|thread| (thread.process.id, &thread.process))
        .collect();
    let (kept, others): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|(.., ids)| first_of(ids, &by_id).is_some());
    others.iter().flat_map(|(_, places, _)| places).for_each(|&at| threads[at].process.releases.clear());
    kept.into_iter().map(|(barrier, ..)| barrier).collect()
}
