//! The files that a line imports, as far as it tells without a build system.

use crate::mentions::Modules;

/// `line` is one of the file at `path`, without its indentation.
pub fn imported(path: &str, line: &str, modules: &Modules) -> Vec<usize> {
    let Some(name) = module(line) else {
        return Vec::new();
    };
    let steps = name.len() - name.trim_start_matches(['.', '/']).len();
    if steps == 0 {
        return modules.find(name, 1);
    }
    // Python climbs a folder for each further dot, and the others for each `..`.
    let ups = if name.contains('/') {
        name[..steps].matches("..").count()
    } else {
        steps - 1
    };
    let base = path.rsplitn(ups + 2, '/').nth(ups + 1).unwrap_or("");
    modules.find(
        &format!("{base}/{name}"),
        base.split_terminator('/').count() + 1,
    )
}

/// The module that a line imports, as it is written.
pub fn module(line: &str) -> Option<&str> {
    let quoted = || line.split(['"', '\'']).nth(1);
    match line.as_bytes() {
        [b'i' | b'f' | b'u' | b'#', ..] => {
            let rest = ["import ", "from ", "use ", "#include "]
                .iter()
                .find_map(|it| line.strip_prefix(it))?;
            quoted().or_else(|| {
                rest.trim_start_matches("static ")
                    .split([' ', ';', ',', '{'])
                    .next()
            })
        }
        [b'}' | b'e', ..] if line.contains(" from ") => quoted(),
        [b'c' | b'v' | b'l', ..] if line.contains("= require(") => quoted(),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_relative_import_climbs_as_far_as_it_says(depth in 0..4_usize, ups in 0..6_usize, is_python: bool) {
            let paths = ["x.py", "a/x.py", "a/a/x.py", "a/a/a/x.py"];
            let line = match is_python {
                true => format!("from .{}x import é", ".".repeat(ups)),
                false => format!("import é from './{}x'", "../".repeat(ups)),
            };
            let found = imported(&format!("{}main.py", "a/".repeat(depth)), &line, &Modules::new(&paths));
            prop_assert!(found.contains(&depth.saturating_sub(ups)), "{found:?}");
        }
    }

    #[test]
    fn imports_are_resolved_in_every_language() {
        let paths = [
            "src/shop/cart.py",
            "src/shop/tax/__init__.py",
            "src/tax/mod.rs",
            "web/util.js",
            "j/org/x/Cart.java",
            "inc/cart.h",
        ];
        let modules = Modules::new(&paths);
        let cases = [
            ("main.py", "from shop.cart import Cart", 0),
            ("src/shop/tax/rates.py", "from ..cart import Cart", 0),
            ("src/shop/cart.py", "from .tax import rate", 1),
            ("web/app/main.js", "import { pad } from '../util.js';", 3),
            ("web/main.js", "const util = require(\"./util\");", 3),
            ("A.java", "import static org.x.Cart.add;", 4),
            ("a.c", "#include \"inc/cart.h\"", 5),
        ];
        for (path, line, file) in cases {
            assert_eq!(imported(path, line, &modules), [file], "{line}");
        }
        assert!(imported("src/lib.rs", "use crate::tax::{Rate, add};", &modules).contains(&2));
        assert_eq!(imported("main.py", "import os.path", &modules), [0; 0]);
    }
}
