//! What may change in a manifest or a lockfile that is only unlocked.
//!
//! Installers have more ways to run or fetch code than a list could name. So the module for each
//! format lists the changes that are harmless, and every other difference is refused.

mod cargo;
mod format;
mod go;
mod lockfile;
mod npm;
mod pyproject;
mod requirements;
mod scripts;
mod syntax;
mod tables;
mod unread;

use std::collections::BTreeSet;

use regex::Regex;

pub use self::format::{Format, governed_by, lockfiles_of};
use crate::text;

/// Each says what the fix does, as in "adds or changes `scripts.postinstall`".
type Refusals = BTreeSet<String>;

impl Format {
    /// `earlier` holds what the file was: nothing, one version, or also the sides of a conflict.
    /// A change passes if it may be made to any of them.
    pub fn refusals(self, earlier: &[&[u8]], data: &[u8]) -> Refusals {
        let (new, _) = text::decode(data);
        // pip reads UTF-16. To other tools, the same bytes could spell anything.
        let may_be_utf16 =
            self == Self::Requirements || earlier.iter().any(|old| text::is_utf16(old));
        if new.contains('\0') || text::is_utf16(data) && !may_be_utf16 {
            return unreadable("it is not UTF-8 text");
        }
        let is_json = matches!(self, Self::Npm | Self::JsonLockfile);
        if is_json && let Some(key) = syntax::repeated_json_key(&new) {
            return unreadable(&format!("it has the key `{key}` twice"));
        }
        let mut outcomes = Vec::new();
        for old in earlier {
            let (old, _) = text::decode(old);
            match self.compare(&old, &new) {
                Ok(refusals) => outcomes.push(refusals),
                // The fix may be mending a broken file.
                Err(_) if syntax::differ_only_in_commas(&old, &new) => {
                    outcomes.extend(self.compare(&new, &new))
                }
                Err(_) => {
                    let sides = syntax::sides_of_markers(&old);
                    outcomes.extend(sides.iter().flat_map(|side| self.compare(side, &new)));
                }
            }
        }
        let common = outcomes.into_iter().reduce(|all, next| &all & &next);
        // With nothing to compare it with, the file is judged as a new one.
        let outcome = common.map_or_else(|| self.compare("", &new), Ok);
        outcome.unwrap_or_else(|cause| unreadable(&cause))
    }

    /// The error says why one of the two cannot be read.
    fn compare(self, old: &str, new: &str) -> Result<Refusals, String> {
        use syntax::{json, toml};
        Ok(match self {
            Self::Npm => npm::refusals(&json(old)?, &json(new)?),
            Self::Cargo => cargo::refusals(&toml(old)?, &toml(new)?),
            Self::Go => go::refusals(old, new),
            Self::Pyproject => pyproject::refusals(&toml(old)?, &toml(new)?),
            Self::Pipfile => pyproject::pipfile_refusals(&toml(old)?, &toml(new)?),
            Self::Requirements => requirements::refusals(old, new),
            Self::JsonLockfile => lockfile::refusals_in_values(&json(old)?, &json(new)?),
            Self::TomlLockfile => lockfile::refusals_in_values(&toml(old)?, &toml(new)?),
            Self::TextLockfile => lockfile::refusals_in_text(old, new),
            Self::Settings | Self::UnreadLockfile | Self::Unread => {
                unread::refusals(self, old, new)
            }
        })
    }
}

fn unreadable(cause: &str) -> Refusals {
    Refusals::from([format!("cannot be checked: {cause}")])
}

/// Whether `name` is one of the words in `names`.
fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// Only for constants. A pattern that silently matched nothing would let sources through.
#[expect(clippy::expect_used, reason = "no input reaches this")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
