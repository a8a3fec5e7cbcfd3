//! The fuzz target for the status comment, whose reader is private to this crate.
#![allow(clippy::unwrap_used, reason = "a panic is how a fuzz target reports")]

use crate::conversation::Comment;
use crate::report::Status;

fn read(body: String) -> Status {
    Status::of(Some(&Comment {
        id: 0,
        body: Some(body),
        user: None,
        created_at: None,
        updated_at: None,
    }))
}

/// Whatever a comment was edited to, its state lasts through our next edit.
pub fn status(input: &[u8]) {
    let state = |status: &Status| serde_json::json!([status.progress(), status.offer()]);
    let mut status = read(String::from_utf8_lossy(input).into());
    let _ = status.last_refusal();
    // Every round that ends does this, so there is always a hidden line to write.
    status.remember(status.progress());
    assert_eq!(state(&read(status.body())), state(&status));
    status.set_idle("Nothing is new.", None);
    assert_eq!(state(&read(status.body())), state(&status));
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
