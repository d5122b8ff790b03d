//! Finds the `SELECT`s of a script, and what its text alone says about editing them.

use std::ops::Range;

use itertools::Itertools;
use planner_core::Dialect;
use sqlparser::tokenizer::Token;

use super::Obstacle;
use super::from::{self, FromItem};
use super::hints::Syntax;
use super::tokens::Tokens;
use crate::dialect::Rules;
use crate::parse::tokenize_leniently;

/// A script, cut into the pieces that an edit may change.
#[derive(Debug)]
pub struct Outline<'a> {
    pub(super) text: &'a str,
    pub(super) syntax: &'static Syntax,
    blocks: Vec<Block>,
    /// The place, name and value of each `SET`. A `RESET` has no value, and no name if it resets all.
    settings: Vec<(usize, &'a str, Option<&'a str>)>,
}

/// One `SELECT`.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The bytes of its keyword.
    pub keyword: Range<usize>,
    /// The bytes of its statement.
    pub statement: Range<usize>,
    /// The items of its `FROM` clause; none if that cannot be cut.
    pub items: Vec<FromItem>,
    /// Whether it is all that stands in `IN (…)` or `EXISTS (…)`.
    pub is_membership_test: bool,
    /// Where `STRAIGHT_JOIN` would go, unless it is there.
    pub(super) keep_order_at: Option<usize>,
    /// The comments after `SELECT` whose hints name tables.
    pub(super) hint_comments: Vec<Range<usize>>,
    pub(super) frozen: Option<Obstacle>,
    pub(super) fixed_order: Option<Obstacle>,
    /// A function that it calls whose result depends on the order of its rows.
    pub(super) sees_row_order: Option<String>,
    /// Whether it has a hint that no join of its own takes, and that so reaches the join around it.
    pub(super) passes_hint_up: bool,
}

/// Functions whose result depends on the order of rows, or on the task that they are in.
const ORDER_DEPENDENT: &str = "first last first_value last_value any_value collect_list collect_set array_agg \
    group_concat string_agg listagg row_number lag lead ntile nth_value monotonically_increasing_id \
    spark_partition_id input_file_name input_file_block_start input_file_block_length \
    approx_percentile percentile_approx appx_median approx_top_k histogram_numeric sample tablesample";
/// The same, if they have a seed.
const RANDOM: &str = "rand randn random uniform randstr";
/// Functions of an array that do not show its order.
const ORDER_HIDING: &str =
    "sort_array array_sort size cardinality array_size array_contains array_max array_min";

impl<'a> Outline<'a> {
    /// Cuts a script. A statement that is no SQL has no blocks.
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let syntax = Syntax::of(dialect).unwrap_or(&Syntax::NONE);
        let mut outline = Self { text, syntax, blocks: Vec::new(), settings: Vec::new() };
        let tokens = tokenize_leniently(text, Rules::of(Some(dialect))).unwrap_or_default();
        for statement in tokens.split(|token| token.token == Token::SemiColon) {
            outline.add_statement(&Tokens::new(text, statement));
        }
        outline
    }

    /// The `SELECT`s, in the order of their keywords.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The position in [`blocks`](Self::blocks) of the one whose keyword starts at this byte.
    pub fn block_at(&self, keyword: usize) -> Option<usize> {
        self.blocks.binary_search_by_key(&keyword, |block| block.keyword.start).ok()
    }

    /// The value that the statements before a byte have set an option to.
    pub fn setting(&self, name: &str, before: usize) -> Option<&'a str> {
        let earlier = &self.settings[..self.settings.partition_point(|set| set.0 < before)];
        earlier.iter().rfind(|set| set.1.is_empty() || set.1.eq_ignore_ascii_case(name))?.2
    }

    /// Whether the engine orders the joins of a block by itself until the block is edited.
    pub fn needs_keyword_to_keep_order(&self, block: usize) -> bool {
        self.syntax.keep_order.is_some() && self.blocks[block].keep_order_at.is_some()
    }

    fn add_statement(&mut self, tokens: &Tokens) {
        let statement = tokens.span(0..tokens.len());
        if tokens.is(0, "SET RESET") {
            let rest = &self.text[tokens.span(1..tokens.len())];
            let (name, value) =
                rest.split_once('=').map_or((rest, None), |(name, value)| (name, Some(value.trim())));
            if value.is_some() || tokens.is(0, "RESET") {
                self.settings.push((statement.start, name.trim().trim_matches('`'), value));
            }
        }
        let starts_with = |words| (1..5).any(|at| tokens.is(at, words));
        let is_stored_view = tokens.is(0, "CREATE ALTER")
            && starts_with("VIEW")
            && (starts_with("GLOBAL") || !starts_with("TEMP TEMPORARY"));

        // The blocks that are open, each with its depth in parentheses.
        let (mut open, mut depth) = (Vec::<(usize, usize)>::new(), 0_usize);
        for at in 0..tokens.len() {
            match tokens.get(at) {
                Token::LParen => depth += 1,
                Token::RParen => {
                    open.pop_if(|block| block.1 == depth);
                    depth = depth.saturating_sub(1);
                }
                _ if tokens.is(at, "SELECT") => {
                    open.pop_if(|block| block.1 == depth);
                    open.push((self.blocks.len(), depth));
                    let mut block = Block { statement: statement.clone(), ..self.block(tokens, at) };
                    block.frozen = is_stored_view.then_some(Obstacle::StoredView).or(block.frozen);
                    self.blocks.push(block);
                }
                _ => {
                    let Some(&(block, _)) = open.last() else { continue };
                    let block = &mut self.blocks[block];
                    if lists_all_columns(tokens, at) {
                        block.fixed_order.get_or_insert(Obstacle::Star);
                    } else if sees_row_order(tokens, at) {
                        block.sees_row_order.get_or_insert_with(|| tokens.source(at..at + 1).to_owned());
                    }
                }
            }
        }
    }

    fn block(&self, tokens: &Tokens, select: usize) -> Block {
        let ends_block = |at| *tokens.get(at) == Token::RParen || tokens.is(at, "SELECT");
        let own = tokens.level(select + 1).take_while(|&at| !ends_block(at)).collect_vec();
        let from = own.iter().find(|&&at| tokens.is(at, "FROM") && !tokens.is(at - 1, "DISTINCT"));
        let (mut items, fixed_order) = from.and_then(|&from| from::cut(tokens, from)).unwrap_or_default();
        let names = items.iter().filter_map(|item| Some(item.name.as_ref()?.replace('`', "").to_lowercase()));
        if !names.collect_vec().iter().all_unique() {
            items.clear();
        }

        let comments = tokens.hints_after(select).iter().filter(|_| self.syntax.names_tables);
        let hint_comments =
            comments.filter(|&hint| self.text[hint.clone()].starts_with("/*+")).cloned().collect_vec();
        let frozen = self.syntax.read(self.text, &hint_comments, &mut items).err();
        let is_membership_test = *tokens.get(select.wrapping_sub(1)) == Token::LParen
            && tokens.is(select.wrapping_sub(2), "IN EXISTS")
            && !own.iter().any(|&at| tokens.is(at, "UNION INTERSECT EXCEPT MINUS"));
        let hints_only_table = matches!(&items[..], [only] if only.hint.is_some());

        let last_word = select + usize::from(tokens.is(select + 1, "DISTINCT ALL"));
        let has_keyword = self.syntax.keep_order.is_some_and(|keyword| {
            let mut comments = (select..=last_word).flat_map(|at| tokens.hints_after(at));
            (select + 1..=last_word + 2).any(|at| tokens.is(at, keyword))
                || comments.any(|hint| self.text[hint.clone()].to_uppercase().contains(keyword))
        });
        Block {
            keyword: tokens.span(select..select + 1),
            keep_order_at: (!has_keyword).then(|| tokens.span(select..last_word + 1).end),
            passes_hint_up: self.syntax.names_tables
                && (frozen.is_some() || hints_only_table && !is_membership_test),
            items,
            is_membership_test,
            hint_comments,
            frozen,
            fixed_order,
            ..Block::default()
        }
    }
}

/// Whether the token is a `*` for the columns of all tables, whose order someone can see. A variable may stand for
/// one, and a `PIVOT` has one.
fn lists_all_columns(tokens: &Tokens, at: usize) -> bool {
    let before = |steps| at.wrapping_sub(steps);
    let is_variable_item =
        tokens.is_variable(at) && (*tokens.get(at + 1) == Token::Comma || tokens.is(at + 1, "FROM"));
    let is_star = (*tokens.get(at) == Token::Mul || is_variable_item)
        && match tokens.get(before(1)) {
            Token::LParen => !tokens.is(before(2), "COUNT"),
            Token::Comma | Token::RBracket => true,
            _ => tokens.is(before(1), "SELECT DISTINCT ALL STRAIGHT_JOIN") && !tokens.is(before(3), "EXISTS"),
        };
    is_star || tokens.is(at, "PIVOT UNPIVOT")
}

/// Whether the token calls a function that sees the order of its rows, and is given none.
fn sees_row_order(tokens: &Tokens, at: usize) -> bool {
    if *tokens.get(at + 1) != Token::LParen {
        return false;
    }
    let mut after = tokens.skip(at + 1);
    if tokens.is(at, RANDOM) {
        return after > at + 3;
    }
    after += if tokens.is(after + 1, "NULLS") { 2 } else { 0 };
    let has_order = |open: usize| {
        tokens.level(open + 1).take_while(|&at| at < tokens.skip(open)).any(|at| tokens.is(at, "ORDER"))
    };
    tokens.is(at, ORDER_DEPENDENT)
        && !(has_order(at + 1)
            || tokens.is(after, "WITHIN")
            || tokens.is(after, "OVER") && (tokens.is_name(after + 1) || has_order(after + 1))
            || *tokens.get(at.wrapping_sub(1)) == Token::LParen
                && tokens.is(at.wrapping_sub(2), ORDER_HIDING))
}
