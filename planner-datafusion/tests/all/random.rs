//! Seeded random joins over tables with NULLs return the rows and the schema that plain DataFusion returns.

use fastrand::Rng;
use itertools::Itertools;
use planner_datafusion::{JoinPlanner, JoinPlannerExt};

use crate::support::{SIZES, builder, notes, result, session, tables};

struct Writer {
    dice: Rng,
    aliases: usize,
}

impl Writer {
    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.dice.usize(..choices.len())]
    }

    fn number(&mut self, aliases: &[String]) -> String {
        format!("{}.{}", self.pick(aliases), self.pick(&["id", "a", "a", "b"]))
    }

    /// A `FROM` item of so many tables, and the aliases that it shows.
    fn joined(&mut self, tables: usize) -> (String, Vec<String>) {
        if tables == 1 {
            self.aliases += 1;
            let (table, alias) =
                (format!("t{}", self.dice.usize(..SIZES.len())), format!("x{}", self.aliases));
            let source = match self.dice.u8(..8) {
                0 => format!("(SELECT * FROM {table} WHERE b < 10)"),
                1 => format!("(SELECT min(id) id, a, max(b) b, min(s) s FROM {table} GROUP BY a)"),
                _ => table,
            };
            return (format!("{source} {alias}"), vec![alias]);
        }
        let on_the_right = if self.dice.u8(..3) == 0 { self.dice.usize(1..tables) } else { 1 };
        let ((left, a), (right, b)) = (self.joined(tables - on_the_right), self.joined(on_the_right));
        let kinds = [
            "",
            "",
            "",
            "",
            "",
            "LEFT",
            "LEFT",
            "RIGHT",
            "FULL",
            "LEFT SEMI",
            "LEFT ANTI",
            "RIGHT SEMI",
            "RIGHT ANTI",
        ];
        let kind = *self.pick(&kinds);
        let mut on = if tables == 2 && self.dice.u8(..8) == 0 { self.test(&a, &b) } else { self.key(&a, &b) };
        match self.dice.u8(..8) {
            0 => on = format!("{on} AND {}", self.key(&a, &b)),
            1 | 2 => on = format!("{on} AND {}", self.test(&a, &b)),
            _ => {}
        }
        let shown = match kind {
            "LEFT SEMI" | "LEFT ANTI" => a,
            "RIGHT SEMI" | "RIGHT ANTI" => b,
            _ => [a, b].concat(),
        };
        (format!("({left} {kind} JOIN {right} ON {on})"), shown)
    }

    fn key(&mut self, left: &[String], right: &[String]) -> String {
        let (a, b) = (self.number(left), self.number(right));
        match self.dice.u8(..10) {
            0 => format!("({a} IS NOT DISTINCT FROM {b})"),
            1 => format!("{a} + 1 = {b}"),
            2 => format!("coalesce({a}, 0) = {b}"),
            3 => format!("{}.s = {}.s", self.pick(left), self.pick(right)),
            _ => format!("{a} = {b}"),
        }
    }

    fn test(&mut self, left: &[String], right: &[String]) -> String {
        let (a, b) = (self.number(left), self.number(right));
        match self.dice.u8(..5) {
            0 => format!("({a} IS NULL OR {b} > 5)"),
            1 => format!("{a} % 3 = {b} % 2 + {a} % 2"),
            2 => format!("{a} <> {b}"),
            _ => format!("{a} < {b}"),
        }
    }

    fn exists(&mut self, outer: &[String]) -> String {
        let (table, inner) = self.joined(1);
        format!("EXISTS (SELECT 1 FROM {table} WHERE {} = {})", self.number(outer), self.number(&inner))
    }

    fn query(&mut self) -> String {
        let tables = self.dice.usize(2..=6);
        let (from, shown) = self.joined(tables);
        let filter = match self.dice.u8(..10) {
            0 => format!("{} IS NULL", self.number(&shown)),
            1 => self.test(&shown, &shown),
            2 => format!("{} OR NOT {}", self.exists(&shown), self.exists(&shown)),
            3 => format!("{} OR {} < 9", self.exists(&shown), self.number(&shown)),
            4 => format!("{} NOT IN (SELECT id FROM t1)", self.number(&shown)),
            _ => "true".to_owned(),
        };
        let (a, b, c) = (self.number(&shown), self.number(&shown), self.number(&shown));
        let all = shown.iter().map(|alias| format!("{alias}.id {alias}_id, {alias}.s {alias}_s")).join(", ");
        let from = format!("FROM {from} WHERE {filter}");
        match self.dice.u8(..6) {
            0 => format!("SELECT count(*) {from}"),
            1 => format!("SELECT {a} k, count({b}) n, sum({c}) total {from} GROUP BY 1"),
            2 => format!("SELECT {a} p, {b} + {c} q {from} ORDER BY 1, 2 LIMIT 7"),
            _ => format!("SELECT {all} {from}"),
        }
    }
}

pub fn query(seed: u64) -> String {
    Writer { dice: Rng::with_seed(seed), aliases: 0 }.query()
}

/// `SEEDS=1000..2000` tries others.
fn seeds() -> std::ops::Range<u64> {
    let Ok(seeds) = std::env::var("SEEDS") else { return 0..100 };
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[tokio::test]
async fn random_joins_return_what_plain_datafusion_returns() {
    let folder = tables();
    let plain = session(&folder, builder(1)).await;
    plain.sql("SET datafusion.optimizer.enable_dynamic_filter_pushdown = false").await.unwrap();
    // Planning for many workers gives partitioned joins even on these small tables.
    let mut sessions = Vec::new();
    for (partitions, workers) in [(1, 1), (3, 1), (3, 50), (4, 3)] {
        let planner = JoinPlanner::new().with_workers(workers);
        sessions.push(session(&folder, builder(partitions).with_join_planner(planner)).await);
    }
    let (mut all_notes, mut with_rows, mut planned) = (String::new(), 0, 0);
    for seed in seeds() {
        let (sql, context) = (query(seed), &sessions[seed as usize % sessions.len()]);
        let notes = notes(context, &sql).await;
        let case = format!("seed {seed}: {sql}\n{notes}");
        println!("{case}");
        let (schema, expected) = result(&plain, &sql).await.expect(&case);
        let (own_schema, found) = result(context, &sql).await.expect(&case);
        assert!(found == expected, "{} rows, not {}, for {case}", found.len(), expected.len());
        assert_eq!(own_schema, schema, "{case}");
        assert!(!["reject", "refuses", "schema"].iter().any(|fault| notes.contains(fault)), "{case}");
        with_rows += usize::from(!found.is_empty());
        planned += usize::from(notes.contains(" join: rows="));
        all_notes += &notes;
    }
    let count = seeds().count();
    assert!(
        with_rows > count / 2 && planned > count * 3 / 4,
        "{with_rows} have rows, and {planned} were planned"
    );
    let kinds = [
        "Inner",
        "Left",
        "Right",
        "Full",
        "LeftSemi",
        "RightSemi",
        "LeftAnti",
        "RightAnti",
        "LeftMark",
        "RightMark",
    ];
    for expected in kinds
        .map(|kind| format!("{kind} join"))
        .into_iter()
        .chain([", Partitioned, ", ", CollectLeft, ", "nested loop"].map(String::from))
    {
        assert!(all_notes.contains(&expected), "no plan has {expected}");
    }
}
