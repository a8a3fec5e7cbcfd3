//! Undoing what an editor or a shell did to a patch file.

use bstr::ByteSlice;
use bytes::Bytes;

use super::Result;
use super::reader::malformed;
use super::{mail, section};
use crate::finding::Finding;
use crate::{limits, text};

const RESAVE: &str = "Write the patch with `git diff --output=FILE`, which no shell converts.";

/// A patch as Git wrote it: no BOM, LF after every line.
pub struct Saved {
    pub text: Bytes,
    pub converted: bool,
    /// The last LF is ours.
    pub unterminated: bool,
}

impl Saved {
    pub fn decode(bytes: &Bytes) -> Result<Self> {
        if bytes.len() > limits::PATCH_BYTES {
            return Err(Finding::limit("the patch is larger than 64 MiB"));
        }
        let mut converted = text::is_utf16(bytes);
        let mut text = if converted {
            let (text, is_broken) = text::decode(bytes);
            if is_broken {
                return Err(malformed(1, "the patch is broken UTF-16").with_hint(RESAVE));
            }
            Bytes::from(text.into_owned())
        } else {
            // The files in a patch can be in any encoding, so these bytes are not decoded.
            bytes.slice_ref(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
        };
        if text.iter().take(2).any(|byte| *byte == 0) {
            let cause = "a NUL byte, as in UTF-16 without a byte order mark";
            return Err(malformed(1, cause).with_hint(RESAVE));
        }
        // Git never ends one of its own lines with CR; a name that ends in one is quoted.
        let own_line = text
            .split_str("\n")
            .find(|line| section::starts_section(line) || mail::starts_mail(line.trim_end()));
        if own_line.is_some_and(|line| line.ends_with(b"\r")) || text.trim().is_empty() {
            text = text.replace("\r\n", "\n").into();
            converted = true;
        }
        if !text.contains(&b'\n') && text.contains(&b'\r') {
            return Err(malformed(1, "the lines end in CR alone").with_hint(RESAVE));
        }
        let unterminated = text.last().is_some_and(|last| *last != b'\n');
        if unterminated {
            text = [&text[..], b"\n"].concat().into();
        }
        Ok(Self {
            text,
            converted,
            unterminated,
        })
    }
}
