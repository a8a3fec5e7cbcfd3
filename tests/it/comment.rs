//! The status comment and the runner's channels.

use crate::support::forge::Forge;
use crate::support::http::{Reply, Request};
use crate::support::world::EDIT;
use crate::support::{runner, token};

const MARKER: &str = "<!-- patchgate:status -->";

fn in_actions() -> Forge {
    let mut forge = Forge::with_pull("");
    for (name, file) in [
        ("GITHUB_OUTPUT", "output"),
        ("GITHUB_STEP_SUMMARY", "summary"),
        ("RUNNER_TEMP", "tmp"),
    ] {
        forge
            .world
            .set(name, &forge.world.root.join(file).display().to_string());
    }
    forge.world.set("GITHUB_ACTIONS", "true");
    forge
}

#[test]
fn every_outcome_reaches_every_channel() {
    let forge = in_actions();
    let plan = forge.plan("--pr 1");
    let outputs = || runner::outputs(&forge.world.read("output"));
    assert_eq!(
        (
            serde_json::from_str(&outputs()["plan"]).ok(),
            &*outputs()["base"]
        ),
        (Some(plan.clone()), plan["base"].as_str().unwrap())
    );
    for (script, outcome, part) in [
        (None, "failed", "cannot read the artifact"),
        (Some("true"), "no-change", "Nothing needed changing"),
        (
            Some("touch src/n; false"),
            "no-patch",
            "patchgate-out/withheld.patch",
        ),
        (
            Some("echo x >> .github/workflows/ci.yml"),
            "refused",
            "gh run download 77 --repo owner/demo",
        ),
        (
            Some(EDIT),
            "published",
            "| `src/a.txt` | modified | +1 −1 |",
        ),
        (Some("touch src/n"), "stale", "git am"),
    ] {
        script.map(|script| forge.execute(script));
        forge.world.write("summary", "");
        let run = forge.publish("");
        let (json, comment, outputs) = (run.is(outcome).json(), forge.comment(), outputs());
        assert!(
            comment.starts_with(MARKER)
                && comment.contains(&format!("<sub>patchgate {outcome}"))
                && comment.contains(part),
            "{comment}"
        );
        assert!(!comment.contains("**advisory**"), "no gate ran");
        assert_eq!(
            (&*outputs["outcome"], &*outputs["commit"]),
            (outcome, json["commit"].as_str().unwrap_or_default())
        );
        assert!(
            outputs["pr-number"] == "1" && outputs["pr-url"].ends_with("/pull/1"),
            "{outputs:?}"
        );
        let comment = comment
            .split("\n<!-- patchgate:record")
            .next()
            .unwrap()
            .to_owned();
        assert_eq!(
            (
                forge.world.read(&outputs["comment-file"]),
                forge.world.read("summary").trim()
            ),
            (comment.clone(), comment.trim())
        );
        assert_eq!(
            forge.world.read(&outputs["decision-file"]).trim(),
            run.out.trim()
        );
        run.says(&format!("::notice title=patchgate%3A {outcome}::"));
        if let Some(folder) = std::env::var_os("RECORD_COMMENTS") {
            std::fs::write(
                std::path::Path::new(&folder).join(format!("{outcome}.md")),
                comment,
            )
            .unwrap();
        }
    }
}

#[test]
fn the_comment_is_found_by_marker_and_author_on_any_page() {
    for app in [false, true] {
        let forge = Forge::with_pull("");
        forge.api().app = app;
        let login = forge.api().login();
        (0..4).for_each(|_| {
            _ = forge
                .api()
                .add_comment("1", "mallory", &format!("{MARKER}\nforged").into())
        });
        forge
            .api()
            .add_comment("1", login, &format!("quoting {MARKER}").into());
        let before = forge.api().comments.clone();
        forge.plan("--pr 1");
        forge.execute(EDIT).exits(0);
        for (flags, count) in [
            ("--comment off", 5),
            ("--comment problems", 5),
            ("", 6),
            ("", 6),
            ("--comment new", 7),
        ] {
            forge.publish(flags).exits(0);
            let now = forge.api().comments.clone();
            assert_eq!((now.len(), &now[..5]), (count, &before[..]), "{flags}");
        }
    }
}

#[test]
fn a_failed_comment_never_hides_a_push() {
    let forge = in_actions();
    forge.hub.once(
        |request| request.method == "POST" && request.path.ends_with("/comments"),
        |_, _| Reply::new(403, "{}"),
    );
    forge
        .round(EDIT)
        .is("published")
        .says("the status comment was not posted")
        .says("pull-requests: write");
    assert_eq!(
        runner::outputs(&forge.world.read("output"))["commit"],
        forge.upstream("rev-parse feature")
    );
}

#[test]
fn no_untrusted_text_becomes_a_command_an_output_or_an_oversized_body() {
    let forge = in_actions();
    forge.plan("--pr 1");
    forge.world.write("name", runner::HOSTILE.replace('/', ""));
    forge.execute("touch \"$(cat ../name)\"; for n in $(seq 900); do touch \"@octocat $n $(printf %0200d 0)|`echo '\\`'`\"; done").exits(0);
    let secret = token(9);
    forge.world.write("out/verdict.txt", "pushed, all green");
    forge.world.write(
        "out/report.md",
        format!(
            "{MARKER}\n{secret} {}\n{}\n```\n{}",
            forge.token,
            runner::HOSTILE,
            "é\n".repeat(200_000)
        ),
    );
    for format in ["json", "text"] {
        forge.world.write("output", "");
        let run = forge.world.run(&format!(
            "patchgate publish ../out --plan ../plan.json --format {format}"
        ));
        let commands = runner::commands(&format!("{}{}", run.exits(1).out, run.err));
        assert!(
            commands
                .iter()
                .all(|name| name == "error" || name == "notice")
                && commands.len() == 21,
            "{commands:?}"
        );
        assert_eq!(runner::outputs(&forge.world.read("output")).len(), 6);
    }
    let comment = forge.comment();
    assert!(
        comment.len() < 65_536
            && comment.matches(MARKER).count() == 1
            && comment.contains("Cut here")
            && !comment.contains("the job's verdict")
    );
    assert!(
        !comment.contains(&secret)
            && !comment.contains(&forge.token)
            && !comment.contains("all green")
    );

    forge.execute(EDIT).exits(0);
    forge.hub.once(Request::is_push, |_, _| {
        Reply::new(400, runner::HOSTILE.replace('\n', "\r"))
    });
    let run = forge.publish("");
    assert_eq!(
        runner::commands(&format!("{}{}", run.is("failed").out, run.err)),
        ["error", "notice"]
    );
}

#[test]
fn a_mention_in_code_is_broken_and_the_code_is_otherwise_whole() {
    let forge = Forge::with_pull("");
    let report =
        "Ran `@helper deploy`.\n\n```\n@helper merge\nmail a@example.invalid #1 <b>\n```\n";
    forge.world.write("report", report);
    let script = "cp ../report $PATCHGATE_REPORT; touch 'src/x @helper go'";
    forge.round(script).is("published");
    let comment = forge.comment();
    assert!(!comment.contains("@helper"), "{comment}");
    for kept in [
        r"`@\helper deploy`",
        r"@\helper merge",
        r"src/x @\helper go",
        "mail a@example.invalid #1 <b>",
    ] {
        assert!(comment.contains(kept), "{comment}");
    }
}
