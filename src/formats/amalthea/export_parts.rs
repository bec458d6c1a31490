//! The parts of a split task as Amalthea tasks, which have its stimuli and wait for each other's events.

use std::collections::HashSet;

use super::Index;
use super::export::PRIORITY_ON_TASKS;
use super::functions::{is_call, items, pieces};
use super::index::reference_to;
use crate::error::{Error, Result};
use crate::formats::xml::Node;
use crate::input::{Span, quoted};
use crate::model::{Body, Model, TaskId};

/// The first schemas with ticks, with a call graph in a runnable, and with activity graphs.
const TICKS: [u32; 3] = [0, 9, 3];
const CALL_GRAPHS: [u32; 3] = [0, 9, 5];
const ACTIVITY_GRAPHS: [u32; 3] = [0, 9, 7];

pub struct Parts<'a, 'b> {
    pub index: &'b Index<'a>,
    pub model: &'b Model,
    pub body: &'b Body,
    /// The task's element.
    pub node: Node<'a>,
    pub prefix: &'a str,
    pub version: [u32; 3],
}

/// The name of a part's task. An Amalthea name is an identifier.
pub fn name(model: &Model, part: TaskId) -> String {
    let own = &model.tasks[part].name;
    own.rsplit_once('/')
        .filter(|_| model.whole_of(part) != part)
        .map_or(own.clone(), |(task, number)| format!("{task}_part{number}"))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('\'', "&apos;")
}

impl Parts<'_, '_> {
    /// What takes the place of the task's element.
    pub fn text(&self, priority: i64) -> Result<String> {
        let (Self { model, body, node, .. }, pieces) = (self, pieces(self.index, self.node));
        let mut by_table: Vec<_> = (0..body.functions.len()).collect();
        by_table.sort_by_key(|&at| body.functions[at].table);
        let is_same = |(&at, piece): (&usize, &super::functions::Piece<'_>)| {
            let name = &body.functions[at].name;
            at == by_table[at]
                && (*name == piece.name || name.rsplit_once('#').is_some_and(|(stem, _)| stem == piece.name))
        };
        if pieces.len() != by_table.len() || !by_table.iter().zip(&pieces).all(is_same) {
            let cause =
                format!("the functions of {} are not the runnables that it calls here", quoted(node.name()));
            return Err(
                Error::new(cause).help(format_args!("import the model again with --split {}", node.name()))
            );
        }
        let taken: HashSet<_> = self.index.all("task").iter().map(|task| task.name()).collect();
        let (all, mut added) = (items(*node), Vec::new());
        let in_pieces: HashSet<_> = pieces.iter().flat_map(|piece| &piece.items).collect();
        for (number, part) in body.parts.iter().enumerate() {
            let (own, is_last) = (name(model, part.task), part.task == body.task);
            if !is_last && taken.contains(own.as_str()) {
                return Err(Error::new(format!("the Amalthea model already has a task {}", quoted(&own)))
                    .help("give the files that the model was imported from"));
            }
            let earlier = if number == 0 { &[] } else { model.tasks[part.task].after() };
            let awaited: Vec<_> = earlier.iter().map(|&earlier| self.event(earlier, part.task)).collect();
            let later =
                body.parts.iter().filter(|later| model.tasks[later.task].after().contains(&part.task));
            let set: Vec<_> = later.map(|later| self.event(part.task, later.task)).collect();
            let kept: HashSet<_> = part.functions.iter().flat_map(|&at| &pieces[at].items).collect();
            // A wait at the job's start goes with the first part, and every other signal with the last.
            let is_kept = |item: &&Node<'_>| match item.class() {
                _ if in_pieces.contains(item) => kept.contains(item),
                "WaitEvent" | "ClearEvent" => number == 0,
                _ => is_last,
            };
            let tag = all.iter().copied().find(|&item| is_call(item)).unwrap_or(all[0]).tag();
            let mut work = Vec::new();
            if !awaited.is_empty() {
                work.push(self.signal(
                    tag,
                    "WaitEvent\" maskType=\"AND\" waitingBehaviour=\"passive",
                    &awaited,
                ));
                work.push(self.signal(tag, "ClearEvent", &awaited));
            }
            if part.functions.is_empty() {
                let class = if tag == "calls" { "TaskRunnableCall" } else { "RunnableCall" };
                let runnable = reference_to(&format!("{own}_sync"), "Runnable");
                work.push(format!("<{tag} xsi:type=\"{}:{class}\" runnable=\"{runnable}\"/>", self.prefix));
                added.push(self.tick(&format!("{own}_sync")));
            }
            work.extend(
                all.iter().filter(is_kept).map(|item| node.document.source.text[item.span()].to_owned()),
            );
            work.extend((!set.is_empty()).then(|| self.signal(tag, "SetEvent", &set)));
            added.push(self.task((!is_last).then_some(&own), priority, &all, &work));
            added.extend(set.iter().map(|event| format!("<events name=\"{}\"/>", escaped(event))));
        }
        Ok(added.join(&margin(*node)).replace('\r', ""))
    }

    fn event(&self, earlier: TaskId, later: TaskId) -> String {
        format!("{}_to_{}", name(self.model, earlier), name(self.model, later))
    }

    /// `class` may go on with further attributes.
    fn signal(&self, tag: &str, class: &str, events: &[String]) -> String {
        let events: Vec<_> = events.iter().map(|event| reference_to(event, "OsEvent")).collect();
        format!(
            "<{tag} xsi:type=\"{}:{class}\"><eventMask events=\"{}\"/></{tag}>",
            self.prefix,
            events.join(" ")
        )
    }

    /// A runnable of one cycle, for a part that only starts or joins others.
    fn tick(&self, name: &str) -> String {
        let (am, version) = (self.prefix, self.version);
        let (class, value) = if version < TICKS {
            ("RunnableInstructions", "InstructionsConstant")
        } else {
            ("Ticks", "DiscreteValueConstant")
        };
        let item = |tag| {
            format!(
                "<{tag} xsi:type=\"{am}:{class}\"><default xsi:type=\"{am}:{value}\" value=\"1\"/></{tag}>"
            )
        };
        let graph = if version < ACTIVITY_GRAPHS { "callGraph" } else { "activityGraph" };
        let inner = if version < CALL_GRAPHS {
            item("runnableItems")
        } else {
            format!("<{graph}>{}</{graph}>", item("items"))
        };
        format!("<runnables name=\"{}\">{inner}</runnables>", escaped(name))
    }

    /// The task's own text, with `work` in place of `all` its items, and perhaps a new `name`.
    fn task(&self, name: Option<&String>, priority: i64, all: &[Node<'_>], work: &[String]) -> String {
        let (node, text) = (self.node, &self.node.document.source.text);
        let mut edits: Vec<(Span, String)> = vec![(all[0].span(), work.join(&margin(all[0])))];
        edits.extend(
            all[1..]
                .iter()
                .map(|item| (text[..item.span().start].trim_end().len()..item.span().end, String::new())),
        );
        if let Some(name) = name {
            edits.extend(node.value_span("name").map(|span| (span, escaped(name))));
            edits.extend(node.prefixed_value_span("id").map(|span| (span, reference_to(name, "Task"))));
        }
        let property = node.property("priority").and_then(|value| value.value_span("value"));
        edits.extend(property.map(|span| (span, priority.to_string())));
        if self.version <= PRIORITY_ON_TASKS {
            let end = node.tag_span().end;
            let new = || (end..end, format!(" priority=\"{priority}\""));
            edits.push(node.value_span("priority").map_or_else(new, |span| (span, priority.to_string())));
        }
        edits.sort_by_key(|(span, _)| span.start);
        let (mut result, mut done) = (String::new(), node.span().start);
        for (span, new) in edits {
            result = result + &text[done..span.start] + &new;
            done = span.end;
        }
        result + &text[done..node.span().end]
    }
}

/// A line break, and the indentation of `node`.
fn margin(node: Node<'_>) -> String {
    let before = &node.document.source.text[..node.span().start];
    format!("\n{}", &before[before.trim_end_matches([' ', '\t']).len()..])
}
