//! How the Action's inputs reach the program.

use std::collections::BTreeMap;

use regex::Regex;

use crate::docs::read;
use crate::support::{Run, World};

const RELEASED_INPUTS: &str = "command token comment-token task plan binary run working-directory ok-exit \
    earlier-edits leave-out on-refused force-git-safety gate repair \
    repair-attempts cleanup timeout gate-timeout secret keep-home scope pr issue \
    new-pr title actor approve repository draft label reviewer branch \
    base-branch merge on-moved on-unpushable on-outdated sign signing-key \
    comment bot-login http-timeout max-wait policy profile allow grant \
    max-net-lines message author base remote create dry-run artifact \
    artifact-name paths format verbose run-id github-token";
const RELEASED_OUTPUTS: &str = "plan has-work approved run-id base branch merge conflicts issue-number \
    verdict outcome reported commit pr-number pr-url decision-file comment-file \
    sarif-file";
const CREDENTIALS: [&str; 3] = ["token", "comment-token", "signing-key"];

/// The keys with `indent` spaces before them, and their values, between two texts of `action.yml`.
fn keys(after: &str, before: &str, indent: usize) -> BTreeMap<String, String> {
    let action = read("action.yml");
    let (_, rest) = action.split_once(after).unwrap();
    let (part, _) = rest.split_once(before).unwrap();
    let line = Regex::new(&format!(r"(?m)^ {{{indent}}}([\w-]+): ?(.*)")).unwrap();
    let mut keys = BTreeMap::new();
    for (_, [key, value]) in line.captures_iter(part).map(|found| found.extract()) {
        assert_eq!(keys.insert(key.into(), value.into()), None, "{key} twice");
    }
    keys
}

fn variables() -> BTreeMap<String, String> {
    keys("- id: run\n", "run: exec", 8)
}

/// Runs the script, with a program that prints its arguments in brackets.
fn run(world: &World, command: &str, variables: &[(&str, &str)]) -> Run {
    world.write("program", "#!/bin/sh\nprintf '[%s]' \"$@\"");
    let mut script = world.shell(&format!(
        "chmod +x ../program
         PGATE_BINARY=../program PGATE_FOLDER=out PGATE_COMMAND={command} bash {}/action/run.sh",
        env!("CARGO_MANIFEST_DIR"),
    ));
    Run::of(script.envs(variables.iter().copied()).spawn().unwrap())
}

#[test]
fn what_was_released_is_still_there() {
    let inputs = keys("\ninputs:", "\noutputs:", 2);
    for name in RELEASED_INPUTS.split(' ') {
        assert!(inputs.contains_key(name), "the input {name}");
    }
    let outputs = keys("\noutputs:", "\nruns:", 2);
    for name in RELEASED_OUTPUTS.split(' ') {
        assert!(outputs.contains_key(name), "the output {name}");
    }
    assert_eq!(keys("\n  plan:", "\n  binary:", 4)["default"], "none");
    assert_eq!(
        keys("\n  github-token:", "\n  task:", 4)["default"],
        "${{ github.token }}"
    );
}

#[test]
fn every_flag_has_an_input_that_reaches_it() {
    let world = World::new("");
    let inputs = keys("\ninputs:", "\noutputs:", 2);
    let variables = variables();
    let flag = Regex::new(r"(?m)^ {6}--([a-z-]+)( \[?<)?").unwrap();
    let of_the_runner = ["out", "sarif", "server-url", "api-url", "graphql-url"];
    for command in ["plan", "execute", "publish", "finish", "check", "lint"] {
        let mut given = vec![("PGATE_ARTIFACT", "a")];
        let mut expected = Vec::new();
        for found in flag.captures_iter(&world.sh(&format!("patchgate {command} -h"))) {
            let name = &found[1];
            if of_the_runner.contains(&name) {
                continue;
            }
            let input = if name == "repo" {
                "working-directory"
            } else {
                name
            };
            assert!(inputs.contains_key(input), "{input}");
            let value = format!("${{{{ inputs.{input} }}}}");
            let (variable, _) = variables.iter().find(|(_, one)| **one == value).unwrap();
            if found.get(2).is_some() {
                given.push((variable, "-a b"));
                expected.push(format!("[--{name}=-a b]"));
            } else {
                given.push((variable, "true"));
                expected.push(format!("[--{name}]"));
            }
        }
        assert!(expected.len() > 2);
        let run = run(&world, command, &given);
        for argument in expected {
            run.exits(0).says(&argument);
        }
    }
    let lines = [("PGATE_LABEL", "a\r\n\nb\n"), ("PGATE_MESSAGE", "a\nb")];
    let run = run(&world, "plan", &lines);
    assert_eq!(run.out, "[plan][--message=a\nb][--label=a][--label=b]");
}

#[test]
fn no_script_holds_an_expression() {
    for line in read("action.yml").lines() {
        assert!(
            !(line.trim().starts_with("run: ") && line.contains("${{")),
            "{line}"
        );
    }
}

#[test]
fn execute_gets_no_credential_and_names_one_that_it_was_given() {
    let world = World::new("");
    let variables = variables();
    let mut all = Vec::from_iter(variables.values().cloned()).join("\n");
    for name in CREDENTIALS {
        let only_its_name = format!("inputs.{name} && '{name}' ||");
        assert!(variables["PGATE_CREDENTIAL"].contains(&only_its_name));
        let not_for_execute =
            format!("${{{{ inputs.command != 'execute' && inputs.{name} || '' }}}}");
        all = all
            .replace(&only_its_name, "")
            .replace(&not_for_execute, "");

        let given = [("PGATE_CREDENTIAL", name)];
        let cause = format!("\"{name}\" is set in the job that runs untrusted code");
        run(&world, "execute", &given)
            .exits(2)
            .says(&cause)
            .never_says("[execute]");
        run(&world, "plan", &given).exits(0);
    }
    let credential = Regex::new(r"(?i).*(token|signing-key|secrets|toJSON).*").unwrap();
    assert_eq!(credential.find(&all), None);
}

#[test]
fn a_bad_input_for_an_agent_is_named_before_anything_runs() {
    const KEY: &str = "a-dummy-key";
    let world = World::new("");
    let good = [
        ("PGATE_AGENT", "claude"),
        ("PGATE_AGENT_KEY", KEY),
        ("PGATE_TASK", "task.md"),
    ];
    let own =
        |more: (&'static str, &'static str)| vec![("PGATE_AGENT", ""), ("PGATE_RUN", "x"), more];
    for (bad, cause) in [
        (
            vec![("PGATE_AGENT", "aider")],
            "takes codex, claude, gemini or qwen",
        ),
        (vec![("PGATE_AGENT", "")], "needs a command"),
        (vec![("PGATE_RUN", "x")], "both name the command"),
        (vec![("PGATE_TASK", "false")], "has no task"),
        (vec![("PGATE_AGENT_KEY", "\n")], "\"agent-key\" is empty"),
        (
            vec![("PGATE_AGENT_KEY", "\"a-dummy-key\"")],
            "a character that no key has",
        ),
        (
            vec![("PGATE_AGENT_URL", "http://gateway.invalid")],
            "Plain http",
        ),
        (
            vec![("PGATE_AGENT_URL", "https://gateway.invalid/;")],
            "takes https://HOST/PATH",
        ),
        (vec![("PGATE_NETWORK", "on")], "takes closed or open"),
        (vec![("PGATE_ISOLATION", "false")], "takes on or off"),
        (vec![("PGATE_MAX_COST", "0.0")], "dollars above zero"),
        (vec![("PGATE_MAX_TURNS", "1.5")], "a whole number"),
        (
            vec![("PGATE_GATE", "KEY=a-dummy-key make")],
            "Another input holds",
        ),
        (own(("PGATE_MODEL", "m")), "needs \"agent\""),
        (own(("PGATE_AGENT_URL", "")), "needs \"agent-url\""),
    ] {
        run(&world, "execute", &[&good[..], &bad].concat())
            .exits(2)
            .says(cause)
            .never_says(KEY);
    }
    run(&world, "plan", &[("PGATE_SETUP", "make")])
        .exits(2)
        .says("\"setup\" is for execute alone");
}
