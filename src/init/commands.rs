//! The project's commands in a new workflow: those of the flags, or else those that were found.

use super::Setup;
use super::render::{block, indented};

/// In a command that only fails, since nothing is known to put there. `doctor` looks for it.
pub const FILL_IN: &str = "Fill in:";
pub const SETUP_STEP: &str = "Install the dependencies";
const AGENT_URL: &str =
    "# agent-url: https://api.example.com/v1 # your agent calls $PATCHGATE_MODEL_URL in its place";
const NO_SETUP: &str =
    "# setup: COMMAND # installs the dependencies, since the agent and the gates have no network";
const NO_GATE: &str = "# gate: COMMAND # must pass, or the patch is withheld";

impl Setup<'_> {
    pub(super) fn command_part(&self, name: &str) -> String {
        match (name, self.run) {
            ("agent-url", Some(_)) => AGENT_URL.into(),
            ("run", Some(run)) => block("run", run),
            ("run", None) => format!("agent: {}", self.agent.name()),
            ("formatter", _) => run_or_fail(self.formatter(), "your formatter's command"),
            ("refresh", _) => run_or_fail(self.refresh(), "the command to run every week"),
            ("toolchain", _) => self.toolchain().into(),
            ("setup", _) => self.setup_steps(self.install()),
            ("formatter-setup", _) => self.setup_steps(self.formatter_install()),
            ("setup-input", _) => self
                .install()
                .map_or(NO_SETUP.into(), |run| block("setup", run)),
            ("gate" | "given-gate", _) if !self.gates.is_empty() => {
                block("gate", &self.gates.join("\n"))
            }
            ("gate", _) => self
                .found_gate()
                .map_or(NO_GATE.into(), |gate| block("gate", gate)),
            // A formatter should still help a pull request whose tests fail.
            ("given-gate", _) => NO_GATE.into(),
            _ => String::new(),
        }
    }

    pub(super) fn formatter(&self) -> Option<&str> {
        self.run.or_else(|| self.ecosystem?.formatter.as_deref())
    }

    pub(super) fn refresh(&self) -> Option<&str> {
        self.run.or_else(|| self.ecosystem?.refresh.as_deref())
    }

    pub(super) fn found_gate(&self) -> Option<&str> {
        self.ecosystem?.gate.as_deref()
    }

    fn toolchain(&self) -> &str {
        self.ecosystem.map_or("", |found| &found.toolchain)
    }

    fn install(&self) -> Option<&str> {
        let found = self.ecosystem.map(|found| found.install.as_str());
        self.setup.or(found).filter(|script| !script.is_empty())
    }

    /// It has to survive a stale lockfile, which the formatter's round may be there to mend.
    fn formatter_install(&self) -> Option<&str> {
        if self.setup.is_some() || !self.gates.is_empty() {
            return self.install();
        }
        Some(self.ecosystem?.formatter_install.as_str()).filter(|script| !script.is_empty())
    }

    fn setup_steps(&self, install: Option<&str>) -> String {
        self.toolchain().to_owned() + &install.map(setup_step).unwrap_or_default()
    }
}

pub fn setup_step(script: &str) -> String {
    let run = indented(&block("run", script), "  ");
    format!("- name: {SETUP_STEP}\n{run}")
}

fn run_or_fail(command: Option<&str>, wanted: &str) -> String {
    let failing = format!("echo \"{FILL_IN} put {wanted} in place of these lines.\" >&2\nexit 1");
    block("run", command.unwrap_or(&failing))
}
