//! Whether a word of a trusted job names the artifact.
//!
//! The artifact is somewhere in `RUNNER_TEMP`. So every path there counts, but for the files that the
//! job writes itself, outside the folders that it downloads to.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::expression;
use super::jobs::WorkflowJob;
use super::roles::action_name;
use super::shell::{self, Simple};
use super::yaml::Node;

/// Where the artifact is, or what is in it. In lower case.
const SIGNS: &[&str] = &[
    "runner_temp",
    "runner.temp",
    "/_temp/",
    "download-path",
    "patchgate-out",
    "fix.patch",
    "withheld.patch",
    "verdict.txt",
    "report.md",
    "answer.json",
];
const TEMP: &str = "$runner_temp";
/// One variable may be made of another, this many times.
const MAX_HOPS: usize = 4;
/// Variables that repeat each other could otherwise grow without end.
const MAX_VARIABLES: usize = 64;

static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$(?:\{([a-z0-9_]+)\}|([a-z0-9_]+))").ok());

pub struct Artifact<'a> {
    job: &'a WorkflowJob,
    /// `name=value`, from any script of the job.
    assignments: Vec<String>,
    own_files: BTreeSet<String>,
}

impl<'a> Artifact<'a> {
    pub fn of(job: &'a WorkflowJob) -> Self {
        let mut commands: Vec<(&Node, Simple)> = Vec::new();
        for step in job.steps() {
            let script = shell::commands(step.text_of("run")).unwrap_or_default();
            commands.extend(script.into_iter().map(|command| (&**step, command)));
        }
        let mut artifact = Self {
            job,
            assignments: commands
                .iter()
                .flat_map(|(_, command)| command.assignments.clone())
                .collect(),
            own_files: BTreeSet::new(),
        };
        let downloads = artifact.download_folders();
        for (step, command) in &commands {
            for file in &command.outputs {
                let file = artifact.expand(step, file);
                let is_plain = file
                    .strip_prefix(TEMP)
                    .is_some_and(|rest| !rest.contains(['$', '*']) && !rest.contains("/."));
                if is_plain && !downloads.iter().any(|folder| file.starts_with(folder)) {
                    artifact.own_files.insert(file);
                }
            }
        }
        artifact
    }

    /// Also through variables, a working folder, or the output of a download.
    pub fn is_named(&self, step: &Node, text: &str) -> bool {
        let expanded = self.expand(step, text);
        let value = expanded
            .split_once('=')
            .map_or(&*expanded, |(_, value)| value);
        if self.own_files.contains(value) {
            return false;
        }
        let has_sign = |text: &str| SIGNS.iter().any(|sign| text.contains(sign));
        let folder = step.get("working-directory").or(self.job.node.at(&[
            "defaults",
            "run",
            "working-directory",
        ]));
        let runs_in_artifact = step.get("run").is_some()
            && folder.is_some_and(|folder| has_sign(&self.expand(step, folder.text())));
        has_sign(&expanded) || (runs_in_artifact && !text.starts_with('$'))
    }

    /// Each ends in a slash.
    fn download_folders(&self) -> Vec<String> {
        let folder = |step: &Node| {
            let path = step.at(&["with", "path"])?;
            let downloads = action_name(step.get("uses")?.text()).contains("download");
            downloads.then(|| {
                format!(
                    "{}/",
                    self.expand(step, path.text().trim())
                        .trim_end_matches(['/', '.'])
                )
            })
        };
        self.job
            .steps()
            .iter()
            .filter_map(|step| folder(step))
            .collect()
    }

    /// `text` in lower case and in one spelling, with the values of the variables that are known.
    fn expand(&self, step: &Node, text: &str) -> String {
        let mut text = as_shell(text);
        for _ in 0..MAX_HOPS {
            let Some(variable) = VARIABLE.as_ref() else {
                break;
            };
            let replace = |found: &Captures| {
                let name = found
                    .get(1)
                    .or(found.get(2))
                    .map_or("", |name| name.as_str());
                self.value_of(step, name).unwrap_or(format!("${name}"))
            };
            text = variable
                .replacen(&text, MAX_VARIABLES, replace)
                .into_owned();
        }
        // `${A:-b}` and its like are left as they are, so their variables' values go after them.
        for (name, value) in self.job.environments(step).flat_map(|map| map.pairs()) {
            if text.contains(&format!("${{{}", name.text().to_lowercase())) {
                text += &as_shell(value.text());
            }
        }
        text.replace("//", "/")
    }

    /// All that it may hold, joined.
    fn value_of(&self, step: &Node, name: &str) -> Option<String> {
        let inherited = self.job.environments(step).filter_map(|map| map.get(name));
        let assigned = self
            .assignments
            .iter()
            .filter_map(|word| word.split_once('='));
        let values: BTreeSet<_> = assigned
            .filter(|(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
            .chain(inherited.map(|value| value.text()))
            .map(as_shell)
            .collect();
        (!values.is_empty()).then(|| Vec::from_iter(values).join(" "))
    }
}

/// In lower case, with what each `${{ }}` reads written as a shell variable.
fn as_shell(text: &str) -> String {
    let mut written = String::new();
    let mut at = 0;
    for span in expression::spans(text) {
        written += &text[at..span.start];
        at = span.end;
        for reference in expression::references(&text[span.clone()], false) {
            written += &match reference.parts()[..] {
                ["runner", "temp"] => "${runner_temp}".into(),
                ["env", name] => format!("${{{name}}}"),
                _ => format!("$({})", reference.path.join(".")),
            };
        }
        if expression::sole_reference(&text[span.clone()]).is_none() {
            written += &format!("$({})", &text[span].replace('$', ""));
        }
    }
    (written + &text[at..]).to_lowercase()
}
