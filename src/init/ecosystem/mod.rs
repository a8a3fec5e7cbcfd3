//! A repository's language and tools, from the files at its root, and the commands that fit them.
//!
//! A command is given only where the project names its tool. A guessed formatter would rewrite
//! files that nobody formats, on every pull request.
//!
//! `execute` gives its commands a fresh HOME. So each set-up installs into the checkout or into
//! `RUNNER_TEMP`, where an agent without a network still finds the dependencies.

mod dotnet;
mod go;
mod jvm;
mod make;
mod node;
mod pre_commit;
mod python;
pub(super) mod root;
mod rust;

use std::path::Path;

use self::root::Root;

#[derive(Default)]
pub struct Ecosystem {
    pub name: &'static str,
    /// A step that installs the version of the language that the repository names, or nothing.
    /// It uses no cache, since the job that would save one runs untrusted code.
    pub toolchain: String,
    /// Fetches all that an agent, the gate and the refresh need. May be empty.
    pub install: String,
    /// Fetches what the formatter needs, even with a stale lockfile. May be empty.
    pub formatter_install: String,
    pub formatter: Option<String>,
    /// One line, and only where the repository shows how its tests are run.
    pub gate: Option<String>,
    /// Brings the lockfile up to date.
    pub refresh: Option<String>,
}

impl Ecosystem {
    /// Node.js comes last: beside another language, a `package.json` is often only for tools.
    pub fn of(root: &Path) -> Option<Self> {
        let root = Root(root);
        let languages = [
            rust::detect,
            go::detect,
            jvm::gradle,
            jvm::maven,
            dotnet::detect,
            python::detect,
            node::detect,
        ];
        let language = languages.iter().find_map(|detect| detect(&root));
        make::add_to(pre_commit::add_to(language, &root), &root)
    }
}

/// Sets a variable in this step and the later ones. The shell expands `value`.
fn export(variable: &str, value: &str) -> String {
    format!("export {variable}=\"{value}\"\necho \"{variable}=${variable}\" >> \"$GITHUB_ENV\"")
}

/// Points a tool at a folder that outlasts the step's HOME.
fn in_runner_temp(variable: &str, folder: &str) -> String {
    export(variable, &format!("$RUNNER_TEMP/{folder}"))
}

/// Puts a folder on PATH in the later steps.
fn on_path(folder: &str) -> String {
    format!("echo \"{folder}\" >> \"$GITHUB_PATH\"")
}

/// Joins commands, less the empty ones.
fn script(parts: &[&str]) -> String {
    let parts = parts.iter().copied().filter(|part| !part.is_empty());
    Vec::from_iter(parts).join("\n")
}

/// Whether a name from the project's files means the same to a shell, to YAML and to the runner.
fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|sign| sign.is_ascii_alphanumeric() || "._-".contains(sign))
}
