//! `hemiola export`.

use std::fs;
use std::path::{Path, PathBuf};

use super::files::keep_files;
use super::{Document, Listener, open};
use crate::analysis::Bounds;
use crate::cli::export::{Arguments, Format};
use crate::deployment::Deployment;
use crate::error::{Error, Result};
use crate::formats::{self, Account, Results, RtAppSettings};
use crate::model::Model;
use crate::output;
use crate::platform::Platform;
use crate::trace::Recording;

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Document> {
    let format = format(arguments)?;
    let mut inputs = formats::listed(&arguments.onto)?;
    inputs.extend(formats::listed(std::slice::from_ref(&arguments.model))?);
    inputs.extend(arguments.platform.iter().chain(&arguments.trace).cloned());
    keep_files("-o", arguments.output.as_deref(), &inputs)?;
    let open = if arguments.trace.is_some() { open::model } else { open::complete_model };
    let model = &open(&arguments.model, &arguments.options, listener)?;
    let (mut account, ideal) = (Account::default(), Platform::default());
    let deployment = || model.choices().map(|choices| Deployment::new(model, &ideal, choices));
    let texts = match format {
        Format::Csv => vec![(String::new(), results(arguments, model, listener)?)],
        Format::Amalthea => {
            formats::export_amalthea(formats::open(&arguments.onto)?, &deployment()?, &mut account)?
        }
        Format::RtApp => {
            let Arguments { duration, calibration, normal_priority, .. } = *arguments;
            let settings =
                RtAppSettings { duration: duration.max(1), calibration, realtime: !normal_priority };
            vec![(String::new(), formats::export_rt_app(&deployment()?, &settings, &mut account)?)]
        }
    };
    let wrote = arguments.output.iter().map(|path| format!("Wrote {}.", path.display()));
    let notes = [account.text()].into_iter().chain(wrote).filter(|note| !note.is_empty()).collect();
    let mut document = Document { text: String::new(), notes };
    match (&texts[..], &arguments.output) {
        ([(_, text)], None) => document.text = text.trim_end_matches('\n').into(),
        ([(_, text)], Some(path)) if !path.is_dir() || format != Format::Amalthea => {
            output::write(path, text)?
        }
        (_, Some(folder)) => write_folder(folder, &texts, &inputs)?,
        (_, None) => {
            Err(Error::new("the Amalthea model has several files").help("give a folder for them with -o"))?
        }
    }
    Ok(document)
}

fn format(Arguments { output, to, onto, trace, platform, .. }: &Arguments) -> Result<Format> {
    let extension =
        output.as_deref().and_then(Path::extension).map(|text| text.to_string_lossy().to_lowercase());
    let format = match (*to, extension.as_deref()) {
        (Some(format), _) => format,
        _ if !onto.is_empty() => Format::Amalthea,
        (None, Some("amxmi")) => Format::Amalthea,
        (None, Some("csv")) => Format::Csv,
        (None, Some("json")) => Format::RtApp,
        _ => Err(Error::new("the format is not clear").help("give --to csv, --to amalthea or --to rt-app"))?,
    };
    if (format == Format::Amalthea) == onto.is_empty() {
        return Err(Error::new("an Amalthea mapping needs --onto, and no other format takes it")
            .help("name the Amalthea file or folder that the model was imported from"));
    }
    if format != Format::Csv && (trace.is_some() || platform.is_some()) {
        return Err(Error::new("--trace and --platform change only the results in CSV"));
    }
    Ok(format)
}

fn results(arguments: &Arguments, model: &Model, listener: &dyn Listener) -> Result<String> {
    let platform = open::platform(arguments.platform.as_deref(), listener)?;
    if let Some(trace) = &arguments.trace {
        let mut recording = Recording::open(trace, model, platform)?;
        let summary = Some(&recording.judge(|_| {})?.summary);
        return Results { deployment: &recording.deployment(), bounds: &recording.bounds, summary }
            .csv(arguments.rows);
    }
    listener.tell(&super::platform_line(arguments.platform.as_deref()));
    let platform = &platform.unwrap_or_default();
    let deployment = &Deployment::of(model, platform)?;
    Results { deployment, bounds: &Bounds::of(deployment), summary: None }.csv(arguments.rows)
}

/// Writes each text under the name of the file that it came from.
fn write_folder(folder: &Path, texts: &[(String, String)], inputs: &[PathBuf]) -> Result<()> {
    let paths: Vec<_> =
        texts.iter().map(|(name, _)| folder.join(Path::new(name).file_name().unwrap_or_default())).collect();
    for (at, path) in paths.iter().enumerate() {
        keep_files("-o", Some(path), inputs.iter().chain(&paths[..at]))?;
    }
    fs::create_dir_all(folder)
        .map_err(|error| Error::new(format!("cannot make {}: {}", folder.display(), error.kind())))?;
    paths.iter().zip(texts).try_for_each(|(path, (_, text))| output::write(path, text))
}
