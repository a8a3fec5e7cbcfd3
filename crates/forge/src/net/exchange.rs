//! One request and its reply: how long each may take, and the line that `--verbose` prints. That
//! line holds no header and no body.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::response::Parts;
use http::{Method, Response};
use http_body_util::BodyExt;
use reqwest::Url;
use tokio::time::timeout;

use super::Net;

/// Takes one line for each request.
pub type RequestLog = Arc<dyn Fn(&str) + Send + Sync>;

/// A server is silent while it takes an upload, and buffers on the way hide how far that has come.
/// So a request gets the time that it needs at this many bytes a second.
const SLOWEST_UPLOAD: usize = 10_000;
const TIMED_OUT: &str = "the request timed out";

/// How much of a body is held, in bytes.
#[derive(Clone, Copy)]
pub enum Keep {
    /// Reading stops once there is more.
    First(usize),
    Last(usize),
}

impl Net {
    /// Awaits `response` to a request of `sent` bytes, and reads its body.
    pub(crate) async fn exchange<B, E>(
        &self,
        method: &Method,
        url: &Url,
        sent: usize,
        response: impl Future<Output = Result<Response<B>, E>>,
        keep: Keep,
    ) -> Result<(Parts, Vec<u8>), Box<dyn Error>>
    where
        B: BodyExt<Data = Bytes, Error = E> + Unpin,
        E: Error + 'static,
    {
        let (started, silence) = (Instant::now(), self.timeouts.timeout);
        let upload = Duration::from_secs((sent / SLOWEST_UPLOAD) as u64);
        let answer = async {
            let response = timeout(silence + upload, response).await;
            let (head, body) = response.or(Err(TIMED_OUT))??.into_parts();
            // A server that trickles must not hold the job for ever.
            let body = timeout(silence * 10, read_body(body, silence, keep)).await;
            Ok((head, body.or(Err(TIMED_OUT))??))
        };
        let answer: Result<(Parts, Vec<u8>), _> = answer.await;

        if let Some(log) = &self.log {
            let ms = started.elapsed().as_millis();
            log(&match &answer {
                Ok((head, body)) => {
                    let (status, received) = (head.status.as_u16(), body.len());
                    format!(
                        "{method} {url}: {status} in {ms} ms, {sent} bytes sent, {received} bytes received"
                    )
                }
                Err(_) => format!("{method} {url}: no answer after {ms} ms, {sent} bytes sent"),
            });
        }
        answer
    }
}

async fn read_body<B>(mut body: B, silence: Duration, keep: Keep) -> Result<Vec<u8>, Box<dyn Error>>
where
    B: BodyExt<Data = Bytes, Error: Error + 'static> + Unpin,
{
    let mut bytes = Vec::new();
    while let Some(frame) = timeout(silence, body.frame()).await.or(Err(TIMED_OUT))? {
        if let Some(data) = frame?.data_ref() {
            bytes.extend_from_slice(data);
        }
        match keep {
            Keep::First(cap) if bytes.len() > cap => break,
            Keep::Last(cap) if bytes.len() > 2 * cap => drop(bytes.drain(..bytes.len() - cap)),
            Keep::First(_) | Keep::Last(_) => {}
        }
    }
    Ok(bytes)
}
