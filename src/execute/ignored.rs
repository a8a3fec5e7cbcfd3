//! New source files that `.gitignore` hides. The gates see them, and the pushed commit lacks them.
//!
//! Nearly all that is ignored is a cache or a build's output. So a file counts only if it is named
//! like source and lies where people write source.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use patchgate_core::error::Failure;
use patchgate_core::git::tree;

use super::git::{PrivateGit, fields};
use crate::files::entries_in;

const SOURCE_ENDINGS: &str = "astro bash c cc cjs clj cpp cs css cts dart erl ex exs fs go graphql \
    groovy h hpp hs java jl js jsx kt kts lua m mjs ml mts php pl proto py pyi r rb rs scala scss \
    sh sql svelte swift tf ts tsx vue zig";
/// Caches wherever they are. So is every folder whose name starts with a dot.
const CACHES: [&str; 10] = [
    "__pycache__",
    "bower_components",
    "coverage",
    "dist",
    "htmlcov",
    "node_modules",
    "site-packages",
    "storybook-static",
    "vendor",
    "venv",
];
/// Output beside a project's manifest. Deeper down, these are ordinary names for a module.
const OUTPUTS: [&str; 9] = [
    "_build", "_site", "bin", "build", "deps", "obj", "out", "target", "tmp",
];
const MANIFESTS: [&str; 11] = [
    ".csproj",
    "CMakeLists.txt",
    "Cargo.toml",
    "Makefile",
    "build.gradle",
    "build.gradle.kts",
    "mix.exs",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.py",
];
/// Tools leave these in a folder of their own.
const CACHE_SIGNS: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg"];
/// An ignored folder with more entries than this was filled by a tool.
const MAX_ENTRIES: usize = 100;

/// The ignored source files that are not in our index.
pub fn sources(git: &PrivateGit) -> Result<BTreeSet<BString>, Failure> {
    let list = "ls-files -z --others --ignored --exclude-standard --directory";
    let listing = git.run(&Vec::from_iter(list.split(' ')))?;
    let mut found = BTreeSet::new();
    for path in fields(&listing) {
        let folder = path.strip_suffix(b"/");
        let mut folders = tree::parents(folder.unwrap_or(path)).chain(folder);
        if folders.any(|folder| is_cache(git, folder)) {
            continue;
        }
        match folder {
            Some(folder) => found.extend(files_below(git, folder)),
            None => found.extend([path.into()]),
        }
    }
    found.retain(|path| is_source(git, path));
    Ok(found)
}

/// None, if there are too many.
fn files_below(git: &PrivateGit, folder: &[u8]) -> Vec<BString> {
    let mut files = Vec::new();
    let mut folders = vec![BString::from(folder)];
    let mut count = 0;
    while let Some(folder) = folders.pop() {
        for name in names_in(git.on_disk(&folder)) {
            count += 1;
            if count > MAX_ENTRIES {
                return Vec::new();
            }
            let path = tree::join(&folder, &name);
            if git.has_file(&path) {
                files.push(path);
            } else if !is_cache(git, &path) {
                folders.push(path);
            }
        }
    }
    files
}

fn is_cache(git: &PrivateGit, folder: &[u8]) -> bool {
    let (parent, name) = tree::split(folder);
    let is_one_of = |names: &[&str]| names.iter().any(|known| known.as_bytes() == name);
    let is_manifest = |name: Vec<u8>| MANIFESTS.iter().any(|known| name.ends_with_str(known));
    let is_project = || parent.is_empty() || names_in(git.on_disk(parent)).any(is_manifest);
    let has_sign = |sign: &&str| git.on_disk(folder).join(sign).exists();
    name.starts_with(b".")
        || is_one_of(&CACHES)
        || is_one_of(&OUTPUTS) && is_project()
        || CACHE_SIGNS.iter().any(has_sign)
}

fn is_source(git: &PrivateGit, path: &[u8]) -> bool {
    let Some((stem, ending)) = path.rsplit_once_str(".") else {
        return false;
    };
    let is_known = |known: &str| known.as_bytes().eq_ignore_ascii_case(ending);
    let is_compiled_from = |source: &str| git.has_file(&[stem, source.as_bytes()].concat());
    let is_generated = match ending {
        b"js" => is_compiled_from(".ts") || is_compiled_from(".tsx"),
        b"css" => is_compiled_from(".scss"),
        b"ts" => stem.ends_with(b".d"),
        b"py" => stem.ends_with(b"_version") || stem.contains_str("_pb2"),
        _ => false,
    };
    SOURCE_ENDINGS.split_whitespace().any(is_known) && !is_generated
}

fn names_in(folder: PathBuf) -> impl Iterator<Item = Vec<u8>> {
    entries_in(folder).map(|entry| entry.file_name().into_encoded_bytes())
}
