//! The statements that create, rename and drop tables and views. Only their names, columns and queries are read.

use itertools::Itertools;
use planner_core::{DataType, TableColumn};
use sqlparser::ast::{Ident, ObjectName};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::Locate;
use super::grammar::type_length;
use super::lexer::{depth_change, is_among, keyword};
use super::script::{Command, QueryText, Script, outermost, starts_query};
use crate::error::Result;

/// A `CREATE VIEW` or an `ALTER VIEW … AS`.
pub(crate) struct CreateView {
    pub(crate) name: ObjectName,
    pub(crate) columns: Vec<Ident>,
    pub(crate) text: QueryText,
    pub(crate) if_not_exists: bool,
    /// Whether it belongs to the session rather than to a database.
    pub(crate) is_temporary: bool,
}

/// A `CREATE TABLE`. With neither columns nor `like`, it gets those of the query that fills it.
pub(crate) struct CreateTable {
    pub(crate) name: ObjectName,
    pub(crate) columns: Vec<TableColumn>,
    pub(crate) like: Option<ObjectName>,
    pub(crate) if_not_exists: bool,
}

/// The words that may stand between `CREATE` and `TABLE` or `VIEW`.
const MODIFIERS: &str = "OR REPLACE REFRESH GLOBAL LOCAL TEMP TEMPORARY EXTERNAL MATERIALIZED STREAMING LIVE LAZY \
    TRANSACTIONAL TRANSIENT UNLOGGED MANAGED";

impl Script<'_> {
    /// `None` if the statement is about anything else.
    pub(super) fn definition(
        &mut self,
        tokens: &[TokenWithSpan],
        start: usize,
    ) -> Result<Option<Vec<Command>>> {
        use Keyword::*;
        let word = |at: usize| tokens.get(at).map_or(NoKeyword, keyword);
        let object = 1 + tokens[1..].iter().take_while(|token| is_among(token, MODIFIERS)).count();
        let condition = if word(object + 1) == IF { 2 + usize::from(word(object + 2) == NOT) } else { 0 };
        let named = name_at(tokens, object + 1 + condition).filter(|_| matches!(word(object), TABLE | VIEW));
        let Some((name, rest)) = named else { return Ok(None) };
        let starts = || outermost(tokens).filter(|&at| at >= rest && starts_query(&tokens[at..]));
        // Spark needs no `AS`.
        let query = starts()
            .find(|&at| word(at - 1) == AS)
            .or(starts().find(|&at| !matches!(word(at), FROM | VALUES)));
        let head = &tokens[rest..query.unwrap_or(tokens.len())];
        let if_not_exists = condition > 0;
        let is_temporary = tokens[..object].iter().any(|word| is_among(word, "TEMP TEMPORARY"));
        Ok(Some(match (word(0), word(object), query) {
            (DROP, ..) => vec![Command::Drop(name)],
            (ALTER, ..) if word(rest) == RENAME && word(rest + 1) == TO => {
                Vec::from_iter(name_at(tokens, rest + 2).map(|(new, _)| Command::Rename(name, new)))
            }
            (ALTER, TABLE, _)
                if let Some(at) = head.iter().position(|it| is_among(it, "COLUMN COLUMNS CHANGE")) =>
            {
                let mut changed = head[at + 1..].split(|it| is_among(it, "COLUMN EXISTS"));
                let changed = changed.next_back().unwrap_or_default();
                let renamed = changed.get(2).filter(|_| word(rest) == RENAME).and_then(identifier);
                let added = items(changed)
                    .chain([changed])
                    .filter(|_| word(rest) == ADD)
                    .filter_map(|item| self.column(item));
                let renamed = renamed.map(|name| TableColumn::new(name.value, DataType::Unknown));
                vec![Command::Alter(name, added.chain(renamed).collect())]
            }
            (_, VIEW, Some(query)) => {
                let columns = items(head).filter_map(|item| identifier(item.first()?)).collect();
                let text = self.query_in(tokens.to_vec(), query, start)?;
                vec![Command::CreateView(CreateView { name, columns, text, if_not_exists, is_temporary })]
            }
            (ALTER, ..) | (_, VIEW, _) | (CACHE, _, None) => return Ok(None),
            (.., query) => {
                let like = is_among(tokens.get(rest).unwrap_or(&tokens[0]), "LIKE CLONE");
                let like = name_at(tokens, rest + 1).filter(|_| like).map(|(like, _)| like);
                let partitioned = outermost(head).find(|&at| keyword(&head[at]) == PARTITIONED);
                let declared = items(head).chain(
                    partitioned.into_iter().flat_map(|at| items(head.get(at + 2..).unwrap_or_default())),
                );
                let columns =
                    declared.filter_map(|item| self.column(item)).unique_by(|it| it.name.to_lowercase());
                let table =
                    CreateTable { name: name.clone(), columns: columns.collect(), like, if_not_exists };
                match query {
                    None => vec![Command::CreateTable(table)],
                    // The query is read first, since it may name the table that is replaced.
                    Some(query) => vec![
                        Command::Plan(self.query_in(tokens.to_vec(), query, start)?),
                        Command::CreateTable(table),
                        Command::Fill(name),
                    ],
                }
            }
        }))
    }

    /// `name type …`; `None` for a constraint, or for a bare name.
    fn column(&self, item: &[TokenWithSpan]) -> Option<TableColumn> {
        let (name, rest) = item
            .split_first()
            .filter(|(name, _)| !is_among(name, "PRIMARY FOREIGN CONSTRAINT UNIQUE CHECK"))?;
        let end = TokenWithSpan::new_eof();
        let length = type_length(|at| rest.get(at).unwrap_or(&end));
        let (name, written) =
            (identifier(name)?.value, &self.text[rest.get(..length).filter(|it| !it.is_empty())?.locate()]);
        Some(
            TableColumn::of_type(&name, written)
                .unwrap_or_else(|_| TableColumn::new(name, DataType::Unknown)),
        )
    }
}

/// The items of the parenthesis that `tokens` starts with, if it does. A type's `<…>` may hold commas.
fn items(tokens: &[TokenWithSpan]) -> impl Iterator<Item = &[TokenWithSpan]> {
    let opens = tokens.first().is_some_and(|first| first.token == Token::LParen);
    let end = outermost(tokens).nth(1).unwrap_or(tokens.len());
    let (mut depth, mut angles) = (0, 0usize);
    tokens.get(1..end.saturating_sub(1)).filter(|_| opens).unwrap_or_default().split(move |token| {
        depth += depth_change(token);
        match &token.token {
            Token::Lt if depth == 0 => angles += 1,
            Token::Gt | Token::CustomBinaryOperator(_) => {
                angles = angles.saturating_sub(token.to_string().len())
            }
            _ => {}
        }
        depth == 0 && angles == 0 && token.token == Token::Comma
    })
}

fn identifier(token: &TokenWithSpan) -> Option<Ident> {
    match &token.token {
        Token::Word(word) => Some(word.to_ident(token.span)),
        Token::DoubleQuotedString(name) => Some(Ident::with_quote_and_span('"', token.span, name)),
        _ => None,
    }
}

/// The name of any number of parts that starts at a position, and the position after it.
pub(super) fn name_at(tokens: &[TokenWithSpan], mut at: usize) -> Option<(ObjectName, usize)> {
    let mut parts = vec![identifier(tokens.get(at)?)?];
    while tokens.get(at + 1).is_some_and(|next| next.token == Token::Period) {
        at += 2;
        parts.push(identifier(tokens.get(at)?)?);
    }
    Some((parts.into(), at + 1))
}
