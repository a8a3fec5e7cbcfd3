//! Bounded retries, and both kinds of rate limit.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::{HeaderMap, StatusCode};
use patchgate_core::error::{Failure, causes};
use reqwest::Url;

const TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// GitHub asks for at least this when a limit names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);

/// Why a request gave no usable answer.
#[derive(Debug)]
pub enum Fault {
    /// Trying again may help. A write may or may not have happened.
    Transient(Failure),
    /// The same, from a server that answers and is likely to recover. It gets all of `--max-wait`.
    Busy(Failure),
    /// The server asks us to wait, perhaps for a stated time.
    Limited(Failure, Option<Duration>),
    Final(Failure),
}

impl From<Failure> for Fault {
    fn from(error: Failure) -> Self {
        Self::Final(error)
    }
}

impl Fault {
    pub fn transport(url: &Url, error: &dyn std::error::Error) -> Self {
        let cause = causes(error);
        let message = format!(
            "no complete answer from {}: {cause}",
            url.origin().ascii_serialization()
        );
        if cause.contains("certificate") {
            let hint = "If the server uses a private CA, name its bundle in SSL_CERT_FILE.";
            return Self::Final(Failure::new(message, hint));
        }
        let hint = "Check the address, the network and HTTPS_PROXY, then run again; that is safe.";
        Self::Transient(Failure::new(message, hint))
    }

    /// A server error or a rate limit, if the reply is one.
    pub fn of_reply(
        url: &Url,
        status: StatusCode,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Option<Self> {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
        let error = |what: &str| {
            Failure::new(
                format!("{url} answered {status}{what}"),
                "Run again later; that is safe.",
            )
        };
        if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT {
            return Some(Self::Busy(error("")));
        }
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs();
        let reset = match number("x-ratelimit-remaining") {
            Some(0) => number("x-ratelimit-reset"),
            _ => None,
        };
        let wait =
            number("retry-after").or(reset.map(|at| at.saturating_sub(now).saturating_add(1)));
        let says = |words: &str| memchr::memmem::find(body, words.as_bytes()).is_some();
        // GitHub answers so to many replies in a row, and names no time.
        let is_too_quick = || says("\"abuse\"") || says("submitted too quickly");
        let limited = status == StatusCode::TOO_MANY_REQUESTS
            || status == StatusCode::FORBIDDEN && (wait.is_some() || says("rate limit"))
            || status == StatusCode::UNPROCESSABLE_ENTITY && is_too_quick();
        limited.then(|| Self::Limited(error(", a rate limit"), wait.map(Duration::from_secs)))
    }

    pub fn into_failure(self) -> Failure {
        let (Self::Transient(error)
        | Self::Busy(error)
        | Self::Limited(error, _)
        | Self::Final(error)) = self;
        error
    }
}

pub struct Backoff {
    tries: u32,
    wait_left: Duration,
    is_spent: bool,
}

impl Backoff {
    pub fn new(max_wait: Duration) -> Self {
        Self {
            tries: 0,
            wait_left: max_wait,
            is_spent: false,
        }
    }

    /// For the next request, with what is left of the time.
    pub fn restart(&mut self) {
        self.tries = 0;
    }

    /// Whether it has given up on a fault that more time might have mended.
    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    /// Sleeps until the next try, or gives up with the fault's error.
    pub fn pause(&mut self, fault: Fault) -> Result<(), Failure> {
        let factor = 1 << self.tries.min(TRIES);
        let short_pause = LONGEST_PAUSE.min(FIRST_PAUSE * factor * factor);
        self.tries += 1;
        let pause = match fault {
            Fault::Final(error) => return Err(error),
            Fault::Busy(_) if !self.wait_left.is_zero() => {
                let pause = short_pause.min(self.wait_left);
                self.wait_left -= pause;
                pause
            }
            _ if self.tries >= TRIES => {
                self.is_spent = true;
                return Err(fault.into_failure());
            }
            Fault::Transient(_) | Fault::Busy(_) => short_pause,
            Fault::Limited(mut error, wait) => {
                let wait = wait.unwrap_or(UNNAMED_WAIT * factor);
                let Some(left) = self.wait_left.checked_sub(wait) else {
                    error.hint = format!(
                        "Run again in {} seconds, or raise --max-wait.",
                        wait.as_secs()
                    )
                    .into();
                    self.is_spent = true;
                    return Err(error);
                };
                self.wait_left = left;
                wait
            }
        };
        std::thread::sleep(pause);
        Ok(())
    }

    /// Repeats a request for which that is harmless.
    pub fn retry<T>(mut self, mut request: impl FnMut() -> Result<T, Fault>) -> Result<T, Failure> {
        loop {
            match request() {
                Ok(value) => return Ok(value),
                Err(fault) => self.pause(fault)?,
            }
        }
    }
}
