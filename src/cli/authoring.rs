//! `hemiola init`, `schema` and `completions`: help with writing a model and typing a command.

use std::path::PathBuf;

const SHELLS: &str = "\
Examples:
  hemiola completions bash > ~/.local/share/bash-completion/completions/hemiola
  hemiola completions zsh > ~/.zfunc/_hemiola
  hemiola completions fish > ~/.config/fish/completions/hemiola.fish";

/// Write a first model to edit, and the schema that lets an editor check it
#[derive(clap::Args)]
pub struct Init {
    /// The model to write, or its folder
    #[arg(value_name = "FILE", default_value = "model.toml")]
    pub path: PathBuf,
    #[arg(from_global)]
    pub force: bool,
}

/// Print the JSON Schema of models, for editors
#[derive(clap::Args)]
pub struct Schema {
    /// Write it here
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

/// Print a script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = SHELLS)]
pub struct Completions {
    pub shell: clap_complete::Shell,
}
