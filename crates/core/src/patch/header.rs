//! The `diff --git` line and the lines after it. Every name in them must agree.

use std::borrow::Cow;

use bstr::ByteSlice;
use bytes::Bytes;

use super::Result;
use super::reader::{Reader, malformed, number};
use crate::git::{FileMode, RepoPath};

/// The default prefixes, those of `diff.mnemonicPrefix`, and none.
const PREFIXES: [(&str, &str); 7] = [
    ("", ""),
    ("a/", "b/"),
    ("i/", "w/"),
    ("c/", "w/"),
    ("c/", "i/"),
    ("o/", "w/"),
    ("1/", "2/"),
];
const FIELDS: [&str; 11] = [
    "old mode ",
    "new mode ",
    "deleted file mode ",
    "new file mode ",
    "rename from ",
    "rename to ",
    "copy from ",
    "copy to ",
    "similarity index ",
    "dissimilarity index ",
    "index ",
];

pub struct Header {
    /// `None` for a new file.
    pub source: Option<RepoPath>,
    /// `None` for a removal.
    pub target: Option<RepoPath>,
    pub copy: bool,
    pub old_mode: Option<FileMode>,
    pub new_mode: Option<FileMode>,
    /// Prefixes of the old and the new id.
    pub ids: Option<[Bytes; 2]>,
    /// The names start with a folder such as `a/`, which Git strips by default.
    pub has_prefixes: bool,
    /// The header is a whole change only if this is false.
    pub needs_body: bool,
}

type Name<'a> = Cow<'a, [u8]>;

impl Header {
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.source.iter().chain(
            self.target
                .iter()
                .filter(|target| self.source.as_ref() != Some(target)),
        )
    }

    /// Reads up to the first hunk or the binary data.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let line = reader.line;
        let fail = |cause: &str| malformed(line, cause);
        let names = reader.take("diff --git ").unwrap_or_default();
        let [
            old_mode,
            new_mode,
            deleted,
            created,
            rename_from,
            rename_to,
            copy_from,
            copy_to,
            similar,
            dissimilar,
            index,
        ] = fields(reader)?;

        let moved = match (rename_from, rename_to, copy_from, copy_to) {
            (None, None, None, None) => None,
            (Some(from), Some(to), None, None) | (None, None, Some(from), Some(to)) => {
                Some([name(from, line)?, name(to, line)?])
            }
            _ => return Err(fail("the rename or copy lines do not come as one pair")),
        };
        let spelled = split_names(names, moved.as_ref(), line)?;
        let [from, to] = strip_prefixes(&spelled, moved.as_ref()).ok_or_else(|| {
            fail("the names in the header disagree, or have unknown prefixes").with_hint(
                "Make the patch with Git's default prefixes `a/` and `b/`, and without -R.",
            )
        })?;
        let has_prefixes = from.len() < spelled[0].len();
        let (from, to) = (RepoPath::parse(from)?, RepoPath::parse(to)?);

        let whole_file = usize::from(created.is_some()) + usize::from(deleted.is_some());
        let (ids, kept_mode) = index
            .map(|text| parse_index(text).ok_or_else(|| fail("a broken `index` line")))
            .transpose()?
            .unzip();
        let kept_mode = kept_mode.flatten();
        let mode_lines =
            whole_file + usize::from(old_mode.is_some()) + usize::from(kept_mode.is_some());
        if mode_lines > 1
            || old_mode.is_some() != new_mode.is_some()
            || moved.is_some() && (whole_file > 0 || from == to)
        {
            return Err(fail("the header lines contradict each other"));
        }
        let mode = |text: Option<&[u8]>| {
            text.map(|text| {
                FileMode::of_leaf(text)
                    .ok_or_else(|| fail("a mode other than 100644, 100755, 120000 or 160000"))
            })
            .transpose()
        };
        let modes = (
            mode(old_mode.or(deleted).or(kept_mode))?,
            mode(new_mode.or(created).or(kept_mode))?,
        );
        if let (Some(old), Some(new)) = modes
            && !old.same_type(new)
        {
            return Err(fail("mode lines cannot change a file's type"));
        }
        let percent = |text: Option<&[u8]>| {
            let parse = |text: &[u8]| {
                text.strip_suffix(b"%")
                    .and_then(number)
                    .ok_or_else(|| fail("a broken similarity line"))
            };
            text.map(parse).transpose()
        };
        let edited = percent(similar)?.is_some_and(|n| n < 100) | percent(dissimilar)?.is_some();
        let needs_body = match ids {
            // An empty file comes and goes without a hunk; its id is checked when applying.
            Some([old, new]) => whole_file == 0 && old != new,
            None => whole_file > 0 || edited || moved.is_none() && old_mode.is_none(),
        };

        if reader.peek().is_some_and(|line| line.starts_with(b"--- ")) {
            for (mark, spelled, absent) in [
                ("--- ", &spelled[0], created),
                ("+++ ", &spelled[1], deleted),
            ] {
                let line = reader.line;
                let text = reader
                    .take(mark)
                    .ok_or_else(|| reader.error("a `+++` line is missing"))?;
                let expected: &[u8] = if absent.is_some() {
                    b"/dev/null"
                } else {
                    spelled
                };
                if name(text.strip_suffix(b"\t").unwrap_or(text), line)? != expected {
                    return Err(malformed(
                        line,
                        "this name differs from the one in the `diff --git` line",
                    ));
                }
            }
            if !reader.peek().is_some_and(|line| line.starts_with(b"@@ ")) {
                return Err(reader.incomplete("a hunk is missing; the patch may be cut short"));
            }
        } else if reader.peek().is_some_and(|line| line.starts_with(b"@@ ")) {
            return Err(reader.error("a hunk without `---` and `+++` lines"));
        }
        let (source, target) = (
            created.is_none().then_some(from),
            deleted.is_none().then_some(to),
        );
        Ok(Self {
            source,
            target,
            copy: copy_from.is_some(),
            old_mode: modes.0,
            new_mode: modes.1,
            ids: ids.map(|ids| ids.map(|id| reader.keep(id))),
            has_prefixes,
            needs_body,
        })
    }
}

fn fields<'a>(reader: &mut Reader<'a>) -> Result<[Option<&'a [u8]>; FIELDS.len()]> {
    let mut values = [None; FIELDS.len()];
    while let Some(n) = reader.peek().and_then(|line| {
        FIELDS
            .iter()
            .position(|field| line.starts_with(field.as_bytes()))
    }) {
        if values[n].is_some() {
            return Err(reader.error(&format!("`{}` is given twice", FIELDS[n].trim_end())));
        }
        values[n] = reader.take(FIELDS[n]);
    }
    Ok(values)
}

type Index<'a> = ([&'a [u8]; 2], Option<&'a [u8]>);

fn parse_index(text: &[u8]) -> Option<Index<'_>> {
    let (ids, mode) = text
        .split_once_str(" ")
        .map_or((text, None), |(ids, mode)| (ids, Some(mode)));
    let ids: [&[u8]; 2] = ids.split_once_str("..")?.into();
    let valid = |id: &&[u8]| {
        (4..=64).contains(&id.len()) && id.iter().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
    };
    ids.iter().all(valid).then_some((ids, mode))
}

/// The two names of the first line, with their prefixes. Both prefixes have one length.
fn split_names<'a>(
    text: &'a [u8],
    moved: Option<&[Name; 2]>,
    line: usize,
) -> Result<[Name<'a>; 2]> {
    let space = if text.starts_with(b"\"") {
        unquote(text).map(|(_, length)| length)
    } else if text.ends_with(b"\"") {
        text.find(" \"")
    } else {
        let [from, to] = moved.map_or([0, 0], |names| [names[0].len(), names[1].len()]);
        text.len()
            .checked_sub(1 + from + to)
            .map(|prefixes| from + prefixes / 2)
    };
    let space = space.filter(|at| text.get(*at) == Some(&b' '));
    let cause = if text.ends_with(b" ") {
        "spaces were added at the end of the line"
    } else {
        "the names in the header disagree"
    };
    let space = space.ok_or_else(|| malformed(line, cause))?;
    Ok([name(&text[..space], line)?, name(&text[space + 1..], line)?])
}

fn strip_prefixes<'a>(
    [left, right]: &'a [Name; 2],
    moved: Option<&[Name; 2]>,
) -> Option<[&'a [u8]; 2]> {
    PREFIXES.iter().find_map(|(a, b)| {
        let (from, to) = (
            left.strip_prefix(a.as_bytes())?,
            right.strip_prefix(b.as_bytes())?,
        );
        moved
            .map_or(from == to, |names| *names[0] == *from && *names[1] == *to)
            .then_some([from, to])
    })
}

fn name(text: &[u8], line: usize) -> Result<Name<'_>> {
    if text.starts_with(b"\"") {
        let whole = unquote(text).filter(|(_, length)| *length == text.len());
        return whole
            .map(|(name, _)| name.into())
            .ok_or_else(|| malformed(line, "a broken quoted name"));
    }
    // Git would end the name there. NUL is left for the path check, which names it.
    if text.iter().any(|byte| (1..32).contains(byte)) {
        return Err(malformed(
            line,
            "a control character in a name that is not quoted",
        ));
    }
    Ok(text.into())
}

/// Decodes the C-quoted name that `text` starts with, and says how long it was.
fn unquote(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    let mut name = Vec::new();
    let mut rest = text.get(1..)?;
    loop {
        let (byte, length) = match *rest {
            [] => return None,
            [b'"', ..] => return Some((name, text.len() - rest.len() + 1)),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 3) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', letter, ..] => (
                b"\x07\x08\t\n\x0b\x0c\r\"\\"[b"abtnvfr\"\\".find_byte(letter)?],
                2,
            ),
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}
