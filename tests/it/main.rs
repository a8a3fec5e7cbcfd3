//! Tests of the built binary, against real git and servers on loopback.
#![allow(
    clippy::disallowed_types,
    reason = "the tests start the binary and git"
)]

mod account;
mod action;
mod answer;
mod approval;
mod artifacts;
mod attempts;
mod background;
mod backtest;
mod by_hand;
mod capture;
mod causes;
mod check;
mod comment;
mod decision;
mod docs;
mod doctor;
mod ecosystems;
mod environment;
mod faults;
mod fix_command;
mod gates;
mod git_sequences;
mod head;
mod history;
mod hold;
mod init;
mod invariants;
mod issues;
mod leaks;
mod leave_out;
mod ledger;
mod leniency;
mod links;
mod lint;
mod lint_repository;
mod merges;
mod moved_head;
mod origin;
mod outcomes;
mod patches;
mod policy_file;
mod properties;
mod publish_folder;
mod publish_http;
mod pull_requests;
mod redact;
mod replies;
mod requests;
mod rounds;
mod rules;
mod scope;
mod signing;
mod standing;
mod status;
mod stored;
mod structure;
mod suggest;
mod support;
mod target;
mod task;
mod unattended;
mod untouched;
