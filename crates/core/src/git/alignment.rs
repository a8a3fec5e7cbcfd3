//! Which lines a new version keeps, chosen as Git's merge chooses them.
//!
//! Among repeated lines an edit has several places, and the place decides what a merge gives. The
//! diff crate's histogram method breaks ties in its own way and has no cap on its work. So this one
//! breaks every tie as Git's does.

use std::ops::Range;

use gix_imara_diff::{Algorithm, Diff, InternedInput, Token};

use super::hunks::Hunk;

/// Git matches no run whose every line occurs more often than this.
const MAX_OCCURRENCES: usize = 64;
/// For one pair of texts. Many evenly spaced edits take quadratic time.
const MAX_STEPS: usize = 400_000_000;

/// Past the cap, all of the text is one hunk, which conflicts with any other edit.
pub fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    hunks_within(MAX_STEPS, old, new)
}

fn hunks_within(steps: usize, old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let input = InternedInput::new(old, new);
    let mut search = Search {
        old: &input.before,
        new: &input.after,
        occurrences: vec![Occurrences::default(); input.interner.num_tokens() as usize],
        next: vec![0; input.before.len()],
        steps,
    };
    let (old, new) = search.align().unwrap_or_else(|| search.sides(&[]));
    let gaps = (0..=old.kept.len()).map(|n| Hunk {
        old: old.gap(n),
        new: new.gap(n),
    });
    gaps.filter(|hunk| !hunk.old.is_empty() || !hunk.new.is_empty())
        .collect()
}

/// Of one line, in the old side of the stretch that is being searched.
#[derive(Clone, Copy, Default)]
struct Occurrences {
    count: usize,
    first: usize,
}

/// Its methods give `None` when the steps are used up.
struct Search<'a> {
    old: &'a [Token],
    new: &'a [Token],
    occurrences: Vec<Occurrences>,
    /// For each old line, where it occurs next.
    next: Vec<usize>,
    steps: usize,
}

impl<'a> Search<'a> {
    fn align(&mut self) -> Option<(Side<'a>, Side<'a>)> {
        let mut kept = Vec::new();
        let mut stretches = vec![(0..self.old.len(), 0..self.new.len())];
        while let Some((old, new)) = stretches.pop() {
            self.steps = self.steps.checked_sub(old.len() + new.len())?;
            self.index(old.clone());
            let run = self.rarest_run(&old, &new)?;
            let shares_a_line = self.new[new.clone()].iter().any(|l| self.count(*l) > 0);
            for line in &self.old[old.clone()] {
                self.occurrences[line.0 as usize].count = 0;
            }
            if let Some(run) = run {
                stretches.push((old.start..run.old.start, new.start..run.new.start));
                stretches.push((run.old.end..old.end, run.new.end..new.end));
                kept.extend(run.old.zip(run.new));
            } else if shares_a_line {
                kept.extend(self.kept_by_myers(old, new));
            }
        }
        kept.sort_unstable();
        let (mut old, mut new) = self.sides(&kept);
        old.slide_gaps(&new, &mut self.steps)?;
        new.slide_gaps(&old, &mut self.steps)?;
        Some((old, new))
    }

    fn sides(&self, kept: &[(usize, usize)]) -> (Side<'a>, Side<'a>) {
        let (old, new) = kept.iter().copied().unzip();
        let side = |lines, kept| Side { lines, kept };
        (side(self.old, old), side(self.new, new))
    }

    fn index(&mut self, old: Range<usize>) {
        for at in old.rev() {
            let line = &mut self.occurrences[self.old[at].0 as usize];
            self.next[at] = line.first;
            line.first = at;
            line.count += 1;
        }
    }

    fn count(&self, line: Token) -> usize {
        self.occurrences[line.0 as usize].count
    }

    /// A run of lines that both sides have. A later one wins if it is longer or has a rarer line.
    fn rarest_run(&mut self, old: &Range<usize>, new: &Range<usize>) -> Option<Option<Hunk>> {
        let mut best = None;
        let mut best_length = 0;
        let mut best_count = MAX_OCCURRENCES + 1;
        let mut in_new = new.start;
        while in_new < new.end {
            let Occurrences { count, first } = self.occurrences[self.new[in_new].0 as usize];
            let tries = if count <= best_count { count } else { 0 };
            let mut in_old = first;
            let mut old_covered = 0;
            let mut new_covered = in_new + 1;
            for _ in 0..tries {
                if in_old >= old_covered {
                    let run = self.run_around(in_old, in_new, old, new);
                    self.steps = self.steps.checked_sub(run.old.len())?;
                    old_covered = run.old.end;
                    new_covered = new_covered.max(run.new.end);
                    let lines = self.old[run.old.clone()].iter();
                    let rarest = lines.fold(count, |least, line| least.min(self.count(*line)));
                    if run.old.len() > best_length || rarest < best_count {
                        (best_length, best_count) = (run.old.len(), rarest);
                        best = Some(run);
                    }
                }
                in_old = self.next[in_old];
            }
            in_new = new_covered;
        }
        Some(best.filter(|_| best_count <= MAX_OCCURRENCES))
    }

    fn run_around(&self, a: usize, b: usize, old: &Range<usize>, new: &Range<usize>) -> Hunk {
        let is_same = |(a, b): &(usize, usize)| self.old[*a] == self.new[*b];
        let above = (old.start..a).rev().zip((new.start..b).rev());
        let above = above.take_while(is_same).count();
        let below = (a..old.end).zip(b..new.end).take_while(is_same).count();
        Hunk {
            old: a - above..a + below,
            new: b - above..b + below,
        }
    }

    /// What Git falls back on where only very common lines are shared.
    fn kept_by_myers(&self, old: Range<usize>, new: Range<usize>) -> Vec<(usize, usize)> {
        let mut input = InternedInput::default();
        input.update_before(self.old[old.clone()].iter().map(|line| line.0));
        input.update_after(self.new[new.clone()].iter().map(|line| line.0));
        let diff = Diff::compute(Algorithm::Myers, &input);
        let old = old.zip(0..).filter(|(_, n)| !diff.is_removed(*n));
        let new = new.zip(0..).filter(|(_, n)| !diff.is_added(*n));
        old.zip(new).map(|((a, _), (b, _))| (a, b)).collect()
    }
}

/// One version, and where it has the lines that both have.
struct Side<'a> {
    lines: &'a [Token],
    kept: Vec<usize>,
}

impl Side<'_> {
    /// The changed lines that follow `n` kept ones.
    fn gap(&self, n: usize) -> Range<usize> {
        let start = n.checked_sub(1).map_or(0, |above| self.kept[above] + 1);
        start..self.kept.get(n).copied().unwrap_or(self.lines.len())
    }

    /// Joins the gaps that can meet. Each then goes to the lowest place where it faces a gap of
    /// `other`, or else as low as it can.
    fn slide_gaps(&mut self, other: &Self, steps: &mut usize) -> Option<()> {
        let mut n = 0;
        while n <= self.kept.len() {
            let mut size = 0;
            let mut highest = n;
            while size != self.gap(n).len() {
                size = self.gap(n).len();
                while self.slide_up(n) {
                    n -= 1;
                }
                highest = n;
                while self.slide_down(n) {
                    n += 1;
                }
                *steps = steps.checked_sub(n - highest)?;
            }
            let facing = (highest..=n).rfind(|place| !other.gap(*place).is_empty());
            while facing.is_some_and(|place| place < n) && self.slide_up(n) {
                n -= 1;
            }
            n += 1;
        }
        Some(())
    }

    fn slide_up(&mut self, n: usize) -> bool {
        let gap = self.gap(n);
        let can = n > 0 && self.lines[gap.start - 1] == self.lines[gap.end - 1];
        if can {
            self.kept[n - 1] = gap.end - 1;
        }
        can
    }

    fn slide_down(&mut self, n: usize) -> bool {
        let gap = self.gap(n);
        let can = n < self.kept.len() && self.lines[gap.start] == self.lines[gap.end];
        if can {
            self.kept[n] = gap.start;
        }
        can
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_cap_the_whole_text_is_one_hunk() {
        let old_lines = |steps| {
            let hunks = hunks_within(steps, b"1\n2\n3\n", b"one\n2\nthree\n").into_iter();
            Vec::from_iter(hunks.map(|hunk| (hunk.old.start, hunk.old.end)))
        };
        assert_eq!(old_lines(100), [(0, 1), (2, 3)]);
        assert_eq!(old_lines(5), [(0, 3)]);
    }
}
