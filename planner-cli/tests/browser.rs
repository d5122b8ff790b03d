//! Opens the HTML pages in headless Chromium: `cargo test -p planner-cli --test browser -- --ignored`.
//!
//! The browser is `chromium` on the PATH, or what `CHROMIUM` names.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod common;

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use common::{JOIN, assert_contains, on_shop, planner};
use serde_json::{Value, json};

/// Opens a page, runs `script` as the body of a function, and returns its result.
fn evaluate(page: &str, flags: &[&str], script: &str) -> Value {
    let (page, _) = page.rsplit_once("</body>").unwrap();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("page.html");
    let probe = format!(
        "<script>const all = (query) => [...document.querySelectorAll(query)];
         const click = (query) => all(query)[0].dispatchEvent(new MouseEvent('click', {{ bubbles: true }}));
         const box = (query) => all(query)[0].getBoundingClientRect();
         const within = (a, b) => Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom) < 0.5;
         const texts = (query) => all(query).map((element) => element.textContent);
         const result = JSON.stringify((() => {{ {script} }})());
         document.documentElement.textContent = `RESULT${{result}}RESULT`;</script></body>"
    );
    std::fs::write(&file, page.to_owned() + &probe).unwrap();
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--dump-dom",
    ]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--window-size=1280,800"]);
    browser.arg(format!("--user-data-dir={}", folder.path().join("profile").display())).args(flags);
    // Chromium does not start as root with its sandbox on.
    if file.metadata().unwrap().uid() == 0 {
        browser.arg("--no-sandbox");
    }
    let output = browser.arg(&file).output().expect("Chromium should be installed");
    let dom = String::from_utf8(output.stdout).unwrap();
    let result = dom.split("RESULT").nth(1).expect("the page should load");
    serde_json::from_str(&result.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
        .expect(result)
}

#[test]
#[ignore = "needs Chromium"]
fn selecting_a_join_shows_both_costs_and_its_break_even() {
    let script = "const shown = () => all('aside')[0].innerText;
        click('.card.scan');
        const scan = shown();
        click('.card.broadcast');
        return { scan, join: shown(), loads: performance.getEntriesByType('resource').length };";
    let seen = evaluate(&on_shop("plan --format html", JOIN).text(), &[], script);
    assert!(!seen["scan"].as_str().unwrap().contains("break-even"));
    // 6 x 1.2M, 12M + 2 x 1.2M and 12M / 4 bytes.
    assert_contains(seen["join"].as_str().unwrap(), &["6.87MB", "13.73MB", "break-even", "2.86MB"]);
    assert_eq!(seen["loads"], 0);
}

#[test]
#[ignore = "needs Chromium"]
fn nothing_overlaps_or_overflows_in_a_bushy_plan() {
    let pair =
        "select s.store, sum(amount) total from sales s join customers c on s.customer = c.id group by 1";
    let branch = format!(
        "select a.store from ({pair}) a join ({pair}) b on a.total = b.total join stores t on t.id = a.store"
    );
    let sql = format!(
        "select count(*) from sales s join ({}) u on s.store = u.store",
        [&*branch; 4].join(" union all ")
    );
    let script = "const boxes = (query) => all(query).map((shape) => shape.getBBox());
        const meet = (a, b) => a !== b && a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
        const clashes = (shapes) => shapes.filter((a) => shapes.some((b) => meet(a, b))).length;
        const spills = all('.card text').filter((text) => text.getBBox().width > 241).length;
        const labels = [...boxes('.fragment rect'), ...boxes('.arrow text')];
        return [all('.card.scan').length, clashes(boxes('.card rect')), clashes(labels), spills];";
    assert_eq!(evaluate(&on_shop("plan --format html", &sql).text(), &[], script), json!([21, 0, 0, 0]));
}

#[test]
#[ignore = "needs Chromium"]
fn text_stands_out_in_light_and_in_dark() {
    let page = on_shop("plan --format html", JOIN).text();
    let script = "const light = (colour) => colour.match(/\\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0);
        const fill = (query) => light(getComputedStyle(all(query)[0]).fill);
        return [fill('.card rect'), fill('.card .figures')].map(Math.round);";
    assert_eq!(evaluate(&page, &["--blink-settings=preferredColorScheme=1"], script), json!([1, 0]));
    assert_eq!(evaluate(&page, &["--blink-settings=preferredColorScheme=0"], script), json!([0, 1]));
}

#[test]
#[ignore = "needs Chromium"]
fn names_and_sql_are_text() {
    let sql =
        "select * from stores `<img>` join sales on store = id where name = '</text></svg><img src=x>&lt;'";
    for command in ["plan --format html", "whatif --format html --vary hosts=1..9000"] {
        let script = "return [all('img').length, document.body.textContent.includes('<img>')];";
        assert_eq!(evaluate(&on_shop(command, sql).text(), &[], script), json!([0, true]), "{command}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_what_if_charts_both_costs_and_marks_the_flip() {
    let page = on_shop("whatif --format html --vary hosts=1..20", JOIN).text();
    let script = "return [all('polyline').map((line) => line.classList[0]), all('.flip text').map((text) => text.textContent)];";
    assert_eq!(evaluate(&page, &[], script), json!([["broadcast", "partitioned"], ["7"]]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_review_marks_its_finding_on_the_join() {
    let sql =
        "select straight_join count(*) from customers c join /* +broadcast */ sales s on s.customer = c.id";
    let explain = on_shop("plan --hosts 20 --set sales.rows=5e9", sql).text();
    let page = planner(["review", "-", "--format", "html"], &explain).text();
    let script = "return all('.card.flagged.selected .name').map((name) => name.textContent);";
    assert_eq!(evaluate(&page, &[], script), json!(["02 BROADCAST INNER JOIN"]));
}

/// Twelve joins, of which that with `big` costs the most.
fn long_plan() -> String {
    let joins: String = (0..11).map(|n| format!(" join stores t{n} on t{n}.id = s.store + {n}")).collect();
    let sql = format!(
        "select straight_join count(*) from sales s join sales big on big.customer = s.customer{joins}"
    );
    on_shop("plan --format html", &sql).text()
}

fn failed_run() -> String {
    planner(["review", "-", "--format", "html"], include_str!("../../examples/failed-profile.txt")).text()
}

#[test]
#[ignore = "needs Chromium"]
fn the_selection_stays_in_view_and_the_drawing_stays_under_a_click() {
    let script = "const shows = (query) => within(box(query), box('.canvas'));
        const opens = [texts('.entry')[0], shows('.card.selected')];
        for (let n = 0; n < 4; n++) click('[aria-label=\"Zoom in\"]');
        const zoomed = [box('.card.selected').width > 450, shows('.card.selected')];
        click('[data-zoom=fit]');
        const before = box('.canvas svg');
        click('.card.scan');
        return [opens, zoomed, shows('.canvas svg'), box('.canvas svg').top - before.top];";
    let seen = evaluate(&long_plan(), &[], script);
    assert_contains(seen[0][0].as_str().unwrap(), &["s with big"]);
    assert_eq!(json!([seen[0][1], seen[1], seen[2], seen[3]]), json!([true, [true, true], true, 0]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_finds_a_table_and_reaches_the_joins_first() {
    let script = "const stops = all('.plan *').filter((element) => element.tabIndex >= 0 && element.checkVisibility());
        const search = stops[0];
        search.value = 'stores T7';
        search.dispatchEvent(new Event('input'));
        search.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }));
        const pressed = all('.card[aria-pressed=true] .name').map((name) => name.textContent.slice(3));
        return [stops[1].textContent.includes('big'), stops.length < 12, pressed, within(box('.card.selected'), box('.canvas'))];";
    assert_eq!(evaluate(&long_plan(), &[], script), json!([true, true, ["SCAN stores t7"], true]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_review_shows_what_was_measured_and_what_can_be_run() {
    let script = "const bars = all('article:not([hidden]) .costs i').map((bar) => bar.offsetWidth);
        return { sent: texts('.arrow.measured text'), guessed: texts('.arrow.estimated text'),
            cheaper: [bars[1] < bars[0], bars[2] < bars[3]],
            copied: all('[data-copy]').map((button) => button.previousElementSibling.textContent),
            shows: within(box('[data-copy]'), box('.remarks')) };";
    // 158.2M rows of 25 + 4 bytes, to 20 hosts.
    let expected = json!({
        "sent": ["04 broadcast", "≥ 85.45GB"], "guessed": ["05 gather", "est. 20B"], "cheaper": [true, true],
        "copied": ["COMPUTE STATS retail.orders;", "COMPUTE STATS retail.orders;"], "shows": true,
    });
    assert_eq!(evaluate(&failed_run(), &[], script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn pages_stand_together_in_a_notebook() {
    let two = on_shop("plan --format html", &format!("{JOIN}; {JOIN} where s.store = 1")).text();
    let notebook = format!("<body><h1>Notes</h1><div>{two}</div><div>{}</div></body>", failed_run());
    let script = "const selected = () => all('.plan').map((plan) => plan.querySelector('.card.selected').classList[1]);
        click('.card.scan');
        const links = all('.index a').map((link) => all('.plan').indexOf(all(link.hash)[0]));
        return [selected(), links, getComputedStyle(all('h1')[0]).fontSize, typeof Panzoom];";
    let expected = json!([["scan", "partitioned", "broadcast"], [0, 1], "32px", "undefined"]);
    assert_eq!(evaluate(&notebook, &[], script), expected);
}

#[test]
#[ignore = "needs Chromium"]
fn long_japanese_names_fit_a_narrow_page() {
    let alias = "売上明細".repeat(12);
    let page =
        on_shop("plan --format html", &format!("select * from sales `{alias}` join stores on store = id"))
            .text();
    let script = "document.body.style.width = '420px';
        const spills = all('.card text').filter((text) => text.getBBox().width > 241).length;
        return [spills, all('.planner')[0].scrollWidth, box('.canvas').width, box('.canvas').height > 300];";
    assert_eq!(evaluate(&page, &[], script), json!([0, 420, 420, true]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_chart_marks_today_and_names_its_unit() {
    let page = on_shop("whatif --format html --set mem_limit=2mb --vary mem_limit=1mb..3mb", JOIN).text();
    let seen = evaluate(&page, &[], "return [texts('.today text'), texts('.tick')];");
    assert_eq!(seen, json!([["today: 2.00MB"], ["1MB", "1.50MB", "2MB", "2.50MB", "3MB"]]));
}
