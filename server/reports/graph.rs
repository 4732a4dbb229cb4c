//! A file's neighbours and its ways into other languages, as text or as a diagram's source.

use console::style;

use super::affected::route;
use super::{Page, inert};
use crate::protocol::{GraphReport, Route};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum GraphFormat {
    Text,
    Dot,
    Mermaid,
}

pub fn graph(report: &GraphReport, format: GraphFormat) -> Page {
    let mut page = Page::default();
    page.is_data = !matches!(format, GraphFormat::Text);
    // An arrow points from a file to what it depends on.
    let outgoing = report.dependencies.iter().map(|other| (&report.file, &other.file, other.via));
    let incoming = report.dependents.iter().map(|other| (&other.file, &report.file, other.via));
    let further = report.bridged.iter().filter(|edge| edge.from != report.file && edge.to != report.file);
    let edges: Vec<_> = outgoing.chain(incoming).chain(further.clone().map(|it| (&it.from, &it.to, it.via))).collect();
    match format {
        GraphFormat::Text => {
            let remark =
                |via| style(if via == Route::Import { String::new() } else { format!(" ({})", route(via)) }).dim();
            page.line(style(inert(&report.file)).bold());
            for (heading, neighbours) in [("depends on", &report.dependencies), ("is used by", &report.dependents)] {
                page.line(format_args!("  {heading}{}", if neighbours.is_empty() { " no file" } else { "" }));
                page.list_of(usize::MAX, neighbours, |page, other| {
                    page.line(format_args!("    {}{}", inert(&other.file), remark(other.via)))
                });
            }
            for (index, edge) in further.enumerate() {
                if index == 0 {
                    page.line("  further along its bridges");
                }
                page.line(format_args!("    {} uses {}{}", inert(&edge.from), inert(&edge.to), remark(edge.via)));
            }
            if !report.variables.is_empty() {
                page.line(format_args!("  reads the variables\n    {}", inert(&report.variables.join(", "))));
            }
        }
        GraphFormat::Dot => {
            let quoted = |name: &str| format!("\"{}\"", inert(name).replace('\\', "\\\\").replace('"', "\\\""));
            page.line(format_args!("digraph tctx {{\n  rankdir=LR;\n  {} [style=bold];", quoted(&report.file)));
            edges.iter().for_each(|(from, to, via)| {
                page.line(format_args!("  {} -> {} [label={}];", quoted(from), quoted(to), route(*via)))
            });
            page.line("}");
        }
        GraphFormat::Mermaid => {
            let mut files: Vec<_> = edges.iter().flat_map(|(from, to, _)| [*from, *to]).chain([&report.file]).collect();
            files.sort();
            files.dedup();
            let is_plain = |char: char| char.is_alphanumeric() || "/._- ".contains(char);
            let label = |name: &str| {
                name.chars()
                    .map(|char| if is_plain(char) { char.into() } else { format!("#{};", u32::from(char)) })
                    .collect::<String>()
            };
            let number = |file| files.binary_search(&file).unwrap_or_default();
            page.line("graph LR");
            files
                .iter()
                .enumerate()
                .for_each(|(index, file)| page.line(format_args!("  n{index}[\"{}\"]", label(file))));
            edges.iter().for_each(|(from, to, via)| {
                page.line(format_args!("  n{} -->|{}| n{}", number(from), route(*via), number(to)))
            });
        }
    }
    page
}
