//! What reads and writes the server: HTTP, Git's wire protocol, the API, and the one flow that
//! publishes.
//!
//! This crate holds the token, so it starts no process. `clippy.toml` holds that. Start reading at
//! [`publish::publish`].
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

pub mod connection;
pub mod effects;
pub mod net;
pub mod observe;
pub mod publish;
pub mod ref_update;
pub mod remote;
pub mod repository;
pub mod server;
mod together;
