//! Tables of a library's functions. Each gives its status as a plain `c_int`, since a newer release has codes that we do not know.

/// Defines a table, and `resolve`, which fills it or else gives the name of a function that the library lacks.
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident { $($name:ident($($parameter:ty),*);)* }) => {
        $(#[$doc])*
        #[allow(non_snake_case)]
        #[derive(Debug)]
        pub(crate) struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> std::ffi::c_int,)*
        }

        impl $table {
            /// # Safety
            ///
            /// `library` must be the one whose headers have these types.
            unsafe fn resolve(library: &'static libloading::Library) -> std::result::Result<Self, &'static str> {
                // SAFETY: each symbol has its type, and the library is never unloaded.
                Ok(Self { $($name: *unsafe { library.get(stringify!($name)) }.map_err(|_| stringify!($name))?,)* })
            }
        }
    };
}
pub(crate) use functions;
