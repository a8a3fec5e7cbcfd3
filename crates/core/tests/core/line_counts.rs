//! Counting the lines that a change adds and deletes.

use bstr::ByteSlice;
use patchgate_core::git::lines::{Counts, Differ};

fn longest_common(a: &[&[u8]], b: &[&[u8]]) -> usize {
    let mut row = vec![0; b.len() + 1];
    for line in a {
        let before = row.clone();
        for (j, other) in b.iter().enumerate() {
            row[j + 1] = if line == other {
                before[j] + 1
            } else {
                row[j].max(before[j + 1])
            };
        }
    }
    row[b.len()]
}

#[test]
fn counts_are_those_of_a_shortest_edit() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut text = || -> Vec<u8> {
            (0..rng.usize(..14))
                .flat_map(|_| [rng.u8(b'a'..b'f'), b'\n'])
                .collect()
        };
        let (old, new) = (text(), text());
        let a: Vec<_> = old.lines_with_terminator().collect();
        let b: Vec<_> = new.lines_with_terminator().collect();
        let common = longest_common(&a, &b);
        let added = b.len() - common;
        let expected = Counts {
            added,
            deleted: a.len() - common,
            added_bytes: 2 * added,
        };
        assert_eq!(
            Differ::default().counts(&old, &new),
            Some(expected),
            "{old:?} {new:?}"
        );
    }
}

#[test]
fn a_final_newline_changes_its_line() {
    let counts = Differ::default().counts(b"a\nb", b"a\nb\n");
    assert_eq!(
        counts,
        Some(Counts {
            added: 1,
            deleted: 1,
            added_bytes: 2
        })
    );
}
