//! A guess stands only if the other reading of the file would give the same verdict.

use super::finish::{Reader, build};
use crate::error::{Error, Result};
use crate::formats::Imported;
use crate::formats::options::{Choice, Options};
use crate::platform::Platform;

#[derive(Debug)]
pub struct Doubt {
    /// The options that give the other reading.
    pub other: Options,
    /// Whether the file clearly favours the guess. It then stands, unless only the other reading is schedulable.
    pub is_likely: bool,
    /// What to stop with.
    pub question: Error,
}

/// The model that `read` gives. `file` names its source in messages.
pub fn finish(file: &str, options: &Options, read: Reader<'_>) -> Result<Imported> {
    let mut imported = build(file, options, read, false)?;
    let is_schedulable = |options: &Options| {
        let mut options = Options { plans: false, ..options.clone() };
        options.drop_mapping.retain(|&choice| choice != Choice::Mechanisms);
        let model = build(file, &options, read, true).ok()?.model;
        Some(crate::analyze(&model, &Platform::default()).ok()?.schedulable())
    };
    let mut ours = None;
    for Doubt { other, is_likely, question } in std::mem::take(&mut imported.account.doubts) {
        let Some(ours) = *ours.get_or_insert_with(|| is_schedulable(options)) else { continue };
        if !(is_likely && ours) && is_schedulable(&other) == Some(!ours) {
            return Err(question);
        }
    }
    Ok(imported)
}
