//! Compiles the C runtime and the profiler, so that `cargo install` is the whole installation.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The runtime's folders that are the same for every port. Each uses only those before it.
const PARTS: [&str; 6] = ["sync", "pool", "executive", "trace", "program", "rig"];

fn main() -> io::Result<()> {
    let runtime = embed_runtime()?;
    // Elsewhere the tool has no `run` and no `profile`.
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return Ok(());
    }
    let portable = runtime.iter().filter(|path| PARTS.iter().any(|part| path.starts_with(part)));
    let mut sources: Vec<PathBuf> = portable.map(|path| Path::new("runtime").join(path)).collect();
    for folder in ["runtime/port", "runtime/port/linux", "profiler", "profiler/port"] {
        println!("cargo::rerun-if-changed={folder}");
        for entry in fs::read_dir(folder)? {
            sources.push(entry?.path());
        }
    }
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    sources.sort();
    // Optimised in every profile, so that a platform file holds for every build of the tool.
    cc::Build::new()
        .files(sources)
        .includes(["runtime/include", "runtime/port/linux/include"])
        .define("_GNU_SOURCE", None)
        .std("c11")
        .opt_level(2)
        .compile("hemiola_runtime");
    link_preload()
}

/// The library that `watch` preloads, which the tool holds as bytes.
fn link_preload() -> io::Result<()> {
    println!("cargo::rerun-if-changed=preload");
    let library = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("preload.so");
    let compiler = cc::Build::new().std("c11").opt_level(2).debug(false).get_compiler();
    let flags = ["-D_GNU_SOURCE", "-shared", "-fPIC", "preload/preload.c", "-pthread", "-ldl", "-o"];
    let status = compiler.to_command().args(flags).arg(library).status()?;
    status.success().then_some(()).ok_or_else(|| io::Error::other("cannot build preload/preload.c"))
}

/// Lists the runtime's files for `generate`, which copies them into each project.
fn embed_runtime() -> io::Result<Vec<String>> {
    let root = env::current_dir()?.join("runtime");
    let mut paths = Vec::new();
    for part in ["CMakeLists.txt", "install.cmake", "hemiola.pc.in", "boards", "firmware", "include", "port"]
        .into_iter()
        .chain(PARTS)
    {
        println!("cargo::rerun-if-changed=runtime/{part}");
        find_files(&root, part.into(), &mut paths)?;
    }
    paths.sort();
    let rows = paths.iter().map(|path| format!("({path:?}, include_str!({:?})),\n", root.join(path)));
    let list = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("runtime_files.rs");
    fs::write(list, format!("&[\n{}]\n", rows.collect::<String>()))?;
    Ok(paths)
}

fn find_files(root: &Path, path: String, found: &mut Vec<String>) -> io::Result<()> {
    if root.join(&path).is_file() {
        found.push(path);
        return Ok(());
    }
    for entry in fs::read_dir(root.join(&path))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && name != "tests" && name != "scenarios" {
            find_files(root, format!("{path}/{name}"), found)?;
        }
    }
    Ok(())
}
