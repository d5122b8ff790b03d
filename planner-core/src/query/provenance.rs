//! What a query's text said that its operators do not, so that its plan can be written as SQL of the same meaning.

use std::ops::Range;

use crate::engine::Dialect;

/// What is known of the text that a query was read from. The default is that of a query built in Rust.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Provenance {
    /// The dialect that it was read in, if the user named one.
    pub dialect: Option<Dialect>,
    /// Whether the types of its expressions are only guesses at the engine's, so that no rewrite may rely on them.
    pub guesses_types: bool,
    /// A construct of which the operators are only a likeness. They are good for estimates, and must not be written.
    pub approximation: Option<String>,
    /// The constructs that another dialect would have read otherwise, each with that dialect.
    pub differences: Vec<(Dialect, String)>,
    /// The names of the result's columns, in the user's letter case.
    pub output_names: Vec<String>,
    /// Each use of a named view, inner ones first, with the indexes of the columns that were made for it.
    pub views: Vec<(String, Range<usize>)>,
    /// The hints of the outermost `SELECT` that are not about joins.
    pub hints: Vec<String>,
    /// Whether it holds variables, which the engine is to replace.
    pub has_variables: bool,
}

/// A table as a query named it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct WrittenTable {
    /// Its name, or the call that makes it, in the query's dialect.
    pub text: String,
    /// The parts of its name; none if the text is more than a name, or has a variable.
    pub parts: Vec<String>,
    /// The name that qualifies its columns.
    pub alias: String,
    /// The names that the alias gives to the columns of a table function.
    pub columns: Vec<String>,
    /// The index of its first column.
    pub first_column: usize,
}
