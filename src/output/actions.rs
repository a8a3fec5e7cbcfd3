//! The Actions runner's channels: annotations, step outputs and the job summary.

use std::io::Write;
use std::path::PathBuf;

use patchgate_core::error::Failure;
use patchgate_round::report::{Report, first, inert};

use super::console;
use crate::files;

/// The runner keeps ten of each level for a step.
const MAX_ANNOTATIONS: usize = 20;

pub fn is_running() -> bool {
    files::variable("GITHUB_ACTIONS").as_deref() == Some("true")
}

/// Text as the data of a workflow command. Line breaks stay line breaks.
pub fn data(text: &str) -> String {
    text.split('\n')
        .map(|line| inert::line(line).replace('%', "%25"))
        .collect::<Vec<_>>()
        .join("%0A")
}

/// `place` is a file, perhaps with a line.
pub fn annotation(
    level: &str,
    title: &str,
    place: Option<(&str, Option<usize>)>,
    message: &str,
) -> String {
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut properties = format!("title={}", property(title));
    if let Some((file, line)) = place {
        properties += &format!(",file={}", property(file));
        properties.extend(line.map(|line| format!(",line={line}")));
    }
    format!("::{level} {properties}::{}\n", data(message))
}

/// Goes to standard error, which the runner reads too, so that JSON has standard output alone.
pub fn annotate(level: &str, title: &str, file: Option<&str>, message: &str) {
    if is_running() {
        console::err(&annotation(
            level,
            title,
            file.map(|file| (file, None)),
            message,
        ));
    }
}

fn append(variable: &str, content: &str) -> Result<(), Failure> {
    let Some(path) = files::variable(variable) else {
        return Ok(());
    };
    let file = std::fs::OpenOptions::new()
        .append(true)
        .create(true)
        .open(&path);
    file.and_then(|mut file| file.write_all(content.as_bytes()))
        .map_err(|error| Failure::io(format!("write {variable} ({path})"), &error))
}

/// Every value is put on one line, so that none can start another output.
pub fn set_outputs(outputs: &[(&str, String)]) -> Result<(), Failure> {
    append(
        "GITHUB_OUTPUT",
        &outputs
            .iter()
            .map(|(name, value)| format!("{name}={}\n", inert::visible(value)))
            .collect::<String>(),
    )
}

pub fn add_summary(markdown: &str) -> Result<(), Failure> {
    append("GITHUB_STEP_SUMMARY", &format!("{markdown}\n"))
}

/// Does nothing outside a workflow. One channel that fails does not stop the others.
pub fn report(report: &Report) -> Result<(), Failure> {
    annotate_report(report);
    let has_outputs = files::variable("GITHUB_OUTPUT").is_some();
    if !has_outputs && files::variable("GITHUB_STEP_SUMMARY").is_none() {
        return Ok(());
    }
    let comment = report.comment();
    let (number, url) = match &report.pull_request {
        Some(pull) => (pull.number.to_string(), pull.url.to_string()),
        None => Default::default(),
    };
    let mut outputs = vec![
        ("outcome", report.outcome.name().into()),
        (
            "commit",
            report.commit.map(|id| id.to_string()).unwrap_or_default(),
        ),
        ("pr-number", number),
        ("pr-url", url),
    ];
    outputs.extend(report.is_reported.map(|is| ("reported", is.to_string())));
    let outputs = set_outputs(&outputs);
    let summary = add_summary(&comment);
    let kept = if has_outputs {
        keep_files(&report.json(), &comment)
    } else {
        Ok(())
    };
    outputs.and(summary).and(kept)
}

fn annotate_report(report: &Report) {
    for finding in first(&report.findings, MAX_ANNOTATIONS).0 {
        let title = format!("patchgate: {}", finding.rule);
        let message = format!("{}\n{}", finding.message, &*finding.hint);
        annotate(
            finding.severity(),
            &title,
            finding.path.as_deref(),
            &message,
        );
    }
    let error = report.error.iter().map(|error| ("error", error));
    let warnings = report.warnings.iter().map(|warning| ("warning", warning));
    let held = report.held.iter().map(|held| ("notice", held));
    for (level, notice) in error.chain(warnings).chain(held) {
        let message = format!("{}\n{}", notice.message, &*notice.hint);
        annotate(level, "patchgate", None, &message);
    }
    let title = format!("patchgate: {}", report.outcome.name());
    annotate("notice", &title, None, &report.headline(inert::visible));
}

fn keep_files(json: &str, comment: &str) -> Result<(), Failure> {
    let parent = files::variable("RUNNER_TEMP").map_or_else(std::env::temp_dir, PathBuf::from);
    let action = format!("write the decision below {}", parent.display());
    let failed = |error: std::io::Error| Failure::io(&action, &error);
    let folder = tempfile::Builder::new()
        .prefix("patchgate-")
        .tempdir_in(&parent)
        .map_err(failed)?
        .keep();
    for (output, name, content) in [
        ("decision-file", "decision.json", json),
        ("comment-file", "comment.md", comment),
    ] {
        std::fs::write(folder.join(name), content).map_err(failed)?;
        set_outputs(&[(output, folder.join(name).display().to_string())])?;
    }
    Ok(())
}
