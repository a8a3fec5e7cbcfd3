//! The workflows that an `init` has written to a repository before.

use std::path::Path;

use super::ci;
use super::template::{PREFIX, Source};
use crate::lint::{self, WORKFLOWS, Workflow};

pub struct Installed {
    /// From the repository's root.
    pub path: String,
    /// The `uses` of the Action in it.
    pub action: Option<String>,
}

impl Installed {
    /// Earlier releases wrote no prefix, and another tool's file may have such a name too.
    pub fn find(root: &Path, source: &Source) -> Option<Self> {
        let prefixed = format!("{PREFIX}{}", source.name);
        let files = lint::files(&root.join(WORKFLOWS)).ok()?;
        files.iter().find_map(|file| {
            let workflow = Workflow::read(file).ok();
            let action = workflow.as_deref().and_then(ci::action_in);
            let name = workflow.as_ref().map_or("", |one| one.root.text_of("name"));
            let names = [name, file.file_stem()?.to_str()?];
            let path = format!("{WORKFLOWS}/{}", file.file_name()?.to_str()?);
            let is_ours =
                names.contains(&&*prefixed) || action.is_some() && names.contains(&source.name);
            is_ours.then_some(Self { path, action })
        })
    }
}
