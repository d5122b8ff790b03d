//! Splits a paste into SQL tokens. A paste has prompts, boxes and prose between its statements, so unlike an
//! SQL tokenizer this one takes any text, and no quote reaches past its line.

use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub span: Range<usize>,
    /// As written, quotes and all.
    pub text: &'a str,
}

impl<'a> Token<'a> {
    pub(super) fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    /// The name that a word or a quoted identifier stands for.
    pub(super) fn name(&self) -> Option<&'a str> {
        let quoted = ['`', '"'].iter().find_map(|&quote| self.text.strip_prefix(quote)?.strip_suffix(quote));
        quoted.or(self.text.starts_with(is_word).then_some(self.text)).filter(|name| !name.trim().is_empty())
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "_$".contains(c)
}

/// The tokens, without comments, the bars of a box, and the shell's `>` before a continued line.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let last_comment_end = text.rfind("*/");
    let (mut at, mut starts_line) = (0, true);
    std::iter::from_fn(move || {
        loop {
            let rest = &text[at..];
            let first = rest.chars().next()?;
            let (length, is_token) = match first {
                '-' if rest.starts_with("--") => (rest.find('\n').unwrap_or(rest.len()), false),
                '/' if rest.starts_with("/*") && last_comment_end > Some(at + 1) => {
                    (rest[2..].find("*/").map_or(2, |end| end + 4), false)
                }
                // Spark's `show()` writes the end of a line so.
                '\\' if rest.starts_with("\\n") => (2, false),
                '>' if starts_line && rest.starts_with("> ") => (1, false),
                '\'' | '"' | '`' => (quoted_length(rest, first), true),
                _ if is_word(first) => (rest.find(|c| !is_word(c)).unwrap_or(rest.len()), true),
                _ => (first.len_utf8(), !first.is_whitespace() && !"|│".contains(first)),
            };
            starts_line = first == '\n' || starts_line && !is_token;
            at += length;
            if is_token {
                return Some(Token { span: at - length..at, text: &rest[..length] });
            }
        }
    })
}

fn quoted_length(text: &str, quote: char) -> usize {
    // `impala-shell -B` and `-q` put a whole statement in quotes.
    if text.get(1..8).is_some_and(|start| start.eq_ignore_ascii_case("create ")) && quote == '"' {
        return 1;
    }
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' => return at,
            '\\' => _ = chars.next(),
            _ if c == quote => return at + 1,
            _ => {}
        }
    }
    text.len()
}

pub(super) fn qualified_name<'a>(tokens: &'a [Token<'a>]) -> Option<(String, &'a [Token<'a>])> {
    let (first, mut rest) = tokens.split_first()?;
    let mut name = first.name()?.to_owned();
    while let Some([part, tail @ ..]) = after(rest, &["."]) {
        name.extend([".", part.name()?]);
        rest = tail;
    }
    Some((name, rest))
}

/// The tokens after `words`, if they start with them.
pub(super) fn after<'a>(tokens: &'a [Token<'a>], words: &[&str]) -> Option<&'a [Token<'a>]> {
    let (start, rest) = tokens.split_at_checked(words.len())?;
    start.iter().zip(words).all(|(token, word)| token.is(word)).then_some(rest)
}
