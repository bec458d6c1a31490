//! Labels and locks to resources.

use std::collections::{HashMap, HashSet};

use super::tasks::{Names, Task};
use super::{Draft, Sections};
use crate::error::{Error, Result};
use crate::formats::account::{Account, wrapped};
use crate::formats::options::{Choice, Options};
use crate::input::{counted, quoted};
use crate::model::file::{Access, Entry, Key, MOST_COUNTED, Resource};
use crate::model::{LARGEST_RESOURCE, Mechanism, PerTask, TaskId};
use crate::platform::Platform;

/// The size of a label that gives none, and of a lock.
pub const WORD: u64 = 4;

/// A task, or one of its functions.
type User = (TaskId, Option<usize>);

pub struct Sharing {
    pub resources: Vec<Resource>,
    /// The reads and the writes of each task.
    pub accesses: PerTask<[Vec<Entry<Access>>; 2]>,
    /// Those of each function of each task.
    pub of_functions: PerTask<Vec<[Vec<Entry<Access>>; 2]>>,
    names: Names,
    /// Whether to give each resource one mechanism.
    choose: bool,
}

impl Sharing {
    pub fn new(
        file: &str,
        draft: &Draft,
        tasks: &PerTask<Task>,
        options: &Options,
        account: &mut Account,
    ) -> Result<Self> {
        let is_mapped = |task: &Task| {
            let process = &draft.processes[task.process];
            process.priority.is_some() && (process.cores.len() == 1 || draft.cores.len() == 1)
        };
        let choose = tasks.iter().all(is_mapped) && !options.drops(Choice::Mechanisms) && !options.plans;
        let accesses = tasks.iter().map(|_| Default::default()).collect();
        let functions = |task: &Task| {
            draft.processes[task.process].functions.iter().map(|_| Default::default()).collect()
        };
        let of_functions = tasks.iter().map(functions).collect();
        let mut sharing =
            Self { resources: Vec::new(), accesses, of_functions, names: Names::default(), choose };
        sharing.add_labels(file, draft, tasks, options, account)?;
        if choose && !sharing.resources.is_empty() {
            account.assumed.add(
                "data with one writer uses atomic or dbp, and all other data msrp: \
                 --drop-mapping=mechanisms lets `plan` choose",
            );
        }
        sharing.add_locks(draft, tasks, options, account);
        Ok(sharing)
    }

    fn add_labels(
        &mut self,
        file: &str,
        draft: &Draft,
        tasks: &PerTask<Task>,
        options: &Options,
        account: &mut Account,
    ) -> Result<()> {
        let mut users = vec![Vec::new(); draft.labels.len()];
        let accesses = |(task, function): User| {
            let process = &draft.processes[tasks[task].process];
            function.map_or(&process.accesses, |function| &process.functions[function].accesses)
        };
        for (at, task) in tasks.iter_enumerated() {
            let count = draft.processes[task.process].functions.len();
            for user in (0..count.max(1)).map(|function| (at, (count > 0).then_some(function))) {
                accesses(user).keys().for_each(|&(label, write)| users[label].push((user, write)));
            }
        }
        // A label's only writer knows its value, and needs no protection to read it.
        for users in &mut users {
            let mut writers = users.iter().filter(|user| user.1).map(|user| user.0);
            if let (Some(writer), None) = (writers.next(), writers.next()) {
                users.retain(|&user| user != (writer, false));
            }
        }
        let is_shared = |users: &[(User, bool)]| {
            users.iter().any(|&(_, write)| write) && users.iter().any(|&(task, _)| task != users[0].0)
        };
        let (mut groups, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for label in (0..users.len()).filter(|&label| is_shared(&users[label])) {
            let key = (&users[label], options.separate_labels.then_some(label));
            let group = *places.entry(key).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(label);
        }
        let mut total = 0;
        for group in &groups {
            let (first, users) = (&draft.labels[group[0]], &users[group[0]]);
            let mut bytes = 0u64;
            for label in group.iter().map(|&label| &draft.labels[label]) {
                if label.bytes.is_none() {
                    account.assumed.about(format!("{WORD} bytes for a label with no size"), &label.name);
                }
                bytes = bytes.saturating_add(label.bytes.unwrap_or(WORD));
            }
            let name =
                self.names.claim(&format!("{}{}", first.name, if group.len() > 1 { "_group" } else { "" }));
            if bytes > LARGEST_RESOURCE as u64 {
                return Err(Error::new(format!(
                    "{file}: {} is larger than the limit of 1 TiB",
                    quoted(&name)
                )));
            }
            total += bytes;
            for &(user @ (task, function), write) in users {
                let count = if options.separate_labels { accesses(user)[&(group[0], write)] } else { 1 };
                let lists = match function {
                    Some(function) => &mut self.of_functions[task][function],
                    None => &mut self.accesses[task],
                };
                lists[usize::from(write)].push(Entry::access(&name, count, None));
            }
            let writers: HashSet<_> =
                users.iter().filter(|&&(_, write)| write).map(|((task, _), _)| task).collect();
            let mechanism = match writers.len() {
                1 if bytes <= Platform::default().atomic_bytes => Mechanism::Atomic,
                1 => Mechanism::Dbp,
                _ => Mechanism::Msrp,
            };
            let mut size = Key::new(bytes);
            if group.len() > 1 {
                let labels: Vec<_> = group.iter().map(|&label| draft.labels[label].name.as_str()).collect();
                size = size.above(&wrapped(&labels.join(", ")).join("\n"));
            }
            let mechanism = Key::choice(self.choose.then_some(mechanism));
            self.resources.push(Resource { name: Key::new(name), size, mechanism, ..Resource::default() });
        }
        let shared: usize = groups.iter().map(Vec::len).sum();
        if shared > 0 {
            let (labels, resources) = (counted(shared, "shared label"), counted(groups.len(), "resource"));
            account.read.add(format!("{labels} of {total} bytes, as {resources}"));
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
        Ok(())
    }

    /// A lock keeps the program's protocol, unless the user asks for a new one.
    fn add_locks(&mut self, draft: &Draft, tasks: &PerTask<Task>, options: &Options, account: &mut Account) {
        let uses = || tasks.iter().flat_map(|task| draft.processes[task.process].sections.locks());
        let nested: HashSet<_> =
            uses().filter_map(|(outer, inner)| Some([outer?, inner])).flatten().collect();
        let mut names = HashMap::new();
        for (_, lock) in uses() {
            names.entry(lock).or_insert_with(|| {
                let own = draft.protocols.get(lock).copied().unwrap_or(Mechanism::Plain);
                let mechanisms: &[_] = if options.drops(Choice::Mechanisms) {
                    account
                        .assumed
                        .about("the program's locks are replaced by the planned ones (--drop-mapping)", lock);
                    if nested.contains(lock) {
                        &[Mechanism::Msrp]
                    } else {
                        &[Mechanism::Msrp, Mechanism::Mpcp]
                    }
                } else {
                    account.read.about(format!("{own} locks, each a resource of {WORD} bytes"), lock);
                    &[own]
                };
                let name = self.names.claim(lock);
                self.resources.push(Resource {
                    name: Key::new(&name),
                    size: Key::new(WORD),
                    mechanism: Key::choice(mechanisms.iter().copied()),
                    ..Resource::default()
                });
                name
            });
        }
        for (at, task) in tasks.iter_enumerated() {
            self.accesses[at][1].extend(entries(&draft.processes[task.process].sections, &names));
        }
    }
}

/// `names` has the resource of each lock.
fn entries(sections: &Sections, names: &HashMap<&str, String>) -> Vec<Entry<Access>> {
    let mut all = Vec::new();
    for (lock, own) in &sections.0 {
        for equal in own.chunk_by(PartialEq::eq).rev().flat_map(|equal| equal.chunks(MOST_COUNTED as usize)) {
            let access = Access {
                resource: Key::new(&names[lock.as_str()]),
                count: Key::maybe((equal.len() > 1).then_some(equal.len())),
                length: Key::new(equal[0].length),
                writes: Key::list(entries(&equal[0].inner, names)),
                ..Access::default()
            };
            all.push(access.into());
        }
    }
    all
}
