//! The steps from a draft to a checked model, which all formats share.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::sharing::Sharing;
use super::tasks::{self, Names, Task};
use super::{Draft, Process, Release, functions, locks, mapping};
use crate::error::{Error, Result};
use crate::formats::Imported;
use crate::formats::account::{Account, wrapped};
use crate::formats::number::hertz;
use crate::formats::options::{Clock, Options};
use crate::input::{Source, counted};
use crate::model::file::{self, Chain, File, Key};
use crate::model::{Communication, Model, PerTask, TaskId};
use crate::time::{LONGEST, Ns};

/// `--clock fit` first measures the load at this rate.
const TRIAL_CLOCK: u64 = 1_000_000_000;
/// The load that it aims for, in millionths. The rest is for overheads and blocking.
const FITTING_LOAD: u128 = 500_000;
/// As many as a model's task may have.
const MOST_MODES: usize = 64;

/// Makes the draft, at a clock rate that replaces the file's.
pub type Reader<'a> = &'a dyn Fn(&Options, Option<u64>, &mut Account) -> Result<Draft>;

/// The model of one reading. A trial has every core and priority chosen.
pub fn build(file: &str, options: &Options, read: Reader<'_>, is_trial: bool) -> Result<Imported> {
    let prepare = |clock| {
        let mut account = Account::default();
        let mut draft = read(options, clock, &mut account)?;
        if clock.is_some() && !draft.clocked && !draft.processes.is_empty() {
            return Err(Error::new(format!(
                "{file} gives times and not cycles, so --clock has nothing to change"
            )));
        }
        draft.processes.iter_mut().for_each(|process| cover_sections(process, &mut account));
        let tasks = tasks::expand(file, &draft.processes, &mut account)?;
        functions::admit(file, &mut draft, &tasks, options, &mut account)?;
        mapping::settle(file, &mut draft, &tasks, options, &mut account)?;
        locks::check(&mut draft, options, &mut account);
        account.settle(file, options, tasks.len())?;
        draft.processes.iter_mut().for_each(|process| keep_distinct_modes(process, &mut account));
        if is_trial {
            mapping::complete(&mut draft, &tasks);
        }
        Ok((draft, tasks, account))
    };
    let clock = match options.clock {
        None => None,
        Some(Clock::Hertz(rate)) => Some(rate),
        Some(Clock::Fit) => {
            let (draft, tasks, _) = prepare(Some(TRIAL_CLOCK))?;
            Some(round_rate(mapping::peak_load(&draft, &tasks) * u128::from(TRIAL_CLOCK) / FITTING_LOAD))
        }
    };
    let (draft, tasks, mut account) = prepare(clock)?;
    if let Some(rate) = clock {
        let why = if options.clock == Some(Clock::Fit) { ", which loads them by half" } else { "" };
        account.assumed.add(format!("the cores run at {}{why} (--clock)", hertz(rate)));
    }
    let Sharing { resources, accesses, of_functions, .. } =
        Sharing::new(file, &draft, &tasks, options, &mut account)?;
    let chains = chains(&draft, &tasks, &mut account);
    if tasks.iter().any(|task| draft.processes[task.process].deadline.is_none()) {
        account.assumed.add("a task with no deadline must end within its period");
    }
    // The locks of a job that worked on copies would no longer block.
    let communication = |task: &Task| {
        let process = &draft.processes[task.process];
        options.communication.filter(|_| process.sections.is_empty()).or(process.communication)
    };
    let has_offset =
        |task: &Task| task.arrivals.offset > 0 && task.arrivals.max_gap == Some(task.arrivals.period);
    let has_offsets = tasks.iter().any(has_offset);
    if has_offsets && draft.has_one_clock {
        account.assumed.add("all offsets count from one time zero, as this format defines them");
    } else if has_offsets && !options.synchronized {
        account
            .assumed
            .add("the bounds hold for any offsets: --synchronized counts these from one time zero");
    }
    if options.communication.is_some_and(|kind| kind != Communication::Direct) {
        account.assumed.add("jobs work on copies of their shared data (--communication)");
        for task in tasks.iter().filter(|task| communication(task).is_none()) {
            account.assumed.about("a task that takes locks keeps direct communication", &task.name);
        }
    }
    let describe = |(id, [reads, writes]): (TaskId, [Vec<_>; 2])| file::Task {
        reads: Key::list(reads),
        writes: Key::list(writes),
        communication: Key::maybe(communication(&tasks[id])),
        split: Key::maybe(options.split.contains(&draft.processes[tasks[id].process].name).then_some(true)),
        ..tasks::describe(id, &tasks, &draft.processes)
    };
    let text = File {
        task: Key::list(accesses.into_iter_enumerated().map(describe)),
        synchronized: Key::maybe(
            (options.synchronized || (has_offsets && draft.has_one_clock)).then_some(true),
        ),
        function: Key::list(functions::describe(&draft, &tasks, of_functions)),
        resource: Key::list(resources),
        chain: Key::list(chains),
        assumption: Key::list(account.assumptions()),
        ..head(file, &draft, &account)
    }
    .text()?;
    if text.len() as u64 > Source::LARGEST {
        return Err(Error::new(format!(
            "the model made from {file} is larger than the limit of {} MiB",
            Source::LARGEST >> 20
        )));
    }
    let mut model = Model::parse(&format!("the model made from {file}"), &text)?;
    Arc::make_mut(&mut model.source).name = file.to_owned();
    Ok(Imported { model, account })
}

/// The start of the model: what was read, and the cores with their names.
fn head(file: &str, draft: &Draft, account: &Account) -> File {
    let rest = "What was assumed or left out is at the end. Remove an entry once it no longer applies.";
    let mut head =
        File::new(&format!("Imported from {file}.\n{}\n{rest}\n", account.heading()), draft.cores.len());
    let named = draft.cores.iter_enumerated().filter(|(_, name)| !name.is_empty());
    let named: Vec<_> = named.map(|(core, name)| format!("{core} is {name}")).collect();
    if !named.is_empty() {
        head.cores = head.cores.above(&wrapped(&format!("Core {}.", named.join(", "))).join("\n"));
    }
    head
}

/// `rate`, rounded up to two digits.
fn round_rate(rate: u128) -> u64 {
    let step = 10u128.pow(rate.max(1).ilog10().saturating_sub(1));
    (rate.max(1).div_ceil(step) * step).try_into().unwrap_or(u64::MAX)
}

/// A model's job makes all of its accesses, where a file's may make them on different paths.
fn cover_sections(process: &mut Process, account: &mut Account) {
    let total = process.sections.total();
    let longest = process.sections.iter().map(|(_, section)| section.length).max().unwrap_or(0);
    process.modes.iter_mut().for_each(|mode| mode.1 = mode.1.max(total).max(1));
    if process.wcets.iter().any(|&wcet| wcet < total) {
        account
            .assumed
            .about("the wcet is raised to hold the longest sections of all paths and cores", &process.name);
        process.wcets.iter_mut().for_each(|wcet| *wcet = total.max(*wcet));
    }
    process.cooperative = process.cooperative.map(|stretch| stretch.max(longest));
}

/// Drops each mode that another covers, and all of them where one period and one wcet must do.
fn keep_distinct_modes(process: &mut Process, account: &mut Account) {
    let mut modes = std::mem::take(&mut process.modes);
    let are_alike = modes.windows(2).all(|pair| pair[0] == pair[1]);
    modes.sort_unstable_by_key(|&(period, wcet)| (period, Reverse(wcet)));
    modes.dedup_by(|slower, faster| slower.1 <= faster.1);
    let is_plain = matches!(process.releases[..], [Release::Clock(arrivals)] if arrivals.burst.is_none());
    let is_one_speed = modes.last().is_some_and(|longest| process.wcets.raw == [longest.1]);
    if (2..=MOST_MODES).contains(&modes.len()) && is_plain && is_one_speed {
        process.modes = modes;
    } else if !are_alike {
        let note = "its jobs differ, so each is as long as the longest and comes as soon as the soonest";
        account.assumed.about(note, &process.name);
    }
}

/// The chains that can be bounded.
fn chains(draft: &Draft, tasks: &PerTask<Task>, account: &mut Account) -> Vec<Chain> {
    let regular = tasks.iter().rev().filter(|task| task.arrivals.max_gap.is_some());
    let by_id: HashMap<_, _> = regular.map(|task| (draft.processes[task.process].id, &task.name)).collect();
    let (mut chains, mut names) = (Vec::new(), Names::default());
    for chain in draft.chains.iter().filter(|chain| !chain.processes.is_empty()) {
        let limit =
            |limit: Option<Ns>| Key::maybe(limit.filter(|&limit| limit > 0).map(|limit| limit.min(LONGEST)));
        match chain.processes.iter().map(|id| by_id.get(id).copied()).collect::<Option<Vec<_>>>() {
            Some(members) => chains.push(Chain {
                name: Key::new(names.claim(&chain.name)),
                tasks: Key::list(members),
                deadline: limit(chain.deadline),
                age: limit(chain.age),
            }),
            None => account
                .left_out
                .about("chains through a task that is left out or may pause for ever", &chain.name),
        }
    }
    if !draft.chains.is_empty() {
        account.read.add(counted(chains.len(), "chain"));
    }
    chains
}
