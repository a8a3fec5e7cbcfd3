//! The mock's reviews of suggested changes, and a contributor who applies them.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::api::{Api, page, reply};
use super::forge::Forge;
use super::http::{Reply, Request};

impl Api {
    /// Each file of pull request 1, with its hunks as git writes them.
    fn pull_files(&self) -> Vec<Value> {
        let git = |arguments: &[&str]| self.git("owner/demo", arguments, b"");
        let range = format!("main...{}", self.pulls[0]["head"]["sha"].as_str().unwrap());
        let names = git(&["diff", "--name-only", "-z", &range]);
        let file = |name: &str| {
            let diff = git(&["diff", &range, "--", name]);
            match diff.find("\n@@ ") {
                Some(start) => json!({ "filename": name, "patch": diff[start + 1..] }),
                None => json!({ "filename": name }),
            }
        };
        names.split_terminator('\0').map(file).collect()
    }

    /// `None` if the request is for another part of the API.
    pub(super) fn answer_reviews(
        &mut self,
        request: &Request,
        parts: &[&str],
        body: &Value,
    ) -> Option<Reply> {
        Some(match (request.method.as_str(), parts) {
            ("GET", ["pulls", _, "files"]) => page(request, &self.pull_files()),
            ("GET", ["pulls", _, "reviews"]) => {
                let listed =
                    |review: &Value| json!({ "user": review["user"], "body": review["body"] });
                page(
                    request,
                    &Vec::from_iter(self.posted_reviews.iter().map(listed)),
                )
            }
            ("POST", ["pulls", _, "reviews"]) => {
                let files = self.pull_files();
                if !body["comments"]
                    .as_array()?
                    .iter()
                    .all(|comment| is_in_one_hunk(&files, comment))
                {
                    let errors = ["Line could not be resolved"];
                    return Some(reply(
                        422,
                        &json!({ "message": "Unprocessable Entity", "errors": errors }),
                    ));
                }
                for comment in body["comments"].as_array()? {
                    let (path, text) = (comment["path"].as_str()?, comment["body"].as_str()?);
                    let thread = self.add_thread(path, self.login_of(request), text);
                    thread["line"] = comment["line"].clone();
                    thread["startLine"] = comment["start_line"].clone();
                }
                let mut review = body.clone();
                review["user"] = json!({ "login": self.login_of(request) });
                self.posted_reviews.push(review);
                reply(200, &json!({ "body": body["body"] }))
            }
            _ => return None,
        })
    }
}

fn lines_of(comment: &Value) -> RangeInclusive<usize> {
    let last = comment["line"].as_u64().unwrap();
    comment["start_line"].as_u64().unwrap_or(last) as usize..=last as usize
}

fn is_in_one_hunk(files: &[Value], comment: &Value) -> bool {
    let header = regex::Regex::new(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@").unwrap();
    let file = files
        .iter()
        .find(|file| file["filename"] == comment["path"]);
    let patch = file
        .and_then(|file| file["patch"].as_str())
        .unwrap_or_default();
    let lines = lines_of(comment);
    header.captures_iter(patch).any(|hunk| {
        let start: usize = hunk[1].parse().unwrap();
        let count = hunk
            .get(2)
            .map_or(1, |count| count.as_str().parse().unwrap());
        start <= *lines.start() && *lines.end() < start + count
    })
}

/// The code blocks of `markdown`, each with its language, as a browser shows them.
pub fn code_blocks(markdown: &str) -> Vec<(String, String)> {
    use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                open = Some((language.to_string(), String::new()))
            }
            (Event::Text(text), Some((_, code))) => *code += &text,
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

impl Forge {
    /// Commits every suggestion, then follows the comment's steps. Gives the tree.
    pub fn take_the_fix(&self) -> String {
        let (world, api) = (&self.world, self.api().clone());
        world.sh(&format!(
            "git reset -q --hard {}; git clean -qfd",
            api.pulls[0]["head"]["sha"]
        ));
        let reviews = api.posted_reviews.iter();
        let mut comments =
            Vec::from_iter(reviews.flat_map(|review| review["comments"].as_array().unwrap()));
        comments.sort_by_key(|comment| std::cmp::Reverse(comment["line"].as_u64()));
        for comment in comments {
            let path = format!("repo/{}", comment["path"].as_str().unwrap());
            let [(language, code)] = &code_blocks(comment["body"].as_str().unwrap())[..] else {
                panic!("{comment}");
            };
            assert_eq!(language, "suggestion");
            let (text, place) = (world.read(&path), lines_of(comment));
            let mut lines = Vec::from_iter(text.split_inclusive('\n'));
            lines.splice(place.start() - 1..*place.end(), [code.as_str()]);
            world.write(&path, lines.concat());
        }
        world.sh("git commit -qam suggestions --allow-empty");
        if let [(_, patch), (_, steps)] = &code_blocks(&self.status())[..] {
            world.write("fix.patch", patch.trim_end_matches('\n'));
            world.sh(&steps.replace("git push", "true"));
        }
        world.sh("git rev-parse HEAD^{tree}")
    }
}
