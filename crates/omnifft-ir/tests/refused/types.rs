use omnifft_ir::vectorize;

fn plain(x: f32) -> f32 {
    x
}

#[vectorize(crate = omnifft_ir)]
fn mixing(x: f32, y: f64) -> f32 {
    x + y
}

#[vectorize(crate = omnifft_ir)]
fn not_a_test(x: i32) -> i32 {
    if x { 1 } else { 0 }
}

#[vectorize(crate = omnifft_ir)]
fn not_a_kernel(x: f32) -> f32 {
    plain(x)
}

#[vectorize(crate = omnifft_ir)]
fn immutable(x: f32) -> f32 {
    x = x * 2.0;
    x
}

fn main() {}
