//! The state of a rewrite, and the parts of a function that are not expressions.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, Ident, ItemFn, Pat, Path, Result, ReturnType, Type};

/// A variable of the kernel.
pub struct Local {
    pub name: Ident,
    /// Whether nothing but literals gave it its value, so that only its uses can give it a type.
    pub untyped: bool,
}

pub struct Translator {
    /// The path of the module that generated code calls.
    support: TokenStream,
    /// The function's own name.
    pub name: Ident,
    /// In a generic kernel a literal can take any type. Elsewhere it follows Rust's rules.
    pub generic: bool,
    /// The variables in scope, innermost last.
    pub locals: Vec<Local>,
    /// The positions in `locals` that the current loop has assigned to.
    pub assigned: BTreeSet<usize>,
    /// The number of loops around this point.
    pub loops: usize,
    /// The number of `return`s so far.
    pub returns: usize,
}

/// The error for syntax that a kernel cannot have.
pub fn refuse<T>(syntax: impl ToTokens, what: &str, advice: &str) -> Result<T> {
    Err(Error::new_spanned(syntax, format!("a #[vectorize] function cannot {what}; {advice}")))
}

/// A span for generated code: errors point at `syntax`, but the user's names cannot collide.
pub fn at(syntax: &impl Spanned) -> Span {
    Span::mixed_site().located_at(syntax.span())
}

/// The variables that hold the value of an early `return`, and whether there was one.
pub fn exit_variables() -> [Ident; 2] {
    ["result", "returned"].map(|name| Ident::new(name, Span::mixed_site()))
}

impl Translator {
    /// The support module's path, with errors pointing at `span`.
    pub fn support(&self, span: Span) -> TokenStream {
        let relocate = |mut token: proc_macro2::TokenTree| {
            token.set_span(token.span().located_at(span));
            token
        };
        self.support.clone().into_iter().map(relocate).collect()
    }

    /// The position in `locals` of the variable that `path` names.
    pub fn local(&self, path: &Path) -> Option<usize> {
        self.locals.iter().rposition(|local| path.is_ident(&local.name))
    }

    /// The element type that stands for `ty`. Sizes have 64 bits on every device.
    pub fn element(ty: &Type) -> Result<TokenStream> {
        match ty {
            Type::Path(named) if named.path.is_ident("usize") => Ok(quote_spanned!(ty.span()=> u64)),
            Type::Path(named) if named.path.is_ident("isize") => Ok(quote_spanned!(ty.span()=> i64)),
            Type::Path(_) | Type::Infer(_) => Ok(ty.to_token_stream()),
            Type::Group(group) => Self::element(&group.elem),
            Type::Paren(inner) => Self::element(&inner.elem),
            _ => refuse(ty, "use this type", "it works on single numbers and tuples of them"),
        }
    }

    /// The traced form of `ty`.
    pub fn traced(&self, ty: &Type) -> Result<TokenStream> {
        if let Type::Tuple(tuple) = ty {
            let fields = tuple.elems.iter().map(|field| self.traced(field)).collect::<Result<Vec<_>>>()?;
            return Ok(quote!((#(#fields,)*)));
        }
        let (support, element) = (self.support(ty.span()), Self::element(ty)?);
        Ok(quote_spanned!(ty.span()=> #support::Expr<#element>))
    }

    /// Brings the variables of `pattern` into scope.
    pub fn bind(&mut self, pattern: &Pat, untyped: bool) -> Result<()> {
        match pattern {
            Pat::Ident(plain) if plain.by_ref.is_none() && plain.subpat.is_none() => {
                self.locals.push(Local { name: plain.ident.clone(), untyped });
                Ok(())
            }
            Pat::Tuple(tuple) => tuple.elems.iter().try_for_each(|field| self.bind(field, untyped)),
            Pat::Paren(inner) => self.bind(&inner.pat, untyped),
            Pat::Wild(_) | Pat::Rest(_) => Ok(()),
            _ => refuse(pattern, "use this pattern", "bind a name or a tuple of names"),
        }
    }
}

/// The kernel that `function` describes.
pub fn function(root: &Path, function: ItemFn) -> Result<TokenStream> {
    let ItemFn { attrs, vis, mut sig, block, .. } = function;
    if let Some(keyword) = sig.constness.map(|keyword| keyword.span).or(sig.asyncness.map(|keyword| keyword.span)) {
        return Err(Error::new(keyword, "a #[vectorize] function cannot be const or async"));
    }
    let mut translator = Translator {
        support: quote!(#root::__kernel),
        name: sig.ident.clone(),
        generic: sig.generics.type_params().next().is_some(),
        locals: Vec::new(),
        assigned: BTreeSet::new(),
        loops: 0,
        returns: 0,
    };
    for argument in &mut sig.inputs {
        let FnArg::Typed(argument) = argument else {
            return refuse(argument, "take `self`", "make it a free function");
        };
        translator.bind(&argument.pat, false)?;
        *argument.ty = syn::parse2(translator.traced(&argument.ty)?)?;
    }
    let ReturnType::Type(_, output) = &mut sig.output else {
        return refuse(&sig.ident, "return nothing", "give it a result type");
    };
    **output = syn::parse2(translator.traced(output)?)?;
    let output = output.clone();

    let (support, [result, returned]) = (translator.support.clone(), exit_variables());
    let mut body = translator.block(&block)?;
    if translator.returns > 0 {
        body = quote_spanned! {Span::mixed_site()=> {
            let (mut #result, mut #returned): (#output, #support::Expr<bool>) = #support::unset();
            let last = #body;
            let _ = #returned;
            #support::assign(#result, last)
        }};
    }
    Ok(quote_spanned! {Span::mixed_site()=>
        #(#attrs)*
        #[allow(unused_parens, unused_braces, unused_assignments)]
        #vis #sig {
            let ::core::option::Option::Some(_frame) = #support::Frame::function() else { return #support::unset() };
            #body
        }
    })
}
