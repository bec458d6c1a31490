//! What the importers' tests share.

use std::io::{Cursor, Write};

use clap::Parser;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Account, Format, Imported, Input, Options};
use crate::deployment::Deployment;
use crate::error::Result;
use crate::model::{Choices, Model, Task};
use crate::platform::Platform;

pub const OLD: &str = include_str!("../../tests/fixtures/import/brakes-0.7.amxmi");
pub const SOFTWARE: &str = include_str!("../../tests/fixtures/import/brakes-3-software.amxmi");
pub const SYSTEM: &str = include_str!("../../tests/fixtures/import/brakes-3-system.amxmi");
pub const TABLE: &str = include_str!("../../tests/fixtures/import/tasks.csv");
pub const WORKLOAD: &str = include_str!("../../tests/fixtures/import/workload.json");
pub const HISTOGRAM: &str = include_str!("../../tests/fixtures/import/cyclictest.log");
pub const LATENCIES: &str = include_str!("../../tests/fixtures/import/cyclictest.json");

pub fn options(words: &str) -> Options {
    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        options: Options,
    }
    Line::try_parse_from(["import"].into_iter().chain(words.split_whitespace())).unwrap().options
}

pub fn inputs(files: &[impl AsRef<[u8]>]) -> Vec<Input> {
    let input =
        |bytes: &[u8]| Input { name: "f".into(), format: Format::of("f", bytes), bytes: bytes.to_vec() };
    files.iter().map(|file| input(file.as_ref())).collect()
}

pub fn import(files: &[impl AsRef<[u8]>], words: &str) -> Result<Imported> {
    super::model("f", inputs(files), &options(words))
}

#[track_caller]
pub fn model(files: &[impl AsRef<[u8]>], words: &str) -> Model {
    import(files, words).unwrap().model
}

/// The text of each Amalthea file, with `choices` for `plan` written into it.
pub fn exported(files: &[impl AsRef<[u8]>], plan: &Model, choices: Choices) -> Result<Vec<String>> {
    let platform = Platform::default();
    let deployment = Deployment::new(plan, &platform, choices);
    let texts = super::export_amalthea(inputs(files), &deployment, &mut Account::default())?;
    Ok(texts.into_iter().map(|(_, text)| text).collect())
}

/// The model's text without its comments and its assumptions.
pub fn settings(model: &Model) -> String {
    let lines = model.source.text.split("\n[[assumption]]").next().unwrap().lines();
    let lines = lines.filter(|line| !line.starts_with('#'));
    lines.map(|line| format!("{line}\n")).collect::<String>().trim_start().to_owned()
}

#[track_caller]
pub fn task<'a>(model: &'a Model, name: &str) -> &'a Task {
    model.tasks.iter().find(|task| task.name == name).unwrap()
}

/// Asserts that `text` has each of `parts`, wherever its lines are broken.
#[track_caller]
pub fn says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in: {text}"));
}

#[track_caller]
pub fn refused(files: &[impl AsRef<[u8]>], words: &str, parts: &[&str]) {
    says(import(files, words).err().expect("it was imported"), parts);
}

/// An XLSX workbook with these sheets, each a name and the XML of its rows.
///
/// Shared text 0 is "Period", style 1 is a date, and style 2 shows "us" after the number.
pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let each = |text: &dyn Fn(usize, &str) -> String| -> String {
        sheets.iter().enumerate().map(|(at, sheet)| text(at, sheet.0)).collect()
    };
    let names = each(&|at, name| format!("<sheet name='{name}' r:id='r{at}'/>"));
    let links =
        each(&|at, _| format!("<Relationship Id='r{at}' Type='/worksheet' Target='worksheets/{at}.xml'/>"));
    let styles = "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='0.0\\ \"us\"'/></numFmts>\
                  <cellXfs><xf/><xf numFmtId='16'/><xf numFmtId='164'/></cellXfs></styleSheet>";
    let start = "<Relationship Type='/relationships/officeDocument' Target='xl/workbook.xml'/>";
    let mut parts = vec![
        ("_rels/.rels".into(), format!("<Relationships>{start}</Relationships>")),
        ("xl/workbook.xml".to_owned(), format!("<workbook><sheets>{names}</sheets></workbook>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
        ("xl/sharedStrings.xml".into(), "<sst><si><r><t>Per</t></r><r><t>iod</t></r></si></sst>".into()),
        ("xl/styles.xml".into(), styles.into()),
    ];
    for (at, (_, rows)) in sheets.iter().enumerate() {
        parts.push((
            format!("xl/worksheets/{at}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        ));
    }
    zip(&parts)
}

/// An ODS workbook with one sheet, `A`, of these rows. Attributes take the prefix `o`.
pub fn ods(rows: &str) -> Vec<u8> {
    let sheet = format!("<table o:name='A'>{rows}</table>");
    zip(&[(
        "content.xml".into(),
        format!("<content xmlns:o='o'><body><spreadsheet>{sheet}</spreadsheet></body></content>"),
    )])
}

pub fn zip(parts: &[(String, String)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The XML of rows. A cell that starts with `<` is XML itself, and others are numbers or text.
pub fn rows(rows: &[&[&str]]) -> String {
    let cell = |text: &&str| match text.parse::<f64>() {
        _ if text.starts_with('<') => (*text).to_owned(),
        Ok(_) => format!("<c><v>{text}</v></c>"),
        Err(_) => format!("<c t='inlineStr'><is><t>{text}</t></is></c>"),
    };
    rows.iter().map(|row| format!("<row>{}</row>", row.iter().map(cell).collect::<String>())).collect()
}
