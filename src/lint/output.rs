//! Lint findings as text and as annotations.

use patchgate_core::finding::Level;
use patchgate_core::text;
use patchgate_round::report::inert;

use super::{Diagnostic, Linted, Place};
use crate::output::actions;
use crate::output::console::{BAD, DOUBTFUL, GOOD, diagnostic};

impl Diagnostic {
    pub(super) fn severity(&self) -> &'static str {
        if self.level == Level::Error {
            "error"
        } else {
            "warning"
        }
    }
}

impl Linted {
    pub fn text(&self) -> String {
        let line = |finding: &Diagnostic| {
            let style = if finding.level == Level::Error {
                BAD
            } else {
                DOUBTFUL
            };
            let Place { file, line } = &finding.place;
            let message = if file.is_dir() {
                finding.message.clone()
            } else {
                format!("{}:{line}: {}", file.display(), finding.message)
            };
            let label = format!("{}[{}]", finding.severity(), finding.rule);
            let source = finding.source.as_ref().map(|source| {
                format!(
                    "\n{:>6} | {}\n",
                    finding.place.line,
                    inert::line(&format!("{source:.160}"))
                )
            });
            // The source goes between the message and the hint.
            diagnostic(style, &label, &message, &finding.hint).replacen(
                '\n',
                source.as_deref().unwrap_or("\n"),
                1,
            )
        };
        let errors = self
            .findings
            .iter()
            .filter(|finding| finding.level == Level::Error)
            .count();
        let (style, word) = if self.passed {
            (GOOD, "passed")
        } else {
            (BAD, "failed")
        };
        let counts = [
            (errors, "error"),
            (self.findings.len() - errors, "warning"),
            (self.execute_jobs, "execute job"),
            (self.publish_jobs, "publish job"),
        ];
        let [errors, warnings, execute, publish] = counts.map(|(n, noun)| text::count(n, noun));
        let findings: String = self.findings.iter().map(line).collect();
        format!(
            "{findings}{style}{word}{style:#}: {errors} and {warnings} in {execute} and {publish}\n"
        )
    }

    pub fn annotations(&self) -> String {
        let line = |finding: &Diagnostic| {
            let file = finding.place.file.to_string_lossy();
            let message = format!("{}\n{}", finding.message, finding.hint);
            actions::annotation(
                finding.severity(),
                &format!("patchgate: {}", finding.rule),
                Some((&file, Some(finding.place.line))),
                &message,
            )
        };
        self.findings.iter().map(line).collect()
    }
}
