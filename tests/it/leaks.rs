//! With no option set, no credential of the job reaches a gate, a commit or the artifact.

use crate::support::forge::Forge;
use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World, assert_text, token};

/// It has no shape that the scanner knows.
fn dummy() -> String {
    token(7)[4..28].to_owned()
}

fn execute(world: &World, flags: &str, script: &str) -> Run {
    world.write("command.sh", script);
    world.run(&format!(
        "git reset -q --hard; git clean -qfd; git stash clear
         patchgate execute --out ../out --grant all {flags} -- bash -e ../command.sh"
    ))
}

/// Every file of the artifact, with UTF-16 made readable.
fn artifact(world: &World) -> String {
    world.sh("cat ../out/* | tr -d '\\0'")
}

#[cfg(target_os = "linux")]
#[test]
fn no_step_reads_a_withheld_value_from_its_parent() {
    let world = World::new(FILES);
    // Root may read any process, unless it gives that up.
    let confine = "$([ $(id -u) != 0 ] || echo setpriv --bounding-set -all)";
    for confine in ["", confine] {
        let gate = "cat /proc/$PPID/environ > ../read || :; (: < /proc/$PPID/mem) && touch ../opened; true";
        world.sh(&format!(
            "rm -f ../opened new; env MODEL={0} model={0} GITHUB_TOKEN={0} {confine} $PATCHGATE execute --out ../out \
             --secret MODEL --gate '{gate}' -- sh -c 'date +%N > new; echo $MODEL > ../given'",
            dummy()
        ));
        assert_text(&world.read("given"), &[&dummy()], &[]);
        assert_text(&world.read("read"), &[], &[&dummy()]);
    }
    assert!(!world.has("opened"));
}

#[test]
fn a_variable_whose_name_marks_a_credential_reaches_no_patch_log_or_report() {
    for name in [
        "SERVICE_API_KEY",
        "NPMTOKEN",
        "client_secret",
        "DB_PASSWORD",
    ] {
        let mut world = World::new(FILES);
        world.set(name, &dummy());
        let gate = format!("--gate 'echo login with ${name} refused; false'");
        let run = execute(&world, &gate, &format!("{EDIT}; echo ${name} > src/config"));
        run.exits(1).says("secret-found").never_says(&dummy());
        run.says(&name.to_uppercase());
        assert_text(&artifact(&world), &["login with", "+twenty"], &[&dummy()]);
    }
}

#[test]
fn a_credential_in_gits_configuration_reaches_no_patch_or_log() {
    for setting in [
        format!("http.extraheader 'AUTHORIZATION: basic {}'", dummy()),
        format!(
            "remote.origin.url https://bot:{}@forge.invalid/r.git",
            dummy()
        ),
    ] {
        let world = World::new(FILES);
        world.sh(&format!("git config {setting}"));
        let run = execute(&world, "", "git config -l | tee src/debug");
        run.exits(1).says("secret-found").never_says(&dummy());
    }
}

#[test]
fn a_short_value_a_dummy_of_the_base_and_another_name_cost_nothing() {
    let mut world = World::new(&format!("{FILES}; echo 'use {}' > src/fixture", dummy()));
    world.set("SERVICE_API_KEY", &dummy());
    world.set("DB_PASSWORD", "twenty");
    world.set("MONKEY", "an ordinary value");
    // The base holds only one of its lines.
    let key = format!("use {}\n{}", dummy(), &token(8)[4..]);
    world.set("SIGNING_KEY", &key);
    let script = format!("{EDIT}; cp src/fixture src/second; echo $MONKEY | tee src/monkey");
    execute(&world, "", &script)
        .exits(0)
        .says("| an ordinary value");
    execute(&world, "", "echo \"$SIGNING_KEY\" > src/key")
        .exits(1)
        .says("secret-found");
}

#[test]
fn the_policys_own_pattern_refuses_a_new_match() {
    let world = World::new(&format!("{FILES}; echo acme_old12345 > src/old"));
    world.policy("[secrets]\npatterns = ['^acme_\\w{8}$']\nallow = ['docs/']");
    world
        .check(r"printf 'a\r\nacme_new12345\r\nb\r\n' > src/new", "")
        .refused("secret")
        .never_says("new12345");
    world
        .check(
            "mv src/old src/moved; echo acme_new12345 > docs/fixture",
            "",
        )
        .is("approved");
    execute(&world, "", "echo acme_new12345 > src/new").exits(1);
    assert_text(&artifact(&world), &["src/new"], &["new12345"]);
}

#[test]
fn utf_16_hides_no_credential_in_a_report_that_execute_did_not_write() {
    let forge = Forge::executed("", EDIT);
    let secret = token(2);
    let text = format!("Key: {secret}");
    let wide = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    forge.world.write("out/report.md", wide);
    forge.publish("").is("published");
    assert_text(&forge.comment(), &["Key: ", "REDACTED"], &[&secret[4..]]);
}

#[test]
fn utf_16_hides_a_credential_in_no_file_of_the_artifact() {
    let world = World::new(FILES);
    let secret = token(2);
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for content in [
        wide(&format!("\u{feff}key = {secret}\r\n")),
        wide(&format!("é {secret}")),
        [b"plain first\n".to_vec(), wide(&secret)].concat(),
    ] {
        world.write("wide", content);
        for (flags, script, kept) in [
            ("", "cp ../wide src/key", "withheld.patch"),
            (
                "--leave-out docs/",
                "cp ../wide docs/key; echo x > docs/x",
                "left-out.patch",
            ),
            (
                "",
                "cp ../wide key; echo x > x; git stash -qu",
                "elsewhere.patch",
            ),
            (
                "--gate 'cat ../wide; false'",
                "cp ../wide $PATCHGATE_REPORT",
                "report.md",
            ),
            ("", "cp ../wide $PATCHGATE_ANSWER", "report.md"),
        ] {
            let run = execute(&world, flags, &format!("{script}; {EDIT}"));
            assert!(world.has(&format!("out/{kept}")), "{script}");
            let shown = format!("{run}{}", artifact(&world))
                .replace('\0', "")
                .replace("\\u{0}", "");
            assert_text(&shown, &[], &[&secret[4..], "GIT binary patch"]);
        }
    }
}

#[test]
fn a_file_that_still_holds_a_credential_after_masking_is_left_out() {
    let world = World::new(FILES);
    // This matches only the escape that writing the answer puts there.
    world.policy(r"secrets.patterns = ['ACME KEY\\n\w+']");
    world.write(
        "answer",
        r#"{"status": "done", "report": "ACME KEY\nabcdef"}"#,
    );
    let script = format!("{EDIT}; cp ../answer $PATCHGATE_ANSWER");
    execute(&world, "", &script)
        .exits(0)
        .says("answer.json holds a credential");
    assert_text(&artifact(&world), &["+twenty"], &["abcdef"]);
}

#[test]
fn what_an_earlier_step_wrote_is_in_no_file_of_the_artifact() {
    for script in [
        "cp .env src/copy",
        "echo own >> docs/d.md",
        "echo own >> docs/d.md; git stash",
    ] {
        let world = World::new(FILES);
        world.sh("echo private | tee .env >> docs/d.md");
        world.run(&format!(
            "patchgate execute --out ../out -- sh -c '{script}; {EDIT}'"
        ));
        assert_text(&artifact(&world), &["+twenty"], &["private"]);
        assert_eq!(artifact(&world).contains("+own"), script.contains("own"));
    }
}

#[test]
fn what_an_earlier_step_wrote_is_not_pushed() {
    let forge = Forge::with_pull("");
    forge.plan("--pr 1");
    let run = forge.world.run(&format!(
        "echo DATABASE=staging > src/.env; unset PATCHGATE_TOKEN
         patchgate execute --plan ../plan.json --out ../out -- sh -c '{EDIT}'"
    ));
    run.exits(0).says("stay out of the patch: `src/.env`");
    assert_eq!(
        forge.publish("").is("published").paths("changes"),
        ["src/a.txt"]
    );
}
