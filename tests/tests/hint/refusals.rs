//! What is not edited, as the result might change.

use super::*;

#[test]
fn tables_keep_their_order_wherever_it_shows_or_guards() {
    let is_reordered = |sql: &str| {
        let hinted = hint(&spark(), sql);
        assert!(hinted.notes.iter().all(|note| note.code.is_none()), "{}", notes(&hinted));
        hinted.text.find("customers c") < hinted.text.find("returns r")
    };
    assert!(is_reordered(LATE_FILTER));
    for (old, new) in
        [("sum(refund)", "count(*)"), ("sum(refund)", "r.*, c.*"), ("JOIN returns", "LEFT JOIN returns")]
    {
        assert!(is_reordered(&LATE_FILTER.replace(old, new)), "{new}");
    }
    for (old, new) in [
        ("sum(refund)", "*"),
        ("sum(refund)", "DISTINCT *"),
        ("sum(refund)", "1, * EXCEPT (segment)"),
        ("sum(refund)", "hash(*)"),
        ("sum(refund)", "${columns}"),
        ("JOIN returns", "RIGHT JOIN returns"),
        ("JOIN returns", "FULL JOIN returns"),
        ("ON r.order_id = s.order_id", "USING (order_id)"),
        (
            "JOIN returns r ON r.order_id = s.order_id",
            "{% if refunds %} JOIN returns r ON r.order_id = s.order_id {% endif %}",
        ),
        // Only sales that were returned may have a quantity.
        ("WHERE", "WHERE c.customer_id / s.quantity > 1 AND"),
        ("WHERE", "WHERE my_check(c.name, s.amount) AND"),
        ("WHERE", "WHERE c.segment = s.store_id AND"),
    ] {
        assert!(!is_reordered(&LATE_FILTER.replace(old, new)), "{new}");
    }
}

#[test]
fn a_result_that_depends_on_the_order_of_rows_keeps_its_joins() {
    let with_list = |list| FEW_ORDERS.replace("sum(amount)", list);
    for list in ["first(amount)", "collect_list(amount)", "rand(42)", "percentile_approx(amount, 0.5)"] {
        assert_left_alone(&spark(), &with_list(list), "depends on the order of the rows");
    }
    let above = format!("SELECT collect_list(amount) FROM ({}) t", with_list("amount"));
    assert_left_alone(&spark(), &above, "`collect_list` depends");
    assert_left_alone(&spark(), &(with_list("amount") + " LIMIT 5"), "LIMIT has no ORDER BY");

    for list in ["sort_array(collect_list(amount))", "row_number() OVER (ORDER BY amount)"] {
        assert!(hint(&spark(), &with_list(list)).is_changed(), "{list}");
    }
    assert!(hint(&spark(), &(with_list("amount") + " ORDER BY 1 LIMIT 5")).is_changed());
}

#[test]
fn what_is_not_understood_comes_back_with_its_reason() {
    assert_left_alone(&spark(), &with_hint(FEW_ORDERS, "SKEW('s')"), "the hint `SKEW('s')` is not known");
    assert_left_alone(&spark(), &FEW_ORDERS.replace("amount", "amuont"), "did you mean `amount`?");
    assert_left_alone(&spark(), "SELECT 1", "no SELECT with a join");
    for text in
        ["", "-- nothing", "SELECT 'open", "/* open", ")))", "SELECT FROM JOIN ON,", "{\"version\": 1}", "\0"]
    {
        assert_left_alone(&spark(), text, "job.sql:1: left alone: ");
        assert_left_alone(&impala(), text, "job.sql:1: left alone: ");
    }
}

#[test]
fn a_script_that_is_cut_off_anywhere_comes_back() {
    let (session, sql) = (spark(), with_hint(LATE_FILTER, "MERGE(c)").replace("Ada", "Åsa"));
    for (end, _) in sql.char_indices() {
        assert!(!hint(&session, &sql[..end]).notes.is_empty(), "{}", &sql[..end]);
    }
}
