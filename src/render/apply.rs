//! The result of `hemiola apply`.

use super::table::table;
use super::{Render, paragraphs};
use crate::commands::apply::{Applied, Place};
use crate::commands::watch::ending;
use crate::trace::watched::thread_name;

/// Finds the one thread of a name in the process `$PID`.
const LOOK_UP: &str = r#": "${PID:?set PID to the number of the process}"
thread() {
    set -- "$1" "$(grep -lFx -- "$1" /proc/"$PID"/task/*/comm | cut -d/ -f5)"
    case $2 in '' | *[!0-9]*) echo "not exactly one thread is named $1" >&2 && return 1 ;; esac
    echo "$2"
}"#;

impl Render for Applied {
    fn text(&self) -> String {
        if !self.applied {
            return script(&self.threads);
        }
        let rows = self.threads.iter().map(|Place { name, tid, core, cpu, priority }| {
            vec![
                name.clone(),
                tid.unwrap_or(0).to_string(),
                core.to_string(),
                cpu.to_string(),
                priority.to_string(),
            ]
        });
        paragraphs([
            Some(table(&["task", ">thread", ">core", ">CPU", ">SCHED_FIFO"], rows)),
            self.status
                .filter(|status| !status.success())
                .map(|status| format!("The program ended with {}.", ending(status))),
        ])
    }

    fn remarks(&self, as_json: bool) -> Option<String> {
        let lines: Vec<_> = self.assumptions.iter().map(|one| format!("note: {}", one.text)).collect();
        (!lines.is_empty() && !as_json).then(|| lines.join("\n"))
    }
}

/// All threads are looked up before any is changed.
fn script(places: &[Place]) -> String {
    let (mut lines, mut changes) = (vec!["set -e".to_owned()], Vec::new());
    lines.extend(places.iter().any(|place| place.tid.is_none()).then(|| LOOK_UP.into()));
    for (at, Place { name, tid, cpu, priority, .. }) in places.iter().enumerate() {
        let word = format!("'{}'", String::from_utf8_lossy(thread_name(name)).replace('\'', r"'\''"));
        lines.extend(tid.is_none().then(|| format!("thread{at}=$(thread {word})")));
        let thread = tid.map_or(format!("\"$thread{at}\""), |tid| tid.to_string());
        changes.extend([
            format!("taskset -p -c {cpu} {thread} # {name}"),
            format!("chrt -f -p {priority} {thread}"),
        ]);
    }
    [lines, changes].concat().join("\n")
}
