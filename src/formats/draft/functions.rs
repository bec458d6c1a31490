//! The functions of the processes, and which of those may be split.

use std::collections::BTreeMap;

use super::Draft;
use super::tasks::{Names, Task};
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::formats::options::Options;
use crate::input::{closest, counted, quoted};
use crate::model::PerTask;
use crate::model::file::{self, Access, Entry, Key};
use crate::time::Ns;

/// A piece of a process's job.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// On whichever core it is longest.
    pub wcet: Ns,
    /// As a process's.
    pub accesses: BTreeMap<(usize, bool), u64>,
    /// The places of the functions that must end first, though the data does not show that.
    pub after: Vec<usize>,
}

/// Frees the processes that `--split` names from their cores. Fails if one cannot be split.
pub fn admit(
    file: &str,
    draft: &mut Draft,
    tasks: &PerTask<Task>,
    options: &Options,
    account: &mut Account,
) -> Result<()> {
    for name in &options.split {
        let Some(task) = tasks.iter().find(|task| draft.processes[task.process].name == *name) else {
            let meant = closest(name, tasks.iter().map(|task| task.name.as_str()));
            let help =
                meant.map_or("give a task's name".into(), |meant| format!("did you mean {}?", quoted(meant)));
            return Err(Error::new(format!("{file} has no task {} to split", quoted(name))).help(help));
        };
        let streams = tasks.iter().filter(|other| other.process == task.process).count();
        let process = &mut draft.processes[task.process];
        let obstacles = [
            (process.interrupt, "it is a handler, which never waits"),
            (process.suspends > 0, "it waits within a job"),
            (!process.sections.is_empty(), "it takes locks"),
            (streams > 1 || task.arrivals.burst.is_some(), "several of its jobs can arrive at once"),
            (task.deadline > task.arrivals.period, "its deadline is beyond its period"),
            (
                options
                    .communication
                    .or(process.communication)
                    .is_some_and(|kind| kind != crate::model::Communication::Direct),
                "its communication is not direct",
            ),
            (process.functions.is_empty(), "the file does not give its functions"),
        ];
        if let Some((_, cause)) = obstacles.into_iter().find(|obstacle| obstacle.0) {
            return Err(Error::new(format!("{file}: {} cannot be split, since {cause}", quoted(name)))
                .help("leave it out of --split, or import it whole and write its [[function]] tables"));
        }
        if !std::mem::take(&mut process.cores).is_empty() {
            account.left_out.about("the given cores of the tasks that may be split (--split)", name);
        }
    }
    for process in draft.processes.iter_mut().filter(|process| !process.functions.is_empty()) {
        process.modes.clear();
        account.read.add(format!(
            "{} of {}",
            counted(process.functions.len(), "function"),
            quoted(&process.name)
        ));
    }
    Ok(())
}

/// The tables of all functions. `accesses` are the reads and the writes of each task's.
pub fn describe(
    draft: &Draft,
    tasks: &PerTask<Task>,
    accesses: PerTask<Vec<[Vec<Entry<Access>>; 2]>>,
) -> Vec<file::Function> {
    let (mut tables, mut names) = (Vec::new(), Names::default());
    for (task, accesses) in tasks.iter().zip(accesses) {
        let functions = &draft.processes[task.process].functions;
        let own: Vec<_> = functions.iter().map(|function| names.claim(&function.name)).collect();
        tables.extend(functions.iter().zip(&own).zip(accesses).map(|((function, name), [reads, writes])| {
            file::Function {
                name: Key::new(name),
                task: Key::new(&task.name),
                wcet: Key::new(function.wcet.max(1)),
                reads: Key::list(reads),
                writes: Key::list(writes),
                after: Key::list(function.after.iter().map(|&earlier| &own[earlier])),
                ..Default::default()
            }
        }));
    }
    tables
}
