//! Finds each needed element by halving.

use super::{Memo, Oracle, Verdict};

/// About `log2(length)` calls for each needed element. The result is interesting, and
/// is 1-minimal if keeping more never does harm.
pub fn bisect<O: Oracle>(length: usize, oracle: &mut O) -> Result<Vec<usize>, O::Stop> {
    let (mut memo, mut needed, mut enough) = (Memo::new(oracle), Vec::new(), length);
    // The first `enough` elements with `needed` are known to do, and the first `least - 1` known not to.
    while enough > 0 {
        let mut least = 0;
        while least < enough {
            let count = if least == 0 && !needed.is_empty() {
                0
            } else {
                (least + enough) / 2
            };
            let candidate = (0..count).chain(needed.iter().rev().copied()).collect();
            match memo.judge(&[candidate])?[0] {
                Verdict::Interesting => enough = count,
                _ => least = count + 1,
            }
        }
        if let Some(last) = enough.checked_sub(1) {
            needed.push(last);
            enough = last;
        }
    }
    needed.reverse();
    Ok(needed)
}
