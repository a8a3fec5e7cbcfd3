//! Bounded inflating, and Git's delta format. Packs and binary hunks use both.

use flate2::{Decompress, FlushDecompress, Status};

/// Inflates exactly `size` bytes, and says how much input they took. The caller bounds `size`.
pub fn inflate(input: &[u8], size: usize) -> Option<(Vec<u8>, usize)> {
    let mut stream = Decompress::new(true);
    // Grows with the real data, never from the declared size alone.
    let mut out = Vec::with_capacity(size.min(1 << 20) + 1);
    loop {
        let before = (stream.total_in(), out.len());
        let rest = input.get(before.0 as usize..)?;
        let status = stream
            .decompress_vec(rest, &mut out, FlushDecompress::None)
            .ok()?;
        if status == Status::StreamEnd {
            return (out.len() == size).then(|| (out, stream.total_in() as usize));
        }
        if out.len() > size || before == (stream.total_in(), out.len()) {
            return None;
        }
        out.reserve_exact(out.len().min(size - out.len()) + 1);
    }
}

pub struct Script<'a> {
    base_size: usize,
    /// Check this before [`Script::run`], which allocates it.
    pub result_size: usize,
    ops: &'a [u8],
}

impl<'a> Script<'a> {
    pub fn parse(mut delta: &'a [u8]) -> Option<Self> {
        Some(Self {
            base_size: varint(&mut delta)?,
            result_size: varint(&mut delta)?,
            ops: delta,
        })
    }

    pub fn run(mut self, base: &[u8]) -> Option<Vec<u8>> {
        if base.len() != self.base_size {
            return None;
        }
        let mut out = Vec::with_capacity(self.result_size);
        while let Some(&op) = self.ops.split_off_first() {
            let piece = match op {
                0 => return None,
                1..=127 => self.ops.split_off(..usize::from(op))?,
                _ => {
                    let start = self.field(op, 4)?;
                    let size = self.field(op >> 4, 3)?;
                    base.get(start..)?
                        .get(..if size == 0 { 0x10000 } else { size })?
                }
            };
            if piece.len() > self.result_size - out.len() {
                return None;
            }
            out.extend_from_slice(piece);
        }
        (out.len() == self.result_size).then_some(out)
    }

    /// A little-endian number of which only the bytes named in `present` are stored.
    fn field(&mut self, present: u8, bytes: u8) -> Option<usize> {
        let mut value = 0;
        for byte in (0..bytes).filter(|byte| present >> byte & 1 == 1) {
            value |= usize::from(*self.ops.split_off_first()?) << (8 * byte);
        }
        Some(value)
    }
}

fn varint(input: &mut &[u8]) -> Option<usize> {
    let mut value = 0u64;
    for shift in (0..63).step_by(7) {
        let byte = *input.split_off_first()?;
        value |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return usize::try_from(value).ok();
        }
    }
    None
}
