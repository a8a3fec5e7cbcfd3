//! Telling the runner and the conversation why there is no plan.

use patchgate_core::error::{Error, Stop};
use patchgate_core::plan::IssueNumber;
use patchgate_core::secrets::Scanner;
use patchgate_forge::effects::perform;
use patchgate_forge::observe::{Observer, Wanted};
use patchgate_forge::server::Server;
use patchgate_round::decide::{self, Request};
use patchgate_round::ledger::CommentMode;
use patchgate_round::report::Inputs;
use patchgate_round::run::{Ending, Outcome, Run};
use patchgate_round::trigger::Trigger;
use patchgate_round::variables::TOKEN_VARIABLE;

use super::reporter::Reporter;
use super::task;
use crate::files;
use crate::output::actions;

/// Each method gives the exit code.
pub struct Teller<'a> {
    pub reporter: Reporter,
    pub server: &'a Server,
    pub request: &'a Request,
    pub trigger: &'a Trigger,
    pub scanner: Scanner,
}

impl Teller<'_> {
    /// The push token may be what failed. The comment token can then still find whom to tell.
    pub fn stop_unfound(
        &self,
        stop: Stop,
        observer: Observer,
        wanted: Wanted,
    ) -> Result<u8, Error> {
        let is_worth_it =
            matches!(stop, Stop::Failed(_)) && self.request.comment != CommentMode::Off;
        let readers = observer
            .readers
            .without_push_token()
            .filter(|_| is_worth_it);
        let observer = readers.map(|readers| Observer {
            readers,
            ..observer
        });
        let Some(Ok(found)) = observer.map(|observer| observer.find(self.trigger, wanted)) else {
            return self.stop_early(stop, None, false);
        };
        let stop = match found.access.push {
            Err(missing) if files::variable(TOKEN_VARIABLE).is_none() => missing,
            _ => stop,
        };
        self.stop_early(stop, found.place.number(), found.is_by_a_stranger)
    }

    /// Before it is known that anybody wants a round.
    pub fn stop_early(
        &self,
        stop: Stop,
        number: Option<IssueNumber>,
        is_by_a_stranger: bool,
    ) -> Result<u8, Error> {
        if !decide::is_quiet(self.request, self.trigger, is_by_a_stranger) {
            return self.stop_on(stop, number);
        }
        // A broken set-up must show somewhere, but not on every pull request.
        if matches!(stop, Stop::Failed(_)) && !is_by_a_stranger {
            return self.stop_on(stop, None);
        }
        actions::set_outputs(&[("has-work", false.to_string())])?;
        task::tell(false, &self.scanner.mask(&stop.into_failure().message))?;
        Ok(0)
    }

    pub fn stop_on(&self, stop: Stop, number: Option<IssueNumber>) -> Result<u8, Error> {
        let conversation = number.map(|number| self.request.home.clone().conversation(number));
        let inputs = Inputs {
            conversation: conversation.as_ref(),
            ..Inputs::unknown(&self.scanner)
        };
        self.stop(stop, &inputs)
    }

    pub fn stop(&self, stop: Stop, inputs: &Inputs) -> Result<u8, Error> {
        let mut run = Run::from(Ending::stopped(stop, None, &self.request.delivery));
        if run.outcome() == Outcome::Skipped {
            actions::set_outputs(&[("has-work", false.to_string())])?;
        }
        let notice = decide::notice(self.request, self.trigger, &run, inputs);
        perform(self.server, notice, &mut run.told, &mut run.warnings);
        Ok(self.reporter.report(&run, inputs))
    }
}
