//! Variables and templates: `${name}` as Hive, Spark and impala-shell have it, and the Jinja of dbt and Airflow.
//!
//! A variable is replaced by its value, whose tokens all get the variable's place in the text. One without a value
//! stays in its string or its name, and is an unknown constant if it stands alone.

use std::ops::Range;

use rustc_hash::FxHashMap;
use sqlparser::tokenizer::Token;

use super::lexer::{Lexer, is_name_part, tokenize};
use crate::error::Result;

/// A value can be set from others, and so double with each `SET`.
const LONGEST_VALUE: usize = 1 << 16;

/// The macros of dbt that stand for more than a value, each with SQL to plan in its place.
const MACROS: [(&str, &str); 2] = [("dbt_utils.group_by", "GROUP BY ALL"), ("dbt_utils.star", "*")];

/// The values of variables.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    values: FxHashMap<String, String>,
    /// The bytes of all values that were put in so far.
    expanded: usize,
}

impl Variables {
    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.values.insert(key(name), value.to_owned());
    }

    /// Records `SET name=value`, whose value may hold other variables.
    pub(super) fn assign(&mut self, name: &str, mut value: &str) {
        let mut expanded = String::new();
        while let Some(start) = value.find("${").filter(|_| expanded.len() <= LONGEST_VALUE) {
            let end = start + reference_length(&value[start..], false).unwrap_or(1);
            expanded += &value[..start];
            expanded += self.value(&value[start..end]).unwrap_or(&value[start..end]);
            value = &value[end..];
        }
        self.set(name, &(expanded + value));
    }

    fn value<'a>(&'a self, reference: &'a str) -> Option<&'a str> {
        let (name, default) = name_and_default(reference);
        let has_room = self.expanded <= planner_core::Limit::QUERY_BYTES.most;
        self.values.get(&key(name)).map(String::as_str).or(default).filter(|_| has_room)
    }
}

/// A name without the namespace that says who defines it.
fn key(name: &str) -> String {
    let name = name.trim().to_lowercase();
    let namespaces = ["var:", "hivevar:", "hiveconf:", "sparkconf:", "spark:", "env:", "system:"];
    namespaces.iter().find_map(|namespace| name.strip_prefix(namespace)).unwrap_or(&name).to_owned()
}

/// The place of a variable, or of a template's tag.
#[derive(Clone, Debug)]
pub(crate) struct Mention {
    pub(crate) span: Range<usize>,
    /// Its name, if it has no value.
    pub(crate) unset: Option<String>,
    /// Whether it is, or is part of, one token.
    pub(crate) is_one_token: bool,
}

/// The bytes of the variable that `text` starts with. Outside quotes, `$name` and `{name}` are variables too.
pub(super) fn reference_length(text: &str, is_bare: bool) -> Option<usize> {
    let name_length = |text: &str| text.find(|c| !is_name_part(c) || c == '$').unwrap_or(text.len());
    // A bound keeps a text full of `{{` from taking quadratic time.
    let near = &text[..text.floor_char_boundary(4096)];
    match text.as_bytes() {
        [b'$', b'{', ..] => {
            near.find(['}', '\n']).filter(|&end| text[end..].starts_with('}')).map(|end| end + 1)
        }
        [b'{', b'{', next, ..] if is_bare || next.is_ascii_alphabetic() || *next == b' ' => {
            near.find("}}").map(|end| end + 2)
        }
        [b'$', ..] if is_bare => Some(1 + name_length(&text[1..])).filter(|&length| length > 1),
        [b'{', ..] if is_bare => Some(name_length(&text[1..]) + 2)
            .filter(|&length| length > 2 && text[length - 1..].starts_with('}')),
        _ => None,
    }
}

/// The text before the first variable in a name, and after the last; `None` if it has none.
pub(crate) fn around_variables(name: &str) -> Option<(&str, &str)> {
    let start =
        name.find("${").into_iter().chain(name.find('{')).chain(name.starts_with('$').then_some(0)).min()?;
    Some((&name[..start], name.rsplit_once('}').map_or("", |(_, after)| after)))
}

fn inside(reference: &str) -> &str {
    reference.trim_matches(|c: char| "${}-".contains(c) || c.is_whitespace())
}

/// The arguments of `function(…)`, if that is what a reference holds.
fn arguments<'a>(reference: &'a str, function: &str) -> Option<impl Iterator<Item = &'a str>> {
    let list = inside(reference).strip_prefix(function)?.trim_start().strip_prefix('(')?.strip_suffix(')')?;
    Some(list.split(',').map(|argument| argument.trim().trim_matches(['\'', '"'])))
}

fn name_and_default(reference: &str) -> (&str, Option<&str>) {
    match arguments(reference, "var").or_else(|| arguments(reference, "env_var")) {
        Some(mut list) => (list.next().unwrap_or_default(), list.next()),
        None => (inside(reference), None),
    }
}

impl Lexer<'_> {
    /// Takes the variable that comes next. Returns its value, or else the variable itself.
    pub(super) fn take_reference(&mut self, length: usize) -> String {
        let (reference, span) = (&self.rest()[..length], self.end..self.end + length);
        let value = self.variables.value(reference).map(str::to_owned);
        let unset = value.is_none().then(|| name_and_default(reference).0.to_owned());
        self.variables.expanded += value.as_ref().map_or(0, String::len);
        self.end = span.end;
        self.mentions.push(Mention { span, unset, is_one_token: true });
        value.unwrap_or_else(|| reference.to_owned())
    }

    /// Takes a template's tag, or a run of letters and variables such as `orders_${year}`.
    pub(super) fn take_variable(&mut self) -> Result<bool> {
        let letters = |text: &str| text.find(|c| !is_name_part(c) || c == '$').unwrap_or(text.len());
        let rest = self.rest();
        if rest.starts_with('{') && self.take_tag()? {
            return Ok(true);
        }
        // `$` may be part of a name, and `map{…}` is no variable.
        let next =
            |text: &str| Some((letters(text), reference_length(&text[letters(text)..], letters(text) == 0)?));
        let (mut expanded, first) = (String::new(), self.mentions.len());
        while let Some((before, length)) = next(self.rest()) {
            expanded += &self.rest()[..before];
            self.end += before;
            expanded += &self.take_reference(length);
        }
        if self.mentions.len() == first {
            return Ok(false);
        }
        expanded += &self.rest()[..letters(self.rest())];
        self.end += letters(self.rest());
        let has_values = self.mentions[first..].iter().all(|mention| mention.unset.is_none());
        let tokens = has_values.then(|| tokenize(&expanded, 0..expanded.len(), self.rules).ok()).flatten();
        let mut tokens: Vec<Token> = match tokens {
            Some(tokens) => {
                tokens.into_iter().map(|it| it.token).filter(|it| *it != Token::SemiColon).collect()
            }
            None => vec![Token::make_word(&expanded, Some('`'))],
        };
        if let [Token::Minus, Token::Number(digits, _)] = &tokens[..] {
            tokens = vec![Token::Number(format!("-{digits}"), false)];
        }
        self.mentions[first..].iter_mut().for_each(|mention| mention.is_one_token = tokens.len() == 1);
        tokens.into_iter().try_for_each(|token| self.push(token)).map(|()| true)
    }

    /// Takes one of dbt's tags. Of `{% if %}` the first branch is read, but a model is read as on its first run.
    fn take_tag(&mut self) -> Result<bool> {
        let (rest, start) = (self.rest(), self.end);
        let past = |closing: &str| rest.find(closing).map_or(rest.len(), |end| end + closing.len());
        if rest.starts_with("{#") {
            self.end += past("#}");
            return Ok(true);
        }
        let mut names = Vec::new();
        if rest.starts_with("{%") {
            self.end += past("%}");
            let tag = tag_text(&rest[..past("%}")]);
            match tag.split_whitespace().next().unwrap_or_default() {
                "if" if tag.contains("is_incremental") && !tag.contains("not ") => {
                    self.skip_block("if", true)
                }
                "else" | "elif" => self.skip_block("if", false),
                "set" if !tag.contains('=') => self.skip_block("set", false),
                block @ ("macro" | "call") => self.skip_block(block, false),
                _ => {}
            }
        } else if rest.starts_with("{{") && arguments(&rest[..past("}}")], "config").is_some() {
            self.end += past("}}");
        } else if let Some(length) = reference_length(rest, false)
            && let Some(list) = arguments(&rest[..length], "ref").or(arguments(&rest[..length], "source"))
        {
            self.end += length;
            names.extend(list.filter(|name| !name.contains('=')).last());
        } else if let Some(length) = reference_length(rest, false)
            && let Some((_, sql)) = MACROS.iter().find(|(name, _)| arguments(&rest[..length], name).is_some())
        {
            self.end += length;
            tokenize(sql, 0..sql.len(), self.rules)?.into_iter().try_for_each(|it| self.push(it.token))?;
        } else {
            return Ok(false);
        }
        self.mentions.push(Mention { span: start..self.end, unset: None, is_one_token: !names.is_empty() });
        names.into_iter().try_for_each(|name| self.push(Token::make_word(name, Some('`')))).map(|()| true)
    }

    /// Goes past the tag that ends a block, or past its `else`.
    fn skip_block(&mut self, block: &str, stops_at_else: bool) {
        let mut depth = 1;
        while depth > 0 {
            let rest = self.rest();
            let Some((start, length)) = rest.find("{%").and_then(|at| Some((at, rest[at..].find("%}")? + 2)))
            else {
                return self.end += rest.len();
            };
            self.end += start + length;
            match tag_text(&rest[start..start + length]).split_whitespace().next().unwrap_or_default() {
                "else" | "elif" if stops_at_else && depth == 1 => return,
                word if word.strip_prefix("end") == Some(block) => depth -= 1,
                word => depth += usize::from(word == block && block == "if"),
            }
        }
    }
}

fn tag_text(tag: &str) -> &str {
    tag.trim_matches(|c: char| "{%-+}".contains(c) || c.is_whitespace())
}
