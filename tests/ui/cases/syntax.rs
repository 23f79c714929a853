use omnifft::vectorize;

#[vectorize]
fn unbounded(mut x: f32) -> f32 {
    while x > 1.0 {
        x /= 2.0;
    }
    x
}

#[vectorize]
fn matching(x: i32) -> i32 {
    match x {
        0 => 1,
        _ => x,
    }
}

#[vectorize]
fn printing(x: f32) -> f32 {
    println!("{x}");
    x
}

#[vectorize]
fn closure(x: f32) -> f32 {
    let twice = |y| y + y;
    twice(x)
}

#[vectorize]
fn slice(values: &[f32]) -> f32 {
    values[0]
}

#[vectorize]
fn array(x: f32) -> f32 {
    let pair = [x, x];
    pair[0]
}

#[vectorize]
fn stepping(mut x: f32) -> f32 {
    for _ in (0..8).step_by(2) {
        x += 1.0;
    }
    x
}

#[vectorize]
fn labelled(x: f32) -> f32 {
    'outer: for _ in 0..8 {}
    x
}

#[vectorize]
fn uninitialised(x: f32) -> f32 {
    let y;
    y = x;
    y
}

#[vectorize]
fn part(mut z: omnifft::Complex32) -> omnifft::Complex32 {
    z.re = 0.0;
    z
}

#[vectorize]
fn nothing(_x: f32) {}

#[vectorize(fast)]
fn option(x: f32) -> f32 {
    x
}

fn main() {}
