//! The contexts that `${{ }}` expressions read, in any spelling.

use std::ops::Range;

use github_actions_expressions::context::Context;
use github_actions_expressions::literal::Literal;
use github_actions_expressions::{Expr, SpannedExpr};

/// GitHub's limit.
const MAX_LENGTH: usize = 21_000;

/// A name that is computed, or a filter.
pub const ANY: &str = "*";

/// `secrets.X`, `SECRETS['x']` and `( secrets ) . X` all start with `secrets`. In lower case.
pub struct Reference {
    pub offset: usize,
    pub path: Vec<String>,
}

impl Reference {
    pub fn parts(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }
}

/// Where the expressions of `text` are, with their braces.
pub fn spans(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(start) = text[at..].find("${{").map(|n| at + n) {
        let mut quoted = false;
        let close = text.as_bytes()[start..].windows(2).position(|pair| {
            quoted ^= pair[0] == b'\'';
            !quoted && pair == b"}}"
        });
        at = close.map_or(text.len(), |n| start + n + 2);
        found.push(start..at);
    }
    found
}

/// What the expressions of `text` read. One that cannot be parsed reads nothing here; see [`first_error`].
pub fn references(text: &str, is_condition: bool) -> Vec<Reference> {
    let mut found = Vec::new();
    for (offset, source) in sources(text, is_condition) {
        let paths = parse(source).map(|tree| paths(&tree)).unwrap_or_default();
        found.extend(paths.into_iter().map(|path| Reference { offset, path }));
    }
    found
}

/// Where the first expression is that cannot be parsed, and why.
pub fn first_error(text: &str, is_condition: bool) -> Option<(usize, String)> {
    sources(text, is_condition)
        .into_iter()
        .find_map(|(offset, source)| Some((offset, parse(source).err()?)))
}

/// The one reference that `text` consists of, if it is nothing more.
pub fn sole_reference(text: &str) -> Option<Reference> {
    let tree = parse(text.trim().strip_prefix("${{")?.strip_suffix("}}")?).ok()?;
    let Expr::Context(context) = &tree.inner else {
        return None;
    };
    Some(Reference {
        offset: 0,
        path: path(context)?,
    })
}

/// Each expression without its braces. A condition needs none.
fn sources(text: &str, is_condition: bool) -> Vec<(usize, &str)> {
    let spans = spans(text);
    if is_condition && spans.is_empty() {
        return vec![(0, text)];
    }
    let inside = |span: Range<usize>| {
        let source = &text[span.start + "${{".len()..span.end];
        (span.start, source.strip_suffix("}}").unwrap_or(source))
    };
    spans.into_iter().map(inside).collect()
}

fn parse(source: &str) -> Result<SpannedExpr<'_>, String> {
    if source.len() > MAX_LENGTH {
        return Err("it is too long".into());
    }
    Expr::parse(source).map_err(|error| error.to_string())
}

fn paths(tree: &SpannedExpr) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    let mut next = vec![tree];
    while let Some(node) = next.pop() {
        match &node.inner {
            Expr::Context(context) => {
                found.extend(path(context));
                next.extend(&context.parts);
            }
            Expr::Call(call) => next.extend(call.args.iter().rev()),
            Expr::BinExpr(pair) => next.extend([&*pair.rhs, &*pair.lhs]),
            Expr::Index(inner) | Expr::UnExpr { expr: inner, .. } => next.push(inner),
            Expr::Literal(_) | Expr::Star | Expr::Identifier(_) => {}
        }
    }
    found
}

/// `None` for a part of a computed value, as in `fromJSON(a).b`.
fn path(context: &Context) -> Option<Vec<String>> {
    let Expr::Identifier(_) = &context.parts.first()?.inner else {
        return None;
    };
    let name = |part: &SpannedExpr| match &part.inner {
        Expr::Identifier(name) => name.as_str().to_lowercase(),
        Expr::Index(index) => match &index.inner {
            Expr::Literal(Literal::String(name)) => name.to_lowercase(),
            _ => ANY.into(),
        },
        _ => ANY.into(),
    };
    Some(context.parts.iter().map(name).collect())
}
