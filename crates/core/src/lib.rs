//! What decides in patchgate: Git objects, the patch reader, the policy and its rules, the plan
//! and the judge.
//!
//! Nothing here reaches the network, a file, the environment or a process. Objects come in through
//! [`git::ObjectSource`], so a judgement is a function of its arguments. `clippy.toml` holds that.
//!
//! This crate is internal to the `patchgate` command. Its items are no public contract, and any
//! release may change them.
#![forbid(unsafe_code, clippy::disallowed_types, clippy::disallowed_methods)]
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

pub mod change;
pub mod error;
pub mod finding;
pub mod git;
pub mod growth;
pub mod hint;
pub mod judge;
pub mod limits;
mod manifests;
pub mod patch;
pub mod plan;
pub mod policy;
pub mod rules;
pub mod secrets;
pub mod suggest;
pub mod target;
pub mod text;
