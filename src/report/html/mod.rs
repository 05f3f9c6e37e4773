//! One page that works offline. The figures are plain HTML; a script shows the mutants, a few at a time.

pub mod data;
pub mod overview;
mod sign_off;

use std::io::{self, Write};
use std::path::Path;

use super::markup::Escaped;
use super::{Report, facts};

const STYLE: &str = include_str!("../../../assets/report/report.css");
pub const EXPLORER: &str = include_str!("../../../assets/report/explorer.html");
const SCRIPT: &str = include_str!("../../../assets/report/report.js");

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let (groups, root) = (report.status.groups(), report.root());
    write_head(&root.file_name().unwrap_or_default().to_string_lossy(), "mutation testing", &root, out)?;
    overview::figures(report, &groups, out)?;
    sign_off::changes(report, out)?;
    out.write_all(EXPLORER.as_bytes())?;
    overview::tests(report, out)?;
    sign_off::waivers(report, out)?;
    overview::measured(facts::list(report), out)?;
    write_foot(&data::files(report, &groups), out)
}

/// Opens the page about `name`. It says at which commit the folder `root` is.
pub fn write_head(name: &str, topic: &str, root: &Path, out: &mut impl Write) -> io::Result<()> {
    let name = Escaped(name);
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{name}: bitmoth report</title>
<style>{STYLE}</style>
</head>
<body>
<h1>{name} <small>{topic} with bitmoth</small></h1>
"#
    )?;
    sign_off::provenance(root, out)
}

/// Closes the page with the `files` that the [`EXPLORER`] shows.
pub fn write_foot(files: &[data::PageFile], out: &mut impl Write) -> io::Result<()> {
    // Without a `<`, no text can end the element or open a comment in it.
    let data = serde_json::to_string(files)?.replace('<', r"\u003c");
    writeln!(out, r#"<script type="application/json" id="data">{data}</script>"#)?;
    writeln!(out, "<script type=\"module\">{SCRIPT}</script>\n</body>\n</html>")
}
