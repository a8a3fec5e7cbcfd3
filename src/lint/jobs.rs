//! Workflows as a flat list of jobs, with local reusable workflows followed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Diagnostic;
use super::expression::{self, ANY, Reference};
use super::yaml::{self, Node};
use crate::files;

/// GitHub allows ten levels of reusable workflows, and 50 of them in a run.
const MAX_DEPTH: usize = 10;
const MAX_JOBS: usize = 2000;

pub struct Workflow {
    pub file: PathBuf,
    pub root: Rc<Node>,
}

impl Workflow {
    pub fn read(file: &Path) -> Result<Rc<Self>, Diagnostic> {
        let unreadable = |line, cause: String| {
            let hint = "Fix the file; what cannot be read cannot be checked.";
            Diagnostic::error("unreadable", file, line, &cause, hint)
        };
        let source = files::read_document(file).map_err(|error| unreadable(1, error.message))?;
        let root = yaml::parse(&source)
            .map_err(|(line, cause)| unreadable(line, format!("not valid YAML: {cause}")))?;
        Ok(Rc::new(Self {
            file: file.into(),
            root,
        }))
    }

    pub fn triggers(&self) -> Vec<&str> {
        self.root.get("on").map(|on| on.names()).unwrap_or_default()
    }

    pub fn has_any_trigger(&self, events: &[&str]) -> bool {
        self.triggers().iter().any(|event| events.contains(event))
    }

    /// Its entry under `workflow_run.workflows`. GitHub reads that as a pattern, and rejects a bare `C++`.
    pub fn pattern(&self) -> String {
        let file = self.file.file_name().unwrap_or_default();
        let name = match self.root.text_of("name") {
            "" => format!("{}/{}", super::WORKFLOWS, file.display()),
            name => name.into(),
        };
        let escaped = |name: String, sign| name.replace(sign, &format!("\\{sign}"));
        r"\*?+![]".chars().fold(name, escaped)
    }

    /// The folder that `./` in a `uses` stands for.
    pub fn repository(&self) -> &Path {
        let github = self
            .file
            .ancestors()
            .find(|folder| folder.ends_with(".github"));
        github.and_then(Path::parent).unwrap_or(Path::new(""))
    }
}

pub struct WorkflowJob {
    pub workflow: Rc<Workflow>,
    pub key: Rc<Node>,
    pub node: Rc<Node>,
    /// The job whose `uses` brought this one in.
    pub caller: Option<usize>,
    /// The workflow file that started the run.
    pub entry: Rc<Workflow>,
}

impl WorkflowJob {
    pub fn error(&self, rule: &'static str, line: usize, message: &str, hint: &str) -> Diagnostic {
        Diagnostic::error(rule, &self.workflow.file, line, message, hint)
    }

    pub fn steps(&self) -> &[Rc<Node>] {
        self.node.get("steps").map_or(&[], |steps| steps.items())
    }

    /// The job, and what its workflow gives to every job.
    pub fn parts(&self) -> impl Iterator<Item = &Rc<Node>> {
        [
            self.workflow.root.get("env"),
            self.workflow.root.get("defaults"),
            Some(&self.node),
        ]
        .into_iter()
        .flatten()
    }

    /// The `env` maps that a step sees, nearest first.
    pub fn environments<'a>(&'a self, step: &'a Node) -> impl Iterator<Item = &'a Rc<Node>> {
        [step, &self.node, &self.workflow.root]
            .into_iter()
            .filter_map(|node| node.get("env"))
    }
}

/// Where a value comes from, once inputs and mapped secrets are traced back.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// In lower case.
    Secret(String),
    AllSecrets,
    OutputOf(usize),
}

#[derive(Default)]
pub struct Jobs {
    pub all: Vec<WorkflowJob>,
    pub findings: Vec<Diagnostic>,
    /// Files that were reached through a `uses`.
    pub called: BTreeSet<PathBuf>,
}

impl Jobs {
    pub fn add(&mut self, workflow: &Rc<Workflow>, entry: &Rc<Workflow>, caller: Option<usize>) {
        for (key, node) in workflow.root.pairs_of("jobs") {
            let index = self.all.len();
            self.all.push(WorkflowJob {
                workflow: workflow.clone(),
                key: key.clone(),
                node: node.clone(),
                caller,
                entry: entry.clone(),
            });
            let Some((uses, path)) = node
                .get("uses")
                .and_then(|uses| Some((uses, local_path(uses.text())?)))
            else {
                continue;
            };
            if self.callers(index).count() > MAX_DEPTH || index > MAX_JOBS {
                let message = "reusable workflows call each other too deeply";
                let error =
                    self.all[index].error("unreadable", uses.line, message, "Remove the loop.");
                self.findings.push(error);
                continue;
            }
            match Workflow::read(&workflow.repository().join(path)) {
                Ok(called) => {
                    self.called.extend(called.file.canonicalize());
                    self.add(&called, entry, Some(index));
                }
                Err(finding) => self.findings.push(finding),
            }
        }
    }

    /// The job at `index`, then the jobs that call it, nearest first.
    pub fn callers(&self, index: usize) -> impl Iterator<Item = &WorkflowJob> {
        std::iter::successors(self.all.get(index), |job| self.all.get(job.caller?))
    }

    /// The text of a value in job `index`, with an input of its workflow filled in. `None` if blank.
    pub fn text_as_called(&self, index: usize, value: &Rc<Node>) -> Option<String> {
        let mut value = value.clone();
        for (job, caller) in self.callers(index).zip(self.callers(index).skip(1)) {
            let declared = job.workflow.root.at(&["on", "workflow_call", "inputs"]);
            value = passed_value(&value, &caller.node, declared)?;
        }
        Some(value.text().trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Everything that the texts below `node` read, each with its line. `node` is part of job `index`.
    pub fn sources(&self, index: usize, node: &Node) -> Vec<(usize, Source)> {
        let mut found = Vec::new();
        for (text, is_condition) in node.texts() {
            for reference in expression::references(text.text(), is_condition) {
                let line = text.line_at(reference.offset);
                found.extend(
                    self.trace(index, &reference.parts())
                        .into_iter()
                        .map(|source| (line, source)),
                );
            }
        }
        found
    }

    fn trace(&self, index: usize, path: &[&str]) -> BTreeSet<Source> {
        let job = &self.all[index];
        let name = path.get(1).copied().filter(|name| *name != ANY);
        let passed = |key: &str| -> BTreeSet<Source> {
            let given = job
                .caller
                .and_then(|caller| Some((caller, self.all[caller].node.get(key)?)));
            let value = given.and_then(|(caller, map)| {
                Some((caller, name.map_or(Some(map), |name| map.get(name))?))
            });
            value
                .into_iter()
                .flat_map(|(caller, node)| self.sources(caller, node))
                .map(|(_, source)| source)
                .collect()
        };
        let secret = name.map_or(Source::AllSecrets, |name| Source::Secret(name.into()));
        match (path[0], job.caller) {
            ("secrets", Some(caller)) if self.inherits(caller) => self.trace(caller, path),
            ("secrets", Some(_)) => {
                let mut sources = passed("secrets");
                // What no caller passes can still be a secret of the job's own environment.
                if sources.is_empty() && job.node.get("environment").is_some() {
                    sources.insert(secret);
                }
                sources
            }
            ("secrets", None) => [secret].into(),
            ("inputs", _) => passed("with"),
            ("needs", _) if path.get(2) != Some(&"result") => {
                let needed = job
                    .node
                    .get("needs")
                    .map(|needs| needs.names())
                    .unwrap_or_default();
                let wanted = |id: &str| {
                    name.map_or(
                        needed.iter().any(|other| other.eq_ignore_ascii_case(id)),
                        |name| name.eq_ignore_ascii_case(id),
                    )
                };
                let siblings = self
                    .all
                    .iter()
                    .enumerate()
                    .filter(|(_, other)| Rc::ptr_eq(&other.workflow, &job.workflow));
                siblings
                    .filter(|(_, other)| wanted(other.key.text()))
                    .flat_map(|(n, _)| self.outputs(n, path.get(3).copied()))
                    .collect()
            }
            _ => BTreeSet::new(),
        }
    }

    /// The jobs behind one output, or all outputs, of job `index`.
    fn outputs(&self, index: usize, name: Option<&str>) -> Vec<Source> {
        let inner: Vec<_> = self
            .all
            .iter()
            .enumerate()
            .filter(|(_, job)| job.caller == Some(index))
            .collect();
        let Some(declared) = inner
            .first()
            .and_then(|(_, job)| job.workflow.root.at(&["on", "workflow_call", "outputs"]))
        else {
            return vec![Source::OutputOf(index)];
        };
        let texts = name
            .and_then(|name| declared.get(name))
            .unwrap_or(declared)
            .texts();
        let references: Vec<_> = texts
            .iter()
            .flat_map(|(text, _)| expression::references(text.text(), false))
            .collect();
        let named = |id: &str| {
            references.iter().any(|r| {
                r.path[0] == "jobs"
                    && r.path
                        .get(1)
                        .is_none_or(|job| job == ANY || job.eq_ignore_ascii_case(id))
            })
        };
        inner
            .iter()
            .filter(|(_, job)| named(job.key.text()))
            .flat_map(|(n, _)| self.outputs(*n, None))
            .collect()
    }

    pub fn inherits(&self, index: usize) -> bool {
        let secrets = self.all[index].node.text_of("secrets");
        secrets.eq_ignore_ascii_case("inherit")
    }
}

/// If `value` is only `${{ inputs.NAME }}`, what `caller` passes for it, or else its default.
pub fn passed_value(
    value: &Rc<Node>,
    caller: &Node,
    declared: Option<&Rc<Node>>,
) -> Option<Rc<Node>> {
    let reference = expression::sole_reference(value.text());
    match reference.as_ref().map(Reference::parts).as_deref() {
        Some(&["inputs", name]) if name != ANY => {
            let default = declared.and_then(|inputs| inputs.at(&[name, "default"]));
            caller.at(&["with", name]).or(default).cloned()
        }
        _ => Some(value.clone()),
    }
}

/// In lower case.
pub fn secret_names(sources: impl IntoIterator<Item = (usize, Source)>) -> BTreeSet<String> {
    let name = |(_, source)| match source {
        Source::Secret(name) => Some(name),
        _ => None,
    };
    sources.into_iter().filter_map(name).collect()
}

/// The path of a `uses` that names something in this repository.
pub fn local_path(uses: &str) -> Option<&str> {
    let uses = uses.trim();
    uses.strip_prefix("./")
        .or(uses.strip_prefix("$/"))
        .or((uses == ".").then_some(""))
}
