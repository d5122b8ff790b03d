//! Plans and what-ifs for people: text, DOT and HTML.
//!
//! Nothing here recurses, and every output is linear in the size of the plan.

mod comparison;
pub(crate) mod dot;
pub(crate) mod html;
mod join_lines;
mod review;
mod runtime_filters;
mod sweep;
pub(crate) mod text;
mod tree;
pub(crate) mod why;
mod words;

pub(crate) use comparison::Comparison;
pub use html::{write_html, write_sweep_html};
pub use review::{write_ranking, write_review_text};
pub use sweep::{write_sweep_json, write_sweep_text};
