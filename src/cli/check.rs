//! `patchgate check`

use std::path::PathBuf;
use std::rc::Rc;

use patchgate_core::error::Error;
use patchgate_core::judge::Judge;
use patchgate_round::artifact;
use patchgate_round::report::Inputs;
use patchgate_round::run::{Ending, Run};

use super::download;
use super::flags::LocalFlags;
use super::known::Known;
use super::reporter::Reporter;
use crate::local::{Local, passed_over};
use crate::output::console;

#[derive(clap::Args)]
pub struct Args {
    /// A folder, a zip of one, a patch file, or - for standard input
    #[arg(default_value = artifact::DEFAULT_FOLDER)]
    artifact: PathBuf,
    /// The repository that has the base
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    #[command(flatten)]
    flags: LocalFlags,
}

impl Args {
    pub fn reporter(&self) -> Reporter {
        Reporter::new(self.flags.format)
    }
}

pub fn run(args: &Args, known: &Known) -> Result<u8, Error> {
    let repo = Rc::new(Local::discover(&args.repo)?);
    let mut store = repo.store();
    let trusted = &args.flags.trusted;
    let mut warnings = Vec::new();
    let plan = match trusted.given_plan(Some(&args.artifact))? {
        Some(plan) => plan,
        None => {
            let overrides = trusted.rules.overrides()?;
            if overrides.policy.is_none() {
                warnings = passed_over::policies(&repo, &mut store);
            }
            args.flags.plan(&repo, &mut store, overrides)?
        }
    };
    let scanner = known.scanner(&plan.policy)?;
    let judge = Judge {
        plan: &plan,
        scanner: &scanner,
    };

    let artifact = download::read(&args.artifact).and_then(|artifact| artifact.made_for(&plan));
    let mut run = match &artifact {
        Ok(artifact) => {
            let judge = || Some(judge.judge(&mut store, artifact.offered()?));
            Run::from(Ending::of(console::with_progress(
                "Judging the patch",
                judge,
            )))
            .with_artifact(&plan, artifact)
        }
        Err(stop) => Run::stopped(stop.clone()),
    };
    warnings.extend(plan.warnings.clone());
    run.warnings.splice(..0, warnings);
    let inputs = Inputs::of_plan(&plan, &scanner, artifact.as_ref().ok());
    Ok(args.reporter().report(&run, &inputs))
}
