//! A result as one HTML file that works offline.
//!
//! The scripts in `assets/` draw it in the browser, from the object that the command prints with `--json`
//! and from its [`Content`].

mod html;

use serde::Serialize;

use crate::commands::page::Content;
use crate::error::{Error, Result};
use crate::output;

/// How a verdict looks.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// Nothing is judged.
    Plain,
    Good,
    Doubtful,
    Bad,
}

impl Tone {
    pub fn of(holds: bool) -> Self {
        if holds { Self::Good } else { Self::Bad }
    }
}

/// The words at the top of a page.
#[derive(Serialize)]
pub struct Top {
    /// Sentences, one to a line, on what was done.
    pub about: String,
    pub tone: Tone,
    /// A headline, and then the evidence for it, a sentence to a line.
    pub verdict: String,
}

/// What a command prints with `--json`, under the key that the scripts know it by.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject<T> {
    System(T),
    Comparison(T),
}

#[derive(Serialize)]
struct Data<'a, T> {
    title: &'a str,
    version: &'a str,
    page: &'a Top,
    #[serde(flatten)]
    subject: Option<Subject<T>>,
    #[serde(flatten)]
    content: &'a Content,
}

impl Top {
    /// That of a page with nothing but a platform. Any of `caveats` makes it doubtful.
    pub fn of_platform<'a>(content: &'a Content, caveats: impl IntoIterator<Item = &'a str>) -> Self {
        let results = content.platform.iter().flat_map(|platform| &platform.results);
        let about = match (results.clone().count(), results.filter(|one| one.skipped.is_some()).count()) {
            (0, _) => "It gives costs, and no measurements.".to_owned(),
            (all, 0) => format!("Cases measured: {all}."),
            (all, skipped) => format!("Cases measured: {}. Skipped: {skipped}.", all - skipped),
        };
        let name = content.platform.as_ref().map(|platform| platform.description.as_str());
        let name = name.filter(|name| !name.is_empty()).unwrap_or("A platform");
        let lines: Vec<_> = [name].into_iter().chain(caveats).collect();
        Self {
            about,
            tone: if lines.len() > 1 { Tone::Doubtful } else { Tone::Plain },
            verdict: lines.join("\n"),
        }
    }

    pub fn write_platform(&self, title: &str, content: &Content) -> Result<()> {
        self.write(title, None::<Subject<()>>, content)
    }

    /// Writes the page of what `command` found out about a model.
    pub fn write_system(&self, command: &str, result: &impl Serialize, content: &Content) -> Result<()> {
        let file = content.model.as_ref().map_or("", |model| &model.file);
        self.write(&format!("{file} · hemiola {command}"), Some(Subject::System(result)), content)
    }

    pub fn write(
        &self,
        title: &str,
        subject: Option<Subject<impl Serialize>>,
        content: &Content,
    ) -> Result<()> {
        let data = Data { title, version: env!("CARGO_PKG_VERSION"), page: self, subject, content };
        let data = serde_json::to_string(&data).map_err(Error::new)?;
        output::write(&content.path, output::Kind::Page, html::page(title, &self.verdict, &data))
    }
}
