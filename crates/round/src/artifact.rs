//! The artifact: its file names, and reading only those, only as regular files.
//!
//! Hostile code wrote the folder. Its `report.md` could be a link to the publisher's environment,
//! which we would then post in a comment. So no link is followed, every read is capped, and a zip is
//! read in memory and never unpacked.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use patchgate_core::error::{Failure, Result, Warning};
use patchgate_core::finding::Finding;
use patchgate_core::judge::Candidate;
use patchgate_core::limits::{self, read_capped};
use patchgate_core::plan::{Origin, Plan, Usage};
use rustix::fs::{Mode, OFlags};

use crate::answer::Answer;

pub const DEFAULT_FOLDER: &str = "patchgate-out";
pub const FIX: &str = "fix.patch";
pub const VERDICT: &str = "verdict.txt";
pub const REPORT: &str = "report.md";
pub const WITHHELD: &str = "withheld.patch";
pub const ANSWER: &str = "answer.json";
/// This and the next are never read here.
pub const LEFT_OUT: &str = "left-out.patch";
pub const ELSEWHERE: &str = "elsewhere.patch";
pub const ORIGIN: &str = "origin.json";
pub const USAGE: &str = "usage.json";
pub const FILES: [&str; 9] = [
    ORIGIN, USAGE, FIX, VERDICT, REPORT, WITHHELD, ANSWER, LEFT_OUT, ELSEWHERE,
];

const MAX_VERDICT: usize = 64;
const MAX_SMALL_JSON: usize = 4096;
/// A patch at its limit, stored without compression, and the rest.
const MAX_FILE: usize = limits::PATCH_BYTES + 4 * limits::DOCUMENT_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Unverified,
    NoChange,
    GateFailed,
    CommandFailed,
    TimedOut,
    SecretFound,
    NeedsHuman,
    NoAnswer,
}

impl Verdict {
    const WORDS: [(Self, &str); 9] = [
        (Self::Passed, "passed"),
        (Self::Unverified, "unverified"),
        (Self::NoChange, "no-change"),
        (Self::GateFailed, "gate-failed"),
        (Self::CommandFailed, "command-failed"),
        (Self::TimedOut, "timed-out"),
        (Self::SecretFound, "secret-found"),
        (Self::NeedsHuman, "needs-human"),
        (Self::NoAnswer, "no-answer"),
    ];

    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize].1
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (text, _) = patchgate_core::text::decode(bytes);
        Self::WORDS
            .iter()
            .find(|(_, word)| *word == text.trim_ascii())
            .map(|(verdict, _)| *verdict)
    }

    /// Whether it says what the gates found.
    pub fn is_of_gates(self) -> bool {
        matches!(self, Self::Passed | Self::GateFailed)
    }

    pub fn offers_patch(self) -> bool {
        matches!(self, Self::Passed | Self::Unverified | Self::NoChange)
    }
}

#[derive(Default)]
pub struct Artifact {
    pub fix: Option<Candidate>,
    /// This and the rest are for display. A broken one is left out and changes nothing.
    pub verdict: Option<Verdict>,
    pub report: Option<Vec<u8>>,
    /// Work that the job held back. It is never judged or pushed; the comment says how to get it.
    pub withheld: Option<Candidate>,
    pub answer: Option<Answer>,
    /// Why there is no `answer`, though the file is there.
    pub bad_answer: Option<Warning>,
    /// `None` from an earlier release, or for a bare patch.
    pub origin: Option<Origin>,
    pub usage: Option<Usage>,
}

impl Artifact {
    /// Nothing of another plan's artifact is used, not even its report.
    pub fn made_for(self, plan: &Plan) -> Result<Self> {
        self.origin
            .iter()
            .try_for_each(|origin| origin.check(plan))?;
        Ok(self)
    }

    /// What is odd about it.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::from_iter(self.bad_answer.clone());
        if self.fix.is_none() && self.verdict.is_none() && self.answer.is_none() {
            let message = format!("the artifact has no {FIX} and no verdict");
            let hint = "Name the folder that `patchgate execute` wrote, or one patch file.";
            warnings.push(Warning::new(message, hint));
        }
        warnings
    }

    /// `execute` withholds the patch then. If one is here all the same, it is not offered either.
    pub fn needs_human(&self) -> bool {
        match &self.answer {
            Some(answer) => answer.needs_human(),
            None => self.fix.is_none() && self.verdict == Some(Verdict::NeedsHuman),
        }
    }

    /// The patch to judge. An answer that cannot be read may have asked for a person.
    pub fn offered(&self) -> Option<&Candidate> {
        if self.needs_human() || self.bad_answer.is_some() {
            return None;
        }
        self.fix.as_ref()
    }

    /// A folder, a zip of one, a patch file, or `-` for standard input.
    pub fn read(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Self::collect(|name, cap| read_regular(&path.join(name), cap));
        }
        let bytes = if path == "-" {
            read_capped(io::stdin().lock(), MAX_FILE)
        } else {
            File::open(path).and_then(|file| read_capped(file, MAX_FILE))
        };
        let bytes = bytes.map_err(|error| {
            Failure::new(
                format!("cannot read the artifact {}: {error}", path.display()),
                "Check the path. In a workflow, see whether the execute job got as far as its upload.",
            )
        })?;
        if bytes.len() <= MAX_FILE
            && (bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06"))
        {
            return Self::unzip(&bytes);
        }
        Ok(Self {
            fix: Some(Candidate::new(bytes)),
            ..Self::default()
        })
    }

    fn collect(mut read: impl FnMut(&str, usize) -> io::Result<Option<Vec<u8>>>) -> Result<Self> {
        // A patch over the limit is read one byte too far, which the judge then refuses.
        let fix = read(FIX, limits::PATCH_BYTES).map_err(|error| {
            Failure::new(
                format!("cannot read {FIX} in the artifact: {error}"),
                "Run `patchgate execute` again.",
            )
        })?;
        let verdict = read(VERDICT, MAX_VERDICT)
            .ok()
            .flatten()
            .and_then(|bytes| Verdict::parse(&bytes));
        let mut withheld = None;
        if fix.is_none() && verdict.is_some_and(|verdict| !verdict.offers_patch()) {
            withheld = read(WITHHELD, limits::PATCH_BYTES).ok().flatten();
        }
        let answer = read(ANSWER, limits::DOCUMENT_BYTES)
            .map_err(Answer::unreadable)
            .and_then(|bytes| Answer::parse(&bytes.unwrap_or_default()));
        let origin = read(ORIGIN, MAX_SMALL_JSON).ok().flatten();
        let usage = read(USAGE, MAX_SMALL_JSON).ok().flatten();
        let usage = usage.and_then(|json| serde_json::from_slice(&json).ok());
        Ok(Self {
            usage: usage.map(|usage| Usage::default().plus(usage)),
            origin: origin.and_then(|json| serde_json::from_slice(&json).ok()),
            bad_answer: answer.as_ref().err().cloned(),
            answer: answer.unwrap_or_default(),
            fix: fix.map(Candidate::new),
            verdict,
            report: read(REPORT, limits::DOCUMENT_BYTES).ok().flatten(),
            withheld: withheld.map(Candidate::new),
        })
    }

    fn unzip(bytes: &[u8]) -> Result<Self> {
        // Counted first, because the library holds a record for each entry.
        if memchr::memmem::find_iter(bytes, b"PK\x01\x02").count() > limits::FILES {
            return Err(Finding::limit("the zip has more than 50,000 entries").into());
        }
        let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| {
            Failure::new(
                format!("the artifact is a broken zip: {error}"),
                "Download it again.",
            )
        })?;
        // Zipping the folder itself puts its name before every file.
        let mut folders: Vec<String> = Vec::new();
        for name in zip.file_names().flatten() {
            let (folder, file) = name.split_at(name.rfind('/').map_or(0, |at| at + 1));
            if FILES.contains(&file) && folder.matches('/').count() <= 1 {
                folders.push(folder.to_owned());
            }
        }
        folders.sort();
        folders.dedup();
        let folder = if let [only] = &folders[..] {
            only.as_str()
        } else {
            ""
        };
        Self::collect(|name, cap| match zip.by_name(&format!("{folder}{name}")) {
            Err(zip::result::ZipError::FileNotFound) => Ok(None),
            Err(error) => Err(error.into()),
            Ok(entry) if entry.is_file() => read_capped(entry, cap).map(Some),
            Ok(_) => Err(not_regular()),
        })
    }
}

/// Reads a file that untrusted code may have swapped for a link to a secret, or for a pipe.
pub fn read_regular(path: &Path, cap: usize) -> io::Result<Option<Vec<u8>>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(rustix::io::Errno::NOENT) => return Ok(None),
        Err(rustix::io::Errno::LOOP) => return Err(not_regular()),
        other => File::from(other?),
    };
    let about = file.metadata()?;
    if !about.is_file() {
        return Err(not_regular());
    }
    let mut bytes = Vec::with_capacity(usize::try_from(about.len()).unwrap_or(cap).min(cap) + 1);
    file.take(cap as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

fn not_regular() -> io::Error {
    io::Error::other("it is not a regular file")
}
