//! What libdevice's functions become on CUDA. With no GPU, this is the only check of directed rounding.

use omnifft_tests::Outcome;

use super::entry::Entry;

/// The functions without a rounding in their names that are one instruction.
const INSTRUCTIONS: &[(&str, &str)] = &[
    ("sqrtf", "sqrt.rn.f32"),
    ("sqrt", "sqrt.rn.f64"),
    ("fast_fdividef", "div.rn.f32"),
    ("fmaf", "fma.rn.f32"),
    ("fma", "fma.rn.f64"),
    ("fabsf", "abs.f32"),
    ("fabs", "abs.f64"),
    ("floorf", "cvt.rmi.f32.f32"),
    ("floor", "cvt.rmi.f64.f64"),
    ("ceilf", "cvt.rpi.f32.f32"),
    ("ceil", "cvt.rpi.f64.f64"),
    ("truncf", "cvt.rzi.f32.f32"),
    ("trunc", "cvt.rzi.f64.f64"),
    ("rintf", "cvt.rni.f32.f32"),
    ("rint", "cvt.rni.f64.f64"),
    ("clz", "clz.b32"),
    ("clzll", "clz.b64"),
    ("popc", "popc.b32"),
    ("popcll", "popc.b64"),
    ("mul64hi", "mul.hi.s64"),
    ("umul64hi", "mul.hi.u64"),
];

/// The instructions of which a function such as `fadd_rz` must have one. None for a function that is a longer routine.
fn rounded_instructions(name: &str) -> Option<Vec<String>> {
    let (function, mode) = name.rsplit_once('_')?;
    let (_, mode) = [("rn", "rn"), ("rz", "rz"), ("ru", "rp"), ("rd", "rm")].into_iter().find(|pair| pair.0 == mode)?;
    let is_double = function.starts_with('d') || function == "fma";
    let float = if is_double { "f64" } else { "f32" };
    let operations: &[&str] = match function {
        "fadd" | "dadd" => &["add"],
        "fsub" => &["sub", "add"],
        "fmul" | "dmul" => &["mul"],
        "fdiv" | "ddiv" => &["div"],
        "frcp" | "drcp" => &["rcp", "div"],
        "fsqrt" | "dsqrt" => &["sqrt"],
        "fmaf" | "fma" => &["fma"],
        // A conversion to an integer first rounds to a whole float, unless it truncates.
        _ if ["2int", "2uint", "2ll", "2ull"].iter().any(|to| function.ends_with(to)) => {
            return Some(vec![format!("cvt.{mode}i.")]);
        }
        _ => return None,
    };
    let mut instructions = Vec::from_iter(operations.iter().map(|operation| format!("{operation}.{mode}.{float}")));
    // Rounding to nearest is the default.
    instructions.extend((mode == "rn").then(|| format!("{}.{float}", operations[0])));
    Some(instructions)
}

/// The function compiles to a whole kernel, which has its instruction if it is one.
pub fn check(entry: &Entry) -> Outcome {
    let (name, ptx) = (entry.libdevice[0].as_str(), (entry.ptx)()?);
    let has = |instruction: &str| ptx.split_whitespace().any(|word| word.starts_with(instruction));
    assert!(["ld.param", "ld.global", "st.global"].into_iter().all(has), "{ptx}");
    let listed = INSTRUCTIONS.iter().find(|row| row.0 == name).map(|row| vec![row.1.to_owned()]);
    let expected = listed.or_else(|| rounded_instructions(name));
    assert!(expected.is_some() || !entry.is_directed, "no instruction is listed for {name}");
    if let Some(expected) = expected {
        assert!(expected.iter().any(|instruction| has(instruction)), "{name} has none of {expected:?}:\n{ptx}");
    }
    Ok(())
}
