//! `$PATCHGATE_TASK`: the task, then the rules that its fix will be judged by, and how to answer.

use std::collections::BTreeSet;
use std::time::Duration;

use bstr::{BString, ByteSlice};
use patchgate_core::git::tree;
use patchgate_core::growth::Growth;
use patchgate_core::plan::{PathSet, Plan};
use patchgate_core::policy::{Classes, POLICY_PATH, PullRequestPaths};
use patchgate_round::report::inert;

const MAX_PROTECTED_NAMES: usize = 40;

/// `gates` are redacted, and `files` are all that the base has.
pub fn brief(
    task: &str,
    plan: &Plan,
    gates: &[String],
    timeout: Option<Duration>,
    files: &[BString],
) -> String {
    let sections = [
        format!("{}\n", task.trim_end()),
        "# Rules\n\nA program checks your change against these, and refuses all of it if one is broken. \
         Edit the files and leave it at that: do not push, and do not switch branches.\n"
            .into(),
        time_limit(timeout),
        merge(plan),
        footprint(plan),
        protected(plan, files),
        budgets(plan),
        checks(gates),
        message(plan),
        ANSWER.into(),
    ];
    let sections = sections.into_iter().filter(|section| !section.is_empty());
    Vec::from_iter(sections).join("\n")
}

const ANSWER: &str = r#"# Your answer

End with one JSON object. Give it as your structured output if you are asked for one. Otherwise write it to the file
that the variable `PATCHGATE_ANSWER` names. Its schema is in the file that `PATCHGATE_ANSWER_SCHEMA` names.

```json
{"status": "done", "message": "…", "report": "…", "replies": [{"id": "…", "body": "…", "resolve": true}]}
```

- `status` is `done`, or `needs-human` if you cannot finish within the rules, or your tools fail, or a person must decide.
  Nothing is pushed then.
- `message` is the commit message. With `needs-human`, it is your question.
- `report` is a short summary for the reviewers, in Markdown. Answer reviews and comments there.
- `replies` has one item for each thread above that awaits a reply, by the thread's id. Set `resolve` only if your change
  settles it.

If nothing needs to change, say why in `report`. No change and no answer counts as a failure.
"#;

fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names = names.into_iter().map(|name| inert::json(&name));
    Vec::from_iter(names).join(", ")
}

fn time_limit(timeout: Option<Duration>) -> String {
    timeout.map_or(String::new(), |time| {
        let time = humantime::format_duration(time);
        format!("## The time limit\n\nYou have {time}. Work that is not answered for by then is not pushed.\n")
    })
}

fn merge(plan: &Plan) -> String {
    let Some(commit) = plan.merge else {
        return String::new();
    };
    format!(
        "## The merge\n\nThis round merges {commit} from the base branch. Unless that merge is in progress or done, \
         start it with `git merge {commit}`. Resolve every conflict. What the base branch changed counts against no rule.\n"
    )
}

fn footprint(plan: &Plan) -> String {
    if !plan.has_footprint() {
        return "## Where you may change files\n\nAnywhere but in the protected paths.\n".into();
    }
    let footprint = &plan.policy.footprint;
    let mut text = "## Where you may change files\n\nOnly here:\n\n".to_owned();
    match &plan.pull_request_paths {
        Some(PathSet::Paths(paths)) if !paths.is_empty() => {
            let paths = quoted(paths.iter().map(String::as_str));
            text += &format!("- What the pull request changes: {paths}\n");
        }
        Some(PathSet::Digests(_)) => {
            text += "- What the pull request changes, which is too much to list\n";
        }
        Some(PathSet::Paths(_)) | None => {}
    }
    if plan.pull_request_paths.is_some() && footprint.pull_request != PullRequestPaths::Files {
        text += &match &plan.policy.growth.tests {
            Some(globs) => format!(
                "- Tests: {}\n",
                quoted(globs.iter().map(|glob| glob.as_str()))
            ),
            None => "- Tests anywhere, in the usual folders or with the usual names\n".into(),
        };
    }
    let globs = footprint.allow.iter().chain(&footprint.extra);
    let globs = quoted(globs.map(|glob| glob.as_str()));
    if !globs.is_empty() {
        text += &format!("- Paths that match {globs}\n");
    }
    text
}

/// Each protected file by its name, or by the hidden folder that it is in.
fn protected_names(plan: &Plan, files: &[BString]) -> BTreeSet<String> {
    let name = |path: &BString| {
        let is_hidden = |folder: &&[u8]| tree::split(folder).1.starts_with(b".");
        let is_closed = |folder: &&[u8]| plan.is_closed(&tree::join(folder, b"any"));
        match tree::parents(path).filter(is_hidden).find(is_closed) {
            Some(folder) => format!("{}/", folder.as_bstr()),
            None if plan.is_closed(&tree::join(b"any", tree::split(path).1)) => {
                tree::split(path).1.as_bstr().to_string()
            }
            None => path.to_string(),
        }
    };
    let protected = files.iter().filter(|path| plan.is_closed(path));
    protected.map(name).collect()
}

fn protected(plan: &Plan, files: &[BString]) -> String {
    let policy = &plan.policy;
    let mut text = format!(
        "## Protected paths\n\nDo not add, change or delete these, whatever is allowed above.\n\n- The policy: {POLICY_PATH}\n"
    );
    let names = protected_names(plan, files);
    if !names.is_empty() {
        let more = if names.len() > MAX_PROTECTED_NAMES {
            ", and their like"
        } else {
            ""
        };
        let names = quoted(names.iter().take(MAX_PROTECTED_NAMES).map(String::as_str));
        text += &format!("- {names}{more}\n");
    }
    let is_closed = |class: &&str| !policy.grants(class) && !plan.unlocks.classes.contains(*class);
    let classes = Vec::from_iter(Classes::built_in().filter(is_closed));
    if !classes.is_empty() {
        text += &format!("- Any new file of these kinds: {}\n", classes.join(", "));
    }
    let own = policy
        .protected
        .iter()
        .filter(|(name, _)| is_closed(&name.as_str()));
    let globs = quoted(
        own.flat_map(|(_, class)| &class.paths)
            .map(|glob| glob.as_str()),
    );
    if !globs.is_empty() {
        text += &format!("- Paths that match {globs}\n");
    }
    let kinds = [
        ("symlink", "symbolic links"),
        ("submodule", "submodules"),
        ("binary", "binary files"),
        ("lfs", "files in Git LFS"),
    ];
    let closed = kinds.iter().filter(|(kind, _)| !policy.grants(kind));
    let closed = Vec::from_iter(closed.map(|(_, name)| *name));
    if !closed.is_empty() {
        text += &format!("- Any {}\n", closed.join(", "));
    }
    text + &exceptions(plan)
        + "\nAdd no credentials and no invisible characters. Do not delete or skip tests to make them pass.\n"
}

fn exceptions(plan: &Plan) -> String {
    let mut text = String::new();
    let targets = quoted(plan.survey.link_targets());
    if !targets.is_empty() {
        text += &format!("- What a protected symlink leads to: {targets}\n");
    }
    for (name, globs) in &plan.policy.grant_for {
        let globs = quoted(globs.iter().map(|glob| glob.as_str()));
        text += &format!(
            "\nAs an exception from {}, you may change {globs}.\n",
            inert::json(name)
        );
    }
    if let Some(PathSet::Paths(files)) = &plan.unlocks.files {
        let files = quoted(files.iter().map(String::as_str));
        text += &format!("\nThe pull request unlocks {files}.\n");
    }
    if plan.unlocks_anything() {
        text += "\nIn a manifest or lockfile, change only registry versions, descriptions and tools' settings. Add no install script, no Git, URL or path source, and no download host.\n";
    }
    text
}

fn budgets(plan: &Plan) -> String {
    let mut text = "## What is left of the budgets\n\nNet lines are added less deleted lines. \
                    Those in tests are counted apart, and totals run over all rounds.\n\n"
        .to_owned();
    for budget in Growth::default().allowances(&plan.policy, &plan.history) {
        let left = (budget.allowed - budget.used).max(0);
        text += &format!("- {}: {left}\n", budget.name);
    }
    let rounds = (plan.policy.commit.max_rounds as usize).saturating_sub(plan.history.in_a_row);
    text + &format!("- rounds before a person must push, with this one: {rounds}\n")
}

fn checks(gates: &[String]) -> String {
    if gates.is_empty() {
        return String::new();
    }
    let lines = gates
        .iter()
        .map(|gate| format!("- {}\n", inert::json(gate)));
    let lines: String = lines.collect();
    format!("## Checks\n\nThese commands run after you, and must pass:\n\n{lines}")
}

fn message(plan: &Plan) -> String {
    if plan.message.is_some() {
        return "## The commit message\n\nIt is set already, and yours is not used.\n".into();
    }
    let subject = match plan.policy.commit.subject.as_str() {
        "any" => "is a short subject".into(),
        "conventional" => "is a conventional subject, such as `fix(parser): handle tabs`".into(),
        pattern => format!("matches the regex `{}`", inert::visible(pattern)),
    };
    let issues = match plan.destination.issue() {
        Some(number) => format!("no issue but #{number}"),
        None => "no issue".into(),
    };
    format!(
        "## The commit message\n\nIts first line {subject}. It closes {issues}: write `Refs #N`, not `Fixes #N`. \
         It has no `[skip ci]`.\n"
    )
}
