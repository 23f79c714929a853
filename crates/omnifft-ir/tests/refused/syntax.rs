use omnifft_ir::vectorize;

#[vectorize(crate = omnifft_ir)]
fn unbounded(mut x: f32) -> f32 {
    while x > 1.0 {
        x /= 2.0;
    }
    x
}

#[vectorize(crate = omnifft_ir)]
fn matching(x: i32) -> i32 {
    match x {
        0 => 1,
        _ => x,
    }
}

#[vectorize(crate = omnifft_ir)]
fn printing(x: f32) -> f32 {
    println!("{x}");
    x
}

#[vectorize(crate = omnifft_ir)]
fn closure(x: f32) -> f32 {
    let twice = |y| y + y;
    twice(x)
}

#[vectorize(crate = omnifft_ir)]
fn slice(values: &[f32]) -> f32 {
    values[0]
}

#[vectorize(crate = omnifft_ir)]
fn array(x: f32) -> f32 {
    let pair = [x, x];
    pair[0]
}

#[vectorize(crate = omnifft_ir)]
fn stepping(mut x: f32) -> f32 {
    for _ in (0..8).step_by(2) {
        x += 1.0;
    }
    x
}

#[vectorize(crate = omnifft_ir)]
fn labelled(x: f32) -> f32 {
    'outer: for _ in 0..8 {}
    x
}

#[vectorize(crate = omnifft_ir)]
fn uninitialised(x: f32) -> f32 {
    let y;
    y = x;
    y
}

#[vectorize(crate = omnifft_ir)]
fn part(mut z: num_complex::Complex32) -> num_complex::Complex32 {
    z.re = 0.0;
    z
}

#[vectorize(crate = omnifft_ir)]
fn nothing(_x: f32) {}

#[vectorize(fast)]
fn option(x: f32) -> f32 {
    x
}

#[vectorize(crate = omnifft_ir)]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

fn main() {}
