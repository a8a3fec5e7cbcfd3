//! Protected classes: the built-in ones, and matching a path against them.
//!
//! A file system may take `.GitHub/Workflows/x.yml` or `GITHUB~1/workflows/x.yml` for a workflow, and
//! a symlink named `.github` replaces all of them. So a path is folded before it is matched, and a
//! link at the parent of a protected path is protected too.

use std::collections::BTreeSet;

use super::globs::{self, Globs};
use super::{Glob, Policy, fold};
use crate::error::UsageError;
use crate::git::FileMode;

/// Each class with its globs. One that starts with `/` holds at the root only, others at any depth.
const BUILT_IN: &[(&str, &str)] = &[
    (
        "workflows",
        "/.github/workflows/ /.github/actions/ /action.yml /action.yaml /.gitea/workflows/ /.forgejo/workflows/ \
         .gitlab-ci.yml /.gitlab/ci/ /.circleci/ /.buildkite/ /.travis.yml /.drone.yml /.woodpecker.yml /.woodpecker.yaml \
         /.woodpecker/ /.cirrus.yml /.semaphore/ /.teamcity/ /.tekton/ /.azure-pipelines/ /azure-pipelines*.yml \
         /azure-pipelines*.yaml /bitbucket-pipelines.yml /appveyor.yml /.appveyor.yml /cloudbuild.yaml /cloudbuild.yml \
         /buildspec.yml Jenkinsfile",
    ),
    ("github", "/.github/ CODEOWNERS"),
    (
        "lockfiles",
        "*.lock *.lockfile package-lock.json npm-shrinkwrap.json pnpm-lock.yaml bun.lockb .pnp.cjs .pnp.loader.mjs go.sum \
         go.work.sum pylock.toml pylock.*.toml conda-lock.yml gems.locked packages.lock.json verification-metadata.xml \
         Package.resolved .terraform.lock.hcl",
    ),
    (
        "manifests",
        "package.json package.yaml pnpm-workspace.yaml deno.json deno.jsonc Cargo.toml go.mod go.work pyproject.toml setup.py \
         setup.cfg Pipfile requirements*.txt requirements*.in *-requirements.txt requirements/*.txt requirements/*.in \
         constraints*.txt environment.yml environment.yaml pixi.toml Gemfile gems.rb *.gemspec composer.json pom.xml \
         *.gradle *.gradle.kts libs.versions.toml *.sbt ivy.xml deps.edn project.clj *.csproj *.fsproj *.vbproj *.nuspec \
         packages.config Directory.Packages.props Directory.Build.props Directory.Build.targets paket.dependencies \
         Package.swift Podfile pubspec.yaml mix.exs",
    ),
    (
        "release",
        ".releaserc .releaserc.* release.config.* release-please-config.json .release-please-manifest.json \
         .changeset/config.json .release-it.* lerna.json .goreleaser.yml .goreleaser.yaml goreleaser.yml goreleaser.yaml \
         release-plz.toml .release-plz.toml release.toml dist-workspace.toml .bumpversion.cfg .bumpversion.toml \
         jreleaser.yml jreleaser.toml GitVersion.yml .versionrc .versionrc.* .pypirc",
    ),
    (
        "git-config",
        ".gitattributes .gitmodules .gitconfig .lfsconfig .githooks/ .husky/ .huskyrc .huskyrc.* .pre-commit-config.yaml \
         .pre-commit-config.yml prek.toml lefthook.yml lefthook.yaml lefthook.toml .lefthook.* .lefthook/ .overcommit.yml \
         .lintstagedrc .lintstagedrc.* lint-staged.config.* .simple-git-hooks.* .cargo-husky/ captainhook.json grumphp.yml",
    ),
    (
        "toolchain",
        ".npmrc .yarnrc .yarnrc.yml .yarn/releases/ .yarn/plugins/ .pnpmfile.cjs .pnpmfile.mjs bunfig.toml .nvmrc \
         .node-version .cargo/ rust-toolchain rust-toolchain.toml .go-version go.env .python-version pip.conf pip.ini uv.toml \
         poetry.toml .condarc .ruby-version .gemrc .bundle/ .php-version /auth.json .mvn/ mvnw mvnw.cmd gradlew gradlew.bat \
         gradle/wrapper/ gradle.properties .java-version .sdkmanrc /global.json nuget.config dotnet-tools.json .envrc \
         .tool-versions mise.toml .mise.toml .mise/ /flake.nix /shell.nix .devcontainer/ .devcontainer.json \
         .vscode/tasks.json .vscode/settings.json",
    ),
    (
        "agent-config",
        "AGENTS.md AGENTS.override.md AGENT.md CLAUDE.md CLAUDE.local.md GEMINI.md QWEN.md .agents/ .claude/ .codex/ .gemini/ \
         .qwen/ .cursor/ .cursorrules .windsurf/ .windsurfrules .clinerules .clinerules/ .roo/ .continue/ .kiro/ .junie/ \
         .opencode/ opencode.json .aider.conf.yml .mcp.json .vscode/mcp.json /.github/copilot-instructions.md \
         /.github/instructions/ /.github/prompts/ /.github/agents/ /.github/skills/",
    ),
];
/// More of the same. A pull request that changes one of these unlocks that file and not its class,
/// so that a longer list makes no policy looser.
const UNLOCKING_ONLY_THEMSELVES: &[(&str, &str)] = &[
    (
        "workflows",
        "action.yml action.yaml Jenkinsfile.* azure-pipelines*.yml azure-pipelines*.yaml",
    ),
    ("lockfiles", "*-lock.yaml *-lock.yml *-lock.json"),
    (
        "manifests",
        "*_requirements.txt *-requirements.in *_requirements.in conanfile.py conanfile.txt vcpkg.json MODULE.bazel",
    ),
    (
        "toolchain",
        ".bazelrc mise.*.toml .mise.*.toml .yarn/patches/",
    ),
    ("agent-config", "SKILL.md .claude-plugin/"),
];
/// `github` is the rest of `.github`, so that granting `workflows` is enough for these.
const NOT_GITHUB: [&str; 2] = [".github/workflows", ".github/actions"];
/// Spellings of one path with short names that are tried.
const MAX_SPELLINGS: usize = 64;

/// When a glob applies.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Always,
    /// It names a protected folder or a parent of one: anything but a folder is put there.
    ToAnyEntry,
    /// It names some other parent, where an ordinary file is no threat.
    ToLinks,
}

struct Owner {
    class: String,
    reach: Reach,
    unlocks_class: bool,
}

pub struct Classes {
    globs: Globs,
    /// One for each glob.
    owners: Vec<Owner>,
    /// Names in the globs, which a short name may stand for.
    names: BTreeSet<String>,
}

impl Classes {
    pub fn built_in<'n>() -> impl Iterator<Item = &'n str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// A class ignores case, and a glob that is valid as it is written need not be in lower case.
    pub fn check_glob(glob: &Glob) -> Result<(), UsageError> {
        glob.check_protects()?;
        let written = glob.as_str();
        let folded = fold::name(glob.as_str());
        match globs::compile(&folded) {
            Ok(_) => Ok(()),
            Err(error) => Err(UsageError::new(
                format!(
                    "`{written}` is not a valid glob for a class: {}",
                    error.kind()
                ),
                format!(
                    "A class ignores case, and so reads it as `{folded}`. Write it in lower case."
                ),
            )),
        }
    }

    pub fn new(policy: &Policy) -> Result<Self, UsageError> {
        let rooted = |table: &'static [(&str, &str)]| {
            let globs = table.iter().flat_map(|(class, globs)| {
                globs.split_whitespace().map(move |glob| (*class, glob))
            });
            globs.map(|(class, glob)| {
                (
                    class,
                    glob.strip_prefix('/')
                        .map_or(format!("**/{glob}"), str::to_owned),
                )
            })
        };
        let own = policy
            .protected
            .iter()
            .flat_map(|(name, class)| class.paths.iter().map(|glob| (name.as_str(), glob)));
        // A folder that is named without its slash must not go unprotected.
        let below = own
            .clone()
            .filter(|(_, glob)| glob.is_plain_name())
            .map(|(name, glob)| (name, format!("{}/**/*", glob.as_str())));
        let own = own
            .map(|(name, glob)| (name, glob.as_str().to_owned()))
            .chain(below);
        Self::of_globs(
            rooted(BUILT_IN).chain(own),
            rooted(UNLOCKING_ONLY_THEMSELVES),
        )
    }

    /// Each item is a class and a glob. Only the first kind can unlock its whole class.
    pub fn of_globs<'a>(
        unlocking: impl Iterator<Item = (&'a str, String)>,
        others: impl Iterator<Item = (&'a str, String)>,
    ) -> Result<Self, UsageError> {
        let globs = unlocking
            .map(|one| (one, true))
            .chain(others.map(|one| (one, false)));
        let mut patterns = Vec::new();
        let mut owners = Vec::new();
        let mut names = BTreeSet::new();
        for ((class, glob), unlocks_class) in globs {
            let owner = |reach| Owner {
                class: class.to_owned(),
                reach,
                unlocks_class,
            };
            let glob = globs::expanded(&fold::name(&glob));
            for (at, _) in glob
                .match_indices('/')
                .filter(|(at, _)| !glob[..*at].ends_with("**"))
            {
                let parent = &glob[..at];
                let literal = !parent
                    .rsplit('/')
                    .next()
                    .unwrap_or(parent)
                    .contains(['*', '?']);
                // A slash between braces is no boundary.
                if !parent.contains(['{', '[', '\\']) || globs::compile(parent).is_ok() {
                    patterns.push(parent.to_owned());
                    let is_folder = literal && glob.ends_with("/**");
                    owners.push(owner(if is_folder {
                        Reach::ToAnyEntry
                    } else {
                        Reach::ToLinks
                    }));
                }
            }
            names.extend(glob.split('/').map(str::to_owned));
            patterns.push(glob);
            owners.push(owner(Reach::Always));
        }
        Ok(Self {
            globs: Globs::new(patterns)?,
            owners,
            names,
        })
    }

    /// The classes of `path`. `put` is what the change leaves there.
    pub fn of(&self, path: &[u8], put: Option<FileMode>) -> BTreeSet<&str> {
        self.owners_of(path, put)
            .into_iter()
            .map(|owner| owner.class.as_str())
            .collect()
    }

    /// The classes that a change of `path` can unlock as a whole.
    pub fn unlocked_by(&self, path: &[u8]) -> impl Iterator<Item = &str> {
        let owners = self.owners_of(path, None).into_iter();
        owners
            .filter(|owner| owner.unlocks_class)
            .map(|owner| owner.class.as_str())
    }

    fn owners_of(&self, path: &[u8], put: Option<FileMode>) -> Vec<&Owner> {
        let mut owners = Vec::new();
        let folded = fold::path(path);
        // Folding takes out a backslash, a colon or a final space, which a glob may name.
        let as_written = fold::name(&String::from_utf8_lossy(path));
        let as_written = (as_written != folded).then_some(as_written);
        for spelling in self.spellings(folded).into_iter().chain(as_written) {
            let below = |folder: &&str| {
                spelling
                    .strip_prefix(*folder)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            for owner in self
                .globs
                .matching(&spelling)
                .into_iter()
                .map(|n| &self.owners[n])
            {
                let counts = match owner.reach {
                    Reach::Always => true,
                    Reach::ToAnyEntry => put.is_some(),
                    Reach::ToLinks => put.is_some_and(|mode| !mode.is_regular()),
                };
                if counts
                    && !(owner.class == "github"
                        && NOT_GITHUB.iter().any(below)
                        && !spelling.ends_with("/codeowners"))
                {
                    owners.push(owner);
                }
            }
        }
        owners
    }

    /// `path`, and `path` with each short name replaced by the names that it may stand for.
    fn spellings(&self, path: String) -> Vec<String> {
        if !path.contains('~') {
            return vec![path];
        }
        let mut spellings = vec![Vec::new()];
        for part in path.split('/') {
            let short = fold::short_name(part);
            let stands_for = |long: &&String| {
                // `*.lock` stands for any stem.
                short.is_some_and(|short| fold::abbreviates(short, &long.replacen('*', short.0, 1)))
            };
            let choices: Vec<_> = self
                .names
                .iter()
                .filter(stands_for)
                .map(String::as_str)
                .chain([part])
                .collect();
            let extended = choices.iter().flat_map(|choice| {
                spellings
                    .iter()
                    .map(move |head| [&head[..], &[*choice]].concat())
            });
            spellings = extended.take(MAX_SPELLINGS).collect();
        }
        spellings.iter().map(|parts| parts.join("/")).collect()
    }
}
