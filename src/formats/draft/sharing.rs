//! Labels and locks to resources.

use std::collections::{BTreeMap, HashMap};

use super::Draft;
use super::tasks::{Names, Task};
use crate::formats::account::Account;
use crate::formats::options::Options;
use crate::input::counted;
use crate::model::{Mechanism, PerTask, TaskId};
use crate::platform::Platform;
use crate::time::Ns;

/// The size of a label that gives none, and of a lock.
const WORD: u64 = 4;

#[derive(Debug)]
pub struct Resource {
    pub name: String,
    pub bytes: u64,
    /// The labels that it stands for, if they are several.
    pub labels: Vec<String>,
    /// What it may use. Empty if anything.
    pub mechanisms: Vec<Mechanism>,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub resource: usize,
    pub write: bool,
    pub count: u64,
    pub length: Option<Ns>,
}

#[derive(Debug)]
pub struct Sharing {
    pub resources: Vec<Resource>,
    /// Those of each task.
    pub accesses: PerTask<Vec<Access>>,
    names: Names,
    /// Whether to give each resource one mechanism.
    choose: bool,
}

impl Sharing {
    pub fn new(
        draft: &Draft,
        tasks: &PerTask<Task>,
        options: &Options,
        choose: bool,
        account: &mut Account,
    ) -> Self {
        let accesses = vec![Vec::new(); tasks.len()].into();
        let mut sharing = Self { resources: Vec::new(), accesses, names: Names::default(), choose };
        sharing.add_labels(draft, tasks, options, account);
        sharing.add_locks(draft, tasks, account);
        if choose && !sharing.resources.is_empty() {
            account.assumed.add(
                "data with one writer uses atomic or dbp, and all else msrp: \
                 --drop-mapping=mechanisms lets `plan` choose",
            );
        }
        sharing
    }

    fn add_labels(&mut self, draft: &Draft, tasks: &PerTask<Task>, options: &Options, account: &mut Account) {
        let mut users = vec![Vec::new(); draft.labels.len()];
        for (at, task) in tasks.iter_enumerated() {
            for &(label, write) in draft.processes[task.process].accesses.keys() {
                users[label].push((at, write));
            }
        }
        // A label's only writer knows its value, and needs no protection to read it.
        for users in &mut users {
            let mut writers = users.iter().filter(|user| user.1).map(|user| user.0);
            if let (Some(writer), None) = (writers.next(), writers.next()) {
                users.retain(|&user| user != (writer, false));
            }
        }
        let is_shared = |users: &[(TaskId, bool)]| {
            users.iter().any(|&(_, write)| write) && users.iter().any(|&(task, _)| task != users[0].0)
        };
        let (mut groups, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for label in (0..users.len()).filter(|&label| is_shared(&users[label])) {
            let key = (&users[label], options.separate_labels.then_some(label));
            let group = *places.entry(key).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(label);
        }
        for group in &groups {
            let (first, users) = (&draft.labels[group[0]], &users[group[0]]);
            let mut bytes = 0u64;
            for label in group.iter().map(|&label| &draft.labels[label]) {
                if label.bytes.is_none() {
                    account.assumed.about(format!("{WORD} bytes for a label with no size"), &label.name);
                }
                bytes = bytes.saturating_add(label.bytes.unwrap_or(WORD));
            }
            for &(task, write) in users {
                let own = &draft.processes[tasks[task].process].accesses;
                let count = if options.separate_labels { own[&(group[0], write)] } else { 1 };
                self.accesses[task].push(Access {
                    resource: self.resources.len(),
                    write,
                    count,
                    length: None,
                });
            }
            let mechanism = match users.iter().filter(|&&(_, write)| write).count() {
                1 if bytes <= Platform::default().atomic_bytes => Mechanism::Atomic,
                1 => Mechanism::Dbp,
                _ => Mechanism::Msrp,
            };
            let several = group.len() > 1;
            self.resources.push(Resource {
                name: self.names.claim(&format!("{}{}", first.name, if several { "_group" } else { "" })),
                bytes,
                labels: group
                    .iter()
                    .filter(|_| several)
                    .map(|&label| draft.labels[label].name.clone())
                    .collect(),
                mechanisms: self.choose.then_some(mechanism).into_iter().collect(),
            });
        }
        let shared: usize = groups.iter().map(Vec::len).sum();
        if shared > 0 {
            let bytes = self.resources.iter().fold(0u64, |sum, resource| sum.saturating_add(resource.bytes));
            let (labels, resources) = (counted(shared, "shared label"), counted(groups.len(), "resource"));
            account.read.add(format!("{labels} of {bytes} bytes, as {resources}"));
        }
        if shared > 0 && !options.separate_labels {
            account.assumed.add(
                "labels with the same writers and readers are one resource, which a job copies once: \
                 --separate-labels keeps each label and each access",
            );
        }
        if shared < users.len() {
            let labels = counted(users.len() - shared, "label");
            account.left_out.add(format!("{labels} that no task writes for another"));
        }
    }

    fn add_locks(&mut self, draft: &Draft, tasks: &PerTask<Task>, account: &mut Account) {
        let mut places = HashMap::new();
        let mut holders = Vec::new();
        for (at, task) in tasks.iter_enumerated() {
            let mut counts = BTreeMap::new();
            for (lock, length) in &draft.processes[task.process].sections {
                *counts.entry((lock, *length)).or_insert(0) += 1;
            }
            for ((lock, length), count) in counts {
                let resource = *places.entry(lock).or_insert_with(|| {
                    holders.push(lock);
                    self.resources.len() + holders.len() - 1
                });
                self.accesses[at].push(Access { resource, write: true, count, length: Some(length) });
            }
        }
        for lock in holders {
            account
                .assumed
                .about(format!("a lock is a resource of {WORD} bytes that each section writes"), lock);
            let mechanisms =
                if self.choose { vec![Mechanism::Msrp] } else { vec![Mechanism::Msrp, Mechanism::Mpcp] };
            self.resources.push(Resource {
                name: self.names.claim(lock),
                bytes: WORD,
                labels: Vec::new(),
                mechanisms,
            });
        }
    }
}
