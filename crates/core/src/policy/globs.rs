//! Globs over whole repository paths.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use super::fold;
use crate::error::UsageError;

/// A glob: `*` stays in one folder, `**` crosses, and a final `/` means everything below.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
pub struct Glob(String);

impl Glob {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_plain_name(&self) -> bool {
        !self.0.contains(['*', '?', '[', '{', '\\']) && !self.0.ends_with('/')
    }

    /// The glob that matches `path` alone.
    pub fn literal(path: &str) -> String {
        let glob = globset::escape(path).replace('\\', r"[\]");
        let glob = glob.replace(',', "[,]");
        if slip(&glob).is_some() {
            return glob.replace(' ', "[ ]");
        }
        glob
    }

    /// For a flag that keeps paths safe.
    pub fn protecting(text: &str) -> Result<Self, String> {
        let glob = Self::try_from(text.to_owned())?;
        match glob.check_protects() {
            Ok(()) => Ok(glob),
            Err(error) => Err(format!("{}. {}", error.message, error.hint)),
        }
    }

    /// A slip in a glob that permits leads to a refusal. In one that protects, nobody would notice.
    pub fn check_protects(&self) -> Result<(), UsageError> {
        let Some((c, cause, remedy)) = slip(&self.0) else {
            return Ok(());
        };
        Err(UsageError::new(
            format!("the glob `{}` has {cause}", self.0),
            format!("{remedy}. If a name really has that character, write `[{c}]`."),
        ))
    }
}

/// The first character that is more likely a slip than part of a name, with cause and remedy.
fn slip(glob: &str) -> Option<(char, &'static str, &'static str)> {
    let mut open_braces = 0_usize;
    let mut previous = '/';
    let mut chars = glob.chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied().unwrap_or('/');
        match c {
            '[' => {
                // A `]` that comes first is a member, and does not close the brackets.
                chars.next_if(|c| matches!(c, '!' | '^'));
                chars.next();
                chars.find(|c| *c == ']');
            }
            '{' => open_braces += 1,
            '}' => open_braces = open_braces.saturating_sub(1),
            // `app/\[id\]` escapes its brackets, but `app\[id]` has a separator from Windows.
            '\\' if " ,]{}".contains(next) || next == '[' && glob.contains(r"\]") => {
                chars.next();
                previous = c;
                continue;
            }
            '\\' => return Some((c, "a backslash", "Separate folders with `/`")),
            ',' if open_braces == 0 => {
                return Some((c, "a comma outside `{a,b}`", "Give each glob by itself"));
            }
            ' ' if "/{,* ".contains(previous) || "/},*".contains(next) => {
                return Some((
                    c,
                    "a stray space",
                    "Remove it, and give each glob by itself",
                ));
            }
            _ if c != ' ' && c.is_whitespace() || c.is_control() || fold::is_ignorable(c) => {
                return Some((
                    c,
                    "a tab, a line break or an invisible character",
                    "Remove it",
                ));
            }
            _ => {}
        }
        previous = c;
    }
    None
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // No path has such parts. Dropping them all at once lets a glob mean the same after a trip through a plan.
        let glob = &text
            .split_inclusive('/')
            .filter(|part| !matches!(*part, "/" | "./"))
            .collect::<String>();
        if glob.is_empty() || glob.starts_with('!') || glob.split('/').any(|part| part == "..") {
            return Err(format!(
                "`{text}` is not a usable glob: it is empty, starts with `!` or holds `..`"
            ));
        }
        if glob
            .replace(r"[\]", "")
            .replace(r"\\", "")
            .split('\\')
            .skip(1)
            .any(|rest| rest.starts_with(char::is_alphanumeric) || rest.starts_with("**"))
        {
            return Err(format!(
                "`{text}` is not a usable glob: separate folders with `/`"
            ));
        }
        compile(glob).map_err(|error| format!("`{text}` is not a valid glob: {}", error.kind()))?;
        Ok(Self(glob.to_owned()))
    }
}

/// `docs/` as `docs/**`.
pub fn expanded(glob: &str) -> String {
    if glob.ends_with('/') {
        format!("{glob}**")
    } else {
        glob.to_owned()
    }
}

pub fn compile(glob: &str) -> Result<globset::Glob, globset::Error> {
    GlobBuilder::new(&expanded(glob))
        .literal_separator(true)
        .backslash_escape(true)
        .build()
}

pub struct Globs(GlobSet);

impl Globs {
    pub fn new<S: AsRef<str>>(globs: impl IntoIterator<Item = S>) -> Result<Self, UsageError> {
        let failed = |error: globset::Error| {
            UsageError::new(format!("a glob cannot be used: {error}"), "Simplify it.")
        };
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            set.add(compile(glob.as_ref()).map_err(failed)?);
        }
        set.build().map(Self).map_err(failed)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, path: &[u8]) -> bool {
        self.0.is_match(Path::new(OsStr::from_bytes(path)))
    }

    /// The positions of the globs that match.
    pub fn matching(&self, path: &str) -> Vec<usize> {
        self.0.matches(path)
    }
}

impl AsRef<str> for Glob {
    fn as_ref(&self) -> &str {
        &self.0
    }
}
