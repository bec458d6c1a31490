//! The tables in a set of files. A workbook has them in sheets, and a YAML or JSON file in lists.

use super::columns::{Fit, Role};
use super::header::{self, Holds, Part, holds};
use super::roles::{Table, may_hold_tasks};
use super::{grid, list, workbook};
use crate::error::{Error, Result};
use crate::formats::files::{Format, Input};
use crate::formats::options::Options;
use crate::input::{listed, quoted};

#[derive(Default)]
pub struct Tables {
    pub all: Vec<Table>,
    pub other_sheets: Vec<String>,
    /// How many cores a list's file says that there are.
    pub cores: Option<usize>,
    /// The keys of such a file that were passed over.
    pub other_keys: Vec<String>,
}

pub struct Sheet {
    pub name: String,
    pub is_hidden: bool,
    pub parts: Vec<Part>,
}

/// Whether `input` holds only what goes with tasks, such as cores or chains.
pub fn is_companion(input: Input, options: &Options) -> bool {
    let options = Options { sheet: Vec::new(), ..options.clone() };
    let is_other = |part: &Part| holds(&part.columns).is_some_and(|holds| holds != Holds::Tasks);
    Tables::default()
        .parts(input, &options)
        .is_ok_and(|parts| !parts.is_empty() && parts.iter().all(is_other))
}

pub fn read(inputs: Vec<Input>, options: &Options) -> Result<Tables> {
    let (mut tables, mut parts) = (Tables::default(), Vec::new());
    for input in inputs {
        parts.extend(tables.parts(input, options)?);
        if parts.iter().map(|part| part.grid.rows.len()).sum::<usize>() > grid::MOST_ROWS {
            return Err(grid::too_large("the set of tables"));
        }
    }
    let is_found = |wanted: &str| {
        let has = |part: &Part| {
            part.columns.iter().any(|column| column.fit == Fit::Chosen && column.is_named(wanted))
        };
        wanted.parse::<usize>().is_ok()
            || parts.iter().any(has)
            || tables.other_keys.iter().any(|key| key == wanted)
    };
    let missing = options.column.iter().find(|(role, header)| *role != Role::Ignore && !is_found(header));
    let has_cores = parts.iter().any(|part| holds(&part.columns) == Some(Holds::Cores));
    if let Some((_, header)) = missing.filter(|_| parts.iter().all(|part| !part.columns.is_empty())) {
        return Err(Error::new(format!("--column names the header {}, which no table has", quoted(header))));
    }
    tables.all = parts.into_iter().map(|part| Table::new(part, has_cores, options)).collect::<Result<_>>()?;
    let Some(first) =
        tables.all.first().filter(|_| tables.all.iter().all(|table| table.holds != Holds::Tasks))
    else {
        return Ok(tables);
    };
    let what = match first.holds {
        Holds::Budgets => "the budgets of components",
        Holds::Chains => "chains",
        Holds::Cores | Holds::Tasks => "cores",
    };
    Err(Error::new(format!("{} lists {what}, and no tasks with execution times", first.grid.name))
        .help("give it together with the table of tasks: hemiola import TASKS OTHER... -o model.toml"))
}

impl Tables {
    fn parts(&mut self, input: Input, options: &Options) -> Result<Vec<Part>> {
        let name = input.name.clone();
        let sheets = match input.format {
            Format::Workbook => {
                let sheet =
                    |(name, is_hidden, grid)| Sheet { name, is_hidden, parts: header::split(grid, options) };
                workbook::sheets(&input)?.into_iter().map(sheet).collect()
            }
            Format::Json | Format::Yaml => list::sheets(input, self, options)?,
            _ => return Ok(header::split(grid::from_text(&input.into_source()?, options)?, options)),
        };
        self.choose(&name, sheets, options)
    }

    /// The sheets that `--sheet` names or else the only one with tasks, and all that go with tasks.
    fn choose(&mut self, file: &str, sheets: Vec<Sheet>, options: &Options) -> Result<Vec<Part>> {
        let names =
            |sheets: &mut dyn Iterator<Item = &Sheet>| listed(sheets.map(|sheet| sheet.name.as_str()));
        let is_named = |sheet: &Sheet, wanted: &String| wanted.to_lowercase() == sheet.name.to_lowercase();
        if let Some(wanted) =
            options.sheet.iter().find(|wanted| !sheets.iter().any(|sheet| is_named(sheet, wanted)))
        {
            return Err(Error::new(format!("{file} has no sheet {}", quoted(wanted)))
                .help(format_args!("its sheets are {}", names(&mut sheets.iter()))));
        }
        let is_other = |part: &Part| holds(&part.columns).is_some_and(|holds| holds != Holds::Tasks);
        let shown = || sheets.iter().enumerate().filter(|(_, sheet)| !sheet.is_hidden);
        let with = |test: &dyn Fn(&Part) -> bool| -> Vec<_> {
            shown().filter(|(_, sheet)| sheet.parts.iter().any(test)).map(|(nth, _)| nth).collect()
        };
        let mut chosen = with(&may_hold_tasks);
        if !options.sheet.is_empty() {
            chosen = (0..sheets.len())
                .filter(|&nth| options.sheet.iter().any(|wanted| is_named(&sheets[nth], wanted)))
                .collect();
        } else if chosen.len() > 1 {
            return Err(Error::new(format!(
                "{file} has tasks in {}",
                names(&mut chosen.iter().map(|&nth| &sheets[nth]))
            ))
            .help("choose one with --sheet NAME, or repeat that for the parts of one system"));
        } else if chosen.is_empty() && with(&is_other).is_empty() {
            // The likeliest sheet is read, if only to say what it lacks.
            chosen.extend(with(&|part| !part.columns.is_empty()).into_iter().chain(with(&|_| true)).next());
            if chosen.is_empty() {
                return Err(Error::new(format!("{file} has only empty or hidden sheets")));
            }
        }
        let mut parts = Vec::new();
        for (nth, mut sheet) in sheets.into_iter().enumerate() {
            if !chosen.contains(&nth) && (sheet.is_hidden || !sheet.parts.iter().all(is_other)) {
                sheet.parts.clear();
                self.other_sheets.push(sheet.name);
            }
            parts.extend(sheet.parts);
        }
        Ok(parts)
    }
}
