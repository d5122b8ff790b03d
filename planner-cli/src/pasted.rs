//! Turns a paste of Impala's plans into reviews.

use planner_core::Settings;
use planner_review::{RecordedPlan, Review, recorded_options, review};

use crate::failure::Problem;
use crate::planning::Planning;
use crate::source::Source;

/// Reviews and names each plan of a source, with the flags put over the options that its text shows.
pub fn reviews(
    source: &Source,
    plans: Vec<RecordedPlan>,
    flags: &Planning,
) -> Result<Vec<(String, Review)>, Problem> {
    let is_alone = plans.len() == 1;
    let reviews = (1..).zip(plans).map(|(number, plan)| {
        let name = match plan.line {
            _ if is_alone => source.name.to_string(),
            Some(line) => format!("{}, plan {number} (line {line})", source.name),
            None => format!("{}, plan {number}", source.name),
        };
        let mut settings = Settings::default();
        settings.options = recorded_options(&plan);
        flags.apply(&mut settings)?;
        Ok((name, review(plan, flags.given_hosts(), settings.options)))
    });
    reviews.collect()
}
