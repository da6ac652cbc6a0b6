//! A list of tests' ids, one a line, as people type it or paste it from a runner's output.

use std::path::Path;

use crate::lines::{self, ReadError};

pub fn read(path: &Path) -> Result<Vec<String>, ReadError> {
    Ok(read_as_typed(path)?
        .iter()
        .filter_map(|line| id_in(line))
        .map(str::to_owned)
        .collect())
}

/// For a runner that we don't know, any line that is not blank may be a test.
pub fn read_as_typed(path: &Path) -> Result<Vec<String>, ReadError> {
    let mut all = Vec::new();
    lines::each(path, |line| {
        let line = str::from_utf8(line)
            .ok()
            .filter(|line| !line.contains('\0'));
        let parts = line
            .ok_or("this is not UTF-8 text; save the file as UTF-8")?
            .split('\r')
            .map(str::trim);
        all.extend(parts.filter(|part| !part.is_empty()).map(str::to_owned));
        Ok(())
    })?;
    Ok(all)
}

fn id_in(line: &str) -> Option<&str> {
    let from_pytest = || {
        let rest = line
            .strip_prefix("FAILED ")
            .or(line.strip_prefix("ERROR "))?;
        // The message follows the parameters, which may hold a dash of their own.
        let ends =
            |(at, _): &(usize, &str)| !rest[..*at].contains('[') || rest[..*at].ends_with(']');
        Some(
            rest.match_indices(" - ")
                .find(ends)
                .map_or(rest, |(at, _)| &rest[..at]),
        )
    };
    let from_cargo = || line.strip_prefix("test ")?.strip_suffix(" ... FAILED");
    (!line.starts_with('#')).then(|| from_pytest().or_else(from_cargo).unwrap_or(line))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_id_is_found_however_it_was_pasted(id in r"[a-z/]{1,9}\.py::[a-z_]{1,9}(\[[a-z #-]{0,9}\])?", message in "[ -~]*") {
            for line in [id.clone(), format!("FAILED {id}"), format!("ERROR {id} - {message}"), format!("test {id} ... FAILED")] {
                prop_assert_eq!(id_in(&line), Some(id.as_str()));
            }
        }
    }
}
