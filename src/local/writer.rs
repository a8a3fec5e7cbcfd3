//! Moving a branch of a repository in a folder. A [`Local`] by itself can only read.

use std::rc::Rc;
use std::time::Duration;

use gix::objs::Write;
use gix::refs::Target;
use gix::refs::transaction::{Change, LogChange, PreviousValue, RefEdit, RefLog};
use patchgate_core::error::{Failure, Result};
use patchgate_core::finding::Finding;
use patchgate_core::git::{Branch, Identity};
use patchgate_forge::ref_update::{RefUpdate, RefWriter, Updated};

use super::Local;

pub struct LocalWriter(Rc<Local>);

impl LocalWriter {
    pub fn new(local: Rc<Local>) -> Self {
        Self(local)
    }

    /// `a` and `a/b` cannot both be branches. A transaction misses that when the other one is packed.
    fn check_name_is_free(&self, branch: &Branch) -> Result<()> {
        let failed = |error: gix::Error| Failure::io("list the branches", &error);
        let name = branch.full_name();
        let all = self.0.repo.references().map_err(failed)?;
        let mut others = all
            .local_branches()
            .map_err(failed)?
            .flatten()
            .map(|other| other.name().as_bstr().to_string());
        match others.find(|other| {
            other.starts_with(&format!("{name}/")) || name.starts_with(&format!("{other}/"))
        }) {
            Some(other) => Err(Finding::target(
                format!("{branch} cannot exist beside {other}"),
                "Choose another branch name.",
            )
            .into()),
            None => Ok(()),
        }
    }
}

impl RefWriter for LocalWriter {
    fn max_wait(&self) -> Duration {
        Duration::ZERO
    }

    fn update(&self, update: &RefUpdate) -> Result<Updated> {
        if update.old_tip().is_none() {
            self.check_name_is_free(update.branch())?;
        }
        for object in update.objects() {
            let written = self.0.repo.objects.write_buf(object.kind, &object.data);
            written.map_err(|error| Failure::io("write an object to the remote", &error))?;
        }
        let name = update.branch().full_name();
        let expected = update.old_tip().map_or(PreviousValue::MustNotExist, |id| {
            PreviousValue::MustExistAndMatch(Target::Object(id.0))
        });
        let log = LogChange {
            message: "patchgate: publish".into(),
            ..LogChange::default()
        };
        let change = match update.new_tip() {
            Some(id) => Change::Update {
                log,
                expected,
                new: Target::Object(id.0),
            },
            None => Change::Delete {
                expected,
                log: RefLog::AndReference,
            },
        };
        let full_name = name
            .as_str()
            .try_into()
            .map_err(|error| Failure::io(format!("name {name}"), &error))?;
        let bot = Identity::actions_bot();
        let (who, email) = bot.name_and_email();
        let time = gix::date::Time::now_utc().to_string();
        let signature = gix::actor::SignatureRef {
            name: who.into(),
            email: email.into(),
            time: &time,
        };
        let edit = RefEdit {
            change,
            name: full_name,
            deref: false,
        };
        Ok(
            match self.0.repo.edit_references_as([edit], Some(signature)) {
                Ok(_) => Updated::Done,
                Err(error) => Updated::Rejected(Failure::io(format!("move {name}"), &error).into()),
            },
        )
    }
}
