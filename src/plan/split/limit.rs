//! What keeps a split from being shorter, on any number of cores.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::model::{Body, Model, ResourceId, TaskId, function};
use crate::time::Ns;

/// How many accesses may be visited in the search for a signal.
const MOST_WORK: usize = 2_000_000;

pub struct Limit {
    /// The longest chain of functions that follow each other, and its length.
    pub path: Vec<usize>,
    pub length: Ns,
    /// The signal that shortens it most if its readers take the value of the job before, and the length then.
    pub delay: Option<(ResourceId, Ns)>,
}

pub fn limit(model: &Model, body: &Body) -> Limit {
    let (path, length) = longest(body, |at| &body.functions[at].after);
    let mut writes: HashMap<ResourceId, u64> = HashMap::new();
    let all = body.functions.iter().flat_map(|function| &function.accesses);
    all.clone()
        .filter(|access| access.write)
        .for_each(|access| *writes.entry(access.resource).or_default() += access.count);
    // Only a signal that links two neighbours on the path can shorten it, and a flow is written once a job.
    let mut links = Vec::new();
    for (at, pair) in path.windows(2).enumerate() {
        let [earlier, later] = [pair[0], pair[1]].map(|at| &body.functions[at].accesses);
        let other: HashSet<_> = earlier.iter().map(|access| (access.resource, !access.write)).collect();
        let shared = later.iter().filter(|access| other.contains(&(access.resource, access.write)));
        links.extend(shared.map(|access| (at.abs_diff(path.len() / 2), access.resource)));
    }
    links.sort_unstable();
    let mut seen = HashSet::new();
    let signals = links.into_iter().map(|(_, signal)| signal).filter(|&signal| {
        writes.get(&signal) == Some(&1) && model.resources[signal].writers.len() <= 1 && seen.insert(signal)
    });
    let without = |signal| {
        let mut after: Vec<_> = body.functions.iter().map(|function| function.named.clone()).collect();
        function::by_data(&body.functions, &model.resources, Some(signal), |at, earlier, _| {
            after[at].push(earlier)
        });
        (signal, longest(body, |at| &after[at]).1)
    };
    let tried = signals.take(1 + MOST_WORK / (body.functions.len() + all.count())).map(without);
    Limit {
        path,
        length,
        delay: tried.filter(|&(_, shorter)| shorter < length).min_by_key(|&(_, shorter)| shorter),
    }
}

/// The longest chain of the functions, if each comes `after` these earlier ones.
fn longest<'a>(body: &Body, after: impl Fn(usize) -> &'a Vec<usize>) -> (Vec<usize>, Ns) {
    let mut ends: Vec<Ns> = Vec::with_capacity(body.functions.len());
    for (at, function) in body.functions.iter().enumerate() {
        ends.push(function.wcet + after(at).iter().map(|&earlier| ends[earlier]).max().unwrap_or(0));
    }
    let latest = |at: &usize| Reverse(ends[*at]);
    let last = (0..ends.len()).min_by_key(latest);
    let mut path: Vec<_> =
        std::iter::successors(last, |&at| after(at).iter().copied().min_by_key(latest)).collect();
    path.reverse();
    (path, last.map_or(0, |last| ends[last]))
}

/// When the last part of `body` ends, with no overheads and no other task.
pub fn shortest_response(model: &Model, body: &Body) -> Ns {
    let mut ends: HashMap<TaskId, Ns> = HashMap::new();
    for part in body.parts_or_whole() {
        let task = &model.tasks[part.task];
        let start = task.after().iter().filter_map(|earlier| ends.get(earlier)).max().copied().unwrap_or(0);
        ends.insert(part.task, start + task.wcet);
    }
    ends[&body.task]
}
