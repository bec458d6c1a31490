//! Brandenburg's program for MPCP ("Improved analysis and evaluation of real-time semaphore protocols
//! for P-FP scheduling", RTAS 2013). Its limit on less urgent tasks of the same core is raised by the
//! further opportunities that docs/analysis.md describes, without which it is unsafe.

use super::sets::Use;
use super::{Form, Program, Set};

/// The most urgent user of `resource` that is not on `core`. Lower is more urgent.
fn ceiling(set: &Set, resource: usize, core: usize) -> usize {
    set.users(resource)
        .map(|(user, _)| user)
        .filter(|&user| set.tasks[user].core != core)
        .min()
        .unwrap_or(usize::MAX)
}

/// The longest from the grant of a section to its end.
fn hold(set: &Set, holder: usize, section: &Use) -> u64 {
    let core = set.tasks[holder].core;
    let own = ceiling(set, section.resource, core);
    let others = set.tasks.iter().enumerate().filter(|&(at, other)| at != holder && other.core == core);
    let longest = others.filter_map(|(_, other)| {
        other.uses.iter().filter(|one| ceiling(set, one.resource, core) <= own).map(|one| one.length).max()
    });
    section.length + longest.sum::<u64>()
}

/// The longest that one request of `task` waits, or a time past its deadline.
fn wait(set: &Set, responses: &[u64], task: usize, resource: usize) -> u64 {
    let holds: Vec<_> = set.users(resource).map(|(user, one)| (user, one, hold(set, user, one))).collect();
    let lower = holds.iter().filter(|hold| hold.0 > task).map(|hold| hold.2).max().unwrap_or(0);
    let mut wait = lower;
    loop {
        let higher = holds.iter().filter(|hold| hold.0 < task);
        let next = lower
            + higher
                .map(|&(user, one, hold)| set.instances(responses, wait + 1, user, one) * hold)
                .sum::<u64>();
        if next == wait || next > set.tasks[task].period {
            return next;
        }
        wait = next;
    }
}

pub fn program(form: Form, set: &Set, responses: &[u64], task: usize) -> Program {
    let mut program = Program::new(form);
    let (core, window) = (set.tasks[task].core, responses[task]);
    let is_remote = |user: usize| set.tasks[user].core != core;
    let instances = |user, one| set.instances(responses, window, user, one);

    // For each section on a lock that the task takes: its task, its lock, how often it can be the
    // holder and, if it is on another core, the variables for that.
    let mut holders = Vec::new();
    let (mut chances, mut longest_waits) = (1, 0);
    for own in set.tasks[task].uses.iter().filter(|own| set.is_global(own.resource)) {
        let wait = wait(set, responses, task, own.resource);
        longest_waits += own.count * wait;
        let (mut lower, mut remote, mut higher) = (Vec::new(), 0, [0, 0]);
        for (user, one) in set.users(own.resource).filter(|&(user, _)| user != task) {
            let each = if user < task { set.instances(responses, wait + 1, user, one) } else { 1 };
            let holds = instances(user, one).min(own.count * each);
            higher[usize::from(is_remote(user))] += if user < task { holds } else { 0 };
            if is_remote(user) {
                let direct = program.share(one.length, instances(user, one), holds);
                holders.push((user, own.resource, holds, direct.clone()));
                lower.extend((user > task).then_some(direct));
                remote += instances(user, one);
            }
        }
        program.at_most(lower, own.count);
        chances += own.count.min(remote) + higher[0].min(higher[1]);
    }

    for (user, other) in set.tasks.iter().enumerate().filter(|&(user, _)| is_remote(user)) {
        let exposed = |to: &dyn Fn(usize) -> bool| -> u64 {
            let near =
                holders.iter().filter(|holder| holder.0 != user && set.tasks[holder.0].core == other.core);
            near.filter(|holder| to(holder.1)).map(|holder| holder.2).sum()
        };
        let outranks =
            |one: &Use, held| ceiling(set, one.resource, other.core) <= ceiling(set, held, other.core);
        let mut all = Vec::new();
        for one in &other.uses {
            let most = exposed(&|held| held != one.resource && outranks(one, held));
            let indirect = (most > 0).then(|| program.share(one.length, instances(user, one), most));
            let direct = holders.iter().find(|holder| (holder.0, holder.1) == (user, one.resource));
            program.exclusive(direct.map(|holder| holder.3.clone()), indirect.clone(), instances(user, one));
            all.extend(indirect);
        }
        program.at_most(all, exposed(&|held| other.uses.iter().any(|one| outranks(one, held))));
    }
    if !program.variables.is_empty() {
        let remote = program.variables.iter().enumerate().map(|(at, variable)| (at, variable.weight));
        program.rows.push((remote.collect(), longest_waits as f64));
    }

    for (user, other) in set.tasks.iter().enumerate().filter(|&(user, _)| user > task && !is_remote(user)) {
        let sections: Vec<_> =
            other.uses.iter().map(|one| program.share(one.length, instances(user, one), u64::MAX)).collect();
        program.at_most(sections, chances);
    }
    program
}
