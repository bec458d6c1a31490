use std::io::{Cursor, Write};

use crate::formats::testing::{model, ods, refused, rows, workbook};

const MS: u64 = 1_000_000;

fn loads(file: Vec<u8>) -> Vec<(u64, u64)> {
    model(&[file], "").tasks.iter().map(|task| (task.period, task.wcet)).collect()
}

#[test]
fn a_merged_cell_holds_for_each_of_its_rows() {
    let sheet = rows(&[
        &["Task", "T (ms)", "C (ms)", ""],
        &["", "", "min", "max"],
        &["a", "10", "1", "2"],
        &["b", "", "2", "3"],
    ]);
    let merged =
        ["A1:A2", "B1:B2", "C1:D1", "B3:B4"].map(|area| format!("<mergeCell ref='{area}'/>")).concat();
    let sheet = format!("{sheet}</sheetData><mergeCells>{merged}</mergeCells><sheetData>");
    assert_eq!(loads(workbook(&[("A", &sheet)])), [(10 * MS, 2 * MS), (10 * MS, 3 * MS)]);
}

#[test]
fn a_sheet_that_cannot_be_read_is_not_passed_over_for_one_that_can() {
    let example = rows(&[&["T (ms)", "C (ms)"], &["10", "1"]]);
    for header in ["C (ms)", "Effort"] {
        let real = rows(&[&["Name", "T (ms)", header, header], &["a", "10", "7", "9"]]);
        refused(
            &[workbook(&[("Example", &example), ("Real", &real)])],
            "",
            &["`Example` and `Real`", "--sheet"],
        );
    }
    let both = [workbook(&[("A", &example), ("B", &example)])];
    assert_eq!(model(&both, "--sheet a --sheet b").tasks.len(), 2);
}

#[test]
fn an_open_document_sheet_keeps_units_percentages_and_merged_cells() {
    let text = |text| format!("<table-cell><p>{text}</p></table-cell>");
    let number = |kind, value, shown, more| {
        format!("<table-cell o:value-type='{kind}' o:value='{value}' {more}><p>{shown}</p></table-cell>")
    };
    let sheet = |last: String| {
        let rows = [
            [text("Name"), text("Period"), text("Load (%)")].concat(),
            [
                text("a"),
                number("float", 2500.0, "2,5<s/>ms", "o:number-rows-spanned='2'"),
                number("percentage", 0.2, "20 %", ""),
            ]
            .concat(),
            [text("b"), "<covered-table-cell/>".into(), last].concat(),
        ];
        ods(&(rows.map(|row| format!("<table-row>{row}</table-row>")).concat()
            + "<table-row o:number-rows-repeated='1048000'><table-cell o:number-columns-repeated='16384'/></table-row>"))
    };
    assert_eq!(loads(sheet(number("float", 40.0, "40", ""))), [(2_500_000, 500_000), (2_500_000, MS)]);
    refused(&[sheet("<table-cell o:formula='of:=[.C2]'/>".into())], "", &["f[A]:3:", "no saved value"]);
    refused(&[sheet(number("float", 1.0, "1", "o:number-columns-repeated='99999'"))], "", &["limit"]);
}

/// An Excel 97 workbook of one task. Its period shows microseconds as milliseconds, and its load is a percentage.
fn xls(rows: u32) -> Vec<u8> {
    let words = |words: &[u16]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let record =
        |kind, parts: &[&[u8]]| [words(&[kind, parts.concat().len() as u16]), parts.concat()].concat();
    let text = |text: &str| [&words(&[text.len() as u16])[..], &[0], text.as_bytes()].concat();
    let start = |kind| record(0x0809, &[&words(&[0x0600, kind]), &[0; 12]]);
    let globals = |sheet: u32| {
        let styles = [0, 164, 9].map(|format| record(0x00e0, &[&words(&[0, format]), &[0; 16]])).concat();
        let format = record(0x041e, &[&words(&[164]), &text("0.0,\"ms\"")]);
        [
            start(5),
            format,
            styles,
            record(0x0085, &[&sheet.to_le_bytes(), &[0, 0, 1, 0, b'A']]),
            record(0x000a, &[]),
        ]
        .concat()
    };
    let mut stream = [globals(globals(0).len() as u32), start(0x10)].concat();
    stream.extend(record(0x0200, &[&[0; 4], &rows.to_le_bytes(), &words(&[0, 2, 0])]));
    for (column, header, number) in [(0, "Period", 2500f64), (1, "Load (%)", 0.2)] {
        stream.extend(record(0x0204, &[&words(&[0, column, 0]), &text(header)]));
        stream.extend(record(0x0203, &[&words(&[1, column, column + 1]), &number.to_le_bytes()]));
    }
    stream.extend(record(0x000a, &[]));
    stream.resize(4096, 0);
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    file.create_stream("Workbook").unwrap().write_all(&stream).unwrap();
    file.flush().unwrap();
    file.into_inner().into_inner()
}

#[test]
fn an_old_workbook_keeps_its_number_formats() {
    assert_eq!(loads(xls(2)), [(2_500_000, 500_000)]);
    refused(&[xls(u32::MAX)], "", &["limit"]);
}
