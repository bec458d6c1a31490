//! Which of a task's marked sections lay within which.

use std::collections::{BTreeMap, BTreeSet};

use crate::time::Ns;
use crate::trace::marks::Marked;

/// A section's use, after those of the sections around it.
pub type Path = Vec<u32>;

#[derive(Default)]
pub struct Sections {
    pub lengths: Vec<Ns>,
    /// The most in one section around them, or else in one job.
    pub most: u64,
}

/// The sections of every use that held another, or lay within one.
pub fn find(task: &Marked) -> BTreeMap<Path, Sections> {
    let mut found = BTreeMap::<Path, Sections>::new();
    for job in &task.jobs {
        // The job, and then each section that is open: its start, its path, and how often each use came in it.
        let mut open = vec![(0, Path::new(), BTreeMap::<u32, u64>::new())];
        // They are in the order of their ends, so backwards an outer one comes before those within it.
        for span in task.spans[task.spans_of(job)].iter().rev() {
            let Some(one) = span.place.and_then(|place| task.uses.get(&place)) else { continue };
            while open.len() > 1
                && open.last().is_some_and(|&(from, ..)| span.from < from || span.until == from)
            {
                open.pop();
            }
            // A lock cannot lie within itself, so such an access stands beside the outer one.
            let is_again = |path: &Path| path.iter().any(|place| task.uses[place].name == one.name);
            let Some((_, around, counts)) = open.iter_mut().rfind(|(_, path, _)| !is_again(path)) else {
                continue;
            };
            let (path, count) =
                ([around.as_slice(), &[one.place]].concat(), counts.entry(one.place).or_default());
            *count += 1;
            let sections = found.entry(path.clone()).or_default();
            sections.lengths.push(span.own);
            sections.most = sections.most.max(*count);
            open.push((span.from, path, BTreeMap::new()));
        }
    }
    let nested: BTreeSet<u32> = found.keys().filter(|path| path.len() > 1).flatten().copied().collect();
    found.retain(|path, _| nested.contains(&path[0]));
    // Accesses with no end, and those of lost jobs, count only in the probe's own figure.
    for place in nested {
        let in_a_job = |path: &Path| {
            (1..=path.len()).map(|depth| found[&path[..depth]].most).fold(1, u64::saturating_mul)
        };
        let seen = found
            .keys()
            .filter(|path| path.last() == Some(&place))
            .map(in_a_job)
            .fold(0, u64::saturating_add);
        if task.uses[&place].most > seen {
            found.entry(vec![place]).or_default().most += task.uses[&place].most - seen;
        }
    }
    found
}
