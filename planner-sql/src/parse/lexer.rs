//! Cuts Impala's SQL into sqlparser's tokens.
//!
//! sqlparser's own tokenizer gives lines and columns where errors need bytes, makes a token of every
//! blank, and cannot stop at a limit.

use std::ops::Range;

use planner_core::Limit;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Whitespace};

use super::locate::span_of_bytes;
use crate::error::{At, Result, SqlError};

/// The tokens of a text. A hint is a [`Whitespace::MultiLineComment`] that holds the text after its `+`.
pub(super) fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    Limit::QUERY_BYTES.check(text.len()).at(&(0..0))?;
    let (mut lexer, mut tokens) = (Lexer { text, start: 0, end: 0, prompt_width: None }, Vec::new());
    while let Some(token) = lexer.next_token()? {
        Limit::TOKENS.check(tokens.len() + 1).at(&lexer.range())?;
        tokens.push(TokenWithSpan::new(token, span_of_bytes(lexer.range())));
    }
    Ok(tokens)
}

/// The keyword that a token spells, if any.
pub(super) fn keyword(token: &TokenWithSpan) -> Keyword {
    if let Token::Word(word) = &token.token { word.keyword } else { Keyword::NoKeyword }
}

/// Whether a token is this word without quotes, for words that sqlparser has no keyword for.
pub(super) fn is_word(token: &TokenWithSpan, wanted: &str) -> bool {
    matches!(&token.token, Token::Word(w) if w.quote_style.is_none() && w.value.eq_ignore_ascii_case(wanted))
}

/// 1 for `(`, -1 for `)`, and 0 for any other token.
pub(super) fn depth_change(token: &TokenWithSpan) -> i32 {
    i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen)
}

struct Lexer<'a> {
    text: &'a str,
    start: usize,
    end: usize,
    /// The columns before the `>` of the last prompt of impala-shell.
    prompt_width: Option<usize>,
}

impl<'a> Lexer<'a> {
    fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    fn rest(&self) -> &'a str {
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

    fn next_token(&mut self) -> Result<Option<Token>> {
        loop {
            // Byte-order marks and zero-width spaces come along with pasted text.
            self.take_while(|c| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
            self.start = self.end;
            if self.take_prompt() {
                continue;
            }
            let Some(comment) = self.comment()? else { break };
            if let Some(hint) = comment.trim_start_matches([' ', '\t']).strip_prefix('+') {
                return Ok(Some(Token::Whitespace(Whitespace::MultiLineComment(hint.to_owned()))));
            }
        }
        let Some(first) = self.take_char() else { return Ok(None) };
        Ok(Some(match first {
            '\'' => Token::SingleQuotedString(self.quoted(first)?),
            '"' => Token::DoubleQuotedString(self.quoted(first)?),
            '`' => Token::make_word(&self.quoted(first)?, Some(first)),
            '0'..='9' => self.number(),
            '.' if self.rest().starts_with(|c: char| c.is_ascii_digit()) && !self.follows_name() => {
                self.number()
            }
            _ if first.is_alphabetic() || first == '_' => self.word(),
            _ => self.symbol(first)?,
        }))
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

    fn comment(&mut self) -> Result<Option<&'a str>> {
        if self.take("--") {
            return Ok(Some(self.take_while(|c| c != '\n' && c != '\r')));
        }
        // What surrounds SQL in Markdown and in a terminal: a code fence, and a colour code.
        if self.take("```") {
            return Ok(Some(self.take_while(char::is_alphabetic)));
        }
        if self.take("\u{1b}[") {
            self.take_while(|c| c.is_ascii_digit() || c == ';');
            self.take_char();
            return Ok(Some(""));
        }
        if !self.take("/*") {
            return Ok(None);
        }
        let unclosed =
            || SqlError::new("this comment is never closed", &self.range()).help("end it with `*/`");
        let (comment, _) = self.rest().split_once("*/").ok_or_else(unclosed)?;
        self.end += comment.len() + "*/".len();
        Ok(Some(comment))
    }

    fn follows_name(&self) -> bool {
        self.text[..self.start].ends_with(|c| is_name_part(c) || c == '`')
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
        if !has_point && self.rest().starts_with(is_name_part) {
            return self.word();
        }
        Token::Number(self.text[self.range()].to_owned(), false)
    }

    /// The text up to the closing quote. A doubled quote is one; in a string a backslash escapes.
    fn quoted(&mut self, quote: char) -> Result<String> {
        let mut value = String::new();
        loop {
            value.push_str(self.take_while(|c| c != quote && (c != '\\' || quote == '`')));
            match self.take_char() {
                Some('\\') => self.escape(&mut value),
                Some(_) if self.rest().starts_with(quote) => value.extend(self.take_char()),
                Some(_) => return Ok(value),
                None => {
                    let error = SqlError::new("this quote is never closed", &(self.start..self.start + 1));
                    return Err(error.help(format!("end it with {quote}; a backslash is written \\\\")));
                }
            }
        }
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

    fn symbol(&mut self, first: char) -> Result<Token> {
        Ok(match first {
            ',' => Token::Comma,
            '(' => Token::LParen,
            ')' => Token::RParen,
            '.' => Token::Period,
            ';' => Token::SemiColon,
            '=' if self.take("=") => Token::Eq,
            '=' => Token::Eq,
            '<' if self.take("=>") => Token::Spaceship,
            '<' if self.take("=") => Token::LtEq,
            '<' if self.take(">") => Token::Neq,
            '<' => Token::Lt,
            '>' if self.take("=") => Token::GtEq,
            '>' => Token::Gt,
            '!' if self.take("=") => Token::Neq,
            '!' => Token::make_keyword("NOT"),
            '&' if self.take("&") => Token::make_keyword("AND"),
            '&' => Token::Ampersand,
            '|' if self.take("|") => Token::StringConcat,
            '|' => Token::Pipe,
            '^' => Token::Caret,
            '~' => Token::Tilde,
            '+' => Token::Plus,
            '-' => Token::Minus,
            '*' => Token::Mul,
            '/' => Token::Div,
            '%' => Token::Mod,
            '[' => Token::LBracket,
            ']' => Token::RBracket,
            ':' if self.take(":") => Token::DoubleColon,
            ':' => Token::Colon,
            _ => {
                let error = SqlError::new(format!("unexpected character {first:?}"), &self.range());
                return Err(match first {
                    '‘' | '’' | '“' | '”' => {
                        error.help("this is a typographic quote: write ' in its place")
                    }
                    '$' | '?' | '{' | '@' => error.help("put the value in place of the variable"),
                    '#' => error.help("a comment starts with `--`"),
                    _ => error,
                });
            }
        })
    }
}

/// The bytes before the `>` of the prompt that `text` starts with.
fn prompt_width(text: &str) -> Option<usize> {
    let host = text.strip_prefix('[')?.trim_start_matches(|c| is_name_part(c) || c == '.' || c == '-');
    let port = host.strip_prefix(':')?.trim_start_matches(|c: char| c.is_ascii_digit());
    let database = port.strip_prefix("] ")?.trim_start_matches(is_name_part);
    database.starts_with('>').then(|| text.len() - database.len())
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}
