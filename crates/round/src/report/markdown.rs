//! Untrusted text in Markdown: parsed, then written anew from a small set of harmless forms.
//!
//! A comment speaks in the name of the token's owner. `Fixes #1` in a report would close an issue, and
//! `@helper deploy` would start another bot. So nothing of the source is copied but text, which is
//! escaped, and code, which is fenced by us. Mentions, references and addresses become code, where
//! no forge acts on them.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::folds::{self, Balance, Piece};
use super::inert;

/// Lists and quotes nest no deeper than this; what is deeper is flattened.
const MAX_NESTING: usize = 8;
const CUT: &str = ">\n> *Cut here. The artifact has the whole text.*\n";

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Scripts look for our markers in the raw body, so not even code may spell one.
fn without_markers(text: &str) -> String {
    let mut parts = text.split("<!--");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |out, part| {
        let ours = part
            .trim_start()
            .get(..9)
            .is_some_and(|word| word.eq_ignore_ascii_case("patchgate"));
        out + if ours { "<! --" } else { "<!--" } + part
    })
}

/// Bots look for their `@name` in the raw body, so in code it becomes `@\name`. An `@` that follows
/// a letter or a digit, as in an address or `crate@1`, is no mention and stays.
fn without_mentions(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        out.push(c);
        if c == '@'
            && !text[..at].ends_with(|before: char| before.is_ascii_alphanumeric())
            && text[at + 1..].starts_with(char::is_alphanumeric)
        {
            out.push('\\');
        }
    }
    out
}

/// `text` as a code span on one line.
pub fn code(text: &str) -> String {
    span(&without_mentions(&inert::visible(text)))
}

/// A word of prose as code. The backtick right before a mention breaks it already.
fn quoted_word(word: &str) -> String {
    match word.strip_prefix('@') {
        Some(rest) if !rest.contains('`') => {
            span(&format!("@{}", without_mentions(&inert::visible(rest))))
        }
        _ => code(word),
    }
}

fn span(text: &str) -> String {
    let text = without_markers(text);
    let fence = "`".repeat(longest_backticks(&text) + 1);
    let pad = if fence.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A fence that nothing in `text` can close.
pub fn fence_for(text: &str) -> String {
    "`".repeat(longest_backticks(text).max(2) + 1)
}

/// A suggested change. `lines` are whole, or there are none.
pub fn suggestion(lines: &str) -> String {
    let fence = fence_for(lines);
    format!("{fence}suggestion\n{lines}{fence}")
}

/// `text` as a fenced block.
pub fn fenced(text: &str, language: &str) -> String {
    let fence = fence_for(text);
    let lines = text.lines().map(|line| {
        line.split('\t')
            .map(inert::visible)
            .collect::<Vec<_>>()
            .join("\t")
            + "\n"
    });
    format!(
        "{fence}{language}\n{}{fence}\n",
        without_markers(&without_mentions(&lines.collect::<String>()))
    )
}

/// Whether a forge would turn this word into a mention, a reference or a link.
pub fn is_live(word: &str) -> bool {
    let lower = word.to_lowercase();
    let before = |mark: &str, next: fn(char) -> bool| {
        lower.split(mark).skip(1).any(|rest| rest.starts_with(next))
    };
    before("@", char::is_alphanumeric)
        || ["#", "!", "gh-"]
            .iter()
            .any(|mark| before(mark, |c| c.is_ascii_digit()))
        || lower.contains("://")
        || lower.contains("www.")
        || word.starts_with('/') && word.len() > 1
}

/// Plain text on one line, shown as it is.
pub fn plain(text: &str) -> String {
    let word = |word: &str| {
        if is_live(word) {
            let core = word.trim_end_matches(['.', ',', ';', ':', ')']);
            return quoted_word(core) + &word[core.len()..];
        }
        let mut out = String::new();
        let numbered = word.trim_end_matches(['.', ')']).parse::<u64>().is_ok();
        // Such as a variable's name. Markdown takes no underscore inside a word for emphasis.
        let is_name = |part: &str| !part.is_empty() && part.chars().all(char::is_alphanumeric);
        let is_one_name = word
            .trim_end_matches(['.', ',', ';'])
            .split('_')
            .all(is_name);
        for (at, c) in inert::visible(word).char_indices() {
            match c {
                '_' if is_one_name => out.push(c),
                '<' => out += "&lt;",
                '&' => out += "&amp;",
                '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' | '>' => {
                    out.extend(['\\', c])
                }
                '-' | '+' | '=' | ':' if at == 0 => out.extend(['\\', c]),
                '.' | ')' if numbered => out.extend(['\\', c]),
                _ => out.push(c),
            }
        }
        out
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// One of our own sentences, in which backticks mark code. Names from outside may be in it.
pub fn sentence(text: &str) -> String {
    let mut line = Line::default();
    for (n, part) in text.split('`').enumerate() {
        if n % 2 == 1 {
            line.markup(&code(part))
        } else {
            line.text += part
        }
    }
    line.take()
}

/// A line being written. Text is collected first, so that a word split by markup is seen whole.
#[derive(Default)]
struct Line {
    done: String,
    text: String,
}

impl Line {
    fn markup(&mut self, markup: &str) {
        for piece in [plain(&std::mem::take(&mut self.text)).as_str(), markup] {
            // Two spans that touch would read as other spans.
            if self.done.ends_with('`') && piece.starts_with('`') {
                self.done.push(' ');
            }
            self.done += piece;
        }
    }

    fn take(&mut self) -> String {
        self.markup("");
        std::mem::take(&mut self.done).trim().to_owned()
    }
}

#[derive(Default)]
struct Writer {
    out: String,
    line: Line,
    /// The indent of each open list item or quote, and the bullet that its first line still needs.
    containers: Vec<(String, Option<String>)>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The addresses of open links and images.
    links: Vec<String>,
    /// The language and text of an open code block.
    block: Option<(String, String)>,
    /// The text of an open HTML block.
    html: String,
    keeps_folds: bool,
    in_table: bool,
    columns: usize,
}

impl Writer {
    /// Every line is quoted, so none starts with a slash command, and no fence outlives the report.
    fn put(&mut self, line: &str) {
        self.out += "> ";
        for (indent, bullet) in self.containers.iter_mut().take(MAX_NESTING) {
            self.out += &bullet.take().unwrap_or_else(|| indent.clone());
        }
        self.out += line;
        self.out.push('\n');
    }

    fn end_line(&mut self) {
        let line = self.line.take();
        if !line.is_empty() {
            self.put(&line);
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        self.put("");
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.line.markup("#### "),
            Tag::Emphasis => self.line.markup("*"),
            Tag::Strong => self.line.markup("**"),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.to_string())
            }
            Tag::TableCell => self.line.markup("| "),
            Tag::Table(columns) => {
                self.end_block();
                self.in_table = true;
                self.columns = columns.len();
            }
            Tag::CodeBlock(kind) => {
                self.end_line();
                let language = if let CodeBlockKind::Fenced(info) = &kind {
                    info.split([' ', ',']).next()
                } else {
                    None
                };
                // These are drawn, not shown, and can load images or offer a one-click commit.
                let drawn = [
                    "mermaid",
                    "geojson",
                    "topojson",
                    "stl",
                    "math",
                    "suggestion",
                ];
                let harmless = |name: &&str| {
                    name.bytes().all(|b| b.is_ascii_alphanumeric())
                        && !drawn.contains(&name.to_lowercase().as_str())
                };
                self.block = Some((
                    language.filter(harmless).unwrap_or_default().to_owned(),
                    String::new(),
                ));
            }
            Tag::BlockQuote(_) => {
                self.end_line();
                self.containers.push(("> ".into(), None));
            }
            Tag::List(first) => {
                self.end_line();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| std::mem::replace(next, *next + 1));
                let bullet = number.map_or("- ".into(), |n| format!("{}. ", n % 1_000_000));
                self.containers
                    .push((" ".repeat(bullet.len()), Some(bullet)));
            }
            _ => self.end_line(),
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis => self.line.markup("*"),
            TagEnd::Strong => self.line.markup("**"),
            TagEnd::Link | TagEnd::Image => {
                let address = self.links.pop().unwrap_or_default();
                if !self.line.text.ends_with(&address) {
                    self.line.text += " (";
                    self.code(&address);
                    self.line.text += ")";
                }
            }
            TagEnd::TableCell => self.line.markup(" "),
            TagEnd::TableHead | TagEnd::TableRow => {
                self.line.markup("|");
                self.end_line();
                if tag == TagEnd::TableHead {
                    self.put(&format!("{}|", "| --- ".repeat(self.columns)));
                }
            }
            TagEnd::HtmlBlock => self.html_block(),
            TagEnd::CodeBlock => {
                let (language, text) = self.block.take().unwrap_or_default();
                fenced(&text, &language)
                    .lines()
                    .for_each(|line| self.put(line));
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                self.containers.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.put("");
                }
            }
            _ => {
                self.in_table = false;
                self.end_block();
            }
        }
    }

    /// All HTML is shown as text, but for the tags of a fold outside any list or quote.
    fn html_block(&mut self) {
        let html = std::mem::take(&mut self.html);
        let pieces = if self.keeps_folds && self.containers.is_empty() {
            folds::split(&html)
        } else {
            vec![Piece::Text(&html)]
        };
        for piece in pieces {
            match piece {
                Piece::Tags(lines) => lines.lines().for_each(|line| self.put(line)),
                Piece::Text(text) if text.trim().is_empty() => continue,
                Piece::Text(text) => {
                    for line in text.lines() {
                        self.line.text += line;
                        self.end_line();
                    }
                }
            }
            self.put("");
        }
    }

    fn code(&mut self, text: &str) {
        self.line.markup(&if self.in_table {
            cell(&code(text))
        } else {
            code(text)
        });
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) if self.block.is_some() => {
                self.block.iter_mut().for_each(|(_, block)| *block += &text)
            }
            Event::Text(text) | Event::InlineHtml(text) => {
                self.line.text += &text.replace(['\n', '\t'], " ")
            }
            Event::Html(text) => self.html += &text,
            Event::Code(text) => self.code(&text),
            Event::Rule => self.put("***"),
            _ => self.end_line(),
        }
    }
}

/// Inline Markdown for a table, where a pipe ends the cell even inside code.
pub fn cell(markdown: &str) -> String {
    markdown.replace("\\|", "\\ |").replace('|', "\\|")
}

/// `source` as a quote of at most `cap` bytes in which nothing is live.
pub fn inert(source: &str, cap: usize) -> String {
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    // Folds that do not balance, as after a cut, could hide or close what is ours.
    for keeps_folds in [true, false] {
        let mut writer = Writer {
            keeps_folds,
            ..Writer::default()
        };
        Parser::new_ext(&source, Options::ENABLE_TABLES).for_each(|event| writer.event(event));
        writer.end_line();
        let written = capped(writer.out, cap);
        if is_inert(&written) {
            return written;
        }
    }
    // Should the writer ever slip, the report is shown as code.
    capped(
        fenced(&source, "")
            .lines()
            .map(|line| format!("> {line}\n"))
            .collect(),
        cap,
    )
}

/// Cuts between lines. The blank line after a quote closes whatever was open in it.
fn capped(mut quote: String, cap: usize) -> String {
    if quote.len() > cap {
        let room = cap.saturating_sub(CUT.len() + 1);
        quote.truncate(
            quote.as_bytes()[..room]
                .iter()
                .rposition(|byte| *byte == b'\n')
                .map_or(0, |at| at + 1),
        );
        quote += "\n";
        quote += &CUT[2..];
    }
    quote
}

/// Reads our own output back, as a forge would.
pub fn is_inert(markdown: &str) -> bool {
    let mut in_code = false;
    let mut prose = String::new();
    let mut folds = Balance::default();
    for event in Parser::new_ext(
        markdown,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH,
    ) {
        match event {
            Event::Html(line) if folds.accepts(line.trim_end()) => prose.push(' '),
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => return false,
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => prose += &text,
            Event::Start(Tag::Emphasis | Tag::Strong)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong) => {}
            _ => prose.push(' '),
        }
    }
    folds.is_closed()
        && !prose
            .split(' ')
            .any(|word| is_live(word.trim_start_matches('/')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_stays_live() {
        for (source, shown) in [
            (
                "Thanks @octocat and &#64;org/team.",
                "> Thanks `@octocat` and `@org/team`.\n",
            ),
            (
                "Fixes #1, closes o/r#2 and GH-3",
                "> Fixes `#1`, closes `o/r#2` and `GH-3`\n",
            ),
            ("/approve", "> `/approve`\n"),
            (
                "![x](https://t.invalid/p.png) [y](//t.invalid)",
                "> x (`https://t.invalid/p.png`) y (`//t.invalid`)\n",
            ),
            (
                "</details><img src=x>",
                "> &lt;/details\\>&lt;img src=x\\>\n",
            ),
            (
                "<!-- patchgate:status -->",
                "> &lt;!-- patchgate:status \\--\\>\n",
            ),
            (
                "```mermaid\n<!-- patchgate:status -->\n```",
                "> ```\n> <! -- patchgate:status -->\n> ```\n",
            ),
            ("a\u{202e}b", "> a\\\\u{202e}b\n"),
        ] {
            assert_eq!(
                inert(source, 1000).trim_end_matches(['>', ' ', '\n']),
                shown.trim_end_matches(['>', '\n']),
                "{source}"
            );
        }
    }

    #[test]
    fn code_and_structure_stay() {
        let source = "# Title\n\n1. **one** `Vec<T> @x`\n   - deep\n\n```rust\nfn f<T>() { @x #1 <!-- c --> }\n\tend\n```\n\n| a | b |\n|---|---|\n| `x\\|y` | 2 |\n";
        let expected = "> #### Title\n> \n> 1. **one** `Vec<T> @\\x`\n>    - deep\n> \n> ```rust\n> fn f<T>() { @\\x #1 <!-- c --> }\n> \tend\n> ```\n> \n\
            > | a | b |\n> | --- | --- |\n> | `x\\|y` | 2 |\n> \n";
        assert_eq!(inert(source, 1000), expected);
    }

    #[test]
    fn a_mention_in_code_is_broken_and_nothing_else_is() {
        for (source, shown) in [
            ("`@helper go`", r"`@\helper go`"),
            (
                "```\n@helper\n\t(@org/team)\n```",
                "```\n> @\\helper\n> \t(@\\org/team)\n> ```",
            ),
            ("    @helper", "```\n> @\\helper\n> ```"),
            ("@a\u{a0}@helper", "`@a\u{a0}@\\helper`"),
            ("@helper`", r"`` @\helper` ``"),
            (
                "`a@b.invalid x@1 @@ -1 @ @{u} $@`",
                "`a@b.invalid x@1 @@ -1 @ @{u} $@`",
            ),
        ] {
            let quote = inert(source, 1000);
            assert_eq!(quote.trim_matches(['>', ' ', '\n']), shown, "{source}");
        }
    }

    #[test]
    fn a_cut_closes_what_was_open() {
        let text = inert(&format!("```\n{}", "@x\n".repeat(500)), 300);
        let followed = format!("{text}\nours");
        let last = Parser::new(&followed).last();
        assert!(
            text.len() <= 300
                && text.contains("Cut here")
                && is_inert(&text)
                && last == Some(Event::End(TagEnd::Paragraph))
        );
    }
}
