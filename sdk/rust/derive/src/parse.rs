//! Reads a struct's declaration. The compiler has checked its syntax already, so this only takes it apart.

use proc_macro::{Delimiter, Spacing, Span, TokenStream, TokenTree};

/// A struct, in pieces of source text.
#[derive(Default)]
pub struct Struct {
    pub name: String,
    pub lifetime: Option<String>,
    /// The generic parameters other than the lifetime, with their bounds.
    pub parameters: String,
    /// The names of all generic parameters.
    pub arguments: String,
    /// The names of the type parameters.
    pub types: Vec<String>,
    /// What follows `where`.
    pub predicates: String,
    pub is_tuple: bool,
    pub fields: Vec<Field>,
}

pub struct Field {
    /// What follows `self.`
    pub member: String,
    /// The name that weir sees, as a string literal.
    pub name: String,
    pub ty: String,
    pub role: Role,
}

#[derive(PartialEq)]
pub enum Role {
    Data,
    Skip,
    Flatten,
    /// With the key as a string literal, unless it is the field's name.
    Metadata(Option<String>),
}

pub struct Error(Span, &'static str);

impl Error {
    pub fn new(at: Option<&TokenTree>, message: &'static str) -> Self {
        Self(at.map_or_else(Span::call_site, TokenTree::span), message)
    }
}

impl From<Error> for TokenStream {
    fn from(Error(span, message): Error) -> Self {
        let place = |mut token: TokenTree| {
            token.set_span(span);
            token
        };
        let call = crate::code(&format!("compile_error! {{ {message:?} }}"));
        call.into_iter().map(place).collect()
    }
}

impl Struct {
    pub fn parse(item: TokenStream) -> Result<Self, Error> {
        let tokens: Vec<TokenTree> = item.into_iter().collect();
        let Some(keyword) = tokens.iter().position(|t| is_word(t, "struct")) else {
            return Err(Error::new(None, "only a struct can be a Row"));
        };
        let mut item = Self { name: tokens[keyword + 1].to_string(), ..Self::default() };
        let mut rest = &tokens[keyword + 2..];
        if is_mark(&rest[0], '<') {
            let end = 1 + find_unnested(&rest[1..], '>');
            split(&rest[1..end]).try_for_each(|parameter| item.add_parameter(parameter))?;
            rest = &rest[end + 1..];
        }
        let (body, clause) = match rest {
            [TokenTree::Group(body), clause @ .., _] => (body.stream(), clause),
            [clause @ .., TokenTree::Group(body)] => (body.stream(), clause),
            _ => (TokenStream::new(), &rest[..rest.len() - 1]),
        };
        item.is_tuple = matches!(&rest[0], TokenTree::Group(g) if g.delimiter() == Delimiter::Parenthesis);
        item.predicates = text(clause.get(1..).unwrap_or_default());
        let body: Vec<TokenTree> = body.into_iter().collect();
        for (index, field) in split(&body).enumerate() {
            item.fields.push(Field::parse(field, item.is_tuple.then_some(index))?);
        }
        Ok(item)
    }

    fn add_parameter(&mut self, tokens: &[TokenTree]) -> Result<(), Error> {
        let name = if is_mark(&tokens[0], '\'') {
            let name = text(&tokens[..2]);
            if self.lifetime.replace(name.clone()).is_some() {
                return Err(Error::new(tokens.get(1), "a Row has at most one lifetime: that of its batch"));
            }
            name
        } else {
            self.parameters += &(text(&tokens[..find_unnested(tokens, '=')]) + ",");
            if is_word(&tokens[0], "const") {
                tokens[1].to_string()
            } else {
                self.types.push(tokens[0].to_string());
                tokens[0].to_string()
            }
        };
        self.arguments += &(name + ",");
        Ok(())
    }
}

impl Field {
    fn parse(mut tokens: &[TokenTree], index: Option<usize>) -> Result<Self, Error> {
        let mut options = Vec::new();
        while let [hash, TokenTree::Group(attribute), rest @ ..] = tokens {
            if !is_mark(hash, '#') {
                break;
            }
            match &attribute.stream().into_iter().collect::<Vec<_>>()[..] {
                [path, TokenTree::Group(list)] if is_word(path, "weir") => options.push(list.stream()),
                [path, ..] if is_word(path, "weir") => return Err(Error::new(Some(path), OPTIONS)),
                _ => {}
            }
            tokens = rest;
        }
        tokens = match tokens {
            [public, TokenTree::Group(_), rest @ ..] if is_word(public, "pub") && !rest.is_empty() => rest,
            [public, rest @ ..] if is_word(public, "pub") => rest,
            _ => tokens,
        };
        let (member, name, ty) = match index {
            Some(index) => (index.to_string(), format!("f{index}"), tokens),
            None => (tokens[0].to_string(), tokens[0].to_string().replace("r#", ""), &tokens[2..]),
        };
        let mut field = Self { member, name: format!("\"{name}\""), ty: text(ty), role: Role::Data };
        for list in options {
            split(&list.into_iter().collect::<Vec<_>>()).try_for_each(|option| field.set(option))?;
        }
        Ok(field)
    }

    fn set(&mut self, option: &[TokenTree]) -> Result<(), Error> {
        let unknown = || Error::new(option.first(), OPTIONS);
        let (key, value) = match option {
            [key] => (key, None),
            [key, equals, value] if is_mark(equals, '=') => (key, Some(value.to_string())),
            _ => return Err(unknown()),
        };
        match (key.to_string().as_str(), value) {
            ("rename", Some(name)) => self.name = name,
            ("metadata", key) => self.role = Role::Metadata(key),
            ("flatten", None) => self.role = Role::Flatten,
            ("skip", None) => self.role = Role::Skip,
            _ => return Err(unknown()),
        }
        Ok(())
    }
}

const OPTIONS: &str = r#"#[weir(...)] takes rename = "name", metadata, metadata = "key", flatten or skip"#;

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

fn text(tokens: &[TokenTree]) -> String {
    tokens.iter().cloned().collect::<TokenStream>().to_string()
}

/// Returns the place of the first `mark` outside angle brackets, which tokens do not group; or else the length.
fn find_unnested(tokens: &[TokenTree], mark: char) -> usize {
    let (mut depth, mut in_arrow) = (0, false);
    for (i, token) in tokens.iter().enumerate() {
        if !in_arrow {
            if depth == 0 && is_mark(token, mark) {
                return i;
            }
            depth += i32::from(is_mark(token, '<')) - i32::from(is_mark(token, '>'));
        }
        in_arrow = matches!(token, TokenTree::Punct(p) if p.as_char() == '-' && p.spacing() == Spacing::Joint);
    }
    tokens.len()
}

/// Cuts a list at its commas.
fn split(mut tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    std::iter::from_fn(move || {
        let (item, rest) = tokens.split_at(find_unnested(tokens, ','));
        tokens = rest.get(1..).unwrap_or_default();
        (!item.is_empty()).then_some(item)
    })
}
