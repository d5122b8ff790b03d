//! Splits a text into statements, and finds the query in each.

use std::ops::Range;

use planner_core::internal::nearest;
use planner_core::plan::{Warning, WarningCode};
use sqlparser::ast::{self, Ident, ObjectName};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::lexer::{depth_change, is_word, keyword, tokenize};
use super::syntax::{Parsed, parse_tokens, with_stack_for};
use super::{Hints, Locate};
use crate::error::{Result, SqlError};

/// The statements of one text.
#[derive(Default)]
pub(crate) struct Script {
    /// Each with the bytes of its statement.
    pub(crate) commands: Vec<(Command, Range<usize>)>,
    pub(crate) hints: Hints,
}

/// What a statement asks for.
pub(crate) enum Command {
    Plan(Box<ast::Query>),
    CreateView(CreateView),
    DropView(ObjectName),
    Use(String),
    Set { name: String, value: String },
    UnsetAll,
    Warn(Warning),
}

/// A `CREATE VIEW` or an `ALTER VIEW … AS`.
pub(crate) struct CreateView {
    pub(crate) name: ObjectName,
    pub(crate) columns: Vec<Ident>,
    pub(crate) query: Box<ast::Query>,
    pub(crate) if_not_exists: bool,
}

impl Command {
    pub(crate) fn warning(&self) -> Option<&Warning> {
        if let Self::Warn(warning) = self { Some(warning) } else { None }
    }
}

/// The first words of the statements that change no plan.
const PASSED_OVER: &str = "ALTER ANALYZE BEGIN COMMENT COMMIT COMPUTE CONNECT CREATE DESC DESCRIBE DROP EXIT GRANT \
    INVALIDATE LOAD PROFILE QUIT REFRESH REVOKE SET SHOW SUMMARY TRUNCATE";

/// Parses a text and lends its statements to `read`.
pub(crate) fn with_script<R>(text: &str, read: impl FnOnce(&Script) -> Result<R>) -> Result<R> {
    let tokens = tokenize(text)?;
    let lengths: Vec<usize> = tokens.split(|token| token.token == Token::SemiColon).map(<[_]>::len).collect();
    with_stack_for(lengths.iter().copied().max().unwrap_or(0), || {
        let (mut script, mut tokens) = (Script::default(), tokens.into_iter());
        for length in lengths {
            script.add(text, tokens.by_ref().take(length).collect())?;
            tokens.next();
        }
        read(&script)
    })
}

impl Script {
    fn add(&mut self, text: &str, tokens: Vec<TokenWithSpan>) -> Result<()> {
        let mut warnings = Vec::new();
        let tokens = self.hints.extract(tokens, &mut warnings)?;
        if !tokens.is_empty() {
            let place = tokens[..].locate();
            let commands = warnings.into_iter().map(Command::Warn).chain([command(text, tokens)?]);
            self.commands.extend(commands.map(|command| (command, place.clone())));
        }
        Ok(())
    }
}

/// What a statement of at least one token asks for.
fn command(text: &str, mut tokens: Vec<TokenWithSpan>) -> Result<Command> {
    use Keyword::*;
    tokens.drain(..explain_length(&tokens));
    // `CREATE OR REPLACE TEMPORARY VIEW` is the longest way to start.
    let view =
        tokens.iter().take(5).map(keyword).take_while(|&word| word != TABLE).position(|word| word == VIEW);
    match keyword(&tokens[0]) {
        USE => parse_tokens(tokens, use_database),
        SET if let Some(equals) = tokens.iter().position(|token| token.token == Token::Eq) => {
            Ok(set(source(text, &tokens[1..equals]), source(text, &tokens[equals + 1..])))
        }
        SET if tokens.len() > 2 => {
            Err(SqlError::new("this SET has no `=`", &&tokens[..]).help("write `SET option=value`"))
        }
        UNSET if matches!(&tokens[1..], [all] if keyword(all) == ALL) => Ok(Command::UnsetAll),
        UNSET if tokens.len() == 2 => Ok(set(source(text, &tokens[1..]), "")),
        CREATE | ALTER if let Some(view) = view.filter(|_| query_after_as(&tokens).is_some()) => {
            parse_tokens(tokens.split_off(view + 1), create_view)
        }
        DROP if let Some(view) = view => parse_tokens(tokens.split_off(view + 1), drop_view),
        CREATE if let Some(query) = query_after_as(&tokens) => plan(tokens.split_off(query)),
        _ if let Some(clause) = insert_clause(&tokens)? => {
            tokens.drain(clause);
            plan(tokens)
        }
        _ if starts_query(&tokens) => plan(tokens),
        _ => pass_over(text, &tokens),
    }
}

fn source<'a>(text: &'a str, tokens: &[TokenWithSpan]) -> &'a str {
    &text[tokens.locate()]
}

fn plan(query: Vec<TokenWithSpan>) -> Result<Command> {
    parse_tokens(query, Parser::parse_query).map(Command::Plan)
}

fn set(name: &str, value: &str) -> Command {
    Command::Set { name: name.to_lowercase(), value: value.to_owned() }
}

/// A warning for a statement that changes no plan, and an error for any other.
fn pass_over(text: &str, tokens: &[TokenWithSpan]) -> Result<Command> {
    let first = &tokens[0];
    if PASSED_OVER.split(' ').any(|word| is_word(first, word)) {
        let start = source(text, &tokens[..tokens.len().min(3)]);
        let message = format!("the statement that starts `{start}` is no query, and was passed over");
        return Ok(Command::Warn(Warning::new(WarningCode::Ignored, message)));
    }
    let word = &text[first.locate()];
    let meant = nearest(word, ["SELECT", "WITH", "EXPLAIN", "INSERT"]);
    Err(SqlError::new(format!("cannot plan a statement that starts with `{word}`"), first)
        .help("give a SELECT, or an EXPLAIN, INSERT or CREATE TABLE that holds one")
        .suggest(meant.filter(|_| keyword(first) == Keyword::NoKeyword)))
}

/// The tokens of a leading `EXPLAIN` and its options. At least one token follows them.
fn explain_length(tokens: &[TokenWithSpan]) -> usize {
    use Keyword::*;
    let is_option = |token: &&_| matches!(keyword(token), ANALYZE | VERBOSE | EXTENDED | FORMATTED);
    match tokens {
        [first, middle @ .., _] if keyword(first) == EXPLAIN => {
            1 + middle.iter().take_while(is_option).count()
        }
        _ => 0,
    }
}

/// Where the query of `CREATE … AS query` starts.
fn query_after_as(tokens: &[TokenWithSpan]) -> Option<usize> {
    let after_as = outermost(tokens).filter(|&at| keyword(&tokens[at]) == Keyword::AS);
    after_as.map(|at| at + 1).find(|&at| starts_query(&tokens[at..]))
}

/// The tokens from `INSERT` or `UPSERT` up to its query. Only a `WITH` can come before them.
fn insert_clause(tokens: &[TokenWithSpan]) -> Result<Option<Range<usize>>> {
    let is_insert = |&at: &usize| keyword(&tokens[at]) == Keyword::INSERT || is_word(&tokens[at], "UPSERT");
    let insert =
        outermost(tokens).find(is_insert).filter(|&at| at == 0 || keyword(&tokens[0]) == Keyword::WITH);
    let Some(insert) = insert else { return Ok(None) };
    match outermost(tokens).find(|&at| at > insert && starts_query(&tokens[at..])) {
        Some(query) => Ok(Some(insert..query)),
        None => Err(SqlError::new("this INSERT has no query", &tokens[insert])),
    }
}

fn use_database(parser: &mut Parser) -> Parsed<Command> {
    parser.expect_keyword(Keyword::USE)?;
    Ok(Command::Use(parser.parse_identifier()?.value))
}

/// What follows `DROP VIEW`.
fn drop_view(parser: &mut Parser) -> Parsed<Command> {
    let _ = parser.parse_keywords(&[Keyword::IF, Keyword::EXISTS]);
    parser.parse_object_name(false).map(Command::DropView)
}

/// What follows `CREATE VIEW`.
fn create_view(parser: &mut Parser) -> Parsed<Command> {
    let if_not_exists = parser.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]);
    let name = parser.parse_object_name(false)?;
    let mut columns = Vec::new();
    if parser.consume_token(&Token::LParen) {
        columns = parser.parse_comma_separated(|parser| {
            let column = parser.parse_identifier()?;
            skip_comment(parser).map(|()| column)
        })?;
        parser.expect_token(&Token::RParen)?;
    }
    skip_comment(parser)?;
    if parser.parse_keyword(Keyword::TBLPROPERTIES) {
        // The pairs read as a row of equalities.
        parser.parse_prefix()?;
    }
    parser.expect_keyword(Keyword::AS)?;
    Ok(Command::CreateView(CreateView { name, columns, query: parser.parse_query()?, if_not_exists }))
}

fn skip_comment(parser: &mut Parser) -> Parsed<()> {
    if parser.parse_keyword(Keyword::COMMENT) {
        parser.parse_literal_string()?;
    }
    Ok(())
}

fn starts_query(tokens: &[TokenWithSpan]) -> bool {
    let first = tokens.iter().find(|token| token.token != Token::LParen);
    matches!(first.map(keyword), Some(Keyword::SELECT | Keyword::WITH | Keyword::VALUES))
}

/// The positions of the tokens that are in no parentheses.
fn outermost(tokens: &[TokenWithSpan]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |&position| {
        let is_outermost = depth == 0;
        depth += depth_change(&tokens[position]);
        is_outermost
    })
}
