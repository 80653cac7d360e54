//! A loop on threads: its frame as a closure of the outer function, and the glue around it.

use super::function::{TYPES, slots_name};
use super::glue::{buffer_of, tape_name};
use super::printer::{Function, Printer};
use crate::graph::glue::{Sharing, ShelfCall, TeamCall};
use crate::graph::{Carried, Piece};
use crate::schedule::LoopStep;

impl Printer<'_> {
    /// The runtime's `Join`, unless the program has no loop on threads.
    pub(super) fn threads(&self) -> String {
        match self.settings.rayon.as_ref().filter(|_| self.has_teams) {
            Some(_) => format!("::core::option::Option::Some({})", self.join()),
            None => "::core::option::Option::None".into(),
        }
    }

    fn join(&self) -> String {
        let rayon = self.settings.rayon.as_ref().expect("only a crate with rayon has teams");
        format!("|__first, __second| {{ {rayon}::join(__first, __second); }}")
    }

    /// The closure starts with copies of the locals and the slots, and has temporaries of its own.
    pub(super) fn team(&mut self, frame: &LoopStep) {
        let caller = std::mem::replace(&mut self.function, Function::outer());
        self.steps(&frame.body);
        let carried = &frame.header.carried;
        let nexts: String = carried.iter().map(|own| self.expression(own.next) + ",").collect();
        let slots = std::mem::take(&mut self.function.slots);
        let mut opening = self.memory_declarations().0 + &self.local_copies();
        let closure = std::mem::replace(&mut self.function, caller);
        self.function.mention_locals_of(&closure);
        for ty in TYPES.into_iter().filter(|&ty| slots[ty as usize]) {
            self.function.slots[ty as usize] = true;
            opening += &format!("let {0} = &mut {{ *{0} }};\n", slots_name(ty));
        }

        self.line(&format!(
            "let __totals = __team.run::<{}, {}>(&|__part| {{\n{opening}{}[{nexts}] }});",
            self.float(),
            carried.len(),
            closure.text
        ));
        let results: String = carried.iter().map(|own| self.name(own.result) + ",").collect();
        let sum = |(at, own): (usize, &Carried)| {
            format!("{} + __totals[{at}],", self.operand(own.initial))
        };
        let values: String = carried.iter().enumerate().map(sum).collect();
        self.line(&format!("({results}) = ({values});"));
    }

    pub(super) fn team_call(&mut self, call: TeamCall, operands: &[Piece]) -> String {
        match call {
            TeamCall::Start => {
                let [trips, cost] = self.each(operands);
                format!(
                    "__rt::needs_threads!(); let mut __team = __rt::Team::new({}, {trips}, {cost});",
                    self.join()
                )
            }
            TeamCall::KeepApart => format!("__team.keep_apart({});", self.array(operands)),
            TeamCall::Afford => format!("__team.afford({});", self.array(operands)),
            TeamCall::Align(is_reversed) => format!("__team.align({is_reversed});"),
            TeamCall::LendTape(tape) => format!("let {0}_parts = {0}.share();", tape_name(tape)),
            TeamCall::TakeTape(tape) => {
                format!("let mut {0} = {0}.part(&{0}_parts, __part);", tape_name(tape))
            }
            TeamCall::ReturnTape(tape) => {
                format!("{0}.gather({0}_parts, &__team);", tape_name(tape))
            }
            TeamCall::Lend(number, sharing) => {
                let [buffer] = self.each(operands);
                let lent = match sharing {
                    Sharing::Stripes => {
                        let reach = self.array(&operands[1..]);
                        format!("Stripes::new(&__team, &mut {buffer}[..], {reach})")
                    }
                    Sharing::Windows | Sharing::MovingWindows => {
                        format!("Sums::<{}>::new(&__team, <[_]>::len({buffer}))", self.float())
                    }
                    Sharing::Cells => format!("Cells::new(&mut {buffer}[..])"),
                };
                format!("let __lent{number} = __rt::{lent};")
            }
            TeamCall::LendAssembly => {
                "let __entries = __fill.sums(&__team); let __shared = __fill.share();".into()
            }
            TeamCall::Part => {
                let [first, count] = self.each(operands);
                format!("({first}, {count}) = (__part.first, __part.count);")
            }
            TeamCall::Take(number, sharing) => {
                let [view, operand] = self.each(operands);
                let lent = format!("__lent{number}");
                let slice = |pair: &str| format!("let {view}; ({operand}, {view}) = {pair};");
                match sharing {
                    Sharing::Stripes => slice(&format!("{lent}.take(__part)")),
                    Sharing::Windows => format!(
                        "let mut __window = {lent}.whole_window(__part, {}); {}",
                        self.array(&operands[2..]),
                        slice("__window.elements()")
                    ),
                    Sharing::MovingWindows => {
                        format!("let {view} = &mut {lent}.window(__part, {operand});")
                    }
                    Sharing::Cells => format!("let {view} = &mut {lent}.share();"),
                }
            }
            TeamCall::TakeAssembly => "let mut __fill = __shared.part(&__entries, __part);".into(),
            TeamCall::Return(_, Sharing::Stripes | Sharing::Cells) => String::new(),
            TeamCall::Return(number, _) => {
                format!("__lent{number}.add_to(&mut {}[..]);", self.residual_code(operands))
            }
            TeamCall::ReturnAssembly => "__fill.gather(__entries);".into(),
        }
    }

    pub(super) fn shelf_call(&mut self, call: ShelfCall, operands: &[Piece]) -> String {
        let id = buffer_of(&operands[0]);
        let [buffer, number] = [self.buffer(id), self.residual_code(&operands[1..])];
        match call {
            ShelfCall::Declare => {
                let element = self.element_type(self.graph.buffer(id));
                format!("let mut {buffer}_shelves = __rt::Shelves::<{element}>::take();")
            }
            ShelfCall::Open => format!("let {buffer} = {buffer}_shelves.open({number});"),
            ShelfCall::Take => format!("let mut {buffer}_hand = {buffer}_shelves.hand(&__team);"),
            ShelfCall::Turn => format!("let {buffer} = {buffer}_hand.turn_to({number});"),
        }
    }
}
