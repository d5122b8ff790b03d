//! Puts a written query back among the statements that it came from.

use itertools::Itertools;
use planner_core::Dialect;
use planner_core::plan::{DistributedPlan, Warning, WarningCode};

use super::{WriteError, WrittenSql, write_sql};
use crate::Statement;
use crate::dialect::Rules;
use crate::statement::Surroundings;

impl Statement {
    /// Writes this statement with the joins of `plan`, which must be a plan of its query.
    ///
    /// If it was read in a named dialect, its `INSERT` or `CREATE` stays, and so do the statements and comments around
    /// it: the texts of all queries of a script make up that script. A statement that cannot be rewritten then stays
    /// as it is, with a warning. Otherwise the text is a `SELECT`, with a warning that names what was left out.
    ///
    /// # Errors
    ///
    /// As [`write_sql`], where the statement cannot stay as it is.
    pub fn write(&self, plan: &DistributedPlan, dialect: Dialect) -> Result<WrittenSql, WriteError> {
        let Surroundings { lead, trail, statement, before, after, others, is_last } = &self.around;
        let write = || {
            let mut written = write_sql(plan, dialect, None)?;
            // It would stay in force for the later queries, which it may slow.
            let keep_reuse = Rules::of(dialect).writing.keep_reuse;
            written.settings.retain(|setting| *is_last || Some(&**setting) != keep_reuse);
            Ok(written)
        };
        let Some(read) = self.query.columns().provenance().dialect else {
            let mut written = write()?;
            let lost = others.iter().chain([before, after]).filter(|text| !text.is_empty());
            let lost = lost.map(|text| format!("`{:.60}`", text.split_whitespace().join(" "))).join(", ");
            let message =
                format!("only the query is written, without {lost}; with --engine the whole script is");
            written.warnings.extend((!lost.is_empty()).then(|| Warning::new(WarningCode::Ignored, message)));
            return Ok(written);
        };
        let untouched = |warnings| WrittenSql {
            settings: Vec::new(),
            query: statement.clone(),
            warnings,
            before: lead.clone(),
            after: trail.clone(),
        };
        // The values of an `INSERT` take the types of the table's columns, which those of a query do not.
        if read == dialect && !before.is_empty() && self.selects.is_empty() {
            return Ok(untouched(Vec::new()));
        }
        let has_unnamed = self.query.columns().provenance().output_names.iter().any(String::is_empty);
        let names_columns =
            ["CREATE", "REPLACE", "CACHE"].iter().any(|verb| before.to_uppercase().starts_with(verb));
        // These engines name such a column after its text, which moves.
        let written = match has_unnamed && names_columns && !Rules::of(read).is_modelled {
            true => Err(WriteError::Approximation("a new table's column without an alias".to_owned())),
            false => write(),
        };
        match written {
            Ok(written) => {
                let query =
                    [before, &written.query, after].into_iter().filter(|text| !text.is_empty()).join("\n");
                Ok(WrittenSql { query, before: lead.clone(), after: trail.clone(), ..written })
            }
            Err(error @ (WriteError::Approximation(_) | WriteError::Operator(_))) if read == dialect => {
                let message = format!("the statement stays as it was, without the plan's joins: {error}");
                Ok(untouched(vec![Warning::new(WarningCode::NotExpressible, message)]))
            }
            Err(error) => Err(error),
        }
    }
}
