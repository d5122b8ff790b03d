//! Takes Impala's hints out of a statement's tokens, since sqlparser's tree has no place for them.

use itertools::Itertools;
use planner_core::internal::nearest;
use planner_core::plan::{JoinMode, Warning, WarningCode};
use rustc_hash::FxHashMap;
use sqlparser::ast::TableFactor;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Whitespace};

use super::Locate;
use super::lexer::keyword;
use crate::error::{Result, SqlError};

/// The join hints of a text, by the byte at which the first name or keyword of the joined table starts.
#[derive(Debug, Default)]
pub(crate) struct Hints(FxHashMap<usize, JoinMode>);

impl Hints {
    /// The hint on the join that introduces a table.
    pub(crate) fn of(&self, table: &TableFactor) -> Option<JoinMode> {
        self.0.get(&table.locate().start).copied()
    }

    /// Returns the tokens without their hints. `+straight_join` becomes the keyword.
    pub(super) fn extract(
        &mut self,
        tokens: Vec<TokenWithSpan>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<TokenWithSpan>> {
        let mut output: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
        let (mut tokens, mut pending, mut in_insert) = (tokens.into_iter(), None, false);
        while let Some(token) = tokens.next() {
            let after = output.last().map_or(Keyword::NoKeyword, keyword);
            in_insert = after != Keyword::SELECT && (in_insert || after == Keyword::INSERT);
            let after_select = matches!(after, Keyword::SELECT | Keyword::DISTINCT | Keyword::ALL);
            let text = match &token.token {
                Token::Whitespace(Whitespace::MultiLineComment(text)) => text.clone(),
                Token::LBracket if after == Keyword::JOIN || after_select => {
                    tokens.by_ref().take_while(|token| token.token != Token::RBracket).join("")
                }
                _ => {
                    if let Some(mode) = pending.take_if(|_| has_place(&token)) {
                        self.0.insert(token.locate().start, mode);
                    }
                    output.push(token);
                    continue;
                }
            };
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
    Warning::new(WarningCode::UnusedHint, format!("the hint `{name}` has no effect: {why}"))
}
