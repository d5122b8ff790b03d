//! One line of a paste, freed from what shells, terminals and chat tools put around it.

use std::borrow::Cow;

/// A line, split into the tree's drawing and the text after it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    /// The bars before the text. A box's border and any indentation shift all lines of a plan alike, so
    /// counting bars finds the depth even where spaces were lost.
    pub depth: usize,
    /// Whether the drawing ends in `|--`.
    pub is_branch: bool,
    /// Whether anything stands before the text.
    pub has_margin: bool,
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn new(line: &'a str) -> Self {
        let body = line.trim_start_matches(['|', ' ', '-', '>']);
        let margin = &line[..line.len() - body.len()];
        let depth = margin.matches('|').count();
        let body = body.trim_end();
        Self {
            depth,
            is_branch: depth > 0 && margin.trim_end().ends_with('-'),
            has_margin: !margin.is_empty(),
            text: body.strip_suffix('|').unwrap_or(body).trim_end(),
        }
    }

    /// Whether it is empty, a spacer or a rule.
    pub fn is_blank(&self) -> bool {
        self.text.chars().all(|c| matches!(c, '+' | '-'))
    }
}

/// Undoes terminal escapes, typographic characters, a log's prefix, a result grid's row numbers and CSV quoting.
pub(super) fn clean(raw: &str) -> Cow<'_, str> {
    let raw = logged_message(raw).unwrap_or(raw);
    if raw.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'"') {
        return raw.into();
    }
    let is_number = |cell: &str| !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit());
    let raw = raw.split_once('\t').filter(|(cell, _)| is_number(cell)).map_or(raw, |(_, rest)| rest);
    let mut line = String::with_capacity(raw.len());
    let mut chars = raw.chars();
    while let Some(c) = chars.next() {
        match c {
            '\u{1b}' => _ = chars.find(char::is_ascii_alphabetic),
            '\u{ff1a}' => line.push(':'),
            '\u{2502}' | '\u{ff5c}' => line.push('|'),
            '\u{2013}' | '\u{2014}' | '\u{2500}' => line.push('-'),
            '\u{200b}' | '\u{feff}' => {}
            _ if c.is_whitespace() => line.push(' '),
            _ if c.is_control() => {}
            _ => line.push(c),
        }
    }
    match line.trim_end().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\"\"", "\"").into(),
        None => line.into(),
    }
}

/// What follows the date and the level in a line of a job's log: `[2024-05-01 10:00:00] {job.py:7} INFO - text`.
fn logged_message(line: &str) -> Option<&str> {
    let (year, rest) = line.trim_start_matches('[').split_at_checked(4)?;
    if !year.bytes().all(|byte| byte.is_ascii_digit()) || !rest.starts_with(['-', '/']) {
        return None;
    }
    let levels = ["INFO", "DEBUG", "WARNING", "WARN", "ERROR"];
    let (_, message) =
        levels.iter().filter_map(|level| rest.split_once(level)).min_by_key(|(head, _)| head.len())?;
    let message = message.trim_start_matches([']', ':']);
    Some([" - ", " -", " "].iter().find_map(|gap| message.strip_prefix(gap)).unwrap_or(message))
}

/// The rest of `text` after `prefix` in any letter case, trimmed.
pub(super) fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then(|| rest.trim())
}

/// The value of `name=value` in a line of such pairs.
pub(super) fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let is_separator = |c: char| matches!(c, ' ' | '(' | ')' | '[' | ']');
    let value = text.split(is_separator).find_map(|word| after(word, name)?.strip_prefix('='))?;
    Some(value.trim_end_matches(','))
}

/// The byte positions of `text` that are outside all brackets and quotes.
fn top_level(text: &str) -> impl Iterator<Item = usize> {
    let (mut depth, mut quote, mut is_escaped) = (0usize, None, false);
    text.char_indices().filter_map(move |(at, c)| {
        let is_outside = depth == 0 && quote.is_none();
        match (quote, c) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) if open == c => quote = None,
            (None, '\'' | '"' | '`') => quote = Some(c),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_outside.then_some(at)
    })
}

/// Splits an expression at the first `separator` outside brackets and quotes.
pub(super) fn split_outside<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    top_level(text).find_map(|at| Some((text[..at].trim(), after(&text[at..], separator)?)))
}

/// The items of a list of expressions.
pub(super) fn items(mut list: &str) -> Vec<&str> {
    let mut items = Vec::new();
    while let Some((item, rest)) = split_outside(list, ",") {
        items.push(item);
        list = rest;
    }
    items.push(list.trim());
    items.retain(|item| !item.is_empty());
    items
}
