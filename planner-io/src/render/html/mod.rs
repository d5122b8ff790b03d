//! Self-contained pages. The drawings are static SVG; a script selects, searches, pans and zooms.
//!
//! A notebook pastes several pages into one document, so styles and scripts reach no further than their own page.

mod axis;
mod chart;
mod drawing;
mod finder;
mod layout;
mod panel;
mod remarks;
mod traffic;

use std::fmt::{self, Display};
use std::hash::BuildHasher;
use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use self::remarks::Remarks;
use super::sweep::headline;
use super::tree::Tree;
use super::words::{self, printable};
use crate::document::{PlanDocument, PlanFile};
use crate::sweep::Sweep;

/// A plan or a what-if on a page.
trait Section {
    const CLASS: &str;
    /// Its line in the index.
    fn gist(&self) -> String;
    /// `heading` is its title as HTML.
    fn write(&self, heading: &str, out: &mut impl Write) -> io::Result<()>;
}

pub(crate) fn write(title: &str, plan: &PlanFile, out: &mut impl Write) -> io::Result<()> {
    write_page(&[(title, plan)], out)
}

/// Writes one HTML page that draws each plan under its title. The page loads nothing from the network.
pub fn write_html(plans: &[(String, PlanDocument)], out: &mut impl Write) -> io::Result<()> {
    write_page(&plans.iter().map(|(title, document)| (&**title, &document.0)).collect_vec(), out)
}

/// Writes one HTML page that charts each what-if under its title.
pub fn write_sweep_html(sweeps: &[(String, Sweep)], out: &mut impl Write) -> io::Result<()> {
    write_page(&sweeps.iter().map(|(title, sweep)| (&**title, sweep)).collect_vec(), out)
}

fn write_page<S: Section>(sections: &[(&str, &S)], out: &mut impl Write) -> io::Result<()> {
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
<div class="planner">
"#,
        escaped(sections.first().map_or("Plans", |(title, _)| title)),
        include_str!("page.css")
    )?;
    let entries = sections.iter().map(|(title, section)| (title, section.gist())).collect_vec();
    // Two pages in a notebook must not share their ids.
    let (page, total) = (format!("p{:08x}", FxBuildHasher.hash_one(&entries) as u32), sections.len());
    if total > 1 {
        writeln!(out, r#"<nav class="index" id="{page}" tabindex="-1" aria-label="Index"><ol>"#)?;
        for (number, (title, gist)) in (1..).zip(&entries) {
            writeln!(
                out,
                r##"<li><a href="#{page}-{number}">{}</a> {}</li>"##,
                escaped(title),
                escaped(gist)
            )?;
        }
        writeln!(out, "</ol></nav>")?;
    }
    for (number, (title, section)) in (1..).zip(sections) {
        let (mut heading, mut id) = (format!("<h1>{}</h1>", escaped(title)), String::new());
        if total > 1 {
            heading += &format!(r##"<a href="#{page}" title="To the index">{number} of {total}</a>"##);
            id = format!(r#" id="{page}-{number}" tabindex="-1""#);
        }
        writeln!(out, r#"<section class="{}"{id}>"#, S::CLASS)?;
        section.write(&heading, out)?;
        writeln!(out, "</section>")?;
    }
    // Given `module`, the library leaves the notebook's own loader and globals alone.
    let scripts = [include_str!("panzoom.min.js"), include_str!("view.js"), include_str!("page.js")].concat();
    writeln!(
        out,
        "</div>\n<script>\n((module, exports) => {{\n{scripts}}})({{}}, {{}});\n</script>\n</body>\n</html>"
    )
}

impl Section for PlanFile {
    const CLASS: &str = "plan";

    fn gist(&self) -> String {
        self.verdict.clone().unwrap_or_else(|| format!("estimated {}", words::totals(self)))
    }

    /// In the order of the Tab key: joins first, and the drawing last.
    fn write(&self, heading: &str, out: &mut impl Write) -> io::Result<()> {
        let (tree, remarks) = (Tree::new(self), Remarks::new(self));
        let totals = self
            .totals
            .network_bytes
            .or(self.totals.build_bytes)
            .map(|_| format!("estimated {}", words::totals(self)));
        let summary =
            [words::settings(self).filter(|_| self.findings.is_none()), words::options(self), totals];
        writeln!(out, "<header>{heading}<p>{}</p>", escaped(&summary.iter().flatten().join(" · ")))?;
        let verdict =
            self.verdict.iter().map(|verdict| format!(r#"<p class="verdict">{}</p>"#, escaped(verdict)));
        writeln!(out, "{}</header>", verdict.format(""))?;
        let joins = finder::joins_by_cost(self);
        finder::write(&tree, &joins, &remarks, out)?;
        // A review opens on its worst finding, and a plan on its costliest join.
        let worst = self.findings.iter().flatten().find_map(|finding| finding.node);
        let first = worst.or(joins.first().map(|(join, _)| join.id)).unwrap_or(self.root);
        panel::write(&tree, &remarks, first, out)?;
        writeln!(
            out,
            r#"<div class="stage"><div class="tools"><button data-zoom="0.8" aria-label="Zoom out">−</button>
<button data-zoom="1.25" aria-label="Zoom in">+</button><button data-zoom="fit">Fit</button>
<span>{}</span></div><div class="canvas">"#,
            traffic::legend(self)
        )?;
        drawing::write(&tree, &remarks, out)?;
        writeln!(out, "</div></div>")
    }
}

impl Section for Sweep {
    const CLASS: &str = "sweep";

    fn gist(&self) -> String {
        headline(self).trim_end_matches([':', '.']).to_owned()
    }

    fn write(&self, heading: &str, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "<header>{heading}</header>")?;
        chart::write_sweep(self, out)
    }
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
