//! From text to syntax trees.
//!
//! [`lexer`] cuts the text into tokens, and [`script`] groups them into statements. [`hints`] are taken out,
//! [`dialect`] and [`values`] respell what sqlparser cannot read, and [`syntax`] runs it on the rest.

mod dialect;
mod hints;
mod lexer;
mod locate;
mod script;
mod syntax;
mod values;
mod widen;

pub(crate) use dialect::{DIV, IREGEXP, NOT_IREGEXP};
pub(crate) use hints::Hints;
pub(crate) use locate::Locate;
pub(crate) use script::{Command, CreateView, Script, with_script};
pub(crate) use syntax::with_syntax;
pub(crate) use widen::widened;
