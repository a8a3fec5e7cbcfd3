//! What a job that holds the token may contain. Anything that is not listed is an error.

use patchgate_core::policy::Policy;

use super::Diagnostic;
use super::artifact::Artifact;
use super::expression;
use super::jobs::{WorkflowJob, local_path};
use super::roles::{action_name, is_listed, is_our_action, is_our_program};
use super::shell::{self, Simple};
use super::yaml::Node;

const JOB_KEYS: &[&str] = &[
    "name",
    "needs",
    "if",
    "runs-on",
    "permissions",
    "environment",
    "concurrency",
    "outputs",
    "env",
    "defaults",
    "timeout-minutes",
    "steps",
    "strategy",
    "continue-on-error",
    "cache-mode",
];
/// Beside ours, and checkout and download-artifact in their safe forms.
const ACTIONS: &[&str] = &["actions/create-github-app-token"];
/// Beside patchgate. None of these runs or reads a file.
pub const PROGRAMS: &[&str] = &[
    "", "echo", "printf", "test", "[", "[[", "for", "case", "true", "false", ":", "exit", "break",
    "continue", "set", "export",
];
const GH_COMMANDS: &[&str] = &[
    "pr comment",
    "pr edit",
    "pr ready",
    "pr view",
    "issue comment",
    "issue edit",
    "issue view",
];
/// Variables that make a shell, Node or the loader run code. One that ends in `_` is a prefix.
const CODE_VARIABLES: &[&str] = &[
    "BASH_ENV",
    "BASH_FUNC_",
    "LD_PRELOAD",
    "LD_AUDIT",
    "LD_LIBRARY_PATH",
    "DYLD_",
    "NODE_OPTIONS",
    "PATH",
    "SHELLOPTS",
    "PS4",
];
/// Events on which a plain checkout is the pull request's code.
pub const PULL_EVENTS: &[&str] = &[
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "merge_group",
];

const MOVE_IT: &str = "Move it to the execute job or to one without the token.";
const ONLY_OURS: &str =
    "Let `patchgate publish` read it. Its outputs give the decision and the inert report as files.";

pub fn check(job: &WorkflowJob, policy: &Policy) -> Vec<Diagnostic> {
    let mut check = Inspection {
        job,
        policy,
        artifact: Artifact::of(job),
        findings: Vec::new(),
    };
    for (key, value) in job
        .node
        .pairs()
        .iter()
        .filter(|(key, _)| !JOB_KEYS.contains(&key.text()))
    {
        let image = value.get("image").unwrap_or(value).text();
        if !is_listed(&policy.lint.allow_actions, &format!("docker://{image}")) {
            check.error(
                "trusted-step",
                key.line,
                &format!(
                    "a trusted job has `{}`, which runs other code beside the token",
                    key.text()
                ),
                MOVE_IT,
            );
        }
    }
    job.steps().iter().for_each(|step| check.step(step));
    check.findings
}

struct Inspection<'a> {
    job: &'a WorkflowJob,
    policy: &'a Policy,
    artifact: Artifact<'a>,
    findings: Vec<Diagnostic>,
}

impl Inspection<'_> {
    fn error(&mut self, rule: &'static str, line: usize, message: &str, fix: &str) {
        self.findings.push(self.job.error(rule, line, message, fix));
    }

    fn step(&mut self, step: &Node) {
        for environment in self.job.environments(step) {
            if !environment.text().is_empty() {
                self.error(
                    "trusted-step",
                    environment.line,
                    "the variables of a trusted job are computed",
                    "Write each one out.",
                );
            }
            environment
                .pairs()
                .iter()
                .for_each(|(name, value)| self.variable(name.text(), value.text(), name.line));
        }
        match (step.get("uses"), step.get("run")) {
            (Some(uses), _) => self.action(step, uses),
            (None, Some(script)) => self.script(step, script),
            (None, None) => self.error(
                "trusted-step",
                step.line,
                "a trusted job has a step of an unknown kind",
                "Remove it.",
            ),
        }
    }

    fn variable(&mut self, name: &str, value: &str, line: usize) {
        let upper = name.to_uppercase();
        if CODE_VARIABLES
            .iter()
            .any(|known| upper == *known || known.ends_with('_') && upper.starts_with(known))
            || name.contains("${{")
        {
            self.error(
                "trusted-step",
                line,
                &format!("a trusted job sets `{name}`, which can run other code"),
                "Remove it.",
            );
        } else if upper == "PATCHGATE_BINARY" {
            self.binary(value, line);
        }
    }

    /// The program itself must not come from the workspace or the artifact.
    fn binary(&mut self, path: &str, line: usize) {
        let fixed = path.starts_with('/')
            && !path.contains('$')
            && !path.contains("/work/")
            && !path.contains("/_work/");
        if path != "patchgate" && !fixed {
            let fix =
                "Use the Action, or a patchgate that is installed on the runner at a fixed path.";
            self.error(
                "trusted-step",
                line,
                &format!("a trusted job runs `{path}`, which may be a build of branch code"),
                fix,
            );
        }
    }

    fn action(&mut self, step: &Node, uses: &Node) {
        let name = action_name(uses.text());
        let line = uses.line;
        let input = |key| {
            step.at(&["with", key])
                .filter(|node| !node.text().trim().is_empty())
        };
        match name.as_str() {
            _ if is_our_action(uses.text(), self.policy) => {
                input("binary").inspect(|binary| self.binary(binary.text().trim(), binary.line));
                for (key, value) in step.pairs_of("with") {
                    let is_one_of = |names: &[&str]| {
                        names
                            .iter()
                            .any(|name| key.text().eq_ignore_ascii_case(name))
                    };
                    if is_one_of(&["plan", "policy", "grant", "allow"])
                        && let Some((_, path)) = self.outsiders_text(step, value.text())
                    {
                        let message = format!(
                            "the trusted input `{}` comes from `{path}`, which an outsider can write",
                            key.text()
                        );
                        self.error(
                            "trusted-step",
                            value.line,
                            &message,
                            "Write the value out, or take it from the plan job.",
                        );
                    }
                    if is_one_of(&["plan", "policy"]) && self.artifact.is_named(step, value.text())
                    {
                        self.error(
                            "artifact-read",
                            value.line,
                            &format!(
                                "the trusted input `{}` is read from where the artifact is",
                                key.text()
                            ),
                            ONLY_OURS,
                        );
                    }
                }
            }
            "actions/checkout" => {
                let is = |node: &Node, path: &str| {
                    expression::sole_reference(node.text())
                        .is_some_and(|found| found.path.join(".") == path)
                };
                let own_code = match input("ref") {
                    Some(rev) => {
                        is(rev, "github.event.repository.default_branch")
                            || is(rev, "github.event.pull_request.base.sha")
                            || matches!(
                                rev.text().trim_start_matches("refs/heads/"),
                                "main" | "master"
                            )
                    }
                    None => !self.job.entry.has_any_trigger(PULL_EVENTS),
                };
                if !own_code
                    || input("repository")
                        .is_some_and(|repository| !is(repository, "github.repository"))
                {
                    let line = input("ref")
                        .or(input("repository"))
                        .map_or(line, |node| node.line);
                    self.error(
                        "trusted-checkout",
                        line,
                        "a trusted job checks out what may be a pull request's code",
                        "Remove the checkout; patchgate needs none.",
                    );
                }
            }
            "actions/download-artifact" => {
                let path = input("path").map_or("", |path| path.text().trim());
                let (head, rest) =
                    path.split_at(expression::spans(path).first().map_or(0, |span| span.end));
                let in_temp = expression::sole_reference(head)
                    .is_some_and(|found| found.path == ["runner", "temp"]);
                if !in_temp || rest.contains("..") || rest.contains("${{") || rest.starts_with("/_")
                {
                    let fix = "Set `path: ${{ runner.temp }}/patchgate`, or let the patchgate Action download it.";
                    self.error(
                        "artifact-read",
                        input("path").map_or(line, |path| path.line),
                        "a trusted job downloads the artifact outside RUNNER_TEMP",
                        fix,
                    );
                }
            }
            _ if name.starts_with("actions/cache") && !name.ends_with("/save") => {
                self.error(
                    "trusted-cache",
                    line,
                    "a trusted job restores a cache, which the untrusted job can write",
                    "Remove the step.",
                );
            }
            _ if ACTIONS.contains(&name.as_str())
                || is_listed(&self.policy.lint.allow_actions, uses.text()) =>
            {
                if let Some(cache) = input("cache").filter(|cache| cache.text() != "false") {
                    self.error(
                        "trusted-cache",
                        cache.line,
                        "a trusted job restores a cache, which the untrusted job can write",
                        "Remove `cache`.",
                    );
                }
                if !ACTIONS.contains(&name.as_str()) {
                    self.check_inherited(step, &name);
                }
                let inputs = step
                    .get("with")
                    .map(|with| with.texts())
                    .unwrap_or_default();
                if let Some((value, _)) = inputs
                    .iter()
                    .find(|(value, _)| self.artifact.is_named(step, value.text()))
                {
                    self.error(
                        "artifact-read",
                        value.line,
                        &format!("`{name}` is pointed at the artifact"),
                        ONLY_OURS,
                    );
                }
            }
            _ => {
                let what = if local_path(uses.text()).is_some() {
                    "the local action"
                } else {
                    "the action"
                };
                let fix = format!(
                    "{MOVE_IT} If you trust it with the token, add it to `allow-actions` under [lint] in the policy."
                );
                self.error(
                    "trusted-step",
                    line,
                    &format!("a trusted job uses {what} `{}`", uses.text()),
                    &fix,
                );
            }
        }
    }

    fn script(&mut self, step: &Node, script: &Node) {
        let default = || {
            [&self.job.node, &self.job.workflow.root]
                .into_iter()
                .find_map(|node| node.at(&["defaults", "run", "shell"]))
        };
        if let Some(shell) = step
            .get("shell")
            .or_else(default)
            .filter(|shell| !matches!(shell.text(), "bash" | "sh"))
        {
            return self.error(
                "trusted-step",
                shell.line,
                &format!("a trusted job runs a script with `{}`", shell.text()),
                "Use `shell: bash`.",
            );
        }
        let fix = "Pass it through `env`, and quote the variable.";
        if let Some((offset, path)) = self.outsiders_text(step, script.text()) {
            let message =
                format!("`{path}` is pasted into a trusted script, where it can become code");
            self.error("trusted-step", script.line_at(offset), &message, fix);
        }
        for reference in expression::references(script.text(), false)
            .iter()
            .filter(|found| matches!(found.parts()[..], [.., "outputs", "plan"]))
        {
            let message = "the plan holds a branch name, which can end its quotes in this script";
            self.findings.push(
                self.job
                    .error(
                        "pasted-plan",
                        script.line_at(reference.offset),
                        message,
                        fix,
                    )
                    .into_warning(),
            );
        }
        match shell::commands(script.text()) {
            Ok(commands) => {
                for command in commands {
                    self.command(step, &command, script.line_below(command.line));
                }
            }
            Err(cause) => self.error(
                "trusted-step",
                script.line,
                &format!("a trusted job's script cannot be read: {cause}"),
                "Fix or simplify it; what cannot be read cannot be checked.",
            ),
        }
    }

    fn command(&mut self, step: &Node, command: &Simple, line: usize) {
        let program = command.program();
        let exported = if program == "export" {
            command.words.get(1..).unwrap_or_default()
        } else {
            &[]
        };
        for (name, value) in command
            .assignments
            .iter()
            .chain(exported)
            .filter_map(|word| word.split_once('='))
        {
            self.variable(name.trim_end_matches('+'), value, line);
        }
        if command.outputs.iter().any(|file| {
            ["github_env", "github_path", "github.env", "github.path"]
                .iter()
                .any(|name| file.to_lowercase().contains(name))
        }) {
            self.error(
                "trusted-step",
                line,
                "a trusted job changes the environment of its later steps",
                "Use a step output, and `env` on the step.",
            );
        }
        let words = || {
            command
                .words
                .iter()
                .chain(&command.assignments)
                .chain(&command.inputs)
        };
        if is_our_program(program) {
            self.binary(program, line);
            let trusted_inputs = command
                .words
                .windows(2)
                .filter(|pair| matches!(&*pair[0], "--plan" | "--policy"))
                .map(|pair| &pair[1]);
            let joined = command
                .words
                .iter()
                .filter(|word| word.starts_with("--plan=") || word.starts_with("--policy="));
            let reads_stdin = command
                .words
                .iter()
                .any(|word| word.ends_with("/dev/stdin"));
            let piped = if reads_stdin {
                &command.inputs[..]
            } else {
                &[]
            };
            if trusted_inputs
                .chain(joined)
                .chain(piped)
                .any(|word| self.artifact.is_named(step, word))
            {
                self.error(
                    "artifact-read",
                    line,
                    "the plan or the policy is read from where the artifact is",
                    "Pass the plan as an output of the plan job.",
                );
            }
            return;
        }
        let is_gh = program == "gh"
            && GH_COMMANDS
                .iter()
                .any(|known| known.split(' ').eq(command.words.iter().skip(1).take(2)));
        if words().any(|word| self.artifact.is_named(step, word))
            || !command.inputs.is_empty() && program.is_empty()
        {
            self.error(
                "artifact-read",
                line,
                "a trusted job reads the artifact by itself",
                ONLY_OURS,
            );
        } else if self
            .policy
            .lint
            .allow_commands
            .iter()
            .any(|allowed| allowed == program)
        {
            self.check_inherited(step, program);
        } else if !PROGRAMS.contains(&program) && !is_gh {
            let fix = format!(
                "{MOVE_IT} If it runs nothing of the branch, add it to `allow-commands` under [lint] in the policy."
            );
            self.error(
                "trusted-step",
                line,
                &format!("a trusted job runs `{program}`"),
                &fix,
            );
        }
    }

    /// The first expression in `text` whose value is free text of an event, also by way of `env`.
    fn outsiders_text(&self, step: &Node, text: &str) -> Option<(usize, String)> {
        let is_free_text = |reference: &expression::Reference| match reference.parts()[..] {
            [.., "number" | "id" | "sha" | "head_sha" | "default_branch"]
            | ["github", "event", "inputs", ..] => false,
            ["github"] | ["github", "event" | "head_ref" | "*", ..] | [.., "outputs", "branch"] => {
                true
            }
            _ => false,
        };
        let through_variable = |reference: &expression::Reference| {
            let ["env", name] = reference.parts()[..] else {
                return false;
            };
            let value = self
                .job
                .environments(step)
                .find_map(|environment| environment.get(name));
            value.is_some_and(|value| {
                expression::references(value.text(), false)
                    .iter()
                    .any(is_free_text)
            })
        };
        let found = expression::references(text, false)
            .into_iter()
            .find(|found| is_free_text(found) || through_variable(found))?;
        Some((found.offset, found.path.join(".")))
    }

    /// A program or an action can read a variable that its step never mentions.
    fn check_inherited(&mut self, step: &Node, reader: &str) {
        for (name, value) in self.job.environments(step).flat_map(|map| map.pairs()) {
            if self.artifact.is_named(step, value.text()) {
                let message = format!("`{reader}` is given the artifact through `{}`", name.text());
                self.error("artifact-read", value.line, &message, ONLY_OURS);
            }
        }
    }
}
