//! From text to syntax trees.
//!
//! [`lexer`] cuts the text into tokens, with the values of its [`variables`]. [`script`] finds what each statement
//! asks for. [`hints`] are taken out, [`respell`] changes what sqlparser cannot read, and [`syntax`] runs it on the
//! rest, with our [`grammar`].

mod changes;
mod definitions;
mod grammar;
mod hints;
mod lexer;
mod locate;
mod marks;
mod respell;
mod script;
mod syntax;
mod values;
mod variables;
mod widen;

pub(crate) use definitions::{CreateTable, CreateView};
pub(crate) use grammar::{DIV, IREGEXP, NOT_IREGEXP, is_unit};
pub(crate) use hints::no_effect;
pub(crate) use lexer::end_of_call;
pub(crate) use lexer::tokenize_leniently;
pub(crate) use locate::Locate;
pub(crate) use marks::{Mark, Marks};
pub(crate) use respell::LAYOUT_CLAUSES;
pub(crate) use script::{Command, QueryText, Script, with_script};
pub(crate) use syntax::{Rule, with_syntax};
pub(crate) use variables::{Variables, around_variables};
pub(crate) use widen::widened;
