//! Where the policy comes from, and what a bad one says.

use crate::support::world::FILES;
use crate::support::{World, new_file};

#[test]
fn the_default_branch_decides_not_the_checked_out_one() {
    let world = World::new(FILES);
    world.policy("[footprint]\nallow = ['src/']");
    world.sh("git checkout -qb feature");
    world.policy("grant = ['all']");
    let check = || world.check_text(new_file("docs/n", "x"), "");
    check().refused("footprint").says("patchgate.toml on main");
    world
        .check_text(new_file("docs/n", "x"), "--allow docs/")
        .is("approved");

    world.sh("git update-ref refs/remotes/origin/trunk main; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk; git branch -qD main");
    check().refused("footprint").says("on origin/trunk");
    world.sh("git symbolic-ref -d refs/remotes/origin/HEAD");
    check().is("approved").says("on the base commit");
}

#[test]
fn a_bad_file_gets_its_line_the_cause_and_the_nearest_key() {
    let world = World::new(FILES);
    for (text, cause, hint) in [
        (
            "\n[growth]\nnet_line = 3",
            "line 3: unknown key `net_line`",
            "Did you mean `net-lines`?",
        ),
        (
            "[Growth]",
            "line 1: unknown key `Growth`",
            "Did you mean `growth`?",
        ),
        (
            "allow = []",
            "line 1: unknown key `allow`",
            "belongs under [footprint]",
        ),
        (
            "[protected.mine]\npaths = [\n  'ok',\n  '[Z-a]*',\n]",
            "line 4: ",
            "[Z-a]*",
        ),
        ("[growth]\ngrant = []", "line 2", "belongs at the top"),
        (
            "[levels]\ngrowth = 'warning'",
            "line 2: unknown value `warning`",
            "Did you mean `warn`?",
        ),
        (
            "[levels]\nunsafe-path = 'off'",
            "line 2",
            "cannot be relaxed",
        ),
        (
            "[levels]\ngrowh = 'off'",
            "line 2",
            "Did you mean `growth`?",
        ),
        (
            "[levels]\ngrowth = 'files'",
            "line 2",
            "Valid here: error, warn, off",
        ),
        (
            "[commit]\ndefault-message = \"a\\u0000\"",
            "line 2",
            "holds NUL",
        ),
        ("[growth]\nfiles = -1", "line 2", "a whole number"),
        ("[footprint]\nallow = 'src/'", "line 2", "a list"),
        (
            "[footprint]\nallow = [\n'a[']",
            "line 3",
            "not a valid glob",
        ),
        ("[footprint]\nallow = ['!src']", "line 2", "starts with `!`"),
        (
            "[footprint]\nallow = ['src\\lib']",
            "line 2",
            "separate folders with `/`",
        ),
        ("[commit]\nsubject = '('", "line 2", "not a valid regex"),
        ("[commit]\ndefault-message = ' '", "line 2", "is empty"),
        (
            "# lockfile\ngrant = ['lockfile']",
            "line 2: unknown grant",
            "Did you mean `lockfiles`?",
        ),
        (
            "[protected.manifest]\nunlock = 'grant'",
            "has no paths",
            "`manifests`",
        ),
        (
            "[protected.binary]\npaths = ['x']",
            "line 1",
            "reserved name",
        ),
        ("grant = [“all”]", "line 1", "typographic"),
    ] {
        world.write("p.toml", text);
        world
            .check_text("", "--policy ../p.toml")
            .exits(2)
            .says(cause)
            .says(hint);
    }
    world.sh("echo > .github/PatchGate.toml; git add -A; git commit -qm policy");
    world.check_text("", "").exits(2).says("Rename it");
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let world = World::new(FILES);
    let text = "\u{feff}[growth]\r\nnet-lines = 0\r\n";
    for bytes in [
        text.as_bytes().to_vec(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        world.write("p.toml", bytes);
        world
            .check_text(new_file("n", "x"), "--policy ../p.toml")
            .refused("growth");
    }
}

#[test]
fn utf_16_without_a_byte_order_mark_is_named() {
    let world = World::new(FILES);
    let cause = "UTF-16 without a byte order mark";
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(to_bytes));
        world.write("wide.yml", wide("# é\r\n"));
        for flag in ["--policy", "--plan"] {
            let run = world.check_text("", &format!("{flag} ../wide.yml"));
            run.exits(2).says(cause).says("Save it as UTF-8");
        }
        world.run("patchgate lint ../wide.yml").exits(1).says(cause);
        let run = world.check_text(wide(&new_file("n", "x")), "");
        run.refused("malformed-patch").says(cause);
    }
}

#[test]
fn check_names_a_policy_that_it_passes_over() {
    let world = World::new(FILES);
    let warnings = |script: &str| {
        world.sh(script);
        world
            .check_text(new_file("n", "x"), "")
            .is("approved")
            .json()["warnings"]
            .to_string()
    };
    assert!(
        warnings("echo 'growth.files = 0' > .github/patchgate.toml")
            .contains("--policy .github/patchgate.toml")
    );
    assert_eq!(
        warnings(
            "git checkout -qb feature; git add -A; git commit -qm policy; git update-ref refs/remotes/origin/main main"
        ),
        "[]"
    );
    assert!(
        warnings("git update-ref refs/remotes/origin/main feature")
            .contains("differs from the one on origin/main")
    );
    assert_eq!(
        warnings(
            "git checkout -q main; git branch -m trunk; git update-ref -d refs/remotes/origin/main"
        ),
        "[]"
    );
    assert!(warnings("git remote add origin ../elsewhere").contains("git remote set-head"));
}

#[test]
fn a_slip_in_a_glob_that_protects_is_named() {
    let world = World::new(FILES);
    let check = |policy: String| {
        world.write("p.toml", policy);
        world.check_text("", "--policy ../p.toml")
    };
    for (glob, cause) in [
        ("src/ ", "a stray space"),
        (" src/", "a stray space"),
        ("src/ docs/", "a stray space"),
        ("*.pem *.key", "a stray space"),
        ("{src, docs}/", "a stray space"),
        ("src/\t", "a tab"),
        ("src\u{200b}/", "invisible"),
        ("src/,docs/", "a comma"),
        ("{a,b},c", "a comma"),
        (r"src\*.rs", "a backslash"),
        (r"src\.env", "a backslash"),
        (r"src\\lib", "a backslash"),
        (r"app\[id]", "a backslash"),
    ] {
        let run = check(format!("\nprotected.mine.paths = ['{glob}']"));
        run.exits(2).says("line 2").says(cause);
    }
    for key in [
        "footprint.areas",
        "growth.tests",
        "profile.a.protected.github.paths",
    ] {
        check(format!("{key} = ['a/*,b/*']"))
            .exits(2)
            .says("a comma");
    }
    let run = world.run("patchgate execute --leave-out 'a/,b/' -- true");
    run.exits(2).says("a comma").says("`[,]`");
}

#[test]
fn a_class_can_name_a_file_with_any_character() {
    let world = World::new(FILES);
    for (glob, path) in [
        ("{a,b}.sql", "b.sql"),
        ("my notes/", "my notes/a"),
        ("a[,]b", "a,b"),
        (r"a\,b", "a,b"),
        ("a[ ]/b", "a /b"),
        (r"a[\]b", r"a\b"),
        (r"app/\[id\]/", "app/[id]/a"),
    ] {
        let policy = format!("levels.portable-path = 'off'\nprotected.mine.paths = ['{glob}']");
        world.write("p.toml", policy);
        let run = world.check_text(new_file(path, "x"), "--policy ../p.toml");
        run.refused("protected-path");
    }
}
