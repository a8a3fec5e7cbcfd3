//! The line on a round's time, tokens and cost.

use patchgate_core::plan::Usage;

/// `before` is of all earlier rounds.
pub fn line(usage: Usage, before: Usage) -> String {
    let total = match before.is_zero() {
        true => String::new(),
        false => format!(", and all rounds here {}", in_words(before.plus(usage))),
    };
    let usage = in_words(usage);
    format!("<sub>By the job's own word, this round took {usage}{total}.</sub>\n")
}

fn in_words(usage: Usage) -> String {
    let time = match usage.seconds {
        0..60 => "under a minute".into(),
        seconds => format!("{} min", seconds / 60),
    };
    let mut figures = Vec::new();
    match usage.input_tokens.saturating_add(usage.output_tokens) {
        0 => {}
        tokens @ ..10_000 => figures.push(format!("{tokens} tokens")),
        tokens => figures.push(format!("{}k tokens", tokens / 1000)),
    }
    if usage.cost_usd > 0.0 {
        // A dollar sign would start a formula.
        figures.push(format!("{:.2} USD", usage.cost_usd));
    }
    match figures.is_empty() {
        true => time,
        false => format!("{time} ({})", figures.join(", ")),
    }
}
