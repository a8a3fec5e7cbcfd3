//! Node.js and Bun, with the package manager that the project names or locks with.

use serde_json::Value;

use super::{Ecosystem, Root, in_runner_temp, is_plain, on_path, script};

const SETUP_NODE: &str = "\
- uses: actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0
  with:
    node-version-file: FILE
    package-manager-cache: false
";

/// The usual names of a formatter's script, the most telling first.
const SCRIPTS: &[&str] = &[
    "format:fix",
    "format:write",
    "format-fix",
    "fix:format",
    "fmt:fix",
    "format",
    "fmt",
    "prettier:fix",
    "prettier:write",
    "prettier-fix",
    "fix:prettier",
    "prettier",
];
/// A dependency, and its command that writes.
const FORMATTERS: &[(&str, &str)] = &[
    ("prettier", "prettier --write ."),
    ("@biomejs/biome", "biome format --write ."),
    ("dprint", "dprint fmt"),
    ("oxfmt", "oxfmt"),
];

struct Manager {
    name: &'static str,
    tool: &'static str,
    lockfiles: &'static [&'static str],
    install_locked: &'static str,
    /// Keeps to the lockfile as far as that fits. In CI, pnpm and Yarn must be told to.
    install: &'static str,
    /// Starts a dependency's program, and never downloads one.
    exec: &'static str,
    refresh: Option<&'static str>,
}

const PNPM: Manager = Manager {
    name: "Node.js with pnpm",
    tool: "pnpm",
    lockfiles: &["pnpm-lock.yaml"],
    install_locked: "pnpm install --frozen-lockfile",
    install: "pnpm install --no-frozen-lockfile",
    exec: "pnpm exec",
    refresh: Some("pnpm update --no-save --lockfile-only"),
};
const YARN: Manager = Manager {
    name: "Node.js with Yarn",
    tool: "yarn",
    lockfiles: &["yarn.lock"],
    install_locked: "yarn install --immutable",
    install: "yarn install --no-immutable",
    exec: "yarn run",
    refresh: Some("yarn up --recursive '*' '@*/*'"),
};
const YARN_1: Manager = Manager {
    name: "Node.js with Yarn 1",
    install_locked: "yarn install --frozen-lockfile",
    install: "yarn install --pure-lockfile",
    refresh: Some("yarn upgrade"),
    ..YARN
};
const BUN: Manager = Manager {
    name: "Bun",
    tool: "bun",
    lockfiles: &["bun.lock", "bun.lockb"],
    install_locked: "bun install --frozen-lockfile",
    install: "bun install --no-save",
    exec: "bun run",
    refresh: None,
};
const NPM: Manager = Manager {
    name: "Node.js with npm",
    tool: "npm",
    lockfiles: &["package-lock.json", "npm-shrinkwrap.json"],
    install_locked: "npm ci",
    install: "npm install --no-save",
    exec: "npx --no-install",
    refresh: Some("npm update --package-lock-only"),
};

pub fn detect(root: &Root) -> Option<Ecosystem> {
    root.first_of(&["package.json"])?;
    let package = root.json("package.json");
    let named = package["packageManager"].as_str().unwrap_or_default();
    let (tool, version) = named.split_once('@').unwrap_or_default();
    let is_new_yarn = root.has(".yarnrc.yml") || tool == "yarn" && !version.starts_with("1.");
    let managers = [&PNPM, if is_new_yarn { &YARN } else { &YARN_1 }, &BUN, &NPM];
    let is_locked = |manager: &Manager| root.first_of(manager.lockfiles).is_some();
    let manager = (managers.into_iter().find(|one| one.tool == tool))
        .or_else(|| managers.into_iter().find(|one| is_locked(one)))
        .unwrap_or(&NPM);

    let get_manager = match manager.tool {
        "npm" => String::new(),
        "bun" if is_plain(version) => format!("npm install --global bun@{version}"),
        "bun" => "npm install --global bun".into(),
        _ => corepack(),
    };
    let (install, refresh) = if is_locked(manager) {
        (manager.install_locked, manager.refresh)
    } else {
        (manager.install, None)
    };
    // `npm init` writes a test script that only fails.
    let tests = package["scripts"]["test"].as_str();
    let tests = tests.filter(|text| !text.contains("no test specified"));
    let version_file = root.first_of(&[".nvmrc", ".node-version"]);
    Some(Ecosystem {
        name: manager.name,
        toolchain: version_file.map_or(String::new(), |file| SETUP_NODE.replace("FILE", file)),
        install: script(&[&get_manager, install]),
        formatter_install: script(&[&get_manager, manager.install]),
        formatter: formatter(&package, manager),
        gate: tests.map(|_| format!("{} run test", manager.tool)),
        refresh: refresh.map(String::from),
    })
}

fn corepack() -> String {
    script(&[
        &in_runner_temp("COREPACK_HOME", "corepack"),
        "mkdir -p \"$COREPACK_HOME/bin\"",
        "corepack enable --install-directory \"$COREPACK_HOME/bin\"",
        "export PATH=\"$COREPACK_HOME/bin:$PATH\"",
        &on_path("$COREPACK_HOME/bin"),
    ])
}

fn formatter(package: &Value, manager: &Manager) -> Option<String> {
    let scripts = &package["scripts"];
    if let Some(name) = SCRIPTS
        .iter()
        .find(|name| scripts[**name].as_str().is_some_and(writes))
    {
        return Some(format!("{} run {name}", manager.tool));
    }
    let has = |name: &str| package["devDependencies"][name].is_string();
    let (_, command) = FORMATTERS.iter().find(|(name, _)| has(name))?;
    Some(format!("{} {command}", manager.exec))
}

/// Prettier and Biome write only when told to. Other tools write unless told to check.
fn writes(script: &str) -> bool {
    let words = Vec::from_iter(script.split_whitespace());
    let has_any = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    has_any(&["--write", "-w", "--fix", "--apply"])
        || !has_any(&["prettier", "biome", "--list-different"]) && !script.contains("check")
}
