//! Finds the function that the attribute is on in its crate, and reads it.

use super::items::Items;
use super::options::{Claim, PlacePath};
use super::reader::{Origin, Reader};
use super::tokens::name_of;
use super::tree::{Function, Local, Type};
use crate::resolve::{Crate, Def, ItemId, Settings, Wanted};
use crate::source::Code;
use crate::types::{Bound, FloatTy, Head, Instance, Ty, Types};
use indexmap::IndexSet;
use quote::{ToTokens, quote};
use std::path::PathBuf;
use std::rc::Rc;

/// What an attribute has been given, and what is known of the crate around it.
pub struct Given<'a> {
    pub krate: Option<Rc<Crate>>,
    pub settings: Rc<Settings>,
    pub items: &'a [&'a syn::Item],
    /// The structs that `#[derive(Flat)]` has shown.
    pub structs: &'a [syn::Item],
    /// The function as it stands in the source, and the file, the line and the column of its name.
    pub written: (&'a syn::Signature, &'a syn::Block),
    pub position: Option<(PathBuf, usize, usize)>,
    pub owner: Option<&'a syn::ItemImpl>,
    /// The body to read: its own, or that of a rule's stand-in.
    pub body: &'a syn::Block,
    pub claims: &'a [Claim],
}

pub struct Reading {
    pub items: Rc<Items>,
    pub function: Rc<Function>,
    /// The types that `types(..)` gives to places.
    pub claims: Vec<(PlacePath, Type)>,
}

pub fn fingerprint(signature: &syn::Signature, body: &syn::Block) -> String {
    Code::new(quote!(#signature #body).to_string()).fingerprint()
}

/// `None` if the function is under a `cfg` that does not hold.
pub fn read(given: &Given) -> Option<Reading> {
    let (krate, model) = locate(given)?;
    let (signature, _) = given.written;
    let types = Types::new(krate.clone(), krate.item(model).scope, signature.ident.span());
    let items = Items::new(types, model, shown_names(given));
    for item in given.items {
        items.note_given(item);
    }
    let mut reader =
        Reader::new(&items, items.types.env(&Instance::new(model, Vec::new())), Origin::Model);
    reader.show_structs(given.structs);
    reader.open_parameters();
    let mut claims: Vec<(PlacePath, Type)> = Vec::new();
    for claim in given.claims {
        if let Claim::Alias { name, ty, .. } = claim {
            let ty = items.types.lower(&reader.env, ty);
            items.types.claims.borrow_mut().insert(name.clone(), ty);
        }
    }
    for claim in given.claims {
        if let Claim::Place(place, ty) = claim {
            claims.push((place.clone(), reader.ty(ty)));
        }
    }
    let function = Rc::new(reader.function(signature, given.body));
    Some(Reading { items: Rc::new(items), function, claims })
}

fn locate(given: &Given) -> Option<(Rc<Crate>, ItemId)> {
    let (signature, body) = given.written;
    let wanted = Wanted {
        name: name_of(&signature.ident),
        fingerprint: Some(fingerprint(signature, body)),
        owner: given.owner.map(head_fingerprint),
        position: given.position.clone(),
    };
    find(wanted, given.krate.as_ref(), given.items, &given.settings)
}

pub fn head_fingerprint(block: &syn::ItemImpl) -> String {
    let head = syn::ItemImpl { attrs: Vec::new(), items: Vec::new(), ..block.clone() };
    Code::new(head.to_token_stream().to_string()).fingerprint()
}

/// Where the crate cannot be read, or what is `wanted` is not found in it, the given `items` are all.
pub fn find(
    mut wanted: Wanted,
    krate: Option<&Rc<Crate>>,
    items: &[&syn::Item],
    settings: &Rc<Settings>,
) -> Option<(Rc<Crate>, ItemId)> {
    if let Some(krate) = krate.filter(|_| wanted.position.is_some())
        && let Some(found) = krate.locate(&wanted)
    {
        return Some((krate.clone(), found));
    }
    let krate = Crate::of_items(quote!(#(#items)*).to_string(), settings.clone());
    wanted.position = None;
    krate.locate(&wanted).map(|found| (Rc::new(krate), found))
}

fn shown_names(given: &Given) -> IndexSet<String> {
    let declared = given.items.iter().copied().chain(given.structs).filter_map(|item| match item {
        syn::Item::Struct(syn::ItemStruct { ident, .. })
        | syn::Item::Enum(syn::ItemEnum { ident, .. })
        | syn::Item::Type(syn::ItemType { ident, .. }) => Some(name_of(ident)),
        _ => None,
    });
    let claimed = given.claims.iter().flat_map(|claim| match claim {
        Claim::Alias { name, .. } => name.split("::").map(str::to_owned).collect(),
        Claim::Flat(name) => vec![name_of(name)],
        Claim::Place(..) => Vec::new(),
    });
    declared.chain(claimed).chain(given.owner.map(|_| "Self".to_owned())).collect()
}

impl Items {
    pub(super) fn note_given(&self, item: &syn::Item) {
        let mut given = self.given.borrow_mut();
        match item {
            syn::Item::Fn(function)
                if name_of(&function.sig.ident) != self.types.krate.item(self.model).name()
                    || self.local_count() > 0 =>
            {
                given.push(Rc::new((function.sig.clone(), (*function.block).clone())))
            }
            syn::Item::Impl(block) => {
                given.extend(block.items.iter().filter_map(|member| match member {
                    syn::ImplItem::Fn(method) => {
                        Some(Rc::new((method.sig.clone(), method.block.clone())))
                    }
                    _ => None,
                }))
            }
            _ => {}
        }
    }
}

impl Reader<'_> {
    /// Each stands for the type of its name that cannot be read.
    fn show_structs(&mut self, structs: &[syn::Item]) {
        let types = &self.items.types;
        if structs.is_empty() {
            return;
        }
        let scope = types.krate.block(
            self.env.scope,
            self.env.item,
            &Code::new(quote!(#(#structs)*).to_string()),
        );
        for item in structs {
            let syn::Item::Struct(shown) = item else { continue };
            let name = name_of(&shown.ident);
            if let Def::Item(id) = types.krate.lookup(scope, &name, crate::resolve::Namespace::Type)
            {
                types
                    .claims
                    .borrow_mut()
                    .insert(format!("struct {name}"), Ty::plain(Head::Adt(id)));
            }
        }
    }

    /// The model's own generic parameters stay open. One of them may be its float.
    fn open_parameters(&mut self) {
        let items = self.items;
        let types = &items.types;
        let names = types.parsed(items.model).map_or(Vec::new(), |parsed| parsed.params.clone());
        let open = |name: &Rc<str>| match self.const_param(name) {
            Some(param) => {
                let local = items.new_local(Local::new(param.ident.clone(), false));
                types.const_names.borrow_mut().insert(local, param.ident);
                Ty::plain(Head::Local(local))
            }
            None => Ty::plain(Head::Open(name.clone())),
        };
        let mut instance = Instance::new(items.model, names.iter().map(open).collect());
        let bounds = types.with_supertraits(types.bounds(&types.env(&instance)));
        let has_floats = |bound: &Bound| {
            let is_for_float = |block: &ItemId| {
                matches!(
                    types.env(&Instance::new(*block, Vec::new())).param("Self").and_then(Ty::head),
                    Some(Head::Float(_))
                )
            };
            matches!(bound.def, Def::Item(_)) && types.impls(&bound.def).iter().any(is_for_float)
                || bound.is_of_numbers()
        };
        let first_with = |test: &dyn Fn(&Bound) -> bool| {
            let is_named = |arg: &Ty| matches!(arg.head(), Some(Head::Open(name)) if syn::parse_str::<syn::Ident>(name).is_ok());
            instance.args.iter().position(|arg| {
                is_named(arg) && bounds.iter().any(|bound| bound.subject == *arg && test(bound))
            })
        };
        // Where a float is written out, a parameter with a trait of the crate's is something else.
        let (params, output) = types.signature(&types.env(&instance));
        let has_own_float = params
            .iter()
            .chain([&output])
            .any(|ty| ty.any(&|part| matches!(part.head(), Some(Head::Float(_)))));
        let is_result = |bound: &Bound| {
            !has_own_float || !bound.is_of_numbers() && output.any(&|part| *part == bound.subject)
        };
        if let Some(float) = first_with(&Bound::is_of_floats)
            .or_else(|| first_with(&|bound| is_result(bound) && has_floats(bound)))
        {
            instance.args[float] = Ty::plain(Head::Float(FloatTy::Param));
            types.float_name.get_or_init(|| syn::Ident::new(&names[float], types.span));
        }
        *types.model_bounds.borrow_mut() =
            types.with_supertraits(types.bounds(&types.env(&instance)));
        self.enter(instance);
    }
}
