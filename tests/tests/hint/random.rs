//! Random scripts over tables with random statistics. `SEEDS=0..100000` picks other seeds.

use fastrand::Rng;
use itertools::Itertools;
use planner::{Engine, Script, Session};
use planner_tests::random;
use planner_tests::rows::{Answer, evaluate};

const USUAL_CASES: u64 = 200;

struct Writer<'a> {
    rng: &'a mut Rng,
    is_spark: bool,
    line_end: &'static str,
    names: usize,
}

impl Writer<'_> {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn gap(&mut self) -> String {
        let (comment, end) = (self.name("note"), self.line_end);
        match self.rng.u32(..12) {
            0 => format!(" -- {comment}{end}"),
            1 => format!("{end}  -- {comment}{end}  "),
            2 => format!(" /* {comment} */ "),
            3 => " ".to_owned(),
            _ => format!("{end}  "),
        }
    }

    fn column(&mut self, tables: &[String]) -> String {
        format!("{}.{}", self.pick(tables), self.pick(&["k", "k", "x", "y"]))
    }

    fn link(&mut self, earlier: &[String], table: &[String]) -> String {
        let operator = self.pick(&["=", "=", "=", "=", "=", "=", "=", "<=", "<=>"]);
        let first = format!("{} {operator} {}", self.column(earlier), self.column(table));
        match self.rng.u32(..10) {
            0 => format!("{first} AND {}", self.link(earlier, table)),
            1 => format!("{first} AND {}", self.filter(table)),
            2 => format!("{first} AND {}", self.filter(earlier)),
            _ => first,
        }
    }

    fn filter(&mut self, tables: &[String]) -> String {
        format!("{} {}", self.column(tables), self.pick(&["= 1", "< 3", "IS NULL", "IN (1, 2)"]))
    }

    fn table(&mut self, depth: u32) -> String {
        match self.rng.u32(..12) {
            0 if depth < 2 => format!("({})", self.select(depth + 1)),
            1 => "(SELECT k, max(x) x, min(y) y FROM b GROUP BY k)".to_owned(),
            2 if depth == 0 => "v".to_owned(),
            _ => self.pick(&["a", "b", "c"]).to_owned(),
        }
    }

    /// Below the top, it has the columns `k`, `x` and `y`.
    fn select(&mut self, depth: u32) -> String {
        let (has_commas, mut visible) = (self.rng.u32(..4) == 0, vec![self.name("t")]);
        let mut from = format!("{}FROM {} {}", self.gap(), self.table(depth), visible[0]);
        let (mut terms, mut hints) = (Vec::new(), String::new());
        for _ in 0..self.rng.u32(1..=if depth == 0 { 4 } else { 2 }) {
            let (table, alias, gap) = (self.table(depth), [self.name("t")], self.gap());
            let kinds = [
                "",
                "",
                "",
                "",
                "",
                "",
                "INNER ",
                "LEFT ",
                "LEFT ",
                "LEFT SEMI ",
                "LEFT ANTI ",
                "RIGHT ",
                "CROSS ",
            ];
            let (kind, link, [alias]) = (self.pick(&kinds), self.link(&visible, &alias), alias);
            let is_hinted = self.rng.u32(..10) == 0 && !has_commas && kind != "RIGHT ";
            if is_hinted && self.is_spark {
                hints += &format!("{}({alias}) ", self.pick(&["BROADCAST", "MERGE", "mapjoin"]));
            }
            let hint = if is_hinted && !self.is_spark {
                self.pick(&["/* +BROADCAST */ ", "[broadcast] "])
            } else {
                ""
            };
            from += &match kind {
                _ if has_commas => format!(",{gap}{table} {alias}"),
                "CROSS " => format!("{gap}CROSS JOIN {table} {alias}"),
                _ => format!("{gap}{kind}JOIN {hint}{table} {alias} ON {link}"),
            };
            terms.extend((has_commas || kind == "CROSS ").then_some(link));
            visible.extend((has_commas || !kind.contains("SEMI") && !kind.contains("ANTI")).then_some(alias));
        }
        for _ in 0..self.rng.u32(..3) {
            let (column, table, alias) = (self.column(&visible), self.pick(&["a", "b", "c"]), self.name("t"));
            terms.push(match self.rng.u32(..8) {
                0 => format!("{column} IN (SELECT k FROM {table} {alias} WHERE x = 1)"),
                1 => format!("NOT EXISTS (SELECT * FROM {table} {alias} WHERE {alias}.k = {column})"),
                _ => self.filter(&visible),
            });
        }
        let list = match self.rng.u32(..6) {
            0 if depth == 0 => "*".to_owned(),
            _ => ["k", "x", "y"].map(|name| format!("{} {name}", self.column(&visible))).join(", "),
        };
        let hints = if hints.is_empty() { hints } else { format!("/*+ {hints}*/ ") };
        let filter = if terms.is_empty() {
            String::new()
        } else {
            format!("{}WHERE {}", self.gap(), terms.join(" AND "))
        };
        format!("SELECT {hints}{list}{from}{filter}")
    }
}

fn comments(sql: &str) -> Vec<&str> {
    sql.split_whitespace().filter(|word| word.starts_with("note")).sorted().collect()
}

#[test]
fn an_edited_script_has_the_same_rows_and_comments_and_is_not_edited_again() {
    let seeds = random::seeds(USUAL_CASES);
    let (mut edited, mut reordered, mut with_rows) = (0, 0, 0);
    for seed in seeds.clone() {
        let rng = &mut Rng::with_seed(seed);
        let tables = random::tables(rng);
        let catalog = random::statistics(rng, &tables);
        let (is_spark, line_end) = (rng.bool(), if rng.bool() { "\n" } else { "\r\n" });
        let mut writer = Writer { rng, is_spark, line_end, names: 0 };
        let sql = format!("WITH v AS ({}){line_end}{}", writer.select(1), writer.select(0));

        let engine = if is_spark { Engine::spark() } else { Engine::impala() };
        let session =
            Session::new().with_catalog(catalog.clone()).with_engine(engine).with_hosts(rng.u32(2..30));
        let hint = |sql: &str| session.hint(&Script::new("random.sql", sql)).unwrap();
        let hinted = hint(&sql);
        let case = format!("seed {seed}:\n{sql}\nbecame\n{}", hinted.text);
        assert_eq!(hinted.is_changed(), hinted.notes.iter().any(|note| note.saving.is_some()), "{case}");
        if !hinted.is_changed() {
            continue;
        }
        assert_eq!(hint(&hinted.text).text, hinted.text, "{case}");
        assert_eq!(comments(&hinted.text), comments(&sql), "{case}");
        assert_eq!(hinted.text.matches(line_end).count(), sql.matches('\n').count(), "{case}");

        let queries =
            [&sql, &hinted.text].map(|sql| session.bind(&planner::Source::new("q", sql)).unwrap().remove(0));
        let answers = (0..12).map(|_| {
            let data = random::data(rng, &catalog);
            queries.each_ref().map(|query| evaluate(query.query(), &data).map(Answer::sorted))
        });
        let answers = answers.filter_map(|[before, after]| before.ok().zip(after.ok())).collect_vec();
        assert!(answers.iter().all(|(before, after)| before == after), "{case}");
        let aliases = |sql: &str| {
            sql.split([' ', ',', '\r', '\n'])
                .filter(|word| word.starts_with('t') && !word.contains('.'))
                .join(" ")
        };
        edited += 1;
        reordered += u64::from(aliases(&sql) != aliases(&hinted.text));
        with_rows += u64::from(answers.iter().any(|(rows, _)| !rows.0.is_empty()));
    }
    println!("{edited} edited, {reordered} reordered, {with_rows} with rows");
    let cases = seeds.count() as u64;
    assert!(cases < USUAL_CASES || with_rows > cases / 20 && reordered > cases / 20);
}
