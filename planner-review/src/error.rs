//! Why a text holds no plan.

/// An input in which no plan was found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// Nothing in it looks like a plan.
    #[error("found no Impala plan in this text")]
    NoPlan,
    /// An Impala profile that lacks its `Plan:` section.
    #[error("found no Impala plan in this text")]
    ProfileWithoutPlan,
    /// Impala's profile log, whose entries are compressed Thrift.
    #[error("found no Impala plan in this text")]
    CompressedProfile,
}

impl ReadError {
    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        let help = match self {
            Self::NoPlan => {
                "paste what impala-shell prints for `EXPLAIN SELECT ...` (best after `SET EXPLAIN_LEVEL=2`), \
                 or for `PROFILE;` after the query has run, or a text or JSON profile from the web UI"
            }
            Self::ProfileWithoutPlan => {
                "this profile has no `Plan:` section: it is cut off, or its statement ran no query. \
                 Paste the whole output of `PROFILE;` for the slow query"
            }
            Self::CompressedProfile => {
                "this looks like a compressed profile log. Paste what `impala-profile-tool` makes of it"
            }
        };
        Some(help.to_owned())
    }
}
