//! Correlation across joins, from row samples that are written out here.

use planner_core::{Packed, RowSample, SampleKey, Table, Value};
use planner_tests::fixtures::table;

use crate::{assert_rows, assert_within, estimate};

/// Of 100,000 users, the first 100 are active. The samples have all of those, and every 100th of the others.
fn sampled_users() -> impl Iterator<Item = i64> + Clone {
    (0..100).chain((100..100_000).step_by(100))
}

/// Adds a sample by the first column, in which each sampled user has `frequency` rows and up to two of them are
/// listed. `second` gives the second column of a user's first or second row.
fn sampled(mut table: Table, frequency: fn(i64) -> i64, second: fn(i64, i64) -> i64) -> Table {
    let pack =
        |numbers: &mut dyn Iterator<Item = i64>| Packed::new(Vec::from_iter(numbers.map(Value::from)).iter());
    let rows = || sampled_users().flat_map(|user| (0..frequency(user).min(2)).map(move |row| (user, row)));
    table.columns[0].packed = vec![pack(&mut rows().map(|(user, _)| user))];
    table.columns[1].packed = vec![pack(&mut rows().map(|(user, row)| second(user, row)))];
    let (mut sample, mut key) = (RowSample::default(), SampleKey::default());
    key.domain = "users.id".to_owned();
    (sample.rows, sample.key) = (table.rows.unwrap(), Some(key));
    sample.sizes = pack(&mut sampled_users().map(|user| frequency(user).min(2)));
    sample.frequencies = pack(&mut sampled_users().map(frequency));
    sample.weights = pack(&mut sampled_users().map(|user| if user < 100 { 100 } else { 10_000 }));
    table.row_samples = vec![sample];
    table
}

/// An active user has 1,000 posts and 50 badges. Any other has 2 posts and 1 badge. Half the posts are answers.
fn site() -> [Table; 3] {
    [
        sampled(table("users", 1e5, "id INT/1e5, active INT/2"), |_| 1, |user, _| (user < 100).into()),
        sampled(
            table("posts", 299_800.0, "owner INT/1e5, answer INT/2"),
            |u| if u < 100 { 1000 } else { 2 },
            |_, row| row,
        ),
        sampled(
            table("badges", 104_900.0, "holder INT/1e5, x INT/1"),
            |u| if u < 100 { 50 } else { 1 },
            |_, _| 0,
        ),
    ]
}

#[test]
fn a_filter_picks_rows_with_many_partners() {
    assert_rows(&site(), "SELECT * FROM users, posts WHERE id = owner AND active = 1", 100.0 * 1000.0);
}

#[test]
fn foreign_keys_are_frequent_together() {
    let pairs = 100.0 * 1000.0 * 50.0 + 99_900.0 * 2.0;
    assert_rows(&site(), "SELECT * FROM posts, badges WHERE owner = holder", pairs);
    assert_rows(&site(), "SELECT * FROM users, posts, badges WHERE id = owner AND owner = holder", pairs);
    assert_rows(&site(), "SELECT * FROM posts, badges WHERE owner = holder AND answer = 1", pairs / 2.0);
    assert_rows(&site(), "SELECT * FROM posts a JOIN posts b USING (owner)", 100.0 * 1e6 + 99_900.0 * 4.0);
}

#[test]
fn coordinated_samples_count_the_chance_of_a_key_once() {
    let sql = "SELECT * FROM users, posts, badges WHERE id = owner AND owner = holder AND active = 0";
    assert_within(1.01, &site(), sql, 99_900.0 * 2.0);
    let range = estimate(&site(), sql).range.unwrap();
    assert!(range.low < 199_800.0 && range.high < 2.0 * 199_800.0, "{range:?}");
}

#[test]
fn having_is_evaluated_on_the_sampled_groups() {
    let busy = "SELECT owner FROM posts GROUP BY owner HAVING count(*) > 500";
    assert_rows(&site(), busy, 100.0);
    assert_rows(&site(), &format!("SELECT * FROM ({busy}) b, badges WHERE owner = holder"), 100.0 * 50.0);
}

#[test]
fn a_damaged_sample_is_passed_over() {
    let damages: [fn(&mut Table); 3] = [
        |posts| posts.columns[0].packed[0] = Packed("1~".into()),
        |posts| posts.row_samples[0].sizes = Packed("1||||||1".into()),
        |posts| posts.columns[0].packed.clear(),
    ];
    for damage in damages {
        let mut tables = site();
        damage(&mut tables[1]);
        assert_rows(&tables, "SELECT * FROM posts, badges WHERE owner = holder", 299_800.0 * 104_900.0 / 1e5);
    }
}
