//! Takes the hints out of a statement's tokens, and leaves [`Marks`] for them.

use itertools::Itertools;
use planner_core::internal::nearest;
use planner_core::plan::{JoinMode, Warning, WarningCode};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Whitespace};

use super::Locate;
use super::lexer::keyword;
use super::marks::{Mark, Marks};
use crate::dialect::HintStyle;
use crate::error::{Result, SqlError};

/// Returns the tokens without their hints. `+straight_join` becomes the keyword.
pub(super) fn extract(
    tokens: Vec<TokenWithSpan>,
    style: HintStyle,
    marks: &mut Marks,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<TokenWithSpan>> {
    if !tokens.iter().any(|token| matches!(token.token, Token::Whitespace(_) | Token::LBracket)) {
        return Ok(tokens);
    }
    let mut output: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let (mut tokens, mut pending, mut in_insert) = (tokens.into_iter().peekable(), None, false);
    while let Some(token) = tokens.next() {
        let after = output.last().map_or(Keyword::NoKeyword, keyword);
        in_insert = after != Keyword::SELECT && (in_insert || after == Keyword::INSERT);
        let after_select = matches!(after, Keyword::SELECT | Keyword::DISTINCT | Keyword::ALL);
        let may_be_hint = style == HintStyle::AfterJoin && (after == Keyword::JOIN || after_select);
        let text = match &token.token {
            Token::Whitespace(Whitespace::MultiLineComment(text)) => text.clone(),
            Token::LBracket
                if may_be_hint && tokens.peek().is_some_and(|it| matches!(it.token, Token::Word(_))) =>
            {
                tokens.by_ref().take_while(|token| token.token != Token::RBracket).join("")
            }
            _ => {
                if let Some(mode) = pending.take_if(|_| has_place(&token)) {
                    marks.set(token.locate().start, Mark::Join(mode));
                }
                output.push(token);
                continue;
            }
        };
        if style == HintStyle::AfterSelect {
            match output.last().filter(|_| after == Keyword::SELECT) {
                Some(select) => of_select(&text).for_each(|mark| marks.set(select.locate().start, mark)),
                None => warnings.push(no_effect(text.trim(), "a hint stands right after SELECT")),
            }
            continue;
        }
        for name in names(&text) {
            match mode_named(name) {
                Some(mode) if after == Keyword::JOIN => {
                    if pending.replace(mode).is_some_and(|earlier| earlier != mode) {
                        let problem = "this join has both a BROADCAST and a SHUFFLE hint";
                        return Err(SqlError::new(problem, &token).help("remove one of them"));
                    }
                }
                _ if after_select && name.eq_ignore_ascii_case("straight_join") => {
                    output.push(TokenWithSpan::new(Token::make_keyword("STRAIGHT_JOIN"), token.span));
                }
                _ => warnings.push(unused(name, in_insert)),
            }
        }
    }
    Ok(output)
}

/// The marks for `BROADCAST(a, b) MERGE(c), COALESCE(1)`.
fn of_select(text: &str) -> impl Iterator<Item = Mark> {
    let hints =
        text.split_inclusive(')').map(|hint| hint.trim_matches(|c: char| c == ',' || c.is_whitespace()));
    hints.filter(|hint| !hint.is_empty()).flat_map(|hint| {
        let (name, tables) = hint.split_once('(').unwrap_or((hint, ""));
        let mode = match &*name.trim().to_uppercase() {
            "BROADCAST" | "BROADCASTJOIN" | "MAPJOIN" => JoinMode::Broadcast,
            "SHUFFLE_HASH" | "MERGE" | "SHUFFLE_MERGE" | "MERGEJOIN" => JoinMode::Partitioned,
            _ => return vec![Mark::Layout(hint.to_owned())],
        };
        let name = |table: &str| {
            table
                .rsplit('.')
                .next()
                .unwrap_or(table)
                .trim_matches([')', '`', ' ', '\n', '\r', '\t'])
                .to_owned()
        };
        tables.split(',').map(|table| Mark::Named(mode, name(table))).collect()
    })
}

/// Whether a token that starts a table is where [`Locate`] finds that table.
fn has_place(token: &TokenWithSpan) -> bool {
    token.token != Token::LParen && keyword(token) != Keyword::VALUES
}

/// The hints of one comment. Arguments stay with their name; a ruler such as `-- +----+` has none.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let mut in_arguments = false;
    let parts = text.split(move |c| {
        in_arguments = c == '(' || in_arguments && c != ')';
        c == ',' && !in_arguments
    });
    let names = parts.map(|part| part.trim().trim_start_matches('+').trim_start());
    names.filter(|name| name.starts_with(char::is_alphabetic))
}

fn mode_named(name: &str) -> Option<JoinMode> {
    [("broadcast", JoinMode::Broadcast), ("shuffle", JoinMode::Partitioned)]
        .into_iter()
        .find_map(|(known, mode)| name.eq_ignore_ascii_case(known).then_some(mode))
}

fn unused(name: &str, in_insert: bool) -> Warning {
    let why = match nearest(name, ["BROADCAST", "SHUFFLE", "STRAIGHT_JOIN"]) {
        _ if in_insert => "it steers the INSERT, of which only the query is planned".to_owned(),
        Some("STRAIGHT_JOIN") => "write `SELECT STRAIGHT_JOIN`".to_owned(),
        Some(mode) => format!("a join hint is written `JOIN /* +{mode} */ table`"),
        None => "the planner knows BROADCAST, SHUFFLE and STRAIGHT_JOIN".to_owned(),
    };
    no_effect(name, &why)
}

pub(crate) fn no_effect(hint: &str, why: &str) -> Warning {
    Warning::new(WarningCode::UnusedHint, format!("the hint `{hint}` has no effect: {why}"))
}
