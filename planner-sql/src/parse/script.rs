//! Splits a text into statements, and finds the query in each.

use std::ops::Range;

use planner_core::internal::nearest;
use planner_core::plan::{Warning, WarningCode};
use sqlparser::ast::{self, Ident, ObjectName};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{IsOptional, Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::lexer::{is_word, keyword, tokenize};
use super::{Hints, Locate, parse_tokens, with_stack_for};
use crate::error::{Result, SqlError};

/// The statements of one text.
#[derive(Default)]
pub(crate) struct Script {
    pub(crate) commands: Vec<(Command, Range<usize>)>,
    pub(crate) hints: Hints,
}

/// What a statement asks for.
pub(crate) enum Command {
    Plan(Box<ast::Query>),
    CreateView { name: ObjectName, columns: Vec<Ident>, query: Box<ast::Query> },
    DropView(ObjectName),
    Use(String),
    Set { name: String, value: String },
    Warn(Warning),
}

/// The first words of the statements that change no plan.
const PASSED_OVER: &[&str] = &[
    "ALTER",
    "ANALYZE",
    "BEGIN",
    "COMMIT",
    "COMMENT",
    "COMPUTE",
    "CONNECT",
    "CREATE",
    "DESC",
    "DESCRIBE",
    "DROP",
    "EXIT",
    "GRANT",
    "INVALIDATE",
    "LOAD",
    "PROFILE",
    "QUIT",
    "REFRESH",
    "REVOKE",
    "SET",
    "SHOW",
    "SUMMARY",
    "TRUNCATE",
];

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

fn command(text: &str, mut tokens: Vec<TokenWithSpan>) -> Result<Command> {
    use Keyword::*;
    if tokens.len() > 1 && keyword(&tokens[0]) == EXPLAIN {
        let is_option = |token: &&_| matches!(keyword(token), ANALYZE | VERBOSE | EXTENDED | FORMATTED);
        tokens.drain(..1 + tokens[1..tokens.len() - 1].iter().take_while(is_option).count());
    }
    let source = |tokens: &[TokenWithSpan]| &text[tokens.locate()];
    let plan = |tokens| parse_tokens(tokens, Parser::parse_query).map(Command::Plan);
    let view = tokens.iter().take(5).position(|token| keyword(token) == VIEW);
    let equals = tokens.iter().position(|token| token.token == Token::Eq);
    let insert =
        outermost(&tokens).find(|&at| keyword(&tokens[at]) == INSERT || is_word(&tokens[at], "UPSERT"));
    let as_query =
        || outermost(&tokens).find(|&at| keyword(&tokens[at]) == AS && starts_query(&tokens[at + 1..]));
    match (keyword(&tokens[0]), view, equals, insert) {
        (USE, ..) => parse_tokens(tokens, |parser| parser.expect_keyword(USE).and(parser.parse_identifier()))
            .map(|name| Command::Use(name.value)),
        (SET, _, Some(equals), _) => Ok(Command::Set {
            name: source(&tokens[1..equals]).to_lowercase(),
            value: source(&tokens[equals + 1..]).to_owned(),
        }),
        (UNSET, ..) if tokens.len() == 2 => {
            Ok(Command::Set { name: source(&tokens[1..]).to_lowercase(), value: String::new() })
        }
        (SET, ..) if tokens.len() > 2 => {
            Err(SqlError::new("this SET has no `=`", &&tokens[..]).help("write `SET option=value`"))
        }
        (CREATE | ALTER, Some(view), ..) if as_query().is_some() => {
            parse_tokens(tokens.split_off(view + 1), create_view)
        }
        (DROP, Some(view), ..) => parse_tokens(tokens.split_off(view + 1), |parser| {
            let _ = parser.parse_keywords(&[IF, EXISTS]);
            parser.parse_object_name(false).map(Command::DropView)
        }),
        (CREATE, ..) if let Some(position) = as_query() => plan(tokens.split_off(position + 1)),
        (first, _, _, Some(insert)) if insert == 0 || first == WITH => {
            let query = outermost(&tokens).find(|&at| at > insert && starts_query(&tokens[at..]));
            let query = query.ok_or_else(|| SqlError::new("this INSERT has no query", &tokens[insert]))?;
            tokens.drain(insert..query);
            plan(tokens)
        }
        _ if starts_query(&tokens) => plan(tokens),
        _ if PASSED_OVER.iter().any(|word| is_word(&tokens[0], word)) => {
            let start = source(&tokens[..tokens.len().min(3)]);
            let message = format!("the statement that starts `{start}` is no query, and was passed over");
            Ok(Command::Warn(Warning::new(WarningCode::Ignored, message)))
        }
        _ => {
            let word = source(&tokens[..1]);
            let meant = nearest(word, ["SELECT", "WITH", "EXPLAIN", "INSERT"]);
            Err(SqlError::new(format!("cannot plan a statement that starts with `{word}`"), &tokens[0])
                .help("give a SELECT, or an EXPLAIN, INSERT or CREATE TABLE that holds one")
                .suggest(meant.filter(|_| keyword(&tokens[0]) == NoKeyword)))
        }
    }
}

/// What follows `CREATE VIEW`.
fn create_view(parser: &mut Parser) -> std::result::Result<Command, ParserError> {
    let _ = parser.parse_keywords(&[Keyword::IF, Keyword::NOT, Keyword::EXISTS]);
    let name = parser.parse_object_name(false)?;
    let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
    if parser.parse_keyword(Keyword::COMMENT) {
        parser.parse_literal_string()?;
    }
    parser.expect_keyword(Keyword::AS)?;
    Ok(Command::CreateView { name, columns, query: parser.parse_query()? })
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
        depth += i32::from(tokens[position].token == Token::LParen);
        depth -= i32::from(tokens[position].token == Token::RParen);
        is_outermost
    })
}
