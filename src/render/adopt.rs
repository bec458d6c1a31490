//! The results of `hemiola adopt`.

use super::Render;
use crate::commands::adopt::{Adopted, Copied};

impl Render for Copied {
    fn text(&self) -> String {
        format!(
            "Wrote {} and {}.\nNext: mark each job as the header says, and give the trace to `hemiola adopt model`.",
            self.header.display(),
            self.source.display()
        )
    }
}

impl Render for Adopted {
    fn text(&self) -> String {
        let Some(file) = self.file.as_ref().map(|path| path.display()) else {
            return self.text.trim_end().into();
        };
        let next = if self.leaves_choices_open {
            format!("plan {file} -o planned.toml")
        } else {
            format!("analyze {file}")
        };
        format!("{}\n\nWrote {file}. Next: hemiola {next}", self.account.text())
    }

    fn remarks(&self, _as_json: bool) -> Option<String> {
        self.file.is_none().then(|| self.account.text())
    }
}
