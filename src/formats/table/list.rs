//! The lists of tasks in a YAML or JSON file, as tables: an item is a row, and its keys are the headers.

use std::collections::HashMap;

use super::columns::{Column, Fit, Role, Unit, column};
use super::grid::{
    Cell, FIRST_ROWS, Grid, Kind, MOST_CELLS, MOST_COLUMNS, MOST_ROWS, Row, too_large, trimmed,
};
use super::header::{self, Holds, Part, holds};
use super::roles::may_hold_tasks;
use super::sheets::{Sheet, Tables};
use super::vocabulary::{HANDLERS, SPORADIC, has_one_of};
use super::words::squeezed;
use super::workbook::MOST_SHEETS;
use crate::error::Result;
use crate::formats::files::{Format, Input};
use crate::formats::json::{Json, Value};
use crate::formats::options::{Obstacle, Options};
use crate::formats::yaml;
use crate::input::{Source, quoted};
use crate::model::MOST_CORES;

/// A setting beside a list that has one of these roles holds for each of its items.
const INHERITED: [Role; 4] = [Role::Unit, Role::Scheduler, Role::Protocol, Role::Communication];
/// The words of settings that say how long to run or what to call the file, and nothing of the tasks.
const RUN_SETTINGS: &str = "duration starttime timeout iteration schema format log output";

type Fields = Vec<(String, String)>;

struct Reader<'a> {
    file: &'a str,
    /// Where each line starts.
    lines: Vec<usize>,
    sheets: Vec<Sheet>,
    cells: usize,
    tables: &'a mut Tables,
    options: &'a Options,
}

pub fn sheets(input: Input, tables: &mut Tables, options: &Options) -> Result<Vec<Sheet>> {
    let (is_yaml, source) = (input.format == Format::Yaml, input.into_source()?);
    let source =
        Source::new(&source.name, &source.text.split_inclusive('\n').map(as_meant).collect::<String>());
    let root = if is_yaml { yaml::parse(&source)? } else { Json::parse_lines(&source)? };
    let lines = source.text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let mut reader = Reader { file: &source.name, lines, sheets: Vec::new(), cells: 0, tables, options };
    reader.visit(&root, "", &Fields::new())?;
    if reader.sheets.is_empty() {
        return Err(root
            .fault("this file holds no list of tasks, and is not an rt-app workload")
            .help("give each task as an item with a `name`, a `period` and a `wcet`"));
    }
    Ok(reader.sheets)
}

/// A line without what pasting does to it: a Markdown fence, no-break spaces, and tabs that indent.
fn as_meant(line: &str) -> String {
    let rest = line.trim_start_matches('\t');
    if line.starts_with("```") {
        "\n".into()
    } else {
        "    ".repeat(line.len() - rest.len()) + &rest.replace('\u{a0}', " ")
    }
}

/// Whether `item` has a period or an execution time, itself or in an object of its own.
fn has_load(item: &Json<'_>) -> bool {
    let is_load = |member: &Json<'_>| {
        matches!(
            column(0, &member.key, &[]).role,
            Role::Period | Role::Rate | Role::Wcet | Role::Utilization | Role::Mode
        )
    };
    let inner = item.members().iter().filter(|member| is_object(member)).flat_map(Json::members);
    item.members().iter().chain(inner).take(FIRST_ROWS).any(is_load)
}

fn is_range(ends: &[Json<'_>]) -> bool {
    let size = |end: &Json<'_>| Cell::new(0, end.text(), Kind::Number).size();
    matches!(ends, [least, most] if size(least).is_some() && size(least) <= size(most))
}

fn is_object(node: &Json<'_>) -> bool {
    matches!(node.value, Value::Object(_))
}

fn is_scalar(node: &Json<'_>) -> bool {
    matches!(node.value, Value::Word(_) | Value::Text(_))
}

/// Adds what `node` holds under `key`. Objects add their keys to it, and lists are joined item by item.
fn flatten(node: &Json<'_>, key: &str, fields: &mut Fields) {
    match (&node.value, node.get("value"), node.get("unit")) {
        (Value::Object(members), Some(value), Some(unit)) if members.len() == 2 => {
            fields.push((key.into(), format!("{} {}", value.text(), unit.text())));
        }
        (Value::Object(members), ..)
            if column(0, key, &[]).role == Role::Lock
                && members.iter().all(|member| member.text().starts_with(|c: char| c.is_ascii_digit())) =>
        {
            fields.extend(
                members.iter().map(|member| (key.into(), format!("{}: {}", member.key, member.text()))),
            );
        }
        (Value::Object(members), ..) => {
            let outer = column(0, key, &[]);
            for member in members {
                let joined = match (outer.role, column(0, &member.key, &[]).role) {
                    (
                        Role::Section | Role::Lock | Role::Resource,
                        Role::Name | Role::Lock | Role::Resource,
                    ) => "lock".into(),
                    (Role::Ignore, _) if outer.fit == Fit::Unknown => member.key.clone(),
                    (Role::Lock | Role::Resource, Role::Wcet) => format!("lock time {}", member.key),
                    _ => format!("{key} {}", member.key),
                };
                flatten(member, joined.trim(), fields);
            }
        }
        (Value::List(items), ..) if column(0, key, &[]).role == Role::Mode && items.iter().all(is_object) => {
            let time = |item: &Json<'_>, role| {
                item.members()
                    .iter()
                    .find(|one| column(0, &one.key, &[]).role == role)
                    .map_or(String::new(), |one| one.text().to_owned())
            };
            fields.extend(items.iter().map(|item| {
                (key.into(), format!("{}:{}", time(item, Role::Period), time(item, Role::Wcet)))
            }));
        }
        // Two times are a least and a greatest.
        (Value::List(ends), ..)
            if is_range(ends)
                && matches!(column(0, key, &[]).role, Role::Period | Role::Wcet | Role::Jitter) =>
        {
            fields.push((key.into(), format!("{}-{}", ends[0].text(), ends[1].text())));
        }
        (Value::List(items), ..) => items.iter().for_each(|item| flatten(item, key, fields)),
        (Value::Word("null"), ..) => {}
        (Value::Word(_) | Value::Text(_), ..) => fields.push((key.into(), node.text().into())),
    }
}

impl Reader<'_> {
    fn line(&self, node: &Json<'_>) -> usize {
        1 + self.lines.partition_point(|&start| start <= node.start())
    }

    /// Looks for tables in `node`. Those of one `sheet` make one system, and each row also gets `inherited`.
    fn visit(&mut self, node: &Json<'_>, sheet: &str, inherited: &Fields) -> Result<()> {
        let members = node.members();
        let has_items = |node: &Json<'_>| !node.members().is_empty() && node.members().iter().all(is_object);
        let holds_tasks = |item: &Json<'_>| {
            let is_tasks = |list: &Json<'_>| {
                has_items(list)
                    && has_load(&list.members()[0])
                    && matches!(column(0, &list.key, &[]).role, Role::Name | Role::Ignore)
            };
            item.members().iter().any(is_tasks)
        };
        if has_items(node) && !members.iter().any(holds_tasks) && !members.iter().all(has_items) {
            let part = self.part(node, inherited)?;
            if self.sheets.len() == MOST_SHEETS {
                return Err(node.fault(format_args!("this is past the limit of {MOST_SHEETS} sets of tasks")));
            }
            if holds(&part.columns).is_some()
                || may_hold_tasks(&part)
                || (!is_object(node) && has_load(&members[0]))
            {
                match self.sheets.iter_mut().rfind(|other| other.name == sheet) {
                    Some(sheet) => sheet.parts.push(part),
                    None => {
                        self.sheets.push(Sheet { name: sheet.into(), is_hidden: false, parts: vec![part] })
                    }
                }
                return Ok(());
            }
        }
        let mut inherited = inherited.clone();
        let is_of_cores = column(0, &node.key, &[]).role == Role::Core && !members.iter().any(is_scalar);
        if is_of_cores && !members.iter().any(holds_tasks) {
            self.tables.cores = Some(members.len()).filter(|&count| count > 0);
        }
        let is_settings = |member: &&Json<'_>| is_object(member) && member.members().iter().all(is_scalar);
        for member in members.iter().filter(|_| is_object(node)) {
            if is_scalar(member) {
                self.setting(member, &mut inherited)?;
            } else if is_settings(&member) && has_one_of("default common", &squeezed(&member.key)) {
                flatten(member, "", &mut inherited);
            } else if is_settings(&member) {
                member.members().iter().try_for_each(|setting| self.setting(setting, &mut inherited))?;
            }
        }
        let has_several = members.iter().filter(|member| holds_tasks(member)).nth(1).is_some();
        for (nth, member) in members.iter().enumerate().filter(|(_, member)| !is_scalar(member)) {
            let name = [member.get("name"), member.get("id")].into_iter().flatten().next().map(Json::text);
            let name = name
                .map_or(if is_object(node) { member.key.clone() } else { nth.to_string() }, str::to_owned);
            if is_object(node) && is_settings(&member) {
                continue;
            } else if is_of_cores {
                let with_core = [inherited.clone(), vec![("core".into(), name)]].concat();
                self.visit(member, sheet, &with_core)?;
            } else if has_several && holds_tasks(member) {
                self.visit(member, &name, &inherited)?;
            } else {
                self.visit(member, sheet, &inherited)?;
            }
        }
        Ok(())
    }

    /// A key that is no part of any list.
    fn setting(&mut self, member: &Json<'_>, inherited: &mut Fields) -> Result<()> {
        let (Column { role, fit, .. }, key) =
            (column(0, &member.key, &self.options.column), squeezed(&member.key));
        let cell = Cell::new(0, member.text(), Kind::Text);
        let is_core_of_list = inherited.iter().any(|(key, _)| key == "core");
        if role == Role::Core
            && (key.contains("num") || key.contains("count") || key.ends_with('s'))
            && cell.is_quantity()
        {
            let count =
                usize::try_from(member.integer()?).ok().filter(|count| (1..=MOST_CORES).contains(count));
            self.tables.cores = Some(count.ok_or_else(|| member.wanted("a number of cores, from 1 to 256"))?);
        } else if (INHERITED.contains(&role) && (role != Role::Unit || Unit::parse(member.text()).is_some()))
            || (role == Role::Core && fit < Fit::Vague && !is_core_of_list)
        {
            inherited.retain(|(key, _)| *key != role.key());
            inherited.push((role.key(), member.text().into()));
        } else {
            let is_harmless = (matches!(role, Role::Ignore | Role::Name | Role::Utilization)
                && fit < Fit::Vague)
                || has_one_of(RUN_SETTINGS, &key);
            if cell.is_numeric()
                && cell.size() != Some(0.0)
                && !is_harmless
                && !self.options.allows(Obstacle::Unknown)
            {
                let key = &member.key;
                return Err(member
                    .fault(format_args!("{} could affect timing, and it is not known how", quoted(key)))
                    .help(format_args!(
                        "give it in each task, or pass over it with --column ignore={key:?}"
                    )));
            }
            self.tables.other_keys.push(member.key.clone());
        }
        Ok(())
    }

    /// The table whose rows are the objects in `list`.
    fn part(&mut self, list: &Json<'_>, inherited: &Fields) -> Result<Part> {
        let (mut places, mut header, mut rows) =
            (HashMap::new(), Row { line: self.line(list), cells: Vec::new() }, Vec::new());
        let kind = [("isr", HANDLERS), ("sporadic", SPORADIC)]
            .into_iter()
            .find(|(_, words)| has_one_of(words, &squeezed(&list.key)));
        for item in list.members() {
            let mut fields = Fields::new();
            flatten(item, "", &mut fields);
            let defaults = is_object(list).then(|| ("name".to_owned(), item.key.clone()));
            let defaults = defaults
                .into_iter()
                .chain(kind.map(|(kind, _)| ("kind".into(), kind.into())))
                .chain(inherited.iter().cloned());
            let defaults: Vec<_> =
                defaults.filter(|(key, _)| fields.iter().all(|field| field.0 != *key)).collect();
            let mut texts = std::collections::BTreeMap::<usize, Vec<String>>::new();
            for (key, text) in
                fields.into_iter().chain(defaults).filter(|field| !trimmed(&field.1).is_empty())
            {
                let at = *places.entry(key).or_insert_with_key(|key| {
                    header.cells.push(Cell::new(header.cells.len(), key, Kind::Text));
                    header.cells.len() - 1
                });
                texts.entry(at).or_default().push(text);
            }
            self.cells += texts.len();
            if self.cells > MOST_CELLS || rows.len() == MOST_ROWS || header.cells.len() > MOST_COLUMNS {
                return Err(too_large(self.file));
            }
            // These formats have a decimal point, so only a comma can be in doubt.
            let cell = |(at, texts): (usize, Vec<String>)| {
                Cell::new(
                    at,
                    &texts.join("; "),
                    if texts.iter().any(|text| text.contains(',')) { Kind::Text } else { Kind::Number },
                )
            };
            let cells: Vec<_> = texts.into_iter().map(cell).collect();
            rows.extend((!cells.is_empty()).then(|| Row { line: self.line(item), cells }));
        }
        let mut columns = header::read(&header, self.options);
        let role = column(0, &list.key, &[]).role;
        if role == Role::Chain && holds(&columns) != Some(Holds::Chains) {
            columns
                .iter_mut()
                .filter(|column| column.is("task"))
                .for_each(|column| column.role = Role::Members);
        }
        let grid = Grid { name: self.file.into(), rows, separator: None, has_remarks: false };
        Ok(Part { grid, columns, line: header.line, titles: Vec::new() })
    }
}
