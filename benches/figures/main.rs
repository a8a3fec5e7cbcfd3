//! Every figure in docs/performance.md. `cargo bench` runs all parts; `cargo bench -- NAME` runs one.
#![allow(
    clippy::disallowed_types,
    reason = "the benchmarks start the binary and git"
)]

mod fixtures;
mod history;
mod local;
mod measure;
mod publish;
mod secrets;
mod setup;
mod waits;

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/it/support/mod.rs"]
mod support;

fn main() {
    let parts: [(&str, fn()); 11] = [
        ("publish", publish::compare),
        ("plan", history::plan),
        ("waits", waits::review_round),
        ("backtest", history::backtest),
        ("check", local::check),
        ("execute", local::execute),
        ("setup", setup::from_archive),
        ("scaling", local::scaling),
        ("limits", publish::limits),
        ("redact", secrets::redact),
        ("sweep", secrets::sweep),
    ];
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    for (name, run) in parts
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n## {name}\n");
        run();
    }
}
