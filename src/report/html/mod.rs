//! One page that works offline. The figures are plain HTML; a script shows the mutants, a few at a time.

mod data;
mod overview;
mod sign_off;

use std::io::{self, Write};

use super::Report;
use super::markup::Escaped;

const STYLE: &str = include_str!("../../../assets/report/report.css");
const EXPLORER: &str = include_str!("../../../assets/report/explorer.html");
const SCRIPT: &str = include_str!("../../../assets/report/report.js");

pub fn write(report: &Report<'_>, out: &mut impl Write) -> io::Result<()> {
    let name = Escaped(report.project.config.root.file_name().unwrap_or_default().to_string_lossy());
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
<h1>{name} <small>mutation testing with bitmoth</small></h1>
"#
    )?;
    let groups = report.status.groups();
    sign_off::provenance(report, out)?;
    overview::figures(report, &groups, out)?;
    sign_off::changes(report, out)?;
    out.write_all(EXPLORER.as_bytes())?;
    overview::tests(report, out)?;
    sign_off::waivers(report, out)?;
    overview::measured(report, out)?;
    // Without a `<`, no text can end the element or open a comment in it.
    let data = serde_json::to_string(&data::files(report, &groups))?.replace('<', r"\u003c");
    writeln!(out, r#"<script type="application/json" id="data">{data}</script>"#)?;
    writeln!(out, "<script type=\"module\">{SCRIPT}</script>\n</body>\n</html>")
}
