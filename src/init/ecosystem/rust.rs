//! Cargo. Rustup reads the project's toolchain file by itself.

use super::{Ecosystem, Root};

const RUSTFMT: &str = "cargo fmt --version || rustup component add rustfmt";

pub fn detect(root: &Root) -> Option<Ecosystem> {
    if !root.has("Cargo.toml") {
        return None;
    }
    let is_locked = root.has("Cargo.lock");
    let locked = if is_locked { " --locked" } else { "" };
    Some(Ecosystem {
        name: "Rust",
        toolchain: String::new(),
        install: format!("cargo fetch{locked}\n{RUSTFMT}"),
        formatter_install: RUSTFMT.into(),
        formatter: Some("cargo fmt --all".into()),
        gate: Some("cargo test --workspace".into()),
        refresh: is_locked.then(|| "cargo update".into()),
    })
}
