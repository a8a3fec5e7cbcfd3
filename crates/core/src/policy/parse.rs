//! Reading the policy file, with errors that give the line, the cause and the nearest valid key.

use serde_path_to_error::Segment;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Policy;
use super::validate::InvalidValue;
use crate::error::UsageError;
use crate::text;

const SEE_DOCS: &str = "docs/policy.md lists every key and value.";
const TYPOGRAPHIC: [char; 5] = ['“', '”', '‘', '’', '\u{a0}'];

impl Policy {
    /// `name` says in errors which file this is.
    pub fn parse(source: &str, name: &str) -> Result<Self, UsageError> {
        let located = |offset: usize, mut error: UsageError| {
            let number = text::line_of(source.as_bytes(), offset);
            let line = source.lines().nth(number - 1).unwrap_or_default();
            if line.contains(TYPOGRAPHIC) {
                error.hint = "Use plain quotes and spaces; this line has typographic ones.".into();
            }
            UsageError::new(
                format!("{name}, line {number}: {}", error.message),
                error.hint,
            )
        };
        let document = DeTable::parse(source).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            located(offset, UsageError::new(error.message().trim(), SEE_DOCS))
        })?;
        from_document(document.clone())
            .map_err(|invalid| located(offset_of(document, &invalid.path), invalid.error))
    }
}

fn from_document(document: Spanned<DeTable>) -> Result<Policy, InvalidValue> {
    let policy = deserialize(toml::de::Deserializer::from(document))?;
    policy.validate_profiles()?;
    Ok(policy)
}

pub(super) fn deserialize<'de>(
    deserializer: impl serde::Deserializer<'de, Error = toml::de::Error>,
) -> Result<Policy, InvalidValue> {
    let policy: Policy = serde_path_to_error::deserialize(deserializer).map_err(|error| {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        };
        let path: Vec<_> = error.path().iter().map(step).collect();
        InvalidValue {
            error: explain(error.inner().message().trim(), &path),
            path,
        }
    })?;
    policy.validate()?;
    Ok(policy)
}

/// Where the value at `path` starts, or the nearest one above it.
fn offset_of(document: Spanned<DeTable>, path: &[String]) -> usize {
    let root = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
    let mut value = &root;
    for step in path {
        let inner = match value.get_ref() {
            DeValue::Array(items) => step.parse().ok().and_then(|index: usize| items.get(index)),
            other => other.get(step.as_str()),
        };
        match inner {
            Some(inner) => value = inner,
            None => break,
        }
    }
    value.span().start
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a cause and a suggestion.
fn explain(message: &str, path: &[String]) -> UsageError {
    let unknown = message
        .strip_prefix("unknown ")
        .and_then(|rest| rest.rsplit_once("`, expected"));
    let Some((head, expected)) = unknown else {
        let cause = message
            .replace("u32", "a whole number, 0 or more")
            .replace("a sequence", "a list in [brackets]");
        return UsageError::new(cause, SEE_DOCS);
    };
    let word = head.split_once('`').map_or(head, |(_, word)| word);
    let valid: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
    let nearest = text::nearest(word, valid.iter().copied()).unwrap_or_default();
    let misspelled = format!(
        "Did you mean `{nearest}`? Valid here: {}.",
        valid.join(", ")
    );
    if head.starts_with("field") {
        let hint = misplaced(word, path).unwrap_or(misspelled);
        UsageError::new(format!("unknown key `{word}`"), hint)
    } else {
        UsageError::new(format!("unknown value `{word}`"), misspelled)
    }
}

/// The hint for a key that is spelled right, but is not allowed where it stands.
fn misplaced(key: &str, path: &[String]) -> Option<String> {
    if path.iter().any(|table| table == "levels") && super::levels::FIXED.contains(&key) {
        return Some("That is an integrity rule, and cannot be relaxed. Remove the line.".into());
    }
    if key == "grant" {
        return Some("`grant` belongs at the top, before the first [table].".into());
    }
    let defaults = toml::Table::try_from(Policy::default()).ok()?;
    let (home, _) = defaults
        .iter()
        .find(|(_, table)| table.get(key).is_some())?;
    Some(format!("`{key}` belongs under [{home}]."))
}
