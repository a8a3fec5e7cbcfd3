//! Which message the commit gets.

use crate::git::{TRAILER, trailer_key};
use crate::patch::PatchDigest;
use crate::plan::Plan;
use crate::rules::Message;

/// A patch may not speak for a person, or pass for an earlier commit of ours.
const DROPPED: [&str; 3] = ["co-authored-by", "signed-off-by", "patchgate-"];

/// The plan's message, else the patch's, else the policy's default.
pub fn choose(plan: &Plan, from_patch: Option<&str>) -> Message {
    let from_patch = without_identities(from_patch.unwrap_or_default());
    // `execute` puts the default into the patch, and it is no less trusted for that.
    let is_default = from_patch == without_identities(&plan.policy.commit.default_message);
    if plan.message.is_none() && !from_patch.is_empty() && !is_default {
        return Message {
            text: from_patch,
            from_patch: true,
        };
    }
    Message {
        text: plan.trusted_message().trim().to_owned(),
        from_patch: false,
    }
}

fn without_identities(message: &str) -> String {
    let mut dropping = false;
    let mut dropped = |line: &&str| {
        let key = trailer_key(line.trim_start())
            .map(str::to_lowercase)
            .unwrap_or_default();
        // An indented line continues the trailer before it.
        dropping = DROPPED.iter().any(|start| key.starts_with(start))
            || dropping && line.starts_with([' ', '\t']);
        dropping
    };
    let message = message.replace("\r\n", "\n");
    message
        .split(['\n', '\r'])
        .filter(|line| !dropped(line))
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .to_owned()
}

/// The whole message of the commit. Git reads trailers from the last paragraph only, so ours join
/// any that are there.
pub fn with_trailers(plan: &Plan, message: &str, digest: PatchDigest) -> String {
    let mut trailers = plan.policy.commit.trailers.clone();
    if plan.policy.commit.sign_off {
        trailers.push(format!("Signed-off-by: {}", plan.author()));
    }
    if let Some(approval) = &plan.approval {
        trailers.push(format!("Patchgate-Approved-By: {}", approval.by));
    }
    trailers.push(format!("{TRAILER}{digest}"));

    let mut text = format!("{message}\n");
    match message.rsplit_once("\n\n") {
        Some((_, last)) if last.lines().all(|line| trailer_key(line).is_some()) => {
            trailers.retain(|trailer| !last.lines().any(|line| line == trailer));
        }
        _ => text.push('\n'),
    }
    text + &trailers.join("\n") + "\n"
}
