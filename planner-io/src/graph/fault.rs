//! An error in a graph, on its way to a place in the file.

use planner_sql::TextError;

use crate::{ReadError, json};

/// An error and the field at fault. Looking up its place reads the file again, so that is left to the end.
pub(super) struct Fault {
    /// The position of the node that has the field; `None` for a field of the graph itself.
    node: Option<usize>,
    /// Such as `on` or `inputs/2`.
    field: String,
    /// A span in it lies within the field's string.
    error: ReadError,
}

impl Fault {
    pub fn in_field(field: &str, error: impl Into<ReadError>) -> Self {
        Self { node: None, field: field.to_owned(), error: error.into() }
    }

    /// A fault in one of the SQL texts that a field lists.
    pub fn in_sql(field: &str, TextError { position, error }: TextError) -> Self {
        let span = Some(error.span).filter(|span| !span.is_empty());
        let error = ReadError::new(error.message).at(span).with_help(error.help);
        Self::in_field(&format!("{field}/{position}"), error)
    }

    pub fn of_node(self, position: usize) -> Self {
        Self { node: Some(position), ..self }
    }

    /// The error with its place in the graph's text.
    pub fn placed(self, text: &str) -> ReadError {
        let node = self.node.map(|node| format!("/nodes/{node}")).unwrap_or_default();
        let pointer = format!("{node}/{}", self.field);
        let span = match self.error.span.clone() {
            Some(part) => json::span_in_string(text, &pointer, part),
            None => json::span(text, &pointer),
        };
        self.error.at(span)
    }
}
