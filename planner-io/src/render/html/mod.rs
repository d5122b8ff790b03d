//! Self-contained pages. The drawings are static SVG; a few lines of script select a node and zoom.

mod chart;
mod drawing;
mod layout;
mod panel;
mod remarks;

use std::fmt::{self, Display};
use std::io::{self, Write};

use crate::sweep::Sweep;
use itertools::Itertools;

use self::remarks::Remarks;
use super::tree::Tree;
use super::words::{self, printable};
use crate::document::{PlanDocument, PlanFile};

pub(crate) fn write(title: &str, plan: &PlanFile, out: &mut impl Write) -> io::Result<()> {
    write_page(out, title, |out| write_plan(title, plan, out))
}

/// Writes one HTML page that draws each plan under its title. The page loads nothing from the network.
pub fn write_html(plans: &[(String, PlanDocument)], out: &mut impl Write) -> io::Result<()> {
    write_page(out, plans.first().map_or("Plans", |(title, _)| title), |out| {
        plans.iter().try_for_each(|(title, document)| write_plan(title, &document.0, out))
    })
}

/// Writes one HTML page that charts each what-if under its title.
pub fn write_sweep_html(sweeps: &[(String, Sweep)], out: &mut impl Write) -> io::Result<()> {
    write_page(out, sweeps.first().map_or("What if", |(title, _)| title), |out| {
        sweeps.iter().try_for_each(|(title, sweep)| chart::write_sweep(title, sweep, out))
    })
}

fn write_page<W: Write>(
    out: &mut W,
    title: &str,
    body: impl FnOnce(&mut W) -> io::Result<()>,
) -> io::Result<()> {
    write!(
        out,
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>
{}</style>
</head>
<body>
"#,
        escaped(title),
        include_str!("page.css")
    )?;
    body(out)?;
    writeln!(out, "<script>\n{}</script>\n</body>\n</html>", include_str!("page.js"))
}

fn write_plan(title: &str, plan: &PlanFile, out: &mut impl Write) -> io::Result<()> {
    let (tree, remarks) = (Tree::new(plan), Remarks::new(plan));
    let totals = format!("estimated {}", words::totals(plan));
    let summary = [words::settings(plan), words::options(plan), Some(totals)];
    writeln!(out, r#"<section class="plan"><header><h1>{}</h1>"#, escaped(title))?;
    writeln!(out, "<p>{}</p>", escaped(&summary.iter().flatten().join(" · ")))?;
    writeln!(out, r#"<nav><button data-zoom="0.8" aria-label="Zoom out">−</button>"#)?;
    writeln!(
        out,
        r#"<button data-zoom="1.25" aria-label="Zoom in">+</button><button data-zoom="fit">Fit</button>"#
    )?;
    let verdict =
        plan.verdict.iter().map(|verdict| format!(r#"<p class="verdict">{}</p>"#, escaped(verdict)));
    writeln!(out, r#"</nav>{}</header><div class="canvas">"#, verdict.format(""))?;
    drawing::write(&tree, &remarks, out)?;
    writeln!(out, "</div><aside>")?;
    panel::write(&tree, &remarks, out)?;
    writeln!(out, "</aside></section>")
}

/// A user's text, safe inside an element or a quoted attribute.
fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        printable(text).chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            c => fmt::Write::write_char(f, c),
        })
    })
}
