//! Binary hunks: zlib data in Git's base 85, either the whole file or a delta.

use bstr::ByteSlice;
use bytes::Bytes;

use super::Result;
use super::reader::{Reader, malformed};
use crate::finding::{Finding, RuleId};
use crate::git::delta::{self, Script};
use crate::limits::{self, Budget};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const NO_DIGIT: u8 = u8::MAX;
const VALUES: [u8; 256] = {
    let mut values = [NO_DIGIT; 256];
    let mut n = 0;
    while n < DIGITS.len() {
        values[DIGITS[n] as usize] = n as u8;
        n += 1;
    }
    values
};

pub struct Binary {
    line: usize,
    is_delta: bool,
    size: usize,
    rows: Bytes,
}

impl Binary {
    /// Reads the forward block, and the reverse one if there is one. That one is never inflated.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let forward =
            Self::block(reader)?.ok_or_else(|| reader.error("`literal` or `delta` is missing"))?;
        Self::block(reader)?;
        Ok(forward)
    }

    fn block(reader: &mut Reader) -> Result<Option<Self>> {
        let line = reader.line;
        let literal = reader.take("literal ");
        let Some(size) = literal.or_else(|| reader.take("delta ")) else {
            return Ok(None);
        };
        let size = size
            .to_str()
            .ok()
            .filter(|size| !size.starts_with('+'))
            .and_then(|size| size.parse().ok());
        let size = size.ok_or_else(|| malformed(line, "a broken size"))?;
        let start = reader.rest();
        let mut scratch = Vec::new();
        while let Some(row) = reader.peek().filter(|row| !row.is_empty()) {
            scratch.clear();
            decode_row(row, &mut scratch).ok_or_else(|| reader.error("broken binary data"))?;
            reader.advance();
        }
        let rows = reader.keep(reader.since(start));
        reader.advance();
        Ok(Some(Self {
            line,
            is_delta: literal.is_none(),
            size,
            rows,
        }))
    }

    pub fn apply(&self, old: &[u8], budget: &mut Budget) -> Result<Vec<u8>> {
        let broken = || {
            malformed(
                self.line,
                "the binary data is corrupt, or not of the size that it declares",
            )
        };
        limits::check_file_size(self.size)?;
        budget.charge_object(self.size)?;
        let mut packed = Vec::new();
        self.rows
            .lines()
            .try_for_each(|row| decode_row(row, &mut packed))
            .ok_or_else(broken)?;
        let (data, _) = delta::inflate(&packed, self.size)
            .filter(|(_, used)| *used == packed.len())
            .ok_or_else(broken)?;
        if !self.is_delta {
            return Ok(data);
        }
        let script = Script::parse(&data).ok_or_else(broken)?;
        limits::check_file_size(script.result_size)?;
        budget.charge(script.result_size)?;
        script.run(old).ok_or_else(|| Finding {
            rule: RuleId::BASE_MISMATCH,
            ..malformed(self.line, "the delta does not fit the file")
        })
    }
}

pub const ROW_BYTES: usize = 52;

/// `data` has from 1 to [`ROW_BYTES`] bytes.
pub fn encode_row(data: &[u8]) -> String {
    let length = data.len() as u8;
    let mut row = String::from(char::from(if length <= 26 {
        b'A' + length - 1
    } else {
        b'a' + length - 27
    }));
    for group in data.chunks(4) {
        let mut word = [0; 4];
        word[..group.len()].copy_from_slice(group);
        for power in (0..5).rev() {
            let digit = u32::from_be_bytes(word) / 85_u32.pow(power) % 85;
            row.push(char::from(DIGITS[digit as usize]));
        }
    }
    row + "\n"
}

fn decode_row(row: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (length, digits) = match row.split_first()? {
        (letter @ b'A'..=b'Z', digits) => (usize::from(letter - b'A') + 1, digits),
        (letter @ b'a'..=b'z', digits) => (usize::from(letter - b'a') + 27, digits),
        _ => return None,
    };
    if digits.len() != length.div_ceil(4) * 5 {
        return None;
    }
    let end = out.len() + length;
    for group in digits.chunks_exact(5) {
        let add = |sum: u32, digit: &u8| {
            let value = VALUES[usize::from(*digit)];
            if value == NO_DIGIT {
                return None;
            }
            sum.checked_mul(85)?.checked_add(value.into())
        };
        out.extend_from_slice(&group.iter().try_fold(0, add)?.to_be_bytes());
    }
    out.truncate(end);
    Some(())
}
