//! The fuzz target for the ledger.

#![allow(clippy::unwrap_used, reason = "a panic is how a fuzz target reports")]

use crate::conversation::Post;
use crate::ledger::Ledger;
use crate::report::STATUS_MARKER;

fn read(text: &str) -> Ledger {
    let comment = Post {
        author: Some("us".into()),
        body: format!("{STATUS_MARKER}{text}"),
        ..Post::default()
    };
    Ledger::read(&[comment], "us")
}

/// Whatever a comment was edited to, each of its records reads the same below any text.
pub fn status(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let ledger = read(&text);
    assert!(ledger.usage().cost_usd.is_finite());
    for entry in ledger.0 {
        let _ = (entry.lead(), entry.record.failures());
        let line = entry.record.line();
        let again = read(&format!("{text}{line}"));
        let lines = Vec::from_iter(again.records().map(|record| record.line()));
        assert_eq!(lines, [line]);
    }
}

#[cfg(test)]
mod tests {
    /// Each seed, as it is and with each byte left out.
    #[test]
    fn seeds_and_their_mutations_hold() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../.fuzz/seeds/status");
        let seeds = Vec::from_iter(std::fs::read_dir(folder).unwrap());
        assert!(!seeds.is_empty());
        for entry in seeds {
            let seed = std::fs::read(entry.unwrap().path()).unwrap();
            super::status(&seed);
            for at in 0..seed.len() {
                super::status(&[&seed[..at], &seed[at + 1..]].concat());
            }
        }
    }
}
