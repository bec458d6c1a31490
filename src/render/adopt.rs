//! The result of `hemiola adopt sources`. A first model is shown as an import is.

use super::Render;
use crate::commands::adopt::Copied;

impl Render for Copied {
    fn text(&self) -> String {
        format!(
            "Wrote {} and {}.\nNext: mark each job as the header says, and give the trace to `hemiola adopt model`.",
            self.header.display(),
            self.source.display()
        )
    }
}
