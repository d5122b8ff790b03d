//! Bad SQL gets the cause, the place and the likely fix.

use crate::{Complaint, assert_errors, catalog};

const CASES: &[(&str, &str)] = &[
    ("SELECT k FROM «evnts»", "did you mean `events`?"),
    ("WITH totals AS (SELECT 1) SELECT * FROM «total»", "did you mean `totals`?"),
    ("SELECT 'é', «nmae» FROM events", "did you mean `name`?"),
    ("SELECT «x».k FROM a", "the names known here are `a`"),
    ("SELECT «a.name» FROM a, events", "did you mean `events.name`?"),
    ("SELECT «k» FROM a, b", "write `a.k` or `b.k`"),
    ("SELECT 1 FROM a, «a»", "two tables called `a`"),
    ("SELECT «b.v» FROM a LEFT SEMI JOIN b USING (k)", "semi or anti join"),
    ("SELECT 1 FROM a JOIN events USING («k»)", "the right side of the join has no column"),
    ("SELECT 1 FROM a LEFT JOIN «b»", "has no condition"),
    ("SELECT 1 FROM a RIGHT JOIN /* +broadcast */ «b» USING (k)", "cannot take a broadcast hint"),
    ("SELECT 1 FROM a JOIN «/* +broadcast, shuffle */» b USING (k)", "both a BROADCAST and a SHUFFLE"),
    ("SELECT «v + 1», count(*) FROM a", "`v` is neither grouped nor aggregated"),
    ("SELECT k FROM a WHERE «sum(v)» > 1", "move the condition to HAVING"),
    ("SELECT k FROM a WHERE «rank()» OVER (ORDER BY v) = 1", "compute it in a view"),
    ("SELECT sum(«max(v)») FROM a", "the argument of an aggregate"),
    ("SELECT «grouping(v)» FROM a GROUP BY ROLLUP (k)", "only keys of GROUP BY"),
    ("SELECT k FROM a ORDER BY «2»", "no column number 2"),
    ("SELECT DISTINCT k FROM a ORDER BY «v»", "only by what it selects"),
    ("SELECT k FROM a LIMIT -«1»", "whole number from 0 up"),
    ("SELECT 1 FROM a WHERE «k»", "expected a condition"),
    ("SELECT 1 FROM events WHERE «length(name) = name»", "cannot combine INT with STRING"),
    ("SELECT cast(k AS «strng») FROM a", "did you mean `STRING`?"),
    ("SELECT DATE «'2023-02-29'»", "not a valid DATE"),
    ("SELECT k FROM a UNION «SELECT» k, v FROM b", "has 2 columns, but the first has 1"),
    ("SELECT k FROM a EXCEPT ALL «SELECT» k FROM b", "EXCEPT ALL is not supported"),
    ("WITH unused AS (SELECT «nothing» FROM a) SELECT 1", "unknown column"),
    ("SELECT 1 FROM a WHERE k IN «(SELECT k, v FROM b)»", "must select 1 column, not 2"),
    ("SELECT 1 FROM a JOIN b ON a.k = «(SELECT 1)»", "a subquery cannot stand in ON"),
    ("SELECT «(SELECT v FROM b WHERE b.k = a.k)» FROM a", "may return several rows"),
    ("SELECT (SELECT max(v) FROM b WHERE b.k < «a.k») FROM a", "other than `inner = outer`"),
    ("SELECT 1 FROM a WHERE v IN (SELECT v FROM b WHERE b.k = «a.k» LIMIT 1)", "with LIMIT"),
    ("SELECT 1 FROM a WHERE v = 1 OR «EXISTS (SELECT 1 FROM b WHERE b.k < a.k)»", "split the OR"),
    ("SELECT 1 FROM a WHERE EXISTS (SELECT 1 FROM (SELECT 1 FROM b WHERE k = «a.k») t)", "outer query"),
    ("SELECT 1 FROM a WHERE EXISTS (SELECT 1 FROM events WHERE «a.kk» = 1)", "did you mean `k`?"),
    (
        "SELECT 1 FROM a WHERE EXISTS (SELECT 1 FROM b WHERE k = «a.k» UNION SELECT 2)",
        "the set operation in a view",
    ),
    ("SELECT 1 FROM a WHERE «k = 1 || v = 2»", "write OR"),
    ("SELECT «now() - day» FROM events", "use datediff"),
    ("SELECT 1 FROM events WHERE «name SIMILAR TO 'x'»", "use REGEXP"),
    ("SELECT k FROM a GROUP BY GROUPING SETS («ROLLUP (k)», (v))", "directly in GROUP BY"),
    (
        "SELECT count(*) OVER (ORDER BY day RANGE INTERVAL «7» days PRECEDING) FROM events",
        "in a window frame",
    ),
    ("SELECT k, «FROM» a", "remove the comma"),
    ("SELECT 1 FROM (SELECT 1 FROM (SELECT k FROM a WHERE «GROUP» BY k) t) u", "expected an expression"),
    ("SELECT CASE WHEN k = 1 THEN 2 «FROM» a", "expected END"),
    ("SELECT k FROM a «SELECT» v FROM b", "end a statement with `;`"),
    ("SELECT k FROM a «WHERE»", "the text ends here"),
    ("SELECT «(»k FROM a", "never closed"),
    ("SELECT «'»k FROM a", "never closed"),
    ("SELECT «‘»k’", "typographic quote"),
    ("SELECT 1 FROM «${var:source}»", "with -d var:source=VALUE"),
    ("«SELCT» 1", "did you mean `SELECT`?"),
    ("«FETCH» a", "cannot plan"),
    ("«SET mt_dop=100»; SELECT 1", "from 0 to 64"),
    ("«SET mt_dp=4»; SELECT 1", "did you mean `mt_dop`?"),
    ("«USE shop»", "no query"),
];

#[test]
fn errors_underline_the_construct() {
    assert_errors(CASES, |sql| {
        let error = planner_sql::parse(sql, &catalog()).err()?;
        Some(Complaint { span: error.span, message: error.message, help: error.help })
    });
}
