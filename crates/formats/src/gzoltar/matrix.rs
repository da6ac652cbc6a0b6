//! The matrix: a row for each test, with `0` or `1` for each element and then `+` or `-`.

use std::path::Path;

use faultloc_core::test::{MAX_HITS, MAX_TESTS};
use faultloc_core::{ElementId, Test, Verdict};
use roaring::RoaringBitmap;

use crate::lines::{self, ReadError};

/// `columns` gives the element of each column.
pub fn read(path: &Path, columns: &[ElementId]) -> Result<Vec<Test>, ReadError> {
    let mut tests = Vec::new();
    let mut hits = 0;
    let mut bits = vec![0; columns.len().div_ceil(8)];
    lines::each(path, |line| {
        bits.fill(0);
        let verdict = row(line, columns, &mut bits)?;
        let mut covered = RoaringBitmap::from_lsb0_bytes(0, &bits);
        covered.optimize();
        hits += covered.len();
        if tests.len() == MAX_TESTS || hits > MAX_HITS {
            return Err(format!(
                "the matrix passes the limit of {MAX_TESTS} tests or {MAX_HITS} hits"
            ));
        }
        tests.push(Test {
            id: super::unnamed(tests.len()).into(),
            verdict,
            covered,
            ..Test::default()
        });
        Ok(())
    })?;
    if tests.is_empty() {
        return Err(ReadError::new(
            path,
            "the matrix has no rows; check that GZoltar ran the tests",
        ));
    }
    Ok(tests)
}

/// Sets the bit of each element that the row's test executed.
fn row(mut rest: &[u8], columns: &[ElementId], bits: &mut [u8]) -> Result<Verdict, String> {
    let mut column = 0;
    let verdict = loop {
        // Most of a matrix is zeros.
        while let Some((b"0 0 0 0 0 0 0 0 ", after)) = rest.split_first_chunk() {
            (column, rest) = (column + 8, after);
        }
        rest = match rest {
            [b'+'] => break Verdict::Passed,
            [b'-'] => break Verdict::Failed,
            [] | [b'0' | b'1'] => {
                let (found, expected) = (column + rest.len(), columns.len());
                return Err(format!(
                    "the row ends without + or -, after {found} of {expected} columns; is it cut short?"
                ));
            }
            [cell @ (b'0' | b'1'), b' ' | b'\t', after @ ..] => {
                if let (b'1', Some(&element)) = (cell, columns.get(column)) {
                    bits[element as usize / 8] |= 1 << (element % 8);
                }
                column += 1;
                after
            }
            [b' ' | b'\t', after @ ..] => after,
            _ => {
                let found = String::from_utf8_lossy(&rest[..rest.len().min(8)]);
                return Err(format!(
                    "expected 0 or 1 in column {} but found {}",
                    column + 1,
                    lines::excerpt(&found)
                ));
            }
        };
    };
    if column != columns.len() {
        let expected = columns.len();
        return Err(format!(
            "the row has {column} columns but the spectra list {expected} elements; are both from one run?"
        ));
    }
    Ok(verdict)
}
