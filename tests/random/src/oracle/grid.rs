//! The matrices of nalgebra and the arrays of ndarray, by their textbook definitions.

use super::evaluate::Machine;
use super::value::{Flow, Place, Stop, Value, read, unknown};

/// A vector or an array of one dimension is a column.
#[derive(Clone)]
pub struct Grid<'a> {
    rows: usize,
    columns: usize,
    /// Row by row.
    places: Vec<Place<'a>>,
    /// Whether it is ndarray's, whose `*` goes entry by entry and whose order is by rows.
    is_array: bool,
    is_view: bool,
}

type Shape = (usize, usize);

impl<'a> Grid<'a> {
    fn new(
        (rows, columns): Shape,
        is_array: bool,
        mut entry: impl FnMut(usize, usize) -> Flow<'a>,
    ) -> Flow<'a, Self> {
        let places =
            (0..rows * columns).map(|at| entry(at / columns, at % columns).map(Value::place));
        Ok(Self { rows, columns, places: places.collect::<Flow<_>>()?, is_array, is_view: false })
    }

    fn shape(&self) -> Shape {
        (self.rows, self.columns)
    }

    fn at(&self, row: usize, column: usize) -> Value<'a> {
        read(&self.places[row * self.columns + column])
    }

    fn owned(&self) -> Self {
        Self {
            places: self.places.iter().map(|place| read(place).place()).collect(),
            is_view: false,
            ..*self
        }
    }

    pub fn copy(&self) -> Self {
        if self.is_view { self.clone() } else { self.owned() }
    }

    fn block(&self, (top, left): Shape, (rows, columns): Shape) -> Flow<'a, Self> {
        (top + rows <= self.rows && left + columns <= self.columns)
            .then_some(())
            .ok_or(Stop::Panic)?;
        let place = |at: usize| {
            self.places[(top + at / columns) * self.columns + left + at % columns].clone()
        };
        Ok(Self {
            rows,
            columns,
            places: (0..rows * columns).map(place).collect(),
            is_view: true,
            ..*self
        })
    }

    fn transposed(&self) -> Self {
        let place = |at: usize| self.places[at % self.rows * self.columns + at / self.rows].clone();
        let places = (0..self.places.len()).map(place).collect();
        Self { rows: self.columns, columns: self.rows, places, is_view: true, ..*self }
    }

    /// The entry at a number, a pair or an array of two.
    pub fn indexed(&self, index: Value<'a>) -> Flow<'a, Place<'a>> {
        let position = match index {
            Value::List(pair) => (read(&pair[0]).int()? as usize, read(&pair[1]).int()? as usize),
            _ => (index.int()? as usize, 0),
        };
        Ok(self.block(position, (1, 1))?.places[0].clone())
    }

    pub fn assign(&self, source: &Self) -> Flow<'a> {
        (self.shape() == source.shape()).then_some(()).ok_or(Stop::Panic)?;
        self.places
            .iter()
            .zip(&source.places)
            .for_each(|(place, source)| _ = place.replace(read(source)));
        Ok(Value::UNIT)
    }
}

impl<'a> Value<'a> {
    pub fn grid(self) -> Flow<'a, Grid<'a>> {
        if let Self::Grid(grid) = self.referent() { Ok(grid) } else { unknown("not a matrix") }
    }
}

impl<'a> Machine<'a> {
    /// The function `name` of the type `owner`.
    pub fn new_grid(&mut self, owner: &str, name: &str, arguments: &[Value<'a>]) -> Flow<'a> {
        let (size, is_array) =
            (|value: &Value<'a>| value.clone().int().map(|n| n as usize), owner.starts_with('A'));
        let indices = |row, column| vec![Value::size(row), Value::size(column)];
        let grid = match (owner, name, arguments) {
            (_, "new", _) => {
                let columns = arguments.len() / 3;
                Grid::new((3, columns), false, |row, column| {
                    Ok(arguments[row * columns + column].clone())
                })
            }
            (_, "identity", []) => {
                Grid::new((3, 3), false, |row, column| Ok(self.constant(f64::from(row == column))))
            }
            (_, "from_column_slice" | "from_vec", [list]) => {
                let items = list.clone().referent().items()?;
                Grid::new((items.len(), 1), is_array, |row, _| Ok(items[row].clone()))
            }
            (_, "from_columns", [list]) => {
                let columns = list.clone().referent().items()?;
                Grid::new((3, 3), false, |row, column| {
                    Ok(columns[column].clone().grid()?.at(row, 0))
                })
            }
            (_, "from_fn", [rows, columns @ .., function]) => {
                let shape = (size(rows)?, columns.first().map_or(Ok(1), size)?);
                Grid::new(shape, false, |row, column| self.call(function, indices(row, column)))
            }
            ("Array1", "from_shape_fn", [rows, function]) => {
                Grid::new((size(rows)?, 1), true, |row, _| {
                    self.call(function, vec![Value::size(row)])
                })
            }
            ("Array2", "from_shape_fn", [Value::List(shape), function]) => {
                let shape = (size(&read(&shape[0]))?, size(&read(&shape[1]))?);
                Grid::new(shape, true, |row, column| {
                    self.call(function, vec![Value::list(indices(row, column))])
                })
            }
            _ => unknown(name),
        };
        grid.map(Value::Grid)
    }

    /// An operator, of which at least the first operand is a grid.
    pub fn on_grids(
        &mut self,
        operator: &str,
        left: &Grid<'a>,
        right: Option<&Value<'a>>,
    ) -> Flow<'a> {
        match right {
            Some(Value::Grid(right)) if operator == "*" && !left.is_array => {
                self.product(left, right)
            }
            _ => self.entrywise(operator, left, right),
        }
    }

    fn entrywise(
        &mut self,
        operator: &str,
        left: &Grid<'a>,
        right: Option<&Value<'a>>,
    ) -> Flow<'a> {
        if matches!(right, Some(Value::Grid(right)) if right.shape() != left.shape()) {
            return Err(Stop::Panic);
        }
        let entry = |row, column| {
            let right = right.map(|right| {
                if let Value::Grid(grid) = right { grid.at(row, column) } else { right.clone() }
            });
            self.math(operator, [left.at(row, column)].into_iter().chain(right).collect())
        };
        Grid::new(left.shape(), left.is_array, entry).map(Value::Grid)
    }

    /// The libraries add in any order, from a zero of either sign.
    fn total(&mut self, terms: impl IntoIterator<Item = Value<'a>>) -> Flow<'a> {
        let zero = Value::Float(self.tape.unsigned_zero());
        terms.into_iter().try_fold(zero, |total, term| self.math("+", vec![total, term]))
    }

    fn dot(&mut self, pairs: impl Iterator<Item = [Value<'a>; 2]>) -> Flow<'a> {
        let terms =
            pairs.map(|pair| self.math("fused product", pair.into())).collect::<Flow<Vec<_>>>()?;
        self.total(terms)
    }

    fn product(&mut self, left: &Grid<'a>, right: &Grid<'a>) -> Flow<'a> {
        (left.columns == right.rows).then_some(()).ok_or(Stop::Panic)?;
        let entry = |row, column| {
            self.dot((0..left.columns).map(|at| [left.at(row, at), right.at(at, column)]))
        };
        Grid::new((left.rows, right.columns), left.is_array, entry).map(Value::Grid)
    }

    pub fn of_grid(&mut self, name: &str, grid: Grid<'a>, arguments: &[Value<'a>]) -> Flow<'a> {
        let number = |rank: usize| arguments[rank].clone().int().map(|number| number as usize);
        let other = || arguments[arguments.len() - 1].clone().grid();
        let entries = |grid: &Grid<'a>| grid.places.iter().map(read).collect::<Vec<_>>();
        Ok(match name.trim_end_matches("_mut") {
            "clone" | "into_owned" | "to_owned" => Value::Grid(grid.owned()),
            "transpose" => Value::Grid(grid.transposed().owned()),
            "t" => Value::Grid(grid.transposed()),
            "column" => Value::Grid(grid.block((0, number(0)?), (grid.rows, 1))?),
            "row" => {
                let row = grid.block((number(0)?, 0), (1, grid.columns))?;
                Value::Grid(if grid.is_array { row.transposed() } else { row })
            }
            "rows" => Value::Grid(grid.block((number(0)?, 0), (number(1)?, grid.columns))?),
            "slice" => {
                let ends = arguments[0].clone().items()?;
                let (start, end) =
                    (ends[0].clone().int()? as usize, ends[1].clone().int()? as usize);
                Value::Grid(grid.block((start, 0), (end.saturating_sub(start), 1))?)
            }
            "iter" => {
                let places = if grid.is_array { grid.places } else { grid.transposed().places };
                Value::list(places.into_iter().map(Value::Reference))
            }
            "copy_from" | "assign" => grid.assign(&other()?)?,
            "fill" => grid.assign(&Grid::new(grid.shape(), grid.is_array, |_, _| {
                Ok(arguments[0].clone())
            })?)?,
            "swap_rows" => {
                let row = |rank| grid.block((number(rank)?, 0), (1, grid.columns));
                let kept = row(0)?.owned();
                row(0)?.assign(&row(1)?)?;
                row(1)?.assign(&kept)?
            }
            "scaled_add" => {
                let scaled = self.entrywise("*", &other()?, arguments.first())?;
                grid.assign(&self.entrywise("+", &grid, Some(&scaled))?.grid()?)?
            }
            "map" | "mapv" => {
                let entry = |row, column| self.call(&arguments[0], vec![grid.at(row, column)]);
                Value::Grid(Grid::new(grid.shape(), grid.is_array, entry)?)
            }
            "component_mul" => self.entrywise("*", &grid, Some(&Value::Grid(other()?)))?,
            "tr_mul" => self.product(&grid.transposed(), &other()?)?,
            // The grammar's arrays of two dimensions have three rows or three columns.
            "dot" if grid.columns != 1 || grid.rows != other()?.rows => {
                self.product(&grid, &other()?)?
            }
            "dot" => self.product(&grid.transposed(), &other()?)?.grid()?.at(0, 0),
            "cross" => {
                let other = other()?;
                let entry = |row: usize, _| {
                    let mut term = |a: usize, b: usize| {
                        self.math("*", vec![grid.at(a % 3, 0), other.at(b % 3, 0)])
                    };
                    let terms = vec![term(row + 1, row + 2)?, term(row + 2, row + 1)?];
                    self.math("-", terms)
                };
                Value::Grid(Grid::new((3, 1), false, entry)?)
            }
            "sum" => self.total(entries(&grid))?,
            "trace" => self.total((0..grid.rows).map(|at| grid.at(at, at)))?,
            "norm_squared" => {
                self.dot(entries(&grid).into_iter().map(|entry| [entry.clone(), entry]))?
            }
            "norm" => {
                let square = self.of_grid("norm_squared", grid, &[])?;
                self.math("sqrt", vec![square])?
            }
            "normalize" => {
                let norm = self.of_grid("norm", grid.clone(), &[])?;
                self.entrywise("/", &grid, Some(&norm))?
            }
            _ => return unknown(name),
        })
    }
}
