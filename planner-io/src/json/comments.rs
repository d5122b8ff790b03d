//! The comments and Markdown fences that people put in and around JSON.

use std::borrow::Cow;

use super::string_end;

/// Whether a text is meant as JSON rather than as SQL, which starts with a bracket only in a shell's prompt.
pub fn is_json(mut text: &str) -> bool {
    loop {
        text = text.trim_start();
        let Some(length) = comment_length(text.as_bytes()) else { break };
        text = &text[length..];
    }
    // A template's tags start with a brace too.
    text.strip_prefix('{').is_some_and(|rest| !rest.starts_with(['{', '%', '#']))
        || text.strip_prefix('[').is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

/// The text with spaces for its comments and fences. Every other byte keeps its place, so spans fit the original.
pub(crate) fn without_comments(text: &str) -> Cow<'_, str> {
    let (bytes, mut blanked, mut at) = (text.as_bytes(), String::new(), 0);
    while let Some(&byte) = bytes.get(at) {
        if byte == b'"' {
            at = string_end(bytes, at);
        } else if let Some(length) = comment_length(&bytes[at..]) {
            blanked.push_str(&text[blanked.len()..at]);
            blanked.extend(std::iter::repeat_n(' ', length));
            at += length;
        } else {
            at += 1;
        }
    }
    if blanked.is_empty() { text.into() } else { format!("{blanked}{}", &text[blanked.len()..]).into() }
}

/// The length of the comment or the fence that `text` starts with. One that never ends takes the rest.
fn comment_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'*', rest @ ..] => Some(memchr::memmem::find(rest, b"*/").map_or(text.len(), |end| end + 4)),
        [b'#', ..] | [b'/', b'/', ..] | [b'-', b'-', ..] => {
            Some(memchr::memchr(b'\n', text).unwrap_or(text.len()))
        }
        [b'`', b'`', b'`', rest @ ..] => {
            Some(3 + rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_become_as_many_spaces_and_strings_stay() {
        assert_eq!(without_comments("/*é*/{\"a//\\\"#\": -1} # x\n```"), "      {\"a//\\\"#\": -1}    \n   ");
    }

    #[test]
    fn the_first_sign_after_the_comments_decides() {
        assert!(is_json("```json\n// it's\n/* select */ {") && is_json("[[") && is_json("[{}]"));
        assert!(!is_json("-- {\nselect 1") && !is_json("[host:21000] > select 1") && !is_json("/* {"));
    }
}
