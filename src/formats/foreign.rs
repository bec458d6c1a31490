//! Formats that are not read. Each is named as what it is, with the nearest way in.

use crate::error::Error;

#[derive(Debug, PartialEq, Eq)]
pub struct Foreign {
    what: &'static str,
    extensions: &'static str,
    /// It is of this format if its start has all the words of one of these lists.
    marks: &'static [&'static [&'static str]],
    way_in: &'static str,
}

const AS_TABLE: &str = "copy the table of tasks into a spreadsheet, and save that as .xlsx or .csv";
const WRITE_TABLE: &str = "write each task's name, period, wcet and priority in a table, and import that";

#[rustfmt::skip]
const FORMATS: &[Foreign] = &[
    Foreign { what: "an OSEK OIL configuration", extensions: "oil", marks: &[&["OIL_VERSION"], &["CPU ", "TASK ", "AUTOSTART"]],
        way_in: "it has no execution times. Write a table with each TASK's PRIORITY, its ALARM's CYCLETIME as the period, and a wcet" },
    Foreign { what: "an AUTOSAR ARXML file", extensions: "arxml", marks: &[&["<AUTOSAR"]],
        way_in: "export the system as an Amalthea model, or write a table with each OsTask's period, priority and wcet" },
    Foreign { what: "an AADL model", extensions: "aadl aaxl aaxl2", marks: &[&["Dispatch_Protocol", "=>"], &["package ", "public", "end ", "=>"]],
        way_in: "write a table with each thread's Period, Deadline, Priority and the upper end of its Compute_Execution_Time" },
    Foreign { what: "a MAST model", extensions: "mast", marks: &[&["Processing_Resource", "=>"], &["MAST_MODEL"]], way_in: WRITE_TABLE },
    Foreign { what: "a Cheddar model", extensions: "xmlv3", marks: &[&["<cheddar"]],
        way_in: "write a table with each task's period, deadline and priority, and its capacity as the wcet" },
    Foreign { what: "an UPPAAL model", extensions: "xta", marks: &[&["<nta"]], way_in: WRITE_TABLE },
    Foreign { what: "a Simulink model", extensions: "slx mdl", marks: &[],
        way_in: "write a table with each rate's sample time as the period, and its profiled time as the wcet" },
    Foreign { what: "a UML or SysML model", extensions: "uml sysml capella", marks: &[&["<uml:Model"]], way_in: WRITE_TABLE },
    Foreign { what: "a CAN database, which has messages and no tasks", extensions: "dbc", marks: &[&["NS_ :", "BS_"]], way_in: WRITE_TABLE },
    Foreign { what: "a BTF trace", extensions: "btf", marks: &[&["#version", "#timeScale"], &["#version", "#timescale"]], way_in: WRITE_TABLE },
    Foreign { what: "source code", extensions: "c h cc cpp hpp rs py adb ads", marks: &[&["#include"]],
        way_in: "measure the running program with `hemiola adopt`, or write its tasks in a table" },
    Foreign { what: "a PDF document", extensions: "pdf", marks: &[&["%PDF-"]], way_in: AS_TABLE },
    Foreign { what: "a text document or a presentation", extensions: "doc docx odt rtf ppt pptx odp", marks: &[&["{\\rtf"]], way_in: AS_TABLE },
    Foreign { what: "a web page", extensions: "html htm", marks: &[&["<html"], &["<HTML"], &["<table", "<tr"]], way_in: AS_TABLE },
    Foreign { what: "a LaTeX table", extensions: "tex", marks: &[&["\\begin{tabular"]], way_in: AS_TABLE },
    Foreign { what: "a spreadsheet in another format than .xlsx, .xls or .ods", extensions: "xlsb numbers gnumeric", marks: &[&["<Workbook", "office:spreadsheet\""]],
        way_in: "save it as .xlsx or .csv" },
    Foreign { what: "a picture", extensions: "png jpg jpeg gif", marks: &[], way_in: WRITE_TABLE },
];

impl Foreign {
    /// The format of a file with this extension, in lower case, and this start.
    pub fn of(extension: &str, start: &str) -> Option<&'static Self> {
        // A table or a model may speak of other formats in its cells and comments.
        let is_table = ["csv", "tsv", "json", "yaml", "yml", "md"].contains(&extension);
        let is_marked =
            |format: &&Self| format.marks.iter().any(|words| words.iter().all(|word| start.contains(word)));
        let by_name = FORMATS.iter().find(|format| format.extensions.split(' ').any(|own| own == extension));
        by_name.or_else(|| FORMATS.iter().filter(|_| !is_table).find(is_marked))
    }

    pub fn refusal(&self, file: &str) -> Error {
        Error::new(format!("{file} is {}, a format that Hemiola does not read", self.what)).help(self.way_in)
    }
}
