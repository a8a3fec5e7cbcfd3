//! The keys of the policy file and their defaults. The comments here become the JSON Schema's.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Glob;
use super::levels::Levels;
use crate::git::Identity;

/// What an automated fix may change.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    /// Protected classes and file kinds that may change, `all` for every one, or `default-branch`.
    pub grant: Vec<String>,
    /// Classes and file kinds that may change at these paths alone.
    pub grant_for: BTreeMap<String, Vec<Glob>>,
    pub footprint: Footprint,
    pub growth: Budgets,
    pub commit: CommitSettings,
    pub levels: Levels,
    /// Classes of your own, or more paths for a built-in one.
    pub protected: BTreeMap<String, Class>,
    pub secrets: Secrets,
    pub feedback: Feedback,
    pub lint: Lint,
    /// Keys that `--profile NAME` lays over the rest. Tables merge, and other values replace.
    #[serde(skip_serializing)]
    #[schemars(with = "BTreeMap<String, Policy>")]
    pub profile: BTreeMap<String, toml::Table>,
}

/// Where a fix may change files.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Footprint {
    /// Globs over the whole path: `*` stays in one folder, `**` crosses, `docs/` means all below.
    pub allow: Vec<Glob>,
    /// Globs that widen a footprint where there is one. Unlike `allow`, they never create one.
    pub extra: Vec<Glob>,
    /// What the pull request's own changes add to the footprint.
    pub pull_request: PullRequestPaths,
    /// Folders that are areas, such as `packages/*`. Otherwise the top folder is the area.
    pub areas: Vec<Glob>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PullRequestPaths {
    /// The areas that it changes, and tests anywhere.
    #[default]
    Areas,
    /// Exactly the files that it changes.
    Files,
    /// Nothing.
    Off,
}

/// Budgets for one patch, and across all rounds on a pull request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Budgets {
    /// Added less deleted lines, outside tests.
    pub net_lines: u32,
    /// Added less deleted lines, in tests.
    pub test_net_lines: u32,
    pub added_lines: u32,
    pub deleted_lines: u32,
    /// The bytes of added lines and of whole binaries.
    pub added_bytes: u32,
    pub files: u32,
    /// Left out of the line counts. Lockfiles always are.
    pub exclude: Vec<Glob>,
    /// Replaces the built-in globs for test folders and file names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<Vec<Glob>>,
    /// Net lines outside tests, across all of patchgate's commits on the pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_net_lines: Option<u32>,
    /// Net lines in tests, across all of patchgate's commits on the pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_test_net_lines: Option<u32>,
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            net_lines: 400,
            test_net_lines: 400,
            added_lines: 5000,
            deleted_lines: 5000,
            added_bytes: 1 << 20,
            files: 200,
            exclude: Vec::new(),
            tests: None,
            total_net_lines: None,
            total_test_net_lines: None,
        }
    }
}

/// The commit that is pushed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Commit")]
pub struct CommitSettings {
    /// `conventional`, `any`, or a regex that the subject of a patch's message must match.
    pub subject: Pattern,
    /// The message when neither `--message` nor the patch has one.
    pub default_message: String,
    /// How many of patchgate's commits may follow each other.
    pub max_rounds: u32,
    /// Which patches wait for a writer's approval, though they pass the rules.
    pub hold: Hold,
    /// `NAME <EMAIL>`. The Actions bot by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<Identity>,
    /// Adds `Signed-off-by` with the commit's author.
    pub sign_off: bool,
    /// More trailers for every commit, each as `Key: value`.
    pub trailers: Vec<String>,
}

impl Default for CommitSettings {
    fn default() -> Self {
        Self {
            subject: Pattern("conventional".into()),
            default_message: "chore: apply automated fix".into(),
            max_rounds: 10,
            hold: Hold::OutsideIssue,
            author: None,
            sign_off: false,
            trailers: Vec::new(),
        }
    }
}

impl CommitSettings {
    pub fn default_subject(&self) -> &str {
        self.default_message
            .trim()
            .lines()
            .next()
            .unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Hold {
    /// The fix for an issue whose author has no write access and is not in `trust`.
    OutsideIssue,
    /// Every patch.
    Always,
    /// None.
    Never,
}

/// Paths that change only when the class is granted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Class {
    pub paths: Vec<Glob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlock: Option<Unlock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Unlock {
    /// Only by a grant.
    Grant,
    /// Also when the pull request already changes this class.
    PullRequest,
    /// Also the very files of this class that the pull request changes.
    ChangedFiles,
    /// For lockfiles: also when the pull request changes the lockfile, or a manifest that it locks.
    Manifest,
}

/// Additions to redaction, and exceptions from the `secret` rule.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Secrets {
    /// Regexes whose matches are masked in logs, reports and comments.
    pub patterns: Vec<Pattern>,
    /// Paths that may gain credential-shaped fixtures. A job's real secrets are refused even there.
    pub allow: Vec<Glob>,
}

/// Whose words reach the agent, and what follows its answer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Feedback {
    /// Logins whose text counts beside that of people with write access, such as `name[bot]`.
    pub trust: Vec<String>,
    /// When a review thread is resolved.
    pub resolve: Resolve,
    /// How many rounds may fail in a row before only a person's `/fix` starts another.
    pub max_failures: NonZeroU32,
    /// How many rounds may follow each other with no new word or push from a person.
    pub max_unattended: NonZeroU32,
    /// Which pull requests get a round for a review, a failed check or a conflict, without a `/fix`.
    pub auto: Auto,
    /// Checks that are neither fixed nor waited for, as globs over their names.
    pub ignore_checks: Vec<String>,
}

impl Default for Feedback {
    fn default() -> Self {
        Self {
            trust: Vec::new(),
            resolve: Resolve::WhenChanged,
            max_failures: const { NonZeroU32::new(5).unwrap() },
            max_unattended: const { NonZeroU32::new(10).unwrap() },
            auto: Auto::OnRequest,
            ignore_checks: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Auto {
    /// After `/fix auto`, and those that patchgate opened for an issue.
    OnRequest,
    /// All of them, until `/fix stop`.
    Always,
}

/// A check's name is no path, so `*` also matches a slash.
pub(super) fn check_glob(text: &str) -> Result<globset::Glob, globset::Error> {
    let mut builder = globset::GlobBuilder::new(text);
    builder.case_insensitive(true).build()
}

impl Feedback {
    pub fn ignores(&self, check: &str) -> bool {
        let mut globs = self.ignore_checks.iter().flat_map(|text| check_glob(text));
        globs.any(|glob| glob.compile_matcher().is_match(check))
    }

    /// Whether `trust` has this login, in any letter case.
    pub fn lists(&self, login: &str) -> bool {
        let mut names = self.trust.iter();
        names.any(|name| name.eq_ignore_ascii_case(login))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Resolve {
    /// When the agent asks for it, and the pushed commit changes the thread's file.
    WhenChanged,
    /// Only people resolve threads.
    Never,
}

/// Exceptions for `patchgate lint`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Lint {
    /// More actions that a trusted job may use, as `owner/repo` or `owner/repo@ref`.
    pub allow_actions: Vec<String>,
    /// More programs that a trusted job may run, by name.
    pub allow_commands: Vec<String>,
    /// Secrets that can push, beside those that a trusted job is seen to use.
    pub push_secrets: Vec<String>,
    /// Other names of the patchgate Action, such as a fork's.
    pub actions: Vec<String>,
    /// Lets the untrusted job have `id-token: write`, to log in to a model's provider.
    pub allow_id_token: bool,
}

/// A regular expression.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl Pattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn compile(&self) -> Option<regex::bytes::Regex> {
        // A file is searched whole, and `^` and `$` are meant for its lines.
        let mut builder = regex::bytes::RegexBuilder::new(&self.0);
        builder.multi_line(true).crlf(true).build().ok()
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match regex::bytes::Regex::new(&text) {
            Ok(_) => Ok(Self(text)),
            Err(error) => {
                let error = error.to_string();
                Err(format!(
                    "not a valid regex: {}",
                    error.rsplit("error: ").next().unwrap_or_default()
                ))
            }
        }
    }
}
