macro_rules! select {
    ($($test:expr => $body:block)*) => { $(if $test $body)* };
}

macro_rules! measured {
    ($name:ident) => {
        fn $name(text: &str) -> usize {
            text.len() + 1
        }
    };
}

measured!(width);

const fn half(n: u32) -> u32 {
    n / 2
}

const FOUR: u32 = half(8);

fn arms(n: u32) -> u32 {
    let mut sum = 0;
    select! {
        n > 2 => {
            if n > 3 {
                sum += 10;
            }
        }
        n < FOUR => {
            sum += n;
        }
    }
    #[cfg(any())]
    sum.never_compiled();
    match n {
        0 => sum,
        1 if sum > 0 => sum + 1,
        _ => {
            let Some(less) = n.checked_sub(3) else {
                return 7;
            };
            less + sum
        }
    }
}

fn moves(words: Vec<String>) -> usize {
    let mut total = 0;
    for word in words {
        if let Some(rest) = word.strip_prefix('a') {
            total += width(rest);
        }
        drop(word);
    }
    total
}

fn main() {
    for n in 0..5 {
        println!("{} {}", arms(n), stringify!(n => { n; }));
    }
    println!("{}", moves(vec!["ab".to_owned()]));
}
