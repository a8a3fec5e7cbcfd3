//! Writing the artifact and the repair's feedback.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bytes::Bytes;
use patchgate_core::error::{Error, Failure, UsageError};
use patchgate_core::git::tree;
use patchgate_core::secrets::{self, Scanner, TextKind};
use patchgate_round::artifact;
use patchgate_round::report::markdown;

use super::steps::{Role, Step};
use crate::files::entries_in;
use crate::local::Local;

const MAX_REPORT_BYTES: usize = 512 << 10;
/// Of a failed step's output, in the report.
const REPORT_TAIL_BYTES: usize = 4 << 10;

/// Clears the folder before a run, unless that would destroy a file of the repository.
pub fn claim(folder: &Path) -> Result<(), Error> {
    let files =
        [artifact::REPORT, artifact::ANSWER, artifact::ORIGIN].map(|name| folder.join(name));
    let is_ours = folder.join(artifact::VERDICT).exists();
    if let Some(report) = files.iter().find(|file| !is_ours && is_committed(file)) {
        let message = format!(
            "the artifact would overwrite {}, which is a file of the repository",
            report.display()
        );
        return Err(UsageError::new(message, "Give --out a folder of its own.").into());
    }
    Ok(clear(folder)?)
}

/// What capture must not take: the output folder, or only our files if the repository uses it too.
pub fn own_paths(out: &Path, work_tree: &Path) -> Result<Vec<PathBuf>, Failure> {
    // Made now, so that a folder that cannot be written shows before the command, not after it.
    let out = std::fs::create_dir_all(out)
        .and_then(|()| out.canonicalize())
        .map_err(|error| Failure::io(format!("make {}", out.display()), &error))?;
    if work_tree.starts_with(&out) || is_committed(&out) {
        return Ok(artifact::FILES.map(|name| out.join(name)).to_vec());
    }
    Ok(vec![out])
}

/// Keeps a folder in the work tree that holds nothing but the artifact out of `git add -A`.
pub fn ignore_itself(out: &Path, work_tree: &Path) {
    let is_inside = out
        .canonicalize()
        .is_ok_and(|out| out.starts_with(work_tree));
    let is_ours = |name: OsString| artifact::FILES.iter().any(|ours| name == *ours);
    if is_inside && entries_in(out).all(|entry| is_ours(entry.file_name())) {
        // Capture leaves the folder out in any case.
        let _ = std::fs::write(out.join(".gitignore"), "*\n");
    }
}

pub fn is_committed(path: &Path) -> bool {
    let find = || {
        let path = path.canonicalize().ok()?;
        let repo = Rc::new(Local::discover(path.parent()?).ok()?);
        let inside = path
            .strip_prefix(repo.work_tree()?.canonicalize().ok()?)
            .ok()?;
        let head = repo.resolve("HEAD", "HEAD").ok()?;
        let mut store = repo.store();
        let root = store.commit(head).ok()?.tree;
        tree::lookup(&mut store, root, inside.as_os_str().as_encoded_bytes()).ok()?
    };
    find().is_some()
}

/// Removes an earlier run's files, or ones that the command planted.
fn clear(folder: &Path) -> Result<(), Failure> {
    for path in artifact::FILES.map(|name| folder.join(name)) {
        let removed = match std::fs::remove_file(&path) {
            Err(_) if path.is_dir() => std::fs::remove_dir_all(&path),
            other => other,
        };
        match removed {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(Failure::io(format!("remove {}", path.display()), &error));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Each file appears whole or not at all, since a patch cut between two files would still apply.
pub fn write(folder: &Path, files: &[(&str, Bytes)]) -> Result<(), Failure> {
    clear(folder)?;
    for (name, bytes) in files {
        let put = || {
            std::fs::create_dir_all(folder)?;
            let readable = std::os::unix::fs::PermissionsExt::from_mode(0o666);
            let mut file = tempfile::Builder::new()
                .permissions(readable)
                .tempfile_in(folder)?;
            file.write_all(bytes)?;
            file.persist(folder.join(name)).map_err(|error| error.error)
        };
        put().map_err(|error| {
            Failure::io(format!("write {}", folder.join(name).display()), &error)
        })?;
    }
    Ok(())
}

/// Our part comes first, where neither a cut nor an open fence in `own_report` can hide it.
pub fn report(
    steps: &[Step],
    problems: &[&str],
    unreadable_answer: &[u8],
    own_report: &[u8],
    scanner: &Scanner,
) -> Vec<u8> {
    let mut text = String::new();
    for step in steps
        .iter()
        .filter(|step| step.role != Role::Command || !step.end.is_success())
    {
        text += &format!(
            "- The {} {} {}.\n",
            step.role.name(),
            markdown::code(&step.line),
            step.end
        );
        if !step.end.is_success() && !step.tail.trim().is_empty() {
            let tail = &step.tail[step
                .tail
                .ceil_char_boundary(step.tail.len().saturating_sub(REPORT_TAIL_BYTES))..];
            let block = markdown::fenced(&anstream::adapter::strip_str(tail).to_string(), "text");
            text.extend(block.lines().map(|line| format!("  {line}\n")));
        }
    }
    // Redacted before it is escaped, which would hide a token's shape.
    text.extend(problems.iter().map(|problem| {
        format!(
            "- {}.\n",
            markdown::sentence(&scanner.redact_text(problem, TextKind::Log))
        )
    }));
    if !unreadable_answer.is_empty() {
        let answer = scanner.redact_text(&readable(unreadable_answer), TextKind::Log);
        let start = &answer[..answer.floor_char_boundary(REPORT_TAIL_BYTES)];
        text += &format!("\nThe answer was:\n\n{}", markdown::fenced(start, "text"));
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text += &readable(own_report);
    let mut out = Vec::new();
    // Neither side of this copy can fail, and the budget leaves room for the marker.
    let _ = secrets::filter(
        scanner,
        TextKind::Log,
        text.as_bytes(),
        &mut out,
        Some(MAX_REPORT_BYTES),
    );
    out
}

/// NULs between its letters would hide a credential from the scanner, but not from a reader.
fn readable(bytes: &[u8]) -> String {
    patchgate_core::text::decode(bytes).0.replace('\0', "")
}

/// Redact this again: dropping the terminal's codes can join the halves of a credential.
pub fn feedback(findings: &str, gates: &[Step], has_task: bool) -> String {
    let mut text = "The change cannot be published as it is. Fix what follows.\n".to_owned();
    if has_task {
        text += "Then give your whole answer again, with all its replies. It replaces the last one, so its message and report describe the whole change.\n";
    }
    if !findings.is_empty() {
        text += &format!("\n## Findings\n\n{findings}");
    }
    for gate in gates.iter().filter(|gate| !gate.end.is_success()) {
        text += &format!(
            "\n## The gate `{}` {}\n\n{}\n",
            gate.line,
            gate.end,
            gate.tail.trim_end()
        );
    }
    anstream::adapter::strip_str(&text).to_string()
}
