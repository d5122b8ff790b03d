"""Each function gives what its command prints."""

import json
import pickle
import re
import tarfile
import warnings
from pathlib import Path

import pytest
from conftest import ROOT, Command

import joinplanner as jp

Q3 = "examples/tpch-q03.sql"
ON_TPCH = "--catalog examples/tpch-sf1.json"
JOIN = "SELECT count(*) FROM orders JOIN customer ON o_custkey = c_custkey"


def test_a_plan_in_every_form(tpch: jp.Catalog, command: Command) -> None:
    options = {"engine": "spark", "hosts": 20, "search": "global", "set": {"orders.rows": 3e6}}
    flags = f"{Q3} {ON_TPCH} --engine spark --hosts 20 --search global --set orders.rows=3e6"
    plan = jp.plan(Q3, tpch, **options)
    assert str(plan) == command(f"plan {flags}").stdout
    assert plan.to_dict() == json.loads(command(f"plan {flags} --format json").stdout)
    assert plan.to_dot() == command(f"plan {flags} --format dot").stdout
    assert plan.to_html() == command(f"plan {flags} --format html").stdout
    assert jp.why(Q3, tpch, **options) == command(f"plan {flags} --why").stdout
    assert jp.sql(Q3, tpch, **options) == command(f"sql {flags}").stdout
    for_duckdb = command(f"sql {Q3} {ON_TPCH} --target impala --dialect duckdb").stdout
    assert jp.plan(Q3, tpch).sql("duckdb") == for_duckdb


def test_texts_dicts_and_paths_are_alike(tpch: jp.Catalog) -> None:
    graph = json.loads(Path("examples/star-join.json").read_text())
    from_file = jp.plan(Path("examples/star-join.json"))
    assert str(jp.plan(graph, "examples/retail.json")) == str(from_file)
    expected = str(jp.plan(Q3, tpch))
    pasted = "\ufeff" + Path(Q3).read_text().replace("\n", "\r\n")
    tpch.save("saved.json")
    for catalog in ["saved.json", tpch.to_dict(), pickle.loads(pickle.dumps(tpch))]:
        assert str(jp.plan(pasted, catalog)) == expected


def test_an_engine_is_a_dict(tpch: jp.Catalog) -> None:
    engine = jp.engine("spark") | {"name": "ours"}
    assert jp.plan(JOIN, tpch, engine=engine).to_dict()["settings"]["engine"] == "ours"


def test_a_review(command: Command) -> None:
    profile = "examples/failed-profile.txt"
    [review] = jp.review(profile)
    assert str(review) == command(f"review {profile}").stdout
    [pasted] = jp.review(Path(profile).read_text())
    assert (pasted.verdict, pasted.findings) == (review.verdict, review.findings)
    assert "wrong_mode" in [finding["code"] for finding in review.findings]


def test_a_what_if(tpch: jp.Catalog, command: Command) -> None:
    answer = jp.whatif(Q3, tpch, vary=("hosts", 1, 20))
    assert str(answer) == command(f"whatif {Q3} {ON_TPCH} --vary hosts=1..20").stdout
    assert answer.changes == jp.whatif(Q3, tpch, vary="hosts=1..20").changes != []


def test_a_catalog_of_stored_tables(command: Command) -> None:
    with tarfile.open(ROOT / "planner-io/tests/lake.tar.gz") as archive:
        archive.extractall("lake", filter="data")
    assert jp.catalog("lake/delta.db").to_json() == command("catalog lake/delta.db").stdout
    skimmed = command("catalog lake/delta.db --metadata-only").stdout
    assert jp.catalog(["lake/delta.db"], metadata_only=True).to_json() == skimmed


def test_a_workload_goes_on_after_an_error(tpch: jp.Catalog) -> None:
    Path("queries").mkdir()
    Path("queries/a.sql").write_text(f"SELECT * FROM ordrs; {JOIN}")
    Path("queries/b.sql").write_text(JOIN)
    with pytest.raises(jp.PlannerError, match="ordrs"):
        jp.plan_all("queries", tpch)
    plans = jp.plan_all("queries", tpch, keep_going=True)
    sources = [tuple(plan.to_dict()["source"].values()) for plan in plans]
    assert sources == [("queries/a.sql", 2), ("queries/b.sql", 1)]
    summary = jp.summary("queries", tpch, keep_going=True)
    assert len(summary.to_dict()["queries"]) == 2
    assert len(plans.errors) == len(summary.errors) == 1


def test_a_diff_finds_the_regression(tpch: jp.Catalog) -> None:
    old, new = jp.plan(JOIN, tpch), jp.plan(JOIN, tpch, set={"customer.rows": 1e8})
    assert len(jp.diff(old, new).regressions) == 1
    assert jp.diff([new], [old.to_dict()]).regressions == []
    assert jp.diff(old, new, tolerance=1e9).regressions == []


def test_bad_input_has_the_message_of_the_command(tpch: jp.Catalog, command: Command) -> None:
    Path("bad.sql").write_text("SELECT o_custkee FROM orders")
    with pytest.raises(jp.PlannerError) as raised:
        jp.plan("bad.sql", tpch)
    failed = command(f"plan bad.sql {ON_TPCH}")
    assert (failed.returncode, failed.stderr) == (1, f"error: {raised.value}\n")
    assert pickle.loads(pickle.dumps(raised.value)).kind == "query"


@pytest.mark.parametrize(
    ("query", "options", "kind", "message"),
    [
        ("missing.sql", {}, "read", "cannot read `missing.sql`"),
        (f"{JOIN}; {JOIN}", {}, "query", "plan_all"),
        (JOIN, {"hosts": 0}, "setting", "hosts"),
        (JOIN, {"search": "best"}, "setting", "greedy or global"),
        (JOIN, {"engine": "sprak"}, "setting", "spark"),
        (JOIN, {"set": {"ordrs.rows": 1}}, "setting", "orders"),
    ],
)
def test_errors_have_kinds(
    tpch: jp.Catalog, query: str, options: dict[str, object], kind: str, message: str
) -> None:
    with pytest.raises(jp.PlannerError, match=message) as raised:
        jp.plan(query, tpch, **options)
    assert raised.value.kind == kind


def test_a_misspelt_option_is_refused(tpch: jp.Catalog) -> None:
    with pytest.raises(TypeError, match="'host'"):
        jp.plan(JOIN, tpch, host=3)


def test_a_warning_points_at_the_caller(tpch: jp.Catalog) -> None:
    with pytest.warns(jp.PlannerWarning, match="customer") as caught:
        jp.plan(JOIN, tpch, set={"customer.rows": -1})
    assert (caught[0].message.code, caught[0].filename) == ("missing_stats", __file__)


def test_each_result_draws_itself_in_a_frame_of_its_own(tpch: jp.Catalog) -> None:
    plans = jp.plan_all(f"{JOIN}; {JOIN} WHERE c_name = '\"></iframe>'", tpch)
    assert re.findall(r"</?\w+", plans._repr_html_()) == ["<iframe", "</iframe"] * 2
    for result in [
        jp.review("examples/failed-profile.txt"),
        jp.whatif(Q3, tpch, vary="hosts=1..9"),
    ]:
        assert "&lt;svg" in result._repr_html_()


def test_the_docs_run() -> None:
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names: dict[str, object] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", jp.PlannerWarning)
        exec("".join(block for block in blocks if "spark." not in block), names)
    assert isinstance(names["plan"], jp.Plan)


def test_hint_returns_the_script_with_its_variable() -> None:
    script = (
        "SELECT sum(amount) -- one customer\r\n"
        "FROM sales s JOIN orders o USING (order_id) WHERE o.customer_id = ${who}"
    )
    options = {"engine": "spark", "hosts": 10, "variables": {"who": 7}}
    hinted = jp.hint(script, "examples/retail.json", **options)
    assert hinted == script.replace("SELECT", "SELECT /*+ BROADCAST(o) */")
    assert "\n+SELECT /*+" in jp.hint(script, "examples/retail.json", diff=True, **options)
