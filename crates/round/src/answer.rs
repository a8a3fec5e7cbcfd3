//! The agent's answer.
//!
//! Hostile code may have written it. So it can do three things only: hold the patch back, fill a
//! place that the plan pinned with inert text, and ask for a thread to be resolved, which `publish`
//! does on its own evidence. `message` reaches a commit only inside the patch, where it is judged.

use patchgate_core::error::Warning;
use patchgate_core::{limits, text};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// Every field is required and no other is allowed, as Codex's structured output demands.
pub const SCHEMA: &str = include_str!("answer.schema.json");

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub status: AnswerStatus,
    #[serde(default, deserialize_with = "or_default")]
    pub message: String,
    #[serde(default, deserialize_with = "or_default")]
    pub report: String,
    #[serde(default, deserialize_with = "or_default")]
    pub replies: Vec<Reply>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AnswerStatus {
    Done,
    #[serde(alias = "needs_human")]
    NeedsHuman,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    #[serde(deserialize_with = "text_or_number")]
    pub id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub resolve: bool,
}

/// Gitea's ids are numbers, and a model may write them so.
fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        other => other.to_string(),
    })
}

/// Takes `null` for a field that was left out.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// The code blocks of `markdown` that look like an answer. Models like to put JSON in one.
fn fenced_answers(markdown: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut block = None;
    for event in Parser::new(markdown) {
        match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(_)), _) => block = Some(String::new()),
            (Event::Text(text), Some(block)) => *block += &text,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(block.take()),
            _ => {}
        }
    }
    blocks.retain(|block| block.trim_start().starts_with('{') && block.contains("status"));
    blocks
}

impl Answer {
    /// `None` for an empty file.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>, Warning> {
        if bytes.len() > limits::DOCUMENT_BYTES {
            return Err(Self::unreadable("it is over 1 MiB"));
        }
        let (json, _) = text::decode(bytes);
        if json.trim().is_empty() {
            return Ok(None);
        }
        let blocks = fenced_answers(&json);
        if json.trim_start().starts_with('{') || blocks.is_empty() {
            return serde_json::from_str(&json)
                .map(Some)
                .map_err(Self::unreadable);
        }
        let answer: Self = serde_json::from_str(&blocks[0]).map_err(Self::unreadable)?;
        // The words around the fence may take a "done" back.
        let says_more = |word: &&str| {
            json.to_lowercase().matches(word).count()
                > blocks[0].to_lowercase().matches(word).count()
        };
        if !answer.needs_human() && ["\"status\"", "human"].iter().any(says_more) {
            return Err(Self::unreadable("there is more to it than its code fence"));
        }
        Ok(Some(answer))
    }

    pub fn unreadable(cause: impl std::fmt::Display) -> Warning {
        // The cause may quote a value of any length.
        let cause: String = cause.to_string().chars().take(300).collect();
        Warning::new(
            format!("the agent's answer cannot be read, so no patch is offered: {cause}"),
            "Give the answer again, as one JSON object that follows the schema in the file $PATCHGATE_ANSWER_SCHEMA.",
        )
    }

    pub fn needs_human(&self) -> bool {
        self.status == AnswerStatus::NeedsHuman
    }

    /// Whether a person would learn anything from it.
    pub fn says_something(&self) -> bool {
        let mut texts = self.replies.iter().map(|reply| &reply.body);
        let is_text = |text: &String| !text.trim().is_empty();
        is_text(&self.message) || is_text(&self.report) || texts.any(is_text)
    }
}
