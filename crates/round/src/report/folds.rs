//! `<details>`, the one piece of HTML that a report may keep. Its tags are written anew, never copied.

use std::sync::LazyLock;

use regex::Regex;

use super::{inert, markdown};

const OPEN: &str = "<details>";
const CLOSE: &str = "</details>";
const MAX_DEPTH: usize = 4;

static TAGS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let open = r"<details(?:\s+open)?\s*>(?:\s*<summary>(?<title>.*?)</summary>)?";
    Regex::new(&format!(r"(?is){open}|(?<close></details\s*>)")).ok()
});

pub enum Piece<'a> {
    /// Lines of our own HTML.
    Tags(String),
    Text(&'a str),
}

pub fn split(html: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut at = 0;
    for found in TAGS.iter().flat_map(|tags| tags.captures_iter(html)) {
        let whole = found.get_match();
        pieces.push(Piece::Text(&html[at..whole.start()]));
        at = whole.end();
        if found.name("close").is_some() {
            pieces.push(Piece::Tags(CLOSE.into()));
            continue;
        }
        let title = found
            .name("title")
            .map_or("Details", |title| title.as_str());
        let title = without_tags(title);
        if is_plain(&title) {
            pieces.push(Piece::Tags(format!("{OPEN}\n<summary>{title}</summary>")));
        } else {
            // Markdown is not read in a summary, so a title that needs escaping goes below it.
            pieces.push(Piece::Tags(format!("{OPEN}\n<summary>Details</summary>")));
            pieces.extend(found.name("title").map(|title| Piece::Text(title.as_str())));
        }
    }
    pieces.push(Piece::Text(&html[at..]));
    pieces
}

fn without_tags(title: &str) -> String {
    let tags = ["<b>", "</b>", "<strong>", "</strong>"];
    let title = tags
        .iter()
        .fold(title.to_owned(), |rest, tag| rest.replace(tag, ""));
    title.trim().to_owned()
}

fn is_plain(title: &str) -> bool {
    !title.contains(|c| matches!(c, '<' | '>' | '&' | '\\' | '@') || inert::is_hidden(c))
        && !title.split(' ').any(markdown::is_live)
}

/// Follows the HTML lines of a quote.
#[derive(Default)]
pub struct Balance {
    depth: usize,
}

impl Balance {
    pub fn accepts(&mut self, line: &str) -> bool {
        match line {
            OPEN if self.depth < MAX_DEPTH => self.depth += 1,
            CLOSE if self.depth > 0 => self.depth -= 1,
            _ => {
                let title = line.strip_prefix("<summary>");
                let title = title.and_then(|rest| rest.strip_suffix("</summary>"));
                return self.depth > 0 && title.is_some_and(is_plain);
            }
        }
        true
    }

    pub fn is_closed(&self) -> bool {
        self.depth == 0
    }
}

#[cfg(test)]
mod tests {
    use crate::report::markdown::inert;

    #[test]
    fn a_balanced_fold_stays() {
        let source = "<DETAILS open><summary><b>中文</b></summary>\n\n@x **hi**\n\n</details>";
        let shown =
            "> <details>\n> <summary>中文</summary>\n> \n> `@x` **hi**\n> \n> </details>\n> \n";
        assert_eq!(inert(source, 1000), shown);
    }

    #[test]
    fn a_title_is_never_live() {
        for title in ["@x", "#1", "<img src=x>", "&#64;x", "a\nb"] {
            let source = format!("<details><summary>{title}</summary>text</details>");
            let quote = inert(&source, 1000);
            assert!(quote.contains("<summary>Details</summary>"), "{quote}");
        }
    }

    #[test]
    fn any_other_fold_is_text() {
        let long = format!("<details>\n\n{}</details>", "line\n\n".repeat(200));
        for source in [
            "<details>",
            "</details><details>",
            "<details onclick=x></details>",
            "- <details>\n\n</details>",
            "<details>\n\n```\n</details>",
            &long,
        ] {
            let quote = inert(source, 500);
            assert!(!quote.contains("<details"), "{quote}");
        }
    }
}
