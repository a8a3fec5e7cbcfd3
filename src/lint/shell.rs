//! A shell script as the simple commands in it, wherever they are nested.

use std::sync::Once;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use brush_parser::ast::{
    self, AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, ExtendedTestExpr,
    IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
};
use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

use super::expression;

/// The parser recurses and backtracks, so its stack and its time grow with the nesting.
const MAX_DEPTH: usize = 8;
const MAX_BLOCKS: usize = 100;
/// A quoted bracket can hide the true nesting. Within these two limits, any nesting fits the stack.
const MAX_BRACKETS: usize = 2_000;
const MAX_BYTES: usize = 256 << 10;
const STACK_BYTES: usize = 256 << 20;
/// A real script takes milliseconds, but a short one can make the parser backtrack for hours.
const DEADLINE: Duration = Duration::from_secs(5);
const THREAD: &str = "shell parser";
/// Stands around the number of a `${{ }}`, which is not shell. It is a private-use character.
const MARK: char = '\u{e000}';

#[derive(Debug, Default)]
pub struct Simple {
    /// Counted from one.
    pub line: usize,
    /// `NAME=value` before the program.
    pub assignments: Vec<String>,
    /// Without their quotes. The first is the program.
    pub words: Vec<String>,
    /// Files that are read or written with `<` and `>`.
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

impl Simple {
    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }
}

/// Why a script cannot be read.
type Result<T = ()> = std::result::Result<T, String>;

pub fn commands(script: &str) -> Result<Vec<Simple>> {
    commands_within(script, DEADLINE)
}

/// The parser cannot be interrupted, so a late one is left to end with the process.
fn commands_within(script: &str, deadline: Duration) -> Result<Vec<Simple>> {
    if script.len() > MAX_BYTES {
        return Err("it is too long".into());
    }
    let script = script.to_owned();
    let (sender, receiver) = mpsc::channel();
    silence_the_parser();
    thread::Builder::new()
        .name(THREAD.into())
        .stack_size(STACK_BYTES)
        .spawn(move || drop(sender.send(read(&script))))
        .map_err(|error| error.to_string())?;
    match receiver.recv_timeout(deadline) {
        Ok(commands) => commands,
        Err(RecvTimeoutError::Timeout) => Err("it takes too long to parse".into()),
        Err(RecvTimeoutError::Disconnected) => Err("the parser failed on it".into()),
    }
}

/// The parser panics on some broken scripts. That becomes a finding, and must not look like a crash.
fn silence_the_parser() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if thread::current().name() != Some(THREAD) {
                report(panic);
            }
        }));
    });
}

fn read(script: &str) -> Result<Vec<Simple>> {
    let mut walk = Walk::default();
    let mut masked = String::new();
    let mut at = 0;
    for (number, span) in expression::spans(script).into_iter().enumerate() {
        masked += &format!("{}{MARK}{number}{MARK}", &script[at..span.start]);
        at = span.end;
        walk.expressions.push(&script[span]);
    }
    masked += &script[at..];
    check_nesting(&masked)?;
    walk.script(&masked)?;
    Ok(walk.found)
}

/// A script that cannot be parsed gives each line as one command. That finds a job's role in a script
/// for another shell. A trusted job is never checked this way.
pub fn commands_or_lines(script: &str) -> Vec<Simple> {
    commands(script).unwrap_or_else(|_| lines(script))
}

fn lines(script: &str) -> Vec<Simple> {
    let command = |(line, text): (usize, &str)| Simple {
        line,
        words: text.split_whitespace().map(str::to_owned).collect(),
        ..Simple::default()
    };
    (1..).zip(script.lines()).map(command).collect()
}

/// Counts without regard to quotes, so the depth is only an estimate.
fn check_nesting(script: &str) -> Result {
    // A continued line can split a keyword, and so hide a block from the count below.
    if script.matches(['(', '{', '[']).count() + script.matches("\\\n").count() > MAX_BRACKETS {
        return Err(format!(
            "it has more than {MAX_BRACKETS} brackets and continued lines"
        ));
    }
    let mut brackets: usize = 0;
    for c in script.chars() {
        match c {
            '(' | '{' | '[' => brackets += 1,
            ')' | '}' | ']' => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        if brackets > MAX_DEPTH {
            return Err("its brackets are nested too deeply".into());
        }
    }
    let blocks = script
        .split(|c: char| c.is_whitespace() || ";&|()".contains(c))
        .filter(|word| {
            matches!(
                *word,
                "if" | "for" | "while" | "until" | "case" | "coproc" | "!"
            )
        });
    if blocks.count() > MAX_BLOCKS {
        return Err(format!("it has more than {MAX_BLOCKS} blocks"));
    }
    Ok(())
}

#[derive(Default)]
struct Walk<'a> {
    expressions: Vec<&'a str>,
    found: Vec<Simple>,
    /// The line of the word that was read last.
    line: usize,
    /// How many substitutions are open. Their lines are those of the word that holds them.
    depth: usize,
}

impl Walk<'_> {
    fn script(&mut self, text: &str) -> Result {
        // Without a line end after `<<''`, the parser loops and allocates for ever. A `\` may swallow one.
        let text = format!("{text}\n\n");
        let program = Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program();
        for list in &program
            .map_err(|error| error.to_string())?
            .complete_commands
        {
            self.list(list)?;
        }
        Ok(())
    }

    fn list(&mut self, list: &ast::CompoundList) -> Result {
        for ast::CompoundListItem(chain, _) in &list.0 {
            let rest = chain
                .additional
                .iter()
                .map(|(AndOr::And(next) | AndOr::Or(next))| next);
            for pipeline in [&chain.first].into_iter().chain(rest) {
                pipeline
                    .seq
                    .iter()
                    .try_for_each(|command| self.command(command))?;
            }
        }
        Ok(())
    }

    fn command(&mut self, command: &Command) -> Result {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(body, redirects)
            | Command::Function(ast::FunctionDefinition {
                body: ast::FunctionBody(body, redirects),
                ..
            }) => {
                self.compound(body)?;
                redirects
            }
            Command::ExtendedTest(test, redirects) => {
                self.keyword("[[", operands(&test.expr))?;
                redirects
            }
        };
        if let Some(redirects) = redirects {
            let mut files = Simple::default();
            for redirect in &redirects.0 {
                self.redirect(redirect, &mut files)?;
            }
            self.found.push(Simple {
                line: self.line,
                ..files
            });
        }
        Ok(())
    }

    fn compound(&mut self, command: &CompoundCommand) -> Result {
        match command {
            CompoundCommand::Arithmetic(sum) => self.substitutions(&sum.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => {
                for sum in [&clause.initializer, &clause.condition, &clause.updater]
                    .into_iter()
                    .flatten()
                {
                    self.substitutions(&sum.value)?;
                }
                self.list(&clause.body.list)
            }
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::ForClause(clause) => {
                self.keyword("for", clause.values.iter().flatten())?;
                self.list(&clause.body.list)
            }
            CompoundCommand::CaseClause(clause) => {
                self.keyword("case", [&clause.value])?;
                for case in &clause.cases {
                    for pattern in &case.patterns {
                        self.word(pattern)?;
                    }
                    case.cmd.iter().try_for_each(|list| self.list(list))?;
                }
                Ok(())
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition)?;
                self.list(&clause.then)?;
                for other in clause.elses.iter().flatten() {
                    other
                        .condition
                        .iter()
                        .try_for_each(|list| self.list(list))?;
                    self.list(&other.body)?;
                }
                Ok(())
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.list(&clause.1.list)
            }
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
        }
    }

    /// The words of a loop or a test can name files too, so it is listed like a program.
    fn keyword<'w>(
        &mut self,
        name: &str,
        operands: impl IntoIterator<Item = &'w ast::Word>,
    ) -> Result {
        let mut words = vec![name.to_owned()];
        for operand in operands {
            words.push(self.word(operand)?);
        }
        self.found.push(Simple {
            line: self.line,
            words,
            ..Simple::default()
        });
        Ok(())
    }

    fn simple(&mut self, command: &ast::SimpleCommand) -> Result {
        let mut simple = Simple::default();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut simple)?;
        }
        simple.assignments = std::mem::take(&mut simple.words);
        if let Some(program) = &command.word_or_name {
            simple.words.push(self.word(program)?);
        }
        simple.line = self.line;
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut simple)?;
        }
        self.found.push(simple);
        Ok(())
    }

    fn item(&mut self, item: &Item, simple: &mut Simple) -> Result {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => simple.words.push(self.word(word)?),
            Item::IoRedirect(redirect) => self.redirect(redirect, simple)?,
            Item::ProcessSubstitution(_, subshell) => self.list(&subshell.list)?,
        }
        Ok(())
    }

    fn redirect(&mut self, redirect: &IoRedirect, simple: &mut Simple) -> Result {
        use IoFileRedirectKind::{Read, ReadAndWrite};
        use IoFileRedirectTarget::{Duplicate, Fd, Filename, ProcessSubstitution};
        match redirect {
            IoRedirect::File(_, kind, Filename(file) | Duplicate(file)) => {
                let file = self.word(file)?;
                if matches!(kind, Read | ReadAndWrite) {
                    simple.inputs.push(file.clone());
                }
                if !matches!(kind, Read) {
                    simple.outputs.push(file);
                }
            }
            IoRedirect::OutputAndError(file, _) => simple.outputs.push(self.word(file)?),
            IoRedirect::File(_, _, ProcessSubstitution(_, subshell)) => {
                self.list(&subshell.list)?
            }
            IoRedirect::HereString(_, text) => drop(self.word(text)?),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                self.substitutions(&document.doc.value)?;
            }
            IoRedirect::HereDocument(..) | IoRedirect::File(_, _, Fd(_)) => {}
        }
        Ok(())
    }

    /// Its text without quotes, and with each `${{ }}` back in its place.
    fn word(&mut self, word: &ast::Word) -> Result<String> {
        if let Some(span) = &word.loc
            && self.depth == 0
        {
            self.line = span.start.line;
        }
        let pieces = word::parse(&word.value, &ParserOptions::default())
            .map_err(|error| error.to_string())?;
        let text = self.pieces(&word.value, &pieces)?;
        let restore = |(n, part): (usize, &str)| match part.parse::<usize>() {
            Ok(number) if n % 2 == 1 => self.expressions.get(number).unwrap_or(&part).to_string(),
            _ => part.to_owned(),
        };
        Ok(text.split(MARK).enumerate().map(restore).collect())
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource]) -> Result<String> {
        let mut text = String::new();
        for piece in pieces {
            let written = source
                .get(piece.start_index..piece.end_index)
                .unwrap_or_default();
            match &piece.piece {
                WordPiece::Text(plain)
                | WordPiece::SingleQuotedText(plain)
                | WordPiece::AnsiCQuotedText(plain) => text += plain,
                WordPiece::EscapeSequence(escape) => text.extend(escape.chars().skip(1)),
                WordPiece::TildeExpansion(_) => text += written,
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    text += &self.pieces(source, inner)?;
                }
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.nested(|walk| walk.script(script))?;
                    text += "$(…)";
                }
                // `${A:-$(make)}` and `$((1 + $(make)))` run a program too.
                WordPiece::ParameterExpansion(_) | WordPiece::ArithmeticExpression(_) => {
                    self.substitutions(written.trim_start_matches('$'))?;
                    text += written;
                }
            }
        }
        Ok(text)
    }

    /// Walks what is substituted into text in which quotes hide nothing.
    fn substitutions(&mut self, text: &str) -> Result {
        let pieces = word::parse_heredoc(text, &ParserOptions::default())
            .map_err(|error| error.to_string())?;
        self.nested(|walk| walk.pieces(text, &pieces).map(drop))
    }

    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Result) -> Result {
        if self.depth > MAX_DEPTH {
            return Err("its substitutions are nested too deeply".into());
        }
        self.depth += 1;
        inner(self)?;
        self.depth -= 1;
        Ok(())
    }
}

fn operands(test: &ExtendedTestExpr) -> Vec<&ast::Word> {
    let mut found = Vec::new();
    let mut next = vec![test];
    while let Some(test) = next.pop() {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                next.extend([&**right, &**left])
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                next.push(inner)
            }
            ExtendedTestExpr::UnaryTest(_, word) => found.push(word),
            ExtendedTestExpr::BinaryTest(_, left, right) => found.extend([left, right]),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nesting_behind_quoted_brackets_does_not_overflow_the_stack() {
        let nested = |depth| "{ echo '}';".repeat(depth) + &" }".repeat(depth);
        let found = commands_within(&nested(MAX_BRACKETS), Duration::from_secs(600));
        assert_eq!(found.unwrap().len(), MAX_BRACKETS);
        for script in [nested(MAX_BRACKETS + 1), "i\\\nf ".repeat(MAX_BRACKETS + 1)] {
            assert!(commands(&script).unwrap_err().contains("more than 2000"));
        }
        let cause = commands(&"a".repeat(MAX_BYTES + 1)).unwrap_err();
        assert_eq!(cause, "it is too long");
    }

    #[test]
    fn a_panic_of_the_parser_is_an_error() {
        for script in ["echo 99999999999>a", "echo ~99999999999999999999999"] {
            assert_eq!(commands(script).unwrap_err(), "the parser failed on it");
        }
    }

    #[test]
    fn an_empty_here_tag_on_the_last_line_ends() {
        for script in ["cat <<'' ", "cat <<'' \\"] {
            assert_eq!(commands(script).unwrap()[0].words, ["cat"]);
        }
    }

    #[test]
    fn a_parse_that_backtracks_is_given_up() {
        let script = "case a in a) ".repeat(16);
        let cause = commands_within(&script, Duration::from_millis(1)).unwrap_err();
        assert_eq!(cause, "it takes too long to parse");
    }
}
