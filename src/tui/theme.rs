//! Colour themes: the bundled ones, and the user's own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use ratatui::style::{Modifier, Style};

use super::colour_depth::ColourDepth;
use crate::error::bad_input;
use crate::store::atomic;
use crate::tools::home;

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/themes");
/// This theme supplies the styles that another theme leaves out.
const BASE_THEME: &str = "dark";

macro_rules! theme {
    ($($field:ident = $key:literal),* $(,)?) => {
        #[derive(Debug, Clone, Default)]
        pub struct Theme {
            pub name: String,
            $(pub $field: Style,)*
        }

        impl Theme {
            fn slot(&mut self, key: &str) -> Option<&mut Style> {
                match key {
                    $($key => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

theme! {
    text = "text", faint = "faint", title = "title", accent = "accent", border = "border", focus = "focus",
    selection = "selection", cursor = "cursor", found = "found", caught = "caught", missed = "missed", warning = "warning",
    removed = "removed", removed_word = "removed_word", added = "added", added_word = "added_word",
    keyword = "keyword", data_type = "type", number = "number", string = "string", comment = "comment", function = "function",
}

impl Theme {
    /// Returns a copy of this theme in which the styles in the TOML `text` replace its own.
    fn with(&self, name: &str, text: &str) -> Result<Self> {
        let mut theme = Self { name: name.to_owned(), ..self.clone() };
        for (key, words) in toml::from_str::<BTreeMap<String, String>>(text)? {
            *theme.slot(&key).with_context(|| format!("there is no style `{key}`"))? =
                parse_style(&words).with_context(|| format!("in `{key}`"))?;
        }
        Ok(theme)
    }

    /// A terminal with few colours gets no backgrounds, so bold, reversed and dim text take their place.
    fn fitted(mut self, depth: ColourDepth) -> Self {
        if depth <= ColourDepth::Sixteen {
            let marked = Style::new().add_modifier(Modifier::BOLD | Modifier::REVERSED);
            (self.selection, self.cursor, self.found) =
                (Style::new().reversed(), Style::new().bold(), marked.underlined());
            (self.removed_word, self.added_word) = (self.missed.patch(marked), self.caught.patch(marked));
            (self.faint, self.border, self.comment, self.focus) =
                (self.faint.dim(), self.border.dim(), self.comment.dim(), self.focus.bold());
        }
        self
    }
}

fn parse_style(words: &str) -> Result<Style> {
    let (mut style, mut behind) = (Style::new(), false);
    for word in words.split_whitespace() {
        match (Modifier::from_name(&word.to_uppercase()), word.parse()) {
            _ if word == "on" => behind = true,
            (Some(modifier), _) => style = style.add_modifier(modifier),
            (None, Ok(colour)) => style = if behind { style.bg(colour) } else { style.fg(colour) },
            (None, Err(_)) => anyhow::bail!("`{word}` is neither a colour nor an effect such as `bold`"),
        }
    }
    Ok(style)
}

#[derive(Debug, Clone)]
pub struct Themes {
    all: Vec<Theme>,
    current: usize,
    /// Why some of the user's themes could not be read.
    pub warnings: Vec<String>,
}

/// Makes `name` the theme of the next start too.
pub fn remember(name: &str) -> Result<()> {
    let folder = home::settings().context("no home folder")?;
    std::fs::create_dir_all(&folder)?;
    atomic::write_text(&folder.join("theme"), &format!("{name}\n"))
}

impl Themes {
    pub fn bundled(depth: ColourDepth) -> Result<Self> {
        Self::of(Vec::new(), depth)
    }

    fn of(own: Vec<PathBuf>, depth: ColourDepth) -> Result<Self> {
        let stem = |path: &std::path::Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut texts: BTreeMap<_, _> =
            BUNDLED.files().map(|file| (stem(file.path()), file.contents_utf8().unwrap_or_default())).collect();
        let base = Theme::default().with(BASE_THEME, texts.remove(BASE_THEME).unwrap_or_default())?;
        let others = texts.iter().rev().map(|(name, text)| base.with(name, text));
        let mut all = std::iter::once(Ok(base.clone())).chain(others).collect::<Result<Vec<_>>>()?;
        let mut warnings = Vec::new();
        for path in own {
            match crate::store::json::read_text(&path).and_then(|text| base.with(&stem(&path), &text)) {
                Ok(theme) => {
                    all.retain(|other| other.name != theme.name);
                    all.push(theme);
                }
                Err(error) => warnings.push(format!("the theme {} is left out: {error:#}", path.display())),
            }
        }
        Ok(Self { all: all.into_iter().map(|theme| theme.fitted(depth)).collect(), current: 0, warnings })
    }

    /// Loads all themes, and selects the `wanted` one, or else the one last chosen.
    pub fn load(wanted: Option<&str>, depth: ColourDepth) -> Result<Self> {
        let Some(folder) = home::settings() else { return Self::bundled(depth) };
        let entries = std::fs::read_dir(folder.join("themes")).into_iter().flatten().flatten();
        let mut own: Vec<_> = entries.map(|entry| entry.path()).collect();
        own.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        own.sort();
        let mut themes = Self::of(own, depth)?;
        let last = std::fs::read_to_string(folder.join("theme")).unwrap_or_default();
        match (themes.all.iter().position(|theme| theme.name == wanted.unwrap_or(last.trim())), wanted) {
            (Some(position), _) => themes.current = position,
            (None, Some(wanted)) => {
                let names: Vec<_> = themes.all.iter().map(|theme| theme.name.as_str()).collect();
                let (names, warnings) = (names.join(", "), themes.warnings.join("\n"));
                return Err(bad_input!("there is no theme `{wanted}`; there are {names}\n{warnings}"));
            }
            (None, None) => {}
        }
        Ok(themes)
    }

    pub fn current(&self) -> &Theme {
        &self.all[self.current]
    }

    pub fn advance(&mut self) {
        self.current = (self.current + 1) % self.all.len();
    }
}
