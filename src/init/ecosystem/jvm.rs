//! Gradle and Maven.
//!
//! Both fetch the tests' runner only when the tests run, so the set-up runs them once. They may
//! fail there, since that is what an agent is called for.

use super::{Ecosystem, Root, export, in_runner_temp, script};

const SETUP_JAVA: &str = "\
- uses: actions/setup-java@be666c2fcd27ec809703dec50e508c2fdc7f6654 # v5.2.0
  with:
    distribution: temurin
";
const MAY_FAIL: &str = "|| true # fetches what the tests need, even if they fail";

/// A plugin's name, and its task that writes.
const GRADLE_FORMATTERS: &[(&str, &str)] = &[
    ("spotless", "spotlessApply"),
    ("org.jlleitschuh.gradle.ktlint", "ktlintFormat"),
    ("com.ncorti.ktfmt.gradle", "ktfmtFormat"),
    ("io.spring.javaformat", "format"),
];
const MAVEN_FORMATTERS: &[(&str, &str)] = &[
    ("spotless-maven-plugin", "spotless:apply"),
    ("spring-javaformat-maven-plugin", "spring-javaformat:apply"),
    (">fmt-maven-plugin", "fmt:format"),
    (">formatter-maven-plugin", "formatter:format"),
];

pub fn gradle(root: &Root) -> Option<Ecosystem> {
    let endings = [".gradle", ".gradle.kts", ".versions.toml"];
    root.first_of(&[
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ])?;
    let folders = [".", "gradle", "buildSrc", "build-logic"];
    let build = folders.map(|folder| root.read_all(folder, &endings));
    let tool = root
        .first_of(&["gradlew"])
        .map_or("gradle", |_| "./gradlew");
    let home = in_runner_temp("GRADLE_USER_HOME", "gradle");
    let start = format!("{home}\n{tool} --version");
    let run = format!("{tool} --no-daemon");
    Some(Ecosystem {
        name: "Gradle",
        toolchain: toolchain(root),
        install: format!("{start}\n{run} --continue test {MAY_FAIL}"),
        formatter_install: start,
        formatter: task(&build.concat(), GRADLE_FORMATTERS).map(|task| format!("{run} {task}")),
        gate: Some(format!("{run} --offline test")),
        refresh: None,
    })
}

pub fn maven(root: &Root) -> Option<Ecosystem> {
    root.first_of(&["pom.xml"])?;
    let tool = root.first_of(&["mvnw"]).map_or("mvn", |_| "./mvnw");
    let start = script(&[
        &in_runner_temp("MAVEN_USER_HOME", "maven"),
        &export(
            "MAVEN_OPTS",
            "-Dmaven.repo.local=$RUNNER_TEMP/maven/repository",
        ),
        &format!("{tool} --version"),
    ]);
    let run = format!("{tool} --batch-mode");
    let task = task(&root.read("pom.xml"), MAVEN_FORMATTERS);
    Some(Ecosystem {
        name: "Maven",
        toolchain: toolchain(root),
        install: format!("{start}\n{run} -Dmaven.test.failure.ignore test {MAY_FAIL}"),
        formatter_install: start,
        formatter: task.map(|task| format!("{run} {task}")),
        gate: Some(format!("{run} --offline test")),
        refresh: None,
    })
}

fn task(build: &str, formatters: &[(&str, &'static str)]) -> Option<&'static str> {
    let found = formatters.iter().find(|(plugin, _)| build.contains(plugin));
    found.map(|(_, task)| *task)
}

/// The project's version file, or else the version that its own workflows name most often.
fn toolchain(root: &Root) -> String {
    if root.has(".java-version") {
        return format!("{SETUP_JAVA}    java-version-file: .java-version\n");
    }
    let workflows = root.read_all(".github/workflows", &[".yml", ".yaml"]);
    let versions: Vec<u8> = workflows
        .lines()
        .filter_map(|line| line.trim().strip_prefix("java-version:"))
        .filter_map(|rest| rest.split_whitespace().next())
        .filter_map(|word| word.trim_matches(['"', '\'']).parse().ok())
        .collect();
    let uses = |version: u8| versions.iter().filter(|other| **other == version).count();
    let usual = versions.iter().max_by_key(|one| (uses(**one), **one));
    usual.map_or(String::new(), |version| {
        format!("{SETUP_JAVA}    java-version: \"{version}\"\n")
    })
}
