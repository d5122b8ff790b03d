//! Cuts a `FROM` clause into the pieces that can move.
//!
//! ```text
//!   -- who bought it                                   the comment above
//!   LEFT JOIN  customers c  ON c.id = o.customer  -- may be gone
//!   operator   table        constraint            the comment after
//! ```

use std::ops::Range;

use planner_core::plan::JoinMode;
use sqlparser::tokenizer::Token;

use super::Obstacle;
use super::tokens::Tokens;

/// A table, a view or a subquery in a `FROM` clause.
#[derive(Clone, Debug)]
pub struct FromItem {
    /// Its alias or its name as written, if a hint can name it by that.
    pub name: Option<String>,
    /// The mode that a hint asks for its join.
    pub hint: Option<JoinMode>,
    pub(super) join: Operator,
    pub(super) operator: Range<usize>,
    /// The hints between the operator and the table.
    pub(super) inline_hints: Vec<Range<usize>>,
    pub(super) table: Range<usize>,
    /// From the end of the table to the end of its `ON` or `USING`.
    pub(super) constraint: Range<usize>,
    /// The lines of comments above it, if it starts its line.
    pub(super) above: Option<Range<usize>>,
    /// The rest of its line, if only a comment can be there.
    pub(super) after: Option<Range<usize>>,
}

/// What brings a table into its `FROM` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    From,
    Comma,
    Cross,
    Inner,
    /// A left outer, semi or anti join, which commutes with inner joins.
    Left,
    Other,
}

impl FromItem {
    /// Whether its comments would fit where another item stands.
    pub(super) fn fits(&self, place: &Self) -> bool {
        let has_room = |comment: &Option<Range<usize>>, room: &Option<_>| {
            room.is_some() || comment.as_ref().is_none_or(Range::is_empty)
        };
        has_room(&self.above, &place.above) && has_room(&self.after, &place.after)
    }
}

const MODIFIERS: &str = "INNER CROSS LEFT RIGHT FULL OUTER SEMI ANTI NATURAL";
const NEXT_CLAUSES: &str = "WHERE HAVING QUALIFY WINDOW LIMIT OFFSET FETCH UNION INTERSECT EXCEPT MINUS";

/// The items after the `FROM` at `from`, and what fixes their order; `None` if the clause cannot be cut.
pub(super) fn cut(tokens: &Tokens, from: usize) -> Option<(Vec<FromItem>, Option<Obstacle>)> {
    let ends_clause = |&at: &usize| {
        *tokens.get(at) == Token::RParen
            || tokens.is(at, NEXT_CLAUSES)
            || tokens.is(at + 1, "BY")
            || tokens.is(at, "LATERAL") && tokens.is(at + 1, "VIEW")
    };
    let end = tokens.level(from + 1).find(ends_clause).unwrap_or(tokens.len());
    let level = |start, end| tokens.level(start).take_while(move |&at| at < end);
    let joins = level(from + 1, end).filter(|&at| *tokens.get(at) == Token::Comma || tokens.is(at, "JOIN"));
    let with_modifiers = |at: usize| {
        let modifiers =
            (from..at).rev().take_while(|&word| tokens.is(at, "JOIN") && tokens.is(word, MODIFIERS));
        modifiers.last().unwrap_or(at)..at + 1
    };
    let operators: Vec<_> = std::iter::once(from..from + 1).chain(joins.map(with_modifiers)).collect();

    let (mut items, mut fixed) = (Vec::<FromItem>::new(), None);
    for (position, operator) in operators.iter().enumerate() {
        let end = operators.get(position + 1).map_or(end, |next| next.start);
        let mut inline_hints = tokens.hints_after(operator.end - 1).to_vec();
        let mut start = operator.end;
        if *tokens.get(start) == Token::LBracket {
            start = (start..end).find(|&at| *tokens.get(at) == Token::RBracket)? + 1;
            inline_hints.push(tokens.span(operator.end..start));
        }
        let constraint = level(start, end).find(|&at| tokens.is(at, "ON USING")).unwrap_or(end);
        let (table, operator_span) = (tokens.span(start..constraint), tokens.span(operator.clone()));
        let previous_end = items.last().map_or(0, |item| item.constraint.end);
        // The tokens of one variable share their bytes, and cannot be parted.
        let is_apart = previous_end <= operator_span.start
            && operator_span.end <= table.start
            && (constraint == end || table.end <= tokens.span(constraint..end).start);
        if start >= constraint || !is_apart {
            return None;
        }
        let join = kind(tokens, operator.clone());
        let name = name(tokens, start..constraint);
        let why_fixed = [
            (join == Operator::Other, "a right, full or natural join"),
            (constraint < end && tokens.is(constraint, "USING"), "a join with USING"),
            (name.is_none(), "a FROM item that is no plain table or named subquery"),
        ];
        fixed = fixed.or(why_fixed.into_iter().find_map(|(applies, why)| applies.then_some(why)));
        let constraint = table.end..tokens.span(start..end).end;
        let (operator, above, after) = (operator_span, None, None);
        items.push(FromItem {
            name,
            hint: None,
            join,
            operator,
            inline_hints,
            table,
            constraint,
            above,
            after,
        });
    }
    let commas = items.iter().filter(|item| item.join == Operator::Comma).count();
    let fixed = fixed.or((1..items.len() - 1).contains(&commas).then_some("both commas and JOIN"));
    // A template's tags are no tokens, and a table must not leave the `{% if %}` that it stands in.
    let up_to_next_clause = tokens.span(from..(end + 1).min(tokens.len()));
    let fixed = fixed.or(tokens.text[up_to_next_clause].contains("{%").then_some("a template's tag"));
    find_comments(tokens.text, &mut items);
    Some((items, fixed.map(Obstacle::Join)))
}

fn kind(tokens: &Tokens, operator: Range<usize>) -> Operator {
    let has = |words| operator.clone().any(|at| tokens.is(at, words));
    let kinds = [
        ("FROM", Operator::From),
        ("RIGHT FULL NATURAL", Operator::Other),
        ("LEFT SEMI ANTI", Operator::Left),
        ("CROSS", Operator::Cross),
        ("JOIN", Operator::Inner),
    ];
    kinds.into_iter().find_map(|(words, kind)| has(words).then_some(kind)).unwrap_or(Operator::Comma)
}

/// The name in `db.name`, `db.table [AS] name` or `(query) [AS] name [(columns)]`.
fn name(tokens: &Tokens, table: Range<usize>) -> Option<String> {
    let mut last = table.start;
    while *tokens.get(last + 1) == Token::Period {
        last += 2;
    }
    let rest = tokens.skip(last);
    let alias = rest + usize::from(tokens.is(rest, "AS"));
    let has_columns = *tokens.get(alias + 1) == Token::LParen && tokens.skip(alias + 1) == table.end;
    let name = if rest == table.end { last } else { alias };
    let is_plain = name + 1 == table.end || has_columns;
    let written = tokens.source(name..name + 1);
    let fits_in_comment = !written.contains("*/") && !written.contains("/*");
    (is_plain && fits_in_comment && tokens.is_name(name) && !tokens.is(table.start, "LATERAL"))
        .then(|| written.to_owned())
}

fn find_comments(text: &str, items: &mut [FromItem]) {
    const BLANKS: [char; 2] = [' ', '\t'];
    const LINE_ENDS: [char; 2] = ['\n', '\r'];
    let line_start = |at: usize| {
        let before = text[..at].trim_end_matches(BLANKS);
        before.ends_with(LINE_ENDS).then_some(before.len())
    };
    let next_line = |rest: &str| {
        let rest = rest.trim_start_matches(BLANKS);
        rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(LINE_ENDS)).map(|line| text.len() - line.len())
    };
    // Where the lines above the next item start.
    let mut free = items.first().and_then(|first| next_line(&text[first.operator.end..]));
    for position in 0..items.len() {
        let comma = items.get(position + 1).filter(|next| next.join == Operator::Comma);
        let comma = comma.map(|next| next.operator.clone());
        let item = &mut items[position];
        let own_line =
            line_start(item.table.start).filter(|_| matches!(item.join, Operator::From | Operator::Comma));
        item.above = own_line.or_else(|| line_start(item.operator.start)).map(|line| {
            let start = free.filter(|&free| free <= line && !(free..line).contains(&item.operator.start));
            start.filter(|&start| !text[start..line].trim().is_empty()).unwrap_or(line)..line
        });

        let end = item.constraint.end;
        let end = comma
            .filter(|comma| text[end..comma.start].trim_matches(BLANKS).is_empty())
            .map_or(end, |c| c.end);
        let rest = text[end..].trim_start_matches(BLANKS);
        let comment = match rest.strip_prefix("/*") {
            Some(inside) => {
                inside.find("*/").filter(|&at| !inside[..at].contains("/*")).map_or(0, |at| at + 4)
            }
            None if rest.starts_with("--") => rest.find(LINE_ENDS).unwrap_or(rest.len()),
            None => 0,
        };
        let beyond = rest[comment..].trim_start_matches(BLANKS);
        let comment_end = if comment == 0 { end } else { text.len() - rest.len() + comment };
        item.after = (beyond.is_empty() || beyond.starts_with(LINE_ENDS)).then_some(end..comment_end);
        free = next_line(beyond);
    }
}
