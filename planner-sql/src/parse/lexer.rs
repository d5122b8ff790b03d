//! Cuts SQL into sqlparser's tokens.
//!
//! sqlparser's own tokenizer gives lines and columns where errors need bytes, makes a token of every
//! blank, knows no variables, and cannot stop at a limit.

use std::ops::Range;
use std::sync::LazyLock;

use planner_core::Limit;
use rustc_hash::FxHashMap;
use sqlparser::keywords::{ALL_KEYWORDS, ALL_KEYWORDS_INDEX, Keyword};
use sqlparser::tokenizer::{Token, TokenWithSpan, Whitespace, Word};

use super::locate::span_of_bytes;
use super::variables::{Mention, Variables, reference_length};
use crate::dialect::{HintStyle, Rules};
use crate::error::{At, Result, SqlError};

/// The operators that not every dialect has, each before those that it starts with.
const RARE_OPERATORS: [&str; 21] = [
    "!~~*", "!~~", "!~*", "!~", "~~*", "~~", "~*", ">>>", ">>", "<<", "<->", "<@", "->>", "@>", "^@", "//",
    "**", "#>>", "#>", "?|", "?&",
];

/// The tokens of some bytes of a text. A hint is a [`Whitespace::MultiLineComment`] that holds what follows its `+`.
pub(super) fn tokenize(text: &str, range: Range<usize>, rules: &'static Rules) -> Result<Vec<TokenWithSpan>> {
    Limit::QUERY_BYTES.check(text.len()).at(&(0..0))?;
    let mut lexer = Lexer::new(&text[..range.end], rules, Variables::default());
    lexer.end = range.start;
    while lexer.advance()? {}
    lexer.fault.map_or(Ok(lexer.tokens), Err)
}

/// The tokens of a whole text, with a [`Token::Char`] for whatever is no SQL.
pub(crate) fn tokenize_leniently(text: &str, rules: &'static Rules) -> Result<Vec<TokenWithSpan>> {
    let (mut lexer, mut all) = (Lexer::new(text, rules, Variables::default()), Vec::new());
    while let Some((tokens, _)) = lexer.statement()? {
        all.extend(tokens);
        all.push(TokenWithSpan::new(Token::SemiColon, span_of_bytes(lexer.range())));
    }
    Ok(all)
}

/// The end of the call whose name starts at a byte.
pub(crate) fn end_of_call(text: &str, start: usize, rules: &'static Rules) -> usize {
    let (mut lexer, mut depth) = (Lexer::new(text, rules, Variables::default()), 0);
    lexer.end = start;
    while lexer.advance() == Ok(true) {
        let change = lexer.tokens.pop().as_ref().map_or(0, depth_change);
        depth += change;
        if change < 0 && depth == 0 {
            break;
        }
    }
    lexer.end
}

/// As [`Token::make_word`], which finds the keyword by a binary search that takes longer than the rest of the lexer.
fn plain_word(word: &str) -> Token {
    static KEYWORDS: LazyLock<FxHashMap<&str, Keyword>> =
        LazyLock::new(|| ALL_KEYWORDS.iter().copied().zip(ALL_KEYWORDS_INDEX.iter().copied()).collect());
    let keyword = KEYWORDS.get(&*word.to_ascii_uppercase()).copied().unwrap_or(Keyword::NoKeyword);
    Token::Word(Word { value: word.to_owned(), quote_style: None, keyword })
}

/// The keyword that a token spells, if any.
pub(super) fn keyword(token: &TokenWithSpan) -> Keyword {
    if let Token::Word(word) = &token.token { word.keyword } else { Keyword::NoKeyword }
}

/// Whether a token is this word without quotes, for words that sqlparser has no keyword for.
pub(super) fn is_word(token: &TokenWithSpan, wanted: &str) -> bool {
    matches!(&token.token, Token::Word(w) if w.quote_style.is_none() && w.value.eq_ignore_ascii_case(wanted))
}

/// Whether a token is one of these words, which have a space between them.
pub(super) fn is_among(token: &TokenWithSpan, words: &str) -> bool {
    let Token::Word(Word { value, quote_style: None, .. }) = &token.token else { return false };
    words.as_bytes().split(|&byte| byte == b' ').any(|word| word.eq_ignore_ascii_case(value.as_bytes()))
}

/// 1 for `(`, -1 for `)`, and 0 for any other token.
pub(super) fn depth_change(token: &TokenWithSpan) -> i32 {
    i32::from(matches!(token.token, Token::LParen)) - i32::from(matches!(token.token, Token::RParen))
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    pub(super) rules: &'static Rules,
    start: usize,
    pub(super) end: usize,
    /// The columns before the `>` of the last prompt of impala-shell.
    prompt_width: Option<usize>,
    /// The tokens of the current statement.
    pub(super) tokens: Vec<TokenWithSpan>,
    /// The tokens of all statements so far.
    count: usize,
    /// The first thing in the current statement that is no SQL.
    fault: Option<SqlError>,
    pub(super) variables: Variables,
    pub(super) mentions: Vec<Mention>,
    /// The bytes that came along with pasted text, and that no engine would take.
    pub(super) debris: Vec<Range<usize>>,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str, rules: &'static Rules, variables: Variables) -> Self {
        let (tokens, mentions) = (Vec::new(), Vec::new());
        Self {
            text,
            rules,
            start: 0,
            end: 0,
            prompt_width: None,
            tokens,
            count: 0,
            fault: None,
            variables,
            mentions,
            debris: Vec::new(),
        }
    }

    /// The tokens up to the next `;`, and the first fault among them. `None` at the end of the text.
    pub(super) fn statement(&mut self) -> Result<Option<(Vec<TokenWithSpan>, Option<SqlError>)>> {
        if self.rest().is_empty() {
            return Ok(None);
        }
        // Tokens are large to move, and have about four bytes of text each.
        self.tokens.reserve(self.rest().len().min(4096) / 4);
        while self.advance()? && self.tokens.pop_if(|last| matches!(last.token, Token::SemiColon)).is_none() {
            // A shell's commands take paths, in which `/*` starts no comment.
            if matches!(&self.tokens[..], [first] if is_among(first, "ADD DFS LIST SOURCE")) {
                self.take_while(|c| c != ';');
            }
        }
        Ok(Some((std::mem::take(&mut self.tokens), self.fault.take())))
    }

    pub(super) fn push(&mut self, token: Token) -> Result<()> {
        self.count += 1;
        Limit::TOKENS.check(self.count).at(&self.range())?;
        self.tokens.push(TokenWithSpan::new(token, span_of_bytes(self.range())));
        Ok(())
    }

    /// Notes a fault, and gives a token to go on with, since the statement may be one that is passed over.
    fn stumble(&mut self, error: SqlError) -> Token {
        self.fault.get_or_insert(error);
        Token::Char('?')
    }

    /// Takes a comment, a variable or a token. Returns false at the end of the text.
    pub(super) fn advance(&mut self) -> Result<bool> {
        self.end = self.text.len() - self.rest().trim_ascii_start().len();
        self.start = self.end;
        if let Some(word) = self.take_plain_word() {
            return self.push(plain_word(word)).map(|()| true);
        } else if self.rest().starts_with([',', '(', ')', '='])
            && let Some(first) = self.take_char()
        {
            let token = self.symbol(first);
            return self.push(token).map(|()| true);
        } else if self.take_debris() {
            self.debris.push(self.range());
            return Ok(true);
        } else if self.rules.dollar_quotes
            && let Some((text, _)) = self.rest().strip_prefix("$$").and_then(|rest| rest.split_once("$$"))
        {
            self.end += text.len() + "$$$$".len();
            return self.push(Token::SingleQuotedString(text.to_owned())).map(|()| true);
        } else if self.take_comment()? || self.take_variable()? {
            return Ok(true);
        }
        let Some(first) = self.take_char() else { return Ok(false) };
        let token = match first {
            '"' if !self.rules.double_quotes_are_names => {
                self.quoted(first, self.rules.backslash_escapes, Token::DoubleQuotedString)
            }
            '\'' => self.quoted(first, self.rules.backslash_escapes, Token::SingleQuotedString),
            '`' | '"' => self.quoted(first, false, |name| Token::make_word(&name, Some(first))),
            'r' | 'R' | 'e' | 'E' if self.take("'") => {
                self.quoted('\'', first.eq_ignore_ascii_case(&'e'), Token::SingleQuotedString)
            }
            'x' | 'X' if self.take("'") => self.quoted('\'', false, Token::Placeholder),
            '0'..='9' => self.number(),
            '.' if self.rest().starts_with(|c: char| c.is_ascii_digit()) && !self.follows_name() => {
                self.number()
            }
            _ if first.is_alphabetic() || first == '_' => self.word(),
            _ => self.symbol(first),
        };
        self.push(token).map(|()| true)
    }

    pub(super) fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.end..]
    }

    fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !accepts(c)).unwrap_or(rest.len());
        self.end += length;
        &rest[..length]
    }

    fn take(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.end += if found { prefix.len() } else { 0 };
        found
    }

    fn take_char(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.end += c.len_utf8())
    }

    /// Most tokens are words that no variable or quote follows, and are quick to tell.
    fn take_plain_word(&mut self) -> Option<&'a str> {
        let rest = Some(self.rest()).filter(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic()))?;
        let length = rest.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
        let word = rest[length..].starts_with([' ', '\n', ',', '(', ')', '.']).then(|| &rest[..length])?;
        self.end += length;
        Some(word)
    }

    /// Takes what surrounds SQL in Markdown and in a terminal: a code fence, a colour code, an odd space or a prompt.
    fn take_debris(&mut self) -> bool {
        if self.take("```") {
            self.take_while(char::is_alphabetic);
        } else if self.take("\u{1b}[") {
            self.take_while(|c| c.is_ascii_digit() || c == ';');
            self.take_char();
        } else {
            self.take_while(|c| {
                c.is_whitespace() && !c.is_ascii_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
            });
        }
        self.end > self.start || self.take_prompt()
    }

    /// Takes a prompt such as `[host:21000] default>`, or the `>` right below it that continues a statement.
    fn take_prompt(&mut self) -> bool {
        let (before, rest) = self.text.split_at(self.end);
        if !rest.starts_with(['[', '>']) {
            return false;
        }
        let line_start = before.trim_end_matches(' ');
        if !line_start.is_empty() && !line_start.ends_with(['\n', '\r']) {
            return false;
        }
        let indent = before.len() - line_start.len();
        let Some(width) = prompt_width(rest) else {
            return self.prompt_width == Some(indent) && self.take(">");
        };
        self.prompt_width = Some(indent + width);
        self.end += width + ">".len();
        true
    }

    fn take_comment(&mut self) -> Result<bool> {
        // A notebook's cells need no semicolons.
        if self.take("-- COMMAND ----------") {
            return self.push(Token::SemiColon).map(|()| true);
        }
        let Some(comment) = self.comment() else { return Ok(false) };
        let hint = match self.rules.hints {
            HintStyle::AfterJoin => comment.trim_start_matches([' ', '\t']).strip_prefix('+'),
            HintStyle::AfterSelect if self.text[self.start..].starts_with("/*") => comment.strip_prefix('+'),
            _ => None,
        };
        if let Some(hint) = hint {
            self.push(Token::Whitespace(Whitespace::MultiLineComment(hint.to_owned())))?;
        }
        Ok(true)
    }

    fn comment(&mut self) -> Option<&'a str> {
        if self.take("--") {
            return Some(self.take_while(|c| c != '\n' && c != '\r'));
        }
        if !self.take("/*") {
            return None;
        }
        let (opening, mut depth) = (self.range(), 1);
        while depth > 0 {
            self.take_while(|c| c != '*' && c != '/');
            if self.take("*/") {
                depth -= 1;
            } else if self.rules.nested_comments && self.take("/*") {
                depth += 1;
            } else if self.take_char().is_none() {
                self.stumble(
                    SqlError::new("this comment is never closed", &opening).help("end it with `*/`"),
                );
                return Some("");
            }
        }
        Some(&self.text[opening.end..self.end - "*/".len()])
    }

    fn follows_name(&self) -> bool {
        self.text[..self.start].ends_with(|c| is_name_part(c) || "`\"}".contains(c))
    }

    fn word(&mut self) -> Token {
        self.take_while(is_name_part);
        Token::make_word(&self.text[self.range()], None)
    }

    /// A number, or a name that starts with a digit, such as `7day_avg`.
    fn number(&mut self) -> Token {
        self.end = self.start;
        self.take_while(|c| c.is_ascii_digit());
        let has_point = self.take(".");
        self.take_while(|c| c.is_ascii_digit());
        if let Some(exponent) = self.rest().strip_prefix(['e', 'E']) {
            let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            if digits.starts_with(|c: char| c.is_ascii_digit()) {
                self.end = self.text.len() - digits.len();
                self.take_while(|c| c.is_ascii_digit());
            }
        }
        let (digits, rest) = (&self.text[self.range()], self.rest());
        let suffix = &rest[..rest.find(|c| !is_name_part(c)).unwrap_or(rest.len())];
        let is_suffix = |known| suffix.eq_ignore_ascii_case(known);
        if self.rules.number_suffixes && ["L", "S", "Y", "D", "F", "BD"].into_iter().any(is_suffix) {
            self.end += suffix.len();
        } else if suffix.starts_with('_')
            && suffix.chars().all(|c| c == '_' || c.is_ascii_digit())
            && !self.rules.is_modelled
        {
            self.end += suffix.len();
            return Token::Number(format!("{digits}{}", suffix.replace('_', "")), false);
        } else if !has_point && !suffix.is_empty() {
            return self.word();
        }
        Token::Number(digits.to_owned(), false)
    }

    /// The text up to the closing quote, with the values of its variables. A doubled quote is one.
    fn quoted(&mut self, quote: char, escapes: bool, token: impl FnOnce(String) -> Token) -> Token {
        let (mut value, opened) = (String::new(), self.end);
        loop {
            value.push_str(self.take_while(|c| c != quote && !"\\${".contains(c)));
            if let Some(length) = reference_length(self.rest(), false) {
                value.push_str(&self.take_reference(length));
                continue;
            }
            match self.take_char() {
                Some('\\') if escapes => self.escape(&mut value),
                Some(other) if other != quote => value.push(other),
                Some(_) if self.rest().starts_with(quote) => value.extend(self.take_char()),
                Some(_) => return token(value),
                None => break,
            }
        }
        let error = SqlError::new("this quote is never closed", &(opened - 1..opened));
        // `SET mapred.job.name=Ann's job` is whole.
        if self.tokens.first().is_some_and(|first| keyword(first) == Keyword::SET) {
            self.end = opened;
        }
        let backslash = if escapes { "; a backslash is written \\\\" } else { "" };
        self.stumble(error.help(format!("end it with {quote}{backslash}")))
    }

    /// Adds what follows a backslash, as Impala reads it. `\%` and `\_` stay as they are, for `LIKE`.
    fn escape(&mut self, value: &mut String) {
        let code = |digits: Option<&str>, radix| {
            let digits = digits.filter(|digits| digits.chars().all(|c| c.is_digit(radix)))?;
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)
        };
        let rest = self.rest();
        let octal = code(rest.get(..3), 8).filter(char::is_ascii).map(|found| (found, "000".len()));
        let unicode =
            code(rest.strip_prefix('u').and_then(|hex| hex.get(..4)), 16).map(|found| (found, "u0000".len()));
        if let Some((found, length)) = octal.or(unicode) {
            self.end += length;
            return value.push(found);
        }
        match self.take_char() {
            Some('n') => value.push('\n'),
            Some('r') => value.push('\r'),
            Some('t') => value.push('\t'),
            Some('b') => value.push('\u{8}'),
            Some('Z') => value.push('\u{1a}'),
            Some('0') => value.push('\0'),
            Some(wildcard @ ('%' | '_')) => value.extend(['\\', wildcard]),
            other => value.extend(other),
        }
    }

    fn symbol(&mut self, first: char) -> Token {
        let whole = &self.text[self.start..];
        if !"(),.=".contains(first)
            && let Some(operator) = RARE_OPERATORS.into_iter().find(|operator| whole.starts_with(operator))
            // In `a//* why */2` a comment starts.
            && !whole.starts_with("//*")
        {
            self.end = self.start + operator.len();
            return Token::CustomBinaryOperator(operator.to_owned());
        }
        match first {
            ',' => Token::Comma,
            '(' => Token::LParen,
            ')' => Token::RParen,
            '.' => Token::Period,
            ';' => Token::SemiColon,
            '=' if self.take("=") => Token::Eq,
            '=' if self.take(">") => Token::RArrow,
            '=' => Token::Eq,
            '<' if self.take("=>") => Token::Spaceship,
            '<' if self.take("=") => Token::LtEq,
            '<' if self.take(">") => Token::Neq,
            '<' => Token::Lt,
            '>' if self.take("=") => Token::GtEq,
            '>' => Token::Gt,
            '!' if self.take("=") => Token::Neq,
            '!' => Token::make_keyword("NOT"),
            '&' if self.take("&") => match self.rules.is_modelled {
                true => Token::make_keyword("AND"),
                false => Token::CustomBinaryOperator("&&".to_owned()),
            },
            '&' => Token::Ampersand,
            '|' if self.take("|") => Token::StringConcat,
            '|' => Token::Pipe,
            '^' => Token::Caret,
            '~' => Token::Tilde,
            '+' => Token::Plus,
            '-' if self.take(">") => Token::Arrow,
            '-' => Token::Minus,
            '*' => Token::Mul,
            '/' => Token::Div,
            '%' => Token::Mod,
            '[' => Token::LBracket,
            ']' => Token::RBracket,
            ':' if self.take(":") => Token::DoubleColon,
            ':' if self.take("=") => Token::Assignment,
            ':' => Token::Colon,
            '{' => Token::LBrace,
            '}' => Token::RBrace,
            '?' => Token::Placeholder("?".to_owned()),
            _ => {
                let error = SqlError::new(format!("unexpected character {first:?}"), &self.range());
                self.stumble(match first {
                    '‘' | '’' | '“' | '”' => {
                        error.help("this is a typographic quote: write ' in its place")
                    }
                    '$' | '@' => error.help("write a variable as ${name}"),
                    '#' => error.help("a comment starts with `--`"),
                    _ => error,
                })
            }
        }
    }
}

/// The bytes before the `>` of the prompt that `text` starts with.
fn prompt_width(text: &str) -> Option<usize> {
    let host = text.strip_prefix('[')?.trim_start_matches(|c| is_name_part(c) || c == '.' || c == '-');
    let port = host.strip_prefix(':')?.trim_start_matches(|c: char| c.is_ascii_digit());
    let database = port.strip_prefix("] ")?.trim_start_matches(is_name_part);
    database.starts_with('>').then(|| text.len() - database.len())
}

pub(super) fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}
