#![allow(unused)]

use rolldiff::model;

/// `$then! { .. }` with the tokens doubled once for each `*`.
macro_rules! doubled {
    ($then:ident [] $($tokens:tt)*) => { $then! { $($tokens)* } };
    ($then:ident [* $($more:tt)*] $($tokens:tt)*) => { doubled! { $then [$($more)*] $($tokens)* $($tokens)* } };
}

macro_rules! signs {
    ($($sign:tt)*) => {
        #[model(gradient)]
        fn nesting(x: f64) -> f64 {
            $($sign)* x
        }
    };
}
doubled!(signs [* * * * * * * *] -);

macro_rules! arms {
    ($($arm:tt)*) => {
        #[model(gradient)]
        fn branches(x: f64) -> f64 {
            match x {
                $($arm)*
                _ => x,
            }
        }
    };
}
doubled!(arms [* * * * * * * * * *] y if y < 0.0 => 0.0,);

macro_rules! statements {
    ($($statement:tt)*) => {
        #[model(gradient)]
        fn steps(x: f64) -> f64 {
            fn doubling(x: f64, depth: u32) -> f64 {
                $($statement)*
                if depth == 0 { x } else { doubling(doubling(x, depth - 1), depth - 1) }
            }
            doubling(x, 40)
        }
    };
}
doubled!(statements [* * * * * * * *] let _ = 0;);

#[model(gradient)]
fn operations(x: f64) -> f64 {
    let table = [[[[[[[[x; 16]; 16]; 16]; 16]; 16]; 16]; 16]; 16];
    table[1][2][3][4][5][6][7][8]
}

#[model(gradient)]
fn parts(x: f64) -> f64 {
    [[[|| x; 100]; 100]; 100][1][2][3]()
}

#[model(each_output)]
fn stack(x: f64) -> f64 {
    fn deeper(x: f64, n: u32) -> f64 {
        {{{{{{{{{{{{{{{{{{{{{{{{{{{{{{ if n > 0 { deeper(x, n - 1) } else { x } }}}}}}}}}}}}}}}}}}}}}}}}}}}}}}
    }
    deeper(x, 120)
}

fn main() {}
