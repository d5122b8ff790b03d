//! The statements that change a table's rows. Those without a query of their own get one with their joins:
//!
//! ```sql
//! DELETE FROM t USING s WHERE c          -- SELECT 1 FROM t, s WHERE c
//! UPDATE t SET a = x FROM s WHERE c      -- SELECT x FROM t, s WHERE c
//! MERGE INTO t USING s ON c WHEN NOT …   -- SELECT * FROM s LEFT JOIN t ON c
//! FROM s INSERT … SELECT x INSERT … y    -- FROM s SELECT x; FROM s SELECT y
//! ```

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::Locate;
use super::definitions::name_at;
use super::lexer::{is_among, keyword};
use super::script::{Command, QueryText, Script, Tokens, outermost, starts_query};
use crate::error::{Result, SqlError};

type Slice<'a> = &'a [TokenWithSpan];

impl Script<'_> {
    /// What a statement asks for whose verb is the token at `verb`. `None` if it has nothing to plan.
    pub(super) fn change(
        &mut self,
        tokens: Slice,
        verb: usize,
        start: usize,
    ) -> Result<Option<Vec<Command>>> {
        let (lead, statement) = tokens.split_at(verb);
        let words = |text: &str| -> Tokens {
            let token = |word| match word {
                "*" => Token::Mul,
                "," => Token::Comma,
                "1" => Token::Number(word.to_owned(), false),
                _ => Token::make_keyword(word),
            };
            text.split(' ').map(|word| TokenWithSpan::new(token(word), statement[0].span)).collect()
        };
        let beside =
            |tables: Slice| if tables.is_empty() { Vec::new() } else { [&words(","), &tables[1..]].concat() };
        let (kind, query) = match keyword(&statement[0]) {
            Keyword::DELETE => {
                let (head, filter) = split(split(statement, "RETURNING").0, "WHERE");
                let (target, using) = split(split(head, "FROM").1, "USING");
                if target.is_empty() {
                    return Ok(None);
                }
                ("DELETE", [&words("SELECT 1"), target, &beside(using), filter].concat())
            }
            Keyword::UPDATE => {
                let (head, filter) = split(split(&statement[1..], "RETURNING").0, "WHERE");
                let (target, rest) = split(head, "SET");
                let (assignments, from) = split(rest, "FROM");
                // Impala names the target again in `FROM`.
                let is_named_again = matches!(target, [name] if from.iter().any(|it| it.token == name.token));
                let tables =
                    if is_named_again { from[1..].to_vec() } else { [target, &beside(from)].concat() };
                (
                    "UPDATE",
                    [&words("SELECT")[..], &values_of(assignments), &words("FROM"), &tables, filter].concat(),
                )
            }
            Keyword::MERGE => {
                let (target, rest) = split(split(statement, "INTO").1, "USING");
                let (source, rest) = split(rest, "ON");
                let is_action = |at: &usize| {
                    is_among(&rest[*at], "WHEN")
                        && rest[at + 1..].iter().take(2).any(|it| is_among(it, "MATCHED"))
                };
                let (on, actions) = rest.split_at(outermost(rest).find(is_action).unwrap_or(rest.len()));
                let has = |first, second| {
                    actions.windows(2).any(|it| is_among(&it[0], first) && is_among(&it[1], second))
                };
                let join = match (has("THEN", "INSERT"), has("BY", "SOURCE")) {
                    (true, true) => "FULL JOIN",
                    (true, false) => "LEFT JOIN",
                    (false, true) => "RIGHT JOIN",
                    (false, false) => "JOIN",
                };
                let (Some(source), Some(target)) = (source.get(1..), target.get(1..)) else {
                    return Err(SqlError::new(
                        "syntax error: expected MERGE INTO … USING … ON",
                        &statement[0],
                    ));
                };
                ("MERGE", [&words("SELECT * FROM"), source, &words(join), target, on].concat())
            }
            _ => return self.inserts(lead, statement, start),
        };
        let text = self.query([lead, &query].concat(), vec![tokens.locate()])?;
        Ok(Some(vec![Command::Plan(QueryText { stands_for: Some(kind), ..text })]))
    }

    /// `lead` is a `WITH`, or the `FROM` that several `INSERT`s share.
    fn inserts(&mut self, lead: Slice, mut rest: Slice, start: usize) -> Result<Option<Vec<Command>>> {
        let is_shared = !split(lead, "FROM").1.is_empty();
        let mut commands = Vec::new();
        while !rest.is_empty() {
            let length = if is_shared { 1 + split(&rest[1..], "INSERT").0.len() } else { rest.len() };
            let insert = rest.split_off(..length).unwrap_or_default();
            let Some(query) = outermost(insert).find(|&at| starts_query(&insert[at..])) else {
                return Ok(None);
            };
            let text = if lead.is_empty() {
                self.query_in(insert.to_vec(), query, start)?
            } else {
                let (clause, query) = insert.split_at(query);
                let text = self.query([lead, query].concat(), vec![lead.locate(), query.locate()])?;
                let before = vec![start..lead.locate().start, clause.locate()];
                QueryText { before, stands_for: is_shared.then_some("FROM … INSERT"), ..text }
            };
            commands.push(Command::Plan(text));
            let name = 1 + insert[1..]
                .iter()
                .take_while(|it| is_among(it, "INTO OVERWRITE TABLE OR REPLACE IGNORE"))
                .count();
            commands.extend(name_at(insert, name).map(|(name, _)| Command::Fill(name)));
        }
        Ok(Some(commands))
    }
}

/// The tokens before the first such word outside parentheses, and those from it on.
fn split<'a>(tokens: Slice<'a>, word: &str) -> (Slice<'a>, Slice<'a>) {
    tokens.split_at(outermost(tokens).find(|&at| is_among(&tokens[at], word)).unwrap_or(tokens.len()))
}

/// `x, y` of `SET a = x, b = y`.
fn values_of(assignments: Slice) -> Tokens {
    let mut signs = outermost(assignments).peekable();
    let mut in_value = false;
    let is_kept = |&(at, token): &(usize, &TokenWithSpan)| {
        let was_in_value = in_value;
        if signs.next_if_eq(&at).is_some() {
            in_value = token.token != Token::Comma && (in_value || token.token == Token::Eq);
        }
        was_in_value
    };
    assignments.iter().enumerate().filter(is_kept).map(|(_, token)| token.clone()).collect()
}
