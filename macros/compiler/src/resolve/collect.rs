//! Fills scopes with the items of their text, and reads the files of modules.

use super::attributes;
use super::definitions::{Binding, Crate, Folders, Import, Item, ItemId, Macros, Scope, ScopeId};
use crate::source::Settings;
use crate::source::{Code, Declaration, Disk, Files, Kind, TokenKind, Use, skim, uses};
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Of modules, included files and expansions within each other. It is rustc's limit for macros.
pub const DEEPEST: usize = 128;

/// What an item takes over from the text around it.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub scope: ScopeId,
    pub owner: Option<ItemId>,
    pub macros: Macros,
    pub folders: Option<Rc<Folders>>,
    pub may_not_exist: bool,
    pub unknown_attribute: Option<Code>,
    pub is_marked: bool,
    pub depth: usize,
    /// The files that lead here.
    pub files: Vec<PathBuf>,
}

impl Surroundings {
    /// For what is inside `item`, or what it expands to.
    pub fn within(item: &Item) -> Self {
        Self {
            scope: item.scope,
            owner: item.owner,
            macros: item.macros.clone(),
            folders: item.folders.clone(),
            may_not_exist: !item.surely_exists,
            unknown_attribute: item.unknown_attribute.clone(),
            is_marked: item.is_marked,
            depth: item.depth + 1,
            files: Vec::new(),
        }
    }
}

fn beside(file: &Path) -> Option<Rc<Folders>> {
    let folder = file.parent()?.to_owned();
    Some(Rc::new(Folders { by_name: folder.clone(), by_path: folder }))
}

impl Crate {
    pub fn read(root: &Path, settings: Rc<Settings>, files: Box<dyn Files>) -> Option<Self> {
        let this = Self::empty(settings, files);
        this.read_root(root, Self::ROOT).then_some(this)
    }

    /// Fills `scope` from the file at the root of a crate. False if that cannot be read.
    pub(super) fn read_root(&self, file: &Path, scope: ScopeId) -> bool {
        let mut around = Surroundings { scope, folders: beside(file), ..Surroundings::default() };
        self.load(file, &mut around).map(|code| self.collect(&code, &mut around)).is_some()
    }

    /// Items of which nothing else is known, not even their module.
    pub fn of_items(text: String, settings: Rc<Settings>) -> Self {
        let this = Self::empty(settings, Box::new(Disk));
        this.scope(Self::ROOT).is_open.set(true);
        this.collect(
            &Code::new(text),
            &mut Surroundings { is_marked: true, ..Surroundings::default() },
        );
        this
    }

    /// A module of its own for `text`, which no path leads to.
    pub fn apart(&self, text: &str) -> ScopeId {
        let key = (ScopeId::MAX, text.len().to_string());
        if let Some(&known) = self.index.borrow().blocks.get(&key) {
            return known;
        }
        let scope = self.new_scope(None, true, None, Some(Self::ROOT));
        self.index.borrow_mut().blocks.insert(key, scope);
        self.collect(
            &Code::new(text.to_owned()),
            &mut Surroundings { scope, ..Surroundings::default() },
        );
        scope
    }

    /// The scope of a block with the items in `code`. It lies in `parent`, within the item `outer`.
    pub fn block(&self, parent: ScopeId, outer: ItemId, code: &Code) -> ScopeId {
        let key = (parent, code.as_str().to_owned());
        if let Some(&known) = self.index.borrow().blocks.get(&key) {
            return known;
        }
        let scope = self.new_scope(Some(parent), false, None, Some(self.root_of(parent)));
        self.index.borrow_mut().blocks.insert(key, scope);
        let mut around =
            Surroundings { scope, owner: None, ..Surroundings::within(&self.item(outer)) };
        // The block is known to exist, and to read as it does, by whoever has its text.
        (around.may_not_exist, around.unknown_attribute) = (false, None);
        for outer in self
            .lexical_scopes(parent)
            .filter(|&outer| self.module_of(outer) != outer)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            for binding in self.scope(outer).names.borrow().values().flatten() {
                if let Binding::Item(id) = *binding
                    && self.item(id).kind() == Kind::MacroRules
                {
                    around.macros = Macros(Some(Rc::new((id, around.macros))));
                }
            }
        }
        self.collect(code, &mut around);
        scope
    }

    /// Without a `root`, it is one itself.
    pub(super) fn new_scope(
        &self,
        parent: Option<ScopeId>,
        is_module: bool,
        item: Option<ItemId>,
        root: Option<ScopeId>,
    ) -> ScopeId {
        let id = self.scopes.borrow().len();
        let module = parent.filter(|_| !is_module).map_or(id, |parent| self.module_of(parent));
        self.scopes.borrow_mut().push(Rc::new(Scope {
            parent,
            module,
            item,
            root: root.unwrap_or(id),
            ..Scope::default()
        }));
        id
    }

    /// The text of a file, unless it leads to itself.
    fn load(&self, file: &Path, around: &mut Surroundings) -> Option<Code> {
        let identity = self.files.identity(file);
        if around.files.contains(&identity) {
            return None;
        }
        let code = Code::of_file(&self.files.read(file)?, file);
        around.files.push(identity.clone());
        self.texts.borrow_mut().push((identity, code.clone()));
        Some(code)
    }

    /// Adds the items of `code`, and the macros among them to `around`.
    pub(super) fn collect(&self, code: &Code, around: &mut Surroundings) {
        let (inner, declarations) = skim(code);
        let exists = self.settings(around.scope).configuration.apply(&inner).0;
        around.may_not_exist |= exists.is_none();
        if around.depth > DEEPEST {
            self.scope(around.scope).is_open.set(true);
        } else if exists != Some(false) {
            declarations.into_iter().for_each(|declaration| self.declare(declaration, around));
        }
    }

    fn declare(&self, mut declaration: Declaration, around: &mut Surroundings) {
        let (exists, attributes) =
            self.settings(around.scope).configuration.apply(&declaration.attributes);
        if exists == Some(false) {
            return;
        }
        let is_marked =
            around.is_marked || attributes::named(&attributes, "model").next().is_some();
        // A mark vouches for the text.
        let unknown = || {
            attributes::unknown(&attributes, declaration.kind).or(around.unknown_attribute.clone())
        };
        let unknown_attribute =
            (!is_marked && !attributes::derives(&attributes, "Flat")).then(unknown).flatten();
        declaration.attributes = attributes;
        let item = Rc::new(Item {
            visibility: self.visibility(declaration.visibility.as_ref(), around.scope),
            declaration,
            scope: around.scope,
            owner: around.owner,
            surely_exists: exists.is_some() && !around.may_not_exist,
            unknown_attribute,
            is_marked,
            macros: around.macros.clone(),
            module: Default::default(),
            members: Default::default(),
            subject: Default::default(),
            is_expanded: Default::default(),
            depth: around.depth,
            folders: around.folders.clone(),
        });
        let id = self.items.borrow().len();
        self.items.borrow_mut().push(item.clone());
        if let Some(owner) = around.owner {
            self.item(owner).members.borrow_mut().push(id);
            self.index.borrow_mut().members.entry(item.name().to_owned()).or_default().push(id);
        } else if !item.name().is_empty() && item.kind() != Kind::ExternCrate {
            self.bind(around.scope, item.name(), Binding::Item(id));
        }
        self.declare_inside(id, &item, around);
    }

    fn bind(&self, scope: ScopeId, name: &str, binding: Binding) {
        self.scope(scope).names.borrow_mut().entry(name.to_owned()).or_default().push(binding);
    }

    fn declare_inside(&self, id: ItemId, item: &Item, around: &mut Surroundings) {
        let Declaration { head, body, .. } = &item.declaration;
        match (item.kind(), body) {
            (Kind::Use, _) => uses(head).into_iter().for_each(|leaf| self.import(id, leaf)),
            (Kind::ExternCrate, _) => {
                let name = head.tokens().last().map(|last| last.name().to_owned());
                if item.has_attribute("macro_use") {
                    self.index
                        .borrow_mut()
                        .macro_crates
                        .entry(self.root_of(item.scope))
                        .or_default()
                        .push(item.name().to_owned());
                }
                self.import(id, Use { path: vec![item.name().to_owned()], name });
            }
            (Kind::Module, _) => self.module(id, item, around),
            (Kind::Function, _)
                if item.has_attribute("rule") && !self.is_in_dependency(item.scope) =>
            {
                self.index.borrow_mut().rules.push(id)
            }
            (Kind::Struct, _)
                if item.derives("Deref")
                    && self.settings(item.scope).dependency("derive_more").is_some() =>
            {
                if let Some(impls) = super::derives::dereferences(item) {
                    self.collect(&impls, &mut Surroundings::within(item));
                }
            }
            (Kind::Impl | Kind::Trait, Some(body)) => {
                if let Some(name) = trait_name(head).filter(|_| item.kind() == Kind::Impl) {
                    self.index.borrow_mut().impls.entry(name).or_default().push(id);
                }
                if item.kind() == Kind::Impl {
                    let names =
                        head.tokens().filter(|word| word.as_str().starts_with(char::is_uppercase));
                    names.for_each(|name| {
                        self.index
                            .borrow_mut()
                            .mentioned_impls
                            .entry(name.name().to_owned())
                            .or_default()
                            .push(id)
                    });
                }
                self.collect(
                    body,
                    &mut Surroundings { owner: Some(id), ..Surroundings::within(item) },
                );
            }
            // Only the names of what it declares are of use.
            (Kind::ExternBlock, Some(body)) => self.collect(
                body,
                &mut Surroundings { may_not_exist: true, ..Surroundings::within(item) },
            ),
            (Kind::MacroRules, _) => {
                around.macros = Macros(Some(Rc::new((id, around.macros.clone()))));
                if item.has_attribute("macro_export") {
                    self.bind(self.root_of(item.scope), item.name(), Binding::Item(id));
                }
            }
            (Kind::MacroCall, Some(argument))
                if head.tokens().last().is_some_and(|name| name.is("include")) =>
            {
                item.is_expanded.set(Some(true));
                self.include(item, argument, around)
            }
            (Kind::MacroCall, _) => self.note_call(id, around),
            _ => {}
        }
    }

    fn import(&self, item: ItemId, leaf: Use) {
        let scope = self.item(item).scope;
        let import = Rc::new(Import { leaf, item, module: Default::default() });
        match (&import.leaf.name, import.leaf.path.last()) {
            (Some(name), Some(last)) if name != "_" => {
                if name != last {
                    self.index
                        .borrow_mut()
                        .renames
                        .entry(last.clone())
                        .or_default()
                        .push(name.clone());
                }
                self.bind(scope, name, Binding::Import(import.clone()));
            }
            _ => self.scope(scope).unnamed.borrow_mut().push(import),
        }
    }

    fn module(&self, id: ItemId, item: &Item, around: &mut Surroundings) {
        let scope =
            self.new_scope(Some(around.scope), true, Some(id), Some(self.root_of(around.scope)));
        item.module.set(Some(scope));
        let mut inner =
            Surroundings { scope, files: around.files.clone(), ..Surroundings::within(item) };
        let path = attributes::named(&item.declaration.attributes, "path").next();
        let path = path.and_then(|attribute| attribute.tokens().last()?.string_value());
        let code = match (&item.declaration.body, &around.folders) {
            (Some(body), folders) => {
                inner.folders = folders.as_ref().map(|folders| {
                    let folder = path.map_or(folders.by_name.join(item.name()), |path| {
                        folders.by_path.join(path)
                    });
                    Rc::new(Folders { by_name: folder.clone(), by_path: folder })
                });
                Some(body.clone())
            }
            (None, Some(folders)) if item.surely_exists && item.unknown_attribute.is_none() => {
                let folder = folders.by_name.join(item.name());
                let own = folders.by_name.join(format!("{}.rs", item.name()));
                let files =
                    path.as_ref().map_or(vec![own.clone(), folder.join("mod.rs")], |path| {
                        vec![folders.by_path.join(path)]
                    });
                files.iter().find_map(|file| {
                    inner.folders = match path.is_none() && *file == own {
                        true => Some(Rc::new(Folders {
                            by_name: folder.clone(),
                            by_path: folders.by_name.clone(),
                        })),
                        false => beside(file),
                    };
                    self.load(file, &mut inner)
                })
            }
            _ => None,
        };
        let Some(code) = code else { return self.scope(scope).is_open.set(true) };
        self.collect(&code, &mut inner);
        let is_shared = |first: &[Code]| matches!(first, [pound, bang, word] if pound.is("#") && bang.is("!") && word.is("[macro_use]"));
        if item.has_attribute("macro_use")
            || code.tokens().take(30).collect::<Vec<Code>>().chunks(3).any(is_shared)
        {
            around.macros = inner.macros;
        }
    }

    fn include(&self, call: &Item, argument: &Code, around: &mut Surroundings) {
        let mut inner = Surroundings { files: around.files.clone(), ..Surroundings::within(call) };
        let file = (|| {
            Some(
                call.declaration
                    .code
                    .file()?
                    .parent()?
                    .join(text_of(argument.list().first()?, &self.settings(call.scope))?),
            )
        })();
        match file.as_ref().and_then(|file| self.load(file, &mut inner)) {
            Some(code) => {
                inner.folders = file.and_then(|file| beside(&file));
                self.collect(&code, &mut inner);
                around.macros = inner.macros;
            }
            None => self.scope(around.scope).is_open.set(true),
        }
    }
}

/// A string, or `concat!` and `env!` of strings.
fn text_of(expr: &Code, settings: &Settings) -> Option<String> {
    match &expr.tokens().collect::<Vec<Code>>()[..] {
        [literal] => literal.string_value(),
        [.., name, _, list] if list.kind() == TokenKind::Group => {
            let parts: Option<Vec<String>> =
                list.inside().list().iter().map(|part| text_of(part, settings)).collect();
            match name.as_str() {
                "concat" => Some(parts?.concat()),
                "env" => settings.variable(parts?.first()?),
                _ => None,
            }
        }
        _ => None,
    }
}

/// The `Name` of `impl<..> path::Name<..> for ..`.
fn trait_name(head: &Code) -> Option<String> {
    let mut angles: usize = 0;
    let mut name: Option<Code> = None;
    let mut is_arrow = false;
    for token in head.tokens() {
        match token.as_str() {
            "<" => angles += 1,
            ">" if !is_arrow => angles = angles.saturating_sub(1),
            "for" if angles == 0 => return Some(name?.name().to_owned()),
            "where" => return None,
            _ if angles == 0 && token.kind() == TokenKind::Word => name = Some(token.clone()),
            _ => {}
        }
        is_arrow = token.is("-");
    }
    None
}
