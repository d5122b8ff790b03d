//! Respells, token by token, the constructs for which sqlparser's grammar has no hook.
//!
//! ```sql
//! t LATERAL VIEW explode(xs) v AS x  -- t CROSS JOIN LATERAL explode(xs) v (x), and a mark
//! DISTRIBUTE BY k SORT BY ts         -- ORDER BY «DISTRIBUTE BY», k, «SORT BY», ts
//! t TABLESAMPLE (10 PERCENT)         -- t, and a mark
//! s LIKE ALL ('a%', '%b')            -- s «LIKE ALL» ('a%', '%b')
//! ```

use std::collections::VecDeque;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::grammar::{IREGEXP, NOT_IREGEXP, continues_query};
use super::lexer::{depth_change, is_among, is_word, keyword};
use super::marks::{Mark, Marks};
use super::{Locate, values};
use crate::dialect::Rules;

/// The keys of an `ORDER BY` that stand for the clauses by which Hive and Spark lay out a result.
pub(crate) const LAYOUT_CLAUSES: [&str; 3] = ["DISTRIBUTE BY", "CLUSTER BY", "SORT BY"];

pub(super) fn respell(tokens: Vec<TokenWithSpan>, rules: &Rules, marks: &mut Marks) -> Vec<TokenWithSpan> {
    let output = Vec::with_capacity(tokens.len());
    let mut respeller =
        Respeller { rules, marks, output, input: tokens.into(), open: vec![Group::default()] };
    while let Some(token) = respeller.input.pop_front() {
        respeller.add(token);
    }
    respeller.moves_alias(&TokenWithSpan::new_eof());
    if rules.wraps_values { values::respell(respeller.output) } else { respeller.output }
}

struct Respeller<'a> {
    rules: &'a Rules,
    marks: &'a mut Marks,
    input: VecDeque<TokenWithSpan>,
    output: Vec<TokenWithSpan>,
    /// The statement, then each parenthesis that is open.
    open: Vec<Group>,
}

#[derive(Default)]
struct Group {
    /// Whether it holds the arguments of a function that takes a lambda.
    takes_lambda: bool,
    is_position: bool,
    has_layout: bool,
    /// Whether its select list is being read, and how many brackets and braces are open in that.
    select_list: Option<usize>,
    /// The `x` of `SELECT x: v`, until the end of `v`.
    alias: Option<TokenWithSpan>,
}

impl Respeller<'_> {
    /// Whether the coming tokens are among these words, in order.
    fn follows(&self, words: &[&str]) -> bool {
        words
            .iter()
            .enumerate()
            .all(|(at, words)| self.input.get(at).is_some_and(|next| is_among(next, words)))
    }

    fn ends_list(&self) -> bool {
        self.input.front().is_none_or(|next| {
            matches!(next.token, Token::RParen | Token::RBracket | Token::RBrace)
                || is_among(next, "FROM WHERE HAVING UNION EXCEPT INTERSECT ORDER LIMIT")
        })
    }

    fn opens(&self, at: usize) -> bool {
        self.input.get(at).is_some_and(|token| token.token == Token::LParen)
    }

    fn take(&mut self, words: &str) -> Option<TokenWithSpan> {
        self.input.pop_front_if(|next| is_among(next, words))
    }

    /// Takes the parenthesis that comes next, if one does.
    fn take_group(&mut self) -> Vec<TokenWithSpan> {
        let mut depth = 0;
        let length = self.input.iter().position(|token| {
            depth += depth_change(token);
            depth == 0
        });
        self.input.drain(..length.filter(|_| self.opens(0)).map_or(0, |last| last + 1)).collect()
    }

    fn add(&mut self, mut token: TokenWithSpan) {
        let is_trailing = self.rules.trailing_commas && token.token == Token::Comma && self.ends_list();
        if is_trailing || self.extends_string(&token) || self.rules.prefix_aliases && self.moves_alias(&token)
        {
            return;
        }
        let (before, after) = (self.output.last().map(|t| &t.token), self.input.front().map(|t| &t.token));
        let is_qualified = matches!(before, Some(Token::Period)) || matches!(after, Some(Token::Period));
        match &token.token {
            Token::DoubleQuotedString(name) if is_qualified => {
                token.token = Token::make_word(name, Some('"'))
            }
            Token::Word(word)
                if word.keyword != Keyword::NoKeyword
                    && (is_qualified || is_foreign(word.keyword, after)) =>
            {
                token.token = Token::make_word(&word.value, Some('`'));
            }
            Token::Word(word) if word.quote_style.is_none() && !is_qualified => return self.word(token),
            Token::LParen => {
                let name = if let Some(Token::Word(word)) = before {
                    word.value.to_lowercase()
                } else {
                    String::new()
                };
                let takes_lambda =
                    ["transform", "filter", "reduce", "apply"].iter().any(|part| name.ends_with(part));
                self.open.push(Group { takes_lambda, is_position: name == "position", ..Group::default() });
            }
            Token::RParen if self.open.len() > 1 => _ = self.open.pop(),
            Token::Arrow if self.rules.json_arrows && !self.follows_parameters() => {
                token.token = operator("->")
            }
            _ => {}
        }
        self.output.push(token);
    }

    /// Takes the `x:` that starts a select item, and puts `AS x` at its end.
    fn moves_alias(&mut self, token: &TokenWithSpan) -> bool {
        let Some(group) = self.open.last_mut() else { return false };
        let ends_list = is_among(token, "FROM WHERE UNION EXCEPT INTERSECT ORDER LIMIT")
            || matches!(token.token, Token::RParen | Token::EOF);
        if group.select_list == Some(0) {
            if let Some(alias) = group.alias.take_if(|_| ends_list || token.token == Token::Comma) {
                self.output.extend([TokenWithSpan::new(Token::make_keyword("AS"), alias.span), alias]);
            }
            let starts_item = self
                .output
                .last()
                .is_some_and(|last| last.token == Token::Comma || is_among(last, "SELECT DISTINCT"));
            if starts_item && self.input.pop_front_if(|next| next.token == Token::Colon).is_some() {
                group.alias = Some(token.clone());
                return true;
            }
        }
        group.select_list = match token.token {
            Token::LBracket | Token::LBrace => group.select_list.map(|open| open + 1),
            Token::RBracket | Token::RBrace => group.select_list.map(|open| open.saturating_sub(1)),
            _ if keyword(token) == Keyword::SELECT => Some(0),
            _ => group.select_list.filter(|_| !ends_list),
        };
        false
    }

    /// Spark joins two strings that stand side by side.
    fn extends_string(&mut self, token: &TokenWithSpan) -> bool {
        use Token::{DoubleQuotedString, SingleQuotedString};
        let is_qualifier = self.input.front().is_some_and(|next| matches!(next.token, Token::Period));
        let Some(last) = self.output.last_mut().filter(|_| !self.rules.is_modelled && !is_qualifier) else {
            return false;
        };
        let (
            SingleQuotedString(text) | DoubleQuotedString(text),
            SingleQuotedString(more) | DoubleQuotedString(more),
        ) = (&mut last.token, &token.token)
        else {
            return false;
        };
        text.push_str(more);
        last.span = last.span.union(&token.span);
        true
    }

    fn follows_parameters(&self) -> bool {
        let starts_argument = matches!(&self.output[..], [.., comma, _] if comma.token == Token::Comma);
        let ends_list = self.output.last().is_some_and(|last| last.token == Token::RParen);
        self.open.last().is_some_and(|group| group.takes_lambda) && (starts_argument || ends_list)
    }

    fn word(&mut self, mut token: TokenWithSpan) {
        use Keyword::*;
        let is_number =
            |at| matches!(self.input.get(at).map(|it: &TokenWithSpan| &it.token), Some(Token::Number(..)));
        match keyword(&token) {
            DIV => token.token = operator(super::DIV),
            GLOB => token.token = operator("GLOB"),
            // It is not rewritten, since parentheses around its right side would give it another meaning.
            IN if self.rules.in_searches_values && !self.opens(0) && !self.awaits_in() => {
                self.marks.approximate("`IN` without parentheses", &token);
                token.token = operator(&format!("{}IN", self.take_not()));
            }
            DISTINCT
                if self.rules.distinct_from_takes_all
                    && self.follows(&["FROM"])
                    && self.runs_into_logic() =>
            {
                self.marks
                    .approximate("`IS DISTINCT FROM` before `AND` or `OR`, without parentheses", &token);
            }
            LIKE | ILIKE if self.follows(&["ALL ANY SOME"]) && self.opens(1) => {
                let quantifier = self.input.pop_front().map(|word| word.to_string()).unwrap_or_default();
                token.token = operator(&format!("{}{token} {quantifier}", self.take_not()).to_uppercase());
            }
            _ if is_word(&token, IREGEXP) => {
                token.token = operator(if self.take_not().is_empty() { IREGEXP } else { NOT_IREGEXP });
            }
            _ if let Some(words) = self.synonym(&token) => {
                let made = |word| TokenWithSpan::new(Token::make_keyword(word), token.span);
                return self.output.extend(words.split(' ').map(made));
            }
            // `TABLE t` is a query.
            TABLE
                if !self.opens(0)
                    && self.output.last().is_none_or(|last| {
                        last.token == Token::LParen || is_among(last, "UNION ALL EXCEPT INTERSECT")
                    }) =>
            {
                token.token = Token::make_keyword("FROM");
            }
            // `(day + 30 days)`, as in DB2 and the TPC-DS specification.
            DAYS if self.input.front().is_some_and(|next| next.token == Token::RParen) => {
                if let [.., sign, count] = &self.output[..]
                    && matches!((&sign.token, &count.token), (Token::Plus | Token::Minus, Token::Number(..)))
                {
                    let interval = TokenWithSpan::new(Token::make_keyword("INTERVAL"), count.span);
                    self.output.insert(self.output.len() - 1, interval);
                }
            }
            LIMIT if is_number(0) && self.is_percentage(1) => {
                self.input.drain(..2);
                return self.marks.approximate("a LIMIT in percent", &token);
            }
            _ if self.opens(0) && is_word(&token, "current_query") => {
                self.marks.approximate("a call that returns the query's own text", &token);
            }
            LATERAL if self.follows(&["VIEW"]) => return self.lateral_view(token),
            DISTRIBUTE | CLUSTER | SORT if self.follows(&["BY"]) => return self.layout(token),
            TABLESAMPLE if self.opens(0) || self.opens(1) || is_number(0) => return self.sample(token),
            USING if self.follows(&["SAMPLE"]) => return self.sample(token),
            FOR if self.follows(&[TIME_TRAVEL, "AS", "OF"]) => return,
            _ if self.follows(&["AS", "OF"]) && is_among(&token, TIME_TRAVEL) => return self.version(),
            ASOF if self.follows(&["JOIN LEFT INNER"]) => return self.marks.approximate("ASOF JOIN", &token),
            _ if is_word(&token, "POSITIONAL") && self.follows(&["JOIN LEFT INNER"]) => {
                return self.marks.approximate("POSITIONAL JOIN", &token);
            }
            _ => {}
        }
        self.output.push(token);
    }

    /// Whether a coming token is `PERCENT`, or a `%` without a right operand.
    fn is_percentage(&self, at: usize) -> bool {
        let is_last =
            self.input.get(at + 1).is_none_or(|next| next.token == Token::RParen || is_among(next, "OFFSET"));
        is_last
            && self.input.get(at).is_some_and(|sign| sign.token == Token::Mod || is_among(sign, "PERCENT"))
    }

    /// Whether the operand after the next token ends at an `AND` or an `OR`.
    fn runs_into_logic(&self) -> bool {
        let mut depth = 0;
        let end = self.input.iter().skip(1).find(|token| {
            depth += depth_change(token);
            let ends =
                token.token == Token::Comma || is_among(token, "AND OR FROM WHERE JOIN GROUP HAVING UNION");
            depth < 0 || depth == 0 && ends
        });
        end.is_some_and(|token| is_among(token, "AND OR"))
    }

    /// Whether an `IN` here belongs to `FOR x IN xs` or `position(a IN b)`.
    fn awaits_in(&self) -> bool {
        matches!(&self.output[..], [.., word, _] if keyword(word) == Keyword::FOR)
            || self.open.last().is_some_and(|group| group.is_position)
    }

    /// The usual words for an operator of the dialect's own.
    fn synonym(&self, token: &TokenWithSpan) -> Option<&'static str> {
        let follows_value = self.output.last().is_some_and(|last| match &last.token {
            Token::Word(word) => !continues_query(word.keyword),
            other => !matches!(other, Token::Comma | Token::LParen),
        });
        let found = self.rules.synonyms.iter().find(|(word, _)| is_word(token, word));
        found.filter(|_| follows_value && !self.opens(0)).map(|&(_, words)| words)
    }

    fn take_not(&mut self) -> &'static str {
        self.output.pop_if(|last| keyword(last) == Keyword::NOT).map_or("", |_| "NOT ")
    }

    /// What follows `LATERAL` in `LATERAL VIEW [OUTER] function(…) [name] [AS] column, …`.
    fn lateral_view(&mut self, lateral: TokenWithSpan) {
        let made = |token: Token| TokenWithSpan::new(token, lateral.span);
        self.input.pop_front();
        let is_outer = self.take("OUTER").is_some();
        let name = self.input.iter().take(5).position(|token| token.token == Token::LParen).unwrap_or(0);
        let mut call: Vec<_> = self.input.drain(..name).collect();
        call.extend(self.take_group());
        self.marks.set(call[..].locate().start, Mark::LateralView { is_outer });
        let is_name = |token: &mut TokenWithSpan| matches!(&token.token, Token::Word(word) if !continues_query(word.keyword));
        call.push(made(Token::make_keyword("AS")));
        call.push(self.input.pop_front_if(is_name).unwrap_or_else(|| made(Token::make_word("", Some('`')))));
        let has_as = self.take("AS").is_some();
        if let Some(first) =
            self.input.pop_front_if(|next| has_as || is_name(next) && !is_among(next, "SORT CLUSTER"))
        {
            call.extend([made(Token::LParen), first]);
            while self.input.front().is_some_and(|next| next.token == Token::Comma) && self.input.len() > 1 {
                call.extend(self.input.drain(..2));
            }
            call.push(made(Token::RParen));
        }
        self.output.extend(["CROSS", "JOIN", "LATERAL"].map(|word| made(Token::make_keyword(word))));
        call.into_iter().rev().for_each(|token| self.input.push_front(token));
    }

    fn layout(&mut self, clause: TokenWithSpan) {
        let made = |token: Token| TokenWithSpan::new(token, clause.span);
        self.input.pop_front();
        if self.open.last_mut().is_some_and(|group| std::mem::replace(&mut group.has_layout, true)) {
            self.output.push(made(Token::Comma));
        } else {
            self.output.extend(["ORDER", "BY"].map(|word| made(Token::make_keyword(word))));
        }
        let name = format!("{} BY", clause.to_string().to_uppercase());
        self.output.extend([made(Token::Placeholder(name)), made(Token::Comma)]);
    }

    /// `TABLESAMPLE SYSTEM (10) REPEATABLE (1)`, `TABLESAMPLE (BUCKET 1 OUT OF 4)`, `USING SAMPLE 10%` and the like.
    fn sample(&mut self, first: TokenWithSpan) {
        self.take("SAMPLE");
        self.take("SYSTEM BERNOULLI RESERVOIR");
        let mut size = self.take_group();
        size.extend(self.input.pop_front_if(|next| matches!(next.token, Token::Number(..))));
        size.extend(
            self.input.pop_front_if(|next| next.token == Token::Mod || is_among(next, "PERCENT ROWS")),
        );
        self.take("REPEATABLE");
        self.take_group();
        let numbers: Vec<f64> = size.iter().filter_map(|token| token.to_string().parse().ok()).collect();
        let share = match numbers[..] {
            [part, whole] if part <= whole && whole > 0.0 => Some(part / whole),
            [percent] if !size.iter().any(|token| is_among(token, "ROWS")) => {
                Some((percent / 100.0).min(1.0))
            }
            _ => None,
        };
        if let Some((last, share)) = self.output.last().zip(share) {
            self.marks.set_share(last.locate().end, share);
        }
        self.marks.approximate("a sample", &first);
    }

    /// `VERSION AS OF 3` becomes part of the place of the table's name, and so is written with it.
    fn version(&mut self) {
        self.input.drain(..2);
        self.take("DATE TIMESTAMP");
        let mut value: Vec<_> = self.input.pop_front().into_iter().collect();
        value.extend(self.take_group());
        if let (Some(name), Some(last)) = (self.output.last_mut(), value.last()) {
            name.span = name.span.union(&last.span);
        }
    }
}

const TIME_TRAVEL: &str = "VERSION TIMESTAMP SYSTEM_TIME SYSTEM_VERSION";

fn operator(name: &str) -> Token {
    Token::CustomBinaryOperator(name.to_owned())
}

/// Whether a word is a plain name, though sqlparser would take it for another dialect's syntax.
fn is_foreign(word: Keyword, next: Option<&Token>) -> bool {
    use Keyword::*;
    matches!(word, MATCH | MEMBER | OPERATOR | OVERLAPS | RETURNING | HIGH_PRIORITY)
        || word == GLOB && !matches!(next, Some(Token::SingleQuotedString(_)))
        || word == WINDOW && !matches!(next, Some(Token::Word(name)) if !continues_query(name.keyword))
        || word == TOP && !matches!(next, Some(Token::Number(..)))
}
