//! The tokens of one statement, with its parentheses matched and its hints set aside.

use std::ops::Range;

use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::parse::Locate;

pub(super) struct Tokens<'a> {
    pub text: &'a str,
    list: Vec<&'a TokenWithSpan>,
    /// For each token, the position after it; for a `(`, after its `)`.
    next: Vec<usize>,
    hints: Vec<Range<usize>>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, statement: &'a [TokenWithSpan]) -> Self {
        let (hints, list): (Vec<_>, Vec<_>) =
            statement.iter().partition(|token| matches!(token.token, Token::Whitespace(_)));
        let (mut next, mut open) = (Vec::from_iter(1..=list.len()), Vec::new());
        for (at, token) in list.iter().enumerate() {
            match token.token {
                Token::LParen => open.push(at),
                Token::RParen if let Some(start) = open.pop() => next[start] = at + 1,
                _ => {}
            }
        }
        Self { text, list, next, hints: hints.into_iter().map(Locate::locate).collect() }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// `EOF` past either end, so that `at.wrapping_sub(1)` needs no check.
    pub fn get(&self, at: usize) -> &Token {
        self.list.get(at).map_or(&Token::EOF, |token| &token.token)
    }

    /// Whether the token is one of these words, without quotes and not as the `b` of `a.b`.
    pub fn is(&self, at: usize, words: &str) -> bool {
        matches!(self.get(at), Token::Word(word) if word.quote_style.is_none()
            && words.split(' ').any(|wanted| wanted.eq_ignore_ascii_case(&word.value)))
            && *self.get(at.wrapping_sub(1)) != Token::Period
    }

    pub fn is_name(&self, at: usize) -> bool {
        matches!(self.get(at), Token::Word(_))
    }

    pub fn is_variable(&self, at: usize) -> bool {
        self.is_name(at) && self.source(at..at + 1).starts_with(['$', '{'])
    }

    /// The position after a token, or after the parentheses that it opens.
    pub fn skip(&self, at: usize) -> usize {
        self.next.get(at).copied().unwrap_or(at + 1)
    }

    /// The positions from `start` on, without what is in parentheses.
    pub fn level(&self, start: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |&at| Some(self.skip(at))).take_while(|&at| at < self.len())
    }

    /// The bytes of a run of tokens.
    pub fn span(&self, tokens: Range<usize>) -> Range<usize> {
        self.list.get(tokens).unwrap_or_default().locate()
    }

    pub fn source(&self, tokens: Range<usize>) -> &'a str {
        &self.text[self.span(tokens)]
    }

    /// The bytes of each hint comment between a token and the next.
    pub fn hints_after(&self, at: usize) -> &[Range<usize>] {
        let before = |at: usize| {
            let start = self.list.get(at).map_or(usize::MAX, |token| token.locate().start);
            self.hints.partition_point(|hint| hint.start < start)
        };
        &self.hints[before(at)..before(at + 1)]
    }
}
