//! What an agent's work took. The untrusted job reports it, so it is only ever shown.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub seconds: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
}

/// More than any round costs. A sum of such figures stays a number that JSON can hold.
const MAX_COST: f64 = 1e9;

impl Usage {
    pub fn plus(self, other: Self) -> Self {
        let cost = |usage: Self| usage.cost_usd.clamp(0.0, MAX_COST);
        Self {
            seconds: self.seconds.saturating_add(other.seconds),
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: cost(self) + cost(other),
        }
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}
