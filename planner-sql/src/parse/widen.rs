//! Extends an error's place to the whole construct: the arguments of a call, the rest of a subquery, and the
//! partners of the parentheses in it. The syntax tree has no spans for these, so the text is read again.

use std::ops::Range;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::Locate;
use super::lexer::{depth_change, keyword, tokenize};
use crate::dialect::Rules;
use crate::error::SqlError;

pub(crate) fn widened(text: &str, within: Range<usize>, rules: &'static Rules, error: SqlError) -> SqlError {
    let tokens = tokenize(text, within, rules).unwrap_or_default();
    let start = tokens.partition_point(|token| token.locate().start < error.span.start);
    let end = tokens.partition_point(|token| token.locate().end <= error.span.end);
    if start >= end {
        return error;
    }
    SqlError { span: tokens[construct(&tokens, start..end)].locate(), ..error }
}

/// The tokens of the construct that some tokens are part of.
fn construct(tokens: &[TokenWithSpan], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    let opens = |at: usize| tokens.get(at).is_some_and(|token| token.token == Token::LParen);
    if matches!(keyword(&tokens[start]), Keyword::SELECT | Keyword::WITH) && start > 0 && opens(start - 1) {
        start -= 1;
    }
    let last = &tokens[end - 1];
    if matches!(last.token, Token::Word(_)) && keyword(last) != Keyword::SELECT && opens(end) {
        end += 1;
    }
    let Range { start, end } = balanced(tokens, start..end);
    let before = tokens[..start].last().map(keyword);
    if opens(start) && matches!(before, Some(Keyword::EXISTS | Keyword::CAST)) {
        start - 1..end
    } else {
        start..end
    }
}

/// Grows a range of tokens until each of its parentheses has its partner.
fn balanced(tokens: &[TokenWithSpan], Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    let (mut depth, mut lowest) = (0, 0);
    for token in &tokens[start..end] {
        depth += depth_change(token);
        lowest = lowest.min(depth);
    }
    let (mut unopened, mut unclosed) = (-lowest, depth - lowest);
    while unopened > 0 && start > 0 {
        start -= 1;
        unopened -= depth_change(&tokens[start]);
    }
    while unclosed > 0 && end < tokens.len() {
        unclosed += depth_change(&tokens[end]);
        end += 1;
    }
    start..end
}
