//! What a round of patchgate does and says: the trigger, the plan, the task, the ending, the report
//! and the artifact.
//!
//! Nothing here has a token or reaches a server. It is given what was observed, and gives back
//! effects for somebody else to perform. Start reading at [`decide::decide`].
//!
//! This crate is internal to the `patchgate` command. Its items are no public contract, and any
//! release may change them.
#![forbid(unsafe_code, clippy::disallowed_types)]
#![cfg_attr(
    not(test),
    warn(
        clippy::unwrap_used,
        clippy::expect_used,
        clippy::panic,
        clippy::print_stdout,
        clippy::print_stderr
    )
)]

#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(all(test, not(fuzzing)))]
mod fuzzing;

pub mod answer;
pub mod artifact;
pub mod command;
pub mod conversation;
pub mod decide;
pub mod effects;
pub mod ledger;
pub mod observed;
pub mod outcome;
pub mod report;
pub mod run;
pub mod task;
pub mod trigger;
pub mod variables;
