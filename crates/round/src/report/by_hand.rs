//! The steps with which a maintainer applies a patch that was not pushed.
//!
//! These hand hostile bytes to Git, on a laptop that has credentials. Git reads some patches
//! otherwise than we do, so it is offered only one that our parser took, in a form that Git reads
//! alike. The steps stop at the first that fails: a file with another digest is never applied.

use patchgate_core::error::Stop;
use patchgate_core::git::{CommitId, TreeId};
use patchgate_core::judge::Judgement;
use patchgate_core::patch::{GitForm, PatchDigest};
use patchgate_core::plan::Plan;
use patchgate_core::secrets::{Scanner, TextKind};
use patchgate_core::text;

use super::{Inputs, inert, markdown};
use crate::artifact::{DEFAULT_FOLDER, FIX, WITHHELD};
use crate::run::{Outcome, Rest, Run};

/// The Action uploads under this name by default.
const ARTIFACT_NAME: &str = "patchgate";
/// What is left of a comment's size for the plan.
const MAX_PLAN_BYTES: usize = 4_000;

pub struct ByHand<'a> {
    plan: &'a Plan,
    scanner: &'a Scanner,
    file: &'static str,
    digest: PatchDigest,
    /// `None` if Git would not make of the file what we do.
    form: Option<GitForm>,
    /// What the patch makes of the base, if it was judged.
    tree: Option<TreeId>,
}

impl<'a> ByHand<'a> {
    /// `None` unless there is work to rescue, in a patch that we can read.
    pub fn of(run: &Run, inputs: &Inputs<'a>) -> Option<Self> {
        let plan = inputs.plan?;
        let artifact = inputs.artifact?;
        let needs_artifact = run.outcome() == Outcome::Held
            || run
                .suggested()
                .is_some_and(|one| matches!(one.rest, Rest::InArtifact));
        if run.outcome().is_success() && !needs_artifact || run.commit().is_some() {
            return None;
        }
        let (file, candidate) = match (&artifact.fix, &artifact.withheld) {
            (Some(fix), _) => (FIX, fix),
            (None, withheld) => (WITHHELD, withheld.as_ref()?),
        };
        let patch = candidate.patch.as_ref().ok()?;
        let tree = match run.judgement() {
            _ if patch.is_empty() => return None,
            Some(
                Judgement::NoChange(_)
                | Judgement::Stopped {
                    stop: Stop::Refused(_),
                    ..
                },
            ) => return None,
            Some(Judgement::Refused(review) | Judgement::Approved(_, review)) => {
                Some(review.tree_on_base)
            }
            Some(Judgement::Stopped { .. }) | None => None,
        };
        // The wrong parents would flatten a merge, or undo what its other side did. A judged patch
        // need not name its merge, since the rules saw it against that merge.
        let has_right_parents =
            patch.merges == plan.merge || (patch.merges.is_none() && tree.is_some());
        let form = if has_right_parents {
            patch.git_form()
        } else {
            None
        };
        Some(Self {
            plan,
            scanner: inputs.scanner,
            file,
            digest: candidate.digest,
            form,
            tree,
        })
    }

    pub fn markdown(&self) -> String {
        let mut text = format!(
            "Nothing is lost: the work is in `{}`. Read it before you use it.\n",
            self.path()
        );
        if let Some(download) = self.download() {
            text += &format!("\n{}", markdown::fenced(&download, "sh"));
        }
        match self.steps() {
            Some(steps) => {
                text += "\nIn a clean clone, this commits it on a new branch from the base. It stops at the first step that fails.\n\n";
                text += &markdown::fenced(&steps.join(" &&\n"), "sh");
            }
            None => {
                text += "\nNo exact steps can be given for this patch. `patchgate check` with the run's `--plan` shows what it changes.\n"
            }
        }
        text
    }

    fn path(&self) -> String {
        format!("{DEFAULT_FOLDER}/{}", self.file)
    }

    fn download(&self) -> Option<String> {
        let home = self.plan.destination.home()?;
        let run = home.run?.0;
        let repository = &home.repository;
        let name = text::shell_word(
            self.plan
                .delivery
                .artifact_name
                .as_deref()
                .unwrap_or(ARTIFACT_NAME),
        );
        Some(format!(
            "gh run download {run} --repo {repository} --name {name} --dir {DEFAULT_FOLDER}"
        ))
    }

    fn steps(&self) -> Option<Vec<String>> {
        let form = self.form?;
        let path = self.path();
        let base = self.plan.base;
        let merge = self.plan.merge;
        let digest = self.digest.to_string();
        let commits: Vec<_> = [base]
            .iter()
            .chain(&merge)
            .map(CommitId::to_string)
            .collect();
        let mut steps = vec![
            format!("echo '{digest}  {path}' | shasum -a 256 -c"),
            format!("git fetch origin {}", commits.join(" ")),
        ];
        if self.tree.is_none() {
            steps.push(format!(
                "patchgate check {path} --plan '{}'",
                self.quotable_plan()?
            ));
        }
        steps.push(format!("git switch -c patchgate-{} {base}", &digest[..10]));
        if let Some(merge) = merge {
            // This records the second parent only. The patch holds all that the merge changes.
            steps.push(format!("git merge --no-commit --no-ff -s ours {merge}"));
        }
        if form == GitForm::Mail && merge.is_none() {
            steps.push(format!("git am --keep-cr --whitespace=nowarn {path}"));
        } else {
            steps.push(format!("git apply --index --whitespace=nowarn {path}"));
            steps.push("git commit -m 'chore: apply automated fix'".into());
        }
        if let Some(tree) = self.tree {
            steps.push(format!("test \"$(git log -1 --format=%T)\" = {tree}"));
        }
        Some(steps)
    }

    /// The plan for between single quotes in a comment, unless it is too long or must be masked.
    fn quotable_plan(&self) -> Option<String> {
        let json = inert::json(&self.plan.without_task());
        if self.scanner.redact_text(&json, TextKind::Source) != json {
            return None;
        }
        // JSON has these only inside strings, where an escape means the same.
        let json = json
            .replace('\'', "\\u0027")
            .replace('@', "\\u0040")
            .replace('<', "\\u003c");
        (json.len() <= MAX_PLAN_BYTES).then_some(json)
    }
}
