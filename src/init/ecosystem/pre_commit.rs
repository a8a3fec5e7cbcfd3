//! The hooks of pre-commit that change files, as the formatter.
//!
//! pre-commit exits with 1 when a hook changed a file, and also when a hook failed. So a formatter
//! gets a second run, which only a broken one fails. Hooks that only check are never run.

use super::{Ecosystem, Root, in_runner_temp, is_plain, python, script};
use crate::lint::yaml::{self, Node};

const CONFIG: &str = ".pre-commit-config.yaml";
const RUN: &str = "pre-commit run --all-files";

/// Hooks that tidy any file, and so do not stand in for the language's formatter.
const TIDIERS: &[&str] = &[
    "end-of-file-fixer",
    "file-contents-sorter",
    "fix-byte-order-marker",
    "mixed-line-ending",
    "requirements-txt-fixer",
    "trailing-whitespace",
];
/// Words in the id of a formatter, beside those that end in `fmt`, `format` or `formatter`.
const FORMATTERS: &[&str] = &[
    "autoflake",
    "autopep8",
    "black",
    "blacken",
    "csharpier",
    "dprint",
    "gofumpt",
    "goimports",
    "isort",
    "prettier",
    "pyupgrade",
    "stylua",
    "yapf",
];
const CHECKS: &[&str] = &["--check", "--check-only", "--diff", "--dry-run", "--fix=no"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Tidier,
    Formatter,
    /// It mends what it can, and exits with 1 for the findings that remain.
    FixingLinter,
}

struct Hook {
    id: String,
    kind: Kind,
    /// It runs the project's own tools, which pre-commit does not install.
    is_local: bool,
}

pub fn add_to(language: Option<Ecosystem>, root: &Root) -> Option<Ecosystem> {
    if !root.has(CONFIG) {
        return language;
    }
    let mut found = language.unwrap_or(Ecosystem {
        name: "pre-commit",
        ..Ecosystem::default()
    });
    let hooks = hooks(root);
    if hooks.is_empty() {
        return Some(found);
    }
    if hooks.iter().any(|hook| hook.kind == Kind::Formatter) {
        found.formatter = None;
    }
    let has_local = hooks.iter().any(|hook| hook.is_local);
    let own_tools = match &found.formatter {
        _ if has_local && found.name.starts_with("Python") => {
            let formatter = found.formatter.as_ref().map(|_| &*found.formatter_install);
            script(&[formatter.unwrap_or_default(), &python::environment(root)])
        }
        None if !has_local => String::new(),
        _ => found.formatter_install,
    };
    let home = in_runner_temp("PRE_COMMIT_HOME", "pre-commit");
    found.formatter_install = script(&[&own_tools, &home, "pipx install pre-commit"]);
    let own_formatter = found.formatter.unwrap_or_default();
    found.formatter = Some(script(&[&commands(&hooks), &own_formatter]));
    Some(found)
}

fn commands(hooks: &[Hook]) -> String {
    let mut lines = vec![format!(
        "fix() {{ {RUN} \"$1\" || {RUN} \"$1\"; }} # a run that changes files exits with 1"
    )];
    for Hook { id, kind, .. } in hooks {
        let line = match kind {
            Kind::FixingLinter => format!("{RUN} {id} || test $? = 1 # findings may remain"),
            Kind::Tidier | Kind::Formatter => format!("fix {id}"),
        };
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.join("\n")
}

/// Those that change files before a commit, in the project's order.
fn hooks(root: &Root) -> Vec<Hook> {
    let Ok(config) = yaml::parse(&root.read(CONFIG)) else {
        return Vec::new();
    };
    let mut hooks = Vec::new();
    for repo in list(&config, "repos") {
        for hook in list(repo, "hooks") {
            let stages = hook.get("stages").or(config.get("default_stages"));
            let is_commit = |stage: &&str| ["commit", "pre-commit"].contains(stage);
            let is_due = stages.is_none_or(|stages| stages.names().iter().any(is_commit));
            let id = hook.text_of("id");
            if is_due
                && is_plain(id)
                && let Some(kind) = kind(hook)
            {
                hooks.push(Hook {
                    id: id.into(),
                    kind,
                    is_local: repo.text_of("repo") == "local",
                });
            }
        }
    }
    hooks
}

fn list<'a>(node: &'a Node, key: &str) -> impl Iterator<Item = &'a Node> {
    let items = node.get(key).map(|list| list.items()).unwrap_or_default();
    items.iter().map(AsRef::as_ref)
}

fn kind(hook: &Node) -> Option<Kind> {
    let id = hook.text_of("id");
    let mut arguments = Vec::from_iter(hook.text_of("entry").split_whitespace());
    arguments.extend(list(hook, "args").map(Node::text));
    let has_any = |flags: &[&str]| arguments.iter().any(|word| flags.contains(word));
    let words = Vec::from_iter(id.split(['-', '_']));
    let formats = |word: &&str| {
        let endings = ["fmt", "format", "formatter"];
        FORMATTERS.contains(word) || endings.iter().any(|ending| word.ends_with(ending))
    };
    if has_any(CHECKS) {
        None
    } else if TIDIERS.contains(&id) {
        Some(Kind::Tidier)
    } else if words.iter().any(formats) && !words.contains(&"check") {
        Some(Kind::Formatter)
    } else if has_any(&["--fix", "--write", "--write-changes"]) || id == "biome-check" {
        Some(Kind::FixingLinter)
    } else {
        None
    }
}
