//! Blocks, branches, loops and assignment.
//!
//! Tracing runs both sides of a branch, and a loop's body once. An assignment selects between the
//! old and the new value by the conditions around it.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{BinOp, Block, Expr, ExprBinary, ExprForLoop, ExprIf, Item, Local, Pat, RangeLimits, Result, Stmt};

use crate::translator::{Translator, at, exit_variables, refuse};
use crate::values::bare;

impl Translator {
    pub fn block(&mut self, block: &Block) -> Result<TokenStream> {
        let (outer, mut statements) = (self.locals.len(), Vec::new());
        for (index, statement) in block.stmts.iter().enumerate() {
            let (last, span) = (index + 1 == block.stmts.len(), at(statement));
            let support = self.support(span);
            statements.push(match statement {
                Stmt::Local(local) => self.declaration(local)?,
                Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => quote!(#item),
                Stmt::Item(item) => return refuse(item, "define this inside itself", "move it out"),
                Stmt::Macro(call) => return refuse(&call.mac, "use macros", "write the arithmetic out"),
                Stmt::Expr(jump @ (Expr::Return(_) | Expr::Break(_) | Expr::Continue(_)), _) => {
                    // In Rust, a block that ends in a jump has whatever type is wanted of it.
                    let (jump, value) = (self.jump(jump)?, last.then(|| quote_spanned!(span=> #support::unset())));
                    quote!(#jump #value)
                }
                Stmt::Expr(expr, semicolon) => match (self.value(expr)?, semicolon) {
                    (value, Some(_)) => quote!(#value;),
                    (value, None) if last => value,
                    (value, None) => quote_spanned!(span=> let () = #value;),
                },
            });
        }
        self.locals.truncate(outer);
        Ok(quote_spanned!(at(block)=> { #(#statements)* }))
    }

    fn declaration(&mut self, local: &Local) -> Result<TokenStream> {
        let Some(init) = local.init.as_ref().filter(|init| init.diverge.is_none()) else {
            return refuse(local, "use this kind of `let`", "write `let name = value;`");
        };
        let (value, attributes) = (self.value(&init.expr)?, &local.attrs);
        let (pattern, annotation) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(self.traced(&typed.ty).map(|ty| quote!(: #ty))?)),
            pattern => (pattern, None),
        };
        self.bind(pattern, annotation.is_none() && self.untyped(&init.expr))?;
        Ok(quote_spanned!(at(local)=> #(#attributes)* let #pattern #annotation = #value;))
    }

    /// The traced form of an expression that directs the flow of a kernel.
    pub fn control(&mut self, expr: &Expr) -> Result<TokenStream> {
        match expr {
            Expr::Block(inner) if inner.label.is_none() => self.block(&inner.block).map(|block| quote!((#block))),
            Expr::If(branch) => self.branch(branch),
            Expr::ForLoop(repeat) => self.repeat(repeat),
            Expr::Assign(assignment) => self.assignment(&assignment.left, &assignment.right),
            Expr::While(repeat) => refuse(repeat.while_token, "use `while`", "bound the loop: use `for` and `break`"),
            Expr::Loop(repeat) => refuse(repeat.loop_token, "use `loop`", "bound the loop: use `for` and `break`"),
            Expr::Match(choice) => refuse(choice.match_token, "use `match`", "use `if` and `else`"),
            Expr::Let(test) => refuse(test, "use `if let`", "test a bool"),
            Expr::Closure(_) => refuse(expr, "use closures", "call another #[vectorize] function"),
            Expr::Macro(_) => refuse(expr, "use macros", "write the arithmetic out"),
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => {
                refuse(expr, "jump from inside an expression", "make the jump a statement")
            }
            _ => refuse(expr, "use this syntax", "it takes let, if, for, operators, casts, tuples and calls"),
        }
    }

    fn branch(&mut self, branch: &ExprIf) -> Result<TokenStream> {
        let (test, then) = (self.value(&branch.cond)?, self.block(&branch.then_branch)?);
        let otherwise = branch.else_branch.as_ref().map_or(Ok(quote!(())), |(_, otherwise)| self.value(otherwise))?;
        let (span, support) = (at(branch), self.support(at(branch)));
        Ok(quote_spanned! {span=> ({
            let mut branch = #support::Branch::new(#test);
            let then = #then;
            branch.otherwise();
            let otherwise = #otherwise;
            branch.join(then, otherwise)
        })})
    }

    fn repeat(&mut self, repeat: &ExprForLoop) -> Result<TokenStream> {
        if let Some(label) = &repeat.label {
            return refuse(label, "use labels", "`break` and `continue` act on the innermost loop");
        }
        let (range, reversed) = match bare(&repeat.expr) {
            Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => (bare(&call.receiver), true),
            range => (range, false),
        };
        let Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) = range else {
            return refuse(&repeat.expr, "loop over this", "loop over `a..b` or `a..=b`, or its `.rev()`");
        };
        let (inclusive, only_literals) =
            (matches!(limits, RangeLimits::Closed(_)), self.untyped(start) && self.untyped(end));
        let (start, end) = (self.value(start)?, if only_literals { self.typed_value(end)? } else { self.value(end)? });

        let (outer, returns, enclosing) = (self.locals.len(), self.returns, std::mem::take(&mut self.assigned));
        self.bind(&repeat.pat, false)?;
        self.loops += 1;
        let body = self.block(&repeat.body)?;
        self.loops -= 1;
        self.locals.truncate(outer);
        self.assigned.retain(|&index| index < outer);
        let mut carried: Vec<_> = self.assigned.iter().map(|&index| self.locals[index].name.clone()).collect();
        self.assigned.extend(enclosing);

        let (span, pattern, [result, returned]) = (at(repeat), &repeat.pat, exit_variables());
        let support = self.support(span);
        let leave = (self.returns > returns).then(|| {
            carried.extend([result, returned.clone()]);
            quote_spanned!(span=> #support::leave_if(#returned);)
        });
        let state = carried.iter().fold(quote!(()), |rest, name| quote!((#name, #rest)));
        Ok(quote_spanned! {span=> ({
            let (repeat, index, state) = #support::Loop::new(#start, #end, #inclusive, #reversed, #state);
            #state = state;
            {
                let #pattern = index;
                let () = #body;
            }
            #state = repeat.end(#state);
            #leave
        })})
    }

    fn jump(&mut self, jump: &Expr) -> Result<TokenStream> {
        let (span, [result, returned]) = (at(jump), exit_variables());
        let support = self.support(span);
        match jump {
            Expr::Return(syn::ExprReturn { expr: Some(value), .. }) => {
                let value = self.value(value)?;
                self.returns += 1;
                Ok(quote_spanned! {span=>
                    let value = #value;
                    (#result, #returned) = #support::assign((#result, #returned), (value, #support::Expr::constant(true)));
                    #support::leave();
                })
            }
            Expr::Return(_) => refuse(jump, "return nothing", "give it a value"),
            _ if self.loops == 0 => refuse(jump, "jump here", "this is not inside a loop"),
            Expr::Break(syn::ExprBreak { label: None, expr: None, .. }) => {
                Ok(quote_spanned!(span=> #support::leave();))
            }
            Expr::Continue(syn::ExprContinue { label: None, .. }) => Ok(quote_spanned!(span=> #support::skip();)),
            _ => refuse(jump, "use a label or a value here", "`break` and `continue` act on the innermost loop"),
        }
    }

    /// Notes the variables that an assignment to `place` changes.
    fn note_assignment(&mut self, place: &Expr) -> Result<()> {
        match bare(place) {
            Expr::Tuple(tuple) => tuple.elems.iter().try_for_each(|field| self.note_assignment(field)),
            Expr::Field(field) if matches!(field.member, syn::Member::Unnamed(_)) => self.note_assignment(&field.base),
            Expr::Path(named) if let Some(index) = self.local(&named.path) => {
                self.assigned.insert(index);
                Ok(())
            }
            _ => refuse(place, "assign to this", "assign to a whole variable of its own"),
        }
    }

    fn assignment(&mut self, place: &Expr, value: &Expr) -> Result<TokenStream> {
        self.note_assignment(place)?;
        let (span, value) = (at(place), self.value(value)?);
        let support = self.support(span);
        Ok(quote_spanned! {span=> ({
            let value = #value;
            #place = #support::assign(#place, value);
        })})
    }

    /// `a += b` and its kin, as `a = a + b`.
    pub fn compound_assignment(&mut self, binary: &ExprBinary) -> Result<Option<TokenStream>> {
        macro_rules! plain_operator {
            ($($compound:ident $plain:ident $token:tt),*) => {
                match binary.op {
                    $(BinOp::$compound(token) => BinOp::$plain(syn::Token![$token](token.spans[0])),)*
                    _ => return Ok(None),
                }
            };
        }
        let op = plain_operator!(
            AddAssign Add +, SubAssign Sub -, MulAssign Mul *, DivAssign Div /, RemAssign Rem %,
            BitAndAssign BitAnd &, BitOrAssign BitOr |, BitXorAssign BitXor ^, ShlAssign Shl <<, ShrAssign Shr >>
        );
        self.assignment(&binary.left, &Expr::Binary(ExprBinary { op, ..binary.clone() })).map(Some)
    }
}
