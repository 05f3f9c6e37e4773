//! Fits colours to what the terminal can show.

use ratatui::buffer::Buffer;
use ratatui::style::Color;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColourDepth {
    None,
    Sixteen,
    Indexed,
    Full,
}

impl ColourDepth {
    pub fn of_terminal() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let term = variable("TERM");
        if !variable("NO_COLOR").is_empty() || term == "dumb" || term.starts_with("vt") {
            Self::None
        } else if matches!(variable("COLORTERM").as_str(), "truecolor" | "24bit") || term.ends_with("-direct") {
            Self::Full
        } else if ["256", "kitty", "alacritty", "foot", "ghostty", "wezterm"].iter().any(|sign| term.contains(sign)) {
            Self::Indexed
        } else {
            Self::Sixteen
        }
    }

    /// Reduces the colours of a finished frame, which covers the colours in a tool's output too.
    pub fn reduce(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            (cell.fg, cell.bg) = match self {
                Self::Full => return,
                Self::Indexed => (indexed(cell.fg), indexed(cell.bg)),
                // With so few colours, text is legible only on the terminal's own background.
                Self::Sixteen => (by_hue(cell.fg), Color::Reset),
                Self::None => (Color::Reset, Color::Reset),
            };
        }
    }
}

const CUBE: [u8; 6] = [0, 95, 135, 175, 215, 255];

/// Returns the nearest colour in xterm's colour cube or its ramp of greys.
fn indexed(colour: Color) -> Color {
    let Color::Rgb(red, green, blue) = colour else { return colour };
    let channels = [red, green, blue];
    let steps =
        channels.map(|channel| (0..6u8).min_by_key(|&step| CUBE[usize::from(step)].abs_diff(channel)).unwrap_or(0));
    let grey =
        (channels.iter().map(|&channel| u32::from(channel)).sum::<u32>() / 3).saturating_sub(3).min(239) as u8 / 10;
    let distance = |other: [u8; 3]| {
        channels.iter().zip(other).map(|(ours, theirs)| u32::from(ours.abs_diff(theirs)).pow(2)).sum::<u32>()
    };
    let is_grey = distance([8 + 10 * grey; 3]) < distance(steps.map(|step| CUBE[usize::from(step)]));
    Color::Indexed(if is_grey { 232 + grey } else { 16 + 36 * steps[0] + 6 * steps[1] + steps[2] })
}

/// Returns the basic colour of the same hue. Greys become the terminal's own text colour.
fn by_hue(colour: Color) -> Color {
    let channels = match colour {
        Color::Rgb(red, green, blue) => [red, green, blue],
        Color::Indexed(232..) => return Color::Reset,
        Color::Indexed(index @ 16..) => [36, 6, 1].map(|place| CUBE[usize::from((index - 16) / place % 6)]),
        basic => return basic,
    };
    let (low, high) = channels.iter().fold((u8::MAX, 0), |(low, high), &channel| (low.min(channel), high.max(channel)));
    if high - low < 48 {
        return Color::Reset;
    }
    let bit = |channel: usize| u8::from(u32::from(channels[channel] - low) * 5 > u32::from(high - low) * 2) << channel;
    Color::Indexed(bit(0) | bit(1) | bit(2))
}
