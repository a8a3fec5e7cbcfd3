//! An approved fix that cannot be pushed, as one review of suggested changes and a patch for the rest.
//!
//! A suggestion must be exact, so its code cannot be made inert. It could mention a bot that obeys
//! writers. So it is posted only with the comment token, whose words start nothing.

use patchgate_core::error::{Failure, Result, Warning};
use patchgate_core::finding::{Cause, Finding};
use patchgate_core::git::Store;
use patchgate_core::judge::{Approved, Judgement};
use patchgate_core::patch;
use patchgate_core::plan::{Conversation, Destination};
use patchgate_core::secrets::TextKind;
use patchgate_core::suggest::{self, Commentable, Split, Suggestion};
use patchgate_core::target::{ConversationState, LiveState, OpenTarget};
use patchgate_round::conversation::{Post, Thread};
use patchgate_round::decide::check_comment_token;
use patchgate_round::report::{MARKER_START, inert, markdown};
use patchgate_round::run::{Ending, Judged, Landing, Outcome, Rest, Run, Suggested};

use super::{Publisher, Signer, past_the_target};
use crate::server::Server;

/// What is left of a comment's size.
const MAX_REST_BYTES: usize = 20_000;

impl Publisher<'_> {
    /// Only the server knows for sure whether a token may push, so in doubt we try.
    pub(super) fn push_or_suggest(
        &self,
        store: &mut Store,
        live: &LiveState,
        target: &OpenTarget,
        judged: Judged,
    ) -> Run {
        let plan = self.judge.plan;
        let forge = match (&plan.destination, &self.connection.server) {
            (Destination::PullRequest { pull, .. }, Some(server)) if !plan.is_held() => {
                Some((pull, server))
            }
            _ => None,
        };
        let (reason, judged) = match forge.and_then(|(_, server)| self.known_obstacle(server, live))
        {
            Some(reason) => (reason, judged),
            None => match self.land(store, live, target, judged) {
                (Ending::Stopped(stop, Some(judged)), _)
                    if forge.is_some()
                        && Outcome::of_stop(&stop, &plan.delivery) == Outcome::Suggested =>
                {
                    ("the token may not push to this branch", judged)
                }
                (ending, has_passed) => {
                    let mut run = Run::from(ending);
                    run.target.has_passed = has_passed;
                    return run;
                }
            },
        };
        let (Some((pull, server)), Judgement::Approved(approved, _)) = (forge, &judged.judgement)
        else {
            return past_the_target(Ending::Judged(judged));
        };
        let mut warnings = Vec::new();
        let suggested = self
            .check_can_suggest(server, live, target, approved)
            .and_then(|()| self.suggest(store, server, pull, approved, &mut warnings));
        let ending = match suggested {
            Ok(None) => Ending::Landed(judged, Landing::Ready),
            Ok(Some((count, rest))) => {
                let reason = reason.into();
                Ending::Suggested(
                    judged,
                    Suggested {
                        reason,
                        count,
                        rest,
                    },
                )
            }
            Err(stop) => Ending::Stopped(stop, Some(judged)),
        };
        Run {
            warnings,
            ..past_the_target(ending)
        }
    }

    /// Why a fix that may be suggested is not even tried as a push.
    fn known_obstacle(&self, server: &Server, live: &LiveState) -> Option<&'static str> {
        let plan = self.judge.plan;
        let takes_no_edits = |state: &ConversationState| state.check_takes_edits().is_err();
        if !plan.delivery.may_suggest {
            None
        } else if !server.readers().has_push_token {
            Some("the workflow has no token that may push")
        } else if live.conversation.as_ref().is_some_and(takes_no_edits) {
            Some("the fork does not allow edits by maintainers")
        } else if plan.destination.fork().is_some() && matches!(self.signer, Signer::Github(_)) {
            Some("GitHub cannot sign a commit in a fork")
        } else {
            None
        }
    }

    fn check_can_suggest(
        &self,
        server: &Server,
        live: &LiveState,
        target: &OpenTarget,
        approved: &Approved,
    ) -> Result<()> {
        check_comment_token(server.readers().has_comment_token)?;
        if approved.parents().len() > 1 {
            let hint = "Merge the base branch by hand.";
            return Err(
                Finding::target("a merge cannot be pushed here, or suggested", hint).into(),
            );
        }
        if self.connection.tip(live, target.branch())? != Some(approved.head()) {
            let message = format!("{} moved from {}", target.branch(), approved.head().short());
            return Err(Finding::lease(message, "Start a new run on the new head.").into());
        }
        Ok(())
    }

    /// Gives the number of suggestions and what they leave. `None` in a dry run.
    fn suggest(
        &self,
        store: &mut Store,
        server: &Server,
        pull: &Conversation,
        approved: &Approved,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<(usize, Rest)>> {
        if self.connection.writer.is_none() {
            return Ok(None);
        }
        let can_show = |text: &str| self.can_show(text);
        let mut split = suggest::split(
            store,
            approved,
            &server.reader().commentable(pull.number)?,
            can_show,
        )?;
        match post(server, pull, approved, &split) {
            // One line that the server does not take fails the whole review.
            Err(failure) if failure.is(Cause::Invalid) => {
                warnings.push(Warning::new(
                    format!("the suggestions were not taken: {failure}"),
                    "Apply the patch.",
                ));
                split = suggest::split(store, approved, &Commentable::new(), can_show)?;
            }
            other => other?,
        }
        let rest = match patch::write_diff(
            store,
            [split.tree, approved.tree()],
            can_show,
            MAX_REST_BYTES,
        )? {
            Some(patch) if patch.is_empty() => Rest::Nothing,
            Some(patch) if can_show(&patch) => Rest::Patch(patch),
            _ => Rest::InArtifact,
        };
        Ok(Some((split.suggestions.len(), rest)))
    }

    /// Whether `text` can stand in a comment as it is, and be copied from there.
    fn can_show(&self, text: &str) -> bool {
        !text.contains(|c| inert::is_hidden(c) && !matches!(c, '\n' | '\t'))
            && !text.contains(MARKER_START)
            && self.judge.scanner.redact_text(text, TextKind::Source) == text
    }
}

/// Whether `thread` is our suggestion of this very change, and can still be taken.
fn suggests(thread: &Thread, suggestion: &Suggestion, us: &str) -> bool {
    let lines = thread
        .lines
        .map(|(first, last)| first as usize..=last as usize);
    let is_ours = |first: &Post| {
        first.is_by(us) && first.body.trim_end() == markdown::suggestion(&suggestion.text)
    };
    !thread.is_resolved
        && !thread.is_outdated
        && thread.path == suggestion.path
        && lines.as_ref() == Some(&suggestion.lines)
        && thread.comments.first().is_some_and(is_ours)
}

/// Posts what is not open already. The marker names trees, so a re-run adds no second review.
fn post(
    server: &Server,
    pull: &Conversation,
    approved: &Approved,
    split: &Split,
) -> Result<(), Failure> {
    if split.suggestions.is_empty() {
        return Ok(());
    }
    let commenter = server.commenter();
    let threads = server.reader().threads(pull.number)?;
    let us = &commenter.viewer()?.login;
    let is_open = |one: &Suggestion| threads.iter().any(|thread| suggests(thread, one, us));
    let new = Vec::from_iter(split.suggestions.iter().filter(|one| !is_open(one)));
    if new.is_empty() {
        return Ok(());
    }
    let head = approved.head();
    let tree = approved.tree();
    let mut body = format!(
        "{MARKER_START}review {head} {tree} -->\npatchgate cannot push this fix, and suggests it. Under \"Files changed\", add all suggestions to one batch, and commit that."
    );
    if split.tree != tree {
        body += " They are not the whole fix: patchgate's status comment has the rest.";
    }
    commenter.ensure_review(pull.number, head, &body, &new)
}
