//! Telling the files that gates wrote by their change times.
//!
//! What Git ignores is not undone after a gate, since the next round needs those caches. It must
//! stay out of the patch all the same when a repair stops ignoring it.

use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::{Error, Result};

/// Seconds and nanoseconds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Moment(i64, i64);

impl Moment {
    /// Read off a new file in `folder`, since the clock of file times lags the system's.
    pub fn now(folder: &Path) -> Result<Self> {
        let about = tempfile::tempfile_in(folder).and_then(|file| file.metadata());
        about.map(|about| Self::of(&about)).map_err(|error| Error::io("write to the temporary folder", &error))
    }

    fn of(about: &std::fs::Metadata) -> Self {
        Self(about.ctime(), about.ctime_nsec())
    }
}

#[derive(Default)]
pub struct GateTimes(pub Vec<Range<Moment>>);

impl GateTimes {
    pub fn wrote(&self, file: &Path) -> bool {
        let changed_in = |times| file.symlink_metadata().is_ok_and(|about| Range::contains(times, &Moment::of(&about)));
        self.0.iter().any(changed_in)
    }
}
