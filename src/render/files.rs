//! The results of the commands that only write files.

use super::Render;
use crate::commands::Document;
use crate::commands::authoring::Initialized;
use crate::commands::import::{Imported, Kind};
use crate::commands::sweep::Charts;

impl Render for Document {
    fn text(&self) -> String {
        self.text.clone()
    }

    fn remarks(&self, _as_json: bool) -> Option<String> {
        (!self.notes.is_empty()).then(|| self.notes.join("\n"))
    }
}

impl Render for Initialized {
    fn text(&self) -> String {
        let (path, schema) = (self.model.display(), self.schema.display());
        format!(
            "Wrote {path}. An editor checks it against {schema}.\nNext:\n  hemiola plan {path}\n  hemiola run {path}"
        )
    }
}

impl Render for Imported {
    fn text(&self) -> String {
        let Some(file) = &self.file else { return self.text.trim_end().into() };
        let next = match self.kind {
            Kind::OpenModel => format!("plan {file} -o planned.toml"),
            Kind::CompleteModel => format!("analyze {file}"),
            Kind::Platform => format!("analyze MODEL --platform {file}"),
        };
        format!("{}\n\nWrote {file}. Next: hemiola {next}", self.account.text())
    }

    fn remarks(&self, _as_json: bool) -> Option<String> {
        self.file.is_none().then(|| self.account.text())
    }
}

impl Render for Charts {
    fn text(&self) -> String {
        let lines = self.0.iter().map(|(path, title)| format!("{}.{{csv,svg}}  {title}", path.display()));
        lines.collect::<Vec<_>>().join("\n")
    }
}
