//! Does what the compiler's own `Host` statements would: they bind parameters, seeds and results, and take lengths.

use crate::oracle::Run;
use crate::point::{PARAMETERS, Point};
use rolldiff_compiler::derive::{DIRECTION, RESULT, Structure, WEIGHTS};
use rolldiff_compiler::graph::interpret::Memory;
use rolldiff_compiler::graph::{BufferId, Graph, Piece};
use std::collections::HashMap;

pub struct Glue<'a> {
    graph: &'a Graph,
    point: &'a Point,
    /// `None` where the model must panic.
    run: Option<&'a Run>,
    structure: Option<&'a Structure>,
    /// The parameters behind the buffers that may be copies of them.
    pub inputs: HashMap<BufferId, &'static str>,
    /// The floats that each Rust variable holds or refers to.
    variables: HashMap<String, Vec<f64>>,
    /// Code that defines something in a way that is not known here.
    pub unknown: Option<String>,
}

impl<'a> Glue<'a> {
    pub fn new(graph: &'a Graph, point: &'a Point, run: Option<&'a Run>, structure: Option<&'a Structure>) -> Self {
        let mut variables: HashMap<_, _> =
            PARAMETERS.iter().map(|&name| (name.to_owned(), point.floats(name))).collect();
        variables.insert(WEIGHTS.into(), run.map_or(Vec::new(), |run| run.weights.clone()));
        variables.insert(DIRECTION.into(), run.map_or(Vec::new(), |run| run.direction.clone()));
        Self { graph, point, run, structure, inputs: HashMap::new(), variables, unknown: None }
    }

    pub fn run(&mut self, code: &[Piece], used: &[f64], memory: &mut Memory) -> Result<Vec<f64>, String> {
        let (mut text, mut buffers) = (String::new(), Vec::new());
        for piece in code {
            match piece {
                Piece::Text(part) => text += part,
                Piece::Tokens(tokens) => text += &format!(" {tokens} "),
                Piece::Buffer(buffer) => buffers.push(*buffer),
                _ => {}
            }
        }
        let words: Vec<&str> = text.split(|next: char| !next.is_alphanumeric() && next != '_').collect();
        let has = |word: &str| words.contains(&word);
        let declared = text.trim_start().strip_prefix("let ").map(|rest| rest.trim_start_matches("mut "));
        let declared = declared.and_then(|rest| rest.split([' ', ':']).next()).filter(|&name| name != "_");
        let source =
            words.iter().filter(|&&word| Some(word) != declared).find_map(|&word| self.variables.get(word)).cloned();
        let source = source.or(buffers.last().and_then(|buffer| memory.get(buffer).cloned()));
        // A flat copy of a parameter declares its floats, and then their count.
        if let [_, copy, count, ..] = text.split("let mut ").collect::<Vec<_>>()[..]
            && let Some(floats) = &source
        {
            let name = |declaration: &str| declaration.split(' ').next().unwrap_or_default().to_owned();
            self.variables.extend([(name(copy), floats.clone()), (name(count), vec![floats.len() as f64])]);
            return Ok(Vec::new());
        }
        let source = source.map(|floats| if has("len") { vec![floats.len() as f64] } else { floats });
        match (code, &buffers[..]) {
            ([Piece::Def(_), ..], _) if let Some(values) = source => return Ok(values),
            ([Piece::Def(_), ..], _) if text == " = false;" => return Ok(vec![0.0]),
            ([Piece::Def(_), ..], _) => self.unknown = Some(text),
            ([Piece::Buffer(buffer), ..], _) if has("fill") => memory.entry(*buffer).or_default().fill(0.0),
            ([_, Piece::Buffer(_), ..], &[buffer, ..]) if text.starts_with("let :") => {
                let content = match self.structure {
                    Some(structure) if has(RESULT) => structure.constants.clone(),
                    _ if has(RESULT) => vec![f64::NAN; (used[0] * used[1]) as usize],
                    _ if let Some(name) = self.inputs.get(&buffer) => self.point.floats(name),
                    _ if buffers.len() == 2 => memory[&buffers[1]][..used[0] as usize].to_vec(),
                    _ => source.unwrap_or_else(|| vec![f64::NAN; self.graph.buffer(buffer).len.unwrap_or(0)]),
                };
                memory.insert(buffer, content);
            }
            _ if has("check_len") && self.run.is_some() && source.as_deref() != Some(used) => return Err(text),
            _ if has("panic") || has("unreachable") => return Err(text),
            _ => self.variables.extend(declared.map(str::to_owned).zip(source)),
        }
        Ok(Vec::new())
    }
}
