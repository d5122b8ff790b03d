//! Tells sqlparser how Impala's grammar differs from its default.

use sqlparser::ast::{Expr, Interval};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::lexer::{is_word, keyword};

/// The operators that are words, as they appear in [`sqlparser::ast::BinaryOperator::Custom`].
pub(crate) const DIV: &str = "DIV";
pub(crate) const IREGEXP: &str = "IREGEXP";
pub(crate) const NOT_IREGEXP: &str = "NOT IREGEXP";

#[derive(Debug)]
pub(super) struct Impala;

/// Whether a word always belongs to the grammar, so that it is a name only in backticks.
fn is_reserved(word: Keyword) -> bool {
    use Keyword::*;
    matches!(
        word,
        SELECT
            | FROM
            | WHERE
            | GROUP
            | HAVING
            | ORDER
            | BY
            | LIMIT
            | UNION
            | INTERSECT
            | EXCEPT
            | WITH
            | JOIN
            | INNER
            | OUTER
            | CROSS
            | ON
            | USING
            | AS
            | AND
            | OR
            | WHEN
            | THEN
            | ELSE
            | END
    )
}

/// Whether a word after a table or a select item goes on with the query, rather than being an alias.
fn continues_query(word: Keyword) -> bool {
    use Keyword::*;
    is_reserved(word)
        || matches!(
            word,
            LEFT | RIGHT
                | FULL
                | NATURAL
                | SEMI
                | ANTI
                | LATERAL
                | TABLESAMPLE
                | OFFSET
                | FETCH
                | MINUS
                | QUALIFY
                | WINDOW
                | INTO
                | FOR
                | PIVOT
                | UNPIVOT
                | DISTRIBUTE
                | NOT
                | STRAIGHT_JOIN
        )
}

/// Whether a word is a plain name in Impala, though sqlparser would take it for another dialect's syntax.
fn is_foreign(word: Keyword, next: Option<&Token>) -> bool {
    use Keyword::*;
    matches!(word, MATCH | MEMBER | OPERATOR | GLOB | OVERLAPS | RETURNING | HIGH_PRIORITY)
        || word == TOP && !matches!(next, Some(Token::Number(..)))
}

/// `INTERVAL count unit`. In Impala the count is any expression, where sqlparser would stop at `t` in `t.days`.
fn interval(parser: &mut Parser) -> Result<Expr, ParserError> {
    parser.advance_token();
    Ok(Expr::Interval(Interval {
        value: Box::new(parser.parse_expr()?),
        leading_field: Some(parser.parse_date_time_field()?),
        leading_precision: None,
        last_field: None,
        fractional_seconds_precision: None,
    }))
}

impl Dialect for Impala {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic()
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric()
    }

    /// Reads plain names and literals at once. sqlparser would first try each as a type, and format an error.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let [first, second, _, fourth] = parser.peek_tokens_ref();
        match (&first.token, &second.token) {
            (Token::Word(word), _) if is_reserved(word.keyword) => {
                Some(parser.expected_ref("an expression", first))
            }
            // Impala also has `extract(moment, 'unit')`.
            (Token::Word(word), Token::LParen)
                if word.keyword == Keyword::EXTRACT && keyword(fourth) != Keyword::FROM =>
            {
                Some(parser.parse_object_name(false).and_then(|name| parser.parse_function(name)))
            }
            (Token::Word(word), count)
                if word.keyword == Keyword::INTERVAL
                    && !matches!(count, Token::SingleQuotedString(_) | Token::DoubleQuotedString(_)) =>
            {
                Some(interval(parser))
            }
            (Token::Word(_), Token::LParen) => None,
            (Token::Word(word), _) if word.keyword == Keyword::NoKeyword => {
                Some(parser.parse_identifier().map(Expr::Identifier))
            }
            (Token::Number(..) | Token::SingleQuotedString(_), _) => {
                Some(parser.parse_value().map(Expr::Value))
            }
            _ => None,
        }
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let Token::CustomBinaryOperator(operator) = &parser.peek_token_ref().token else { return None };
        Some(Ok(self.prec_value(if operator == DIV { Precedence::MulDivModOp } else { Precedence::Like })))
    }

    fn is_reserved_for_identifier(&self, word: Keyword) -> bool {
        matches!(word, Keyword::CASE | Keyword::CAST | Keyword::NOT | Keyword::EXISTS | Keyword::INTERVAL)
    }

    fn is_column_alias(&self, word: &Keyword, _: &mut Parser) -> bool {
        !continues_query(*word)
    }

    fn is_table_alias(&self, word: &Keyword, _: &mut Parser) -> bool {
        !continues_query(*word)
    }

    fn is_table_factor(&self, word: &Keyword, _: &mut Parser) -> bool {
        !is_reserved(*word)
    }

    fn supports_select_modifiers(&self) -> bool {
        true
    }

    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_group_by_with_modifier(&self) -> bool {
        true
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_window_function_null_treatment_arg(&self) -> bool {
        true
    }

    fn supports_parens_around_table_factor(&self) -> bool {
        true
    }

    fn supports_limit_comma(&self) -> bool {
        true
    }
}

/// Respells the few constructs that a [`Dialect`] has no hook for.
pub(super) fn respell(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut output: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(mut token) = tokens.next() {
        let (before, after) = (output.last().map(|t| &t.token), tokens.peek().map(|t| &t.token));
        let is_qualified = before == Some(&Token::Period) || after == Some(&Token::Period);
        let operator = |name: &str| Token::CustomBinaryOperator(name.to_owned());
        match &token.token {
            Token::DoubleQuotedString(name) if is_qualified => {
                token.token = Token::make_word(name, Some('"'))
            }
            Token::Word(word) if is_qualified && word.keyword != Keyword::NoKeyword => {
                token.token = Token::make_word(&word.value, Some('`'));
            }
            Token::Word(_) if is_qualified => {}
            Token::Word(word) if is_foreign(word.keyword, after) => {
                token.token = Token::make_word(&word.value, Some('`'))
            }
            _ if keyword(&token) == Keyword::DIV => token.token = operator(DIV),
            _ if is_word(&token, IREGEXP) => {
                let negated = output.pop_if(|last| keyword(last) == Keyword::NOT).is_some();
                token.token = operator(if negated { NOT_IREGEXP } else { IREGEXP });
            }
            // `(day + 30 days)`, as in DB2 and the TPC-DS specification.
            _ if keyword(&token) == Keyword::DAYS && after == Some(&Token::RParen) => {
                if let [.., sign, count] = &output[..]
                    && matches!((&sign.token, &count.token), (Token::Plus | Token::Minus, Token::Number(..)))
                {
                    let interval = TokenWithSpan::new(Token::make_keyword("INTERVAL"), count.span);
                    output.insert(output.len() - 1, interval);
                }
            }
            _ => {}
        }
        output.push(token);
    }
    output
}
