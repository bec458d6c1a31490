//! Processes to tasks: one for each stream of arrivals, under a name that a model can hold.

use std::collections::{HashMap, HashSet, VecDeque};

use super::{Arrivals, Process, Release};
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::formats::options::Obstacle;
use crate::input::quoted;
use crate::model::file::{self, Key, MOST_COUNTED};
use crate::model::{MOST_TASKS, PerTask, TaskId};
use crate::time::{self, LONGEST, Ns};

/// Leaves room for a suffix within a model's limit.
const LONGEST_NAME: usize = 240;

#[derive(Debug)]
pub struct Task {
    pub name: String,
    /// Its place among the processes.
    pub process: usize,
    pub arrivals: Arrivals,
    /// The tasks whose ends release it.
    pub after: Vec<TaskId>,
    pub deadline: Ns,
}

/// A task that has no place yet. Each pair is the place of a process, and one of its streams.
#[derive(Clone)]
struct Stream {
    arrivals: Arrivals,
    after: Vec<(usize, usize)>,
    /// The first in its line, unless that is itself.
    first: Option<(usize, usize)>,
}

/// Hands out names that are visible text, short enough, and each different.
#[derive(Debug, Default)]
pub struct Names {
    taken: HashSet<String>,
    repeats: HashMap<String, usize>,
}

impl Names {
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut stem =
            wanted.split(char::is_control).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
        while stem.len() > LONGEST_NAME {
            stem.pop();
        }
        let stem = if stem.trim().is_empty() { "unnamed" } else { stem.trim() };
        let repeats = self.repeats.entry(stem.to_owned()).or_insert(1);
        let mut name = stem.to_owned();
        while !self.taken.insert(name.clone()) {
            *repeats += 1;
            name = format!("{stem}#{repeats}");
        }
        name
    }
}

/// The tasks, in the order of their processes. A process whose trigger never comes is refused.
pub fn expand(file: &str, processes: &[Process], account: &mut Account) -> Result<PerTask<Task>> {
    let mut streams: Vec<Vec<Stream>> = vec![Vec::new(); processes.len()];
    let places: HashMap<_, _> = processes.iter().enumerate().map(|(at, process)| (process.id, at)).collect();
    let mut total = 0;
    for at in triggers_first(processes, &places) {
        let process = &processes[at];
        for release in &process.releases {
            let found = match *release {
                Release::Clock(arrivals) => vec![Stream { arrivals, after: Vec::new(), first: None }],
                Release::Trigger { by, at_end, always } => {
                    let by = places[&by];
                    let follows = at_end && !process.interrupt;
                    account.assumed.about(trigger_note(follows), &process.name);
                    let stream = |(nth, earlier): (usize, &Stream)| {
                        let mut arrivals = earlier.arrivals;
                        arrivals.max_gap = arrivals.max_gap.filter(|_| always);
                        if follows {
                            return Stream {
                                arrivals,
                                after: vec![(by, nth)],
                                first: earlier.first.or(Some((by, nth))),
                            };
                        }
                        let slowest = processes[by].modes.iter().map(|mode| mode.0).max();
                        let period = slowest.unwrap_or(arrivals.period);
                        let latest = deadline(&processes[by], &Arrivals { period, ..arrivals });
                        // In a burst, a job that was released at once may wait for one that was late.
                        (arrivals.jitter, arrivals.lag) =
                            (latest, if arrivals.burst.is_some() { 0 } else { latest });
                        Stream { arrivals, after: Vec::new(), first: None }
                    };
                    streams[by].iter().enumerate().map(stream).collect()
                }
                Release::Join(ref all) => {
                    account.assumed.about(trigger_note(true), &process.name);
                    let found = join(all.iter().map(|by| places[by]).collect(), &streams);
                    found.filter(|_| !process.interrupt).into_iter().collect()
                }
            };
            total += found.len();
            if total > MOST_TASKS {
                return Err(too_many(file));
            }
            streams[at].extend(found);
        }
    }
    let firsts: Vec<_> =
        streams.iter().scan(0, |next, own| Some(std::mem::replace(next, *next + own.len()))).collect();
    let (mut tasks, mut names) = (PerTask::new(), Names::default());
    for (at, (process, own)) in processes.iter().zip(&streams).enumerate() {
        if own.is_empty() {
            let reason = match process.releases[..] {
                [Release::Join(_)] => "waits for several tasks that do not all follow one first task",
                _ => "triggered by a task that is left out, or in a cycle of triggers",
            };
            account.refuse(Obstacle::Unbounded, reason, &process.name);
        } else if own.len() > 1 {
            account.assumed.about("one task for each stream of activations, on one core", &process.name);
        }
        for &Stream { arrivals, ref after, .. } in own {
            let name = names.claim(&process.name);
            if name != process.name && own.len() == 1 {
                account.assumed.about("renamed, since a name must be short, on one line and unique", &name);
            }
            let after = after.iter().map(|&(by, nth)| TaskId(firsts[by] + nth)).collect();
            tasks.push(Task { name, process: at, arrivals, after, deadline: deadline(process, &arrivals) });
        }
    }
    tasks.iter().try_for_each(|task| check_times(file, task, &processes[task.process]))?;
    Ok(tasks)
}

/// The stream that follows all of `earlier`, if each has one stream and they are of one line.
fn join(mut earlier: Vec<usize>, streams: &[Vec<Stream>]) -> Option<Stream> {
    earlier.sort_unstable();
    earlier.dedup();
    let first = |by: usize| if let [only] = &streams[by][..] { only.first.or(Some((by, 0))) } else { None };
    let line = first(*earlier.first()?).filter(|&line| earlier.iter().all(|&by| first(by) == Some(line)))?;
    let mut arrivals = streams[earlier[0]][0].arrivals;
    arrivals.max_gap =
        arrivals.max_gap.filter(|_| earlier.iter().all(|&by| streams[by][0].arrivals.max_gap.is_some()));
    Some(Stream { arrivals, after: earlier.into_iter().map(|by| (by, 0)).collect(), first: Some(line) })
}

/// The keys of one task, but for its accesses.
pub fn describe(id: TaskId, tasks: &PerTask<Task>, processes: &[Process]) -> file::Task {
    let (task, process) = (&tasks[id], &processes[tasks[id].process]);
    let given = |time: Ns| (time > 0).then_some(time);
    let sibling =
        tasks[..id].last().filter(|other| other.process == task.process && process.cores.len() != 1);
    let suspensions =
        process.suspensions.filter(|&count| process.suspends > 0 && count <= MOST_COUNTED as u64);
    let mut keys = file::Task {
        name: Key::new(&task.name),
        wcet: Key::choice(process.wcets.iter().copied().filter(|_| process.functions.is_empty())),
        deadline: Key::maybe((task.deadline != task.arrivals.period).then_some(task.deadline)),
        suspends: Key::maybe(given(process.suspends)),
        suspensions: Key::maybe(suspensions),
        core: Key::choice(process.cores.iter().copied()),
        same_core_as: Key::choice(sibling.map(|other| &other.name)),
        priority: Key::maybe(process.priority),
        ..file::Task::default()
    };
    keys.after = Key::choice(task.after.iter().map(|&earlier| &tasks[earlier].name));
    if task.after.is_empty() {
        let Arrivals { period, max_gap, offset, jitter, burst, .. } = task.arrivals;
        (keys.period, keys.offset, keys.jitter) =
            (Key::new(period), Key::maybe(given(offset)), Key::maybe(given(jitter)));
        keys.burst = Key::maybe(
            burst.map(|(count, gap)| file::Burst { count: Key::new(count), gap: Key::maybe(given(gap)) }),
        );
        if max_gap != Some(period) || burst.is_some() {
            (keys.arrival, keys.max_gap) = (Key::new(file::Arrival::Sporadic), Key::maybe(max_gap));
        }
    }
    if !process.modes.is_empty() {
        let mode = |&(period, wcet): &(Ns, Ns)| file::Mode { period: Key::new(period), wcet: Key::new(wcet) };
        keys.modes = Key::list(process.modes.iter().map(mode));
        (keys.period, keys.wcet, keys.deadline) =
            (Key::default(), Key::default(), Key::maybe(process.deadline));
    }
    if process.interrupt {
        keys.interrupt = Key::new(true);
    } else if process.non_preemptive {
        keys.preemptive = Key::new(false);
    } else {
        keys.cooperative = Key::maybe(process.cooperative.and_then(given));
    }
    keys
}

pub fn too_many(file: &str) -> Error {
    Error::new(format!("{file} has more than the limit of {MOST_TASKS} tasks"))
}

fn trigger_note(follows: bool) -> &'static str {
    if follows {
        "released by the end of each job of the task that triggers it, with a deadline from that job's arrival"
    } else {
        "triggered at any time before the triggering job's deadline, which is added to its jitter and deadline"
    }
}

fn deadline(process: &Process, arrivals: &Arrivals) -> Ns {
    process.deadline.unwrap_or(arrivals.period).saturating_add(arrivals.lag)
}

/// The processes, each after all that trigger it. One that waits for a missing one never comes.
fn triggers_first(processes: &[Process], places: &HashMap<usize, usize>) -> Vec<usize> {
    let mut waiting = vec![0; processes.len()];
    let mut followers = vec![Vec::new(); processes.len()];
    for (at, process) in processes.iter().enumerate() {
        for by in process.releases.iter().flat_map(Release::causes) {
            waiting[at] += 1;
            places.get(by).into_iter().for_each(|&by| followers[by].push(at));
        }
    }
    let mut ready: VecDeque<_> = (0..processes.len()).filter(|&at| waiting[at] == 0).collect();
    let mut order = Vec::new();
    while let Some(at) = ready.pop_front() {
        order.push(at);
        for &follower in &followers[at] {
            waiting[follower] -= 1;
            ready.extend((waiting[follower] == 0).then_some(follower));
        }
    }
    order
}

fn check_times(file: &str, task: &Task, process: &Process) -> Result<()> {
    let Arrivals { period, max_gap, offset, jitter, .. } = task.arrivals;
    let slowest = process.modes.iter().fold(period, |slowest, mode| slowest.max(mode.0));
    if task.arrivals.burst.is_some_and(|(count, _)| count > MOST_COUNTED as u64) {
        let name = quoted(&task.name);
        return Err(Error::new(format!(
            "{file}: the burst of {name} is past the limit of {MOST_COUNTED} arrivals"
        )));
    }
    let times = [
        ("period", period, 1),
        ("period", slowest, 1),
        ("largest gap", max_gap.unwrap_or(slowest), slowest),
        ("execution time", process.longest_wcet(), 1),
        ("deadline", task.deadline, 1),
        ("offset", offset, 0),
        ("jitter", jitter, 0),
        ("suspension", process.suspends, 0),
    ];
    match times.into_iter().find(|&(_, time, least)| !(least..=LONGEST).contains(&time)) {
        None => Ok(()),
        Some((what, _, least)) => Err(Error::new(format!(
            "{file}: the {what} of {} is not from {} to {}",
            quoted(&task.name),
            time::exact(least),
            time::exact(LONGEST)
        ))
        .help("check the value and its unit")),
    }
}
