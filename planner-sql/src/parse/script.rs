//! Splits a text into statements, and finds what each asks for.

use std::ops::Range;

use planner_core::internal::nearest;
use planner_core::plan::{Warning, WarningCode};
use planner_core::{Limit, TableColumn};
use sqlparser::ast::{self, ObjectName};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::definitions::{CreateTable, CreateView, name_at};
use super::lexer::{Lexer, depth_change, is_among, keyword};
use super::syntax::{parse_tokens, with_stack_for};
use super::{Locate, Marks, Variables, hints};
use crate::dialect::Rules;
use crate::error::{At, Result, SqlError, SqlErrorKind};

pub(super) type Tokens = Vec<TokenWithSpan>;

/// The statements of one text.
pub(crate) struct Script<'a> {
    pub(crate) text: &'a str,
    pub(crate) rules: &'static Rules,
    /// What the statements ask for, each with its statement's bytes.
    pub(crate) commands: Vec<(Result<Command>, Range<usize>)>,
    pub(crate) marks: Marks,
    debris: Vec<Range<usize>>,
}

/// What a statement asks for. One statement may ask for several things.
pub(crate) enum Command {
    Plan(QueryText),
    CreateView(CreateView),
    CreateTable(CreateTable),
    /// The table of this name gets the rows of the query just before.
    Fill(ObjectName),
    Drop(ObjectName),
    Rename(ObjectName, ObjectName),
    /// The table's columns change, and these may be new.
    Alter(ObjectName, Vec<TableColumn>),
    Use(String),
    Set {
        name: String,
        value: String,
    },
    /// A variable of the session, which queries name as they would a column.
    Declare(String),
    UnsetAll,
    Warn(Warning),
}

/// A query, and the statement around it.
pub(crate) struct QueryText {
    pub(crate) query: Box<ast::Query>,
    /// The bytes that the query was made of. A leading `WITH` may be apart from the rest.
    pub(crate) parts: Vec<Range<usize>>,
    /// The bytes of the statement that must stand before the query, and after it.
    pub(crate) before: Vec<Range<usize>>,
    pub(crate) after: Range<usize>,
    /// The kind of statement, if the query only stands for its joins.
    pub(crate) stands_for: Option<&'static str>,
}

/// The first words of the statements that change no plan.
const PASSED_OVER: &str = "ABORT ADD ALTER ANALYZE ATTACH BEGIN CACHE CALL CHECKPOINT CLEAR COMMENT COMMIT COMPUTE \
    CONNECT CONVERT COPY CREATE DEALLOCATE DECLARE DELETE DESC DESCRIBE DETACH DFS DROP END EXECUTE EXIT EXPORT FSCK \
    GENERATE GRANT IMPORT INSERT INSTALL INVALIDATE LIST LOAD LOCK MSCK OPTIMIZE PRAGMA PREPARE PROFILE QUIT REFRESH RELOAD \
    REORG REPAIR REPLACE RESET RESTORE REVOKE ROLLBACK SET SHOW SOURCE START SUMMARIZE SUMMARY TRUNCATE UNCACHE UNLOCK \
    USE VACUUM";

/// Parses a text and lends its statements to `read`. It fails as a whole only past a limit.
pub(crate) fn with_script<R>(
    text: &str,
    rules: &'static Rules,
    variables: Variables,
    read: impl FnOnce(&Script) -> R,
) -> Result<R> {
    Limit::QUERY_BYTES.check(text.len()).at(&(0..0))?;
    let (mut lexer, mut statements) = (Lexer::new(text, rules, variables), Vec::new());
    while let Some((tokens, fault)) = lexer.statement()? {
        if let Some((name, value)) = assignment(text, &tokens) {
            lexer.variables.assign(name, value);
        }
        statements.push((tokens, fault));
    }
    let mut script =
        Script { text, rules, commands: Vec::new(), marks: Marks::default(), debris: lexer.debris };
    script.marks.mentions = lexer.mentions;
    Ok(with_stack_for(statements.iter().map(|(tokens, _)| tokens.len()).max().unwrap_or(0), move || {
        statements.into_iter().for_each(|(tokens, fault)| script.add(tokens, fault));
        read(&script)
    }))
}

/// The two sides of `SET name=value`.
fn assignment<'a>(text: &'a str, tokens: &[TokenWithSpan]) -> Option<(&'a str, &'a str)> {
    let equals =
        tokens.iter().position(|token| token.token == Token::Eq || keyword(&tokens[0]) != Keyword::SET)?;
    (equals > 0).then(|| (&text[tokens[1..equals].locate()], &text[tokens[equals + 1..].locate()]))
}

impl Script<'_> {
    /// Some bytes of the text, without prompts, fences and the like.
    pub(crate) fn source(&self, bytes: &Range<usize>) -> String {
        let (mut text, mut start) = (String::new(), bytes.start);
        let first = self.debris.partition_point(|debris| debris.start < bytes.start);
        for debris in self.debris[first..].iter().take_while(|debris| debris.end <= bytes.end) {
            text.extend([&self.text[start..debris.start], " "]);
            start = debris.end;
        }
        (text + &self.text[start..bytes.end]).trim().to_owned()
    }

    fn add(&mut self, tokens: Tokens, fault: Option<SqlError>) {
        let is_hint = |token: &&TokenWithSpan| matches!(token.token, Token::Whitespace(_));
        let first = tokens.iter().find(|token| !is_hint(token));
        let last = tokens.iter().rfind(|token| !is_hint(token));
        let Some(place) = first
            .zip(last)
            .map(|ends| <[_; 2]>::from(ends)[..].locate())
            .or(fault.as_ref().map(|it| it.span.clone()))
        else {
            return;
        };
        let mut warnings = Vec::new();
        let tokens = hints::extract(tokens, self.rules.hints, &mut self.marks, &mut warnings);
        let commands =
            tokens.and_then(|tokens| if tokens.is_empty() { Ok(Vec::new()) } else { self.commands(tokens) });
        // Only what is parsed must be SQL. An open comment or quote has swallowed whatever followed.
        let is_sql = |commands: &[Command]| !matches!(commands, [Command::Warn(_) | Command::Set { .. }]);
        let commands = match (commands, fault) {
            (Ok(commands), Some(_)) if !is_sql(&commands) && place.end < self.text.len() => Ok(commands),
            (_, Some(fault)) => Err(fault),
            (commands, None) => commands,
        };
        let commands: Vec<_> = match commands {
            Ok(commands) => warnings.into_iter().map(Command::Warn).chain(commands).map(Ok).collect(),
            Err(error) => vec![Err(SqlError { kind: SqlErrorKind::Syntax, ..error })],
        };
        self.commands.extend(commands.into_iter().map(|command| (command, place.clone())));
    }

    /// What a statement of at least one token asks for.
    fn commands(&mut self, mut tokens: Tokens) -> Result<Vec<Command>> {
        use Keyword::*;
        let start = tokens[0].locate().start;
        tokens.drain(..explain_length(&tokens));
        let one = |command| Ok(vec![command]);
        let set = |name: &str, value: &str| {
            one(Command::Set { name: name.to_lowercase(), value: value.to_owned() })
        };
        // Only a `WITH` can come before the verb of a statement that changes a table.
        let is_verb = |&at: &usize| {
            is_among(&tokens[at], "INSERT UPSERT DELETE UPDATE MERGE")
                && tokens.get(at + 1).is_some_and(|next| matches!(next.token, Token::Word(_)))
        };
        let verb =
            outermost(&tokens).find(is_verb).filter(|&at| at == 0 || is_among(&tokens[0], "WITH FROM"));
        let commands = match keyword(&tokens[0]) {
            USE if tokens.len() > 2 && is_among(&tokens[1], "CATALOG") => None,
            USE if let Some(Token::Word(name)) = tokens[1..].last().map(|it| &it.token) => {
                return one(Command::Use(name.value.clone()));
            }
            SET if let Some((name, value)) = assignment(self.text, &tokens) => return set(name, value),
            SET if tokens.len() > 2
                && self.rules.is_modelled
                && !is_among(&tokens[1], "TIME ROLE CATALOG") =>
            {
                return Err(
                    SqlError::new("this SET has no `=`", &&tokens[..]).help("write `SET option=value`")
                );
            }
            UNSET if matches!(&tokens[1..], [all] if keyword(all) == ALL) => return one(Command::UnsetAll),
            UNSET if tokens.len() > 1 => return set(&self.text[tokens[1..].locate()], ""),
            DECLARE
                if let Some(name) =
                    tokens[1..].iter().find(|it| !is_among(it, "OR REPLACE VARIABLE VAR")) =>
            {
                return one(Command::Declare(name.to_string()));
            }
            CREATE | ALTER | REPLACE | CACHE | DROP => self.definition(&tokens, start)?,
            _ if let Some(verb) = verb => self.change(&tokens, verb, start)?,
            first if first == TABLE || starts_query(&tokens) => {
                return one(Command::Plan(self.query_in(tokens, 0, start)?));
            }
            _ => None,
        };
        commands.map_or_else(|| self.pass_over(&tokens).map(|warning| vec![warning]), Ok)
    }

    /// The query that starts at the token `first` of a statement that starts at the byte `start`.
    pub(super) fn query_in(&mut self, mut tokens: Tokens, first: usize, start: usize) -> Result<QueryText> {
        let follows = |at: usize, words| tokens.get(at).is_some_and(|token| is_among(token, words));
        let ends_query = |&at: &usize| {
            follows(at, "ON") && follows(at + 1, "CONFLICT")
                || follows(at, "WITH") && follows(at + 1, "NO DATA") && at + 3 >= tokens.len()
                || follows(at, "RETURNING") && first > 0
        };
        let end = outermost(&tokens).filter(|&at| at > first).find(ends_query).unwrap_or(tokens.len());
        let after = tokens.split_off(end)[..].locate();
        tokens.drain(..first);
        let whole = tokens[..].locate();
        let before = Some(start..whole.start).filter(|bytes| !bytes.is_empty());
        Ok(QueryText { before: before.into_iter().collect(), after, ..self.query(tokens, vec![whole])? })
    }

    pub(super) fn query(&mut self, tokens: Tokens, parts: Vec<Range<usize>>) -> Result<QueryText> {
        let query = parse_tokens(tokens, self.rules, &mut self.marks, Parser::parse_query)?;
        Ok(QueryText { query, parts, before: Vec::new(), after: 0..0, stands_for: None })
    }

    /// A warning for a statement that changes no plan, and an error for any other.
    fn pass_over(&self, tokens: &[TokenWithSpan]) -> Result<Command> {
        let first = &tokens[0];
        // `!ls` runs a shell's command.
        if is_among(first, PASSED_OVER) || &self.text[first.locate()] == "!" {
            let start = &self.text[tokens[..tokens.len().min(3)].locate()];
            let message = format!("the statement that starts `{start}` is no query, and was passed over");
            return Ok(Command::Warn(Warning::new(WarningCode::Ignored, message)));
        }
        let word = &self.text[first.locate()];
        let meant = nearest(word, ["SELECT", "WITH", "EXPLAIN", "INSERT"]);
        Err(SqlError::new(format!("cannot plan a statement that starts with `{word}`"), first)
            .help("give a SELECT, or an EXPLAIN, INSERT or CREATE TABLE that holds one")
            .suggest(meant.filter(|_| keyword(first) == Keyword::NoKeyword)))
    }
}

/// The tokens of a leading `EXPLAIN` and its options. At least one token follows them.
fn explain_length(tokens: &[TokenWithSpan]) -> usize {
    let is_option = |token: &&_| is_among(token, "ANALYZE VERBOSE EXTENDED FORMATTED COST CODEGEN");
    match tokens {
        [first, middle @ .., _] if keyword(first) == Keyword::EXPLAIN => {
            1 + middle.iter().take_while(is_option).count()
        }
        _ => 0,
    }
}

pub(super) fn starts_query(tokens: &[TokenWithSpan]) -> bool {
    let opening = tokens.iter().take_while(|token| token.token == Token::LParen).count();
    match tokens.get(opening).map(keyword) {
        Some(Keyword::SELECT | Keyword::VALUES | Keyword::FROM) => true,
        // Not `WITH (format = 'orc')` or `WITH SERDEPROPERTIES (…)`.
        Some(Keyword::WITH) => {
            name_at(tokens, opening + 1).is_some() && !is_among(&tokens[opening + 1], "SERDEPROPERTIES")
        }
        _ => false,
    }
}

/// The positions of the tokens that are in no parentheses.
pub(super) fn outermost(tokens: &[TokenWithSpan]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |&position| {
        let is_outermost = depth == 0;
        depth += depth_change(&tokens[position]);
        is_outermost
    })
}
