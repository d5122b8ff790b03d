//! Impala's own forms of `VALUES`, in the standard SQL that sqlparser reads.
//!
//! ```sql
//! VALUES ((1, 'x'), (2, 'y'))       -- VALUES (1, 'x'), (2, 'y')
//! VALUES (1 AS k, 'x' v), (2, 'y')  -- (SELECT 1 AS k, 'x' v UNION ALL VALUES (2, 'y'))
//! ```

use itertools::Itertools;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::lexer::{depth_change, keyword};

pub(super) fn respell(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    if !tokens.iter().any(|token| keyword(token) == Keyword::VALUES) {
        return tokens;
    }
    let (mut output, mut rest) = (Vec::with_capacity(tokens.len()), &tokens[..]);
    while let [token, after @ ..] = rest {
        rest = after;
        match (keyword(token) == Keyword::VALUES).then(|| rows(after)).flatten() {
            Some((rows, after)) => {
                write(token, unwrapped(rows), &mut output);
                rest = after;
            }
            None => output.push(token.clone()),
        }
    }
    output
}

type Tokens<'a> = &'a [TokenWithSpan];

/// The parenthesis that `tokens` starts with, and what follows it.
fn group(tokens: Tokens) -> Option<(Tokens, Tokens)> {
    tokens.first().filter(|first| first.token == Token::LParen)?;
    let mut depth = 0;
    let last = tokens.iter().position(|token| {
        depth += depth_change(token);
        depth == 0
    })?;
    Some(tokens.split_at(last + 1))
}

/// The list of rows that `tokens` starts with, and what follows it.
fn rows(tokens: Tokens) -> Option<(Tokens, Tokens)> {
    let (_, mut rest) = group(tokens)?;
    while let [comma, next @ ..] = rest
        && comma.token == Token::Comma
        && let Some((_, after)) = group(next)
    {
        rest = after;
    }
    Some(tokens.split_at(tokens.len() - rest.len()))
}

/// The rows without a parenthesis around them all.
fn unwrapped(list: Tokens) -> Tokens {
    let Some(([_, inside @ .., _], [])) = group(list) else { return list };
    match (rows(inside), inside.get(1).map(keyword)) {
        (Some((inside, [])), first) if first != Some(Keyword::SELECT) => inside,
        _ => list,
    }
}

fn write(values: &TokenWithSpan, rows: Tokens, output: &mut Vec<TokenWithSpan>) {
    let Some(([open, items @ .., close], others)) = group(rows).filter(|(row, _)| has_alias(row)) else {
        output.push(values.clone());
        return output.extend_from_slice(rows);
    };
    let word = |word, at: &TokenWithSpan| TokenWithSpan::new(Token::make_keyword(word), at.span);
    output.extend([open.clone(), word("SELECT", items.first().unwrap_or(open))]);
    output.extend_from_slice(items);
    if let [comma, others @ ..] = others {
        output.extend(["UNION", "ALL", "VALUES"].map(|each| word(each, comma)));
        output.extend_from_slice(others);
    }
    output.push(rows.last().unwrap_or(close).clone());
}

/// Whether an item ends in a name that follows `AS` or a value.
fn has_alias(row: Tokens) -> bool {
    let mut depth = 0;
    row.iter().tuple_windows().any(|(before, name, after)| {
        depth += depth_change(before);
        let follows_value = matches!(
            before.token,
            Token::Number(..) | Token::SingleQuotedString(_) | Token::DoubleQuotedString(_) | Token::RParen
        );
        depth == 1
            && matches!(name.token, Token::Word(_))
            && matches!(after.token, Token::Comma | Token::RParen)
            && (keyword(before) == Keyword::AS || follows_value && keyword(name) != Keyword::END)
    })
}
