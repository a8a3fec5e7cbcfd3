//! The hidden lines by which we know our own texts. They are a stored format. Untrusted text in a
//! report cannot spell one, so the parts of a comment can be told apart again.

/// All our markers start like this.
pub const MARKER_START: &str = "<!-- patchgate:";
/// The first line of each of our comments.
pub const STATUS_MARKER: &str = "<!-- patchgate:status -->";
/// The first line of the body of a pull request that we open.
pub const PULL_MARKER: &str = "<!-- patchgate:pull-request -->";
/// Ends that body until the pull request has its labels and reviewers.
pub const OPENING_MARKER: &str = "<!-- patchgate:opening -->";
/// Ends the line that says how the checks on a round's commit came out.
pub const CHECKS_MARKER: &str = "<!-- patchgate:checks -->";
/// In the report of a task, this ends what a later round's agent should read.
pub const END_OF_LEAD: &str = "<!-- patchgate:end-of-lead -->";
