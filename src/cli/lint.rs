//! `patchgate lint`

use std::path::PathBuf;

use patchgate_core::error::{Error, UsageError};
use patchgate_core::policy::POLICY_PATH;
use patchgate_round::report::inert;

use crate::files;
use crate::output::{actions, console};

#[derive(clap::Args)]
pub struct Args {
    /// Workflow files, folders of them, or repositories [default: this repository]
    paths: Vec<PathBuf>,
    /// The policy with the exceptions [default: the .github/patchgate.toml beside the workflows]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: LintFormat,
    /// Also write the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LintFormat {
    Text,
    Json,
    /// Annotations for GitHub Actions, then the text
    #[value(alias = "github")]
    Annotations,
    Sarif,
}

pub fn run(args: &Args) -> Result<u8, Error> {
    let here = PathBuf::from(".");
    let depth = std::env::current_dir()
        .ok()
        .and_then(|folder| folder.ancestors().position(|up| up.join(".git").exists()));
    let root = (0..depth.unwrap_or(0)).fold(here.clone(), |path, _| path.join(".."));
    let paths = if args.paths.is_empty() {
        vec![root]
    } else {
        args.paths.clone()
    };

    // The work tree's policy, so that a change can be tested together with its exception.
    let nearby = paths[0]
        .ancestors()
        .chain([here.as_path()])
        .map(|folder| folder.join(POLICY_PATH))
        .find(|file| file.is_file());
    let policy = args
        .policy
        .clone()
        .or(nearby)
        .map(|file| files::read_policy(&file))
        .transpose()?
        .unwrap_or_default();
    let linted = crate::lint::lint(&paths, &policy)?;
    if let Some(file) = &args.sarif {
        std::fs::write(file, inert::pretty_json(&linted.sarif())).map_err(|error| {
            UsageError::new(
                format!("cannot write {}: {error}", file.display()),
                "Check --sarif.",
            )
        })?;
        actions::set_outputs(&[("sarif-file", file.display().to_string())])?;
    }
    console::out(&match args.format {
        LintFormat::Text => linted.text(),
        LintFormat::Json => inert::pretty_json(&linted) + "\n",
        LintFormat::Annotations => linted.annotations() + &linted.text(),
        LintFormat::Sarif => inert::pretty_json(&linted.sarif()) + "\n",
    });
    Ok(u8::from(!linted.passed))
}
