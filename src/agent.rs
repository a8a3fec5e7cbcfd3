//! The agents that the Action has a recipe for.

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Agent {
    /// OpenAI's Codex CLI
    #[default]
    Codex,
    /// Anthropic's Claude Code
    Claude,
    /// Google's Gemini CLI
    Gemini,
    /// Alibaba's Qwen Code
    Qwen,
}

impl Agent {
    /// The secret that holds the model's key.
    pub fn key(self) -> &'static str {
        match self {
            Self::Codex => "CODEX_API_KEY",
            Self::Claude => "ANTHROPIC_API_KEY",
            Self::Gemini => "GEMINI_API_KEY",
            Self::Qwen => "DASHSCOPE_API_KEY",
        }
    }

    /// The value of the Action's input `agent`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
            Self::Gemini => "gemini",
            Self::Qwen => "qwen",
        }
    }
}
