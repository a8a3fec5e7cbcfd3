//! What a contributor does with a fix that was suggested.

use patchgate_core::plan::Plan;
use patchgate_core::text::{count, shell_word};
use serde::Serialize;

use super::{inert, markdown};
use crate::run::{Rest, Suggested};

#[derive(Serialize)]
pub struct SuggestedView {
    pub suggestions: usize,
    /// What the suggestions leave, if it is in the comment.
    patch: Option<String>,
    /// The suggestions and that patch are the whole fix.
    pub is_whole: bool,
    #[serde(skip)]
    pub(super) markdown: String,
}

impl SuggestedView {
    pub fn of(suggested: &Suggested, plan: &Plan) -> Self {
        let Suggested {
            reason,
            count: number,
            rest,
        } = suggested;
        let mut text = format!(
            "#### To take the fix\n\nIt was not pushed, since {}. ",
            markdown::sentence(reason)
        );
        let review = format!(
            "Commit the {} in patchgate's review as one batch",
            count(*number, "suggestion")
        );
        text += &match (number, rest) {
            (_, Rest::Nothing) => format!("{review}. That is the whole fix.\n"),
            (0, Rest::Patch(patch)) => format!("In a clone of your branch, apply this patch.\n\n{}", steps(patch, plan)),
            (_, Rest::Patch(patch)) => format!("{review}. Then pull, and apply the rest.\n\n{}", steps(patch, plan)),
            (0, Rest::InArtifact) => "It is too large for a comment. Apply it by hand, as below, merge that new branch into yours, and push.\n".into(),
            (_, Rest::InArtifact) => {
                "The suggestions are only a part of it. For the whole fix, leave them. Apply it by hand, as below, merge that new branch into yours, and push.\n".into()
            }
        };
        Self {
            suggestions: *number,
            patch: if let Rest::Patch(patch) = rest {
                Some(patch.clone())
            } else {
                None
            },
            is_whole: !matches!(rest, Rest::InArtifact),
            markdown: text,
        }
    }

    pub fn headline(&self) -> String {
        match (self.suggestions, &self.patch, self.is_whole) {
            (0, ..) => "the fix is a patch to apply; nothing was pushed".into(),
            (number, None, true) => format!("{}; nothing was pushed", count(number, "suggestion")),
            (number, ..) => format!(
                "{} and a patch; nothing was pushed",
                count(number, "suggestion")
            ),
        }
    }
}

/// The patch is apart from the commands, so that no shell ever reads it. Copying drops its last line ends.
/// The subject is the plan's, since the command's own words do not belong in a shell either.
fn steps(patch: &str, plan: &Plan) -> String {
    let subject = plan.message.as_deref().and_then(|text| text.lines().next());
    let subject = inert::visible(subject.unwrap_or(plan.policy.commit.default_subject()));
    let commands = format!(
        "(cat ../fix.patch; echo; echo) | git apply --index --whitespace=nowarn &&\ngit commit -m {} &&\ngit push",
        shell_word(&subject)
    );
    let fence = markdown::fence_for(patch);
    let commands = markdown::fenced(&commands, "sh");
    format!(
        "{fence}diff\n{patch}{fence}\n\nRead it, save it as `../fix.patch`, and run:\n\n{commands}"
    )
}
