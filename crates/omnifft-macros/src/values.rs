//! Expressions that compute a value.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprCall, Ident, Lit, Member, Result, Stmt, UnOp};

use crate::translator::{Translator, at, refuse};

/// `expr` without the parentheses around it.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        other => other,
    }
}

/// The literal in `expr`, if that is a literal or its negation.
fn literal(expr: &Expr) -> Option<&Lit> {
    match bare(expr) {
        Expr::Lit(literal) => Some(&literal.lit),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => literal(&unary.expr),
        _ => None,
    }
}

/// The method of `Expr` that a comparison operator stands for.
fn comparison(op: &BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Eq(_) => "equal",
        BinOp::Ne(_) => "not_equal",
        BinOp::Lt(_) => "less",
        BinOp::Le(_) => "less_equal",
        BinOp::Gt(_) => "greater",
        BinOp::Ge(_) => "greater_equal",
        _ => return None,
    })
}

impl Translator {
    /// Whether `expr` is plain Rust that can run while tracing, and if so whether it names anything.
    fn plain(&self, expr: &Expr) -> Option<bool> {
        let both = |a, b| Some(self.plain(a)? | self.plain(b)?);
        match bare(expr) {
            Expr::Lit(_) => Some(false),
            Expr::Path(named) => self.local(&named.path).is_none().then_some(true),
            Expr::Call(call) => call.args.is_empty().then_some(true),
            Expr::Unary(unary) => self.plain(&unary.expr),
            Expr::Field(field) => self.plain(&field.base),
            // Plain Rust cannot give a literal a generic type.
            Expr::Binary(binary) if self.untyped(&binary.left) != self.untyped(&binary.right) => None,
            Expr::Binary(binary) => both(&binary.left, &binary.right),
            Expr::Index(index) => both(&index.expr, &index.index),
            Expr::MethodCall(call) if call.args.iter().all(|argument| self.plain(argument).is_some()) => {
                self.plain(&call.receiver)
            }
            _ => None,
        }
    }

    /// Whether only the context can give `expr` a type.
    pub fn untyped(&self, expr: &Expr) -> bool {
        let block =
            |block: &syn::Block| matches!(block.stmts.last(), Some(Stmt::Expr(last, None)) if self.untyped(last));
        match bare(expr) {
            Expr::Lit(literal) => {
                self.generic && literal.lit.suffix().is_empty() && !matches!(literal.lit, Lit::Bool(_))
            }
            Expr::Path(named) => self.local(&named.path).is_some_and(|index| self.locals[index].untyped),
            Expr::Unary(unary) => self.untyped(&unary.expr),
            Expr::Binary(binary) => self.untyped(&binary.left) && self.untyped(&binary.right),
            Expr::MethodCall(call) => self.untyped(&call.receiver),
            Expr::Tuple(tuple) => tuple.elems.iter().any(|field| self.untyped(field)),
            Expr::If(branch) => block(&branch.then_branch),
            Expr::Block(inner) => block(&inner.block),
            _ => false,
        }
    }

    /// As [`value`](Self::value), but literals follow Rust's rules, so that they have a default type.
    pub fn typed_value(&mut self, expr: &Expr) -> Result<TokenStream> {
        let generic = self.generic;
        self.generic &= self.plain(expr).is_none();
        let value = self.value(expr);
        self.generic = generic;
        value
    }

    pub fn values<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<Vec<TokenStream>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    /// The traced form of `expr`.
    pub fn value(&mut self, expr: &Expr) -> Result<TokenStream> {
        let (expr, span) = (bare(expr), at(expr));
        let support = self.support(span);
        if let Some(literal) = literal(expr) {
            return match (literal, self.untyped(expr)) {
                (Lit::Int(_), true) => Ok(quote_spanned!(span=> #support::integer(#expr))),
                (Lit::Float(_), true) => Ok(quote_spanned!(span=> #support::float(#expr))),
                _ if literal.suffix().ends_with("size") => Ok(quote_spanned!(span=> #support::lift(#expr))),
                (Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_), _) => {
                    Ok(quote_spanned!(span=> #support::Expr::constant(#expr)))
                }
                _ => refuse(expr, "use this literal", "it works on numbers and bools"),
            };
        }
        if self.plain(expr) == Some(true) {
            return Ok(quote_spanned!(span=> #support::lift(#expr)));
        }
        match expr {
            Expr::Path(_) => Ok(quote!(#expr)),
            Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => {
                let (op, operand) = (&unary.op, self.value(&unary.expr)?);
                Ok(quote_spanned!(span=> (#op #operand)))
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(cast) => {
                let (operand, element) = (self.typed_value(&cast.expr)?, Self::element(&cast.ty)?);
                Ok(quote_spanned!(span=> #support::Expr::cast::<#element>(#operand)))
            }
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => {
                let (receiver, arguments) = (self.value(&call.receiver)?, self.values(&call.args)?);
                let (method, types) = (&call.method, &call.turbofish);
                Ok(quote_spanned!(span=> #receiver.#method #types(#(#arguments),*)))
            }
            Expr::Field(field) => {
                let (base, member) = (self.value(&field.base)?, &field.member);
                match member {
                    Member::Unnamed(_) => Ok(quote_spanned!(span=> #base.#member)),
                    Member::Named(name) if name == "re" || name == "im" => Ok(quote_spanned!(span=> #base.#member())),
                    Member::Named(name) => refuse(name, "read this field", "a value has only `re` and `im`"),
                }
            }
            Expr::Tuple(tuple) => self.values(&tuple.elems).map(|fields| quote_spanned!(span=> (#(#fields,)*))),
            Expr::Index(index) if self.plain(&index.expr).is_some() => {
                let (table, position) = (&index.expr, self.typed_value(&index.index)?);
                Ok(quote_spanned!(span=> #support::Expr::lookup(&#table[..], #position)))
            }
            Expr::Index(_) | Expr::Array(_) | Expr::Repeat(_) => {
                refuse(expr, "have an array of its own", "use a tuple, or index a flat `const` table")
            }
            Expr::Struct(_) => refuse(expr, "build a struct", "use a tuple, or `Complex::new(re, im)`"),
            Expr::Reference(_) | Expr::Unary(_) => refuse(expr, "use references", "pass the value itself"),
            _ => self.control(expr),
        }
    }

    fn binary(&mut self, binary: &ExprBinary) -> Result<TokenStream> {
        let (op, span) = (&binary.op, at(binary));
        if let Some(assignment) = self.compound_assignment(binary)? {
            return Ok(assignment);
        }
        let (support, left) = (self.support(span), self.value(&binary.left)?);
        let shifts = matches!(op, BinOp::Shl(_) | BinOp::Shr(_));
        let right = if shifts { self.typed_value(&binary.right)? } else { self.value(&binary.right)? };
        if let Some(method) = comparison(op).map(|name| Ident::new(name, op.span())) {
            return Ok(quote_spanned!(span=> #left.#method(#support::operand(#right))));
        }
        Ok(match op {
            BinOp::And(_) => quote_spanned!(span=> #support::and(#left, || #right)),
            BinOp::Or(_) => quote_spanned!(span=> #support::or(#left, || #right)),
            // An operator can mix real and complex, so it does not tell one side the other's type.
            _ if !shifts && (self.untyped(&binary.left) || self.untyped(&binary.right)) => {
                quote_spanned!(span=> #support::alike(#left, #right, |left, right| left #op right))
            }
            _ => quote_spanned!(span=> (#left #op #right)),
        })
    }

    fn call(&mut self, call: &ExprCall) -> Result<TokenStream> {
        let Expr::Path(function) = bare(&call.func) else {
            return refuse(&call.func, "call this", "call another kernel by its name");
        };
        if function.path.is_ident(&self.name) {
            return refuse(function, "call itself", "use a `for` loop");
        }
        let (span, arguments) = (at(call), self.values(&call.args)?);
        let (support, mut segments) = (self.support(span), function.path.segments.iter().rev());
        let (name, owner) = (segments.next().map(|last| &last.ident), segments.next().map(|owner| &owner.ident));
        // A type's functions, such as `Complex32::new` and `f32::sin`, are those of its `Expr`.
        let is_type = |owner: &&Ident| {
            let owner = owner.to_string();
            owner.starts_with(char::is_uppercase) || owner.get(1..).is_some_and(|bits| bits.parse::<u8>().is_ok())
        };
        Ok(match owner.filter(is_type) {
            None => quote_spanned!(span=> #function(#(#arguments),*)),
            Some(_) => {
                let mut owner = function.path.clone();
                owner.segments = owner.segments.iter().take(owner.segments.len() - 1).cloned().collect();
                let name =
                    name.map(|name| if name == "from" { Ident::new("cast_from", name.span()) } else { name.clone() });
                let inferred =
                    owner.segments.last().is_some_and(|last| last.ident == "Complex" && last.arguments.is_none());
                let parameter = inferred.then(|| quote!(<_>));
                quote_spanned!(span=> #support::Expr::<#owner #parameter>::#name(#(#arguments),*))
            }
        })
    }
}
