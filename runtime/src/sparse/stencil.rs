//! Jacobians whose rows are each computed straight from a few inputs, and written to slots that a
//! table gives.
//!
//! A *site* is one assignment in the model, with a fixed number of partials. The structure depends
//! only on a *key* of passive data, so a refill compares that and never looks at an index. Partials
//! that are the same in every row are written only when their value changes.

use super::{Key, Pattern, Source, Sparse};
use crate::Real;
use crate::heap::Arc;
use crate::heap::{Box, Vec, vec};

/// The column of a partial that does not exist.
const ABSENT: usize = usize::MAX;

/// The slots of one site.
#[derive(Clone)]
pub struct Site {
    first_row: usize,
    width: usize,
    /// While the structure is being found, `width` columns for each row. Then the slots, one
    /// position after another, so that a refill reads only those of the partials that it writes.
    slots: Vec<usize>,
}

impl Site {
    /// For each row, the slot of the partial at `position`.
    #[inline]
    pub fn slots(&self, position: usize) -> &[usize] {
        let rows = self.slots.len() / self.width;
        &self.slots[position * rows..][..rows]
    }
}

#[derive(Clone)]
pub(super) struct Stencil {
    model: &'static u8,
    key: Vec<u64>,
    sites: Vec<Site>,
    /// The entries with several partials, and the range beyond the matrix's own values where those
    /// are written.
    shared: Vec<(usize, core::ops::Range<usize>)>,
    /// The bits of the uniform partials, once they have been written.
    uniform: Option<Vec<u64>>,
}

/// One call's work on a matrix.
pub struct StencilFill<'a, T> {
    matrix: &'a mut Sparse<T>,
    model: &'static u8,
    shape: (usize, usize),
    key: Vec<u64>,
    sites: Vec<Site>,
    /// The site that wrote each row last.
    writers: Vec<usize>,
}

impl<'a, T: Real> StencilFill<'a, T> {
    /// The address of `model`, a `static`, identifies the model.
    #[inline]
    pub fn new(matrix: &'a mut Sparse<T>, model: &'static u8, nrows: usize, ncols: usize) -> Self {
        Self {
            matrix,
            model,
            shape: (nrows, ncols),
            key: Vec::new(),
            sites: Vec::new(),
            writers: Vec::new(),
        }
    }

    /// The matrix's stencil, if it is of this model and this size.
    fn known(&self) -> Option<&Stencil> {
        let Source::Stencil(stencil) = &self.matrix.source else { return None };
        (core::ptr::eq(stencil.model, self.model)
            && (self.matrix.nrows(), self.matrix.ncols()) == self.shape)
            .then_some(stencil)
    }

    /// Whether the structure must be found again: by [`Self::site`], [`Self::row`] and then
    /// [`Self::build`].
    pub fn is_stale(&mut self, key: Key<T>) -> bool {
        let is_stale = !self.known().is_some_and(|stencil| key.equals(&stencil.key));
        if is_stale {
            self.key = key.words();
            self.writers = vec![ABSENT; self.shape.0];
        }
        is_stale
    }

    /// Declares the next site, which writes some of `rows` rows from `first_row` on.
    pub fn site(&mut self, first_row: i64, rows: i64, width: usize) {
        self.sites.push(Site {
            first_row: first_row as usize,
            width,
            slots: vec![ABSENT; rows as usize * width],
        });
    }

    /// Notes that `site` writes its row `index` from `columns`, of which the negative ones do not
    /// exist.
    pub fn row(&mut self, site: usize, index: i64, columns: &[i64]) {
        let Site { first_row, width, slots } = &mut self.sites[site];
        self.writers[*first_row + index as usize] = site;
        for (slot, &column) in slots[index as usize * *width..].iter_mut().zip(columns) {
            *slot = usize::try_from(column).unwrap_or(ABSENT);
        }
    }

    fn columns(&mut self, row: usize) -> &mut [usize] {
        match self.sites.get_mut(self.writers[row]) {
            Some(site) => &mut site.slots[(row - site.first_row) * site.width..][..site.width],
            None => &mut [],
        }
    }

    fn pattern(&mut self) -> Pattern {
        let mut pattern = Pattern { ncols: self.shape.1, ..Pattern::empty() };
        let mut columns: Vec<usize> = Vec::new();
        for row in 0..self.shape.0 {
            columns.clear();
            columns.extend(self.columns(row).iter().filter(|&&column| column != ABSENT));
            columns.sort_unstable();
            columns.dedup();
            pattern.col_indices.extend(&columns);
            pattern.end_row();
        }
        pattern
    }

    /// Turns the columns into slots.
    #[cold]
    pub fn build(&mut self) {
        let mut pattern = self.pattern();
        if let Some((union, _)) = self.known().and_then(|_| pattern.widened(&self.matrix.pattern)) {
            pattern = union;
        }
        let is_new = self.known().is_none() || pattern != *self.matrix.pattern;
        // Partials that belong to no entry go to the slot after the last one.
        let unused = pattern.nnz();
        let mut end = pattern.nnz() + 1;
        let mut shared: Vec<_> = Vec::new();
        let mut sorted: Vec<(usize, usize)> = Vec::new();
        for row in 0..self.shape.0 {
            let slots = self.columns(row);
            sorted.clear();
            sorted.extend(slots.iter().copied().zip(0..));
            sorted.sort_unstable();
            for partials in sorted.chunk_by(|a, b| a.0 == b.0) {
                match (pattern.position(row, partials[0].0), partials) {
                    (Some(entry), &[(_, only)]) => slots[only] = entry,
                    (Some(entry), _) => {
                        partials
                            .iter()
                            .zip(end..)
                            .for_each(|(partial, slot)| slots[partial.1] = slot);
                        shared.push((entry, end..end + partials.len()));
                        end += partials.len();
                    }
                    (None, _) => partials.iter().for_each(|partial| slots[partial.1] = unused),
                }
            }
        }
        for (position, site) in self.sites.iter_mut().enumerate().filter(|(_, site)| site.width > 0)
        {
            let rows = site.slots.chunks_mut(site.width).zip(&self.writers[site.first_row..]);
            rows.filter(|(_, writer)| **writer != position)
                .for_each(|(slots, _)| slots.fill(unused));
            site.slots = (0..site.width)
                .flat_map(|first| site.slots.iter().skip(first).step_by(site.width))
                .copied()
                .collect();
        }
        let key = core::mem::take(&mut self.key);
        let sites = core::mem::take(&mut self.sites);
        self.matrix.source = Source::Stencil(Box::new(Stencil {
            model: self.model,
            key,
            sites,
            shared,
            uniform: None,
        }));
        self.matrix.values = vec![T::default(); end];
        if is_new {
            self.matrix.pattern = Arc::new(pattern);
            self.matrix.revision += 1;
        }
    }

    /// Writes the `uniform` partials, each given with its site and its position there. Returns the
    /// values and the sites.
    pub fn parts(&mut self, uniform: &[(usize, usize, T)]) -> (&mut [T], &[Site]) {
        let Sparse { source: Source::Stencil(stencil), values, .. } = self.matrix else {
            unreachable!("the stencil has been built")
        };
        let bits = || uniform.iter().map(|partial| partial.2.to_f64().to_bits());
        if !stencil.uniform.as_ref().is_some_and(|known| known.iter().copied().eq(bits())) {
            for &(site, position, value) in uniform {
                stencil.sites[site].slots(position).iter().for_each(|&slot| values[slot] = value);
            }
            let known = stencil.uniform.get_or_insert_default();
            known.clear();
            known.extend(bits());
        }
        (values, &stencil.sites)
    }

    /// Adds up the partials that share an entry.
    pub fn finish(self) {
        let Sparse { source: Source::Stencil(stencil), values, .. } = self.matrix else { return };
        for (entry, partials) in &stencil.shared {
            values[*entry] =
                values[partials.clone()].iter().fold(T::default(), |sum, &partial| sum + partial);
        }
    }
}
