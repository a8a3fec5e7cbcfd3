//! The `[levels]` table, and which rules it can name.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::finding::{Level, RuleId};

/// Each with its default. A new rule that honest work could meet only warns, so that an upgrade
/// changes no policy's meaning.
pub(crate) const ADJUSTABLE: [(&str, Level); 12] = [
    ("footprint", Level::Error),
    ("protected-path", Level::Error),
    ("dependency", Level::Error),
    ("growth", Level::Error),
    ("file-kind", Level::Error),
    ("portable-path", Level::Error),
    ("hidden-text", Level::Error),
    ("secret", Level::Error),
    ("commit-message", Level::Error),
    ("round-limit", Level::Error),
    ("weakened-tests", Level::Warn),
    ("build-script", Level::Warn),
];
/// The rules that guard the commit itself, and have no level.
pub(crate) const FIXED: [&str; 8] = [
    "approval",
    "base-mismatch",
    "conflict-marker",
    "lease",
    "limit",
    "malformed-patch",
    "target",
    "unsafe-path",
];

static KEYS: LazyLock<[&str; ADJUSTABLE.len()]> =
    LazyLock::new(|| ADJUSTABLE.map(|(name, _)| name));

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Levels(BTreeMap<Key, Level>);

impl Levels {
    pub fn of(&self, rule: RuleId) -> Level {
        let default = ADJUSTABLE.iter().find(|(name, _)| *name == rule.0);
        let level = self.0.get(&Key(rule)).or(default.map(|(_, level)| level));
        level.copied().unwrap_or(Level::Error)
    }
}

/// A rule whose level the policy may set.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key(RuleId);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        match KEYS.iter().find(|key| **key == name) {
            Some(key) => Ok(Self(RuleId(key))),
            None => Err(D::Error::unknown_field(&name, &*KEYS)),
        }
    }
}

/// A plan spells out every level, also those that the file leaves at their default.
impl Serialize for Levels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(KEYS.map(|key| (key, self.of(RuleId(key)))))
    }
}

impl JsonSchema for Levels {
    fn schema_name() -> Cow<'static, str> {
        "Levels".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut properties = BTreeMap::new();
        for (name, default) in ADJUSTABLE {
            let mut level = generator.subschema_for::<Level>();
            level.insert("default".into(), serde_json::json!(default));
            properties.insert(name, level);
        }
        json_schema!({
            "description": "`error`, `warn` or `off` for each policy rule. Integrity rules cannot be relaxed.",
            "type": "object",
            "properties": properties,
            "additionalProperties": false,
        })
    }
}
