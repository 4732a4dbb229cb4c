//! Text that can be shown whole, at a terminal's length, or within what an agent can afford to read.

use std::fmt::{Display, Write};

use console::style;

use super::inert;

/// A short answer stays below this many bytes.
const MAX_SHORT: usize = 8000;
/// The most that the lines which say how to see the rest may take.
const MAX_FOOTER: usize = 500;

#[derive(Clone, Copy)]
pub enum Length<'a> {
    Full,
    /// Lists stop at a screenful, and failures are whole.
    Terminal,
    /// For an agent or a pipe. `whole` is the command that shows all.
    Short {
        whole: &'a str,
    },
}

/// Text with a column of coloured labels on its left.
#[derive(Default)]
pub struct Page {
    blocks: Vec<Block>,
    /// It is for a program to read, and is never cut.
    pub(super) is_data: bool,
    /// A command that shows every failure on it, without running any.
    pub(super) failures_command: Option<&'static str>,
}

enum Block {
    Line(String),
    /// At a terminal it stops at `most`.
    List {
        items: Vec<Page>,
        most: usize,
    },
    /// Items of many lines each.
    Details(Vec<Page>),
    /// A runner's output, of which the lines around `focus` matter most.
    Excerpt {
        lines: Vec<String>,
        focus: usize,
    },
    Either {
        long: Page,
        short: Page,
    },
}

#[derive(Clone, Copy)]
struct Limits {
    listed: usize,
    details: usize,
    excerpt: usize,
    /// In bytes, for a line within a list or an excerpt. Others, such as commands, get several times as much.
    width: usize,
}

const NO_LIMITS: Limits = Limits { listed: usize::MAX, details: usize::MAX, excerpt: usize::MAX, width: usize::MAX };

/// A short answer takes the first of these that lets it fit.
const LADDER: [Limits; 9] = {
    const fn rung(listed: usize, details: usize, excerpt: usize, width: usize) -> Limits {
        Limits { listed, details, excerpt, width }
    }
    [
        rung(40, 20, 80, 1000),
        rung(30, 10, 40, 400),
        rung(20, 6, 24, 240),
        rung(20, 4, 18, 200),
        rung(12, 3, 14, 200),
        rung(8, 2, 12, 160),
        rung(5, 1, 10, 160),
        rung(2, 1, 4, 120),
        rung(1, 1, 2, 60),
    ]
};

impl Page {
    pub(super) fn line(&mut self, text: impl Display) {
        self.blocks.push(Block::Line(text.to_string()));
    }

    pub(super) fn labelled(&mut self, label: console::StyledObject<&str>, text: impl Display) {
        self.line(format_args!("{:>9} {text}", label.bold()));
    }

    pub(super) fn indented(&mut self, text: &str) {
        self.excerpt(text, "");
    }

    /// If it must be cut, the lines around the first that holds `focus` stay.
    pub(super) fn excerpt(&mut self, text: &str, focus: &str) {
        let show = |line| {
            let line = inert(line);
            let is_marked = line.starts_with("E ") || line.starts_with("> ");
            format!("    {}", if is_marked { style(&line).red() } else { style(&line) }).trim_end().to_owned()
        };
        let focus = text.lines().position(|line| line.contains(focus)).unwrap_or(0);
        self.blocks.push(Block::Excerpt { lines: text.lines().map(show).collect(), focus });
    }

    pub(super) fn list<T>(&mut self, items: &[T], show: impl FnMut(&mut Page, &T)) {
        self.list_of(super::MAX_LISTED, items, show);
    }

    pub(super) fn list_of<T>(&mut self, most: usize, items: &[T], show: impl FnMut(&mut Page, &T)) {
        self.blocks.push(Block::List { items: pages(items, show), most });
    }

    pub(super) fn details<T>(&mut self, items: &[T], show: impl FnMut(&mut Page, &T)) {
        self.blocks.push(Block::Details(pages(items, show)));
    }

    /// `draw` is told whether it draws for a short answer.
    pub(super) fn either(&mut self, draw: impl Fn(&mut Page, bool)) {
        let [long, short] = [false, true].map(|is_short| {
            let mut page = Page::default();
            draw(&mut page, is_short);
            page
        });
        self.blocks.push(Block::Either { long, short });
    }

    /// Begins it with the root that it is about.
    pub fn within(mut self, root: &str) -> Page {
        self.blocks.insert(0, Block::Line(format!("{:>9} {}", "In", inert(root))));
        self
    }

    pub fn render(&self, length: Length) -> String {
        let write = |limits| {
            let mut writer = Writer { text: String::new(), length, limits, was_cut: false };
            writer.page(self, 0);
            writer
        };
        let (Length::Short { whole }, false) = (length, self.is_data) else { return write(NO_LIMITS).text };
        let room = MAX_SHORT - MAX_FOOTER;
        let mut attempts = LADDER.into_iter().map(write);
        let Writer { mut text, was_cut, .. } = attempts.find(|it| it.text.len() < room).unwrap_or_else(|| {
            let writer = write(LADDER[LADDER.len() - 1]);
            Writer { text: without_middle(&writer.text, room), was_cut: true, ..writer }
        });
        if was_cut {
            let whole = Some(inert(whole)).filter(|it| it.len() < MAX_FOOTER / 2);
            let whole = whole.map_or("the same command with --full".into(), |it| format!("`{it}`"));
            let failures = self.failures_command.map(|it| format!(", and `{it}` every failure")).unwrap_or_default();
            // The verdict stays last, where `tail -1` finds it. An indented line is a detail, and no verdict.
            let last = text.trim_end().rfind('\n').map_or(0, |at| at + 1);
            let last = if text[last..].starts_with("    ") { text.len() } else { last };
            text.insert_str(last, &format!("{:>9} {whole} shows all of this{failures}\n", "Cut"));
        }
        text
    }
}

fn pages<T>(items: &[T], mut show: impl FnMut(&mut Page, &T)) -> Vec<Page> {
    let page = |item| {
        let mut page = Page::default();
        show(&mut page, item);
        page
    };
    items.iter().map(page).collect()
}

struct Writer<'a> {
    text: String,
    length: Length<'a>,
    limits: Limits,
    was_cut: bool,
}

impl Writer<'_> {
    fn page(&mut self, page: &Page, depth: usize) {
        for block in &page.blocks {
            match block {
                Block::Line(line) if depth == 0 => self.line(line, self.limits.width.saturating_mul(8)),
                Block::Line(line) => self.line(line, self.limits.width),
                Block::List { items, most } => {
                    let most = match self.length {
                        Length::Full => usize::MAX,
                        Length::Terminal => *most,
                        Length::Short { .. } => self.limits.listed.min(most.saturating_mul(2)),
                    };
                    self.items(items, most, "more", depth);
                }
                Block::Details(items) => self.items(items, self.limits.details, "more not shown in detail", depth),
                Block::Excerpt { lines, focus } => {
                    let kept = self.limits.excerpt.min(lines.len());
                    let start = focus.saturating_sub(kept / 3).min(lines.len() - kept);
                    self.gap(start);
                    lines[start..start + kept].iter().for_each(|line| self.line(line, self.limits.width));
                    self.gap(lines.len() - start - kept);
                }
                Block::Either { short, .. } if matches!(self.length, Length::Short { .. }) => self.page(short, depth),
                Block::Either { long, .. } => self.page(long, depth),
            }
        }
    }

    fn items(&mut self, items: &[Page], most: usize, what: &str, depth: usize) {
        items.iter().take(most).for_each(|item| self.page(item, depth + 1));
        if items.len() > most {
            let advice = if matches!(self.length, Length::Terminal) { "; --full lists them all" } else { "" };
            let _ =
                writeln!(self.text, "{:>9} {}", "", style(format!("and {} {what}{advice}", items.len() - most)).dim());
            self.was_cut = true;
        }
    }

    fn gap(&mut self, lines: usize) {
        if lines > 0 {
            let _ = writeln!(self.text, "    … {}", crate::protocol::count(lines, "more line"));
            self.was_cut = true;
        }
    }

    fn line(&mut self, line: &str, width: usize) {
        let plain = Some(line).filter(|line| line.len() > width).map(console::strip_ansi_codes);
        let _ = match plain.filter(|plain| plain.len() > width) {
            Some(plain) => {
                let end = plain.floor_char_boundary(width);
                self.was_cut = true;
                writeln!(self.text, "{}… {} more bytes", &plain[..end], plain.len() - end)
            }
            None => writeln!(self.text, "{line}"),
        };
    }
}

/// The last resort, for a page of very many separate lines.
fn without_middle(text: &str, room: usize) -> String {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let fitting = |lines: &mut dyn Iterator<Item = &&str>, room: usize| {
        lines
            .scan(0, |sum, line| Some(*sum + line.len()).inspect(|it| *sum = *it))
            .take_while(|sum| *sum < room)
            .count()
    };
    let (head, tail) = (fitting(&mut lines.iter(), room * 3 / 4), fitting(&mut lines.iter().rev(), room / 5));
    let gap = format!("    … {} more lines\n", lines.len().saturating_sub(head + tail));
    [lines[..head].concat(), gap, lines[lines.len() - tail..].concat()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_with_no_verdict_ends_with_the_cut() {
        let mut page = Page::default();
        page.details(&["a detail"; 5000], |page, item| page.indented(item));
        page.indented("the last");
        let short = page.render(Length::Short { whole: "tctx --full explain" });
        assert!(short.ends_with("shows all of this\n"), "{short}");
    }

    #[test]
    fn any_page_fits_keeps_its_last_line_and_says_if_it_was_cut() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..150 {
            let (mut page, most) = (Page::default(), 4usize.pow(random.u32(0..5)));
            let text = |random: &mut fastrand::Rng| {
                ["é", "a", "語", "\u{1b}"][random.usize(..4)].repeat(random.usize(..=most * 8))
            };
            for _ in 0..random.usize(..12) {
                let items: Vec<String> = (0..random.usize(..=most)).map(|_| text(&mut random)).collect();
                match random.u8(..4) {
                    0 => items.iter().for_each(|item| page.line(inert(item))),
                    1 => page.list(&items, |page, item| page.line(inert(item))),
                    2 => page.details(&items, |page, item| page.indented(item)),
                    _ => page.excerpt(&items.join("\n"), "a"),
                }
            }
            page.line("the verdict");
            let short = page.render(Length::Short { whole: "tctx --full run" });
            assert!(short.len() < MAX_SHORT && short.ends_with("the verdict\n"), "{short}");
            assert_eq!(short != page.render(Length::Full), short.contains("`tctx --full run` shows all"), "{short}");
        }
    }
}
