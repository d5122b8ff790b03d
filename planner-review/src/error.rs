//! Why an input holds no plan.

/// An input in which no plan was found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// Nothing in it looks like a plan.
    #[error("found no Impala plan in this text, and no Spark plan or event log")]
    NoPlan,
    /// An Impala profile that lacks its `Plan:` section.
    #[error("found no Impala plan in this text")]
    ProfileWithoutPlan,
    /// Impala's profile log, whose entries are compressed Thrift.
    #[error("found no Impala plan in this text")]
    CompressedProfile,
    /// Spark's EXPLAIN, without the part that says how its joins run.
    #[error("found no physical plan in this text of Spark's")]
    NoPhysicalPlan,
    /// An event log that cannot be read as far as a query with a join.
    #[error("{file}: {cause}")]
    DamagedLog {
        /// The log, or the part of it that is at fault.
        file: String,
        /// What is wrong with it, and where.
        cause: String,
    },
}

impl ReadError {
    /// The likely fix, as a sentence for the user.
    pub fn help(&self) -> Option<String> {
        let help = match self {
            Self::NoPlan => {
                "for Impala, paste what impala-shell prints for `EXPLAIN SELECT ...` (best after `SET EXPLAIN_LEVEL=2`), \
                 or for `PROFILE;` after the query has run, or a text or JSON profile from the web UI. \
                 For Spark, name the event log, or paste what `df.explain(\"formatted\")` prints"
            }
            Self::ProfileWithoutPlan => {
                "this profile has no `Plan:` section: it is cut off, or its statement ran no query. \
                 Paste the whole output of `PROFILE;` for the slow query"
            }
            Self::CompressedProfile => {
                "this looks like a compressed profile log. Paste what `impala-profile-tool` makes of it"
            }
            Self::NoPhysicalPlan => {
                "only that says how a join runs. Paste all that follows `== Physical Plan ==` in an EXPLAIN, \
                 or name the event log"
            }
            Self::DamagedLog { .. } => {
                "no query with a join comes before that. Copy the log again, in binary mode, once the job has ended"
            }
        };
        Some(help.to_owned())
    }
}
