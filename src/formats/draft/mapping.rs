//! The cores and priorities that a file gives, as the options change them.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;

use super::tasks::Task;
use super::{Direction, Doubt, Draft, Monotonic, Process};
use crate::error::{Error, Result};
use crate::formats::account::Account;
use crate::formats::options::{Choice, Options, Urgent};
use crate::input::counted;
use crate::model::{CoreId, MOST_CORES, PerCore, PerTask};

/// It takes this many pairs of tasks to overturn a customary direction.
const PAIRS_AGAINST_CUSTOM: usize = 10;
/// A direction is likely if at most one pair of tasks in this many is against it.
const PAIRS_FOR_EACH_AGAINST: usize = 5;

/// Leaves `draft` with a name for each core of the model, and with priorities where larger is more urgent.
pub fn settle(
    file: &str,
    draft: &mut Draft,
    tasks: &PerTask<Task>,
    options: &Options,
    account: &mut Account,
) -> Result<()> {
    let given = draft.cores.len();
    let count = options.cores.map_or(given.max(1), usize::from);
    if count > MOST_CORES {
        return Err(Error::new(format!("{file} has {given} cores, and the limit is {MOST_CORES}"))
            .help("give fewer with --cores"));
    }
    let fits = draft.processes.iter().flat_map(|process| &process.cores).all(|&core| core.0 < count);
    let mapped = draft.processes.iter().any(|process| !process.cores.is_empty());
    if !fits {
        account.left_out.add(format!("the cores and priorities, which are for {}", counted(given, "core")));
    } else if mapped && options.drops(Choice::Cores) {
        account.left_out.add("the given cores (--drop-mapping)");
    } else if mapped && count > given {
        account.assumed.add("the tasks stay on their cores: --drop-mapping lets `plan` use the others");
    } else if given == 0 && options.cores.is_none() {
        account.assumed.add("one core, since the file names none: --cores gives more");
    }
    if !fits || options.drops(Choice::Priorities) {
        if fits && draft.processes.iter().any(|process| process.priority.is_some()) {
            account.left_out.add("the given priorities (--drop-mapping)");
        }
        draft.processes.iter_mut().for_each(|process| (process.priority, process.monotonic) = (None, None));
    }
    orient(file, draft, tasks, options, account);
    rank_monotonically(&mut draft.processes, tasks, account);
    for process in &mut draft.processes {
        if !fits || options.drops(Choice::Cores) {
            process.cores.clear();
        }
        resize(process, count, account);
    }
    draft.cores.resize(count, String::new());
    Ok(())
}

/// Keeps the first `count` cores. One that is added is as slow as the slowest.
fn resize(process: &mut Process, count: usize, account: &mut Account) {
    let longest = process.longest_wcet();
    if process.wcets.len() > 1 {
        if count > process.wcets.len() {
            account.assumed.add("the added cores are as slow as the slowest");
        }
        process.wcets.resize(count, longest);
    }
    if process.wcets.iter().min() == process.wcets.iter().max() {
        process.wcets.truncate(1);
    }
    let restricted = !process.able.is_empty();
    process.able.retain(|&core| core.0 < count);
    if restricted && process.able.is_empty() {
        account
            .assumed
            .about("no time is given for the cores that are kept, so the longest is used", &process.name);
    }
    if process.cores.is_empty() {
        process.cores.clone_from(&process.able);
    } else if process.cores.len() > 1 {
        account.assumed.about("may run on several cores, of which `plan` chooses one", &process.name);
    }
}

/// Gives the priorities that a rate-monotonic or deadline-monotonic scheduler implies.
fn rank_monotonically(processes: &mut [Process], tasks: &PerTask<Task>, account: &mut Account) {
    let mut keys = vec![None; processes.len()];
    for task in tasks {
        let key = match processes[task.process].monotonic {
            Some(Monotonic::Rate) => task.arrivals.period,
            Some(Monotonic::Deadline) => task.deadline - task.arrivals.lag,
            None => continue,
        };
        keys[task.process] = Some(key.min(keys[task.process].unwrap_or(key)));
    }
    let distinct: Vec<_> = keys.iter().flatten().collect::<BTreeSet<_>>().into_iter().collect();
    for (process, key) in processes.iter_mut().zip(&keys) {
        if let Some(key) = key {
            let note = "priorities follow from a rate-monotonic or deadline-monotonic scheduler";
            account.assumed.about(note, &process.name);
            process.priority = Some((distinct.len() - distinct.partition_point(|&other| other < key)) as i64);
        }
    }
}

/// Makes the open choices in a plain way, so that two readings of a file can be compared: the heaviest task
/// first goes to the emptiest core, and tasks with no priority come last, in the order of their deadlines.
pub fn complete(draft: &mut Draft, tasks: &PerTask<Task>) {
    let load = |task: &Task, process: &Process| {
        (u128::from(process.longest_wcet()) << 20) / u128::from(task.arrivals.period)
    };
    let (mut order, mut loads): (Vec<_>, _) =
        (tasks.iter().collect(), PerCore::from(vec![0; draft.cores.len()]));
    order.sort_by_key(|task| {
        let process = &draft.processes[task.process];
        (process.cores.len() != 1, Reverse(load(task, process)))
    });
    for task in &order {
        let process = &mut draft.processes[task.process];
        let allowed =
            CoreId::all(loads.len()).filter(|core| process.cores.is_empty() || process.cores.contains(core));
        let core = allowed.min_by_key(|&core| loads[core]).unwrap_or_default();
        loads[core] += load(task, process);
        process.cores = vec![core];
    }
    order.sort_by_key(|task| task.deadline);
    let least = draft.processes.iter().filter_map(|process| process.priority).min().unwrap_or(0);
    for (task, below) in order.into_iter().zip(1..) {
        draft.processes[task.process].priority.get_or_insert((least - below).max(i32::MIN.into()));
    }
}

fn orient(file: &str, draft: &mut Draft, tasks: &PerTask<Task>, options: &Options, account: &mut Account) {
    let priorities = || draft.processes.iter().filter_map(|process| process.priority);
    let (Some(least), Some(most)) = (priorities().min(), priorities().max()) else { return };
    if least == most {
        if priorities().count() > 1 {
            account.assumed.add("all priorities are equal: --drop-mapping=priorities lets `plan` choose");
        }
        return;
    }
    if matches!(draft.direction, Direction::Fixed) {
        return;
    }
    let (larger, smaller) = votes(&draft.processes, tasks);
    let pairs = larger + smaller;
    let evidence =
        |votes| format!("that puts the shorter deadline first in {votes} of {pairs} pairs of tasks");
    let (urgent, reason) = match (options.most_urgent, &draft.direction) {
        (Some(urgent), _) => (urgent, "--most-urgent says so".to_owned()),
        (None, Direction::Stated(urgent, reason)) => {
            let votes = if *urgent == Urgent::Largest { larger } else { smaller };
            let doubt =
                if 2 * votes < pairs { format!(", though {}", evidence(votes)) } else { String::new() };
            (*urgent, format!("{reason}{doubt}"))
        }
        (None, Direction::Customary) if pairs < PAIRS_AGAINST_CUSTOM || smaller < 2 * larger => {
            (Urgent::Largest, "that is usual in this format".into())
        }
        _ if smaller > larger => (Urgent::Smallest, evidence(smaller)),
        _ if larger > smaller => (Urgent::Largest, evidence(larger)),
        _ => (Urgent::Largest, "the deadlines favour neither direction".into()),
    };
    let (end, other) =
        if urgent == Urgent::Largest { ("largest", "smallest") } else { ("smallest", "largest") };
    let against = if urgent == Urgent::Largest { smaller } else { larger };
    let is_guess = options.most_urgent.is_none() && !matches!(draft.direction, Direction::Stated(..));
    if is_guess && (against > 0 || pairs == 0) {
        let cause = format!(
            "{file} does not say which end of its priorities is the most urgent, and the verdict depends on it: \
             the shorter deadline has the larger priority in {larger} of {pairs} pairs of tasks"
        );
        let reversed = if urgent == Urgent::Largest { Urgent::Smallest } else { Urgent::Largest };
        let is_customary = matches!(draft.direction, Direction::Customary) && 2 * against <= pairs;
        account.doubts.push(Doubt {
            other: Options { most_urgent: Some(reversed), ..options.clone() },
            is_likely: is_customary || (pairs > 0 && PAIRS_FOR_EACH_AGAINST * against <= pairs),
            question: Error::new(cause)
                .help("say which with --most-urgent largest or --most-urgent smallest"),
        });
    }
    account.assumed.add(format!(
        "the {end} priority is the most urgent, because {reason}. --most-urgent {other} reverses it"
    ));
    if urgent == Urgent::Smallest {
        account
            .assumed
            .add(format!("in a model larger is more urgent, so priority p becomes {} - p", least + most));
        let priorities = draft.processes.iter_mut().filter_map(|process| process.priority.as_mut());
        priorities.for_each(|priority| *priority = least + most - *priority);
    }
}

/// Among tasks on the same cores: in how many pairs the shorter deadline has the larger priority, and
/// in how many the smaller.
fn votes(processes: &[Process], tasks: &PerTask<Task>) -> (usize, usize) {
    let ranked = tasks.iter().filter_map(|task| {
        let process = &processes[task.process];
        Some(((process.cores.first(), process.interrupt), task.deadline, process.priority?))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_unstable();
    let (mut larger, mut smaller) = (0, 0);
    for core in ranked.chunk_by(|one, other| one.0 == other.0) {
        for &(_, deadline, priority) in core {
            for later in &core[core.partition_point(|other| other.1 <= deadline)..] {
                match priority.cmp(&later.2) {
                    Ordering::Greater => larger += 1,
                    Ordering::Less => smaller += 1,
                    Ordering::Equal => {}
                }
            }
        }
    }
    (larger, smaller)
}

/// The load of the busiest core in millionths, counting each wcet against the shorter of its period
/// and its deadline. Tasks with no core of their own are spread evenly, but none is split.
pub fn peak_load(draft: &Draft, tasks: &PerTask<Task>) -> u128 {
    let (mut loads, mut largest, mut total) = (PerCore::from(vec![0; draft.cores.len()]), 0, 0);
    for task in tasks {
        let process = &draft.processes[task.process];
        let core = if let [core] = process.cores[..] { Some(core) } else { None };
        let wcet = core.and_then(|core| process.wcets.get(core).copied()).unwrap_or(process.longest_wcet());
        let window = (task.deadline - task.arrivals.lag).clamp(1, task.arrivals.period);
        let share = |work: u128, window: u64| (work * 1_000_000).div_ceil(window.into());
        let jobs = task.arrivals.burst.map_or(1, |(count, _)| count);
        let load =
            share(wcet.into(), window).max(share(u128::from(wcet) * u128::from(jobs), task.arrivals.period));
        core.into_iter().for_each(|core| loads[core] += load);
        (largest, total) = (largest.max(load), total + load);
    }
    loads.into_iter().chain([largest, total.div_ceil(draft.cores.len() as u128)]).max().unwrap_or(0)
}
