//! The functions and test files of the languages that are searched but not run.

use faultloc_syntax::{Outline, Source, languages};

/// Each function as `name(parameters)`.
fn functions(path: &str, text: &str) -> Vec<String> {
    let source = Source::parse(languages::of(path).unwrap(), text);
    let names = |nodes: &[_]| {
        nodes
            .iter()
            .map(|&node| source.text_of(node))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let outline = Outline::of(&source, false);
    outline
        .functions
        .iter()
        .map(|function| {
            format!(
                "{}({})",
                function.name,
                names(&function.signature.parameters)
            )
        })
        .collect()
}

#[test]
fn java_methods_are_named_after_their_classes() {
    let text = "class Shop { Shop(int a) {} interface Door { void open(); } enum Size { S; int of(String... all) { return 1; } } }";
    assert_eq!(
        functions("Shop.java", text),
        ["Shop.Shop(a)", "Shop.Size.of(all)"]
    );
}

#[test]
fn go_methods_are_named_after_their_receivers() {
    let text = "package shop\nfunc New(a, b int) {}\nfunc (c *Cart[T]) Add(item T) {}\n";
    assert_eq!(functions("cart.go", text), ["New(a b)", "Cart.Add(item)"]);
}

#[test]
fn c_functions_are_found_behind_pointers() {
    let text = "int declared(void);\nchar **split(const char *text) { return 0; }\nvoid (*handler(int n))(int) { return 0; }";
    assert_eq!(functions("a.c", text), ["split(text)", "handler(n)"]);
}

#[test]
fn cpp_names_are_qualified_without_template_arguments() {
    let text = "namespace shop { struct Cart { ~Cart() {} bool operator<(const Cart &other) { return 0; } };\n\
                template <class T> T &Box<T>::get() { return it; } }";
    assert_eq!(
        functions("a.cc", text),
        [
            "shop::Cart::~Cart()",
            "shop::Cart::operator<(other)",
            "shop::Box::get()"
        ]
    );
}

#[test]
fn a_nameless_script_function_takes_the_name_that_it_is_given_to() {
    let text = "const sum = (a, b = 1) => a + b;\nCart.prototype.add = function (item) {};\nexports.one = x => x;\n\
                class Shop { open() {} close = () => {} }\nconst api = { get(id) {}, put: function () {} };\n\
                [1].map(x => x);\nexport default function () {}";
    let expected = [
        "sum(a b)",
        "Cart.add(item)",
        "one(x)",
        "Shop.open()",
        "Shop.close()",
        "api.get(id)",
        "api.put()",
        "default()",
    ];
    for path in ["a.js", "a.ts", "a.tsx"] {
        assert_eq!(functions(path, text), expected, "{path}");
    }
}

#[test]
fn test_files_are_known_by_their_paths() {
    let is_test = |path: &&str| languages::of(path).unwrap().is_test_file(path);
    let tests = [
        "src/test/java/A.java",
        "a/cart_test.go",
        "src/cart.spec.ts",
        "test/a.js",
        "cart_unittest.cc",
        "tests/a.c",
    ];
    let others = [
        "src/main/java/org/test/Test.java",
        "a/test.go",
        "src/latest.ts",
        "contest.cc",
    ];
    assert_eq!(
        tests
            .into_iter()
            .chain(others)
            .filter(is_test)
            .collect::<Vec<_>>(),
        tests
    );
}
