//! Small random changes to a sample. Most keep the kind of a token, so that the result still
//! parses.

use crate::corpus::{Macro, Sample};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

const OPTIONS: &str = "gradient | jvp | vjp | jacobian | sparse_jacobian | hessian | hvp | \
    sparse_hessian \
    | weighted_hessian | weighted_hvp | weighted_sparse_hessian | each_output | explain | \
    export(c) | export(dot, latex) \
    | export(mathml) | no_roll | no_reuse | zero_outputs | unroll = 0 | unroll = 3 | \
    operations_per_statement = 1 \
    | math = strict | math = fast | name = other | name = r#fn | wrt() | wrt(x.0) | wrt(self) | \
    wrt(self.k, x) | wrt(y) \
    | outputs() | outputs(x) | outputs(y, self.k) | types(x = [f64; 2]) | types(T = T) | \
    types(Data = Flat) \
    | types(p.k = (f32, Vec<f64>)) | __keep_loops | partials() | partials(x, result) | forward = \
    f | second = 1 \
    | { struct Data { k: f64, next: Vec<Data> } }";
const LITERALS: &str = "0 1 2 17 64 65 4097 0.0 1. 1e999 1e-999 2f32 2f64 1f16 255u8 256u8 1i128 \
    4294967296 \
    9223372036854775807 9223372036854775808 18446744073709551615usize \
    340282366920938463463374607431768211456 \
    'é' b'a' \"{\" \"{é:x$}{0}{x\" r#\"{x}\"# true";
const WORDS: &str =
    "self Self _ r#fn θ __f0 f32 f64 usize bool u8 mut None Some Vec break return continue x y";
const FRAGMENTS: &str = "() | [] | [x; 0] | vec![] | (x, x) | &mut x | -1 | usize::MAX | i64::MIN \
    | .. | 1.. | 3..1 | x.len() \
    | None | Some(x) | {} | loop {} | return | x[0] | x.iter() | x.0 | panic!() | Vec::new() | \
    f64::NAN | (x[0] as usize)";

pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0xd1b5_4a32_d192_ed03))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed >> 32) as usize % bound
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    fn phrase(&mut self, phrases: &str, separator: char) -> TokenStream {
        self.pick(&phrases.split(separator).collect::<Vec<_>>()).parse().unwrap()
    }
}

pub struct Mutator<'a> {
    corpus: &'a [Sample],
    rules_and_structs: Vec<&'a Sample>,
    /// Every tree of the corpus.
    trees: Vec<TokenTree>,
    methods: Vec<TokenTree>,
}

fn all_trees(tokens: TokenStream) -> Vec<TokenTree> {
    let with_inner = |tree: TokenTree| match &tree {
        TokenTree::Group(group) => [vec![tree.clone()], all_trees(group.stream())].concat(),
        _ => vec![tree],
    };
    tokens.into_iter().flat_map(with_inner).collect()
}

fn is_dot(tree: &TokenTree) -> bool {
    matches!(tree, TokenTree::Punct(punct) if punct.as_char() == '.')
}

fn is_alike(a: &TokenTree, b: &TokenTree) -> bool {
    match (a, b) {
        (TokenTree::Group(a), TokenTree::Group(b)) => a.delimiter() == b.delimiter(),
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}

impl<'a> Mutator<'a> {
    pub fn new(corpus: &'a [Sample]) -> Self {
        let trees: Vec<TokenTree> =
            corpus.iter().flat_map(|sample| all_trees(sample.item.clone())).collect();
        let is_method =
            |pair: &&[TokenTree]| is_dot(&pair[0]) && matches!(pair[1], TokenTree::Ident(_));
        let mut methods: Vec<TokenTree> =
            trees.windows(2).filter(is_method).map(|pair| pair[1].clone()).collect();
        methods.sort_by_cached_key(ToString::to_string);
        methods.dedup_by_key(|method| method.to_string());
        let rules_and_structs =
            corpus.iter().filter(|sample| sample.kind != Macro::Model).collect();
        Self { corpus, rules_and_structs, trees, methods }
    }

    pub fn sample(&self, random: &mut Random) -> Sample {
        let original = if random.below(10) == 0 {
            random.pick(&self.rules_and_structs)
        } else {
            random.pick(self.corpus)
        };
        let Sample { kind, mut options, mut item } = original.clone();
        for _ in 0..=random.below(3) {
            match random.below(10) {
                0 => options = self.mutated(options, random),
                1 | 2 => {
                    let added = random.phrase(OPTIONS, '|');
                    let comma = (!options.is_empty()).then(|| quote!(,));
                    let is_struct = added.to_string().starts_with('{');
                    options = if is_struct {
                        quote!(#added #options)
                    } else {
                        quote!(#added #comma #options)
                    };
                }
                _ => item = self.mutated(item, random),
            }
        }
        Sample { kind, options, item }
    }

    fn mutated(&self, tokens: TokenStream, random: &mut Random) -> TokenStream {
        let own = all_trees(tokens.clone());
        if own.is_empty() {
            return tokens;
        }
        let mut countdown = Some(random.below(own.len()));
        edit_nth(tokens, &mut countdown, &mut |trees, at| self.edit(trees, at, &own, random))
    }

    fn edit(&self, trees: &mut Vec<TokenTree>, at: usize, own: &[TokenTree], random: &mut Random) {
        let old = trees[at].clone();
        let mut end = at + 1;
        let alike = |pool: &[TokenTree], random: &mut Random| -> TokenStream {
            (0..50)
                .map(|_| random.pick(pool).clone())
                .find(|tree| is_alike(tree, &old))
                .into_iter()
                .collect()
        };
        let new = match (random.below(12), &old) {
            (0, _) => TokenStream::new(),
            (1, _) => {
                // A statement or an argument, dropped or doubled.
                let is_end = |tree: &TokenTree| [";", ","].contains(&tree.to_string().as_str());
                end = trees[at..]
                    .iter()
                    .position(is_end)
                    .map_or(trees.len(), |offset| at + offset + 1);
                let start = trees[..at].iter().rposition(is_end).map_or(0, |before| before + 1);
                let copies = [trees[start..end].to_vec(), trees[start..end].to_vec()].concat();
                trees.splice(start..end, if random.below(2) == 0 { copies } else { Vec::new() });
                return;
            }
            (2, _) => random.pick(&self.trees).clone().into(),
            (3, _) => TokenTree::from(Group::new(Delimiter::None, old.clone().into())).into(),
            (4..=8, TokenTree::Ident(_)) if at > 0 && is_dot(&trees[at - 1]) => {
                random.pick(&self.methods).clone().into()
            }
            (4..=8, TokenTree::Literal(_)) => random.phrase(LITERALS, ' '),
            (4, TokenTree::Ident(_)) => random.phrase(WORDS, ' '),
            (5 | 9, TokenTree::Ident(_) | TokenTree::Literal(_)) => random.phrase(FRAGMENTS, '|'),
            (4 | 5, TokenTree::Group(group)) => {
                TokenTree::from(Group::new(group.delimiter(), random.phrase(FRAGMENTS, '|'))).into()
            }
            (6, TokenTree::Group(group)) => {
                TokenTree::from(Group::new(group.delimiter(), TokenStream::new())).into()
            }
            (10, _) => alike(&self.trees, random),
            _ => alike(own, random),
        };
        trees.splice(at..end, new);
    }
}

fn edit_nth(
    tokens: TokenStream,
    countdown: &mut Option<usize>,
    edit: &mut dyn FnMut(&mut Vec<TokenTree>, usize),
) -> TokenStream {
    let mut trees: Vec<TokenTree> = tokens.into_iter().collect();
    for at in 0..trees.len() {
        let Some(left) = *countdown else { break };
        *countdown = left.checked_sub(1);
        if left == 0 {
            edit(&mut trees, at);
        } else if let TokenTree::Group(group) = &trees[at] {
            trees[at] =
                Group::new(group.delimiter(), edit_nth(group.stream(), countdown, edit)).into();
        }
    }
    trees.into_iter().collect()
}
