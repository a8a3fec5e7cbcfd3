//! Text for the agent: only what a reader of the page would have seen, in blocks that it cannot leave.
//!
//! A maintainer approves what is rendered. An HTML comment or a tag character is not rendered, yet a
//! model reads it as well as any other instruction.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::report::{inert, markdown};

/// `source` without its HTML comments, and how many there were. In code they are shown, and stay.
pub fn without_comments(source: &str) -> (String, usize) {
    let parser = Parser::new_ext(source, Options::ENABLE_TABLES);
    // `[//]: # (words)` is the other way to write a comment.
    let mut hidden: Vec<Range<usize>> = parser
        .reference_definitions()
        .iter()
        .filter(|(_, link)| link.title.is_some() || !link.dest.starts_with("http"))
        .map(|(_, link)| link.span.clone())
        .collect();
    for (event, range) in parser.into_offset_iter() {
        if matches!(event, Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_)) {
            let mut at = range.start;
            while let Some(start) = source.get(at..range.end).and_then(|html| html.find("<!--")) {
                let start = at + start;
                // A browser reads on to the end of the page for a comment that is never closed.
                let end = source[start + 2..].find("-->");
                at = end.map_or(source.len(), |end| start + 2 + end + "-->".len());
                hidden.push(start..at);
            }
        }
    }
    hidden.sort_by_key(|range| range.start);
    let (mut shown, mut at) = (String::new(), 0);
    for range in &hidden {
        shown += source.get(at..range.start).unwrap_or_default();
        at = at.max(range.end);
    }
    shown += source.get(at..).unwrap_or_default();
    (shown, hidden.len())
}

/// `text` without the characters that take no room on a page, and how many there were. A joiner is
/// part of a Persian word or of an emoji, so it stays there, and elsewhere is spelled out.
pub fn without_invisible(text: &str) -> (String, usize) {
    const EMOJI_STYLE: char = '\u{fe0f}';
    let mut shown = String::new();
    let mut removed = 0;
    for c in text.replace("\r\n", "\n").replace('\r', "\n").chars() {
        // The last two are the marks of a text's direction.
        let is_joiner = matches!(c, '\u{200c}'..='\u{200f}');
        let is_part_of_a_word = shown.chars().next_back().is_some_and(|last| {
            !last.is_ascii() && !inert::is_invisible(last)
                || last == EMOJI_STYLE && is_joiner
                || last.is_ascii_digit() && c == EMOJI_STYLE
        });
        match c {
            _ if !inert::is_invisible(c) || matches!(c, '\n' | '\t') => shown.push(c),
            _ if (is_joiner || c == EMOJI_STYLE) && is_part_of_a_word => shown.push(c),
            _ if is_joiner => shown.extend(c.escape_unicode()),
            _ => removed += 1,
        }
    }
    (shown, removed)
}

/// How many pictures and uploaded files `text` links to.
pub fn attachments(text: &str) -> usize {
    let signs = ["![", "<img", "<video", "attachments/", "user-images."];
    // One link can have two of the signs.
    let in_line = |line: &str| signs.iter().map(|sign| line.matches(sign).count()).max();
    text.lines().filter_map(in_line).sum()
}

/// The first `cap` bytes of `text`, with a note on the rest.
pub fn head(text: &str, cap: usize) -> String {
    let (kept, rest) = text.split_at(text.floor_char_boundary(cap));
    match rest.len() {
        0 => kept.into(),
        cut => format!("{kept}\n[cut here: {cut} more bytes]"),
    }
}

/// The last whole lines of `text` that fit in `cap` bytes, with a note on the rest.
pub fn tail(text: &str, cap: usize) -> String {
    if text.len() <= cap {
        return text.into();
    }
    let kept = &text[text.ceil_char_boundary(text.len() - cap)..];
    let kept = kept.split_once('\n').map_or(kept, |(_, lines)| lines);
    format!("[cut here: the lines before these]\n{kept}")
}

pub fn block(text: &str, language: &str) -> String {
    let fence = markdown::fence_for(text);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_page_hides_is_left_out_and_code_stays() {
        for (source, shown, count) in [
            ("a <!-- x --> b <!-- y -->", "a  b ", 2),
            ("<!--\nx\n\n```\ny\n-->\nb", "\nb", 1),
            ("> <!-- x\n> y -->\n\nb", "> \n\nb", 1),
            ("<div><!-- x\n\ny", "<div>", 1),
            ("<!-->a", "a", 1),
            ("[//]: # (x)\n\nb", "\n\nb", 1),
            (
                "`<!-- x -->`\n```\n<!-- y -->\n```",
                "`<!-- x -->`\n```\n<!-- y -->\n```",
                0,
            ),
            (
                "[a]\n\n[a]: https://t.invalid",
                "[a]\n\n[a]: https://t.invalid",
                0,
            ),
        ] {
            assert_eq!(without_comments(source), (shown.into(), count), "{source}");
        }
        let text = "a\u{200b}\u{e0041}\u{e0100}\u{202e}\x1b\tb\r\n";
        assert_eq!(without_invisible(text), ("a\tb\n".into(), 5));
        for kept in ["ذخیره\u{200c}شده", "🏳\u{fe0f}\u{200d}🌈"] {
            assert_eq!(without_invisible(kept), (kept.into(), 0));
        }
        let spelled = without_invisible("a\u{200d}b é\u{200c}\u{200c}").0;
        assert_eq!(spelled, "a\\u{200d}b é\u{200c}\\u{200c}");
    }
}
