//! Tells sqlparser how each dialect's grammar differs from its default.
//!
//! A constant that the planner need not understand, such as `INTERVAL '1-2' YEAR TO MONTH`, becomes a
//! [`Value::Placeholder`], and a type a [`DataType::Custom`]. Their places say what was written.

use sqlparser::ast::{
    DataType, Expr, Ident, Interval, LambdaFunction, LambdaFunctionParameter, LambdaSyntax, ObjectName,
    OneOrManyWithParens, UnaryOperator, Value,
};
use sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::lexer::{is_among, keyword};
use super::syntax::Parsed;
use crate::dialect::Rules;

/// The operators that are words, as they appear in [`sqlparser::ast::BinaryOperator::Custom`].
pub(crate) const DIV: &str = "DIV";
pub(crate) const IREGEXP: &str = "IREGEXP";
pub(crate) const NOT_IREGEXP: &str = "NOT IREGEXP";

/// How tightly a sign binds, and an operator that no table lists, on sqlparser's scale.
const SIGN: u8 = 45;
const OTHER_OPERATOR: u8 = 25;

#[derive(Debug)]
pub(super) struct Grammar(pub(super) &'static Rules);

/// Whether a word always belongs to the grammar, so that it is a name only in backticks.
pub(super) fn is_reserved(word: Keyword) -> bool {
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
pub(super) fn continues_query(word: Keyword) -> bool {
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

/// Whether a word is a unit of time.
pub(crate) fn is_unit(word: &str) -> bool {
    let units = "year quarter month week day dayofyear hour minute second millisecond microsecond nanosecond";
    units.split(' ').any(|unit| unit.eq_ignore_ascii_case(word.strip_suffix(['s', 'S']).unwrap_or(word)))
}

fn unit_follows(parser: &Parser, distance: usize) -> bool {
    matches!(&parser.peek_nth_token_ref(distance).token, Token::Word(word) if is_unit(&word.value))
}

/// The tokens from `first` to the one that was read last, as one constant.
fn constant_since(parser: &Parser, first: &TokenWithSpan) -> Expr {
    Expr::Value(
        Value::Placeholder(String::new()).with_span(first.span.union(&parser.get_current_token().span)),
    )
}

/// `INTERVAL count unit`. In Impala the count is any expression, where sqlparser would stop at `t` in `t.days`.
fn interval(parser: &mut Parser) -> Parsed<Expr> {
    let first = parser.next_token();
    let is_text =
        matches!(parser.peek_token_ref().token, Token::SingleQuotedString(_) | Token::DoubleQuotedString(_));
    let value = Box::new(if is_text { Expr::Value(parser.parse_value()?) } else { parser.parse_expr()? });
    let has_unit = !is_text || unit_follows(parser, 0);
    let leading_field = has_unit.then(|| parser.parse_date_time_field()).transpose()?;
    let single = parser.index();
    // `1 DAY 2 HOURS`, or `'1-2' YEAR TO MONTH`.
    let goes_on = |next: &TokenWithSpan| {
        keyword(next) == Keyword::TO || matches!(next.token, Token::Number(..) | Token::SingleQuotedString(_))
    };
    while goes_on(parser.peek_token_ref()) && unit_follows(parser, 1) {
        parser.advance_token();
        parser.advance_token();
    }
    if parser.index() > single {
        return Ok(constant_since(parser, &first));
    }
    let (leading_precision, last_field, fractional_seconds_precision) = (None, None, None);
    Ok(Expr::Interval(Interval {
        value,
        leading_field,
        leading_precision,
        last_field,
        fractional_seconds_precision,
    }))
}

/// `x -> body`.
fn lambda(parser: &mut Parser) -> Parsed<Expr> {
    let params = OneOrManyWithParens::One(LambdaFunctionParameter {
        name: parser.parse_identifier()?,
        data_type: None,
    });
    parser.advance_token();
    Ok(Expr::Lambda(LambdaFunction {
        params,
        body: Box::new(parser.parse_expr()?),
        syntax: LambdaSyntax::Arrow,
    }))
}

fn prefixed(parser: &mut Parser, op: UnaryOperator, precedence: u8) -> Parsed<Expr> {
    parser.advance_token();
    Ok(Expr::UnaryOp { op, expr: Box::new(parser.parse_subexpr(precedence)?) })
}

/// The number of tokens in a type's name, such as `MAP<STRING, DECIMAL(9,2)>` or `INT[]`; 0 if there is none.
pub(super) fn type_length<'a>(token: impl Fn(usize) -> &'a TokenWithSpan) -> usize {
    let is_word = |at: usize| matches!(token(at).token, Token::Word(_));
    let takes_angles = is_among(token(0), "ARRAY MAP STRUCT UNIONTYPE");
    let (mut length, mut depth) = (usize::from(is_word(0)), 0);
    while length > 0 {
        match &token(length).token {
            Token::EOF => break,
            Token::LParen | Token::LBracket => depth += 1,
            Token::Lt if takes_angles && (length == 1 || depth > 0) => depth += 1,
            Token::RParen | Token::RBracket | Token::Gt if depth > 0 => depth -= 1,
            Token::CustomBinaryOperator(angles) if depth > 0 => depth -= angles.len().min(depth),
            _ if depth > 0 || is_among(token(length), "PRECISION VARYING") => {}
            _ if is_among(token(length), "WITH WITHOUT") && is_among(token(length + 1), "TIME") => {
                length += 2
            }
            Token::Word(word)
                if is_among(token(0), "INTERVAL")
                    && (is_unit(&word.value) || word.keyword == Keyword::TO) => {}
            _ => break,
        }
        length += 1;
    }
    length
}

/// Says yes to these questions of sqlparser's, for every dialect.
macro_rules! supports {
    ($($feature:ident)*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for Grammar {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic()
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric()
    }

    /// Reads plain names and literals at once. sqlparser would first try each as a type, and format an error.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Parsed<Expr>> {
        use Keyword::*;
        let [first, second, third, fourth] = parser.peek_tokens_ref();
        let is_call = |word| match word {
            // Impala also has `extract(moment, 'unit')`.
            EXTRACT => keyword(fourth) != FROM,
            EXISTS => {
                !matches!(keyword(third), SELECT | WITH | FROM | VALUES) && third.token != Token::LParen
            }
            ARRAY => !matches!(keyword(third), SELECT | WITH),
            other => other == CONVERT,
        };
        Some(match (&first.token, &second.token) {
            (Token::Word(word), _) if is_reserved(word.keyword) => {
                parser.expected_ref("an expression", first)
            }
            (Token::Word(_), Token::Arrow) => lambda(parser),
            (Token::Word(word), Token::LParen) if is_call(word.keyword) => {
                parser.parse_object_name(false).and_then(|name| parser.parse_function(name))
            }
            (
                Token::Word(word),
                Token::Word(_)
                | Token::Number(..)
                | Token::SingleQuotedString(_)
                | Token::DoubleQuotedString(_)
                | Token::LParen
                | Token::Minus
                | Token::Plus,
            ) if word.keyword == INTERVAL && !continues_query(keyword(second)) => interval(parser),
            (Token::Word(_), Token::SingleQuotedString(_)) | (Token::Colon, Token::Word(_))
                if first.token == Token::Colon || is_among(first, "TIMESTAMP_LTZ") =>
            {
                let first = parser.next_token();
                parser.advance_token();
                Ok(constant_since(parser, &first))
            }
            (Token::Word(_), Token::LParen) => return None,
            (Token::Word(word), _) if matches!(word.keyword, NoKeyword | INTERVAL) => {
                parser.parse_identifier().map(Expr::Identifier)
            }
            (Token::Number(..) | Token::SingleQuotedString(_), _) => parser.parse_value().map(Expr::Value),
            (Token::Minus, _) => prefixed(parser, UnaryOperator::Minus, SIGN),
            (Token::Tilde, _) => prefixed(parser, UnaryOperator::BitwiseNot, self.0.precedence("~x")?),
            _ => return None,
        })
    }

    /// Takes whatever stands for a type in a cast.
    fn parse_data_type(&self, parser: &mut Parser) -> Option<Parsed<DataType>> {
        let before = parser.get_current_token();
        let is_cast = before.token == Token::DoubleColon || keyword(before) == Keyword::AS;
        let length = is_cast.then(|| type_length(|at| parser.peek_nth_token_ref(at)))?;
        let span =
            parser.peek_token_ref().span.union(&parser.peek_nth_token_ref(length.checked_sub(1)?).span);
        (0..length).for_each(|_| parser.advance_token());
        Some(Ok(DataType::Custom(ObjectName::from(vec![Ident::with_span(span, "")]), Vec::new())))
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Parsed<u8>> {
        let listed = |operator| self.0.precedence(operator);
        let precedence = match &parser.peek_token_ref().token {
            Token::CustomBinaryOperator(operator) if operator == DIV => {
                self.prec_value(Precedence::MulDivModOp)
            }
            Token::CustomBinaryOperator(word) if word.starts_with(char::is_alphabetic) => {
                self.prec_value(Precedence::Like)
            }
            Token::CustomBinaryOperator(operator) => listed(operator).unwrap_or(OTHER_OPERATOR),
            Token::StringConcat => listed("||")?,
            Token::Caret => listed("^")?,
            Token::Ampersand => listed("&")?,
            Token::Pipe => listed("|")?,
            Token::Tilde => listed("~")?,
            Token::Colon
                if matches!(parser.peek_nth_token_ref(1).token, Token::Word(_) | Token::LBracket) =>
            {
                listed(":")?
            }
            _ => return None,
        };
        Some(Ok(precedence))
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        let listed = match precedence {
            Precedence::Like => self.0.precedence("LIKE"),
            Precedence::Between => self.0.precedence("IN"),
            _ => None,
        };
        listed.unwrap_or_else(|| GenericDialect {}.prec_value(precedence))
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

    supports! {
        allow_extract_custom allow_extract_single_quotes support_map_literal_syntax supports_aliased_function_args
        supports_array_typedef_with_brackets supports_comma_separated_trim supports_cte_materialization
        supports_cte_without_as supports_dictionary_syntax supports_filter_during_aggregation
        supports_from_first_select supports_group_by_expr supports_group_by_with_modifier supports_lambda_functions
        supports_lambda_keyword_syntax supports_limit_comma supports_named_fn_args_with_assignment_operator
        supports_order_by_all supports_parens_around_table_factor supports_select_item_multi_column_alias
        supports_select_modifiers supports_select_wildcard_except supports_select_wildcard_exclude
        supports_select_wildcard_rename supports_select_wildcard_replace supports_values_as_table_factor
        supports_window_clause_named_window_reference supports_window_function_null_treatment_arg
    }
}
