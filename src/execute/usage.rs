//! `$PATCHGATE_USAGE`, to which the command and each repair may add a line of JSON.

use std::path::Path;

use patchgate_core::limits;
use patchgate_core::plan::Usage;
use patchgate_round::artifact::read_regular;

/// The sum of the lines that can be read. It is only shown, so a bad one is passed over.
pub fn read(path: &Path) -> Option<Usage> {
    let bytes = read_regular(path, limits::DOCUMENT_BYTES).ok()??;
    let lines = bytes.split(|byte| *byte == b'\n');
    let usages = lines.filter_map(|line| serde_json::from_slice(line).ok());
    Some(usages.fold(Usage::default(), Usage::plus))
}
