//! A folder to run the command in, as a user would.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

pub struct Folder(TempDir);

/// What a command printed.
pub struct Printed {
    pub out: String,
    pub err: String,
}

impl Folder {
    /// A folder that holds `model.toml`, and `ideal.toml`: a platform with no overheads.
    pub fn with(model: impl AsRef<[u8]>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("model.toml", model);
        folder.write("ideal.toml", "format = 1");
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// `hemiola` with the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hemiola"));
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    /// Runs `hemiola` with the words of `line`, which must end with this exit `status`.
    #[track_caller]
    pub fn run(&self, line: &str, status: i32) -> Printed {
        let output = self.command(line).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{out}{err}");
        Printed { out, err }
    }

    #[track_caller]
    pub fn json(&self, line: &str, status: i32) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), status).out).unwrap()
    }
}
