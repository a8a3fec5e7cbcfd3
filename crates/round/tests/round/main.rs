//! Tests of what a round decides, on observations that are made up in memory.

mod decide;
mod next;
#[path = "../../../core/tests/core/support.rs"]
#[allow(dead_code, reason = "core's tests use the rest")]
mod repository;
mod scene;
mod simulation;
