//! The rules for accesses within other sections.

use petgraph::graphmap::DiGraphMap;

use super::check::cycles;
use super::{Access, Communication, Mechanism, Model, PerResource, PerTask, Resource, ResourceId, Task};
use crate::input::{Problems, Span, quoted};

/// A resource's part in nested sections.
#[derive(Clone, Copy, Default)]
pub struct Role {
    holds_others: bool,
    is_held_within: bool,
    /// Whether its users share a core under every plan, so that `mpcp` is a ceiling lock.
    is_local: bool,
}

impl Role {
    /// Why it cannot use `mechanism`, and what it can use.
    pub fn obstacle(self, mechanism: Mechanism) -> Option<(String, &'static str)> {
        let instead = "msrp or inherit";
        match mechanism {
            Mechanism::Msrp | Mechanism::Inherit | Mechanism::Plain => None,
            Mechanism::Mpcp => ((self.holds_others || self.is_held_within) && !self.is_local)
                .then(|| ("is in nested sections and may be shared between cores".into(), instead)),
            Mechanism::Dbp | Mechanism::Tccp | Mechanism::Hybrid | Mechanism::Atomic => {
                self.holds_others.then(|| ("has a section that holds other accesses".into(), instead))
            }
        }
    }
}

/// Each nested access, after the one that holds it.
fn pairs(task: &Task) -> impl Iterator<Item = (&Access, &Access)> {
    task.accesses.iter().filter_map(|inner| Some((&task.accesses[inner.within?], inner)))
}

pub fn roles(model: &Model) -> PerResource<Role> {
    let mut roles = PerResource::from(vec![Role::default(); model.resources.len()]);
    for (outer, inner) in model.tasks.iter().flat_map(pairs) {
        roles[outer.resource].holds_others = true;
        roles[inner.resource].is_held_within = true;
    }
    // Tasks with the same home are on the same core.
    let mut homes = PerTask::from(vec![0; model.tasks.len()]);
    for (at, group) in model.groups().iter().enumerate() {
        let home = if let [core] = model.common_cores(group)[..] { core.0 } else { model.cores + at };
        group.iter().for_each(|&task| homes[task] = home);
    }
    for (role, resource) in roles.iter_mut().zip(&model.resources) {
        let mut users = resource.users().map(|task| homes[task]);
        role.is_local = users.next().is_none_or(|first| users.all(|home| home == first));
    }
    roles
}

/// Checks the order of locks, and drops the mechanisms with which a job would sleep under a ceiling.
pub fn check(model: &mut Model, problems: &mut Problems) {
    let mut order = DiGraphMap::<ResourceId, Span>::new();
    for task in &model.tasks {
        if let Some((outer, _)) = pairs(task).next().filter(|_| task.communication != Communication::Direct) {
            problems
                .add(
                    &outer.span,
                    format_args!("{} works on copies, so its accesses cannot nest", quoted(&task.name)),
                )
                .help("list them side by side, or remove `communication`");
        }
        for (outer, inner) in pairs(task) {
            let name = quoted(&model.resources[outer.resource].name);
            if outer.resource == inner.resource {
                problems
                    .add(
                        &inner.span,
                        format_args!("{name} is locked within its own section, which would wait for ever"),
                    )
                    .help("remove the inner access: the outer one covers reading and writing");
            } else if model.resources[outer.resource].flow {
                problems
                    .add(&outer.span, format_args!("{name} is a flow, so its access cannot hold others"))
                    .help("list them side by side");
            } else if model.resources[outer.resource].timed {
                problems
                    .add(&outer.span, format_args!("{name} has no lock, so its access cannot hold others"))
                    .note("a task with communication = \"let\" uses it, which makes it wait-free")
                    .help("list them side by side");
            } else if !order.contains_edge(outer.resource, inner.resource) {
                order.add_edge(outer.resource, inner.resource, inner.span.clone());
            }
        }
    }
    for (span, cycle) in cycles(&order) {
        let name = |resource: ResourceId| quoted(&model.resources[resource].name);
        let problem =
            problems.add(&span, "these locks are taken within each other in a cycle, so jobs can deadlock");
        problem.note(cycle.iter().map(|&resource| name(resource)).collect::<Vec<_>>().join(" → "));
        for step in cycle.windows(2) {
            let nests =
                |task: &&Task| pairs(task).any(|(outer, inner)| [outer.resource, inner.resource] == step);
            if let Some(task) = model.tasks.iter().find(nests) {
                problem.note(format_args!(
                    "{} takes {} within {}",
                    quoted(&task.name),
                    name(step[1]),
                    name(step[0])
                ));
            }
        }
        problem.help("take the locks in one order in every task, or protect the data with one lock");
    }
    mutexes_under_ceilings(model, &order, problems);
}

fn is_mutex(mechanism: &Mechanism) -> bool {
    matches!(mechanism, Mechanism::Inherit | Mechanism::Plain)
}

/// A job that holds a ceiling lock or a spin lock must not suspend.
fn mutexes_under_ceilings(model: &mut Model, order: &DiGraphMap<ResourceId, Span>, problems: &mut Problems) {
    let mutexes = |resource: &Resource| resource.mechanisms.iter().filter(|one| is_mutex(one)).count();
    let mut open: Vec<_> = order.all_edges().map(|(outer, inner, _)| (outer, inner)).collect();
    while let Some((outer, inner)) = open.pop() {
        let [around, within] = [outer, inner].map(|at| &model.resources[at]);
        let (narrowed, keeps_mutexes) = match (mutexes(around), mutexes(within)) {
            (0, some @ 1..) if some < within.mechanisms.len() => (inner, false),
            (some @ 1.., all) if some < around.mechanisms.len() && all == within.mechanisms.len() => {
                (outer, true)
            }
            _ => continue,
        };
        model.resources[narrowed].mechanisms.retain(|one| is_mutex(one) == keeps_mutexes);
        open.extend(order.neighbors(narrowed).map(|next| (narrowed, next)));
        open.extend(order.neighbors_directed(narrowed, petgraph::Incoming).map(|next| (next, narrowed)));
    }
    for (outer, inner, span) in order.all_edges() {
        let [around, within] = [outer, inner].map(|at| &model.resources[at]);
        if mutexes(within) > 0 && mutexes(around) < around.mechanisms.len() {
            let [around, within] = [around, within].map(|resource| quoted(&resource.name));
            problems
                .add(span, format_args!("a job may sleep on the mutex {within} while it holds {around}"))
                .note("the holder of an msrp or mpcp lock never suspends")
                .help(format_args!(
                    "give {around} mechanism = \"inherit\", or {within} mechanism = \"msrp\""
                ));
        }
    }
}
