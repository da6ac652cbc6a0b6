use faultloc_search::{Finding, sources};

use crate::{name, search};

fn reason<'f>(finding: &'f Finding, kind: &str) -> &'f str {
    finding
        .reasons
        .iter()
        .find(|reason| reason.kind == kind)
        .map_or("", |reason| &reason.text)
}

/// Each project has the same code twice, so only the trace can tell the files apart.
#[test]
fn a_trace_from_another_machine_finds_the_function_in_every_language() {
    let cases = [
        (
            "py",
            "def put():\n    pass\ndef add():\n    pass\n",
            "  File \"C:\\v\\shop\\cart.py\", line 4, in add\nOSError",
            "add",
        ),
        (
            "java",
            "class cart {\nvoid put() {}\nvoid add() {}\n}",
            "Oops\n\tat shop.cart.add(cart.java:3)",
            "cart.add",
        ),
        (
            "rs",
            "fn put() {}\nfn add() {}\n",
            "thread 'main' panicked at /ci/shop/cart.rs:2:5:\nboom",
            "add",
        ),
        (
            "js",
            "function put() {}\nfunction add() {}\n",
            "Error: no\n    at add (/srv/shop/cart.js:2:1)",
            "add",
        ),
        (
            "go",
            "package p\nfunc put() {}\nfunc add() {}\n",
            "panic: no\nx/p.add(0x1)\n\t/go/shop/cart.go:3 +0x1d",
            "add",
        ),
        (
            "c",
            "void put() {}\nvoid add() {}\n",
            "#0  add () at ../shop/cart.c:2",
            "add",
        ),
        (
            "cc",
            "void put() {}\nvoid add() {}\n",
            "    #0 0x4f in add() /b/shop/cart.cc:2:3",
            "add",
        ),
    ];
    for (extension, code, trace, function) in cases {
        let (decoy, path) = (
            format!("src/bank/cart.{extension}"),
            format!("src/shop/cart.{extension}"),
        );
        let findings = search(
            &format!("It crashes\n{trace}"),
            &[(&decoy, code), (&path, code)],
        );
        let best = &findings.functions[0];
        assert_eq!(
            (
                findings.files[0].file.as_str(),
                best.file.as_str(),
                name(best)
            ),
            (&*path, &*path, function)
        );
        assert!(
            reason(best, "frame").starts_with("The innermost"),
            "{best:?}"
        );
    }
}

#[test]
fn a_frame_from_another_version_is_placed_by_its_name() {
    let code = "def put():\n    pass\ndef add():\n    pass\n";
    let findings = search(
        "Crash\n  File \"cart.py\", line 2, in add\nOSError",
        &[("cart.py", code)],
    );
    assert_eq!(name(&findings.functions[0]), "add");
}

#[test]
fn an_error_message_leads_to_its_literal() {
    let files = [
        (
            "a.py",
            "def one(size):\n    # negative basket size given\n    pass\n",
        ),
        (
            "b.py",
            "def two(size):\n    fail(f'negative basket size {size} given')\n",
        ),
    ];
    let findings = search(
        "It stops\nValueError: negative basket size -3 given",
        &files,
    );
    assert_eq!(name(&findings.functions[0]), "two");
    assert_eq!(
        reason(&findings.files[0], "message"),
        "Has the text of the error: \"negative basket size\"."
    );
    assert!(
        findings.files[0]
            .best_lines
            .iter()
            .any(|line| line.line == 2)
    );
}

#[test]
fn a_link_points_at_a_file_and_a_line() {
    let code = "def put():\n    pass\ndef add():\n    pass\n";
    let findings = search(
        "Odd\nSee https://example.com/o/r/blob/main/shop/b.py#L4.",
        &[("shop/a.py", code), ("shop/b.py", code)],
    );
    assert_eq!(
        (
            findings.functions[0].file.as_str(),
            name(&findings.functions[0])
        ),
        ("shop/b.py", "add")
    );
    assert_eq!(
        reason(&findings.functions[0], "path"),
        "The report points at line 4."
    );
}

#[test]
fn a_call_in_a_sample_leads_to_its_definition() {
    let files = [
        ("a.py", "def run():\n    Cart.add_item()\n"),
        ("b.py", "class Cart:\n    def add_item():\n        pass\n"),
    ];
    let findings = search("Wrong result\n```\nCart.add_item(3)\n```", &files);
    assert_eq!(
        reason(&findings.files[0], "name"),
        "Defines what the report names: Cart.add_item."
    );
    assert_eq!(
        reason(&findings.functions[0], "name"),
        "The report calls Cart.add_item."
    );
}

#[test]
fn a_file_gains_from_being_imported_by_one_that_matches() {
    let files = [
        ("a.py", "rounding"),
        ("b.py", "rounding"),
        ("c.py", "import b\ninvoice(rounding)"),
    ];
    assert_eq!(
        search("Invoice rounding", &files)
            .files
            .iter()
            .map(name)
            .collect::<Vec<_>>(),
        ["c.py", "b.py", "a.py"]
    );
}

#[test]
fn tests_come_after_the_code_that_they_test() {
    let code = "#[test]\nfn one() { rounding() }\nfn two() { rounding() }\n";
    let findings = search(
        "Rounding",
        &[
            ("examples/a.rs", code),
            ("src/a.rs", code),
            ("tests/a.rs", code),
        ],
    );
    assert_eq!(
        (name(&findings.files[0]), name(&findings.functions[0])),
        ("src/a.rs", "two")
    );
}

#[test]
fn a_report_in_another_script_is_matched() {
    let files = [
        ("a.py", "# 计算折扣"),
        ("b.py", "# 读取配置文件"),
        ("c.rb", "# Скидка"),
    ];
    assert_eq!(
        search("无法读取配置", &files)
            .files
            .iter()
            .map(name)
            .collect::<Vec<_>>(),
        ["b.py"]
    );
    assert_eq!(
        search("Не та скидка", &files)
            .files
            .iter()
            .map(name)
            .collect::<Vec<_>>(),
        ["c.rb"]
    );
}

#[test]
fn vendored_and_generated_files_are_told_from_a_projects_own() {
    assert!(
        ["vendor/a.go", "a/node_modules/b.js", "a.min.js", "x_pb2.py"]
            .into_iter()
            .all(sources::is_foreign)
    );
    assert!(
        ![
            "src/build/a.py",
            "vendor.py",
            "src/main/java/shop/vendor/A.java"
        ]
        .into_iter()
        .any(sources::is_foreign)
    );
    assert!(
        [
            "// Code generated by protoc. DO NOT EDIT.\n",
            "a\0b",
            &"x;".repeat(3000)
        ]
        .into_iter()
        .all(sources::is_machine_made)
    );
    assert!(!sources::is_machine_made("HEADER = 'do not edit'\n"));
}
