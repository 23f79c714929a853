//! The `#[vectorize]` attribute. Use it through the `omnifft` crate.
//!
//! It only rewrites syntax: each type `T` becomes `Expr<T>`, and what Rust cannot overload becomes
//! a call into `omnifft_ir::__kernel`. The compiler still checks the types.
//!
//! - `translator`: the state of a rewrite, signatures and types.
//! - `values`: expressions. `control`: blocks, branches, loops and assignment.
#![forbid(unsafe_code)]

mod control;
mod translator;
mod values;

use proc_macro::TokenStream;
use syn::{ItemFn, Path, parse_macro_input, parse_quote};

/// Turns a function of numbers into a kernel: a function of `Expr`s that runs over arrays on any
/// scheme, and that other kernels can call.
///
/// The body may use `let`, assignment, `if`, `return`, `for` over a range with `break` and
/// `continue`, operators, `as`, tuples, constants, constant tables, the methods of `Expr`, and calls
/// to other kernels and to `math`'s functions. Anything else is a compile error.
///
/// `#[vectorize(crate = path)]` names the omnifft crate where it is not `::omnifft`.
#[proc_macro_attribute]
pub fn vectorize(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut root: Path = parse_quote!(::omnifft);
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("crate") {
            return Err(option.error("the only option of #[vectorize] is `crate = path`"));
        }
        root = option.value()?.parse()?;
        Ok(())
    });
    parse_macro_input!(options with parser);
    let function = parse_macro_input!(item as ItemFn);
    translator::function(&root, function).unwrap_or_else(syn::Error::into_compile_error).into()
}
