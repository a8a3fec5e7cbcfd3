//! What the fuzzers assert about our own parsers. `cargo test` runs the same on seeded input.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a panic is how a fuzz target reports"
)]

mod readers;
mod rounds;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::LazyLock;

use bstr::{BString, ByteSlice};
use patchgate_core::change::Change;
use patchgate_core::git::merge::Merged;
use patchgate_core::git::{
    self, CommitId, Entry, FileMode, HashKind, Identity, Kind, NewCommit, ObjectId, Store, TreeId,
    lines, tree,
};
use patchgate_core::limits::Budget;
use patchgate_core::patch::{self, Patch};
use patchgate_core::policy::Policy;
use patchgate_core::secrets::{self, KnownValue, Scanner};
use patchgate_forge::remote::{pack, wire};
use patchgate_round::report::markdown;

#[cfg(fuzzing)]
pub use patchgate_round::fuzzing::status;

pub use self::readers::{answer, expression, manifests, origin, plan, shell, task, test_cases};
pub use self::rounds::{command, trigger, usage};

const MODE_CHANGE: &[u8] = b"diff --git a/a b/a\nold mode 100644\nnew mode 100755\n";
const DATA: &[u8] = b"\0binary data, long enough to copy from";

fn base() -> (Store, CommitId, TreeId) {
    let mut store = Store::new(HashKind::Sha1, Vec::new());
    let files: [(&str, FileMode, &[u8]); 5] = [
        ("a", FileMode::File, b"1\n2\n3\n4\n5\n"),
        ("d/b", FileMode::Executable, b"x\r\nno newline"),
        ("d/e", FileMode::File, b""),
        ("l", FileMode::Symlink, b"a"),
        ("z", FileMode::File, DATA),
    ];
    let edits = files.map(|(path, mode, data)| {
        (
            path.into(),
            Some(Entry {
                mode,
                id: store.add(Kind::Blob, data).unwrap(),
            }),
        )
    });
    let tree = tree::edit(
        &mut store,
        TreeId(HashKind::Sha1.empty_tree()),
        &edits.into(),
    )
    .unwrap()
    .tree;
    let commit = NewCommit {
        tree,
        parents: &[],
        author: &Identity::actions_bot(),
        seconds: 0,
        message: "base",
    };
    let commit = store.add(Kind::Commit, commit.encode(None)).unwrap();
    (store, CommitId(commit), tree)
}

/// Every leaf, by a walk that shares nothing with the diff.
fn flatten(store: &mut Store, id: ObjectId, folder: &[u8], into: &mut BTreeMap<BString, Entry>) {
    for (name, entry) in store.tree(id).unwrap().entries() {
        if entry.is_folder() {
            flatten(store, entry.id, &tree::join(folder, name), into);
        } else {
            assert!(into.insert(tree::join(folder, name), entry).is_none());
        }
    }
}

/// The changes that the rules see are the true difference between the two trees.
pub fn patch(input: &[u8]) {
    let Ok(parsed) = Patch::parse(input.to_vec().into()) else {
        return;
    };
    let (mut store, commit, old) = base();
    let Ok(new) = patch::apply(&mut store, commit, &parsed) else {
        return;
    };
    let Ok(change) = Change::between(&mut store, &Merged::clean(old), new) else {
        return;
    };

    let (mut before, mut after) = (BTreeMap::new(), BTreeMap::new());
    flatten(&mut store, old.0, b"", &mut before);
    flatten(&mut store, new.0, b"", &mut after);
    let differing: BTreeSet<_> = before
        .keys()
        .chain(after.keys())
        .filter(|path| before.get(*path) != after.get(*path))
        .map(|path| path.as_bstr())
        .collect();
    assert_eq!(
        change
            .files
            .iter()
            .flat_map(|file| file.paths())
            .collect::<BTreeSet<_>>(),
        differing
    );
    assert!(
        differing
            .iter()
            .all(|path| git::RepoPath::parse(path).is_ok()
                && parsed.paths().any(|named| named.as_bstr() == *path))
    );
    for file in &change.files {
        assert_eq!(
            file.new.as_ref().map(|side| side.entry),
            after.get(&file.path).copied()
        );
        let count = |data: &[u8]| {
            if lines::has_lines(data) {
                data.lines_with_terminator().count()
            } else {
                0
            }
        };
        assert_eq!(
            count(file.old_data()) + file.counts.added,
            count(file.new_data()) + file.counts.deleted
        );
    }
}

/// Any text may be a mail, and any message reads back whole with no change smuggled in.
pub fn mail(input: &[u8]) {
    patch(
        &[
            format!("From {} Mon Sep 17 00:00:00 2001\n", "0".repeat(40)).as_bytes(),
            input,
        ]
        .concat(),
    );
    let message = String::from_utf8_lossy(input);
    if patchgate_core::policy::check_message(&message).is_ok() {
        let written = patch::write_mail(
            base().1,
            None,
            &Identity::actions_bot(),
            "Thu, 1 Jan 1970 00:00:00 +0000",
            &message,
            MODE_CHANGE,
        );
        let parsed = Patch::parse(written.into()).unwrap();
        assert_eq!(
            (parsed.message.as_deref(), parsed.paths().count()),
            (Some(message.trim()), 1)
        );
    }
}

/// As the rows of a binary hunk, as zlib data, and as a delta.
pub fn binary(input: &[u8]) {
    let old = git::Object::new(HashKind::Sha1, Kind::Blob, DATA)
        .unwrap()
        .id;
    patch(
        &[
            format!("diff --git a/z b/z\nindex {old}..0000 100644\nGIT binary patch\n").as_bytes(),
            input,
        ]
        .concat(),
    );
    let size = usize::from(input.first().copied().unwrap_or(0));
    assert!(
        git::delta::inflate(input.get(1..).unwrap_or_default(), size)
            .is_none_or(|(data, _)| data.len() == size)
    );
    if let Some(script) =
        git::delta::Script::parse(input).filter(|script| script.result_size < 1 << 20)
    {
        let size = script.result_size;
        assert!(script.run(DATA).is_none_or(|result| result.len() == size));
    }
    let mut stream = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    stream.write_all(input).unwrap();
    let packed = stream.finish().unwrap();
    assert_eq!(
        git::delta::inflate(&packed, input.len()),
        Some((input.to_vec(), packed.len()))
    );
}

/// The base and both sides, with `====` between them. The order of the sides does not change a clean
/// merge, it has no line that neither side has, and an edit far below any other is kept beside it.
pub fn merge(input: &[u8]) {
    let texts = Vec::from_iter(input.splitn_str(3, "====\n"));
    let [base, ours, theirs] = texts[..] else {
        return;
    };
    let merged = merge_texts([base, ours, theirs]);
    assert_eq!(merged, merge_texts([base, theirs, ours]));
    for line in merged.iter().flat_map(|text| text.lines()) {
        assert!(ours.lines().chain(theirs.lines()).any(|one| one == line));
    }

    // Four lines that occur nowhere else, and then the one that is edited.
    let ends = |text: &[u8], last: &[u8]| [text, b"\n\xf8\n\xf9\n\xfa\n\xfb\n", last].concat();
    if input.iter().all(|byte| (1..0xf8).contains(byte)) {
        let (old, new) = (b"\xfc\n", b"\xfd\n");
        let merged = merge_texts([&ends(base, old), &ends(ours, old), &ends(base, new)]);
        assert_eq!(merged, Some(ends(ours, new).into()));
    }
}

/// The merge of one file, if it is clean.
fn merge_texts(texts: [&[u8]; 3]) -> Option<BString> {
    let mut store = Store::new(HashKind::Sha1, Vec::new());
    let [base, ours, theirs] = texts.map(|text| {
        let entry = Entry {
            mode: FileMode::File,
            id: store.add(Kind::Blob, text.to_vec()).unwrap(),
        };
        let empty = TreeId(HashKind::Sha1.empty_tree());
        let edited = tree::edit(&mut store, empty, &[("a".into(), Some(entry))].into());
        edited.unwrap().tree
    });
    let merged = git::merge::trees(&mut store, base, [ours, theirs]).unwrap();
    let mut files = BTreeMap::new();
    flatten(&mut store, merged.tree.0, b"", &mut files);
    let text = store.blob(files.values().next().unwrap().id).unwrap();
    merged.conflicts.is_empty().then(|| text.to_vec().into())
}

/// As each kind of reply, and as a pack with a right checksum.
pub fn packets(input: &[u8]) {
    let _ = (
        wire::advertisement(input),
        wire::refs(input),
        wire::pack(input),
        wire::status(input, "refs/heads/a"),
    );
    let mut pack = [b"PACK\0\0\0\x02\0\0\0", input].concat();
    let mut hasher = gix_hash::hasher(HashKind::Sha1);
    hasher.update(&pack);
    pack.extend(hasher.try_finalize().unwrap().as_bytes());
    for object in pack::read(&pack, HashKind::Sha1, &mut Budget::default()).unwrap_or_default() {
        let _ = (
            git::Tree::parse(object.id, &object.data),
            git::Commit::parse(CommitId(object.id), &object.data),
        );
    }
}

/// A known value never survives, valid JSON stays valid, and a budget holds.
pub fn redact(input: &[u8]) {
    const KNOWN: &str = "known-value";
    static SCANNER: LazyLock<Scanner> =
        LazyLock::new(|| Scanner::new(&[KnownValue(KNOWN.into())], Vec::new()).unwrap());
    let is_json = |text: &[u8]| {
        serde_json::from_slice::<serde_json::Value>(text)
            .is_ok_and(|value| value.is_object() || value.is_array())
    };
    for mode in [secrets::TextKind::Log, secrets::TextKind::Source] {
        let mut stream = secrets::Stream::new(&SCANNER, mode);
        let mut out = Vec::new();
        input
            .chunks(1 + input.len() % 50)
            .for_each(|piece| stream.push(piece, &mut out));
        stream.finish(&mut out);
        assert!(!out.contains_str(KNOWN), "{}", out.as_bstr());
        assert!(
            mode != secrets::TextKind::Log || !is_json(input) || is_json(&out),
            "{}",
            out.as_bstr()
        );
    }
    let budget = 48 + input.len() % 64;
    let mut out = Vec::new();
    if secrets::filter(
        &SCANNER,
        secrets::TextKind::Log,
        input,
        &mut out,
        Some(budget),
    )
    .is_ok()
    {
        let still_json = || serde_json::from_slice::<serde::de::IgnoredAny>(&out).is_ok();
        assert!(
            out.len() <= budget && (!is_json(input) || still_json()),
            "{}",
            out.as_bstr()
        );
    }
}

/// Nothing is live, and nothing of ours that follows is swallowed.
pub fn markdown(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    let quote = markdown::inert(&source, 400 + input.len() % 400);
    assert!(
        markdown::is_inert(&quote) && !quote.contains("<!-- patchgate"),
        "{quote}"
    );
    assert!(
        quote
            .split(['\n', '\r'])
            .all(|line| line.is_empty() || line.starts_with('>')),
        "{quote}"
    );
    assert!(
        !markdown::is_inert(&format!("{quote}\n</details>")),
        "{quote}"
    );
    let mention = regex::Regex::new(r"(^|\s)@[[:alnum:]]").unwrap();
    assert!(!mention.is_match(&quote), "{quote}");
    let item = format!(
        "- {}: {}",
        markdown::code(&source),
        markdown::sentence(&source)
    );
    assert!(markdown::is_inert(&item), "{item}");
}

/// As a policy, which means the same once it has been through a plan, and as a workflow.
pub fn settings(input: &[u8]) {
    let Ok(source) = patchgate_core::text::document(input, "input") else {
        return;
    };
    if let Ok(policy) = Policy::parse(&source, "input") {
        let json = serde_json::to_string(&policy).unwrap();
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<Policy>(&json).unwrap()).unwrap(),
            json
        );
    }
    // A local `uses` would have the lint read whichever file the input names.
    if !source.contains("./") && !source.contains("$/") {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(input).unwrap();
        let linted = crate::lint::lint(&[file.path().into()], &Policy::default()).unwrap();
        assert!(
            linted
                .annotations()
                .lines()
                .all(|line| line.starts_with("::error ") || line.starts_with("::warning "))
        );
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    /// Each file in `.fuzz/seeds/`, as it is and with seeded damage. What a fuzzer finds is added there.
    #[test]
    fn seeds_and_their_mutations_hold() {
        type Target = fn(&[u8]);
        let targets: [(&str, Target); 19] = [
            ("patch", super::patch),
            ("mail", super::mail),
            ("binary", super::binary),
            ("packets", super::packets),
            ("redact", super::redact),
            ("markdown", super::markdown),
            ("settings", super::settings),
            ("manifests", super::manifests),
            ("test_cases", super::test_cases),
            ("answer", super::answer),
            ("task", super::task),
            ("origin", super::origin),
            ("plan", super::plan),
            ("shell", super::shell),
            ("expression", super::expression),
            ("trigger", super::trigger),
            ("command", super::command),
            ("usage", super::usage),
            ("merge", super::merge),
        ];
        for (name, target) in targets {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
                .join(".fuzz/seeds")
                .join(name);
            let seeds: Vec<_> = std::fs::read_dir(folder)
                .unwrap()
                .map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
                .collect();
            assert!(!seeds.is_empty());
            for seed in seeds {
                target(&seed);
                let mut rng = fastrand::Rng::with_seed(seed.len() as u64);
                for _ in 0..200 {
                    let mut input = seed.clone();
                    let from = rng.usize(..seed.len());
                    let at = rng.usize(..input.len());
                    input.splice(
                        at..(at + rng.usize(..4)).min(input.len()),
                        seed[from..].iter().copied().take(rng.usize(..9)),
                    );
                    target(&input);
                }
            }
        }
    }
}
