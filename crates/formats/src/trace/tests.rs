use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each trace as `message <- function@file:line …`.
fn read(text: &str) -> Vec<String> {
    let show = |frame: &Frame| format!(" {}@{}:{}", frame.function, frame.file, frame.line);
    parse(text)
        .iter()
        .map(|trace| {
            format!(
                "{} <-{}",
                trace.message,
                trace.frames.iter().map(show).collect::<String>()
            )
        })
        .collect()
}

const PYTHON: &str = r#"Traceback (most recent call last):
  File "/app/main.py", line 9, in <module>
    run()
  File "C:\lib\a.py", line 3, in run
    raise KeyError(key)
KeyError: 'x'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "b.py", line 1
    def (
SyntaxError: invalid syntax
"#;

#[test]
fn chained_python_errors_are_a_trace_each() {
    assert_eq!(
        read(PYTHON),
        [
            r"KeyError: 'x' <- run@C:\lib\a.py:3 <module>@/app/main.py:9",
            "SyntaxError: invalid syntax <- @b.py:1"
        ]
    );
}

#[test]
fn quoting_colour_and_line_ends_change_nothing() {
    let dressed: String = PYTHON
        .lines()
        .map(|line| format!("> \x1b[31m{line}\x1b[0m\r\n"))
        .collect();
    assert_eq!(parse(&dressed), parse(PYTHON));
}

#[test]
fn faulthandler_gives_the_innermost_frame_first() {
    let text = "Fatal Python error: Segmentation fault\n\nCurrent thread 0x7f (most recent call first):\n  \
                File \"a.py\", line 3 in f\n  File \"b.py\", line 8 in g\n";
    assert_eq!(
        read(text),
        ["Fatal Python error: Segmentation fault <- f@a.py:3 g@b.py:8"]
    );
}

#[test]
fn pytest_is_read_in_its_long_short_and_line_styles() {
    let text = "____ test_a ____\n    def test_a():\n>       f(0)\n\nt.py:4: \n_ _ _ _\n    def f(x):\n>       1 / x\n\
                E       ZeroDivisionError: division by zero\n\nsrc/a.py:2: ZeroDivisionError\n\
                ____ test_b ____\nt.py:7: in test_b\n    g()\nsrc/a.py:5: in g\n    assert 1 == 2\nE   assert 1 == 2\n\
                E    +  where\n==== FAILURES ====\n/p/a.py:9: ValueError: no\n";
    assert_eq!(
        read(text),
        [
            "ZeroDivisionError: division by zero <- f@src/a.py:2 test_a@t.py:4",
            "assert 1 == 2 <- g@src/a.py:5 test_b@t.py:7",
            "ValueError: no <- @/p/a.py:9"
        ]
    );
}

#[test]
fn ipython_is_read_in_its_old_and_new_styles() {
    let text = "TypeError     Traceback (most recent call last)\n~/lib/a.py in f(x, y)\n     11 a = 1\n---> 12 g()\n\n\
                File ~/lib/b.py:30, in Box.g(self)\n---> 30 h()\n\nTypeError: no\n";
    assert_eq!(
        read(text),
        ["TypeError: no <- Box.g@~/lib/b.py:30 f@~/lib/a.py:12"]
    );
}

#[test]
fn java_frames_have_the_path_of_their_package() {
    let text = "Exception in thread \"main\" java.lang.IllegalStateException: no\n\
                \tat app//org.x.Shop$Cart.lambda$add$0(Shop.java:12) ~[x.jar:1]\n\tat Main.main(Main.java:3)\n\
                Caused by: org.x.Oops\n\tat java.base/java.io.File.open(Native Method)\n\
                \tat org.x.Shop.<init>(Shop.java:5)\n\t... 2 more\n";
    assert_eq!(
        read(text),
        [
            "java.lang.IllegalStateException: no <- Shop.Cart.add@org/x/Shop.java:12 Main.main@Main.java:3",
            "org.x.Oops <- File.open@java/io/File.java:0 Shop.Shop@org/x/Shop.java:5"
        ]
    );
}

#[test]
fn a_panic_has_its_place_once_with_or_without_a_backtrace() {
    let text = "thread 'a' (7) panicked at src/lib.rs:3:5:\nboom\nstack backtrace:\n   0: rust_begin_unwind\n   \
                1: shop::add\n      at ./src/lib.rs:3:5\n   2:  0x55d0 - shop::main::h0123456789abcdef\n   \
                at ./src/main.rs:8:1\nthread 'b' panicked at 'old', src/b.rs:4:1\n";
    assert_eq!(
        read(text),
        [
            "boom <- shop::add@./src/lib.rs:3 shop::main@./src/main.rs:8",
            "old <- @src/b.rs:4"
        ]
    );
}

#[test]
fn node_frames_may_be_anonymous_or_urls() {
    let text = "TypeError: no\n    at Cart.add [as put] (/my app/cart.js:3:9)\n    at Array.map (<anonymous>)\n    \
                at async file:///app/main.mjs:7:1 {\n";
    assert_eq!(
        read(text),
        ["TypeError: no <- Cart.add@/my app/cart.js:3 @/app/main.mjs:7"]
    );
}

#[test]
fn go_functions_lose_their_package() {
    let text = "panic: runtime error: index out of range\n\ngoroutine 1 [running]:\n\
                example.com/shop.(*Cart).Add(0xc0, {0x1, 0x2})\n\t/src/shop/cart.go:12 +0x1d\nmain.main()\n\t/src/main.go:5\n";
    assert_eq!(
        read(text),
        [
            "panic: runtime error: index out of range <- Cart.Add@/src/shop/cart.go:12 main@/src/main.go:5"
        ]
    );
}

#[test]
fn gdb_frames_may_be_wrapped() {
    let text = "Program received signal SIGSEGV, Segmentation fault.\n#0  add (c=0x0) at cart.c:3\n\
                #1  0x55 in Shop::buy (this=0x1,\n    n=2) at shop.cc:9\n#2  0x56 in main ()\n    at main.c:4\n\
                #3  0x57 in start () from /lib/libc.so.6\n";
    assert_eq!(
        read(text),
        [
            "Program received signal SIGSEGV, Segmentation fault. <- add@cart.c:3 Shop::buy@shop.cc:9 main@main.c:4"
        ]
    );
}

#[test]
fn each_stack_of_a_sanitizer_is_a_trace() {
    let text = "a.c:2:7: runtime error: signed integer overflow\n==1==ERROR: AddressSanitizer: heap-use-after-free\n    \
                #0 0x4f in Cart::add(int, char) /s/cart.cc:3:5\n    #1 0x50 in _start (/bin/x+0x50)\nfreed here:\n    \
                #0 drop /s/cart.cc:9 (x+0x1)\n";
    assert_eq!(
        read(text),
        [
            "signed integer overflow <- @a.c:2",
            "AddressSanitizer: heap-use-after-free <- Cart::add@/s/cart.cc:3",
            " <- drop@/s/cart.cc:9"
        ]
    );
}

#[test]
fn prose_holds_no_trace() {
    assert_eq!(
        read(
            "Look\nat 10:30\nat a.py in the morning\n#1 on my list: x\nx.py:3: error: bad\nValueError"
        ),
        [""; 0]
    );
}

#[test]
fn the_longest_suffix_finds_the_file() {
    let matcher = PathMatcher::new([
        "src/shop/utils.py",
        "src/bank/utils.py",
        "main.py",
        "tools/main.py",
    ]);
    assert_eq!(matcher.find(r"C:\env\site-packages\shop\utils.py"), Some(0));
    assert_eq!(matcher.find("/home/me/main.py"), Some(2));
    assert_eq!(matcher.find("./tools/main.py"), Some(3));
    assert_eq!(matcher.candidates("utils.py"), [0, 1]);
    assert_eq!(matcher.find("utils.py"), None);
    assert_eq!(matcher.candidates("/usr/lib/email/utils.py"), [0; 0]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_mix_of_fragments_gives_traces_with_frames(
        text in r#"(at |File "|", line |\.py:|\.go:|#0 |0x| in |\) at |panicked at |E |[0-9]{1,11}|[a-zé❯$():.'/ \n]){0,60}"#
    ) {
        prop_assert!(parse(&text).iter().all(|trace| !trace.frames.is_empty()));
    }

    #[test]
    fn a_written_traceback_is_read_back(calls in prop::collection::vec(("[a-z /é]{1,9}", 1..9999u32, "[a-z_]{1,9}"), 1..9)) {
        let frames: Vec<Frame> = calls.iter().map(|(file, line, function)| frame(file, *line, function)).collect();
        let write = |frame: &Frame| format!("  File \"{}\", line {}, in {}\n    code\n", frame.file, frame.line, frame.function);
        let text = frames.iter().rev().map(write).collect::<String>() + "OSError: no";
        prop_assert_eq!(parse(&text), [Trace { message: "OSError: no".into(), frames }]);
    }
}
