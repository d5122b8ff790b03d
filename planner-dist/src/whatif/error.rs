//! Why a what-if has no answer.

use planner_core::SettingError;

use crate::PlanError;

/// A what-if that cannot be answered.
#[derive(Debug, thiserror::Error)]
pub enum WhatIfError {
    /// An end of the range is not a value of the quantity.
    #[error("`{0}` cannot be an end of the range")]
    NotANumber(String),
    /// The range ends before it starts.
    #[error("the range {from}..{to} is empty")]
    Backwards {
        /// Its start as written.
        from: String,
        /// Its end as written.
        to: String,
    },
    /// A pasted plan can vary only these quantities.
    #[error("a pasted plan cannot vary this, only {}", .0.join(", "))]
    NeedsQuery(&'static [&'static str]),
    /// There is no such quantity, or it cannot take a value of the range.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The query cannot be planned.
    #[error(transparent)]
    Plan(#[from] PlanError),
}

impl WhatIfError {
    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::NotANumber(_) => {
                let help = "write a whole number from 0 to 9e15, such as 500 or 1e9; bytes also take 2gb, and \
                            fractions 0.5";
                Some(help.to_owned())
            }
            Self::Backwards { from, to } => Some(format!("write {to}..{from}")),
            Self::NeedsQuery(_) => Some("give the query itself, with --catalog".to_owned()),
            Self::Setting(error) => error.help(),
            Self::Plan(error) => error.help(),
        }
    }
}
