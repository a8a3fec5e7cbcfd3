//! What a file is, by its name.

use crate::git::tree;
use crate::policy::fold;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npm,
    Cargo,
    Go,
    Pyproject,
    Pipfile,
    Requirements,
    JsonLockfile,
    TomlLockfile,
    TextLockfile,
    /// A package manager's settings.
    Settings,
    UnreadLockfile,
    Unread,
}

const SETTINGS: &str = ".npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs .pnpmfile.mjs bunfig.toml \
    pip.conf pip.ini uv.toml poetry.toml .condarc go.env .gemrc nuget.config";
const SETTINGS_FOLDERS: [&str; 3] = [".cargo/config", ".bundle/", ".yarn/"];
const JSON_LOCKFILES: &str =
    "composer.lock pipfile.lock deno.lock flake.lock conan.lock package.resolved";
const TOML_LOCKFILES: &str = "cargo.lock uv.lock poetry.lock pdm.lock";
/// These are plain data, and spell out each source. `mix.lock`, for one, is a program.
const TEXT_LOCKFILES: &str = "yarn.lock pnpm-lock.yaml bun.lock go.sum go.work.sum gemfile.lock \
    gems.locked podfile.lock pubspec.lock pixi.lock conda-lock.yml paket.lock .terraform.lock.hcl";

impl Format {
    /// `None` if such a file says nothing of dependencies.
    pub fn of(class: &str, path: &[u8]) -> Option<Self> {
        let path = fold::path(path);
        let name = path.rsplit('/').next().unwrap_or_default();
        let extension = name.rsplit('.').next().unwrap_or_default();
        let is_in = |names| super::lists(names, name);
        let is_below = |folder: &&str| path.contains(folder);
        Some(match class {
            "manifests" => match (name, extension) {
                ("package.json", _) => Self::Npm,
                ("cargo.toml", _) => Self::Cargo,
                ("go.mod" | "go.work", _) => Self::Go,
                ("pyproject.toml", _) => Self::Pyproject,
                ("pipfile", _) => Self::Pipfile,
                ("conanfile.txt" | "cmakelists.txt", _) => Self::Unread,
                (_, "txt" | "in") => Self::Requirements,
                _ => Self::Unread,
            },
            "lockfiles" if extension == "json" || is_in(JSON_LOCKFILES) => Self::JsonLockfile,
            "lockfiles" if extension == "toml" || is_in(TOML_LOCKFILES) => Self::TomlLockfile,
            "lockfiles" if extension == "lockfile" || is_in(TEXT_LOCKFILES) => Self::TextLockfile,
            "lockfiles" => Self::UnreadLockfile,
            "toolchain" if is_in(SETTINGS) || SETTINGS_FOLDERS.iter().any(is_below) => {
                Self::Settings
            }
            _ => return None,
        })
    }
}

/// The names of the files that may lock the manifest at `path`.
pub fn lockfiles_of(path: &[u8]) -> &'static [&'static str] {
    match tree::split(path).1 {
        b"package.json" | b"package.yaml" | b"pnpm-workspace.yaml" => &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "pnpm-lock.yaml",
            "yarn.lock",
            "bun.lock",
            "bun.lockb",
            "deno.lock",
        ],
        b"deno.json" | b"deno.jsonc" => &["deno.lock"],
        b"Cargo.toml" => &["Cargo.lock"],
        b"go.mod" | b"go.work" => &["go.sum", "go.work.sum"],
        b"pyproject.toml" => &[
            "uv.lock",
            "poetry.lock",
            "pdm.lock",
            "pylock.toml",
            "pixi.lock",
        ],
        b"Pipfile" => &["Pipfile.lock"],
        b"pixi.toml" => &["pixi.lock"],
        b"environment.yml" | b"environment.yaml" => &["conda-lock.yml"],
        b"gems.rb" => &["gems.locked"],
        b"composer.json" => &["composer.lock"],
        b"Package.swift" => &["Package.resolved"],
        b"Podfile" => &["Podfile.lock"],
        b"pubspec.yaml" => &["pubspec.lock"],
        b"mix.exs" => &["mix.lock"],
        b"MODULE.bazel" => &["MODULE.bazel.lock"],
        b"conanfile.py" | b"conanfile.txt" => &["conan.lock"],
        b"flake.nix" => &["flake.lock"],
        b"mise.toml" => &["mise.lock"],
        b"build.gradle" | b"build.gradle.kts" | b"libs.versions.toml" => &["gradle.lockfile"],
        name if name == b"Gemfile" || name.ends_with(b".gemspec") => &["Gemfile.lock"],
        name if name.ends_with(b"proj") => &["packages.lock.json"],
        _ => &[],
    }
}

/// If the manifest at `path` sets versions for the projects below a folder: that folder, and the
/// name of their lockfiles. In other ecosystems, a nested lockfile marks an independent project.
pub fn governed_by(path: &[u8]) -> Option<(&[u8], &'static str)> {
    let (folder, name) = tree::split(path);
    Some(match name {
        b"Directory.Packages.props" | b"Directory.Build.props" | b"Directory.Build.targets" => {
            (folder, "packages.lock.json")
        }
        b"go.mod" | b"go.work" => (folder, "go.sum"),
        b"build.gradle" | b"build.gradle.kts" => (folder, "gradle.lockfile"),
        b"libs.versions.toml" => match tree::split(folder) {
            (project, b"gradle") => (project, "gradle.lockfile"),
            _ => (folder, "gradle.lockfile"),
        },
        _ => return None,
    })
}
