//! Text as people paste it, and the lists of expressions in it.

use std::borrow::Cow;

/// Undoes terminal escapes, typographic characters, a log's prefix, a result grid's row numbers and CSV quoting.
pub(crate) fn clean(raw: &str) -> Cow<'_, str> {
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
pub(crate) fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then(|| rest.trim())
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
pub(crate) fn split_outside<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    top_level(text).find_map(|at| Some((text[..at].trim(), after(&text[at..], separator)?)))
}

/// The items of a list of expressions.
pub(crate) fn items(mut list: &str) -> Vec<&str> {
    let mut items = Vec::new();
    while let Some((item, rest)) = split_outside(list, ",") {
        items.push(item);
        list = rest;
    }
    items.push(list.trim());
    items.retain(|item| !item.is_empty());
    items
}

/// What the first square brackets hold, as far as the text goes.
pub(crate) fn bracketed(text: &str) -> Option<&str> {
    let inside = text.split_once('[')?.1.lines().next()?;
    let mut depth = 0usize;
    let end = inside.find(|c| {
        let closes = c == ']' && depth == 0;
        depth = (depth + usize::from(c == '[')).saturating_sub(usize::from(c == ']'));
        closes
    });
    Some(&inside[..end.unwrap_or(inside.len())])
}

/// At most so many characters of a text.
pub(crate) fn clipped(text: &str, length: usize) -> String {
    text.char_indices().nth(length).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
