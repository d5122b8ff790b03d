//! Runs sqlparser on tokens, with enough stack, and rewords its errors.

use std::ops::Range;

use planner_core::{Limit, QueryError};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::grammar::{Grammar, is_reserved};
use super::lexer::{self, is_among, keyword};
use super::respell::respell;
use super::{Locate, Marks, widened};
use crate::dialect::Rules;
use crate::error::{At, Result, SqlError};

pub(super) type Parsed<T> = std::result::Result<T, ParserError>;

/// One of sqlparser's rules.
pub(crate) type Rule<T> = fn(&mut Parser<'static>) -> Parsed<T>;

/// Each takes one more parse of the statement.
const MAX_UNREAD_GROUPS: usize = 20;

/// sqlparser borrows its dialect.
static GRAMMARS: [Grammar; 4] =
    [Grammar(Rules::ALL[0]), Grammar(Rules::ALL[1]), Grammar(Rules::ALL[2]), Grammar(Rules::ALL[3])];

/// Parses a piece of SQL, such as an expression, and lends its tree to `read`.
pub(crate) fn with_syntax<T, R>(
    text: &str,
    bytes: Range<usize>,
    rule: Rule<T>,
    read: impl FnOnce(&T) -> Result<R>,
) -> Result<R> {
    let rules = Rules::of(None);
    let mut tokens = lexer::tokenize(text, bytes.clone(), rules)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    with_stack_for(tokens.len(), || {
        let tree = parse_tokens(tokens, rules, &mut Marks::default(), rule)?;
        read(&tree).map_err(|error| widened(text, bytes, rules, error))
    })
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
pub(super) fn parse_tokens<T>(
    tokens: Vec<TokenWithSpan>,
    rules: &Rules,
    marks: &mut Marks,
    rule: Rule<T>,
) -> Result<T> {
    check_parentheses(&tokens)?;
    let grammar = GRAMMARS.iter().find(|grammar| grammar.0.dialect == rules.dialect).unwrap_or(&GRAMMARS[0]);
    let (mut tokens, mut first_error) = (respell(tokens, rules, marks), None);
    for _ in 0..=MAX_UNREAD_GROUPS {
        let error;
        (tokens, error) = match run(tokens, grammar, rule, &Token::EOF) {
            Ok(tree) => return Ok(tree),
            Err(failure) => *failure,
        };
        let error = innermost(tokens.clone(), error, grammar);
        let Some(group) = arguments_around(&tokens, &error.span).filter(|_| !rules.is_modelled) else {
            return Err(error);
        };
        marks.approximate(&format!("syntax that the planner does not read ({})", error.message), &error.span);
        let span = tokens[group.start].span.union(&tokens[group.end - 1].span);
        let is_window = keyword(&tokens[group.start - 2]) == Keyword::OVER;
        let constant = TokenWithSpan::new(Token::Placeholder(String::new()), span);
        tokens.splice(group, Some(constant).filter(|_| !is_window));
        first_error.get_or_insert(error);
    }
    Err(first_error.unwrap_or_else(|| SqlError::new("syntax error", &&tokens[..])))
}

/// The tokens inside the innermost call, window or list around a place, unless they hold a query. Nothing in there
/// decides a join, so an engine's own syntax need not be read.
fn arguments_around(tokens: &[TokenWithSpan], place: &Range<usize>) -> Option<Range<usize>> {
    let blamed = tokens.iter().position(|token| token.locate() == *place)?;
    let mut open = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        match token.token {
            Token::LParen | Token::LBracket | Token::LBrace => open.push(at),
            Token::RParen | Token::RBracket | Token::RBrace => {
                let start = open.pop()?;
                let is_call = matches!(&tokens[start.checked_sub(1)?].token, Token::Word(word) if !is_reserved(word.keyword));
                let inside = &tokens[start + 1..at];
                let is_read = inside.iter().all(|it| matches!(it.token, Token::Placeholder(_)));
                if (start..=at).contains(&blamed) && (is_call || token.token == Token::RBracket) && !is_read {
                    return inside.iter().all(|it| !is_among(it, "SELECT JOIN")).then_some(start + 1..at);
                }
            }
            _ => {}
        }
    }
    None
}

/// sqlparser forgets why a subquery failed, tries it as something else, and blames its first word.
fn innermost(mut tokens: Vec<TokenWithSpan>, mut error: SqlError, grammar: &'static Grammar) -> SqlError {
    while let Some(blamed) = tokens.iter().position(|token| token.locate() == error.span)
        && matches!(keyword(&tokens[blamed]), Keyword::SELECT | Keyword::WITH)
        && blamed.checked_sub(1).is_some_and(|before| tokens[before].token == Token::LParen)
        && let Err(failure) = run(tokens.split_off(blamed), grammar, Parser::parse_query, &Token::RParen)
    {
        (tokens, error) = *failure;
    }
    error
}

/// The tokens, given back, and what is wrong with them.
type Failure = Box<(Vec<TokenWithSpan>, SqlError)>;

/// Applies a rule, which must stop at `end`.
fn run<T>(
    tokens: Vec<TokenWithSpan>,
    grammar: &'static Grammar,
    rule: Rule<T>,
    end: &Token,
) -> std::result::Result<T, Failure> {
    let mut parser = Parser::new(grammar)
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
