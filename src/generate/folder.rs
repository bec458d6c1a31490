//! Where a project goes, and putting it there.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::manifest::{self, Manifest};
use super::{Files, c, user};
use crate::error::{Error, Result};
use crate::output;

/// All that `generate` overwrites in a project's folder.
const OURS: [&str; 3] = ["CMakeLists.txt", "generated", "hemiola"];

pub struct Place {
    pub project: PathBuf,
    /// The folder of the user's own code.
    pub user: PathBuf,
    model_folder: PathBuf,
    force: bool,
}

/// What became of the user's files, by their paths in the user's folder.
pub struct Written {
    pub created: Vec<String>,
    pub kept: usize,
    /// Those of tasks and the like that the model no longer has. They are not compiled.
    pub unused: Vec<String>,
}

impl Place {
    /// Refuses a folder in which another's files would be overwritten.
    pub fn new(project: &Path, user: Option<&Path>, model: &Path, force: bool) -> Result<Self> {
        let is_ours =
            force || fs::read_to_string(project.join(OURS[0])).is_ok_and(|text| text.contains(c::NOTICE));
        if let Some(path) = OURS.iter().map(|name| project.join(name)).find(|path| !is_ours && path.exists())
        {
            return Err(Error::new(format!("{} was not written by `hemiola generate`", path.display()))
                .help("give -o a new folder, and use --user for the folder of your own code"));
        }
        let user = user.map_or_else(|| project.join("user"), Path::to_owned);
        if OURS.iter().any(|name| resolved(&user).starts_with(resolved(&project.join(name)))) {
            return Err(Error::new(format!("{} would be overwritten with the project", user.display()))
                .help("give --user another folder"));
        }
        let model_folder = resolved(model).parent().map(Path::to_owned).unwrap_or_default();
        Ok(Self { project: project.to_owned(), user, model_folder, force })
    }

    pub(super) fn user_from_project(&self) -> String {
        self.relative(&self.user)
    }

    /// The model's folder, as seen from the project, if one of `headers` is only there.
    pub(super) fn header_folder<'a>(&self, headers: impl IntoIterator<Item = &'a str>) -> Option<String> {
        let is_only_there = |path| !self.user.join(path).exists() && self.model_folder.join(path).exists();
        headers.into_iter().any(is_only_there).then(|| self.relative(&self.model_folder))
    }

    fn relative(&self, path: &Path) -> String {
        let (from, to) = (resolved(&self.project), resolved(path));
        let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
        if shared == 0 {
            return to.to_string_lossy().replace('\\', "/");
        }
        let up = from.components().skip(shared).map(|_| Component::ParentDir);
        let parts: Vec<_> =
            up.chain(to.components().skip(shared)).map(|part| part.as_os_str().to_string_lossy()).collect();
        if parts.is_empty() { ".".into() } else { parts.join("/") }
    }
}

/// The absolute path, with links followed as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_default().components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}

impl Files {
    /// A file that would not change is left alone, so that a build does not compile it again.
    pub fn write(&self, place: &Place) -> Result<Written> {
        let user::Survey { missing, unused } = user::survey(&place.user, &self.stubs)?;
        self.write_generated(&place.project, place.force)?;
        for path in &missing {
            create(&place.user.join(path), &self.stubs[path])?;
        }
        Ok(Written { kept: self.stubs.len() - missing.len(), created: missing, unused })
    }

    /// Removes a file only if an earlier `generate` wrote it, and nobody has changed it since.
    fn write_generated(&self, project: &Path, force: bool) -> Result<()> {
        let earlier = Manifest::read(project);
        self.admit(project, earlier.as_ref().filter(|_| !force))?;
        let (earlier, now) = (earlier.unwrap_or_default(), Manifest::of(&self.generated));
        // Both are listed meanwhile, so that a run that is cut short disowns no file.
        update(&project.join(manifest::PATH), &earlier.union(&now).text())?;
        for (path, text) in &self.generated {
            update(&project.join(path), text)?;
        }
        for stale in earlier.paths().difference(&now.paths()) {
            let path = project.join(stale);
            if link_in(project, stale).is_none()
                && fs::read(&path).is_ok_and(|old| earlier.wrote(stale, &old))
            {
                fs::remove_file(&path).map_err(|error| {
                    Error::new(format!("cannot remove {}: {}", path.display(), error.kind()))
                })?;
            }
        }
        update(&project.join(manifest::PATH), &now.text())
    }

    /// Refuses to write through a link, or over a file that is not as the `earlier` manifest lists it.
    fn admit(&self, project: &Path, earlier: Option<&Manifest>) -> Result<()> {
        let mut paths = self.generated.keys().map(String::as_str).chain([manifest::PATH]);
        if let Some(link) = paths.find_map(|path| link_in(project, path)) {
            return Err(Error::new(format!(
                "{} is a link, and what it leads to would be overwritten",
                link.display()
            ))
            .help("remove the link, or give -o a new folder"));
        }
        let Some(earlier) = earlier else { return Ok(()) };
        let is_lost = |(path, text): &(&String, &String)| {
            fs::read(project.join(path)).is_ok_and(|old| old != text.as_bytes() && !earlier.wrote(path, &old))
        };
        let Some((path, _)) = self.generated.iter().find(is_lost) else { return Ok(()) };
        let is_listed = earlier.paths().contains(path.as_str());
        let cause = if is_listed {
            "has changed since `hemiola generate` wrote it"
        } else {
            "was not written by `hemiola generate`"
        };
        Err(Error::new(format!("{} {cause}", project.join(path).display()))
            .help("move your part to the folder of your own code, or add --force"))
    }
}

/// The first symbolic link on the way from `project` to its file `path`.
fn link_in(project: &Path, path: &str) -> Option<PathBuf> {
    let parts = Path::new(path).ancestors().filter(|part| !part.as_os_str().is_empty());
    parts.map(|part| project.join(part)).filter(|part| part.is_symlink()).last()
}

fn update(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) { Ok(()) } else { create(path, text) }
}

fn create(path: &Path, text: &str) -> Result<()> {
    output::make_folder(path.parent().unwrap_or(path))?;
    output::write_unstamped(path, text)
}
