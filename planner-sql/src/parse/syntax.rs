//! Runs sqlparser on tokens, with enough stack, and rewords its errors.

use planner_core::{Limit, QueryError};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::dialect::{self, Impala};
use super::lexer::{self, keyword};
use super::{Locate, values, widened};
use crate::error::{At, Result, SqlError};

pub(super) type Parsed<T> = std::result::Result<T, ParserError>;

/// One of sqlparser's rules.
type Rule<T> = fn(&mut Parser<'static>) -> Parsed<T>;

/// Parses a piece of SQL, such as an expression, and lends its tree to `read`.
pub(crate) fn with_syntax<T, R>(text: &str, rule: Rule<T>, read: impl FnOnce(&T) -> Result<R>) -> Result<R> {
    let mut tokens = lexer::tokenize(text)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    with_stack_for(tokens.len(), || read(&parse_tokens(tokens, rule)?).map_err(|error| widened(text, error)))
}

/// Runs `work` on a stack on which so many tokens can be parsed, and their tree dropped.
///
/// sqlparser grows its stack when less than 128 KB is left. That is too late in two cases. It drops by
/// recursion, also in the middle of parsing, and `a OR b OR …` is as deep as it is long. And in a debug
/// build, one level of subquery takes more than that.
pub(super) fn with_stack_for<R>(tokens: usize, work: impl FnOnce() -> R) -> R {
    const FITS_ANY_STACK: usize = 1000;
    const BYTES_PER_TOKEN: usize = 256;
    const BYTES_PER_LEVEL: usize = if cfg!(debug_assertions) { 192 << 10 } else { 32 << 10 };
    if tokens <= FITS_ANY_STACK && !cfg!(debug_assertions) {
        return work();
    }
    let bytes = tokens * BYTES_PER_TOKEN + (tokens + 1).min(Limit::EXPRESSION_DEPTH.most) * BYTES_PER_LEVEL;
    stacker::maybe_grow(bytes, bytes, work)
}

/// Applies a rule, which must use up the tokens.
pub(super) fn parse_tokens<T>(tokens: Vec<TokenWithSpan>, rule: Rule<T>) -> Result<T> {
    check_parentheses(&tokens)?;
    let (mut tokens, mut error) = match run(values::respell(dialect::respell(tokens)), rule, &Token::EOF) {
        Ok(tree) => return Ok(tree),
        Err(failure) => *failure,
    };
    // sqlparser forgets why a subquery failed, tries it as something else, and blames its first word.
    while let Some(blamed) = tokens.iter().position(|token| token.locate() == error.span)
        && matches!(keyword(&tokens[blamed]), Keyword::SELECT | Keyword::WITH)
        && blamed.checked_sub(1).is_some_and(|before| tokens[before].token == Token::LParen)
        && let Err(failure) = run(tokens.split_off(blamed), Parser::parse_query, &Token::RParen)
    {
        (tokens, error) = *failure;
    }
    Err(error)
}

/// The tokens, given back, and what is wrong with them.
type Failure = Box<(Vec<TokenWithSpan>, SqlError)>;

/// Applies a rule, which must stop at `end`.
fn run<T>(tokens: Vec<TokenWithSpan>, rule: Rule<T>, end: &Token) -> std::result::Result<T, Failure> {
    let mut parser = Parser::new(&Impala)
        .with_recursion_limit(Limit::EXPRESSION_DEPTH.most)
        .with_tokens_with_locations(tokens);
    let result = rule(&mut parser).and_then(|tree| match parser.peek_token_ref() {
        next if next == end => Ok(tree),
        next if *end == Token::EOF => parser.expected_ref("nothing more", next),
        next => parser.expected_ref(&end.to_string(), next),
    });
    result.map_err(|error| {
        let tokens = parser.into_tokens();
        let error = syntax_error(error, &tokens);
        Box::new((tokens, error))
    })
}

fn syntax_error(error: ParserError, tokens: &[TokenWithSpan]) -> SqlError {
    let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
        return SqlError::of(&QueryError::TooLarge(Limit::EXPRESSION_DEPTH), &&tokens[..tokens.len().min(1)]);
    };
    let (message, column) = text.rsplit_once(" at Line: 1, Column: ").unwrap_or((&text, ""));
    let blamed =
        column.parse::<u64>().ok().and_then(|column| tokens.iter().find(|t| t.span.start.column == column));
    let place = blamed.or(tokens.last()).map_or(0..0, Locate::locate);
    let message = match message.strip_prefix("Expected: ").and_then(|rest| rest.split_once(", found: ")) {
        Some((wanted, "EOF")) => format!("expected {wanted}, but the text ends here"),
        Some(("nothing more", found)) => format!("unexpected `{found}`"),
        Some((wanted, found)) => format!("expected {wanted}, but found `{found}`"),
        None => message.to_owned(),
    };
    let error = SqlError::new(format!("syntax error: {message}"), &place);
    let before = tokens.iter().rfind(|token| token.locate().end <= place.start).map(|token| &token.token);
    match (before, blamed.map(keyword)) {
        (Some(Token::Comma), Some(word)) if word != Keyword::NoKeyword => {
            error.help("remove the comma before it, or put the word in backticks if it is a name")
        }
        (_, Some(Keyword::SELECT)) => {
            error.help("end a statement with `;`, and put a subquery in parentheses")
        }
        _ => error,
    }
}

fn check_parentheses(tokens: &[TokenWithSpan]) -> Result<()> {
    let mut open = Vec::new();
    for token in tokens {
        match token.token {
            Token::LParen => {
                open.push(token);
                Limit::NESTING.check(open.len()).at(token)?;
            }
            Token::RParen => {
                open.pop().ok_or_else(|| SqlError::new("syntax error: this `)` closes nothing", token))?;
            }
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |token| Err(SqlError::new("syntax error: this `(` is never closed", token)))
}
