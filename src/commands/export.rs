//! `hemiola export`.

use std::path::{Path, PathBuf};

use super::files::Files;
use super::{Document, Listener, open};
use crate::analysis::Bounds;
use crate::cli::export::{Arguments, Format};
use crate::deployment::Deployment;
use crate::error::{Error, Result};
use crate::formats::{self, Account, Results, RtAppSettings};
use crate::model::Model;
use crate::output::{self, Kind};
use crate::platform::Platform;
use crate::trace::Recording;

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Document> {
    let format = format(arguments)?;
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
            write(arguments, format, &[(path.clone(), text)])?
        }
        (_, Some(folder)) => {
            let place = |name| folder.join(Path::new(name).file_name().unwrap_or_default());
            output::make_folder(folder)?;
            write(arguments, format, &Vec::from_iter(texts.iter().map(|(name, text)| (place(name), text))))?
        }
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

fn write(arguments: &Arguments, format: Format, texts: &[(PathBuf, &String)]) -> Result<()> {
    let Arguments { model, onto, platform, trace, force, .. } = arguments;
    let kind = match format {
        Format::Csv => Kind::Results,
        Format::Amalthea => Kind::Amalthea,
        Format::RtApp => Kind::Workload,
    };
    let files = Files::default()
        .reads([model])
        .reads(&arguments.options.companions)
        .reads(onto)
        .reads(platform)
        .reads(trace);
    files.writes("-o", texts.iter().map(|(path, _)| path), kind).admit(*force)?;
    texts.iter().try_for_each(|(path, text)| output::write(path, kind, text))
}
