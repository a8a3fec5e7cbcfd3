//! Which scripts of a `package.json` an install can reach.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use serde_json::Value;

/// Each also runs with `pre` and `post` before its name. Yarn packs a Git dependency to install it.
const AT_INSTALL: &str = "install uninstall prepare prepublish prepack postpack dependencies \
    pnpm:devPreinstall";
/// A command with one of these in it may choose scripts by a pattern or a variable.
const RUNNERS: [&str; 8] = [
    "npm",
    "yarn",
    "bun",
    "run",
    "concurrently",
    "turbo",
    "nx",
    "nr ",
];
const QUOTES: [char; 3] = ['"', '\'', '\\'];
const WILDCARDS: [char; 8] = ['*', '?', '[', '{', '$', '%', '`', '!'];

/// The scripts, by name, that are left when all that an install may run are taken away.
pub fn not_at_install(scripts: &Value) -> BTreeMap<&str, &str> {
    let mut left = BTreeMap::new();
    for (name, command) in scripts.as_object().into_iter().flatten() {
        left.extend(command.as_str().map(|command| (name.as_str(), command)));
    }
    let mut called = Vec::from_iter(AT_INSTALL.split(' ').map(String::from));
    // A name that needs quotes would not be found among a command's words.
    let is_odd = |name: &&str| name.contains(is_separator) || name.contains(QUOTES);
    let mut odd_names = Vec::from_iter(left.keys().copied().filter(is_odd).map(String::from));
    while let Some(word) = called.pop() {
        let mut names = vec![word.as_str()];
        if let Some((start, _)) = word.split_once(WILDCARDS) {
            let following = left.range::<str, _>((Included(start), Unbounded));
            let following = following.map(|(name, _)| *name);
            names.extend(following.take_while(|name| name.starts_with(start)));
        }
        for name in names {
            for hook in ["pre", "", "post"] {
                let Some(command) = left.remove(format!("{hook}{name}").as_str()) else {
                    continue;
                };
                called.extend(words(command));
                if has_runner(command) {
                    called.append(&mut odd_names);
                }
            }
        }
    }
    left
}

/// Any word of a command may be a script's name, or a pattern for some.
fn words(command: &str) -> Vec<String> {
    let has_runner = has_runner(command);
    let mut words = Vec::new();
    for word in command.replace(QUOTES, "").split(is_separator) {
        match word.split_once(':') {
            // As in `concurrently npm:build`.
            Some(("npm" | "pnpm" | "yarn" | "bun" | "node", name)) => words.push(name.into()),
            _ if !has_runner && word.starts_with(WILDCARDS) => continue,
            // pnpm takes `/…/` for a regular expression.
            _ if has_runner && word.starts_with('/') && word != "/dev/null" => {
                words.push("*".into())
            }
            _ => {}
        }
        match word {
            // npm has commands of its own that run these.
            "t" | "tst" | "tes" | "it" | "cit" => words.push("test".into()),
            "restart" => words.extend(["stop".into(), "start".into()]),
            _ => {}
        }
        words.push(word.into());
    }
    words
}

fn has_runner(command: &str) -> bool {
    RUNNERS.iter().any(|runner| command.contains(runner))
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || "&|;()<>=,".contains(c)
}
