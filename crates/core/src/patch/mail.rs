//! The envelope of `git format-patch`: reading a series.

use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;

use super::Result;
use super::reader::{Reader, malformed};
use super::{Patch, section};
use crate::finding::Finding;
use crate::git::{CommitId, ObjectId};
use crate::limits;

pub(super) const MAGIC_DATE: &str = " Mon Sep 17 00:00:00 2001";
/// Holds the message in base64 when the mail's own form cannot.
pub(super) const MESSAGE_HEADER: &str = "X-Patchgate-Message";
/// Names the commit that the change merges. Like `base-commit:`, it can only cause a refusal.
pub(super) const MERGE_HEADER: &str = "X-Patchgate-Merge";
const MAX_HEADER_BYTES: usize = 8 * limits::MESSAGE_BYTES;

pub fn starts_mail(line: &[u8]) -> bool {
    let id = line
        .strip_prefix(b"From ")
        .and_then(|rest| rest.strip_suffix(MAGIC_DATE.as_bytes()));
    id.is_some_and(|id| ObjectId::from_hex(id).is_ok())
}

/// Mail programs and editors drop the trailing space.
fn starts_signature(line: &[u8]) -> bool {
    matches!(line, b"-- " | b"--")
}

pub(super) fn read_series(reader: &mut Reader, patch: &mut Patch) -> Result<()> {
    while reader.peek().is_some() {
        let line = reader.line;
        patch.mails += 1;
        reader.advance();
        let headers = Headers::read(reader)?;
        if headers.is_cover_letter() {
            skip_cover_letter(reader, patch)?;
            continue;
        }
        let body = reader.skip_prose(|line| line == b"---" || starts_mail(line))?;
        let dashes = reader.take("---").is_some();
        reader.skip_prose(|line| line == b"---" || starts_mail(line))?;
        if reader.peek().is_some_and(section::starts_section) {
            if patch.steps.is_empty() {
                patch.message = Some(headers.message(body, line)?);
            }
            patch.merges = patch
                .merges
                .or(headers.get(MERGE_HEADER).and_then(CommitId::from_hex));
            patch.read_step(reader)?;
        } else if reader.peek() == Some(b"---") {
            return Err(reader.unexpected());
        } else if dashes
            || reader.peek().is_none()
                && patch.steps.is_empty()
                && !body.lines().any(starts_signature)
        {
            return Err(reader.error("a mail without its diff; the patch may be cut short"));
        }
        skip_comparison(reader);
        read_bases(reader, patch);
        reader.skip_blank_lines();
        if reader.peek().is_some_and(starts_signature) {
            reader.skip_prose(|line| line == b"---" || starts_mail(line))?;
        }
        match reader.peek() {
            Some(line) if section::starts_section(line) => {
                return Err(reader.error("a diff in or after the signature"));
            }
            Some(line) if !starts_mail(line) => return Err(reader.unexpected()),
            _ => {}
        }
    }
    Ok(())
}

fn starts_comparison(line: &[u8]) -> bool {
    (line.starts_with(b"Interdiff") || line.starts_with(b"Range-diff")) && line.ends_with(b":")
}

/// A cover letter may end with a real diff against an earlier version, which is no part of the series.
fn skip_cover_letter(reader: &mut Reader, patch: &mut Patch) -> Result<()> {
    let mut comparing = false;
    while let Some(line) = reader.peek().filter(|line| !starts_mail(line)) {
        comparing |= starts_comparison(line);
        if section::starts_section(line) && !comparing {
            return Err(reader.error_with(
                "a diff in a mail that is numbered 0, as a cover letter is",
                "Number the series from 1.",
            ));
        }
        read_bases(reader, patch);
        reader.advance();
    }
    Ok(())
}

/// After a single patch, that comparison is indented or numbered, so no line of it starts a section.
fn skip_comparison(reader: &mut Reader) {
    if reader.peek().is_some_and(starts_comparison) {
        reader.advance();
        let is_part =
            |line: &[u8]| matches!(line, [] | [b' ' | b'0'..=b'9', ..] | [b'-', b':', ..]);
        while reader.peek().is_some_and(is_part) {
            reader.advance();
        }
    }
}

fn read_bases(reader: &mut Reader, patch: &mut Patch) {
    if let Some(id) = reader.take("base-commit: ") {
        // With prerequisites, the line names a commit further down than the series' parent.
        if std::iter::from_fn(|| reader.take("prerequisite-patch-id: ")).count() == 0 {
            patch.bases.push(id.to_str_lossy().into_owned());
        }
    }
}

struct Headers(Vec<(String, Vec<u8>)>);

impl Headers {
    fn read(reader: &mut Reader) -> Result<Self> {
        let mut fields = Vec::<(String, Vec<u8>)>::new();
        let start = reader.rest();
        while let Some(line) = reader.peek().filter(|line| !line.is_empty()) {
            let named = line
                .split_once_str(":")
                .filter(|(name, _)| name.iter().all(|b| b.is_ascii_alphanumeric() || *b == b'-'));
            match (named, fields.last_mut()) {
                (_, Some((_, value))) if b" \t".contains(&line[0]) => value.extend_from_slice(line),
                (Some((name, value)), _) => {
                    fields.push((name.to_str_lossy().into(), value.to_vec()))
                }
                _ => {
                    return Err(
                        reader.error("not a mail header; a commit message may hold a `From` line")
                    );
                }
            }
            reader.advance();
            if reader.since(start).len() > MAX_HEADER_BYTES {
                return Err(long_message());
            }
        }
        let headers = Self(fields);
        let encoded = headers
            .get("Content-Transfer-Encoding")
            .is_some_and(|how| !matches!(&how.to_ascii_lowercase()[..], b"7bit" | b"8bit"));
        if encoded || headers.content_type().starts_with("multipart") {
            return Err(reader.error_with(
                "a multipart or encoded mail",
                "Make the patch without --attach or --inline.",
            ));
        }
        reader.advance();
        Ok(headers)
    }

    fn get(&self, name: &str) -> Option<&[u8]> {
        self.0
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.trim_ascii())
    }

    fn content_type(&self) -> String {
        self.get("Content-Type")
            .unwrap_or_default()
            .to_str_lossy()
            .to_lowercase()
    }

    /// The subject's `[PATCH 1/2]`, and the rest.
    fn subject(&self) -> (&[u8], &[u8]) {
        let subject = self.get("Subject").unwrap_or_default();
        subject
            .strip_prefix(b"[")
            .and_then(|rest| rest.split_once_str("]"))
            .unwrap_or((b"", subject))
    }

    fn is_cover_letter(&self) -> bool {
        let position = self
            .subject()
            .0
            .rsplit_str(" ")
            .next()
            .and_then(|last| last.split_once_str("/"));
        position.is_some_and(|(n, _)| !n.is_empty() && n.iter().all(|digit| *digit == b'0'))
    }

    fn message(&self, body: &[u8], line: usize) -> Result<String> {
        if body.len() > MAX_HEADER_BYTES {
            return Err(long_message());
        }
        // `format-patch --from` puts the author here.
        let author = body
            .split_once_str("\n\n")
            .or(body.strip_suffix(b"\n").map(|line| (line, &b""[..])));
        let body = author
            .filter(|(line, _)| {
                line.starts_with(b"From: ") && line.ends_with(b">") && !line.contains(&b'\n')
            })
            .map_or(body, |(_, rest)| rest);
        let content_type = self.content_type();
        let charset = content_type
            .split_once("charset=")
            .map_or("utf-8", |(_, name)| name.trim_matches('"'));
        let message = match self.get(MESSAGE_HEADER) {
            Some(text) => BASE64_STANDARD
                .decode(text.replace(" ", ""))
                .ok()
                .and_then(|bytes| String::from_utf8(bytes).ok()),
            None => decode_words(self.subject().1)
                .zip(decode(body, charset))
                .map(|(subject, body)| format!("{subject}\n\n{body}")),
        };
        let message = message.filter(|text| !text.contains('\0'));
        let message = message.ok_or_else(|| {
            malformed(
                line,
                "the commit message holds NUL, or is neither UTF-8 nor Latin-1",
            )
        })?;
        if message.trim().len() > limits::MESSAGE_BYTES {
            return Err(long_message());
        }
        Ok(message.trim().to_owned())
    }
}

fn long_message() -> Finding {
    Finding::limit("the commit message is longer than 16 KiB")
}

fn decode(bytes: &[u8], charset: &str) -> Option<String> {
    match charset.to_ascii_lowercase().as_str() {
        "utf-8" | "utf8" | "us-ascii" => bytes.to_str().ok().map(str::to_owned),
        "iso-8859-1" | "latin1" | "latin-1" => {
            Some(encoding_rs::mem::decode_latin1(bytes).into_owned())
        }
        _ => None,
    }
}

/// Decodes the encoded words of RFC 2047. A character may be split between two of them.
fn decode_words(text: &[u8]) -> Option<String> {
    let mut bytes = Vec::new();
    let mut charset = "utf-8";
    let mut after_encoded = false;
    for word in text.trim_ascii().split_str(" ") {
        let inner = word
            .strip_prefix(b"=?")
            .and_then(|rest| rest.strip_suffix(b"?="))
            .and_then(|inner| inner.to_str().ok());
        let decoded = match inner
            .map(|inner| inner.splitn(3, '?').collect::<Vec<_>>())
            .as_deref()
        {
            Some([name, "q" | "Q", data]) => {
                let escaped = data.replace('%', "%25").replace('=', "%").replace('_', " ");
                Some((
                    *name,
                    percent_encoding::percent_decode_str(&escaped).collect(),
                ))
            }
            Some([name, "b" | "B", data]) => Some((*name, BASE64_STANDARD.decode(data).ok()?)),
            _ => None,
        };
        if !(bytes.is_empty() || after_encoded && decoded.is_some()) {
            bytes.push(b' ');
        }
        after_encoded = decoded.is_some();
        let (name, data) = decoded.unwrap_or((charset, word.to_vec()));
        charset = name;
        bytes.extend(data);
    }
    decode(&bytes, charset)
}
