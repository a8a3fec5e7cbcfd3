//! Who has asked for what. Only a writer's own words on the server carry authority.

use super::Request;
use crate::command::{self, Fix};
use crate::ledger::Command;
use crate::observed::{Observed, Place};
use crate::trigger::Trigger;

/// Oldest first.
pub fn commands(request: &Request, trigger: &Trigger, observed: &Observed) -> Vec<Command> {
    let own = trigger.command_id();
    let mut commands = Vec::new();
    for (id, post) in observed.talk.posts() {
        if let Some(fix) = observed.talk.fix(&post.body)
            && let Some(author) = &post.author
            && observed.is_person(author)
            && !post.is_withdrawn
        {
            commands.push(Command {
                is_trigger: own.as_ref() == Some(&id),
                id,
                by: author.clone(),
                written: post.written,
                is_edited: post.edited.is_some(),
                seen: post.commit,
                fix,
            });
        }
    }
    if let (Place::Issue(..), Trigger::Label(act)) = (&observed.place, trigger)
        && let Some(login) = act.sender.as_ref().or(request.actor.as_ref())
        && observed.is_person(login)
    {
        let written = act.time.unwrap_or(observed.now);
        commands.push(Command {
            id: command::label_id(written),
            by: login.clone(),
            written,
            is_edited: false,
            fix: Fix::default(),
            seen: None,
            is_trigger: true,
        });
    }
    commands.sort_by_key(|command| command.written);
    commands
}
