//! The functions through which a task reaches what it declared. None shows the mechanism.

use std::collections::HashSet;

use super::Project;
use super::names::Name;
use super::resources::type_name;
use crate::model::{Access, TaskId};

/// One way in which a task uses a resource or a queue.
struct Use {
    /// Such as "read" or "send".
    verb: &'static str,
    stem: String,
    c_type: String,
    /// Its place in the task's table of accesses.
    index: usize,
    count: u64,
}

pub fn add(project: &mut Project<'_>) {
    for at in project.model.tasks.keys() {
        let task = project.names.tasks[at].clone();
        for one in uses(project, at) {
            let text = match one.verb {
                "send" | "receive" => transfer(project, &task, &one),
                _ => access(project, &task, &one),
            };
            project.tasks[at].header += &text;
        }
    }
}

fn uses(project: &Project<'_>, task: TaskId) -> Vec<Use> {
    let (model, names) = (project.model, &project.names);
    let task = &model.tasks[task];
    let kind = |access: &Access| (access.resource, access.write, access.delay);
    let kinds: HashSet<_> = task.accesses.iter().map(kind).collect();
    let mut seen = HashSet::new();
    let firsts = task.accesses.iter().enumerate().filter(|(_, access)| seen.insert(kind(access)));
    let accesses = firsts.map(|(index, access)| {
        let name = &names.resources[access.resource];
        let is_second = access.delay == Some(1) && kinds.contains(&(access.resource, false, Some(0)));
        let alike = task.accesses[index..].iter().filter(|other| kind(other) == kind(access));
        Use {
            verb: if access.write { "write" } else { "read" },
            stem: format!("{}{}", if is_second { "previous_" } else { "" }, name.stem),
            c_type: type_name(name, "value", model.resources[access.resource].c_type.as_ref()),
            index,
            count: alike.map(|other| other.count).sum(),
        }
    });
    let transfers = task.transfers.iter().zip(task.accesses.len()..).map(|(transfer, index)| {
        let name = &names.queues[transfer.queue];
        Use {
            verb: if transfer.send { "send" } else { "receive" },
            stem: name.stem.clone(),
            c_type: type_name(name, "message", model.queues[transfer.queue].c_type.as_ref()),
            index,
            count: transfer.count,
        }
    });
    accesses.chain(transfers).collect()
}

fn how_often(count: u64) -> String {
    if count == 1 { "once a job".into() } else { format!("up to {count} times a job") }
}

fn access(project: &mut Project<'_>, task: &Name, one: &Use) -> String {
    let Use { verb, stem, c_type, index, count } = one;
    let (job, often) = (format!("{}_job *self", task.stem), how_often(*count));
    let [copy, begin, end] = ["", "begin_", "end_"]
        .map(|phase| project.names.claim(format!("{}_{phase}{verb}_{stem}", task.stem), task));
    let enter = format!("hm_access_begin((hm_job *)self, {index})");
    if *verb == "write" {
        format!(
            "/** Writes {stem} in place. What it points to is unspecified, so set all of it. */
static inline {c_type} *{begin}({job}) {{
    return ({c_type} *){enter};
}}

static inline void {end}({job}) {{
    (void)hm_access_end((hm_job *)self);
}}

/** Writes {stem}, {often}. */
static inline void {copy}({job}, const {c_type} *value) {{
    memcpy({begin}(self), value, sizeof *value);
    {end}(self);
}}

"
        )
    } else {
        format!(
            "/** Reads {stem} in place. If the end gives false, discard what was read. */
static inline const {c_type} *{begin}({job}) {{
    return (const {c_type} *){enter};
}}

static inline bool {end}({job}) {{
    return hm_access_end((hm_job *)self) == HM_OK;
}}

/** Reads {stem}, {often}. False: the value was overwritten meanwhile, so discard the copy. */
static inline bool {copy}({job}, {c_type} *value) {{
    memcpy(value, {begin}(self), sizeof *value);
    return {end}(self);
}}

"
        )
    }
}

fn transfer(project: &mut Project<'_>, task: &Name, one: &Use) -> String {
    let Use { verb, stem, c_type, index, count } = one;
    let (job, often) = (format!("{}_job *self", task.stem), how_often(*count));
    let function = project.names.claim(format!("{}_{verb}_{stem}", task.stem), task);
    let enter = format!("hm_access_begin((hm_job *)self, {index})");
    if *verb == "send" {
        format!(
            "/** Sends to {stem}, {often}. False: the queue was full, and dropped the message. */
static inline bool {function}({job}, const {c_type} *message) {{
    memcpy({enter}, message, sizeof *message);
    return hm_access_end((hm_job *)self) == HM_OK;
}}

"
        )
    } else {
        format!(
            "/** Receives from {stem}, {often}. False: the queue is empty. */
static inline bool {function}({job}, {c_type} *message) {{
    const void *oldest = {enter};
    if (oldest != NULL) {{
        memcpy(message, oldest, sizeof *message);
    }}
    (void)hm_access_end((hm_job *)self);
    return oldest != NULL;
}}

"
        )
    }
}
