//! Python, in `.venv`, with uv, Poetry or pip.

use serde_json::Value;

use super::{Ecosystem, Root, is_plain, on_path, script};

const REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "test-requirements.txt",
    "requirements/dev.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "tests/requirements.txt",
];
const TEST_LISTS: [&str; 3] = ["test", "tests", "testing"];

struct Project<'a> {
    root: &'a Root<'a>,
    manifest: Value,
    requirements: Vec<&'static str>,
}

pub fn detect(root: &Root) -> Option<Ecosystem> {
    let project = Project::read(root);
    let (name, refresh) = if root.has("uv.lock") {
        ("Python with uv", Some("uv lock --upgrade"))
    } else if project.uses_poetry() {
        let refresh = root.has("poetry.lock").then_some("poetry update --lock");
        ("Python with Poetry", refresh)
    } else if project.is_package() || !project.requirements.is_empty() {
        ("Python with pip", None)
    } else {
        return None;
    };
    let mut found = Ecosystem {
        name,
        install: project.install(true),
        gate: (project.uses_pytest()).then(|| ".venv/bin/python -m pytest".into()),
        refresh: refresh.map(String::from),
        ..Ecosystem::default()
    };
    if let Some((tool, command)) = project.formatter() {
        let version = project.version_of(tool).unwrap_or_default();
        found.formatter_install = format!("pipx install '{tool}{version}'");
        found.formatter = Some(command.into());
    }
    Some(found)
}

/// The project's environment, for hooks that run in it. A stale lockfile does not stop this.
pub fn environment(root: &Root) -> String {
    Project::read(root).install(false)
}

impl<'a> Project<'a> {
    fn read(root: &'a Root) -> Self {
        let requirements = REQUIREMENTS.iter().copied().filter(|name| root.has(name));
        Self {
            root,
            manifest: root.toml("pyproject.toml"),
            requirements: requirements.collect(),
        }
    }

    fn is_package(&self) -> bool {
        self.manifest["project"].is_object()
            || self.root.has("setup.py")
            || self.root.read("setup.cfg").contains("[options]")
    }

    fn uses_poetry(&self) -> bool {
        self.root.has("poetry.lock") || self.manifest["tool"]["poetry"]["dependencies"].is_object()
    }

    /// The text of every file that may list a dependency.
    fn declarations(&self) -> String {
        let mut names = self.root.names_in(".", &[".txt"]);
        names.retain(|name| name.contains("requirements"));
        let others = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini"];
        names.extend(
            self.requirements
                .iter()
                .chain(&others)
                .map(|name| name.to_string()),
        );
        let mut texts = Vec::from_iter(names.iter().map(|name| self.root.read(name)));
        texts.push(self.root.read_all("requirements", &[".txt"]));
        texts.join("\n")
    }

    fn uses_pytest(&self) -> bool {
        self.root.has("pytest.ini") || self.declarations().contains("pytest")
    }

    fn install(&self, is_strict: bool) -> String {
        let extra = self.test_extra();
        let group = list_for_tests(&self.manifest["dependency-groups"]);
        let install = if self.root.has("uv.lock") {
            let locked = if is_strict { " --locked" } else { "" };
            let lists = flag("--extra", extra) + &flag("--group", group);
            format!("pipx install uv\nuv sync{locked}{lists}")
        } else if self.uses_poetry() {
            let group = list_for_tests(&self.manifest["tool"]["poetry"]["group"]).or(group);
            let lists = flag("--extras", extra) + &flag("--with", group);
            let mend = "poetry check --lock || poetry lock";
            script(&[
                "pipx install poetry\nexport POETRY_VIRTUALENVS_IN_PROJECT=true",
                if is_strict { "" } else { mend },
                &format!("poetry install{lists}"),
            ])
        } else {
            self.install_with_pip(extra, group)
        };
        script(&[&install, &on_path("$PWD/.venv/bin")])
    }

    fn install_with_pip(&self, extra: Option<&str>, group: Option<&str>) -> String {
        let mut wanted = flag("--group", group);
        wanted.extend(self.requirements.iter().map(|name| format!(" -r {name}")));
        if self.is_package() {
            wanted += &extra.map_or(" -e .".into(), |name| format!(" -e '.[{name}]'"));
        }
        if self.uses_pytest() {
            wanted += " pytest";
        }
        script(&[
            "python3 -m venv .venv\necho '*' > .venv/.gitignore",
            group.map_or("", |_| ".venv/bin/pip install 'pip>=25.1' # for --group"),
            &format!(".venv/bin/pip install{wanted}"),
        ])
    }

    fn test_extra(&self) -> Option<&str> {
        list_for_tests(&self.manifest["project"]["optional-dependencies"]).or_else(|| {
            let setup = self.root.read("setup.cfg") + &self.root.read("setup.py");
            let (_, extras) = setup.split_once("extras_require")?;
            let extras = extras.replace([' ', '"', '\''], "").replace(':', "=");
            let has = |name: &&str| {
                let mut entries = extras.split(['\n', '{', ',']);
                entries.any(|entry| entry.starts_with(&format!("{name}=")))
            };
            TEST_LISTS.into_iter().chain(["dev"]).find(has)
        })
    }

    /// Many projects only lint with Ruff, so having it does not make it the formatter.
    fn formatter(&self) -> Option<(&'static str, &'static str)> {
        let root = self.root;
        let tools = &self.manifest["tool"];
        let commands = [
            root.read_all(".", &["Makefile", "justfile", "tox.ini", "pyproject.toml"]),
            root.read_all("scripts", &[".sh", "lint", "check", "format"]),
            root.read_all(".github/workflows", &[".yml", ".yaml"]),
        ];
        if tools["ruff"]["format"].is_object()
            || root.read_all(".", &["ruff.toml"]).contains("[format]")
            || commands.concat().contains("ruff format")
        {
            return Some(("ruff", "ruff format ."));
        }
        let has_black = tools["black"].is_object() || self.declared_version("black").is_some();
        has_black.then_some(("black", "black ."))
    }

    /// Such as `==1.2` or `>=1,<2`.
    fn version_of(&self, tool: &str) -> Option<String> {
        let locked = || {
            let lock = self
                .root
                .toml(self.root.first_of(&["uv.lock", "poetry.lock"])?);
            let packages = lock["package"].as_array()?;
            let package = packages.iter().find(|package| package["name"] == tool)?;
            let version = package["version"].as_str().filter(|text| is_plain(text))?;
            Some(format!("=={version}"))
        };
        locked().or_else(|| self.declared_version(tool))
    }

    fn declared_version(&self, tool: &str) -> Option<String> {
        let is_allowed = |sign: char| sign.is_ascii_alphanumeric() || "=<>~!.,*".contains(sign);
        let text = self.declarations().replace([' ', '\r'], "");
        text.split(['\n', '"', '\'', ';', '#', '\\'])
            .filter_map(|entry| entry.strip_prefix(tool))
            .map(|rest| rest.split_once(']').map_or(rest, |(_extras, rest)| rest))
            .filter(|rest| {
                ["==", "~=", ">", "<"]
                    .iter()
                    .any(|sign| rest.starts_with(sign))
            })
            .find(|rest| rest.chars().all(is_allowed))
            .map(String::from)
    }
}

/// Among extras or groups, the one that is named for tests, or else one that has pytest.
fn list_for_tests(lists: &Value) -> Option<&str> {
    let lists = lists.as_object()?;
    let named = TEST_LISTS
        .into_iter()
        .find(|name| lists.contains_key(*name));
    let has_pytest = |name: &&str| {
        is_plain(name) && (lists.get(*name)).is_some_and(|list| list.to_string().contains("pytest"))
    };
    let mut others = ["dev"].into_iter().chain(lists.keys().map(String::as_str));
    named.or_else(|| others.find(has_pytest))
}

fn flag(name: &str, value: Option<&str>) -> String {
    value.map_or(String::new(), |value| format!(" {name} {value}"))
}
