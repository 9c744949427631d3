//! The macros of the `weir` crate, which documents them.

mod parse;

use parse::{Error, Field, Role, Struct};
use proc_macro::{TokenStream, TokenTree};

#[proc_macro_derive(Row, attributes(weir))]
pub fn derive_row(item: TokenStream) -> TokenStream {
    match Struct::parse(item) {
        Ok(item) => code(&implement(&item)),
        Err(error) => error.into(),
    }
}

#[proc_macro_attribute]
pub fn job(_: TokenStream, item: TokenStream) -> TokenStream {
    let is_fn = |token: &TokenTree| parse::is_word(token, "fn");
    let Some(name) = item.clone().into_iter().skip_while(|t| !is_fn(t)).nth(1) else {
        return Error::new(None, "#[weir::job] goes on a function that takes a weir::Job").into();
    };
    let start = code(&format!(
        r#"const _: () = {{
            #[cfg_attr(target_family = "wasm", unsafe(export_name = "_initialize"))]
            #[allow(dead_code)]
            extern "C" fn __weir_start() {{ ::weir::internal::start({name}) }}
        }};"#
    ));
    item.into_iter().chain(start).collect()
}

fn code(text: &str) -> TokenStream {
    text.parse().expect("the macros write valid tokens")
}

fn implement(item: &Struct) -> String {
    let Struct { name, arguments, .. } = item;
    let batch = item.lifetime.as_deref().unwrap_or("'batch");
    let value = format!("::weir::Value<{batch}>");
    let carried: Vec<&Field> = item.fields.iter().filter(|f| f.role != Role::Skip).collect();
    let each = |spell: &dyn Fn(&Field) -> String| carried.iter().map(|f| spell(f)).collect::<String>();

    let size = each(&|f| format!("+ <{} as {value}>::SIZE", f.ty));
    let write = each(&|f| format!("<{} as {value}>::write(&self.{}, to);", f.ty, f.member));
    let read = item.fields.iter().fold(String::new(), |read, f| match f.role {
        Role::Skip => format!("{read}{}: ::core::default::Default::default(),", f.member),
        _ => format!("{read}{}: <{} as {value}>::read(from),", f.member, f.ty),
    });
    let layout = match &carried[..] {
        [only] if item.is_tuple => format!("<{} as {value}>::layout(depth)", only.ty),
        _ => format!("::weir::internal::Fields::of::<Self>(depth){}.row()", each(&describe)),
    };
    let bounds: String = item.types.iter().flat_map(|t| [t, ": ", &value, ","]).collect();
    format!(
        "#[automatically_derived]
        unsafe impl<{batch}, {}> {value} for {name}<{arguments}> where {bounds} {} {{
            const SIZE: usize = 0 {size};
            fn layout(depth: u32) -> ::weir::internal::Layout {{ {layout} }}
            #[inline]
            fn write(&self, to: &mut ::weir::internal::Writer) {{ {write} }}
            #[inline]
            fn read(from: &mut ::weir::internal::Reader<{batch}>) -> Self {{ Self {{ {read} }} }}
        }}",
        item.parameters, item.predicates,
    )
}

fn describe(field: &Field) -> String {
    let Field { ty, name, .. } = field;
    match &field.role {
        Role::Flatten => format!(".flatten::<{ty}>()"),
        Role::Metadata(key) => format!(".metadata::<{ty}>({name}, {})", key.as_ref().unwrap_or(name)),
        _ => format!(".field::<{ty}>({name})"),
    }
}
