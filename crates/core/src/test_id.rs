//! The name by which a runner knows a test.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// A test's id, such as `tests/test_cart.py::TestCart::test_total[2]` or `shop.CartTest#total`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TestId(String);

impl TestId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What stands before the first `::`, if that is a path.
    pub fn file(&self) -> Option<&str> {
        let (first, _) = self.split_once("::")?;
        first.contains('.').then_some(first)
    }

    /// The id that all cases of a parameterized test share. A file's own brackets stay.
    pub fn without_parameters(&self) -> &str {
        let start = self.file().map_or(0, str::len);
        match self[start..].find(['[', '(']) {
            Some(length) => &self[..start + length],
            None => self,
        }
    }

    /// The file, class or module that holds the test. Empty if the id has one part.
    pub fn suite(&self) -> &str {
        self.suite_and_name().0
    }

    /// The test's own name, without its suite and its parameters.
    pub fn name(&self) -> &str {
        self.suite_and_name().1
    }

    fn suite_and_name(&self) -> (&str, &str) {
        let id = self.without_parameters();
        id.rsplit_once("::")
            .or(id.rsplit_once('#'))
            .or(id.rsplit_once(" - "))
            .unwrap_or(("", id))
    }
}

impl From<String> for TestId {
    fn from(id: String) -> Self {
        Self(id)
    }
}

impl From<&str> for TestId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl Deref for TestId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for TestId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl PartialEq<str> for TestId {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for TestId {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_splits_into_suite_and_name() {
        for (id, suite, name) in [
            (
                "t/test_a.py::Cart::test_sum[a::b]",
                "t/test_a.py::Cart",
                "test_sum",
            ),
            ("shop.CartTest#total(int)[1]", "shop.CartTest", "total"),
            (
                "app/[id]/page.test.js::shows",
                "app/[id]/page.test.js",
                "shows",
            ),
            ("cart::tests::total", "cart::tests", "total"),
            ("alone", "", "alone"),
        ] {
            let id = TestId::from(id);
            assert_eq!((id.suite(), id.name()), (suite, name));
        }
    }

    #[test]
    fn only_a_path_is_a_file() {
        assert_eq!(TestId::from("t/a.py::test").file(), Some("t/a.py"));
        assert_eq!(TestId::from("cart::tests::total").file(), None);
    }
}
